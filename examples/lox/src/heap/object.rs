//! The layout of objects: a header, then slots.
//!
//! | Object | Slots |
//! |---|---|
//! | instance | its class, or else its overflow array; then the fields that fit |
//! | overflow array | the class, then the other fields |
//! | class | the closures of those methods that have captures |
//! | closure | its captures |
//! | cell | a captured variable |
//! | bound method | the closure, the receiver |
//! | list | an array of its elements and spare room; its length |
//! | fiber | its function, then the number of its coroutine, then nil |
//! | native | none: the shape says it all |
//! | string | the length, then bytes |
//! | rope | the length, and two strings to join; or one, and nil |
//!
//! A length is a plain integer, which is too small to be taken for an address in the heap.
//!
//! The whole VM keeps one rule: an `Object` is dead after a call that may collect, and is read
//! again from a root. Only `Vm::poll` collects, and whatever runs Lox code may call it.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::ptr::with_exposed_provenance_mut;

use crate::value::Value;

pub const WORD: usize = 8;

/// An index into the table of shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(pub NonZeroU32);

impl ShapeId {
    pub const STRING: Self = Self(NonZeroU32::new(1).unwrap());
    pub const ROPE: Self = Self(NonZeroU32::new(2).unwrap());
    pub const LIST: Self = Self(NonZeroU32::new(3).unwrap());
    pub const FIBER: Self = Self(NonZeroU32::new(4).unwrap());
    /// Cells and arrays, which programs never see. It is the last of these.
    pub const SLOTS: Self = Self(NonZeroU32::new(5).unwrap());
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Object(*mut u64);

impl Object {
    /// The header's low half is the shape.
    pub const SHAPE_OFFSET: i32 = 0;
    /// The lowest bit of this byte is set in an old object that is not in the remembered set.
    pub const WATCHED_OFFSET: i32 = 4;
    pub(super) const WATCHED: u64 = 1 << 32;
    pub const SLOT_COUNT_SHIFT: u32 = 33;
    /// The rest of the header is the object's new address.
    const FORWARDED: u64 = 1 << 63;

    /// The slot that leads to an instance's class.
    pub const CLASS: usize = 0;
    pub const OVERFLOW: usize = 0;
    pub const ELEMENTS: usize = 0;
    pub const LENGTH: usize = 1;
    pub const BOUND_CLOSURE: usize = 0;
    pub const BOUND_RECEIVER: usize = 1;

    pub fn new_header(shape: ShapeId, slots: usize) -> u64 {
        u64::from(shape.0.get()) | (slots as u64) << Self::SLOT_COUNT_SHIFT
    }

    /// Also the size of an object with this many slots.
    pub const fn offset_of(slot: usize) -> usize {
        (1 + slot) * WORD
    }

    pub fn at(address: u64) -> Self {
        Self(with_exposed_provenance_mut(address as usize))
    }

    pub fn address(self) -> u64 {
        self.0.expose_provenance() as u64
    }

    pub(super) fn header<'a>(self) -> &'a Cell<u64> {
        // SAFETY: by the module's rule, this is the address of an object.
        unsafe { &*self.0.cast() }
    }

    pub fn shape(self) -> ShapeId {
        ShapeId(NonZeroU32::new(self.header().get() as u32).expect("an object has a shape"))
    }

    pub fn set_shape(self, shape: ShapeId) {
        self.header().update(|header| header >> 32 << 32 | u64::from(shape.0.get()));
    }

    /// Write them through `Heap::store`, unless nothing has collected since the allocation.
    pub fn slots<'a>(self) -> &'a [Cell<Value>] {
        let count = (self.header().get() >> Self::SLOT_COUNT_SHIFT) as usize;
        // SAFETY: the header gives the number of words that were allocated after it.
        unsafe { std::slice::from_raw_parts(self.0.add(1).cast(), count) }
    }

    pub fn get(self, slot: usize) -> Value {
        self.slots()[slot].get()
    }

    pub(super) fn size(self) -> usize {
        Self::offset_of(self.slots().len())
    }

    pub(super) fn forwarded(self) -> Option<Self> {
        let header = self.header().get();
        (header & Self::FORWARDED != 0).then(|| Self::at(header & !Self::FORWARDED))
    }

    pub(super) fn forward_to(self, copy: Self) {
        self.header().set(copy.address() | Self::FORWARDED);
    }

    /// The bytes after a string's first slot. Only whoever has just allocated it may write them.
    pub(super) fn bytes<'a>(self) -> &'a [Cell<u8>] {
        let words = &self.slots()[1..];
        // SAFETY: it is the same memory, and any bytes are valid as either.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
    }

    /// Of a string that has been filled.
    pub(super) fn text<'a>(self) -> &'a [u8] {
        let text = &self.bytes()[..self.get(0).0 as usize];
        // SAFETY: it is the same memory, and a string's bytes never change.
        unsafe { std::slice::from_raw_parts(text.as_ptr().cast(), text.len()) }
    }
}

impl Value {
    pub fn as_object(self) -> Option<Object> {
        (Self::FIRST_OBJECT..Self::FIRST_BUILT).contains(&self.0).then(|| Object::at(self.0))
    }

    pub fn with_shape(self, shape: ShapeId) -> Option<Object> {
        self.as_object().filter(|object| object.shape() == shape)
    }

    pub(super) fn as_built_string(self) -> Option<Object> {
        self.is_built_string().then(|| Object::at(self.0 - Self::FIRST_BUILT))
    }

    pub(super) fn of_built_string(string: Object) -> Self {
        Self(string.address() + Self::FIRST_BUILT)
    }

    /// The object in a place where the bytecode or a guard has made sure of one.
    pub fn object(self) -> Object {
        self.as_object().expect("the value is an object")
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self(object.address())
    }
}
