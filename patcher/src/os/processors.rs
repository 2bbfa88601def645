//! Makes processors discard the instructions that they have already fetched.

use std::ops::Range;

use rustix::thread::{CpuSet, MembarrierCommand, sched_getaffinity, sched_setaffinity};

use super::failed;
use crate::Error;

/// Whether [`membarrier`] can be used from now on.
pub(crate) fn enable_membarrier() -> bool {
    rustix::thread::membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore).is_ok()
}

/// Interrupts each processor that is running a thread of this process.
pub(crate) fn membarrier() -> Result<(), Error> {
    rustix::thread::membarrier(MembarrierCommand::PrivateExpeditedSyncCore)
        .map_err(failed("membarrier"))
}

/// For hosts without [`membarrier`]: runs this thread on each processor in turn, which interrupts
/// whatever ran there.
pub(crate) fn interrupt_every_processor() -> Result<(), Error> {
    let visit = || {
        let original = sched_getaffinity(None)?;
        let visited = visit_all_allowed();
        sched_setaffinity(None, &original).and(visited)
    };
    // gVisor only records a thread's affinity, and moves nothing. It has no `membarrier` that
    // promises to discard instructions, but its plain one does interrupt, which has that effect.
    let _ = rustix::thread::membarrier(MembarrierCommand::RegisterPrivateExpedited)
        .and_then(|()| rustix::thread::membarrier(MembarrierCommand::PrivateExpedited));
    visit().map_err(failed("sched_setaffinity, in place of membarrier,"))
}

fn visit_all_allowed() -> rustix::io::Result<()> {
    // Other threads may be pinned where this one is not. Asking for everything yields all that
    // the process may use.
    let mut all = CpuSet::new();
    (0..CpuSet::MAX_CPU).for_each(|cpu| all.set(cpu));
    sched_setaffinity(None, &all)?;
    let allowed = sched_getaffinity(None)?;
    for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
        let mut one = CpuSet::new();
        one.set(cpu);
        sched_setaffinity(None, &one)?;
    }
    Ok(())
}

/// Makes this thread discard what it has fetched. The x86 manuals ask for that when code is written
/// through another address, and both architectures' when another thread wrote it.
pub(crate) fn serialize() {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: it only drains the pipeline.
    unsafe {
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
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

/// Makes code that has been written fetchable. Data caches are physically tagged, so maintenance
/// by the executable address covers a write through another view.
///
/// # Safety
/// The range is mapped and readable.
#[inline]
pub(crate) unsafe fn flush_instruction_cache(code: Range<usize>) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    if cfg!(target_arch = "aarch64") {
        // SAFETY: the caller's promise.
        unsafe { __clear_cache(code.start, code.end) };
    }
}
