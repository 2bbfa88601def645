//! The quick tier as a compiler: what it declines and refuses, and the objects that it writes. The
//! runtime's suite runs its code, and every module in this one goes through it too.

use std::process::Command;

use gimli::UnwindSection;
use iced_x86::Mnemonic;
use object::{Object as _, ObjectSection};
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Error, ErrorKind, Options, Target};
use stackmap_parser::sites::Role;

use crate::support::{Object, TARGETS, compile, decode, expand, llc, parse, x86_64};

const VECTORS: &str =
    "define void @f(ptr %p) { %v = load <4 x i32>, ptr %p  store <4 x i32> %v, ptr %p  ret void }";

fn try_quickly(ir: &str, options: Options) -> Result<Object, Error> {
    let compiler = Compiler::new(options.verify_roots(true)).unwrap();
    compiler.compile_quickly(&parse(&Context::create(), ir)).map(Object::checked)
}

fn quickly(ir: &str, options: Options) -> Object {
    try_quickly(ir, options).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_fails(ir: &str, kind: ErrorKind, words: &str) {
    for target in TARGETS {
        let Err(error) = try_quickly(ir, Options::new(target)) else { panic!("compiled:\n{ir}") };
        assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    }
}

fn managed(body: &str) -> String {
    format!("define void @f(REF %o, ptr %p, i1 %c) MANAGED {{\n{body}\nret void }}")
}

#[test]
fn what_it_does_not_cover_is_named() {
    for (ir, words) in [
        (VECTORS, "in `f`: the quick tier does not cover vectors, in `%v = load <4 x i32>, ptr %p"),
        (&managed(r#"call void asm "nop", ""()"#), "inline assembly, in `call void asm"),
        (&managed("%w = load i128, ptr %p  %q = udiv i128 %w, %w"), "in `%q = udiv i128"),
        (&managed("%h = load half, ptr %p"), "the type `half`"),
        (&managed("call i64 @llvm.readcyclecounter()"), "`llvm.readcyclecounter`"),
        (&managed("load atomic i64, ptr %p seq_cst, align 2"), "not aligned"),
        ("define void @f() sspreq { ret void }", "the attribute `sspreq`"),
        ("define preserve_mostcc void @f() { ret void }", "`preserve_mostcc`"),
        ("@t = thread_local global i8 0", "the thread-local `t`"),
        (r#"@s = global i8 0, section "mine""#, "in `@s`"),
        (r#"module asm "nop""#, "`module asm`"),
        (
            "define void @f() { %a = alloca [300000000 x i8]  call void @escape(ptr %a)  ret void }",
            "bytes of allocas",
        ),
    ] {
        assert_fails(ir, ErrorKind::NeedsLlvm, words);
    }
}

#[test]
fn a_reference_that_the_collector_might_miss_is_left_to_llvm() {
    let after = "call void @work()";
    for (body, words) in [
        ("%a = alloca { i64, REF }  call void @escape(ptr %a)", "is not a fixed array"),
        ("%a = alloca [2 x i64]  store REF %o, ptr %a", "an `alloca` of another type"),
        ("%n = load i64, ptr %p  %a = alloca i64, i64 %n  store REF %o, ptr %a", "of another type"),
        ("br label %b\nb: %a = alloca [8 x i8]  store REF %o, ptr %a", "of another type"),
        (
            r#"%cell = alloca REF  %field = getelementptr i8, REF %o, i64 8
             store REF %field, ptr %cell  %inside = load REF, ptr %cell  store i8 0, REF %inside
             store REF %o, ptr %cell  %whole = load REF, ptr %cell
             call void @work() [ "deopt"(REF %whole) ]"#,
            "state that may be a derived pointer",
        ),
        (
            "%half = getelementptr i8, REF %o, i64 4  %inside = getelementptr i8, REF %half, i64 4
             call void @f(REF %inside, ptr %p, i1 %c)",
            "an interior pointer",
        ),
        (
            "%a = alloca [2 x i64]  %name = alloca ptr  store ptr %a, ptr %name
             %again = load ptr, ptr %name  %either = select i1 %c, ptr %again, ptr %p
             store REF %o, ptr %either",
            "an `alloca` of another type",
        ),
        (
            "%a = alloca [2 x i64]  %names = alloca [2 x ptr]  store ptr %a, ptr %names
             %again = load ptr, ptr %names  store REF %o, ptr %again",
            "by way of a pointer",
        ),
        (
            "%a = alloca [2 x i64]  %roots = alloca [2 x REF]
             call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %roots, i64 16, i1 false)",
            "a copy between",
        ),
        (
            "%roots = alloca [2 x REF]  %inside = getelementptr i8, REF %o, i64 16
             store REF %inside, ptr %roots",
            "a derived pointer in an `alloca`",
        ),
        (
            "%a = alloca [2 x ptr]  %raw = addrspacecast REF %o to ptr  store ptr %raw, ptr %a",
            "a derived pointer in an `alloca`",
        ),
        (
            "%raw = addrspacecast REF %o to ptr  %either = select i1 %c, ptr %raw, ptr %p
             call void @work()  store i8 0, ptr %either",
            "on only some paths",
        ),
        (
            "%inside = getelementptr i8, REF %o, i64 16  call void @f(REF %inside, ptr %p, i1 %c)",
            "an interior pointer",
        ),
    ] {
        assert_fails(&managed(&format!("{body}\n{after}")), ErrorKind::NeedsLlvm, words);
    }
}

#[test]
fn neither_tier_keeps_a_reference_in_a_byval_parameter() {
    let ir = "define REF @f(REF %o, ptr byval([16 x i8]) align 8 %copy) MANAGED {
        %at = getelementptr i8, ptr %copy, i64 8
        store volatile REF %o, ptr %at  call void @work()  %again = load volatile REF, ptr %at
        ret REF %again }";
    assert_fails(ir, ErrorKind::NeedsLlvm, "a `byval` parameter");
    let refusal = Compiler::new(x86_64()).unwrap().compile(&parse(&Context::create(), ir));
    assert!(refusal.unwrap_err().to_string().contains("stored in a `byval` parameter"));
}

#[test]
fn a_tag_may_be_taken_off_and_put_back_in_a_loop() {
    let body = "br label %again
        again:
          %tagged = phi REF [ %o, %0 ], [ %back, %again ]
          %bare = getelementptr i8, REF %tagged, i64 -7
          call void @f(REF %bare, ptr %p, i1 %c)
          %back = getelementptr i8, REF %bare, i64 7
          br i1 %c, label %again, label %done
        done:";
    assert!(try_quickly(&managed(body), x86_64()).is_ok());
    let drifting = managed(&body.replace("i64 7", "i64 6"));
    assert_fails(&drifting, ErrorKind::NeedsLlvm, "an interior pointer");
}

#[test]
fn a_signed_return_address_is_left_to_llvm() {
    let ir = r#"define ptr @f() "sign-return-address"="all" {
        %address = call ptr @llvm.returnaddress(i32 0)  ret ptr %address }"#;
    let declined = try_quickly(ir, Options::new(Target::Aarch64)).err().unwrap();
    assert!(declined.to_string().contains("`llvm.returnaddress`"), "{declined}");
}

#[test]
fn what_llvms_path_refuses_by_design_is_refused_in_the_same_words() {
    for body in [
        "%w = load i128, ptr %p  call STACKMAP(i64 1, i32 0, i128 %w)",
        "%a = alloca i64, addrspace(1)",
        "call PATCHPOINT(i64 1, i32 32, ptr @work, i32 0)  store i8 0, REF %o",
        "%cell = alloca REF  store REF %o, ptr %cell  call PATCHPOINT(i64 1, i32 32, ptr @work, i32 0)
         %again = load REF, ptr %cell  store i8 0, REF %again",
        r#"%inside = getelementptr i8, REF %o, i64 8  call void @work() ID="1" [ "deopt"(REF %inside) ]"#,
        "call PATCHPOINT(i64 1, i32 4, ptr @work, i32 0)",
    ] {
        let context = Context::create();
        let (compiler, module) = (Compiler::new(x86_64()).unwrap(), parse(&context, &managed(body)));
        let expected = compiler.compile(&module).unwrap_err();
        let actual = compiler.compile_quickly(&module).unwrap_err();
        assert_eq!((actual.kind(), actual.to_string()), (expected.kind(), expected.to_string()));
    }
    assert_fails(
        "define i64 @f() { ret i64 %late\n dead: %late = add i64 1, 1  ret i64 0 }",
        ErrorKind::InvalidIr,
        "dominate",
    );
}

#[test]
fn the_option_falls_back_to_llvm_only_when_it_must() {
    assert_eq!(compile(VECTORS, x86_64().quick(true)).0, compile(VECTORS, x86_64()).0);
    let plain = managed("call void @work()");
    assert_eq!(compile(&plain, x86_64().quick(true)).0, quickly(&plain, x86_64()).0);
    assert_ne!(compile(&plain, x86_64()).0, quickly(&plain, x86_64()).0);
}

#[test]
fn the_command_says_why_only_if_it_is_asked() {
    let run = |ir: &str, flags: &[&str]| {
        let output = llc(&[&["-", "-o", "-"], flags].concat(), expand(ir).as_bytes());
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap(), output.stdout)
    };
    let by_llvm = run(VECTORS, &[]).2;
    let reason = "in `f`: the quick tier does not cover vectors, in `%v = load <4 x i32>, ptr %p, align 16`; \
                  compile this module with LLVM\n";
    assert_eq!(run(VECTORS, &["--quick"]), (0, String::new(), by_llvm.clone()));
    assert_eq!(run(VECTORS, &["--quick", "--explain"]), (0, format!("note: {reason}"), by_llvm));
    assert_eq!(run(VECTORS, &["--quick-only"]), (1, format!("error: {reason}"), Vec::new()));
    let plain = managed("call void @work()");
    assert_eq!(run(&plain, &["--quick", "--explain"]), run(&plain, &["--quick-only"]));
}

#[test]
fn the_module_is_left_as_it_was() {
    let ir = r#"define double @f(REF %o) {
        start: br label %loop
        loop:
          call void @work() [ "deopt"(REF %o, float 1.5) ]
          br label %loop
        }"#;
    let context = Context::create();
    let module = parse(&context, ir);
    let before = module.to_string();
    let compiler = Compiler::new(x86_64().polls(true).stack_checks(true)).unwrap();
    let object = Object::checked(compiler.compile_quickly(&module).unwrap());
    assert_eq!(module.to_string(), before);
    let roles = Vec::from_iter(object.table().entries().map(|entry| entry.role()));
    assert!(roles.contains(&Role::Poll) && roles.contains(&Role::RuntimeCall), "{roles:?}");
    assert_eq!(compiler.compile_quickly(&module).unwrap(), object.0);
}

#[test]
fn deep_and_vast_types_and_constants_end_soon() {
    let sums = format!(
        "{}ptrtoint (ptr @work to i64){}",
        "add (i64 ".repeat(9_000),
        ", i64 1)".repeat(9_000)
    );
    let arrays = format!("{}i8{}", "[1 x ".repeat(9_000), "]".repeat(9_000));
    let object = quickly(
        &format!("define i64 @f(ptr %p) {{ load {arrays}, ptr %p  ret i64 {sums} }}"),
        x86_64(),
    );
    assert!(decode(object.code("f")).iter().any(|it| it.memory_displacement64() == 9_000));

    let doubling: String =
        (1..=16).map(|at| format!("%t{at} = type {{ %t{0}, %t{0} }}\n", at - 1)).collect();
    let loads = |leaf: &str| {
        format!(
            "%t0 = type {leaf}\n{doubling}define void @f(ptr %p) {{ load %t16, ptr %p  ret void }}"
        )
    };
    assert_fails(&loads("{ i8 }"), ErrorKind::NeedsLlvm, "over 1024 fields");
    quickly(&loads("{}"), x86_64());
    quickly("define void @f(ptr %p) { load [99999999999 x {}], ptr %p  ret void }", x86_64());
}

#[test]
fn records_grow_no_faster_than_the_references() {
    let [small, large] = [100, 400].map(|count| {
        let calls = (0..count).map(|at| format!("%o{at} = call REF %p()\n"));
        let stores = (0..count).map(|at| format!("store volatile REF %o{at}, ptr %p\n"));
        quickly(&managed(&calls.chain(stores).collect::<String>()), x86_64()).0.len()
    });
    assert!(large <= 5 * small, "{small} bytes, then {large}");
}

#[test]
fn large_and_dynamic_frames_are_touched_a_page_at_a_time() {
    for alloca in ["[12000 x i8]", "i8, i64 %size"] {
        let ir = format!(
            "define void @f(i64 %size) {{ %a = alloca {alloca}  call void @escape(ptr %a)  ret void }}"
        );
        let code = decode(quickly(&ir, x86_64()).code("f"));
        let is_step = |pair: &[iced_x86::Instruction]| {
            pair[0].mnemonic() == Mnemonic::Test
                && pair[1].mnemonic() == Mnemonic::Sub
                && pair[1].immediate(1) == 4096
        };
        assert!(code.windows(2).any(is_step), "{alloca}");

        // ldr xzr, [sp]; sub sp, sp, #4096
        let step = [0xF940_03FF_u32, 0xD140_07FF].map(u32::to_le_bytes).concat();
        assert!(
            quickly(&ir, Options::new(Target::Aarch64)).code("f").windows(8).any(|it| it == step)
        );
    }
}

/// Profilers and debuggers stop a thread anywhere.
#[test]
fn unwind_rules_hold_at_every_instruction() {
    let ir = "define i64 @f(i1 %c, i64 %x) {
          br i1 %c, label %early, label %late
        early: ret i64 0
        late: call void @work()  ret i64 %x
        }";
    let object = quickly(ir, x86_64());
    let elf = object.elf();
    let section = gimli::EhFrame::new(
        elf.section_by_name(".eh_frame").unwrap().data().unwrap(),
        gimli::LittleEndian,
    );
    let bases = gimli::BaseAddresses::default().set_eh_frame(0);
    let mut entries = section.entries(&bases);
    entries.next().unwrap();
    let Some(gimli::CieOrFde::Fde(entry)) = entries.next().unwrap() else { panic!("no entry") };
    let entry = entry.parse(gimli::EhFrame::cie_from_offset).unwrap();

    let code = decode(object.code("f"));
    assert_eq!(code.iter().filter(|it| it.mnemonic() == Mnemonic::Ret).count(), 2);
    let mut context = gimli::UnwindContext::new();
    for (index, instruction) in code.iter().enumerate() {
        let (register, offset) = match (index, instruction.mnemonic()) {
            (0, _) | (_, Mnemonic::Ret) => (gimli::X86_64::RSP, 8),
            (1, _) => (gimli::X86_64::RSP, 16),
            _ => (gimli::X86_64::RBP, 16),
        };
        let address = entry.initial_address() + instruction.ip();
        let row = entry.unwind_info_for_address(&section, &bases, &mut context, address).unwrap();
        assert_eq!(
            *row.cfa(),
            gimli::CfaRule::RegisterAndOffset { register, offset },
            "{instruction}"
        );
    }
}

#[test]
fn cpp_exceptions_are_caught_by_type_and_run_cleanups() {
    let ir = r#"@_ZTIi = external constant ptr
        @_ZTId = external constant ptr
        declare i32 @__gxx_personality_v0(...)
        declare ptr @__cxa_begin_catch(ptr)
        declare void @__cxa_end_catch()
        declare void @may_throw(i32)
        @cleanups = global i32 0
        define i32 @filter(i32 %kind) personality ptr @__gxx_personality_v0 {
          %outside = and i32 %kind, 8
          call void @may_throw(i32 %outside)
          invoke void @may_throw(i32 %kind) to label %calm unwind label %pad
        calm: ret i32 0
        pad:
          %exception = landingpad { ptr, i32 } cleanup catch ptr @_ZTId catch ptr @_ZTIi
          %type = extractvalue { ptr, i32 } %exception, 1
          %is_unknown = icmp eq i32 %type, 0
          br i1 %is_unknown, label %onward, label %caught
        caught:
          %thrown = extractvalue { ptr, i32 } %exception, 0
          call ptr @__cxa_begin_catch(ptr %thrown)
          call void @__cxa_end_catch()
          %integer = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
          %is_integer = icmp eq i32 %type, %integer
          %tens = select i1 %is_integer, i32 10, i32 20
          %result = add i32 %tens, %kind
          ret i32 %result
        onward:
          atomicrmw add ptr @cleanups, i32 1 monotonic
          resume { ptr, i32 } %exception
        }"#;
    let host = r#"#include <cstdio>
        extern "C" int filter(int), cleanups;
        extern "C" void may_throw(int kind) { if (kind == 1) throw 1; if (kind == 2) throw 2.0; if (kind) throw "other"; }
        int main() {
          for (int kind : (int[]){0, 1, 2, 3, 8})
            try { printf("%d ", filter(kind)); } catch (const char *) { printf("passed:%d ", cleanups); }
        }"#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("filter.o"), quickly(ir, Options::new(Target::HOST)).0)
        .unwrap();
    std::fs::write(folder.path().join("host.cpp"), host).unwrap();
    let script = "g++ -fPIE -pie -Wl,--fatal-warnings,-z,text host.cpp filter.o -o host && ./host";
    let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "0 11 22 passed:1 passed:1 ", "{output:?}");
}
