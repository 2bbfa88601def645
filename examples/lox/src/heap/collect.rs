//! Cheney's copying collection, for either generation.

use std::cell::Cell;
use std::ops::Range;
use std::time::Instant;

use super::{Heap, NURSERY_BYTES, Object, ShapeId, Space, WORD, spread};
use crate::error::Result;
use crate::value::Value;

/// The old space may grow by this much before the first major collection.
const OLD_GROWTH_BYTES: usize = 16 << 20;
/// As a value, it is an object at an address that is never mapped.
const POISON: u64 = 0xDEAD_0000_DEA0;

/// A collection in progress: `forward` each root, then `scan`, then `finish`.
pub struct Collection<'a> {
    heap: &'a Heap,
    pub is_major: bool,
    condemned: [Range<u64>; 2],
    to: &'a Space,
    scanned: Cell<usize>,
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
        Collection { heap: self, is_major, condemned, to, scanned, started }
    }

    /// Under stress, only a deep stack spaces collections out, so that it takes linear time.
    pub(super) fn schedule_minor(&self, roots: usize) {
        let bytes = match self.is_stressed {
            true => roots.saturating_sub(256) * WORD,
            false => NURSERY_BYTES.max(roots * 8 * WORD),
        };
        self.limit.set(self.nursery.start + bytes.min(self.max_live_bytes / 4));
    }

    pub(super) fn schedule_major(&self, live: usize) {
        let growth = if self.is_stressed { live / 8 + 256 } else { live + OLD_GROWTH_BYTES };
        self.next_major.set((live + growth).min(self.max_live_bytes / 4 * 5));
    }
}

impl Collection<'_> {
    /// Where a value is after the collection.
    #[inline]
    pub fn forward(&self, value: Value) -> Value {
        if !self.condemned.iter().any(|range| range.contains(&value.0)) {
            return value;
        }
        let object = Object::at(value.0);
        if let Some(copy) = object.forwarded() {
            return copy.into();
        }
        let copy = Object::at(self.to.take(object.size()).expose_provenance() as u64);
        copy.header().set(object.header().get() | Object::WATCHED);
        copy.slots().iter().zip(object.slots()).for_each(|(to, from)| to.set(from.get()));
        object.forward_to(copy);
        copy.into()
    }

    #[inline]
    pub fn update(&self, slot: &Cell<Value>) {
        slot.set(self.forward(slot.get()));
    }

    fn update_slots(&self, object: Object) {
        object.slots().iter().for_each(|slot| self.update(slot));
    }

    /// Copies all that the roots lead to. `found` is told each object's shape, and may add roots.
    pub fn scan(&self, mut found: impl FnMut(ShapeId)) {
        let remembered = if self.is_major { &[] } else { self.heap.remembered.words() };
        for object in remembered.iter().map(|address| Object::at(address.get())) {
            object.header().update(|header| header | Object::WATCHED);
            self.update_slots(object);
            // An instance is remembered on behalf of its overflow array.
            let first = object.get(Object::OVERFLOW).as_object();
            if let Some(overflow) = first.filter(|_| object.shape() != ShapeId::SLOTS) {
                self.update_slots(overflow);
            }
        }
        while self.scanned.get() < self.to.top.get() {
            let object = Object::at(self.scanned.get() as u64);
            self.scanned.update(|scanned| scanned + object.size());
            if object.shape() != ShapeId::STRING {
                self.update_slots(object);
                found(object.shape());
            }
        }
    }

    fn sweep_strings(&self) {
        let (mut strings, young) = (self.heap.strings.borrow_mut(), self.heap.young_strings.take());
        if self.is_major {
            return strings.retain(|string| {
                !self.condemned.iter().any(|range| range.contains(&string.address()))
                    || string.forwarded().map(|copy| *string = copy).is_some()
            });
        }
        for (string, hash) in young {
            let entry = strings.find_entry(spread(hash), |&other| other == string);
            let mut entry = entry.ok().expect("every string is interned");
            match string.forwarded() {
                Some(copy) => *entry.get_mut() = copy,
                None => _ = entry.remove(),
            }
        }
    }

    /// Frees what was not copied. `roots` is how many there were.
    pub fn finish(self, roots: usize) -> Result<()> {
        let heap = self.heap;
        self.sweep_strings();
        let free = |space: &Space, kept| {
            if heap.is_stressed {
                space.words().iter().for_each(|word| word.set(POISON));
            }
            space.clear(kept);
        };
        free(&heap.nursery, 4 * NURSERY_BYTES);
        heap.remembered.clear(NURSERY_BYTES);
        heap.schedule_minor(roots);
        if self.is_major {
            free(heap.old(), 4 * OLD_GROWTH_BYTES);
            heap.schedule_major(self.to.used());
        }
        let count = if self.is_major { &heap.major_collections } else { &heap.minor_collections };
        count.update(|count| count + 1);
        heap.time_collecting.update(|time| time + self.started.elapsed());
        if self.is_major && self.to.used() > heap.max_live_bytes {
            // The REPL goes on, and must not allocate until something has been let go.
            heap.limit.set(0);
            heap.next_major.set(0);
            return Err(heap.out_of_memory());
        }
        Ok(())
    }
}
