//! Functions, their instructions, and what the interpreter has seen at each.
//!
//! A frame is a window of registers: the closure, `this`, the parameters, then locals and
//! temporaries. A call's window starts at its `base`, where the result goes too. Every jump is
//! forwards except `LoopEnd`.

use std::cell::Cell;
use std::ops::Range;

use crate::error::Error;
use crate::global::Global;
use crate::heap::ShapeId;
use crate::names::Name;
use crate::tiers::Tiers;
use crate::value::Value;

pub type Register = u16;

pub const CLOSURE: Register = 0;
pub const THIS: Register = 1;
pub const FIRST_PARAMETER: Register = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Less,
    Greater,
    Equal,
}

impl Operator {
    #[inline]
    pub fn apply(self, left: f64, right: f64) -> Value {
        match self {
            Self::Add => (left + right).into(),
            Self::Subtract => (left - right).into(),
            Self::Multiply => (left * right).into(),
            Self::Divide => (left / right).into(),
            Self::Less => (left < right).into(),
            Self::Greater => (left > right).into(),
            Self::Equal => (left == right).into(),
        }
    }
}

#[rustfmt::skip]
#[derive(Clone, Copy)]
pub enum Op {
    Constant { to: Register, value: Value },
    Move { to: Register, from: Register },
    Binary { operator: Operator, to: Register, left: Register, right: Register },
    Negate { to: Register, from: Register },
    Not { to: Register, from: Register },
    Print { from: Register },

    GetGlobal { to: Register, global: &'static Global },
    SetGlobal { global: &'static Global, from: Register },
    DefineGlobal { global: &'static Global, from: Register },
    /// Closures copy what they capture. A variable that is also assigned lives in a cell.
    GetCapture { to: Register, index: u16 },
    NewCell { to: Register, from: Register },
    GetCell { to: Register, cell: Register },
    SetCell { cell: Register, from: Register },
    Closure { to: Register, function: &'static Function },
    /// A method cache passes no closure, so a method that has captures starts by finding its own.
    FindClosure,

    Class { to: Register, name: Name },
    Inherit { class: Register, superclass: Register },
    Method { class: Register, closure: Register },
    Get { to: Register, object: Register, name: Name },
    Set { object: Register, name: Name, from: Register },
    GetSuper { to: Register, superclass: Register, this: Register, name: Name },

    /// The callee is in `base`.
    Call { base: Register, count: u8 },
    /// The receiver is in `base + THIS`.
    Invoke { base: Register, count: u8, name: Name },
    /// The superclass is in `base`, and the receiver in `base + THIS`.
    InvokeSuper { base: Register, count: u8, name: Name },
    Return { from: Register },

    Jump { distance: u32 },
    Branch { condition: Register, when: bool, distance: u32 },
    LoopStart { length: u32 },
    LoopEnd { length: u32 },
}

impl Op {
    /// The register that it writes.
    pub fn destination(mut self) -> Option<Register> {
        match self {
            Op::Call { base, .. } | Op::Invoke { base, .. } | Op::InvokeSuper { base, .. } => {
                Some(base)
            }
            Op::FindClosure => Some(CLOSURE),
            _ => self.free_destination().copied(),
        }
    }

    /// The register that it writes, if that could be any other.
    pub fn free_destination(&mut self) -> Option<&mut Register> {
        match self {
            Op::Constant { to, .. }
            | Op::Move { to, .. }
            | Op::Binary { to, .. }
            | Op::Negate { to, .. }
            | Op::Not { to, .. }
            | Op::GetGlobal { to, .. }
            | Op::GetCapture { to, .. }
            | Op::NewCell { to, .. }
            | Op::GetCell { to, .. }
            | Op::Closure { to, .. }
            | Op::Class { to, .. }
            | Op::Get { to, .. }
            | Op::GetSuper { to, .. } => Some(to),
            _ => None,
        }
    }

    /// The registers that it names as inputs, leaving out arguments and captures.
    pub fn operands(self) -> [Option<Register>; 2] {
        match self {
            Op::Move { from: only, .. }
            | Op::Negate { from: only, .. }
            | Op::Not { from: only, .. }
            | Op::Print { from: only }
            | Op::SetGlobal { from: only, .. }
            | Op::DefineGlobal { from: only, .. }
            | Op::NewCell { from: only, .. }
            | Op::GetCell { cell: only, .. }
            | Op::Get { object: only, .. }
            | Op::Call { base: only, .. }
            | Op::Return { from: only }
            | Op::Branch { condition: only, .. } => [Some(only), None],
            Op::Binary { left: first, right: second, .. }
            | Op::SetCell { cell: first, from: second }
            | Op::Inherit { class: first, superclass: second }
            | Op::Method { class: first, closure: second }
            | Op::Set { object: first, from: second, .. }
            | Op::GetSuper { superclass: first, this: second, .. } => [Some(first), Some(second)],
            Op::GetCapture { .. } => [Some(CLOSURE), None],
            Op::FindClosure => [Some(CLOSURE), Some(THIS)],
            Op::Invoke { base, .. } => [Some(base + THIS), None],
            Op::InvokeSuper { base, .. } => [Some(base), Some(base + THIS)],
            _ => [None, None],
        }
    }

    /// The registers of a call's arguments.
    pub fn arguments(self) -> Range<Register> {
        match self {
            Op::Call { base, count }
            | Op::Invoke { base, count, .. }
            | Op::InvokeSuper { base, count, .. } => {
                base + FIRST_PARAMETER..base + FIRST_PARAMETER + Register::from(count)
            }
            _ => 0..0,
        }
    }
}

/// Something that has happened at an instruction.
#[derive(Clone, Copy)]
pub enum Event {
    /// The left operand was a number.
    Number = 1,
    /// An operand was not a number.
    Other = 2,
    Field = 4,
    Method = 8,
}

/// The first few shapes that one operand has had.
#[derive(Default)]
pub struct ShapesSeen([Cell<Option<ShapeId>>; 6]);

impl ShapesSeen {
    #[inline]
    pub fn note(&self, shape: ShapeId) {
        let own = self.0.iter().find(|seen| seen.get().is_none_or(|seen| seen == shape));
        own.inspect(|own| own.set(Some(shape)));
    }

    /// Those that are `wanted`, if there has been more than one.
    pub fn among_several(&self, wanted: impl Fn(ShapeId) -> bool) -> Vec<ShapeId> {
        self.0.iter().map_while(Cell::get).filter(|&it| self.count() > 1 && wanted(it)).collect()
    }

    pub fn count(&self) -> usize {
        self.0.iter().map_while(Cell::get).count()
    }

    pub fn only(&self) -> Option<ShapeId> {
        self.0[0].get().filter(|_| self.count() == 1)
    }
}

pub struct Instruction {
    pub op: Op,
    pub line: u32,
    events: Cell<u8>,
    /// How often a condition was false, and true.
    pub outcomes: [Cell<u32>; 2],
    pub receivers: ShapesSeen,
    pub callees: ShapesSeen,
}

impl Instruction {
    pub fn new(op: Op, line: u32) -> Self {
        let (events, outcomes, receivers, callees) = Default::default();
        Self { op, line, events, outcomes, receivers, callees }
    }

    #[inline]
    pub fn note(&self, event: Event) {
        self.events.set(self.events.get() | event as u8);
    }

    pub fn has_seen(&self, event: Event) -> bool {
        self.events.get() & event as u8 != 0
    }
}

/// Where a new closure gets a captured value, in the function that makes it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    Local(Register),
    Outer(u16),
}

/// A function's code. It is never freed, so compiled code can hold its address.
pub struct Function {
    /// Its index among all functions.
    pub id: u32,
    /// The script has none.
    pub name: Option<Name>,
    pub arity: u8,
    pub registers: usize,
    pub code: Vec<Instruction>,
    pub captures: Vec<Capture>,
    /// The fields that it assigns to `this`, from which a class sizes its instances.
    pub fields: Vec<Name>,
    pub closure_shape: ShapeId,
    pub bound_shape: ShapeId,
    pub tiers: Tiers,
}

impl Function {
    pub fn add_to_trace(&self, error: &mut Error, pc: usize) {
        error.add_to_trace(self.code[pc].line, self.name.map(Name::text));
    }
}
