//! Lazy stubs: fixed addresses for functions whose code comes and goes.
//!
//! ```text
//!   stub:        jump through slot
//!   slot:        the compiled code, or `unresolved`
//!   unresolved:  a thunk that saves every register, compiles, and forwards the call
//! ```

use std::collections::BTreeSet;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use stackmap_patcher::{Block, CodeSpace, Reach, host};

use super::Core;
use crate::arch;
use crate::cache::Key;
use crate::error::{Error, Result, bail};
use crate::function::Function;
use crate::ids::ModuleId;
use crate::module::{HookOwner, thunk_code};

const JUMP_BYTES: usize = 16;

pub(crate) struct StubMemory {
    code: Block,
    slot: Block,
}

/// What a stub's thunk leads to. It outlives the stub until no thread can be in the thunk.
pub(crate) trait StubBody: HookOwner {
    fn memory(&self) -> &StubMemory;

    /// Drops the VM's closure, because the rest may be dropped under the writer lock.
    fn close(&self);
}

/// Takes a stub out of use when its last handle, and the last code that is linked to it, go.
pub(crate) struct Stub {
    pub(crate) core: Arc<Core>,
    body: Arc<dyn StubBody>,
    is_live: Arc<AtomicBool>,
}

/// The live stubs, by address.
#[derive(Default)]
pub(crate) struct Stubs {
    all: FxHashMap<usize, Listed>,
    /// Pairs of a module and a stub that leads into it.
    leading_into: BTreeSet<(ModuleId, usize)>,
}

struct Listed {
    stub: Weak<Stub>,
    body: Arc<dyn StubBody>,
    target_module: Option<ModuleId>,
}

impl StubMemory {
    pub(crate) fn new(space: &CodeSpace) -> Result<Self> {
        let code = space.code(JUMP_BYTES + host::THUNK, 16, &Reach::anywhere());
        let code = code.map_err(Error::from_patcher)?;
        let near = Reach::anywhere().near(code.text().addresses(), host::DATA_REACH);
        let slot = space.data(8, 8, &near).map_err(Error::from_patcher)?;
        Ok(Self { code, slot })
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.code.start()
    }

    #[inline]
    fn unresolved(&self) -> usize {
        self.address() + JUMP_BYTES
    }

    #[inline]
    fn slot(&self) -> &AtomicUsize {
        // SAFETY: the slot is an aligned word that this owns.
        unsafe { &*with_exposed_provenance(self.slot.start()) }
    }

    /// Where calls go now, or `None` if the next one will compile.
    #[inline]
    pub(crate) fn target(&self) -> Option<usize> {
        let target = self.slot().load(Ordering::Acquire);
        (target != self.unresolved()).then_some(target)
    }
}

impl Stub {
    pub(crate) fn new(core: &Arc<Core>, body: Arc<dyn StubBody>) -> Result<Arc<Self>> {
        let memory = body.memory();
        let address = memory.address();
        let mut code = host::jump_through(address, memory.slot.start());
        code.resize(JUMP_BYTES, 0);
        code.extend(thunk_code(arch::leave_keeping_all, Arc::as_ptr(&body).cast()));
        // SAFETY: nothing leads to the block until the stub is returned.
        unsafe { memory.code.text().write(address, &code) }.map_err(Error::from_patcher)?;
        memory.slot().store(memory.unresolved(), Ordering::Release);
        if let Some(perf_map) = &core.perf_map {
            perf_map.add(memory.code.text().addresses(), "lazy stub");
        }
        let is_live = Arc::new(AtomicBool::new(true));
        let stub = Arc::new(Self { core: core.clone(), body: body.clone(), is_live });
        core.write(|writer| {
            let listed = Listed { stub: Arc::downgrade(&stub), body, target_module: None };
            writer.stubs.all.insert(address, listed);
            writer.synchronize();
        });
        Ok(stub)
    }

    #[inline]
    pub(crate) fn memory(&self) -> &StubMemory {
        self.body.memory()
    }

    pub(crate) fn function(&self) -> Function {
        Function::new(self.memory().address(), self.is_live.clone())
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        let address = self.memory().address();
        self.core.write(|writer| {
            self.is_live.store(false, Ordering::SeqCst);
            writer.stubs.reset(address);
            writer.stubs.all.remove(&address);
            writer.clear(Key::Callee(address), None);
            writer.patch(|_, batch| batch.retire(self.body.clone()));
        });
        self.body.close();
    }
}

impl Stubs {
    pub(super) fn at(&self, address: usize) -> Option<Arc<Stub>> {
        self.all.get(&address)?.stub.upgrade()
    }

    /// Makes the stub's next call compile again.
    pub(crate) fn reset(&mut self, stub: usize) {
        self.aim(stub, None, None);
    }

    pub(super) fn reset_all_into(&mut self, module: ModuleId) {
        let stubs = (module, 0)..=(module, usize::MAX);
        while let Some(&(_, stub)) = self.leading_into.range(stubs.clone()).next() {
            self.reset(stub);
        }
    }

    fn aim(&mut self, stub: usize, target: Option<usize>, module: Option<ModuleId>) {
        // The last handle may have gone while it was compiling.
        let Some(listed) = self.all.get_mut(&stub) else { return };
        let memory = listed.body.memory();
        memory.slot().store(target.unwrap_or(memory.unresolved()), Ordering::Release);
        if let Some(old) = std::mem::replace(&mut listed.target_module, module) {
            self.leading_into.remove(&(old, stub));
        }
        if let Some(module) = module {
            self.leading_into.insert((module, stub));
        }
    }
}

impl Core {
    /// Makes a stub lead to `function`, until that is retired.
    pub(crate) fn aim_stub(&self, stub: usize, function: &Function) -> Result<()> {
        let target = function.address();
        self.write(|writer| {
            let owner = self.registry.owner_of(target);
            if !function.is_live() || owner.is_some_and(|owner| !owner.is_live) {
                bail!(
                    Invalidated,
                    "the function at {target:#x} has been invalidated or unloaded; keep its `Code`"
                );
            }
            writer.stubs.aim(stub, Some(target), owner.map(|owner| owner.id));
            Ok(())
        })
    }
}
