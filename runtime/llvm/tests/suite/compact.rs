//! A compact table says just what LLVM's does, in a fraction of the bytes.

use object::{Object as _, ObjectSection};
use stackmap_llvm::{Level, Options};
use stackmap_parser::file::ObjectFile;

use crate::support::{TARGETS, compile, llc, sites, test_file};

/// All that the tables say of each record, in an order that does not depend on their format.
fn facts(object: &[u8]) -> Vec<String> {
    let file = ObjectFile::parse(object).unwrap();
    let mut facts = Vec::from_iter(sites(&file).into_iter().map(|site| {
        let (record, entry) = (site.record, site.entry);
        let locations = Vec::from_iter(record.locations());
        let live_outs = Vec::from_iter(record.live_outs());
        let (place, ids) = ((&site.function, record.offset()), (record.id(), entry.id()));
        format!("{place:?} {ids:?} {locations:?} {live_outs:?} {:?}", entry.bytes_after_ids())
    }));
    for (function, definition) in file.tables().flat_map(|table| table.functions()) {
        facts.push(format!("{:?} {:?}", definition.name(), function.stack_size()));
    }
    facts.sort();
    facts
}

#[test]
fn every_case_keeps_every_fact() {
    let mut compared = 0;
    for case in std::fs::read_dir(test_file("cases")).unwrap() {
        let ir = std::fs::read(case.unwrap().path()).unwrap();
        for target in TARGETS.map(|target| target.to_string()) {
            let arguments = ["-", "-o", "-", "--target", &target, "--compact"];
            let (usual, compact) = (llc(&arguments[..5], &ir), llc(&arguments, &ir));
            assert_eq!(usual.status, compact.status);
            if usual.status.success() {
                let expected = facts(&usual.stdout);
                assert_eq!(facts(&compact.stdout), expected);
                compared += expected.len();
            }
        }
    }
    assert!(compared > 200, "{compared}");
}

#[test]
fn a_call_with_a_few_roots_takes_at_most_12_bytes() {
    const FUNCTIONS: usize = 100;
    const CALLS: usize = 5;
    let function = |number| {
        let call = |step| format!("call void @work()  store volatile i8 0, REF %r{}\n", step % 3);
        let body = String::from_iter((0..CALLS).map(call));
        format!("define void @f{number}(REF %r0, REF %r1, REF %r2) MANAGED {{ {body} ret void }}\n")
    };
    let ir = String::from_iter((0..FUNCTIONS).map(function));
    for target in TARGETS {
        let object = compile(&ir, Options::new(target).level(Level::O1).compact(true));
        let elf = object.elf();
        assert!(elf.section_by_name(".llvm_stackmaps").is_none());
        let ours =
            Vec::from_iter(elf.sections().filter(|it| it.name().unwrap().contains("stackmap")));
        let bytes: u64 = ours.iter().map(|section| section.size()).sum();
        assert!(bytes as usize <= 12 * FUNCTIONS * CALLS, "{bytes} bytes for {target}");
        assert!(ours.iter().flat_map(|section| section.relocations()).count() <= 3);
        assert_eq!(object.ids().len(), FUNCTIONS * CALLS);
    }
}
