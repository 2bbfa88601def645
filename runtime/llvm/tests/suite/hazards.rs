//! IR that passes LLVM's verifier and then crashes it, hangs it or is recorded wrongly.
//!
//! Each runs through `stackmap-llc` under a cap on time and memory.

use stackmap_llvm::Target;
use stackmap_parser::LocationKind;

use crate::support::{TARGETS, capped, expand};

/// `@f` with the collector, some parameters and this body. More IR may follow a `}`.
fn function(body: &str) -> String {
    let (body, rest) = body.split_once("\n}").unwrap_or((body, ""));
    let parameters = "ptr %p, REF %o, i64 %n, double %d";
    expand(&format!("define void @f({parameters}) MANAGED {{\n{body}\nret void\n}}{rest}"))
}

fn refused_on(targets: &[Target], ir: &str, place: &str, cause: &str) {
    for (&target, level) in targets.iter().flat_map(|t| [(t, "-O0"), (t, "-O2")]) {
        let Err(message) = capped(ir, target, level) else { panic!("compiled:\n{ir:.2000}") };
        let has_remedy = message.contains("; ");
        assert!(message.contains(place) && message.contains(cause) && has_remedy, "{message}");
    }
}

fn site_refused(body: &str, cause: &str) {
    refused_on(&TARGETS, &function(body), "site 1 in `f`", cause);
}

fn function_refused(ir: &str, cause: &str) {
    refused_on(&TARGETS, ir, "in `f`", cause);
}

/// Loads `count` distinct integers, and lists them as operands.
fn many_values(count: usize) -> (String, String) {
    let loads = (0..count).map(|index| format!("%v{index} = load volatile i64, ptr %p\n"));
    let operands: Vec<_> = (0..count).map(|index| format!("i64 %v{index}")).collect();
    (loads.collect(), operands.join(", "))
}

#[test]
fn bad_sizes_are_refused() {
    let target = "ptr inttoptr (i64 4096 to ptr)";
    site_refused(&format!("call PATCHPOINT(i64 1, i32 12, {target}, i32 0)"), "reserves 12 bytes");
    site_refused("call PATCHPOINT(i64 1, i32 8, ptr @work, i32 0)", "reserves 8 bytes");
    site_refused("call PATCHPOINT(i64 1, i32 -4, ptr null, i32 0)", "reserves -4 bytes");
    site_refused("call STACKMAP(i64 1, i32 2000000000)", "from 0 to 65536");
    site_refused(r#"call void @work() ID="1" BYTES="4294967312""#, "from 0 to 65536");
    site_refused(r#"call void @work() ID="1" BYTES="-16""#, "unsigned decimal");
    site_refused(r#"call void @stackmap.poll() ID="1" BYTES="16""#, "the compiler sizes");
    for site in ["STACKMAP(i64 1, i32 6)", "PATCHPOINT(i64 1, i32 6, ptr null, i32 0)"] {
        let ir = function(&format!("call {site}"));
        refused_on(&[Target::Aarch64], &ir, "site 1 in `f`", "multiple of 4");
    }
}

#[test]
fn bad_ids_are_refused() {
    function_refused(&function(r#"call void @work() ID="seven""#), "unsigned decimal");
    function_refused(&function("call STACKMAP(i64 -1, i32 0)"), "broken record");
}

#[test]
fn bad_targets_are_refused() {
    site_refused("call PATCHPOINT(i64 1, i32 16, ptr %p, i32 0)", "not a constant");
    site_refused("call PATCHPOINT(i64 1, i32 16, ptr undef, i32 0)", "not a constant");
    site_refused(r#"call void %p() ID="1" BYTES="16""#, "indirect callee");
    site_refused("call void @m() ID=\"1\"\n} declare void @m() \"stackmap-miss\"", "miss handler");
    let high = function("call PATCHPOINT(i64 1, i32 16, ptr inttoptr (i64 -4096 to ptr), i32 0)");
    refused_on(&[Target::Aarch64], &high, "site 1 in `f`", "top 16 bits");
    let escapes = function("store ptr @r, ptr %p\n} declare void @r() \"stackmap-runtime\"");
    refused_on(&TARGETS, &escapes, "in `r`", "no address");
}

#[test]
fn values_that_llvm_misrecords_are_refused() {
    for constant in ["i128 18446744073709551621", "i128 -1", "[2 x i64] zeroinitializer"] {
        site_refused(&format!("call STACKMAP(i64 1, i32 0, {constant})"), "cannot record");
    }
    for ty in ["i128", "x86_fp80", "<3 x i32>", "<4 x double>", "{ i64, i64 }"] {
        let load = format!("%v = load {ty}, ptr %p\n");
        site_refused(&format!("{load} call STACKMAP(i64 1, i32 0, {ty} %v)"), ty);
        let anyreg = "call anyregcc PATCHPOINT(i64 1, i32 16, ptr null, i32 1";
        site_refused(&format!("{load} {anyreg}, {ty} %v)"), ty);
    }
}

#[test]
fn wide_patchpoint_results_are_refused() {
    for (ty, suffix) in [("i128", "i128"), ("{ i64, i64 }", "sl_i64i64s")] {
        let callee = format!("@llvm.experimental.patchpoint.{suffix}");
        let body = format!(
            "%r = call {ty} (i64, i32, ptr, i32, ...) {callee}(i64 1, i32 16, ptr null, i32 0)
             store {ty} %r, ptr %p\n}} declare {ty} {callee}(i64, i32, ptr, i32, ...)"
        );
        site_refused(&body, "cannot return");
    }
}

#[test]
fn bad_counts_are_refused() {
    site_refused("call PATCHPOINT(i64 1, i32 16, ptr null, i32 3, i64 %n)", "more arguments");
    site_refused("call PATCHPOINT(i64 1, i32 16, ptr null, i32 -1)", "more arguments");
    let (loads, values) = many_values(40);
    let site = format!("call anyregcc PATCHPOINT(i64 1, i32 16, ptr null, i32 40, {values})");
    site_refused(&(loads + &site), "at most 12");
    let values = ", i64 %n".repeat(66_000);
    site_refused(&format!("call STACKMAP(i64 1, i32 0{values})"), "the limit is 4096");
}

#[test]
fn sites_at_the_limits_compile_at_every_level() {
    let (loads, values) = many_values(40);
    let (_, twelve) = many_values(12);
    let constants = ", i64 12345678901234".repeat(4096 - 40);
    let ir = function(&format!(
        r#"%line = alloca i64, align 64
           %buffer = alloca i8, i64 %n
           call void @escape(ptr %line)
           call void @escape(ptr %buffer)
           {loads}
           call STACKMAP(i64 1, i32 0, {values} {constants})
           %r = call anyregcc PATCHPOINT_I64(i64 2, i32 16, ptr null, i32 12, {twelve}, {values})
           call INVALIDATION_POINT ID="3" [ "deopt"({values}) ]
           call void @work() ID="4" [ "deopt"({values} {constants}) ]
           call INVALIDATION_POINT ID="5" [ "deopt"({values}, i64 %r) ]"#
    ));
    for target in TARGETS {
        for level in ["-O0", "-O1", "-O2", "-O3"] {
            let object = capped(&ir, target, level).unwrap();
            let count = |id| object.site(id, |site| site.entry.values().len());
            assert_eq!([1, 2, 3, 4, 5].map(count), [4096, 40, 40, 4096, 41]);
        }
    }
}

#[test]
fn patchpoints_that_could_lose_a_reference_are_refused() {
    let later_use = "br label %next\nnext:\n store i64 0, REF %o";
    for site in [
        "PATCHPOINT(i64 1, i32 16, ptr null, i32 0)",
        "anyregcc PATCHPOINT(i64 1, i32 16, ptr @work, i32 0)",
        "PATCHPOINT(i64 1, i32 16, ptr inttoptr (i64 4096 to ptr), i32 0, REF %o)",
    ] {
        site_refused(&format!("call {site}\n{later_use}"), "live across");
        let dies_there = function(&format!("store i64 0, REF %o\ncall {site}"));
        let leaf = function(&format!("call {site} \"gc-leaf-function\"\n{later_use}"));
        for ir in [dies_there, leaf] {
            assert_eq!(capped(&ir, Target::X86_64, "-O2").unwrap().ids(), [1]);
        }
    }
    let in_variable = "%slot = alloca REF\n store REF %o, ptr %slot
        call PATCHPOINT(i64 1, i32 16, ptr null, i32 0)
        %again = load REF, ptr %slot\n store i64 0, REF %again";
    site_refused(in_variable, "live across");
    site_refused(r#"call PATCHPOINT(i64 1, i32 16, ptr null, i32 0) [ "deopt"() ]"#, "ignores");
}

#[test]
fn references_that_the_collector_would_miss_are_refused() {
    let refused = |body: &str, cause| function_refused(&function(body), cause);
    let escapes = "\ncall void @escape(ptr %a)\ncall void @work()";
    refused("%all = load volatile [2000 x REF], ptr %p\ncall void @work()", "over 1024 fields");
    let hidden = "%pair = insertvalue { REF, i64 } poison, REF %o, 0
        call void @r({ REF, i64 } %pair)\n} declare void @r({ REF, i64 }) \"stackmap-runtime\"";
    refused(hidden, "cannot find a reference inside");
    refused(&format!("%a = alloca {{ REF, i64 }} {escapes}"), "other data");
    refused(&format!("%a = alloca REF, i64 %n {escapes}"), "constant size");
    refused(&format!("%a = alloca i64\nstore REF %o, ptr %a {escapes}"), "will not look");
    refused(&format!("%a = alloca [2000000 x REF] {escapes}"), "use the heap");
    let derived = "%inner = getelementptr i8, REF %o, i64 %n\n";
    refused(&format!("%a = alloca REF\n{derived} store REF %inner, ptr %a {escapes}"), "derived");
    let either = "%raw = addrspacecast REF %o to ptr\n%odd = trunc i64 %n to i1
        %either = select i1 %odd, ptr %raw, ptr %p\ncall void @work()\nstore i8 0, ptr %either";
    refused(either, "cast it after the call");
    let leaf = "define void @f() \"gc-leaf-function\" { call void @stackmap.poll() ret void }";
    function_refused(&expand(leaf), "may collect");
}

#[test]
fn a_hazard_that_inlining_brings_in_is_refused() {
    let body = "call void @helper(ptr %p)\n} define void @helper(ptr %p) alwaysinline {
        %pair = alloca { REF, i64 }
        call void @escape(ptr %pair)
        call void @work()
        ret void }";
    function_refused(&function(body), "other data");
}

#[test]
fn calls_that_a_statepoint_gets_wrong_are_refused() {
    let refused = |body: &str, cause| function_refused(&function(body), cause);
    refused("call i32 (ptr, ...) @v(ptr %p)\n} declare i32 @v(ptr, ...)", "variadic");
    refused("call anyregcc void %p()", "convention 13");
    refused("call tailcc void %p()", "convention 18");
    refused("call i32 %p() returns_twice", "twice");
    refused("%r = call { i64, i64, i64, i64 } %p()", "cannot return");
    refused("musttail call void %p(ptr %p, REF %o, i64 %n, double %d)", "musttail");
    refused(r#"call void @work() [ "unknown"() ]"#, "unknown");
    refused("%e = alloca swifterror ptr\ncall swiftcc void %p(ptr swifterror %e)", "swifterror");
    refused(r#"call void @escape(ptr %p) [ "deopt"(i64 %n) ]"#, "no record");
    let loses_count = function("call void (...) %p(double %d)");
    refused_on(&[Target::X86_64], &loses_count, "in `f`", "variadic");
}

#[test]
fn frames_that_cannot_be_deoptimized_are_refused() {
    let point = r#"call INVALIDATION_POINT [ "deopt"() ]"#;
    for (head, result, cause) in [
        ("{ i64, i64 } @f()", "{ i64, i64 } zeroinitializer", "cannot return"),
        ("void @f(ptr sret(i64) %out)", "void", "cannot return"),
        ("tailcc void @f()", "void", "convention 18"),
        ("void @f(REF swiftself %o)", "void", "`swiftself` parameter"),
        ("preserve_mostcc void @f()", "void", "convention 14"),
    ] {
        function_refused(&expand(&format!("define {head} {{ {point} ret {result} }}")), cause);
    }
    let derived = r#"%slot = alloca REF
        %inner = getelementptr i8, REF %o, i64 8
        store REF %inner, ptr %slot
        %hidden = load REF, ptr %slot
        call void @work() ID="1" [ "deopt"(i64 0, REF %hidden) ]"#;
    site_refused(derived, "value 1 of its state is a derived pointer");
    site_refused(
        r#"call void @work() ID="1" [ "deopt"(i64 u0xDE0F000200000001, i64 0) ]"#,
        "add up",
    );
    site_refused(r#"call { i64, i64 } %p() ID="1" [ "deopt"() ]"#, "pending");
}

#[test]
fn frames_that_cannot_be_walked_are_refused() {
    for (attribute, cause) in [
        (r#"gc "shadow-stack""#, "shadow-stack"),
        (r#"gc "unknown""#, "not supported"),
        (r#""sign-return-address"="all" "sign-return-address-key"="b_key" MANAGED"#, "address-key"),
        (r#""split-stack" MANAGED"#, "split-stack"),
    ] {
        let ir = format!("define void @f() {attribute} {{ call void @work() ret void }}");
        function_refused(&expand(&ir), cause);
    }
}

#[test]
fn intrinsics_that_abort_the_code_generator_are_refused() {
    let guard = "call void (i1, ...) @llvm.experimental.guard(i1 true) [ \"deopt\"() ]
        \n} declare void @llvm.experimental.guard(i1, ...)";
    function_refused(&function(guard), "llvm.experimental.deoptimize");
    let pause = function("call void @llvm.x86.sse2.pause()\n} declare void @llvm.x86.sse2.pause()");
    refused_on(&[Target::Aarch64], &pause, "in `f`", "cannot be compiled");
}

#[test]
fn a_statepoint_around_a_patchpoint_is_refused() {
    let callee = "elementtype(void (i64, i32, ptr, i32, ...)) @llvm.experimental.patchpoint.void";
    let ir = function(&format!(
        "%t = call STATEPOINT(i64 1, i32 0, ptr {callee}, i32 4, i32 0,
            i64 2, i32 16, ptr null, i32 0, i32 0, i32 0)"
    ));
    assert!(capped(&ir, Target::X86_64, "-O2").err().unwrap().contains("the IR is not valid"));
}

#[test]
fn harmless_forms_of_these_hazards_compile() {
    let ir = function(
        r#"%slot = alloca REF
           store REF %o, ptr %slot
           %swap = cmpxchg ptr %p, REF %o, REF null seq_cst seq_cst
           call void asm sideeffect "nop", ""()
           call STACKMAP(i64 1, i32 0, i64 undef)
           call anyregcc PATCHPOINT(i64 2, i32 16, ptr null, i32 0)
           %square = fmul double %d, %d
           call void (...) %p(i64 %n) ID="3" [ "deopt"(double %square) ] 
           %again = load REF, ptr %slot
           %old = extractvalue { REF, i1 } %swap, 0
           store volatile REF %old, REF %again"#,
    );
    for (target, level) in TARGETS.into_iter().flat_map(|t| [(t, "-O0"), (t, "-O2")]) {
        let object = capped(&ir, target, level).unwrap();
        assert_eq!(object.ids(), [1, 2, 3]);
        object.site(3, |site| {
            assert_eq!(site.references(), 2, "{target} at {level}");
            let mut pairs = site.record.statepoint().unwrap().pairs();
            assert!(pairs.all(|pair| matches!(pair.base.kind, LocationKind::Indirect { .. })));
        });
    }
}

#[test]
fn a_stackmap_inlined_through_an_invoke_compiles() {
    let ir = expand(
        "declare i32 @personality(...)
         define internal void @inner() alwaysinline {
             call STACKMAP(i64 1, i32 0)
             call PATCHPOINT(i64 2, i32 16, ptr @work, i32 0)
             ret void
         }
         define void @f() personality ptr @personality {
             invoke void @inner() to label %done unwind label %caught
         caught:
             %exception = landingpad { ptr, i32 } cleanup
             call void @work()
             resume { ptr, i32 } %exception
         done:
             ret void
         }",
    );
    for level in ["-O0", "-O2"] {
        assert_eq!(capped(&ir, Target::X86_64, level).unwrap().ids(), [1, 2]);
    }
}

#[test]
fn a_variable_lane_of_a_vector_in_a_statepoint_slot_compiles() {
    for (lane, state) in [("REF", ""), ("REF", "VECTOR %v"), ("i64", "VECTOR %v")] {
        for access in [
            format!("%e = extractelement VECTOR %v, i64 %n store {lane} %e, ptr %p"),
            format!(
                "%w = insertelement VECTOR %v, {lane} zeroinitializer, i64 %n store VECTOR %w, ptr %p"
            ),
        ] {
            let body = format!(
                r#"%v = load VECTOR, ptr %p call void @work() ID="1" [ "deopt"({state}) ] {access}"#
            );
            let ir = function(&body.replace("VECTOR", &format!("<2 x {lane}>")));
            for (target, level) in TARGETS.into_iter().flat_map(|t| [(t, "-O0"), (t, "-O2")]) {
                assert_eq!(capped(&ir, target, level).unwrap().ids(), [1]);
            }
        }
    }
}

#[test]
fn instructions_that_crash_the_statepoint_pass_are_refused() {
    function_refused(&function("%r = va_arg ptr %p, REF call void @work()"), "variable arguments");
    function_refused(&function(r#"callbr void asm "", ""() to label %on [] on:"#), "callbr");
    let funclet = "define void @f() MANAGED personality ptr @work {
        invoke void @work() to label %done unwind label %cleanup
        cleanup: %pad = cleanuppad within none [] cleanupret from %pad unwind to caller
        done: ret void
    }";
    function_refused(&expand(funclet), "funclet");
}
