//! Functions, their instructions, and what the interpreter has seen at each.
//!
//! A frame is a window of registers: the closure, `this`, the parameters, then locals and
//! temporaries. A call's window starts at its `base`, where the result goes too. Every jump is
//! forwards except `LoopEnd`.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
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

    Class { to: Register, superclass: Option<Register>, declaration: &'static Declaration },
    /// Gives a class the closure of a method that has captures.
    Method { class: Register, closure: Register },
    Get { to: Register, object: Register, name: Name },
    Set { object: Register, name: Name, from: Register },
    GetSuper { to: Register, superclass: Register, this: Register, name: Name },

    /// Its elements are nil.
    List { to: Register, length: u32 },
    GetElement { to: Register, list: Register, index: Register },
    SetElement { list: Register, index: Register, from: Register },

    Throw { from: Register },
    /// Starts a handler. Whoever jumps here puts the thrown value in the register.
    Catch { thrown: Register },
    /// Before a `finally`, joins what has just been caught with its trace.
    KeepTrace { to: Register, thrown: Register },
    Rethrow { kept: Register },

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
            | Op::GetElement { to, .. }
            | Op::List { to, .. }
            | Op::KeepTrace { to, .. }
            | Op::GetSuper { to, .. } => Some(to),
            _ => None,
        }
    }

    /// The registers that it names as inputs, leaving out arguments and captures.
    pub fn operands(self) -> [Option<Register>; 3] {
        match self {
            Op::Move { from: only, .. }
            | Op::Negate { from: only, .. }
            | Op::Not { from: only, .. }
            | Op::Print { from: only }
            | Op::SetGlobal { from: only, .. }
            | Op::DefineGlobal { from: only, .. }
            | Op::NewCell { from: only, .. }
            | Op::GetCell { cell: only, .. }
            | Op::Class { superclass: Some(only), .. }
            | Op::Get { object: only, .. }
            | Op::Throw { from: only }
            | Op::Catch { thrown: only }
            | Op::KeepTrace { thrown: only, .. }
            | Op::Rethrow { kept: only }
            | Op::Call { base: only, .. }
            | Op::Return { from: only }
            | Op::Branch { condition: only, .. } => [Some(only), None, None],
            Op::Binary { left: first, right: second, .. }
            | Op::SetCell { cell: first, from: second }
            | Op::Method { class: first, closure: second }
            | Op::Set { object: first, from: second, .. }
            | Op::GetElement { list: first, index: second, .. }
            | Op::GetSuper { superclass: first, this: second, .. } => {
                [Some(first), Some(second), None]
            }
            Op::SetElement { list, index, from } => [list, index, from].map(Some),
            Op::GetCapture { .. } => [Some(CLOSURE), None, None],
            Op::FindClosure => [Some(CLOSURE), Some(THIS), None],
            Op::Invoke { base, .. } => [Some(base + THIS), None, None],
            Op::InvokeSuper { base, .. } => [Some(base), Some(base + THIS), None],
            _ => [None; 3],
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

/// A `class` statement.
pub struct Declaration {
    pub name: Name,
    pub methods: RefCell<Vec<&'static Function>>,
}

impl Declaration {
    pub fn new(name: Name) -> &'static Self {
        Box::leak(Box::new(Self { name, methods: RefCell::default() }))
    }
}

/// Something that has happened at an instruction.
#[derive(Clone, Copy)]
pub enum Event {
    /// The left operand, or what was copied or loaded, was a number.
    Number = 1,
    /// An operand or what was copied or loaded was not a number, or the argument of `length` was not a list.
    Other = 2,
    /// An operand was a built string.
    BuiltString = 4,
    Field = 8,
    Method = 16,
    /// A handler was reached.
    Caught = 32,
    /// The translator has found that a loop needs what this allocates to be real.
    EscapesInLoop = 64,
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

    pub fn all(&self) -> Vec<ShapeId> {
        self.0.iter().map_while(Cell::get).collect()
    }

    /// Whether there may have been others too.
    pub fn is_full(&self) -> bool {
        self.count() == self.0.len()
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
    /// How far on its handler is, if it is inside a `try`.
    pub handler: Option<NonZeroU32>,
    events: Cell<u8>,
    /// How often it has raised an error, or passed one on.
    pub errors: Cell<u8>,
    /// How often a condition was false, and true.
    pub outcomes: [Cell<u32>; 2],
    pub receivers: ShapesSeen,
    pub callees: ShapesSeen,
}

impl Instruction {
    pub fn new(op: Op, line: u32) -> Self {
        let (events, errors, outcomes, receivers, callees) = Default::default();
        Self { op, line, handler: None, events, errors, outcomes, receivers, callees }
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
        error.add_to_trace(self.code[pc].line, self.name);
    }

    /// Where a throw at `pc` is caught, and the register that gets its value.
    pub fn handler_of(&self, pc: usize) -> Option<(usize, Register)> {
        let handler = pc + self.code[pc].handler?.get() as usize;
        let Op::Catch { thrown } = self.code[handler].op else { unreachable!("it is a handler") };
        Some((handler, thrown))
    }
}
