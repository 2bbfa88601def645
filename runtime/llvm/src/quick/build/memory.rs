//! Addresses, loads, stores and atomic updates.

use super::{Builder, Made, Scalar};
use crate::error::Result;
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Access, Binary, Edge, Kind, Op, Relation, Width};

/// How many constant offsets one access folds.
const MAX_FOLDED: usize = 4;
/// Leaves room to add a place in the frame.
const MAX_OFFSET: u64 = 1 << 24;

struct Address {
    base: Operand,
    index: Option<Operand>,
    access: Access,
}

/// Splits `bytes` into the sizes that a machine can access, each with its offset.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let size = 1 << (bytes - offset).min(8).checked_ilog2()?;
        offset += size;
        Some((offset - size, size))
    })
}

impl Builder {
    /// `kind` is that of the pointer.
    pub(in crate::quick) fn offset(
        &mut self,
        kind: Kind,
        pointer: Operand,
        bytes: Operand,
    ) -> Operand {
        match bytes {
            Bits(0) => return pointer,
            Bits(bytes) => {
                if let Some(constant) = pointer.plus(bytes as i64) {
                    return constant;
                }
            }
            _ => {}
        }
        let inputs = [self.held(pointer, Kind::Integer), self.held_unless_number(bytes)];
        self.compute(Op::Offset, kind, inputs)
    }

    fn address(&mut self, pointer: Operand, offset: u32, bytes: u32, is_volatile: bool) -> Address {
        let access = Access { bytes: bytes as u8, shift: 0, offset: offset as i32, is_volatile };
        let mut address = Address { base: pointer, index: None, access };
        for _ in 0..MAX_FOLDED {
            // An offset follows its base, so it can be added again however long ago it first was.
            let Some(Made { op: Op::Offset, inputs: [base, bytes] }) =
                self.made_since(address.base, 0)
            else {
                break;
            };
            match bytes {
                Bits(bytes) if (bytes as i64).unsigned_abs() <= MAX_OFFSET => {
                    address.access.offset += bytes as i32;
                }
                Operand::Var(_)
                    if address.index.is_none() && self.just_made(address.base).is_some() =>
                {
                    let (index, shift) = self.scaled(bytes);
                    address.index = Some(index);
                    address.access.shift = shift;
                }
                _ => break,
            }
            address.base = base;
        }
        address
    }

    fn scaled(&self, bytes: Operand) -> (Operand, u8) {
        match self.just_made(bytes) {
            Some(Made {
                op: Op::Binary(Binary::ShiftLeft, Width::W64),
                inputs: [index, Bits(shift @ 0..=3)],
            }) => (index, shift as u8),
            _ => (bytes, 0),
        }
    }

    fn load_piece(&mut self, kind: Kind, Address { base, index, access }: Address) -> Operand {
        match index {
            Some(index) => self.compute(Op::Load(access), kind, [base, index]),
            None => self.compute(Op::Load(access), kind, [base]),
        }
    }

    fn store_piece(&mut self, value: Operand, Address { base, index, access }: Address) {
        let value = match value {
            Bits(bits) if access.bytes <= 4 => Bits(bits as i32 as u64),
            Bits(bits) if i32::try_from(bits as i64).is_ok() => value,
            _ => self.held(value, Kind::Integer),
        };
        match index {
            Some(index) => self.perform(Op::Store(access), [value, base, index]),
            None => self.perform(Op::Store(access), [value, base]),
        }
    }

    pub(in crate::quick) fn load(
        &mut self,
        scalar: Scalar,
        pointer: Operand,
        offset: u32,
        is_volatile: bool,
    ) -> Operand {
        let mut value = Operand::ZERO;
        for (start, bytes) in pieces(scalar.bits.div_ceil(8)) {
            let address = self.address(pointer, offset + start, bytes, is_volatile);
            let piece = self.load_piece(scalar.kind, address);
            value = if start == 0 {
                piece
            } else {
                let placed = self.word(Binary::ShiftLeft, piece, Bits((8 * start).into()));
                self.word(Binary::Or, value, placed)
            };
        }
        if scalar.bits.is_multiple_of(8) { value } else { self.truncate(value, scalar.bits) }
    }

    pub(in crate::quick) fn store(
        &mut self,
        bits: u32,
        value: Operand,
        pointer: Operand,
        offset: u32,
    ) {
        for (start, bytes) in pieces(bits.div_ceil(8)) {
            let shift = Bits((8 * start).into());
            let piece =
                if start == 0 { value } else { self.word(Binary::ShiftRight, value, shift) };
            let address = self.address(pointer, offset + start, bytes, false);
            self.store_piece(piece, address);
        }
    }

    /// Stores all 16 bytes of a floating-point register that has only just been received.
    pub(in crate::quick) fn store_whole(&mut self, value: Operand, pointer: Operand, offset: u32) {
        let address = self.address(pointer, offset, 16, false);
        self.store_piece(value, address);
    }

    /// Loads everything before it stores anything, so the two may overlap.
    pub(in crate::quick) fn copy_bytes(&mut self, to: Operand, from: Operand, bytes: u32) {
        let load = |(start, size)| self.load(Scalar::integer(8 * size), from, start, true);
        let values: Vec<_> = pieces(bytes).map(load).collect();
        for ((start, size), value) in pieces(bytes).zip(values) {
            self.store(8 * size, value, to, start);
        }
    }

    pub(in crate::quick) fn fill_bytes(&mut self, to: Operand, byte: u8, bytes: u32) {
        for (start, size) in pieces(bytes) {
            self.store(8 * size, Bits(u64::from_ne_bytes([byte; 8])), to, start);
        }
    }

    /// Gives what was there. It is sequentially consistent.
    pub(in crate::quick) fn compare_exchange(
        &mut self,
        scalar: Scalar,
        inputs: [Operand; 3],
    ) -> Operand {
        let inputs = inputs.map(|input| self.held(input, Kind::Integer));
        self.compute(Op::CompareExchange((scalar.bits / 8) as u8), scalar.kind, inputs)
    }

    /// Atomically replaces an integer or reference with what `update` makes of it, and gives the old one.
    pub(in crate::quick) fn update_atomically(
        &mut self,
        scalar: Scalar,
        pointer: Operand,
        update: impl FnOnce(&mut Self, Operand) -> Result<Operand>,
    ) -> Result<Operand> {
        let [again, done] = [self.new_block(), self.new_block()];
        self.jump(Edge::to(again));
        self.start(again);
        let expected = self.load(scalar, pointer, 0, true);
        let new = update(self, expected)?;
        let found = self.compare_exchange(scalar, [pointer, expected, new]);
        let is_stored = self.compare(Relation::Equal, scalar.bits, found, expected);
        self.branch(is_stored, Edge::to(done), Edge::to(again));
        self.start(done);
        Ok(found)
    }
}
