//! Gives each variable a place at each instruction, in one pass over the blocks.
//!
//! A live variable is in at most one register. If it is in none, or that one is not *dirty*, it is
//! in its slot. Across a call that may collect, references are only in their slots.

mod bank;
mod edges;
mod moves;

use std::ops::Range;

use bank::Bank;
use moves::Shuffler;

use super::lir::{BlockId, Effect, Function, Inst, Kind, Need, Op, Operand, Var};
use super::liveness::Liveness;
use super::order::Order;
use super::registers::{Reg, RegSet, Registers};

/// A word of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Slot {
    Spill(u32),
    /// In the rooted area, after the function's own allocas.
    Root(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Register(Reg),
    Slot(Slot),
    Constant(Operand),
}

/// The first labels are the blocks'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Label(pub(super) u32);

impl From<BlockId> for Label {
    fn from(block: BlockId) -> Self {
        Self(block.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) to: Place,
    pub(super) from: Place,
}

/// The function in its final order. Numbers are those of instructions and edges.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Label(Label),
    Move(Move),
    Do(u32),
    Jump(Label),
    Branch {
        inst: u32,
        is_negated: bool,
        to: Label,
    },
    /// Its edges lead to the [`Allocation::table_labels`] from `first_label` on.
    Table {
        inst: u32,
        first_label: u32,
    },
    /// No code: the moves before this have made an edge's copies.
    Crossed(u32),
}

#[derive(Default)]
pub(super) struct Allocation {
    pub(super) steps: Vec<Step>,
    /// For each port.
    pub(super) places: Vec<Place>,
    pub(super) table_labels: Vec<Label>,
    pub(super) label_count: u32,
    pub(super) spill_count: u32,
    pub(super) root_count: u32,
    /// The registers that the function has to keep for its caller.
    pub(super) saved: RegSet,
    pub(super) listed: Vec<Slot>,
    pub(super) listed_by_call: Vec<Range<usize>>,
}

impl Allocation {
    /// The slots outside the rooted area that hold references during a call.
    pub(super) fn roots_at(&self, call: u32) -> &[Slot] {
        &self.listed[self.listed_by_call[call as usize].clone()]
    }
}

struct Allocator<'a> {
    function: &'a Function,
    order: &'a Order,
    liveness: &'a Liveness,
    registers: &'static Registers,
    bank: Bank<'a>,
    shuffler: Shuffler,
    entries: edges::Entries,
    /// Steps for edges that are seldom taken, which go after all the blocks.
    detours: Vec<Step>,
    out: Allocation,
}

pub(super) fn allocate(
    function: &Function,
    order: &Order,
    liveness: &Liveness,
    registers: &'static Registers,
) -> Allocation {
    let out = Allocation {
        steps: Vec::with_capacity(2 * function.insts.len()),
        places: function.ports.iter().map(|port| Place::Constant(port.operand)).collect(),
        label_count: function.blocks.len() as u32,
        listed_by_call: vec![0..0; function.calls.len()],
        ..Allocation::default()
    };
    let mut allocator = Allocator {
        function,
        order,
        liveness,
        registers,
        bank: Bank::new(function, &liveness.lives, registers),
        shuffler: Shuffler::new(registers),
        entries: edges::Entries::new(function.blocks.len()),
        detours: Vec::new(),
        out,
    };
    order.blocks.iter().for_each(|&block| allocator.block(block));
    let Allocator { mut out, mut detours, bank, .. } = allocator;
    out.steps.append(&mut detours);
    (out.spill_count, out.root_count) = bank.slot_counts();
    // `longjmp` sets every register back, so the collector must find the callers' in this frame.
    let touched =
        if function.has_call_that(Effect::ReturnsTwice) { RegSet::ALL } else { bank.touched };
    out.saved = touched.and(registers.preserved);
    out
}

impl Allocator<'_> {
    fn block(&mut self, block: BlockId) {
        self.enter(block);
        let insts = self.function.insts_of(block);
        for index in insts.clone() {
            self.bank.advance();
            let inst = self.function.insts[index];
            match inst.op {
                Op::Nothing | Op::Jump => {}
                Op::Receive | Op::Return | Op::TailCall(_) => {
                    self.with_fixed_registers(index, Effect::Preserves);
                }
                _ => match self.function.call_at(inst).map(|call| call.effect) {
                    None | Some(Effect::Preserves) => self.with_any_registers(index),
                    Some(effect) => self.with_fixed_registers(index, effect),
                },
            }
        }
        self.leave(block, insts.end - 1);
    }

    fn with_any_registers(&mut self, index: usize) {
        let function = self.function;
        let inst = function.insts[index];
        let steps = &mut self.out.steps;
        let right = function.ports[inst.inputs()].get(1);
        let reserved =
            self.registers.used_by(inst.op, right.is_some_and(|it| it.operand.var().is_none()));
        self.bank.vacate(reserved, steps);

        let wants_register =
            |&(port, _): &(usize, Var)| function.ports[port].need == Need::Register;
        let mut locked = reserved;
        for (_, var) in function.vars_at(inst.inputs()).filter(wants_register) {
            self.bank.register_of(var).into_iter().for_each(|register| locked.add(register));
        }
        for (_, var) in function.vars_at(inst.inputs()).filter(wants_register) {
            locked.add(self.bank.load(var, locked, steps));
        }
        if let Some((port, var)) = function.vars_at(inst.outputs()).next() {
            let inherited = self.inherited_register(inst, var);
            let register =
                inherited.unwrap_or_else(|| self.bank.take(var, locked, &mut self.out.steps));
            self.out.places[port] = Place::Register(register);
        }
        // Only now, since making room may have sent one that can be anywhere to its slot.
        for (port, var) in function.vars_at(inst.inputs()) {
            self.out.places[port] = self.bank.place_of(var);
        }
        // Whatever the site keeps, a landing pad gets only the registers that C does.
        if function.call_at(inst).is_some_and(|call| call.pad.is_some()) {
            self.bank.spill_for(Effect::Clobbers, &mut self.out.steps);
        }
        if !matches!(inst.op, Op::Branch(_) | Op::Table(_)) {
            self.out.steps.push(Step::Do(index as u32));
        }
        self.release_inputs(inst);
        self.bind_outputs(inst);
    }

    /// The register of the first input, if the output can take it over.
    fn inherited_register(&self, inst: Inst, output: Var) -> Option<Reg> {
        let (port, input) = self.function.vars_at(inst.inputs()).next()?;
        let is_free = port == inst.inputs().start && self.liveness.is_last[port];
        let register = self.bank.register_of(input).filter(|_| is_free)?;
        (inst.op.may_overwrite_first() && self.bank.suits(output, register)).then_some(register)
    }

    fn with_fixed_registers(&mut self, index: usize, effect: Effect) {
        let function = self.function;
        let inst = function.insts[index];
        for port in inst.inputs() {
            let operand = function.ports[port].operand;
            match (function.ports[port].need, operand) {
                (Need::Fixed(register), _) => {
                    let to = Place::Register(register);
                    self.shuffler.add(to, self.bank.source_of(operand));
                    self.out.places[port] = to;
                }
                (_, Operand::Var(var)) => {
                    self.out.places[port] = Place::Slot(self.bank.store(var, &mut self.out.steps));
                }
                _ => {}
            }
        }
        self.release_inputs(inst);
        self.bank.spill_for(effect, &mut self.out.steps);
        self.shuffler.finish(&mut self.out.steps);
        if let (Op::Call(call), Effect::Collects) = (inst.op, effect) {
            self.list_roots(call, inst);
        }
        self.out.steps.push(Step::Do(index as u32));
        for port in inst.outputs() {
            if let Need::Fixed(register) = function.ports[port].need {
                self.out.places[port] = Place::Register(register);
            }
        }
        self.bind_outputs(inst);
    }

    /// A handler may read a recorded reference after it has collected, so those count too.
    fn list_roots(&mut self, call: u32, inst: Inst) {
        let function = self.function;
        let recorded = function.vars_at(inst.inputs()).filter(|&(port, var)| {
            let is_dying = self.liveness.is_last[port];
            is_dying
                && function.ports[port].need == Need::Memory
                && function.kind(var) == Kind::Reference
        });
        let first = self.out.listed.len();
        for var in self.liveness.survivors(call).iter().copied().chain(recorded.map(|it| it.1)) {
            let slot = self.bank.slot_of(var);
            if matches!(slot, Slot::Spill(_)) {
                self.out.listed.push(slot);
            }
        }
        self.out.listed_by_call[call as usize] = first..self.out.listed.len();
    }

    fn release_inputs(&mut self, inst: Inst) {
        for (port, var) in self.function.vars_at(inst.inputs()) {
            if self.liveness.is_last[port] {
                self.bank.release(var);
            }
        }
    }

    fn bind_outputs(&mut self, inst: Inst) {
        for (port, var) in self.function.vars_at(inst.inputs()) {
            // Lets the collector free an object that only the rooted area still refers to.
            let is_garbage =
                self.liveness.is_last[port] && self.liveness.lives[var.index()].is_rooted;
            if is_garbage && !matches!(inst.op, Op::Return | Op::TailCall(_)) {
                let to = Place::Slot(self.bank.slot_of(var));
                self.out.steps.push(Step::Move(Move { to, from: Place::Constant(Operand::ZERO) }));
            }
        }
        for (port, var) in self.function.vars_at(inst.outputs()) {
            let Place::Register(register) = self.out.places[port] else { continue };
            self.bank.release(var);
            self.bank.bind(var, register, true);
            if self.liveness.is_last[port] || matches!(inst.op, Op::Table(_)) {
                self.bank.release(var);
            } else if self.liveness.lives[var.index()].is_immortal {
                self.bank.store(var, &mut self.out.steps);
            }
        }
    }
}
