//! What is compiled at once: a whole function, or one loop of it.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use stackmap_runtime::{self as runtime, Code, LazyStub};

use super::liveness::{MOST_REGISTERS, Registers};
use crate::bytecode::{Function, Op};
use crate::vm::Vm;

/// A longer function or loop is only interpreted.
const MOST_INSTRUCTIONS: usize = 10_000;

/// Counts interpreted instructions, and says when the interpreter should consult the compiler.
#[derive(Default)]
pub struct Heat {
    pub(super) total: Cell<u64>,
    pub(super) next_look: Cell<u64>,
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
    pub(super) liveness: OnceCell<Vec<Registers>>,
    pub(super) whole: Rc<Unit>,
    loop_units: RefCell<FxHashMap<usize, Rc<Unit>>>,
    /// What compiled code calls, whichever tier the function is in.
    pub(super) stub: OnceCell<LazyStub>,
    pub(super) interpreter_entry: OnceCell<runtime::Function>,
}

#[derive(Default)]
pub struct Unit {
    pub compiled: RefCell<Option<(Code, runtime::Function)>>,
    /// How often failed guards have had it compiled again. Each time it may guess less.
    pub generation: Cell<u32>,
    pub failures: Cell<u32>,
}

impl Unit {
    pub fn all(vm: &Vm) -> Vec<Rc<Self>> {
        let mut units = Vec::new();
        for Function { tiers, .. } in vm.functions.borrow().iter() {
            units.extend(tiers.loop_units.borrow().values().chain([&tiers.whole]).cloned());
        }
        units
    }

    pub fn entry(&self) -> Option<runtime::Function> {
        let compiled = self.compiled.borrow();
        compiled.as_ref().filter(|(code, _)| code.is_valid()).map(|(_, entry)| entry.clone())
    }
}

/// Names a unit, in a form that handlers can hold.
#[derive(Clone, Copy)]
pub struct Region {
    pub function: u32,
    pub loop_start: Option<usize>,
}

impl Region {
    pub fn whole(function: &Function) -> Self {
        Self { function: function.id, loop_start: None }
    }

    pub fn function(self, vm: &Vm) -> &'static Function {
        vm.functions.borrow()[self.function as usize]
    }

    pub fn unit(self, vm: &Vm) -> Rc<Unit> {
        let tiers = &self.function(vm).tiers;
        match self.loop_start {
            Some(start) => tiers.loop_units.borrow_mut().entry(start).or_default().clone(),
            None => tiers.whole.clone(),
        }
    }

    pub fn instructions(self, vm: &Vm) -> Range<usize> {
        let code = &self.function(vm).code;
        match self.loop_start.map(|start| (start, code[start].op)) {
            Some((start, Op::LoopStart { length })) => start..start + length as usize + 1,
            _ => 0..code.len(),
        }
    }

    pub fn can_compile(self, vm: &Vm) -> bool {
        self.function(vm).registers <= MOST_REGISTERS
            && self.instructions(vm).len() <= MOST_INSTRUCTIONS
    }

    pub fn symbol(self, vm: &Vm) -> String {
        let function = self.function(vm);
        let name = function.name.map_or("script", |name| name.text());
        match self.loop_start {
            Some(start) => format!("lox.{name}.loop{}", function.code[start].line),
            None => format!("lox.{name}.{}", function.id),
        }
    }
}
