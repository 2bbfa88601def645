//! Frames, as a VM sees them.

use std::thread::ThreadId;

use super::{Chain, Values, Walked, Walker};
use crate::error::Result;

/// A managed frame on a stack that is standing still.
pub struct Frame<'a> {
    walked: &'a Walked<'a>,
    thread: ThreadId,
    activation: usize,
}

impl Frame<'_> {
    /// The thread whose stack it is on. For a suspended stack, it is the thread that is looking.
    pub fn thread(&self) -> ThreadId {
        self.thread
    }

    /// Which [`Mutator::call`](crate::Mutator::call) it runs under: 0 for its thread's newest, then
    /// 1, and so on. A VM's own frames lie between those of two activations, and a handler's error
    /// drops the frames of activation 0.
    pub fn activation(&self) -> usize {
        self.activation
    }

    /// The address at which it will go on.
    #[inline]
    pub fn return_address(&self) -> usize {
        self.walked.cursor.resume.0
    }

    /// The name of its function, unless the symbol was stripped.
    pub fn function_name(&self) -> Option<&str> {
        let safepoint = self.walked.safepoint();
        safepoint.module.symbol_at(safepoint.resume.in_call()).map(|symbol| &*symbol.name)
    }

    /// The first address of its function.
    pub fn function_address(&self) -> usize {
        let safepoint = self.walked.safepoint();
        let start = safepoint.module.function_start(safepoint.resume.in_call());
        start.expect("the walk used its unwind table")
    }

    /// The ID of the site that it is at, or `None` if the call has no record.
    pub fn site_id(&self) -> Option<u64> {
        self.walked.safepoint().id()
    }

    /// The site's live values. A patchpoint that has called other managed code has none left.
    pub fn values(&self) -> Values<'_> {
        // SAFETY: the walk made the registers for this safepoint, and the frame outlives the borrow.
        unsafe { Values::recorded(self.walked.safepoint(), self.walked.registers, None) }
    }
}

impl Walker<'_> {
    /// Shows a VM the managed frames of some stacks, newest first, until it finds something.
    ///
    /// # Safety
    /// As [`Self::walk`] for each stack, even while `visit` runs.
    #[inline]
    pub(crate) unsafe fn search_frames<'s, T>(
        &mut self,
        stacks: impl Iterator<Item = &'s Chain>,
        thread: ThreadId,
        mut visit: impl FnMut(&Frame<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut activation = 0;
        for stack in stacks {
            // SAFETY: the caller's promise.
            for exit in unsafe { stack.exits() } {
                let show = |walked: &Walked<'_>| Ok(visit(&Frame { walked, thread, activation }));
                // SAFETY: the caller's promise.
                if let Some(found) = unsafe { self.search_from(stack, exit, show) }? {
                    return Ok(Some(found));
                }
                activation += 1;
            }
        }
        Ok(None)
    }
}
