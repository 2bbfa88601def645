//! Operations on integers and floats.

use super::{ADDRESS_SCRATCH, Aarch64, Immediate, as_pattern};
use crate::quick::encode::machine::{Arithmetic, Source};
use crate::quick::lir::{Binary, Rounding, Unary, Width};
use crate::quick::registers::Reg;

/// Assembles a logical instruction with a number that [`as_pattern`] has accepted.
macro_rules! with_pattern {
    ($machine:ident, $width:expr; $op:ident $to:expr, $left:expr, $pattern:expr) => {
        match $width {
            Width::W32 => emit!($machine; $op WSP($to), W($left), $pattern as u32),
            Width::W64 => emit!($machine; $op XSP($to), X($left), $pattern),
        }
    };
}

impl Aarch64<'_> {
    /// Uses an instruction that holds the number, if there is one.
    fn with_immediate(
        &mut self,
        op: Binary,
        width: Width,
        to: Reg,
        left: Reg,
        number: u64,
    ) -> bool {
        use Binary::*;
        let right = Source::Number(number);
        let count = (number % u64::from(width.bits())) as u32;
        match (op, Immediate::of(width, right), as_pattern(width, right)) {
            (Add, Some(Immediate::Plus(term)), _) | (Subtract, Some(Immediate::Minus(term)), _) => {
                with_number!(self, width; add [to, left], term);
            }
            (Add, Some(Immediate::Minus(term)), _) | (Subtract, Some(Immediate::Plus(term)), _) => {
                with_number!(self, width; sub [to, left], term);
            }
            (And, ..) if number == 0xffff_ffff => emit!(self; mov W(to), W(left)),
            (And, _, Some(pattern)) => with_pattern!(self, width; and to, left, pattern),
            (Or, _, Some(pattern)) => with_pattern!(self, width; orr to, left, pattern),
            (Xor, _, Some(pattern)) => with_pattern!(self, width; eor to, left, pattern),
            (ShiftLeft, ..) => sized!(self, width; lsl [to, left], count),
            (ShiftRight, ..) => sized!(self, width; lsr [to, left], count),
            (ShiftRightSigned, ..) => sized!(self, width; asr [to, left], count),
            (RotateRight, ..) => sized!(self, width; ror [to, left], count),
            _ => return false,
        }
        true
    }

    fn round(&mut self, rounding: Rounding, width: Width, to: Reg, from: Reg) {
        match rounding {
            Rounding::NearestEven => float!(self, width; frintn [to, from]),
            Rounding::Down => float!(self, width; frintm [to, from]),
            Rounding::Up => float!(self, width; frintp [to, from]),
            Rounding::TowardZero => float!(self, width; frintz [to, from]),
            Rounding::Current => float!(self, width; frinti [to, from]),
        }
    }
}

impl Arithmetic for Aarch64<'_> {
    fn binary(&mut self, op: Binary, width: Width, to: Reg, left: Reg, right: Source) {
        use Binary::*;
        if let Source::Number(number) = right
            && self.with_immediate(op, width, to, left, number)
        {
            return;
        }
        let right = self.in_register(right);
        match op {
            Add => sized!(self, width; add [to, left, right]),
            Subtract => sized!(self, width; sub [to, left, right]),
            Multiply => sized!(self, width; mul [to, left, right]),
            And => sized!(self, width; and [to, left, right]),
            Or => sized!(self, width; orr [to, left, right]),
            Xor => sized!(self, width; eor [to, left, right]),
            ShiftLeft => sized!(self, width; lsl [to, left, right]),
            ShiftRight => sized!(self, width; lsr [to, left, right]),
            ShiftRightSigned => sized!(self, width; asr [to, left, right]),
            RotateRight => sized!(self, width; ror [to, left, right]),
            Divide => sized!(self, width; udiv [to, left, right]),
            DivideSigned => sized!(self, width; sdiv [to, left, right]),
            Remainder | RemainderSigned => {
                let divide = if op == Remainder { Divide } else { DivideSigned };
                self.binary(divide, width, ADDRESS_SCRATCH, left, Source::Register(right));
                sized!(self, width; msub [to, ADDRESS_SCRATCH, right, left]);
            }
            MultiplyHigh => emit!(self; umulh X(to), X(left), X(right)),
            MultiplyHighSigned => emit!(self; smulh X(to), X(left), X(right)),
            FloatAdd => float!(self, width; fadd [to, left, right]),
            FloatSubtract => float!(self, width; fsub [to, left, right]),
            FloatMultiply => float!(self, width; fmul [to, left, right]),
            FloatDivide => float!(self, width; fdiv [to, left, right]),
        }
    }

    fn unary(&mut self, op: Unary, width: Width, to: Reg, from: Reg) {
        match (op, width) {
            (Unary::SignExtend(8), _) => emit!(self; sxtb X(to), W(from)),
            (Unary::SignExtend(16), _) => emit!(self; sxth X(to), W(from)),
            (Unary::SignExtend(_), _) => emit!(self; sxtw X(to), W(from)),
            (Unary::LeadingZeros, _) => emit!(self; clz X(to), X(from)),
            (Unary::TrailingZeros, _) => emit!(self; rbit X(to), X(from); clz X(to), X(to)),
            (Unary::SwapBytes, _) => sized!(self, width; rev [to, from]),
            (Unary::SquareRoot, _) => float!(self, width; fsqrt [to, from]),
            (Unary::Round(rounding), _) => self.round(rounding, width, to, from),
            (Unary::IntegerToFloat, _) => float!(self, width; scvtf [to], X(from)),
            (Unary::FloatToInteger, Width::W32) => emit!(self; fcvtzs X(to), S(from)),
            (Unary::FloatToInteger, Width::W64) => emit!(self; fcvtzs X(to), D(from)),
            (Unary::ResizeFloat, Width::W32) => emit!(self; fcvt S(to), D(from)),
            (Unary::ResizeFloat, Width::W64) => emit!(self; fcvt D(to), S(from)),
        }
    }
}
