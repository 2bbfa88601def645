//! A whole section: linkers append one table for each object.

use core::iter::FusedIterator;

use crate::error::Result;
use crate::{Endian, Table};

/// A validated `.llvm_stackmaps` section.
#[derive(Clone, Copy, Debug)]
pub struct Section<'a> {
    bytes: &'a [u8],
    endian: Endian,
    /// Kept from validation, so that a section with one table is never measured twice.
    first: Option<Table<'a>>,
}

impl<'a> Section<'a> {
    /// Validates every table in `bytes`, in linear time. Zero padding may follow each table, and
    /// no bytes at all are a section without tables.
    ///
    /// # Errors
    ///
    /// If a table is cut or corrupt, or its version is not 3.
    pub fn parse(bytes: &'a [u8], endian: Endian) -> Result<Self> {
        let mut first = None;
        let mut rest = bytes;
        while !rest.is_empty() {
            let start = bytes.len() - rest.len();
            let table = Table::parse(rest, endian).map_err(|error| error.shifted(start))?;
            first.get_or_insert(table);
            rest = after(&table, rest);
        }
        Ok(Self { bytes, endian, first })
    }

    /// The tables, in link order.
    pub fn tables(&self) -> Tables<'a> {
        Tables { rest: self.bytes, endian: self.endian, known: self.first }
    }
}

/// What follows the table at the start of `bytes` and its padding.
fn after<'a>(table: &Table<'_>, bytes: &'a [u8]) -> &'a [u8] {
    let rest = &bytes[table.len()..];
    match rest.iter().position(|&byte| byte != 0) {
        // Tables are 8-aligned, so a zero in the same word is a bad version and not padding.
        Some(zeros) => &rest[zeros & !7..],
        None => &[],
    }
}

/// An iterator over a section's tables.
#[derive(Clone, Debug)]
pub struct Tables<'a> {
    rest: &'a [u8],
    endian: Endian,
    known: Option<Table<'a>>,
}

#[cfg(feature = "object")]
impl<'a> Tables<'a> {
    /// The tables of a section that has passed [`Section::parse`], each with its byte offset.
    pub(crate) fn revisit(
        bytes: &'a [u8],
        endian: Endian,
    ) -> impl Iterator<Item = (usize, Table<'a>)> {
        let mut tables = Self { rest: bytes, endian, known: None };
        core::iter::from_fn(move || Some((bytes.len() - tables.rest.len(), tables.next()?)))
    }
}

impl<'a> Iterator for Tables<'a> {
    type Item = Table<'a>;

    #[inline]
    fn next(&mut self) -> Option<Table<'a>> {
        let table = self.known.take().or_else(|| Table::reread(self.rest, self.endian))?;
        self.rest = after(&table, self.rest);
        Some(table)
    }
}

impl FusedIterator for Tables<'_> {}
