//! Gives sites their record IDs.

use rustc_hash::FxHashMap;

use super::Entry;
use crate::contract::DEFAULT_ID;

/// Where the search for unused record IDs starts.
const FIRST_SPARE_ID: u64 = DEFAULT_ID << 16;

/// Sites that share an ID but need different entries get record IDs that the module does not use.
pub(crate) struct Numbering<'a> {
    /// For each site.
    pub(crate) record_ids: Vec<u64>,
    /// In order of record ID.
    pub(crate) entries: Vec<(u64, &'a Entry)>,
}

impl<'a> Numbering<'a> {
    pub(crate) fn of(sites: impl Iterator<Item = &'a Entry> + Clone) -> Self {
        // The first site with an ID keeps it, and so do those that are like that one.
        let mut entries: Vec<_> = sites.clone().map(|entry| (entry.id, entry)).collect();
        entries.sort_by_key(|&(id, _)| id);
        entries.dedup_by_key(|&mut (id, _)| id);
        let first_with =
            |id| entries.binary_search_by_key(&id, |&(id, _)| id).ok().map(|at| entries[at].1);

        let mut spare_ids = (FIRST_SPARE_ID..).filter(|&id| first_with(id).is_none());
        let mut renamed = FxHashMap::default();
        let record_id = |entry: &'a Entry| {
            if first_with(entry.id)
                .is_some_and(|first| std::ptr::eq(first, entry) || first == entry)
            {
                return entry.id;
            }
            *renamed.entry(entry).or_insert_with(|| spare_ids.next().expect("IDs are plenty"))
        };
        let record_ids = sites.map(record_id).collect();
        entries.extend(renamed.into_iter().map(|(entry, id)| (id, entry)));
        entries.sort_by_key(|&(id, _)| id);
        Self { record_ids, entries }
    }
}
