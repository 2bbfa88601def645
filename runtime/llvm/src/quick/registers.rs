//! Each architecture's registers, and what C's convention does with them.

use super::lir::{Binary, Kind, Op};
use crate::Target;

/// General registers have the machine's numbers. Floating-point ones follow from 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reg(pub(super) u8);

impl Reg {
    pub(super) const COUNT: usize = 64;

    pub(super) const fn float(number: u8) -> Self {
        Self(32 + number)
    }

    pub(super) fn is_float(self) -> bool {
        self.0 >= 32
    }

    /// What instructions call it.
    pub(super) fn number(self) -> u8 {
        self.0 % 32
    }

    pub(super) fn index(self) -> usize {
        self.0.into()
    }
}

/// For the assembler's macros.
impl From<Reg> for u8 {
    fn from(register: Reg) -> Self {
        register.number()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RegSet(u64);

impl RegSet {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ALL: Self = Self(u64::MAX);

    const fn of(registers: &[Reg]) -> Self {
        match registers {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << first.0 | Self::of(rest).0),
        }
    }

    const fn span(first: Reg, last: Reg) -> Self {
        Self(u64::MAX << first.0 & u64::MAX >> (63 - last.0))
    }

    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) fn has(self, register: Reg) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub(super) fn add(&mut self, register: Reg) {
        self.0 |= 1 << register.0;
    }

    pub(super) fn remove(&mut self, register: Reg) {
        self.0 &= !(1 << register.0);
    }

    pub(super) fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    pub(super) fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || self.first().inspect(|&register| self.remove(register)))
    }
}

pub(super) struct Registers {
    pub(super) target: Target,
    /// Those that hold variables.
    integers: RegSet,
    floats: RegSet,
    /// Those among them that a call keeps.
    pub(super) preserved: RegSet,
    /// Those that some instructions insist on, and that are best left free.
    pub(super) special: RegSet,
    /// These hold nothing from one step to the next. The runtime's patches use the first too.
    pub(super) scratch: Reg,
    pub(super) float_scratch: Reg,
    pub(super) frame_pointer: Reg,
    pub(super) stack_pointer: Reg,

    pub(super) integer_arguments: &'static [Reg],
    pub(super) integer_results: &'static [Reg],
    /// Floats go in the first few of their registers.
    pub(super) float_arguments: u8,
    pub(super) float_results: u8,
    /// Where `sret` goes, if it is not a plain argument that the callee gives back.
    pub(super) result_address: Option<Reg>,
    /// Tells a variadic callee how many floats are in registers.
    pub(super) float_count: Option<Reg>,
    pub(super) nest: Reg,
    /// An indirect callee goes in the first of these that holds no argument.
    pub(super) callees: &'static [Reg],
}

pub(super) const RAX: Reg = Reg(0);
pub(super) const RCX: Reg = Reg(1);
pub(super) const RDX: Reg = Reg(2);

pub(super) const X86_64: Registers = {
    let [rbx, rsp, rbp, rsi, rdi] = [Reg(3), Reg(4), Reg(5), Reg(6), Reg(7)];
    let preserved = RegSet::of(&[rbx]).or(RegSet::span(Reg(12), Reg(15)));
    let special = RegSet::of(&[RAX, RCX, RDX]);
    Registers {
        target: Target::X86_64,
        integers: special.or(RegSet::of(&[rsi, rdi, Reg(8), Reg(9), Reg(10)])).or(preserved),
        floats: RegSet::span(Reg::float(0), Reg::float(14)),
        preserved,
        special,
        scratch: Reg(11),
        float_scratch: Reg::float(15),
        frame_pointer: rbp,
        stack_pointer: rsp,
        integer_arguments: &[Reg(7), Reg(6), RDX, RCX, Reg(8), Reg(9)],
        integer_results: &[RAX, RDX, RCX],
        float_arguments: 8,
        float_results: 2,
        result_address: None,
        float_count: Some(RAX),
        nest: Reg(10),
        callees: &[RAX, Reg(10)],
    }
};

pub(super) const AARCH64: Registers = {
    const ARGUMENTS: &[Reg] = &[Reg(0), Reg(1), Reg(2), Reg(3), Reg(4), Reg(5), Reg(6), Reg(7)];
    let preserved = RegSet::span(Reg(19), Reg(28));
    Registers {
        target: Target::Aarch64,
        integers: RegSet::span(Reg(0), Reg(15)).or(preserved),
        // Leaving out the eight that a callee must keep saves saving them.
        floats: RegSet::span(Reg::float(0), Reg::float(7))
            .or(RegSet::span(Reg::float(16), Reg::float(30))),
        preserved,
        special: RegSet::NONE,
        scratch: Reg(16),
        float_scratch: Reg::float(31),
        frame_pointer: Reg(29),
        stack_pointer: Reg(31),
        integer_arguments: ARGUMENTS,
        integer_results: ARGUMENTS,
        float_arguments: 8,
        float_results: 8,
        result_address: Some(Reg(8)),
        float_count: None,
        nest: Reg(if cfg!(any(feature = "llvm19", feature = "llvm20")) { 18 } else { 15 }),
        callees: &[Reg(9)],
    }
};

impl Registers {
    pub(super) fn of(target: Target) -> &'static Self {
        match target {
            Target::X86_64 => &X86_64,
            Target::Aarch64 => &AARCH64,
        }
    }

    pub(super) fn for_kind(&self, kind: Kind) -> RegSet {
        if kind == Kind::Float { self.floats } else { self.integers }
    }

    /// Those that the encoding of `op` overwrites. None of its operands may be in them.
    pub(super) fn used_by(&self, op: Op, has_constant_right: bool) -> RegSet {
        use Binary::*;
        match op {
            _ if self.target != Target::X86_64 => RegSet::NONE,
            Op::Binary(ShiftLeft | ShiftRight | ShiftRightSigned | RotateRight, _)
                if !has_constant_right =>
            {
                const { RegSet::of(&[RCX]) }
            }
            Op::Binary(Divide | DivideSigned | Remainder | RemainderSigned, _)
            | Op::Binary(MultiplyHigh | MultiplyHighSigned, _) => const { RegSet::of(&[RAX, RDX]) },
            Op::CompareExchange(_) => const { RegSet::of(&[RAX]) },
            _ => RegSet::NONE,
        }
    }

    /// Its number in stack maps and unwind tables.
    pub(super) fn dwarf(&self, register: Reg) -> u16 {
        let number = u16::from(register.number());
        match (self.target, register.is_float()) {
            (Target::X86_64, false) if number < 8 => [0, 2, 1, 3, 7, 6, 4, 5][register.index()],
            (Target::X86_64, true) => 17 + number,
            (Target::Aarch64, true) => 64 + number,
            (_, false) => number,
        }
    }
}
