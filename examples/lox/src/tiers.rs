//! What each function remembers for the compiler: how hot it is, and its code.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use stackmap_runtime::{self as runtime, Code, LazyStub};

use crate::heap::ShapeId;

/// Counts interpreted instructions, and says when the interpreter should consult the compiler.
#[derive(Default)]
pub struct Heat {
    pub total: Cell<u64>,
    pub next_look: Cell<u64>,
}

impl Heat {
    #[inline]
    pub fn warm(&self, instructions: usize) -> bool {
        self.total.update(|total| total + instructions as u64);
        self.total.get() >= self.next_look.get()
    }
}

/// What the compiler keeps about a function.
#[derive(Default)]
pub struct Tiers {
    pub calls: Heat,
    pub loops: Heat,
    pub liveness: OnceCell<Vec<Registers>>,
    pub whole: Rc<Unit>,
    pub loop_units: RefCell<FxHashMap<usize, Rc<Unit>>>,
    /// What compiled code calls, whichever tier the function is in.
    pub stub: OnceCell<LazyStub>,
    pub interpreter_entry: OnceCell<runtime::Function>,
    /// For each call, how often the cases of its caches have hit, by the shape that they test.
    pub hits: RefCell<FxHashMap<usize, FxHashMap<ShapeId, u64>>>,
}

/// Which back end made some code. One translator serves both.
#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    Quick,
    Llvm,
}

pub struct Compiled {
    pub code: Code,
    pub entry: runtime::Function,
    pub tier: Tier,
}

#[derive(Default)]
pub struct Unit {
    pub compiled: RefCell<Option<Compiled>>,
    /// How often failed guards have had it compiled again. Each time it may guess less.
    pub generation: Cell<u32>,
    pub failures: Cell<u32>,
    /// Quick code counts its instructions down from this, and then asks for LLVM's.
    pub fuel: Cell<i64>,
}

impl Unit {
    fn if_valid<T>(&self, read: impl FnOnce(&Compiled) -> T) -> Option<T> {
        self.compiled.borrow().as_ref().filter(|it| it.code.is_valid()).map(read)
    }

    pub fn entry(&self) -> Option<runtime::Function> {
        self.if_valid(|compiled| compiled.entry.clone())
    }

    pub fn tier(&self) -> Option<Tier> {
        self.if_valid(|compiled| compiled.tier)
    }
}

/// A function with more registers is only interpreted.
pub const MOST_REGISTERS: usize = u128::BITS as usize;

/// A set of a frame's registers.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Registers(u128);

impl Registers {
    pub fn with(self, registers: impl IntoIterator<Item = u16>) -> Self {
        Self(registers.into_iter().fold(self.0, |set, register| set | 1 << register))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, register: Option<u16>) -> Self {
        Self(self.0 & !Self::default().with(register).0)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }
}
