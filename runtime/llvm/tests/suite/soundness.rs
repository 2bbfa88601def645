//! What cannot be repaired is refused by name, and its harmless neighbours still compile.

use iced_x86::Mnemonic;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Emitter, ErrorKind, Level, Options, Target, parse_ir};

use crate::support::{
    TARGETS, capped, compile, configurations, decode, expand, llc, try_compile, x86_64,
};

#[track_caller]
fn assert_refused_with(options: Options, ir: &str, cause: &str) {
    let Err(error) = try_compile(ir, options) else { panic!("compiled:\n{ir}") };
    let message = error.to_string();
    assert!(message.contains(cause) && message.contains("; "), "{message}");
}

#[track_caller]
fn assert_refused(ir: &str, cause: &str) {
    for options in configurations() {
        assert_refused_with(options, ir, cause);
    }
}

#[track_caller]
fn assert_compiles(ir: &str) {
    for options in configurations() {
        assert!(!compile(ir, options).code("f").is_empty());
    }
}

#[test]
fn a_data_layout_is_refused_only_where_it_differs_for_the_module() {
    let with_layout = |layout: &str, ty: &str| {
        format!(
            r#"target datalayout = "{layout}"
               define ptr @f(ptr %p) {{ %next = getelementptr {ty}, ptr %p, i64 1 ret ptr %next }}"#
        )
    };
    assert_refused(&with_layout("e-p1:32:32", "REF"), "gives `ptr addrspace(1)` 4 bytes");
    assert_refused(&with_layout("e-i64:32", "{ i32, i64, i32, i32, i32 }"), "data layout");
    assert_refused(&with_layout("E", "i8"), "big-endian");
    assert_compiles(&with_layout("e-p1:32:32", "i64"));
    assert_compiles(&with_layout("e-ni:1", "{ i32, i64 }"));
    assert_compiles(&with_layout("e-m:e-i64:64-f80:128-n8:16:32:64-S128", "{ i8, i128 }"));
}

#[test]
fn a_constructor_may_not_reach_a_site_that_needs_arming() {
    let with_constructor = |list: &str, body: &str| {
        format!(
            r#"{list}
               declare void @collect() "stackmap-runtime"
               @callback = global ptr null
               define void @collects() noinline MANAGED {{ call void @collect() ret void }}
               define void @f() MANAGED {{ {body} ret void }}"#
        )
    };
    let entry =
        "appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }]";
    for list in [
        format!("@llvm.global_ctors = {entry}"),
        format!("@llvm.global_dtors = {entry}"),
        r#"@start = global ptr @f, section ".init_array""#.to_owned(),
    ] {
        assert_refused(&with_constructor(&list, "call void @collects()"), "`f` is a constructor");
        let registers = "store volatile ptr @collects, ptr @callback call void @work()";
        assert_compiles(&with_constructor(&list, registers));
    }
}

#[test]
fn a_patchpoint_needs_room_only_if_it_has_a_result() {
    let gives =
        "define i64 @f() { %r = call PATCHPOINT_I64(i64 1, i32 8, ptr null, i32 0) ret i64 %r }";
    assert_refused(gives, "site 1 in `f`: it reserves 8 bytes");
    assert_compiles("define void @f() { call PATCHPOINT(i64 1, i32 8, ptr null, i32 0) ret void }");
}

#[test]
fn a_target_may_be_a_cast_of_a_constant() {
    let ir = "define void @f() {
        %target = inttoptr i64 1048576 to ptr
        call PATCHPOINT(i64 1, i32 20, ptr %target, i32 0)
        ret void
    }";
    for options in configurations() {
        assert_eq!(compile(ir, options).ids(), [1]);
    }
}

#[test]
fn what_would_crash_llvm_is_refused() {
    let resumes = "define void @f() MANAGED personality ptr @work {
        invoke void @work() to label %done unwind label %pad
        pad: %exception = landingpad token cleanup call void @work() resume token %exception
        done: ret void
    }";
    assert_refused(resumes, "cannot resume an exception of type `token`");
    let untyped = "define i64 @f() MANAGED {
        %t = call STATEPOINT(i64 1, i32 0, ptr @work, i32 0, i32 0, i32 0, i32 0)
        %r = call i64 @llvm.experimental.gc.result.i64(token %t)
        ret i64 %r
    }";
    assert_refused(untyped, "elementtype");
}

#[test]
fn advice_to_make_a_call_a_leaf_is_given_only_where_that_helps() {
    let message = |call: &str| {
        let ir = format!("define void @f(ptr %p) MANAGED {{ {call} ret void }}");
        try_compile(&ir, x86_64()).err().unwrap().to_string()
    };
    let advice = "gc-leaf-function";
    assert!(message("call i32 (...) %p()").contains(advice));
    assert!(!message(r#"call i32 (...) %p() [ "deopt"() ]"#).contains(advice));
    assert!(!message(r#"call void asm "", ""() [ "deopt"() ]"#).contains(advice));
}

#[test]
fn an_interior_pointer_that_cannot_keep_its_base_is_refused() {
    let ir = |call: &str| {
        format!(
            "@table = global ptr @holds
             define i64 @holds(REF %field) noinline MANAGED {{
               call void @work() %value = load i64, REF %field ret i64 %value
             }}
             define REF @element(REF %list) noinline {{
               %items = load REF, REF %list %item = getelementptr i8, REF %items, i64 16 ret REF %item
             }}
             define void @f(ptr %code, REF %object) MANAGED {{
               %field = getelementptr i8, REF %object, i64 16
               %tagged = getelementptr i8, REF %object, i64 1
               {call}
               ret void
             }}"
        )
    };
    assert_refused(&ir("call i64 %code(REF %field)"), "`holds` would take it");
    assert_compiles(&ir("call i64 %code(REF %tagged)"));
    let element = "%item = call REF @element(REF %object)";
    let fill = "store i64 0, REF %item";
    assert_refused(&ir(&format!("{element} call void @work() {fill}")), "`element` returns");
    assert_compiles(&ir(&format!("{element} {fill} call void @work()")));
}

#[test]
fn a_hand_written_statepoint_may_name_any_base() {
    let ir = r#"define i64 @f(REF %base, REF %inside) MANAGED {
        %t = call STATEPOINT(i64 1, i32 0, ptr elementtype(void ()) @work, i32 0, i32 0, i32 0, i32 0)
            [ "gc-live"(REF %base, REF %inside) ]
        %moved = call RELOCATE(token %t, i32 0, i32 1)
        %value = load i64, REF %moved
        ret i64 %value
    }"#;
    for options in configurations() {
        // The base is the only root. The distance from it is either a number or a derived pointer.
        compile(ir, options).site(1, |site| {
            let mut bases: Vec<_> =
                site.record.statepoint().unwrap().pairs().map(|p| p.base).collect();
            bases.dedup();
            assert_eq!(bases.len(), 1);
        });
    }
}

#[test]
fn a_wide_vector_may_reach_a_phi_by_an_invokes_normal_edge() {
    let ir = |phi_block: &str, other: &str| {
        format!(
            "define void @f(ptr %p, i1 %calls) MANAGED personality ptr @work {{
             entry:
               %first = load volatile <64 x REF>, ptr %p
               %second = load volatile <64 x REF>, ptr %p
               br i1 %calls, label %one, label %two
             one: invoke void @work() to label %returned unwind label %caught
             two: invoke void %p() to label %returned unwind label %caught
             {phi_block}
               store volatile <64 x REF> %either, ptr %p
               ret void
             {other} ret void
             }}"
        )
    };
    let phi = "%either = phi <64 x REF> [%first, %one], [%second, %two]";
    let pad = "landingpad { ptr, i32 } cleanup";
    assert_compiles(&ir(&format!("returned: {phi}"), &format!("caught: {pad} call void @work()")));
    assert_refused(&ir(&format!("caught: {phi} {pad}"), "returned:"), "at most 32 lanes");
}

#[test]
fn the_checker_finds_addresses_that_only_may_be_stale() {
    let function =
        |body: &str| format!("define void @f(REF %o, ptr %p) MANAGED {{ {body} ret void }}");
    let late_card = "%address = ptrtoint REF %o to i64 TAG
        %card = lshr i64 %address, 9
        call void @work() ID=\"7\"
        %entry = getelementptr i8, ptr %p, i64 %card
        store i8 1, ptr %entry";
    let interior = "%field = getelementptr i8, REF %o, i64 16 call void %p(REF %field) ID=\"7\"";
    let raw = "%raw = addrspacecast REF %o to ptr call void %p(ptr %raw) ID=\"7\"";
    for options in configurations() {
        for body in [&late_card.replace("TAG", ""), interior, raw] {
            assert_eq!(compile(&function(body), options.clone()).ids(), [7]);
            assert_refused_with(
                options.clone().verify_roots(true),
                &function(body),
                "site 7 in `f`",
            );
        }
    }
    let payload = function(&late_card.replace("TAG", ", !stackmap.payload !{}"));
    assert_eq!(compile(&payload, x86_64().level(Level::O0).verify_roots(true)).ids(), [7]);
}

#[test]
fn the_emitter_reads_an_address_again_after_a_call() {
    let context = Context::create();
    let module = context.create_module("barrier");
    let builder = context.create_builder();
    let emitter = Emitter::new(&module, Target::X86_64);
    let signature = context.i64_type().fn_type(&[emitter.reference_type().into()], false);
    let function = module.add_function("f", signature, None);
    let object = function.get_params()[0].into_pointer_value();
    assert_eq!(emitter.address_of(&builder, object).unwrap_err().kind(), ErrorKind::InvalidSite);

    builder.position_at_end(context.append_basic_block(function, "entry"));
    let raw = emitter.raw_pointer(&builder, object).unwrap();
    assert!(emitter.address_of(&builder, raw).is_err());
    builder.build_store(raw, emitter.address_of(&builder, object).unwrap()).unwrap();
    emitter.collecting_site(1).build(&builder).unwrap();
    builder.build_return(Some(&emitter.address_of(&builder, object).unwrap())).unwrap();
    let bytes = Compiler::new(x86_64().verify_roots(true)).unwrap().compile(&module).unwrap();
    // Had the two casts been merged, the object would be dead at the call.
    assert_eq!(crate::support::Object(bytes).site(1, |site| site.references()), 1);
}

#[test]
fn tag_tests_are_still_merged_across_a_call() {
    let ir = r#"define i64 @f(REF %value) MANAGED {
        %bits = ptrtoint REF %value to i64
        %tag = and i64 %bits, 7
        call void @work() ID="1"
        %bits_again = ptrtoint REF %value to i64
        %tag_again = and i64 %bits_again, 7
        %zero = sub i64 %tag, %tag_again
        ret i64 %zero
    }"#;
    assert_eq!(compile(ir, x86_64()).site(1, |site| site.references()), 0);
}

#[test]
fn every_convention_compiles_or_is_refused_by_name() {
    let numbers = (0..=21).chain(64..=112).chain([125, 1000]);
    for (target, number) in numbers.flat_map(|number| TARGETS.map(|target| (target, number))) {
        let call = format!("%r = call cc{number} i64 %p(i64 %x, i64 %x)");
        let shapes = [
            format!("define cc{number} i64 @f(i64 %x, i64 %y) {{ ret i64 %y }}"),
            format!("define i64 @f(ptr %p, i64 %x) {{ {call} ret i64 %r }}"),
            format!("define i64 @f(ptr %p, i64 %x) MANAGED {{ {call} ret i64 %r }}"),
        ];
        for ir in shapes {
            let Err(error) = try_compile(&ir, Options::new(target).level(Level::O0)) else {
                continue;
            };
            let is_named = error.to_string().contains(&format!("convention {number} (`"));
            assert!(is_named || error.kind() == ErrorKind::InvalidIr, "{target}: {error}");
        }
    }
}

#[test]
fn ghccc_is_refused_where_its_frame_cannot_be_built() {
    let records = "define ghccc i64 @f(i64 %a, i64 %b) { call STACKMAP(i64 1, i32 0) ret i64 %b }";
    assert_refused_with(x86_64(), records, "`ghccc`) passes an argument in the frame pointer");
    let calls = "define ghccc i64 @f(i64 %a) { call void @work() ret i64 %a }";
    assert_refused_with(Options::new(Target::Aarch64), calls, "only tail calls");
}

#[test]
fn a_large_frame_is_touched_a_page_at_a_time() {
    let ir =
        "define void @f() { %page = alloca [12000 x i8] call void @escape(ptr %page) ret void }";
    let object = compile(ir, x86_64());
    let code = decode(object.code("f"));
    let steps =
        code.iter().filter(|each| each.mnemonic() == Mnemonic::Sub).map(|each| each.immediate(1));
    assert_eq!(steps.max(), Some(4096));

    const STORE_ZERO_AT_SP: u32 = 0xF900_03FF;
    let object = compile(ir, Options::new(Target::Aarch64));
    let words = object.code("f").as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    assert!(words.filter(|&word| word == STORE_ZERO_AT_SP).count() >= 2);
}

#[test]
fn the_extra_registers_of_apx_are_never_used() {
    let loads: String = (0..24).map(|at| format!("%v{at} = load volatile i64, ptr %p\n")).collect();
    let stores: String = (0..24).map(|at| format!("store volatile i64 %v{at}, ptr %p\n")).collect();
    let with = |features: &str| {
        let ir = format!(
            r#"define void @f(ptr %p) "target-features"="{features}" {{ {loads} {stores} ret void }}"#
        );
        compile(&ir, x86_64()).code("f").to_vec()
    };
    assert_eq!(with("+egpr"), with("+sse2"));
}

#[test]
fn nesting_has_a_limit_that_no_stack_is_too_small_for() {
    let arrays = |depth| {
        format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(depth), "]".repeat(depth))
    };
    let sums = |depth| {
        let innermost = "ptrtoint (ptr @g to i64)";
        format!(
            "@g = global i64 {}{innermost}{}",
            "add (i64 ".repeat(depth),
            ", i64 1)".repeat(depth)
        )
    };
    let named = |depth: usize| {
        let chain = (0..depth).map(|level| format!("%t{} = type {{ %t{level} }}\n", level + 1));
        format!("%t0 = type {{}}\n{}@g = external global %t{depth}", chain.collect::<String>())
    };
    for nested in [&arrays as &dyn Fn(usize) -> String, &sums, &named] {
        let context = Context::create();
        let module = parse_ir(&context, nested(9_990).as_bytes(), "deep").unwrap();
        assert!(Compiler::new(x86_64()).unwrap().compile(&module).is_ok());
        let output = llc(&["-", "--check"], nested(100_000).as_bytes());
        assert!(String::from_utf8_lossy(&output.stderr).contains("over 10000 deep"));
    }
}

#[test]
fn four_times_the_references_take_at_most_six_times_the_bytes() {
    let values = |count: usize| {
        let calls = (0..count).map(|at| format!("%o{at} = call REF %p()\n"));
        let stores = (0..count).map(|at| format!("store volatile REF %o{at}, ptr %p\n"));
        calls.chain(stores).collect::<String>()
    };
    let variables = |count: usize| {
        let allocas = (0..count).map(|at| format!("%a{at} = alloca REF\n"));
        let calls = (0..count).map(|at| format!("call void %p(ptr %a{at})\n"));
        allocas.chain(calls).collect::<String>()
    };
    for target in TARGETS {
        for body in [&values as &dyn Fn(usize) -> String, &variables] {
            let [small, large] = [100, 400].map(|count| {
                let ir = format!("define void @f(ptr %p) MANAGED {{ {} ret void }}", body(count));
                capped(&expand(&ir), target, "-O2").unwrap().0.len()
            });
            assert!(large <= 6 * small, "{target}: {small} bytes, then {large}");
        }
    }
}
