//! Timing by the thread's own processor time, which other processes disturb least.

use std::hint::black_box;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The processor time that this thread spends in `work`, the kernel's share included.
///
/// Reading the clock is a system call, so `work` should last many microseconds. Time spent asleep
/// or in another thread or process is not counted: use [`std::time::Instant`] for that.
pub fn cpu_time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = now();
    black_box(work());
    now() - start
}

/// Makes a contender that calls `iteration` in a loop, timed by [`cpu_time`].
pub fn repeat<T>(mut iteration: impl FnMut() -> T) -> impl FnMut(u64) -> Duration {
    move |iterations| {
        cpu_time(|| {
            for _ in 0..iterations {
                black_box(iteration());
            }
        })
    }
}

fn now() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().expect("processor time is not negative")
}
