//! The mappings that blocks are cut from.

use std::ops::Range;
use std::ptr::with_exposed_provenance;

use super::free_list::FreeList;
use super::{Mapping, Reach};
use crate::Error;
use crate::os::{Access, SharedMemory, View};

/// Small enough to find room within an AArch64 branch of a library's text.
const USUAL_SIZE: usize = 16 << 20;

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
    pub(super) free: FreeList,
    /// The bytes from here on have never been handed out, and are zero.
    pub(super) untouched: usize,
}

impl Chunk {
    pub(super) fn map(contents: Contents, least: usize, reach: &Reach) -> Result<Self, Error> {
        let len = least.next_multiple_of(USUAL_SIZE);
        let view = reserve_within(len, reach)?;
        let mut alias = None;
        match contents {
            Contents::Data => view.protect(Access::Write)?,
            Contents::Code(Mapping::Private) => view.protect(Access::Execute)?,
            Contents::Code(Mapping::Dual) => alias = Some(View::reserve(0, len)?),
        }
        let start = view.addresses().start;
        let mut free = FreeList::default();
        free.give(start, len);
        let chunk = Self { untouched: start, view, alias, contents, free };
        if chunk.alias.is_some() {
            // SAFETY: the chunk is new.
            unsafe { chunk.show(&SharedMemory::new(len, &[])?) }?;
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
        self.alias.as_ref()?;
        let Range { start, end } = self.addresses();
        let used_len = self.untouched - start;
        // SAFETY: the view is mapped and readable. The bytes go straight to the kernel, and a
        // block that another thread is still filling is one the child never learns of.
        let used = unsafe { std::slice::from_raw_parts(with_exposed_provenance(start), used_len) };
        Some(SharedMemory::new(end - start, used))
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

fn reserve_within(len: usize, reach: &Reach) -> Result<View, Error> {
    let downward = |from: usize, steps: usize| {
        (0..steps).map_while(move |step| from.checked_sub(len + step * USUAL_SIZE))
    };
    // Below the preferred address first, since the heap grows upward from an executable.
    let hints = downward(reach.preferred, 256).chain(downward(reach.within.end, 512));
    let hints = hints.map(|hint| hint & !(USUAL_SIZE / 16 - 1));
    for hint in hints.filter(|&hint| hint > 0 && reach.covers(hint..hint + len)) {
        let view = View::reserve(hint, len)?;
        let anywhere_will_do = hint > reach.preferred && reach.covers(view.addresses());
        if view.addresses().start == hint || anywhere_will_do {
            return Ok(view);
        }
    }
    Err(Error::OutOfReach)
}
