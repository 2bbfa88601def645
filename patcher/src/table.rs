//! The hash table that megamorphic sites probe in machine code.
//!
//! A slot's words are written before its key, and only while no reader can be in the slot, so
//! readers take no lock. Probing is linear and never wraps: the last slot is always empty.
//!
//! A removed key is replaced by one whose own probe cannot reach that slot. So lookups pass over it
//! with no test for that, and it never matches.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use crate::front::{Front, Load};
use crate::program::{Case, NO_KEY, Width};
use crate::vacancies::{FIRST_KEY_32, FIRST_KEY_64, LAST_KEY_32, LAST_KEY_64};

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
    /// How many slots are not empty: at most half of the homes.
    used: usize,
    /// The batch that removed the key from each such slot.
    removed: HashMap<usize, u64>,
    pub(crate) front: Option<Box<Front>>,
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
        let slots = empty_slots(0);
        let current = Box::new(AtomicUsize::new(slots.as_ptr().expose_provenance()));
        let reads_fronts = cfg!(any(test, target_arch = "x86_64"));
        let front = Load::of(form).filter(|_| reads_fronts).map(|_| Front::new());
        Self { current, slots, width, used: 0, removed: HashMap::new(), front }
    }

    pub(crate) fn cell(&self) -> usize {
        std::ptr::from_ref(&*self.current).expose_provenance()
    }

    #[cfg(test)]
    pub(crate) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The slots from 1 to this are the ones that a probe can start at.
    fn last_home(&self) -> usize {
        self.key_at(0) as usize / SLOT_BYTES
    }

    fn home_of(&self, key: u64) -> usize {
        let hash = match self.width {
            Width::U32 => u64::from((key as u32).wrapping_mul(MULTIPLIER_32)),
            Width::U64 => key.wrapping_mul(MULTIPLIER_64) >> 32,
        };
        1 + ((hash * self.key_at(0)) >> 32) as usize / SLOT_BYTES
    }

    /// Keys whose probes start at the first home and at the last.
    fn extreme_keys(&self) -> [u64; 2] {
        match self.width {
            Width::U32 => [FIRST_KEY_32, LAST_KEY_32].map(u64::from),
            Width::U64 => [FIRST_KEY_64, LAST_KEY_64],
        }
    }

    fn key_at(&self, index: usize) -> u64 {
        self.slots[index].key.load(Ordering::Relaxed)
    }

    /// Adds a key that is absent. Returns the old slots if it had to grow. No reader is still in a
    /// slot whose key was removed by batch `left` or earlier.
    pub(crate) fn insert(&mut self, key: u64, words: [u64; 3], left: u64) -> Option<Box<[Slot]>> {
        if let Some(front) = &self.front {
            front.insert(key as u32, words[2] as u32);
        }
        if self.place(key, words, left) {
            return None;
        }
        let read = |word: &AtomicU64| word.load(Ordering::Relaxed);
        let mut entries = vec![(key, words)];
        for (index, slot) in self.slots.iter().enumerate().skip(1) {
            if read(&slot.key) != NO_KEY && !self.removed.contains_key(&index) {
                entries.push((read(&slot.key), slot.words.each_ref().map(read)));
            }
        }
        let old = std::mem::replace(&mut self.slots, empty_slots(entries.len()));
        self.used = 0;
        self.removed.clear();
        for (key, words) in entries {
            let is_placed = self.place(key, words, left);
            assert!(is_placed, "there is an overflow slot for every entry");
        }
        self.current.store(self.slots.as_ptr().expose_provenance(), Ordering::Release);
        Some(old)
    }

    fn place(&mut self, key: u64, words: [u64; 3], left: u64) -> bool {
        let is_reusable = |index| self.removed.get(&index).is_some_and(|&batch| batch <= left);
        let mut candidates = self.home_of(key)..self.slots.len() - 1;
        let found = candidates.find(|&index| self.key_at(index) == NO_KEY || is_reusable(index));
        let Some(index) = found else { return false };
        if self.removed.remove(&index).is_none() {
            if 2 * self.used >= self.last_home() {
                return false;
            }
            self.used += 1;
        }
        let slot = &self.slots[index];
        for (word, value) in slot.words.iter().zip(words) {
            word.store(value, Ordering::Relaxed);
        }
        slot.key.store(key, Ordering::Release);
        true
    }

    pub(crate) fn remove(&mut self, key: u64, batch: u64) {
        if let Some(front) = &self.front {
            front.remove(key as u32);
        }
        let mut candidates = self.home_of(key)..self.slots.len();
        let index = candidates.find(|&index| self.key_at(index) == key).expect("it was inserted");
        let [first_key, last_key] = self.extreme_keys();
        let unreachable = if index >= self.last_home() { first_key } else { last_key };
        self.slots[index].key.store(unreachable, Ordering::Relaxed);
        self.removed.insert(index, batch);
    }
}

fn empty_slots(entries: usize) -> Box<[Slot]> {
    let homes = SMALLEST.max(4 * entries);
    // With a slot past the homes for every entry, even keys that all collide find a place.
    let count = 1 + homes + entries + 2;
    let empty = |_| Slot { key: AtomicU64::new(NO_KEY), words: Default::default() };
    let slots: Box<[Slot]> = (0..count).map(empty).collect();
    slots[0].key.store((homes * SLOT_BYTES) as u64, Ordering::Relaxed);
    slots
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Guard, Subject};

    /// What the machine code does.
    fn look_up(table: &Table, key: u64) -> Option<u64> {
        let run = (table.home_of(key)..).take_while(|&index| table.key_at(index) != NO_KEY);
        let index = run.into_iter().find(|&index| table.key_at(index) == key)?;
        Some(table.slots[index].words[0].load(Ordering::Relaxed))
    }

    #[test]
    fn a_removed_key_leaves_nothing_that_any_key_can_match() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in [Width::U32, Width::U64] {
            let guard = Guard { subject: Subject::Argument(0), mask: width.mask(), value: 0 };
            let form = Case { guards: [guard].into_iter().collect(), ..Case::default() };
            let (mut table, mut model) = (Table::new(&form), HashMap::new());
            let extremes = table.extreme_keys();
            assert_eq!(extremes.map(|key| table.home_of(key)), [1, table.last_home()]);
            let keys = Vec::from_iter((0..40).chain(extremes));
            for step in 0..20_000 {
                let key = keys[random.usize(..keys.len())];
                if model.remove(&key).is_some() {
                    table.remove(key, step);
                } else {
                    table.insert(key, [step; 3], step.saturating_sub(10));
                    model.insert(key, step);
                }
                for key in &keys {
                    assert_eq!(look_up(&table, *key), model.get(key).copied());
                }
            }
        }
    }

    #[test]
    fn a_slot_is_not_reused_while_a_reader_may_be_in_it() {
        let mut table = Table::new(&Case::default());
        let home = table.home_of(5);
        table.insert(5, [1; 3], 0);
        table.remove(5, 7);
        table.insert(5, [2; 3], 6);
        assert_eq!(table.slots[home].words[0].load(Ordering::Relaxed), 1);
        table.remove(5, 8);
        table.insert(5, [3; 3], 7);
        assert_eq!(table.slots[home].words[0].load(Ordering::Relaxed), 3);
    }
}
