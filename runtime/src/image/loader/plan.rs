//! Reads a relocatable object and lays it out, before any memory is taken.

use object::read::elf::{
    ElfFile64, ElfSection64, ElfSymbol64, FileHeader, Rela, SectionHeader, Sym,
};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolSection, elf};
use rustc_hash::FxHashMap;
use stackmap_parser::{compact, sites};
use stackmap_patcher::host;

use super::Host;
use super::relocation::{self, MACHINE, Recipe, Referent};
use crate::arch;
use crate::error::{Error, Result, bail, error};
use crate::image::Budget;

/// On AArch64, any site must reach any veneer, and stubs outside the module.
const MOST_CODE: usize = 32 << 20;
const MOST_DATA: usize = 512 << 20;
const MOST_ALIGNMENT: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// Instructions and constants.
    Code,
    /// What is written to, and the tables that only the runtime reads.
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Address {
    Within(Part, usize),
    Absolute(usize),
    /// At this distance from the thread pointer.
    ThreadLocal(usize),
    PollWord,
}

#[derive(Debug)]
pub(super) struct Section<'a> {
    pub(super) name: &'a str,
    pub(super) part: Part,
    pub(super) offset: usize,
    /// Empty if it is all zero.
    pub(super) bytes: &'a [u8],
}

#[derive(Debug)]
pub(super) struct Symbol<'a> {
    pub(super) name: &'a str,
    /// `None` if it is in a section that is not loaded.
    pub(super) address: Option<Address>,
    pub(super) size: usize,
    pub(super) is_function: bool,
    pub(super) is_exported: bool,
}

#[derive(Debug)]
pub(super) struct Fixup {
    pub(super) part: Part,
    pub(super) offset: usize,
    pub(super) kind: elf::RelocationType,
    pub(super) recipe: Recipe,
    pub(super) symbol: usize,
    pub(super) target: Address,
    pub(super) addend: i64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub(super) len: usize,
    pub(super) align: usize,
}

#[derive(Debug, Default)]
pub(super) struct Plan<'a> {
    pub(super) code: Extent,
    pub(super) data: Extent,
    /// By index in the object.
    pub(super) sections: FxHashMap<usize, Section<'a>>,
    pub(super) symbols: Vec<Symbol<'a>>,
    pub(super) fixups: Vec<Fixup>,
    /// Offsets in the code, by symbol.
    pub(super) got: FxHashMap<usize, usize>,
    pub(super) descriptors: FxHashMap<usize, usize>,
    pub(super) veneers: FxHashMap<usize, usize>,
}

fn malformed(error: object::Error) -> Error {
    error!(BadCode, "not a well-formed 64-bit little-endian ELF object: {error}")
}

fn thread_local(name: &str, host: &Host<'_>) -> Result<Address> {
    match (host.thread_local)(name) {
        Some(Ok(distance)) => Ok(Address::ThreadLocal(distance)),
        Some(Err(cause)) => bail!(Symbol, "the thread-local {name:?} cannot be used: {cause}"),
        None => bail!(
            Symbol,
            "the object needs the thread-local {name:?}; give it with `LoadOptions::thread_local`"
        ),
    }
}

/// For what grows with the object: running out of memory is then an error, not an abort.
pub(super) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|_| error!(OutOfMemory, "there is no memory to link the object"))
}

impl<'a> Plan<'a> {
    pub(super) fn new(object: &'a [u8], host: &Host<'_>) -> Result<Self> {
        let file = ElfFile64::<LittleEndian>::parse(object).map_err(malformed)?;
        let header = file.elf_header();
        if header.e_type(LittleEndian) != elf::ET_REL {
            bail!(
                BadCode,
                "the file is already linked; open it with dlopen, and use `register_linked`"
            );
        }
        if header.e_machine(LittleEndian) != MACHINE {
            bail!(
                BadCode,
                "the object is for {:?}, but this is {}",
                file.architecture(),
                std::env::consts::ARCH
            );
        }
        let mut plan = Self::default();
        let mut names = Budget::for_names(object.len());
        let mut contents = Budget { left: object.len(), excess: "its sections overlap" };
        for section in file.sections() {
            names.spend(section.name_bytes().map_or(0, <[u8]>::len))?;
            plan.add_section(&section, &mut contents)?;
        }
        // Symbol 0 stands for address 0.
        let none = Some(Address::Absolute(0));
        plan.symbols.push(Symbol {
            name: "",
            address: none,
            size: 0,
            is_function: false,
            is_exported: false,
        });
        reserve(&mut plan.symbols, file.elf_symbol_table().len())?;
        for symbol in file.symbols() {
            plan.add_symbol(&symbol, host)?;
            names.spend(plan.symbols.last().map_or(0, |symbol| symbol.name.len()))?;
        }
        for section in file.elf_section_table().iter() {
            let target = section.sh_info(LittleEndian) as usize;
            let kind = section.sh_type(LittleEndian);
            // LLVM writes a profile's call graph with REL relocations, but that is not loaded.
            if matches!(kind, elf::SHT_REL | elf::SHT_CREL) && plan.sections.contains_key(&target) {
                bail!(BadCode, "the object has REL or CREL relocations; only RELA is supported");
            }
            let relocations = section.rela(LittleEndian, object).map_err(malformed)?;
            if let Some((relocations, _)) =
                relocations.filter(|_| plan.sections.contains_key(&target))
            {
                contents.spend(size_of_val(relocations))?;
                reserve(&mut plan.fixups, relocations.len())?;
                relocations.iter().try_for_each(|relocation| plan.add_fixup(target, relocation))?;
            }
        }
        Ok(plan)
    }

    fn reserve(&mut self, part: Part, len: u64, align: u64) -> Result<usize> {
        let (extent, most, what) = match part {
            Part::Code => (&mut self.code, MOST_CODE, "code and constants"),
            Part::Data => (&mut self.data, MOST_DATA, "data and stack maps"),
        };
        if align > MOST_ALIGNMENT || !align.max(1).is_power_of_two() {
            bail!(
                BadCode,
                "the object asks for an alignment of {align}; powers of two up to {MOST_ALIGNMENT} are supported"
            );
        }
        let offset = extent.len.next_multiple_of(align.max(1) as usize);
        extent.len = offset.saturating_add(len as usize);
        extent.align = extent.align.max(align as usize);
        if extent.len > most {
            bail!(BadCode, "the object has more than {} MiB of {what}; split it", most >> 20);
        }
        Ok(offset)
    }

    fn add_section(
        &mut self,
        section: &ElfSection64<'a, '_, LittleEndian>,
        contents: &mut Budget,
    ) -> Result<()> {
        let header = section.elf_section_header();
        let has = |flag: elf::SectionFlags| header.sh_flags(LittleEndian).0 & flag.0 != 0;
        if !has(elf::SHF_ALLOC) {
            return Ok(());
        }
        let name = section.name().map_err(malformed)?;
        if has(elf::SHF_TLS) {
            bail!(
                BadCode,
                "section {name:?} defines thread-local variables; declare them, and give the host's with `LoadOptions::thread_local`"
            );
        }
        let is_array =
            matches!(header.sh_type(LittleEndian), elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY);
        if is_array || name.starts_with(".ctors") || name.starts_with(".dtors") {
            bail!(
                BadCode,
                "section {name:?} lists constructors or destructors, which are not run; call them yourself"
            );
        }
        let tables =
            [super::STACK_MAPS, compact::SECTION_NAME, super::EH_FRAME, sites::SECTION_NAME];
        let is_table = tables.contains(&name);
        if is_table && self.sections.values().any(|other| other.name == name) {
            bail!(BadCode, "the object has two sections named {name}");
        }
        let is_variable = has(elf::SHF_WRITE) && !has(elf::SHF_EXECINSTR);
        // Zeros cost no memory as data.
        let is_all_zero = header.sh_type(LittleEndian) == elf::SHT_NOBITS;
        let part = if is_table || is_variable || is_all_zero { Part::Data } else { Part::Code };
        // The unwinder reads entries until a zero word.
        let terminator = if name == super::EH_FRAME { 4 } else { 0 };
        let offset =
            self.reserve(part, section.size().saturating_add(terminator), section.align())?;
        let bytes = section.data().map_err(malformed)?;
        contents.spend(bytes.len())?;
        self.sections.insert(section.index().0, Section { name, part, offset, bytes });
        Ok(())
    }

    fn add_symbol(
        &mut self,
        symbol: &ElfSymbol64<'a, '_, LittleEndian>,
        host: &Host<'_>,
    ) -> Result<()> {
        let mut name = symbol.name().map_err(malformed)?;
        let kind = symbol.elf_symbol().st_type();
        if kind == elf::STT_GNU_IFUNC {
            bail!(BadCode, "symbol {name:?} is an ifunc, which is not supported");
        }
        let hosts = if symbol.is_local() { None } else { (host.symbol)(name) };
        let value = symbol.address() as usize;
        let address = match (symbol.section(), hosts) {
            _ if kind == elf::STT_TLS => Some(thread_local(name, host)?),
            (SymbolSection::Undefined, _) if name == "__tls_get_addr" => {
                Some(Address::Absolute(arch::find_thread_local as *const () as usize))
            }
            _ if name == sites::POLL_WORD && !symbol.is_local() => Some(Address::PollWord),
            (SymbolSection::Undefined | SymbolSection::Common, Some(address)) => {
                Some(Address::Absolute(address))
            }
            (_, Some(address)) if symbol.is_weak() => Some(Address::Absolute(address)),
            (_, Some(_)) => bail!(
                Symbol,
                "the object defines {name:?}, and so does the host; make it a declaration, or rename it"
            ),
            (SymbolSection::Undefined, None) if name == "_GLOBAL_OFFSET_TABLE_" => {
                Some(Address::Within(Part::Code, 0))
            }
            (SymbolSection::Undefined, None) if (host.thread_local)(name).is_some() => {
                bail!(Symbol, "{name:?} is thread-local in the host; declare it `thread_local`")
            }
            (SymbolSection::Undefined, None) => {
                match crate::os::library_call(name).or(symbol.is_weak().then_some(0)) {
                    Some(address) => Some(Address::Absolute(address)),
                    None => bail!(
                        Symbol,
                        "the object needs {name:?}, which is not defined; give it with `LoadOptions::symbol`"
                    ),
                }
            }
            (SymbolSection::Common, None) => {
                let align = symbol.elf_symbol().st_value(LittleEndian);
                Some(Address::Within(Part::Data, self.reserve(Part::Data, symbol.size(), align)?))
            }
            (SymbolSection::Section(index), None) => self.sections.get(&index.0).map(|section| {
                name = if name.is_empty() { section.name } else { name };
                Address::Within(section.part, section.offset.wrapping_add(value))
            }),
            (_, None) => Some(Address::Absolute(value)),
        };
        self.symbols.push(Symbol {
            name,
            address,
            size: symbol.size() as usize,
            is_function: kind == elf::STT_FUNC,
            is_exported: !symbol.is_local() && !symbol.is_undefined(),
        });
        Ok(())
    }

    fn add_fixup(&mut self, section: usize, relocation: &elf::Rela64<LittleEndian>) -> Result<()> {
        let kind = relocation.r_type(LittleEndian, false);
        if relocation::changes_nothing(kind) {
            return Ok(());
        }
        let (index, section) =
            (relocation.r_sym(LittleEndian, false) as usize, &self.sections[&section]);
        let Some(&Symbol { name, address: Some(target), .. }) = self.symbols.get(index) else {
            bail!(
                BadCode,
                "a relocation in {:?} refers to symbol {index}, which is not loaded",
                section.name
            );
        };
        let is_thread_local = matches!(target, Address::ThreadLocal(_));
        let Some(recipe) = relocation::recipe(kind, is_thread_local) else {
            let advice = if is_thread_local { "; declare it without `dso_local`" } else { "" };
            bail!(
                BadCode,
                "relocation {} against {name:?} is not supported{advice}",
                relocation::name(kind)
            );
        };
        let offset = relocation.r_offset(LittleEndian) as usize;
        if offset.saturating_add(recipe.2.len()) > section.bytes.len() {
            bail!(BadCode, "a relocation against {name:?} is past the end of {:?}", section.name);
        }
        let (part, offset, addend) =
            (section.part, section.offset + offset, relocation.r_addend(LittleEndian));
        self.fixups.push(Fixup { part, offset, kind, recipe, symbol: index, target, addend });
        if recipe.0 == Referent::GotEntry && !self.got.contains_key(&index) {
            let entry = self.reserve(Part::Code, 8, 8)?;
            self.got.insert(index, entry);
        }
        if recipe.0 == Referent::Descriptor && !self.descriptors.contains_key(&index) {
            let descriptor = self.reserve(Part::Code, 16, 16)?;
            self.descriptors.insert(index, descriptor);
        }
        if recipe.0 == Referent::Callee
            && matches!(target, Address::Absolute(_))
            && !self.veneers.contains_key(&index)
        {
            let veneer = self.reserve(Part::Code, host::THUNK as u64, 16)?;
            self.veneers.insert(index, veneer);
        }
        Ok(())
    }
}
