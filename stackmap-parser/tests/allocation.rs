//! The parser's core uses no heap, even in a build whose `object` feature links an allocator.

mod support;

use stackmap_parser::sites;
use stackmap_parser::{Endian, Section};

#[test]
fn validating_and_visiting_allocate_nothing() {
    let (section, note) =
        (support::fixture("statepoint-layout.section"), support::fixture("site-table.note"));
    let mut counts = (0, 0);
    let heap = allocation_counter::measure(|| {
        let tables = Section::parse(&section, Endian::Little).unwrap().tables();
        let records = tables.flat_map(|table| table.functions()).flat_map(|found| found.records());
        let pairs = records.flat_map(|record| record.statepoint().unwrap().pairs());
        let entries = sites::notes(&note, Endian::Little).flat_map(|n| n.unwrap().1.entries());
        counts = (pairs.count(), entries.count());
    });
    assert_eq!((counts, heap.bytes_total), ((10, 3), 0));
}
