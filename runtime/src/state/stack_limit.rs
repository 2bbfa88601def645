//! How compiled code finds the limit of the stack that it is on.
//!
//! The limit is a thread-local variable. A module has two words: the variable's distance from the
//! thread pointer, and bits to set in the limit. Where the distance differs between threads, as it
//! may in a library that was opened late, the bits make every check ask the runtime.

use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Writer;
use crate::module::Module;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum StackLimit {
    #[default]
    NoThreadYet,
    AtDistance(usize),
    Varies,
}

impl StackLimit {
    pub(super) fn tell(self, module: &Module) {
        for &address in module.stack_limits() {
            // SAFETY: the catalog checked that these are aligned words of the module's data.
            let [distance, bits] =
                unsafe { &*with_exposed_provenance::<[AtomicUsize; 2]>(address) };
            // A running thread may see a distance of zero with no bits set. It then takes the word at
            // its thread pointer for the limit, and at worst passes that one check unchecked.
            match self {
                Self::AtDistance(known) => {
                    distance.store(known, Ordering::Relaxed);
                    bits.store(0, Ordering::Relaxed);
                }
                Self::NoThreadYet | Self::Varies => {
                    bits.store(usize::MAX, Ordering::Relaxed);
                    distance.store(0, Ordering::Relaxed);
                }
            }
        }
    }
}

impl Writer {
    /// Call it for each thread before it runs any code.
    pub(crate) fn note_stack_limit_at(&mut self, distance: usize) {
        let new = match self.stack_limit {
            StackLimit::NoThreadYet => StackLimit::AtDistance(distance),
            StackLimit::AtDistance(known) if known != distance => StackLimit::Varies,
            _ => return,
        };
        self.stack_limit = new;
        self.modules.values().for_each(|loaded| new.tell(&loaded.module));
    }
}
