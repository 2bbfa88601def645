//! `stackmap stats`: where the section's bytes go.

use std::cmp::Reverse;
use std::io::{self, Write};

use crate::model::{Function, Program, Unit};
use crate::names::{Brief, Escaped};

const TABLE_HEADER_SIZE: usize = 16;
const FUNCTION_ENTRY_SIZE: usize = 24;
const CONSTANT_SIZE: usize = 8;
/// The ID, the offset and both counts.
const RECORD_HEADER_SIZE: usize = 20;
const LOCATION_SIZE: usize = 12;
const LIVE_OUT_SIZE: usize = 4;

struct Usage<'a> {
    unit: &'a Unit<'a>,
    function: &'a Function<'a>,
    bytes: usize,
    records: usize,
    locations: usize,
    live_outs: usize,
}

impl<'a> Usage<'a> {
    fn new(unit: &'a Unit<'a>, function: &'a Function<'a>) -> Self {
        let records = || function.sites.iter().map(|site| site.record);
        Self {
            unit,
            function,
            bytes: FUNCTION_ENTRY_SIZE + records().map(|record| record.len()).sum::<usize>(),
            records: function.sites.len(),
            locations: records().map(|record| record.locations().len()).sum(),
            live_outs: records().map(|record| record.live_outs().len()).sum(),
        }
    }
}

pub fn write(out: &mut impl Write, program: &Program<'_>) -> io::Result<()> {
    let units = program.units.iter();
    let mut usages: Vec<_> =
        units.flat_map(|unit| unit.functions().map(|found| Usage::new(unit, found))).collect();
    usages.sort_by_key(|usage| Reverse(usage.bytes));
    let in_file: usize = program.units.iter().map(|unit| unit.section_size).sum();
    // A compact table is counted as the larger one that it stands for.
    let total = in_file.max(program.tables().map(|table| table.stored.len()).sum());
    let share = |bytes: usize| format!("{:.1}%", 100.0 * bytes as f64 / total as f64);

    let constants = program.tables().map(|table| table.stored.constants().len()).sum();
    let parts = [
        ("table headers", program.tables().count(), TABLE_HEADER_SIZE),
        ("function entries", usages.len(), FUNCTION_ENTRY_SIZE),
        ("constants", constants, CONSTANT_SIZE),
        ("record headers", usages.iter().map(|usage| usage.records).sum(), RECORD_HEADER_SIZE),
        ("locations", usages.iter().map(|usage| usage.locations).sum(), LOCATION_SIZE),
        ("live-outs", usages.iter().map(|usage| usage.live_outs).sum(), LIVE_OUT_SIZE),
    ];
    writeln!(out, "{:>10} {:>6} {:>9}  part", "bytes", "share", "count")?;
    let mut padding = total;
    for (part, count, size) in parts {
        let bytes = count * size;
        padding = padding.saturating_sub(bytes);
        writeln!(out, "{bytes:>10} {:>6} {count:>9}  {part}", share(bytes))?;
    }
    writeln!(out, "{padding:>10} {:>6} {:>9}  padding", share(padding), "")?;
    writeln!(out, "{total:>10} {:>6} {:>9}  total", share(total), "")?;
    if in_file < total {
        writeln!(out, "{in_file:>10} {:>6} {:>9}  stored compactly", share(in_file), "")?;
    }

    writeln!(
        out,
        "\n{:>10} {:>6} {:>9} {:>10}  function",
        "bytes", "share", "records", "locations"
    )?;
    for Usage { unit, function, bytes, records, locations, .. } in usages {
        write!(out, "{bytes:>10} {:>6} {records:>9} {locations:>10}  ", share(bytes))?;
        match function.name() {
            Some(name) => write!(out, "{}", Escaped(name))?,
            None => write!(out, "({})", function.label())?,
        }
        if let Some(member) = unit.member {
            write!(out, " in {}", Brief(member))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
