//! The process's chunks, and what happens to them at `fork`.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use super::chunk::Chunk;
use crate::Error;
use crate::os::{self, SharedMemory};

/// The standard mutex is a bare futex, which a forked child can unlock. `parking_lot`'s may be
/// handed to a waiter that the child does not have.
static CHUNKS: Mutex<Vec<Chunk>> = Mutex::new(Vec::new());

struct Forking {
    chunks: MutexGuard<'static, Vec<Chunk>>,
    copies: Vec<Option<Result<SharedMemory, Error>>>,
}

thread_local!(static FORKING: RefCell<Option<Forking>> = const { RefCell::new(None) });

pub(super) fn lock() -> MutexGuard<'static, Vec<Chunk>> {
    CHUNKS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn watch_forks() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| os::around_fork(before, in_parent, in_child));
}

/// The copy is made here because by the time the child runs, the parent may have patched again.
extern "C" fn before() {
    let chunks = lock();
    let copies = chunks.iter().map(Chunk::copy_if_shared).collect();
    FORKING.set(Some(Forking { chunks, copies }));
}

extern "C" fn in_parent() {
    FORKING.take();
}

extern "C" fn in_child() {
    let Some(Forking { chunks, copies }) = FORKING.take() else { return };
    for (chunk, copy) in chunks.iter().zip(copies) {
        if let Some(copy) = copy {
            chunk.adopt(copy);
        }
    }
}
