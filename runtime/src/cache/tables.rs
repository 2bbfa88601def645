//! The tables of megamorphic sites: one for each selector and form of case.

use rustc_hash::FxHashMap;
use stackmap_patcher::{self as patcher, Batch, Operands, Probe, Table};

use super::links::{Held, Holder, Links};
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
            unused.cases.values().for_each(|held| links.remove(Holder::Table(id), held));
            batch.retire(unused.table);
        }
    }

    pub(super) fn probe(&self, id: TableId) -> Probe<'_> {
        let CaseTable { name, table, .. } = &self.by_id[&id];
        Probe { form: &name.form, table }
    }

    pub(super) fn insert(
        &mut self,
        id: TableId,
        held: Held,
        links: &mut Links,
        batch: &mut Batch<'_>,
    ) {
        let this = self.get(id);
        let (_, key, words) = held.case.code.split(&this.operands).expect("`acquire` split it");
        match this.cases.get(&key) {
            Some(old) if *old == held => return,
            Some(_) => self.edit(id, links, batch, |old| !old.has_guards_of(&held)),
            None if this.cases.len() >= MOST_CASES => self.edit(id, links, batch, |_| false),
            None => {}
        }
        let this = self.get(id);
        batch.insert(&mut this.table, key, words);
        links.add(Holder::Table(id), &held);
        this.cases.insert(key, held);
    }

    pub(super) fn cases(&mut self, id: TableId) -> impl Iterator<Item = &mut Held> {
        self.get(id).cases.values_mut()
    }

    /// Keeps the cases that `keep` returns true for, as it leaves them.
    pub(super) fn edit(
        &mut self,
        id: TableId,
        links: &mut Links,
        batch: &mut Batch<'_>,
        mut keep: impl FnMut(&mut Held) -> bool,
    ) {
        let Some(this) = self.by_id.get_mut(&id) else { return };
        let mut entries = Vec::with_capacity(this.cases.len());
        for (_, mut held) in std::mem::take(&mut this.cases) {
            let is_kept = keep(&mut held);
            // A moved reference in the form, or two keys that became one, cannot stay.
            let split = held.case.code.split(&this.operands);
            let split = split
                .filter(|(form, key, _)| *form == this.name.form && !this.cases.contains_key(key));
            match split {
                Some((_, key, words)) if is_kept => {
                    entries.push((key, words));
                    this.cases.insert(key, held);
                }
                _ => links.remove(Holder::Table(id), &held),
            }
        }
        batch.replace(&mut this.table, &entries);
    }

    fn get(&mut self, id: TableId) -> &mut CaseTable {
        self.by_id.get_mut(&id).expect("it has a user")
    }
}
