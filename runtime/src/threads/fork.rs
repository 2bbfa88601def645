//! Keeps runtimes usable in the child of a `fork`, which has only the thread that forked.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};

use super::{Activity, Attachment};
use crate::module::RegistryGuard;
use crate::os::{self, ForkHandlers};
use crate::state::{Core, Handshake, PollRequest, Writer};

static RUNTIMES: Mutex<Vec<Weak<Core>>> = Mutex::new(Vec::new());

/// The locks that are held across the fork.
struct Forking {
    _lists: MutexGuard<'static, ()>,
    runtimes: Vec<Locked>,
    _runtimes: MutexGuard<'static, Vec<Weak<Core>>>,
}

/// The guards borrow from the runtime, so they go first.
struct Locked {
    _writer: MutexGuard<'static, Writer>,
    _registry: RegistryGuard<'static>,
    core: Arc<Core>,
}

thread_local!(static FORKING: RefCell<Option<Forking>> = const { RefCell::new(None) });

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
        Self { _writer: borrowed.lock(), _registry: borrowed.registry.lock(), core }
    }
}

extern "C" fn before() {
    let list = lock_runtimes();
    let runtimes = list.iter().filter_map(Weak::upgrade).map(Locked::new).collect();
    FORKING.set(Some(Forking { _lists: os::lock_lists(), runtimes, _runtimes: list }));
}

extern "C" fn in_parent() {
    FORKING.take();
}

extern "C" fn in_child() {
    let Some(forking) = FORKING.take() else { return };
    let runtimes = Vec::from_iter(forking.runtimes.iter().map(|locked| locked.core.clone()));
    drop(forking);
    runtimes.iter().for_each(|core| forget_other_threads(core));
}

fn forget_other_threads(core: &Core) {
    let current = Attachment::current(core);
    let current = current.as_deref();
    let is_running = current.is_some_and(|current| current.activity() != Activity::Blocked);
    let is_pausing = current.is_some_and(|current| current.is_pausing.get());
    let handshake = Handshake::default();
    if is_running {
        handshake.join();
    }
    if is_pausing {
        handshake.claim();
    }
    core.handshake.store(handshake.into());
    let mut writer = core.lock();
    writer.threads.retain(|thread| current.is_some_and(|this| Arc::ptr_eq(&this.thread, thread)));
    // SAFETY: this is the child's only thread.
    unsafe { writer.patcher.remove_other_readers() };
    writer.is_pause_insistent &= is_pausing;
    core.request_poll(&mut writer, PollRequest::Stop, is_pausing);
}
