//! The inspector beside `llvm-readobj` and `nm`.

mod support;

use std::collections::BTreeMap;

use support::{AARCH64, Scratch, X86_64, X86_64_LINKERS, ir};

fn readobj(scratch: &Scratch, file: &str) -> String {
    let output = scratch.tool(&format!("llvm-readobj-N --stackmap {file}"));
    output[output.find("LLVM StackMap Version").unwrap()..].to_owned()
}

fn assert_matches_readobj(version: u32, sample: &str, flags: &str) {
    let scratch = Scratch::new();
    scratch.write("in.ll", ir(sample));
    scratch.tool(&format!("llc-{version} -filetype=obj {flags} in.ll -o in.o"));
    let ours = scratch.output("dump --format llvm in.o");
    assert_eq!(ours, readobj(&scratch, "in.o"), "llc-{version} {flags} {sample}");
}

fn assert_release_matches_readobj(version: u32) {
    let samples = [
        "anyreg-registers",
        "constants",
        "duplicate-ids",
        "dynamic-frames",
        "live-outs",
        "operand-widths",
        "record-address",
    ];
    for sample in samples {
        assert_matches_readobj(version, sample, X86_64);
        assert_matches_readobj(version, sample, AARCH64);
    }
    assert_matches_readobj(version, "high-byte-register", &format!("{X86_64} -O0"));
    let triples = [
        "aarch64_be-linux-gnu",
        "powerpc64-linux-gnu",
        "powerpc64le-linux-gnu",
        "s390x-linux-gnu",
        "x86_64-apple-macos",
        "arm64-apple-macos",
        "x86_64-windows-msvc",
    ];
    for triple in triples {
        assert_matches_readobj(version, "portable-site", &format!("-mtriple={triple}"));
    }
    // LLVM 16 crashes on an undefined root, and has no stack maps for RISC-V.
    if version > 16 {
        assert_matches_readobj(version, "statepoint-layout", X86_64);
        assert_matches_readobj(version, "offset-after-call", "-mtriple=riscv64 -mattr=+relax");
    }
}

#[test]
fn the_llvm_format_matches_readobj_on_objects_from_each_release() {
    let versions = std::env::var("STACKMAP_ALL_LLVMS").unwrap_or("16 19 22".into());
    for version in versions.trim().split(' ') {
        assert_release_matches_readobj(version.parse().unwrap());
    }
}

fn two_objects(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(&ir("link-first"), flags, "first.o");
    scratch.compile(&ir("link-second"), flags, "second.o");
    scratch
}

#[test]
fn the_llvm_format_goes_on_past_the_first_table() {
    let scratch = two_objects(X86_64);
    scratch.tool("ld.lld-N -r first.o second.o -o both.o");
    let expected = readobj(&scratch, "first.o") + &readobj(&scratch, "second.o");
    assert_eq!(scratch.output("dump --format llvm both.o"), expected);
}

fn assert_matches_nm(scratch: &Scratch, link: &str) {
    scratch.tool(&format!("{link} first.o second.o -o linked"));
    let listing = scratch.tool("nm --defined-only linked");
    let addresses: BTreeMap<_, _> = listing
        .lines()
        .map(|line| (&line[19..], format!("{:#x}", u64::from_str_radix(&line[..16], 16).unwrap())))
        .collect();
    scratch.tool("llvm-strip-N linked -o stripped");

    let names = ["first_global", "first_internal", "second_global", "second_unused"];
    let column = |file, key| -> Vec<_> {
        scratch.functions(file).iter().map(|function| function[key].clone()).collect()
    };
    assert_eq!(column("linked", "symbol"), names, "{link}");
    for file in ["linked", "stripped"] {
        assert_eq!(column(file, "address"), names.map(|name| &*addresses[name]), "{link}: {file}");
    }
}

fn assert_every_link_matches_nm(scratch: &Scratch, linkers: [&str; 3]) {
    for linker in linkers {
        for mode in ["-e first_global", "-pie -e first_global", "-shared", "-shared -Bsymbolic"] {
            assert_matches_nm(scratch, &format!("{linker} -z notext {mode}"));
        }
    }
}

#[test]
fn x86_64_addresses_match_nm_for_three_linkers() {
    for flags in ["", "-function-sections"] {
        assert_every_link_matches_nm(&two_objects(&format!("{X86_64} {flags}")), X86_64_LINKERS);
    }
}

#[test]
fn aarch64_addresses_match_nm_for_three_linkers() {
    let linkers = ["aarch64-linux-gnu-ld.bfd", "aarch64-linux-gnu-ld.gold", "ld.lld-N"];
    assert_every_link_matches_nm(&two_objects(AARCH64), linkers);
}

#[test]
fn addresses_match_nm_in_a_renamed_section_with_any_kind_of_relocation() {
    let scratch = two_objects(X86_64);
    for object in ["first.o", "second.o"] {
        let rename = ".llvm_stackmaps=llvm_stackmaps,alloc,load,data,contents";
        scratch.tool(&format!("llvm-objcopy-N --rename-section {rename} {object}"));
    }
    assert_every_link_matches_nm(&scratch, X86_64_LINKERS);
    let [bfd, _, lld] = X86_64_LINKERS;
    for linker in [bfd, lld] {
        assert_matches_nm(
            &scratch,
            &format!("{linker} -shared -Bsymbolic -z pack-relative-relocs"),
        );
        assert!(scratch.tool("llvm-readobj-N --sections linked").contains("SHT_RELR"));
        assert_matches_nm(&scratch, &format!("{linker} -shared --emit-relocs"));
    }
    assert_matches_nm(&scratch, &format!("{lld} -shared -z rel"));
}

#[test]
fn padding_from_a_raised_alignment_is_skipped() {
    let scratch = two_objects(X86_64);
    scratch.tool("llvm-objcopy-N --set-section-alignment .llvm_stackmaps=256 second.o");
    assert_every_link_matches_nm(&scratch, X86_64_LINKERS);
}
