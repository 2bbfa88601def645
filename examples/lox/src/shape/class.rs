//! Classes.
//!
//! Running a declaration again makes a new object, but the same `Class` with the same shapes, so
//! caches and compiled code go on working. Only the closures differ, and the object has those.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Shape, Shapes};
use crate::bytecode::{Declaration, Function};
use crate::heap::ShapeId;
use crate::names::Name;

const MOST_INLINE_FIELDS: usize = 64;

#[derive(Clone, Copy)]
pub struct Method {
    pub function: &'static Function,
    /// The slot of the class object that has its closure. One without captures needs none.
    pub slot: Option<usize>,
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        (self.function.id, self.slot) == (other.function.id, other.slot)
    }
}

/// By the address of a declaration, and then by the shape of the superclass.
pub(super) type Recipes =
    RefCell<FxHashMap<*const Declaration, FxHashMap<Option<ShapeId>, &'static Recipe>>>;

/// How to make a class object.
pub struct Recipe {
    pub class: &'static Class,
    /// For each slot, that of the superclass to start it from.
    pub inherited: Vec<Option<usize>>,
}

pub struct Class {
    pub name: Name,
    /// That of its class objects.
    pub shape: ShapeId,
    pub methods: FxHashMap<Name, Method>,
    pub initializer: Option<Method>,
    /// If not, its instances need not know their class object.
    pub has_closures: bool,
    /// The fields that its methods assign.
    fields: FxHashSet<Name>,
    /// The most that an instance has had, or is expected to get.
    pub most_fields: Cell<usize>,
    /// The shape and inline capacity of a new instance.
    empty: Cell<Option<(ShapeId, usize)>>,
}

impl Declaration {
    pub fn recipe(&self, shapes: &Shapes, superclass: Option<&Class>) -> &'static Recipe {
        let key = superclass.map(|superclass| superclass.shape);
        let mut all = shapes.recipes.borrow_mut();
        let recipes = all.entry(self).or_default();
        if let Some(&recipe) = recipes.get(&key) {
            return recipe;
        }
        let mut methods = superclass.map(|it| it.methods.clone()).unwrap_or_default();
        for &function in self.methods.borrow().iter() {
            let name = function.name.expect("a method has a name");
            methods.insert(name, Method { function, slot: None });
        }
        let mut capturing =
            Vec::from_iter(methods.values_mut().filter(|it| !it.function.captures.is_empty()));
        capturing.sort_by_key(|method| method.function.id);
        let renumber = |(slot, method): (usize, &mut Method)| method.slot.replace(slot);
        let inherited = Vec::from_iter(capturing.into_iter().enumerate().map(renumber));

        // Otherwise a loop that keeps extending its own last class would make shapes without end.
        let same = recipes.values().map(|it| it.class).find(|class| class.methods == methods);
        let class = same.unwrap_or_else(|| self.new_class(shapes, superclass, methods));
        recipes.entry(key).or_insert(Box::leak(Box::new(Recipe { class, inherited })))
    }

    fn new_class(
        &self,
        shapes: &Shapes,
        superclass: Option<&Class>,
        methods: FxHashMap<Name, Method>,
    ) -> &'static Class {
        let mut fields = superclass.map(|it| it.fields.clone()).unwrap_or_default();
        fields.extend(self.methods.borrow().iter().flat_map(|function| &function.fields));
        let class = Box::leak(Box::new(Class {
            name: self.name,
            shape: shapes.add(Shape::Opaque),
            initializer: methods.get(&Name::new("init")).copied(),
            has_closures: methods.values().any(|method| method.slot.is_some()),
            methods,
            most_fields: Cell::new(fields.len()),
            fields,
            empty: Cell::new(None),
        }));
        shapes.set(class.shape, Shape::Class(class));
        class
    }
}

impl Class {
    /// The shape of a new instance, and its number of slots.
    pub fn empty_instance(&'static self, shapes: &Shapes) -> (ShapeId, usize) {
        let capacity = self.most_fields.get().min(MOST_INLINE_FIELDS);
        let shape = match self.empty.get() {
            Some((shape, room)) if room == capacity => shape,
            _ => shapes.add_layout(self, capacity, 0, None),
        };
        self.empty.set(Some((shape, capacity)));
        (shape, 1 + capacity)
    }
}
