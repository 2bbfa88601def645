//! Takes code out of use, along with the frames that are running it.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::{Core, Stopped, Writer};
use crate::error::{Result, fatal};
use crate::events;
use crate::ids::ModuleId;
use crate::stack::{Diversions, Walker};

impl Writer {
    /// Invalidates these modules and those linked to their code: all of them, or none.
    pub(crate) fn invalidate(
        &mut self,
        core: &Core,
        stopped: &Stopped<'_>,
        modules: Vec<ModuleId>,
    ) -> Result<()> {
        let doomed = self.with_their_callers(modules);
        divert_frames(stopped, &mut core.walker(&mut self.walk_cache), &doomed)?;
        // From here on nothing is refused, so an error above leaves the code as it was.
        doomed.into_iter().for_each(|module| close(stopped, self, module));
        core.invalidations.fetch_add(1, Relaxed);
        self.synchronize();
        Ok(())
    }

    /// Leaves out those that are invalidated already.
    pub(crate) fn with_their_callers(&self, mut pending: Vec<ModuleId>) -> FxHashSet<ModuleId> {
        let mut found = FxHashSet::default();
        while let Some(id) = pending.pop() {
            let Some(loaded) = self.modules.get(&id) else { continue };
            if !loaded.module.is_invalidated.load(Relaxed) && !found.contains(&id) {
                found.insert(id);
                pending.extend(&loaded.callers);
            }
        }
        found
    }
}

/// Makes the frames of `doomed` deoptimize when they are returned to: all that can, or none.
/// Those of a suspended stack wait until it is entered.
fn divert_frames(
    stopped: &Stopped<'_>,
    walker: &mut Walker<'_>,
    doomed: &FxHashSet<ModuleId>,
) -> Result<()> {
    let mut diversions = Diversions::default();
    for (_, stack) in stopped.stacks() {
        // SAFETY: the world is stopped.
        unsafe { diversions.find(walker, stack, |module| doomed.contains(&module.id)) }?;
    }
    diversions.apply(walker);
    Ok(())
}

/// The caller runs a barrier before the pause ends.
fn close(stopped: &Stopped<'_>, writer: &mut Writer, id: ModuleId) {
    log::debug!(target: events::INVALIDATE, "module {id} is invalidated");
    let loaded = writer.modules.get_mut(&id).expect("it was chosen under this lock");
    loaded.module.is_invalidated.store(true, Relaxed);
    // SAFETY: the world is stopped, and the barrier comes before any thread goes on.
    if let Err(error) = unsafe { loaded.prepared.open_invalidation_points() } {
        fatal(format_args!("cannot invalidate code: {error}"));
    }
    writer.retire(id, Some(stopped));
}
