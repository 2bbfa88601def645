//! The program that `check-packages` builds outside the checkout. It installs an inline cache.

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, parse_ir};
use stackmap_runtime::{CacheState, Case, LoadOptions, Miss, Runtime};

const IR: &str = "
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
define i64 @get(ptr %object) {
  %field = call anyregcc i64 (i64, i32, ptr, i32, ...)
      @llvm.experimental.patchpoint.i64(i64 1, i32 32, ptr null, i32 1, ptr %object)
  ret i64 %field
}";
const SHAPE: u64 = 7;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = Context::create();
    let object = Compiler::host()?.compile(&parse_ir(&context, IR.as_bytes(), "get")?)?;
    let runtime = Runtime::new()?;
    // SAFETY: each argument is a shape followed by a field.
    let options = LoadOptions::new().on_miss(|miss: &Miss<'_>| unsafe {
        let [shape, field] = *(miss.argument(0) as *const [u64; 2]);
        miss.add(Case::new().when_field(0, 0, shape).load(0, 8)).map(|_| field)
    });
    // SAFETY: the object is the IR above, and needs no symbols.
    let code = unsafe { runtime.load(&object, &options) }?;
    let (get, mutator) = (code.function("get")?, runtime.attach()?);
    let objects = [[SHAPE, 10], [SHAPE, 20], [SHAPE, 30]];
    for object in &objects {
        // SAFETY: it takes such an object.
        assert_eq!(unsafe { mutator.call(&get, &[object.as_ptr() as u64]) }?, object[1]);
    }
    let site = &code.sites()[0];
    assert_eq!(site.state(), Some(CacheState::Monomorphic));
    println!("{} reads, {} miss", objects.len(), site.count());
    Ok(())
}
