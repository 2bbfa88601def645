//! The image of what another JIT loaded.

use std::ops::Range;

use stackmap_parser::{Endian, Table, sites};
use stackmap_patcher::Text;

use super::{Cfi, Image, foreign_text, mapped_bytes};
use crate::error::{Result, bail, error};
use crate::os::{self, Mapped};

/// # Safety
/// The addresses are those of one relocated stack-map table, of a terminated `.eh_frame` and of a
/// site table's note, which stay mapped with their code for as long as the image lives.
pub(crate) unsafe fn jit_image(
    stack_maps: usize,
    eh_frame: usize,
    site_table: Option<usize>,
) -> Result<Image> {
    let mappings = os::mappings()?;
    let image = Image { readable: readable_ranges(&mappings), ..Image::default() };
    let bytes_from = |address: usize, what: &str| match image.room_at(address) {
        0 => bail!(BadCode, "nothing is mapped at {address:#x}, the address given for the {what}"),
        // SAFETY: the range is readable, and only the table at its start is read.
        room => Ok(unsafe { mapped_bytes(address..address + room) }),
    };
    let stack_maps = bytes_from(stack_maps, "stack maps")?;
    let eh_frame = bytes_from(eh_frame, ".eh_frame")?;
    let mut notes = Vec::new();
    if let Some(address) = site_table {
        notes.push(first_note(bytes_from(address, "site table")?));
    }
    let mut site_tables = notes.iter().flat_map(|notes| sites::notes(notes, Endian::NATIVE));
    // A compact table is found only through its site table.
    let len = if site_tables.any(|found| found.is_ok_and(|(_, table)| table.is_compact())) {
        0
    } else {
        let table = Table::parse(stack_maps, Endian::NATIVE);
        table.map_err(|error| error!(BadCode, "its stack maps cannot be read: {error}"))?.len()
    };
    let guarded = os::guarded_code();
    let mut text = Vec::new();
    for extent in Cfi::new(eh_frame).skipping_extensions(true).extents()? {
        if !extent.code.is_empty() {
            text.push(executable_text(&mappings, &guarded, extent.code)?);
        }
    }
    Ok(Image { text, stack_maps: &stack_maps[..len], eh_frame, notes, ..image })
}

fn readable_ranges(mappings: &[Mapped]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for mapping in mappings.iter().filter(|mapping| mapping.is_readable) {
        match ranges.last_mut() {
            Some(last) if last.end == mapping.addresses.start => last.end = mapping.addresses.end,
            _ => ranges.push(mapping.addresses.clone()),
        }
    }
    ranges
}

fn first_note(bytes: &[u8]) -> &[u8] {
    const HEADER_BYTES: usize = 12;
    let padded_size_at = |offset: usize| {
        let word = bytes.get(offset..).and_then(<[u8]>::first_chunk);
        word.map_or(0, |word| u32::from_ne_bytes(*word) as usize).next_multiple_of(4)
    };
    let len = HEADER_BYTES + padded_size_at(0) + padded_size_at(4);
    &bytes[..len.min(bytes.len())]
}

fn executable_text(
    mappings: &[Mapped],
    guarded: &[Range<usize>],
    code: Range<usize>,
) -> Result<Text> {
    let executable_at = |address: usize| {
        let before = mappings.partition_point(|mapping| mapping.addresses.start <= address);
        let mapping = mappings[..before].last();
        mapping.filter(|mapping| mapping.is_executable && address < mapping.addresses.end)
    };
    let (Some(first), Some(_last)) = (executable_at(code.start), executable_at(code.end - 1))
    else {
        bail!(
            BadCode,
            "the .eh_frame describes {:#x}, which is not executable; register code after it is finalized",
            code.start
        );
    };
    Ok(foreign_text(code, first.is_writable, guarded))
}
