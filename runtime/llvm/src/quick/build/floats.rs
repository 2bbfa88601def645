//! Comparison and conversion of floats, and what is done with their bits.

use super::{Builder, Condition, mask};
use crate::quick::lir::Binary::{self, *};
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Kind, Relation, Test, Unary, Width};

fn sign_bit(width: Width) -> u64 {
    1 << (width.bits() - 1)
}

fn constant(width: Width, value: f64) -> u64 {
    match width {
        Width::W32 => (value as f32).to_bits().into(),
        Width::W64 => value.to_bits(),
    }
}

fn power_of_two(exponent: u32) -> f64 {
    (1_u128 << exponent) as f64
}

impl Builder {
    pub(in crate::quick) fn compare_floats(
        &mut self,
        relation: Relation,
        width: Width,
        left: Operand,
        right: Operand,
    ) -> Condition {
        let [left, right] = [left, right].map(|it| self.held(it, Kind::Float));
        Condition { test: Test::new(relation, width), left, right }
    }

    /// The upper half of a register that holds a `float` is unspecified.
    pub(in crate::quick) fn bits_of(&mut self, width: Width, float: Operand) -> Operand {
        let bits = self.cast(float, Kind::Integer);
        self.truncate(bits, width.bits())
    }

    fn with_bits(&mut self, op: Binary, width: Width, float: Operand, other: Operand) -> Operand {
        let bits = self.cast(float, Kind::Integer);
        let changed = self.binary(op, width, bits, other);
        self.cast(changed, Kind::Float)
    }

    pub(in crate::quick) fn negate_float(&mut self, width: Width, value: Operand) -> Operand {
        self.with_bits(Xor, width, value, Bits(sign_bit(width)))
    }

    pub(in crate::quick) fn absolute_float(&mut self, width: Width, value: Operand) -> Operand {
        self.with_bits(And, width, value, Bits(sign_bit(width) - 1))
    }

    pub(in crate::quick) fn copy_sign(
        &mut self,
        width: Width,
        to: Operand,
        from: Operand,
    ) -> Operand {
        let magnitude = self.absolute_float(width, to);
        let bits = self.cast(from, Kind::Integer);
        let sign = self.binary(And, width, bits, Bits(sign_bit(width)));
        self.with_bits(Or, width, magnitude, sign)
    }

    /// The greater or lesser of two floats, with -0 below +0. A NaN wins only if `keeps_nan`.
    pub(in crate::quick) fn extreme_float(
        &mut self,
        is_maximum: bool,
        keeps_nan: bool,
        width: Width,
        [left, right]: [Operand; 2],
    ) -> Operand {
        let (high, low) = if is_maximum { (left, right) } else { (right, left) };
        let left_wins = self.compare_floats(Relation::FloatGreater, width, high, low);
        let winner = self.select(left_wins, Kind::Float, left, right);

        let right_bits = self.cast(right, Kind::Integer);
        let merged = self.with_bits(if is_maximum { And } else { Or }, width, left, right_bits);
        let are_equal = self.compare_floats(Relation::FloatEqual, width, left, right);
        let winner = self.select(are_equal, Kind::Float, merged, winner);

        // So far a NaN on either side has given `right`.
        let suspect = if keeps_nan { left } else { right };
        let is_nan = self.compare_floats(Relation::FloatUnordered, width, suspect, suspect);
        self.select(is_nan, Kind::Float, left, winner)
    }

    /// `classes` has a bit for each of IEEE 754's ten, in the order of `llvm.is.fpclass`.
    pub(in crate::quick) fn is_in_class(
        &mut self,
        width: Width,
        value: Operand,
        classes: u64,
    ) -> Operand {
        let infinity = constant(width, f64::INFINITY);
        let least_normal = infinity & infinity.wrapping_neg();
        let least_quiet = infinity | least_normal >> 1;
        let sign = sign_bit(width);
        // Each is a range of bit patterns: zero, subnormal, normal, infinite, signalling, quiet.
        let bounds = [0, 1, least_normal, infinity, infinity + 1, least_quiet, sign];
        let positive = [6, 7, 8, 9, 0, 1];
        let negative = [5, 4, 3, 2, 0, 1];
        let bits = self.bits_of(width, value);
        let mut result = Operand::ZERO;
        for (sign, class_bits) in [(0, positive), (sign, negative)] {
            for (range, class) in bounds.windows(2).zip(class_bits) {
                if classes >> class & 1 != 0 {
                    let above = self.word(Subtract, bits, Bits(sign + range[0]));
                    let is_in = self.compare(Relation::Below, 64, above, Bits(range[1] - range[0]));
                    let is_in = self.truth(is_in);
                    result = self.word(Or, result, is_in);
                }
            }
        }
        result
    }

    pub(in crate::quick) fn integer_to_float(
        &mut self,
        is_signed: bool,
        bits: u32,
        width: Width,
        value: Operand,
    ) -> Operand {
        let value = if is_signed { self.sign_extend(value, bits) } else { value };
        let direct = self.unary(Unary::IntegerToFloat, width, value);
        if is_signed || bits < 64 {
            return direct;
        }
        // Halve it, keeping the lost bit so that it rounds the same way.
        let half = self.word(ShiftRight, value, Bits(1));
        let lost = self.word(And, value, Bits(1));
        let half = self.word(Or, half, lost);
        let half = self.unary(Unary::IntegerToFloat, width, half);
        let doubled = self.binary(FloatAdd, width, half, half);
        let is_large = self.compare(Relation::Less, 64, value, Operand::ZERO);
        self.select(is_large, Kind::Float, doubled, direct)
    }

    pub(in crate::quick) fn float_to_integer(
        &mut self,
        is_signed: bool,
        bits: u32,
        width: Width,
        value: Operand,
    ) -> Operand {
        let direct = self.unary(Unary::FloatToInteger, width, value);
        if is_signed || bits < 64 {
            return self.truncate(direct, bits);
        }
        let top = Bits(constant(width, power_of_two(63)));
        let reduced = self.binary(FloatSubtract, width, value, top);
        let reduced = self.unary(Unary::FloatToInteger, width, reduced);
        let restored = self.word(Xor, reduced, Bits(1 << 63));
        let is_large = self.compare_floats(Relation::FloatAtLeast, width, value, top);
        self.select(is_large, Kind::Integer, restored, direct)
    }

    /// Gives the nearest integer that there is, and zero for a NaN.
    pub(in crate::quick) fn float_to_integer_saturating(
        &mut self,
        is_signed: bool,
        bits: u32,
        width: Width,
        value: Operand,
    ) -> Operand {
        let (floor, ceiling, least, greatest) = if is_signed {
            (-power_of_two(bits - 1), power_of_two(bits - 1), 1 << (bits - 1), mask(bits) >> 1)
        } else {
            (0.0, power_of_two(bits), 0, mask(bits))
        };
        let mut result = self.float_to_integer(is_signed, bits, width, value);
        for (relation, left, right, limit) in [
            (Relation::FloatAtLeast, value, Bits(constant(width, ceiling)), greatest),
            (Relation::FloatAtLeast, Bits(constant(width, floor)), value, least),
            (Relation::FloatUnordered, value, value, 0),
        ] {
            let is_outside = self.compare_floats(relation, width, left, right);
            result = self.select(is_outside, Kind::Integer, Bits(limit), result);
        }
        result
    }
}
