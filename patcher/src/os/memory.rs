//! Mappings, and the memory behind them.

use std::ffi::c_void;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use region::Protection;
use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap, mmap_anonymous, mprotect, munmap};

use super::failed;
use crate::Error;

/// What a view may be used for.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Nothing,
    Execute,
    Write,
}

impl Access {
    fn flags(self) -> ProtFlags {
        match self {
            Self::Nothing => ProtFlags::empty(),
            Self::Execute => ProtFlags::READ | ProtFlags::EXEC,
            Self::Write => ProtFlags::READ | ProtFlags::WRITE,
        }
    }
}

/// Memory that can be mapped more than once.
pub(crate) struct SharedMemory(File);

impl SharedMemory {
    pub(crate) fn new(len: usize, first_bytes: &[u8]) -> Result<Self, Error> {
        let file =
            memfd_create(c"stackmap-code", MemfdFlags::CLOEXEC).map_err(failed("memfd_create"))?;
        ftruncate(&file, len as u64).map_err(failed("ftruncate"))?;
        let mut file = File::from(file);
        file.write_all(first_bytes).map_err(|error| Error::System("write", error))?;
        Ok(Self(file))
    }
}

/// A range of addresses that we own.
#[derive(Debug)]
pub(crate) struct View {
    start: usize,
    len: usize,
}

impl View {
    /// Addresses that cannot be used yet: at `hint` if that is free, and otherwise anywhere.
    /// `region::alloc_at` would replace whatever is there.
    pub(crate) fn reserve(hint: usize, len: usize) -> Result<Self, Error> {
        let hint = std::ptr::without_provenance_mut(hint);
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: without `MAP_FIXED` the kernel picks addresses that nothing uses.
        let start = unsafe { mmap_anonymous(hint, len, ProtFlags::empty(), flags) };
        Ok(Self { start: start.map_err(failed("mmap"))?.expose_provenance(), len })
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.len
    }

    fn pointer(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.start)
    }

    /// # Safety
    /// The view is not in use, or `memory` has the contents that it has.
    pub(crate) unsafe fn show(&self, memory: &SharedMemory, access: Access) -> Result<(), Error> {
        let flags = MapFlags::SHARED | MapFlags::FIXED;
        // SAFETY: the range is ours, and the caller promises the rest.
        let mapped = unsafe { mmap(self.pointer(), self.len, access.flags(), flags, &memory.0, 0) };
        mapped.map(drop).map_err(failed("mmap"))
    }

    pub(crate) fn protect(&self, access: Access) -> Result<(), Error> {
        let flags = MprotectFlags::from_bits_retain(access.flags().bits());
        // SAFETY: the range is ours.
        unsafe { mprotect(self.pointer(), self.len, flags) }.map_err(failed("mprotect"))
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and a chunk is dropped only when it has no blocks.
        let _ = unsafe { munmap(self.pointer(), self.len) };
    }
}

/// Runs `write` with the pages of `code` writable. They stay executable throughout, so threads that
/// are running on them are unharmed.
///
/// # Safety
/// The range is mapped code, and no other thread changes the protection of its pages meanwhile.
pub(crate) unsafe fn while_writable(code: Range<usize>, write: impl FnOnce()) -> Result<(), Error> {
    let start = with_exposed_provenance::<u8>(code.start);
    // SAFETY: the caller's promise.
    let protect = |protection| unsafe { region::protect(start, code.len(), protection) };
    protect(Protection::READ_WRITE_EXECUTE)
        .map_err(|error| Error::System("mprotect", std::io::Error::other(error)))?;
    write();
    // The write has happened, so it must be reported as done even if the page stays open.
    let _ = protect(Protection::READ_EXECUTE);
    Ok(())
}
