//! Reading and writing the bytes of mapped code.

use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicU64, Ordering};

use super::OpenPages;
use crate::{Error, os};

/// A range of mapped code, and the way to write to it.
#[derive(Clone, Copy, Debug)]
pub struct Text {
    start: usize,
    len: usize,
    alias_distance: Option<usize>,
    is_guarded: bool,
}

impl Text {
    pub(super) fn new(start: usize, len: usize, alias_distance: Option<usize>) -> Self {
        Self { start, len, alias_distance, is_guarded: false }
    }

    /// Code that someone else mapped as readable and executable. Each write makes its pages
    /// writable for a moment, and leaves them readable and executable.
    pub fn foreign(addresses: Range<usize>) -> Self {
        Self::new(addresses.start, addresses.len(), None)
    }

    /// Code that someone else mapped as writable too. Its protection is never changed.
    pub fn writable(addresses: Range<usize>) -> Self {
        Self::new(addresses.start, addresses.len(), Some(0))
    }

    /// Says whether its pages have AArch64's `PROT_BTI`, which they then keep.
    #[must_use]
    pub fn guarded(self, is_guarded: bool) -> Self {
        Self { is_guarded, ..self }
    }

    pub(super) fn is_guarded(&self) -> bool {
        self.is_guarded
    }

    pub(super) fn must_be_opened(&self) -> bool {
        self.alias_distance.is_none() && self.len > 0
    }

    /// The addresses at which the code runs.
    pub fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.len
    }

    /// A part of this code.
    ///
    /// # Panics
    /// If `part` is not within it.
    pub fn part(&self, part: Range<usize>) -> Self {
        assert!(
            self.start <= part.start && part.start <= part.end && part.end <= self.addresses().end
        );
        Self { start: part.start, len: part.len(), ..*self }
    }

    /// The bytes.
    ///
    /// # Safety
    /// The code is mapped, and is not written while the slice is in use.
    pub unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(with_exposed_provenance(self.start), self.len) }
    }

    /// Copies `bytes` to `address`, and maintains the instruction cache.
    ///
    /// # Safety
    /// The code is mapped, and no thread can be running or reading those bytes.
    ///
    /// # Panics
    /// If they are not within this code.
    pub unsafe fn write(&self, address: usize, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: `part` checks the bounds, and the caller promises the rest.
        unsafe {
            self.part(address..address + bytes.len())
                .edit(|to| to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()))
        }
    }

    /// Changes all of this code with one atomic store, since other cores may be fetching it.
    ///
    /// # Safety
    /// The code is mapped, and no other thread writes to its aligned word meanwhile.
    pub(crate) unsafe fn store_atomically(&self, bytes: &[u8]) -> Result<(), Error> {
        let offset = self.start % 8;
        assert!(
            bytes.len() == self.len && offset + self.len <= 8,
            "a gate lies in one aligned word"
        );
        // SAFETY: the word is aligned, so it is on the page that `edit` makes writable.
        unsafe {
            self.edit(|to| {
                let word = AtomicU64::from_ptr(to.sub(offset).cast());
                let mut contents = word.load(Ordering::Relaxed).to_ne_bytes();
                contents[offset..offset + bytes.len()].copy_from_slice(bytes);
                word.store(u64::from_ne_bytes(contents), Ordering::Release);
            })
        }
    }

    /// # Safety
    /// The code is mapped.
    #[inline]
    unsafe fn edit(&self, change: impl FnOnce(*mut u8)) -> Result<(), Error> {
        let code = with_exposed_provenance_mut::<u8>(self.start);
        if let Some(distance) = self.alias_distance {
            change(with_exposed_provenance_mut(self.start.wrapping_add(distance)));
        } else if self.len > 0 {
            // SAFETY: the caller's promise.
            let _open = unsafe { OpenPages::new([*self]) }?;
            change(code);
        }
        // SAFETY: the caller's promise.
        unsafe { os::flush_instruction_cache(self.addresses()) };
        Ok(())
    }
}
