//! Makes every other thread of the process discard the instructions it has already fetched.

use rustix::thread::{CpuSet, MembarrierCommand, membarrier, sched_getaffinity, sched_setaffinity};

use crate::Error;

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
        match membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore) {
            Ok(()) => Self::Membarrier,
            Err(_) => Self::Migration,
        }
    }

    pub(crate) fn run(self) -> Result<(), Error> {
        match self {
            // A sandbox may be entered after detection.
            Self::Membarrier => membarrier(MembarrierCommand::PrivateExpeditedSyncCore)
                .or_else(|_| visit_every_processor()),
            Self::Migration => visit_every_processor(),
        }
        .map_err(Error::system("sched_setaffinity, in place of membarrier,"))
    }
}

fn visit_every_processor() -> rustix::io::Result<()> {
    let original = sched_getaffinity(None)?;
    // Other threads may be pinned where this one is not. Asking for everything yields all that
    // the process may use.
    let mut all = CpuSet::new();
    (0..CpuSet::MAX_CPU).for_each(|cpu| all.set(cpu));
    sched_setaffinity(None, &all)?;
    let visited = sched_getaffinity(None).and_then(|allowed| {
        (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).try_for_each(|cpu| {
            let mut one = CpuSet::new();
            one.set(cpu);
            sched_setaffinity(None, &one)
        })
    });
    sched_setaffinity(None, &original).and(visited)
}
