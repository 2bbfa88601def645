//! Finding site tables among ELF notes.

use super::{NOTE_OWNER, NOTE_TYPE, SiteTable};
use crate::Endian;
use crate::error::{Cause, Result};

/// `owner size: u32, descriptor size: u32, type: u32`
const HEADER_SIZE: usize = 12;
const ALIGNMENT: usize = 4;

/// The site tables in a note section or segment, each with the offset of its descriptor in `bytes`.
///
/// Other owners' notes are skipped. The iterator ends after its first error.
pub fn notes(
    bytes: &[u8],
    endian: Endian,
) -> impl Iterator<Item = Result<(usize, SiteTable<'_>)>> + Clone {
    let mut position = 0;
    core::iter::from_fn(move || {
        let found = next_table(bytes, &mut position, endian);
        if found.is_err() {
            position = bytes.len();
        }
        found.transpose()
    })
}

fn next_table<'a>(
    bytes: &'a [u8],
    position: &mut usize,
    endian: Endian,
) -> Result<Option<(usize, SiteTable<'a>)>> {
    // Fewer zeros than a header are the padding of a more strictly aligned segment.
    while bytes.get(*position..).is_some_and(|rest| !is_padding(rest)) {
        let note = Note::read(bytes, *position, endian)
            .ok_or_else(|| Cause::Cut("a note").at(*position))?;
        let start = note.descriptor_start;
        *position = (start + note.descriptor.len()).next_multiple_of(ALIGNMENT);
        if note.is_site_table {
            let table = SiteTable::parse(note.descriptor, endian);
            return table.map(|table| Some((start, table))).map_err(|error| error.shifted(start));
        }
    }
    Ok(None)
}

fn is_padding(rest: &[u8]) -> bool {
    rest.len() < HEADER_SIZE && rest.iter().all(|&byte| byte == 0)
}

struct Note<'a> {
    is_site_table: bool,
    descriptor_start: usize,
    descriptor: &'a [u8],
}

impl<'a> Note<'a> {
    fn read(bytes: &'a [u8], position: usize, endian: Endian) -> Option<Self> {
        let (header, rest) = bytes.get(position..)?.split_first_chunk::<HEADER_SIZE>()?;
        let owner = rest.get(..endian.u32(header, 0) as usize)?;
        let descriptor_start = position + HEADER_SIZE + owner.len().next_multiple_of(ALIGNMENT);
        Some(Self {
            is_site_table: owner.strip_suffix(&[0]) == Some(NOTE_OWNER.as_bytes())
                && endian.u32(header, 8) == NOTE_TYPE,
            descriptor_start,
            descriptor: bytes.get(descriptor_start..)?.get(..endian.u32(header, 4) as usize)?,
        })
    }
}
