//! The record of one site.
//!
//! ```text
//! id: u64, offset: u32, _: u16, location count: u16
//! locations, padded to 8 bytes
//! _: u16, live-out count: u16, live-outs, padded to 8 bytes
//! ```

use core::iter::FusedIterator;

use crate::error::Result;
use crate::location::{Decoder, RawLiveOut, RawLocation, are_all_plain};
use crate::{Endian, LiveOut, Location, Locations, Statepoint};

const HEADER_SIZE: usize = 16;
const LIVE_OUT_HEADER_SIZE: usize = 4;
/// The size of a record with no locations and no live-outs.
pub(crate) const MIN_RECORD_SIZE: usize = 24;

/// The values at one stackmap, patchpoint or statepoint. The record does not say which.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    header: &'a [u8; HEADER_SIZE],
    locations: &'a [RawLocation],
    live_outs: &'a [RawLiveOut],
    decoder: Decoder<'a>,
    position: usize,
    len: usize,
}

impl<'a> Record<'a> {
    /// Reads the record at `position` of `table`, if all of it is there.
    #[inline]
    pub(crate) fn read(table: &'a [u8], position: usize, decoder: Decoder<'a>) -> Option<Self> {
        let bytes = table.get(position..)?;
        let layout = Layout::read(bytes, decoder.endian)?;
        let bytes = bytes.get(..layout.size)?;
        let (header, locations) = bytes.split_first_chunk()?;
        let locations = locations.get(..layout.location_count * size_of::<RawLocation>())?;
        let live_outs = bytes.get(layout.live_out_header + LIVE_OUT_HEADER_SIZE..)?;
        let live_outs = live_outs.get(..layout.live_out_count * size_of::<RawLiveOut>())?;
        let locations = &locations.as_chunks().0[..layout.location_count];
        let live_outs = &live_outs.as_chunks().0[..layout.live_out_count];
        Some(Self { header, locations, live_outs, decoder, position, len: layout.size })
    }

    /// Checks each location's kind and pool index.
    #[inline]
    pub(crate) fn check(&self, table: &[u8]) -> Result<()> {
        if are_all_plain(&table[self.position + HEADER_SIZE..], self.locations.len()) {
            return Ok(());
        }
        let Some(index) = self.locations.iter().position(|raw| !self.decoder.is_valid(raw)) else {
            return Ok(());
        };
        let position = self.position + HEADER_SIZE + index * size_of::<RawLocation>();
        Err(self.decoder.fault(&self.locations[index]).at(position))
    }

    /// The ID in the IR. Inlining and unrolling can give many records the same one.
    #[inline]
    pub fn id(&self) -> u64 {
        self.decoder.endian.u64(self.header, 0)
    }

    /// The distance from the start of the function to the first byte of a stackmap or patchpoint,
    /// or to the byte after a statepoint.
    #[inline]
    pub fn offset(&self) -> u32 {
        self.decoder.endian.u32(self.header, 8)
    }

    /// The record's byte position in its table, for [`Table::record_at`](crate::Table::record_at).
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// How many bytes of its table the record takes, padding included.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a record always has a header")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The locations, in the order of the values in the IR.
    #[inline]
    pub fn locations(&self) -> Locations<'a> {
        Locations::new(self.locations, self.decoder)
    }

    /// One location, in constant time.
    #[inline]
    pub fn location(&self, index: usize) -> Option<Location> {
        self.locations.get(index).map(|raw| self.decoder.location(raw))
    }

    /// Which of the table's [constants](crate::Table::constants) a location uses, if it uses one.
    #[inline]
    pub fn pool_index(&self, location_index: usize) -> Option<u32> {
        self.decoder.pool_index(self.locations.get(location_index)?)
    }

    /// The registers that are live after a patchpoint. Other sites list none.
    #[inline]
    pub fn live_outs(&self) -> impl ExactSizeIterator<Item = LiveOut> + Clone + use<'a> {
        let decoder = self.decoder;
        self.live_outs.iter().map(move |raw| decoder.live_out(raw))
    }

    /// Whether this is what LLVM writes for a site with more than 65,535 locations or live-outs:
    /// the ID `u64::MAX` and no values.
    #[inline]
    pub fn is_overflow(&self) -> bool {
        self.id() == u64::MAX && self.locations.is_empty() && self.live_outs.is_empty()
    }

    /// Reads the record as a statepoint.
    ///
    /// # Errors
    ///
    /// If the locations do not have a statepoint's layout. Success proves nothing: a stackmap of
    /// three zeros looks like an empty statepoint.
    pub fn statepoint(&self) -> Result<Statepoint<'a>> {
        Statepoint::new(self.locations, self.decoder, self.position)
    }
}

/// Where the parts of a record are.
struct Layout {
    location_count: usize,
    live_out_header: usize,
    live_out_count: usize,
    size: usize,
}

impl Layout {
    #[inline]
    fn read(record: &[u8], endian: Endian) -> Option<Self> {
        let location_count = endian.u16(record.first_chunk::<HEADER_SIZE>()?, 14).into();
        let live_out_header = padded(HEADER_SIZE + location_count * size_of::<RawLocation>());
        let counts = record.get(live_out_header..)?.first_chunk::<LIVE_OUT_HEADER_SIZE>()?;
        let live_out_count = endian.u16(counts, 2).into();
        let size = live_out_header
            + padded(LIVE_OUT_HEADER_SIZE + live_out_count * size_of::<RawLiveOut>());
        Some(Self { location_count, live_out_header, live_out_count, size })
    }
}

#[inline]
fn padded(size: usize) -> usize {
    (size + 7) & !7
}

/// An iterator over consecutive records.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    pub(crate) table: &'a [u8],
    pub(crate) decoder: Decoder<'a>,
    pub(crate) position: usize,
    pub(crate) remaining: usize,
}

impl Records<'_> {
    /// The position after the last record.
    #[inline]
    pub(crate) fn end(&self) -> usize {
        let hop = |position, _| {
            Some(position + Layout::read(self.table.get(position..)?, self.decoder.endian)?.size)
        };
        (0..self.remaining).try_fold(self.position, hop).unwrap_or(self.table.len())
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline]
    fn next(&mut self) -> Option<Record<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        let record = Record::read(self.table, self.position, self.decoder)?;
        self.position += record.len();
        Some(record)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Records<'_> {}
impl FusedIterator for Records<'_> {}
