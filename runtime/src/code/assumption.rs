//! What compiled code takes to be true.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use super::invalidate;
use crate::error::{Result, bail};
use crate::ids::AssumptionId;
use crate::state::{Core, Writer};

/// Something that compiled code takes to be true without checking, until the VM says otherwise.
///
/// Get one from [`Runtime::assumption`](crate::Runtime::assumption), and load the code that relies
/// on it with [`LoadOptions::assume`](crate::LoadOptions::assume). Clones are the same assumption.
#[derive(Clone)]
pub struct Assumption(Arc<State>);

struct State {
    id: AssumptionId,
    /// Changed, and checked at publication, under the writer lock.
    holds: AtomicBool,
    core: Weak<Core>,
}

impl std::fmt::Debug for Assumption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Assumption").field("holds", &self.is_valid()).finish_non_exhaustive()
    }
}

impl Assumption {
    pub(crate) fn new(core: &Arc<Core>) -> Self {
        let id = AssumptionId::unique();
        Self(Arc::new(State { id, holds: AtomicBool::new(true), core: Arc::downgrade(core) }))
    }

    /// Whether it holds. This is false only once all of its code has been invalidated.
    #[inline]
    pub fn is_valid(&self) -> bool {
        self.0.holds.load(Ordering::Acquire)
    }

    /// Invalidates it, and all code that was loaded under it. Call this *before* changing what was
    /// assumed, from any thread. If there is such code, it stops the world, so another thread may
    /// collect meanwhile.
    ///
    /// Afterwards that code cannot be called, and each of its frames deoptimizes when it is
    /// returned to at a call with deoptimization state, or else at its next invalidation point.
    ///
    /// # Errors
    /// If this thread may not stop the world, or a stack cannot be walked. The assumption then
    /// still holds and the code still runs, so do not make the change.
    pub fn invalidate(&self) -> Result<()> {
        let dependents = |writer: &Writer| {
            writer.dependents.get(&self.0.id).into_iter().flatten().copied().collect()
        };
        let done = || self.0.holds.store(false, Ordering::Release);
        let Some(core) = self.0.core.upgrade() else {
            done();
            return Ok(());
        };
        invalidate(&core, dependents, done)
    }

    /// Its ID, if code may be published under it.
    pub(crate) fn check(&self, core: &Core, _locked: &Writer) -> Result<AssumptionId> {
        if !std::ptr::eq(self.0.core.as_ptr(), core) {
            bail!(WrongState, "the assumption belongs to another runtime");
        }
        if !self.is_valid() {
            bail!(
                Invalidated,
                "an assumption was invalidated while the code was being compiled; compile it again"
            );
        }
        Ok(self.0.id)
    }
}
