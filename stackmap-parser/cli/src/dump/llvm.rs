//! The output of `llvm-readobj --stackmap`. Like it, this applies no relocations, prints constants
//! unsigned and leaves out a register's bit offset.

use std::io::{self, Write};

use stackmap_parser::{LocationKind, Record, StackSize, Table};

pub fn write(out: &mut impl Write, table: &Table<'_>) -> io::Result<()> {
    writeln!(out, "LLVM StackMap Version: 3")?;
    writeln!(out, "Num Functions: {}", table.functions().len())?;
    for function in table.functions() {
        let stack_size = match function.stack_size() {
            StackSize::Fixed(bytes) => bytes,
            StackSize::Dynamic => u64::MAX,
        };
        writeln!(
            out,
            "  Function address: {}, stack size: {stack_size}, callsite record count: {}",
            function.address(),
            function.records().len()
        )?;
    }
    writeln!(out, "Num Constants: {}", table.constants().len())?;
    for (number, constant) in (1u64..).zip(table.constants()) {
        writeln!(out, "  #{number}: {}", constant.cast_unsigned())?;
    }
    writeln!(out, "Num Records: {}", table.records().len())?;
    table.records().try_for_each(|record| write_record(out, &record))
}

fn write_record(out: &mut impl Write, record: &Record<'_>) -> io::Result<()> {
    writeln!(out, "  Record ID: {}, instruction offset: {}", record.id(), record.offset())?;
    writeln!(out, "    {} locations:", record.locations().len())?;
    for (index, location) in record.locations().enumerate() {
        write!(out, "      #{}: ", index + 1)?;
        match location.kind {
            LocationKind::Register { register, .. } => write!(out, "Register R#{register}"),
            LocationKind::Direct { register, offset } => {
                write!(out, "Direct R#{register} + {offset}")
            }
            LocationKind::Indirect { register, offset } => {
                write!(out, "Indirect [R#{register} + {offset}]")
            }
            LocationKind::Constant(value) => match record.pool_index(index) {
                Some(slot) => write!(out, "ConstantIndex #{slot} ({})", value.cast_unsigned()),
                None => write!(out, "Constant {}", value as u32),
            },
        }?;
        writeln!(out, ", size: {}", location.size)?;
    }
    write!(out, "    {} live-outs: [ ", record.live_outs().len())?;
    for live_out in record.live_outs() {
        write!(out, "R#{} ({}-bytes) ", live_out.register, live_out.size)?;
    }
    writeln!(out, "]")
}
