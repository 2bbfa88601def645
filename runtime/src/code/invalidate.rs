//! Takes code out of use, along with the frames that are running it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use crate::error::{Result, fatal};
use crate::events;
use crate::ids::ModuleId;
use crate::stack::{Diversions, Walker};
use crate::state::{Core, Stopped, Writer};
use crate::threads::with_world_stopped;

/// Invalidates the modules that `choose` gives, and those linked to their code. If that succeeds,
/// it calls `done` under the same lock.
pub(super) fn invalidate(
    core: &Arc<Core>,
    choose: impl Fn(&Writer) -> Vec<ModuleId>,
    done: impl Fn(),
) -> Result<()> {
    let find_doomed = |writer: &Writer| with_their_callers(writer, choose(writer));
    {
        let writer = core.lock();
        if find_doomed(&writer).is_empty() {
            done();
            return Ok(());
        }
    }
    with_world_stopped(core, "invalidate code", |stopped| {
        core.write(|writer| {
            let doomed = find_doomed(writer);
            divert_frames(stopped, &mut core.walker(&mut writer.walk_cache), &doomed)?;
            // From here on nothing is refused, so an error above leaves the code as it was.
            doomed.into_iter().for_each(|module| close(stopped, writer, module));
            core.invalidations.fetch_add(1, Relaxed);
            writer.synchronize();
            done();
            Ok(())
        })
    })?
}

/// Leaves out those that are invalidated already.
fn with_their_callers(writer: &Writer, mut pending: Vec<ModuleId>) -> FxHashSet<ModuleId> {
    let mut found = FxHashSet::default();
    while let Some(id) = pending.pop() {
        let Some(loaded) = writer.modules.get(&id) else { continue };
        if !loaded.module.is_invalidated.load(Relaxed) && !found.contains(&id) {
            found.insert(id);
            pending.extend(&loaded.callers);
        }
    }
    found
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
