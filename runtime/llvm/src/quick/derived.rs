//! Keeps pointers into objects from outliving a collection.
//!
//! If any derived pointer of a function might, each becomes two variables: its base, which is a
//! root like any other, and its distance from that, which no move changes. They are added again
//! at each use.

use rustc_hash::{FxHashMap, FxHashSet};

use super::decline;
use super::lir::{
    Area, Binary, Effect, Function, Inst, Kind, Need, Op, Operand, Port, Var, VarInfo, Width,
};
use crate::analysis::tags::{beyond_tags, is_tag};
use crate::check::references::derived_in_state;
use crate::error::Result;

/// How far a pointer may be from being an object's own address.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Derivation {
    #[default]
    None,
    /// It has a reference's type, but is in no object.
    FromConstant,
    Tagged,
    Interior,
}

/// Whether an interior pointer may go to or from another function of the module, which would take
/// it for an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interior {
    Stays,
    Escapes,
}

/// `stored` are the variables that are stored in allocas.
pub(super) fn split(function: &mut Function, stored: &FxHashSet<Var>) -> Result<Interior> {
    let Some(derivations) = derivations(function) else { return Ok(Interior::Stays) };
    let found = Found { function, derivations: &derivations };
    if stored.iter().any(|var| derivations[var.index()] >= Derivation::Tagged) {
        decline!("a derived pointer in an `alloca`");
    }
    let interior = found.check_uses()?;
    if function.has_call_that(Effect::Collects) && found.any_lasts() {
        Splitter::new(function, &derivations).run()?;
    }
    Ok(interior)
}

fn output_of(function: &Function, inst: Inst) -> Option<Var> {
    function.vars_at(inst.outputs()).next().map(|(_, var)| var)
}

/// One for each variable, unless nothing is derived.
fn derivations(function: &Function) -> Option<Vec<Derivation>> {
    let (mut pending, mut tags) = (Vec::new(), FxHashMap::default());
    for &inst in function.insts.iter().filter(|inst| inst.op == Op::Offset) {
        let [pointer, bytes] = [0, 1].map(|n| function.ports[inst.inputs().start + n].operand);
        let output = output_of(function, inst)?;
        let tag = match bytes {
            Operand::Bits(bytes) => Some(bytes.cast_signed()).filter(|&bytes| is_tag(bytes)),
            _ => None,
        };
        let derivation = match (function.is_reference(pointer), function.kind(output)) {
            (true, Kind::Reference) if tag.is_some() => Derivation::Tagged,
            (true, _) => Derivation::Interior,
            (false, Kind::Reference) => Derivation::FromConstant,
            (false, _) => continue,
        };
        tags.extend(tag.filter(|_| derivation == Derivation::Tagged).map(|tag| (output, tag)));
        pending.push((output, derivation));
    }
    if pending.is_empty() {
        return None;
    }
    let flows = function.onward_flows();
    let beyond = beyond_tags(&tags, |var| flows.get(var.0).iter().copied());
    pending.extend(beyond.into_iter().map(|var| (var, Derivation::Interior)));
    let mut derivations = vec![Derivation::None; function.vars.len()];
    while let Some((var, derivation)) = pending.pop() {
        if derivation > derivations[var.index()] {
            derivations[var.index()] = derivation;
            pending.extend(flows.get(var.0).iter().map(|&next| (next, derivation)));
        }
    }
    Some(derivations)
}

struct Found<'a> {
    function: &'a Function,
    derivations: &'a [Derivation],
}

impl Found<'_> {
    fn of(&self, operand: Operand) -> Derivation {
        operand.var().map_or(Derivation::None, |var| self.derivations[var.index()])
    }

    fn is_moved_reference(&self, port: &Port) -> bool {
        self.function.is_reference(port.operand) && self.of(port.operand) >= Derivation::Tagged
    }

    /// A derivation takes no account of when a variable is assigned, or of a cast that is undone.
    fn is_surely_moved(&self, pointer: Operand) -> bool {
        let function = self.function;
        let moves_it = |&inst: &Inst| {
            inst.op == Op::Offset
                && output_of(function, inst) == pointer.var()
                && function.ports[inst.inputs()][1].operand != Operand::ZERO
        };
        function.insts.iter().any(moves_it)
    }

    fn check_uses(&self) -> Result<Interior> {
        let mut interior = Interior::Stays;
        for &inst in &self.function.insts {
            let inputs = &self.function.ports[inst.inputs()];
            let leaving = match (inst.op, self.function.call_at(inst)) {
                (Op::Return, _) if self.function.may_return_to_module => inputs,
                (Op::TailCall(_), _) => inputs,
                (Op::Store(_), _)
                    if matches!(inputs[1].operand, Operand::Frame(Area::Outgoing, _)) =>
                {
                    &inputs[..1]
                }
                (_, Some(call)) => {
                    let (arguments, values) = inputs.split_at(call.argument_count);
                    if let Some(entry) = call.entry.as_ref().filter(|entry| entry.has_state)
                        && let Some(index) =
                            values.iter().position(|it| self.is_moved_reference(it))
                    {
                        if !self.is_surely_moved(values[index].operand) {
                            decline!("state that may be a derived pointer");
                        }
                        return Err(derived_in_state(index).at_site(Some(entry.id)));
                    }
                    if call.may_stay_in_module { arguments } else { &[] }
                }
                _ => &[],
            };
            if leaving.iter().any(|port| self.of(port.operand) == Derivation::Interior) {
                interior = Interior::Escapes;
            }
        }
        Ok(interior)
    }

    /// Whether a derived pointer is used outside the stretch without calls that computes it.
    fn any_lasts(&self) -> bool {
        let function = self.function;
        let is_derived = |var: Var| self.derivations[var.index()] != Derivation::None;
        let mut made_in = vec![0; function.vars.len()];
        let mut stretch = 0_u32;
        for block in &function.blocks {
            stretch += 1;
            for &inst in &function.insts[block.insts.clone()] {
                for (port, var) in function.vars_at(inst.inputs()) {
                    let is_recorded = function.ports[port].need == Need::Memory;
                    if is_derived(var) && (is_recorded || made_in[var.index()] != stretch) {
                        return true;
                    }
                }
                stretch += u32::from(matches!(inst.op, Op::Call(_)));
                function
                    .vars_at(inst.outputs())
                    .for_each(|(_, var)| made_in[var.index()] = stretch);
            }
        }
        function.edges.iter().flat_map(|edge| function.copies_on(edge)).any(|it| is_derived(it.0))
    }
}

/// A pointer as a base and a distance.
type Parts = [Operand; 2];

struct Splitter<'a> {
    function: &'a mut Function,
    parts: Vec<Option<[Var; 2]>>,
}

impl<'a> Splitter<'a> {
    fn new(function: &'a mut Function, derivations: &[Derivation]) -> Self {
        let mut parts = vec![None; derivations.len()];
        for (index, &derivation) in derivations.iter().enumerate() {
            if derivation != Derivation::None {
                let info = function.vars[index];
                let kinds = [Kind::Reference, Kind::Integer];
                parts[index] = Some(kinds.map(|kind| function.add_var(VarInfo { kind, ..info })));
            }
        }
        Self { function, parts }
    }

    fn run(mut self) -> Result<()> {
        let insts = std::mem::take(&mut self.function.insts);
        let ports = std::mem::take(&mut self.function.ports);
        for block in 0..self.function.blocks.len() {
            let first = self.function.insts.len();
            for &inst in &insts[self.function.blocks[block].insts.clone()] {
                self.rewrite(inst.op, &ports[inst.inputs()], &ports[inst.outputs()])?;
            }
            self.function.blocks[block].insts = first..self.function.insts.len();
        }
        let copies = std::mem::take(&mut self.function.copies);
        for edge in 0..self.function.edges.len() {
            let first = self.function.copies.len();
            for &(phi, source) in &copies[self.function.edges[edge].copies.clone()] {
                match self.parts[phi.index()] {
                    Some(phis) => {
                        let sources = self.joining(phi, source)?;
                        self.function.copies.extend(phis.into_iter().zip(sources));
                    }
                    None => self.function.copies.push((phi, source)),
                }
            }
            self.function.edges[edge].copies = first..self.function.copies.len();
        }
        Ok(())
    }

    fn split_of(&self, operand: Operand) -> Option<Parts> {
        Some(self.parts[operand.var()?.index()]?.map(Operand::Var))
    }

    fn parts_of(&self, operand: Operand) -> Parts {
        match self.split_of(operand) {
            Some(parts) => parts,
            None if self.function.is_reference(operand) => [operand, Operand::ZERO],
            None => [Operand::ZERO, operand],
        }
    }

    /// The parts of one of the values that a derived pointer may have.
    fn joining(&self, pointer: Var, source: Operand) -> Result<Parts> {
        let is_foreign = source != Operand::ZERO && self.split_of(source).is_none();
        if is_foreign && self.function.kind(pointer) != Kind::Reference {
            decline!("a plain pointer that is into an object on only some paths");
        }
        Ok(self.parts_of(source))
    }

    fn temporary(&mut self, kind: Kind) -> Operand {
        Operand::Var(self.function.add_var(VarInfo { kind, phi_of: None, is_reassigned: false }))
    }

    fn copy(&mut self, to: Operand, from: Operand) -> Operand {
        self.function.push(Op::Copy, &[Port::new(from, Need::Anywhere)], &[Port::register(to)]);
        to
    }

    fn held(&mut self, value: Operand, kind: Kind) -> Operand {
        if value.var().is_some() {
            return value;
        }
        let temporary = self.temporary(kind);
        self.copy(temporary, value)
    }

    fn add(&mut self, to: Operand, left: Operand, right: Operand) {
        let inputs = [self.held(left, Kind::Integer), right].map(Port::register);
        self.function.push(Op::Binary(Binary::Add, Width::W64), &inputs, &[Port::register(to)]);
    }

    /// Puts a derived pointer together again, as a plain address.
    fn joined(&mut self, port: Port) -> Port {
        let Some([base, distance]) = self.split_of(port.operand) else { return port };
        let address = self.temporary(Kind::Integer);
        self.add(address, base, distance);
        Port { operand: address, ..port }
    }

    fn rewrite(&mut self, op: Op, inputs: &[Port], outputs: &[Port]) -> Result<()> {
        let output = outputs.first().and_then(|port| port.operand.var());
        let split = output.and_then(|var| Some((var, self.split_of(Operand::Var(var))?)));
        match (op, split) {
            (Op::Offset, Some((_, [base, distance]))) => {
                let [source_base, source_distance] = self.parts_of(inputs[0].operand);
                self.copy(base, source_base);
                self.add(distance, source_distance, inputs[1].operand);
            }
            (Op::Copy, Some((pointer, parts))) => {
                for (to, from) in parts.into_iter().zip(self.joining(pointer, inputs[0].operand)?) {
                    self.copy(to, from);
                }
            }
            (Op::Select(_), Some((pointer, parts))) => {
                let no = self.joining(pointer, inputs[0].operand)?;
                let yes = self.joining(pointer, inputs[1].operand)?;
                let [left, right] = [inputs[2], inputs[3]].map(|port| self.joined(port));
                for (part, kind) in [Kind::Reference, Kind::Integer].into_iter().enumerate() {
                    let [no, yes] = [no, yes].map(|it| Port::register(self.held(it[part], kind)));
                    self.function.push(op, &[no, yes, left, right], &[Port::register(parts[part])]);
                }
            }
            _ => {
                let mut joined: Vec<_> = inputs.iter().map(|&port| self.joined(port)).collect();
                if let Op::Call(call) = op {
                    self.record_bases(call as usize, inputs, &mut joined);
                }
                self.function.push(op, &joined, outputs);
            }
        }
        Ok(())
    }

    /// A handler may read a derived value after it has collected, so the record has to pair it.
    fn record_bases(&mut self, call: usize, inputs: &[Port], joined: &mut Vec<Port>) {
        if self.function.calls[call].effect != Effect::Collects {
            return;
        }
        let values = &inputs[self.function.calls[call].argument_count..];
        for (position, value) in values.iter().enumerate() {
            let Some([base, _]) = self.split_of(value.operand) else { continue };
            // The base itself may live in the rooted area, where a pair would list it twice.
            let own = self.temporary(Kind::Reference);
            joined.push(Port::new(self.copy(own, base), Need::Memory));
            self.function.calls[call].derived.push(position);
        }
    }
}
