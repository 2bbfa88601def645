//! A thread that runs managed code, and the transition into it.

use std::cell::Cell;
use std::ptr::null;
use std::rc::Rc;
use std::sync::atomic::{Ordering, compiler_fence};

use scopeguard::guard;
use stackmap_parser::LocationKind;
use stackmap_parser::sites::ValueType;

use super::{Activity, Attachment, World, free_retired_now};
use crate::arch::{self, EntryBlock};
use crate::error::{Error, Result, error};
use crate::function::Function;
use crate::stack::{Entry, Failure, Frame};
use crate::value::Value;

thread_local! {
    /// The mutator that made the newest call into managed code.
    pub(crate) static CURRENT: Cell<*const Mutator> = const { Cell::new(null()) };
}

/// A thread that is attached to a [`Runtime`](crate::Runtime), and so may run managed code.
///
/// A pause waits for every attached thread. So it must [`poll`](Self::poll) now and then, as
/// compiled code does, and wait for other threads only inside [`blocking`](Self::blocking). The
/// thread detaches when the last clone is dropped.
#[derive(Clone)]
pub struct Mutator(pub(crate) Rc<Attachment>);

impl std::fmt::Debug for Mutator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mutator").field("thread", &self.0.thread.id).finish_non_exhaustive()
    }
}

impl Mutator {
    /// Calls a function whose arguments and result are integers, pointers or references.
    ///
    /// If a handler fails or panics, the managed frames of this call are dropped without running
    /// their landing pads, and the error is returned or the panic goes on from here.
    ///
    /// # Errors
    /// If the function's code was invalidated or dropped, or a handler fails.
    ///
    /// # Safety
    /// The function has the C convention, takes such arguments, and is sound to run with these.
    /// If it is managed code, a runtime function or a lazy stub, it is this runtime's.
    #[inline]
    pub unsafe fn call(&self, function: &Function, arguments: &[u64]) -> Result<u64> {
        if arguments.len() > arch::INTEGER_ARGUMENTS.len() {
            let values: Vec<Value> = arguments.iter().copied().map(Value::I64).collect();
            // SAFETY: the caller's promise.
            return unsafe { self.call_typed(function, &values, ValueType::I64) }
                .map(|result| result.bits());
        }
        let mut block = EntryBlock::default();
        block.integers[..arguments.len()].copy_from_slice(arguments);
        // SAFETY: the caller's promise.
        unsafe { self.enter(function, block, |block| block.integers[0]) }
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
        let mut block = EntryBlock::default();
        let on_stack = place_arguments(arguments, &mut block)?;
        block.stack_arguments = on_stack.as_ptr().expose_provenance();
        block.stack_bytes = on_stack.len();
        let location = arch::result_location(result).ok_or_else(too_wide)?;
        let read = |block: &EntryBlock| match location.kind {
            LocationKind::Register { register: arch::INTEGER_RESULT, .. } => {
                Value::from_bits(block.integers[0], result)
            }
            _ => Value::from_bytes(&block.vectors[0], result),
        };
        // SAFETY: the caller's promise.
        unsafe { self.enter(function, block, read) }
    }

    /// # Safety
    /// As [`call`](Self::call), with the arguments in `block`.
    #[inline]
    unsafe fn enter<R>(
        &self,
        function: &Function,
        block: EntryBlock,
        read: impl FnOnce(&EntryBlock) -> R,
    ) -> Result<R> {
        let (attachment, thread) = (&*self.0, &*self.0.thread);
        let _running = attachment.run("call managed code")?;
        let entry = Entry::new(&thread.stack, block);
        let outer_mutator = CURRENT.replace(self);
        // SAFETY: `leave` pops it.
        unsafe { thread.stack.push_entry(&entry) };
        attachment.set_activity(Activity::Managed);
        attachment.core.enter_code(thread);
        // An exception may unwind through here.
        let leave = guard((), |()| {
            thread.reader.leave();
            attachment.set_activity(Activity::Native);
            thread.stack.pop_entry(&entry);
            CURRENT.set(outer_mutator);
        });
        // Whoever frees code runs a barrier for us between retiring it and looking for entries.
        compiler_fence(Ordering::SeqCst);
        let target = function.live_address()?;
        // SAFETY: the caller's promise, and the thread is now marked as being in managed code.
        unsafe { arch::enter(entry.block.get(), target) };
        drop(leave);
        compiler_fence(Ordering::SeqCst);
        if entry.is_outermost() && thread.is_awaited.load(Ordering::Relaxed) {
            thread.stack.forget_diversions();
            free_retired_now(&attachment.core);
        }
        match entry.failure.take() {
            // SAFETY: the call is over, so nothing else refers to the block.
            None => Ok(read(unsafe { &*entry.block.get() })),
            Some(Failure::Error(error)) => Err(error),
            Some(Failure::Panic(payload)) => std::panic::resume_unwind(payload),
        }
    }

    /// Lets a pause that another thread has asked for go ahead. References held by native code may
    /// be stale afterwards. In the handler of a patchpoint, it does nothing.
    #[inline]
    pub fn poll(&self) {
        if self.0.core.has_poll_requests() {
            self.0.answer_poll();
        }
    }

    /// Runs `wait` without holding up other threads' pauses, so it must not touch the heap. In the
    /// handler of a patchpoint, which cannot let a collection happen, it does hold them up.
    pub fn blocking<R>(&self, wait: impl FnOnce() -> R) -> R {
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
        self.0.pause("stop the world", |stopped| work(&mut World::new(&self.0, *stopped)))
    }

    /// Visits this thread's managed frames, newest first, as for a backtrace.
    ///
    /// # Errors
    /// If a frame cannot be unwound, in a leaf function, or during this thread's own pause.
    #[inline]
    pub fn for_each_frame(&self, visit: impl FnMut(&Frame<'_>)) -> Result<()> {
        let _running = self.0.run("walk the stack")?;
        let _walking = self.0.during(Activity::Walking);
        let thread = &*self.0.thread;
        // SAFETY: it is this thread's stack, and `Walking` keeps the visitor from changing it.
        self.0.with_walker(|walker| unsafe { walker.visit_frames(&thread.stack, thread.id, visit) })
    }
}

/// Puts the register arguments in `block`, and gives the bytes of those that go on the stack.
fn place_arguments(arguments: &[Value], block: &mut EntryBlock) -> Result<Vec<u8>> {
    let mut on_stack = Vec::new();
    let mut locations = arch::argument_locations(arguments.iter().map(Value::ty));
    for value in arguments {
        let location = locations.next().ok_or_else(too_wide)?;
        match location.kind {
            LocationKind::Register { register, .. } if arch::is_vector(register) => {
                block.vectors[usize::from(register - arch::FIRST_VECTOR)] = value.low_bytes();
            }
            LocationKind::Register { register, .. } => {
                let index = arch::INTEGER_ARGUMENTS.iter().position(|&other| other == register);
                block.integers[index.expect("it is an argument register")] = value.bits();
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
