//! Finds the module that holds an address.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use rustc_hash::FxHashMap;

use super::{Module, Safepoint};
use crate::error::{Result, bail};
use crate::function::Function;
use crate::ids::{ModuleId, ReturnAddress};

/// A thread that has missed more removals than this checks each module that it knows instead.
const REMOVALS_KEPT: usize = 1024;

pub(crate) struct Maps {
    code: Ranges,
    data: Ranges,
    modules: FxHashMap<ModuleId, Arc<Module>>,
    /// The newest last.
    removed: VecDeque<ModuleId>,
}

impl Default for Maps {
    fn default() -> Self {
        let (code, data, modules) = Default::default();
        Self { code, data, modules, removed: VecDeque::with_capacity(REMOVALS_KEPT) }
    }
}

/// By start, each range's end and module.
#[derive(Default)]
struct Ranges(BTreeMap<usize, (usize, Arc<Module>)>);

impl Ranges {
    fn overlapping(&self, addresses: Range<usize>) -> Option<&Arc<Module>> {
        let (_, (end, module)) = self.0.range(..addresses.end).next_back()?;
        (*end > addresses.start).then_some(module)
    }

    fn at(&self, address: usize) -> Option<&Arc<Module>> {
        self.overlapping(address..address.saturating_add(1))
    }
}

pub(crate) type RegistryGuard<'a> = RwLockWriteGuard<'a, Maps>;

/// The module that holds an address.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub(crate) id: ModuleId,
    pub(crate) is_live: bool,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// The standard lock, because the child of a `fork` can release it.
    maps: RwLock<Maps>,
    removals: AtomicU64,
}

impl Registry {
    pub(crate) fn lock(&self) -> RegistryGuard<'_> {
        self.maps.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self) -> RwLockReadGuard<'_, Maps> {
        self.maps.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn insert(&self, module: &Arc<Module>) {
        let mut maps = self.lock();
        for Range { start, end } in module.image.text.iter().map(|text| text.addresses()) {
            maps.code.0.insert(start, (end, module.clone()));
        }
        for data in &module.image.data {
            maps.data.0.insert(data.start, (data.end, module.clone()));
        }
        maps.modules.insert(module.id, module.clone());
    }

    pub(crate) fn remove(&self, module: &Module) {
        let mut maps = self.lock();
        for text in &module.image.text {
            maps.code.0.remove(&text.addresses().start);
        }
        for data in &module.image.data {
            maps.data.0.remove(&data.start);
        }
        maps.modules.remove(&module.id);
        if maps.removed.len() == REMOVALS_KEPT {
            maps.removed.pop_front();
        }
        maps.removed.push_back(module.id);
        self.removals.fetch_add(1, Ordering::Release);
    }

    /// Changes whenever what was learnt about an address may have become wrong.
    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.removals.load(Ordering::Acquire)
    }

    /// Brings `generation` up to date, and gives at least those of `known` that have gone since.
    pub(crate) fn removed_since(
        &self,
        generation: &mut u64,
        known: impl Iterator<Item = ModuleId>,
    ) -> Vec<ModuleId> {
        let maps = self.read();
        let missed = (self.generation() - *generation) as usize;
        *generation = self.generation();
        match maps.removed.len().checked_sub(missed) {
            Some(first) => maps.removed.range(first..).copied().collect(),
            None => known.filter(|id| !maps.modules.contains_key(id)).collect(),
        }
    }

    /// Keeps a `fork` waiting, so that its child never sees an index half built.
    pub(crate) fn while_reading<R>(&self, build: impl FnOnce() -> R) -> R {
        let _reading = self.read();
        build()
    }

    pub(crate) fn with_module<R>(
        &self,
        id: ModuleId,
        read: impl FnOnce(&Module) -> R,
    ) -> Option<R> {
        self.read().modules.get(&id).map(|module| read(module))
    }

    pub(crate) fn overlaps(&self, addresses: Range<usize>) -> bool {
        self.read().code.overlapping(addresses).is_some()
    }

    /// The module whose code or constants hold `address`.
    pub(crate) fn owner_of(&self, address: usize) -> Option<Owner> {
        let maps = self.read();
        let module = maps.code.at(address)?;
        Some(Owner { id: module.id, is_live: module.liveness.is_live() })
    }

    pub(crate) fn owner_of_variable(&self, address: usize) -> Option<ModuleId> {
        Some(self.read().data.at(address)?.id)
    }

    /// A handle that knows when the module that holds `address` has gone, if one does.
    pub(crate) fn function_at(&self, address: usize) -> Option<Function> {
        Some(Function::new(address, self.read().code.at(address)?.liveness.clone()))
    }

    /// # Safety
    /// The result is used only while a frame is stopped at `resume`, and in this generation.
    pub(crate) unsafe fn safepoint_at(&self, resume: ReturnAddress) -> Result<Safepoint> {
        let maps = self.read();
        let Some(module) = maps.code.at(resume.in_call()) else {
            bail!(
                UnknownFrame,
                "a frame returns to {resume}, which is not managed code; native code must call \
                 managed code through `Mutator::call`, and be called as a runtime function"
            );
        };
        // SAFETY: a module is not freed while it has a frame.
        unsafe { module.safepoint_at(resume) }
    }
}
