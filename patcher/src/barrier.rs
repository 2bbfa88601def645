//! Makes every other thread of the process discard the instructions it has already fetched.

use crate::{Error, os};

/// How other threads are made to see changed code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Barrier {
    /// The `membarrier` system call.
    Membarrier,
    /// The patching thread runs on each processor in turn, which interrupts whatever ran there.
    /// This is much slower, and is for hosts that refuse `membarrier`.
    Migration,
}

impl Barrier {
    /// The fastest barrier that the host allows.
    pub fn detect() -> Self {
        if os::enable_membarrier() { Self::Membarrier } else { Self::Migration }
    }

    pub(crate) fn run(self) -> Result<(), Error> {
        match self {
            // A sandbox may be entered after detection.
            Self::Membarrier => os::membarrier().or_else(|_| os::interrupt_every_processor()),
            Self::Migration => os::interrupt_every_processor(),
        }
    }
}
