//! The descriptor of one note: a header and its entries.

use super::entry::FIXED_SIZE;
use super::{Entry, VERSION};
use crate::Endian;
use crate::error::{Cause, Result};

const HEADER_SIZE: usize = 20;
const FLAGS_FIELD: usize = 2;
const IS_COMPACT: u16 = 1;
const COUNT_FIELD: usize = 4;
pub(crate) const STACK_MAPS_FIELD: usize = 8;
const TARGETS_FIELD: usize = 12;
const POLL_WORD_FIELD: usize = 16;
/// Version 2 adds it to the header.
const STACK_LIMIT_FIELD: usize = 20;

/// One object's validated site table.
///
/// Its distances count from the start of the descriptor. They mean something only once
/// relocations have been applied.
#[derive(Clone, Copy, Debug)]
pub struct SiteTable<'a> {
    header: &'a [u8; HEADER_SIZE],
    stack_limit: Option<&'a [u8; 4]>,
    entries: &'a [u8],
    endian: Endian,
}

impl<'a> SiteTable<'a> {
    /// Validates a note's descriptor.
    ///
    /// # Errors
    ///
    /// If it is cut or corrupt, or newer than [`VERSION`].
    pub fn parse(descriptor: &'a [u8], endian: Endian) -> Result<Self> {
        let cut = || Cause::Cut("a site table's header").at(0);
        let version = match endian.u16(descriptor.first_chunk::<2>().ok_or_else(cut)?, 0) {
            0 => return Err(Cause::BadField { field: "site table version", value: 0 }.at(0)),
            known @ ..=VERSION => known,
            found => return Err(Cause::SiteTableVersion { found, newest: VERSION }.at(0)),
        };
        let (header, mut entries) = descriptor.split_first_chunk().ok_or_else(cut)?;
        let mut stack_limit = None;
        if version >= 2 {
            let (field, rest) = entries.split_first_chunk().ok_or_else(cut)?;
            stack_limit = Some(field);
            entries = rest;
            let flags = endian.u16(header, FLAGS_FIELD);
            if flags & !IS_COMPACT != 0 {
                let fault = Cause::BadField { field: "set of flags", value: flags.into() };
                return Err(fault.at(FLAGS_FIELD));
            }
        }
        let count = endian.u32(header, COUNT_FIELD);
        if count as usize > entries.len() / FIXED_SIZE {
            let bytes_left = entries.len();
            return Err(Cause::CountTooLarge { items: "sites", count, bytes_left }.at(COUNT_FIELD));
        }

        let mut rest = entries;
        let mut previous_id = None;
        for _ in 0..count {
            let start = descriptor.len() - rest.len();
            let entry =
                Entry::take(&mut rest, endian, version).map_err(|error| error.shifted(start))?;
            if previous_id.replace(entry.record_id()) >= Some(entry.record_id()) {
                return Err(Cause::Malformed("the site table's IDs do not ascend").at(start));
            }
        }
        if rest.iter().any(|&byte| byte != 0) {
            let fault = Cause::Malformed("the site table has data after its last entry");
            return Err(fault.at(descriptor.len() - rest.len()));
        }
        Ok(Self { header, stack_limit, entries, endian })
    }

    /// The version of its layout.
    pub fn version(&self) -> u16 {
        self.endian.u16(self.header, 0)
    }

    /// The distance to the module's stack-map table.
    pub fn stack_maps(&self) -> Option<i64> {
        self.distance(STACK_MAPS_FIELD)
    }

    /// The distance to the array of pointers that [`Entry::target`] indexes.
    pub fn targets(&self) -> Option<i64> {
        self.distance(TARGETS_FIELD)
    }

    /// The distance to the [poll word](super::POLL_WORD).
    pub fn poll_word(&self) -> Option<i64> {
        self.distance(POLL_WORD_FIELD)
    }

    /// The distance to the two words by which the module's stack checks find their limit.
    #[doc(hidden)]
    pub fn stack_limit(&self) -> Option<i64> {
        let from_field = self.endian.u32(self.stack_limit?, 0).cast_signed();
        (from_field != 0).then(|| i64::from(from_field) + STACK_LIMIT_FIELD as i64)
    }

    /// Whether its stack maps are a [compact table](crate::compact). Its entries are then shared by
    /// all the sites that are alike. Their record IDs are their indexes, and an entry's ID is
    /// `u64::MAX` unless it differs from its records'.
    pub fn is_compact(&self) -> bool {
        self.version() >= 2 && self.endian.u16(self.header, FLAGS_FIELD) & IS_COMPACT != 0
    }

    /// The descriptor that it would have beside LLVM's table, given the entry for each record ID.
    #[cfg(feature = "object")]
    pub(crate) fn expanded(
        &self,
        entries: &alloc::collections::BTreeMap<u64, Entry<'_>>,
    ) -> alloc::vec::Vec<u8> {
        let mut bytes = self.header.to_vec();
        bytes[FLAGS_FIELD..COUNT_FIELD].fill(0);
        bytes[COUNT_FIELD..STACK_MAPS_FIELD].copy_from_slice(&(entries.len() as u32).to_le_bytes());
        bytes.extend(self.stack_limit.into_iter().flatten());
        for (&record_id, entry) in entries {
            let id = if entry.id() == u64::MAX { record_id } else { entry.id() };
            bytes.extend([record_id, id].into_iter().flat_map(u64::to_le_bytes));
            bytes.extend(entry.bytes_after_ids());
        }
        bytes
    }

    /// Of what `expanded` gave.
    #[cfg(feature = "object")]
    pub(crate) fn reread(descriptor: &'a [u8]) -> Option<Self> {
        let (header, rest) = descriptor.split_first_chunk()?;
        let (stack_limit, entries) = rest.split_first_chunk()?;
        Some(Self { header, stack_limit: Some(stack_limit), entries, endian: Endian::Little })
    }

    fn distance(&self, field: usize) -> Option<i64> {
        let from_field = self.endian.u32(self.header, field).cast_signed();
        (from_field != 0).then(|| i64::from(from_field) + field as i64)
    }

    /// The entries, ascending by record ID.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'a>> + Clone + use<'a> {
        let Self { header, mut entries, endian, .. } = *self;
        let version = self.version();
        (0..endian.u32(header, COUNT_FIELD))
            .map_while(move |_| Entry::take(&mut entries, endian, version).ok())
    }
}
