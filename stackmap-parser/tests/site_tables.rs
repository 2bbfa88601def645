//! Site tables, written here field by field from the format's documentation.

mod support;

use stackmap_parser::sites::{self, Convention, Role, SiteKind, SiteTable, ValueType};
use stackmap_parser::{Endian, ErrorKind};
use support::writer::Writer;

const FIRST_ENTRY: usize = 20;
const SECOND_ENTRY: usize = FIRST_ENTRY + 37 + 3;

fn descriptor(endian: Endian) -> Vec<u8> {
    let mut out = Writer::new(endian);
    out.put(&[(1, 2), (0, 2), (2, 4), (-100i64 as u64, 4), (0, 4), (64, 4)]);

    out.put(&[(7, 8), (7, 8), (16, 4), (3, 4), (1, 1), (0, 1), (1, 1), (0, 1), (5, 1)]);
    out.put(&[(2, 2), (1, 2), (0, 2), (0, 2), (9, 1), (4, 1), (7, 1)]);

    out.put(&[(8, 8), (7, 8), (5, 4), (0, 4), (2, 1), (4, 1), (2, 1), (1, 1), (0, 1)]);
    out.put(&[(0, 2), (1, 2), (2, 2), (5, 2), (10, 1), (3, 4), (70_000, 4)]);
    out.bytes.extend(b"alloc");
    out.bytes
}

fn note(owner: &[u8], note_type: u64, descriptor: &[u8]) -> Vec<u8> {
    let mut out = Writer::new(Endian::Little);
    out.put(&[(owner.len() as u64, 4), (descriptor.len() as u64, 4), (note_type, 4)]);
    for part in [owner, descriptor] {
        out.bytes.extend(part);
        out.align(4);
    }
    out.bytes
}

#[test]
fn every_field_reads_in_both_byte_orders() {
    for endian in [Endian::Little, Endian::Big] {
        let bytes = descriptor(endian);
        let table = SiteTable::parse(&bytes, endian).unwrap();
        let distances = (table.stack_maps(), table.targets(), table.poll_word());
        assert_eq!(distances, (Some(8 - 100), None, Some(16 + 64)));
        let [cache, call] = table.entries().collect::<Vec<_>>()[..] else { panic!("not two") };

        assert_eq!(
            (cache.record_id(), cache.id(), cache.size(), cache.target()),
            (7, 7, 16, Some(2))
        );
        assert_eq!((cache.kind(), cache.role()), (SiteKind::Patchpoint, Role::Plain));
        assert_eq!((cache.convention(), cache.has_deopt_state()), (Convention::AnyReg, false));
        assert_eq!((cache.result(), cache.name()), (Some(ValueType::I64), ""));
        assert!(cache.arguments().eq([ValueType::Reference, ValueType::I32]));
        assert!(cache.values().eq([ValueType::F64]));

        assert_eq!((call.record_id(), call.id(), call.size(), call.target()), (8, 7, 5, None));
        assert_eq!((call.kind(), call.role()), (SiteKind::Statepoint, Role::RuntimeCall));
        assert_eq!((call.convention(), call.has_deopt_state()), (Convention::Preserving, true));
        assert_eq!((call.result(), call.name()), (None, "alloc"));
        assert!(call.values().eq([ValueType::FrameStart]) && call.allocas().eq([3, 70_000]));
    }
}

#[test]
fn an_error_names_its_cause_and_its_offset() {
    let name = SECOND_ENTRY + 37 + 9;
    let cases = [
        (0, 3, ErrorKind::UnsupportedVersion, 0, "version 3 is newer than version 2"),
        (4, 3, ErrorKind::Truncated, 4, "3 sites cannot fit"),
        (4, 1, ErrorKind::Corrupt, SECOND_ENTRY, "data after its last entry"),
        (FIRST_ENTRY + 24, 3, ErrorKind::Corrupt, FIRST_ENTRY + 24, "site kind"),
        (FIRST_ENTRY + 25, 5, ErrorKind::Corrupt, FIRST_ENTRY + 25, "site role"),
        (FIRST_ENTRY + 26, 3, ErrorKind::Corrupt, FIRST_ENTRY + 26, "site convention"),
        (FIRST_ENTRY + 27, 2, ErrorKind::Corrupt, FIRST_ENTRY + 27, "flags"),
        (FIRST_ENTRY + 28, 12, ErrorKind::Corrupt, FIRST_ENTRY + 28, "result type"),
        (FIRST_ENTRY + 39, 0, ErrorKind::Corrupt, FIRST_ENTRY + 39, "value type"),
        (SECOND_ENTRY, 7, ErrorKind::Corrupt, SECOND_ENTRY, "do not ascend"),
        (SECOND_ENTRY + 35, 6, ErrorKind::Truncated, SECOND_ENTRY, "ends inside"),
        (name + 1, 0xff, ErrorKind::Corrupt, name, "not UTF-8"),
    ];
    for (position, byte, kind, offset, words) in cases {
        let mut bytes = descriptor(Endian::Little);
        bytes[position] = byte;
        let error = SiteTable::parse(&bytes, Endian::Little).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (kind, offset), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn notes_of_other_owners_and_types_are_skipped() {
    let ours = note(b"StackMap\0", 1, &descriptor(Endian::Little));
    let others = [note(b"GNU\0", 1, b"build"), note(b"StackMap\0", 2, b"")].concat();
    let bytes = [&others[..], &ours, &others, &ours, &[0; 4]].concat();
    let offsets = sites::notes(&bytes, Endian::Little).map(|note| note.unwrap().0);
    assert!(offsets.eq([others.len() + 24, 2 * others.len() + ours.len() + 24]));
}

#[test]
fn a_cut_note_is_one_error_and_ends_the_notes() {
    let ours = note(b"StackMap\0", 1, &descriptor(Endian::Little));
    let bytes = [&ours[..], &ours[..40]].concat();
    let offsets = sites::notes(&bytes, Endian::Little).map(|note| note.err().map(|e| e.offset()));
    assert!(offsets.eq([None, Some(ours.len())]));
}
