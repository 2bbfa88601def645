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

/// Makes this thread discard what it has fetched. The x86 manuals ask for that when code is written
/// through another address. On AArch64, the cache maintenance of each write has done it.
pub(crate) fn serialize() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it returns to the next instruction with the same segments, flags and stack pointer.
    // `cpuid` would do, but costs microseconds in a virtual machine.
    unsafe {
        std::arch::asm!(
            "mov {stack}, rsp",
            "mov {word:e}, ss",
            "push {word}",
            "push {stack}",
            "pushfq",
            "mov {word:e}, cs",
            "push {word}",
            "lea {word}, [rip + 2f]",
            "push {word}",
            "iretq",
            "2:",
            stack = out(reg) _,
            word = out(reg) _,
        );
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
