//! One object file, executable or shared library.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use object::{
    BinaryFormat, Object, ObjectKind, ObjectSection, ObjectSegment, SectionIndex, SectionKind,
};

use super::compact::{self, Expanded};
use super::definition::Resolver;
use super::error::{Cause, Result, container};
use super::image::{self, Content, Image, Place};
use super::pointers::Pointers;
use super::{Definition, Error, riscv, site_notes};
use crate::sites::SiteTable;
use crate::{Endian, Function, Section, Table, Tables};

/// An instruction set for which LLVM writes stack maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64, and its x32 ABI.
    X86_64,
    /// AArch64, and its ILP32 ABIs.
    AArch64,
    /// 64-bit PowerPC.
    PowerPc64,
    /// IBM z/Architecture.
    S390x,
    /// 64-bit RISC-V.
    RiscV64,
}

/// A family of containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// ELF.
    Elf,
    /// Mach-O.
    MachO,
    /// COFF objects and the PE files linked from them.
    Coff,
}

/// The validated stack maps of one file.
#[derive(Clone, Debug)]
pub struct ObjectFile<'a> {
    architecture: Option<Architecture>,
    format: Format,
    endian: Endian,
    is_linked: bool,
    needs_text_relocations: bool,
    /// A link of renamed and unrenamed inputs has two.
    sections: Vec<StackMapSection<'a>>,
    expanded: Vec<Expanded>,
    definitions: BTreeMap<Place, Vec<Definition<'a>>>,
    site_tables: BTreeMap<Place, SiteTable<'a>>,
}

#[derive(Clone, Debug)]
struct StackMapSection<'a> {
    index: usize,
    stored: &'a [u8],
    with_offsets: Cow<'a, [u8]>,
}

impl<'a> StackMapSection<'a> {
    fn parse(image: &Image<'a>, section: &image::Section<'a>, name: &'static str) -> Result<Self> {
        let validate =
            |bytes| Section::parse(bytes, image.endian).map_err(|error| section.error(name, error));
        validate(section.bytes)?;
        let with_offsets = riscv::fill_in_offsets(image, section)?;
        if let Cow::Owned(changed) = &with_offsets {
            validate(changed)?;
        }
        Ok(Self { index: section.index, stored: section.bytes, with_offsets })
    }
}

impl<'a> ObjectFile<'a> {
    /// Validates the file's stack maps and site tables, and resolves every function. A file without
    /// stack maps has no [tables](Self::tables).
    ///
    /// # Errors
    ///
    /// If `bytes` is not an object file, or it is cut or corrupt.
    pub fn parse(bytes: &'a [u8]) -> core::result::Result<Self, Error> {
        let image = Image::parse(bytes)?;
        let mut file = Self::without_tables(&image)?;
        let pointers = Pointers::read(&image)?;
        let mut targets = BTreeMap::<Place, Vec<_>>::new();
        for section in image.sections.values() {
            let Content::StackMaps(name) = section.content else { continue };
            let validated = StackMapSection::parse(&image, section, name)?;
            let mut is_relocated = image.file.kind() != ObjectKind::Executable;
            for (start, table) in Tables::revisit(&validated.with_offsets, image.endian) {
                let place = |position: usize| section.place((start + position) as u64);
                let fields: Vec<_> = table.address_fields().map(place).collect();
                is_relocated |= fields.iter().any(|&field| pointers.is_relocated(field));
                let follow = |field| pointers.follow(&image, field);
                targets.insert(place(0), fields.into_iter().map(follow).collect());
            }
            file.needs_text_relocations |=
                file.format == Format::Elf && is_relocated && is_read_only(&image, section)?;
            file.sections.push(validated);
        }

        let compact = compact::find(&image)?;
        targets.extend(compact.iter().map(|it| (it.place(), it.targets(&image, &pointers))));

        let resolver = Resolver::new(&image, &pointers, targets.values().flatten().copied())?;
        for (table, targets) in targets {
            let definitions = targets.into_iter().map(|target| resolver.definition(target));
            file.definitions.insert(table, definitions.collect::<Result<_>>()?);
        }
        file.site_tables =
            site_notes::read(&image, &pointers, |place| file.definitions.contains_key(&place))?;
        let mut total = 0;
        for table in compact {
            file.expanded.push(table.expand(file.site_tables.remove(&table.place()), &mut total)?);
        }
        Ok(file)
    }

    fn without_tables(image: &Image<'a>) -> Result<Self> {
        use object::Architecture as Theirs;
        Ok(Self {
            architecture: match image.file.architecture() {
                Theirs::X86_64 | Theirs::X86_64_X32 => Some(Architecture::X86_64),
                Theirs::Aarch64 | Theirs::Aarch64_Ilp32 => Some(Architecture::AArch64),
                Theirs::PowerPc64 => Some(Architecture::PowerPc64),
                Theirs::S390x => Some(Architecture::S390x),
                Theirs::Riscv64 => Some(Architecture::RiscV64),
                _ => None,
            },
            format: match image.file.format() {
                BinaryFormat::Elf => Format::Elf,
                BinaryFormat::MachO => Format::MachO,
                BinaryFormat::Coff | BinaryFormat::Pe => Format::Coff,
                _ => return Err(Cause::UnknownFormat.into()),
            },
            endian: image.endian,
            is_linked: image.is_linked(),
            needs_text_relocations: false,
            sections: Vec::new(),
            expanded: Vec::new(),
            definitions: BTreeMap::new(),
            site_tables: BTreeMap::new(),
        })
    }

    /// The instruction set, if it is one that this crate knows.
    pub fn architecture(&self) -> Option<Architecture> {
        self.architecture
    }

    /// The kind of container.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The target's byte order.
    pub fn endian(&self) -> Endian {
        self.endian
    }

    /// Whether this is an executable or a shared library, and not a relocatable object.
    pub fn is_linked(&self) -> bool {
        self.is_linked
    }

    /// Whether the ELF loader must write to read-only memory to relocate the stack maps. For a
    /// relocatable object: whether it would in a position-independent link.
    pub fn needs_text_relocations(&self) -> bool {
        self.needs_text_relocations
    }

    /// How many bytes the tables and the padding between them take.
    pub fn stack_map_size(&self) -> usize {
        let compact = self.expanded.iter().map(|table| table.stored_size);
        self.sections.iter().map(|section| section.stored.len()).chain(compact).sum()
    }

    /// The tables, in link order.
    pub fn tables(&self) -> impl Iterator<Item = FileTable<'_>> {
        let compact = self.expanded.iter().filter_map(|expanded| {
            let table = Table::reread(&expanded.stack_maps, Endian::Little)?;
            let site_table = SiteTable::reread(&expanded.site_table);
            let definitions = &self.definitions[&expanded.place];
            Some(FileTable { stored: table, with_offsets: table, site_table, definitions })
        });
        let llvms = self.sections.iter().flat_map(move |section| {
            let stored = Tables::revisit(section.stored, self.endian);
            let with_offsets = Tables::revisit(&section.with_offsets, self.endian);
            stored.zip(with_offsets).map(move |((_, stored), (start, with_offsets))| {
                let place = Place { section: section.index, offset: start as u64 };
                let site_table = self.site_tables.get(&place).copied();
                FileTable {
                    stored,
                    with_offsets,
                    site_table,
                    definitions: &self.definitions[&place],
                }
            })
        });
        llvms.chain(compact)
    }
}

fn is_read_only(image: &Image<'_>, section: &image::Section<'_>) -> Result<bool> {
    if !image.is_linked() {
        let header = image.file.section_by_index(SectionIndex(section.index)).map_err(container)?;
        return Ok(header.kind() == SectionKind::ReadOnlyData);
    }
    for segment in image.file.segments() {
        image.budget.spend(1)?;
        if section.address.wrapping_sub(segment.address()) < segment.size() {
            return Ok(!segment.permissions().writable());
        }
    }
    Ok(false)
}

/// A table, with what its file says about it.
#[derive(Clone, Copy, Debug)]
pub struct FileTable<'a> {
    stored: Table<'a>,
    with_offsets: Table<'a>,
    site_table: Option<SiteTable<'a>>,
    definitions: &'a [Definition<'a>],
}

impl<'a> FileTable<'a> {
    /// The functions. Take each one's address from its [`Definition`]: [`Function::address`] is the
    /// field before relocation.
    pub fn functions(
        &self,
    ) -> impl ExactSizeIterator<Item = (Function<'a>, Definition<'a>)> + Clone + use<'a> {
        self.with_offsets.functions().zip(self.definitions.iter().copied())
    }

    /// The site table of the same module, if it has one.
    pub fn site_table(&self) -> Option<SiteTable<'a>> {
        self.site_table
    }

    /// The table exactly as the file holds it. In a RISC-V object its record offsets can be 0.
    /// A [compact](crate::compact) one is expanded to this format.
    pub fn stored(&self) -> Table<'a> {
        self.stored
    }
}
