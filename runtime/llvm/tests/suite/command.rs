//! `stackmap-llc` as other compilers run it.

use object::{Architecture, Object as _};
use stackmap_llvm::inkwell::context::Context;
use stackmap_parser::LocationKind;
use stackmap_parser::sites::Role;

use crate::support::{Object, expand, llc, parse};

const GOOD: &str =
    "; é\ndefine REF @f(REF %o) MANAGED {\n  call void @work() ID=\"1\"\n  ret REF %o\n}\n";
const BAD: &str = "define void @broken(i128 %x) { call STACKMAP(i64 4, i32 0, i128 %x) ret void }";

fn object(options: &[&str], input: &[u8]) -> Object {
    let output = llc(&[&["-", "-o", "-"], options].concat(), input);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Object::checked(output.stdout)
}

fn refusal(arguments: &[&str], input: &[u8]) -> String {
    let output = llc(arguments, input);
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn line_ends_a_byte_order_mark_and_bitcode_change_nothing() {
    let ir = expand(&format!("source_filename = \"same\"\n{GOOD}"));
    let plain = object(&[], ir.as_bytes());
    assert_eq!(object(&[], format!("\u{feff}{}", ir.replace('\n', "\r\n")).as_bytes()).0, plain.0);
    let folder = tempfile::tempdir().unwrap();
    let bitcode = folder.path().join("f.bc");
    let context = Context::create();
    assert!(
        parse(&context, &format!("source_filename = \"same\"\n{GOOD}"))
            .write_bitcode_to_path(&bitcode)
    );
    let bitcode = std::fs::read(bitcode).unwrap();
    assert_eq!(object(&[], &bitcode).0, plain.0);
    assert!(stackmap_llvm::parse_ir(&context, &bitcode, "f.bc").is_err());
    for bit in (32..8 * bitcode.len()).step_by(293) {
        let mut damaged = bitcode.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(matches!(llc(&["-", "--check"], &damaged).status.code(), Some(0 | 1)), "bit {bit}");
    }
}

#[test]
fn a_refusal_names_the_function_and_leaves_the_output_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.o");
    let arguments = ["-", "-o", path.to_str().unwrap()];
    let files = || folder.path().read_dir().unwrap().count();
    assert!(refusal(&arguments, expand(BAD).as_bytes()).starts_with("error: site 4 in `broken`: "));
    assert_eq!(files(), 0);
    assert!(llc(&arguments, expand(GOOD).as_bytes()).status.success());
    let written = std::fs::read(&path).unwrap();
    refusal(&arguments, expand(BAD).as_bytes());
    assert_eq!((files(), std::fs::read(&path).unwrap()), (1, written.clone()));
    assert_eq!(Object::checked(written).ids(), [1]);
}

#[test]
fn check_gives_the_verdict_and_no_output() {
    let output = llc(&["-", "--check", "-o", "-"], expand(GOOD).as_bytes());
    assert!(output.status.success() && output.stdout.is_empty());
    assert!(refusal(&["-", "--check"], expand(BAD).as_bytes()).contains("`broken`"));
}

#[test]
fn the_target_is_the_options_or_else_the_modules() {
    let arm = expand(&format!("target triple = \"aarch64-linux-gnu\"\n{GOOD}"));
    assert_eq!(object(&[], arm.as_bytes()).elf().architecture(), Architecture::Aarch64);
    let chosen = object(&["--target", "x86_64", "--cpu", "skylake"], expand(GOOD).as_bytes());
    assert_eq!(chosen.elf().architecture(), Architecture::X86_64);
    let conflict = refusal(&["-", "--check", "--target", "x86_64"], arm.as_bytes());
    assert!(conflict.contains("the module is for aarch64"));
    for triple in ["i686-linux-gnu", "x86_64-apple-darwin", "x86_64-linux-gnux32", "riscv64"] {
        assert!(refusal(&["-", "--check", "--target", triple], b"").contains("not supported"));
    }
}

#[test]
fn flags_reach_the_compiler() {
    let options = ["--target=x86_64", "--polls", "--roots-in-registers", "--omit-frame-pointers"];
    let object = object(&options, expand(GOOD).as_bytes());
    assert!(object.table().entries().any(|entry| entry.role() == Role::Poll));
    let root = object.site(1, |site| site.record.statepoint().unwrap().pairs().next().unwrap());
    assert!(matches!(root.base.kind, LocationKind::Register { .. }));
    assert!(!crate::support::decode(object.code("f")).iter().any(|each| {
        each.op0_register() == iced_x86::Register::RBP
            && each.op1_register() == iced_x86::Register::RSP
    }));
}

#[test]
fn bad_input_is_an_error_and_not_a_crash() {
    let check = |input: &[u8]| refusal(&["-", "--check"], input);
    assert!(check(b"define void @f() {\n  oops\n}").contains(":2:3: "));
    assert!(check(b"BC\xC0\xDE\x35\x14\0\0").starts_with("error: "));
    assert!(check(b"\x7fELF\x02\x01").starts_with("error: "));
    let invalid = "define i64 @loops() { %x = add i64 %x, 1 ret i64 %x }";
    assert!(check(invalid.as_bytes()).contains("in `loops`"));
    let with_debug_info =
        "\n!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    assert!(check(format!("{invalid}{with_debug_info}").as_bytes()).contains("in `loops`"));
    let bad_asm = "define void @f() { call void asm \"no such instruction\", \"\"() ret void }";
    assert!(check(bad_asm.as_bytes()).contains("no such instruction"));
    let no_such_instruction = "target triple = \"x86_64-linux-gnu\"
        declare i32 @llvm.x86.sse42.crc32.32.32(i32, i32)
        define i32 @f(i32 %x) { %r = call i32 @llvm.x86.sse42.crc32.32.32(i32 %x, i32 %x) ret i32 %r }";
    assert!(check(no_such_instruction.as_bytes()).contains("LLVM gave up"));
    assert!(refusal(&["missing.ll", "--check"], b"").contains("cannot read missing.ll"));
    assert!(refusal(&["-", "-o", "missing/out.o"], b"").contains("cannot write missing/out.o"));
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(3 << 30).unwrap();
    let output = llc(&[file.path().to_str().unwrap(), "--check"], b"");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("limit of 1 GiB"));
}
