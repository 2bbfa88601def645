//! `stackmap check`: each finding appears, and goes when its advice is followed.

mod support;

use support::{
    AARCH64, PATCHPOINT, STACKMAP, STATEPOINT, Scratch, X86_64, X86_64_LINKERS, assert_contains,
    function_ir, ir, site_table_ir,
};

/// The findings, after checking that the exit status agrees with them.
fn findings(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let outcome = scratch.run(&format!("check {arguments}"));
    let lines = outcome.stdout.lines().chain(outcome.stderr.lines());
    let found: Vec<_> =
        lines.filter(|line| line.starts_with("error: ")).map(String::from).collect();
    assert_eq!(outcome.status, Some(i32::from(!found.is_empty())), "{outcome:?}");
    found
}

#[track_caller]
fn assert_findings(scratch: &Scratch, arguments: &str, expected: &[&str]) {
    let found = findings(scratch, arguments);
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    found.iter().zip(expected).for_each(|(line, words)| assert_contains(line, &[words]));
}

#[test]
fn text_relocations_go_once_the_section_is_writable() {
    for linker in X86_64_LINKERS {
        let scratch = Scratch::new();
        scratch.compile(&ir("link-first"), X86_64, "in.o");
        assert_contains(&scratch.output("check in.o"), &["note: the section is read-only"]);
        scratch.tool(&format!("{linker} -e first_global in.o -o fixed"));
        assert_findings(&scratch, "fixed", &[]);

        let link = format!("{linker} -pie -z notext -e first_global in.o -o pie");
        scratch.tool(&link);
        assert_findings(&scratch, "pie", &["needs text relocations"]);
        let finding = &findings(&scratch, "pie")[0];
        let advice = finding.split('`').nth(1).unwrap().replace("objcopy", "objcopy-N");
        scratch.tool(&format!("{advice} in.o"));
        assert!(!scratch.output("check in.o").contains("read-only"));
        scratch.tool(&link);
        assert_findings(&scratch, "pie", &[]);
    }
}

#[test]
fn packed_relocations_are_text_relocations_too() {
    assert_findings(&Scratch::with_fixtures(&["relr.so"]), "relr.so", &["text relocations"]);
}

#[test]
fn a_function_that_can_be_interposed_gets_a_note() {
    let scratch = Scratch::with_fixtures(&["lld.so", "relr.so"]);
    assert_contains(
        &scratch.run("check lld.so").stdout,
        &["looks up `first_global`", "-Bsymbolic"],
    );
    assert!(!scratch.run("check relr.so").stdout.contains("-Bsymbolic"));
}

#[test]
fn a_section_lost_to_garbage_collection_comes_back_with_keep() {
    let scratch = Scratch::new();
    scratch.compile(&ir("link-second"), X86_64, "in.o");
    for linker in X86_64_LINKERS {
        scratch.tool(&format!("{linker} --gc-sections -e second_global in.o -o out"));
        assert_findings(&scratch, "out", &["--gc-sections dropped it"]);
    }
    scratch.write(
        "keep",
        "SECTIONS { .llvm_stackmaps : { KEEP(*(.llvm_stackmaps)) } } INSERT AFTER .text",
    );
    scratch.tool("ld.lld-N --gc-sections -T keep -e second_global in.o -o out");
    assert_findings(&scratch, "out", &[]);
}

#[test]
fn two_copies_of_a_comdat_function_share_an_address() {
    let scratch = Scratch::new();
    let ir = ir("comdat-function")
        .replace("declare void @work()", "define weak void @work() { ret void }");
    scratch.compile(&ir, X86_64, "fast.o");
    scratch.compile(&ir, &format!("{X86_64} -O0"), "slow.o");
    for linker in X86_64_LINKERS {
        scratch.tool(&format!("{linker} -e shared fast.o slow.o -o out"));
        assert_findings(&scratch, "out", &["`shared` and `shared`, share the address"]);
    }
}

#[test]
fn functions_at_the_start_of_different_sections_or_members_do_not_clash() {
    let scratch = Scratch::with_fixtures(&["function-sections.o", "archive.a"]);
    assert_findings(&scratch, "function-sections.o", &[]);
    assert_findings(&scratch, "archive.a", &[]);
}

#[test]
fn an_overridden_function_leaves_its_record_outside_the_code() {
    let scratch = Scratch::new();
    scratch.compile(&function_ir("weak void @f()"), X86_64, "weak.o");
    scratch.compile("define void @f() { ret void }", X86_64, "strong.o");
    scratch.tool("ld.lld-N -e f weak.o strong.o -o out");
    assert_findings(&scratch, "out", &["site 1 at +0x4 in `f` is outside the function's 1 byte;"]);
}

#[test]
fn shadows_that_cover_a_statepoint_are_found_before_and_after_linking() {
    let sites = [
        (1, STACKMAP, 12),
        (2, STACKMAP, 16),
        (3, STACKMAP, 24),
        (4, STACKMAP, 8),
        (5, PATCHPOINT, 8),
        (6, STACKMAP, 16),
        (7, STATEPOINT, 0),
        (8, STACKMAP, 16),
        (9, STATEPOINT, 8),
    ];
    let scratch = Scratch::new();
    scratch.compile(&ir("stackmap-shadow"), X86_64, "unknown.o");
    assert_contains(&scratch.output("check unknown.o"), &["overlaps there were not checked"]);

    scratch.compile(&(site_table_ir(&sites) + &ir("stackmap-shadow")), X86_64, "in.o");
    // The first table has no site table, so the second's must not be taken for it.
    scratch.compile(&function_ir("void @work()"), X86_64, "work.o");
    scratch.tool("ld.lld-N -r work.o in.o -o partial.o");
    scratch.tool("ld.lld-N -e work work.o in.o -o linked");
    for file in ["in.o", "partial.o", "linked"] {
        let expected =
            ["bytes of site 6 at +0x4 overlap site 7", "of site 8 at +0x4 overlap site 9"];
        assert_findings(&scratch, file, &expected);
    }
}

#[test]
fn sites_that_touch_or_end_their_function_are_sound() {
    let sites = [
        (1, STATEPOINT, 0),
        (2, STACKMAP, 0),
        (3, STACKMAP, 0),
        (4, PATCHPOINT, 16),
        (5, STATEPOINT, 20),
        (6, STATEPOINT, 0),
        (7, PATCHPOINT, 24),
    ];
    let scratch = Scratch::new();
    for target in [X86_64, AARCH64] {
        scratch.compile(&(site_table_ir(&sites) + &ir("record-address")), target, "in.o");
        assert_findings(&scratch, "in.o", &[]);
    }
}

#[test]
fn a_shadow_past_the_functions_end_is_found() {
    let scratch = Scratch::new();
    scratch.compile(&(site_table_ir(&[(1, STACKMAP, 24)]) + &ir("short-shadow")), AARCH64, "in.o");
    assert_findings(&scratch, "in.o", &["in `victim` runs 12 bytes past the function's end"]);
}

#[test]
fn a_site_table_that_disagrees_with_the_records_is_found() {
    let scratch = Scratch::new();
    let cases = [((2, STACKMAP, 0), "not in the site table"), ((1, STATEPOINT, 0), "contradicts")];
    for (entry, words) in cases {
        scratch.compile(&(site_table_ir(&[entry]) + &function_ir("void @f()")), X86_64, "in.o");
        assert_findings(&scratch, "in.o", &[words]);
    }
    scratch.tool("ld.lld-N -e f in.o -o linked");
    scratch.tool("llvm-objcopy-N --remove-section .llvm_stackmaps linked");
    assert_findings(&scratch, "linked", &["points at stack maps that are gone"]);
}

#[test]
fn an_overflow_record_and_an_unresolved_address_are_found() {
    let scratch = Scratch::with_fixtures(&["overflow.section"]);
    let expected = ["has not been relocated", "over 65535 values"];
    assert_findings(&scratch, "--raw --arch x86_64 overflow.section", &expected);
}
