//! The tables of megamorphic sites: one for each selector and form of case.

use std::fmt::Display;

use rustc_hash::FxHashMap;
use stackmap_patcher::{self as patcher, Batch, Operands, Probe, Table};

use super::links::{Held, Holder, Links};
use crate::events;
use crate::ids::{SiteKey, TableId};

/// A full table starts again, so that shapes which are made and dropped forever cannot fill memory.
const MOST_CASES: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Owner {
    Selector(u64),
    Site(SiteKey),
}

/// What decides which table a case belongs in.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name {
    owner: Owner,
    form: patcher::Case,
}

/// A table, and the cases that its entries came from.
struct CaseTable {
    name: Name,
    table: Table,
    cases: FxHashMap<u64, Held>,
    /// Those of the site that made it, with which a changed case is split again.
    operands: Operands,
    users: usize,
    lost_cases: u64,
}

#[derive(Default)]
pub(super) struct Tables {
    by_name: FxHashMap<Name, TableId>,
    by_id: FxHashMap<TableId, CaseTable>,
}

impl Tables {
    /// The table that a case belongs in, made if need be. The caller becomes one of its users.
    pub(super) fn acquire(
        &mut self,
        site: SiteKey,
        held: &Held,
        operands: &Operands,
    ) -> Option<TableId> {
        let (form, ..) = held.case.code.split(operands)?;
        let owner = held.case.selector.map_or(Owner::Site(site), Owner::Selector);
        let id = *self.by_name.entry(Name { owner, form }).or_insert_with_key(|name| {
            let id = TableId::unique();
            let table = CaseTable {
                table: Table::new(&name.form),
                name: name.clone(),
                cases: FxHashMap::default(),
                operands: operands.clone(),
                users: 0,
                lost_cases: 0,
            };
            self.by_id.insert(id, table);
            id
        });
        self.get(id).users += 1;
        Some(id)
    }

    pub(super) fn release(&mut self, id: TableId, links: &mut Links, batch: &mut Batch<'_>) {
        self.get(id).users -= 1;
        if self.get(id).users == 0 {
            let unused = self.by_id.remove(&id).expect("it had a user");
            self.by_name.remove(&unused.name);
            for (&key, held) in &unused.cases {
                links.remove(Holder::Entry(id, key), held);
            }
            batch.retire(unused.table);
        }
    }

    pub(super) fn probe(&self, id: TableId) -> Probe<'_> {
        let CaseTable { name, table, .. } = &self.by_id[&id];
        Probe { form: &name.form, table }
    }

    /// Adds a case, in place of any with its key. One that no longer has the table's form, because
    /// a reference in it has moved, is dropped.
    pub(super) fn insert(
        &mut self,
        id: TableId,
        mut held: Held,
        links: &mut Links,
        batch: &mut Batch<'_>,
    ) {
        held.set_counter(None);
        let this = self.get(id);
        let split = held.case.code.split(&this.operands);
        let Some((_, key, words)) = split.filter(|(form, ..)| *form == this.name.form) else {
            return self.note_lost(id, 1, "the move of a reference that its cases share");
        };
        let (in_the_way, cause) = match this.cases.get(&key) {
            Some(old) if old.is_same_as(&held) => {
                log::debug!(target: events::CACHE, "table {id} is given a case that it has already");
                return;
            }
            None if this.cases.len() >= MOST_CASES => {
                log::debug!(target: events::CACHE, "table {id} is full, and starts again");
                (this.cases.keys().copied().collect(), "its fresh start")
            }
            old => (Vec::from_iter(old.map(|_| key)), "a case with the same guards"),
        };
        self.note_lost(id, in_the_way.len(), cause);
        for key in in_the_way {
            self.remove(id, key, links, batch);
        }
        let this = self.get(id);
        batch.insert(&mut this.table, key, words);
        links.add(Holder::Entry(id, key), &held);
        this.cases.insert(key, held);
    }

    pub(super) fn remove(
        &mut self,
        id: TableId,
        key: u64,
        links: &mut Links,
        batch: &mut Batch<'_>,
    ) {
        let this = self.get(id);
        let held = this.cases.remove(&key).expect("it is linked");
        links.remove(Holder::Entry(id, key), &held);
        batch.remove(&mut this.table, key);
    }

    /// Removes the case that has the guards of `newer`, unless other sites rely on the table.
    pub(super) fn remove_twin(
        &mut self,
        id: TableId,
        newer: &Held,
        links: &mut Links,
        batch: &mut Batch<'_>,
    ) {
        let Some(key) = newer.case.code.guards.last().map(|guard| guard.value) else { return };
        let this = self.get(id);
        let is_own = matches!(this.name.owner, Owner::Site(_));
        if is_own && this.cases.get(&key).is_some_and(|old| old.has_guards_of(newer)) {
            self.remove(id, key, links, batch);
            self.note_lost(id, 1, "a case with the same guards");
        }
    }

    pub(super) fn note_lost(&mut self, id: TableId, count: usize, cause: impl Display) {
        self.get(id).lost_cases += count as u64;
        for _ in 0..count {
            log::debug!(target: events::CACHE, "table {id} loses a case to {cause}");
        }
    }

    #[inline]
    pub(super) fn lost_by(&self, ids: &[TableId]) -> u64 {
        ids.iter().map(|id| self.by_id[id].lost_cases).sum()
    }

    /// `None` if the table has lost its last user.
    pub(super) fn case(&mut self, id: TableId, key: u64) -> Option<&mut Held> {
        self.by_id.get_mut(&id)?.cases.get_mut(&key)
    }

    pub(super) fn cases(&self, id: TableId) -> impl Iterator<Item = &Held> {
        self.by_id[&id].cases.values()
    }

    pub(super) fn is_in_use(&self, id: TableId) -> bool {
        self.by_id.contains_key(&id)
    }

    fn get(&mut self, id: TableId) -> &mut CaseTable {
        self.by_id.get_mut(&id).expect("it has a user")
    }
}
