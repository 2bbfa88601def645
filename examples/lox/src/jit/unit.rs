//! What is compiled at once: a whole function, or one loop of it.

use std::ops::Range;
use std::rc::Rc;

use crate::bytecode::{Function, Op};
use crate::tiers::{MOST_REGISTERS, Unit};
use crate::vm::Vm;

/// A longer function or loop is only interpreted.
const MOST_INSTRUCTIONS: usize = 10_000;

pub fn all_units(vm: &Vm) -> Vec<Rc<Unit>> {
    let mut units = Vec::new();
    for Function { tiers, .. } in vm.functions.borrow().iter() {
        units.extend(tiers.loop_units.borrow().values().chain([&tiers.whole]).cloned());
    }
    units
}

/// Names a unit, in a form that handlers can hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
