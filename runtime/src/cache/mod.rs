//! Inline caches: how cases come and go. Everything here is under the writer lock.

mod case;
mod links;
mod state;
mod tables;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_patcher::{self as patcher, Batch};

use crate::debug::PerfMap;
use crate::error::{Error, Result, bail, error};
pub use case::Case;
pub(crate) use links::{Held, Key};
use links::{Holder, Links};
pub use state::CacheState;
pub(crate) use state::{Cache, MOST_CASES};
use tables::Tables;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SiteKey {
    pub(crate) module: u64,
    pub(crate) index: usize,
}

pub(crate) struct Caches {
    by_module: FxHashMap<u64, Box<[Option<Cache>]>>,
    shared: Shared,
    limit: usize,
}

/// What is not any one site's.
#[derive(Default)]
struct Shared {
    tables: Tables,
    links: Links,
    displaced: FxHashSet<SiteKey>,
    perf_map: Option<Arc<PerfMap>>,
}

impl Shared {
    #[inline]
    fn install(&mut self, site: SiteKey, cache: &mut Cache, batch: &mut Batch<'_>) -> Result<()> {
        let was_displaced = cache.patch.is_displaced();
        cache.install(&self.tables, batch).map_err(Error::from_patcher)?;
        match (was_displaced, cache.patch.is_displaced()) {
            (false, true) => _ = self.displaced.insert(site),
            (true, false) => _ = self.displaced.remove(&site),
            _ => {}
        }
        if let Some((perf_map, stub)) = self.perf_map.as_ref().zip(cache.patch.stub()) {
            perf_map.add(stub, format_args!("cache stub for {:#x}", cache.patch.end()));
        }
        Ok(())
    }

    /// Installs a cache that has lost something. If there is no memory for that, it loses all.
    fn shrink(&mut self, site: SiteKey, cache: &mut Cache, batch: &mut Batch<'_>) {
        if self.install(site, cache, batch).is_err() {
            cache.close(batch);
            self.forget(site, cache, batch);
            self.displaced.remove(&site);
        }
    }

    #[inline]
    fn forget(&mut self, site: SiteKey, cache: &mut Cache, batch: &mut Batch<'_>) {
        cache.bytes = None;
        cache.cases.drain(..).for_each(|held| self.links.remove(Holder::Site(site), &held));
        cache.tables.drain(..).for_each(|id| self.tables.release(id, &mut self.links, batch));
    }

    /// Moves a site's cases into tables, along with a new one.
    fn add_to_table(
        &mut self,
        site: SiteKey,
        cache: &mut Cache,
        new: Held,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        let old_tables = cache.tables.len();
        let mut destinations = Vec::new();
        for held in cache.cases.iter().chain([&new]) {
            let mut id = self.tables.acquire(site, held, cache.patch.operands());
            if let Some(acquired) = id
                && (cache.tables.contains(&acquired) || cache.tables.try_push(acquired).is_err())
            {
                id = id.filter(|id| cache.tables.contains(id));
                self.tables.release(acquired, &mut self.links, batch);
            }
            destinations.push(id);
        }
        let moves_a_case = destinations[..cache.cases.len()].iter().any(Option::is_some);
        let all = cache.cases.clone();
        if cache.tables.len() > old_tables || moves_a_case {
            let mut destinations = destinations.iter();
            cache.cases.retain(|_| destinations.next() == Some(&None));
            if let Err(error) = self.install(site, cache, batch) {
                cache.cases = all;
                cache
                    .tables
                    .drain(old_tables..)
                    .for_each(|id| self.tables.release(id, &mut self.links, batch));
                return Err(error);
            }
        }
        self.links.add(Holder::Site(site), &new);
        let count = all.len();
        for (index, (held, id)) in all.into_iter().chain([new]).zip(destinations).enumerate() {
            if id.is_some() || index == count {
                self.links.remove(Holder::Site(site), &held);
            }
            if let Some(id) = id {
                self.tables.insert(id, held, &mut self.links, batch);
            }
        }
        Ok(())
    }
}

impl Caches {
    pub(crate) fn new(limit: usize, perf_map: Option<Arc<PerfMap>>) -> Self {
        Self {
            by_module: FxHashMap::default(),
            shared: Shared { perf_map, ..Shared::default() },
            limit,
        }
    }

    /// Takes over the armed sites of a module.
    pub(crate) fn add_module(
        &mut self,
        module: u64,
        mut caches: Box<[Option<Cache>]>,
        batch: &mut Batch<'_>,
    ) {
        for (index, cache) in caches.iter_mut().enumerate() {
            if let Some(cache) = cache.as_mut().filter(|cache| cache.original.is_some()) {
                self.shared.shrink(SiteKey { module, index }, cache, batch);
            }
        }
        self.by_module.insert(module, caches);
    }

    /// Drops the caches of a module that no thread is in.
    pub(crate) fn remove_module(&mut self, module: u64, batch: &mut Batch<'_>) {
        for (index, cache) in self.by_module.remove(&module).into_iter().flatten().enumerate() {
            if let Some(mut cache) = cache {
                self.shared.forget(SiteKey { module, index }, &mut cache, batch);
                self.shared.displaced.remove(&SiteKey { module, index });
            }
        }
    }

    #[inline]
    fn parts(&mut self, site: SiteKey) -> Result<(&mut Cache, &mut Shared)> {
        let caches = self
            .by_module
            .get_mut(&site.module)
            .ok_or_else(|| error!(Invalidated, "its code has been unloaded"))?;
        match &mut caches[site.index] {
            Some(cache) => Ok((cache, &mut self.shared)),
            None => bail!(DoesNotFit, "it is not a patchpoint or statepoint with room for a cache"),
        }
    }

    pub(crate) fn get(&mut self, site: SiteKey) -> Result<&Cache> {
        self.parts(site).map(|(cache, _)| &*cache)
    }

    #[inline]
    pub(crate) fn add(
        &mut self,
        site: SiteKey,
        held: Held,
        batch: &mut Batch<'_>,
    ) -> Result<CacheState> {
        let limit = self.limit;
        let (cache, shared) = self.parts(site)?;
        if let Some(defect) = held.case.defect {
            bail!(BadCase, "{defect}");
        }
        held.case.code.check(cache.patch.operands()).map_err(Error::from_patcher)?;
        if cache.bytes.is_some() {
            bail!(BadCase, "it runs the VM's own bytes; reset it before adding a case");
        }
        if cache.misses_to_wait > 0 {
            cache.misses_to_wait -= 1;
            return Ok(CacheState::BackingOff);
        }
        let holder = Holder::Site(site);
        let is_guarded = |held: &Held| !held.case.code.guards.is_empty();
        if let Some(at) =
            cache.cases.iter().position(|old| old.case.code.guards == held.case.code.guards)
        {
            // Threads that miss together all add the same case.
            if cache.cases[at] != held {
                let old = std::mem::replace(&mut cache.cases[at], held);
                if let Err(error) = shared.install(site, cache, batch) {
                    cache.cases[at] = old;
                    return Err(error);
                }
                shared.links.add(holder, &cache.cases[at]);
                shared.links.remove(holder, &old);
                cache.note_lost_case();
            }
        } else if (cache.cases.len() < limit && cache.tables.is_empty()) || !is_guarded(&held) {
            let at = cache.cases.iter().take_while(|old| is_guarded(old)).count();
            cache.cases.insert(at, held);
            if let Err(error) = shared.install(site, cache, batch) {
                cache.cases.remove(at);
                return Err(error);
            }
            shared.links.add(holder, &cache.cases[at]);
        } else {
            shared.add_to_table(site, cache, held, batch)?;
        }
        Ok(cache.state())
    }

    /// Replaces all that a site does by one unchecked case, or by bytes.
    pub(crate) fn replace(
        &mut self,
        site: SiteKey,
        held: Option<Held>,
        bytes: Option<Box<[u8]>>,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        let (cache, shared) = self.parts(site)?;
        let mut other = (Vec::from_iter(held), Default::default(), bytes);
        let mut swap = |cache: &mut Cache| {
            std::mem::swap(&mut cache.cases, &mut other.0);
            std::mem::swap(&mut cache.tables, &mut other.1);
            std::mem::swap(&mut cache.bytes, &mut other.2);
        };
        swap(cache);
        let installed = shared.install(site, cache, batch);
        swap(cache);
        installed?;
        shared.forget(site, cache, batch);
        swap(cache);
        cache.cases.iter().for_each(|held| shared.links.add(Holder::Site(site), held));
        (cache.changes, cache.misses_to_wait) = (0, 0);
        Ok(())
    }

    #[inline]
    pub(crate) fn reset(&mut self, site: SiteKey, batch: &mut Batch<'_>) -> Result<()> {
        let (cache, shared) = self.parts(site)?;
        shared.forget(site, cache, batch);
        shared.shrink(site, cache, batch);
        (cache.changes, cache.misses_to_wait) = (0, 0);
        Ok(())
    }

    /// Removes every case that depends on `key`. Returns whether there was any.
    pub(crate) fn clear(&mut self, key: Key, batch: &mut Batch<'_>) -> bool {
        self.edit(key, batch, |held| held.keys().all(|other| other != key))
    }

    /// Every heap reference in a case, some more than once.
    pub(crate) fn references(&mut self) -> Vec<u64> {
        let mut references = Vec::new();
        let mut add =
            |held: &mut Held| references.extend(held.case.references().map(|reference| *reference));
        for holder in self.shared.links.holders(Key::Heap) {
            match holder {
                Holder::Table(id) => self.shared.tables.cases(id).for_each(&mut add),
                Holder::Site(site) => {
                    self.parts(site).expect("it is linked").0.cases.iter_mut().for_each(&mut add)
                }
            }
        }
        references
    }

    /// Applies the changes: to each reference its new value, or `None` to drop its cases.
    pub(crate) fn update_references(
        &mut self,
        changes: &FxHashMap<u64, Option<u64>>,
        batch: &mut Batch<'_>,
    ) {
        self.edit(Key::Heap, batch, |held| {
            held.case.references().all(|reference| {
                let new = changes.get(reference).copied().unwrap_or(Some(*reference));
                new.inspect(|&new| *reference = new).is_some()
            })
        });
    }

    /// In each holder of `key`, keeps the cases that `keep` returns true for, as it leaves them.
    fn edit(
        &mut self,
        key: Key,
        batch: &mut Batch<'_>,
        mut keep: impl FnMut(&mut Held) -> bool,
    ) -> bool {
        let holders = self.shared.links.holders(key);
        for &holder in &holders {
            let site = match holder {
                Holder::Table(id) => {
                    self.shared.tables.edit(id, &mut self.shared.links, batch, &mut keep);
                    continue;
                }
                Holder::Site(site) => site,
            };
            let (cache, shared) = self.parts(site).expect("it is linked");
            let (mut is_lost, mut is_changed) = (false, false);
            cache.cases.retain_mut(|held| {
                let before = patcher::Case::clone(&held.case.code);
                let is_kept = keep(held);
                if !is_kept {
                    shared.links.remove(holder, held);
                }
                is_lost |= !is_kept;
                is_changed |= *held.case.code != before;
                is_kept
            });
            if is_lost {
                cache.note_lost_case();
            }
            if is_lost || is_changed {
                shared.shrink(site, cache, batch);
            }
        }
        !holders.is_empty()
    }

    pub(crate) fn displaced(&self) -> usize {
        self.shared.displaced.len()
    }

    /// Brings inline the programs that went to stubs while other threads were running.
    pub(crate) fn bring_inline(&mut self, batch: &mut Batch<'_>) {
        for site in Vec::from_iter(self.shared.displaced.iter().copied()) {
            let (cache, shared) = self.parts(site).expect("it is displaced");
            // Without memory it stays where it is, which is slower but right.
            let _ = shared.install(site, cache, batch);
        }
    }
}

/// The case that only calls `target`, or does nothing.
pub(crate) fn unconditional(target: Option<usize>) -> patcher::Case {
    patcher::Case {
        outcome: target.map_or(patcher::Outcome::Nothing, patcher::Outcome::Call),
        ..Default::default()
    }
}
