//! Writes the table into the module as an ELF note.

use stackmap_parser::sites::{
    NOTE_OWNER, NOTE_TYPE, POLL_WORD, Role, SECTION_NAME, STACK_CHECK, THROW,
};

use super::{Entry, Table};
use crate::contract::{STACK_MAPS, private};
use crate::ir::{Global, Linkage, Module};
use crate::passes::polls;

const ALIGNMENT: usize = 4;
/// The version and the count of entries. The distances follow.
const HEADER_START: usize = 8;

/// The oldest version that can say all that the table does, so that older runtimes load it if they can.
fn version_for(table: &Table) -> u16 {
    let is_new = |entry: &Entry| {
        let is_built_in =
            entry.role == Role::RuntimeCall && [THROW, STACK_CHECK].contains(&&*entry.name);
        entry.catches || entry.defers_interrupts || is_built_in
    };
    if table.entries.values().any(is_new) { 2 } else { 1 }
}

/// `has_records` says whether LLVM will emit a stack-map table to point at.
pub(crate) fn attach(module: Module<'_>, table: &Table, has_records: bool) {
    let stack_maps = has_records.then(|| declare_stack_maps(module));
    let targets = module.variable(private::TARGETS);
    if let Some(array) = targets {
        array.set_linkage(Linkage::LLVMPrivateLinkage);
    }
    let poll_word = module.variable(POLL_WORD).map(|_| polls::define_word(module));

    let version = version_for(table);
    let mut pointed_at = vec![stack_maps, targets, poll_word];
    if version >= 2 {
        pointed_at.push(module.variable(private::STACK_LIMIT));
    }
    let header_size = HEADER_START + 4 * pointed_at.len();

    let mut entries = Vec::new();
    for (&record_id, entry) in &table.entries {
        encode(record_id, entry, &mut entries);
    }
    let mut head = Vec::new();
    for field in [NOTE_OWNER.len() + 1, header_size + entries.len(), NOTE_TYPE as usize] {
        head.extend((field as u32).to_le_bytes());
    }
    head.extend(NOTE_OWNER.bytes().chain([0]));
    pad(&mut head);
    head.extend(u32::from(version).to_le_bytes());
    head.extend((table.entries.len() as u32).to_le_bytes());
    pad(&mut entries);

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
    note.set_alignment(ALIGNMENT as u32);
}

fn declare_stack_maps(module: Module<'_>) -> Global<'_> {
    let declare = || module.add_variable(STACK_MAPS, module.i8(0).ty());
    let symbol = module.variable(STACK_MAPS).unwrap_or_else(declare);
    symbol.set_hidden(true);
    symbol
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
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
