//! Lays an object out again, with other contents for some of its sections.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, SectionIndex, pod};

pub(super) struct Replacement {
    pub(super) index: SectionIndex,
    pub(super) bytes: Vec<u8>,
    pub(super) name: Option<String>,
}

/// Enough for any reader. The alignment that a section asks for applies only in memory.
const ALIGNMENT: usize = 8;
const TABLE_ALIGNMENT: u64 = 4;

pub(super) fn repack(object: &[u8], replacements: &[Replacement]) -> object::Result<Vec<u8>> {
    let mut header = *FileHeader64::<LE>::parse(object)?;
    let mut sections = header.section_headers(LE, object)?.to_vec();
    let names_index = header.shstrndx(LE, object)? as usize;
    let mut names = sections[names_index].data(LE, object)?.to_vec();
    for Replacement { index, name, .. } in replacements {
        let section = &mut sections[index.0];
        if let Some(name) = name {
            section.sh_name.set(LE, names.len() as u32);
            names.extend(name.bytes().chain([0]));
        }
        // The new table has no address in it, so it can be read-only and shared between processes.
        if section.sh_type(LE) == elf::SHT_PROGBITS {
            section.sh_flags.set(LE, elf::SHF_ALLOC);
            section.sh_addralign.set(LE, TABLE_ALIGNMENT);
        }
    }
    let mut out = vec![0; size_of_val(&header)];
    for (index, section) in sections.iter_mut().enumerate().skip(1) {
        let replacement = replacements.iter().find(|it| it.index.0 == index);
        let bytes = match replacement {
            Some(replacement) => &replacement.bytes,
            None if index == names_index => &names,
            None => section.data(LE, object)?,
        };
        out.resize(out.len().next_multiple_of(ALIGNMENT), 0);
        section.sh_offset.set(LE, out.len() as u64);
        if section.sh_type(LE) != elf::SHT_NOBITS {
            section.sh_size.set(LE, bytes.len() as u64);
        }
        out.extend(bytes);
    }
    out.resize(out.len().next_multiple_of(ALIGNMENT), 0);
    header.e_shoff.set(LE, out.len() as u64);
    out.extend(pod::bytes_of_slice(&sections));
    out[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
    Ok(out)
}
