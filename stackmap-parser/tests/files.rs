//! Addresses and names in every kind of file.

mod support;

use std::collections::BTreeMap;

use stackmap_parser::file::{
    self, Architecture, Definition, ErrorKind, Format, ObjectFile, Unresolved,
};
use stackmap_parser::{Endian, ErrorKind as SectionErrorKind};
use support::fixture;

fn map_definitions<T>(name: &str, view: impl Fn(Definition<'_>) -> T) -> Vec<T> {
    let bytes = fixture(name);
    let file = ObjectFile::parse(&bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
    file.tables().flat_map(|table| table.functions()).map(|(_, found)| view(found)).collect()
}

fn text(name: Option<&[u8]>) -> String {
    name.unwrap_or(b"-").escape_ascii().to_string()
}

fn addresses(name: &str) -> Vec<u64> {
    map_definitions(name, |definition| definition.address().unwrap())
}

fn names(name: &str) -> Vec<String> {
    map_definitions(name, |definition| text(definition.name()))
}

#[test]
fn names_and_addresses_agree_with_nm() {
    let listing = String::from_utf8(fixture("addresses.txt")).unwrap();
    let mut expected: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in listing.lines() {
        let [file, address, _, name] = line.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let symbol = (name.to_owned(), u64::from_str_radix(address, 16).unwrap());
        expected.entry(file.trim_end_matches(':')).or_default().push(symbol);
    }
    assert_eq!(expected.len(), 26);
    for (file, symbols) in expected {
        let mut found: Vec<_> = names(file).into_iter().zip(addresses(file)).collect();
        found.sort();
        assert_eq!(found, symbols, "{file}");
    }
}

#[test]
fn the_target_comes_from_the_container() {
    use Architecture::{AArch64, PowerPc64, RiscV64, S390x, X86_64};
    let cases = [
        ("x86_64-linux-gnux32.o", X86_64, Endian::Little, Format::Elf, false),
        ("aarch64_be-linux-gnu.o", AArch64, Endian::Big, Format::Elf, false),
        ("powerpc64le.so", PowerPc64, Endian::Little, Format::Elf, true),
        ("s390x.so", S390x, Endian::Big, Format::Elf, true),
        ("riscv64.so", RiscV64, Endian::Little, Format::Elf, true),
        ("chained.dylib", AArch64, Endian::Little, Format::MachO, true),
        ("aarch64-windows-msvc.o", AArch64, Endian::Little, Format::Coff, false),
        ("symbols.dll", X86_64, Endian::Little, Format::Coff, true),
    ];
    for (name, architecture, endian, format, is_linked) in cases {
        let bytes = fixture(name);
        let file = ObjectFile::parse(&bytes).unwrap();
        let found = (file.architecture(), file.endian(), file.format(), file.is_linked());
        assert_eq!(found, (Some(architecture), endian, format, is_linked), "{name}");
    }
}

#[test]
fn a_stripped_file_keeps_its_addresses_and_its_exported_names() {
    assert_eq!(addresses("stripped.so"), addresses("lld.so"));
    assert_eq!(names("stripped.so"), ["first_global", "-", "second_global", "second_unused"]);
    assert_eq!(addresses("exports.dll"), addresses("symbols.dll"));
    assert_eq!(names("exports.dll"), ["first_global", "-", "-", "-"]);
}

#[test]
fn function_sections_share_an_address_but_not_a_place() {
    let sections = map_definitions("function-sections.o", |found| text(found.section()));
    assert_eq!(sections, [".text.first_global", ".text.first_internal"]);
    let offsets = map_definitions("function-sections.o", |found| found.file_offset().unwrap());
    assert_ne!(offsets[0], offsets[1]);
}

#[test]
fn a_powerpc_descriptor_leads_to_the_code() {
    const MFLR_R0: [u8; 4] = [0x7c, 0x08, 0x02, 0xa6];
    for name in ["powerpc64-linux-gnu.o", "powerpc64.so"] {
        assert_eq!(names(name)[..2], ["first_global", "first_internal"]);
        assert!(map_definitions(name, |found| text(found.section())).iter().all(|s| s == ".text"));
        assert!(map_definitions(name, |found| found.code().unwrap().starts_with(&MFLR_R0))[0]);
        let first_size = map_definitions(name, |found| found.code().unwrap().len() as u64)[0];
        assert_eq!(addresses(name)[1], addresses(name)[0] + first_size);
    }
}

#[test]
fn code_ends_at_the_symbols_size_or_else_at_the_next_function() {
    const RET: Option<u8> = Some(0xc3);
    let last_bytes = map_definitions("lld.so", |found| found.code().unwrap().last().copied());
    assert_eq!(last_bytes, [RET; 4]);
    let sizes = map_definitions("x86_64-apple-macos.o", |found| found.code().unwrap().len());
    assert_eq!(sizes[0] as u64, addresses("x86_64-apple-macos.o")[1]);
    let sizes = |name| map_definitions(name, |found| found.code().unwrap().len());
    assert_eq!(sizes("exports.dll"), sizes("symbols.dll"));
}

#[test]
fn a_relaxed_riscv_object_gets_its_record_offsets_from_relocations() {
    let bytes = fixture("relaxed.o");
    let file = ObjectFile::parse(&bytes).unwrap();
    let table = file.tables().next().unwrap();
    let (function, _) = table.functions().next().unwrap();
    // Two instructions of prologue, and two for the call.
    assert_eq!(function.records().next().unwrap().offset(), 16);
    assert_eq!(table.stored().records().next().unwrap().offset(), 0);
}

#[test]
fn an_address_that_cannot_be_resolved_is_not_zero() {
    let found = map_definitions("android.so", |definition| definition.address());
    assert_eq!(found, [Err(Unresolved::NotInCode); 4]);
}

#[test]
fn only_symbols_that_the_loader_looks_up_are_interposable() {
    let interposable = |name| map_definitions(name, |found| found.is_interposable());
    assert_eq!(interposable("lld.so"), [true, false, true, true]);
    assert_eq!(interposable("relr.so"), [false; 4]);
    assert_eq!(interposable("x86_64-linux-gnu.o"), [false; 2]);
    assert_eq!(interposable("chained.dylib"), [false, false, false, false, true]);
}

#[test]
fn a_site_table_belongs_to_the_table_that_it_points_at() {
    let entry_counts = |name| -> Vec<_> {
        let bytes = fixture(name);
        let file = ObjectFile::parse(&bytes).unwrap();
        file.tables().map(|table| Some(table.site_table()?.entries().count())).collect()
    };
    assert_eq!(entry_counts("site-table.o"), [Some(3)]);
    assert_eq!(entry_counts("site-table.so"), [None, Some(3)]);
    assert_eq!(entry_counts("site-table-collected.so"), [Some(3)]);
}

#[test]
fn an_archive_and_a_universal_binary_list_their_members() {
    let members = |name| -> Vec<_> {
        let bytes = fixture(name);
        let members = file::members(&bytes).unwrap().into_iter();
        members
            .map(|m| (text(m.name()), ObjectFile::parse(m.bytes()).unwrap().architecture()))
            .collect()
    };
    let (x86, arm) = (Some(Architecture::X86_64), Some(Architecture::AArch64));
    assert_eq!(members("archive.a"), [("first.o".into(), x86), ("second.o".into(), x86)]);
    assert_eq!(members("universal.o"), [("-".into(), x86), ("-".into(), arm)]);
    assert_eq!(members("lld.so"), [("-".into(), x86)]);
}

#[test]
fn a_file_needs_no_alignment() {
    let bytes = [&[0][..], &fixture("lld.so")].concat();
    assert_eq!(ObjectFile::parse(&bytes[1..]).unwrap().tables().count(), 2);
}

#[test]
fn a_fault_in_the_section_has_its_offset_in_the_file() {
    let (mut bytes, section) = (fixture("fixed-address.elf"), fixture("two-tables.section"));
    let start = bytes.windows(section.len()).position(|window| window == section).unwrap();
    bytes[start + 136] = 2;
    let error = ObjectFile::parse(&bytes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadSection(SectionErrorKind::UnsupportedVersion));
    assert_eq!(error.offset(), Some(start as u64 + 136));
}

#[test]
fn other_input_is_named_for_what_it_is() {
    let cases: [(&[u8], _); 5] = [
        (b"", ErrorKind::NotAnObject),
        (&fixture("archive.a"), ErrorKind::NotAnObject),
        (b"BC\xc0\xde\x35\x14", ErrorKind::LlvmIr),
        (b"; a comment\r\ndefine void @f() {", ErrorKind::LlvmIr),
        (&fixture("lld.so")[..1000], ErrorKind::BadContainer),
    ];
    for (bytes, kind) in cases {
        assert_eq!(ObjectFile::parse(bytes).unwrap_err().kind(), kind);
    }
}

#[test]
fn headers_that_repeat_one_section_cannot_multiply_the_work() {
    const HEADER_SIZE: usize = 64;
    let mut bytes = fixture("fixed-address.elf");
    let headers = u64::from_le_bytes(*bytes[0x28..].first_chunk().unwrap()) as usize;
    let mut stack_maps = bytes[headers + HEADER_SIZE..][..HEADER_SIZE].to_vec();
    let table = support::writer::table_of_records(&[&[][..]; 1000]);
    let (count, copies) = ((bytes.len() - headers) / HEADER_SIZE, 1000);
    let table_start = (bytes.len() + copies * HEADER_SIZE) as u64;
    stack_maps[24..40]
        .copy_from_slice(&[table_start, table.len() as u64].map(u64::to_le_bytes).concat());
    bytes[0x3c..0x3e].copy_from_slice(&((count + copies) as u16).to_le_bytes());
    bytes.extend([stack_maps.repeat(copies), table].concat());
    let error = ObjectFile::parse(&bytes).unwrap_err();
    assert!(error.to_string().contains("far more data than it holds"), "{error}");
}
