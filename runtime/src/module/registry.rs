//! Finds the module that holds an address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};

use super::{Module, Safepoint};
use crate::error::{Result, bail};
use crate::ids::{ModuleId, ReturnAddress};

pub(crate) struct Held {
    end: usize,
    module: Arc<Module>,
}

pub(crate) type RegistryGuard<'a> = RwLockWriteGuard<'a, BTreeMap<usize, Held>>;

/// The module that holds an address.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub(crate) id: ModuleId,
    pub(crate) is_live: bool,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// The standard lock, because the child of a `fork` can release it.
    by_start: RwLock<BTreeMap<usize, Held>>,
    removals: AtomicU64,
}

impl Registry {
    pub(crate) fn lock(&self) -> RegistryGuard<'_> {
        self.by_start.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn insert(&self, module: &Arc<Module>) {
        let mut by_start = self.lock();
        for text in &module.image.text {
            let Range { start, end } = text.addresses();
            by_start.insert(start, Held { end, module: module.clone() });
        }
    }

    pub(crate) fn remove(&self, module: &Module) {
        let mut by_start = self.lock();
        for text in &module.image.text {
            by_start.remove(&text.addresses().start);
        }
        self.removals.fetch_add(1, Ordering::Release);
    }

    /// Changes whenever what was learnt about an address may have become wrong.
    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.removals.load(Ordering::Acquire)
    }

    fn with<R>(&self, addresses: Range<usize>, visit: impl FnOnce(&Arc<Module>) -> R) -> Option<R> {
        let by_start = self.by_start.read().unwrap_or_else(PoisonError::into_inner);
        let (_, held) = by_start.range(..addresses.end).next_back()?;
        (held.end > addresses.start).then(|| visit(&held.module))
    }

    /// Keeps a `fork` waiting, so that its child never sees an index half built.
    pub(crate) fn while_reading<R>(&self, build: impl FnOnce() -> R) -> R {
        let _reading = self.by_start.read().unwrap_or_else(PoisonError::into_inner);
        build()
    }

    pub(crate) fn overlaps(&self, addresses: Range<usize>) -> bool {
        self.with(addresses, |_| ()).is_some()
    }

    pub(crate) fn owner_of(&self, address: usize) -> Option<Owner> {
        self.with(address..address.saturating_add(1), |module| Owner {
            id: module.id,
            is_live: module.is_live.load(Ordering::Relaxed),
        })
    }

    /// # Safety
    /// The result is used only while a frame is stopped at `resume`, and in this generation.
    pub(crate) unsafe fn safepoint_at(&self, resume: ReturnAddress) -> Result<Safepoint> {
        // SAFETY: a module is not freed while it has a frame.
        let find = |module: &Arc<Module>| unsafe { module.safepoint_at(resume) };
        self.with(resume.in_call()..resume.0, find).unwrap_or_else(|| {
            bail!(
                UnknownFrame,
                "a frame returns to {resume}, which is not managed code; native code must call \
                 managed code through `Mutator::call`, and be called as a runtime function"
            )
        })
    }
}
