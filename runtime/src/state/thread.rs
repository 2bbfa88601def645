//! What other threads may know about an attached thread.

use std::sync::Arc;
use std::thread::ThreadId;

use stackmap_patcher::Reader;

use crate::stack::Stack;

pub(crate) struct Thread {
    pub(crate) id: ThreadId,
    pub(crate) reader: Arc<Reader>,
    pub(crate) stack: Stack,
}

impl Thread {
    pub(crate) fn current(reader: Arc<Reader>) -> Self {
        Self { id: std::thread::current().id(), reader, stack: Stack::default() }
    }
}

/// Proof that the world is stopped: every stack stands still, and no thread is in a site or stub.
#[derive(Clone, Copy)]
pub(crate) struct Stopped<'a> {
    threads: &'a [Arc<Thread>],
}

impl<'a> Stopped<'a> {
    /// # Safety
    /// These are all of the runtime's threads, and none runs managed code during `'a`.
    pub(crate) unsafe fn new(threads: &'a [Arc<Thread>]) -> Self {
        Self { threads }
    }

    pub(crate) fn threads(&self) -> &'a [Arc<Thread>] {
        self.threads
    }
}
