//! Rewrites keep what they should, and refuse what they cannot keep.

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::rewrite::{make_patchable, remove_intrinsics, strip_sites};
use stackmap_llvm::{Compiler, Error, ErrorKind, Holds, Target, parse_ir};

use crate::support::{Object, parse, test_file, x86_64};

const STACK: [&str; 2] = ["llvm.stacksave", "llvm.stackrestore"];
const STACK_DECLARATIONS: &str =
    "declare ptr @llvm.stacksave.p0() declare void @llvm.stackrestore.p0(ptr)";

const DEBUG_INFO: &str = r#"
    declare i32 @personality(...)
    !llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!2}
    !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
    !1 = !DIFile(filename: "f.c", directory: "")
    !2 = !{i32 2, !"Debug Info Version", i32 3}
    !3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)
    !4 = !DILocation(line: 77, scope: !3)
"#;

fn body(module: &Module<'_>, function: &str) -> String {
    use stackmap_llvm::inkwell::values::AnyValue;
    module.verify().unwrap();
    module.get_function(function).unwrap().print_to_string().to_string()
}

fn all_patchable<'ctx>(module: &Module<'ctx>) -> Result<Module<'ctx>, Error> {
    make_patchable(module, Target::X86_64, |_| Some((1, Holds::call())))
}

fn assert_refused(
    ir: &str,
    rewrite: impl for<'c> Fn(&Module<'c>) -> Result<Module<'c>, Error>,
    cause: &str,
) {
    let context = Context::create();
    let module = parse(&context, ir);
    let before = module.to_string();
    let error = rewrite(&module).unwrap_err();
    assert!(error.function() == Some("f") && error.to_string().contains(cause), "{error}");
    assert_eq!(module.to_string(), before);
}

#[test]
fn chosen_calls_become_sites_and_strip_back_to_what_they_were() {
    let ir = format!(
        "declare fastcc i8 @g(i8, ptr)
         define i8 @f(ptr %p) personality ptr @personality !dbg !3 {{
             %a = call fastcc signext i8 @g(i8 zeroext 1, ptr nonnull %p) cold, !dbg !4
             call void @work(), !dbg !4
             call void %p()
             %b = invoke fastcc i8 @g(i8 %a, ptr %p) to label %done unwind label %caught, !dbg !4
         caught:
             %exception = landingpad {{ ptr, i32 }} cleanup
             br label %done
         done:
             %r = phi i8 [ %b, %0 ], [ %a, %caught ]
             ret i8 %r
         }} {DEBUG_INFO}"
    );
    let context = Context::create();
    let module = parse(&context, &ir);
    let mut offered = Vec::new();
    let rewritten = make_patchable(&module, Target::X86_64, |call| {
        offered.push((call.callee().map(str::to_owned), call.instruction().count_arguments()));
        assert_eq!(call.function(), "f");
        (call.callee() == Some("g")).then_some((offered.len() as u64, Holds::call()))
    });
    let rewritten = rewritten.unwrap();
    let named = |name: &str, count| (Some(name.to_owned()), count);
    assert_eq!(offered, [named("g", 2), named("work", 0), (None, 0), named("g", 2)]);

    let object = Object::checked(Compiler::new(x86_64()).unwrap().compile(&rewritten).unwrap());
    assert_eq!([1, 4].map(|id| object.site(id, |site| site.entry.target())), [Some(0); 2]);
    assert_eq!(strip_sites(&rewritten).unwrap().to_string(), module.to_string());
}

#[test]
fn calls_that_cannot_be_sites_are_refused() {
    for (call, cause) in [
        ("call void %p()", "indirect"),
        ("musttail call void @f(ptr %p)", "musttail"),
        ("call i32 (...) @work()", "variadic"),
        ("call ghccc void @work()", "convention"),
    ] {
        let ir = format!("define void @f(ptr %p) {{ call void @work() {call} ret void }}");
        assert_refused(&ir, all_patchable, cause);
    }
}

#[test]
fn a_stripped_patchpoint_keeps_its_attributes_convention_location_and_uses() {
    let ir = format!(
        r#"declare fastcc i64 @g(i8)
           define i64 @f(i8 %x) personality ptr @personality !dbg !3 {{
               call STACKMAP(i64 1, i32 0, i8 %x)
               call STACKMAP(i64 2, i32 0)
               call PATCHPOINT(i64 3, i32 16, ptr null, i32 0)
               call void @work() "stackmap-live-values" [ "deopt"(i8 %x) ]
               invoke PATCHPOINT(i64 4, i32 16, ptr null, i32 0) to label %next unwind label %caught
           next:
               %r = invoke fastcc noundef PATCHPOINT_I64(i64 5, i32 16, ptr @g, i32 1, i8 signext %x, i64 99)
                   to label %done unwind label %caught, !dbg !4
           caught:
               %exception = landingpad {{ ptr, i32 }} cleanup
               ret i64 0
           done:
               ret i64 %r
           }} {DEBUG_INFO}"#
    );
    let context = Context::create();
    let stripped = body(&strip_sites(&parse(&context, &ir)).unwrap(), "f");
    assert!(!stripped.contains("llvm.experimental") && !stripped.contains("deopt"), "{stripped}");
    let (_, call) =
        stripped.split_once("%r = invoke fastcc noundef i64 @g(i8 signext %x)").unwrap();
    assert!(call.contains("unwind label %caught, !dbg") && call.contains("ret i64 %r"));
}

#[test]
fn sites_that_need_the_runtime_are_not_stripped() {
    for (site, cause) in [
        ("%r = call PATCHPOINT_I64(i64 1, i32 16, ptr null, i32 0) store i64 %r, ptr %p", "result"),
        ("call anyregcc PATCHPOINT(i64 1, i32 16, ptr @work, i32 0)", "anyregcc"),
        ("call void @stackmap.poll()", "stackmap.poll"),
        (r#"call void @work() [ "deopt"() ]"#, "deoptimize"),
        (r#"call void @miss() BYTES="16""#, "miss handler"),
    ] {
        let ir = format!(
            "declare void @miss() \"stackmap-miss\"
             define void @f(ptr %p) {{ call STACKMAP(i64 9, i32 0) {site} ret void }}"
        );
        assert_refused(&ir, strip_sites, cause);
    }
}

#[test]
fn a_saved_stack_is_removed_with_the_phi_that_carried_it() {
    let context = Context::create();
    let ir = std::fs::read(test_file("cases/stacksave-through-phi.ll")).unwrap();
    let removed = remove_intrinsics(&parse_ir(&context, &ir, "case").unwrap(), &STACK).unwrap();
    let pick = body(&removed, "pick");
    assert!(!pick.contains("llvm.stack") && !pick.contains("phi"), "{pick}");
    assert!(pick.contains("store volatile i64 %n, ptr %cell") && pick.contains("ret i64 %value"));
}

#[test]
fn a_hint_is_replaced_by_its_argument() {
    let ir = "declare i64 @llvm.expect.i64(i64, i64)
              define i64 @f(i64 %x) {
                  %a = call i64 @llvm.expect.i64(i64 %x, i64 1)
                  %b = call i64 @llvm.expect.i64(i64 %a, i64 1)
                  ret i64 %b
              }";
    let context = Context::create();
    let removed = remove_intrinsics(&parse(&context, ir), &["llvm.expect"]).unwrap();
    assert!(body(&removed, "f").contains("{\n  ret i64 %x\n}"));
}

#[test]
fn a_removal_that_would_change_the_program_is_refused() {
    let function = |rest: &str| {
        format!(
            "{STACK_DECLARATIONS} define void @f(ptr %p, i1 %c) {{ %s = call ptr @llvm.stacksave.p0() {rest} ret void }}"
        )
    };
    for rest in [
        "store ptr %s, ptr %p",
        "%t = select i1 %c, ptr %s, ptr %p call void @escape(ptr %t)",
        "%v = alloca ptr store ptr %s, ptr %v call void @escape(ptr %v)",
        "%v = alloca ptr store ptr %s, ptr %v %t = load ptr, ptr %v call void @escape(ptr %t)",
    ] {
        assert_refused(
            &function(rest),
            |m| remove_intrinsics(m, &STACK),
            "used by code that stays",
        );
    }
    let restored = function("call void @llvm.stackrestore.p0(ptr %s)");
    assert_refused(&restored, |m| remove_intrinsics(m, &STACK[..1]), "used by code that stays");

    let context = Context::create();
    let kind = |name| remove_intrinsics(&parse(&context, ""), &[name]).unwrap_err().kind();
    assert_eq!(kind("llvm.memcpy"), ErrorKind::MeaningWouldChange);
    assert_eq!([kind("llvm.nonsense"), kind("stacksave")], [ErrorKind::InvalidOption; 2]);
}
