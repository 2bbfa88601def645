//! What the dynamic linker and the kernel have mapped.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::with_exposed_provenance;

use crate::error::{Result, error};

/// The executable or a shared library.
pub(crate) struct MappedFile {
    pub(crate) path: PathBuf,
    /// What was added to the file's addresses.
    pub(crate) bias: usize,
    pub(crate) segments: Vec<Segment>,
}

/// One of its ELF program headers.
pub(crate) struct Segment {
    pub(crate) kind: u32,
    pub(crate) flags: u32,
    pub(crate) align: u64,
    pub(crate) addresses: Range<usize>,
}

impl MappedFile {
    pub(crate) fn all() -> Vec<Self> {
        /// # Safety
        /// `info` is the dynamic linker's, and `all` is a `Vec<MappedFile>` that nothing else uses.
        unsafe extern "C" fn add(
            info: *mut libc::dl_phdr_info,
            _: usize,
            all: *mut c_void,
        ) -> c_int {
            // SAFETY: the caller's promise.
            unsafe { (*all.cast::<Vec<MappedFile>>()).push(MappedFile::new(&*info)) };
            0
        }
        let mut all = Vec::new();
        // SAFETY: the callback gets the vector that it expects.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
        all
    }

    /// # Safety
    /// The name and headers that `info` points at are valid.
    unsafe fn new(info: &libc::dl_phdr_info) -> Self {
        // SAFETY: the caller's promise.
        let name = (!info.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(info.dlpi_name) });
        let path = match name.filter(|name| !name.is_empty()) {
            Some(name) => OsStr::from_bytes(name.to_bytes()).into(),
            None => "/proc/self/exe".into(),
        };
        let bias = info.dlpi_addr as usize;
        // SAFETY: the caller's promise.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let segments = headers.iter().map(|header| {
            let start = bias.wrapping_add(header.p_vaddr as usize);
            Segment {
                kind: header.p_type,
                flags: header.p_flags,
                align: header.p_align,
                addresses: start..start + header.p_memsz as usize,
            }
        });
        Self { path, bias, segments: segments.collect() }
    }

    /// Where the file is now. The name that it was opened by may be relative to another directory.
    pub(crate) fn current_path(&self) -> Option<PathBuf> {
        let first = self.segments.iter().find(|segment| segment.kind == libc::PT_LOAD)?;
        let start = with_exposed_provenance::<u8>(first.addresses.start);
        let Range { start, end } = region::query(start).ok()?.as_range();
        std::fs::read_link(format!("/proc/self/map_files/{start:x}-{end:x}")).ok()
    }
}

/// Pages with one protection.
pub(crate) struct Mapped {
    pub(crate) addresses: Range<usize>,
    pub(crate) is_readable: bool,
    pub(crate) is_writable: bool,
    pub(crate) is_executable: bool,
}

/// All of the process's memory, in order of address.
pub(crate) fn mappings() -> Result<Vec<Mapped>> {
    let failed = |error| error!(System, "cannot list the process's mappings: {error}");
    let regions = region::query_range(std::ptr::null::<u8>(), usize::MAX).map_err(failed)?;
    regions
        .map(|region| {
            let region = region.map_err(failed)?;
            Ok(Mapped {
                addresses: region.as_range(),
                is_readable: region.is_readable(),
                is_writable: region.is_writable(),
                is_executable: region.is_executable(),
            })
        })
        .collect()
}
