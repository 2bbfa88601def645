//! What holds for any table, and for any bytes.

mod support;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use stackmap_parser::{
    Endian, ErrorKind, LiveOut, Location, LocationKind, Section, StackSize, Table,
};
use support::writer::{self, Function, Record};
use support::{exercise, fixtures_of_type, seeded};

fn location() -> impl Strategy<Value = Location> {
    let kind = prop_oneof![
        any::<(u16, u32)>()
            .prop_map(|(register, bit_offset)| LocationKind::Register { register, bit_offset }),
        any::<(u16, i32)>()
            .prop_map(|(register, offset)| LocationKind::Direct { register, offset }),
        any::<(u16, i32)>()
            .prop_map(|(register, offset)| LocationKind::Indirect { register, offset }),
        any::<i32>().prop_map(|small| LocationKind::Constant(small.into())),
        any::<i64>().prop_map(LocationKind::Constant),
    ];
    (any::<u16>(), kind).prop_map(|(size, kind)| Location { size, kind })
}

fn record() -> impl Strategy<Value = Record> {
    let live_out = any::<(u16, u8)>().prop_map(|(register, size)| LiveOut { register, size });
    (any::<(u64, u32)>(), vec(location(), 0..20), vec(live_out, 0..4)).prop_map(
        |((id, offset), locations, live_outs)| Record { id, offset, locations, live_outs },
    )
}

fn functions() -> impl Strategy<Value = Vec<Function>> {
    let stack_size = prop_oneof![Just(StackSize::Dynamic), (..u64::MAX).prop_map(StackSize::Fixed)];
    let function = (any::<u64>(), stack_size, vec(record(), 0..4))
        .prop_map(|(address, stack_size, records)| Function { address, stack_size, records });
    vec(function, 0..4)
}

fn endian() -> impl Strategy<Value = Endian> {
    prop_oneof![Just(Endian::Little), Just(Endian::Big)]
}

fn read_back(table: Table<'_>) -> Vec<Function> {
    let record = |record: stackmap_parser::Record<'_>| Record {
        id: record.id(),
        offset: record.offset(),
        locations: record.locations().collect(),
        live_outs: record.live_outs().collect(),
    };
    let functions = table.functions().map(|function| Function {
        address: function.address(),
        stack_size: function.stack_size(),
        records: function.records().map(record).collect(),
    });
    functions.collect()
}

/// Favours the small numbers that are valid kinds and plausible counts.
fn damage() -> impl Strategy<Value = Vec<(Index, u8)>> {
    vec((any::<Index>(), prop_oneof![0..8u8, any::<u8>()]), 1..6)
}

fn damaged(bytes: &[u8], damage: &[(Index, u8)]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (position, byte) in damage {
        *position.get_mut(&mut bytes) = *byte;
    }
    bytes
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn tables_read_back_at_any_alignment_with_or_without_padding(
        tables in vec((functions(), 0..3usize), 0..4),
        endian in endian(),
        misalignment in 0..8usize,
    ) {
        let mut bytes = vec![0xff; misalignment];
        for (functions, padding_words) in &tables {
            bytes.extend(writer::table(functions, endian));
            bytes.extend(vec![0; 8 * padding_words]);
        }
        let section = Section::parse(&bytes[misalignment..], endian).unwrap();
        let expected: Vec<_> = tables.into_iter().map(|(functions, _)| functions).collect();
        prop_assert_eq!(section.tables().map(read_back).collect::<Vec<_>>(), expected);
        exercise::section(&bytes[misalignment..]);
    }

    #[test]
    fn a_damaged_compact_table_is_read_or_refused(damage in damage(), cut in any::<Index>()) {
        let bytes = include_bytes!("fixtures/compact.section");
        exercise::compact_table(&damaged(bytes, &damage));
        let error = stackmap_parser::compact::Table::parse(&bytes[..cut.index(bytes.len())]).unwrap_err();
        prop_assert_eq!(error.kind(), ErrorKind::Truncated);
    }

    #[test]
    fn every_truncation_of_a_table_says_so(functions in functions(), endian in endian()) {
        let bytes = writer::table(&functions, endian);
        for length in 0..bytes.len() {
            let error = Table::parse(&bytes[..length], endian).unwrap_err();
            prop_assert_eq!(error.kind(), ErrorKind::Truncated);
            prop_assert!(error.offset() <= length);
        }
    }

    #[test]
    fn a_damaged_section_never_panics(functions in functions(), damage in damage()) {
        exercise::section(&damaged(&writer::table(&functions, Endian::Big), &damage));
        for bytes in fixtures_of_type(&["section"]) {
            exercise::section(&damaged(&bytes, &damage));
        }
    }

    #[test]
    fn a_damaged_site_table_never_panics(damage in damage()) {
        for bytes in fixtures_of_type(&["note"]) {
            exercise::site_notes(&damaged(&bytes, &damage));
        }
    }

    #[cfg(feature = "object")]
    #[test]
    fn a_damaged_file_never_panics(damage in damage()) {
        for bytes in fixtures_of_type(FILE_TYPES) {
            exercise::file(&damaged(&bytes, &damage));
        }
    }
}

#[cfg(feature = "object")]
const FILE_TYPES: &[&str] = &["o", "a", "so", "elf", "dylib", "dll"];

fn for_each_truncation(extensions: &[&str], exercise: fn(&[u8])) {
    for bytes in fixtures_of_type(extensions) {
        (0..=bytes.len()).for_each(|length| exercise(&bytes[..length]));
    }
}

#[test]
fn no_truncation_of_a_fixture_panics() {
    for_each_truncation(&["section"], exercise::section);
    for_each_truncation(&["note"], exercise::site_notes);
    #[cfg(feature = "object")]
    for_each_truncation(FILE_TYPES, exercise::file);
}
