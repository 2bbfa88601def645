//! `stackmap dump` and `stackmap stats`.

mod support;

use std::fs::File;

use serde_json::{Value, json};
use support::{
    AARCH64, PATCHPOINT, STATEPOINT, Scratch, X86_64, assert_contains, finish, function_ir, ir,
    site_table_ir,
};

fn dump(ir: &str, flags: &str, options: &str) -> String {
    let scratch = Scratch::new();
    scratch.compile(ir, flags, "in.o");
    scratch.output(&format!("dump {options} in.o"))
}

#[test]
fn a_statepoint_is_shown_by_meaning() {
    let text = dump(&ir("statepoint-layout"), X86_64, "");
    let expected = [
        "function derived at 0x0 in .text, stack size 40",
        "convention 8, flags 0\n    deopt 0: -3, 8 bytes\n    deopt 1: [rsp + 20], 4 bytes\n",
        "root: [rsp + 24], derived from [rsp + 8]\n",
        "root: [rsp + 0]\n    root: [rsp + 8]\n",
        "gc alloca: rsp + 16\n",
        "constant root: 9\n",
    ];
    assert_contains(&text, &expected);
    assert_contains(
        &dump(&ir("dynamic-frames"), X86_64, ""),
        &["stack size dynamic", "[rbp - 16]"],
    );
}

#[test]
fn a_site_table_gives_kinds_sizes_types_and_the_front_ends_ids() {
    let scratch = Scratch::with_fixtures(&["site-table.o"]);
    let expected = [
        "patchpoint 7 at +0x4 (0x4), 16 bytes, anyreg\n    result (i64): rax, 8 bytes\n",
        "argument 0 (pointer): rdi, 8 bytes\n    value 0 (i32): -1, 8 bytes\n",
        "5 bytes, runtime call to collect\n",
        "deopt 0 (i64): ",
        "5 bytes, invalidation point, record ID 18446744073709551614\n",
    ];
    assert_contains(&scratch.output("dump site-table.o"), &expected);
    assert_eq!(scratch.functions("--id 7 site-table.o").len(), 2);
    assert_eq!(scratch.functions("--id 0xfffffffffffffffe site-table.o").len(), 1);
}

/// These two files are frozen: a later release may only add keys to the dump.
#[test]
fn format_1_is_reproduced() {
    let scratch = Scratch::new();
    scratch.write("in.o", include_bytes!("format-1/input.o"));
    let expected: Value = serde_json::from_str(include_str!("format-1/dump.json")).unwrap();
    let mut dump = scratch.json("in.o");
    drop_added_keys(&mut dump, &expected);
    assert_eq!(dump, expected);
}

fn drop_added_keys(new: &mut Value, old: &Value) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            new.retain(|key, _| old.contains_key(key));
            new.iter_mut().for_each(|(key, value)| drop_added_keys(value, &old[key]));
        }
        (Value::Array(new), Value::Array(old)) => {
            new.iter_mut().zip(old).for_each(|(new, old)| drop_added_keys(new, old));
        }
        _ => {}
    }
}

#[test]
fn registers_have_the_names_that_the_abi_gives_the_arguments() {
    let ir = "declare void @llvm.experimental.stackmap(i64, i32, ...)
        define void @f(i64 %a, double %c, double %d) {
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0, i64 %a, double %c, double %d)
          ret void
        }";
    let cases = [
        ("x86_64-linux-gnu", ["rdi", "xmm0", "xmm1"]),
        ("aarch64-linux-gnu", ["x0", "d0", "d1"]),
        ("powerpc64le-linux-gnu", ["r3", "f1", "f2"]),
        ("s390x-linux-gnu", ["r2", "f0", "f2"]),
        ("riscv64-linux-gnu -mattr=+d -target-abi=lp64d", ["a0", "fa0", "fa1"]),
    ];
    for (triple, names) in cases {
        let text = dump(ir, &format!("-mtriple={triple}"), "");
        let lines = names.iter().zip(0..).map(|(name, index)| format!("value {index}: {name},"));
        lines.for_each(|line| assert_contains(&text, &[&line]));
    }
}

#[test]
fn parts_of_registers_have_their_own_names() {
    assert_contains(
        &dump(&ir("high-byte-register"), &format!("{X86_64} -O0"), ""),
        &[": ah, 1 byte"],
    );
    let avx = format!("{X86_64} -mattr=+avx");
    assert_contains(&dump(&ir("live-outs"), &avx, "--id 3"), &["live-outs: edx rbx esi", "ymm1"]);
}

#[test]
fn names_are_demangled_and_answer_to_either_spelling() {
    let cases = [
        ("_ZN2vm4loadEi", "vm::load(int)", "vm::load"),
        ("_ZN2vm5store17h0123456789abcdefE", "vm::store", "vm::store"),
        ("_RNvCs1234_2vm4call", "vm::call", "vm::call"),
        ("i", "i", "i"),
    ];
    for (symbol, shown, short) in cases {
        for target in [X86_64, "-mtriple=arm64-apple-macos"] {
            let text = dump(
                &function_ir(&format!("void @{symbol}()")),
                target,
                &format!("--function {short}"),
            );
            assert_contains(&text, &[&format!("function {shown} at")]);
        }
        dump(&function_ir(&format!("void @{symbol}()")), X86_64, &format!("--function {symbol}"));
    }
}

#[test]
fn control_characters_in_a_name_reach_no_output() {
    let scratch = Scratch::new();
    let ir = function_ir(r#"weak void @"a\1B[2J\0A\C2\9B\FFé"()"#);
    scratch.compile(&ir, X86_64, "in.o");
    scratch.tool("ld.lld-N -shared -z notext in.o -o in.so");
    for command in ["dump", "stats", "check"] {
        let text = scratch.run(&format!("{command} in.so")).stdout;
        assert_contains(&text, &[r"a\u{1b}[2J\n\u{9b}\xffé"]);
    }
    let json = scratch.output("dump --format json in.so");
    assert!(!json.trim_end().contains(char::is_control));
    assert_eq!(scratch.functions("in.so")[0]["symbol"], "a\x1b[2J\n\u{9b}\u{fffd}é");
}

#[test]
fn filters_pick_functions_and_ids_across_tables() {
    let scratch = Scratch::with_fixtures(&["lld.so"]);
    let symbols = |options| -> Vec<_> {
        let functions = scratch.functions(&format!("lld.so {options}"));
        functions.iter().map(|function| function["symbol"].clone()).collect()
    };
    assert_eq!(symbols("--id 1"), ["first_global", "second_global"]);
    assert_eq!(symbols("--id 0x2 --id 3"), ["first_internal", "second_unused"]);
    assert_eq!(symbols("--id 1 --function second_global"), ["second_global"]);
    for (options, words) in [("--id 9", "no record"), ("--function first", "is called `first`")] {
        let outcome = scratch.run(&format!("dump lld.so {options}"));
        assert_eq!((outcome.status, &*outcome.stdout), (Some(1), ""));
        assert_contains(&outcome.stderr, &[words]);
    }
}

/// Each listed instruction's mark and mnemonic.
fn listing(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| line.len() > 45 && &line[12..14] == "  ");
    lines
        .map(|line| format!("{}{}", line[4..5].trim(), line[45..].split(' ').next().unwrap()))
        .collect()
}

#[test]
fn a_listing_shows_the_call_ahead_of_a_statepoints_record() {
    let ir = ir("statepoint-layout");
    let options = "--disassemble --function only_derived";
    assert_eq!(listing(&dump(&ir, X86_64, options)), ["call", ">mov", "add", "ret"]);
    assert_eq!(listing(&dump(&ir, AARCH64, options))[..2], ["bl", ">ldp"]);
    let bytes_only =
        dump(&support::ir("portable-site"), "-mtriple=s390x", "--disassemble --id 258");
    assert_contains(&bytes_only, &[">      a  c0 e5 00 00 00 00\n"]);
}

#[test]
fn a_listing_marks_the_reserved_bytes_that_the_site_table_gives() {
    let ir = site_table_ir(&[(5, STATEPOINT, 20), (7, PATCHPOINT, 24)]) + &ir("record-address");
    let statepoint = dump(&ir, X86_64, "--disassemble --id 5");
    assert_contains(&statepoint, &["statepoint 5 at +0x15", "20 bytes"]);
    assert_eq!(listing(&statepoint), ["push", "*nop", "*nop", ">pop"]);
    let patchpoint = listing(&dump(&ir, X86_64, "--disassemble --id 7"));
    assert_eq!(patchpoint, ["mov", ">mov", "*call", "*nop", "*nop", "pop"]);
}

#[test]
fn a_bare_section_on_standard_input_reads_like_its_file() {
    let scratch =
        Scratch::with_fixtures(&["two-tables.section", "fixed-address.elf", "big-endian.section"]);
    let mut command = scratch.inspector("dump --format llvm --raw --arch x86_64 -");
    let outcome = finish(command.stdin(File::open(scratch.path("two-tables.section")).unwrap()));
    assert_eq!(outcome.stdout, scratch.output("dump --format llvm fixed-address.elf"));

    let function = &scratch.functions("--raw --arch s390x big-endian.section")[0];
    assert_eq!(
        (&function["address"], &function["records"][0]["id"]),
        (&Value::Null, &json!("258"))
    );
    assert_eq!(function["unresolved"], "the section has not been relocated");
}

#[test]
fn an_archive_names_the_members_that_have_stack_maps() {
    let scratch = Scratch::with_fixtures(&["archive.a"]);
    scratch.compile("define void @plain() { ret void }", X86_64, "plain.o");
    scratch.write("notes.txt", "neither an object nor IR");
    scratch.tool("llvm-ar-N r archive.a plain.o notes.txt input.ll");
    let dump = scratch.json("archive.a");
    let members: Vec<_> = dump["tables"].as_array().unwrap().iter().map(|t| &t["member"]).collect();
    assert_eq!(members, ["first.o", "second.o"]);
}

#[test]
fn arch_picks_one_half_of_a_universal_binary() {
    let scratch = Scratch::with_fixtures(&["universal.o", "arm64-apple-macos.o"]);
    assert_eq!(scratch.json("--arch arm64 universal.o"), scratch.json("arm64-apple-macos.o"));
    assert_contains(&scratch.run("dump universal.o").stderr, &["pick one with --arch"]);
}

#[test]
fn stats_account_for_every_byte_and_rank_the_functions() {
    let scratch = Scratch::with_fixtures(&["two-tables.section", "fixed-address.elf"]);
    let text = scratch.output("stats fixed-address.elf");
    let rows: Vec<_> =
        text.lines().map(|l| l.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "bytes share count part",
        "32 11.8% 2 table headers",
        "96 35.3% 4 function entries",
        "16 5.9% 2 constants",
        "80 29.4% 4 record headers",
        "24 8.8% 2 locations",
        "0 0.0% 0 live-outs",
        "24 8.8% padding",
        &format!("{} 100.0% total", scratch.read("two-tables.section").len()),
        "",
        "bytes share records locations function",
        "64 23.5% 1 1 first_global",
        "64 23.5% 1 1 second_global",
        "48 17.6% 1 0 first_internal",
        "48 17.6% 1 0 second_unused",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn a_compact_table_is_shown_as_the_table_that_it_stands_for() {
    let scratch = Scratch::with_fixtures(&["compact.o"]);
    let dump = scratch.output("dump --id 3 compact.o");
    assert!(dump.contains("patchpoint 3 at +0x8a (0xba), 48 bytes, anyreg"), "{dump}");
    assert!(dump.contains("argument 0 (reference): rcx, 8 bytes"), "{dump}");
    assert_eq!(scratch.output("check compact.o"), "0 problems in 8 records\n");
    let stats =
        Vec::from_iter(scratch.output("stats compact.o").split_whitespace().map(String::from));
    assert!(stats.join(" ").contains("760 100.0% total 216 28.4% stored compactly"), "{stats:?}");
}
