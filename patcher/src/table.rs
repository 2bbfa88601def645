//! The hash table that megamorphic sites probe in machine code.
//!
//! A slot is written once, key last, so readers take no lock. To remove anything, the slots are
//! rebuilt and swapped in. Probing is linear and never wraps: the last slot is always empty.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use crate::program::{Case, NO_KEY, Width};

pub(crate) const SLOT_BYTES: usize = size_of::<Slot>();
pub(crate) const MULTIPLIER_32: u32 = 0x9e37_79b9;
pub(crate) const MULTIPLIER_64: u64 = 0x9e37_79b9_7f4a_7c15;
const SMALLEST: usize = 16;

#[derive(Debug)]
#[repr(C, align(32))]
pub(crate) struct Slot {
    key: AtomicU64,
    words: [AtomicU64; 3],
}

/// Keys, each with the three words that [`Case::split`] gives.
#[derive(Debug)]
pub struct Table {
    /// The address of `slots`. Boxed, because machine code holds its address.
    current: Box<AtomicUsize>,
    /// The first one's key is the number of bytes that a hash is scaled to.
    slots: Box<[Slot]>,
    width: Width,
    len: usize,
}

/// Looks the last guard's subject up in a table, which supplies the rest of the case.
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    /// What the table's cases have in common; see [`Case::split`].
    pub form: &'a Case,
    /// It must outlive the program.
    pub table: &'a Table,
}

impl Table {
    /// An empty table for the cases of a form.
    pub fn new(form: &Case) -> Self {
        let narrow = form.guards.last().is_some_and(|guard| guard.mask == Width::U32.mask());
        let width = if narrow { Width::U32 } else { Width::U64 };
        let slots = build(width, &[]);
        Self { current: Box::new(AtomicUsize::new(address_of(&slots))), slots, width, len: 0 }
    }

    pub(crate) fn cell(&self) -> usize {
        std::ptr::from_ref(&*self.current).expose_provenance()
    }

    /// Adds a key that is absent. Returns the old slots if it had to grow.
    pub(crate) fn insert(&mut self, key: u64, words: [u64; 3]) -> Option<Box<[Slot]>> {
        let homes = self.slots[0].key.load(Ordering::Relaxed) as usize / SLOT_BYTES;
        if 2 * self.len < homes && place(&self.slots, self.width, key, words) {
            self.len += 1;
            return None;
        }
        let read = |word: &AtomicU64| word.load(Ordering::Relaxed);
        let entries =
            self.slots[1..].iter().map(|slot| (read(&slot.key), slot.words.each_ref().map(read)));
        let entries: Vec<_> =
            entries.filter(|entry| entry.0 != NO_KEY).chain([(key, words)]).collect();
        Some(self.replace(&entries))
    }

    pub(crate) fn replace(&mut self, entries: &[(u64, [u64; 3])]) -> Box<[Slot]> {
        let old = std::mem::replace(&mut self.slots, build(self.width, entries));
        self.len = entries.len();
        self.current.store(address_of(&self.slots), Ordering::Release);
        old
    }
}

fn address_of(slots: &[Slot]) -> usize {
    slots.as_ptr().expose_provenance()
}

fn build(width: Width, entries: &[(u64, [u64; 3])]) -> Box<[Slot]> {
    let homes = SMALLEST.max(4 * entries.len());
    // With a slot past the homes for every entry, even keys that all collide find a place.
    let count = 1 + homes + entries.len() + 2;
    let empty = |_| Slot { key: AtomicU64::new(NO_KEY), words: Default::default() };
    let slots: Box<[Slot]> = (0..count).map(empty).collect();
    slots[0].key.store((homes * SLOT_BYTES) as u64, Ordering::Relaxed);
    for &(key, words) in entries {
        let placed = place(&slots, width, key, words);
        assert!(placed, "there is an overflow slot for every entry");
    }
    slots
}

fn place(slots: &[Slot], width: Width, key: u64, words: [u64; 3]) -> bool {
    let hash = match width {
        Width::U32 => u64::from((key as u32).wrapping_mul(MULTIPLIER_32)),
        Width::U64 => key.wrapping_mul(MULTIPLIER_64) >> 32,
    };
    let home = ((hash * slots[0].key.load(Ordering::Relaxed)) >> 32) as usize / SLOT_BYTES;
    let mut candidates = slots[1 + home..slots.len() - 1].iter();
    let Some(slot) = candidates.find(|slot| slot.key.load(Ordering::Relaxed) == NO_KEY) else {
        return false;
    };
    for (word, value) in slot.words.iter().zip(words) {
        word.store(value, Ordering::Relaxed);
    }
    slot.key.store(key, Ordering::Release);
    true
}
