//! Hidden classes.
//!
//! Every object's header names a shape. Each function and each class has shapes of its own, so
//! one comparison identifies a callee, a method or the place of a field. Shapes never move, which
//! keeps heap references out of feedback, caches and compiled code.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::bytecode::Function;
use crate::error::{Result, bail};
use crate::heap::{Collection, Object, ShapeId};
use crate::names::Name;
use crate::value::Value;

const MOST_INLINE_FIELDS: usize = 64;

#[derive(Clone)]
pub enum Shape {
    /// A string, an object that programs never see, or a class that has been collected.
    Opaque,
    Native(Native),
    Closure(&'static Function),
    Bound(&'static Function),
    Class(Rc<Class>),
    Instance(Rc<Layout>),
}

/// A built-in function.
#[derive(Clone, Copy)]
pub enum Native {
    Clock,
    Getc,
    Chr,
    Exit,
    PrintError,
}

impl Native {
    pub const ALL: [Self; 5] = [Self::Clock, Self::Getc, Self::Chr, Self::Exit, Self::PrintError];

    pub fn name(self) -> &'static str {
        match self {
            Self::Clock => "clock",
            Self::Getc => "getc",
            Self::Chr => "chr",
            Self::Exit => "exit",
            Self::PrintError => "print_error",
        }
    }

    pub fn arity(self) -> u8 {
        match self {
            Self::Clock | Self::Getc => 0,
            Self::Chr | Self::Exit | Self::PrintError => 1,
        }
    }
}

pub struct Method {
    pub function: &'static Function,
    /// A root for as long as a class has the method. Compiled code reads it in place.
    pub closure: Cell<Value>,
}

pub struct Class {
    pub name: Name,
    methods: RefCell<FxHashMap<Name, Rc<Method>>>,
    initializer: RefCell<Option<Rc<Method>>>,
    /// The fields that instances are expected to get.
    fields: RefCell<FxHashSet<Name>>,
    /// The shape and inline capacity of a new instance.
    empty: Cell<Option<(ShapeId, usize)>>,
    shapes: RefCell<Vec<ShapeId>>,
    is_marked: Cell<bool>,
}

impl Class {
    fn method(&self, name: Name) -> Option<Rc<Method>> {
        self.methods.borrow().get(&name).cloned()
    }

    pub fn initializer(&self) -> Option<Rc<Method>> {
        self.initializer.borrow().clone()
    }

    pub fn inherit(&self, superclass: &Self) {
        self.methods.replace(superclass.methods.borrow().clone());
        self.initializer.replace(superclass.initializer());
        self.fields.replace(superclass.fields.borrow().clone());
    }

    fn update_methods(&self, collection: &Collection<'_>) {
        self.methods.borrow().values().for_each(|method| collection.update(&method.closure));
    }
}

/// The fields of some instances of one class.
pub struct Layout {
    pub class: Rc<Class>,
    capacity: usize,
    count: usize,
    /// The last field, and the shape that has the others.
    last: Option<(Name, ShapeId)>,
    /// The answers so far.
    reads: RefCell<FxHashMap<Name, Property>>,
    writes: RefCell<FxHashMap<Name, Write>>,
}

impl Layout {
    fn place(&self, index: usize) -> Place {
        index.checked_sub(self.capacity).map_or(Place::Inline(1 + index), Place::Overflow)
    }
}

/// The slot of a field, in its instance or in the overflow array.
#[derive(Clone, Copy)]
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

#[derive(Clone)]
pub enum Property {
    Field(Place),
    Method(Rc<Method>),
    Missing,
}

/// How to assign a field.
#[derive(Clone, Copy)]
pub struct Write {
    pub place: Place,
    /// The instance's next shape, if the field is new.
    pub transition: Option<ShapeId>,
}

impl Write {
    /// The size of the overflow array that must first replace a full one.
    pub fn growth(self) -> Option<usize> {
        match (self.place, self.transition) {
            (Place::Overflow(0), Some(_)) => Some(4),
            (Place::Overflow(slot @ 4..), Some(_)) if slot.is_power_of_two() => Some(2 * slot),
            _ => None,
        }
    }
}

pub struct Shapes {
    table: RefCell<Vec<Shape>>,
    classes: RefCell<Vec<Rc<Class>>>,
    /// The methods whose closures may be in the nursery.
    young_methods: RefCell<Vec<Rc<Method>>>,
}

impl Shapes {
    pub fn new() -> Self {
        let table = vec![Shape::Opaque; ShapeId::SLOTS.0.get() as usize + 1].into();
        Self { table, classes: RefCell::default(), young_methods: RefCell::default() }
    }

    #[inline]
    pub fn get(&self, id: ShapeId) -> Shape {
        self.table.borrow()[id.0.get() as usize].clone()
    }

    #[inline]
    pub fn of(&self, value: Value) -> Shape {
        value.as_object().map_or(Shape::Opaque, |object| self.get(object.shape()))
    }

    pub fn set(&self, id: ShapeId, shape: Shape) {
        self.table.borrow_mut()[id.0.get() as usize] = shape;
    }

    pub fn add(&self, shape: Shape) -> Result<ShapeId> {
        let mut table = self.table.borrow_mut();
        let Some(id) = u32::try_from(table.len()).ok().and_then(NonZeroU32::new) else {
            bail!("Too many classes.");
        };
        table.push(shape);
        Ok(ShapeId(id))
    }

    fn add_for(&self, class: &Class, shape: Shape) -> Result<ShapeId> {
        self.add(shape).inspect(|&id| class.shapes.borrow_mut().push(id))
    }

    fn add_layout(
        &self,
        class: &Rc<Class>,
        capacity: usize,
        count: usize,
        last: Option<(Name, ShapeId)>,
    ) -> Result<ShapeId> {
        let (reads, writes) = Default::default();
        let layout = Layout { class: class.clone(), capacity, count, last, reads, writes };
        self.add_for(class, Shape::Instance(layout.into()))
    }

    pub fn add_class(&self, name: Name) -> Result<ShapeId> {
        let (methods, initializer, fields, empty, shapes, is_marked) = Default::default();
        let class = Rc::new(Class { name, methods, initializer, fields, empty, shapes, is_marked });
        self.classes.borrow_mut().push(class.clone());
        self.add_for(&class, Shape::Class(class.clone()))
    }

    pub fn add_method(&self, class: &Class, function: &'static Function, closure: Value) {
        let name = function.name.expect("a method has a name");
        let method = Rc::new(Method { function, closure: Cell::new(closure) });
        if name.text() == "init" {
            class.initializer.replace(Some(method.clone()));
        }
        class.fields.borrow_mut().extend(&function.fields);
        class.methods.borrow_mut().insert(name, method.clone());
        self.young_methods.borrow_mut().push(method);
    }

    /// The shape of a new instance, and its number of slots.
    pub fn empty_instance(&self, class: &Rc<Class>) -> Result<(ShapeId, usize)> {
        let capacity = class.fields.borrow().len().min(MOST_INLINE_FIELDS);
        let shape = match class.empty.get() {
            Some((shape, room)) if room == capacity => shape,
            _ => self.add_layout(class, capacity, 0, None)?,
        };
        class.empty.set(Some((shape, capacity)));
        Ok((shape, 1 + capacity))
    }

    /// What `name` means, if the shape is an instance's.
    #[inline]
    pub fn instance_property(&self, shape: ShapeId, name: Name) -> Option<Property> {
        let Shape::Instance(layout) = &self.table.borrow()[shape.0.get() as usize] else {
            return None;
        };
        let find = || match self.search(shape, name) {
            Some(place) => Property::Field(place),
            None => layout.class.method(name).map_or(Property::Missing, Property::Method),
        };
        let known = layout.reads.borrow().get(&name).cloned();
        known.or_else(|| Some(layout.reads.borrow_mut().entry(name).or_insert_with(find).clone()))
    }

    /// A method of a class or of an instance's class, even if a field hides it.
    pub fn method(&self, shape: ShapeId, name: Name) -> Option<Rc<Method>> {
        match self.get(shape) {
            Shape::Class(class) => class.method(name),
            Shape::Instance(layout) => layout.class.method(name),
            _ => None,
        }
    }

    fn search(&self, mut shape: ShapeId, name: Name) -> Option<Place> {
        loop {
            let Shape::Instance(layout) = self.get(shape) else { return None };
            let (last, rest) = layout.last?;
            if last == name {
                return Some(layout.place(layout.count - 1));
            }
            shape = rest;
        }
    }

    pub fn write(&self, shape: ShapeId, name: Name) -> Result<Write> {
        let Shape::Instance(layout) = self.get(shape) else {
            bail!("Only instances have fields.");
        };
        if let Some(&write) = layout.writes.borrow().get(&name) {
            return Ok(write);
        }
        let write = match self.search(shape, name) {
            Some(place) => Write { place, transition: None },
            None => {
                let Layout { ref class, capacity, count, .. } = *layout;
                if count >= capacity {
                    // Later instances get room for it.
                    class.fields.borrow_mut().insert(name);
                }
                let next = self.add_layout(class, capacity, count + 1, Some((name, shape)))?;
                Write { place: layout.place(count), transition: Some(next) }
            }
        };
        layout.writes.borrow_mut().insert(name, write);
        Ok(write)
    }

    /// Finishes a collection's tracing. A class lives while it or an instance can be reached.
    pub fn trace(&self, collection: &Collection<'_>) {
        let young_methods = self.young_methods.take();
        if !collection.is_major {
            young_methods.iter().for_each(|method| collection.update(&method.closure));
            return collection.scan(|_| {});
        }
        let mut table = self.table.borrow_mut();
        collection.scan(|shape| {
            let class = match &table[shape.0.get() as usize] {
                Shape::Class(class) => class,
                Shape::Instance(layout) => &layout.class,
                _ => return,
            };
            if !class.is_marked.replace(true) {
                class.update_methods(collection);
            }
        });
        for class in self.classes.borrow_mut().extract_if(.., |class| !class.is_marked.take()) {
            class.shapes.take().iter().for_each(|id| table[id.0.get() as usize] = Shape::Opaque);
        }
    }
}
