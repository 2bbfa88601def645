//! The dump for programs. `docs/inspector.md` defines the format.

#![expect(non_camel_case_types, reason = "`object!` names each field's type after the field")]

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use stackmap_parser::sites::Entry;
use stackmap_parser::{Location, LocationKind, StackSize, Statepoint};

use super::words;
use crate::model::{Function, Program, Site, Table, Unit};
use crate::target::Target;
use crate::{names, registers};

const FORMAT: u32 = 1;

/// Serializes its fields in order, without building a tree of values.
macro_rules! object {
    ($($key:ident: $value:expr),* $(,)?) => {{
        #[derive(Serialize)]
        struct Object<$($key),*> { $($key: $key),* }
        Object { $($key: $value),* }
    }};
}

/// An array whose items are made as they are written.
struct Array<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Array<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

pub fn write(out: &mut impl Write, program: &Program<'_>) -> io::Result<()> {
    let target = program.target;
    let tables = program
        .units
        .iter()
        .flat_map(|unit| unit.tables.iter().map(move |found| table(target, unit, found)));
    let document =
        object! { format: FORMAT, architecture: target.to_string(), tables: Array(tables) };
    document.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, TerminalSafe))?;
    writeln!(out)
}

fn table(target: Target, unit: &Unit<'_>, table: &Table<'_>) -> impl Serialize {
    object! {
        member: unit.member.map(String::from_utf8_lossy),
        constants: Array(table.stored.constants().map(|constant| constant.to_string())),
        functions: Array(table.functions.iter().map(move |found| function(target, found))),
    }
}

fn function(target: Target, function: &Function<'_>) -> impl Serialize {
    let section = function.definition.and_then(|definition| definition.section());
    let start = function.address.ok();
    object! {
        symbol: function.symbol.map(String::from_utf8_lossy),
        demangled: function.demangled.as_deref(),
        address: start.map(hex),
        unresolved: function.address.err().map(|reason| reason.to_string()),
        section: section.map(String::from_utf8_lossy),
        stack_size: match function.stack_size {
            StackSize::Fixed(bytes) => Some(bytes.to_string()),
            StackSize::Dynamic => None,
        },
        records: Array(function.sites.iter().map(move |site| record(target, start, site))),
    }
}

fn record(target: Target, function_start: Option<u64>, site: &Site<'_>) -> impl Serialize {
    let record = site.record;
    let live_outs = record.live_outs().map(move |live| {
        let name = registers::name(target, live.register, live.size.into());
        object! { register: live.register, register_name: name, size: live.size }
    });
    object! {
        id: record.id().to_string(),
        offset: record.offset(),
        address: function_start.map(|start| hex(start.wrapping_add(record.offset().into()))),
        overflow: record.is_overflow(),
        locations: locations(target, record.locations()),
        live_outs: Array(live_outs),
        statepoint: site.statepoint().map(|found| statepoint(target, found)),
        site: site.entry.map(entry),
    }
}

fn statepoint(target: Target, statepoint: Statepoint<'_>) -> impl Serialize {
    let pairs = statepoint.pairs().map(move |pair| {
        object! { base: location(target, pair.base), derived: location(target, pair.derived) }
    });
    object! {
        convention: statepoint.convention(),
        flags: statepoint.flags().to_string(),
        deopt_values: locations(target, statepoint.deopt_values()),
        pairs: Array(pairs),
        allocas: locations(target, statepoint.allocas()),
    }
}

/// Leaves out the entry's lists, which would be repeated for every record with its ID.
fn entry(entry: Entry<'_>) -> impl Serialize {
    object! {
        id: entry.id().to_string(),
        kind: words::kind(entry.kind()),
        size: entry.size(),
        role: words::role(entry.role()),
        convention: words::convention(entry.convention()),
        has_deopt_state: entry.has_deopt_state(),
        result: entry.result().map(words::value_type),
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum JsonLocation {
    Register { size: u16, register: u16, register_name: String, bit_offset: u32 },
    Direct { size: u16, register: u16, register_name: String, offset: i32 },
    Indirect { size: u16, register: u16, register_name: String, offset: i32 },
    Constant { size: u16, value: String },
}

fn locations(target: Target, all: impl Iterator<Item = Location> + Clone) -> impl Serialize {
    Array(all.map(move |found| location(target, found)))
}

fn location(target: Target, Location { size, kind }: Location) -> JsonLocation {
    match kind {
        LocationKind::Register { register, bit_offset } => {
            let register_name = registers::part_name(target, register, size, bit_offset);
            JsonLocation::Register { size, register, register_name, bit_offset }
        }
        LocationKind::Direct { register, offset } => {
            let register_name = registers::base_name(target, register);
            JsonLocation::Direct { size, register, register_name, offset }
        }
        LocationKind::Indirect { register, offset } => {
            let register_name = registers::base_name(target, register);
            JsonLocation::Indirect { size, register, register_name, offset }
        }
        LocationKind::Constant(value) => JsonLocation::Constant { size, value: value.to_string() },
    }
}

fn hex(address: u64) -> String {
    format!("{address:#x}")
}

/// Also escapes the control characters that JSON allows in a string.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W>(&mut self, out: &mut W, mut text: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        while let Some((at, control)) = text.char_indices().find(|&(_, c)| names::is_control(c)) {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(control))?;
            text = &text[at + control.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}
