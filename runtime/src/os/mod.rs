//! Every system call and libc hook of the runtime. A port to another system starts here.
//!
//! Invariants: these are plain functions that know nothing of modules or threads, and each lock
//! here is held across `fork`, so that the child never finds one taken.

mod gdb;
mod libcalls;
mod linker;
mod process;
mod unwinder;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use gdb::GdbRegistration;
pub(crate) use libcalls::library_call;
pub(crate) use linker::{Mapped, MappedFile, Segment, guarded_code, mappings};
pub(crate) use process::{
    ExitHook, ForkHandlers, announce_to_perf, avoid_huge_pages, errno, may_grow_to,
    monotonic_nanoseconds, open_own_file, set_errno, stack_of_this_thread,
};
pub(crate) use unwinder::{FrameEntry, UnwindRegistration};

/// Held while GDB's or the unwinder's list of code changes or a jitdump starts, and across a `fork`.
/// Otherwise the child could find the unwinder's own lock held by a thread that it does not have.
pub(crate) fn lock_lists() -> MutexGuard<'static, ()> {
    static LISTS: Mutex<()> = Mutex::new(());
    LISTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every lock of this folder.
pub(crate) struct AllLocks {
    _index: unwinder::IndexGuard,
    _lists: MutexGuard<'static, ()>,
}

pub(crate) fn lock_all() -> AllLocks {
    let lists = lock_lists();
    AllLocks { _index: unwinder::lock_index(), _lists: lists }
}
