//! Writes a compact table. `docs/compact-table.md` in the repository gives the layout.

use rustc_hash::FxHashMap;
use stackmap_parser::compact::MAGIC;
use stackmap_parser::{Function, Location, LocationKind, Record, StackSize};

use crate::contract::DEFAULT_ID;

const HEADER_SIZE: usize = 20;
const GROUP_SIZE: usize = 12;
const WORD: u16 = 8;

/// Functions of one section, in order of address.
pub(super) struct Group<'a> {
    pub(super) has_sites: bool,
    pub(super) functions: Vec<(u32, Function<'a>)>,
}

/// The position of the field that is to hold the distance to a group's code.
pub(super) fn field_of(group: usize) -> usize {
    HEADER_SIZE + group * GROUP_SIZE
}

fn unsigned(out: &mut Vec<u8>, value: impl Into<u64>) {
    gimli::leb128::write::unsigned(out, value.into()).expect("a vector takes any amount");
}

fn signed(out: &mut Vec<u8>, value: impl Into<i64>) {
    let value = value.into();
    unsigned(out, (value << 1 ^ value >> 63).cast_unsigned());
}

/// `entry_of` gives the index of the site table's entry for a record's ID.
pub(super) fn table(groups: &[Group<'_>], entry_of: impl Fn(u64) -> u32) -> Vec<u8> {
    let (mut directory, mut records, mut shapes) = (Vec::new(), Vec::new(), Shapes::default());
    let (mut headings, mut count) = (Vec::new(), 0);
    for group in groups {
        count += group.functions.len() as u32;
        headings.extend([0, count, group.has_sites.into()]);
        for (offset, function) in &group.functions {
            directory.extend([*offset, records.len() as u32]);
            write_function(&mut records, function, |it| shapes.offset_of(it, entry_of(it.id())));
        }
    }
    let counts = [groups.len() as u32, count, records.len() as u32, shapes.bytes.len() as u32];
    let words = counts.into_iter().chain(headings).chain(directory).flat_map(u32::to_le_bytes);
    MAGIC.into_iter().chain(words).chain(records).chain(shapes.bytes).collect()
}

fn write_function(
    out: &mut Vec<u8>,
    function: &Function<'_>,
    mut shape_of: impl FnMut(&Record<'_>) -> u32,
) {
    match function.stack_size() {
        StackSize::Fixed(bytes) => unsigned(out, bytes + 1),
        StackSize::Dynamic => out.push(0),
    }
    unsigned(out, function.records().len() as u64);
    let (mut offset, mut id) = (0, DEFAULT_ID);
    for record in function.records() {
        unsigned(out, record.offset().wrapping_sub(offset));
        unsigned(out, shape_of(&record) << 1 | u32::from(record.id() != id));
        if record.id() != id {
            signed(out, record.id().wrapping_sub(id).cast_signed());
        }
        (offset, id) = (record.offset(), record.id());
    }
}

#[derive(Default)]
struct Shapes {
    bytes: Vec<u8>,
    offsets: FxHashMap<Vec<u8>, u32>,
}

impl Shapes {
    fn offset_of(&mut self, record: &Record<'_>, entry: u32) -> u32 {
        *self.offsets.entry(shape(record, entry)).or_insert_with_key(|shape| {
            self.bytes.extend(shape);
            (self.bytes.len() - shape.len()) as u32
        })
    }
}

fn shape(record: &Record<'_>, entry: u32) -> Vec<u8> {
    let mut out = Vec::new();
    for number in [entry, record.locations().len() as u32, record.live_outs().len() as u32] {
        unsigned(&mut out, number);
    }
    let (mut previous, mut slot) = (None, None);
    for location in record.locations() {
        match one_byte(location, slot) {
            _ if previous == Some(location) => out.push(0),
            Some(byte) => out.push(byte),
            None => write_in_full(&mut out, location),
        }
        previous = Some(location);
        if let LocationKind::Indirect { register, offset } = location.kind {
            slot = Some((register, offset));
        }
    }
    for live_out in record.live_outs() {
        unsigned(&mut out, live_out.register);
        out.push(live_out.size);
    }
    out
}

/// For a small constant, or a word that is near the last one in memory.
fn one_byte(location: Location, slot: Option<(u16, i32)>) -> Option<u8> {
    match location.kind {
        _ if location.size != WORD => None,
        LocationKind::Constant(small @ 0..32) => Some((small as u8) << 3 | 5),
        LocationKind::Indirect { register, offset } => {
            let (_, last) = slot.filter(|&(other, _)| other == register)?;
            let bytes = i8::try_from(i64::from(offset) - i64::from(last)).ok()?;
            (bytes % 8 == 0).then_some(bytes.cast_unsigned() | 6)
        }
        _ => None,
    }
}

fn write_in_full(out: &mut Vec<u8>, location: Location) {
    let mut start = |kind: u8| match location.size {
        small @ 1..32 => out.push((small as u8) << 3 | kind),
        size => {
            out.push(kind);
            unsigned(out, size);
        }
    };
    match location.kind {
        LocationKind::Register { register, bit_offset } => {
            start(1);
            unsigned(out, register);
            unsigned(out, bit_offset);
        }
        LocationKind::Direct { register, offset } | LocationKind::Indirect { register, offset } => {
            start(if matches!(location.kind, LocationKind::Direct { .. }) { 2 } else { 3 });
            unsigned(out, register);
            signed(out, offset);
        }
        LocationKind::Constant(value) => {
            start(4);
            signed(out, value);
        }
    }
}
