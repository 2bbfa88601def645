//! Arithmetic and comparison on integers of 1 to 64 bits.

use super::{Builder, Condition, Made};
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Binary, Kind, Op, Relation, Test, Unary, Width};

/// The number that has only its lowest `bits` bits set.
pub(in crate::quick) fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

impl Builder {
    /// The machine's own operation, on inputs that are already extended as it needs.
    pub(in crate::quick) fn binary(
        &mut self,
        op: Binary,
        width: Width,
        mut left: Operand,
        mut right: Operand,
    ) -> Operand {
        if op.is_float() {
            let inputs = [self.held(left, Kind::Float), self.held(right, Kind::Float)];
            return self.compute(Op::Binary(op, width), Kind::Float, inputs);
        }
        if op.commutes() && matches!(left, Bits(_)) {
            std::mem::swap(&mut left, &mut right);
        }
        let changes_nothing = right == Operand::ZERO
            && matches!(
                op,
                Binary::Add
                    | Binary::Subtract
                    | Binary::Or
                    | Binary::ShiftLeft
                    | Binary::ShiftRight
            )
            || (op, right) == (Binary::Multiply, Bits(1));
        if changes_nothing && width == Width::W64 {
            return left;
        }
        let (op, right) = match (op, right) {
            (Binary::Multiply | Binary::Divide | Binary::Remainder, Bits(n))
                if n.is_power_of_two() =>
            {
                match op {
                    Binary::Multiply => (Binary::ShiftLeft, Bits(n.ilog2().into())),
                    Binary::Divide => (Binary::ShiftRight, Bits(n.ilog2().into())),
                    _ => (Binary::And, Bits(n - 1)),
                }
            }
            other => other,
        };
        let left = self.held(self.uncast(left), Kind::Integer);
        let right = self.held_unless_number(self.uncast(right));
        self.compute(Op::Binary(op, width), Kind::Integer, [left, right])
    }

    pub(in crate::quick) fn unary(&mut self, op: Unary, width: Width, value: Operand) -> Operand {
        use Kind::{Float, Integer};
        let (from, to) = match op {
            Unary::SquareRoot | Unary::Round(_) | Unary::ResizeFloat => (Float, Float),
            Unary::IntegerToFloat => (Integer, Float),
            Unary::FloatToInteger => (Float, Integer),
            _ => (Integer, Integer),
        };
        let value = self.held(value, from);
        self.compute(Op::Unary(op, width), to, [value])
    }

    /// Clears all but the lowest `bits` bits.
    pub(in crate::quick) fn truncate(&mut self, value: Operand, bits: u32) -> Operand {
        match value {
            _ if bits == 64 => value,
            Bits(number) => Bits(number & mask(bits)),
            _ => self.binary(Binary::And, Width::of(bits), value, Bits(mask(bits))),
        }
    }

    /// Fills all 64 bits with the sign of a narrower number.
    pub(in crate::quick) fn sign_extend(&mut self, value: Operand, bits: u32) -> Operand {
        let spare = u64::from(64 - bits);
        match (value, bits) {
            (_, 64) => value,
            (Bits(number), _) => Bits(((number << spare) as i64 >> spare) as u64),
            (_, 8 | 16 | 32) => self.unary(Unary::SignExtend(bits as u8), Width::W64, value),
            _ => {
                let at_top = self.word(Binary::ShiftLeft, value, Bits(spare));
                self.word(Binary::ShiftRightSigned, at_top, Bits(spare))
            }
        }
    }

    /// Extends the sign as far as an operation on `bits` bits looks.
    fn signed(&mut self, value: Operand, bits: u32) -> Operand {
        if bits == 32 { value } else { self.sign_extend(value, bits) }
    }

    /// An operation on integers of any width.
    pub(in crate::quick) fn integer(
        &mut self,
        op: Binary,
        bits: u32,
        mut left: Operand,
        mut right: Operand,
    ) -> Operand {
        use Binary::*;
        if (op, bits, right) == (Xor, 1, Bits(1)) {
            let is_false = self.is_true(left).negated();
            return self.truth(is_false);
        }
        if matches!(op, DivideSigned | RemainderSigned | ShiftRightSigned) {
            left = self.signed(left, bits);
        }
        if matches!(op, DivideSigned | RemainderSigned) {
            right = self.signed(right, bits);
        }
        let width = Width::of(bits);
        let result = self.binary(op, width, left, right);
        let stays_narrow = matches!(op, And | Or | Xor | ShiftRight | Divide | Remainder);
        if stays_narrow || bits == width.bits() { result } else { self.truncate(result, bits) }
    }

    pub(in crate::quick) fn compare(
        &mut self,
        mut relation: Relation,
        bits: u32,
        mut left: Operand,
        mut right: Operand,
    ) -> Condition {
        use Relation::*;
        if matches!(relation, Less | Greater) {
            left = self.signed(left, bits);
            right = self.signed(right, bits);
        }
        if matches!(left, Bits(_)) && relation != DifferenceOverflows {
            std::mem::swap(&mut left, &mut right);
            relation = match relation {
                Below => Above,
                Above => Below,
                Less => Greater,
                Greater => Less,
                symmetric => symmetric,
            };
        }
        if (relation, right) == (Equal, Operand::ZERO)
            && let Some(Made { op: Op::Binary(Binary::And, width), inputs: [left, right] }) =
                self.just_made(left)
        {
            return Condition { test: Test::new(NoCommonBits, width), left, right };
        }
        let left = self.held(self.uncast(left), Kind::Integer);
        let right = if relation == SumOverflows {
            // The encoder adds in its scratch register, and so has none for a constant.
            self.held(right, Kind::Integer)
        } else {
            self.held_unless_number(self.uncast(right))
        };
        Condition { test: Test::new(relation, Width::of(bits)), left, right }
    }

    /// `left` if it has that relation to `right`, and otherwise `right`: a minimum or maximum.
    pub(in crate::quick) fn extreme(
        &mut self,
        relation: Relation,
        bits: u32,
        left: Operand,
        right: Operand,
    ) -> Operand {
        let holds = self.compare(relation, bits, left, right);
        self.select(holds, Kind::Integer, left, right)
    }

    pub(in crate::quick) fn absolute(&mut self, bits: u32, value: Operand) -> Operand {
        let negated = self.integer(Binary::Subtract, bits, Operand::ZERO, value);
        let is_negative = self.compare(Relation::Less, bits, value, Operand::ZERO);
        self.select(is_negative, Kind::Integer, negated, value)
    }
}
