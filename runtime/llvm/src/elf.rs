//! Checks the object against the site table, and makes its stack maps fit to link.

use object::elf::{self, FileHeader64, Rela64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, pod};
use rustc_hash::FxHashMap;
use stackmap_parser::sites::{Convention, SiteKind};
use stackmap_parser::{Endian, Record};

use crate::Target;
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::table::{Entry, Table};

/// What only the finished code can show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Sound,
    /// The code generator found every site dead, and wrote no stack maps.
    NoRecords,
    /// A stackmap's shadow covers another site or a return address.
    UnsafeShadow,
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    let message = format!("LLVM's object cannot be read ({cause}); remove any module assembly");
    Error::new(ErrorKind::CodeGeneration, message)
}

pub(crate) fn finish(object: &mut [u8], table: &Table, target: Target) -> Result<Outcome> {
    let Some(edits) = plan_edits(object).map_err(unreadable)? else {
        return Ok(Outcome::NoRecords);
    };
    let outcome = audit(edits.stack_maps, table, target)?;
    for Patch { offset, bytes } in edits.patches {
        object[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(outcome)
}

struct Edits<'a> {
    stack_maps: &'a [u8],
    patches: Vec<Patch>,
}

/// New bytes for an offset in the file.
struct Patch {
    offset: usize,
    bytes: Vec<u8>,
}

type Symbols<'a> = SymbolTable<'a, FileHeader64<LE>>;

fn plan_edits(object: &[u8]) -> object::Result<Option<Edits<'_>>> {
    let header = FileHeader64::<LE>::parse(object)?;
    let sections = header.sections(LE, object)?;
    let Some((index, section)) = sections.section_by_name(LE, b".llvm_stackmaps") else {
        return Ok(None);
    };

    // Read-only, its function addresses would be text relocations.
    let mut writable = *section;
    writable.sh_flags.set(LE, section.sh_flags(LE) | elf::SHF_WRITE);
    let offset = header.e_shoff(LE) as usize + index.0 * size_of::<SectionHeader64<LE>>();
    let mut patches = vec![Patch { offset, bytes: pod::bytes_of(&writable).to_vec() }];

    let symbols = sections.symbols(LE, object, elf::SHT_SYMTAB)?;
    let starts = section_symbols(&symbols)?;
    for relocations in sections.iter().filter(|other| other.sh_info(LE) as usize == index.0) {
        let Some((original, _)) = relocations.rela(LE, object)? else { continue };
        let mut local = original.to_vec();
        for relocation in &mut local {
            bind_to_section(relocation, &symbols, &starts)?;
        }
        let offset = relocations.sh_offset(LE) as usize;
        patches.push(Patch { offset, bytes: pod::bytes_of_slice(&local).to_vec() });
    }
    Ok(Some(Edits { stack_maps: section.data(LE, object)?, patches }))
}

/// Unwind tables name each code section, so each has a symbol of its own.
fn section_symbols(symbols: &Symbols<'_>) -> object::Result<FxHashMap<SectionIndex, SymbolIndex>> {
    let mut starts = FxHashMap::default();
    for (index, symbol) in symbols.enumerate() {
        if symbol.st_type() == elf::STT_SECTION
            && let Some(section) = symbols.symbol_section(LE, symbol, index)?
        {
            starts.insert(section, index);
        }
    }
    Ok(starts)
}

/// A global symbol may go to another module's function, but records describe this one's code.
fn bind_to_section(
    relocation: &mut Rela64<LE>,
    symbols: &Symbols<'_>,
    starts: &FxHashMap<SectionIndex, SymbolIndex>,
) -> object::Result<()> {
    let index = SymbolIndex(relocation.r_sym(LE, false) as usize);
    let symbol = symbols.symbol(index)?;
    let section = symbols.symbol_section(LE, symbol, index)?;
    if let Some(start) = section.and_then(|section| starts.get(&section)) {
        let addend = relocation.r_addend.get(LE) + symbol.st_value(LE) as i64;
        relocation.set_r_info(LE, false, start.0 as u32, relocation.r_type(LE, false));
        relocation.r_addend.set(LE, addend);
    }
    Ok(())
}

fn audit(stack_maps: &[u8], table: &Table, target: Target) -> Result<Outcome> {
    let stack_maps =
        stackmap_parser::Table::parse(stack_maps, Endian::Little).map_err(unreadable)?;
    let mut outcome = Outcome::Sound;
    for function in stack_maps.functions() {
        // Records ascend by address, so the last shadow to end is the one to beat.
        let mut shadow: Option<std::ops::Range<u32>> = None;
        for record in function.records() {
            let Some(entry) = table.entries.get(&record.id()).filter(|e| matches(record, e)) else {
                refuse!(
                    CodeGeneration,
                    "LLVM's record {} does not match its site; please report this with the IR",
                    record.id()
                );
            };
            let address = record.offset();
            if shadow.as_ref().is_some_and(|shadow| intrudes(entry, address, shadow, target)) {
                outcome = Outcome::UnsafeShadow;
            }
            if entry.kind == SiteKind::Stackmap && entry.size > 0 {
                shadow = Some(address..address + entry.size);
            }
        }
    }
    Ok(outcome)
}

/// Whether a later record's site gets in the way of overwriting `shadow` with a call.
fn intrudes(entry: &Entry, address: u32, shadow: &std::ops::Range<u32>, target: Target) -> bool {
    match entry.kind {
        SiteKind::Statepoint => {
            address.saturating_sub(entry.size.max(target.call_bytes())) <= shadow.end
        }
        _ => entry.size > 0 && address < shadow.end,
    }
}

/// Whether the record has as many locations as the entry has types.
fn matches(record: Record<'_>, entry: &Entry) -> bool {
    if entry.kind == SiteKind::Statepoint {
        return record.statepoint().is_ok_and(|statepoint| {
            statepoint.deopt_values().len() == entry.values.len()
                && statepoint.allocas().len() == entry.allocas.len()
        });
    }
    let in_any_register = match entry.convention {
        Convention::AnyReg => usize::from(entry.result.is_some()) + entry.arguments.len(),
        _ => 0,
    };
    record.locations().len() == in_any_register + entry.values.len()
}
