//! All that the writer lock guards.

use std::sync::{Arc, Weak};
use std::time::Duration;

use corosensei::stack::DefaultStack;
use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_patcher::{Batch, Patcher};

use super::garbage::Garbage;
use super::globals::Globals;
use super::poll::{PollWords, Requests};
use super::retired::Retired;
use super::stack_limit::StackLimit;
use super::stacks::Stacks;
use super::stubs::Stubs;
use super::{Defined, Loaded, Member, Sighting, Stopped, Thread};
use crate::cache::{Caches, Key};
use crate::error::{Thrown, fatal};
use crate::ids::{AssumptionId, ModuleId};
use crate::stack::WalkCache;

/// Enough to make a pause rare, and little enough to be a few tens of kilobytes of stubs.
const SMALLEST_BACKLOG: usize = 512;
/// How many retired stubs one retired module counts for.
const MODULE_WEIGHT: usize = 32;

pub(crate) struct Writer {
    pub(crate) patcher: Patcher,
    pub(crate) caches: Caches,
    pub(crate) globals: Globals,
    pub(crate) members: Vec<Member>,
    /// The members' threads, kept so that a pause allocates nothing.
    threads: Option<Arc<[Arc<Thread>]>>,
    pub(crate) functions: FxHashMap<Box<str>, Defined>,
    pub(crate) modules: FxHashMap<ModuleId, Loaded>,
    /// Modules that may not be entered, and wait for their last frame to go.
    pub(crate) retired: Retired,
    pub(super) garbage: Garbage,
    /// For the walks that the runtime makes for itself.
    pub(crate) walk_cache: WalkCache,
    /// For those of collectors' workers, which need not be attached.
    pub(crate) spare_walk_caches: Vec<WalkCache>,
    /// The first address of each body of foreign code that is on its way to being a module.
    pub(crate) registering: FxHashSet<usize>,
    /// The modules that were compiled under each assumption.
    pub(crate) dependents: FxHashMap<AssumptionId, FxHashSet<ModuleId>>,
    pub(crate) stubs: Stubs,
    pub(crate) poll_words: PollWords,
    pub(crate) stacks: Stacks,
    /// The memory of fibers that have gone, since each costs three system calls to make.
    pub(crate) spare_stacks: Vec<DefaultStack>,
    pub(super) stack_limit: StackLimit,
    /// The references that are in errors.
    pub(crate) thrown: Vec<Weak<Thrown>>,
    /// A thread has asked for a pause, and will wait for as long as it takes.
    pub(crate) is_pause_insistent: bool,
    pub(crate) stops: Stops,
    /// The backlog at which threads are asked to stop for tidying.
    tidy_at: usize,
}

/// How long pauses have taken to begin.
#[derive(Default)]
pub(crate) struct Stops {
    pub(crate) count: u64,
    pub(crate) total: Duration,
    pub(crate) longest: Duration,
}

impl Stops {
    pub(crate) fn note(&mut self, time_to_stop: Duration) {
        self.count += 1;
        self.total += time_to_stop;
        self.longest = self.longest.max(time_to_stop);
    }
}

impl Writer {
    pub(super) fn new(patcher: Patcher, caches: Caches, requests: Arc<Requests>) -> Self {
        Self {
            patcher,
            caches,
            globals: Globals::default(),
            members: Vec::new(),
            threads: None,
            functions: FxHashMap::default(),
            modules: FxHashMap::default(),
            retired: Retired::default(),
            garbage: Garbage::default(),
            walk_cache: WalkCache::default(),
            spare_walk_caches: Vec::new(),
            registering: FxHashSet::default(),
            dependents: FxHashMap::default(),
            stubs: Stubs::default(),
            poll_words: PollWords::new(requests),
            stacks: Stacks::default(),
            spare_stacks: Vec::new(),
            stack_limit: StackLimit::default(),
            thrown: Vec::new(),
            is_pause_insistent: false,
            stops: Stops::default(),
            tidy_at: SMALLEST_BACKLOG,
        }
    }

    pub(crate) fn add_thread(&mut self, thread: Arc<Thread>) {
        let mut sighting = Sighting::default();
        self.retired.record(&mut sighting, FxHashSet::default());
        self.members.push(Member { thread, sighting });
        self.threads = None;
    }

    /// Forgets threads that have ended or detached.
    pub(crate) fn remove_threads(&mut self, is_gone: impl Fn(&Thread) -> bool) {
        for mut member in self.members.extract_if(.., |member| is_gone(&member.thread)) {
            self.retired.record(&mut member.sighting, FxHashSet::default());
        }
        self.threads = None;
    }

    pub(crate) fn threads(&mut self) -> Arc<[Arc<Thread>]> {
        let list = || self.members.iter().map(|member| member.thread.clone()).collect();
        self.threads.get_or_insert_with(list).clone()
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
    /// With the world stopped, the caller runs one barrier after all of its changes.
    pub(crate) fn clear(&mut self, key: Key, stopped: Option<&Stopped<'_>>) {
        if let Some(stopped) = stopped {
            self.patch_in_place(stopped, |caches, batch| caches.clear(key, batch));
            return;
        }
        let had_cases = self.patch(|caches, batch| caches.clear(key, batch));
        if had_cases {
            self.synchronize();
        }
    }

    /// A measure of the work that waits for all threads to be out of the way.
    #[inline]
    fn backlog(&self) -> usize {
        let modules = MODULE_WEIGHT * self.retired.awaiting_sightings();
        self.patcher.waiting() + self.caches.displaced() + modules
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
