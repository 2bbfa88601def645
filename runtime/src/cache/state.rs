//! One site's cache, and the program that follows from it.

use std::fmt;

use arrayvec::ArrayVec;
use stackmap_patcher::{self as patcher, Batch, PatchSite, Program};

use super::links::Held;
use super::tables::Tables;
use crate::events;
use crate::ids::{SiteKey, TableId};
use crate::module::EmptyCache;

/// The most cases that a site can be allowed before it is megamorphic.
pub(crate) const MOST_CASES: usize = 16;
pub(super) const MOST_TABLES: usize = 4;
/// A site may lose cases this often before it starts to wait.
const FREE_LOSSES: u8 = 3;
/// The wait doubles with each loss, up to this power of two of misses.
const LONGEST_WAIT: u8 = 10;
const OFFERS_TO_AN_EVICTION: u16 = 16;

/// What a site does now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheState {
    /// It has no cases, and does what it did when it was loaded.
    Empty,
    /// It has one case.
    Monomorphic,
    /// It has several cases, which it tries in turn.
    Polymorphic,
    /// It has seen more cases than the limit, and looks them up in a table.
    Megamorphic,
    /// It keeps losing its cases, so it ignores new ones for a while.
    BackingOff,
    /// It runs the VM's own bytes.
    Custom,
}

pub(crate) struct Cache {
    pub(crate) patch: PatchSite,
    pub(super) key: SiteKey,
    site_id: u64,
    /// What it does when it has no cases, if that is not to go the long way to its fallback.
    pub(super) original: Option<Box<patcher::Case>>,
    pub(super) contents: Contents,
    pub(super) counts_hits: bool,
    /// How many cases it has lost or not taken, apart from those of its present tables.
    pub(super) lost_cases: u64,
    /// The losses since it was last reset.
    losses: u8,
    misses_to_wait: u16,
    offers_while_full: u16,
    last_noted: CacheState,
}

/// What a site runs.
#[derive(Default)]
pub(crate) struct Contents {
    /// Any case without a guard is last.
    pub(super) cases: Vec<Held>,
    pub(super) tables: ArrayVec<TableId, MOST_TABLES>,
    pub(super) bytes: Option<Box<[u8]>>,
}

impl Contents {
    pub(crate) fn one_case(held: Held) -> Self {
        Self { cases: vec![held], ..Self::default() }
    }

    pub(crate) fn bytes(instructions: &[u8]) -> Self {
        Self { bytes: Some(instructions.into()), ..Self::default() }
    }
}

impl fmt::Display for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "site {} of module {}", self.site_id, self.key.module)
    }
}

impl Cache {
    pub(super) fn new(key: SiteKey, site: EmptyCache) -> Self {
        Self {
            patch: site.patch,
            key,
            site_id: site.site_id,
            original: site.original.map(Box::new),
            contents: Contents::default(),
            counts_hits: false,
            lost_cases: 0,
            losses: 0,
            misses_to_wait: 0,
            offers_while_full: 0,
            last_noted: CacheState::Empty,
        }
    }

    #[inline]
    pub(crate) fn state(&self) -> CacheState {
        match self.contents.cases.len() {
            _ if self.contents.bytes.is_some() => CacheState::Custom,
            _ if !self.contents.tables.is_empty() => CacheState::Megamorphic,
            _ if self.is_backing_off() => CacheState::BackingOff,
            0 => CacheState::Empty,
            1 => CacheState::Monomorphic,
            _ => CacheState::Polymorphic,
        }
    }

    /// Gives the state, and logs it if it has changed.
    #[inline]
    pub(super) fn note_state(&mut self) -> CacheState {
        let state = self.state();
        let before = std::mem::replace(&mut self.last_noted, state);
        if before != state {
            log::debug!(target: events::CACHE, "{self} goes from {before:?} to {state:?}");
        }
        state
    }

    pub(crate) fn note_dropped_case(&mut self, reason: &str) {
        self.lost_cases += 1;
        log::debug!(target: events::CACHE, "{self} does not take a case: {reason}");
    }

    pub(super) fn note_lost_cases(&mut self, count: usize, cause: impl fmt::Display) {
        for _ in 0..count {
            log::debug!(target: events::CACHE, "{self} loses a case to {cause}");
        }
        self.lost_cases += count as u64;
    }

    /// Whether a new case should take the oldest's place now. Were it always to, a site with one
    /// case too many would be patched on every miss.
    pub(super) fn is_time_to_evict(&mut self) -> bool {
        let offers = self.offers_while_full;
        self.offers_while_full = offers.wrapping_add(1);
        let has_doubled = offers >= OFFERS_TO_AN_EVICTION && offers.is_power_of_two();
        has_doubled || offers.is_multiple_of(1 << LONGEST_WAIT)
    }

    /// After a loss that patching again may only repeat.
    pub(super) fn back_off_if_unstable(&mut self) {
        self.losses = self.losses.saturating_add(1);
        if self.losses > FREE_LOSSES {
            self.misses_to_wait = 1 << LONGEST_WAIT.min(self.losses - FREE_LOSSES);
        }
    }

    #[inline]
    pub(super) fn is_backing_off(&self) -> bool {
        self.misses_to_wait > 0
    }

    pub(super) fn wait_one_miss(&mut self) {
        self.misses_to_wait -= 1;
        self.note_state();
    }

    #[inline]
    pub(super) fn end_back_off(&mut self) {
        self.losses = 0;
        self.misses_to_wait = 0;
    }

    /// Makes the code match the fields. On an error the code is unchanged.
    #[inline]
    pub(super) fn install(
        &mut self,
        tables: &Tables,
        batch: &mut Batch<'_>,
    ) -> Result<(), patcher::Error> {
        let mut cases: ArrayVec<_, { MOST_CASES + 1 }> =
            self.contents.cases.iter().map(|held| &*held.case.code).collect();
        let probes: ArrayVec<_, MOST_TABLES> =
            self.contents.tables.iter().map(|&id| tables.probe(id)).collect();
        if cases.is_empty() && probes.is_empty() {
            cases.extend(self.original.as_deref());
        }
        let program = match &self.contents.bytes {
            Some(bytes) => Program::Bytes(bytes),
            None => Program::Cases(&cases, &probes),
        };
        // SAFETY: a cache lives only while its module is mapped, and is reached only through the
        // writer lock. Whoever added each case or the bytes vouched for them, and a table is
        // retired only after its last user has stopped probing it.
        unsafe { batch.install(&mut self.patch, program) }
    }

    /// Closes the gate, which needs no memory.
    pub(super) fn close(&mut self, batch: &mut Batch<'_>) {
        // SAFETY: as in `install`.
        if let Err(error) = unsafe { batch.install(&mut self.patch, Program::Cases(&[], &[])) } {
            crate::error::fatal(format_args!("cannot remove a stale case from a cache: {error}"));
        }
    }
}
