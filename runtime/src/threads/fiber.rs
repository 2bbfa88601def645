//! Ready-made coroutines.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::ThreadId;

use corosensei::stack::{DefaultStack, Stack as _};
use corosensei::{Coroutine, CoroutineResult};
use scopeguard::guard;

use super::{Activity, Mutator, Seat, Stack};
use crate::error::{Error, Result, bail, error};
use crate::os;
use crate::stack::Chain;
use crate::state::Core;

/// It is resumed with a value or an error, and yields a value.
pub(super) type Yielder = corosensei::Yielder<Result<u64>, u64>;

const USUAL_BYTES: usize = 256 << 10;
const FEWEST_BYTES: usize = 128 << 10;
const MOST_BYTES: usize = 1 << 40;
const MOST_SPARE_STACKS: usize = 64;
const LARGEST_SPARE_BYTES: usize = 16 << 20;

/// A function that runs on a stack of its own, and may [suspend](Mutator::suspend) from any depth of
/// managed and native frames.
///
/// ```
/// use stackmap_runtime::{Fiber, FiberState, Runtime};
///
/// let mutator = Runtime::new()?.attach()?;
/// let mut fiber = Fiber::new(&mutator, |mutator, first| Ok(mutator.suspend(first + 1)? * 2))?;
/// assert_eq!(fiber.resume(&mutator, 1)?, FiberState::Suspended(2));
/// assert_eq!(fiber.resume(&mutator, 5)?, FiberState::Finished(10));
/// # Ok::<(), stackmap_runtime::Error>(())
/// ```
///
/// A suspended fiber's references are not roots; see [`Stack`]. Dropping one makes its `suspend`
/// fail with [`Cancelled`](crate::ErrorKind::Cancelled), so that its native frames return and drop
/// what they hold. Its managed frames run no further. If it is dropped during its thread's pause,
/// that happens when the pause ends.
pub struct Fiber {
    parts: ManuallyDrop<Suspended>,
    home: ThreadId,
}

pub(super) struct Suspended {
    coroutine: Coroutine<Result<u64>, u64, Result<u64>, DefaultStack>,
    /// Shared, so that a collector can have it while the fiber is borrowed to run.
    stack: Arc<Stack>,
}

/// Why a fiber gave control back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FiberState {
    /// It called [`Mutator::suspend`] with this.
    Suspended(u64),
    /// Its function returned this.
    Finished(u64),
}

impl std::fmt::Debug for Fiber {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Fiber").field("is_finished", &self.is_finished()).finish_non_exhaustive()
    }
}

fn addresses_of(memory: &DefaultStack) -> Range<usize> {
    memory.limit().get() + region::page::size()..memory.base().get()
}

fn stack_memory(core: &Core, bytes: usize) -> Result<DefaultStack> {
    if !(FEWEST_BYTES..=MOST_BYTES).contains(&bytes) {
        bail!(BadCase, "a fiber's stack has {bytes} bytes, but must have from 128 KiB to 1 TiB");
    }
    let bytes = bytes.next_multiple_of(region::page::size());
    let spare = core.lock().spare_stacks.pop_if(|spare| addresses_of(spare).len() == bytes);
    let map = || DefaultStack::new(bytes).inspect(|it| os::avoid_huge_pages(addresses_of(it)));
    spare.map_or_else(map, Ok).map_err(|cause| {
        error!(
            OutOfMemory,
            "cannot map a fiber's stack: {cause}; each takes two of the mappings that \
             vm.max_map_count allows"
        )
    })
}

impl Fiber {
    /// A fiber with 256 KiB of stack. It has not started: `body` gets the value of the first
    /// [`resume`](Self::resume).
    ///
    /// # Errors
    /// If the system has no memory or mappings left.
    pub fn new(
        mutator: &Mutator,
        body: impl FnOnce(&Mutator, u64) -> Result<u64> + 'static,
    ) -> Result<Self> {
        Self::with_stack_size(mutator, USUAL_BYTES, body)
    }

    /// As [`new`](Self::new). Only the pages that it touches take memory.
    ///
    /// # Errors
    /// As [`new`](Self::new), and if that is under 128 KiB.
    pub fn with_stack_size(
        mutator: &Mutator,
        bytes: usize,
        body: impl FnOnce(&Mutator, u64) -> Result<u64> + 'static,
    ) -> Result<Self> {
        mutator.finish_dropped_fibers();
        let memory = stack_memory(&mutator.0.core, bytes)?;
        let stack = Arc::new(Stack::new(&mutator.0.core, addresses_of(&memory)));
        let seat: *const Seat = &*stack.seat;
        let body = Box::new(body);
        let coroutine = Coroutine::with_stack(memory, move |yielder: &Yielder, first| {
            // SAFETY: the seat is dropped after the coroutine has ended.
            let seat = unsafe { &*seat };
            seat.yielder.set(yielder);
            body(seat.mutator(), first?)
        });
        Ok(Self {
            parts: ManuallyDrop::new(Suspended { coroutine, stack }),
            home: mutator.0.thread.id,
        })
    }

    /// Runs it until it suspends or ends. Its `suspend` returns `value`, and no collection comes
    /// between, so that may be a reference.
    ///
    /// # Errors
    /// Whatever its function fails with, such as a throw that it does not catch. Also if it has
    /// finished or belongs to another thread, and as [`Mutator::enter_stack`].
    // A return after a switch is mispredicted, so these add no frame of their own.
    #[inline(always)]
    pub fn resume(&mut self, mutator: &Mutator, value: u64) -> Result<FiberState> {
        self.run(mutator, Ok(value))
    }

    /// As [`resume`](Self::resume), but its `suspend` fails with `error`. To throw into it, give a
    /// [`Mutator::exception`].
    ///
    /// # Errors
    /// As [`resume`](Self::resume).
    pub fn resume_with_error(&mut self, mutator: &Mutator, error: Error) -> Result<FiberState> {
        self.run(mutator, Err(error))
    }

    #[inline(always)]
    fn run(&mut self, mutator: &Mutator, input: Result<u64>) -> Result<FiberState> {
        if self.is_finished() {
            bail!(WrongState, "the fiber has finished");
        }
        if self.home != mutator.0.thread.id {
            bail!(WrongState, "the fiber belongs to another thread; see `Fiber::move_to`");
        }
        self.parts.run(mutator, input)
    }

    /// Whether its function has returned, failed or panicked.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.parts.coroutine.done()
    }

    /// Its stack, for the collector and for backtraces. A clone can be used while the fiber runs,
    /// and from any thread.
    pub fn stack(&self) -> &Arc<Stack> {
        &self.parts.stack
    }

    /// Lets it be resumed by the thread of `mutator`, and no other. A `Fiber` is not `Send`, so a
    /// VM that does this also vouches for getting it there.
    ///
    /// # Safety
    /// Its function and its native frames hold nothing that is tied to a thread, such as a lock's
    /// guard or the address of a thread-local variable. They hold no `Mutator` but those that the
    /// function and handlers were given, which follow the fiber.
    pub unsafe fn move_to(&mut self, mutator: &Mutator) {
        self.home = mutator.0.thread.id;
    }
}

impl Suspended {
    #[inline(always)]
    fn run(&mut self, mutator: &Mutator, input: Result<u64>) -> Result<FiberState> {
        // SAFETY: the switch follows, `mutator` is borrowed until it is back, and the fiber is on the
        // thread that it was made by or moved to.
        unsafe { mutator.enter_stack(&self.stack) }?;
        // SAFETY: the thread is back by then, and the fiber has ended or has checked that it may
        // be left. Any stack that it entered itself has been left.
        let leave = guard((), |()| unsafe { mutator.leave_stack_unchecked() });
        let result = self.coroutine.resume(input);
        drop(leave);
        match result {
            CoroutineResult::Yield(value) => Ok(FiberState::Suspended(value)),
            CoroutineResult::Return(result) => result.map(FiberState::Finished),
        }
    }

    fn has_frames(&self) -> bool {
        self.coroutine.started() && !self.coroutine.done()
    }

    /// Makes its native frames return. Its references may be stale, since a collector does not scan
    /// what it has found to be dead. So they are unlinked first.
    fn cancel(&mut self, mutator: &Mutator) {
        // It is running if the process is exiting from inside it.
        if self.stack.edit(Chain::cut).is_err() {
            return;
        }
        let cancelled = || self.run(mutator, Err(cancelled()));
        // It has nobody to tell of an error, and a panic has already been reported.
        let _ = catch_unwind(AssertUnwindSafe(cancelled));
    }

    /// For one that has no frames.
    fn release(self) {
        let Self { mut coroutine, stack } = self;
        coroutine.force_unwind();
        let memory = coroutine.into_stack();
        let (bytes, spares) = (addresses_of(&memory).len(), &mut stack.core().lock().spare_stacks);
        if bytes > LARGEST_SPARE_BYTES {
            return;
        }
        // All have the size that was used last.
        if spares.last().is_some_and(|spare| addresses_of(spare).len() != bytes) {
            spares.clear();
        }
        if spares.len() < MOST_SPARE_STACKS {
            spares.push(memory);
        }
    }

    fn dispose(mut self, mutator: &Mutator) {
        self.cancel(mutator);
        if self.has_frames() {
            return std::mem::forget(self);
        }
        // A clone of its stack may outlive it, and must then hold back no code.
        let _ = self.stack.edit(Chain::mark_as_empty);
        self.release();
    }
}

pub(crate) fn cancelled() -> Error {
    error!(Cancelled, "the fiber is being dropped")
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        let parts = unsafe { ManuallyDrop::take(&mut self.parts) };
        if !parts.has_frames() {
            return parts.release();
        }
        // Frames that cannot be run must keep their memory.
        let parts = ManuallyDrop::new(parts);
        if let Ok(mutator) = Mutator::attach(&Arc::clone(parts.stack.core())) {
            mutator.0.dropped_fibers.borrow_mut().push(ManuallyDrop::into_inner(parts));
            mutator.finish_dropped_fibers();
        }
    }
}

impl Mutator {
    /// Suspends the [`Fiber`] that this thread is running, whose `resume` then gives `value`.
    /// Returns the value that it is next resumed with. Until then, anything may move.
    ///
    /// # Errors
    /// If it is resumed with an error or dropped: pass that on. Also if the thread is on no fiber,
    /// and as [`leave_stack`](Self::leave_stack).
    #[inline(always)]
    pub fn suspend(&self, value: u64) -> Result<u64> {
        let seat = self.0.seat();
        // SAFETY: it is in the fiber's oldest frame, and this code is running on that stack.
        let Some(yielder) = (unsafe { seat.yielder.get().as_ref() }) else {
            bail!(WrongState, "the thread is not running a fiber");
        };
        if seat.chain.is_cut() {
            return Err(cancelled());
        }
        self.check_may_leave()?;
        yielder.suspend(value)
    }

    /// Unwinds the fibers that have been dropped, if the thread can switch stacks now.
    #[inline]
    pub(super) fn finish_dropped_fibers(&self) {
        if !self.0.dropped_fibers.borrow().is_empty() {
            self.unwind_dropped_fibers();
        }
    }

    #[cold]
    fn unwind_dropped_fibers(&self) {
        if !matches!(self.0.activity(), Activity::Native | Activity::Blocked) {
            return;
        }
        // That pause may be waiting for this thread to end it.
        if self.0.activity() == Activity::Blocked && self.0.core.handshake.lock().owner().is_some()
        {
            return;
        }
        let Ok(_running) = self.0.run("drop a fiber") else { return };
        for parts in self.0.dropped_fibers.take() {
            parts.dispose(self);
        }
    }
}
