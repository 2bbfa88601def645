//! All that the writer lock guards, and the life of a module: live, then retired, then freed.

use std::any::Any;
use std::collections::BTreeSet;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_patcher::{Batch, Block, CodeSpace, Patcher, Reach};

use crate::arm::Armed;
use crate::cache::{Caches, Key};
use crate::debug::{GdbRegistration, UnwindRegistration};
use crate::error::{Error, Result, fatal};
use crate::module::{Module, Registry};
use crate::thread::Thread;

/// A module, with what must be undone before its memory goes. The fields drop in order.
pub(crate) struct Loaded {
    pub(crate) armed: Armed,
    pub(crate) _unwind: Option<UnwindRegistration>,
    pub(crate) _gdb: Option<GdbRegistration>,
    pub(crate) module: Arc<Module>,
    pub(crate) is_invalidated: bool,
    pub(crate) assumptions: Vec<u64>,
    /// The modules whose symbols it was linked to, and those that were linked to its own.
    pub(crate) uses: FxHashSet<u64>,
    pub(crate) used_by: FxHashSet<u64>,
    /// The lazy stubs that it was linked to.
    pub(crate) stubs: Vec<Arc<dyn Any + Send + Sync>>,
}

/// The word that a lazy stub jumps through.
pub(crate) struct StubSlot {
    pub(crate) address: usize,
    /// What it holds until there is code.
    pub(crate) unresolved: usize,
    pub(crate) target_module: Option<u64>,
    pub(crate) owner: Weak<dyn Any + Send + Sync>,
}

impl StubSlot {
    fn store(&self, target: usize) {
        // SAFETY: a stub takes its slot out of `Writer::stubs` before the memory goes.
        unsafe { &*with_exposed_provenance::<AtomicUsize>(self.address) }
            .store(target, Ordering::Release);
    }
}

pub(crate) struct Writer {
    pub(crate) patcher: Patcher,
    pub(crate) caches: Caches,
    pub(crate) threads: Vec<Arc<Thread>>,
    pub(crate) modules: FxHashMap<u64, Loaded>,
    /// Modules that may not be entered, and wait for their last frame to go.
    pub(crate) retired: FxHashSet<u64>,
    /// The first address of each body of foreign code that is on its way to being a module.
    pub(crate) registering: FxHashSet<usize>,
    /// Pairs of an assumption and a module that was compiled under it.
    pub(crate) assumed: BTreeSet<(u64, u64)>,
    /// By the stub's address.
    pub(crate) stubs: FxHashMap<usize, StubSlot>,
    /// Pairs of a module and a stub that leads into it.
    stubs_into: BTreeSet<(u64, usize)>,
    /// For our own code: one within reach of each module that polls.
    pub(crate) poll_words: Vec<Block>,
    pub(crate) foreign_poll_words: Vec<(u64, usize)>,
    /// Dropped after the lock is released, because the VM's closures are in it.
    pub(crate) garbage: Vec<Box<dyn Send>>,
    /// The backlog at which threads are asked to stop for tidying.
    pub(crate) tidy_at: usize,
    /// A thread has asked for a pause, and will wait for as long as it takes.
    pub(crate) is_pause_insistent: bool,
    /// Set only while the lock is held by a thread that has stopped the world.
    pub(crate) is_world_stopped: bool,
}

/// Enough to make a pause rare, and little enough to be a few tens of kilobytes of stubs.
const SMALLEST_BACKLOG: usize = 512;

impl Writer {
    pub(crate) fn new(patcher: Patcher, caches: Caches) -> Self {
        Self {
            patcher,
            caches,
            threads: Vec::new(),
            modules: FxHashMap::default(),
            retired: FxHashSet::default(),
            registering: FxHashSet::default(),
            assumed: BTreeSet::new(),
            stubs: FxHashMap::default(),
            stubs_into: BTreeSet::new(),
            poll_words: Vec::new(),
            foreign_poll_words: Vec::new(),
            garbage: Vec::new(),
            tidy_at: SMALLEST_BACKLOG,
            is_pause_insistent: false,
            is_world_stopped: false,
        }
    }

    /// Changes caches, with one barrier for all the changes.
    #[inline]
    pub(crate) fn patch<R>(&mut self, change: impl FnOnce(&mut Caches, &mut Batch<'_>) -> R) -> R {
        let mut batch = if self.is_world_stopped {
            // SAFETY: a stopped thread is in a trampoline or in native code, never in a site.
            unsafe { self.patcher.batch_while_stopped() }
        } else {
            self.patcher.batch()
        };
        change(&mut self.caches, &mut batch)
    }

    /// Makes the changes so far visible to all threads, and theirs to this one.
    pub(crate) fn synchronize(&mut self) {
        if let Err(error) = self.patcher.synchronize() {
            fatal(format_args!("cannot make a change to code visible: {error}"));
        }
    }

    /// Removes the cases that depend on `key`. No hit on one of them begins after this returns.
    pub(crate) fn clear(&mut self, key: Key) {
        if self.patch(|caches, batch| caches.clear(key, batch)) {
            self.synchronize();
        }
    }

    /// A measure of the work that waits for all threads to be out of the way.
    #[inline]
    pub(crate) fn backlog(&self) -> usize {
        self.patcher.waiting() + self.caches.displaced() + 32 * self.retired.len()
    }

    /// What could not be done just now should not cause another pause at once.
    pub(crate) fn postpone_tidying(&mut self) {
        self.tidy_at = SMALLEST_BACKLOG + 2 * self.backlog();
    }

    /// Points a stub at `target` and the module that holds it, or back at its compiler.
    pub(crate) fn aim_stub(&mut self, stub: usize, target: Option<(usize, Option<u64>)>) {
        let slot = self.stubs.get_mut(&stub).expect("a stub is registered while it lives");
        let (address, module) = target.unwrap_or((slot.unresolved, None));
        slot.store(address);
        if let Some(old) = std::mem::replace(&mut slot.target_module, module) {
            self.stubs_into.remove(&(old, stub));
        }
        self.stubs_into.extend(module.map(|module| (module, stub)));
    }

    /// Closes every way into a module that the runtime knows of.
    pub(crate) fn retire(&mut self, id: u64) {
        let Some(loaded) = self.modules.get(&id) else { return };
        if !self.retired.insert(id) {
            return;
        }
        loaded.module.is_live.store(false, Ordering::SeqCst);
        while let Some(&(_, stub)) = self.stubs_into.range((id, 0)..=(id, usize::MAX)).next() {
            self.aim_stub(stub, None);
        }
        self.clear(Key::Module(id));
    }

    /// Frees the retired modules that have no frame and that no remaining module is linked to.
    ///
    /// # Safety
    /// `active` has every retired module that any thread is in.
    pub(crate) unsafe fn free_retired(&mut self, active: &FxHashSet<u64>, registry: &Registry) {
        let mut candidates = Vec::from_iter(self.retired.iter().copied());
        while let Some(id) = candidates.pop() {
            if active.contains(&id)
                || !self.retired.contains(&id)
                || !self.modules[&id].used_by.is_empty()
            {
                continue;
            }
            let mut loaded = self.modules.remove(&id).expect("it is retired");
            self.retired.remove(&id);
            registry.remove(&loaded.module);
            self.patch(|caches, batch| caches.remove_module(id, batch));
            self.foreign_poll_words
                .retain(|&(module, word)| module != id || (set_poll_word(word, 0), false).1);
            for &assumption in &loaded.assumptions {
                self.assumed.remove(&(assumption, id));
            }
            for used in &loaded.uses {
                self.modules.get_mut(used).expect("it was in use").used_by.remove(&id);
                candidates.push(*used);
            }
            // Under the lock, since the same foreign code may be registered again at once.
            drop(std::mem::take(&mut loaded.armed));
            self.garbage.push(Box::new(loaded));
        }
    }

    /// The address of a poll word within `reach`, made if there is none.
    pub(crate) fn poll_word(&mut self, space: &CodeSpace, reach: &Reach) -> Result<usize> {
        let known = self.poll_words.iter().find(|word| reach.covers(word.text().addresses()));
        if let Some(word) = known {
            return Ok(word.start());
        }
        // A cache line of its own, since every thread reads it all the time.
        let word = space.data(128, 128, reach).map_err(Error::from_patcher)?;
        let address = word.start();
        self.poll_words.push(word);
        Ok(address)
    }

    /// Makes every poll word hold `value`.
    pub(crate) fn broadcast(&self, value: u32) {
        let words = self
            .poll_words
            .iter()
            .map(Block::start)
            .chain(self.foreign_poll_words.iter().map(|&(_, word)| word));
        words.for_each(|word| set_poll_word(word, value));
    }
}

fn set_poll_word(word: usize, value: u32) {
    // SAFETY: a poll word is aligned and writable, and is listed only while its memory is mapped.
    unsafe { &*with_exposed_provenance::<std::sync::atomic::AtomicU32>(word) }
        .store(value, Ordering::Relaxed);
}
