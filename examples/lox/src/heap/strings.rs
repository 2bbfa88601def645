//! Strings. Literals and single bytes are interned, so that comparing two is one instruction. Any
//! other is built, and tagged as such. Joining to make a long one makes a rope, which is flattened
//! only if it is compared with another string of its length.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::{Heap, Object, ShapeId, WORD};
use crate::error::{Result, bail};
use crate::value::Value;

/// A string of up to this many bytes is flat, and is padded with zeros to just this size.
const SHORT: usize = size_of::<u128>();
/// The slots of a rope, after its length.
const LEFT: usize = 1;
const RIGHT: usize = 2;

/// The interned strings. They never move or die, so code can hold their addresses.
pub struct Literals {
    by_text: RefCell<FxHashMap<&'static [u8], Value>>,
    /// Nil until it is asked for.
    bytes: [Cell<Value>; 256],
}

impl Literals {
    pub(super) fn new() -> Self {
        Self { by_text: RefCell::default(), bytes: [const { Cell::new(Value::NIL) }; 256] }
    }

    pub fn get(&self, text: &[u8]) -> Value {
        let mut by_text = self.by_text.borrow_mut();
        by_text.get(text).copied().unwrap_or_else(|| {
            let string = Heap::allocate_forever(ShapeId::STRING, slots_for(text));
            fill(string, text);
            *by_text.entry(string.text()).or_insert(string.into())
        })
    }

    #[inline]
    pub fn byte(&self, byte: u8) -> Value {
        let known = &self.bytes[usize::from(byte)];
        if known.get() == Value::NIL {
            known.set(self.get(&[byte]));
        }
        known.get()
    }
}

fn slots_for(text: &[u8]) -> usize {
    1 + text.len().max(SHORT).div_ceil(WORD)
}

fn fill(string: Object, text: &[u8]) {
    string.slots()[0].set(Value(text.len() as u64));
    string.bytes().iter().zip(text).for_each(|(to, &from)| to.set(from));
}

#[inline]
fn length_of(string: Object) -> usize {
    string.get(0).0 as usize
}

#[inline]
fn short_bytes(string: Object) -> u128 {
    u128::from(string.get(2).0) << 64 | u128::from(string.get(1).0)
}

impl Value {
    /// A flat string or a rope.
    #[inline]
    fn as_string(self) -> Option<Object> {
        self.as_built_string().or_else(|| self.with_shape(ShapeId::STRING))
    }

    pub fn string_length(self) -> Option<usize> {
        self.as_string().map(length_of)
    }

    /// Shows a string's pieces, from the last to the first: ropes mostly grow at their ends, so
    /// that way needs the least memory.
    fn for_each_piece(self, mut visit: impl FnMut(&[u8])) {
        let (mut next, mut pending) = (Some(self), Vec::new());
        while let Some(value) = next.take().or_else(|| pending.pop()) {
            let Some(string) = value.as_string() else { continue };
            if string.shape() == ShapeId::ROPE {
                pending.push(string.get(LEFT));
                next = Some(string.get(RIGHT));
            } else {
                visit(string.text());
            }
        }
    }

    pub fn to_text(self) -> Option<Vec<u8>> {
        let mut text = vec![0; self.string_length()?];
        let mut end = text.len();
        self.for_each_piece(|piece| {
            end -= piece.len();
            text[end..][..piece.len()].copy_from_slice(piece);
        });
        Some(text)
    }
}

impl Heap {
    pub fn string(&self, text: &[u8]) -> Result<Value> {
        let string = self.allocate(ShapeId::STRING, slots_for(text))?;
        fill(string, text);
        Ok(Value::of_built_string(string))
    }

    #[inline]
    pub fn concatenate(&self, left: Value, right: Value) -> Result<Value> {
        let (Some(start), Some(end)) = (left.as_string(), right.as_string()) else {
            bail!("Operands must be two numbers or two strings.");
        };
        let length = length_of(start) + length_of(end);
        let joined = match (length_of(start), length_of(end)) {
            (0, _) => return Ok(right),
            (_, 0) => return Ok(left),
            (first, _) if length <= SHORT => {
                let bytes = short_bytes(start) | short_bytes(end) << (8 * first);
                let words = [length as u64, bytes as u64, (bytes >> 64) as u64];
                self.allocate_with(ShapeId::STRING, &words.map(Value))
            }
            _ if length > self.max_live_bytes => Err(self.out_of_memory()),
            _ => self.allocate_with(ShapeId::ROPE, &[Value(length as u64), left, right]),
        };
        Ok(Value::of_built_string(joined?.object()))
    }

    /// For two values that are not both numbers. It may allocate.
    #[inline]
    pub fn are_equal(&self, left: Value, right: Value) -> Result<bool> {
        Ok(match left.as_string().zip(right.as_string()).filter(|_| left != right) {
            None => left == right,
            Some((one, other)) if length_of(one) != length_of(other) => false,
            Some((one, other)) if length_of(one) <= SHORT => short_bytes(one) == short_bytes(other),
            Some((one, other)) => self.flatten(one)?.text() == self.flatten(other)?.text(),
        })
    }

    fn flatten(&self, string: Object) -> Result<Object> {
        if string.shape() != ShapeId::ROPE {
            return Ok(string);
        } else if string.get(RIGHT) != Value::NIL {
            let text = Value::of_built_string(string).to_text().expect("it is a string");
            self.store(string, &string.slots()[LEFT], self.string(&text)?);
            string.slots()[RIGHT].set(Value::NIL);
        }
        Ok(string.get(LEFT).as_string().expect("it has been flattened"))
    }
}
