//! The tier's own form of a function: dense arrays of operations that both machines have.
//!
//! An integer narrower than 64 bits is kept zero-extended, so machines know only two widths. A
//! variable is assigned once, unless it stands for an `alloca`. Phis are copies on edges.

mod lists;
mod ops;

pub(super) use lists::Lists;
pub(super) use ops::{Access, Binary, Op, Pointer, Relation, Rounding, Test, Unary, Width};

use std::ops::Range;

use super::registers::Reg;
use crate::table::Entry;

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(super) struct $name(pub(super) u32);

        impl $name {
            pub(super) fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

numbers! {
    /// A value that fits one register.
    Var,
    /// The entry is the first.
    BlockId,
    /// An address that the linker knows.
    SymbolId
}

/// What a variable holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An integer, or a pointer that the collector ignores.
    Integer,
    Float,
    Reference,
}

/// A part of the frame that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Area {
    /// The arguments that the caller put on the stack.
    Incoming,
    /// The words that every safepoint lists.
    Roots,
    Locals,
    /// The stack arguments of the next call.
    Outgoing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operand {
    Var(Var),
    Bits(u64),
    Symbol(SymbolId, i32),
    Frame(Area, i32),
}

impl Operand {
    pub(super) const ZERO: Self = Self::Bits(0);

    pub(super) fn var(self) -> Option<Var> {
        match self {
            Self::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The constant that is this many bytes further on, if there is one.
    pub(super) fn plus(self, bytes: i64) -> Option<Self> {
        let sum = |offset: i32| i32::try_from(bytes.checked_add(offset.into())?).ok();
        match self {
            Self::Var(_) => None,
            Self::Bits(bits) => Some(Self::Bits(bits.wrapping_add_signed(bytes))),
            Self::Symbol(symbol, offset) => Some(Self::Symbol(symbol, sum(offset)?)),
            Self::Frame(area, offset) => {
                // The bound leaves room to add the area's own place in the frame.
                let offset = sum(offset).filter(|sum| sum.unsigned_abs() <= MAX_AREA_BYTES)?;
                Some(Self::Frame(area, offset))
            }
        }
    }
}

/// The most bytes in one area of a frame.
pub(super) const MAX_AREA_BYTES: u32 = 1 << 28;

/// Where an operation wants a variable. Only a fixed register makes a constant move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Register,
    Fixed(Reg),
    Memory,
    Anywhere,
}

/// An input or output of an instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Port {
    pub(super) operand: Operand,
    pub(super) need: Need,
}

impl Port {
    pub(super) fn new(operand: Operand, need: Need) -> Self {
        Self { operand, need }
    }

    pub(super) fn register(operand: Operand) -> Self {
        Self::new(operand, Need::Register)
    }

    pub(super) fn fixed(operand: Operand, register: Reg) -> Self {
        Self::new(operand, Need::Fixed(register))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Inst {
    pub(super) op: Op,
    first_port: u32,
    input_count: u16,
    output_count: u16,
}

impl Inst {
    pub(super) fn inputs(self) -> Range<usize> {
        let first = self.first_port as usize;
        first..first + usize::from(self.input_count)
    }

    pub(super) fn outputs(self) -> Range<usize> {
        let first = self.inputs().end;
        first..first + usize::from(self.output_count)
    }

    pub(super) fn remove(&mut self) {
        *self = Self { op: Op::Nothing, input_count: 0, output_count: 0, ..*self };
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct VarInfo {
    pub(super) kind: Kind,
    /// The block whose every incoming edge assigns it.
    pub(super) phi_of: Option<BlockId>,
    pub(super) is_reassigned: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub(super) insts: Range<usize>,
    pub(super) edges: Range<usize>,
    pub(super) is_cold: bool,
    /// A call that returns twice comes just before it.
    pub(super) follows_setjmp: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub(super) target: BlockId,
    /// Assignments to the target's phis, which happen all at once.
    pub(super) copies: Range<usize>,
    pub(super) is_unlikely: bool,
}

impl Edge {
    /// To a block that has no phis.
    pub(super) fn to(target: BlockId) -> Self {
        Self { target, copies: 0..0, is_unlikely: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Callee {
    Symbol(SymbolId),
    Register(Reg),
    /// This many bytes of padding, for the runtime to fill.
    Reserved(u32),
    /// A patchpoint's call to a constant address, padded to this many bytes.
    Address(u64, u32),
}

/// What a call does to its caller's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Preserves,
    /// It keeps only those that C does.
    Clobbers,
    /// It may also move objects.
    Collects,
    /// None can be trusted after the second return.
    ReturnsTwice,
}

/// Where an exception goes.
#[derive(Clone, Debug)]
pub(super) struct Pad {
    pub(super) block: BlockId,
    /// For another language's personality, the numbers of the types that it catches. Zero is a
    /// cleanup.
    pub(super) actions: Vec<u32>,
}

/// A call or a site. Its inputs are its arguments, its recorded values, and then a base for each
/// of those that is derived.
pub(super) struct Call {
    pub(super) callee: Callee,
    pub(super) effect: Effect,
    pub(super) argument_count: usize,
    /// What the site table says of it, if it has a record.
    pub(super) entry: Option<Entry>,
    /// The positions among the recorded values of those that are derived.
    pub(super) derived: Vec<usize>,
    pub(super) pad: Option<Pad>,
    /// It might collect, but has no way to list roots.
    pub(super) forbids_references: bool,
    /// The callee may be one of the module's own functions.
    pub(super) may_stay_in_module: bool,
}

impl Call {
    pub(super) fn new(callee: Callee, effect: Effect) -> Self {
        Self {
            callee,
            effect,
            argument_count: 0,
            entry: None,
            derived: Vec::new(),
            pad: None,
            forbids_references: false,
            may_stay_in_module: false,
        }
    }
}

/// The bytes in each area of the frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Areas {
    pub(super) roots: u32,
    pub(super) locals: u32,
    pub(super) outgoing: u32,
    /// The stack pointer moves after the prologue.
    pub(super) is_dynamic: bool,
    /// The function has the address of a parameter, which is `byval`.
    pub(super) has_copied_parameter: bool,
}

/// Another language's.
pub(super) struct Personality {
    pub(super) function: SymbolId,
    /// Those that landing pads catch, from number 1. `None` matches every exception.
    pub(super) types: Vec<Option<SymbolId>>,
}

#[derive(Default)]
pub(super) struct Function {
    pub(super) symbol: SymbolId,
    pub(super) alignment: u32,
    /// Only AArch64 can.
    pub(super) signs_return_address: bool,
    pub(super) vars: Vec<VarInfo>,
    pub(super) blocks: Vec<Block>,
    pub(super) insts: Vec<Inst>,
    pub(super) ports: Vec<Port>,
    pub(super) edges: Vec<Edge>,
    pub(super) copies: Vec<(Var, Operand)>,
    pub(super) calls: Vec<Call>,
    /// For each jump table, which of its block's edges each index takes.
    pub(super) tables: Vec<Vec<u32>>,
    pub(super) areas: Areas,
    /// An `alloca` has references in its type, but is not in the rooted area.
    pub(super) has_mixed_local: bool,
    /// The destination and source of each `memcpy`.
    pub(super) block_copies: Vec<[Operand; 2]>,
    /// Another function of the module may get its result.
    pub(super) may_return_to_module: bool,
    pub(super) personality: Option<Personality>,
}

impl Function {
    pub(super) fn add_var(&mut self, info: VarInfo) -> Var {
        self.vars.push(info);
        Var(self.vars.len() as u32 - 1)
    }

    /// The checks on sites and aggregates keep the counts within 16 bits.
    pub(super) fn push(&mut self, op: Op, inputs: &[Port], outputs: &[Port]) {
        let count = |ports: &[Port]| u16::try_from(ports.len()).expect("its size was checked");
        self.insts.push(Inst {
            op,
            first_port: self.ports.len() as u32,
            input_count: count(inputs),
            output_count: count(outputs),
        });
        self.ports.extend_from_slice(inputs);
        self.ports.extend_from_slice(outputs);
    }

    pub(super) fn kind(&self, var: Var) -> Kind {
        self.vars[var.index()].kind
    }

    pub(super) fn is_reference(&self, operand: Operand) -> bool {
        operand.var().is_some_and(|var| self.kind(var) == Kind::Reference)
    }

    pub(super) fn is_phi_of(&self, var: Var, block: BlockId) -> bool {
        self.vars[var.index()].phi_of == Some(block)
    }

    pub(super) fn edges_of(&self, block: BlockId) -> &[Edge] {
        &self.edges[self.blocks[block.index()].edges.clone()]
    }

    pub(super) fn insts_of(&self, block: BlockId) -> Range<usize> {
        self.blocks[block.index()].insts.clone()
    }

    pub(super) fn copies_on(&self, edge: &Edge) -> &[(Var, Operand)] {
        &self.copies[edge.copies.clone()]
    }

    /// The variables at these ports, each with its port.
    pub(super) fn vars_at(&self, ports: Range<usize>) -> impl Iterator<Item = (usize, Var)> {
        let operands = self.ports[ports.clone()].iter().map(|port| port.operand);
        ports.zip(operands).filter_map(|(port, operand)| Some((port, operand.var()?)))
    }

    pub(super) fn call_at(&self, inst: Inst) -> Option<&Call> {
        match inst.op {
            Op::Call(call) => Some(&self.calls[call as usize]),
            _ => None,
        }
    }

    /// Each operand that a variable may be a copy of, or an offset from.
    pub(super) fn pointer_flows(&self) -> impl Iterator<Item = (Operand, Var)> {
        let through = |&inst: &Inst| {
            let count = match inst.op {
                Op::Copy | Op::Offset => 1,
                Op::Select(_) => 2,
                _ => 0,
            };
            let output = self.vars_at(inst.outputs()).next().map(|(_, var)| var);
            let sources = &self.ports[inst.inputs()][..count];
            sources.iter().filter_map(move |source| Some((source.operand, output?)))
        };
        let on_edges = self.edges.iter().flat_map(|edge| self.copies_on(edge));
        self.insts.iter().flat_map(through).chain(on_edges.map(|&(phi, source)| (source, phi)))
    }

    /// For each variable, those that it [flows](Self::pointer_flows) to.
    pub(super) fn onward_flows(&self) -> Lists<Var> {
        let flows = self.pointer_flows().filter_map(|(from, to)| Some((from.var()?.0, to)));
        Lists::group(self.vars.len(), &flows.collect::<Vec<_>>())
    }

    pub(super) fn has_call_that(&self, effect: Effect) -> bool {
        self.calls.iter().any(|call| call.effect == effect)
    }
}
