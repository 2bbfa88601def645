//! A direct-mapped copy of a [`Table`](crate::Table) of loads, which a site can probe by itself.
//!
//! An entry is one word, with a 32-bit key below and its offset above. So it never tears, and the
//! lookup needs one register. A key that has lost its entry to another is still in the table.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::program::{Case, Field, Outcome, Subject, Width};
use crate::vacancies::{FIRST_KEY_32, LAST_KEY_32};

const ENTRIES: usize = 256;

/// Its alignment lets an index replace one byte of its address in words.
#[derive(Debug)]
#[repr(C, align(2048))]
pub(crate) struct Front([AtomicU64; ENTRIES]);

/// What the cases of a form that can have a front do.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    /// The argument that has the key, and the key's offset in it.
    pub(crate) key: (u8, i32),
    pub(crate) field: Field,
}

impl Load {
    pub(crate) fn of(form: &Case) -> Option<Self> {
        let ([guard], Outcome::Load(field)) = (&form.guards[..], form.outcome) else { return None };
        let Subject::Word(argument, offset, Width::U32) = guard.subject else {
            return None;
        };
        let has_no_effect = form.store.is_none() && form.transition.is_none();
        let has_second_byte = offset < i32::MAX;
        (has_no_effect && has_second_byte).then_some(Self { key: (argument, offset), field })
    }
}

fn index_of(key: u32) -> usize {
    let [low, next, ..] = key.to_le_bytes();
    usize::from(low ^ next)
}

/// A key that is never looked for at this index.
fn vacant(index: usize) -> u64 {
    u64::from(if index == index_of(LAST_KEY_32) { FIRST_KEY_32 } else { LAST_KEY_32 })
}

impl Front {
    pub(crate) fn new() -> Box<Self> {
        Box::new(Self(std::array::from_fn(|index| AtomicU64::new(vacant(index)))))
    }

    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub(crate) fn insert(&self, key: u32, offset: u32) {
        self.0[index_of(key)].store(u64::from(offset) << 32 | u64::from(key), Ordering::Relaxed);
    }

    pub(crate) fn remove(&self, key: u32) {
        let index = index_of(key);
        if self.0[index].load(Ordering::Relaxed) as u32 == key {
            self.0[index].store(vacant(index), Ordering::Relaxed);
        }
    }

    #[cfg(test)]
    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|entry| entry.load(Ordering::Relaxed).to_le_bytes()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_matches_only_while_it_is_the_last_at_its_index() {
        let front = Front::new();
        let find = |key| {
            let entry = front.0[index_of(key)].load(Ordering::Relaxed);
            (entry as u32 == key).then_some(entry >> 32)
        };
        for key in [0, 1, 255, 256, u32::MAX, FIRST_KEY_32, LAST_KEY_32] {
            let rival = key ^ 1 << 20;
            assert_eq!(find(key), None);
            front.insert(key, 8);
            front.remove(rival);
            assert_eq!((find(key), find(rival)), (Some(8), None));
            front.insert(rival, 16);
            assert_eq!((find(key), find(rival)), (None, Some(16)));
            front.remove(rival);
            assert_eq!((find(key), find(rival)), (None, None));
        }
    }
}
