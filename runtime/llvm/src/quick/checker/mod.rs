//! A second opinion on an allocation, which shares nothing with liveness or the allocator.
//!
//! It runs the steps on symbols until nothing changes: each place holds a set of names for one
//! value. Every input must be where its instruction looks for it. A collection takes the names of
//! references from every place that is no root, so a root that was left out shows at its next use.

#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::allocate::{Allocation, Label, Move, Place, Slot, Step};
use super::lir::{Effect, Function, Inst, Kind, Need, Op, Operand, Var};
use super::registers::{RegSet, Registers};

type Names = SmallVec<[Operand; 1]>;
type Verdict = Result<(), String>;

#[derive(Clone, Default)]
struct State(FxHashMap<Place, Names>);

impl State {
    fn names(&self, place: Place) -> Names {
        match place {
            Place::Constant(constant) => smallvec![constant],
            _ => self.0.get(&place).cloned().unwrap_or_default(),
        }
    }

    fn retain(&mut self, mut keep: impl FnMut(Place, Operand) -> bool) {
        self.0.retain(|&place, names| {
            names.retain(|name| keep(place, *name));
            !names.is_empty()
        });
    }

    /// Keeps what `other` says too, and tells whether that is less than before.
    fn meet(&mut self, other: &Self) -> bool {
        let mut has_shrunk = false;
        self.retain(|place, name| {
            let is_shared = other.0.get(&place).is_some_and(|names| names.contains(&name));
            has_shrunk |= !is_shared;
            is_shared
        });
        has_shrunk
    }
}

struct Checker<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    registers: &'a Registers,
    at_labels: FxHashMap<Label, State>,
    pending: std::collections::BTreeSet<usize>,
    steps_of_labels: FxHashMap<Label, usize>,
}

pub(super) fn check(
    function: &Function,
    allocation: &Allocation,
    registers: &Registers,
) -> Verdict {
    let label_at = |(index, step): (usize, &Step)| match step {
        Step::Label(label) => Some((*label, index)),
        _ => None,
    };
    let mut checker = Checker {
        function,
        allocation,
        registers,
        at_labels: FxHashMap::default(),
        pending: Default::default(),
        steps_of_labels: allocation.steps.iter().enumerate().filter_map(label_at).collect(),
    };
    checker.reach(Label(0), &State::default());
    // States only shrink, so a fault in an early round is one in the last round too.
    while let Some(first) = checker.pending.pop_first() {
        checker.run_from(first)?;
    }
    Ok(())
}

impl Checker<'_> {
    fn reach(&mut self, label: Label, state: &State) {
        let is_news = match self.at_labels.get_mut(&label) {
            Some(known) => known.meet(state),
            None => self.at_labels.insert(label, state.clone()).is_none(),
        };
        if is_news {
            self.pending.insert(self.steps_of_labels[&label]);
        }
    }

    fn run_from(&mut self, first: usize) -> Verdict {
        let Self { function, allocation, .. } = *self;
        let Step::Label(label) = allocation.steps[first] else { unreachable!("it is a label's") };
        let mut state = self.at_labels[&label].clone();
        for &step in &allocation.steps[first + 1..] {
            let in_step = |fault| format!("{fault}, at {step:?}");
            match step {
                Step::Label(label) | Step::Jump(label) => {
                    self.reach(label, &state);
                    return Ok(());
                }
                Step::Move(moved) => self.make_move(moved, &mut state).map_err(in_step)?,
                Step::Crossed(edge) => self.rename(edge, &mut state),
                Step::Branch { inst, to, .. } => {
                    self.execute(function.insts[inst as usize], &mut state).map_err(in_step)?;
                    self.reach(to, &state);
                }
                Step::Table { inst, first_label } => {
                    let inst = function.insts[inst as usize];
                    self.execute(inst, &mut state).map_err(in_step)?;
                    let Op::Table(table) = inst.op else { return Err(in_step("no table".into())) };
                    for &edge in &function.tables[table as usize] {
                        self.reach(allocation.table_labels[(first_label + edge) as usize], &state);
                    }
                    return Ok(());
                }
                Step::Do(inst) => {
                    let inst = function.insts[inst as usize];
                    self.execute(inst, &mut state).map_err(in_step)?;
                    if matches!(inst.op, Op::Return | Op::TailCall(_) | Op::Trap) {
                        return Ok(());
                    }
                }
            }
        }
        Err("the code runs off its end".into())
    }

    fn is_collectable(&self, names: &Names) -> bool {
        names.iter().any(|&name| name.var().is_none() || self.function.is_reference(name))
    }

    fn check_written(&self, place: Place) -> Verdict {
        match place {
            Place::Register(register)
                if self.registers.preserved.without(self.allocation.saved).has(register) =>
            {
                Err(format!("the caller's {register:?} is overwritten"))
            }
            _ => Ok(()),
        }
    }

    fn make_move(&self, Move { to, from }: Move, state: &mut State) -> Verdict {
        self.check_written(to)?;
        let names = state.names(from);
        if matches!(to, Place::Slot(Slot::Root(_))) && !self.is_collectable(&names) {
            return Err(format!("{names:?} is put in the rooted area"));
        }
        state.0.insert(to, names);
        Ok(())
    }

    /// Wherever a copy's source is, its phi now is too, and the phi's old value is nowhere.
    fn rename(&self, edge: u32, state: &mut State) {
        let copies = self.function.copies_on(&self.function.edges[edge as usize]);
        for names in state.0.values_mut() {
            let arriving = copies.iter().filter(|(_, source)| names.contains(source));
            let arriving: Names = arriving.map(|&(phi, _)| Operand::Var(phi)).collect();
            names.retain(|name| !copies.iter().any(|&(phi, _)| Operand::Var(phi) == *name));
            names.extend(arriving);
        }
    }

    fn check_port(&self, port: usize) -> Verdict {
        let place = self.allocation.places[port];
        let wanted = self.function.ports[port];
        let is_float = |var: Var| self.function.kind(var) == Kind::Float;
        let is_met = match (wanted.need, wanted.operand.var(), place) {
            (Need::Fixed(register), ..) => place == Place::Register(register),
            (_, None, _) => place == Place::Constant(wanted.operand),
            (Need::Register | Need::Anywhere, Some(var), Place::Register(register)) => {
                register.is_float() == is_float(var)
            }
            (Need::Memory | Need::Anywhere, _, Place::Slot(_)) => true,
            _ => false,
        };
        if is_met { Ok(()) } else { Err(format!("{wanted:?} is given {place:?}")) }
    }

    fn execute(&mut self, inst: Inst, state: &mut State) -> Verdict {
        let Self { function, allocation, registers, .. } = *self;
        let right = function.ports[inst.inputs()].get(1);
        let reserved =
            registers.used_by(inst.op, right.is_some_and(|it| it.operand.var().is_none()));
        for port in inst.inputs().chain(inst.outputs()) {
            self.check_port(port)?;
            if matches!(allocation.places[port], Place::Register(it) if reserved.has(it)) {
                return Err(format!("{:?} overwrites its own operand", inst.op));
            }
        }
        for port in inst.inputs() {
            let (operand, place) = (function.ports[port].operand, allocation.places[port]);
            if !state.names(place).contains(&operand) {
                return Err(format!("{:?} does not find {operand:?} in {place:?}", inst.op));
            }
        }
        self.clobber(inst, reserved, state)?;
        if let Some(pad) = function.call_at(inst).and_then(|call| call.pad.as_ref()) {
            let mut unwound = state.clone();
            unwound.retain(
                |place, _| !matches!(place, Place::Register(it) if !registers.preserved.has(it)),
            );
            self.reach(pad.block.into(), &unwound);
        }
        for (port, var) in function.vars_at(inst.outputs()) {
            let place = allocation.places[port];
            self.check_written(place)?;
            self.check_sharing(inst, port)?;
            state.retain(|_, name| name != Operand::Var(var));
            state.0.insert(place, smallvec![Operand::Var(var)]);
        }
        Ok(())
    }

    fn check_sharing(&self, inst: Inst, output: usize) -> Verdict {
        let places = &self.allocation.places;
        let inputs = &places[inst.inputs()];
        let is_allowed = matches!(self.function.ports[output].need, Need::Fixed(_))
            || inst.op.may_overwrite_first() && inputs.first() == Some(&places[output]);
        if inputs.contains(&places[output]) && !is_allowed {
            return Err(format!("the output of {:?} shares a register with an input", inst.op));
        }
        Ok(())
    }

    fn clobber(&self, inst: Inst, reserved: RegSet, state: &mut State) -> Verdict {
        let effect = self.function.call_at(inst).map_or(Effect::Preserves, |call| call.effect);
        let mut lost = match effect {
            Effect::Preserves => reserved,
            Effect::Clobbers | Effect::Collects => RegSet::ALL.without(self.registers.preserved),
            Effect::ReturnsTwice => RegSet::ALL,
        };
        lost.add(self.registers.scratch);
        lost.add(self.registers.float_scratch);
        for register in lost.iter() {
            state.0.remove(&Place::Register(register));
        }
        let (Op::Call(call), Effect::Collects) = (inst.op, effect) else { return Ok(()) };
        let listed = self.allocation.roots_at(call);
        let is_root = |place| match place {
            Place::Slot(slot) => matches!(slot, Slot::Root(_)) || listed.contains(&slot),
            _ => false,
        };
        if let Some(slot) =
            listed.iter().find(|&&it| !self.is_collectable(&state.names(Place::Slot(it))))
        {
            return Err(format!("{slot:?} is listed as a root, but holds no reference"));
        }
        for (port, var) in self.function.vars_at(inst.inputs()) {
            let is_recorded = self.function.ports[port].need == Need::Memory;
            if is_recorded
                && self.function.kind(var) == Kind::Reference
                && !is_root(self.allocation.places[port])
            {
                return Err(format!("the recorded {var:?} is no root"));
            }
        }
        state.retain(|place, name| is_root(place) || !self.function.is_reference(name));
        Ok(())
    }
}
