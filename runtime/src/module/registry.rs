//! Finds the module that holds an address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};

use super::{Module, Stop};
use crate::error::{Result, bail};

type ByStart = BTreeMap<usize, (usize, Arc<Module>)>;

#[derive(Default)]
pub(crate) struct Registry {
    /// The standard lock, because the child of a `fork` can release it.
    by_start: RwLock<ByStart>,
    removals: AtomicU64,
}

impl Registry {
    pub(crate) fn lock(&self) -> RwLockWriteGuard<'_, ByStart> {
        self.by_start.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn insert(&self, module: &Arc<Module>) {
        let ranges = module.image.text.iter().map(|text| text.addresses());
        self.lock().extend(ranges.map(|range| (range.start, (range.end, module.clone()))));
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
        let (_, (end, module)) = by_start.range(..addresses.end).next_back()?;
        (*end > addresses.start).then(|| visit(module))
    }

    /// Keeps a `fork` waiting, so that its child never sees an index half built.
    pub(crate) fn while_reading<R>(&self, build: impl FnOnce() -> R) -> R {
        let _reading = self.by_start.read().unwrap_or_else(PoisonError::into_inner);
        build()
    }

    pub(crate) fn overlaps(&self, addresses: Range<usize>) -> bool {
        self.with(addresses, |_| ()).is_some()
    }

    /// The ID of the module that holds `address`, and whether it is live.
    pub(crate) fn owner_of(&self, address: usize) -> Option<(u64, bool)> {
        self.with(address..address.saturating_add(1), |module| {
            (module.id, module.is_live.load(Ordering::Relaxed))
        })
    }

    /// # Safety
    /// The result is used only while a frame is stopped at `resume`, and in this generation.
    pub(crate) unsafe fn stop_at(&self, resume: usize) -> Result<Stop> {
        // SAFETY: a module is not freed while it has a frame.
        let stop =
            self.with(resume.saturating_sub(1)..resume, |module| unsafe { module.stop_at(resume) });
        stop.unwrap_or_else(|| {
            bail!(
                UnknownFrame,
                "a frame returns to {resume:#x}, which is not managed code; native code must call \
                 managed code through `Mutator::call`, and be called as a runtime function"
            )
        })
    }
}
