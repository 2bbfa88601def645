//! The layout of objects: a header, then slots.
//!
//! | Object | Slots |
//! |---|---|
//! | instance | its overflow array or nil, then the fields that fit |
//! | overflow array | the other fields |
//! | closure | its captures |
//! | cell | a captured variable |
//! | bound method | the closure, the receiver |
//! | class, native | none: the shape says it all |
//! | string | the length and hash, then bytes |
//!
//! The whole VM keeps one rule: an `Object` is dead after a call that may collect, and is read
//! again from a root. Only `Vm::poll` collects, and whatever runs Lox code may call it.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::ptr::with_exposed_provenance_mut;

use rustc_hash::FxBuildHasher;

use crate::value::Value;

pub const WORD: usize = 8;

pub(super) fn hash_text(text: &[u8]) -> u32 {
    FxBuildHasher.hash_one(text) as u32
}

/// An index into the table of shapes. None is used twice, so caches may keep dead ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(pub NonZeroU32);

impl ShapeId {
    pub const STRING: Self = Self(NonZeroU32::new(1).unwrap());
    /// Cells and overflow arrays.
    pub const SLOTS: Self = Self(NonZeroU32::new(2).unwrap());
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
    const SLOT_COUNT_SHIFT: u32 = 33;
    /// The rest of the header is the object's new address.
    const FORWARDED: u64 = 1 << 63;

    pub const OVERFLOW: usize = 0;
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

    pub(super) fn string_slots(length: usize) -> usize {
        1 + length.div_ceil(WORD)
    }

    pub(super) fn write_string(self, parts: [&[u8]; 2]) {
        let (first, rest) = self.slots().split_first().expect("a string has a length");
        let length = parts[0].len() + parts[1].len();
        assert!(length <= size_of_val(rest));
        // SAFETY: the text fits, and nothing else refers to a new string's bytes.
        let text = unsafe { std::slice::from_raw_parts_mut(self.0.add(2).cast::<u8>(), length) };
        text[..parts[0].len()].copy_from_slice(parts[0]);
        text[parts[0].len()..].copy_from_slice(parts[1]);
        first.set(Value(u64::from(hash_text(text)) << 32 | length as u64));
    }

    pub(super) fn string_hash(self) -> u32 {
        (self.get(0).0 >> 32) as u32
    }

    pub fn as_string<'a>(self) -> Option<&'a [u8]> {
        (self.shape() == ShapeId::STRING).then(|| {
            // SAFETY: `write_string` put this many bytes after the first slot, and they never change.
            unsafe {
                std::slice::from_raw_parts(self.0.add(2).cast(), self.get(0).0 as u32 as usize)
            }
        })
    }
}

impl Value {
    pub fn as_object(self) -> Option<Object> {
        (Self::FIRST_OBJECT..Self::FIRST_NUMBER).contains(&self.0).then(|| Object::at(self.0))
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
