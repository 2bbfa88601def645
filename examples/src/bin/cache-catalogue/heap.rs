//! The objects and values of the catalogue's imaginary VM.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Offsets in an object. The shape and the length have 32 bits.
pub const SHAPE: usize = 0;
pub const LENGTH: usize = 4;
pub const STORAGE: usize = 8;
pub const FIRST_FIELD: usize = 16;

pub const HOLE: u64 = 2;
pub const UNDEFINED: u64 = 6;

/// With NaN boxing, pointers are as they are, integers have this tag, and doubles this offset.
pub const INTEGER_TAG: u64 = 0xfffe << 48;
pub const DOUBLE_OFFSET: u64 = 1 << 49;
/// Above this, the bits of a NaN would be taken for something else once they are boxed.
pub const HIGHEST_DOUBLE: u64 = 0xfff8 << 48;

/// With low-bit tags, integers are odd.
pub const fn odd(number: i64) -> u64 {
    (number << 1 | 1) as u64
}

pub const fn boxed_integer(number: i32) -> u64 {
    INTEGER_TAG | number as u32 as u64
}

pub const fn boxed_double(number: f64) -> u64 {
    number.to_bits() + DOUBLE_OFFSET
}

/// Words that compiled code may change. They are never freed.
#[derive(Clone, Copy)]
pub struct Words(&'static [AtomicU64]);

impl Words {
    pub fn new(words: &[u64]) -> Self {
        Self(Vec::from_iter(words.iter().copied().map(AtomicU64::new)).leak())
    }

    /// An object with one field of its own.
    pub fn object(shape: u32, length: u32, storage: Words, field: u64) -> Self {
        Self::new(&[u64::from(length) << 32 | u64::from(shape), storage.address(), field])
    }

    pub fn address(self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }

    pub fn get(self, index: usize) -> u64 {
        self.0[index].load(Relaxed)
    }

    pub fn set(self, index: usize, word: u64) {
        self.0[index].store(word, Relaxed);
    }
}

/// The address of an object that has no storage.
pub fn plain(shape: u32, field: u64) -> u64 {
    Words::object(shape, 0, Words::new(&[]), field).address()
}
