//! A stack of managed and native frames, and what can be read from it while it stands still.
//!
//! ```text
//!   older   native frames
//!     |     Entry            Mutator::call
//!     |     managed frames   walked, from the exit until the entry's stack pointer
//!     |     Exit             a trampoline
//!     |     native frames    never unwound
//!     |     Entry            its `outer_exit` leads to the managed frames above
//!     v     managed frames
//!   newer   Exit             Chain::newest_exit
//! ```
//!
//! Invariants: only the thread that runs on a stack pushes and pops, and it does so in order. Any
//! other thread reads the stack only while that one is stopped, and the handshake orders the two.

mod cursor;
mod diversion;
mod frame;
mod roots;
mod tenancy;
mod throw;
mod values;
mod walk;
mod walk_cache;

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::arch::{self, EntryBlock, Located, Registers, Words};
use crate::error::{Error, fatal};
use crate::ids::{ReturnAddress, StackId};
pub(crate) use cursor::{Cursor, FrameRegisters};
pub(crate) use diversion::Diversions;
pub use frame::Frame;
pub(crate) use roots::RootBuffers;
pub use roots::{Root, RootSet};
pub(crate) use tenancy::{Obstacle, Tenancy};
pub(crate) use throw::Landing;
pub use values::Values;
pub(crate) use walk::{Walked, Walker};
use walk_cache::Known;
pub(crate) use walk_cache::WalkCache;

/// The chain of entries and exits on one stack.
#[derive(Default)]
pub(crate) struct Chain {
    newest_entry: AtomicPtr<Entry>,
    /// Null while managed code runs, or if there is none on the stack.
    newest_exit: AtomicPtr<Exit>,
    /// The end of a patchpoint that is on the stack, so that no pause can include it. Or zero.
    own_pin: AtomicUsize,
    /// The same, on a stack that waits for this one.
    inherited_pin: AtomicUsize,
    /// Where it last went into or out of managed code, for a report on a thread that does not stop.
    last_seen_at: AtomicUsize,
    /// Its thread is blocked, so a collector may be changing its frames.
    is_lent: AtomicBool,
    /// The true return address of each frame that will deoptimize when it is returned to, by the
    /// frame's stack pointer.
    diverted: Mutex<FxHashMap<usize, ReturnAddress>>,
    /// While it is on a thread, the stack that the thread came from.
    pub(crate) outer: AtomicPtr<Chain>,
    /// Set unless it is a thread's own.
    pub(crate) id: Option<StackId>,
    pub(crate) tenancy: Tenancy,
    /// Its frames are on their way out, and are no longer linked.
    is_cut: AtomicBool,
}

/// A call from native code into managed code.
pub(crate) struct Entry {
    pub(crate) block: UnsafeCell<EntryBlock>,
    pub(crate) failure: Cell<Option<Failure>>,
    outer_entry: *mut Entry,
    outer_exit: *mut Exit,
}

/// Why the managed frames of an entry were abandoned.
pub(crate) enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// A call from managed code into the runtime.
pub(crate) struct Exit {
    pub(crate) registers: *mut Registers,
    pub(crate) entry: *const Entry,
    purpose: *const Purpose<'static>,
}

/// What a stack walk and a handler need to know about an exit.
#[derive(Clone, Copy)]
pub(crate) struct Purpose<'a> {
    pub(crate) reason: Reason,
    /// The call's arguments or its pending result. The references among them are roots.
    pub(crate) operands: &'a [Located],
    /// How many of them the handler is shown.
    pub(crate) shown: usize,
    /// Some arguments that may be references are missing from `operands`.
    pub(crate) hides_references: bool,
    pub(crate) words: Words,
}

impl<'a> Purpose<'a> {
    #[inline]
    pub(crate) const fn call(operands: &'a [Located]) -> Self {
        Self {
            reason: Reason::Call,
            operands,
            shown: operands.len(),
            hides_references: false,
            words: Words::NONE,
        }
    }
}

impl Exit {
    /// # Safety
    /// A running trampoline saved the registers of the entry's newest frame. Both it and `purpose`
    /// outlive the result.
    #[inline]
    pub(crate) unsafe fn new(
        entry: *const Entry,
        registers: *mut Registers,
        purpose: &Purpose<'_>,
    ) -> Self {
        Self { registers, entry, purpose: std::ptr::from_ref(purpose).cast() }
    }

    #[inline]
    pub(crate) fn purpose(&self) -> &Purpose<'_> {
        // SAFETY: the promise of `new`.
        unsafe { &*self.purpose }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The frame will go on.
    Call,
    /// The frame is deoptimizing at a statepoint.
    Deopt,
    /// The frame is deoptimizing at an invalidation point.
    Invalidation,
}

impl Entry {
    /// The next entry of `stack`.
    #[inline]
    pub(crate) fn new(stack: &Chain) -> Self {
        Self {
            block: UnsafeCell::new(EntryBlock::EMPTY),
            failure: Cell::new(None),
            outer_entry: stack.newest_entry.load(Ordering::Relaxed),
            outer_exit: stack.newest_exit.load(Ordering::Relaxed),
        }
    }

    /// The stack pointer at the call, above which there are none of its managed frames.
    ///
    /// # Safety
    /// The call has been made.
    #[inline]
    pub(crate) unsafe fn sp(&self) -> usize {
        // SAFETY: the way in wrote it, and nothing changes it afterwards.
        unsafe { (*self.block.get()).sp.assume_init() }
    }

    #[inline]
    pub(crate) fn is_outermost(&self) -> bool {
        self.outer_entry.is_null()
    }
}

impl Chain {
    pub(crate) fn suspended(id: StackId) -> Self {
        Self { id: Some(id), ..Self::default() }
    }

    /// # Safety
    /// This thread runs on the stack, has just made the entry, and pops it before it moves or goes.
    #[inline]
    pub(crate) unsafe fn push_entry(&self, entry: &Entry) {
        self.newest_exit.store(null_mut(), Ordering::Relaxed);
        self.newest_entry.store(std::ptr::from_ref(entry).cast_mut(), Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn pop_entry(&self, entry: &Entry) {
        if !std::ptr::eq(self.newest_entry(), entry) {
            return self.check_is_cut();
        }
        self.newest_exit.store(entry.outer_exit, Ordering::Relaxed);
        // Whoever sees that the stack has no entry may free the code that it ran.
        self.newest_entry.store(entry.outer_entry, Ordering::Release);
    }

    /// # Safety
    /// This thread runs on the stack, the exit is from the newest entry's frames, and it is popped
    /// before it moves or goes.
    #[inline]
    pub(crate) unsafe fn push_exit(&self, exit: &Exit) {
        self.newest_exit.store(std::ptr::from_ref(exit).cast_mut(), Ordering::Relaxed);
    }

    /// Returns whether the frames above it may go on.
    #[inline]
    #[must_use]
    pub(crate) fn pop_exit(&self, exit: &Exit) -> bool {
        let is_newest = std::ptr::eq(self.newest_exit.load(Ordering::Relaxed), exit);
        if is_newest {
            self.newest_exit.store(null_mut(), Ordering::Relaxed);
        } else {
            self.check_is_cut();
        }
        is_newest
    }

    /// The frames that were pushed since are on another stack, and are about to be lost.
    #[cold]
    fn check_is_cut(&self) {
        if !self.is_cut() {
            fatal(
                "the thread switched stacks without telling the runtime, so roots would be lost; \
                 use `Fiber`, or call `Mutator::enter_stack` and `leave_stack` at each switch \
                 (in C, `stackmap_fiber_new`, or `stackmap_mutator_enter_stack` and \
                 `stackmap_mutator_leave_stack`)",
            );
        }
    }

    /// Unlinks every frame, so that none is walked again and no managed one goes on.
    pub(crate) fn cut(&self) {
        self.is_cut.store(true, Ordering::Relaxed);
        self.newest_exit.store(null_mut(), Ordering::Relaxed);
        self.newest_entry.store(null_mut(), Ordering::Relaxed);
    }

    /// For a stack that was cut, once nothing is running on it.
    pub(crate) fn mark_as_empty(&self) {
        self.is_cut.store(false, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn is_cut(&self) -> bool {
        self.is_cut.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn is_lent(&self) -> bool {
        self.is_lent.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn newest_entry(&self) -> *const Entry {
        self.newest_entry.load(Ordering::Relaxed)
    }

    /// Any thread may ask.
    pub(crate) fn has_entries(&self) -> bool {
        !self.newest_entry.load(Ordering::Acquire).is_null()
    }

    /// Newest first.
    ///
    /// # Safety
    /// The stack is this thread's or stands still, for as long as the result is used.
    #[inline]
    pub(crate) unsafe fn exits(&self) -> impl Iterator<Item = &Exit> {
        // SAFETY: exits and entries are popped before their native frames return.
        unsafe {
            let newest = self.newest_exit.load(Ordering::Relaxed).as_ref();
            std::iter::successors(newest, |exit| (*exit.entry).outer_exit.as_ref())
        }
    }

    /// A patchpoint on this stack, or on one that waits for it.
    #[inline]
    pub(crate) fn pinned_at(&self) -> Option<ReturnAddress> {
        let pins = [&self.own_pin, &self.inherited_pin].map(|pin| pin.load(Ordering::Relaxed));
        pins.into_iter().find(|&address| address != 0).map(ReturnAddress)
    }

    #[inline]
    pub(crate) fn has_own_pin(&self) -> bool {
        self.own_pin.load(Ordering::Relaxed) != 0
    }

    /// Notes a patchpoint on this stack, until the result is dropped.
    #[inline]
    pub(crate) fn pin(&self, patchpoint: ReturnAddress) -> impl Sized + use<'_> {
        let outer = self.own_pin.load(Ordering::Relaxed);
        self.own_pin.store(patchpoint.0, Ordering::Relaxed);
        scopeguard::guard(outer, |outer| self.own_pin.store(outer, Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn inherit_pin(&self, outer: &Self) {
        self.inherited_pin.store(outer.pinned_at().unwrap_or_default().0, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn note_seen_at(&self, address: usize) {
        self.last_seen_at.store(address, Ordering::Relaxed);
    }

    pub(crate) fn last_seen_at(&self) -> usize {
        self.last_seen_at.load(Ordering::Relaxed)
    }

    pub(crate) fn set_lent(&self, is_lent: bool) {
        self.is_lent.store(is_lent, Ordering::Relaxed);
    }

    /// Makes a frame's callee return to `thunk`.
    ///
    /// # Safety
    /// The frame is on this stack, which stands still, and the thunk calls [`Self::undivert`].
    unsafe fn divert(&self, frame: &Cursor, thunk: usize) {
        self.diverted.lock().insert(frame.sp, frame.resume);
        let address = if frame.is_signed { arch::sign(thunk, frame.sp) } else { thunk };
        // SAFETY: the slot is in a frame that stands still.
        unsafe { AtomicUsize::from_ptr(frame.resume_slot) }.store(address, Ordering::Release);
    }

    /// The true return address of the diverted frame at `sp`, which is then no longer diverted.
    pub(crate) fn undivert(&self, sp: usize) -> Option<ReturnAddress> {
        self.diverted.lock().remove(&sp)
    }

    /// For when the stack has no frames: an error may have dropped some that were diverted.
    pub(crate) fn forget_diversions(&self) {
        self.diverted.lock().clear();
    }
}
