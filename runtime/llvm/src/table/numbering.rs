//! Gives sites their record IDs.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Entry;
use crate::contract::DEFAULT_ID;

/// Where the search for unused record IDs starts.
const FIRST_SPARE_ID: u64 = DEFAULT_ID << 16;

/// Sites that share an ID but need different entries get record IDs that the module does not use.
pub(crate) struct Numbering<'a> {
    /// For each site.
    pub(crate) record_ids: Vec<u64>,
    pub(crate) entries: BTreeMap<u64, &'a Entry>,
}

impl<'a> Numbering<'a> {
    pub(crate) fn of(sites: impl Iterator<Item = &'a Entry> + Clone) -> Self {
        let front_end_ids: FxHashSet<_> = sites.clone().map(|entry| entry.id).collect();
        let mut spare_ids = (FIRST_SPARE_ID..).filter(|id| !front_end_ids.contains(id));
        let mut entries = BTreeMap::new();
        let mut known =
            FxHashMap::with_capacity_and_hasher(front_end_ids.len(), Default::default());
        let mut fresh_id = |entry: &'a Entry| {
            let is_taken = entries.contains_key(&entry.id);
            let id = if is_taken { spare_ids.next().expect("IDs are plenty") } else { entry.id };
            entries.insert(id, entry);
            id
        };
        let record_ids =
            sites.map(|entry| *known.entry(entry).or_insert_with(|| fresh_id(entry))).collect();
        Self { record_ids, entries }
    }
}
