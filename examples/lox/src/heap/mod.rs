//! A generational, copying heap.
//!
//! Allocation only bumps a pointer and never collects: the nursery's limit is a soft one, which
//! the VM polls where it knows its roots. A minor collection moves every survivor to the old
//! space. A major one moves everything to the other old space.

mod collect;
mod object;
mod space;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use hashbrown::HashTable;

pub use collect::Collection;
pub use object::{Object, ShapeId, WORD};
pub use space::Space;

use crate::error::{Error, Result};
use crate::value::Value;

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
    max_live_bytes: usize,
    is_stressed: bool,
    /// Holds its strings weakly.
    strings: RefCell<HashTable<Object>>,
    young_strings: RefCell<Vec<(Object, u32)>>,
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
            max_live_bytes,
            is_stressed,
            strings: RefCell::default(),
            young_strings: RefCell::default(),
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

    /// Brings the next major collection nearer, for memory outside the heap that only it frees.
    pub fn charge(&self, bytes: usize) {
        self.next_major.update(|next| next.saturating_sub(bytes));
        if self.old().used() >= self.next_major.get() {
            self.limit.set(0);
        }
    }

    pub fn may_move(&self, object: Object) -> bool {
        [&self.nursery, self.old()]
            .iter()
            .any(|space| space.addresses().contains(&object.address()))
    }

    fn out_of_memory(&self) -> Error {
        let limit = self.max_live_bytes >> 20;
        Error::new(format!("Out of memory: the heap is limited to {limit} MiB; see --max-heap."))
    }

    fn check_room(&self, bytes: usize) -> Result<()> {
        let fits = self.old().used() + self.nursery.used() + bytes <= 2 * self.max_live_bytes;
        if fits { Ok(()) } else { Err(self.out_of_memory()) }
    }

    /// A young object whose slots are nil.
    #[inline]
    pub fn allocate(&self, shape: ShapeId, slots: usize) -> Result<Object> {
        let bytes = Object::offset_of(slots);
        self.check_room(bytes)?;
        let object = Object::at(self.nursery.take(bytes).expose_provenance() as u64);
        object.header().set(Object::new_header(shape, slots));
        object.slots().iter().for_each(|slot| slot.set(Value::NIL));
        Ok(object)
    }

    pub fn allocate_with(&self, shape: ShapeId, values: &[Value]) -> Result<Value> {
        let object = self.allocate(shape, values.len())?;
        object.slots().iter().zip(values).for_each(|(slot, &value)| slot.set(value));
        Ok(object.into())
    }

    /// An object that never moves or dies, and so must not refer to one that does.
    pub fn allocate_forever(shape: ShapeId, slots: usize) -> Object {
        let words = vec![0; 1 + slots].leak();
        words[0] = Object::new_header(shape, slots);
        Object::at(words.as_mut_ptr().expose_provenance() as u64)
    }

    /// Writes a slot of `owner` or of its overflow array, with the write barrier.
    #[inline]
    pub fn store(&self, owner: Object, slot: &Cell<Value>, value: Value) {
        slot.set(value);
        if owner.header().get() & Object::WATCHED != 0 {
            owner.header().update(|header| header & !Object::WATCHED);
            // SAFETY: `take` gives an unused, aligned word.
            unsafe { self.remembered.take(WORD).write(owner.address()) };
        }
    }

    /// The one string whose text is these two joined.
    pub fn string(&self, parts: [&[u8]; 2]) -> Result<Value> {
        let (mark, mut strings) = (self.nursery.top.get(), self.strings.borrow_mut());
        let string =
            self.allocate(ShapeId::STRING, Object::string_slots(parts[0].len() + parts[1].len()))?;
        string.write_string(parts);
        let hash = string.string_hash();
        if let Some(&known) =
            strings.find(spread(hash), |known| known.as_string() == string.as_string())
        {
            self.nursery.top.set(mark);
            return Ok(known.into());
        }
        strings.insert_unique(spread(hash), string, |other| spread(other.string_hash()));
        self.young_strings.borrow_mut().push((string, hash));
        Ok(string.into())
    }

    /// The string of a literal, which never moves, so that code can hold its address.
    ///
    /// If a program has already made the same text, that string is forwarded to the literal and
    /// the second result is true. A major collection must then come before any more code runs.
    pub fn literal(&self, text: &[u8]) -> (Value, bool) {
        let (hash, mut strings) = (object::hash_text(text), self.strings.borrow_mut());
        let known = strings.find_mut(spread(hash), |known| known.as_string() == Some(text));
        if let Some(&&mut literal) = known.as_ref().filter(|known| !self.may_move(***known)) {
            return (literal.into(), false);
        }
        let literal = Self::allocate_forever(ShapeId::STRING, Object::string_slots(text.len()));
        literal.write_string([text, b""]);
        let twin = known.map(|known| std::mem::replace(known, literal));
        match twin {
            Some(twin) => twin.forward_to(literal),
            None => _ = strings.insert_unique(spread(hash), literal, |it| spread(it.string_hash())),
        }
        (literal.into(), twin.is_some())
    }
}

/// The table takes its tags from the top of a hash, and its index from the bottom.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
