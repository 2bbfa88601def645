//! What every handler is given.

use crate::module::Safepoint;
use crate::stack::{Exit, FrameRegisters, Values};
use crate::threads::{Mutator, Seat};

/// A call from managed code into the VM, in progress.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub(super) seat: &'a Seat,
    pub(super) exit: &'a Exit,
}

impl<'a> Call<'a> {
    /// The calling thread.
    #[inline]
    pub fn mutator(&self) -> &'a Mutator {
        self.seat.mutator()
    }

    /// The arguments. The references among them are roots, so read them again after a collection.
    #[inline]
    pub fn arguments(&self) -> Values<'a> {
        let purpose = self.exit.purpose();
        let shown = &purpose.operands[..purpose.shown];
        // SAFETY: the exit's operands are those of the frame whose registers it saved.
        unsafe { Values::listed(shown, self.registers(), Some(&self.seat.chain)) }
    }

    /// The [bits](crate::Value::bits) of one argument.
    ///
    /// # Panics
    /// As [`Values::bits`].
    #[inline]
    #[track_caller]
    pub fn argument(&self, index: usize) -> u64 {
        match self.exit.purpose().words.offset(index) {
            Some(offset) if !self.seat.chain.is_lent() => {
                // SAFETY: the trampoline is running, and saved the argument at that offset.
                unsafe { self.exit.registers.byte_add(offset).cast::<u64>().read() }
            }
            _ => self.any_argument(index),
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn any_argument(self, index: usize) -> u64 {
        self.arguments().bits(index)
    }

    /// Makes the references among the arguments null, so that a handler which has copied them and
    /// runs on for long does not keep them alive. It does nothing at a site whose convention
    /// preserves its arguments.
    ///
    /// # Panics
    /// In a blocking region, or during a walk.
    ///
    /// # Safety
    /// The collector accepts a root that is zero, and the call is not forwarded.
    #[inline]
    pub unsafe fn release_arguments(&self) {
        let (chain, exit) = (&self.seat.chain, self.releasable_exit());
        // SAFETY: a `Call` exists only while its trampoline is running, on this thread's stack.
        unsafe {
            if self.mutator().0.with_walker(|walker| exit.owns_operands(walker, chain)) {
                exit.release_operands();
            }
        }
    }

    /// Its exit, having made sure that no collector has the stack.
    #[inline]
    pub(super) fn releasable_exit(&self) -> &'a Exit {
        assert!(!self.seat.chain.is_lent(), "references cannot be released in a blocking region");
        self.exit
    }

    #[inline]
    fn registers(&self) -> FrameRegisters {
        // SAFETY: a `Call` exists only while its trampoline is running.
        unsafe { FrameRegisters::at_exit(self.exit.registers) }
    }

    /// The calling frame's live values, given where it is.
    #[inline]
    pub(super) fn values(&self, at: &'a Safepoint) -> Values<'a> {
        // SAFETY: that frame is stopped until the handler returns.
        unsafe { Values::recorded(at, self.registers(), Some(&self.seat.chain)) }
    }
}
