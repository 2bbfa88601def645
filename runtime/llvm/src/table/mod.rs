//! Builds the site table, whose format is in docs/site-table.md.

mod note;
mod scan;

pub(crate) use note::attach;
pub(crate) use scan::scan;

use std::collections::BTreeMap;

use stackmap_parser::sites::{Convention, Role, SiteKind, ValueType};

/// Everything that the table says of a site. Sites that agree on it share an entry.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub(crate) id: u64,
    pub(crate) size: u32,
    target: Option<u32>,
    pub(crate) kind: SiteKind,
    role: Role,
    pub(crate) convention: Convention,
    has_state: bool,
    catches: bool,
    defers_interrupts: bool,
    pub(crate) result: Option<ValueType>,
    pub(crate) arguments: Vec<ValueType>,
    pub(crate) values: Vec<ValueType>,
    pub(crate) allocas: Vec<u32>,
    name: String,
}

#[derive(Default)]
pub(crate) struct Table {
    /// By the ID in their records.
    pub(crate) entries: BTreeMap<u64, Entry>,
    /// The most values that one stackmap or patchpoint wants in registers.
    pub(crate) register_pressure: usize,
}
