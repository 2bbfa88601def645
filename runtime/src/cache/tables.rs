//! The tables of megamorphic sites: one for each selector and form of case.

use rustc_hash::FxHashMap;
use stackmap_patcher::{self as patcher, Batch, Operands, Probe, Table};

use super::SiteKey;
use super::links::{Held, Holder, Links};

/// A full table starts again, so that shapes which are made and dropped forever cannot fill memory.
const MOST_CASES: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Owner {
    Selector(u64),
    Site(SiteKey),
}

struct Shared {
    name: (Owner, patcher::Case),
    table: Table,
    cases: FxHashMap<u64, Held>,
    /// Those of the site that made it, with which a changed case is split again.
    operands: Operands,
    users: usize,
}

#[derive(Default)]
pub(super) struct Tables {
    by_name: FxHashMap<(Owner, patcher::Case), u64>,
    by_id: FxHashMap<u64, Shared>,
    next_id: u64,
}

impl Tables {
    /// The table that a case belongs in, made if need be. The caller becomes one of its users.
    pub(super) fn acquire(
        &mut self,
        site: SiteKey,
        held: &Held,
        operands: &Operands,
    ) -> Option<u64> {
        let (form, ..) = held.case.code.split(operands)?;
        let name = (held.case.selector.map_or(Owner::Site(site), Owner::Selector), form);
        let id = *self.by_name.entry(name).or_insert_with_key(|name| {
            self.next_id += 1;
            let shared = Shared {
                table: Table::new(&name.1),
                name: name.clone(),
                cases: FxHashMap::default(),
                operands: operands.clone(),
                users: 0,
            };
            self.by_id.insert(self.next_id, shared);
            self.next_id
        });
        self.shared(id).users += 1;
        Some(id)
    }

    pub(super) fn release(&mut self, id: u64, links: &mut Links, batch: &mut Batch<'_>) {
        self.shared(id).users -= 1;
        if self.shared(id).users == 0 {
            let shared = self.by_id.remove(&id).expect("it had a user");
            self.by_name.remove(&shared.name);
            shared.cases.values().for_each(|held| links.remove(Holder::Table(id), held));
            batch.retire(shared.table);
        }
    }

    pub(super) fn probe(&self, id: u64) -> Probe<'_> {
        let shared = &self.by_id[&id];
        Probe { form: &shared.name.1, table: &shared.table }
    }

    pub(super) fn insert(&mut self, id: u64, held: Held, links: &mut Links, batch: &mut Batch<'_>) {
        let shared = self.shared(id);
        let (_, key, words) = held.case.code.split(&shared.operands).expect("`acquire` split it");
        match shared.cases.get(&key) {
            Some(old) if *old == held => return,
            Some(_) => {
                self.edit(id, links, batch, |old| old.case.code.guards != held.case.code.guards)
            }
            None if shared.cases.len() >= MOST_CASES => self.edit(id, links, batch, |_| false),
            None => {}
        }
        let shared = self.shared(id);
        batch.insert(&mut shared.table, key, words);
        links.add(Holder::Table(id), &held);
        shared.cases.insert(key, held);
    }

    pub(super) fn cases(&mut self, id: u64) -> impl Iterator<Item = &mut Held> {
        self.shared(id).cases.values_mut()
    }

    /// Keeps the cases that `keep` returns true for, as it leaves them.
    pub(super) fn edit(
        &mut self,
        id: u64,
        links: &mut Links,
        batch: &mut Batch<'_>,
        mut keep: impl FnMut(&mut Held) -> bool,
    ) {
        let Some(shared) = self.by_id.get_mut(&id) else { return };
        let mut entries = Vec::with_capacity(shared.cases.len());
        for (_, mut held) in std::mem::take(&mut shared.cases) {
            // A moved reference in the form, or two keys that became one, cannot stay.
            let split = keep(&mut held).then(|| held.case.code.split(&shared.operands)).flatten();
            match split
                .filter(|(form, key, _)| *form == shared.name.1 && !shared.cases.contains_key(key))
            {
                Some((_, key, words)) => {
                    entries.push((key, words));
                    shared.cases.insert(key, held);
                }
                None => links.remove(Holder::Table(id), &held),
            }
        }
        batch.replace(&mut shared.table, &entries);
    }

    fn shared(&mut self, id: u64) -> &mut Shared {
        self.by_id.get_mut(&id).expect("it has a user")
    }
}
