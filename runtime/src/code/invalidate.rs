//! Invalidates code from any thread.

use std::sync::Arc;

use crate::error::Result;
use crate::ids::ModuleId;
use crate::state::{Core, Writer};
use crate::threads::with_world_stopped;

/// Invalidates the modules that `choose` gives, and those linked to their code. If that succeeds,
/// it calls `done` under the same lock.
pub(super) fn invalidate(
    core: &Arc<Core>,
    choose: impl Fn(&Writer) -> Vec<ModuleId>,
    done: impl Fn(),
) -> Result<()> {
    {
        let writer = core.lock();
        if writer.with_their_callers(choose(&writer)).is_empty() {
            done();
            return Ok(());
        }
    }
    with_world_stopped(core, "invalidate code", |stopped| {
        core.write(|writer| {
            writer.invalidate(core, stopped, choose(writer))?;
            done();
            Ok(())
        })
    })?
}
