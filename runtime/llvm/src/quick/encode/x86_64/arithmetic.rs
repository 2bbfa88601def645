//! Operations on integers and floats.

use super::{Immediate, SCRATCH, X86_64};
use crate::quick::encode::machine::{Arithmetic, Source};
use crate::quick::lir::{Binary, Rounding, Unary, Width};
use crate::quick::registers::{RAX, RCX, RDX, Reg};

/// Assembles a shift. A count that is a variable has to be in `cl`.
macro_rules! shift {
    ($machine:ident, $width:expr; $op:ident $value:expr, $count:expr) => {
        match $count {
            Source::Number(count) => {
                let count = (count % u64::from($width.bits())) as i8;
                sized!($machine, $width; $op [$value], BYTE count)
            }
            Source::Register(count) => {
                $machine.copy_register(RCX, count);
                sized!($machine, $width; $op [$value], cl)
            }
        }
    };
}

impl X86_64<'_> {
    /// Uses an instruction whose output can be any register, if there is one.
    fn with_three_operands(
        &mut self,
        op: Binary,
        width: Width,
        to: Reg,
        left: Reg,
        right: Source,
    ) -> bool {
        let small = match Immediate::of(width, right) {
            Immediate::Byte(byte) => Some(byte.into()),
            Immediate::Word(word) => Some(word),
            _ => None,
        };
        match (op, right, small) {
            (Binary::And, Source::Number(0xff), _) => emit!(self; movzx Rd(to), Rb(left)),
            (Binary::And, Source::Number(0xffff), _) => emit!(self; movzx Rd(to), Rw(left)),
            (Binary::And, Source::Number(0xffff_ffff), _) => emit!(self; mov Rd(to), Rd(left)),
            (Binary::Multiply, _, Some(factor)) => {
                sized!(self, width; imul [to, left], DWORD factor)
            }
            (Binary::Add, _, Some(term)) if to != left => {
                sized!(self, width; lea [to], [Rq(left) + term])
            }
            (Binary::Add, Source::Register(right), _) if to != left => {
                sized!(self, width; lea [to], [Rq(left) + Rq(right) * 1]);
            }
            _ => return false,
        }
        true
    }

    /// Division and long multiplication, which use `rax` and `rdx`.
    fn in_accumulator(&mut self, op: Binary, width: Width, to: Reg, left: Reg, right: Source) {
        use Binary::*;
        let right = self.in_register(right);
        self.copy_register(RAX, left);
        match op {
            MultiplyHigh => emit!(self; mul Rq(right)),
            MultiplyHighSigned => emit!(self; imul Rq(right)),
            Divide | Remainder => {
                self.set(RDX, 0);
                sized!(self, width; div [right]);
            }
            _ if width == Width::W32 => emit!(self; cdq; idiv Rd(right)),
            _ => emit!(self; cqo; idiv Rq(right)),
        }
        self.copy_register(to, if matches!(op, Divide | DivideSigned) { RAX } else { RDX });
    }

    fn float_binary(&mut self, op: Binary, width: Width, to: Reg, right: Reg) {
        match op {
            Binary::FloatAdd => float!(self, width; addss | addsd Rx(to), Rx(right)),
            Binary::FloatSubtract => float!(self, width; subss | subsd Rx(to), Rx(right)),
            Binary::FloatMultiply => float!(self, width; mulss | mulsd Rx(to), Rx(right)),
            _ => float!(self, width; divss | divsd Rx(to), Rx(right)),
        }
    }

    /// These keep the rest of their output, so they would wait for whatever last wrote it.
    fn float_unary(&mut self, op: Unary, width: Width, to: Reg, from: Reg) {
        if to != from {
            emit!(self; xorps Rx(to), Rx(to));
        }
        match op {
            Unary::SquareRoot => float!(self, width; sqrtss | sqrtsd Rx(to), Rx(from)),
            Unary::IntegerToFloat => float!(self, width; cvtsi2ss | cvtsi2sd Rx(to), Rq(from)),
            Unary::Round(rounding) => {
                const IS_QUIET: i8 = 8;
                let mode = match rounding {
                    Rounding::NearestEven => 0,
                    Rounding::Down => 1,
                    Rounding::Up => 2,
                    Rounding::TowardZero => 3,
                    Rounding::Current => 4,
                };
                float!(self, width; roundss | roundsd Rx(to), Rx(from), mode | IS_QUIET);
            }
            _ => float!(self, width; cvtsd2ss | cvtss2sd Rx(to), Rx(from)),
        }
    }
}

impl Arithmetic for X86_64<'_> {
    fn binary(&mut self, op: Binary, width: Width, to: Reg, left: Reg, right: Source) {
        use Binary::*;
        if matches!(
            op,
            Divide | DivideSigned | Remainder | RemainderSigned | MultiplyHigh | MultiplyHighSigned
        ) {
            return self.in_accumulator(op, width, to, left, right);
        }
        if self.with_three_operands(op, width, to, left, right) {
            return;
        }
        self.copy_register(to, left);
        match op {
            Add => with_source!(self, width; add to, right),
            Subtract => with_source!(self, width; sub to, right),
            And => with_source!(self, width; and to, right),
            Or => with_source!(self, width; or to, right),
            Xor => with_source!(self, width; xor to, right),
            ShiftLeft => shift!(self, width; shl to, right),
            ShiftRight => shift!(self, width; shr to, right),
            ShiftRightSigned => shift!(self, width; sar to, right),
            RotateRight => shift!(self, width; ror to, right),
            Multiply => {
                let right = self.in_register(right);
                sized!(self, width; imul [to, right]);
            }
            _ => {
                let right = self.in_register(right);
                self.float_binary(op, width, to, right);
            }
        }
    }

    fn unary(&mut self, op: Unary, width: Width, to: Reg, from: Reg) {
        match op {
            Unary::SignExtend(8) => emit!(self; movsx Rq(to), Rb(from)),
            Unary::SignExtend(16) => emit!(self; movsx Rq(to), Rw(from)),
            Unary::SignExtend(_) => emit!(self; movsxd Rq(to), Rd(from)),
            // Of zero, these leave their output undefined.
            Unary::LeadingZeros => {
                self.set(SCRATCH, 63 ^ 64);
                emit!(self; bsr Rq(to), Rq(from); cmovz Rd(to), r11d; xor Rd(to), BYTE 63);
            }
            Unary::TrailingZeros => {
                self.set(SCRATCH, 64);
                emit!(self; bsf Rq(to), Rq(from); cmovz Rd(to), r11d);
            }
            Unary::SwapBytes => {
                self.copy_register(to, from);
                sized!(self, width; bswap [to]);
            }
            Unary::FloatToInteger => float!(self, width; cvttss2si | cvttsd2si Rq(to), Rx(from)),
            _ => self.float_unary(op, width, to, from),
        }
    }
}
