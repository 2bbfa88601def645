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
    /// It is not the executable.
    pub(crate) can_be_closed: bool,
    /// What was added to the file's addresses.
    pub(crate) bias: usize,
    pub(crate) segments: Vec<Segment>,
    /// This thread's copy of its thread-local variables, if there is one yet.
    pub(crate) thread_locals: Range<usize>,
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
        let name = name.filter(|name| !name.is_empty());
        let path = match name {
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
        let copy = info.dlpi_tls_data.addr();
        let template = headers.iter().find(|header| header.p_type == libc::PT_TLS && copy != 0);
        let thread_locals = copy..copy + template.map_or(0, |header| header.p_memsz as usize);
        Self {
            path,
            can_be_closed: name.is_some(),
            bias,
            segments: segments.collect(),
            thread_locals,
        }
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

/// The code whose pages have AArch64's `PROT_BTI`.
pub(crate) fn guarded_code() -> Vec<Range<usize>> {
    const HWCAP2_BTI: u64 = 1 << 17;
    // SAFETY: it has no preconditions.
    let capabilities = unsafe { libc::getauxval(libc::AT_HWCAP2) };
    if !cfg!(target_arch = "aarch64") || capabilities & HWCAP2_BTI == 0 {
        return Vec::new();
    }
    // Only this file shows the flag.
    let listing = std::fs::read("/proc/self/smaps").unwrap_or_default();
    let addresses_in = |line: &str| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let mut guarded = Vec::new();
    let mut mapping = 0..0;
    for line in String::from_utf8_lossy(&listing).lines() {
        if let Some(addresses) = addresses_in(line) {
            mapping = addresses;
        } else if line.starts_with("VmFlags:") && line.split(' ').any(|flag| flag == "bt") {
            guarded.push(mapping.clone());
        }
    }
    guarded
}

#[cfg(all(test, target_arch = "aarch64"))]
mod tests {
    use stackmap_patcher::Text;

    #[test]
    fn a_guarded_page_is_seen_and_stays_guarded_after_a_write() {
        const PROT_BTI: i32 = 0x10;
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel picks addresses that nothing uses.
        let page =
            unsafe { libc::mmap(std::ptr::null_mut(), 4096, protection | PROT_BTI, flags, -1, 0) };
        let page = page.expose_provenance();
        let is_guarded = || super::guarded_code().iter().any(|pages| pages.contains(&page));
        // qemu-user shows the host's own mappings, and older processors have no such pages.
        let is_emulated =
            std::env::var_os("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER").is_some();
        let can_show = std::arch::is_aarch64_feature_detected!("bti") && !is_emulated;
        assert_eq!(is_guarded(), can_show);
        if can_show {
            // SAFETY: the page is mapped, and nothing runs it.
            unsafe { Text::foreign(page..page + 4).guarded(true).write(page, &[0; 4]) }.unwrap();
            assert!(is_guarded());
        }
    }
}
