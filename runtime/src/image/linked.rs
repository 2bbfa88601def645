//! The image of the executable or of a shared library.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use gimli::{BaseAddresses, EhFrameHdr, NativeEndian};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use stackmap_parser::{Endian, sites};

use super::{Budget, Image, Symbol, foreign_text, mapped_bytes};
use crate::error::{Result, bail, error};
use crate::os::{self, MappedFile, Segment};

type ElfFile<'a> = ElfFile64<'a, LittleEndian, &'a ReadCache<File>>;

const LOAD: u32 = object::elf::PT_LOAD.0;
const NOTE: u32 = object::elf::PT_NOTE.0;
const UNWIND_INDEX: u32 = object::elf::PT_GNU_EH_FRAME.0;
const READABLE: u32 = object::elf::PF_R.0;
const WRITABLE: u32 = object::elf::PF_W.0;
const EXECUTABLE: u32 = object::elf::PF_X.0;

/// The executable or a shared library, as the dynamic linker mapped it.
pub(crate) struct Linked(MappedFile);

impl Linked {
    pub(crate) fn all() -> Vec<Self> {
        MappedFile::all().into_iter().map(Self).collect()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = &Segment> {
        let is_wanted =
            move |segment: &&Segment| segment.kind == kind && segment.flags & flags == flags;
        self.0.segments.iter().filter(is_wanted)
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        self.segments(LOAD, 0).any(|segment| segment.addresses.contains(&address))
    }

    pub(crate) fn code(&self) -> impl Iterator<Item = Range<usize>> {
        self.segments(LOAD, EXECUTABLE).map(|segment| segment.addresses.clone())
    }

    /// `None` if it has no stack maps.
    ///
    /// # Safety
    /// It stays mapped for as long as the image lives.
    pub(crate) unsafe fn image(&self) -> Result<Option<Image>> {
        let mut image = Image::default();
        for segment in self.segments(LOAD, READABLE) {
            image.readable.push(segment.addresses.clone());
        }
        // Ours are aligned to 4. Notes with another alignment have a segment of their own.
        for segment in self.segments(NOTE, 0).filter(|segment| segment.align <= 4) {
            let notes = image.bytes(segment.addresses.clone()).unwrap_or_default();
            if sites::notes(notes, Endian::NATIVE).next().is_some() {
                image.notes.push(notes);
            }
        }
        let was_read = self.read_file(self.path(), &mut image).is_some();
        if !was_read && let Some(path) = self.0.current_path() {
            self.read_file(&path, &mut image);
        }
        if !image.has_stack_maps() {
            return Ok(None);
        }
        let guarded = os::guarded_code();
        for segment in self.segments(LOAD, 0) {
            let addresses = segment.addresses.clone();
            if segment.flags & EXECUTABLE != 0 {
                image.text.push(foreign_text(addresses, segment.flags & WRITABLE != 0, &guarded));
            } else if self.0.can_be_closed {
                image.data.push(addresses);
            }
        }
        let start = self.eh_frame_start(&image)?;
        if image.eh_frame.as_ptr().addr() != start {
            // SAFETY: the range is readable, and is read only up to the section's terminator.
            image.eh_frame = unsafe { mapped_bytes(start..start + image.room_at(start)) };
        }
        Ok(Some(image))
    }

    fn eh_frame_start(&self, image: &Image) -> Result<usize> {
        let segment = self.segments(UNWIND_INDEX, 0).next();
        let Some(header) = segment.and_then(|segment| image.bytes(segment.addresses.clone()))
        else {
            bail!(BadCode, "it has no index of its unwind tables; link it with --eh-frame-hdr");
        };
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.as_ptr().addr() as u64);
        let header = EhFrameHdr::new(header, NativeEndian)
            .parse(&bases, 8)
            .map_err(|error| error!(BadCode, "its .eh_frame_hdr cannot be read: {error}"))?;
        Ok(header.eh_frame_ptr().pointer() as usize)
    }

    /// The addresses at which a part of the file is mapped.
    fn place(&self, address: u64, size: u64) -> Range<usize> {
        let start = self.0.bias.wrapping_add(address as usize);
        start..start.saturating_add(size as usize)
    }

    /// Whether the file is the one that was mapped. The notes hold any build ID.
    fn is_from(&self, file: &ElfFile<'_>, image: &Image) -> bool {
        let headers = file.elf_program_headers();
        let mut pairs = self.0.segments.iter().zip(headers);
        headers.len() == self.0.segments.len()
            && pairs.all(|(mapped, stored)| {
                let place = self.place(stored.p_vaddr(LittleEndian), stored.p_memsz(LittleEndian));
                let notes = image.bytes(mapped.addresses.clone()).filter(|_| mapped.kind == NOTE);
                let has_same_notes =
                    notes.is_none_or(|notes| stored.data(LittleEndian, file.data()) == Ok(notes));
                place == mapped.addresses && has_same_notes
            })
    }

    /// Adds what only the file's section headers tell: names, and stack maps without a site table.
    /// If it cannot be read, frames in such code are reported as having no record.
    fn read_file(&self, path: &Path, image: &mut Image) -> Option<()> {
        let opened = File::open(path).ok()?;
        let mut budget = Budget::for_names(opened.metadata().ok()?.len() as usize);
        let cache = ReadCache::new(opened);
        let file = ElfFile::parse(&cache).ok().filter(|file| self.is_from(file, image))?;
        let section = |name: &str| {
            let section = file.section_by_name(name)?;
            image.bytes(self.place(section.address(), section.size()))
        };
        let stack_maps = section(".llvm_stackmaps").or_else(|| section("llvm_stackmaps"));
        let eh_frame = section(".eh_frame");
        image.stack_maps = stack_maps.unwrap_or_default();
        image.eh_frame = eh_frame.unwrap_or_default();
        if !image.has_stack_maps() {
            return Some(());
        }
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            let is_function = symbol.kind() == SymbolKind::Text;
            let is_wanted = symbol.is_definition() && (is_function || symbol.is_global());
            if is_wanted && let Ok(name) = symbol.name() {
                if budget.spend(name.len()).is_err() {
                    break;
                }
                let place = self.place(symbol.address(), symbol.size());
                let (address, size) = (place.start, place.len());
                image.symbols.push(Symbol { name: name.into(), address, size, is_function });
            }
        }
        Some(())
    }
}
