//! One cache goes through its states while three threads run it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use stackmap_examples::{Result, compile};
use stackmap_runtime::{CacheState, Case, LoadOptions, Runtime};

const IR: &str = "
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)

define i64 @get(ptr %object) {
  %x = call anyregcc i64 (i64, i32, ptr, i32, ...)
      @llvm.experimental.patchpoint.i64(i64 1, i32 48, ptr null, i32 1, ptr %object)
  ret i64 %x
}";

const SHAPES: usize = 12;

/// An object of shape `s` keeps its property, which is `100 + s`, in word `s`.
fn object(shape: usize) -> [u64; SHAPES + 1] {
    let mut words = [0; SHAPES + 1];
    (words[0], words[shape]) = (shape as u64, 100 + shape as u64);
    words
}

fn main() -> Result {
    let runtime = Runtime::new()?;
    let options = LoadOptions::new().on_miss(|miss| {
        let words = miss.argument(0) as *const u64;
        // SAFETY: the argument comes from `object`.
        unsafe {
            let case = Case::new().when_field(0, 0, *words as u32).load(0, 8 * *words as i32);
            miss.add(case).map(|_| *words.add(*words as usize))
        }
    });
    // SAFETY: the handler gives the site an integer.
    let code = unsafe { runtime.load(&compile(IR)?, &options) }?;
    let (get, site) = (code.function("get")?, &code.sites()[0]);

    let (shapes_in_use, loads, stop) =
        (AtomicU64::new(0), AtomicU64::new(0), AtomicBool::new(false));
    let work = || -> Result {
        let mutator = runtime.attach()?;
        while !stop.load(Relaxed) {
            for shape in 1..=shapes_in_use.load(Relaxed) {
                let object = object(shape as usize);
                // SAFETY: `get` takes an object.
                assert_eq!(unsafe { mutator.call(&get, &[object.as_ptr() as u64]) }?, 100 + shape);
                loads.fetch_add(1, Relaxed);
            }
            mutator.poll();
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [(); 3].map(|()| scope.spawn(work));
        use CacheState::{Megamorphic, Monomorphic, Polymorphic};
        for (shapes, state) in
            [(1, Monomorphic), (3, Polymorphic), (12, Megamorphic), (1, Monomorphic)]
        {
            shapes_in_use.store(shapes, Relaxed);
            let is_running = || threads.iter().all(|thread| !thread.is_finished());
            while site.state() != Some(state) && is_running() {
                // A thread may add a shape of the last round after any one reset.
                if state == Monomorphic && site.state() != Some(CacheState::Empty) {
                    site.reset()?;
                }
                std::thread::yield_now();
            }
            println!(
                "{shapes:2} shapes: {state:?} after {} misses in {} loads",
                site.count(),
                loads.load(Relaxed)
            );
        }
        stop.store(true, Relaxed);
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}
