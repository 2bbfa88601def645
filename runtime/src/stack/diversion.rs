//! Makes the frames of invalidated code deoptimize when they are returned to.

use stackmap_parser::sites::SiteKind;

use super::{Chain, Cursor, Reason, Walked, Walker};
use crate::error::{Result, bail};
use crate::module::Module;

/// The frames to divert. All are found first, so that an error leaves every one as it was.
#[derive(Default)]
pub(crate) struct Diversions<'a>(Vec<(&'a Chain, Cursor)>);

impl<'a> Diversions<'a> {
    /// # Safety
    /// The stack stands still until [`Self::apply`] has returned.
    pub(crate) unsafe fn find(
        &mut self,
        walker: &mut Walker<'_>,
        stack: &'a Chain,
        is_doomed: impl Fn(&Module) -> bool,
    ) -> Result<()> {
        let consider = |frame: &Walked<'_>| {
            if is_doomed(frame.safepoint().module) && deoptimizes_on_return(frame)? {
                self.0.push((stack, frame.cursor));
            }
            Ok(())
        };
        // SAFETY: the caller's promise.
        unsafe { walker.walk(stack, consider) }
    }

    pub(crate) fn apply(self, walker: &Walker<'_>) {
        for (stack, frame) in self.0 {
            // SAFETY: the promise of `find`, and that thunk finds the true address again.
            unsafe { stack.divert(&frame, walker.diversion) };
        }
    }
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
