//! The parts of a compact table that have no fixed size: records, and the shapes that they share.

use super::{LITTLE, Table};
use crate::error::{Cause, Result};
use crate::{LiveOut, Location, LocationKind};

const WORD: u16 = 8;

/// A position in a part of a table.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    /// From the table's start to the part's end.
    bytes: &'a [u8],
    position: usize,
}

impl Cursor<'_> {
    fn byte(&mut self) -> Result<u8> {
        let cut = || Cause::Cut("a compact record").at(self.position.min(self.bytes.len()));
        let byte = *self.bytes.get(self.position).ok_or_else(cut)?;
        self.position += 1;
        Ok(byte)
    }

    fn unsigned<T: TryFrom<u64>>(&mut self, field: &'static str) -> Result<T> {
        let (start, mut value) = (self.position, 0);
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            let bits = u64::from(byte & 0x7f);
            if bits << shift >> shift != bits {
                break;
            }
            value |= bits << shift;
            if byte < 0x80 {
                return T::try_from(value).map_err(|_| Cause::BadField { field, value }.at(start));
            }
        }
        Err(Cause::Malformed("a number has over 64 bits").at(start))
    }

    fn signed<T: TryFrom<i64>>(&mut self, field: &'static str) -> Result<T> {
        let (start, value) = (self.position, self.unsigned::<u64>(field)?);
        let number = (value >> 1).cast_signed() ^ -(value & 1).cast_signed();
        T::try_from(number).map_err(|_| Cause::BadField { field, value }.at(start))
    }
}

/// A function's records.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    pub(super) stack_size: u64,
    pub(super) left: u32,
    cursor: Cursor<'a>,
    /// At their start.
    shapes: Cursor<'a>,
    /// Each record's are differences from these.
    offset: u32,
    id: u64,
}

pub(super) struct Record<'a> {
    pub(super) id: u64,
    pub(super) offset: u32,
    pub(super) shape: Shape<'a>,
}

/// The ID that LLVM gives a statepoint that has none.
const FIRST_ID: u64 = 0xabcd_ef00;

impl<'a> Records<'a> {
    pub(super) fn of(table: &Table<'a>, function: usize) -> Result<Self> {
        let raw = table.functions.get(function);
        let raw = raw.ok_or_else(|| Cause::Malformed("the table has no such function").at(8))?;
        let position = table.records.saturating_add(LITTLE.u32(raw, 4) as usize);
        let mut cursor = Cursor { bytes: &table.bytes[..table.shapes], position };
        let stack_size = cursor.unsigned::<u64>("stack size")?.wrapping_sub(1);
        let left = cursor.unsigned("number of records")?;
        let shapes = Cursor { bytes: table.bytes, position: table.shapes };
        Ok(Self { stack_size, left, cursor, shapes, offset: 0, id: FIRST_ID })
    }

    pub(super) fn position(&self) -> usize {
        self.cursor.position
    }

    pub(super) fn next(&mut self) -> Result<Option<Record<'a>>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        self.offset = self.offset.wrapping_add(self.cursor.unsigned("offset")?);
        let shape = self.cursor.unsigned::<u32>("shape")?;
        if shape & 1 != 0 {
            self.id = self.id.wrapping_add_signed(self.cursor.signed("ID")?);
        }
        let position = self.shapes.position.saturating_add(shape as usize >> 1);
        let shape = Shape::read(Cursor { position, ..self.shapes })?;
        Ok(Some(Record { id: self.id, offset: self.offset, shape }))
    }
}

/// What records have in common. Read its locations, and then its live-outs.
pub(super) struct Shape<'a> {
    pub(super) entry: u32,
    pub(super) location_count: u16,
    pub(super) live_out_count: u16,
    cursor: Cursor<'a>,
    previous: Option<Location>,
    /// The register and offset of the last location that was in memory.
    slot: Option<(u16, i32)>,
}

impl<'a> Shape<'a> {
    fn read(mut cursor: Cursor<'a>) -> Result<Self> {
        let entry = cursor.unsigned("site table entry")?;
        let location_count = cursor.unsigned("number of locations")?;
        let live_out_count = cursor.unsigned("number of live-outs")?;
        Ok(Self { entry, location_count, live_out_count, cursor, previous: None, slot: None })
    }

    pub(super) fn location(&mut self) -> Result<Location> {
        let (start, first) = (self.cursor.position, self.cursor.byte()?);
        let bad =
            || Cause::BadField { field: "start of a location", value: first.into() }.at(start);
        let (cursor, small) = (&mut self.cursor, first >> 3);
        let mut size = || if small == 0 { cursor.unsigned("size") } else { Ok(small.into()) };
        let (size, kind) = match first & 7 {
            0 => return self.previous.filter(|_| small == 0).ok_or_else(bad),
            1 => {
                let (size, register) = (size()?, cursor.unsigned("register")?);
                (size, LocationKind::Register { register, bit_offset: cursor.unsigned("offset")? })
            }
            2 => {
                let (size, register) = (size()?, cursor.unsigned("register")?);
                (size, LocationKind::Direct { register, offset: cursor.signed("offset")? })
            }
            3 => {
                let (size, register) = (size()?, cursor.unsigned("register")?);
                (size, LocationKind::Indirect { register, offset: cursor.signed("offset")? })
            }
            4 => (size()?, LocationKind::Constant(cursor.signed("constant")?)),
            5 => (WORD, LocationKind::Constant(small.into())),
            6 => {
                let (register, last) = self.slot.ok_or_else(bad)?;
                let words = i32::from(first.cast_signed() >> 3);
                let offset = last.checked_add(words * i32::from(WORD)).ok_or_else(bad)?;
                (WORD, LocationKind::Indirect { register, offset })
            }
            _ => return Err(bad()),
        };
        if let LocationKind::Indirect { register, offset } = kind {
            self.slot = Some((register, offset));
        }
        Ok(*self.previous.insert(Location { size, kind }))
    }

    pub(super) fn live_out(&mut self) -> Result<LiveOut> {
        Ok(LiveOut { register: self.cursor.unsigned("register")?, size: self.cursor.byte()? })
    }
}
