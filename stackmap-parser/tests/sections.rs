//! Sections that LLVM wrote, and the errors for damaged ones.

mod support;

use stackmap_parser::{
    Endian, ErrorKind, LiveOut, Location, LocationKind, Record, Section, StackSize, Table,
};
use support::fixture;
use support::writer::{constant, slot, table_of_records};

fn table(bytes: &[u8]) -> Table<'_> {
    Table::parse(bytes, Endian::Little).unwrap()
}

fn record(bytes: &[u8], id: u64) -> Record<'_> {
    table(bytes).records().find(|record| record.id() == id).unwrap()
}

#[test]
fn constants_are_signed_and_come_from_the_pool_when_wide() {
    let bytes = fixture("constants.section");
    let wide = record(&bytes, 2);
    let values = [(1 << 31) - 1, 1 << 31, -(1 << 31), -(1 << 31) - 1, 1 << 31, -1];
    assert!(wide.locations().eq(values.map(constant)));
    let slots: Vec<_> = (0..7).map(|index| wide.pool_index(index)).collect();
    assert_eq!(slots, [None, Some(0), None, Some(1), Some(0), None, None]);
}

#[test]
fn each_linked_table_has_its_own_pool() {
    let bytes = fixture("two-tables.section");
    let tables = Section::parse(&bytes, Endian::Little).unwrap().tables();
    let first_values = tables.map(|table| table.records().next().unwrap().location(0).unwrap());
    assert!(first_values.eq([1111111111111, 2222222222222].map(constant)));
}

#[test]
fn a_table_ends_before_the_bytes_that_follow_it() {
    let bytes = fixture("two-tables.section");
    assert_eq!(table(&bytes).len(), 136);
    assert_eq!(table(&bytes).record_at(136 + 72).map(|record| record.id()), None);
}

#[test]
fn a_high_byte_register_has_a_bit_offset() {
    let ah = Location { size: 1, kind: LocationKind::Register { register: 0, bit_offset: 8 } };
    assert_eq!(record(&fixture("high-byte-register.section"), 1).location(0), Some(ah));
    assert_eq!(ah.to_string(), "R#0 >> 8 (size 1)");
}

#[test]
fn variable_and_realigned_frames_are_dynamic_and_keep_their_own_records() {
    let bytes = fixture("dynamic-frames.section");
    let functions = table(&bytes).functions();
    let found: Vec<(_, Vec<_>)> =
        functions.map(|f| (f.stack_size(), f.records().map(|r| r.id()).collect())).collect();
    let dynamic = |ids: &[u64]| (StackSize::Dynamic, ids.to_vec());
    let fixed = (StackSize::Fixed(8), vec![6]);
    assert_eq!(found, [dynamic(&[1]), dynamic(&[2]), dynamic(&[3, 4]), dynamic(&[5]), fixed]);
}

#[test]
fn only_patchpoints_have_live_outs() {
    let bytes = fixture("live-outs.section");
    let expected = [3, 7, 12, 13, 14, 15].map(|register| LiveOut { register, size: 8 });
    assert!(record(&bytes, 1).live_outs().eq(expected));
    assert_eq!(record(&bytes, 4).live_outs().len(), 0);
}

#[test]
fn the_overflow_record_is_told_from_an_empty_one() {
    assert!(record(&fixture("overflow.section"), u64::MAX).is_overflow());
    assert!(!record(&fixture("live-outs.section"), 4).is_overflow());
}

#[test]
fn a_big_endian_table_reads_only_in_its_own_order() {
    let bytes = fixture("big-endian.section");
    let outer = Table::parse(&bytes, Endian::Big).unwrap().functions().next().unwrap();
    let record = outer.records().next().unwrap();
    assert_eq!((outer.stack_size(), record.id()), (StackSize::Fixed(160), 258));
    assert_eq!(record.location(1), Some(constant(0x0123_4567_89ab_cdef)));
    assert_eq!(Table::parse(&bytes, Endian::Little).unwrap_err().kind(), ErrorKind::Truncated);
}

#[test]
fn an_error_names_its_cause_and_its_offset_in_the_section() {
    // The second table starts at 136, and its first location is 88 bytes in.
    let cases = [
        (0, 1, ErrorKind::UnsupportedVersion, 0, "version 1 is obsolete"),
        (0, 2, ErrorKind::UnsupportedVersion, 0, "version 2 is obsolete"),
        (136, 4, ErrorKind::UnsupportedVersion, 136, "expected stack map version 3, found 4"),
        (136, 0, ErrorKind::UnsupportedVersion, 136, "found 0"),
        (136 + 7, 0xff, ErrorKind::Truncated, 140, "4278190082 functions cannot fit"),
        (136 + 11, 0xff, ErrorKind::Truncated, 144, "constants cannot fit"),
        (136 + 15, 0xff, ErrorKind::Truncated, 148, "records cannot fit"),
        (136 + 32, 9, ErrorKind::Corrupt, 148, "2 records, but the functions count 10"),
        (136 + 86, 9, ErrorKind::Truncated, 208, "ends inside a record"),
        (136 + 88, 6, ErrorKind::Corrupt, 224, "6 is not a valid location kind"),
        (136 + 96, 1, ErrorKind::Corrupt, 224, "uses constant 1, but the table has 1"),
    ];
    for (position, byte, kind, offset, words) in cases {
        let mut bytes = fixture("two-tables.section");
        bytes[position] = byte;
        let error = Section::parse(&bytes, Endian::Little).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (kind, offset), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

/// Short records are checked through a window and long ones one by one, so try both sides of it.
#[test]
fn a_bad_kind_is_found_at_every_index_of_every_record_length() {
    for count in 1..=20 {
        let good = table_of_records(&[&vec![slot(0); count], &[slot(0); 20]]);
        for (index, kind) in (0..count).flat_map(|index| [0, 5, 6, 255].map(|kind| (index, kind))) {
            let mut bytes = good.clone();
            let position = 56 + 12 * index;
            bytes[position] = kind;
            assert_eq!(Table::parse(&bytes, Endian::Little).unwrap_err().offset(), position);
        }
    }
}
