//! Selection: builds each thing that IR can say from the operations that machines have.
//!
//! A pattern looks at the instruction that made an operand, and uses that one's inputs. What is
//! left unused goes later. Nothing in this folder knows about LLVM.

mod bits;
mod floats;
mod integers;
mod memory;
mod switch;
mod wide;

pub(super) use bits::Arithmetic;
pub(super) use integers::mask;
pub(super) use wide::{Parts, Wide};

use super::lir::{
    Binary, BlockId, Call, Edge, Effect, Function, Kind, Need, Op, Operand, Port, Relation, Test,
    Var, VarInfo, Width,
};

/// A type that fits one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scalar {
    pub(super) kind: Kind,
    pub(super) bits: u32,
}

impl Scalar {
    pub(super) const WORD: Self = Self::integer(64);

    pub(super) const fn integer(bits: u32) -> Self {
        Self { kind: Kind::Integer, bits }
    }

    pub(super) fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub(super) fn width(self) -> Width {
        Width::of(self.bits)
    }
}

/// A test with its inputs.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    test: Test,
    left: Operand,
    right: Operand,
}

impl Condition {
    pub(super) fn negated_if(self, condition: bool) -> Self {
        Self { test: self.test.negated_if(condition), ..self }
    }

    pub(super) fn negated(self) -> Self {
        self.negated_if(true)
    }
}

/// An instruction, as a pattern sees it. Inputs that it lacks are zero.
struct Made {
    op: Op,
    inputs: [Operand; 2],
}

#[derive(Default)]
pub(super) struct Builder {
    pub(super) function: Function,
    current: BlockId,
    /// For each variable, the instruction that computes it.
    makers: Vec<Option<u32>>,
    /// The first instruction since the block began or a call ended. No object has moved since.
    quiet_since: u32,
}

impl Builder {
    /// With room for about this many instructions and calls.
    pub(super) fn with_capacity(count: usize, call_count: usize) -> Self {
        let function = Function {
            vars: Vec::with_capacity(count),
            insts: Vec::with_capacity(count),
            ports: Vec::with_capacity(2 * count),
            blocks: Vec::with_capacity(count / 4),
            edges: Vec::with_capacity(count / 4),
            calls: Vec::with_capacity(call_count),
            ..Function::default()
        };
        Self { function, makers: Vec::with_capacity(count), ..Self::default() }
    }

    fn add_var(&mut self, info: VarInfo) -> Var {
        self.makers.push(None);
        self.function.add_var(info)
    }

    pub(super) fn temporary(&mut self, kind: Kind) -> Operand {
        Operand::Var(self.add_var(VarInfo { kind, phi_of: None, is_reassigned: false }))
    }

    pub(super) fn phi(&mut self, kind: Kind, block: BlockId) -> Var {
        self.add_var(VarInfo { kind, phi_of: Some(block), is_reassigned: false })
    }

    /// One that can be [assigned](Self::assign) many times. It starts as zero.
    pub(super) fn variable(&mut self, kind: Kind) -> Var {
        let variable = self.add_var(VarInfo { kind, phi_of: None, is_reassigned: true });
        self.assign(variable, Operand::ZERO);
        variable
    }

    pub(super) fn assign(&mut self, variable: Var, value: Operand) {
        let output = Port::register(Operand::Var(variable));
        self.function.push(Op::Copy, &[Port::new(value, Need::Anywhere)], &[output]);
    }

    pub(super) fn compute<const N: usize>(
        &mut self,
        op: Op,
        kind: Kind,
        inputs: [Operand; N],
    ) -> Operand {
        let need = if matches!(op, Op::Copy | Op::Cast) { Need::Anywhere } else { Need::Register };
        let result = self.temporary(kind);
        *self.makers.last_mut().expect("it was just added") =
            Some(self.function.insts.len() as u32);
        self.function.push(op, &inputs.map(|it| Port::new(it, need)), &[Port::register(result)]);
        result
    }

    pub(super) fn perform<const N: usize>(&mut self, op: Op, inputs: [Operand; N]) {
        self.function.push(op, &inputs.map(Port::register), &[]);
    }

    pub(super) fn cast(&mut self, value: Operand, kind: Kind) -> Operand {
        if value.var().is_some() { self.compute(Op::Cast, kind, [value]) } else { value }
    }

    /// Makes a variable of a constant.
    pub(super) fn held(&mut self, value: Operand, kind: Kind) -> Operand {
        if value.var().is_some() { value } else { self.compute(Op::Copy, kind, [value]) }
    }

    /// Makes a variable of an address, but leaves a number for the encoder.
    fn held_unless_number(&mut self, value: Operand) -> Operand {
        if matches!(value, Operand::Bits(_)) { value } else { self.held(value, Kind::Integer) }
    }

    fn made_since(&self, value: Operand, first: u32) -> Option<Made> {
        let index = self.makers[value.var()?.index()].filter(|&index| index >= first)?;
        let inst = self.function.insts[index as usize];
        let ports = &self.function.ports[inst.inputs()];
        let input = |index: usize| ports.get(index).map_or(Operand::ZERO, |port| port.operand);
        Some(Made { op: inst.op, inputs: [input(0), input(1)] })
    }

    /// What made a value, if doing that again here would give the same.
    fn just_made(&self, value: Operand) -> Option<Made> {
        self.made_since(value, self.quiet_since)
    }

    /// The reference that an integer was just cast from, which is still the same bits.
    fn uncast(&self, value: Operand) -> Operand {
        match self.just_made(value) {
            Some(Made { op: Op::Cast, inputs: [source, _] })
                if self.function.is_reference(source) =>
            {
                source
            }
            _ => value,
        }
    }

    /// The condition that a one-bit value is set.
    pub(super) fn is_true(&mut self, value: Operand) -> Condition {
        match self.just_made(value) {
            Some(Made { op: Op::Compare(test), inputs: [left, right] }) => {
                Condition { test, left, right }
            }
            _ => self.compare(Relation::Equal, 1, value, Operand::ZERO).negated(),
        }
    }

    /// One if the condition holds, and otherwise zero.
    pub(super) fn truth(&mut self, Condition { test, left, right }: Condition) -> Operand {
        self.compute(Op::Compare(test), Kind::Integer, [left, right])
    }

    pub(super) fn select(
        &mut self,
        Condition { test, left, right }: Condition,
        kind: Kind,
        yes: Operand,
        no: Operand,
    ) -> Operand {
        let yes = self.held(yes, kind);
        let no = self.held(no, kind);
        self.compute(Op::Select(test), kind, [no, yes, left, right])
    }

    /// An operation on all 64 bits.
    pub(super) fn word(&mut self, op: Binary, left: Operand, right: Operand) -> Operand {
        self.binary(op, Width::W64, left, right)
    }

    pub(super) fn new_block(&mut self) -> BlockId {
        self.function.blocks.push(Default::default());
        BlockId(self.function.blocks.len() as u32 - 1)
    }

    pub(super) fn new_cold_block(&mut self) -> BlockId {
        let block = self.new_block();
        self.function.blocks[block.index()].is_cold = true;
        block
    }

    /// The last block must have ended.
    pub(super) fn start(&mut self, block: BlockId) {
        self.current = block;
        self.quiet_since = self.function.insts.len() as u32;
        self.function.blocks[block.index()].insts.start = self.function.insts.len();
    }

    /// Ends the block with the instruction that was added last.
    pub(super) fn end(&mut self, edges: impl IntoIterator<Item = Edge>) {
        let Function { blocks, insts, edges: all, .. } = &mut self.function;
        let first = all.len();
        all.extend(edges);
        let block = &mut blocks[self.current.index()];
        block.insts.end = insts.len();
        block.edges = first..all.len();
    }

    pub(super) fn jump(&mut self, edge: Edge) {
        self.perform(Op::Jump, []);
        self.end([edge]);
    }

    pub(super) fn branch(
        &mut self,
        Condition { test, left, right }: Condition,
        yes: Edge,
        no: Edge,
    ) {
        self.perform(Op::Branch(test), [left, right]);
        self.end([yes, no]);
    }

    pub(super) fn trap(&mut self) {
        self.perform(Op::Trap, []);
        self.function.blocks[self.current.index()].is_cold = true;
        self.end([]);
    }

    pub(super) fn edge_with(&mut self, target: BlockId, copies: &[(Var, Operand)]) -> Edge {
        let first = self.function.copies.len();
        self.function.copies.extend_from_slice(copies);
        Edge { copies: first..self.function.copies.len(), ..Edge::to(target) }
    }

    /// If the call has a landing pad or returns twice, the builder goes on in a new block.
    pub(super) fn call(&mut self, call: Call, inputs: &[Port], outputs: &[Port]) {
        let pad = call.pad.as_ref().map(|pad| pad.block);
        let returns_twice = call.effect == Effect::ReturnsTwice;
        self.function.push(Op::Call(self.function.calls.len() as u32), inputs, outputs);
        self.function.calls.push(call);
        self.quiet_since = self.function.insts.len() as u32;
        if pad.is_some() || returns_twice {
            let returned = self.new_block();
            self.function.blocks[returned.index()].follows_setjmp = returns_twice;
            self.end([returned].into_iter().chain(pad).map(Edge::to));
            self.start(returned);
        }
    }
}
