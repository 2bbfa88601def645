//! Where paths meet. An object stays virtual if it is the same virtual one on each.

use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::values::PhiValue;

use super::ir::{Ir, Operand};
use super::state::{Edge, Kind, Location, State};
use super::{Ended, Flow, Translator};
use crate::tiers::Registers;
use crate::value::Value;

/// Something that holds a value which may differ between paths.
#[derive(Clone, Copy)]
enum Holder<'c> {
    Register(usize),
    Memory(Location<'c>),
    /// Of a virtual object.
    Slot(u32, usize),
}

impl<'c> Holder<'c> {
    fn get(self, state: &State<'c>) -> Operand<'c> {
        match self {
            Self::Register(register) => state.registers[register],
            Self::Memory(location) => state.known(location).expect("it is known on each path"),
            Self::Slot(number, slot) => state.virtuals[&number].slots[slot],
        }
    }

    fn set(self, state: &mut State<'c>, value: Operand<'c>) {
        match self {
            Self::Register(register) => state.registers[register] = value,
            Self::Memory(location) => state.memory.push((location, value)),
            Self::Slot(number, slot) => {
                state.as_virtual(Operand::Virtual(number)).expect("it is shared").slots[slot] =
                    value;
            }
        }
    }
}

/// The holders that are live, and the virtual objects that they share.
type Agreement<'c> = (Vec<Holder<'c>>, Vec<u32>);

/// Fails with an edge, and an object that it has to allocate.
fn agree<'c>(edges: &[Edge<'c>], live: &[usize]) -> Result<Agreement<'c>, (usize, Operand<'c>)> {
    let mut holders = Vec::from_iter(live.iter().copied().map(Holder::Register));
    let (mut shared, mut next) = (Vec::new(), 0);
    while let Some(&holder) = holders.get(next) {
        next += 1;
        let mut values = edges.iter().map(|edge| holder.get(&edge.state)).enumerate();
        let first_virtual = values.find(|(_, value)| matches!(value, Operand::Virtual(_)));
        let Some((index, value @ Operand::Virtual(number))) = first_virtual else { continue };
        let object = &edges[index].state.virtuals[&number];
        let is_alike = |edge: &Edge<'c>| {
            holder.get(&edge.state) == value && edge.state.kind(value) == object.kind()
        };
        if !edges.iter().all(is_alike) {
            return Err((index, value));
        } else if !shared.contains(&number) {
            shared.push(number);
            holders.extend((0..object.slots.len()).map(|slot| Holder::Slot(number, slot)));
        }
    }
    Ok((holders, shared))
}

impl<'c> Translator<'_, 'c> {
    /// Sets the current path aside.
    pub(super) fn leave(&mut self) -> Edge<'c> {
        Edge { block: self.ir.block(), state: std::mem::take(&mut self.state) }
    }

    pub(super) fn follow(&mut self, edge: Edge<'c>) {
        self.ir.move_to(edge.block);
        self.state = edge.state;
    }

    /// Goes on from where the paths meet. Of the current frame, only `live` registers matter.
    pub(super) fn join(&mut self, mut edges: Vec<Edge<'c>>, live: Registers) -> Flow {
        if edges.len() <= 1 {
            return edges.pop().map(|edge| self.follow(edge)).ok_or(Ended);
        }
        let live = self.live_in_all_frames(live);
        let (holders, shared) = loop {
            match agree(&edges, &live) {
                Ok(agreement) => break agreement,
                Err((index, object)) => {
                    self.follow(edges.remove(index));
                    self.real(object);
                    edges.insert(index, self.leave());
                }
            }
        };
        let (block, mut state) = (self.ir.new_block(), edges[0].state.clone());
        edges[1..].iter().for_each(|edge| state.meet(&edge.state));
        state.virtuals.retain(|number, _| shared.contains(number));
        state.allocated.clear();
        for holder in holders.into_iter().chain(numeric_globals(&edges)) {
            if edges.iter().any(|edge| holder.get(&edge.state) != holder.get(&edges[0].state)) {
                let (value, kind) = merge(&self.ir, &edges, holder, block);
                holder.set(&mut state, value);
                state.learn(value, kind);
            }
        }
        for edge in edges {
            self.ir.move_to(edge.block);
            self.ir.jump(block);
        }
        self.follow(Edge { block, state });
        Ok(())
    }
}

/// Those that are known to hold a number on each path.
fn numeric_globals<'c>(edges: &[Edge<'c>]) -> impl Iterator<Item = Holder<'c>> {
    let has_number = |edge: &Edge<'c>, location| {
        edge.state.known(location).is_some_and(|value| edge.state.kind(value) == Kind::Number)
    };
    let known = edges[0].state.memory.iter().map(|&(location, _)| location);
    let globals = known.filter(|location| matches!(location, Location::Global(_)));
    globals.filter(move |&it| edges.iter().all(|edge| has_number(edge, it))).map(Holder::Memory)
}

fn merge<'c>(
    ir: &Ir<'_, 'c>,
    edges: &[Edge<'c>],
    holder: Holder<'c>,
    block: BasicBlock<'c>,
) -> (Operand<'c>, Kind) {
    let kinds = edges.iter().map(|edge| edge.state.kind(holder.get(&edge.state)));
    let kind = kinds.reduce(Kind::meet).unwrap_or(Kind::Unknown);
    let is_truth = |edge: &Edge<'c>| {
        let value = holder.get(&edge.state);
        matches!(value, Operand::Truth(_) | Operand::Constant(Value::TRUE | Value::FALSE))
    };
    ir.move_to(block);
    let phi = match kind {
        Kind::Number => Phi::number(ir),
        _ if edges.iter().all(is_truth) => Phi(ir.phi(ir.context.bool_type())),
        _ => Phi::tagged(ir),
    };
    for edge in edges {
        ir.move_to(edge.block);
        phi.add(ir, holder.get(&edge.state));
    }
    (phi.operand(), kind)
}

#[derive(Clone, Copy)]
pub struct Phi<'c>(PhiValue<'c>);

impl<'c> Phi<'c> {
    pub fn number(ir: &Ir<'_, 'c>) -> Self {
        Self(ir.phi(ir.context.f64_type()))
    }

    pub fn tagged(ir: &Ir<'_, 'c>) -> Self {
        Self(ir.phi(ir.reference))
    }

    pub fn operand(self) -> Operand<'c> {
        match self.0.as_basic_value() {
            value if value.is_float_value() => Operand::Number(value.into_float_value()),
            value if value.is_int_value() => Operand::Truth(value.into_int_value()),
            value => Operand::Tagged(value.into_pointer_value()),
        }
    }

    /// Adds the value that comes from the builder's block.
    pub fn add(self, ir: &Ir<'_, 'c>, value: Operand<'c>) {
        match self.operand() {
            Operand::Number(_) => self.0.add_incoming(&[(&ir.number(value), ir.block())]),
            Operand::Truth(_) => self.0.add_incoming(&[(&ir.is_truthy(value), ir.block())]),
            _ => self.0.add_incoming(&[(&ir.tagged(value), ir.block())]),
        }
    }
}
