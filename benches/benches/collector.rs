//! What the runtime adds to a collection: its caches' references, and stopping the threads.

mod support;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use stackmap_benches::{Comparison, Target, repeat};
use stackmap_runtime::{Case, Collection, Fate, LoadOptions, Runtime, Strength, Value};

const CACHED: u64 = 50_000;
const SITES_EACH: u64 = 100;

fn cached_references() {
    let site = "call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 48, ptr null, i32 1, i64 %x)\n";
    let object = support::compile(&format!(
        "define void @f(i64 %x) {{ {} ret void }}",
        site.repeat(SITES_EACH as usize)
    ));
    let runtime = Runtime::new().unwrap();
    // SAFETY: nothing runs the code.
    let load = |_| unsafe { runtime.load(&object, &LoadOptions::new()) }.unwrap();
    let modules = Vec::from_iter((0..CACHED / SITES_EACH).map(load));
    for (number, site) in (1..).zip(modules.iter().flat_map(|code| code.sites())) {
        let case = Case::new().when_same(0, Value::Reference(16 * number));
        let case = if number % 2 == 0 { case.weak() } else { case };
        // SAFETY: as above.
        unsafe { site.add(case.constant(1_u64)) }.unwrap();
    }
    let pause = runtime.pause().unwrap();
    let update = |collection, flipped_bits: u64| {
        let shown = Cell::new(0);
        for strength in [Strength::Strong, Strength::Weak] {
            let fate = |reference| {
                shown.set(shown.get() + 1);
                Fate::Old(reference ^ flipped_bits)
            };
            // SAFETY: as above.
            unsafe { pause.update_references(collection, strength, fate) }.unwrap();
        }
        shown.get()
    };
    assert_eq!(update(Collection::Minor, 0), CACHED);
    Comparison::new("50,000 old cached references", "collection")
        .contender(
            "full, none moves",
            1,
            repeat(|| assert_eq!(update(Collection::Full, 0), CACHED)),
        )
        .contender("minor", 1, repeat(|| assert_eq!(update(Collection::Minor, 0), 0)))
        .contender("full, all move", 1, repeat(|| assert_eq!(update(Collection::Full, 8), CACHED)))
        .ratio("minor", "full, none moves", Target::AtMost(0.01))
        .ratio("full, all move", "full, none moves", Target::None)
        .rounds(10)
        .run();
}

const SPIN: &str = r#"define void @spin(ptr %turns, ptr %stop) gc "statepoint-example" {
entry:
  br label %again
again:
  %count = phi i64 [ 0, %entry ], [ %next, %again ]
  call void @stackmap.poll()
  %next = add i64 %count, 1
  store atomic i64 %next, ptr %turns monotonic, align 8
  %flag = load atomic i8, ptr %stop monotonic, align 1
  %is_done = trunc i8 %flag to i1
  br i1 %is_done, label %done, label %again
done:
  ret void
}"#;

/// A cache line to itself.
#[derive(Default)]
#[repr(align(128))]
struct Turns(AtomicU64);

/// Returns when each thread has run since `before`.
fn wait_for_all(turns: &[Turns], before: &[u64]) {
    while turns.iter().zip(before).any(|(turns, &before)| turns.0.load(Relaxed) == before) {
        std::thread::yield_now();
    }
}

/// These are elapsed times, with every thread busy in managed code. Where there are more threads
/// than processors, they are the scheduler's.
fn stopping(threads: usize) {
    let (runtime, stop) = (Runtime::new().unwrap(), AtomicBool::new(false));
    // SAFETY: the code refers to nothing.
    let code = unsafe { runtime.load(&support::compile(SPIN), &LoadOptions::new()) }.unwrap();
    let (spin, turns) =
        (code.function("spin").unwrap(), Vec::from_iter((0..threads).map(|_| Turns::default())));
    let pause_once = || {
        let asked = Instant::now();
        let pause = runtime.pause().unwrap();
        let to_stop = asked.elapsed();
        let before = Vec::from_iter(turns.iter().map(|turns| turns.0.load(Relaxed)));
        let released = Instant::now();
        drop(pause);
        wait_for_all(&turns, &before);
        [to_stop, released.elapsed()]
    };
    let summed =
        |part: usize| move |times| (0..times).map(|_| pause_once()[part]).sum::<Duration>();
    std::thread::scope(|scope| {
        for turns in &turns {
            let arguments = [&raw const turns.0 as u64, &raw const stop as u64];
            let (runtime, spin) = (&runtime, &spin);
            scope.spawn(move || {
                // SAFETY: it takes those two addresses.
                unsafe { runtime.attach().unwrap().call(spin, &arguments) }.unwrap()
            });
        }
        wait_for_all(&turns, &vec![0; threads]);
        Comparison::new(format!("Pause {threads} busy threads"), "pause")
            .contender("until all have run again", 1, summed(1))
            .contender("until all have stopped", 1, summed(0))
            .ratio("until all have stopped", "until all have run again", Target::None)
            .rounds(20)
            .run();
        stop.store(true, Relaxed);
    });
}

fn main() {
    cached_references();
    [1, 2, 16].into_iter().for_each(stopping);
}
