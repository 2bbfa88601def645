//! What the runtime's benchmarks share.

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Options, parse_ir};

const PRELUDE: &str = r#"
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare i64 @llvm.experimental.deoptimize.i64(...)
declare void @stackmap.invalidation_point()
declare void @stackmap.poll()
!0 = !{!"branch_weights", i32 2000, i32 1}
"#;

/// Compiles at O2 for this processor. In the IR, `REF` is a reference and `!0` marks a likely branch.
pub fn compile(ir: &str) -> Vec<u8> {
    compile_with(ir, Options::host())
}

pub fn compile_with(ir: &str, options: Options) -> Vec<u8> {
    let ir = format!("{ir}{PRELUDE}").replace("REF", "ptr addrspace(1)");
    let context = Context::create();
    let module = parse_ir(&context, ir.as_bytes(), "benchmark").unwrap();
    Compiler::new(options).unwrap().compile(&module).unwrap()
}
