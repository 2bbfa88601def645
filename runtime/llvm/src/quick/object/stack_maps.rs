//! Writes version 3 of LLVM's stack-map table.

use rustc_hash::FxHashMap;

use super::{Anchor, Contents, Field, Section};
use crate::Target;
use crate::table::Entry;

const VERSION: u32 = 3;

/// Where a value is. Registers have their DWARF numbers.
#[derive(Clone, Copy)]
pub(in crate::quick) enum Recorded {
    Register(u16),
    /// The value is this address.
    Direct(u16, i32),
    Indirect(u16, i32),
    Constant(u64),
}

struct Function {
    /// In the text section.
    start: usize,
    frame_size: u64,
    record_count: usize,
}

#[derive(Default)]
pub(in crate::quick) struct StackMaps {
    functions: Vec<Function>,
    constants: Vec<u64>,
    constant_numbers: FxHashMap<u64, i32>,
    records: Vec<u8>,
    /// For each record, where it starts and what the site table says of it.
    starts: Vec<usize>,
    pub(super) entries: Vec<Entry>,
    /// How many records belong to functions that have ended.
    settled: usize,
}

impl StackMaps {
    pub(in crate::quick) fn reserve(&mut self, record_count: usize) {
        const USUAL_BYTES: usize = 160;
        self.starts.reserve(record_count);
        self.entries.reserve(record_count);
        self.records.reserve(record_count * USUAL_BYTES);
    }

    /// `offset` is from the start of the function. There are under 65,536 locations.
    pub(in crate::quick) fn add_record(
        &mut self,
        entry: Entry,
        offset: u32,
        locations: &[Recorded],
    ) {
        self.starts.push(self.records.len());
        self.entries.push(entry);
        // The ID is not known until every site is.
        self.records.extend([0; 8]);
        self.records.extend(offset.to_le_bytes());
        self.records.extend([0; 2]);
        self.records
            .extend(u16::try_from(locations.len()).expect("they were counted").to_le_bytes());
        for &location in locations {
            let bytes = self.encode(location);
            self.records.extend_from_slice(&bytes);
        }
        // Padding, and then an empty list of live-out registers.
        self.records.resize(self.records.len().next_multiple_of(8) + 8, 0);
    }

    fn encode(&mut self, location: Recorded) -> [u8; 12] {
        const SIZE: u8 = 8;
        let (kind, register, number) = match location {
            Recorded::Register(register) => (1, register, 0),
            Recorded::Direct(register, offset) => (2, register, offset),
            Recorded::Indirect(register, offset) => (3, register, offset),
            Recorded::Constant(bits) => match i32::try_from(bits as i64) {
                Ok(small) => (4, 0, small),
                Err(_) => (5, 0, self.pooled(bits)),
            },
        };
        let mut bytes = [kind, 0, SIZE, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        bytes[4..6].copy_from_slice(&register.to_le_bytes());
        bytes[8..].copy_from_slice(&number.to_le_bytes());
        bytes
    }

    fn pooled(&mut self, bits: u64) -> i32 {
        *self.constant_numbers.entry(bits).or_insert_with(|| {
            self.constants.push(bits);
            self.constants.len() as i32 - 1
        })
    }

    /// The records since the last call were this function's.
    pub(in crate::quick) fn end_function(&mut self, start: usize, frame_size: u64) {
        let record_count = self.starts.len() - self.settled;
        self.settled = self.starts.len();
        if record_count > 0 {
            self.functions.push(Function { start, frame_size, record_count });
        }
    }

    pub(super) fn finish(mut self, record_ids: &[u64], target: Target) -> Contents {
        let mut table = Contents::default();
        table.bytes.reserve(
            16 + 24 * self.functions.len() + 8 * self.constants.len() + self.records.len(),
        );
        table.bytes.extend(VERSION.to_le_bytes());
        for count in [self.functions.len(), self.constants.len(), self.starts.len()] {
            table.bytes.extend((count as u32).to_le_bytes());
        }
        for function in self.functions {
            table.push_field(
                target,
                Field::Address,
                Anchor::Section(Section::Text),
                function.start as i64,
            );
            table.bytes.extend(function.frame_size.to_le_bytes());
            table.bytes.extend((function.record_count as u64).to_le_bytes());
        }
        table.bytes.extend(self.constants.into_iter().flat_map(u64::to_le_bytes));
        for (start, id) in self.starts.into_iter().zip(record_ids) {
            self.records[start..start + 8].copy_from_slice(&id.to_le_bytes());
        }
        table.bytes.extend_from_slice(&self.records);
        table
    }
}
