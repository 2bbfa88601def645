//! Shows a collector the references that caches and modules' variables hold.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{Core, Stopped, Writer};
use crate::cache::{Fate, Group};
use crate::error::Result;
use crate::ids::ModuleId;

impl Core {
    /// Asks `update` once about each object that members of `groups` refer to, with no lock held.
    ///
    /// # Errors
    /// If code that has lost an object cannot be invalidated. Every reference is updated all the same.
    pub(crate) fn update_references(
        &self,
        stopped: &Stopped<'_>,
        groups: &[Group],
        mut update: impl FnMut(u64) -> Fate,
    ) -> Result<()> {
        let mut held = self.lock().references_in(groups);
        held.sort_unstable();
        let mut changes = FxHashMap::default();
        for same_object in held.chunk_by(|(one, _), (other, _)| one == other) {
            let (reference, _) = same_object[0];
            let fate = update(reference);
            if same_object.iter().any(|(_, group)| group.unchanged(reference) != fate) {
                changes.insert(reference, fate);
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        self.write(|writer| {
            writer.patch_in_place(stopped, |caches, batch| {
                caches.update_references(groups, &changes, batch)
            });
            let bereft = writer.update_globals(groups, &changes);
            writer.invalidate_each(self, stopped, bereft)
        })
    }
}

impl Writer {
    /// Some come more than once.
    fn references_in(&mut self, groups: &[Group]) -> Vec<(u64, Group)> {
        let mut references = self.caches.references(groups);
        for (global, group) in self.globals.members(groups) {
            // SAFETY: it is listed, and this is the writer.
            references.push((unsafe { global.word() }.load(Relaxed), group));
        }
        references
    }

    /// Any that cannot be invalidated is at least closed.
    fn invalidate_each(
        &mut self,
        core: &Core,
        stopped: &Stopped<'_>,
        bereft: Vec<ModuleId>,
    ) -> Result<()> {
        let doomed = self.with_their_users(bereft);
        if doomed.is_empty() || self.invalidate(core, stopped, doomed.clone()).is_ok() {
            return Ok(());
        }
        let mut outcome = Ok(());
        for module in doomed {
            let invalidated = self.invalidate(core, stopped, vec![module]);
            self.retire(module, Some(stopped));
            outcome = outcome.and(invalidated);
        }
        self.synchronize();
        outcome
    }

    /// Gives the modules that have lost an object.
    fn update_globals(
        &mut self,
        groups: &[Group],
        changes: &FxHashMap<u64, Fate>,
    ) -> Vec<ModuleId> {
        let mut bereft = Vec::new();
        for (global, group) in self.globals.members(groups) {
            // SAFETY: it is listed, and this is the writer.
            let word = unsafe { global.word() };
            let Some(&fate) = changes.get(&word.load(Relaxed)) else { continue };
            word.store(fate.address().unwrap_or(0), Relaxed);
            let group = fate.address().map(|_| Group { is_young: fate.is_young(), ..group });
            self.globals.place(global, group);
            bereft.extend(group.is_none().then_some(global.module));
        }
        bereft
    }
}
