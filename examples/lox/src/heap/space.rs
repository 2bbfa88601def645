//! A range of addresses that is filled from the bottom.

use std::cell::Cell;
use std::io;
use std::ptr::{null_mut, with_exposed_provenance_mut};

const HUGE_PAGE: usize = 2 << 20;

/// Its pages take memory only once they are touched, and stay mapped until the process ends.
pub struct Space {
    pub start: usize,
    pub top: Cell<usize>,
    end: usize,
}

impl Space {
    pub fn reserve(bytes: usize) -> io::Result<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: this makes a new mapping, wherever there is room.
        let mapping =
            unsafe { libc::mmap(null_mut(), bytes + HUGE_PAGE, protection, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = mapping.expose_provenance().next_multiple_of(HUGE_PAGE);
        Ok(Self { start, top: Cell::new(start), end: start + bytes })
    }

    pub fn with_huge_pages(self) -> Self {
        self.advise(0, libc::MADV_HUGEPAGE);
        self
    }

    pub fn without_huge_pages(self) -> Self {
        self.advise(0, libc::MADV_NOHUGEPAGE);
        self
    }

    pub fn addresses(&self) -> std::ops::Range<u64> {
        self.start as u64..self.top.get() as u64
    }

    pub fn used(&self) -> usize {
        self.top.get() - self.start
    }

    #[inline]
    pub fn take(&self, bytes: usize) -> *mut u64 {
        let address = self.top.replace(self.top.get() + bytes);
        assert!(self.top.get() <= self.end, "the heap's limit keeps each space from filling");
        with_exposed_provenance_mut(address)
    }

    pub fn words(&self) -> &[Cell<u64>] {
        // SAFETY: the range is mapped, and reads as zeros until it is written.
        unsafe {
            std::slice::from_raw_parts(with_exposed_provenance_mut(self.start), self.used() / 8)
        }
    }

    /// Empties it, and gives all but `kept` bytes back to the system.
    pub fn clear(&self, kept: usize) {
        if self.used() > kept {
            self.advise(kept.next_multiple_of(HUGE_PAGE), libc::MADV_DONTNEED);
        }
        self.top.set(self.start);
    }

    fn advise(&self, offset: usize, advice: i32) {
        let from = self.end.min(self.start + offset);
        // SAFETY: the range is this space's own, and holds nothing that is still in use.
        unsafe { libc::madvise(with_exposed_provenance_mut(from), self.end - from, advice) };
    }
}
