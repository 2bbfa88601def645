//! A function treats a global as a constant, and the global changes while the function runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use stackmap_examples::{Result, compile};
use stackmap_runtime::{LoadOptions, Runtime, ValueType};

const TURNS: u64 = 10;

/// `for i in 0..TURNS { on_turn(i); sum += rate }`, with the rate compiled in.
fn specialised(rate: u64) -> String {
    format!(
        r#"
declare void @on_turn(i64) "stackmap-runtime"
declare void @stackmap.invalidation_point()

define i64 @total() gc "statepoint-example" {{
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %next, %turn ]
  %sum = phi i64 [ 0, %entry ], [ %more, %turn ]
  call void @on_turn(i64 %i)
  call void @stackmap.invalidation_point() [ "deopt"(i64 %i, i64 %sum) ]
  %more = add i64 %sum, {rate}
  %next = add i64 %i, 1
  %is_done = icmp eq i64 %next, {TURNS}
  br i1 %is_done, label %done, label %turn
done:
  ret i64 %more
}}"#
    )
}

fn main() -> Result {
    let runtime = Runtime::new()?;
    let (rate, rate_is_constant) = (Arc::new(AtomicU64::new(1)), runtime.assumption());
    let object = compile(&specialised(rate.load(Relaxed)))?;

    let (changed, assumption) = (rate.clone(), rate_is_constant.clone());
    runtime.define("on_turn", &[ValueType::I64], move |call| -> Result {
        if call.argument(0) == 4 {
            println!("turn 4 sets the rate to 100");
            assumption.invalidate()?;
            changed.store(100, Relaxed);
        }
        Ok(())
    })?;
    let options = LoadOptions::new().assume(&rate_is_constant).on_deopt(move |deopt| {
        let (turn, sum) = (deopt.values().bits(0), deopt.values().bits(1));
        println!("the frame deoptimizes in turn {turn}, with a sum of {sum}");
        // This stands for the VM's interpreter, which finishes the call.
        sum + (TURNS - turn) * rate.load(Relaxed)
    });
    // SAFETY: the handlers above are what the IR expects.
    let code = unsafe { runtime.load(&object, &options) }?;
    // SAFETY: `total` takes nothing.
    let total = unsafe { runtime.attach()?.call(&code.function("total")?, &[]) }?;

    println!("the total is {total}, and the code has been freed");
    assert_eq!((total, code.is_valid(), runtime.status().modules), (4 + 6 * 100, false, 0));
    Ok(())
}
