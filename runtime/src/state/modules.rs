//! The life of a module: published, then retired, then freed.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::stubs::Destination;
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
    pub(crate) assumptions: Vec<AssumptionId>,
    /// The modules that it was linked to, and so keeps.
    uses: FxHashSet<ModuleId>,
    users: usize,
    /// Those of its users that were linked to its code, and so are invalidated with it.
    pub(crate) callers: FxHashSet<ModuleId>,
    callees: FxHashSet<ModuleId>,
    /// The lazy stubs that it was linked to.
    stubs: Vec<Arc<Stub>>,
}

/// What others have been told about a module.
pub(crate) struct Notices {
    pub(crate) _unwinder: Option<UnwindRegistration>,
    pub(crate) _gdb: Option<GdbRegistration>,
}

impl Loaded {
    pub(crate) fn new(module: Arc<Module>, prepared: Prepared, notices: Notices) -> Self {
        Self {
            prepared,
            _notices: notices,
            module,
            assumptions: Vec::new(),
            uses: FxHashSet::default(),
            users: 0,
            callers: FxHashSet::default(),
            callees: FxHashSet::default(),
            stubs: Vec::new(),
        }
    }

    /// Finds the modules and stubs that it has the addresses of.
    pub(crate) fn find_links(&mut self, writer: &Writer, registry: &Registry) -> Result<()> {
        let targets = self.module.sites.iter().filter_map(|site| site.target);
        let imports = self.module.image.imports.iter().chain(&self.prepared.callees).copied();
        for address in FxHashSet::from_iter(imports.chain(targets)) {
            self.stubs.extend(writer.stubs.at(address));
            self.uses.extend(registry.owner_of_variable(address));
            let Some(owner) = registry.owner_of(address) else { continue };
            if !owner.is_live {
                bail!(
                    Invalidated,
                    "the code is linked to {address:#x}, which has been invalidated or unloaded"
                );
            }
            self.uses.insert(owner.id);
            self.callees.insert(owner.id);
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
            self.modules.get_mut(used).expect("it is registered").users += 1;
        }
        for callee in &loaded.callees {
            self.modules.get_mut(callee).expect("it is registered").callers.insert(id);
        }
        for &assumption in &loaded.assumptions {
            self.dependents.entry(assumption).or_default().insert(id);
        }
        self.poll_words.add_module(id, loaded.module.poll_words());
        self.stack_limit.tell(&loaded.module);
        self.patch(|caches, batch| caches.add_module(id, sites, batch));
        registry.insert(&loaded.module);
        self.modules.insert(id, loaded);
        self.synchronize();
    }

    /// Adds the modules that are linked to one of theirs, and so may read its variables.
    pub(super) fn with_their_users(&self, mut modules: Vec<ModuleId>) -> Vec<ModuleId> {
        let has_readers = |id: &ModuleId| self.modules[id].users > self.modules[id].callers.len();
        let read = FxHashSet::from_iter(modules.iter().copied().filter(has_readers));
        if !read.is_empty() {
            let readers =
                self.modules.iter().filter(|(_, it)| it.uses.iter().any(|id| read.contains(id)));
            modules.extend(readers.map(|(&id, _)| id));
        }
        modules
    }

    /// Closes every way into a module that the runtime knows of.
    pub(crate) fn retire(&mut self, id: ModuleId, stopped: Option<&Stopped<'_>>) {
        let Some(loaded) = self.modules.get(&id) else { return };
        let was_live = self.retired.insert(id);
        if !was_live {
            return;
        }
        log::debug!(target: events::FREE, "module {id} is retired");
        loaded.module.liveness.end();
        self.stubs.reset_all_into(Destination::Module(id));
        self.clear(Key::Module(id), stopped);
    }

    /// Frees the retired modules that the sightings show to have no frame, and that no remaining
    /// module is linked to. They go to the garbage.
    pub(crate) fn free_unused(&mut self, registry: &Registry) {
        let of_threads = self.members.iter().map(|member| member.sighting.after);
        let oldest = of_threads.chain(self.stacks.oldest_sighting()).min();
        let mut candidates =
            self.retired.take_newly_frameless(oldest.unwrap_or(self.retired.count()));
        while let Some(id) = candidates.pop() {
            if self.retired.is_frameless(id) && self.modules[&id].users == 0 {
                let loaded = self.remove(id, registry);
                candidates.extend(&loaded.uses);
                self.garbage.modules.push(loaded);
            }
        }
    }

    fn remove(&mut self, id: ModuleId, registry: &Registry) -> Loaded {
        log::debug!(target: events::FREE, "module {id} is freed");
        let mut loaded = self.modules.remove(&id).expect("it is retired");
        self.retired.remove(id);
        registry.remove(&loaded.module);
        self.patch(|caches, batch| caches.remove_module(id, batch));
        self.globals.remove_module(id);
        self.poll_words.remove_module(id);
        for assumption in &loaded.assumptions {
            let Some(dependents) = self.dependents.get_mut(assumption) else { continue };
            dependents.remove(&id);
            if dependents.is_empty() {
                self.dependents.remove(assumption);
            }
        }
        for used in &loaded.uses {
            let used = self.modules.get_mut(used).expect("it was in use");
            used.users -= 1;
            used.callers.remove(&id);
        }
        // Under the lock, since the same foreign code may be registered again at once.
        loaded.prepared.restore_original_bytes();
        loaded
    }
}
