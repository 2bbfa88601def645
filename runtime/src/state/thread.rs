//! What other threads may know about an attached thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::thread::ThreadId;

use stackmap_patcher::Reader;

use super::{Meeting, Sighting};
use crate::stack::Chain;

pub(crate) struct Thread {
    pub(crate) id: ThreadId,
    pub(super) name: Option<String>,
    /// The VM's own word.
    pub(crate) data: AtomicUsize,
    pub(crate) reader: Arc<Reader>,
    pub(crate) own_stack: Arc<Chain>,
    /// The stack that it runs on. Each leads to the one that it was entered from.
    pub(crate) current_stack: AtomicPtr<Chain>,
    /// An interrupt is waiting for it.
    pub(crate) is_interrupted: AtomicBool,
    /// A visitor may have left it a job.
    pub(crate) has_job: AtomicBool,
    /// Retired code waits for it, so it should say when its outermost call returns.
    pub(crate) is_awaited: AtomicBool,
    /// It has stopped for a pause, or holds one.
    pub(crate) is_parked: AtomicBool,
    pub(crate) meeting: Meeting<Job>,
}

/// A closure that a visitor lends to a thread.
pub(crate) struct Job(*mut (dyn FnMut() + Send));

// SAFETY: it is a unique borrow of something that is `Send`.
unsafe impl Send for Job {}

impl Job {
    /// # Safety
    /// If the result is run, that is within the borrow, and while nothing else uses the closure.
    pub(crate) unsafe fn new<'a>(closure: &'a mut (dyn FnMut() + Send + 'a)) -> Self {
        // SAFETY: only the lifetime changes.
        Self(unsafe {
            std::mem::transmute::<*mut (dyn FnMut() + Send + 'a), *mut (dyn FnMut() + Send)>(
                closure,
            )
        })
    }

    /// # Safety
    /// As [`Self::new`].
    pub(crate) unsafe fn run(self) {
        // SAFETY: the caller's promise.
        unsafe { (*self.0)() }
    }
}

/// A thread, as the writer lists it.
pub(crate) struct Member {
    pub(crate) thread: Arc<Thread>,
    pub(crate) sighting: Sighting,
}

impl Thread {
    pub(crate) fn current(reader: Arc<Reader>) -> Self {
        let own_stack = Arc::<Chain>::default();
        let current = std::thread::current();
        Self {
            id: current.id(),
            name: current.name().map(str::to_owned),
            data: AtomicUsize::new(0),
            reader,
            current_stack: AtomicPtr::new(Arc::as_ptr(&own_stack).cast_mut()),
            own_stack,
            is_interrupted: AtomicBool::new(false),
            is_awaited: AtomicBool::new(false),
            has_job: AtomicBool::new(false),
            is_parked: AtomicBool::new(false),
            meeting: Meeting::new(),
        }
    }

    /// Any thread may ask.
    pub(crate) fn may_have_frames(&self) -> bool {
        let is_at_home = std::ptr::eq(self.current_stack.load(Ordering::Acquire), &*self.own_stack);
        !is_at_home || self.own_stack.has_entries()
    }

    /// The stack that it runs on, and then those that wait for it, ending with its own.
    ///
    /// # Safety
    /// It is the current thread or is stopped, for as long as the result is used.
    #[inline]
    pub(crate) unsafe fn stacks(&self) -> impl Iterator<Item = &Chain> {
        // SAFETY: a stack cannot be dropped while it is on a thread.
        let follow = |link: &AtomicPtr<Chain>| unsafe { link.load(Ordering::Relaxed).as_ref() };
        std::iter::successors(follow(&self.current_stack), move |stack| follow(&stack.outer))
    }

    /// Whether it has something to do at its next poll in managed code.
    pub(crate) fn is_summoned(&self) -> bool {
        self.is_interrupted.load(Ordering::SeqCst) || self.has_job.load(Ordering::SeqCst)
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

    /// Every stack that is on a thread.
    pub(crate) fn stacks(&self) -> impl Iterator<Item = (&'a Thread, &'a Chain)> + use<'a> {
        // SAFETY: the threads are stopped.
        let stacks_of =
            |thread: &'a Arc<Thread>| unsafe { thread.stacks() }.map(|it| (&**thread, it));
        self.threads.iter().flat_map(stacks_of)
    }
}
