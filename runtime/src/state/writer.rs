//! All that the writer lock guards.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_patcher::{Batch, Patcher};

use super::poll::PollWords;
use super::stubs::Stubs;
use super::{Loaded, Stopped, Thread};
use crate::cache::{Caches, Key};
use crate::error::fatal;
use crate::ids::{AssumptionId, ModuleId};

/// Enough to make a pause rare, and little enough to be a few tens of kilobytes of stubs.
const SMALLEST_BACKLOG: usize = 512;
/// How many retired stubs one retired module counts for.
const MODULE_WEIGHT: usize = 32;

pub(crate) struct Writer {
    pub(crate) patcher: Patcher,
    pub(crate) caches: Caches,
    pub(crate) threads: Vec<Arc<Thread>>,
    pub(crate) modules: FxHashMap<ModuleId, Loaded>,
    /// Modules that may not be entered, and wait for their last frame to go.
    pub(crate) retired: FxHashSet<ModuleId>,
    /// The first address of each body of foreign code that is on its way to being a module.
    pub(crate) registering: FxHashSet<usize>,
    /// The modules that were compiled under each assumption.
    pub(crate) dependents: FxHashMap<AssumptionId, FxHashSet<ModuleId>>,
    pub(crate) stubs: Stubs,
    pub(crate) poll_words: PollWords,
    /// A thread has asked for a pause, and will wait for as long as it takes.
    pub(crate) is_pause_insistent: bool,
    /// The backlog at which threads are asked to stop for tidying.
    tidy_at: usize,
}

impl Writer {
    pub(super) fn new(patcher: Patcher, caches: Caches) -> Self {
        Self {
            patcher,
            caches,
            threads: Vec::new(),
            modules: FxHashMap::default(),
            retired: FxHashSet::default(),
            registering: FxHashSet::default(),
            dependents: FxHashMap::default(),
            stubs: Stubs::default(),
            poll_words: PollWords::default(),
            is_pause_insistent: false,
            tidy_at: SMALLEST_BACKLOG,
        }
    }

    /// Changes caches, with one barrier for all the changes.
    #[inline]
    pub(crate) fn patch<R>(&mut self, change: impl FnOnce(&mut Caches, &mut Batch<'_>) -> R) -> R {
        change(&mut self.caches, &mut self.patcher.batch())
    }

    /// As [`Self::patch`], but writes in place.
    pub(crate) fn patch_in_place<R>(
        &mut self,
        _stopped: &Stopped<'_>,
        change: impl FnOnce(&mut Caches, &mut Batch<'_>) -> R,
    ) -> R {
        // SAFETY: a stopped thread is in a trampoline or in native code, never in a site.
        let mut batch = unsafe { self.patcher.batch_while_stopped() };
        change(&mut self.caches, &mut batch)
    }

    /// Makes the changes so far visible to all threads, and theirs to this one.
    pub(crate) fn synchronize(&mut self) {
        if let Err(error) = self.patcher.synchronize() {
            fatal(format_args!("cannot make a change to code visible: {error}"));
        }
    }

    /// Removes the cases that depend on `key`. No hit on one of them begins after this returns.
    pub(crate) fn clear(&mut self, key: Key, stopped: Option<&Stopped<'_>>) {
        let clear = |caches: &mut Caches, batch: &mut Batch<'_>| caches.clear(key, batch);
        let had_cases = match stopped {
            Some(stopped) => self.patch_in_place(stopped, clear),
            None => self.patch(clear),
        };
        if had_cases {
            self.synchronize();
        }
    }

    /// A measure of the work that waits for all threads to be out of the way.
    #[inline]
    fn backlog(&self) -> usize {
        self.patcher.waiting() + self.caches.displaced() + MODULE_WEIGHT * self.retired.len()
    }

    #[inline]
    pub(super) fn needs_tidying(&self) -> bool {
        self.backlog() >= self.tidy_at
    }

    /// What could not be done just now should not cause another pause at once.
    pub(crate) fn postpone_tidying(&mut self) {
        self.tidy_at = SMALLEST_BACKLOG + 2 * self.backlog();
    }
}
