//! What nothing can reach, but still holds closures of the VM's.
//!
//! A closure's destructor may do anything, such as wait for a lock that a stopped thread holds. So it
//! never runs under the writer lock or in a pause.

use std::cell::Cell;
use std::sync::Arc;

use scopeguard::defer;

use super::{Core, Loaded, StubBody};
use crate::ids::ModuleId;

#[derive(Default)]
pub(super) struct Garbage {
    pub(super) modules: Vec<Loaded>,
    pub(super) stubs: Vec<Arc<dyn StubBody>>,
}

impl Garbage {
    fn is_empty(&self) -> bool {
        self.modules.is_empty() && self.stubs.is_empty()
    }
}

impl Drop for Garbage {
    fn drop(&mut self) {
        self.stubs.iter().for_each(|stub| stub.close());
    }
}

thread_local!(static DISPOSING_FOR: Cell<*const Core> = const { Cell::new(std::ptr::null()) });

impl Core {
    /// Drops one module now, if it is among the garbage. Returns whether this thread may be in the
    /// middle of dropping it.
    pub(crate) fn dispose_of_module(&self, id: ModuleId) -> bool {
        let mut writer = self.lock();
        let found = writer.garbage.modules.extract_if(.., |loaded| loaded.module.id == id).next();
        drop(writer);
        drop(found);
        std::ptr::eq(DISPOSING_FOR.get(), self)
    }

    /// Drops the garbage, unless there is a pause, whose end then does.
    pub(crate) fn dispose_of_garbage(&self) {
        // A closure may own code that is linked to a stub whose closure owns code, and so on. The
        // outermost call takes all of that, so that the chain's length does not become a depth.
        let outer = DISPOSING_FOR.replace(self);
        defer!(DISPOSING_FOR.set(outer));
        if std::ptr::eq(outer, self) {
            return;
        }
        loop {
            let mut writer = self.lock();
            if writer.garbage.is_empty() {
                return;
            }
            if self.handshake.pause_in_progress().is_some() {
                return;
            }
            let garbage = std::mem::take(&mut writer.garbage);
            drop(writer);
            drop(garbage);
        }
    }
}
