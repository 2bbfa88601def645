//! The line numbers in a loaded object's DWARF.

use std::path::PathBuf;
use std::rc::Rc;

use gimli::{DwarfSections, EndianSlice, LittleEndian};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget};
use rustc_hash::FxHashMap;

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type File<'a> = ElfFile64<'a, object::LittleEndian>;

/// It holds from this address to the next one's.
#[derive(Clone)]
pub(super) struct Line {
    pub(super) address: usize,
    pub(super) number: u32,
    pub(super) file: Rc<str>,
}

/// In order of address, given that of each loaded section. `None` if the DWARF cannot be read.
pub(super) fn read(object: &[u8], section_addresses: &[(usize, usize)]) -> Option<Vec<Line>> {
    let file = File::parse(object).ok()?;
    let addresses = section_addresses.iter().copied().collect();
    let sections =
        DwarfSections::load(|id| relocated(&file, id.name(), &addresses).ok_or(())).ok()?;
    let dwarf = sections.borrow(|bytes| Reader::new(bytes, LittleEndian));
    let (mut units, mut lines) = (dwarf.units(), Vec::new());
    while let Some(header) = units.next().ok()? {
        add_lines(dwarf.unit(header).ok()?.unit_ref(&dwarf), &mut lines).ok()?;
    }
    lines.sort_by_key(|line| line.address);
    Some(lines)
}

/// A copy of a section that is not loaded, which is empty if there is none.
fn relocated(file: &File<'_>, name: &str, addresses: &FxHashMap<usize, usize>) -> Option<Vec<u8>> {
    let Some(section) = file.section_by_name(name) else { return Some(Vec::new()) };
    let mut bytes = section.data().ok()?.to_vec();
    for (offset, relocation) in section.relocations() {
        let (RelocationKind::Absolute, RelocationTarget::Symbol(index)) =
            (relocation.kind(), relocation.target())
        else {
            continue;
        };
        let symbol = file.symbol_by_index(index).ok()?;
        let start = symbol.section_index().and_then(|index| addresses.get(&index.0));
        let value = symbol.address().wrapping_add(start.map_or(0, |&start| start as u64));
        let value = value.wrapping_add_signed(relocation.addend()).to_le_bytes();
        let value = value.get(..usize::from(relocation.size() / 8))?;
        bytes.get_mut(offset as usize..)?.get_mut(..value.len())?.copy_from_slice(value);
    }
    Some(bytes)
}

fn add_lines(unit: gimli::UnitRef<'_, Reader<'_>>, lines: &mut Vec<Line>) -> gimli::Result<()> {
    let Some(program) = unit.line_program.clone() else { return Ok(()) };
    let (mut rows, mut names) = (program.rows(), FxHashMap::<u64, Rc<str>>::default());
    while let Some((header, row)) = rows.next_row()? {
        let place = row.line().zip(row.file(header)).filter(|_| !row.end_sequence());
        let Some((number, file)) = place else { continue };
        let name = names.entry(row.file_index()).or_insert_with(|| {
            let parts = file.directory(header).into_iter().chain([file.path_name()]);
            let parts =
                unit.comp_dir.into_iter().chain(parts.filter_map(|it| unit.attr_string(it).ok()));
            let path = PathBuf::from_iter(parts.map(|part| part.to_string_lossy().into_owned()));
            super::without_controls(&path.to_string_lossy()).into()
        });
        lines.push(Line {
            address: row.address() as usize,
            number: number.get() as u32,
            file: name.clone(),
        });
    }
    Ok(())
}
