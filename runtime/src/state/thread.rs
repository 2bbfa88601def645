//! What other threads may know about an attached thread.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;

use stackmap_patcher::Reader;

use super::Sighting;
use crate::stack::Stack;

pub(crate) struct Thread {
    pub(crate) id: ThreadId,
    pub(crate) reader: Arc<Reader>,
    pub(crate) stack: Stack,
    /// Retired code waits for it, so it should say when its outermost call returns.
    pub(crate) is_awaited: AtomicBool,
    loan: Mutex<Loan>,
}

/// Whether other threads may walk a thread's stack outside a pause, while they hold this lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loan {
    NotLent,
    /// The thread is blocked.
    Lent,
    /// It has not run since its last sighting.
    LentAndSighted,
}

/// A thread, as the writer lists it.
pub(crate) struct Member {
    pub(crate) thread: Arc<Thread>,
    pub(crate) sighting: Sighting,
}

impl Thread {
    pub(crate) fn current(reader: Arc<Reader>) -> Self {
        Self {
            id: std::thread::current().id(),
            reader,
            stack: Stack::default(),
            is_awaited: AtomicBool::new(false),
            loan: Mutex::new(Loan::NotLent),
        }
    }

    pub(crate) fn loan(&self) -> MutexGuard<'_, Loan> {
        self.loan.lock().unwrap_or_else(PoisonError::into_inner)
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
