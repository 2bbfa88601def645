//! The mappings that blocks are cut from.

use std::ffi::c_void;
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::ptr::{null_mut, with_exposed_provenance, with_exposed_provenance_mut};

use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap, mmap_anonymous, mprotect, munmap};

use super::free_list::FreeList;
use super::{Mapping, Reach};
use crate::Error;

const READ_EXECUTE: ProtFlags = ProtFlags::READ.union(ProtFlags::EXEC);
const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);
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
        let view = View::reserve(least.next_multiple_of(USUAL_SIZE), reach)?;
        let mut alias = None;
        match contents {
            Contents::Data => view.protect(READ_WRITE)?,
            Contents::Code(Mapping::Private) => view.protect(READ_EXECUTE)?,
            Contents::Code(Mapping::Dual) => {
                let file = shared_memory(view.len)?;
                view.back_with(&file, READ_EXECUTE)?;
                alias.insert(View::at(0, view.len)?).back_with(&file, READ_WRITE)?;
            }
        }
        let mut free = FreeList::default();
        free.give(view.start, view.len);
        Ok(Self { untouched: view.start, view, alias, contents, free })
    }

    pub(super) fn addresses(&self) -> std::ops::Range<usize> {
        self.view.start..self.view.start + self.view.len
    }

    pub(super) fn is_unused(&self) -> bool {
        self.free.largest() == self.view.len
    }

    /// What to add to an address to write to it, unless that takes a change of protection.
    pub(super) fn alias_distance(&self) -> Option<usize> {
        match self.contents {
            Contents::Data => Some(0),
            Contents::Code(_) => Some(self.alias.as_ref()?.start.wrapping_sub(self.view.start)),
        }
    }

    /// A copy of the memory that `fork` would otherwise leave shared.
    pub(super) fn copy_if_shared(&self) -> Option<Result<OwnedFd, Error>> {
        self.alias.as_ref()?;
        Some(shared_memory(self.view.len).and_then(|memory| {
            let len = self.untouched - self.view.start;
            // SAFETY: the view is mapped and readable. The bytes go straight to the kernel, and a
            // block that another thread is still filling is one the child never learns of.
            let used = unsafe {
                std::slice::from_raw_parts(with_exposed_provenance(self.view.start), len)
            };
            let mut file = File::from(memory);
            file.write_all(used).map_err(|error| Error::System("write", error))?;
            Ok(file.into())
        }))
    }

    /// Moves both views onto a copy. Without one, the child faults if it uses the code, rather
    /// than run or change its parent's; a child that only calls `exec` is unharmed.
    pub(super) fn adopt(&self, copy: Result<OwnedFd, Error>) {
        for (view, protection) in
            [(Some(&self.view), READ_EXECUTE), (self.alias.as_ref(), READ_WRITE)]
        {
            if let Some(view) = view
                && !copy.as_ref().is_ok_and(|file| view.back_with(file, protection).is_ok())
                && view.protect(ProtFlags::empty()).is_err()
            {
                std::process::abort();
            }
        }
    }
}

fn shared_memory(len: usize) -> Result<OwnedFd, Error> {
    let file = memfd_create(c"stackmap-code", MemfdFlags::CLOEXEC)
        .map_err(Error::system("memfd_create"))?;
    ftruncate(&file, len as u64).map_err(Error::system("ftruncate"))?;
    Ok(file)
}

/// A range of addresses that we own.
#[derive(Debug)]
struct View {
    start: usize,
    len: usize,
}

impl View {
    /// `region::alloc_at` would replace whatever is at an address, so addresses are tried as hints.
    fn reserve(len: usize, reach: &Reach) -> Result<Self, Error> {
        // Below the preferred address first, since the heap grows upward from an executable.
        let below =
            (1..=256).map_while(|step| reach.preferred.checked_sub(len + (step - 1) * USUAL_SIZE));
        let from_top =
            (0..512).map_while(|step| reach.within.end.checked_sub(len + step * USUAL_SIZE));
        let hints = below.chain(from_top).map(|hint| hint & !(USUAL_SIZE / 16 - 1));
        for hint in hints.filter(|&hint| hint > 0 && reach.covers(hint..hint + len)) {
            let view = Self::at(hint, len)?;
            let anywhere_will_do =
                hint > reach.preferred && reach.covers(view.start..view.start + len);
            if view.start == hint || anywhere_will_do {
                return Ok(view);
            }
        }
        Err(Error::OutOfReach)
    }

    fn at(hint: usize, len: usize) -> Result<Self, Error> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: without `MAP_FIXED` the kernel picks addresses that nothing uses.
        let start = unsafe {
            mmap_anonymous(null_mut::<c_void>().with_addr(hint), len, ProtFlags::empty(), flags)
        };
        Ok(Self { start: start.map_err(Error::system("mmap"))?.expose_provenance(), len })
    }

    fn pointer(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.start)
    }

    fn back_with(&self, file: &OwnedFd, protection: ProtFlags) -> Result<(), Error> {
        // SAFETY: the range is ours, and is either unused or gets the contents it had.
        unsafe {
            mmap(self.pointer(), self.len, protection, MapFlags::SHARED | MapFlags::FIXED, file, 0)
        }
        .map(drop)
        .map_err(Error::system("mmap"))
    }

    fn protect(&self, protection: ProtFlags) -> Result<(), Error> {
        let protection = MprotectFlags::from_bits_retain(protection.bits());
        // SAFETY: the range is ours.
        unsafe { mprotect(self.pointer(), self.len, protection) }.map_err(Error::system("mprotect"))
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and a chunk is dropped only when it has no blocks.
        let _ = unsafe { munmap(self.pointer(), self.len) };
    }
}
