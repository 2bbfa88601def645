use std::sync::{Mutex, MutexGuard, PoisonError};

/// Held while GDB's or libgcc's list of code changes, and across a `fork`. Otherwise the child
/// could find libgcc's own lock held by a thread that it does not have.
pub(crate) fn lock_lists() -> MutexGuard<'static, ()> {
    static LISTS: Mutex<()> = Mutex::new(());
    LISTS.lock().unwrap_or_else(PoisonError::into_inner)
}
