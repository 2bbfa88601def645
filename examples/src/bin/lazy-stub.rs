//! A function is compiled by its first call, once, although four threads make that call together.

use std::sync::{Arc, Barrier, Mutex};

use stackmap_examples::{Result, compile};
use stackmap_runtime::{LoadOptions, Runtime};

const CALLER: &str = r#"
declare i64 @square(i64)

define i64 @sum_of_squares(i64 %a, i64 %b) gc "statepoint-example" {
  %x = call i64 @square(i64 %a)
  %y = call i64 @square(i64 %b)
  %sum = add i64 %x, %y
  ret i64 %sum
}"#;

const SQUARE: &str = "
define i64 @square(i64 %x) {
  %square = mul i64 %x, %x
  ret i64 %square
}";

fn main() -> Result {
    let runtime = Runtime::new()?;
    let compiled = Arc::new(Mutex::new(Vec::new()));
    let (loader, kept) = (runtime.clone(), compiled.clone());
    // SAFETY: the callback gives a function with the signature that the caller declares.
    let stub = unsafe {
        runtime.lazy_stub(&[], move |call| -> Result<_> {
            println!("compiling `square`");
            // Other threads may collect while LLVM works.
            let object = call.mutator().blocking(|| compile(SQUARE))?;
            let code = loader.load(&object, &LoadOptions::new())?;
            let function = code.function("square")?;
            kept.lock().unwrap().push(code);
            Ok(function)
        })
    }?;
    // SAFETY: the stub stands for `square`.
    let code = unsafe {
        runtime.load(&compile(CALLER)?, &LoadOptions::new().symbol("square", stub.address()))
    }?;
    let (function, together) = (code.function("sum_of_squares")?, Barrier::new(4));
    // SAFETY: it takes two integers.
    let call = || -> Result<u64> { Ok(unsafe { runtime.attach()?.call(&function, &[3, 4]) }?) };

    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                together.wait();
                assert_eq!(call().unwrap(), 25);
            });
        }
    });
    assert_eq!(compiled.lock().unwrap().len(), 1);
    println!("4 threads got 25 from one compilation");

    compiled.lock().unwrap().clear();
    assert_eq!((stub.target(), call()?), (None, 25));
    println!("with its code dropped, the next call compiled it again");
    Ok(())
}
