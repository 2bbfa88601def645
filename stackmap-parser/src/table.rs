//! One object's stack-map table, and its validation.
//!
//! ```text
//! version: u8, _: [u8; 3], function count: u32, constant count: u32, record count: u32
//! functions, constants, records
//! ```

use crate::error::{Cause, Result};
use crate::function::{RawFunction, record_count};
use crate::location::Decoder;
use crate::record::MIN_RECORD_SIZE;
use crate::{Endian, Functions, Record, Records};

pub(crate) const VERSION: u8 = 3;
const HEADER_SIZE: usize = 16;
const RECORD_COUNT_FIELD: usize = 12;

/// The stack maps of one object file, with their own pool of constants.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    bytes: &'a [u8],
    functions: &'a [RawFunction],
    decoder: Decoder<'a>,
    record_count: u32,
}

impl<'a> Table<'a> {
    /// Validates the table at the start of `bytes`, which may run on past it.
    ///
    /// # Errors
    ///
    /// If the table is cut or corrupt, or its version is not 3.
    pub fn parse(bytes: &'a [u8], endian: Endian) -> Result<Self> {
        let table = Self::read_header(bytes, endian)?;
        table.check_record_count()?;
        let mut records = table.records();
        for _ in 0..table.record_count {
            let position = records.position;
            records.next().ok_or_else(|| Cause::Cut("a record").at(position))?.check(bytes)?;
        }
        Ok(table.ending_at(records.position))
    }

    /// Finds the extent of a table that has passed [`Self::parse`].
    pub(crate) fn reread(bytes: &'a [u8], endian: Endian) -> Option<Self> {
        let table = Self::read_header(bytes, endian).ok()?;
        Some(table.ending_at(table.records().end()))
    }

    /// Reads up to the records, and leaves `self.bytes` running on to the end of the input.
    fn read_header(bytes: &'a [u8], endian: Endian) -> Result<Self> {
        if let Some(&version) = bytes.first().filter(|&&version| version != VERSION) {
            return Err(Cause::Version(version).at(0));
        }
        let (header, mut rest) = bytes
            .split_first_chunk::<HEADER_SIZE>()
            .ok_or_else(|| Cause::Cut("a table's header").at(0))?;
        let mut take = |items, count_field, item_size| {
            let count = endian.u32(header, count_field);
            let bytes_left = rest.len();
            (count as usize)
                .checked_mul(item_size)
                .and_then(|size| rest.split_off(..size))
                .ok_or_else(|| Cause::CountTooLarge { items, count, bytes_left }.at(count_field))
        };
        let functions = take("functions", 4, size_of::<RawFunction>())?.as_chunks().0;
        let pool = take("constants", 8, size_of::<u64>())?.as_chunks().0;
        take("records", RECORD_COUNT_FIELD, MIN_RECORD_SIZE)?;
        let record_count = endian.u32(header, RECORD_COUNT_FIELD);
        Ok(Self { bytes, functions, decoder: Decoder { endian, pool }, record_count })
    }

    fn check_record_count(&self) -> Result<()> {
        let counts = self.functions.iter().map(|raw| record_count(raw, self.decoder.endian));
        let in_functions = counts.fold(0, u64::saturating_add);
        if in_functions == u64::from(self.record_count) {
            return Ok(());
        }
        let in_header = self.record_count;
        Err(Cause::RecordCount { in_header, in_functions }.at(RECORD_COUNT_FIELD))
    }

    fn ending_at(self, end: usize) -> Self {
        Self { bytes: &self.bytes[..end], ..self }
    }

    #[inline]
    fn first_record(&self) -> usize {
        HEADER_SIZE + size_of_val(self.functions) + size_of_val(self.decoder.pool)
    }

    /// The table's size in bytes.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a table always has a header")]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The position of each function's address field.
    #[cfg(feature = "object")]
    pub(crate) fn address_fields(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.functions.len()).map(|index| HEADER_SIZE + index * size_of::<RawFunction>())
    }

    /// The functions, each with its records.
    #[inline]
    pub fn functions(&self) -> Functions<'a> {
        Functions::new(self.functions, self.records())
    }

    /// The pool of constants that need more than 32 bits. Locations come with theirs looked up.
    pub fn constants(&self) -> impl ExactSizeIterator<Item = i64> + Clone + use<'a> {
        let decoder = self.decoder;
        decoder.pool.iter().map(move |raw| decoder.constant(raw))
    }

    /// The records of all functions.
    #[inline]
    pub fn records(&self) -> Records<'a> {
        Records {
            table: self.bytes,
            decoder: self.decoder,
            position: self.first_record(),
            remaining: self.record_count as usize,
        }
    }

    /// The record whose [position](Record::position) this is, in constant time.
    ///
    /// Any other number gives `None` or a meaningless record, and never a panic.
    #[inline]
    pub fn record_at(&self, position: usize) -> Option<Record<'a>> {
        if position < self.first_record() || position & 7 != 0 {
            return None;
        }
        Record::read(self.bytes, position, self.decoder)
    }
}
