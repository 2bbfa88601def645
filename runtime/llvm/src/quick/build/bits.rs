//! Overflow, saturation, and operations that count or move bits.

use super::{Builder, Condition, mask};
use crate::quick::lir::Binary::{self, *};
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Kind, Relation, Unary, Width};

/// An addition, subtraction, multiplication or left shift that can overflow.
#[derive(Clone, Copy)]
pub(in crate::quick) struct Arithmetic {
    pub(in crate::quick) op: Binary,
    pub(in crate::quick) is_signed: bool,
    pub(in crate::quick) bits: u32,
}

/// Every other bit, pair and nibble.
const ALTERNATING: [(u64, u64); 3] =
    [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)];

impl Builder {
    fn shifted(&mut self, op: Binary, value: Operand, count: u32) -> Operand {
        if count == 0 { value } else { self.word(op, value, Bits(count.into())) }
    }

    /// The wrapped result, and whether it is not the true one.
    pub(in crate::quick) fn checked(
        &mut self,
        Arithmetic { op, is_signed, bits }: Arithmetic,
        left: Operand,
        right: Operand,
    ) -> (Operand, Condition) {
        let result = self.integer(op, bits, left, right);
        let overflows = match (op, is_signed) {
            (Add, false) => self.compare(Relation::Below, bits, result, left),
            (Subtract, false) => self.compare(Relation::Below, bits, left, right),
            (Add | Subtract, true) => {
                // At the top of a register, a narrow number overflows when the machine's does.
                let full = if bits == 32 { 32 } else { 64 };
                let [left, right] =
                    [left, right].map(|it| self.shifted(ShiftLeft, it, full - bits));
                let relation =
                    if op == Add { Relation::SumOverflows } else { Relation::DifferenceOverflows };
                self.compare(relation, full, left, right)
            }
            (Multiply, _) => self.product_overflows(is_signed, bits, left, right),
            _ => {
                let back = if is_signed { ShiftRightSigned } else { ShiftRight };
                let restored = self.integer(back, bits, result, right);
                self.compare(Relation::Equal, bits, restored, left).negated()
            }
        };
        (result, overflows)
    }

    fn product_overflows(
        &mut self,
        is_signed: bool,
        bits: u32,
        left: Operand,
        right: Operand,
    ) -> Condition {
        let left = self.shifted(ShiftLeft, left, 64 - bits);
        let (high, expected) = if is_signed {
            let right = self.sign_extend(right, bits);
            let low = self.word(Multiply, left, right);
            (self.word(MultiplyHighSigned, left, right), self.shifted(ShiftRightSigned, low, 63))
        } else {
            (self.word(MultiplyHigh, left, right), Operand::ZERO)
        };
        self.compare(Relation::Equal, 64, high, expected).negated()
    }

    pub(in crate::quick) fn saturating(
        &mut self,
        arithmetic: Arithmetic,
        left: Operand,
        right: Operand,
    ) -> Operand {
        let Arithmetic { op, is_signed, bits } = arithmetic;
        let limit = if is_signed {
            // The true result has the sign of `left`, and the least number follows the greatest.
            let is_negative = self.shifted(ShiftRight, left, bits - 1);
            self.word(Add, is_negative, Bits(mask(bits) >> 1))
        } else {
            Bits(if op == Subtract { 0 } else { mask(bits) })
        };
        let (result, overflows) = self.checked(arithmetic, left, right);
        self.select(overflows, Kind::Integer, limit, result)
    }

    pub(in crate::quick) fn leading_zeros(&mut self, bits: u32, value: Operand) -> Operand {
        let count = self.unary(Unary::LeadingZeros, Width::W64, value);
        if bits == 64 { count } else { self.word(Subtract, count, Bits((64 - bits).into())) }
    }

    pub(in crate::quick) fn trailing_zeros(&mut self, bits: u32, value: Operand) -> Operand {
        let stopped = if bits == 64 { value } else { self.word(Or, value, Bits(1 << bits)) };
        self.unary(Unary::TrailingZeros, Width::W64, stopped)
    }

    /// The upper and lower halves of each group of bits, both in the lower half's place.
    fn halves(&mut self, value: Operand, (size, lower): (u64, u64)) -> [Operand; 2] {
        let upper = self.word(ShiftRight, value, Bits(size));
        [upper, value].map(|half| self.word(And, half, Bits(lower)))
    }

    /// Neither architecture's baseline has an instruction for general registers.
    pub(in crate::quick) fn count_ones(&mut self, mut value: Operand) -> Operand {
        for groups in ALTERNATING {
            let [upper, lower] = self.halves(value, groups);
            value = self.word(Add, upper, lower);
        }
        let summed = self.word(Multiply, value, Bits(0x0101_0101_0101_0101));
        self.shifted(ShiftRight, summed, 56)
    }

    pub(in crate::quick) fn swap_bytes(&mut self, bits: u32, value: Operand) -> Operand {
        let width = Width::of(bits);
        let swapped = self.unary(Unary::SwapBytes, width, value);
        self.shifted(ShiftRight, swapped, width.bits() - bits)
    }

    pub(in crate::quick) fn reverse_bits(&mut self, bits: u32, mut value: Operand) -> Operand {
        for groups in ALTERNATING {
            let [upper, lower] = self.halves(value, groups);
            let raised = self.word(ShiftLeft, lower, Bits(groups.0));
            value = self.word(Or, raised, upper);
        }
        let reversed = self.swap_bytes(64, value);
        self.shifted(ShiftRight, reversed, 64 - bits)
    }

    /// Shifts the number that `high` and `low` make, and gives the half that they move towards.
    pub(in crate::quick) fn funnel_shift(
        &mut self,
        direction: Binary,
        bits: u32,
        [high, low, count]: [Operand; 3],
    ) -> Operand {
        let width = Width::of(bits);
        if high == low && bits == width.bits() {
            let rightwards = match (direction, count) {
                (ShiftRight, _) => count,
                (_, Bits(count)) => Bits(count.wrapping_neg() % u64::from(bits)),
                _ => self.binary(Subtract, width, Operand::ZERO, count),
            };
            return self.binary(RotateRight, width, high, rightwards);
        }
        let count = self.word(Remainder, count, Bits(bits.into()));
        let rest = self.word(Subtract, Bits((bits - 1).into()), count);
        let (kept, entering, other_way) =
            if direction == ShiftLeft { (high, low, ShiftRight) } else { (low, high, ShiftLeft) };
        let kept = self.word(direction, kept, count);
        // In two steps, since one by the whole width would do nothing.
        let entering = self.shifted(other_way, entering, 1);
        let entering = self.word(other_way, entering, rest);
        let joined = self.word(Or, kept, entering);
        self.truncate(joined, bits)
    }
}
