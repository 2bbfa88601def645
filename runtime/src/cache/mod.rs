//! Inline caches: how cases come and go.
//!
//! Invariants: everything here is under the writer lock. A site's code always does what its
//! [`Cache`] says, so a change that cannot be installed is undone. Every installed case is linked
//! to each [`Key`] that it depends on.

mod case;
mod checked;
mod feedback;
mod groups;
mod installer;
mod links;
mod sizing;
mod state;
mod steps;
mod tables;
mod typing;

use std::sync::Arc;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::{self as patcher, Batch};

use crate::error::{Error, Result, bail, error};
use crate::ids::{ModuleId, SiteIndex, SiteKey};
use crate::image::Profiler;
use crate::module::EmptyCache;
pub use case::Case;
pub use feedback::CachedCase;
pub(crate) use groups::Group;
pub use groups::{Collection, Fate, Strength};
use installer::Installer;
pub(crate) use links::{Held, Key};
use links::{Holder, MOST_KEYS};
pub use state::CacheState;
pub(crate) use state::{Cache, Contents, MOST_CASES};
pub use steps::{Steps, Term};
pub(crate) use typing::Signature;

pub(crate) struct Caches {
    by_module: FxHashMap<ModuleId, Box<[Option<Cache>]>>,
    installer: Installer,
    polymorphic_limit: usize,
    /// The parameters of each runtime function and lazy stub, by its address.
    pub(crate) listed: FxHashMap<usize, Box<[ValueType]>>,
}

impl Caches {
    pub(crate) fn new(polymorphic_limit: usize, profiler: Option<Arc<Profiler>>) -> Self {
        let installer = Installer::new(profiler);
        Self {
            by_module: FxHashMap::default(),
            installer,
            polymorphic_limit,
            listed: FxHashMap::default(),
        }
    }

    /// Takes over the prepared sites of a module.
    pub(crate) fn add_module(
        &mut self,
        module: ModuleId,
        sites: Vec<Option<EmptyCache>>,
        batch: &mut Batch<'_>,
    ) {
        let mut caches = Vec::with_capacity(sites.len());
        for (position, site) in sites.into_iter().enumerate() {
            let key = SiteKey { module, index: SiteIndex::new(position) };
            let mut cache = site.map(|site| Cache::new(key, site));
            if let Some(cache) = cache.as_mut().filter(|cache| cache.original.is_some()) {
                self.installer.install_or_close(cache, batch);
            }
            caches.push(cache);
        }
        self.by_module.insert(module, caches.into());
    }

    /// Drops the caches of a module that no thread is in.
    pub(crate) fn remove_module(&mut self, module: ModuleId, batch: &mut Batch<'_>) {
        let caches = self.by_module.remove(&module).unwrap_or_default();
        for mut cache in caches.into_iter().flatten() {
            self.installer.empty(&mut cache, batch);
            self.installer.displaced.remove(&cache.key);
        }
    }

    #[inline]
    fn parts(&mut self, site: SiteKey) -> Result<(&mut Cache, &mut Installer)> {
        let caches = self
            .by_module
            .get_mut(&site.module)
            .ok_or_else(|| error!(Invalidated, "its code has been unloaded"))?;
        match &mut caches[site.index.position()] {
            Some(cache) => Ok((cache, &mut self.installer)),
            None => bail!(DoesNotFit, "it is not a patchpoint or statepoint with room for a cache"),
        }
    }

    pub(crate) fn get(&mut self, site: SiteKey) -> Result<&mut Cache> {
        self.parts(site).map(|(cache, _)| cache)
    }

    /// What the VM has said of the parameters of the function that a case calls.
    pub(crate) fn listed_for(&self, case: &Case) -> Option<&[ValueType]> {
        Some(self.listed.get(&case.code.callee()?)?)
    }

    /// With those of the tables that it probes.
    pub(crate) fn lost_cases(&mut self, site: SiteKey) -> Result<u64> {
        let (cache, installer) = self.parts(site)?;
        Ok(cache.lost_cases + installer.tables.lost_by(&cache.contents.tables))
    }

    #[inline]
    pub(crate) fn add(
        &mut self,
        site: SiteKey,
        held: Held,
        batch: &mut Batch<'_>,
    ) -> Result<CacheState> {
        let limit = self.polymorphic_limit;
        let (cache, installer) = self.parts(site)?;
        if let Some(defect) = held.case.defect {
            bail!(BadCase, "{defect}");
        }
        held.case.code.check(cache.patch.operands()).map_err(Error::from_patcher)?;
        if cache.contents.bytes.is_some() {
            bail!(BadCase, "it runs the VM's own bytes; reset it before adding a case");
        }
        if cache.is_backing_off() {
            cache.note_dropped_case("the site is backing off");
            cache.wait_one_miss();
            return Ok(CacheState::BackingOff);
        }
        let Contents { cases, tables, .. } = &cache.contents;
        let same_guards = cases.iter().position(|old| old.has_guards_of(&held));
        let has_room = cases.len() < limit && tables.is_empty();
        match same_guards {
            Some(position) => installer.replace_case(cache, position, held, batch)?,
            None if has_room || !held.is_guarded() => installer.add_case(cache, held, batch)?,
            None => installer.add_to_table(cache, held, batch)?,
        }
        Ok(cache.note_state())
    }

    /// Replaces all that a site does, with no check of the new contents.
    pub(crate) fn replace(
        &mut self,
        site: SiteKey,
        contents: Contents,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        let (cache, installer) = self.parts(site)?;
        installer.replace_contents(cache, contents, batch)?;
        cache.end_back_off();
        cache.note_state();
        Ok(())
    }

    #[inline]
    pub(crate) fn reset(&mut self, site: SiteKey, batch: &mut Batch<'_>) -> Result<()> {
        let (cache, installer) = self.parts(site)?;
        installer.empty(cache, batch);
        installer.install_or_close(cache, batch);
        cache.end_back_off();
        cache.note_state();
        Ok(())
    }

    /// Removes every case that depends on `key`. Returns whether there was any.
    pub(crate) fn clear(&mut self, key: Key, batch: &mut Batch<'_>) -> bool {
        self.edit(&[key], batch, |held| held.keys().all(|other| other != key))
    }

    /// The references of cases that are in these groups, some more than once.
    pub(crate) fn references(&mut self, groups: &[Group]) -> Vec<(u64, Group)> {
        let mut references = Vec::new();
        for &group in groups {
            let mut add = |held: &mut Held| {
                references.extend(held.references_in(group).map(|it| (it, group)))
            };
            for holder in self.installer.links.holders(Key::Heap(group)) {
                match holder {
                    Holder::Entry(id, key) => {
                        add(self.installer.tables.case(id, key).expect("it is linked"))
                    }
                    Holder::Site(site) => {
                        let (cache, _) = self.parts(site).expect("it is linked");
                        cache.contents.cases.iter_mut().for_each(&mut add);
                    }
                }
            }
        }
        references
    }

    pub(crate) fn update_references(
        &mut self,
        groups: &[Group],
        changes: &FxHashMap<u64, Fate>,
        batch: &mut Batch<'_>,
    ) {
        let keys = Vec::from_iter(groups.iter().copied().map(Key::Heap));
        self.edit(&keys, batch, |held| held.update(groups, changes));
    }

    /// In each holder of one of the keys, keeps the cases that `keep` returns true for, as it leaves
    /// them. Events give the first key as the cause.
    fn edit(
        &mut self,
        keys: &[Key],
        batch: &mut Batch<'_>,
        mut keep: impl FnMut(&mut Held) -> bool,
    ) -> bool {
        let mut holders =
            Vec::from_iter(keys.iter().flat_map(|&key| self.installer.links.holders(key)));
        holders.sort();
        holders.dedup();
        let key = keys[0];
        let mut changed_entries = Vec::new();
        for &holder in &holders {
            match holder {
                Holder::Site(site) => self.edit_site(site, key, batch, &mut keep),
                Holder::Entry(id, entry) => {
                    let Installer { tables, links, .. } = &mut self.installer;
                    let Some(before) = tables.case(id, entry) else { continue };
                    let mut after = before.clone();
                    let is_kept = keep(&mut after);
                    if is_kept && after == *before {
                        continue;
                    }
                    tables.remove(id, entry, links, batch);
                    if is_kept {
                        changed_entries.push((id, after));
                    } else {
                        tables.note_lost(id, 1, key);
                    }
                }
            }
        }
        // Only now, since one case's new key may be another's old one.
        let Installer { tables, links, .. } = &mut self.installer;
        for (id, held) in changed_entries {
            if tables.is_in_use(id) {
                tables.insert(id, held, links, batch);
            }
        }
        !holders.is_empty()
    }

    fn edit_site(
        &mut self,
        site: SiteKey,
        key: Key,
        batch: &mut Batch<'_>,
        mut keep: impl FnMut(&mut Held) -> bool,
    ) {
        let (cache, installer) = self.parts(site).expect("it is linked");
        let mut lost = 0;
        let mut is_changed = false;
        cache.contents.cases.retain_mut(|held| {
            let before = patcher::Case::clone(&held.case.code);
            let keys_before: ArrayVec<Key, MOST_KEYS> = held.keys().collect();
            let is_kept = keep(held);
            installer.links.replace(Holder::Site(site), &keys_before, is_kept.then_some(held));
            lost += usize::from(!is_kept);
            is_changed |= *held.case.code != before;
            is_kept
        });
        if lost > 0 {
            cache.note_lost_cases(lost, key);
            cache.back_off_if_unstable();
        }
        if lost > 0 || is_changed {
            installer.install_or_close(cache, batch);
            cache.note_state();
        }
    }

    pub(crate) fn displaced(&self) -> usize {
        self.installer.displaced.len()
    }

    /// Brings inline the programs that went to stubs while other threads were running.
    pub(crate) fn bring_inline(&mut self, batch: &mut Batch<'_>) {
        for site in Vec::from_iter(self.installer.displaced.iter().copied()) {
            let (cache, installer) = self.parts(site).expect("it is displaced");
            // Without memory it stays where it is, which is slower but right.
            let _ = installer.install(cache, batch);
        }
    }
}
