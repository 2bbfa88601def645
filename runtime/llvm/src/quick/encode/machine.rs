//! What each architecture provides. An output `to` may be the register of the first input.

use super::assembler::Assembler;
use crate::quick::allocate::{Label, Place};
use crate::quick::lir::{Access, Binary, Callee, Pointer, Test, Unary, Width};
use crate::quick::registers::Reg;

/// An input that is a register or a number.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(Reg),
    Number(u64),
}

/// What a load or store touches.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    /// A register or a constant.
    pub(super) base: Place,
    pub(super) index: Option<Reg>,
    pub(super) access: Access,
}

#[derive(Clone, Copy)]
pub(super) struct Comparison {
    pub(super) test: Test,
    pub(super) left: Reg,
    pub(super) right: Source,
}

pub(super) trait Machine<'a>: Moves + Arithmetic + Control + Frames {
    fn assembler(&mut self) -> &mut Assembler<'a>;
}

pub(super) trait Moves {
    fn copy(&mut self, to: Place, from: Place);
    fn load(&mut self, to: Reg, from: Memory);
    fn store(&mut self, value: Source, to: Memory);
    /// The inputs are the address, what is expected there, and what is to be put there.
    fn compare_exchange(&mut self, bytes: u8, found: Reg, inputs: [Reg; 3]);
    fn fence(&mut self, is_full: bool);
}

pub(super) trait Arithmetic {
    fn binary(&mut self, op: Binary, width: Width, to: Reg, left: Reg, right: Source);
    fn unary(&mut self, op: Unary, width: Width, to: Reg, from: Reg);
}

pub(super) trait Control {
    fn truth(&mut self, to: Reg, comparison: Comparison);
    fn select(&mut self, to: Reg, no: Reg, yes: Reg, comparison: Comparison);
    fn branch(&mut self, comparison: Comparison, to: Label);
    fn jump(&mut self, to: Label);
    /// The table follows at once, and has the distance from its start to each target.
    fn jump_by_table(&mut self, table: Label, index: Reg, temporary: Reg);
    fn call(&mut self, callee: Callee);
    fn trap(&mut self);
    fn breakpoint(&mut self);
}

pub(super) trait Frames {
    fn prologue(&mut self);
    fn clear_roots(&mut self);
    /// Takes the frame down, and then returns or jumps to `callee`.
    fn leave(&mut self, callee: Option<Callee>);
    fn allocate(&mut self, to: Reg, bytes: Reg);
    fn set_stack_pointer(&mut self, address: Reg);
    fn read(&mut self, to: Reg, pointer: Pointer);
}
