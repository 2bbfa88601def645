//! Writes stack-map tables, sharing no code with the parser.

use stackmap_parser::{Endian, LiveOut, Location, LocationKind, StackSize};

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub address: u64,
    pub stack_size: StackSize,
    pub records: Vec<Record>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub id: u64,
    pub offset: u32,
    pub locations: Vec<Location>,
    pub live_outs: Vec<LiveOut>,
}

pub struct Writer {
    pub bytes: Vec<u8>,
    endian: Endian,
}

impl Writer {
    pub fn new(endian: Endian) -> Self {
        Self { bytes: Vec::new(), endian }
    }

    /// Appends numbers, each given with its width in bytes.
    pub fn put(&mut self, fields: &[(u64, usize)]) {
        for &(value, width) in fields {
            match self.endian {
                Endian::Little => self.bytes.extend(&value.to_le_bytes()[..width]),
                Endian::Big => self.bytes.extend(&value.to_be_bytes()[8 - width..]),
            }
        }
    }

    pub fn align(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    fn record(&mut self, record: &Record, pool: &mut Vec<i64>) {
        let count = record.locations.len() as u64;
        self.put(&[(record.id, 8), (record.offset.into(), 4), (0, 2), (count, 2)]);
        for location in &record.locations {
            let (kind, register, operand) = match location.kind {
                LocationKind::Register { register, bit_offset } => (1, register, bit_offset.into()),
                LocationKind::Direct { register, offset } => (2, register, offset.into()),
                LocationKind::Indirect { register, offset } => (3, register, offset.into()),
                LocationKind::Constant(value) if i32::try_from(value).is_ok() => (4, 0, value),
                LocationKind::Constant(value) => {
                    pool.push(value);
                    (5, 0, pool.len() as i64 - 1)
                }
            };
            self.put(&[(kind, 1), (0, 1), (location.size.into(), 2), (register.into(), 2)]);
            self.put(&[(0, 2), (operand.cast_unsigned(), 4)]);
        }
        self.align(8);
        self.put(&[(0, 2), (record.live_outs.len() as u64, 2)]);
        for live_out in &record.live_outs {
            self.put(&[(live_out.register.into(), 2), (0, 1), (live_out.size.into(), 1)]);
        }
        self.align(8);
    }
}

pub fn table(functions: &[Function], endian: Endian) -> Vec<u8> {
    let records = || functions.iter().flat_map(|function| &function.records);
    let (mut body, mut pool) = (Writer::new(endian), Vec::new());
    records().for_each(|record| body.record(record, &mut pool));

    let mut out = Writer::new(endian);
    out.put(&[(3, 1), (0, 3)]);
    out.put(&[functions.len(), pool.len(), records().count()].map(|count| (count as u64, 4)));
    for function in functions {
        let stack_size = match function.stack_size {
            StackSize::Fixed(bytes) => bytes,
            StackSize::Dynamic => u64::MAX,
        };
        out.put(&[(function.address, 8), (stack_size, 8), (function.records.len() as u64, 8)]);
    }
    pool.iter().for_each(|constant| out.put(&[(constant.cast_unsigned(), 8)]));
    [out.bytes, body.bytes].concat()
}

/// A little-endian table of one function, with a record for each list of locations.
pub fn table_of_records(records: &[&[Location]]) -> Vec<u8> {
    let records =
        records.iter().map(|list| Record { locations: list.to_vec(), ..Record::default() });
    let function =
        Function { address: 0, stack_size: StackSize::Fixed(8), records: records.collect() };
    table(&[function], Endian::Little)
}

pub fn constant(value: i64) -> Location {
    Location { size: 8, kind: LocationKind::Constant(value) }
}

/// A slot at `offset` from x86-64's stack pointer.
pub fn slot(offset: i32) -> Location {
    Location { size: 8, kind: LocationKind::Indirect { register: 7, offset } }
}
