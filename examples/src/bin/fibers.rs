//! A thousand generators are suspended in compiled code, while a collector moves their objects.

use stackmap_examples::{Result, compile};
use stackmap_runtime::{Fiber, FiberState, LoadOptions, Mutator, Runtime, ValueType};

const FIBERS: u64 = 1000;

/// `while (counter.left > 0) yield counter.left--`
const PROGRAM: &str = r#"
declare void @yield(i64) "stackmap-runtime"

define i64 @count_down(ptr addrspace(1) %counter) gc "statepoint-example" {
  br label %test
test:
  %left = load i64, ptr addrspace(1) %counter
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %turn
turn:
  %less = sub i64 %left, 1
  store i64 %less, ptr addrspace(1) %counter
  call void @yield(i64 %left)
  br label %test
done:
  ret i64 0
}"#;

fn address_of(counter: &mut u64) -> u64 {
    std::ptr::from_mut(counter).expose_provenance() as u64
}

fn main() -> Result {
    let runtime = Runtime::new()?;
    runtime.define("yield", &[ValueType::I64], |call| call.mutator().suspend(call.argument(0)))?;
    // SAFETY: `yield` is what the IR expects.
    let code = unsafe { runtime.load(&compile(PROGRAM)?, &LoadOptions::new()) }?;
    let mutator = runtime.attach()?;

    let mut heap = vec![3; FIBERS as usize];
    let mut fibers = Vec::new();
    for counter in &mut heap {
        let count_down = code.function("count_down")?;
        // SAFETY: it takes a counter.
        let body =
            move |mutator: &Mutator, counter| unsafe { mutator.call(&count_down, &[counter]) };
        let mut fiber = Fiber::new(&mutator, body)?;
        assert_eq!(fiber.resume(&mutator, address_of(counter))?, FiberState::Suspended(3));
        fibers.push(fiber);
    }

    for expected in [FiberState::Suspended(2), FiberState::Suspended(1), FiberState::Finished(0)] {
        let mut moved = heap.clone();
        mutator.stop_the_world(|world| -> Result {
            // A real collector asks for a stack's roots when it reaches the fiber's object.
            for (fiber, counter) in fibers.iter().zip(&mut moved) {
                for root in world.root_set_of(fiber.stack())?.roots() {
                    // SAFETY: the fiber's only object has been copied there.
                    unsafe { root.set(address_of(counter)) };
                }
            }
            Ok(())
        })??;
        // A stale reference would now count down from here.
        heap.fill(u64::MAX);
        let _old_space = std::mem::replace(&mut heap, moved);
        for fiber in &mut fibers {
            assert_eq!(fiber.resume(&mutator, 0)?, expected);
        }
        println!("moved every counter, and each fiber gave {expected:?}");
    }
    println!("all {FIBERS} fibers finished");
    Ok(())
}
