//! The dump for people.

use std::io::{self, Write};

use stackmap_parser::sites::{Convention, Entry, Role};
use stackmap_parser::{Location, LocationKind, StackSize, Statepoint};

use super::{disassembly, words};
use crate::arguments::DumpOptions;
use crate::model::{Function, Program, Site, Table, Unit};
use crate::names::{Brief, Counted, Escaped};
use crate::registers;
use crate::target::Target;

pub fn write(out: &mut impl Write, program: &Program<'_>, options: &DumpOptions) -> io::Result<()> {
    let mut printer = Printer { out, target: program.target, disassemble: options.disassemble };
    writeln!(printer.out, "{}, {}", program.target, Counted(program.tables().count(), "table"))?;
    let tables = program.units.iter().flat_map(|unit| unit.tables.iter().map(move |t| (unit, t)));
    for (index, (unit, table)) in tables.enumerate() {
        if !table.functions.is_empty() || !options.has_filter() {
            printer.table(index, unit, table)?;
        }
    }
    Ok(())
}

struct Printer<'a, W> {
    out: &'a mut W,
    target: Target,
    disassemble: bool,
}

impl<W: Write> Printer<'_, W> {
    fn table(&mut self, index: usize, unit: &Unit<'_>, table: &Table<'_>) -> io::Result<()> {
        write!(self.out, "\ntable {index}")?;
        if let Some(member) = unit.member {
            write!(self.out, " in {}", Brief(member))?;
        }
        writeln!(
            self.out,
            ": {}, {}, {} site table",
            Counted(table.stored.functions().len(), "function"),
            Counted(table.stored.records().len(), "record"),
            if table.has_site_table { "with a" } else { "no" },
        )?;
        let is_object = unit.file.is_some_and(|file| !file.is_linked());
        table.functions.iter().try_for_each(|function| self.function(function, is_object))
    }

    fn function(&mut self, function: &Function<'_>, is_object: bool) -> io::Result<()> {
        write!(self.out, "\nfunction {}", Escaped(function.name().unwrap_or(b"(unnamed)")))?;
        match function.address {
            Ok(address) => write!(self.out, " at {address:#x}")?,
            Err(reason) => write!(self.out, " at an unresolved address ({reason})")?,
        }
        if let Some(section) = function.definition.filter(|_| is_object).and_then(|d| d.section()) {
            write!(self.out, " in {}", Escaped(section))?;
        }
        match function.stack_size {
            StackSize::Fixed(bytes) => writeln!(self.out, ", stack size {bytes}")?,
            StackSize::Dynamic => writeln!(self.out, ", stack size dynamic")?,
        }
        function.sites.iter().try_for_each(|site| self.site(function, site))
    }

    fn site(&mut self, function: &Function<'_>, site: &Site<'_>) -> io::Result<()> {
        let (record, statepoint) = (site.record, site.statepoint());
        let kind = site.kind().map_or("record", words::kind);
        write!(self.out, "  {kind} {} at +{:#x}", site.id(), record.offset())?;
        if let Ok(address) = function.address {
            write!(self.out, " ({:#x})", address.wrapping_add(record.offset().into()))?;
        }
        match site.entry {
            Some(entry) => self.entry(&entry)?,
            None if record.is_overflow() => write!(self.out, ", overflowed: it lost its values")?,
            None if statepoint.is_some() => write!(self.out, ", laid out like a statepoint")?,
            None => {}
        }
        writeln!(self.out)?;

        match statepoint {
            Some(statepoint) => self.statepoint(site, &statepoint)?,
            None => self.values(record.locations(), value_labels(site))?,
        }
        let live_outs: Vec<_> = record
            .live_outs()
            .map(|live| registers::name(self.target, live.register, live.size.into()))
            .collect();
        if !live_outs.is_empty() {
            writeln!(self.out, "    live-outs: {}", live_outs.join(" "))?;
        }
        if self.disassemble {
            disassembly::write(self.out, self.target, function, site)?;
        }
        Ok(())
    }

    fn entry(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        write!(self.out, ", {}", Counted(entry.size() as usize, "byte"))?;
        if entry.convention() != Convention::C {
            write!(self.out, ", {}", words::convention(entry.convention()))?;
        }
        if entry.role() != Role::Plain {
            write!(self.out, ", {}", words::role(entry.role()).replace('_', " "))?;
        }
        if !entry.name().is_empty() {
            let link = if entry.role() == Role::RuntimeCall { " to" } else { "," };
            write!(self.out, "{link} {}", Brief(entry.name().as_bytes()))?;
        }
        if entry.catches() {
            write!(self.out, ", catches")?;
        }
        if entry.record_id() != entry.id() {
            write!(self.out, ", record ID {}", entry.record_id())?;
        }
        Ok(())
    }

    fn statepoint(&mut self, site: &Site<'_>, statepoint: &Statepoint<'_>) -> io::Result<()> {
        let (convention, flags) = (statepoint.convention(), statepoint.flags());
        writeln!(self.out, "    convention {convention}, flags {flags}")?;
        let types = site.entry.into_iter().flat_map(|entry| entry.values());
        let mut types = types.map(words::value_type);
        let labels = (0..).map(|index| typed(format!("deopt {index}"), types.next()));
        self.values(statepoint.deopt_values(), labels)?;
        for pair in statepoint.pairs() {
            let constant = if pair.is_constant() { "constant " } else { "" };
            write!(self.out, "    {constant}root: {}", self.location(pair.derived))?;
            if pair.base != pair.derived {
                write!(self.out, ", derived from {}", self.location(pair.base))?;
            }
            writeln!(self.out)?;
        }
        for alloca in statepoint.allocas() {
            writeln!(self.out, "    gc alloca: {}", self.location(alloca))?;
        }
        Ok(())
    }

    fn values(
        &mut self,
        locations: impl Iterator<Item = Location>,
        labels: impl Iterator<Item = String>,
    ) -> io::Result<()> {
        locations.zip(labels).try_for_each(|(location, label)| {
            let size = Counted(location.size.into(), "byte");
            writeln!(self.out, "    {label}: {}, {size}", self.location(location))
        })
    }

    fn location(&self, location: Location) -> String {
        let address = |register, offset: i32| {
            let sign = if offset < 0 { '-' } else { '+' };
            let base = registers::base_name(self.target, register);
            format!("{base} {sign} {}", offset.unsigned_abs())
        };
        match location.kind {
            LocationKind::Register { register, bit_offset } => {
                registers::part_name(self.target, register, location.size, bit_offset)
            }
            LocationKind::Direct { register, offset } => address(register, offset),
            LocationKind::Indirect { register, offset } => {
                format!("[{}]", address(register, offset))
            }
            LocationKind::Constant(value @ -0xffff..=0xffff) => value.to_string(),
            LocationKind::Constant(value) => format!("{value} ({value:#x})"),
        }
    }
}

/// An `anyregcc` patchpoint records its result and arguments ahead of its live values.
fn value_labels(site: &Site<'_>) -> impl Iterator<Item = String> {
    let any_reg = site.entry.filter(|entry| entry.convention() == Convention::AnyReg);
    let result = any_reg.and_then(|entry| entry.result()).map(|of| ("result".to_owned(), of));
    let arguments = any_reg.into_iter().flat_map(|entry| entry.arguments()).enumerate();
    let arguments = arguments.map(|(index, of)| (format!("argument {index}"), of));
    let leading = result.into_iter().chain(arguments);
    let mut types = site.entry.into_iter().flat_map(|entry| entry.values()).map(words::value_type);
    let values = (0..).map(move |index| typed(format!("value {index}"), types.next()));
    leading.map(|(label, of)| typed(label, Some(words::value_type(of)))).chain(values)
}

fn typed(label: String, value_type: Option<&str>) -> String {
    match value_type {
        Some(value_type) => format!("{label} ({value_type})"),
        None => label,
    }
}
