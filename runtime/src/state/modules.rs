//! The life of a module: published, then retired, then freed.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;

use super::{Stopped, Stub, Writer};
use crate::cache::Key;
use crate::error::{Result, bail};
use crate::events;
use crate::ids::{AssumptionId, ModuleId};
use crate::module::{EmptyCache, Module, Prepared, Registry};
use crate::os::{GdbRegistration, UnwindRegistration};

/// A module, with what must be undone before its memory goes. The fields drop in order.
pub(crate) struct Loaded {
    pub(crate) prepared: Prepared,
    _notices: Notices,
    pub(crate) module: Arc<Module>,
    pub(crate) is_invalidated: bool,
    pub(crate) assumptions: Vec<AssumptionId>,
    /// The modules whose symbols it was linked to, and those that were linked to its own.
    uses: FxHashSet<ModuleId>,
    pub(crate) used_by: FxHashSet<ModuleId>,
    /// The lazy stubs that it was linked to.
    stubs: Vec<Arc<Stub>>,
}

/// What others have been told about a module.
pub(crate) struct Notices {
    pub(crate) _unwinder: Option<UnwindRegistration>,
    pub(crate) _gdb: Option<GdbRegistration>,
}

/// Modules that nothing can reach. The VM's closures are in them, so drop this without the lock.
#[derive(Default)]
#[must_use]
pub(crate) struct Freed(Vec<Loaded>);

impl Loaded {
    pub(crate) fn new(module: Arc<Module>, prepared: Prepared, notices: Notices) -> Self {
        Self {
            prepared,
            _notices: notices,
            module,
            is_invalidated: false,
            assumptions: Vec::new(),
            uses: FxHashSet::default(),
            used_by: FxHashSet::default(),
            stubs: Vec::new(),
        }
    }

    /// Finds the modules and stubs that it has the addresses of.
    pub(crate) fn find_links(&mut self, writer: &Writer, registry: &Registry) -> Result<()> {
        let targets = self.module.sites.iter().filter_map(|site| site.target);
        let imports = self.module.image.imports.iter().chain(&self.prepared.callees).copied();
        for address in FxHashSet::from_iter(imports.chain(targets)) {
            self.stubs.extend(writer.stubs.at(address));
            let Some(owner) = registry.owner_of(address) else { continue };
            if !owner.is_live {
                bail!(
                    Invalidated,
                    "the code is linked to {address:#x}, which has been invalidated or unloaded"
                );
            }
            self.uses.insert(owner.id);
        }
        Ok(())
    }
}

impl Writer {
    /// Makes a module reachable. Its links were found, and its assumptions checked, under this lock.
    pub(crate) fn publish(
        &mut self,
        loaded: Loaded,
        sites: Vec<Option<EmptyCache>>,
        registry: &Registry,
    ) {
        let id = loaded.module.id;
        log::debug!(target: events::LOAD, "module {id} is loaded, with {} sites", sites.len());
        for used in &loaded.uses {
            self.modules.get_mut(used).expect("it is registered").used_by.insert(id);
        }
        for &assumption in &loaded.assumptions {
            self.dependents.entry(assumption).or_default().insert(id);
        }
        self.poll_words.add_module(id, loaded.module.poll_words());
        self.patch(|caches, batch| caches.add_module(id, sites, batch));
        registry.insert(&loaded.module);
        self.modules.insert(id, loaded);
        self.synchronize();
    }

    /// Closes every way into a module that the runtime knows of.
    pub(crate) fn retire(&mut self, id: ModuleId, stopped: Option<&Stopped<'_>>) {
        let Some(loaded) = self.modules.get(&id) else { return };
        let was_live = self.retired.insert(id);
        if !was_live {
            return;
        }
        log::debug!(target: events::FREE, "module {id} is retired");
        loaded.module.is_live.store(false, Ordering::SeqCst);
        self.stubs.reset_all_into(id);
        self.clear(Key::Module(id), stopped);
    }

    /// Frees the retired modules that have no frame and that no remaining module is linked to.
    ///
    /// # Safety
    /// `active` has every retired module that any thread is in.
    pub(crate) unsafe fn free_retired(
        &mut self,
        active: &FxHashSet<ModuleId>,
        registry: &Registry,
    ) -> Freed {
        let mut freed = Freed::default();
        let mut candidates = Vec::from_iter(self.retired.iter().copied());
        while let Some(id) = candidates.pop() {
            let is_unused = self.retired.contains(&id)
                && !active.contains(&id)
                && self.modules[&id].used_by.is_empty();
            if is_unused {
                let loaded = self.remove(id, registry);
                candidates.extend(&loaded.uses);
                freed.0.push(loaded);
            }
        }
        freed
    }

    fn remove(&mut self, id: ModuleId, registry: &Registry) -> Loaded {
        log::debug!(target: events::FREE, "module {id} is freed");
        let mut loaded = self.modules.remove(&id).expect("it is retired");
        self.retired.remove(&id);
        registry.remove(&loaded.module);
        self.patch(|caches, batch| caches.remove_module(id, batch));
        self.poll_words.remove_module(id);
        for assumption in &loaded.assumptions {
            let Some(dependents) = self.dependents.get_mut(assumption) else { continue };
            dependents.remove(&id);
            if dependents.is_empty() {
                self.dependents.remove(assumption);
            }
        }
        for used in &loaded.uses {
            self.modules.get_mut(used).expect("it was in use").used_by.remove(&id);
        }
        // Under the lock, since the same foreign code may be registered again at once.
        drop(std::mem::take(&mut loaded.prepared));
        loaded
    }
}
