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
pub(crate) use linker::{Mapped, MappedFile, Segment, mappings};
pub(crate) use process::{ForkHandlers, SystemThread, open_own_file};
pub(crate) use unwinder::UnwindRegistration;

/// Held while GDB's or libgcc's list of code changes, and across a `fork`. Otherwise the child
/// could find libgcc's own lock held by a thread that it does not have.
pub(crate) fn lock_lists() -> MutexGuard<'static, ()> {
    static LISTS: Mutex<()> = Mutex::new(());
    LISTS.lock().unwrap_or_else(PoisonError::into_inner)
}
