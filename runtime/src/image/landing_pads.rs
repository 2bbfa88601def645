//! Reads a function's exception table, for which calls lead to which landing pads.

use std::ops::Range;

use gimli::{
    DW_EH_PE_omit, DW_EH_PE_udata4, DW_EH_PE_uleb128, DwEhPe, EndianSlice, NativeEndian, Reader,
};

use super::Image;
use crate::error::{Result, error};

/// In order of address. All offsets are from the function's start.
pub(crate) struct LandingPads(Box<[Covered]>);

struct Covered {
    calls: Range<u64>,
    pad: u64,
}

impl LandingPads {
    pub(crate) fn read(image: &Image, table: usize) -> Result<Self> {
        let bytes = image.bytes(table..table + image.room_at(table)).unwrap_or_default();
        let covered = read_calls(EndianSlice::new(bytes, NativeEndian));
        covered.map(Self).ok_or_else(|| error!(BadCode, "its exception table cannot be read"))
    }

    pub(crate) fn of_call_at(&self, offset: usize) -> Option<usize> {
        let before = self.0.partition_point(|covered| covered.calls.start <= offset as u64);
        let nearest = self.0[..before].last()?;
        nearest.calls.contains(&(offset as u64)).then_some(nearest.pad as usize)
    }
}

fn read_calls(mut table: EndianSlice<'_, NativeEndian>) -> Option<Box<[Covered]>> {
    let has_its_own_base = DwEhPe(table.read_u8().ok()?) != DW_EH_PE_omit;
    let has_types = DwEhPe(table.read_u8().ok()?) != DW_EH_PE_omit;
    if has_its_own_base {
        return None;
    }
    if has_types {
        table.read_uleb128().ok()?;
    }
    let encoding = DwEhPe(table.read_u8().ok()?);
    let len = table.read_uleb128().ok()?;
    let mut calls = table.split(len as usize).ok()?;
    let mut all = Vec::new();
    while !calls.is_empty() {
        let mut offset = || match encoding {
            _ if encoding == DW_EH_PE_uleb128 => calls.read_uleb128().ok(),
            _ if encoding == DW_EH_PE_udata4 => calls.read_u32().ok().map(u64::from),
            _ => None,
        };
        let start = offset()?;
        let end = start.checked_add(offset()?)?;
        let pad = offset()?;
        let _action = calls.read_uleb128().ok()?;
        if pad != 0 {
            all.push(Covered { calls: start..end, pad });
        }
    }
    Some(all.into())
}
