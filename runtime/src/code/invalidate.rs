//! Takes code out of use, along with the frames that are running it.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use stackmap_parser::sites::SiteKind;

use crate::error::{Result, bail, fatal};
use crate::events;
use crate::ids::ModuleId;
use crate::stack::{Reason, Walked, Walker};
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
        if !loaded.is_invalidated && !found.contains(&id) {
            found.insert(id);
            pending.extend(&loaded.callers);
        }
    }
    found
}

/// Makes the frames of `doomed` deoptimize when they are returned to: all that can, or none.
fn divert_frames(
    stopped: &Stopped<'_>,
    walker: &mut Walker<'_>,
    doomed: &FxHashSet<ModuleId>,
) -> Result<()> {
    let mut frames = Vec::new();
    for stack in stopped.threads().iter().map(|thread| &thread.stack) {
        let consider = |frame: &Walked<'_>| {
            if doomed.contains(&frame.safepoint().module.id) && deoptimizes_on_return(frame)? {
                frames.push((stack, frame.cursor));
            }
            Ok(())
        };
        // SAFETY: the world is stopped.
        unsafe { walker.walk(stack, consider) }?;
    }
    for (stack, frame) in frames {
        // SAFETY: the world is stopped, and that thunk finds the true address again.
        unsafe { stack.divert(&frame, walker.diversion) };
    }
    Ok(())
}

/// The caller runs a barrier before the pause ends.
fn close(stopped: &Stopped<'_>, writer: &mut Writer, id: ModuleId) {
    log::debug!(target: events::INVALIDATE, "module {id} is invalidated");
    let loaded = writer.modules.get_mut(&id).expect("it was chosen under this lock");
    loaded.is_invalidated = true;
    // SAFETY: the world is stopped, and the barrier comes before any thread goes on.
    if let Err(error) = unsafe { loaded.prepared.open_invalidation_points() } {
        fatal(format_args!("cannot invalidate code: {error}"));
    }
    writer.retire(id, Some(stopped));
}

fn deoptimizes_on_return(frame: &Walked<'_>) -> Result<bool> {
    let is_already_leaving = frame.is_diverted
        || (frame.registers.is_newest() && frame.exit.purpose().reason != Reason::Call);
    let safepoint = frame.safepoint();
    let Some(description) = safepoint.description().filter(|_| !is_already_leaving) else {
        return Ok(false);
    };
    let has_state = || {
        let call = safepoint.record().and_then(|record| record.statepoint().ok());
        call.is_some_and(|call| call.deopt_values().len() > 0)
    };
    if description.is_assumed && has_state() {
        bail!(
            BadSite,
            "{safepoint} has deoptimization state of unknown types; give the call an ID and describe it"
        );
    }
    Ok(description.has_deopt_state && description.kind == SiteKind::Statepoint)
}
