//! Builds the site table, whose format is in docs/site-table.md.

mod note;
mod numbering;
mod scan;

pub(crate) use note::{Note, attach};
pub(crate) use numbering::Numbering;
pub(crate) use scan::scan;

use std::collections::BTreeMap;

use stackmap_parser::sites::{Convention, Role, SiteKind, ValueType};

/// Everything that the table says of a site. Sites that agree on it share an entry.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub(crate) id: u64,
    pub(crate) size: u32,
    pub(crate) target: Option<u32>,
    pub(crate) kind: SiteKind,
    pub(crate) role: Role,
    pub(crate) convention: Convention,
    pub(crate) has_state: bool,
    pub(crate) catches: bool,
    pub(crate) defers_interrupts: bool,
    pub(crate) result: Option<ValueType>,
    pub(crate) arguments: Vec<ValueType>,
    pub(crate) values: Vec<ValueType>,
    pub(crate) allocas: Vec<u32>,
    pub(crate) name: String,
}

impl Entry {
    /// Of a site that has no bytes, arguments, values or result.
    pub(crate) fn new(id: u64, kind: SiteKind, role: Role) -> Self {
        Self {
            id,
            size: 0,
            target: None,
            kind,
            role,
            convention: Convention::C,
            has_state: false,
            catches: false,
            defers_interrupts: false,
            result: None,
            arguments: Vec::new(),
            values: Vec::new(),
            allocas: Vec::new(),
            name: String::new(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Table {
    /// By the ID in their records.
    pub(crate) entries: BTreeMap<u64, Entry>,
    /// The most values that one stackmap or patchpoint wants in registers.
    pub(crate) register_pressure: usize,
}
