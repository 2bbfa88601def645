//! The mappings that blocks are cut from.

use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::Mapping;
use super::free_list::FreeList;
use crate::Error;
use crate::os::{Access, SharedMemory, View, page_size};

/// Free pages go back to the system each time that this much has been freed. Returning them at
/// once would cost a system call and a fault for every stub that comes and goes.
const RELEASE_EVERY: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Contents {
    Code(Mapping),
    Data,
}

#[derive(Debug)]
pub(super) struct Chunk {
    view: View,
    alias: Option<View>,
    pub(super) contents: Contents,
    /// Whole modules go only in these, which lie apart so that there is room for stubs between.
    pub(super) holds_modules: bool,
    free: FreeList,
    /// The bytes from here on have never been handed out, and are zero.
    untouched: usize,
    freed_since_release: usize,
}

impl Chunk {
    pub(super) fn new(view: View, contents: Contents, holds_modules: bool) -> Result<Self, Error> {
        let Range { start, end } = view.addresses();
        let mut alias = None;
        match contents {
            Contents::Data => view.protect(Access::Write)?,
            Contents::Code(Mapping::Private) => view.protect(Access::Execute)?,
            Contents::Code(Mapping::Dual) => alias = Some(View::reserve(0, end - start)?),
        }
        let mut free = FreeList::default();
        free.give(start, end - start);
        let chunk = Self {
            view,
            alias,
            contents,
            holds_modules,
            free,
            untouched: start,
            freed_since_release: 0,
        };
        if chunk.alias.is_some() {
            // SAFETY: the chunk is new.
            unsafe { chunk.show(&SharedMemory::new(end - start)?) }?;
        }
        Ok(chunk)
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        self.view.addresses()
    }

    pub(super) fn is_unused(&self) -> bool {
        self.free.largest() == self.addresses().len()
    }

    /// What to add to an address to write to it, unless that takes a change of protection.
    pub(super) fn alias_distance(&self) -> Option<usize> {
        if self.contents == Contents::Data {
            return Some(0);
        }
        Some(self.alias.as_ref()?.addresses().start.wrapping_sub(self.addresses().start))
    }

    /// Data comes zeroed.
    pub(super) fn take(&mut self, len: usize, align: usize) -> Option<usize> {
        let start = self.free.take(len, align)?;
        let used_before = start..self.untouched.clamp(start, start + len);
        self.untouched = self.untouched.max(start + len);
        if self.contents == Contents::Data {
            // SAFETY: the bytes were free until just now.
            unsafe { self.zero(used_before) };
        }
        Some(start)
    }

    pub(super) fn give(&mut self, block: Range<usize>) {
        self.free.give(block.start, block.len());
        self.freed_since_release += block.len();
        if self.freed_since_release < RELEASE_EVERY || self.is_unused() {
            return;
        }
        self.freed_since_release = 0;
        for hole in self.free.holes_of_at_least(2 * page_size()) {
            // SAFETY: it is free.
            unsafe { self.release(whole_pages(hole)) };
        }
    }

    /// # Safety
    /// Nothing uses those bytes, and they are writable.
    unsafe fn zero(&self, bytes: Range<usize>) {
        // SAFETY: the caller's promise.
        let fill = |part: Range<usize>| unsafe {
            with_exposed_provenance_mut::<u8>(part.start).write_bytes(0, part.len());
        };
        let pages = whole_pages(bytes.clone());
        // A large variable should take no memory until it is touched.
        // SAFETY: the caller's promise.
        let were_pages_released =
            pages.len() >= RELEASE_EVERY && unsafe { self.release(pages.clone()) };
        if were_pages_released {
            fill(bytes.start..pages.start);
            fill(pages.end..bytes.end);
        } else {
            fill(bytes);
        }
    }

    /// # Safety
    /// Nothing uses those pages.
    unsafe fn release(&self, pages: Range<usize>) -> bool {
        let start = self.addresses().start;
        let offsets = pages.start - start..pages.end - start;
        let view = self.alias.as_ref().unwrap_or(&self.view);
        // SAFETY: the caller's promise, and the alias is writable.
        unsafe { view.release(offsets, self.alias.is_some()) }
    }

    /// # Safety
    /// As [`View::show`].
    unsafe fn show(&self, memory: &SharedMemory) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            self.view.show(memory, Access::Execute)?;
            self.alias.iter().try_for_each(|alias| alias.show(memory, Access::Write))
        }
    }

    /// A copy of the memory that `fork` would otherwise leave shared.
    pub(super) fn copy_if_shared(&self) -> Option<Result<SharedMemory, Error>> {
        self.alias.is_some().then(|| self.copy())
    }

    fn copy(&self) -> Result<SharedMemory, Error> {
        let Range { start, end } = self.addresses();
        let copy = SharedMemory::new(end - start)?;
        let mut holes = Vec::from_iter(self.free.holes_of_at_least(page_size()));
        holes.sort_unstable_by_key(|hole| hole.start);
        holes.push(end..end);
        let mut from = start;
        for hole in holes {
            // SAFETY: the view is mapped and readable, and the copy is as long. A block that
            // another thread is still filling is one that the child never learns of.
            unsafe {
                let used =
                    std::slice::from_raw_parts(with_exposed_provenance(from), hole.start - from);
                copy.fill(from - start, used)?;
            }
            from = hole.end;
        }
        Ok(copy)
    }

    /// Moves both views onto a copy. Without one, the child faults if it uses the code, rather
    /// than run or change its parent's; a child that only calls `exec` is unharmed.
    pub(super) fn adopt(&self, copy: Result<SharedMemory, Error>) {
        // SAFETY: it is a copy.
        if copy.and_then(|copy| unsafe { self.show(&copy) }).is_ok() {
            return;
        }
        for view in self.alias.iter().chain([&self.view]) {
            if view.protect(Access::Nothing).is_err() {
                std::process::abort();
            }
        }
    }
}

fn whole_pages(bytes: Range<usize>) -> Range<usize> {
    let start = bytes.start.next_multiple_of(page_size());
    start..(bytes.end - bytes.end % page_size()).max(start)
}
