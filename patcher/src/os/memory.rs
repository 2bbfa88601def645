//! Mappings, and the memory behind them.

use std::ffi::c_void;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};

use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use rustix::io::Errno;
use rustix::mm::{
    Advice, MapFlags, MprotectFlags, MremapFlags, ProtFlags, madvise, mmap, mmap_anonymous,
    mprotect, mremap_fixed, munmap,
};
use rustix::process::{Resource, getrlimit};

use super::failed;
use crate::Error;

/// AArch64's `PROT_BTI`: indirect branches into the page must land on a marked instruction.
const GUARDED: u32 = 0x10;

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

pub(crate) fn page_size() -> usize {
    region::page::size()
}

/// Memory that can be mapped more than once.
pub(crate) enum SharedMemory {
    /// It takes no addresses, and security policies and emulators know it best.
    File(File),
    /// It takes no descriptor, and is not subject to the limit on the size of files.
    Anonymous(View),
}

impl SharedMemory {
    pub(crate) fn new(len: usize) -> Result<Self, Error> {
        // Passing the limit would raise a signal.
        let may_be_a_file =
            getrlimit(Resource::Fsize).current.is_none_or(|most| len as u64 <= most);
        if !may_be_a_file {
            return Self::anonymous(len);
        }
        let file = match memfd_create(c"stackmap-code", MemfdFlags::CLOEXEC) {
            Ok(file) => file,
            Err(Errno::MFILE | Errno::NFILE) => return Self::anonymous(len),
            Err(errno) => return Err(failed("memfd_create")(errno)),
        };
        ftruncate(&file, len as u64).map_err(failed("ftruncate"))?;
        Ok(Self::File(file.into()))
    }

    fn anonymous(len: usize) -> Result<Self, Error> {
        let flags = MapFlags::SHARED | MapFlags::NORESERVE;
        // SAFETY: without `MAP_FIXED` the kernel picks addresses that nothing uses.
        let start = unsafe { mmap_anonymous(null_mut(), len, Access::Write.flags(), flags) };
        let start = start.map_err(failed("mmap"))?.expose_provenance();
        Ok(Self::Anonymous(View { start, len }))
    }

    /// # Safety
    /// The bytes fit, and no view shows this memory yet.
    pub(crate) unsafe fn fill(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        match self {
            Self::File(file) => file
                .write_all_at(bytes, offset as u64)
                .map_err(|error| Error::System("write", error)),
            Self::Anonymous(view) => {
                let to = with_exposed_provenance_mut::<u8>(view.start + offset);
                // SAFETY: the caller's promise.
                unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
                Ok(())
            }
        }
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
    /// `memory` is as long as the view. The view is not in use, or has the same contents.
    pub(crate) unsafe fn show(&self, memory: &SharedMemory, access: Access) -> Result<(), Error> {
        match memory {
            SharedMemory::File(file) => {
                let flags = MapFlags::SHARED | MapFlags::FIXED;
                // SAFETY: the range is ours, and the caller promises the rest.
                unsafe { mmap(self.pointer(), self.len, access.flags(), flags, file, 0) }
                    .map_err(failed("mmap"))?;
                Ok(())
            }
            SharedMemory::Anonymous(source) => {
                let flags = MremapFlags::MAYMOVE;
                // SAFETY: as above. With an old size of zero, the source stays where it is.
                unsafe { mremap_fixed(source.pointer(), 0, self.len, flags, self.pointer()) }
                    .map_err(failed("mremap"))?;
                self.protect(access)
            }
        }
    }

    pub(crate) fn protect(&self, access: Access) -> Result<(), Error> {
        let flags = MprotectFlags::from_bits_retain(access.flags().bits());
        // SAFETY: the range is ours.
        unsafe { mprotect(self.pointer(), self.len, flags) }.map_err(failed("mprotect"))
    }

    /// Gives the whole pages at these offsets back to the system. If that works, they read as zero.
    ///
    /// # Safety
    /// Nothing uses those bytes. If the view shows shared memory, it is writable.
    pub(crate) unsafe fn release(&self, offsets: Range<usize>, is_shared: bool) -> bool {
        assert!(offsets.end <= self.len);
        let advice = if is_shared { Advice::LinuxRemove } else { Advice::LinuxDontNeed };
        let start = with_exposed_provenance_mut(self.start + offsets.start);
        // SAFETY: the range is ours, and the caller promises the rest.
        unsafe { madvise(start, offsets.len(), advice) }.is_ok()
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and a chunk is dropped only when it has no blocks.
        let _ = unsafe { munmap(self.pointer(), self.len) };
    }
}

/// The ranges that nothing is mapped at or will grow into, as far as they can be found out.
pub(crate) fn free_addresses() -> Vec<Range<usize>> {
    // The kernel puts these bytes on the main thread's stack.
    // SAFETY: it has no preconditions.
    let on_main_stack = unsafe { libc::getauxval(libc::AT_RANDOM) } as usize;
    let mapped = region::query_range(null::<u8>(), usize::MAX).into_iter().flatten().flatten();
    let mut gaps = Vec::new();
    let mut end_of_last = 0;
    for Range { start, end } in mapped.map(|region| region.as_range()) {
        let is_main_stack = (start..end).contains(&on_main_stack);
        if end_of_last < start && !is_main_stack {
            gaps.push(end_of_last..start);
        }
        end_of_last = end;
    }
    gaps
}

/// Makes whole pages of code writable, or not. They stay executable throughout, so threads that
/// are running on them are unharmed.
///
/// # Safety
/// The pages are mapped code.
pub(crate) unsafe fn protect_code(
    pages: Range<usize>,
    is_writable: bool,
    is_guarded: bool,
) -> Result<(), Error> {
    let mut flags = MprotectFlags::READ | MprotectFlags::EXEC;
    flags.set(MprotectFlags::WRITE, is_writable);
    flags.set(MprotectFlags::from_bits_retain(GUARDED), is_guarded);
    // SAFETY: the caller's promise.
    unsafe { mprotect(with_exposed_provenance_mut(pages.start), pages.len(), flags) }
        .map_err(failed("mprotect"))
}
