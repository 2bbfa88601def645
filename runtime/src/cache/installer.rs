//! Changes one site's cases and its code together, and keeps the books on both.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use stackmap_patcher::Batch;

use super::links::{Held, Holder, Links};
use super::state::{Cache, Contents, MOST_CASES};
use super::tables::Tables;
use crate::error::{Error, Result};
use crate::events;
use crate::ids::{SiteKey, TableId};
use crate::image::Profiler;

/// What is not any one site's.
#[derive(Default)]
pub(super) struct Installer {
    pub(super) tables: Tables,
    pub(super) links: Links,
    /// The sites whose programs are in stubs only because a thread might have been in the site.
    pub(super) displaced: FxHashSet<SiteKey>,
    profiler: Option<Arc<Profiler>>,
}

impl Installer {
    pub(super) fn new(profiler: Option<Arc<Profiler>>) -> Self {
        Self { profiler, ..Self::default() }
    }

    /// Makes the code match the cache. On an error the code is unchanged.
    #[inline]
    pub(super) fn install(&mut self, cache: &mut Cache, batch: &mut Batch<'_>) -> Result<()> {
        let was_displaced = cache.patch.is_displaced();
        cache.install(&self.tables, batch).map_err(Error::from_patcher)?;
        let is_displaced = cache.patch.is_displaced();
        if is_displaced && !was_displaced {
            self.displaced.insert(cache.key);
        } else if was_displaced && !is_displaced {
            self.displaced.remove(&cache.key);
        }
        if let Some((profiler, stub)) = self.profiler.as_ref().zip(cache.patch.stub()) {
            // SAFETY: a stub that is in use is mapped, and is never written.
            unsafe { profiler.add(stub, format_args!("cache stub for {:#x}", cache.patch.end())) };
        }
        log::trace!(
            target: events::PATCH,
            "{cache} has {} cases and {} tables, {}",
            cache.contents.cases.len(),
            cache.contents.tables.len(),
            if cache.patch.stub().is_some() { "with a stub" } else { "inline" },
        );
        Ok(())
    }

    /// Installs a cache that has lost something. If there is no memory for that, it loses all.
    pub(super) fn install_or_close(&mut self, cache: &mut Cache, batch: &mut Batch<'_>) {
        if let Err(error) = self.install(cache, batch) {
            log::warn!(target: events::CACHE, "{cache} loses all of its cases: {error}");
            cache.lost_cases += cache.contents.cases.len() as u64;
            cache.close(batch);
            self.empty(cache, batch);
            self.displaced.remove(&cache.key);
        }
    }

    /// Empties the cache, and leaves its code to the caller.
    #[inline]
    pub(super) fn empty(&mut self, cache: &mut Cache, batch: &mut Batch<'_>) {
        cache.lost_cases += self.tables.lost_by(&cache.contents.tables);
        self.release(cache.key, &mut cache.contents, batch);
    }

    #[inline]
    fn release(&mut self, site: SiteKey, contents: &mut Contents, batch: &mut Batch<'_>) {
        contents.bytes = None;
        for held in contents.cases.drain(..) {
            self.links.remove(Holder::Site(site), &held);
        }
        for id in contents.tables.drain(..) {
            self.tables.release(id, &mut self.links, batch);
        }
    }

    pub(super) fn replace_contents(
        &mut self,
        cache: &mut Cache,
        new: Contents,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        let mut old = std::mem::replace(&mut cache.contents, new);
        if let Err(error) = self.install(cache, batch) {
            cache.contents = old;
            return Err(error);
        }
        cache.lost_cases += self.tables.lost_by(&old.tables);
        self.release(cache.key, &mut old, batch);
        for held in &cache.contents.cases {
            self.links.add(Holder::Site(cache.key), held);
        }
        Ok(())
    }

    /// If the site has as many cases as it can, the oldest makes way.
    #[inline]
    pub(super) fn add_case(
        &mut self,
        cache: &mut Cache,
        mut held: Held,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        let guarded = cache.contents.cases.iter().take_while(|old| old.is_guarded()).count();
        let is_full = held.is_guarded() && guarded == MOST_CASES;
        if is_full && !cache.is_time_to_evict() {
            cache.note_dropped_case("the site is full, and no table can hold it");
            return Ok(());
        }
        cache.give_counter(&mut held, batch)?;
        let cases = &mut cache.contents.cases;
        let oldest = is_full.then(|| cases.remove(0));
        let position = guarded - usize::from(oldest.is_some());
        // Most sites only ever have one case.
        cases.reserve_exact(1);
        cases.insert(position, held);
        if let Err(error) = self.install(cache, batch) {
            cache.contents.cases.remove(position);
            cache.contents.cases.splice(..0, oldest);
            return Err(error);
        }
        self.links.add(Holder::Site(cache.key), &cache.contents.cases[position]);
        if let Some(oldest) = oldest {
            self.links.remove(Holder::Site(cache.key), &oldest);
            cache
                .note_lost_cases(1, "a newer one, since the site is full and no table can hold it");
        }
        self.remove_hidden_entries(cache, position, batch);
        Ok(())
    }

    /// A case replaces any with the same guards in the site's own tables.
    #[inline]
    fn remove_hidden_entries(&mut self, cache: &Cache, position: usize, batch: &mut Batch<'_>) {
        for &id in &cache.contents.tables {
            self.tables.remove_twin(id, &cache.contents.cases[position], &mut self.links, batch);
        }
    }

    pub(super) fn replace_case(
        &mut self,
        cache: &mut Cache,
        position: usize,
        mut held: Held,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        // Threads that miss together all add the same case.
        held.set_counter(cache.contents.cases[position].counter());
        if cache.contents.cases[position].is_same_as(&held) {
            log::debug!(target: events::CACHE, "{cache} is given a case that it has already");
            return Ok(());
        }
        cache.give_counter(&mut held, batch)?;
        let old = std::mem::replace(&mut cache.contents.cases[position], held);
        if let Err(error) = self.install(cache, batch) {
            cache.contents.cases[position] = old;
            return Err(error);
        }
        self.links.add(Holder::Site(cache.key), &cache.contents.cases[position]);
        self.links.remove(Holder::Site(cache.key), &old);
        cache.note_lost_cases(1, "a case with the same guards");
        cache.back_off_if_unstable();
        Ok(())
    }

    /// Moves a site's cases into tables, along with a new one. Those that no table can hold stay.
    pub(super) fn add_to_table(
        &mut self,
        cache: &mut Cache,
        new: Held,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        let old_cases = std::mem::take(&mut cache.contents.cases);
        let old_table_count = cache.contents.tables.len();
        let mut moving = Vec::new();
        for held in &old_cases {
            match self.table_for(cache, held, batch) {
                Some(table) => moving.push((table, held)),
                None => cache.contents.cases.push(held.clone()),
            }
        }
        let new_table = self.table_for(cache, &new, batch);

        let is_changed = cache.contents.tables.len() > old_table_count || !moving.is_empty();
        if is_changed && let Err(error) = self.install(cache, batch) {
            for id in cache.contents.tables.drain(old_table_count..) {
                self.tables.release(id, &mut self.links, batch);
            }
            cache.contents.cases = old_cases;
            return Err(error);
        }
        for (table, held) in moving {
            self.links.remove(Holder::Site(cache.key), held);
            self.tables.insert(table, held.clone(), &mut self.links, batch);
        }
        match new_table {
            Some(table) => self.tables.insert(table, new, &mut self.links, batch),
            None => self.add_case(cache, new, batch)?,
        }
        Ok(())
    }

    /// The table for a case, which the site probes from now on. `None` if it can have none.
    fn table_for(
        &mut self,
        cache: &mut Cache,
        held: &Held,
        batch: &mut Batch<'_>,
    ) -> Option<TableId> {
        let id = self.tables.acquire(cache.key, held, cache.patch.operands())?;
        let probed = &mut cache.contents.tables;
        let is_probed = probed.contains(&id);
        if !is_probed && !probed.is_full() {
            probed.push(id);
            return Some(id);
        }
        self.tables.release(id, &mut self.links, batch);
        is_probed.then_some(id)
    }
}
