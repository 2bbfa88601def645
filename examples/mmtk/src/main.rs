//! Four threads of fibers allocate under MMTk's workers, and check what they compute.
//!
//! `mmtk [SECONDS [PLAN]]` runs for two seconds under each of three plans, unless told otherwise.

mod binding;
mod object;
mod thread;
mod work;

use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use binding::{HEAP, RUNTIME, STACKS_SCANNED, WEAK_DEATHS, heap};
use mmtk::util::VMThread;
use mmtk::{MMTKBuilder, memory_manager};
use stackmap_examples::Result;

const PLANS: [&str; 3] = ["SemiSpace", "Immix", "GenImmix"];
const THREADS: usize = 4;

fn start_heap(plan: &str) -> Result {
    let mut builder = MMTKBuilder::new_no_env_vars();
    let options = [
        ("plan", plan),
        ("threads", "2"),
        ("gc_trigger", "FixedHeapSize:16m"),
        ("nursery", "Fixed:2097152"),
        // Otherwise Immix seldom moves anything.
        ("immix_always_defrag", "true"),
        ("immix_defrag_every_block", "true"),
    ];
    for (name, value) in options {
        if !builder.set_option(name, value) {
            return Err(format!("MMTk does not take {value:?} for its option {name}").into());
        }
    }
    HEAP.get_or_init(|| memory_manager::mmtk_init(&builder));
    heap().initialize_collection(VMThread::UNINITIALIZED);
    Ok(())
}

fn run(plan: &str, duration: Duration) -> Result {
    // The other threads would wait forever for a worker that has panicked.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    start_heap(plan)?;
    let code = work::load()?;
    let (sum, deadline) = (code.function("sum")?, Instant::now() + duration);
    let rounds = std::thread::scope(|scope| {
        let threads = [(); THREADS].map(|()| scope.spawn(|| work::until(deadline, &sum)));
        threads.into_iter().map(|it| it.join().expect("no check fails")).sum::<Result<u64>>()
    })?;

    let status = RUNTIME.status();
    let (stacks, deaths) = (STACKS_SCANNED.load(Relaxed), WEAK_DEATHS.load(Relaxed));
    assert!(stacks > 0 && deaths > 0, "the collector was not put to the test");
    println!(
        "{plan}: every sum right in {rounds} rounds, through {} pauses that took {:.0?} each to \
         begin; {stacks} suspended stacks were scanned, and {deaths} cached shapes died",
        status.pauses,
        status.time_to_stop.div_f64(status.pauses as f64),
    );
    Ok(())
}

fn main() -> Result {
    let mut arguments = std::env::args().skip(1);
    let seconds = arguments.next().unwrap_or("2".into());
    if let Some(plan) = arguments.next() {
        return run(&plan, Duration::from_secs(seconds.parse()?));
    }
    // A process can have only one heap.
    for plan in PLANS {
        if !Command::new(std::env::current_exe()?).args([&seconds, plan]).status()?.success() {
            return Err(format!("the run under {plan} failed").into());
        }
    }
    Ok(())
}
