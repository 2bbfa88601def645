//! Lazy stubs: fixed addresses for functions whose code comes and goes.
//!
//! ```text
//!   stub:        jump through slot
//!   slot:        the compiled code, or `unresolved`
//!   unresolved:  a thunk that saves every register, compiles, and forwards the call
//! ```

use std::collections::BTreeSet;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::thread::ThreadId;

use rustc_hash::FxHashMap;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::{Block, CodeSpace, Reach, host};

use super::Core;
use crate::arch;
use crate::cache::Key;
use crate::error::{Error, Result, bail};
use crate::function::{Function, Liveness};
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
    liveness: Arc<Liveness>,
}

/// The live stubs, by address.
#[derive(Default)]
pub(crate) struct Stubs {
    all: FxHashMap<usize, Listed>,
    /// Pairs of a destination and a stub that leads to it.
    leading_into: BTreeSet<(Destination, usize)>,
    /// The thread that is compiling for each stub.
    compilers: FxHashMap<usize, ThreadId>,
    /// The stub whose compiler each thread is waiting for.
    waiting: FxHashMap<ThreadId, usize>,
}

/// What a stub can lead to that may go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Destination {
    Module(ModuleId),
    Stub(usize),
}

struct Listed {
    stub: Weak<Stub>,
    body: Arc<dyn StubBody>,
    function: Function,
    destination: Option<Destination>,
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
    pub(crate) fn new(
        core: &Arc<Core>,
        body: Arc<dyn StubBody>,
        parameters: &[ValueType],
    ) -> Result<Arc<Self>> {
        let memory = body.memory();
        let address = memory.address();
        let mut code = host::jump_through(address, memory.slot.start());
        code.resize(JUMP_BYTES, 0);
        code.extend(thunk_code(arch::leave_keeping_all, Arc::as_ptr(&body).cast()));
        // SAFETY: nothing leads to the block until the stub is returned.
        unsafe { memory.code.text().write(address, &code) }.map_err(Error::from_patcher)?;
        memory.slot().store(memory.unresolved(), Ordering::Release);
        if let Some(profiler) = &core.profiler {
            // SAFETY: the code is mapped, and nothing else can write it yet.
            unsafe { profiler.add(memory.code.text().addresses(), "lazy stub") };
        }
        let stub =
            Arc::new(Self { core: core.clone(), body: body.clone(), liveness: Arc::default() });
        core.write(|writer| {
            let listed = Listed {
                stub: Arc::downgrade(&stub),
                body,
                function: stub.function(),
                destination: None,
            };
            writer.stubs.all.insert(address, listed);
            writer.caches.listed.insert(address, parameters.into());
            writer.synchronize();
        });
        Ok(stub)
    }

    #[inline]
    pub(crate) fn memory(&self) -> &StubMemory {
        self.body.memory()
    }

    pub(crate) fn function(&self) -> Function {
        Function::new(self.memory().address(), self.liveness.clone())
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        let address = self.memory().address();
        self.core.write(|writer| {
            self.liveness.end();
            writer.stubs.reset(address);
            writer.stubs.all.remove(&address);
            writer.caches.listed.remove(&address);
            writer.stubs.reset_all_into(Destination::Stub(address));
            writer.clear(Key::Callee(address), None);
            writer.patch(|_, batch| batch.retire(self.body.clone()));
            writer.garbage.stubs.push(self.body.clone());
        });
        self.core.dispose_of_garbage();
    }
}

impl Stubs {
    pub(super) fn at(&self, address: usize) -> Option<Arc<Stub>> {
        self.all.get(&address)?.stub.upgrade()
    }

    pub(super) fn function_at(&self, address: usize) -> Option<Function> {
        Some(self.all.get(&address)?.function.clone())
    }

    /// Makes the stub's next call compile again.
    pub(crate) fn reset(&mut self, stub: usize) {
        self.aim(stub, None, None);
    }

    pub(super) fn reset_all_into(&mut self, destination: Destination) {
        let stubs = (destination, 0)..=(destination, usize::MAX);
        while let Some(&(_, stub)) = self.leading_into.range(stubs.clone()).next() {
            self.reset(stub);
        }
    }

    fn aim(&mut self, stub: usize, target: Option<usize>, destination: Option<Destination>) {
        // The last handle may have gone while it was compiling.
        let Some(listed) = self.all.get_mut(&stub) else { return };
        let memory = listed.body.memory();
        memory.slot().store(target.unwrap_or(memory.unresolved()), Ordering::Release);
        if let Some(old) = std::mem::replace(&mut listed.destination, destination) {
            self.leading_into.remove(&(old, stub));
        }
        if let Some(destination) = destination {
            self.leading_into.insert((destination, stub));
        }
    }

    /// Whether a call of `from` goes, by way of stubs alone, to `to`.
    fn leads_to(&self, from: usize, to: usize) -> bool {
        let next = |stub: &usize| match self.all.get(stub)?.destination? {
            Destination::Stub(next) => Some(next),
            Destination::Module(_) => None,
        };
        std::iter::successors(Some(from), next).any(|stub| stub == to)
    }

    /// Makes `thread` the stub's compiler, and says so. Otherwise it is now waiting for another.
    ///
    /// # Errors
    /// If that wait would never end.
    pub(crate) fn try_to_compile(&mut self, stub: usize, thread: ThreadId) -> Result<bool> {
        self.waiting.remove(&thread);
        let Some(&compiler) = self.compilers.get(&stub) else {
            self.compilers.insert(stub, thread);
            return Ok(true);
        };
        if compiler == thread {
            bail!(WrongState, "a lazy stub was called by its own compiler");
        }
        let awaited_by = |other: &ThreadId| self.compilers.get(self.waiting.get(other)?).copied();
        if std::iter::successors(Some(compiler), awaited_by).any(|other| other == thread) {
            bail!(WrongState, "the compilers of two lazy stubs each called the other's stub");
        }
        self.waiting.insert(thread, stub);
        Ok(false)
    }

    pub(crate) fn is_being_compiled(&self, stub: usize) -> bool {
        self.compilers.contains_key(&stub)
    }

    pub(crate) fn stop_waiting(&mut self, thread: ThreadId) {
        self.waiting.remove(&thread);
    }

    pub(crate) fn stop_compiling(&mut self, stub: usize) {
        self.compilers.remove(&stub);
    }

    /// For the child of a `fork`.
    pub(crate) fn forget_threads_but(&mut self, survivor: Option<ThreadId>) {
        self.compilers.retain(|_, thread| Some(*thread) == survivor);
        self.waiting.clear();
    }
}

impl Core {
    /// Makes a stub lead to `function`, until that goes. Gives a handle that knows when it has.
    pub(crate) fn aim_stub(&self, stub: usize, function: &Function) -> Result<Function> {
        let target = function.address();
        self.write(|writer| {
            let function = self.watched(writer, function);
            if !function.is_live() {
                bail!(
                    Invalidated,
                    "the function at {target:#x} has been invalidated or unloaded; keep its `Code`"
                );
            }
            if writer.stubs.leads_to(target, stub) {
                bail!(BadCase, "a lazy stub cannot lead to itself");
            }
            let module = self.registry.owner_of(target).map(|owner| Destination::Module(owner.id));
            let other_stub =
                writer.stubs.all.contains_key(&target).then_some(Destination::Stub(target));
            writer.stubs.aim(stub, Some(target), module.or(other_stub));
            Ok(function)
        })
    }
}
