//! A container's sections, and places in them.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cell::Cell;

use object::{
    BinaryFormat, FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionIndex,
    SectionKind,
};

use super::error::{Cause, Error, Result, container};
use crate::{Endian, sites};

/// The section's name in ELF and COFF, as renamed for `__start_` symbols, in Mach-O and in PE.
const STACK_MAP_SECTIONS: [&str; 4] =
    [".llvm_stackmaps", "llvm_stackmaps", "__llvm_stackmaps", ".llvm_st"];

/// Keeps the work in proportion to the file, whose headers can name the same bytes many times.
pub(super) struct Budget(Cell<usize>);

impl Budget {
    pub(super) fn for_file(bytes: &[u8]) -> Self {
        Self(Cell::new(bytes.len().saturating_mul(32)))
    }

    /// Pays for reading `bytes` bytes.
    pub(super) fn spend(&self, bytes: usize) -> Result<()> {
        self.0.set(self.0.get().checked_sub(bytes).ok_or(Cause::Overlapping)?);
        Ok(())
    }
}

/// A byte of a section. In an object file every section starts at 0, so an address is not enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) section: usize,
    pub(super) offset: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Code,
    StackMaps(&'static str),
    CompactStackMaps,
    SiteNotes,
    /// Big-endian PowerPC64's `.opd`: a function's symbol names a pointer to its code.
    Descriptors,
}

pub(super) struct Section<'a> {
    pub(super) index: usize,
    pub(super) content: Content,
    pub(super) name: &'a [u8],
    pub(super) address: u64,
    pub(super) file_offset: u64,
    pub(super) bytes: &'a [u8],
}

impl Section<'_> {
    pub(super) fn place(&self, offset: u64) -> Place {
        Place { section: self.index, offset }
    }

    pub(super) fn error(&self, name: &'static str, error: crate::Error) -> Error {
        Cause::Section { name, file_offset: self.file_offset, error }.into()
    }
}

pub(super) struct Image<'a> {
    pub(super) file: object::File<'a>,
    pub(super) endian: Endian,
    pub(super) budget: Budget,
    /// The sections that matter here, by index.
    pub(super) sections: BTreeMap<usize, Section<'a>>,
    indexes_by_address: BTreeMap<u64, usize>,
}

impl<'a> Image<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        match FileKind::parse(bytes) {
            Ok(FileKind::Archive | FileKind::MachOFat32 | FileKind::MachOFat64) => {
                return Err(Cause::Collection.into());
            }
            Ok(FileKind::CoffImport | FileKind::DyldCache) | Err(_) => {
                return Err(Cause::for_unknown_format(bytes).into());
            }
            Ok(_) => {}
        }
        let file = object::File::parse(bytes).map_err(container)?;
        let budget = Budget::for_file(bytes);
        let mut sections = Vec::new();
        for section in file.sections() {
            let name = section.name_bytes().map_err(container)?;
            budget.spend(name.len())?;
            let Some(content) = classify(&section, name) else { continue };
            let bytes = section.data().map_err(container)?;
            if content != Content::Code {
                budget.spend(bytes.len())?;
            }
            sections.push(Section {
                index: section.index().0,
                content,
                name,
                address: section.address(),
                file_offset: section.file_range().map_or(0, |(start, _)| start),
                bytes,
            });
        }
        let occupied = sections.iter().filter(|section| !section.bytes.is_empty());
        Ok(Self {
            endian: if file.is_little_endian() { Endian::Little } else { Endian::Big },
            indexes_by_address: occupied.map(|section| (section.address, section.index)).collect(),
            sections: sections.into_iter().map(|section| (section.index, section)).collect(),
            file,
            budget,
        })
    }

    pub(super) fn is_linked(&self) -> bool {
        self.file.kind() != ObjectKind::Relocatable
    }

    pub(super) fn section_at(&self, place: Place) -> Option<&Section<'a>> {
        self.sections.get(&place.section)
    }

    /// The place that has this address in a linked file.
    pub(super) fn place_at(&self, address: u64) -> Option<Place> {
        let (start, index) = self.indexes_by_address.range(..=address).next_back()?;
        let section = &self.sections[index];
        let offset = address - start;
        (offset < section.bytes.len() as u64).then(|| section.place(offset))
    }

    /// The place that has this address in the given section.
    pub(super) fn place_in(&self, index: SectionIndex, address: u64) -> Option<Place> {
        let section = self.sections.get(&index.0)?;
        Some(section.place(address.wrapping_sub(section.address)))
    }

    pub(super) fn place_of(&self, symbol: &object::Symbol<'a, '_>) -> Option<Place> {
        let index = symbol.section_index()?;
        if self.file.format() == BinaryFormat::Elf && !self.is_linked() {
            return Some(self.sections.get(&index.0)?.place(symbol.address()));
        }
        self.place_in(index, symbol.address())
    }

    pub(super) fn name_of(&self, symbol: &object::Symbol<'a, '_>) -> Result<&'a [u8]> {
        let name = symbol.name_bytes().map_err(container)?;
        self.budget.spend(name.len())?;
        Ok(name)
    }

    /// The eight bytes that the file holds at `place`.
    pub(super) fn stored_word(&self, place: Place) -> Option<u64> {
        let rest = self.section_at(place)?.bytes.get(usize::try_from(place.offset).ok()?..)?;
        Some(self.endian.u64(rest.first_chunk::<8>()?, 0))
    }

    /// Visits an object file's relocations for `section`, with their offsets in it.
    pub(super) fn for_each_relocation(
        &self,
        section: &Section<'a>,
        mut visit: impl FnMut(u64, object::Relocation) -> Result<()>,
    ) -> Result<()> {
        let section = self.file.section_by_index(SectionIndex(section.index)).map_err(container)?;
        section.relocations().try_for_each(|(offset, relocation)| {
            self.budget.spend(RELOCATION_COST)?;
            visit(offset, relocation)
        })
    }
}

/// What a relocation or fixup takes from the budget: the size of the pointer that it changes.
pub(super) const RELOCATION_COST: usize = 8;

fn classify(section: &object::Section<'_, '_>, name: &[u8]) -> Option<Content> {
    if let Some(name) = STACK_MAP_SECTIONS.iter().find(|known| known.as_bytes() == name) {
        Some(Content::StackMaps(name))
    } else if name == crate::compact::SECTION_NAME.as_bytes() {
        Some(Content::CompactStackMaps)
    } else if name == sites::SECTION_NAME.as_bytes() {
        Some(Content::SiteNotes)
    } else if name == b".opd" {
        Some(Content::Descriptors)
    } else {
        let is_code =
            section.kind() == SectionKind::Text || section.segment_name() == Ok(Some("__TEXT"));
        is_code.then_some(Content::Code)
    }
}
