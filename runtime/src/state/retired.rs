//! Which retired modules can no longer have a frame.
//!
//! No thread enters a module once it is retired, except from one that is linked to it. So it is
//! enough that each stack has been looked at once since, and did not have it. A look is a
//! [`Sighting`]; the work is in proportion to the sightings and the modules that they free.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ids::ModuleId;

/// How many modules had been retired at some time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Retirements(u64);

/// What was last known about one stack.
#[derive(Default)]
pub(crate) struct Sighting {
    pub(crate) after: Retirements,
    /// Every module that had a frame on it, retired or not.
    modules: FxHashSet<ModuleId>,
}

#[derive(Default)]
pub(crate) struct Retired {
    all: FxHashSet<ModuleId>,
    count: Retirements,
    /// Those that some stack has not been looked at since, oldest first.
    unsure: VecDeque<(Retirements, ModuleId)>,
    /// Those that every stack has been looked at since, and that one of them had.
    held: FxHashSet<ModuleId>,
    /// Those that have no frame, but for any that a module linked to them may yet make.
    frameless: FxHashSet<ModuleId>,
    newly_frameless: Vec<ModuleId>,
    /// How many sightings have each module.
    holders: FxHashMap<ModuleId, usize>,
}

impl Retired {
    /// Returns whether it was not retired already.
    pub(super) fn insert(&mut self, module: ModuleId) -> bool {
        let is_new = self.all.insert(module);
        if is_new {
            self.count.0 += 1;
            self.unsure.push_back((self.count, module));
        }
        is_new
    }

    pub(super) fn remove(&mut self, module: ModuleId) {
        self.all.remove(&module);
        self.frameless.remove(&module);
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn count(&self) -> Retirements {
        self.count
    }

    /// How many modules a new sighting might free.
    #[inline]
    pub(crate) fn awaiting_sightings(&self) -> usize {
        self.unsure.len() + self.held.len()
    }

    /// Whether a new sighting of that stack might free something.
    pub(crate) fn waits_for(&self, sighting: &Sighting) -> bool {
        let is_stale = self.unsure.back().is_some_and(|&(newest, _)| sighting.after < newest);
        is_stale || sighting.modules.iter().any(|module| self.all.contains(module))
    }

    /// Replaces a stack's sighting by one that was made just now.
    pub(crate) fn record(&mut self, sighting: &mut Sighting, modules: FxHashSet<ModuleId>) {
        for &module in &modules {
            *self.holders.entry(module).or_default() += 1;
            if self.frameless.remove(&module) {
                self.held.insert(module);
            }
        }
        sighting.after = self.count;
        for module in std::mem::replace(&mut sighting.modules, modules) {
            let holders = self.holders.get_mut(&module).expect("it was counted");
            *holders -= 1;
            if *holders == 0 {
                self.holders.remove(&module);
                if self.held.remove(&module) {
                    self.note_frameless(module);
                }
            }
        }
    }

    fn note_frameless(&mut self, module: ModuleId) {
        self.frameless.insert(module);
        self.newly_frameless.push(module);
    }

    pub(super) fn is_frameless(&self, module: ModuleId) -> bool {
        self.frameless.contains(&module)
    }

    /// The modules that have lost their last frame since this was last asked, given the oldest
    /// sighting of any stack.
    pub(super) fn take_newly_frameless(&mut self, oldest: Retirements) -> Vec<ModuleId> {
        while let Some(&(_, module)) = self.unsure.front().filter(|(at, _)| *at <= oldest) {
            self.unsure.pop_front();
            if self.holders.contains_key(&module) {
                self.held.insert(module);
            } else {
                self.note_frameless(module);
            }
        }
        std::mem::take(&mut self.newly_frameless)
    }
}
