//! A runtime function throws, a cleanup runs on the way, and compiled code catches or the host does.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use stackmap_examples::{Result, compile};
use stackmap_runtime::{LoadOptions, Reply, Runtime, ValueType};

/// ```text
/// divide(x, y)  { try { return checked_divide(x, y) } finally { note_cleanup() } }
/// or_code(x, y) { try { return divide(x, y) } catch (e) { return e.code } }
/// ```
const PROGRAM: &str = r#"
declare i64 @checked_divide(i64, i64) "stackmap-runtime"
declare void @note_cleanup() "stackmap-runtime"
declare i32 @stackmap.personality(...)

define i64 @divide(i64 %x, i64 %y) personality ptr @stackmap.personality {
  %quotient = invoke i64 @checked_divide(i64 %x, i64 %y) to label %returned unwind label %cleanup
returned:
  call void @note_cleanup()
  ret i64 %quotient
cleanup:
  %thrown = landingpad ptr addrspace(1) cleanup
  call void @note_cleanup()
  resume ptr addrspace(1) %thrown
}

define i64 @or_code(i64 %x, i64 %y) personality ptr @stackmap.personality {
  %quotient = invoke i64 @divide(i64 %x, i64 %y) to label %returned unwind label %caught
returned:
  ret i64 %quotient
caught:
  %thrown = landingpad ptr addrspace(1) cleanup
  %code = load i64, ptr addrspace(1) %thrown
  ret i64 %code
}"#;

/// This stands for an object in the VM's heap.
static DIVISION_BY_ZERO: u64 = 13;
static CLEANUPS: AtomicU64 = AtomicU64::new(0);

fn main() -> Result {
    let runtime = Runtime::new()?;
    let error_object = (&raw const DIVISION_BY_ZERO).expose_provenance() as u64;
    runtime.define("checked_divide", &[ValueType::I64; 2], move |call| {
        match call.argument(0).checked_div(call.argument(1)) {
            Some(quotient) => quotient.into(),
            None => Reply::throw(error_object),
        }
    })?;
    runtime.define("note_cleanup", &[], |_| _ = CLEANUPS.fetch_add(1, Relaxed))?;
    // SAFETY: the functions above are what the IR expects.
    let code = unsafe { runtime.load(&compile(PROGRAM)?, &LoadOptions::new()) }?;
    let mutator = runtime.attach()?;
    // SAFETY: both functions take two integers.
    let call = |name, x, y| unsafe { mutator.call(&code.function(name)?, &[x, y]) };

    let (quotient, caught) = (call("or_code", 42, 6)?, call("or_code", 42, 0)?);
    println!("no throw: {quotient}\ncaught: {caught}");
    let uncaught = call("divide", 42, 0).err().and_then(|error| error.thrown());
    assert_eq!((quotient, caught, uncaught), (7, 13, Some(error_object)));
    println!("uncaught: {DIVISION_BY_ZERO}");
    assert_eq!(CLEANUPS.load(Relaxed), 3);
    Ok(())
}
