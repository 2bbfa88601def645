//! Lets a VM read a site's cases back, and count their hits.

use std::sync::atomic::Ordering::Relaxed;

use stackmap_patcher::{Batch, COUNTERS};

use super::{Cache, Caches, Case, Held, MOST_CASES};
use crate::error::{Error, Result};
use crate::ids::SiteKey;

const _: () = assert!(MOST_CASES + 2 <= COUNTERS);

/// One of a site's cases, as it is now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CachedCase {
    /// With its references at their current addresses.
    pub case: Case,
    /// How often it has hit since [counting](crate::Site::count_hits) began. Threads that hit
    /// together may lose counts. It is `None` for a case in a megamorphic site's table.
    pub hits: Option<u64>,
    /// The instructions that this case alone makes with the site's registers, as if they were at
    /// the site's address.
    pub machine_code: Vec<u8>,
}

impl Cache {
    /// Gives a case a counter that no other has, if the site is counting.
    #[inline]
    pub(super) fn give_counter(&mut self, held: &mut Held, batch: &Batch<'_>) -> Result<()> {
        if !self.counts_hits {
            return Ok(());
        }
        let counters = self.patch.counters(batch.space()).map_err(Error::from_patcher)?;
        let is_taken = |address| self.contents.cases.iter().any(|it| it.counter() == Some(address));
        let free = counters.iter().find(|counter| !is_taken(counter.as_ptr().expose_provenance()));
        let counter = free.expect("there are more counters than cases");
        counter.store(0, Relaxed);
        held.set_counter(Some(counter.as_ptr().expose_provenance()));
        Ok(())
    }
}

impl Caches {
    pub(crate) fn count_hits(
        &mut self,
        site: SiteKey,
        counts_hits: bool,
        batch: &mut Batch<'_>,
    ) -> Result<()> {
        let (cache, installer) = self.parts(site)?;
        let (counted, before) = (cache.counts_hits, cache.contents.cases.clone());
        cache.counts_hits = counts_hits;
        cache.contents.cases.clear();
        let recounted = before.iter().cloned().try_for_each(|mut held| {
            held.set_counter(None);
            cache.give_counter(&mut held, batch)?;
            cache.contents.cases.push(held);
            Ok(())
        });
        recounted.and_then(|()| installer.install(cache, batch)).inspect_err(|_| {
            cache.counts_hits = counted;
            cache.contents.cases = before;
        })
    }

    /// In the order in which they are tried, but for those in tables.
    pub(crate) fn cases(&mut self, site: SiteKey, batch: &Batch<'_>) -> Result<Vec<CachedCase>> {
        let (cache, installer) = self.parts(site)?;
        let in_tables = cache.contents.tables.iter().flat_map(|&id| installer.tables.cases(id));
        let mut found = Vec::new();
        for held in cache.contents.cases.iter().chain(in_tables) {
            let mut hits = None;
            if let Some(address) = held.counter() {
                let counters = cache.patch.counters(batch.space()).map_err(Error::from_patcher)?;
                hits = counters
                    .iter()
                    .find(|it| it.as_ptr().addr() == address)
                    .map(|it| it.load(Relaxed));
            }
            let machine_code = cache.patch.code_of(&held.case.code);
            let mut case = held.case.clone();
            case.code.counter = None;
            case.code.steps.iter_mut().for_each(|steps| steps.leaf_caller = 0);
            found.push(CachedCase { case, hits, machine_code });
        }
        Ok(found)
    }
}
