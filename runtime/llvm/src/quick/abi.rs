//! Where C's convention puts arguments and results. Callers and callees both ask here.

use smallvec::SmallVec;

use super::build::Scalar;
use super::decline;
use super::lir::{Kind, MAX_AREA_BYTES};
use super::registers::{Reg, Registers};
use crate::Target;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) enum Home {
    Register(Reg),
    /// At this offset among the stack arguments.
    Stack(u32),
}

pub(super) type Homes = SmallVec<[Home; 2]>;

/// Counts the places that the arguments so far have taken.
pub(super) struct Arguments {
    registers: &'static Registers,
    pub(super) integers: usize,
    pub(super) floats: u8,
    pub(super) stack_bytes: u32,
}

impl Arguments {
    pub(super) fn new(registers: &'static Registers) -> Self {
        Self { registers, integers: 0, floats: 0, stack_bytes: 0 }
    }

    fn registers_left(&self, kind: Kind) -> usize {
        match kind {
            Kind::Float => usize::from(self.registers.float_arguments - self.floats),
            _ => self.registers.integer_arguments.len() - self.integers,
        }
    }

    pub(super) fn scalar(&mut self, kind: Kind) -> Result<Home> {
        if self.registers_left(kind) == 0 {
            return Ok(Home::Stack(self.bytes(8, 8)?));
        }
        if kind == Kind::Float {
            self.floats += 1;
            return Ok(Home::Register(Reg::float(self.floats - 1)));
        }
        self.integers += 1;
        Ok(Home::Register(self.registers.integer_arguments[self.integers - 1]))
    }

    /// Where the address goes at which the callee is to leave its result.
    pub(super) fn result_address(&mut self) -> Result<Home> {
        match self.registers.result_address {
            Some(register) => Ok(Home::Register(register)),
            None => self.scalar(Kind::Integer),
        }
    }

    /// Takes room on the stack, and gives its offset.
    pub(super) fn bytes(&mut self, size: u64, alignment: u32) -> Result<u32> {
        let offset = self.stack_bytes.next_multiple_of(alignment.max(8));
        if size.saturating_add(offset.into()) > MAX_AREA_BYTES.into() {
            decline!("over {MAX_AREA_BYTES} bytes of arguments");
        }
        self.stack_bytes = (offset + size as u32).next_multiple_of(8);
        Ok(offset)
    }

    /// The parts of one argument.
    pub(super) fn parts(&mut self, parts: &[Scalar], is_array: bool) -> Result<Homes> {
        let Some(&first) = parts.first() else { return Ok(Homes::new()) };
        // AArch64 never splits an array of words or floats between registers and the stack.
        let is_alike =
            |part: &Scalar| part.bits == first.bits && part.is_float() == first.is_float();
        let stays_whole = self.registers.target == Target::Aarch64
            && is_array
            && (first.bits > 32 || first.is_float())
            && parts.iter().all(is_alike);
        if !stays_whole || parts.len() <= self.registers_left(first.kind) {
            return parts.iter().map(|part| self.scalar(part.kind)).collect();
        }
        while self.registers_left(first.kind) > 0 {
            self.scalar(first.kind)?;
        }
        let size = first.width().bits() / 8;
        let start = self.bytes(parts.len() as u64 * u64::from(size), 8)?;
        Ok((0..parts.len() as u32).map(|index| Home::Stack(start + index * size)).collect())
    }
}

/// A register for each part of a result, unless it goes in memory that the caller provides.
pub(super) fn results(
    registers: &Registers,
    parts: &[Scalar],
    is_array: bool,
) -> Result<Option<SmallVec<[Reg; 2]>>> {
    let mut integers = registers.integer_results.iter().copied();
    let mut floats = (0..registers.float_results).map(Reg::float);
    let next = |part: &Scalar| if part.is_float() { floats.next() } else { integers.next() };
    if let Some(found) = parts.iter().map(next).collect() {
        return Ok(Some(found));
    }
    let float_count = parts.iter().filter(|part| part.is_float()).count();
    match registers.target {
        // LLVM goes on with the two registers of the x87.
        Target::X86_64 if (3..=4).contains(&float_count) => {
            decline!("a result of three or four floats")
        }
        Target::Aarch64 if is_array => decline!("a result that is so long an array"),
        _ => Ok(None),
    }
}
