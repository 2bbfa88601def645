//! Images of code that someone else mapped: the dynamic linker, or another JIT.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::with_exposed_provenance;

use gimli::{BaseAddresses, EhFrameHdr, NativeEndian};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use stackmap_parser::{Endian, Table, sites};
use stackmap_patcher::Text;

use crate::error::{Result, bail, error};
use crate::image::{Image, Symbol};
use crate::unwind::Cfi;

type ElfFile<'a> = ElfFile64<'a, LittleEndian, &'a ReadCache<File>>;

/// The executable or a shared library, as the dynamic linker mapped it.
pub(crate) struct Linked {
    pub(crate) path: PathBuf,
    bias: usize,
    segments: Vec<libc::Elf64_Phdr>,
}

/// # Safety
/// The range is readable for as long as the slice is used, and what is read of it is not written.
unsafe fn bytes(range: Range<usize>) -> &'static [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(with_exposed_provenance(range.start), range.len()) }
}

/// Pages that their owner keeps writable must stay so.
fn text(code: Range<usize>, is_writable: bool) -> Text {
    if is_writable { Text::writable(code) } else { Text::foreign(code) }
}

impl Linked {
    pub(crate) fn all() -> Vec<Self> {
        unsafe extern "C" fn add(
            info: *mut libc::dl_phdr_info,
            _: usize,
            all: *mut c_void,
        ) -> c_int {
            // SAFETY: the dynamic linker passes a valid description, and the pointer given below.
            unsafe {
                let name = if (*info).dlpi_name.is_null() {
                    c""
                } else {
                    CStr::from_ptr((*info).dlpi_name)
                };
                let path = if name.is_empty() {
                    "/proc/self/exe".into()
                } else {
                    OsStr::from_bytes(name.to_bytes()).into()
                };
                let segments =
                    std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into())
                        .to_vec();
                (*all.cast::<Vec<Linked>>()).push(Linked {
                    path,
                    bias: (*info).dlpi_addr as usize,
                    segments,
                });
            }
            0
        }
        let mut all = Vec::new();
        // SAFETY: the callback only adds to the vector.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
        all
    }

    fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        let wanted = self
            .segments
            .iter()
            .filter(move |segment| segment.p_type == kind && segment.p_flags & flags == flags);
        wanted.map(|segment| self.range_of(segment))
    }

    fn range_of(&self, segment: &libc::Elf64_Phdr) -> Range<usize> {
        let start = self.bias.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD, 0).any(|segment| segment.contains(&address))
    }

    pub(crate) fn code(&self) -> impl Iterator<Item = Range<usize>> {
        self.segments(libc::PT_LOAD, libc::PF_X)
    }

    /// `None` if it has no stack maps.
    ///
    /// # Safety
    /// It stays mapped for as long as the image lives.
    pub(crate) unsafe fn image(&self) -> Result<Option<Image>> {
        let loaded = self.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let mut image = Image {
            text: Vec::from_iter(
                loaded
                    .filter(|segment| segment.p_flags & libc::PF_X != 0)
                    .map(|segment| text(self.range_of(segment), segment.p_flags & libc::PF_W != 0)),
            ),
            readable: self.segments(libc::PT_LOAD, libc::PF_R).collect(),
            ..Image::default()
        };
        // Ours are aligned to 4. Notes with another alignment have a segment of their own.
        let notes = self
            .segments
            .iter()
            .filter(|segment| segment.p_type == libc::PT_NOTE && segment.p_align <= 4)
            .map(|segment| self.range_of(segment))
            .filter(|notes| image.room_at(notes.start) >= notes.len());
        // SAFETY: the range is readable, and the caller keeps it mapped.
        let notes = notes.map(|notes| unsafe { bytes(notes) });
        image.notes =
            notes.filter(|notes| sites::notes(notes, Endian::NATIVE).next().is_some()).collect();
        // SAFETY: the caller's promise.
        unsafe {
            self.read_file(&self.path, &mut image)
                .or_else(|| self.read_file(&self.current_path()?, &mut image))
        };
        if image.notes.is_empty() && image.stack_maps.is_empty() {
            return Ok(None);
        }

        let Some(header) = self.segments(libc::PT_GNU_EH_FRAME, 0).next() else {
            bail!(BadCode, "it has no index of its unwind tables; link it with --eh-frame-hdr");
        };
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.start as u64);
        // SAFETY: the segment is mapped, and the caller keeps it so.
        let header = EhFrameHdr::new(unsafe { bytes(header) }, NativeEndian).parse(&bases, 8);
        let start = header
            .map_err(|error| error!(BadCode, "its .eh_frame_hdr cannot be read: {error}"))?
            .eh_frame_ptr()
            .pointer() as usize;
        if image.eh_frame.as_ptr().addr() != start {
            // SAFETY: the range is readable, and is read only up to the section's terminator.
            image.eh_frame = unsafe { bytes(start..start + image.room_at(start)) };
        }
        Ok(Some(image))
    }

    /// Where the file is now. The name that it was opened by may be relative to another directory.
    fn current_path(&self) -> Option<PathBuf> {
        let start = self.segments(libc::PT_LOAD, 0).next()?.start;
        let mapping = region::query(with_exposed_provenance::<u8>(start)).ok()?.as_range();
        std::fs::read_link(format!("/proc/self/map_files/{:x}-{:x}", mapping.start, mapping.end))
            .ok()
    }

    /// Whether the file is the one that was mapped. The notes hold any build ID.
    ///
    /// # Safety
    /// As `image`.
    unsafe fn is_from(&self, file: &ElfFile<'_>, image: &Image) -> bool {
        let headers = file.elf_program_headers();
        headers.len() == self.segments.len()
            && self.segments.iter().zip(headers).all(|(ours, theirs)| {
                let range = self.range_of(ours);
                let is_note =
                    ours.p_type == libc::PT_NOTE && image.room_at(range.start) >= range.len();
                // SAFETY: the range is readable, and the caller keeps it mapped.
                let note = is_note.then(|| unsafe { bytes(range) });
                (ours.p_vaddr, ours.p_memsz)
                    == (theirs.p_vaddr(LittleEndian), theirs.p_memsz(LittleEndian))
                    && note.is_none_or(|note| theirs.data(LittleEndian, file.data()) == Ok(note))
            })
    }

    /// Adds what only the file's section headers tell: names, and stack maps without a site table.
    /// If it cannot be read, frames in such code are reported as having no record.
    ///
    /// # Safety
    /// As `image`.
    unsafe fn read_file(&self, path: &Path, image: &mut Image) -> Option<()> {
        let cache = ReadCache::new(File::open(path).ok()?);
        // SAFETY: the caller's promise.
        let file =
            ElfFile::parse(&cache).ok().filter(|file| unsafe { self.is_from(file, image) })?;
        let section = |name: &str| {
            let section = file.section_by_name(name)?;
            let (start, len) =
                (self.bias.wrapping_add(section.address() as usize), section.size() as usize);
            // SAFETY: the range is readable, and the caller keeps it mapped.
            (image.room_at(start) >= len).then(|| unsafe { bytes(start..start + len) })
        };
        let (stack_maps, eh_frame) = (
            section(".llvm_stackmaps").or_else(|| section("llvm_stackmaps")),
            section(".eh_frame"),
        );
        (image.stack_maps, image.eh_frame) =
            (stack_maps.unwrap_or_default(), eh_frame.unwrap_or_default());
        if image.notes.is_empty() && image.stack_maps.is_empty() {
            return Some(());
        }
        let symbols =
            file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.is_definition());
        image.symbols.extend(symbols.filter_map(|symbol| {
            let is_function = symbol.kind() == SymbolKind::Text;
            let (address, size) =
                (self.bias.wrapping_add(symbol.address() as usize), symbol.size() as usize);
            (is_function || symbol.is_global()).then_some(Symbol {
                name: symbol.name().ok()?.into(),
                address,
                size,
                is_function,
            })
        }));
        Some(())
    }
}

/// The image of what another JIT loaded.
///
/// # Safety
/// The addresses are those of one relocated stack-map table, of a terminated `.eh_frame` and of a
/// site table's note, which stay mapped with their code for as long as the image lives.
pub(crate) unsafe fn jit_image(
    stack_maps: usize,
    eh_frame: usize,
    site_table: Option<usize>,
) -> Result<Image> {
    let all = region::query_range(std::ptr::null::<u8>(), usize::MAX)
        .and_then(Iterator::collect::<region::Result<Vec<_>>>);
    let mappings =
        all.map_err(|error| error!(System, "cannot list the process's mappings: {error}"))?;
    let mut image = Image::default();
    for mapping in
        mappings.iter().filter(|mapping| mapping.is_readable()).map(region::Region::as_range)
    {
        match image.readable.last_mut() {
            Some(last) if last.end == mapping.start => last.end = mapping.end,
            _ => image.readable.push(mapping),
        }
    }
    let from = |address: usize, what: &str| match image.room_at(address) {
        0 => Err(error!(
            BadCode,
            "nothing is mapped at {address:#x}, the address given for the {what}"
        )),
        // SAFETY: the range is readable, and only the table at its start is read.
        room => Ok(unsafe { bytes(address..address + room) }),
    };
    let (table, eh_frame) = (from(stack_maps, "stack maps")?, from(eh_frame, ".eh_frame")?);
    let table_len = Table::parse(table, Endian::NATIVE)
        .map_err(|error| error!(BadCode, "its stack maps cannot be read: {error}"))?
        .len();
    let note = site_table.map(|address| from(address, "site table")).transpose()?.map(|note| {
        let word = |at: usize| {
            note.get(at..)
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |word| u32::from_ne_bytes(*word) as usize)
        };
        &note[..note.len().min(12 + word(0).next_multiple_of(4) + word(4).next_multiple_of(4))]
    });
    let code = Cfi::new(eh_frame)
        .extents()?
        .into_iter()
        .map(|extent| extent.code)
        .filter(|code| !code.is_empty());
    for code in code {
        let executable_at = |address: usize| {
            let before = mappings.partition_point(|mapping| mapping.as_range().start <= address);
            let mapping = mappings[..before].last();
            mapping.filter(|mapping| mapping.is_executable() && address < mapping.as_range().end)
        };
        let Some((first, _)) = executable_at(code.start).zip(executable_at(code.end - 1)) else {
            bail!(
                BadCode,
                "the .eh_frame describes {:#x}, which is not executable; register code after it is finalized",
                code.start
            );
        };
        image.text.push(text(code, first.is_writable()));
    }
    Ok(Image { stack_maps: &table[..table_len], eh_frame, notes: Vec::from_iter(note), ..image })
}
