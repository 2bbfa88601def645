//! The stacks that are not threads' own, and what is known of the code that they hold.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Sighting;
use super::retired::{Retired, Retirements};
use crate::ids::{ModuleId, StackId};
use crate::stack::Chain;

#[derive(Default)]
pub(crate) struct Stacks {
    all: FxHashMap<StackId, Listed>,
    /// Those that may have run since their last sighting, by when that was true.
    unsighted: BTreeSet<(Retirements, StackId)>,
}

struct Listed {
    chain: Arc<Chain>,
    sighting: Sighting,
}

impl Stacks {
    pub(crate) fn insert(&mut self, id: StackId, chain: Arc<Chain>) {
        self.all.insert(id, Listed { chain, sighting: Sighting::default() });
    }

    pub(crate) fn remove(&mut self, id: StackId, retired: &mut Retired) {
        self.record(id, FxHashSet::default(), retired);
        self.all.remove(&id);
    }

    /// Notes that a stack, whose sighting has been true until now, is about to run.
    pub(crate) fn note_run(&mut self, id: StackId, retired: &Retired) {
        let sighting = &mut self.all.get_mut(&id).expect("it is listed while it lives").sighting;
        sighting.after = retired.count();
        self.unsighted.insert((sighting.after, id));
    }

    /// Replaces a stack's sighting, which then stays true until [`Self::note_run`].
    pub(crate) fn record(
        &mut self,
        id: StackId,
        modules: FxHashSet<ModuleId>,
        retired: &mut Retired,
    ) {
        let sighting = &mut self.all.get_mut(&id).expect("it is listed while it lives").sighting;
        self.unsighted.remove(&(sighting.after, id));
        retired.record(sighting, modules);
    }

    /// For the child of a `fork`: empties the stacks that other threads were on, and frees those that
    /// they were walking. The thread that forked is on, or is walking, those in `own`.
    pub(crate) fn forget_other_threads(&mut self, own: &[*const Chain]) {
        for (&id, Listed { chain, sighting }) in &self.all {
            let (was_entered, was_visited) =
                (chain.tenancy.is_entered(), chain.tenancy.is_visited());
            if own.contains(&Arc::as_ptr(chain)) || !(was_entered || was_visited) {
                continue;
            }
            if was_entered {
                chain.cut();
                chain.mark_as_empty();
            }
            // Only the thread that has gone knew whether it had been sighted.
            chain.tenancy.suspend(false);
            self.unsighted.insert((sighting.after, id));
        }
    }

    /// Those whose sightings are oldest come first.
    pub(crate) fn unsighted(&self) -> impl Iterator<Item = &Arc<Chain>> {
        self.unsighted.iter().map(|(_, id)| &self.all[id].chain)
    }

    pub(super) fn oldest_sighting(&self) -> Option<Retirements> {
        self.unsighted.first().map(|&(after, _)| after)
    }
}
