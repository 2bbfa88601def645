//! A thread that runs managed code, and the transition into it.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};

use scopeguard::{defer, guard};
use stackmap_parser::LocationKind;
use stackmap_parser::sites::ValueType;

use super::seat::Handle;
use super::{Activity, Attachment, Seat, World, reclaim};
use crate::arch::{self, EntryBlock, WayIn};
use crate::error::{Error, Result, error};
use crate::function::Function;
use crate::stack::{Entry, Failure, Frame};
use crate::state::{Core, PollRequest};
use crate::value::Value;

/// A thread that is attached to a [`Runtime`](crate::Runtime), and so may run managed code.
///
/// A pause waits for every attached thread. So it must [`poll`](Self::poll) now and then, as
/// compiled code does, and wait for other threads only inside [`blocking`](Self::blocking). The
/// thread detaches when the last clone is dropped.
#[derive(Clone)]
pub struct Mutator(pub(crate) Handle);

impl std::fmt::Debug for Mutator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mutator").field("thread", &self.0.thread.id).finish_non_exhaustive()
    }
}

impl Mutator {
    pub(crate) fn attach(core: &Arc<Core>) -> Result<Self> {
        Attachment::attach(core).map(|attachment| Self(Handle::new(attachment)))
    }

    pub(crate) fn blocking_if_attached(core: &Core, wait: impl FnOnce()) {
        match Attachment::current(core) {
            Some(attachment) => attachment.blocking(wait),
            None => wait(),
        }
    }

    /// Polls the thread's other runtimes, and returns whether it has any.
    pub(crate) fn poll_other_runtimes(&self) -> bool {
        let others = Attachment::others(&self.0.core);
        others.iter().for_each(|other| other.answer_poll());
        !others.is_empty()
    }

    /// Calls a function whose arguments and result are integers, pointers or references.
    ///
    /// If a handler fails or panics, the managed frames of this call are dropped without running
    /// their landing pads, and the error is returned or the panic goes on from here.
    ///
    /// # Errors
    /// If the function's code was invalidated or dropped, or a handler fails. A throw that no landing
    /// pad catches comes out as an error too: see [`Error::thrown`].
    ///
    /// # Safety
    /// The function has the C convention, takes such arguments, and is sound to run with these.
    /// If it is managed code, a runtime function or a lazy stub, it is this runtime's.
    #[inline(always)]
    pub unsafe fn call(&self, function: &Function, arguments: &[u64]) -> Result<u64> {
        if arguments.len() > arch::INTEGER_ARGUMENTS.len() {
            // SAFETY: the caller's promise.
            return unsafe { self.call_with_many(function, arguments) };
        }
        let fill = |block: &mut EntryBlock| {
            for (register, &argument) in block.integers.iter_mut().zip(arguments) {
                register.write(argument);
            }
        };
        // SAFETY: the caller's promise, and the way in writes the result.
        unsafe {
            self.enter(function, arch::enter_with_integers, fill, |block| {
                block.integers[0].assume_init()
            })
        }
    }

    /// # Safety
    /// As [`call`](Self::call).
    #[inline(never)]
    unsafe fn call_with_many(&self, function: &Function, arguments: &[u64]) -> Result<u64> {
        let values = Vec::from_iter(arguments.iter().copied().map(Value::I64));
        // SAFETY: the caller's promise.
        unsafe { self.call_typed(function, &values, ValueType::I64) }.map(|result| result.bits())
    }

    /// As [`call`](Self::call), also for floats, and vectors of up to 16 bytes. Narrow integers are
    /// extended with zeros, so give a [`Value::I32`] for a parameter that is `signext`.
    ///
    /// # Safety
    /// The function has the C convention, takes such arguments, and is sound to run with these.
    /// If it is managed code, a runtime function or a lazy stub, it is this runtime's.
    pub unsafe fn call_typed(
        &self,
        function: &Function,
        arguments: &[Value],
        result: ValueType,
    ) -> Result<Value> {
        let mut block = EntryBlock::EMPTY;
        let on_stack = place_arguments(arguments, &mut block)?;
        block.stack_arguments.write(on_stack.as_ptr().expose_provenance());
        block.stack_bytes.write(on_stack.len());
        let location = arch::result_location(result).ok_or_else(too_wide)?;
        let is_integer = location.kind
            == LocationKind::Register { register: arch::INTEGER_RESULT, bit_offset: 0 };
        // SAFETY: the caller's promise, and the way in writes both kinds of result.
        unsafe {
            let read = |block: &EntryBlock| match is_integer {
                true => Value::from_bits(block.integers[0].assume_init(), result),
                false => Value::from_bytes(&block.vectors[0].assume_init(), result),
            };
            self.enter(function, arch::enter, |empty| *empty = block, read)
        }
    }

    /// # Safety
    /// As [`call`](Self::call), with the arguments that `fill` gives, and a way in that passes them.
    #[inline(always)]
    unsafe fn enter<R>(
        &self,
        function: &Function,
        way_in: WayIn,
        fill: impl FnOnce(&mut EntryBlock),
        read: impl FnOnce(&EntryBlock) -> R,
    ) -> Result<R> {
        let _running = self.0.run("call managed code")?;
        let seat = self.0.seat();
        let mut entry = Entry::new(&seat.chain);
        fill(entry.block.get_mut());
        let outer = self.0.locals.managed.get();
        // SAFETY: `leave` pops it.
        unsafe { seat.chain.push_entry(&entry) };
        seat.become_managed();
        // A C++ exception may unwind through here.
        let leave = guard((), |()| {
            seat.become_native(outer);
            seat.chain.pop_entry(&entry);
        });
        // Whoever frees code runs a barrier for us between retiring it and looking for entries.
        compiler_fence(Ordering::SeqCst);
        seat.chain.note_seen_at(function.address());
        match function.live_address() {
            // SAFETY: the caller's promise, and the thread is now marked as being in managed code.
            Ok(target) => unsafe { way_in(entry.block.get(), target) },
            Err(refusal) => entry.failure.set(Some(Failure::Error(refusal))),
        }
        drop(leave);
        compiler_fence(Ordering::SeqCst);
        if entry.is_outermost() && seat.mutator().0.thread.is_awaited.load(Ordering::Relaxed) {
            report_no_frames(seat);
        }
        match entry.failure.into_inner() {
            None => Ok(read(entry.block.get_mut())),
            Some(Failure::Error(error)) => Err(error),
            Some(Failure::Panic(payload)) => std::panic::resume_unwind(payload),
        }
    }

    /// Sets a word that a collector [gets with this thread](crate::StoppedThread::data), such as
    /// the address of its allocator.
    pub fn set_data(&self, data: usize) {
        self.0.thread.data.store(data, Ordering::Relaxed);
    }

    /// What [`set_data`](Self::set_data) last set for this thread, or zero.
    #[inline]
    pub fn data(&self) -> usize {
        self.0.thread.data.load(Ordering::Relaxed)
    }

    /// An error that throws `reference` when a handler, a lazy compiler or an interrupt returns it.
    /// The reference is a root for as long as the error lives.
    pub fn exception(&self, reference: u64) -> Error {
        self.0.core.exception(reference)
    }

    /// Lets a pause or handshake that another thread has asked for go ahead. References held by native code may
    /// be stale afterwards. In the handler of a patchpoint, it does nothing.
    #[inline]
    pub fn poll(&self) {
        if self.0.core.requests.any() || self.0.thread.has_job.load(Ordering::Relaxed) {
            self.answer_poll();
        }
    }

    #[cold]
    fn answer_poll(&self) {
        if self.0.core.requests.has(PollRequest::Interrupt) && self.0.activity() == Activity::Native
        {
            self.settle_interrupts();
        }
        self.0.answer_poll();
    }

    /// Runs `wait` without holding up other threads' pauses, so it must not touch the heap. In the
    /// handler of a patchpoint, which cannot let a collection happen, it does hold them up.
    pub fn blocking<R>(&self, wait: impl FnOnce() -> R) -> R {
        defer!(self.finish_dropped_fibers());
        self.0.blocking(wait)
    }

    /// Stops all attached threads, runs `work`, and lets them go on. If other threads ask at the
    /// same time, their pauses may come first.
    ///
    /// ```
    /// # fn forward(reference: u64) -> u64 { reference }
    /// # let mutator = stackmap_runtime::Runtime::new()?.attach()?;
    /// mutator.stop_the_world(|world| {
    ///     // SAFETY: `forward` gives the object's new address.
    ///     world.for_each_root(|root| unsafe { root.set(forward(root.get())) })
    /// })??;
    /// # Ok::<(), stackmap_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// In the handler of a patchpoint, in a leaf function, or during this thread's own pause.
    pub fn stop_the_world<R>(&self, work: impl FnOnce(&mut World<'_>) -> R) -> Result<R> {
        defer!(self.finish_dropped_fibers());
        self.0.pause("stop the world", |stopped| work(&mut World::new(&self.0, *stopped)))
    }

    /// Visits this thread's managed frames, newest first, as for a backtrace.
    ///
    /// # Errors
    /// If a frame cannot be unwound, in a leaf function, or during this thread's own pause.
    #[inline]
    pub fn for_each_frame(&self, mut visit: impl FnMut(&Frame<'_>)) -> Result<()> {
        let found = self.find_frame(|frame| {
            visit(frame);
            None::<()>
        });
        found.map(drop)
    }

    /// As [`for_each_frame`](Self::for_each_frame), until `visit` gives something. It costs only
    /// the frames that it visits.
    ///
    /// # Errors
    /// As [`for_each_frame`](Self::for_each_frame).
    #[inline]
    pub fn find_frame<T>(&self, visit: impl FnMut(&Frame<'_>) -> Option<T>) -> Result<Option<T>> {
        defer!(self.finish_dropped_fibers());
        let _running = self.0.run("walk the stack")?;
        let _walking = self.0.during(Activity::Walking);
        let thread = &*self.0.thread;
        // SAFETY: they are this thread's stacks, and `Walking` keeps the visitor from changing them.
        self.0.with_walker(|walker| unsafe {
            walker.search_frames(thread.stacks(), thread.id, visit)
        })
    }
}

#[cold]
fn report_no_frames(seat: &Seat) {
    seat.chain.forget_diversions();
    reclaim::free_retired_on_return(&seat.mutator().0);
}

/// Puts the register arguments in `block`, and gives the bytes of those that go on the stack.
fn place_arguments(arguments: &[Value], block: &mut EntryBlock) -> Result<Vec<u8>> {
    let mut on_stack = Vec::new();
    let mut locations = arch::argument_locations(arguments.iter().map(Value::ty));
    for value in arguments {
        let location = locations.next().ok_or_else(too_wide)?;
        match location.kind {
            LocationKind::Register { register, .. } if arch::is_vector(register) => {
                block.vectors[usize::from(register - arch::FIRST_VECTOR)] =
                    MaybeUninit::new(value.low_bytes());
            }
            LocationKind::Register { register, .. } => {
                let index = arch::INTEGER_ARGUMENTS.iter().position(|&other| other == register);
                block.integers[index.expect("it is an argument register")] =
                    MaybeUninit::new(value.bits());
            }
            LocationKind::Indirect { offset, .. } => {
                on_stack.resize(offset as usize, 0);
                on_stack.extend(&value.low_bytes()[..location.size.into()]);
            }
            _ => unreachable!("an argument is in a register or on the stack"),
        }
    }
    on_stack.resize(on_stack.len().next_multiple_of(16), 0);
    Ok(on_stack)
}

fn too_wide() -> Error {
    error!(
        BadCase,
        "only scalars and vectors of up to 16 bytes can be passed or returned; pass a pointer"
    )
}
