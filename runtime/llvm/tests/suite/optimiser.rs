//! What the optimiser may and may not do around sites.

use iced_x86::{Mnemonic, OpKind};
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, ErrorKind, Level, Options, Target};
use stackmap_parser::LocationKind;
use stackmap_parser::sites::ValueType::*;

use crate::support::*;

fn is_constant(object: &Object, id: u64) -> bool {
    object
        .site(id, |site| matches!(site.record.location(0).unwrap().kind, LocationKind::Constant(_)))
}

#[test]
fn nothing_is_inlined_or_inferred_through_a_patchable_site() {
    let ir = r#"@counter = internal global i64 0
                define internal i64 @seven(i64 %unused) alwaysinline { ret i64 7 }
                define internal void @bump() { store i64 1, ptr @counter ret void }
                define void @f() {
                    call i64 @seven(i64 1) memory(none) nounwind willreturn ID="1" BYTES="16"
                    %r = call i64 @seven(i64 1) ID="2" BYTES="16"
                    call STACKMAP(i64 3, i32 0, i64 %r)
                    store i64 0, ptr @counter
                    call PATCHPOINT(i64 4, i32 16, ptr @bump, i32 0)
                    %count = load i64, ptr @counter
                    call STACKMAP(i64 5, i32 0, i64 %count)
                    ret void
                }"#;
    for level in LEVELS {
        let object = compile(ir, x86_64().level(level));
        assert_eq!(object.ids(), [1, 2, 3, 4, 5]);
        assert!(!is_constant(&object, 3) && !is_constant(&object, 5));
    }
}

const FRAME_1: &str = "i64 u0xDE0F000100000001, i64 %x";
const FRAME_2: &str = "i64 u0xDE0F000100000002, i64 %x";

/// Where site 1, which `callee` has, ends up when `@outer` calls it with `call`.
fn after_inlining(callee: &str, call: &str) -> (String, Vec<stackmap_parser::sites::ValueType>) {
    let ir = format!(
        "define internal i64 @inner(i64 %x) alwaysinline MANAGED {{ {callee}\n ret i64 %x }}
         define i64 @outer(i64 %x) MANAGED {{ %r = call i64 @inner(i64 %x) {call}\n ret i64 %r }}"
    );
    let place = |level| {
        let object = compile(&ir, x86_64().level(level));
        object.site(1, |site| (site.function.clone(), site.entry.values().collect()))
    };
    assert_eq!(place(Level::O0), place(Level::O2));
    place(Level::O2)
}

#[test]
fn inlining_puts_the_callers_frames_first() {
    let point = format!(r#"call INVALIDATION_POINT ID="1" [ "deopt"({FRAME_2}) ]"#);
    let inlined = after_inlining(&point, &format!(r#"[ "deopt"({FRAME_1}) ]"#));
    assert_eq!(inlined, ("outer".into(), vec![FrameStart, I64, FrameStart, I64]));
}

#[test]
fn state_is_not_inlined_where_frames_would_be_lost_or_run_together() {
    let with = |state: &str| format!(r#"[ "deopt"({state}) ]"#);
    let (framed, unframed) = (with(FRAME_1), with("i64 %x"));
    let live_values = format!("\"stackmap-live-values\" {unframed}");
    for (callee, call) in [
        (&framed, ""),
        (&framed, &live_values),
        (&framed, &unframed),
        (&unframed, &framed),
        (&live_values, &framed),
        (&String::new(), &framed),
    ] {
        let (home, _) = after_inlining(&format!("call void @work() ID=\"1\" {callee}"), call);
        assert_eq!(home, "inner", "{callee} into {call}");
    }
    assert_eq!(after_inlining("call void @work() ID=\"1\"", "").0, "outer");
}

#[test]
fn a_callee_that_could_miss_an_invalidation_is_not_inlined_into_a_call_with_state() {
    let point = format!(r#"call INVALIDATION_POINT ID="1" [ "deopt"({FRAME_2}) ]"#);
    let state = format!(r#"[ "deopt"({FRAME_1}) ]"#);
    let on_one_path = format!(
        "call void @work()  %c = trunc i64 %x to i1  br i1 %c, label %checked, label %end
         checked: {point}  br label %end
         end:"
    );
    for (callee, home) in [
        (format!("call void @work()  br label %next\nnext: {point}"), "outer"),
        (format!("{point}  call void @work()  br label %next\nnext:"), "inner"),
        (on_one_path, "inner"),
    ] {
        assert_eq!(after_inlining(&callee, &state).0, home, "{callee}");
    }

    // If the stateless call throws, the pad would run with no invalidation point before it.
    for (work_state, home) in
        [(format!(r#"[ "deopt"({FRAME_2}) ]"#), "outer"), (String::new(), "inner")]
    {
        let ir = format!(
            "declare i32 @stackmap.personality(...)
             define internal void @innermost(i64 %x) alwaysinline MANAGED {{
               call void @work() {work_state}  call INVALIDATION_POINT {state}  ret void }}
             define internal void @inner(i64 %x) alwaysinline MANAGED {{
               call void @innermost(i64 %x) {state}  {point}  ret void }}
             define void @outer(i64 %x) MANAGED personality ptr @stackmap.personality {{
               invoke void @inner(i64 %x) {state} to label %done unwind label %pad
             pad: landingpad REF cleanup  br label %done
             done: ret void }}"
        );
        assert_eq!(compile(&ir, x86_64()).site(1, |site| site.function.clone()), home);
    }
}

#[test]
fn a_guard_inlined_into_a_function_of_another_type_keeps_its_id() {
    let ir = format!(
        r#"define internal i64 @inner(i64 %x) MANAGED {{
               %small = icmp ult i64 %x, 10
               br i1 %small, label %fast, label %fail
           fast:
               ret i64 %x
           fail:
               %r = call GUARD ID="1" [ "deopt"({FRAME_2}) ]
               ret i64 %r
           }}
           define double @outer(i64 %x) MANAGED {{
               %r = call i64 @inner(i64 %x) [ "deopt"({FRAME_1}) ]
               %d = uitofp i64 %r to double
               ret double %d
           }}"#
    );
    let object = compile(&ir, x86_64());
    object.site(1, |site| assert_eq!((&*site.function, site.entry.values().len()), ("outer", 4)));
    assert_eq!(object.undefined_symbols(), [""; 0]);
}

#[test]
fn callers_assume_nothing_from_the_body_of_a_function_that_can_deoptimize() {
    for linkage in ["internal", ""] {
        let ir = format!(
            r#"define {linkage} i64 @speculative() MANAGED {{
                   call INVALIDATION_POINT ID="1" [ "deopt"() ]
                   ret i64 7
               }}
               define void @f(ptr %p) MANAGED {{
                   store i64 1, ptr %p
                   %r = call i64 @speculative()
                   %after = load i64, ptr %p
                   call STACKMAP(i64 2, i32 0, i64 %r)
                   call STACKMAP(i64 3, i32 0, i64 %after)
                   ret void
               }}"#
        );
        let object = compile(&ir, x86_64());
        assert!(!is_constant(&object, 2) && !is_constant(&object, 3));
        use object::{Object, ObjectSymbol};
        assert_eq!(
            object.elf().symbol_by_name("speculative").unwrap().is_local(),
            !linkage.is_empty()
        );
    }
}

#[test]
fn a_pending_result_is_computed_even_if_compiled_code_ignores_it() {
    let ir = r#"define internal i64 @seven() noinline { call void @work() ret i64 7 }
                define void @f() { call i64 @seven() ID="1" [ "deopt"() ] ret void }"#;
    let object = compile(ir, x86_64());
    assert_eq!(object.site(1, |site| site.entry.result()), Some(I64));
    let code = decode(object.code("seven"));
    assert!(code.iter().any(|each| each.try_immediate(1).is_ok_and(|value| value == 7)));
}

#[test]
fn loads_pass_an_invalidation_point_and_stores_do_not() {
    let ir = r#"define void @f(ptr %p, ptr %q) {
                    store i64 41, ptr %p
                    call INVALIDATION_POINT ID="1" [ "deopt"() ]
                    %forwarded = load i64, ptr %p
                    store i64 42, ptr %p
                    call STACKMAP(i64 2, i32 0, i64 %forwarded)
                    ret void
                }"#;
    let object = compile(ir, x86_64());
    assert_eq!(object.site(2, |s| s.record.location(0).unwrap().kind), LocationKind::Constant(41));
    let point = object.site(1, |site| u64::from(site.record.offset()));
    let code = decode(object.code("f"));
    let stores =
        code.iter().filter(|i| i.mnemonic() == Mnemonic::Mov && i.op0_kind() == OpKind::Memory);
    let stores: Vec<_> = stores.map(|store| (store.immediate(1), store.ip() >= point)).collect();
    assert_eq!(stores, [(41, false), (42, true)]);
}

#[test]
fn a_number_in_a_reference_stays_unboxed_and_is_no_root() {
    let ir = r#"define i64 @f(i64 %bits) MANAGED {
                    %boxed = inttoptr i64 %bits to REF
                    call void @work() ID="1"
                    %unboxed = ptrtoint REF %boxed to i64
                    ret i64 %unboxed
                }"#;
    assert_eq!(compile(ir, x86_64()).site(1, |site| site.references()), 0);
}

#[test]
fn a_pipeline_replaces_the_optimiser() {
    let ir = "define void @f(i64 %x) {
                  %zero = sub i64 %x, %x
                  %folded = icmp eq i64 %zero, 0
                  br i1 %folded, label %done, label %never
              never:
                  call STACKMAP(i64 1, i32 0)
                  br label %done
              done:
                  ret void
              }";
    let entries = |passes| {
        let options = x86_64().pipeline(passes).codegen_level(Level::O0);
        compile(ir, options).table().entries().count()
    };
    assert_eq!(entries(""), 1);
    assert_eq!(entries("instcombine,simplifycfg"), 0);
    assert_eq!(entries("function(instcombine<max-iterations=2>,loop-mssa(licm),simplifycfg)"), 0);
}

#[test]
fn options_that_would_abort_llvm_are_refused() {
    let pipelines = ["nonsense", "function(", "gvn,licm", "function(place-safepoints)", "a\0"];
    let options = pipelines.map(|passes| x86_64().pipeline(passes)).into_iter().chain([
        x86_64().cpu("no-such-processor"),
        x86_64().cpu(""),
        Options::new(Target::Aarch64).cpu("skylake"),
    ]);
    for options in options {
        assert_eq!(Compiler::new(options).unwrap_err().kind(), ErrorKind::InvalidOption);
    }
}

#[test]
fn a_compiler_moves_between_threads_and_leaves_modules_alone() {
    let compiler = Compiler::host().unwrap();
    let compile_twice = move || {
        let context = Context::create();
        let module = parse(&context, "define void @f() { call void @stackmap.poll() ret void }");
        let before = module.to_string();
        compiler.check(&module).unwrap();
        assert_eq!(compiler.compile(&module).unwrap(), compiler.compile(&module).unwrap());
        assert_eq!(module.to_string(), before);
    };
    std::thread::spawn(compile_twice).join().unwrap();
}
