//! Makes the calls in ordinary IR patchable, and redirects one while the program runs.

use std::sync::{Arc, OnceLock};

use stackmap_examples::Result;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::rewrite::make_patchable;
use stackmap_llvm::{Compiler, Holds, parse_ir};
use stackmap_runtime::{LoadOptions, Runtime, Site, ValueType};

/// From a front end that knows nothing of stack maps.
const PROGRAM: &str = "
    declare void @show(i64)

    define i64 @step(i64 %x) {
      %next = add i64 %x, 1
      ret i64 %next
    }

    define i64 @count() {
    entry:
      br label %loop
    loop:
      %x = phi i64 [ 0, %entry ], [ %next, %loop ]
      %next = call i64 @step(i64 %x)
      call void @show(i64 %next)
      %again = icmp ult i64 %next, 1000
      br i1 %again, label %loop, label %done
    done:
      ret i64 %next
    }";

const STEP: u64 = 1;
const OTHER: u64 = 2;

extern "C" fn times_ten(x: u64) -> u64 {
    10 * x
}

fn main() -> Result {
    let (compiler, context) = (Compiler::host()?, Context::create());
    let ordinary = parse_ir(&context, PROGRAM.as_bytes(), "program")?;
    let patchable = make_patchable(&ordinary, compiler.target(), |call| {
        Some((if call.callee() == Some("step") { STEP } else { OTHER }, Holds::call()))
    })?;
    let object = compiler.compile(&patchable)?;

    let runtime = Runtime::new()?;
    let steps = Arc::new(OnceLock::<Vec<Site>>::new());
    let sites = steps.clone();
    runtime.define("show", &[ValueType::I64], move |call| {
        println!("{}", call.argument(0));
        if call.argument(0) == 3 {
            println!("redirecting step");
            for site in sites.wait() {
                // SAFETY: `times_ten` has the signature of `step`.
                unsafe { site.redirect(times_ten as *const () as usize) }.expect("it holds a call");
            }
        }
    })?;

    // SAFETY: the object is the compiler's, and `show` is what the program takes it for.
    let code = unsafe { runtime.load(&object, &LoadOptions::new()) }?;
    steps.get_or_init(|| code.sites().into_iter().filter(|site| site.id() == STEP).collect());
    // SAFETY: `count` takes no arguments.
    let last = unsafe { runtime.attach()?.call(&code.function("count")?, &[]) }?;
    assert_eq!(last, 3000);
    Ok(())
}
