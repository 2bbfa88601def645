//! The compact table, which `stackmap-llc --compact` writes in place of LLVM's.
//!
//! `docs/compact-table.md` in the repository gives the layout. [`Table::parse`] reads only the
//! header and the groups, so that a large table costs nothing until it is used. The rest is
//! validated as it is [expanded](Table::expand) to LLVM's format, for which this crate has readers.
//!
//! ```
//! use stackmap_parser::{Endian, Table, compact};
//!
//! # let bytes = &std::fs::read("tests/fixtures/compact.section")?;
//! let table = compact::Table::parse(bytes)?;
//! let mut expanded = Vec::new();
//! table.expand(0..table.function_count(), &mut expanded, |_id, _entry| ())?;
//! assert!(Table::parse(&expanded, Endian::Little)?.records().len() > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod expand;
mod stream;

use core::ops::Range;

use crate::Endian;
use crate::error::{Cause, Result};

/// The name of its section.
pub const SECTION_NAME: &str = ".stackmap_compact";
/// Its first four bytes, of which the last is the version.
#[doc(hidden)]
pub const MAGIC: [u8; 4] = *b"SMC\x01";
/// What one file's tables may expand to. Records share their shapes, so a small table could otherwise
/// stand for any amount.
#[doc(hidden)]
pub const MOST_EXPANDED_BYTES: usize = 1 << 30;

const HEADER_SIZE: usize = 20;
const HAS_SITES: u32 = 1;
const LITTLE: Endian = Endian::Little;

/// The distance to its code, the end of its functions, and its flags.
type RawGroup = [u8; 12];
/// Its offset in its group's code, and the offset of its records.
type RawFunction = [u8; 8];

/// One object's compact table.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    bytes: &'a [u8],
    groups: &'a [RawGroup],
    functions: &'a [RawFunction],
    /// Where each of these parts starts. The shapes run to the end.
    records: usize,
    shapes: usize,
}

/// Some functions of one section of code, in order of address.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Group {
    /// The position in the table of the field that locates the code. In an object it is relocated.
    pub field: usize,
    /// The distance from that field to the address that the functions' offsets are added to.
    pub distance: i32,
    /// Their numbers in the table. There is at least one.
    pub functions: Range<usize>,
    /// If not, they have only ordinary calls, and nothing has to be prepared before they run.
    pub has_sites: bool,
}

impl<'a> Table<'a> {
    /// Reads the table at the start of `bytes`, which may go on past its end.
    ///
    /// # Errors
    /// If its header or groups are cut short or wrong.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let cut = || Cause::Cut("a compact table's header").at(0);
        let (header, mut rest) = bytes.split_first_chunk::<HEADER_SIZE>().ok_or_else(cut)?;
        if header[..3] != MAGIC[..3] {
            return Err(Cause::Malformed("this is not a compact table").at(0));
        } else if header[3] != MAGIC[3] {
            return Err(Cause::CompactVersion(header[3]).at(3));
        }
        let mut take = |items, count_field, item_size| {
            let (count, bytes_left) = (LITTLE.u32(header, count_field), rest.len());
            let size = (count as usize).checked_mul(item_size);
            size.and_then(|size| rest.split_off(..size))
                .ok_or_else(|| Cause::CountTooLarge { items, count, bytes_left }.at(count_field))
        };
        let groups = take("groups", 4, size_of::<RawGroup>())?.as_chunks().0;
        let functions = take("functions", 8, size_of::<RawFunction>())?.as_chunks().0;
        let records = HEADER_SIZE + size_of_val(groups) + size_of_val(functions);
        let shapes = records + take("bytes of records", 12, 1)?.len();
        let end = shapes + take("bytes of shapes", 16, 1)?.len();
        let table = Self { bytes: &bytes[..end], groups, functions, records, shapes };
        table.check_groups().map(|()| table)
    }

    fn check_groups(&self) -> Result<()> {
        let mut end = 0;
        for (raw, group) in self.groups.iter().zip(self.groups()) {
            let flags = LITTLE.u32(raw, 8);
            if flags & !HAS_SITES != 0 {
                let fault = Cause::BadField { field: "set of flags", value: flags.into() };
                return Err(fault.at(group.field + 8));
            } else if group.functions.is_empty() {
                return Err(Cause::Malformed("a group has no functions").at(group.field + 4));
            }
            end = group.functions.end;
        }
        match end == self.functions.len() {
            true => Ok(()),
            false => Err(Cause::Malformed("the groups do not have all the functions").at(8)),
        }
    }

    /// Its size in bytes.
    #[expect(clippy::len_without_is_empty, reason = "a table always has a header")]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// How many functions have records.
    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    /// They divide the functions among them, in order.
    #[doc(hidden)]
    pub fn groups(&self) -> impl Iterator<Item = Group> + Clone + use<'a> {
        self.groups.iter().enumerate().scan(0, |start, (index, raw)| {
            let end = LITTLE.u32(raw, 4) as usize;
            Some(Group {
                field: HEADER_SIZE + index * size_of::<RawGroup>(),
                distance: LITTLE.u32(raw, 0).cast_signed(),
                functions: core::mem::replace(start, end)..end,
                has_sites: LITTLE.u32(raw, 8) & HAS_SITES != 0,
            })
        })
    }

    /// Where a function starts in its group's code.
    #[doc(hidden)]
    pub fn offset_of(&self, function: usize) -> Option<u32> {
        self.functions.get(function).map(|raw| LITTLE.u32(raw, 0))
    }

    /// The last of these functions that starts at or before `offset`.
    #[doc(hidden)]
    pub fn function_at(&self, functions: Range<usize>, offset: u32) -> Option<usize> {
        let before = self
            .functions
            .get(functions.clone())?
            .partition_point(|raw| LITTLE.u32(raw, 0) <= offset);
        Some(functions.start + before.checked_sub(1)?)
    }
}
