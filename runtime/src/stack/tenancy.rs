//! Who may use a stack that is not a thread's own.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};

/// Suspended, and it has not run since its frames were last noted for freeing code.
const SIGHTED: u8 = 0;
const SUSPENDED: u8 = 1;
/// On a thread: running, or waiting for a stack that was entered from it.
const ENTERED: u8 = 2;
/// The runtime is walking it, under the writer lock.
const INSPECTED: u8 = 3;
/// The VM is walking it.
const VISITED: u8 = 4;

#[derive(Default)]
pub(crate) struct Tenancy {
    state: AtomicU8,
    /// How many invalidations its frames have been brought up to date with.
    pub(crate) invalidations: AtomicU64,
    pub(crate) has_run: AtomicBool,
}

/// Why a stack could not be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Entered,
    /// It is free again once the writer lock is.
    Inspected,
    Visited,
}

impl Tenancy {
    /// Takes a suspended stack, and gives whether it had been sighted.
    #[inline]
    fn take(&self, state: u8) -> Result<bool, Obstacle> {
        let if_suspended = |old| (old <= SUSPENDED).then_some(state);
        match self.state.fetch_update(Ordering::Acquire, Ordering::Relaxed, if_suspended) {
            Ok(old) => Ok(old == SIGHTED),
            Err(ENTERED) => Err(Obstacle::Entered),
            Err(INSPECTED) => Err(Obstacle::Inspected),
            Err(_) => Err(Obstacle::Visited),
        }
    }

    #[inline]
    pub(crate) fn enter(&self) -> Result<bool, Obstacle> {
        self.take(ENTERED)
    }

    pub(crate) fn inspect(&self) -> Result<bool, Obstacle> {
        self.take(INSPECTED)
    }

    pub(crate) fn visit(&self) -> Result<bool, Obstacle> {
        self.take(VISITED)
    }

    /// Gives back a stack that was taken.
    #[inline]
    pub(crate) fn suspend(&self, is_sighted: bool) {
        self.state.store(if is_sighted { SIGHTED } else { SUSPENDED }, Ordering::Release);
    }

    pub(crate) fn is_visited(&self) -> bool {
        self.state.load(Ordering::Acquire) == VISITED
    }

    pub(crate) fn is_entered(&self) -> bool {
        self.state.load(Ordering::Acquire) == ENTERED
    }
}
