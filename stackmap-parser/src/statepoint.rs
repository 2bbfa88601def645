//! The meaning of a statepoint's locations.
//!
//! ```text
//! convention, flags, deopt count, deopt values, (base, derived) pairs, GC allocas
//! ```

use crate::error::{Cause, Result};
use crate::location::{Decoder, RawLocation};
use crate::{Location, LocationKind, Locations};

const LANE_SIZE: u16 = 8;
/// The widest SVE register. The bound keeps the number of lanes in proportion to the input.
const MAX_VECTOR_SIZE: u16 = 256;

/// A record read as a statepoint.
#[derive(Clone, Copy, Debug)]
pub struct Statepoint<'a> {
    convention: u32,
    flags: u64,
    deopt_values: &'a [RawLocation],
    pairs: &'a [[RawLocation; 2]],
    allocas: &'a [RawLocation],
    decoder: Decoder<'a>,
}

/// A pointer that the collector must update, with the object it points into.
///
/// Pairs can share slots, so read all of a frame's pairs before writing any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    /// The pointer to the object.
    pub base: Location,
    /// The pointer to update. It is often the base itself.
    pub derived: Location,
}

impl<'a> Statepoint<'a> {
    pub(crate) fn new(
        locations: &'a [RawLocation],
        decoder: Decoder<'a>,
        position: usize,
    ) -> Result<Self> {
        let refuse = |fault| Cause::NotAStatepoint(fault).at(position);
        let constant = |index: usize| match decoder.location(locations.get(index)?).kind {
            LocationKind::Constant(value) => u32::try_from(value).ok(),
            _ => None,
        };
        let (Some(convention), Some(flags), Some(deopt_count)) =
            (constant(0), constant(1), constant(2))
        else {
            return Err(refuse("it does not start with a convention, flags and a deopt count"));
        };
        let (deopt_values, roots) = locations[3..]
            .split_at_checked(deopt_count as usize)
            .ok_or_else(|| refuse("its deopt count exceeds its locations"))?;

        // LLVM stores no pair count. Allocas come last, and are the only roots that are Direct.
        let is_direct = |raw| matches!(decoder.location(raw).kind, LocationKind::Direct { .. });
        let alloca_count = roots.iter().rev().take_while(|&raw| is_direct(raw)).count();
        let (pairs, allocas) = roots.split_at(roots.len() - alloca_count);
        let (pairs, []) = pairs.as_chunks() else {
            return Err(refuse("a base pointer has no derived pointer"));
        };

        let statepoint =
            Self { convention, flags: flags.into(), deopt_values, pairs, allocas, decoder };
        if !statepoint.whole_pairs().all(Pair::can_split) {
            return Err(refuse("a pair is not two pointers or two vectors of up to 32 pointers"));
        }
        Ok(statepoint)
    }

    /// LLVM's number for the callee's calling convention: 0 is C.
    pub fn convention(&self) -> u32 {
        self.convention
    }

    /// The statepoint's flags. Bit 0 marks a GC transition.
    pub fn flags(&self) -> u64 {
        self.flags
    }

    /// The values of the `deopt` bundle. The first is location 3 of the record.
    pub fn deopt_values(&self) -> Locations<'a> {
        Locations::new(self.deopt_values, self.decoder)
    }

    /// The roots. A vector of pointers gives one pair for each 8-byte lane.
    pub fn pairs(&self) -> impl Iterator<Item = Pair> + Clone + use<'a> {
        self.whole_pairs().flat_map(|Pair { base, derived }| {
            (0..lane_count(derived))
                .map(move |index| Pair { base: lane(base, index), derived: lane(derived, index) })
        })
    }

    /// The addresses of the allocas that hold references. Their sizes are not recorded.
    pub fn allocas(&self) -> Locations<'a> {
        Locations::new(self.allocas, self.decoder)
    }

    fn whole_pairs(&self) -> impl Iterator<Item = Pair> + Clone + use<'a> {
        let decoder = self.decoder;
        self.pairs.iter().map(move |[base, derived]| Pair {
            base: decoder.location(base),
            derived: decoder.location(derived),
        })
    }
}

impl Pair {
    /// Whether the derived pointer is a constant, such as null, so that there is nothing to update.
    pub fn is_constant(&self) -> bool {
        matches!(self.derived.kind, LocationKind::Constant(_))
    }

    /// A scalar base serves every lane of a derived vector.
    fn can_split(self) -> bool {
        let is_whole = |location: Location| {
            let lanes_fill_it = location.size == lane_count(location) * LANE_SIZE;
            location.size <= LANE_SIZE || (lanes_fill_it && location.size <= MAX_VECTOR_SIZE)
        };
        is_whole(self.base)
            && is_whole(self.derived)
            && (self.base.size <= LANE_SIZE || self.base.size == self.derived.size)
    }
}

fn lane_count(location: Location) -> u16 {
    match location.kind {
        LocationKind::Register { .. } | LocationKind::Indirect { .. } => {
            (location.size / LANE_SIZE).max(1)
        }
        LocationKind::Direct { .. } | LocationKind::Constant(_) => 1,
    }
}

fn lane(vector: Location, index: u16) -> Location {
    let distance = index * LANE_SIZE;
    let kind = match vector.kind {
        _ if vector.size <= LANE_SIZE => return vector,
        LocationKind::Register { register, bit_offset } => LocationKind::Register {
            register,
            bit_offset: bit_offset.wrapping_add(u32::from(distance) * u8::BITS),
        },
        LocationKind::Indirect { register, offset } => {
            LocationKind::Indirect { register, offset: offset.wrapping_add(distance.into()) }
        }
        scalar => scalar,
    };
    Location { size: LANE_SIZE, kind }
}
