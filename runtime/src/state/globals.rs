//! The variables of modules that hold references.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;

use crate::cache::Group;
use crate::ids::ModuleId;

/// A word of a module's data. It is mapped for as long as it is listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Global {
    pub(crate) module: ModuleId,
    pub(crate) address: usize,
}

#[derive(Default)]
pub(crate) struct Globals([BTreeSet<Global>; Group::ALL.len()]);

impl Global {
    /// # Safety
    /// It is listed, or could be, and the writer lock is held while the result is used.
    pub(crate) unsafe fn word<'a>(self) -> &'a AtomicU64 {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::with_exposed_provenance(self.address) }
    }
}

impl Globals {
    /// Lists it in this group alone, or in none.
    pub(crate) fn place(&mut self, global: Global, group: Option<Group>) {
        for members in &mut self.0 {
            members.remove(&global);
        }
        if let Some(group) = group {
            self.0[group.index()].insert(global);
        }
    }

    pub(crate) fn members(&self, groups: &[Group]) -> Vec<(Global, Group)> {
        let of = |&group: &Group| self.0[group.index()].iter().map(move |&global| (global, group));
        groups.iter().flat_map(of).collect()
    }

    pub(super) fn remove_module(&mut self, module: ModuleId) {
        let all = Global { module, address: 0 }..=Global { module, address: usize::MAX };
        for members in &mut self.0 {
            for global in Vec::from_iter(members.range(all.clone()).copied()) {
                members.remove(&global);
            }
        }
    }
}
