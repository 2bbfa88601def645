//! Keeps runtimes usable in the child of a `fork`, which has only the thread that forked.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};

use crate::attachment::Attachment;
use crate::handshake::Handshake;
use crate::shared::{POLL_TO_STOP, Shared};
use crate::thread::Activity;

static RUNTIMES: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// The locks that are held across the fork. The guards borrow from the runtimes, so they go first.
struct Forking {
    guards: Vec<Box<dyn Any>>,
    runtimes: Vec<Arc<Shared>>,
}

thread_local!(static FORKING: RefCell<Option<Forking>> = const { RefCell::new(None) });

fn runtimes() -> MutexGuard<'static, Vec<Weak<Shared>>> {
    RUNTIMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The runtime's code space exists by now, so its own handlers, which copy the code, run inside these.
pub(crate) fn watch(shared: &Arc<Shared>) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the handlers are plain functions that run on the forking thread.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
    let mut runtimes = runtimes();
    runtimes.retain(|runtime| runtime.strong_count() > 0);
    runtimes.push(Arc::downgrade(shared));
}

extern "C" fn before() {
    let list = runtimes();
    let runtimes: Vec<_> = list.iter().filter_map(Weak::upgrade).collect();
    let mut guards: Vec<Box<dyn Any>> = vec![Box::new(list)];
    for shared in &runtimes {
        // SAFETY: `Forking` keeps the runtime alive until after its guards are dropped.
        let shared: &'static Shared = unsafe { &*Arc::as_ptr(shared) };
        guards.push(Box::new((shared.lock(), shared.registry.lock())));
    }
    guards.push(Box::new(crate::debug::lock_lists()));
    FORKING.set(Some(Forking { guards, runtimes }));
}

extern "C" fn in_parent() {
    FORKING.take();
}

extern "C" fn in_child() {
    let Some(Forking { guards, runtimes }) = FORKING.take() else { return };
    drop(guards);
    for shared in runtimes {
        let (current, handshake) = (Attachment::current(&shared), Handshake::default());
        let is_pausing = current.as_ref().is_some_and(|current| current.is_pausing.get());
        if current.as_ref().is_some_and(|current| current.activity.get() != Activity::Blocked) {
            handshake.join();
        }
        if is_pausing {
            handshake.claim();
        }
        shared.handshake.store(handshake.into());
        let mut writer = shared.lock();
        writer.threads.retain(|thread| {
            current.as_ref().is_some_and(|current| Arc::ptr_eq(&current.thread, thread))
        });
        // SAFETY: this is the child's only thread.
        unsafe { writer.patcher.remove_other_readers() };
        writer.is_pause_insistent &= is_pausing;
        shared.request_poll(&writer, POLL_TO_STOP, is_pausing);
    }
}
