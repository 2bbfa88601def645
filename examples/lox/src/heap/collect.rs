//! Cheney's copying collection, for either generation.

use std::cell::Cell;
use std::ops::Range;
use std::time::Instant;

use super::{Heap, NURSERY_BYTES, Object, ShapeId, Space, WORD};
use crate::error::Result;
use crate::value::Value;

/// The old space may grow by this much before the first major collection.
const OLD_GROWTH_BYTES: usize = 16 << 20;
/// As a value, it is an object at an address that is never mapped.
const POISON: u64 = 0xDEAD_0000_DEA0;

/// A collection in progress: update each root, then `scan`, then `finish`.
pub struct Collection<'a> {
    heap: &'a Heap,
    pub is_major: bool,
    condemned: [Range<u64>; 2],
    to: &'a Space,
    scanned: Cell<usize>,
    /// The words that it has looked at, but for those that it copied.
    roots: Cell<usize>,
    started: Instant,
}

impl Heap {
    pub fn start_collection(&self, must_be_major: bool) -> Collection<'_> {
        let is_major =
            must_be_major || self.old().used() + self.nursery.used() > self.next_major.get();
        let condemned =
            [self.nursery.addresses(), if is_major { self.old().addresses() } else { 0..0 }];
        let to = &self.old_spaces[(self.major_collections.get() as usize + is_major as usize) % 2];
        let (scanned, started) = (to.top.clone(), Instant::now());
        Collection { heap: self, is_major, condemned, to, scanned, roots: Cell::new(0), started }
    }

    /// Deep stacks and long lists space collections out, so that they take linear time.
    pub(super) fn schedule_minor(&self, roots: usize) {
        let bytes = match self.is_stressed {
            true => roots.saturating_sub(256) * WORD,
            false => NURSERY_BYTES.max(roots * 4 * WORD),
        };
        self.limit.set(self.nursery.start + bytes.min(self.max_live_bytes / 4));
    }

    pub(super) fn schedule_major(&self, live: usize) {
        let growth = if self.is_stressed { live / 8 + 256 } else { live + OLD_GROWTH_BYTES };
        self.next_major.set((live + growth).min(self.max_live_bytes / 4 * 5));
    }
}

impl Collection<'_> {
    #[inline]
    fn is_condemned(&self, address: u64) -> bool {
        self.condemned
            .iter()
            .any(|range| address.wrapping_sub(range.start) < range.end - range.start)
    }

    /// Where a value is after the collection.
    #[inline]
    fn forward(&self, value: Value) -> Value {
        // No other bit can take a value into the heap's range, or out of it.
        let (address, tag) = (value.0 & !Value::FIRST_BUILT, value.0 & Value::FIRST_BUILT);
        if !self.is_condemned(address) {
            return value;
        }
        let object = Object::at(address);
        Value(object.forwarded().unwrap_or_else(|| self.copy(object)).address() | tag)
    }

    #[inline]
    fn copy(&self, object: Object) -> Object {
        let copy = Object::at(self.to.take(object.size()).expose_provenance() as u64);
        copy.header().set(object.header().get() | Object::WATCHED);
        copy.slots().iter().zip(object.slots()).for_each(|(to, from)| to.set(from.get()));
        object.forward_to(copy);
        copy
    }

    pub fn forward_root(&self, value: Value) -> Value {
        self.roots.update(|roots| roots + 1);
        self.forward(value)
    }

    pub fn update_roots(&self, roots: &[Cell<Value>]) {
        self.roots.update(|count| count + roots.len());
        self.update(roots);
    }

    #[inline]
    fn update(&self, slots: &[Cell<Value>]) {
        slots.iter().for_each(|slot| slot.set(self.forward(slot.get())));
    }

    /// Where an object is now, if it has been reached or is not being collected.
    pub fn survivor(&self, object: Object) -> Option<Object> {
        if self.is_condemned(object.address()) { object.forwarded() } else { Some(object) }
    }

    /// Takes the old objects that have been written as roots, and notes the fibers among them.
    pub fn scan_remembered(&self, fibers: &mut Vec<Object>) {
        let remembered = if self.is_major { &[] } else { self.heap.remembered.words() };
        for object in remembered.iter().map(|address| Object::at(address.get())) {
            object.header().update(|header| header | Object::WATCHED);
            self.update_roots(object.slots());
            fibers.extend((object.shape() == ShapeId::FIBER).then_some(object));
            // An instance or a list is remembered on behalf of its array.
            let first = Some(object.get(0)).filter(|_| object.shape() != ShapeId::ROPE);
            if let Some(array) = first.and_then(|first| first.with_shape(ShapeId::SLOTS)) {
                self.update_roots(array.slots());
            }
        }
    }

    /// Copies all that the roots so far lead to, and notes the fibers among that.
    pub fn scan(&self, fibers: &mut Vec<Object>) {
        let mut next = self.scanned.get();
        while next < self.to.top.get() {
            let object = Object::at(next as u64);
            next += object.size();
            match object.shape() {
                ShapeId::STRING => continue,
                ShapeId::FIBER => fibers.push(object),
                _ => {}
            }
            self.update(object.slots());
        }
        self.scanned.set(next);
    }

    /// Frees what was not copied.
    pub fn finish(self) -> Result<()> {
        let heap = self.heap;
        let free = |space: &Space, kept| {
            if heap.is_stressed {
                space.words().iter().for_each(|word| word.set(POISON));
            }
            space.clear(kept);
        };
        free(&heap.nursery, 4 * NURSERY_BYTES);
        heap.remembered.clear(NURSERY_BYTES);
        heap.schedule_minor(self.roots.get());
        if self.is_major {
            free(heap.old(), 4 * OLD_GROWTH_BYTES);
            heap.schedule_major(self.to.used());
        } else {
            heap.last_roots.set(self.roots.get());
        }
        let count = if self.is_major { &heap.major_collections } else { &heap.minor_collections };
        count.update(|count| count + 1);
        heap.time_collecting.update(|time| time + self.started.elapsed());
        if self.is_major && self.to.used() > heap.max_live_bytes {
            return Err(heap.out_of_memory());
        }
        Ok(())
    }
}
