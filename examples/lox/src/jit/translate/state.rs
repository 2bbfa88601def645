//! What the translator knows at one point of the code.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::values::PointerValue;

use super::ir::Operand;
use crate::bytecode::Instruction;
use crate::heap::ShapeId;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unknown,
    Number,
    /// Nil, true or false.
    Immediate,
    /// Any but a built string.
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

    pub fn meet(self, other: Self) -> Self {
        match self == other {
            true => self,
            false if self.is_object() && other.is_object() => Self::Object,
            false => Self::Unknown,
        }
    }
}

/// What sort of object a slot is in. A store to one sort never changes another.
#[derive(Clone, Copy, PartialEq)]
pub enum Area {
    Instance,
    Cell,
    /// Closures, bound methods and classes, whose slots never change once a call can read them.
    Callee,
    List,
    Elements,
}

/// A word of memory that holds a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Location<'c> {
    Global(PointerValue<'c>),
    Slot(Area, PointerValue<'c>, usize),
}

/// An object that nothing has needed the address of so far.
#[derive(Clone)]
pub struct Virtual<'c> {
    pub shape: ShapeId,
    pub area: Area,
    pub slots: Vec<Operand<'c>>,
    pub origin: &'static Instruction,
}

impl Virtual<'_> {
    pub fn kind(&self) -> Kind {
        if self.area == Area::Instance {
            Kind::Instance(self.shape)
        } else {
            Kind::Fixed(self.shape)
        }
    }
}

/// All that the interpreter needs in order to go on from a position.
pub struct Snapshot<'c> {
    pub position: u32,
    /// Each frame's position and live values, outermost first, and then the virtual objects.
    pub frames: Vec<(u32, Vec<Operand<'c>>)>,
}

/// The interpreter's state at some earlier instruction, after which nothing visible has happened.
/// All guards until the next side effect share its one exit, which keeps LLVM's work small.
pub struct Checkpoint<'c> {
    pub snapshot: Snapshot<'c>,
    pub exit: OnceCell<BasicBlock<'c>>,
}

#[derive(Clone, Default)]
pub struct State<'c> {
    /// The frames of inlined calls overlap, as in the interpreter.
    pub registers: Vec<Operand<'c>>,
    pub kinds: FxHashMap<PointerValue<'c>, Kind>,
    pub memory: Vec<(Location<'c>, Operand<'c>)>,
    pub virtuals: FxHashMap<u32, Virtual<'c>>,
    /// What the objects that are no longer virtual have become.
    pub allocated: FxHashMap<u32, PointerValue<'c>>,
    pub checkpoint: Option<Rc<Checkpoint<'c>>>,
    /// Allocated since the checkpoint, so a store to one is not a side effect.
    pub unpublished: Vec<PointerValue<'c>>,
    /// Allocated or remembered since anything could collect, so a store to one needs no barrier.
    pub unwatched: Vec<PointerValue<'c>>,
    pub has_polled: bool,
    /// About how often this point is reached for each entry to the unit.
    pub frequency: f64,
}

/// A path into a join. Its block is still open.
pub struct Edge<'c> {
    pub block: BasicBlock<'c>,
    pub state: State<'c>,
}

impl<'c> State<'c> {
    /// Registers and slots are kept up to date, but an operand that was read earlier may not be.
    pub fn resolve(&self, value: Operand<'c>) -> Operand<'c> {
        let Operand::Virtual(number) = value else { return value };
        self.allocated.get(&number).map_or(value, |&object| Operand::Tagged(object))
    }

    pub fn as_virtual(&mut self, value: Operand<'c>) -> Option<&mut Virtual<'c>> {
        if let Operand::Virtual(number) = value { self.virtuals.get_mut(&number) } else { None }
    }

    /// The virtual objects that these values lead to.
    pub fn virtuals_from(&self, values: impl IntoIterator<Item = Operand<'c>>) -> Vec<u32> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(values));
        while let Some(value) = pending.pop() {
            if let Operand::Virtual(number) = value
                && !found.contains(&number)
            {
                found.push(number);
                pending.extend(&self.virtuals[&number].slots);
            }
        }
        found
    }

    pub fn kind(&self, value: Operand<'c>) -> Kind {
        match self.resolve(value) {
            Operand::Virtual(number) => self.virtuals[&number].kind(),
            Operand::Number(_) => Kind::Number,
            Operand::Truth(_) => Kind::Immediate,
            Operand::Tagged(value) => self.kinds.get(&value).copied().unwrap_or(Kind::Unknown),
            Operand::Constant(value) if value.as_number().is_some() => Kind::Number,
            Operand::Constant(value) => {
                value.as_object().map_or(Kind::Immediate, |it| Kind::Fixed(it.shape()))
            }
        }
    }

    pub fn known(&self, location: Location<'c>) -> Option<Operand<'c>> {
        self.memory.iter().find(|(other, _)| *other == location).map(|&(_, value)| value)
    }

    pub fn learn(&mut self, value: Operand<'c>, kind: Kind) {
        if let Operand::Tagged(value) = self.resolve(value) {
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

    pub fn forget(&mut self, area: Area) {
        self.memory
            .retain(|(location, _)| !matches!(location, Location::Slot(it, ..) if *it == area));
    }

    /// Any code may have run.
    pub fn forget_heap(&mut self) {
        self.note_side_effect();
        self.forget_shapes(None);
        self.memory.clear();
        self.unwatched.clear();
        self.has_polled = false;
    }

    /// Keeps what is true on both paths, apart from registers and virtual objects.
    pub fn meet(&mut self, other: &Self) {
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
        self.frequency += other.frequency;
    }
}
