//! Whatever LLVM turns into a library call can be loaded, and gives the right answer.

use stackmap_runtime::LoadOptions;

use crate::support::{Build, Vm, address};

const UNARY: &str = "sqrt sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10
    floor ceil trunc rint nearbyint round roundeven";
const BINARY: &str = "pow minnum maxnum copysign";

fn float_types() -> Vec<&'static str> {
    let mut types = vec!["half", "float", "double", "fp128"];
    types.extend(cfg!(target_arch = "x86_64").then_some("x86_fp80"));
    types
}

/// A function that applies each operation to values that it reads from memory.
fn applying(name: &str, ty: &str, operations: &[(String, String)]) -> String {
    let mut ir = format!("define void @{name}(ptr %p) {{\n");
    for (index, (result, operation)) in operations.iter().enumerate() {
        let operation = operation.replace("%x", &format!("%x{index}"));
        ir += &format!(
            "%x{index} = load volatile {ty}, ptr %p
             %result{index} = {operation}
             store volatile {result} %result{index}, ptr %p\n"
        );
    }
    ir + "ret void\n}\n"
}

fn arithmetic(ty: &str) -> Vec<(String, String)> {
    let mut texts = Vec::new();
    texts.extend(["fadd", "fmul", "fdiv", "frem"].map(|name| format!("{name} {ty} %x, %x")));
    texts.extend(UNARY.split_whitespace().map(|name| format!("call {ty} @llvm.{name}({ty} %x)")));
    texts.extend(BINARY.split(' ').map(|name| format!("call {ty} @llvm.{name}({ty} %x, {ty} %x)")));
    texts.push(format!("call {ty} @llvm.fma({ty} %x, {ty} %x, {ty} %x)"));
    texts.push(format!("call {ty} @llvm.powi({ty} %x, i32 1000000)"));
    texts.push(format!("call {ty} @llvm.ldexp({ty} %x, i32 7)"));
    let mut operations: Vec<_> = texts.into_iter().map(|text| (ty.to_owned(), text)).collect();
    operations.push(("i1".into(), format!("fcmp uno {ty} %x, %x")));
    for integer in ["i32", "i64", "i128"] {
        let casts = ["fptosi", "fptoui"].map(|cast| format!("{cast} {ty} %x to {integer}"));
        operations.extend(casts.map(|cast| (integer.to_owned(), cast)));
    }
    operations
}

#[test]
fn arithmetic_and_conversions_of_every_float_type_load() {
    let by_width = ["half", "float", "double", "x86_fp80", "fp128"];
    let rank = |ty| by_width.iter().position(|&other| other == ty);
    let mut ir = String::new();
    for ty in float_types() {
        let mut operations = arithmetic(ty);
        for other in float_types().into_iter().filter(|&other| other != ty) {
            let cast = if rank(other) > rank(ty) { "fpext" } else { "fptrunc" };
            operations.push((other.into(), format!("{cast} {ty} %x to {other}")));
        }
        ir += &applying(ty, ty, &operations);
        for integer in ["i32", "i64", "i128"] {
            let casts = ["sitofp", "uitofp"]
                .map(|cast| (ty.into(), format!("{cast} {integer} %x to {ty}")));
            ir += &applying(&format!("{integer}.{ty}"), integer, &casts);
        }
    }
    for build in Build::all() {
        let vm = Vm::new();
        let code = vm.load(&build.toolkit(&ir), &LoadOptions::new());
        let mut memory = [0_u128; 2];
        for ty in float_types() {
            assert!(
                vm.try_call(&code, ty, &[memory.as_mut_ptr().expose_provenance() as u64]).is_ok()
            );
        }
    }
}

#[test]
fn narrow_floats_round_to_nearest() {
    let ir = "define i64 @round(i64 %bits) {
          %wide = bitcast i64 %bits to double
          %narrow = fptrunc double %wide to TYPE
          %back = fpext TYPE %narrow to double
          %result = bitcast double %back to i64
          ret i64 %result
        }";
    // Just over a tie, a `float` on the way would round down to the tie, and then to even.
    let cases = [
        ("half", [(2049.0, 2048.0), (2051.0, 2052.0), (2_049.000_000_1, 2050.0)]),
        ("bfloat", [(257.0, 256.0), (-259.0, -260.0), (257.000_000_1, 258.0)]),
    ];
    for build in Build::all() {
        for (ty, pairs) in cases {
            let vm = Vm::new();
            let code = vm.load(&build.toolkit(&ir.replace("TYPE", ty)), &LoadOptions::new());
            for (input, expected) in pairs {
                let rounded = f64::from_bits(vm.call(&code, "round", &[f64::to_bits(input)]));
                assert_eq!(rounded, expected, "{build:?}: {input} as {ty}");
            }
        }
    }
}

#[test]
fn element_wise_atomic_copies_and_fills_run() {
    let ir = r#"define void @shift(REF %from, i64 %bytes) MANAGED {
          %to = getelementptr i8, REF %from, i64 16
          %spare = getelementptr i8, REF %from, i64 48
          call void @llvm.memmove.element.unordered.atomic.p1.p1.i64(
              REF align 16 %to, REF align 16 %from, i64 %bytes, i32 SIZE)
          call void @llvm.memcpy.element.unordered.atomic.p1.p1.i64(
              REF align 16 %spare, REF align 16 %to, i64 %bytes, i32 SIZE) [ "deopt"() ]
          %half = lshr i64 %bytes, 1
          call void @llvm.memset.element.unordered.atomic.p1.i64(
              REF align 16 %from, i8 -1, i64 %half, i32 SIZE)
          ret void
        }"#;
    for build in Build::all() {
        for size in ["1", "2", "4", "8", "16"] {
            let vm = Vm::new();
            let code = vm.load(&build.toolkit(&ir.replace("SIZE", size)), &LoadOptions::new());
            let mut memory = [1_u128, 2, 3, 4, 5];
            vm.call(&code, "shift", &[memory.as_mut_ptr().expose_provenance() as u64, 32]);
            assert_eq!(memory, [u128::MAX, 1, 2, 1, 2], "{build:?}: {size}");
        }
    }
}

#[test]
fn what_attributes_metadata_and_loops_bring_in_loads() {
    let ir = r#"declare i64 @wcslen(ptr)
        define i64 @main(ptr %text) sspreq "target-features"="FEATURES" !prof !0 {
          %cell = alloca i128, align 16
          store atomic i128 20, ptr %cell seq_cst, align 16
          atomicrmw add ptr %cell, i128 10 seq_cst, align 16
          cmpxchg ptr %cell, i128 30, i128 38 seq_cst seq_cst, align 16
          atomicrmw add ptr %cell, i64 1 seq_cst, align 8
          %wide = load atomic i128, ptr %cell seq_cst, align 16
          %number = trunc i128 %wide to i64
          %length = call i64 @wcslen(ptr %text)
          %sum = add i64 %number, %length
          ret i64 %sum
        }
        !0 = !{!"function_entry_count", i64 5000}"#;
    let features = if cfg!(target_arch = "x86_64") { "-cx16" } else { "+outline-atomics" };
    for build in Build::all() {
        let vm = Vm::new();
        let code = vm.load(&build.toolkit(&ir.replace("FEATURES", features)), &LoadOptions::new());
        assert_eq!(vm.call(&code, "main", &[address(&[1_u32, 2, 3, 0])]), 42, "{build:?}");
    }
}
