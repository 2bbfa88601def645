//! Writes the table as an ELF note, and puts that into the module.

use stackmap_parser::sites::{
    NOTE_OWNER, NOTE_TYPE, POLL_WORD, Role, SECTION_NAME, STACK_CHECK, THROW,
};

use super::{Entry, Table};
use crate::contract::{STACK_MAPS, private};
use crate::ir::{Global, Linkage, Module};
use crate::passes::polls;

/// The version and the count of entries. The distances follow.
const HEADER_START: usize = 8;

/// The note's bytes. Between its two parts go the distances to what it points at.
pub(crate) struct Note {
    pub(crate) head: Vec<u8>,
    /// How many of these it has room for: the stack maps, the targets, the poll word and the stack
    /// limit.
    pub(crate) distance_count: usize,
    pub(crate) entries: Vec<u8>,
}

/// It is the oldest version that can say everything, so that older runtimes load it if they can.
fn needs_version_2(entry: &Entry) -> bool {
    let is_built_in =
        entry.role == Role::RuntimeCall && [THROW, STACK_CHECK].contains(&&*entry.name);
    entry.catches || entry.defers_interrupts || is_built_in
}

impl Note {
    pub(crate) const ALIGNMENT: usize = 4;

    pub(crate) fn of(table: &[(u64, &Entry)]) -> Self {
        let is_new = table.iter().any(|(_, entry)| needs_version_2(entry));
        let (version, distance_count) = if is_new { (2_u32, 4) } else { (1, 3) };
        let mut entries = Vec::with_capacity(48 * table.len());
        for &(record_id, entry) in table {
            encode(record_id, entry, &mut entries);
        }
        let size = HEADER_START + 4 * distance_count + entries.len();
        let mut head = Vec::with_capacity(size + 32);
        for field in [NOTE_OWNER.len() + 1, size, NOTE_TYPE as usize] {
            head.extend((field as u32).to_le_bytes());
        }
        head.extend(NOTE_OWNER.bytes().chain([0]));
        pad(&mut head);
        head.extend(version.to_le_bytes());
        head.extend((table.len() as u32).to_le_bytes());
        pad(&mut entries);
        Self { head, distance_count, entries }
    }
}

/// `has_records` says whether LLVM will emit a stack-map table to point at.
pub(crate) fn attach(module: Module<'_>, table: &Table, has_records: bool) {
    let stack_maps = has_records.then(|| declare_stack_maps(module));
    let targets = module.variable(private::TARGETS);
    if let Some(array) = targets {
        array.set_linkage(Linkage::LLVMPrivateLinkage);
    }
    let poll_word = module.variable(POLL_WORD).map(|_| polls::define_word(module));

    let entries: Vec<_> = table.entries.iter().map(|(&id, entry)| (id, entry)).collect();
    let Note { head, distance_count, entries } = Note::of(&entries);
    let mut pointed_at =
        vec![stack_maps, targets, poll_word, module.variable(private::STACK_LIMIT)];
    pointed_at.truncate(distance_count);

    // The distances start at the note itself, so it needs a type before it has its contents.
    let mut fields = vec![module.bytes(&head)];
    fields.extend(pointed_at.iter().map(|_| module.i32(0)));
    fields.push(module.bytes(&entries));
    let note = module.add_variable("stackmap.note", module.packed_struct(&fields).ty());
    note.set_linkage(Linkage::LLVMPrivateLinkage);
    for (index, target) in pointed_at.into_iter().enumerate() {
        if let Some(target) = target {
            fields[1 + index] = module.distance(note, (head.len() + 4 * index) as u64, target);
        }
    }
    note.define(module.packed_struct(&fields), true);
    note.set_section(SECTION_NAME);
    note.set_alignment(Note::ALIGNMENT as u32);
}

fn declare_stack_maps(module: Module<'_>) -> Global<'_> {
    let declare = || module.add_variable(STACK_MAPS, module.i8(0).ty());
    let symbol = module.variable(STACK_MAPS).unwrap_or_else(declare);
    symbol.set_hidden(true);
    symbol
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(Note::ALIGNMENT), 0);
}

/// The checks have kept every count within its field.
fn encode(record_id: u64, entry: &Entry, out: &mut Vec<u8>) {
    out.extend(record_id.to_le_bytes());
    out.extend(entry.id.to_le_bytes());
    out.extend(entry.size.to_le_bytes());
    out.extend(entry.target.map_or(0, |index| index + 1).to_le_bytes());
    out.extend([entry.kind as u8, entry.role as u8, entry.convention as u8]);
    let flags = u8::from(entry.has_state)
        | u8::from(entry.catches) << 1
        | u8::from(entry.defers_interrupts) << 2;
    out.extend([flags, entry.result.map_or(0, |ty| ty as u8)]);
    for count in [entry.arguments.len(), entry.values.len(), entry.allocas.len(), entry.name.len()]
    {
        out.extend((count as u16).to_le_bytes());
    }
    out.extend(entry.arguments.iter().chain(&entry.values).map(|&ty| ty as u8));
    out.extend(entry.allocas.iter().flat_map(|words| words.to_le_bytes()));
    out.extend(entry.name.bytes());
}
