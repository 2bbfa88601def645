//! A VM's handles to code: whole bodies of it, their sites, and the assumptions under them.
//!
//! Invariants: a handle never keeps a module's memory, and never reaches it except under a lock
//! that keeps it from being freed. Once the code is gone, every use of the handle is an error.

mod assumption;
mod invalidate;
mod site;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::cache::{Group, Strength};
use crate::error::{Result, bail, error};
use crate::function::{Function, Liveness};
use crate::ids::{ModuleId, SiteIndex};
use crate::module::Module;
use crate::state::{Core, Global, Writer};
use crate::threads::{Mutator, free_retired_now, sight_suspended, with_world_stopped};
pub use assumption::Assumption;
use invalidate::invalidate;
pub use site::Site;
pub(crate) use site::add_case;

/// Code that has been loaded or registered.
///
/// Dropping it unloads the code. From then on, as after invalidation, it cannot be called through
/// a [`Function`], a [`LazyStub`](crate::LazyStub) or a cache. Frames that are running go on, and
/// do not deoptimize. It is freed once it has no frame on any stack and no other code is linked to
/// it; while other threads are in managed code, that is found out at the next pause.
pub struct Code {
    core: Arc<Core>,
    module: Weak<Module>,
    id: ModuleId,
    remains: Weak<()>,
    liveness: Arc<Liveness>,
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Code").field("is_valid", &self.is_valid()).finish_non_exhaustive()
    }
}

impl Code {
    pub(crate) fn new(core: &Arc<Core>, module: &Module) -> Self {
        Self {
            core: core.clone(),
            module: module.this.clone(),
            id: module.id,
            remains: Arc::downgrade(&module.remains),
            liveness: module.liveness.clone(),
        }
    }

    /// The function of this name.
    ///
    /// # Errors
    /// If there is none, or the code has been invalidated.
    pub fn function(&self, name: &str) -> Result<Function> {
        Ok(Function::new(self.symbol(name)?, self.liveness.clone()))
    }

    /// The address of a function or an exported global.
    ///
    /// # Errors
    /// If there is none, or the code has been invalidated.
    pub fn symbol(&self, name: &str) -> Result<usize> {
        self.live()?
            .address_of(name)
            .ok_or_else(|| error!(Symbol, "the code defines no symbol {name:?}"))
    }

    /// Stores a heap constant in one of its variables, and from then on shows that to the collector
    /// in [`World::update_references`](crate::World::update_references). `variable` is the address
    /// of a word, as from [`symbol`](Self::symbol). Storing null takes the word off the list.
    ///
    /// If the object of a weak one dies, the code is invalidated as by an assumption, and so needs
    /// deoptimization state and a handler in the same way.
    ///
    /// # Errors
    /// If the code has been freed, or the word is misaligned or is not a variable of loaded code.
    ///
    /// # Safety
    /// Nothing else writes the word, and the code takes it for a reference. If the code was
    /// registered and not loaded, the word is writable and lasts as long as the code does.
    pub unsafe fn set_reference(
        &self,
        variable: usize,
        reference: u64,
        strength: Strength,
    ) -> Result<()> {
        let writer = &mut *self.core.lock();
        let Some(loaded) = writer.modules.get(&self.id) else {
            bail!(Invalidated, "the code has been invalidated or unloaded");
        };
        let image = &loaded.module.image;
        let is_its_own = image.data.iter().any(|data| data.contains(&variable));
        if !variable.is_multiple_of(8) || variable == 0 || !(is_its_own || image.is_foreign()) {
            bail!(
                Symbol,
                "{variable:#x} is not an aligned variable of this code; a `constant` cannot hold a reference"
            );
        }
        let global = Global { module: self.id, address: variable };
        // SAFETY: it is a word of the module's, and this is the writer.
        unsafe { global.word() }.store(reference, Ordering::Release);
        writer
            .globals
            .place(global, (reference != 0).then_some(Group { strength, is_young: true }));
        Ok(())
    }

    /// Its sites, in order of address. There are none once it is freed.
    pub fn sites(&self) -> Vec<Site> {
        let Some(module) = self.module.upgrade() else { return Vec::new() };
        let indices = (0..module.sites.len()).map(SiteIndex::new);
        indices.map(|index| Site::new(&self.core, &module, index)).collect()
    }

    /// Whether it has not been invalidated.
    pub fn is_valid(&self) -> bool {
        self.liveness.is_live()
    }

    /// Works out how to walk all of its frames now, rather than each function's on first use.
    ///
    /// # Errors
    /// Those that a walk would meet later, such as a missing unwind table.
    pub fn prepare_frames(&self) -> Result<()> {
        // Under the lock, code that is live stays mapped. The module may be dropped only after it.
        let mut module = None;
        self.core.registry.while_reading(|| module.insert(self.live()?).index_all())
    }

    /// Invalidates it, as if an [assumption](crate::Assumption::invalidate) of its own had failed.
    ///
    /// # Errors
    /// As for an assumption.
    pub fn invalidate(&self) -> Result<()> {
        invalidate(&self.core, |_| vec![self.id], || ())
    }

    /// Unloads it now, stopping the world if need be. Do this before `dlclose`, or before another
    /// JIT frees code that was registered. The destructors of its handlers have then run.
    ///
    /// # Errors
    /// If it still has a frame or other code is linked to it. It can no longer be called, but must
    /// stay mapped until a later `unload` succeeds.
    pub fn unload(&self) -> Result<()> {
        let is_freed = || !self.core.lock().modules.contains_key(&self.id);
        self.retire();
        if !is_freed() {
            let sight_all = |writer: &mut Writer| sight_suspended(&self.core, writer, usize::MAX);
            with_world_stopped(&self.core, "unload code", |_| self.core.write(sight_all))?;
        }
        if !is_freed() {
            bail!(WrongState, "the code is still on a stack, or other code is linked to it");
        }
        // Its handlers' destructors may be in the library that is about to be closed.
        let may_be_our_turn = self.core.dispose_of_module(self.id);
        while !may_be_our_turn && self.remains.strong_count() > 0 {
            Mutator::blocking_if_attached(&self.core, || {
                std::thread::sleep(Duration::from_micros(100))
            });
        }
        Ok(())
    }

    fn live(&self) -> Result<Arc<Module>> {
        let module = if self.is_valid() { self.module.upgrade() } else { None };
        module.ok_or_else(|| error!(Invalidated, "the code has been invalidated or unloaded"))
    }

    fn retire(&self) {
        self.core.write(|writer| writer.retire(self.id, None));
        free_retired_now(&self.core);
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        self.retire();
    }
}
