//! Writes the ELF file. Its sections and their order are always the same, less those that are empty.

use object::elf::{self, FileHeader64, Rela64, SectionFlags, SectionHeader64, SectionType, Sym64};
use object::{I64, LittleEndian as LE, U16, U32, U64, pod};

use super::{Anchor, Binding, Definition, Object, Section, Symbol};
use crate::Target;

/// The indices of the sections that come first.
const NAMES: u32 = 1;
const SYMBOLS: u32 = 2;

impl Section {
    fn description(self) -> (&'static str, SectionType, SectionFlags) {
        let (constant, writable) = (elf::SHF_ALLOC, elf::SHF_ALLOC | elf::SHF_WRITE);
        match self {
            Self::Text => (".text", elf::SHT_PROGBITS, constant | elf::SHF_EXECINSTR),
            Self::Constants => (".rodata", elf::SHT_PROGBITS, constant),
            Self::Addresses => (".data.rel.ro", elf::SHT_PROGBITS, writable),
            Self::Variables => (".data", elf::SHT_PROGBITS, writable),
            Self::Zeros => (".bss", elf::SHT_NOBITS, writable),
            // Read-only, its function addresses would be text relocations.
            Self::StackMaps => (".llvm_stackmaps", elf::SHT_PROGBITS, writable),
            Self::Note => (stackmap_parser::sites::SECTION_NAME, elf::SHT_NOTE, constant),
            Self::Unwind => (".eh_frame", elf::SHT_PROGBITS, constant),
            Self::Exceptions => (".gcc_except_table", elf::SHT_PROGBITS, constant),
        }
    }
}

type Header = SectionHeader64<LE>;

fn zeroed<T: pod::Pod>() -> T {
    *pod::from_bytes(&[0; 64]).expect("no header is longer").0
}

struct File {
    bytes: Vec<u8>,
    headers: Vec<Header>,
    /// Of both sections and symbols.
    names: Vec<u8>,
    symbols: Vec<Sym64<LE>>,
}

impl File {
    fn name(&mut self, parts: &[&[u8]]) -> U32<LE> {
        let start = self.names.len() as u32;
        parts.iter().for_each(|part| self.names.extend_from_slice(part));
        self.names.push(0);
        U32::new(LE, start)
    }

    /// Gives its index.
    fn add_section(&mut self, name: &[&[u8]], ty: SectionType) -> u32 {
        let sh_name = self.name(name);
        self.headers.push(Header { sh_name, sh_type: U32::new(LE, ty), ..zeroed() });
        self.headers.len() as u32 - 1
    }

    fn fill(&mut self, section: u32, contents: &[u8], alignment: u32) -> &mut Header {
        // A file is never mapped as it is, so only its own tables need to be aligned in it.
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment.min(16) as usize), 0);
        let header = &mut self.headers[section as usize];
        header.sh_offset.set(LE, self.bytes.len() as u64);
        header.sh_size.set(LE, contents.len() as u64);
        header.sh_addralign.set(LE, alignment.into());
        self.bytes.extend_from_slice(contents);
        header
    }

    /// `link` and `info` mean what the type of the section says.
    fn fill_table<T: pod::Pod>(&mut self, section: u32, entries: &[T], link: u32, info: u32) {
        let header = self.fill(section, pod::bytes_of_slice(entries), 8);
        header.sh_entsize.set(LE, size_of::<T>() as u64);
        header.sh_link.set(LE, link);
        header.sh_info.set(LE, info);
    }

    /// Gives its index.
    fn add_symbol(&mut self, symbol: &Symbol, sections: &[u32]) -> u32 {
        let (section, value, size, ty) = match symbol.definition {
            Some(Definition::In { section, offset, size }) => {
                let ty = if section == Section::Text { elf::STT_FUNC } else { elf::STT_OBJECT };
                (elf::SymbolSection(sections[section as usize] as u16), offset, size, ty)
            }
            Some(Definition::Common { size, alignment }) => {
                (elf::SHN_COMMON, alignment as usize, size, elf::STT_OBJECT)
            }
            None => (elf::SHN_UNDEF, 0, 0, elf::STT_NOTYPE),
        };
        let binding = match symbol.binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let st_name = self.name(&[&symbol.name]);
        self.symbols.push(Sym64 {
            st_name,
            st_info: elf::SymbolInfo::new(binding, ty),
            st_other: elf::SymbolOther::default().with_visibility(symbol.visibility),
            st_shndx: U16::new(LE, section),
            st_value: U64::new(LE, value as u64),
            st_size: U64::new(LE, size as u64),
        });
        self.symbols.len() as u32 - 1
    }

    fn finish(mut self, target: Target) -> Vec<u8> {
        let names = std::mem::take(&mut self.names);
        self.fill(NAMES, &names, 1);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        let mut header: FileHeader64<LE> = zeroed();
        header.e_ident.magic = elf::ELFMAG;
        header.e_ident.class = elf::ELFCLASS64;
        header.e_ident.data = elf::ELFDATA2LSB;
        header.e_ident.version = elf::EV_CURRENT;
        header.e_type.set(LE, elf::ET_REL);
        header
            .e_machine
            .set(LE, if target == Target::X86_64 { elf::EM_X86_64 } else { elf::EM_AARCH64 });
        header.e_version.set(LE, elf::EV_CURRENT.0.into());
        header.e_ehsize.set(LE, size_of_val(&header) as u16);
        header.e_shoff.set(LE, self.bytes.len() as u64);
        header.e_shentsize.set(LE, size_of::<Header>() as u16);
        header.e_shnum.set(LE, self.headers.len() as u16);
        header.e_shstrndx.set(LE, elf::SymbolSection(NAMES as u16));
        self.bytes[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
        self.bytes.extend_from_slice(pod::bytes_of_slice(&self.headers));
        self.bytes
    }
}

/// The indices that things have in the file, by their numbers in the object.
struct Indices {
    sections: [u32; Section::ALL.len()],
    section_symbols: [u32; Section::ALL.len()],
    symbols: Vec<u32>,
}

impl Object {
    pub(super) fn write_file(&self) -> Vec<u8> {
        let size = self
            .sections
            .iter()
            .map(|it| it.bytes.len() + size_of::<Rela64<LE>>() * it.relocations.len());
        let mut file = File {
            bytes: Vec::with_capacity(size.sum::<usize>() + 2048),
            headers: Vec::with_capacity(2 * Section::ALL.len()),
            names: Vec::with_capacity(256),
            symbols: Vec::with_capacity(Section::ALL.len() + self.symbols.all.len()),
        };
        file.bytes.resize(size_of::<FileHeader64<LE>>(), 0);
        file.headers.push(zeroed());
        file.symbols.push(zeroed());
        file.names.push(0);
        file.add_section(&[b".strtab"], elf::SHT_STRTAB);
        file.add_section(&[b".symtab"], elf::SHT_SYMTAB);
        // Without it, linkers make the stack executable.
        let stack_note = file.add_section(&[b".note.GNU-stack"], elf::SHT_PROGBITS);
        file.fill(stack_note, &[], 1);

        let mut indices = self.write_sections(&mut file);
        self.write_symbols(&mut file, &mut indices);
        self.write_relocations(&mut file, &indices);
        file.finish(self.target)
    }

    fn write_sections(&self, file: &mut File) -> Indices {
        let mut indices = Indices {
            sections: Default::default(),
            section_symbols: Default::default(),
            symbols: Vec::new(),
        };
        for (number, section) in Section::ALL.into_iter().enumerate() {
            if self.alignments[number] == 0 {
                continue;
            }
            let (name, ty, flags) = section.description();
            let index = file.add_section(&[name.as_bytes()], ty);
            let header = file.fill(index, &self.sections[number].bytes, self.alignments[number]);
            header.sh_flags.set(LE, flags);
            if section == Section::Zeros {
                header.sh_size.set(LE, self.zero_bytes as u64);
            }
            indices.sections[number] = index;
            indices.section_symbols[number] = file.symbols.len() as u32;
            let st_info = elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION);
            file.symbols.push(Sym64 {
                st_info,
                st_shndx: U16::new(LE, elf::SymbolSection(index as u16)),
                ..zeroed()
            });
        }
        indices
    }

    fn write_symbols(&self, file: &mut File, indices: &mut Indices) {
        // One that only dead code named would still have to be found by the loader.
        let mut is_wanted: Vec<_> =
            self.symbols.all.iter().map(|it| it.definition.is_some()).collect();
        for relocation in self.sections.iter().flat_map(|contents| &contents.relocations) {
            if let Anchor::Symbol(symbol) = relocation.anchor {
                is_wanted[symbol.index()] = true;
            }
        }
        indices.symbols.resize(is_wanted.len(), 0);
        // The local ones have to come first.
        let [_, first_global] = [true, false].map(|is_local| {
            let first = file.symbols.len() as u32;
            for (number, symbol) in self.symbols.all.iter().enumerate() {
                if is_wanted[number] && (symbol.binding == Binding::Local) == is_local {
                    indices.symbols[number] = file.add_symbol(symbol, &indices.sections);
                }
            }
            first
        });
        let symbols = std::mem::take(&mut file.symbols);
        file.fill_table(SYMBOLS, &symbols, NAMES, first_global);
    }

    fn write_relocations(&self, file: &mut File, indices: &Indices) {
        let mut entries = Vec::new();
        for (section, contents) in Section::ALL.into_iter().zip(&self.sections) {
            if contents.relocations.is_empty() {
                continue;
            }
            entries.clear();
            entries.extend(contents.relocations.iter().map(|relocation| {
                let symbol = match relocation.anchor {
                    Anchor::Symbol(symbol) => indices.symbols[symbol.index()],
                    Anchor::Section(section) => indices.section_symbols[section as usize],
                };
                Rela64 {
                    r_offset: U64::new(LE, relocation.offset as u64),
                    r_info: Rela64::r_info(LE, false, symbol, relocation.kind),
                    r_addend: I64::new(LE, relocation.addend),
                }
            }));
            let index =
                file.add_section(&[b".rela", section.description().0.as_bytes()], elf::SHT_RELA);
            file.headers[index as usize].sh_flags.set(LE, elf::SHF_INFO_LINK);
            file.fill_table(index, &entries, SYMBOLS, indices.sections[section as usize]);
        }
    }
}
