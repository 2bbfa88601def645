//! A generational, copying heap.
//!
//! Allocation only bumps a pointer and never collects: the nursery's limit is a soft one, which
//! the VM polls where it knows its roots. A minor collection moves every survivor to the old
//! space. A major one moves everything to the other old space.

mod collect;
mod lists;
mod object;
mod space;
mod strings;

use std::cell::Cell;
use std::time::Duration;

pub use collect::Collection;
pub use lists::{List, element};
pub use object::{Object, ShapeId, WORD};
pub use space::Space;

use crate::error::{Error, Result};
use crate::value::Value;
use strings::Literals;

const NURSERY_BYTES: usize = 4 << 20;
/// More than compiled code can allocate between two polls.
const SLACK_BYTES: usize = 64 << 20;

pub struct Heap {
    pub nursery: Space,
    /// A collection is due once the nursery's top is above this.
    pub limit: Cell<usize>,
    /// The old objects that have been written since the last collection.
    pub remembered: Space,
    old_spaces: [Space; 2],
    next_major: Cell<usize>,
    /// How many roots the last minor collection had.
    last_roots: Cell<usize>,
    max_live_bytes: usize,
    is_stressed: bool,
    pub literals: Literals,
    pub minor_collections: Cell<u64>,
    pub major_collections: Cell<u64>,
    pub time_collecting: Cell<Duration>,
}

impl Heap {
    pub fn new(max_live_bytes: usize, is_stressed: bool) -> std::io::Result<Self> {
        let reserve = || Space::reserve(2 * max_live_bytes + SLACK_BYTES);
        let heap = Self {
            nursery: reserve()?.with_huge_pages(),
            limit: Cell::new(0),
            remembered: reserve()?,
            old_spaces: [reserve()?.with_huge_pages(), reserve()?.with_huge_pages()],
            next_major: Cell::new(0),
            last_roots: Cell::new(0),
            max_live_bytes,
            is_stressed,
            literals: Literals::new(),
            minor_collections: Cell::new(0),
            major_collections: Cell::new(0),
            time_collecting: Cell::default(),
        };
        heap.schedule_minor(0);
        heap.schedule_major(0);
        Ok(heap)
    }

    fn old(&self) -> &Space {
        &self.old_spaces[self.major_collections.get() as usize % 2]
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.nursery.top.get() > self.limit.get()
    }

    /// About how many words the next collection must look at, if it is minor and if it is major.
    pub fn collection_costs(&self) -> [usize; 2] {
        [self.last_roots.get(), self.old().used() / WORD]
    }

    pub fn may_move(&self, value: Value) -> bool {
        let address = value.as_built_string().map_or(value.0, Object::address);
        [&self.nursery, self.old()].iter().any(|space| space.addresses().contains(&address))
    }

    /// The next poll makes a major collection, in case something has been let go.
    #[cold]
    fn out_of_memory(&self) -> Error {
        self.limit.set(0);
        self.next_major.set(0);
        let limit = self.max_live_bytes >> 20;
        Error::new(format!("Out of memory: the heap is limited to {limit} MiB; see --max-heap."))
    }

    #[inline]
    fn check_room(&self, bytes: usize) -> Result<()> {
        let fits = self.old().used() + self.nursery.used() + bytes <= 2 * self.max_live_bytes;
        if fits { Ok(()) } else { Err(self.out_of_memory()) }
    }

    /// A young object whose slots are nil.
    #[inline]
    pub fn allocate(&self, shape: ShapeId, slots: usize) -> Result<Object> {
        self.allocate_from(shape, std::iter::repeat_n(Value::NIL, slots))
    }

    #[inline]
    pub fn allocate_with(&self, shape: ShapeId, values: &[Value]) -> Result<Value> {
        self.allocate_from(shape, values.iter().copied()).map(Value::from)
    }

    #[inline]
    fn allocate_from(
        &self,
        shape: ShapeId,
        values: impl ExactSizeIterator<Item = Value>,
    ) -> Result<Object> {
        let bytes = Object::offset_of(values.len());
        self.check_room(bytes)?;
        let object = Object::at(self.nursery.take(bytes).expose_provenance() as u64);
        object.header().set(Object::new_header(shape, values.len()));
        object.slots().iter().zip(values).for_each(|(slot, value)| slot.set(value));
        Ok(object)
    }

    /// An object that never moves or dies, and so must not refer to one that does.
    pub fn allocate_forever(shape: ShapeId, slots: usize) -> Object {
        let words = vec![0; 1 + slots].leak();
        words[0] = Object::new_header(shape, slots);
        Object::at(words.as_mut_ptr().expose_provenance() as u64)
    }

    /// Writes a slot of `owner` or of its array, with the write barrier.
    #[inline]
    pub fn store(&self, owner: Object, slot: &Cell<Value>, value: Value) {
        slot.set(value);
        self.remember(owner);
    }

    /// Has the next minor collection look at an object, even if it is old.
    #[inline]
    pub fn remember(&self, owner: Object) {
        if owner.header().get() & Object::WATCHED != 0 {
            owner.header().update(|header| header & !Object::WATCHED);
            // SAFETY: `take` gives an unused, aligned word.
            unsafe { self.remembered.take(WORD).write(owner.address()) };
        }
    }
}
