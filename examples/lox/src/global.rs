//! Global variables, which compiled code takes for constants until they are assigned again.

use std::cell::{Cell, OnceCell};

use stackmap_runtime::{Assumption, Runtime};

use crate::error::{Result, bail};
use crate::names::Name;
use crate::value::Value;

pub struct Global {
    pub name: Name,
    pub value: Cell<Value>,
    was_reassigned: Cell<bool>,
    /// It holds a native that the program has not replaced.
    is_predefined: Cell<bool>,
    /// Made when compiled code first relies on the value.
    is_constant: OnceCell<Assumption>,
}

impl Global {
    pub fn new(name: Name) -> Self {
        let value = Cell::new(Value::ABSENT);
        let (was_reassigned, is_predefined, is_constant) = Default::default();
        Self { name, value, was_reassigned, is_predefined, is_constant }
    }

    pub fn predefine(&self, native: Value) {
        self.value.set(native);
        self.is_predefined.set(true);
    }

    pub fn is_defined(&self) -> bool {
        self.value.get() != Value::ABSENT
    }

    /// If so, a store to it is only a store.
    pub fn was_reassigned(&self) -> bool {
        self.was_reassigned.get()
    }

    #[inline]
    pub fn get(&self) -> Result<Value> {
        if !self.is_defined() {
            bail!("Undefined variable '{}'.", self.name);
        }
        Ok(self.value.get())
    }

    #[inline]
    pub fn assign(&self, value: Value) -> Result<()> {
        self.get()?;
        self.define(value)
    }

    #[inline]
    pub fn define(&self, value: Value) -> Result<()> {
        // A program's own `list` can be as constant as any other name.
        let is_first = self.is_predefined.take() && self.is_constant.get().is_none();
        if self.is_defined() && !self.was_reassigned() && !is_first {
            self.is_constant.get().map(Assumption::invalidate).transpose()?;
            self.was_reassigned.set(true);
        }
        self.value.set(value);
        Ok(())
    }

    /// The assumption that it keeps its value, if it has had only one.
    pub fn assume_constant(&self, runtime: &Runtime) -> Option<&Assumption> {
        (self.is_defined() && !self.was_reassigned())
            .then(|| self.is_constant.get_or_init(|| runtime.assumption()))
    }
}
