//! x86-64, with nothing beyond SSE2 but rounding. The scratch registers are `r11` and `xmm15`.

/// Assembles instructions.
macro_rules! emit {
    ($machine:ident; $($code:tt)*) => {{
        #[allow(unused_imports, reason = "the assembler calls its methods")]
        use dynasmrt::DynasmApi;
        dynasmrt::dynasm!($machine.0; .arch x64; $($code)*);
    }};
}

/// Assembles an instruction whose first operands are general registers of some width.
macro_rules! sized {
    ($machine:ident, $width:expr; $op:ident [$($register:expr),*] $($rest:tt)*) => {
        match $width {
            Width::W32 => emit!($machine; $op $(Rd($register)),* $($rest)*),
            Width::W64 => emit!($machine; $op $(Rq($register)),* $($rest)*),
        }
    };
}

/// Assembles the first instruction for `float` or the second for `double`.
macro_rules! float {
    ($machine:ident, $width:expr; $single:ident | $double:ident $($operands:tt)*) => {
        match $width {
            Width::W32 => emit!($machine; $single $($operands)*),
            Width::W64 => emit!($machine; $double $($operands)*),
        }
    };
}

/// Assembles an instruction that takes a register and then a [`Source`].
macro_rules! with_source {
    ($machine:ident, $width:expr; $op:ident $left:expr, $right:expr) => {
        match Immediate::of($width, $right) {
            Immediate::Byte(byte) => sized!($machine, $width; $op [$left], BYTE byte.into()),
            Immediate::Word(word) => sized!($machine, $width; $op [$left], DWORD word),
            Immediate::None(right) => sized!($machine, $width; $op [$left, right]),
            Immediate::Wide(number) => {
                emit!($machine; $op Rq($left), [rip + 0]);
                $machine.0.link_constant(number);
            }
        }
    };
}

mod arithmetic;
mod control;
mod frames;
mod moves;

use super::assembler::Assembler;
use super::machine::{Machine, Source};
use crate::quick::lir::Width;
use crate::quick::registers::{self, Reg};

const SCRATCH: Reg = registers::X86_64.scratch;
const FLOAT_SCRATCH: Reg = registers::X86_64.float_scratch;
const FRAME_POINTER: Reg = registers::X86_64.frame_pointer;
const STACK_POINTER: Reg = registers::X86_64.stack_pointer;

pub(super) struct X86_64<'a>(pub(super) Assembler<'a>);

impl<'a> Machine<'a> for X86_64<'a> {
    fn assembler(&mut self) -> &mut Assembler<'a> {
        &mut self.0
    }
}

enum Immediate {
    Byte(i8),
    Word(i32),
    /// No instruction can hold it.
    Wide(u64),
    None(Reg),
}

impl Immediate {
    fn of(width: Width, source: Source) -> Self {
        let number = match (source, width) {
            (Source::Register(register), _) => return Self::None(register),
            (Source::Number(number), Width::W32) => i64::from(number as i32),
            (Source::Number(number), Width::W64) => number as i64,
        };
        match (i8::try_from(number), i32::try_from(number)) {
            (Ok(byte), _) => Self::Byte(byte),
            (_, Ok(word)) => Self::Word(word),
            _ => Self::Wide(number as u64),
        }
    }
}

impl X86_64<'_> {
    fn in_register(&mut self, source: Source) -> Reg {
        match source {
            Source::Register(register) => register,
            Source::Number(number) => {
                self.set(SCRATCH, number);
                SCRATCH
            }
        }
    }
}
