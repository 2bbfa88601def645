//! Writes the ELF file.

use object::write::{self, SectionId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope, elf,
};
use stackmap_parser::sites::SECTION_NAME;

use super::{Anchor, Binding, Definition, Object, Section, Symbol};
use crate::Target;
use crate::error::{Error, ErrorKind, Result};

pub(super) fn unwritable(cause: impl std::fmt::Display) -> Error {
    let message = format!("the object cannot be written ({cause}); please report this with the IR");
    Error::new(ErrorKind::CodeGeneration, message)
}

fn add_section(file: &mut write::Object<'_>, section: Section) -> SectionId {
    let (name, kind) = match section {
        Section::Text => (".text", SectionKind::Text),
        Section::Constants => (".rodata", SectionKind::ReadOnlyData),
        Section::Addresses => (".data.rel.ro", SectionKind::Data),
        Section::Variables => (".data", SectionKind::Data),
        Section::Zeros => (".bss", SectionKind::UninitializedData),
        // Read-only, its function addresses would be text relocations.
        Section::StackMaps => (".llvm_stackmaps", SectionKind::Data),
        Section::Note => (SECTION_NAME, SectionKind::Note),
        Section::Unwind => (".eh_frame", SectionKind::ReadOnlyData),
        Section::Exceptions => (".gcc_except_table", SectionKind::ReadOnlyData),
    };
    let id = file.add_section(Vec::new(), name.into(), kind);
    if section == Section::Note {
        file.section_mut(id).flags =
            SectionFlags::Elf { sh_type: elf::SHT_NOTE, sh_flags: elf::SHF_ALLOC };
    }
    id
}

fn add_symbol(
    file: &mut write::Object<'_>,
    symbol: Symbol,
    sections: &[Option<SectionId>],
) -> write::SymbolId {
    let (section, value, size, ty) = match symbol.definition {
        Some(Definition::In { section, offset, size }) => {
            let id = sections[section as usize].expect("something was put in it");
            let ty = if section == Section::Text { elf::STT_FUNC } else { elf::STT_OBJECT };
            (SymbolSection::Section(id), offset, size, ty)
        }
        Some(Definition::Common { size, alignment }) => {
            (SymbolSection::Common, alignment as usize, size, elf::STT_OBJECT)
        }
        None => (SymbolSection::Undefined, 0, 0, elf::STT_NOTYPE),
    };
    let (binding, scope) = match symbol.binding {
        Binding::Local => (elf::STB_LOCAL, SymbolScope::Compilation),
        Binding::Global => (elf::STB_GLOBAL, SymbolScope::Dynamic),
        Binding::Weak => (elf::STB_WEAK, SymbolScope::Dynamic),
    };
    file.add_symbol(write::Symbol {
        name: symbol.name,
        value: value as u64,
        size: size as u64,
        // The flags say it all.
        kind: SymbolKind::Unknown,
        scope,
        weak: symbol.binding == Binding::Weak,
        section,
        flags: SymbolFlags::Elf {
            st_info: elf::SymbolInfo::new(binding, ty),
            st_other: elf::SymbolOther::default().with_visibility(symbol.visibility),
        },
    })
}

impl Object {
    pub(super) fn write_file(self) -> Result<Vec<u8>> {
        let architecture = match self.target {
            Target::X86_64 => Architecture::X86_64,
            Target::Aarch64 => Architecture::Aarch64,
        };
        let mut file = write::Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        // Without it, linkers make the stack executable.
        file.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
        let sections = Section::ALL.map(|section| {
            let alignment = u64::from(self.alignments[section as usize]);
            let id = (alignment > 0).then(|| add_section(&mut file, section))?;
            if section == Section::Zeros {
                file.append_section_bss(id, self.zero_bytes as u64, alignment);
            } else {
                file.set_section_data(id, &self.sections[section as usize].bytes, alignment);
            }
            Some(id)
        });

        // One that only dead code named would still have to be found by the loader.
        let mut is_wanted: Vec<_> =
            self.symbols.all.iter().map(|it| it.definition.is_some()).collect();
        for relocation in self.sections.iter().flat_map(|contents| &contents.relocations) {
            if let Anchor::Symbol(symbol) = relocation.anchor {
                is_wanted[symbol.index()] = true;
            }
        }
        let symbols: Vec<_> = (self.symbols.all.into_iter().zip(is_wanted))
            .map(|(symbol, is_wanted)| is_wanted.then(|| add_symbol(&mut file, symbol, &sections)))
            .collect();

        for (contents, id) in self.sections.iter().zip(sections) {
            for relocation in &contents.relocations {
                let symbol = match relocation.anchor {
                    Anchor::Symbol(symbol) => symbols[symbol.index()],
                    Anchor::Section(section) => {
                        sections[section as usize].map(|id| file.section_symbol(id))
                    }
                };
                let (Some(id), Some(symbol)) = (id, symbol) else {
                    unreachable!("both were added")
                };
                let relocation = write::Relocation {
                    offset: relocation.offset as u64,
                    symbol,
                    addend: relocation.addend,
                    flags: RelocationFlags::Elf { r_type: relocation.kind },
                };
                file.add_relocation(id, relocation).map_err(unwritable)?;
            }
        }
        file.write().map_err(unwritable)
    }
}
