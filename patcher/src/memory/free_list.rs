//! Best-fit bookkeeping of the free bytes in one chunk.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Debug, Default)]
pub(super) struct FreeList {
    by_start: BTreeMap<usize, usize>,
    by_len: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub(super) fn take(&mut self, len: usize, align: usize) -> Option<usize> {
        let fits =
            |&(room, start): &(usize, usize)| start.next_multiple_of(align) + len <= start + room;
        // Only the tightest hole is tried for its luck with alignment, to keep this logarithmic.
        let tightest = self.by_len.range((len, 0)..).next().copied().filter(fits);
        let (room, start) =
            tightest.or_else(|| self.by_len.range((len + align, 0)..).next().copied())?;
        self.remove(start, room);
        let aligned = start.next_multiple_of(align);
        self.insert(start, aligned - start);
        self.insert(aligned + len, start + room - aligned - len);
        Some(aligned)
    }

    pub(super) fn give(&mut self, mut start: usize, mut len: usize) {
        if let Some((&before, &room)) = self.by_start.range(..start).next_back()
            && before + room == start
        {
            self.remove(before, room);
            start = before;
            len += room;
        }
        if let Some(&room) = self.by_start.get(&(start + len)) {
            self.remove(start + len, room);
            len += room;
        }
        self.insert(start, len);
    }

    pub(super) fn largest(&self) -> usize {
        self.by_len.last().map_or(0, |&(len, _)| len)
    }

    pub(super) fn holes_of_at_least(&self, least: usize) -> impl Iterator<Item = Range<usize>> {
        self.by_len.range((least, 0)..).map(|&(len, start)| start..start + len)
    }

    fn insert(&mut self, start: usize, len: usize) {
        if len > 0 {
            self.by_start.insert(start, len);
            self.by_len.insert((len, start));
        }
    }

    fn remove(&mut self, start: usize, len: usize) {
        self.by_start.remove(&start);
        self.by_len.remove(&(len, start));
    }
}

#[cfg(test)]
mod tests {
    use super::FreeList;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn blocks_never_overlap_and_coalesce_when_freed(
            steps in prop::collection::vec((1..40usize, 0..7u32, any::<bool>()), 1..200),
        ) {
            let mut list = FreeList::default();
            list.give(0, 4096);
            let mut held: Vec<(usize, usize)> = Vec::new();
            for (len, shift, free) in steps {
                if free && !held.is_empty() {
                    let (start, len) = held.swap_remove(len % held.len());
                    list.give(start, len);
                } else if let Some(start) = list.take(len, 1 << shift) {
                    prop_assert_eq!(start % (1 << shift), 0);
                    prop_assert!(start + len <= 4096);
                    prop_assert!(held.iter().all(|&(s, l)| s + l <= start || start + len <= s));
                    held.push((start, len));
                }
            }
            held.into_iter().for_each(|(start, len)| list.give(start, len));
            prop_assert_eq!(list.largest(), 4096);
        }
    }
}
