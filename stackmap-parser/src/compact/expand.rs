//! From a compact table to LLVM's format.

use core::ops::Range;

use super::Table;
use super::stream::{Record, Records};
use crate::error::{Cause, Result};
use crate::location::{DIRECT, INDIRECT, POOLED_CONSTANT, REGISTER, RawLocation, SMALL_CONSTANT};
use crate::record::MIN_RECORD_SIZE;
use crate::table::VERSION;
use crate::{Location, LocationKind};

fn pooled(location: Location) -> Option<i64> {
    let LocationKind::Constant(value) = location.kind else { return None };
    i32::try_from(value).is_err().then_some(value)
}

impl Table<'_> {
    /// Validates some of its functions, and appends a little-endian [`Table`](crate::Table) of
    /// them to `out`. Their addresses are their [offsets](Self::offset_of). For each record in
    /// turn, `describe` is told the ID, and the index of the site table's entry for it.
    ///
    /// # Errors
    /// If any of that is cut short or wrong, or would take over 1 GiB. Nothing is appended then.
    pub fn expand(
        &self,
        functions: Range<usize>,
        out: &mut impl Extend<u8>,
        mut describe: impl FnMut(u64, u32),
    ) -> Result<()> {
        let record_count = self.measure(functions.clone())?;
        let mut constant_count = 0_u32;
        self.for_each_constant(functions.clone(), |_| constant_count += 1)?;

        for word in [VERSION.into(), functions.len() as u32, constant_count, record_count] {
            out.extend(word.to_le_bytes());
        }
        for function in functions.clone() {
            let (records, offset) = (Records::of(self, function)?, self.offset_of(function));
            for word in [offset.unwrap_or(0).into(), records.stack_size, records.left.into()] {
                out.extend(word.to_le_bytes());
            }
        }
        self.for_each_constant(functions.clone(), |constant| out.extend(constant.to_le_bytes()))?;
        let mut next_constant = 0;
        self.for_each_record(functions, |record| {
            describe(record.id, record.shape.entry);
            write_record(record, &mut next_constant, out)
        })
    }

    /// Refuses what is too large, and gives the number of records.
    fn measure(&self, functions: Range<usize>) -> Result<u32> {
        let (mut count, mut bytes) = (0, 0);
        self.for_each_record(functions, |Record { shape, .. }| {
            let items = usize::from(shape.location_count) + usize::from(shape.live_out_count);
            count += 1;
            bytes += MIN_RECORD_SIZE + items * size_of::<RawLocation>();
            match bytes <= super::MOST_EXPANDED_BYTES {
                true => Ok(()),
                false => Err(Cause::Malformed("the records expand to over 1 GiB").at(self.records)),
            }
        })?;
        Ok(count)
    }

    fn for_each_record(
        &self,
        functions: Range<usize>,
        mut visit: impl FnMut(Record<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut end = 0;
        for function in functions {
            let mut records = Records::of(self, function)?;
            if records.position() < end {
                let fault = Cause::Malformed("a function's records overlap an earlier one's");
                return Err(fault.at(records.position()));
            }
            while let Some(record) = records.next()? {
                visit(record)?;
            }
            end = records.position();
        }
        Ok(())
    }

    /// It reads all of each shape, so nothing fails after it has succeeded.
    fn for_each_constant(&self, functions: Range<usize>, mut visit: impl FnMut(i64)) -> Result<()> {
        self.for_each_record(functions, |Record { mut shape, .. }| {
            for _ in 0..shape.location_count {
                pooled(shape.location()?).map(&mut visit);
            }
            (0..shape.live_out_count).try_for_each(|_| shape.live_out().map(drop))
        })
    }
}

fn write_record(
    Record { id, offset, mut shape }: Record<'_>,
    next_constant: &mut u32,
    out: &mut impl Extend<u8>,
) -> Result<()> {
    let padding_if = |is_unaligned: bool| core::iter::repeat_n(0, 4 * usize::from(is_unaligned));
    out.extend(id.to_le_bytes());
    out.extend(offset.to_le_bytes());
    out.extend([0, shape.location_count].into_iter().flat_map(u16::to_le_bytes));
    for _ in 0..shape.location_count {
        let location = shape.location()?;
        let (kind, register, operand) = match location.kind {
            LocationKind::Register { register, bit_offset } => (REGISTER, register, bit_offset),
            LocationKind::Direct { register, offset } => (DIRECT, register, offset as u32),
            LocationKind::Indirect { register, offset } => (INDIRECT, register, offset as u32),
            _ if pooled(location).is_some() => {
                *next_constant += 1;
                (POOLED_CONSTANT, 0, *next_constant - 1)
            }
            LocationKind::Constant(value) => (SMALL_CONSTANT, 0, value as u32),
        };
        out.extend(
            [kind.into(), location.size, register, 0].into_iter().flat_map(u16::to_le_bytes),
        );
        out.extend(operand.to_le_bytes());
    }
    out.extend(padding_if(shape.location_count % 2 == 1));
    out.extend([0, shape.live_out_count].into_iter().flat_map(u16::to_le_bytes));
    for _ in 0..shape.live_out_count {
        let live_out = shape.live_out()?;
        out.extend(live_out.register.to_le_bytes().into_iter().chain([0, live_out.size]));
    }
    out.extend(padding_if(shape.live_out_count % 2 == 0));
    Ok(())
}
