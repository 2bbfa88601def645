//! Bad files, bad usage and a reader that goes away.

mod support;

use std::fs::File;

use support::{Scratch, X86_64, assert_contains, finish, ir};

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, words: &[&str]) {
    for command in ["dump", "check", "stats"] {
        let outcome = scratch.run(&format!("{command} {arguments}"));
        assert_eq!((outcome.status, &*outcome.stdout), (Some(1), ""), "{outcome:?}");
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
        assert_contains(&outcome.stderr, words);
    }
}

#[test]
fn what_is_not_an_object_gets_one_line_that_says_what_it_is() {
    let scratch = Scratch::with_fixtures(&["two-tables.section", "lld.so", "x86_64-linux-gnu.o"]);
    scratch.write("empty", "");
    scratch.write("prose", "It was a dark and stormy night.");
    scratch.write("text.ll", ir("constants"));
    scratch.write("cut.so", &scratch.read("lld.so")[..1500]);
    scratch.compile("define void @plain() { ret void }", X86_64, "plain.o");
    scratch.tool("llvm-as-N text.ll -o lto.o");
    scratch.tool("llvm-ar-N rc lto.a lto.o plain.o");
    scratch.tool("llvm-ar-N rc --thin thin.a x86_64-linux-gnu.o");
    let cases = [
        ("missing", "error: missing: No such file"),
        (".", "is a directory"),
        ("empty", "is empty"),
        ("-", "standard input: the file is empty"),
        ("prose", "not an ELF, Mach-O, COFF or PE file"),
        ("text.ll", "LLVM IR as text"),
        ("lto.o", "LLVM bitcode"),
        ("lto.a", "member lto.o: this is LLVM bitcode"),
        ("thin.a", "thin archive"),
        ("cut.so", "cut or corrupt"),
        ("plain.o", "no stack-map section"),
        ("two-tables.section", "add --raw and --arch"),
        ("--arch s390x lld.so", "are for x86_64, not s390x"),
    ];
    for (arguments, words) in cases {
        assert_refused(&scratch, arguments, &[words]);
    }
}

#[test]
fn a_damaged_section_is_reported_with_its_byte_offset() {
    let scratch = Scratch::with_fixtures(&["constants.section"]);
    let good = scratch.read("constants.section");
    let changed =
        |position: usize, byte| [&good[..position], &[byte], &good[position + 1..]].concat();
    let cases = [
        (changed(0, 1), "at byte 0: stack map version 1 is obsolete"),
        (changed(0, 2), "at byte 0: stack map version 2 is obsolete"),
        (changed(15, 0x7f), "at byte 12: 2130706436 records cannot fit"),
        (good[..good.len() - 8].to_vec(), "at byte 400: the data ends inside a record"),
    ];
    scratch.compile("", X86_64, "blank.o");
    for (bytes, words) in cases {
        scratch.write("bad", bytes);
        assert_refused(&scratch, "--raw --arch x86_64 bad", &[words]);
        scratch.tool("llvm-objcopy-N --add-section .llvm_stackmaps=bad blank.o bad.o");
        assert_refused(&scratch, "bad.o", &["section .llvm_stackmaps (file offset", words]);
    }
}

#[test]
fn a_file_over_the_limit_is_refused() {
    let scratch = Scratch::new();
    File::create(scratch.path("sparse")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_refused(&scratch, "sparse", &["over the limit of 1 GiB"]);
}

#[test]
fn bad_usage_exits_with_2() {
    let scratch = Scratch::with_fixtures(&["lld.so"]);
    let cases = [
        "",
        "dump",
        "dump --raw lld.so",
        "dump --arch vax lld.so",
        "dump --id minus lld.so",
        "dump --format llvm --id 1 lld.so",
        "dump --format json --disassemble lld.so",
        "dump --raw --arch x86_64 --disassemble lld.so",
    ];
    for arguments in cases {
        let outcome = scratch.run(arguments);
        assert_eq!((outcome.status, &*outcome.stdout), (Some(2), ""), "{arguments}");
    }
    assert_eq!(scratch.output("--version"), format!("stackmap {}\n", env!("CARGO_PKG_VERSION")));
    assert_contains(&scratch.output("--help"), &["dump", "check", "stats"]);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    let scratch = Scratch::with_fixtures(&["lld.so"]);
    for (command, status) in [("dump", 0), ("dump --format json", 0), ("stats", 0), ("check", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let outcome = finish(scratch.inspector(&format!("{command} lld.so")).stdout(writer));
        assert_eq!((outcome.status, &*outcome.stderr), (Some(status), ""));
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let scratch = Scratch::with_fixtures(&["lld.so"]);
    let full = File::options().write(true).open("/dev/full").unwrap();
    let outcome = finish(scratch.inspector("dump lld.so").stdout(full));
    assert_eq!(outcome.status, Some(1));
    assert_contains(&outcome.stderr, &["cannot write the output"]);
}
