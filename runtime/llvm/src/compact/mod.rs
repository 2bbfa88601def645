//! Replaces the stack maps of a finished object, from either back end, with a compact table.

mod encode;
mod repack;

use std::collections::BTreeMap;

use object::elf::{self, FileHeader64, Rela64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, pod};
use rustc_hash::FxHashMap;
use stackmap_parser::sites::{self, Entry, Role, SiteKind, SiteTable};
use stackmap_parser::{Endian, Table, compact};

use crate::error::{Error, ErrorKind, Result};
use crate::table::Note;
use encode::Group;
use repack::Replacement;

type Failure = Box<dyn std::error::Error>;

const IS_COMPACT: u16 = 1;

pub(crate) fn convert(object: Vec<u8>) -> Result<Vec<u8>> {
    let converted = try_convert(&object).map_err(|cause| {
        let message =
            format!("the object cannot be made compact ({cause}); remove any module assembly");
        Error::new(ErrorKind::CodeGeneration, message)
    })?;
    Ok(converted.unwrap_or(object))
}

/// `None` if it has no stack maps.
fn try_convert(object: &[u8]) -> Result<Option<Vec<u8>>, Failure> {
    let header = FileHeader64::<LE>::parse(object)?;
    let sections = header.sections(LE, object)?;
    let Some((index, section)) = sections.section_by_name(LE, b".llvm_stackmaps") else {
        return Ok(None);
    };
    let is_for_table = |(_, it): &(_, &elf::SectionHeader64<LE>)| {
        it.sh_type(LE) == elf::SHT_RELA && it.sh_info(LE) as usize == index.0
    };
    let (relocations_index, relocations) =
        sections.enumerate().find(is_for_table).ok_or("its stack maps have no relocations")?;
    let (note_index, note) = sections
        .section_by_name(LE, sites::SECTION_NAME.as_bytes())
        .ok_or("it has no site table")?;
    let note = note.data(LE, object)?;
    let (start, site_table) =
        sites::notes(note, Endian::Little).next().ok_or("its note is empty")??;

    let entries = SharedEntries::of(site_table);
    let table = Table::parse(section.data(LE, object)?, Endian::Little)?;
    let addresses = relocations.data_as_array(LE, object)?;
    let (symbols, groups) = groups_of(table, addresses, &entries)?;
    let is_x86_64 = header.e_machine(LE) == elf::EM_X86_64;
    let kind = if is_x86_64 { elf::R_X86_64_PC32 } else { elf::R_AARCH64_PREL32 };
    let relocate = |(group, symbol)| {
        let mut relocation = addresses[0];
        relocation.r_offset.set(LE, encode::field_of(group) as u64);
        relocation.set_r_info(LE, false, symbol, kind);
        relocation.r_addend.set(LE, 0);
        relocation
    };
    let relocations = Vec::from_iter(symbols.into_iter().enumerate().map(relocate));

    let replacements = [
        (
            index,
            encode::table(&groups, |id| entries.index_of[&id]),
            Some(compact::SECTION_NAME.into()),
        ),
        (
            relocations_index,
            pod::bytes_of_slice(&relocations).to_vec(),
            Some(format!(".rela{}", compact::SECTION_NAME)),
        ),
        (note_index, entries.note(&note[..start]), None),
    ];
    let replacements = replacements.map(|(index, bytes, name)| Replacement { index, bytes, name });
    Ok(Some(repack::repack(object, &replacements)?))
}

/// Each group, and the symbol of its section. Those with sites come first, since only those are
/// read when the code is registered.
fn groups_of<'a>(
    table: Table<'a>,
    addresses: &[Rela64<LE>],
    entries: &SharedEntries<'_>,
) -> Result<(Vec<u32>, Vec<Group<'a>>), Failure> {
    let mut addresses = addresses.to_vec();
    addresses.sort_by_key(|relocation| relocation.r_offset.get(LE));
    if addresses.len() != table.functions().len() {
        return Err("a function's address has no relocation".into());
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (function, address) in table.functions().zip(addresses) {
        let is_plain = function.records().all(|record| entries.is_ordinary_call(record.id()));
        let offset = u32::try_from(address.r_addend.get(LE))?;
        groups.entry((is_plain, address.r_sym(LE, false))).or_default().push((offset, function));
    }
    let finish = |((is_plain, symbol), mut functions): ((bool, u32), Vec<(u32, _)>)| {
        functions.sort_by_key(|&(offset, _)| offset);
        (symbol, Group { has_sites: !is_plain, functions })
    };
    Ok(groups.into_iter().map(finish).unzip())
}

/// A site table's entries, without those that differ from another only in their IDs.
struct SharedEntries<'a> {
    /// Each with the ID that it has in place of its records', if any.
    distinct: Vec<(Entry<'a>, Option<u64>)>,
    index_of: FxHashMap<u64, u32>,
}

impl<'a> SharedEntries<'a> {
    fn of(table: SiteTable<'a>) -> Self {
        let (mut distinct, mut indexes) = (Vec::new(), FxHashMap::default());
        let share = |entry: Entry<'a>| {
            let own_id = Some(entry.id()).filter(|&id| id != entry.record_id());
            let index = indexes.entry((entry.bytes_after_ids(), own_id)).or_insert_with(|| {
                distinct.push((entry, own_id));
                distinct.len() as u32 - 1
            });
            (entry.record_id(), *index)
        };
        let index_of = table.entries().map(share).collect();
        Self { distinct, index_of }
    }

    fn is_ordinary_call(&self, id: u64) -> bool {
        let (entry, _) = self.distinct[self.index_of[&id] as usize];
        entry.kind() == SiteKind::Statepoint && entry.role() == Role::Plain && entry.size() == 0
    }

    /// The new note, given the old one up to its descriptor. The distances are relocated, and stay
    /// where they were.
    fn note(&self, heading: &[u8]) -> Vec<u8> {
        const SIZE_FIELD: std::ops::Range<usize> = 4..8;
        let mut descriptor =
            Vec::from_iter([sites::VERSION, IS_COMPACT].into_iter().flat_map(u16::to_le_bytes));
        descriptor.extend(
            [self.distinct.len() as u32, 0, 0, 0, 0].into_iter().flat_map(u32::to_le_bytes),
        );
        for (index, (entry, own_id)) in (0..).zip(&self.distinct) {
            descriptor
                .extend([index, own_id.unwrap_or(u64::MAX)].into_iter().flat_map(u64::to_le_bytes));
            descriptor.extend(entry.bytes_after_ids());
        }
        let mut note = [heading, &descriptor].concat();
        note[SIZE_FIELD].copy_from_slice(&(descriptor.len() as u32).to_le_bytes());
        note.resize(note.len().next_multiple_of(Note::ALIGNMENT), 0);
        note
    }
}
