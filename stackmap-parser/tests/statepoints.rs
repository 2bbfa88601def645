//! The typed view of a statepoint.

mod support;

use stackmap_parser::{Endian, Error, ErrorKind, Location, LocationKind, Pair, Statepoint, Table};
use support::fixture;
use support::writer::{constant, slot, table_of_records};

fn statepoint(bytes: &[u8], id: u64) -> Result<Statepoint<'_>, Error> {
    let mut records = Table::parse(bytes, Endian::Little).unwrap().records();
    records.find(|record| record.id() == id).unwrap().statepoint()
}

fn pair(base: Location, derived: Location) -> Pair {
    Pair { base, derived }
}

fn vector(size: u16, offset: i32) -> Location {
    Location { size, ..slot(offset) }
}

fn with_roots(roots: &[Location]) -> Vec<u8> {
    table_of_records(&[&[&[constant(0); 3], roots].concat()])
}

#[test]
fn deopt_values_come_between_the_header_and_the_pairs() {
    let bytes = fixture("statepoint-layout.section");
    let found = statepoint(&bytes, 1).unwrap();
    let fastcc = 8;
    assert_eq!((found.convention(), found.flags()), (fastcc, 0));
    let (int, double) = (Location { size: 4, ..slot(20) }, constant(2.5f64.to_bits() as i64));
    let undef = constant(0xfefe_fefe);
    assert!(found.deopt_values().eq([constant(-3), int, slot(32), double, slot(8), undef]));
    assert!(found.pairs().eq([pair(slot(8), slot(24)), pair(slot(8), slot(8))]));
    assert_eq!(found.allocas().len(), 0);
}

#[test]
fn a_vector_gives_a_pair_for_each_lane() {
    let bytes = fixture("statepoint-layout.section");
    let pairs = statepoint(&bytes, 3).unwrap().pairs();
    assert!(pairs.eq([pair(slot(0), slot(0)), pair(slot(8), slot(8))]));
}

#[test]
fn a_scalar_base_serves_every_lane() {
    let bytes = with_roots(&[slot(0), vector(16, 32)]);
    let pairs = statepoint(&bytes, 0).unwrap().pairs();
    assert!(pairs.eq([pair(slot(0), slot(32)), pair(slot(0), slot(40))]));
}

#[test]
fn the_lanes_of_a_register_differ_in_bit_offset() {
    let xmm0 = |size, bit_offset| Location {
        size,
        kind: LocationKind::Register { register: 17, bit_offset },
    };
    let bytes = with_roots(&[xmm0(16, 0); 2]);
    let derived = statepoint(&bytes, 0).unwrap().pairs().map(|pair| pair.derived);
    assert!(derived.eq([xmm0(8, 0), xmm0(8, 64)]));
}

#[test]
fn trailing_direct_locations_are_allocas() {
    let bytes = fixture("statepoint-layout.section");
    let found = statepoint(&bytes, 4).unwrap();
    assert!(found.pairs().eq([pair(slot(8), slot(8))]));
    let cells = Location { size: 8, kind: LocationKind::Direct { register: 7, offset: 16 } };
    assert!(found.allocas().eq([cells]));
}

#[test]
fn constant_roots_are_told_apart() {
    let bytes = fixture("statepoint-layout.section");
    let constants = |id| statepoint(&bytes, id).unwrap().pairs().map(|pair| pair.is_constant());
    assert!(constants(5).eq([true; 3]));
    assert!(constants(2).eq([false]));
}

#[test]
fn other_layouts_are_refused() {
    let cases = [
        (table_of_records(&[&[constant(0); 2]]), "does not start with"),
        (table_of_records(&[&[constant(0), slot(0), constant(0)]]), "does not start with"),
        (table_of_records(&[&[constant(0), constant(0), constant(-1)]]), "does not start with"),
        (table_of_records(&[&[constant(0), constant(0), constant(1)]]), "deopt count exceeds"),
        (with_roots(&[slot(0)]), "no derived pointer"),
        (with_roots(&[vector(16, 0), vector(32, 16)]), "two vectors"),
        (with_roots(&[vector(12, 0); 2]), "two vectors"),
        (with_roots(&[vector(264, 0); 2]), "up to 32 pointers"),
    ];
    for (bytes, words) in cases {
        let error = statepoint(&bytes, 0).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::NotAStatepoint, 40));
        assert!(error.to_string().contains(words), "{error}");
    }
}
