//! What the translator knows at one point of the code, and how that meets at joins.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::values::{PhiValue, PointerValue};

use super::ir::{Ir, Operand};
use crate::heap::ShapeId;
use crate::tiers::Registers;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unknown,
    Number,
    /// Nil, true or false.
    Immediate,
    Object,
    /// An instance, until something may add a field to it.
    Instance(ShapeId),
    /// An object whose shape never changes.
    Fixed(ShapeId),
}

impl Kind {
    pub fn shape(self) -> Option<ShapeId> {
        if let Self::Instance(shape) | Self::Fixed(shape) = self { Some(shape) } else { None }
    }

    pub fn is_object(self) -> bool {
        self == Self::Object || self.shape().is_some()
    }

    fn meet(self, other: Self) -> Self {
        match self == other {
            true => self,
            false if self.is_object() && other.is_object() => Self::Object,
            false => Self::Unknown,
        }
    }
}

/// A word of memory that holds a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Location<'c> {
    Global(PointerValue<'c>),
    Slot(PointerValue<'c>, usize),
}

/// The interpreter's state at some earlier instruction, after which nothing visible has happened.
/// All guards until the next side effect share its one exit, which keeps LLVM's work small.
pub struct Checkpoint<'c> {
    /// Each frame's position and live values, outermost first.
    pub frames: Vec<(u32, Vec<Operand<'c>>)>,
    pub exit: OnceCell<BasicBlock<'c>>,
}

#[derive(Clone, Default)]
pub struct State<'c> {
    /// The frames of inlined calls overlap, as in the interpreter.
    pub registers: Vec<Operand<'c>>,
    pub kinds: FxHashMap<PointerValue<'c>, Kind>,
    pub memory: Vec<(Location<'c>, Operand<'c>)>,
    pub checkpoint: Option<Rc<Checkpoint<'c>>>,
    /// Allocated since the checkpoint, so a store to one is not a side effect.
    pub unpublished: Vec<PointerValue<'c>>,
    /// Allocated or remembered since anything could collect, so a store to one needs no barrier.
    pub unwatched: Vec<PointerValue<'c>>,
    pub has_polled: bool,
    pub has_checked_stack: bool,
    /// About how often this point is reached for each entry to the unit.
    pub frequency: f64,
}

/// A path into a join. Its block is still open.
pub struct Edge<'c> {
    pub block: BasicBlock<'c>,
    pub state: State<'c>,
}

impl<'c> State<'c> {
    pub fn kind(&self, value: Operand<'c>) -> Kind {
        match value {
            Operand::Number(_) => Kind::Number,
            Operand::Truth(_) => Kind::Immediate,
            Operand::Tagged(value) => self.kinds.get(&value).copied().unwrap_or(Kind::Unknown),
            Operand::Constant(value) if value.as_number().is_some() => Kind::Number,
            Operand::Constant(value) => {
                value.as_object().map_or(Kind::Immediate, |it| Kind::Fixed(it.shape()))
            }
        }
    }

    pub fn learn(&mut self, value: Operand<'c>, kind: Kind) {
        if let Operand::Tagged(value) = value {
            self.kinds.insert(value, kind);
        }
    }

    pub fn note_side_effect(&mut self) {
        self.checkpoint = None;
        self.unpublished.clear();
    }

    /// Instances of one shape, or of any, may have gained a field.
    pub fn forget_shapes(&mut self, only: Option<ShapeId>) {
        for kind in self.kinds.values_mut() {
            if matches!(*kind, Kind::Instance(shape) if only.is_none_or(|only| only == shape)) {
                *kind = Kind::Object;
            }
        }
    }

    /// Any code may have run.
    pub fn forget_heap(&mut self) {
        self.note_side_effect();
        self.forget_shapes(None);
        self.memory.clear();
        self.unwatched.clear();
        self.has_polled = false;
    }

    fn meet(&mut self, other: &Self) {
        self.kinds.retain(|&value, kind| {
            *kind = kind.meet(other.kind(Operand::Tagged(value)));
            *kind != Kind::Unknown
        });
        self.memory.retain(|entry| other.memory.contains(entry));
        self.unwatched.retain(|object| other.unwatched.contains(object));
        self.unpublished.retain(|object| other.unpublished.contains(object));
        if self.checkpoint.as_ref().map(Rc::as_ptr) != other.checkpoint.as_ref().map(Rc::as_ptr) {
            self.note_side_effect();
        }
        self.has_polled &= other.has_polled;
        self.has_checked_stack &= other.has_checked_stack;
        self.frequency += other.frequency;
    }

    /// Joins paths, and leaves the builder after the join. Only `live` registers from `base` on
    /// may differ. Gives nothing if there is no path.
    pub fn join(
        ir: &Ir<'_, 'c>,
        mut edges: Vec<Edge<'c>>,
        base: usize,
        live: Registers,
    ) -> Option<Self> {
        if edges.len() <= 1 {
            return edges.pop().inspect(|edge| ir.move_to(edge.block)).map(|edge| edge.state);
        }
        let (block, mut state) = (ir.new_block(), edges[0].state.clone());
        edges[1..].iter().for_each(|edge| state.meet(&edge.state));
        for register in live.iter().map(|register| base + register) {
            let values = || edges.iter().map(|edge| edge.state.registers[register]);
            if values().all(|value| value == state.registers[register]) {
                continue;
            }
            let kinds = edges.iter().map(|edge| edge.state.kind(edge.state.registers[register]));
            let kind = kinds.reduce(Kind::meet).unwrap_or(Kind::Unknown);
            let is_truth = |it| {
                matches!(it, Operand::Truth(_) | Operand::Constant(Value::TRUE | Value::FALSE))
            };
            ir.move_to(block);
            let phi = match kind {
                Kind::Number => Phi::number(ir),
                _ if values().all(is_truth) => Phi(ir.phi(ir.context.bool_type())),
                _ => Phi::tagged(ir),
            };
            for (edge, value) in edges.iter().zip(values()) {
                ir.move_to(edge.block);
                phi.add(ir, value);
            }
            state.registers[register] = phi.operand();
            state.learn(phi.operand(), kind);
        }
        for edge in edges {
            ir.move_to(edge.block);
            ir.jump(block);
        }
        ir.move_to(block);
        Some(state)
    }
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
