//! Seeded tables whose records average eight locations.

use fastrand::Rng;
use stackmap_parser::{Endian, LiveOut, Location, LocationKind, StackSize};

use crate::writer::{self, Function, Record, constant, slot};

/// What a collected language has most of: three constants, a little state, then pairs of roots.
pub fn statepoint(rng: &mut Rng) -> Record {
    let (state, roots) = (rng.i64(0..=2), rng.usize(0..=4));
    let mut locations = vec![constant(0), constant(0), constant(state)];
    for _ in 0..state {
        locations.push(if rng.bool() { any_slot(rng) } else { constant(rng.i64(0..1000)) });
    }
    locations.extend((0..roots).flat_map(|_| [any_slot(rng); 2]));
    Record { locations, ..Record::default() }
}

/// Every kind of location, in no order, and live-outs.
pub fn patchpoint(rng: &mut Rng) -> Record {
    let locations = (0..rng.usize(4..=12)).map(|_| any_location(rng)).collect();
    let live_outs = (0..rng.usize(0..=3)).map(|_| LiveOut { register: rng.u16(0..16), size: 8 });
    Record { locations, live_outs: live_outs.collect(), ..Record::default() }
}

fn any_slot(rng: &mut Rng) -> Location {
    slot(8 * rng.i32(0..32))
}

fn any_location(rng: &mut Rng) -> Location {
    let kind = match rng.u8(0..100) {
        0..45 => LocationKind::Register { register: rng.u16(0..16), bit_offset: 0 },
        45..75 => return any_slot(rng),
        75..80 => LocationKind::Direct { register: 6, offset: -8 * rng.i32(1..32) },
        80..98 => LocationKind::Constant(rng.i64(-1000..1000)),
        _ => LocationKind::Constant(rng.i64(..)),
    };
    Location { size: 8, kind }
}

/// A table of `count` records, about ten to a function.
pub fn table(count: u64, record: fn(&mut Rng) -> Record) -> Vec<u8> {
    let rng = &mut Rng::with_seed(1);
    let mut functions = Vec::new();
    let mut ids = 0..count;
    while !ids.is_empty() {
        let records = ids.by_ref().take(rng.usize(1..20)).zip(1..);
        let records = records.map(|(id, nth)| Record { id, offset: 24 * nth, ..record(rng) });
        let address = 512 * functions.len() as u64;
        let stack_size = StackSize::Fixed(264);
        functions.push(Function { address, stack_size, records: records.collect() });
    }
    writer::table(&functions, Endian::Little)
}
