//! AArch64, with nothing beyond ARMv8.0. The scratch registers are `x16`, `x17` and `v31`.

/// Assembles instructions.
macro_rules! emit {
    ($machine:ident; $($code:tt)*) => {{
        #[allow(unused_imports, reason = "the assembler calls its methods")]
        use dynasmrt::DynasmApi;
        dynasmrt::dynasm!($machine.0; .arch aarch64; $($code)*);
    }};
}

/// Assembles an instruction whose first operands are general registers of some width.
macro_rules! sized {
    ($machine:ident, $width:expr; $op:ident [$($register:expr),*] $($rest:tt)*) => {
        match $width {
            Width::W32 => emit!($machine; $op $(W($register)),* $($rest)*),
            Width::W64 => emit!($machine; $op $(X($register)),* $($rest)*),
        }
    };
}

/// The same, for floating-point registers.
macro_rules! float {
    ($machine:ident, $width:expr; $op:ident [$($register:expr),*] $($rest:tt)*) => {
        match $width {
            Width::W32 => emit!($machine; $op $(S($register)),* $($rest)*),
            Width::W64 => emit!($machine; $op $(D($register)),* $($rest)*),
        }
    };
}

/// The same, for an instruction whose last operand is a 12-bit number.
macro_rules! with_number {
    ($machine:ident, $width:expr; $op:ident [$($register:expr),*], $number:expr) => {
        match $width {
            Width::W32 => emit!($machine; $op $(WSP($register)),*, $number),
            Width::W64 => emit!($machine; $op $(XSP($register)),*, $number),
        }
    };
}

mod arithmetic;
mod control;
mod frames;
mod moves;

use dynasmrt::aarch64::{encode_logical_immediate_32bit, encode_logical_immediate_64bit};

use super::assembler::Assembler;
use super::machine::{Machine, Source};
use crate::quick::lir::Width;
use crate::quick::registers::{self, Reg};

const SCRATCH: Reg = registers::AARCH64.scratch;
/// For what an address needs, so that the first can hold a value meanwhile.
const ADDRESS_SCRATCH: Reg = Reg(17);
const FRAME_POINTER: Reg = registers::AARCH64.frame_pointer;
const LINK: Reg = Reg(30);
/// Each instruction takes this number for one or the other.
const STACK_POINTER: Reg = registers::AARCH64.stack_pointer;
const ZERO: Reg = Reg(31);

pub(super) struct Aarch64<'a>(pub(super) Assembler<'a>);

impl<'a> Machine<'a> for Aarch64<'a> {
    fn assembler(&mut self) -> &mut Assembler<'a> {
        &mut self.0
    }
}

/// A number that an addition or a subtraction can hold.
enum Immediate {
    Plus(u32),
    Minus(u32),
}

impl Immediate {
    fn of(width: Width, source: Source) -> Option<Self> {
        let Source::Number(number) = source else { return None };
        match if width == Width::W32 { i64::from(number as i32) } else { number as i64 } {
            number @ 0..4096 => Some(Self::Plus(number as u32)),
            number @ -4095..0 => Some(Self::Minus(-number as u32)),
            _ => None,
        }
    }
}

/// The number, if a logical instruction can hold it.
fn as_pattern(width: Width, source: Source) -> Option<u64> {
    let Source::Number(number) = source else { return None };
    let encoding = match width {
        Width::W32 => encode_logical_immediate_32bit(number as u32),
        Width::W64 => encode_logical_immediate_64bit(number),
    };
    encoding.map(|_| number)
}

impl Aarch64<'_> {
    fn in_register(&mut self, source: Source) -> Reg {
        match source {
            Source::Register(register) => register,
            Source::Number(0) => ZERO,
            Source::Number(number) => {
                self.set(SCRATCH, number);
                SCRATCH
            }
        }
    }
}
