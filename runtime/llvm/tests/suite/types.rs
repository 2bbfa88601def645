//! Every type in every position of every kind of site: described truly, or refused.

use stackmap_llvm::{ErrorKind, Level, Options, Target};
use stackmap_parser::sites::ValueType::{self, *};

use crate::support::{Object, TARGETS, try_compile, x86_64};

/// With its code, and whether it fits a register on x86-64 and on AArch64.
const TYPES: [(&str, Option<ValueType>, [bool; 2]); 24] = [
    ("i1", Some(I1), [true; 2]),
    ("i8", Some(I8), [true; 2]),
    ("i16", Some(I16), [true; 2]),
    ("i32", Some(I32), [true; 2]),
    ("i64", Some(I64), [true; 2]),
    ("float", Some(F32), [true; 2]),
    ("double", Some(F64), [true; 2]),
    ("ptr", Some(Pointer), [true; 2]),
    ("REF", Some(Reference), [true; 2]),
    ("<2 x float>", Some(Vector8), [false, true]),
    ("<16 x i8>", Some(Vector16), [true; 2]),
    ("<2 x ptr>", Some(Vector16), [true; 2]),
    ("<2 x REF>", Some(References2), [true; 2]),
    ("<4 x REF>", Some(References4), [false; 2]),
    ("<4 x double>", Some(Vector32), [false; 2]),
    ("<8 x i64>", Some(Vector64), [false; 2]),
    ("<8 x i1>", None, [false; 2]),
    ("<3 x i32>", None, [false; 2]),
    ("i24", None, [false; 2]),
    ("i128", None, [false; 2]),
    ("half", None, [false; 2]),
    ("fp128", None, [false; 2]),
    ("{ i64, double }", None, [false; 2]),
    ("[2 x i8]", None, [false; 2]),
];

/// Compiles `body`, in which `T` is the type and `%v` has it. A refusal must blame the type.
fn attempt(ty: &str, body: &str, declarations: &str, options: Options) -> Option<Object> {
    let ir = format!(
        "define void @f(ptr %p) MANAGED {{ %v = load volatile $T, ptr %p\n {body}\n ret void }}
         {declarations}"
    );
    let result = try_compile(&ir.replace("$T", ty), options);
    if let Err(error) = &result {
        let expected = (ErrorKind::UnsupportedType, Some("f"), Some(1));
        assert_eq!((error.kind(), error.function(), error.site()), expected, "{error}");
    }
    result.ok()
}

fn for_each_type(check: impl Fn(&str, Option<ValueType>, bool, Options)) {
    for (ty, code, fits) in TYPES {
        for (target, fits) in TARGETS.into_iter().zip(fits) {
            for level in [Level::O0, Level::O2] {
                check(ty, code, fits, Options::new(target).level(level));
            }
        }
    }
}

const VALUES: &str = "$T %v, $T zeroinitializer, $T undef";

fn values(object: Object) -> Vec<ValueType> {
    object.site(1, |site| site.entry.values().collect())
}

fn arguments(object: Object) -> Vec<ValueType> {
    object.site(1, |site| site.entry.arguments().collect())
}

#[test]
fn a_stackmap_records_what_fits_a_register() {
    for_each_type(|ty, code, fits, options| {
        let object = attempt(ty, &format!("call STACKMAP(i64 1, i32 0, {VALUES})"), "", options);
        assert_eq!(object.map(values), code.filter(|_| fits).map(|code| vec![code; 3]), "{ty}");
    });
}

#[test]
fn a_statepoint_records_every_type_that_has_a_code() {
    for_each_type(|ty, code, _, options| {
        let body = format!(r#"call void @work() ID="1" [ "deopt"({VALUES}) ]"#);
        assert_eq!(attempt(ty, &body, "", options).map(values), code.map(|c| vec![c; 3]), "{ty}");
    });
}

#[test]
fn patchpoint_arguments_are_located_opaque_or_refused() {
    for_each_type(|ty, code, fits, options| {
        let site = format!("PATCHPOINT(i64 1, i32 16, ptr null, i32 3, {VALUES})");
        let located = code.filter(|_| fits);
        let anyreg = attempt(ty, &format!("call anyregcc {site}"), "", options.clone());
        assert_eq!(anyreg.map(arguments), located.map(|code| vec![code; 3]), "{ty}");
        let c = attempt(ty, &format!("call {site}"), "", options);
        assert_eq!(c.map(arguments), Some(vec![located.unwrap_or(Opaque); 3]), "{ty}");
    });
}

#[test]
fn patchpoint_results_are_described_or_refused() {
    for_each_type(|ty, code, fits, options| {
        // Some verifiers reject an aggregate from anyregcc before the checks see it.
        let conventions = if ty.starts_with(['{', '[']) { 1 } else { 2 };
        for convention in ["ccc", "anyregcc"].into_iter().take(conventions) {
            let callee = "@llvm.experimental.patchpoint.renamed_by_the_parser";
            let body = format!(
                "%r = call {convention} $T (i64, i32, ptr, i32, ...) {callee}(i64 1, i32 16, ptr null, i32 0)
                 store volatile $T %r, ptr %p"
            );
            let declaration = format!("declare $T {callee}(i64, i32, ptr, i32, ...)");
            let object = attempt(ty, &body, &declaration, options.clone());
            let is_narrow =
                ty.strip_prefix('i').is_some_and(|n| n.parse().is_ok_and(|n: u32| n < 32));
            let expected = if is_narrow { Some(I32) } else { code.filter(|_| fits) };
            assert_eq!(
                object.and_then(|o| o.site(1, |site| site.entry.result())),
                expected,
                "{ty}"
            );
        }
    });
}

#[test]
fn a_collecting_site_passes_and_returns_any_small_type() {
    for_each_type(|ty, code, fits, options| {
        let body = r#"%r = call $T @g($T %v) ID="1" BYTES="16"
                      store volatile $T %r, ptr %p"#;
        let object = attempt(ty, body, "declare $T @g($T)", options);
        assert_eq!(object.is_none(), ["<8 x i64>", "<3 x i32>"].contains(&ty), "{ty}");
        if let Some(object) = object {
            let expected = code.filter(|_| fits).unwrap_or(Opaque);
            assert_eq!(object.site(1, |site| site.entry.result()), Some(expected), "{ty}");
            assert_eq!(arguments(object), [expected], "{ty}");
        }
    });
}

#[test]
fn wide_vectors_are_recorded_where_the_function_has_the_registers() {
    for (features, ty, size) in
        [("+avx", "<4 x double>", 32), ("+avx512f,+avx512bw", "<8 x i64>", 64)]
    {
        let ir = format!(
            r#"define void @f({ty} %v) "target-features"="{features}" {{
                   call STACKMAP(i64 1, i32 0, {ty} %v)
                   ret void
               }}"#
        );
        let object = try_compile(&ir, x86_64()).unwrap();
        assert_eq!(object.site(1, |site| site.record.location(0).unwrap().size), size);
        assert!(
            try_compile(&ir.replace(features, "+neon"), Options::new(Target::Aarch64)).is_err()
        );
    }
}
