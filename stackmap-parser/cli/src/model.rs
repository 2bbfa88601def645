//! What the commands see: the same shape for a bare section, a file and an archive.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use stackmap_parser::file::{Definition, Format, ObjectFile, Unresolved};
use stackmap_parser::sites::{Entry, SiteKind, SiteTable};
use stackmap_parser::{Record, StackSize, Statepoint};

use crate::input::{Contents, Input};
use crate::names::{self, Brief};
use crate::target::Target;

pub struct Program<'a> {
    pub target: Target,
    pub units: Vec<Unit<'a>>,
}

/// One file, archive member or bare section.
pub struct Unit<'a> {
    pub member: Option<&'a [u8]>,
    pub file: Option<&'a ObjectFile<'a>>,
    pub section_size: usize,
    pub tables: Vec<Table<'a>>,
}

pub struct Table<'a> {
    pub stored: stackmap_parser::Table<'a>,
    pub has_site_table: bool,
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub symbol: Option<&'a [u8]>,
    /// The name in the source language, where it is not the symbol.
    pub demangled: Option<String>,
    pub address: Result<u64, NoAddress>,
    pub definition: Option<Definition<'a>>,
    pub stack_size: StackSize,
    pub sites: Vec<Site<'a>>,
}

#[derive(Clone, Copy)]
pub enum NoAddress {
    InFile(Unresolved),
    /// A bare section comes without the relocations that would fill in the field.
    Unrelocated,
}

impl fmt::Display for NoAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InFile(reason) => reason.fmt(f),
            Self::Unrelocated => f.write_str("the section has not been relocated"),
        }
    }
}

pub struct Site<'a> {
    pub record: Record<'a>,
    pub entry: Option<Entry<'a>>,
    /// The nearest earlier offset at which an instruction is known to start.
    pub previous_offset: u32,
}

impl<'a> Program<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        let units = match &input.contents {
            Contents::Raw { section, size } => {
                let tables = section.tables().map(|table| {
                    let functions = table.functions().map(|function| (function, None));
                    Table::new(table, None, functions, None)
                });
                let tables = tables.collect();
                vec![Unit { member: None, file: None, section_size: *size, tables }]
            }
            Contents::Objects(objects) => {
                objects.iter().map(|object| Unit::new(object.member, &object.file)).collect()
            }
        };
        Self { target: input.target, units }
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table<'a>> {
        self.units.iter().flat_map(|unit| &unit.tables)
    }
}

impl<'a> Unit<'a> {
    fn new(member: Option<&'a [u8]>, file: &'a ObjectFile<'a>) -> Self {
        let tables = file.tables().map(|table| {
            let functions = table.functions().map(|(function, found)| (function, Some(found)));
            Table::new(table.stored(), table.site_table(), functions, Some(file.format()))
        });
        let section_size = file.stack_map_size();
        Self { member, file: Some(file), section_size, tables: tables.collect() }
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function<'a>> {
        self.tables.iter().flat_map(|table| &table.functions)
    }
}

impl<'a> Table<'a> {
    fn new(
        stored: stackmap_parser::Table<'a>,
        site_table: Option<SiteTable<'a>>,
        functions: impl Iterator<Item = (stackmap_parser::Function<'a>, Option<Definition<'a>>)>,
        format: Option<Format>,
    ) -> Self {
        let entries = site_table.iter().flat_map(SiteTable::entries);
        let entries = entries.map(|entry| (entry.record_id(), entry)).collect();
        let functions = functions.map(|(function, definition)| {
            let symbol = definition.and_then(|definition| definition.name());
            Function {
                symbol,
                demangled: symbol.and_then(|symbol| names::demangle(symbol, format)),
                address: match (definition, function.address()) {
                    (Some(definition), _) => definition.address().map_err(NoAddress::InFile),
                    (None, 0) => Err(NoAddress::Unrelocated),
                    (None, address) => Ok(address),
                },
                definition,
                stack_size: function.stack_size(),
                sites: sites(function, &entries),
            }
        });
        Self { stored, has_site_table: site_table.is_some(), functions: functions.collect() }
    }
}

fn sites<'a>(
    function: stackmap_parser::Function<'a>,
    entries: &HashMap<u64, Entry<'a>>,
) -> Vec<Site<'a>> {
    let (mut previous_offset, mut offset) = (0, 0);
    let sites = function.records().map(|record| {
        if record.offset() != offset {
            (previous_offset, offset) = (offset, record.offset());
        }
        Site { record, entry: entries.get(&record.id()).copied(), previous_offset }
    });
    sites.collect()
}

impl<'a> Function<'a> {
    pub fn code(&self) -> Option<&'a [u8]> {
        self.definition?.code()
    }

    /// The name for people, if there is any.
    pub fn name(&self) -> Option<&[u8]> {
        self.demangled.as_ref().map(String::as_bytes).or(self.symbol)
    }

    /// Identifies the function within a line.
    pub fn label(&self) -> Label<'_> {
        Label(self)
    }
}

pub struct Label<'a>(&'a Function<'a>);

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.name(), self.0.address) {
            (Some(name), _) => write!(f, "`{}`", Brief(name)),
            (None, Ok(address)) => write!(f, "the function at {address:#x}"),
            (None, Err(_)) => f.write_str("an unnamed function"),
        }
    }
}

impl<'a> Site<'a> {
    /// The ID that the front end knows the site by.
    pub fn id(&self) -> u64 {
        self.entry.map_or(self.record.id(), |entry| entry.id())
    }

    pub fn kind(&self) -> Option<SiteKind> {
        self.entry.map(|entry| entry.kind())
    }

    /// The reserved bytes, as offsets in the function. Without a site table none are known.
    pub fn reserved(&self) -> Range<i64> {
        let offset = i64::from(self.record.offset());
        let size = self.entry.map_or(0, |entry| i64::from(entry.size()));
        match self.kind() {
            Some(SiteKind::Statepoint) => offset - size..offset,
            _ => offset..offset + size,
        }
    }

    /// The record as a statepoint, if the site table says it is one or, without one, it could be.
    pub fn statepoint(&self) -> Option<Statepoint<'a>> {
        const MAX_CONVENTION: u32 = 1023;
        const ALL_FLAGS: u64 = 3;
        let statepoint = self.record.statepoint().ok()?;
        let is_statepoint = match self.kind() {
            Some(kind) => kind == SiteKind::Statepoint,
            None => {
                statepoint.convention() <= MAX_CONVENTION
                    && statepoint.flags() <= ALL_FLAGS
                    && self.record.live_outs().len() == 0
            }
        };
        is_statepoint.then_some(statepoint)
    }
}
