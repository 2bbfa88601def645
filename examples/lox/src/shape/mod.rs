//! Hidden classes.
//!
//! Every object's header names a shape. Each function and each class has shapes of its own, so
//! one comparison identifies a callee, a method or the place of a field. Shapes never move or
//! die, which keeps heap references out of feedback, caches and compiled code.

pub mod class;

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use crate::bytecode::Function;
use crate::heap::{Object, ShapeId};
use crate::names::Name;
use crate::native::Native;
use crate::value::Value;
use class::{Class, Method, Recipes};

#[derive(Clone, Copy)]
pub enum Shape {
    /// One that `ShapeId` has a name for.
    Opaque,
    Native(Native),
    Closure(&'static Function),
    Bound(&'static Function),
    Class(&'static Class),
    Instance(&'static Layout),
}

impl Shape {
    /// `None` if it cannot be called.
    pub fn arity(self) -> Option<u8> {
        match self {
            Self::Native(native) => Some(native.arity()),
            Self::Closure(function) | Self::Bound(function) => Some(function.arity),
            Self::Class(class) => Some(class.initializer.map_or(0, |it| it.function.arity)),
            Self::Opaque | Self::Instance(_) => None,
        }
    }
}

/// The fields of some instances of one class.
pub struct Layout {
    pub class: &'static Class,
    capacity: usize,
    count: usize,
    /// The last field, and the layout that has the others.
    last: Option<(Name, &'static Layout)>,
    /// The answers so far.
    reads: RefCell<FxHashMap<Name, Property>>,
    writes: RefCell<FxHashMap<Name, Write>>,
}

impl Layout {
    /// Fields start at the second slot, in the instance and in the overflow array.
    fn place(&self, index: usize) -> Place {
        let beyond = index.checked_sub(self.capacity);
        beyond.map_or(Place::Inline(1 + index), |index| Place::Overflow(1 + index))
    }

    /// Where an instance has its class object.
    pub fn class_place(&self) -> Place {
        match self.count > self.capacity {
            true => Place::Overflow(Object::CLASS),
            false => Place::Inline(Object::CLASS),
        }
    }

    fn search(&self, name: Name) -> Option<Place> {
        let mut layout = self;
        loop {
            let (last, rest) = layout.last?;
            if last == name {
                return Some(layout.place(layout.count - 1));
            }
            layout = rest;
        }
    }

    #[inline]
    pub fn property(&self, name: Name) -> Property {
        let find = || match (self.search(name), self.class.methods.get(&name)) {
            (Some(place), _) => Property::Field(place),
            (None, Some(&method)) => Property::Method(method),
            (None, None) => Property::Missing,
        };
        let known = self.reads.borrow().get(&name).copied();
        known.unwrap_or_else(|| *self.reads.borrow_mut().entry(name).or_insert_with(find))
    }

    pub fn write(&'static self, shapes: &Shapes, name: Name) -> Write {
        if let Some(&write) = self.writes.borrow().get(&name) {
            return write;
        }
        let Self { class, capacity, count, .. } = *self;
        let write = match self.search(name) {
            Some(place) => Write { place, transition: None },
            None => {
                // Later instances get room for it.
                class.most_fields.update(|most| most.max(count + 1));
                let next = shapes.add_layout(class, capacity, count + 1, Some((name, self)));
                Write { place: self.place(count), transition: Some(next) }
            }
        };
        self.writes.borrow_mut().insert(name, write);
        write
    }
}

/// The slot of a field, in its instance or in the overflow array.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Inline(usize),
    Overflow(usize),
}

impl Place {
    #[inline]
    pub fn of<'a>(self, instance: Object) -> &'a Cell<Value> {
        match self {
            Self::Inline(slot) => &instance.slots()[slot],
            Self::Overflow(slot) => &instance.get(Object::OVERFLOW).object().slots()[slot],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Property {
    Field(Place),
    Method(Method),
    Missing,
}

/// How to assign a field.
#[derive(Clone, Copy, PartialEq)]
pub struct Write {
    pub place: Place,
    /// The instance's next shape, if the field is new.
    pub transition: Option<ShapeId>,
}

impl Write {
    /// The size of the overflow array that must first replace a full one.
    pub fn growth(self) -> Option<usize> {
        match (self.place, self.transition) {
            (Place::Overflow(1), Some(_)) => Some(4),
            (Place::Overflow(slot @ 4..), Some(_)) if slot.is_power_of_two() => Some(2 * slot),
            _ => None,
        }
    }
}

pub struct Shapes {
    all: RefCell<Vec<Shape>>,
    recipes: Recipes,
}

impl Shapes {
    pub fn new() -> Self {
        let all = vec![Shape::Opaque; ShapeId::SLOTS.0.get() as usize + 1].into();
        Self { all, recipes: Recipes::default() }
    }

    #[inline]
    pub fn get(&self, id: ShapeId) -> Shape {
        self.all.borrow()[id.0.get() as usize]
    }

    #[inline]
    pub fn of(&self, value: Value) -> Shape {
        value.as_object().map_or(Shape::Opaque, |object| self.get(object.shape()))
    }

    #[inline]
    pub fn layout(&self, id: ShapeId) -> Option<&'static Layout> {
        if let Shape::Instance(layout) = self.get(id) { Some(layout) } else { None }
    }

    /// Of a class object's shape.
    pub fn class(&self, id: ShapeId) -> Option<&'static Class> {
        if let Shape::Class(class) = self.get(id) { Some(class) } else { None }
    }

    pub fn set(&self, id: ShapeId, shape: Shape) {
        self.all.borrow_mut()[id.0.get() as usize] = shape;
    }

    pub fn add(&self, shape: Shape) -> ShapeId {
        let mut table = self.all.borrow_mut();
        let id = u32::try_from(table.len()).ok().and_then(NonZeroU32::new);
        table.push(shape);
        ShapeId(id.expect("so many shapes would not fit in memory"))
    }

    pub fn add_layout(
        &self,
        class: &'static Class,
        capacity: usize,
        count: usize,
        last: Option<(Name, &'static Layout)>,
    ) -> ShapeId {
        let (reads, writes) = Default::default();
        let layout = Layout { class, capacity, count, last, reads, writes };
        self.add(Shape::Instance(Box::leak(Box::new(layout))))
    }
}
