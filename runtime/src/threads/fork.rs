//! Keeps runtimes usable in the child of a `fork`, which has only the thread that forked.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};

use super::deadlock::{Wait, lock_waits};
use super::{Activity, Attachment};
use crate::module::RegistryGuard;
use crate::os::{self, ForkHandlers};
use crate::state::{Core, HandshakeState, Job, MeetingState, PollRequest, Writer};

static RUNTIMES: Mutex<Vec<Weak<Core>>> = Mutex::new(Vec::new());

/// The locks that are held across the fork.
struct Forking {
    _os: os::AllLocks,
    runtimes: Vec<Locked>,
    waits: MutexGuard<'static, Vec<Wait>>,
    _runtimes: MutexGuard<'static, Vec<Weak<Core>>>,
}

/// The guards borrow from the runtime, so they go first.
struct Locked {
    writer: MutexGuard<'static, Writer>,
    /// That of the thread that forks.
    meeting: Option<MutexGuard<'static, MeetingState<Job>>>,
    _registry: RegistryGuard<'static>,
    handshake: MutexGuard<'static, HandshakeState>,
    core: Arc<Core>,
}

thread_local! {
    /// It has no destructor, so that it still works in an exit handler.
    static FORKING: ManuallyDrop<Cell<Option<Forking>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

fn lock_runtimes() -> MutexGuard<'static, Vec<Weak<Core>>> {
    RUNTIMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The runtime's code space exists by now, so its own handlers, which copy the code, run inside these.
pub(crate) fn watch_forks(core: &Arc<Core>) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| ForkHandlers { before, in_parent, in_child }.install());
    let mut runtimes = lock_runtimes();
    runtimes.retain(|runtime| runtime.strong_count() > 0);
    runtimes.push(Arc::downgrade(core));
}

impl Locked {
    fn new(core: Arc<Core>) -> Self {
        // SAFETY: the result keeps the runtime alive until after its guards are dropped.
        let borrowed: &'static Core = unsafe { &*Arc::as_ptr(&core) };
        let writer = borrowed.lock();
        let thread = Attachment::current(&core).map(|current| Arc::as_ptr(&current.thread));
        // SAFETY: the thread does not detach while it is forking.
        let meeting = thread.map(|thread| unsafe { &*thread }.meeting.lock());
        let registry = borrowed.registry.lock();
        Self { writer, meeting, _registry: registry, handshake: borrowed.handshake.lock(), core }
    }

    fn forget_other_threads(&mut self) {
        let current = Attachment::current(&self.core);
        let is_running = current.as_ref().is_some_and(|it| it.activity() != Activity::Blocked);
        let began_a_pause =
            self.handshake.owner().is_some_and(|it| it == std::thread::current().id());
        let is_pausing = began_a_pause || current.as_ref().is_some_and(|it| it.is_pausing.get());
        self.meeting.iter_mut().for_each(|meeting| meeting.forget_visitor());
        // SAFETY: it is this thread.
        let entered = current.iter().flat_map(|it| unsafe { it.thread.stacks() });
        let visited = current.iter().map(|it| it.visited.get());
        let own_stacks = Vec::from_iter(entered.map(std::ptr::from_ref).chain(visited));
        self.writer.stacks.forget_other_threads(&own_stacks);
        let survivor = current.map(|current| current.thread.id);
        self.handshake.forget_other_threads(is_running, is_pausing);
        let writer = &mut *self.writer;
        writer.remove_threads(|thread| Some(thread.id) != survivor);
        writer.stubs.forget_threads_but(survivor);
        // SAFETY: this is the child's only thread.
        unsafe { writer.patcher.remove_other_readers() };
        writer.is_pause_insistent &= is_pausing;
        self.core.requests.forget_other_threads();
        if !is_pausing {
            self.core.requests.withdraw(PollRequest::Stop);
        }
    }
}

impl Forking {
    /// A runtime's last handle may be among these, so it is dropped only after every lock.
    fn unlock(self) {
        let runtimes = Vec::from_iter(self.runtimes.iter().map(|locked| locked.core.clone()));
        drop(self);
        drop(runtimes);
    }
}

extern "C" fn before() {
    let list = lock_runtimes();
    let waits = lock_waits();
    let runtimes = list.iter().filter_map(Weak::upgrade).map(Locked::new).collect();
    let locks = Forking { _os: os::lock_all(), runtimes, waits, _runtimes: list };
    FORKING.with(|forking| forking.set(Some(locks)));
}

extern "C" fn in_parent() {
    if let Some(forking) = FORKING.with(|forking| forking.take()) {
        forking.unlock();
    }
}

extern "C" fn in_child() {
    let Some(mut forking) = FORKING.with(|forking| forking.take()) else { return };
    forking.waits.clear();
    forking.runtimes.iter_mut().for_each(Locked::forget_other_threads);
    forking.unlock();
}
