//! Chooses addresses for chunks.

use std::ops::Range;

use crate::Error;
use crate::os::{self, View};

/// Chunks start at multiples of this, which is a multiple of every page size.
pub(super) const CHUNK_ALIGNMENT: usize = 1 << 20;
/// Low addresses are left alone, so that a small offset from null still faults.
const LOWEST: usize = CHUNK_ALIGNMENT;
/// How many places just below the preferred one to try before reading the process's map.
const GUESSES: usize = 8;

/// The addresses that a block must lie within.
#[derive(Clone, Debug)]
pub struct Reach {
    within: Range<usize>,
    pub(super) preferred: usize,
}

impl Reach {
    /// Anywhere, but if possible close enough to this library for direct calls.
    pub fn anywhere() -> Self {
        Self { within: 0..usize::MAX, preferred: Self::anywhere as fn() -> Self as usize }
    }

    /// Also less than `distance` from every one of `addresses`.
    #[must_use]
    pub fn near(self, addresses: Range<usize>, distance: usize) -> Self {
        let start = self.within.start.max(addresses.end.saturating_sub(distance));
        let end = self.within.end.min(addresses.start.saturating_add(distance));
        Self { within: start..end, preferred: addresses.start }
    }

    /// Whether a block at `addresses` would do.
    pub fn covers(&self, addresses: Range<usize>) -> bool {
        self.within.start <= addresses.start && addresses.end <= self.within.end
    }

    /// Reserves `len` bytes, if possible with `margin` free on both sides.
    pub(super) fn reserve(&self, len: usize, margin: usize) -> Result<View, Error> {
        if margin > 0
            && let Ok(wide) = self.reserve(len + 2 * margin, 0)
        {
            let middle = wide.addresses().start + margin;
            drop(wide);
            let view = View::reserve(middle, len)?;
            if self.covers(view.addresses()) {
                return Ok(view);
            }
        }
        // Below the preferred address first, since the heap grows upward from an executable.
        let guesses = (1..=GUESSES).map_while(|step| self.preferred.checked_sub(step * len));
        if let Some(view) = self.reserve_at_one_of(guesses.map(align_down), len)? {
            return Ok(view);
        }
        if let Some(view) = self.reserve_at_one_of(self.places_in_gaps(len), len)? {
            return Ok(view);
        }
        // The process's map may be unreadable.
        let view = View::reserve(align_down(self.within.start) + CHUNK_ALIGNMENT, len)?;
        if self.covers(view.addresses()) { Ok(view) } else { Err(Error::OutOfReach) }
    }

    fn reserve_at_one_of(
        &self,
        starts: impl IntoIterator<Item = usize>,
        len: usize,
    ) -> Result<Option<View>, Error> {
        for start in starts {
            if start < LOWEST || !self.covers(start..start + len) {
                continue;
            }
            let view = View::reserve(start, len)?;
            if view.addresses().start == start {
                return Ok(Some(view));
            }
        }
        Ok(None)
    }

    /// The top of each gap that is large enough, since a heap may grow into the bottom. Those below
    /// the preferred address come first, and then the nearest.
    fn places_in_gaps(&self, len: usize) -> Vec<usize> {
        let mut starts = Vec::new();
        for gap in os::free_addresses() {
            let top = gap.end.min(self.within.end);
            let start = top.checked_sub(len).map(align_down);
            starts.extend(start.filter(|&start| start >= gap.start));
        }
        starts.sort_unstable_by_key(|&start| {
            (start > self.preferred, start.abs_diff(self.preferred))
        });
        starts
    }
}

fn align_down(address: usize) -> usize {
    address - address % CHUNK_ALIGNMENT
}
