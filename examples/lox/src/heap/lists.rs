//! Lists. The write barrier remembers a list on behalf of its array.

use std::cell::Cell;

use super::{Heap, Object, ShapeId};
use crate::error::{Result, bail};
use crate::value::Value;

/// The room that a list gets when it first grows.
const LEAST_GROWTH: usize = 4;

#[derive(Clone, Copy)]
pub struct List(Object);

impl List {
    pub fn of(value: Value) -> Option<Self> {
        value.with_shape(ShapeId::LIST).map(Self)
    }

    fn array<'a>(self) -> &'a [Cell<Value>] {
        self.0.get(Object::ELEMENTS).object().slots()
    }

    pub fn elements<'a>(self) -> &'a [Cell<Value>] {
        &self.array()[..self.0.get(Object::LENGTH).0 as usize]
    }

    fn set_length(self, length: usize) {
        self.0.slots()[Object::LENGTH].set(Value(length as u64));
    }

    pub fn pop(self) -> Result<Value> {
        let Some((last, rest)) = self.elements().split_last() else {
            bail!("Can't pop an empty list.");
        };
        self.set_length(rest.len());
        Ok(last.take())
    }
}

/// The place of `list[index]`.
#[inline]
pub fn element<'a>(list: Value, index: Value) -> Result<&'a Cell<Value>> {
    let Some(list) = List::of(list) else { bail!("Only lists can be indexed.") };
    let index = index.as_number().unwrap_or(f64::NAN);
    match list.elements().get(index as u32 as usize).filter(|_| f64::from(index as u32) == index) {
        Some(element) => Ok(element),
        None if index.floor() == index => bail!("Index out of range."),
        None => bail!("An index must be a whole number."),
    }
}

impl Heap {
    pub fn list(&self, length: usize, value: Value) -> Result<Value> {
        if length > self.max_live_bytes / size_of::<Value>() {
            return Err(self.out_of_memory());
        }
        let array = self.allocate_from(ShapeId::SLOTS, std::iter::repeat_n(value, length))?;
        self.allocate_with(ShapeId::LIST, &[array.into(), Value(length as u64)])
    }

    #[inline]
    pub fn set_element(&self, list: Value, index: Value, value: Value) -> Result<()> {
        element(list, index).map(|element| self.store(list.object(), element, value))
    }

    pub fn push(&self, list: List, value: Value) -> Result<()> {
        let length = list.elements().len();
        if length == list.array().len() {
            let larger = self.allocate(ShapeId::SLOTS, length + length.max(LEAST_GROWTH))?;
            larger.slots().iter().zip(list.array()).for_each(|(to, from)| to.set(from.get()));
            list.0.slots()[Object::ELEMENTS].set(larger.into());
        }
        self.store(list.0, &list.array()[length], value);
        list.set_length(length + 1);
        Ok(())
    }
}
