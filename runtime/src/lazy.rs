//! Stubs that compile their function on the first call.
//!
//! ```text
//!   stub:        jump through slot
//!   slot:        the compiled code, or `unresolved`
//!   unresolved:  a thunk that saves every register, compiles, and forwards the call
//! ```

use std::any::Any;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::{Block, Reach, host};

use crate::arch::{self, Hook, Registers};
use crate::attachment::OnDrop;
use crate::cache::Key;
use crate::call::Call;
use crate::error::{Error, Result, bail, error};
use crate::exit::{self, Leaving, Purpose};
use crate::function::Function;
use crate::mutator::Mutator;
use crate::reply::Reply;
use crate::shared::Shared;
use crate::thread::Located;
use crate::writer::StubSlot;

pub(crate) type Compile = Box<dyn Fn(&Call<'_>) -> Result<Function> + Send + Sync>;

/// How often to compile again when the result is invalidated before it can be used.
const ATTEMPTS: usize = 8;
/// Short beside any compilation.
const RETRY_AFTER: Duration = Duration::from_micros(100);

/// A fixed address for a function whose code comes and goes.
///
/// The first call compiles, once even if threads race, and later calls jump straight to the code.
/// When that code is invalidated or dropped, the next call compiles again. Every argument is kept,
/// including the static link. Clones are the same stub, and code that was linked to it keeps it alive.
#[derive(Clone)]
pub struct LazyStub(Arc<Owner>);

/// Takes the stub out of use when the last handle goes.
struct Owner {
    shared: Arc<Shared>,
    stub: Arc<Stub>,
    is_live: Arc<AtomicBool>,
}

#[repr(C)]
struct Stub {
    hook: Hook,
    parameters: Box<[Located]>,
    /// Emptied by the owner, because the rest is dropped under the writer lock.
    compile: ArcSwapOption<Compile>,
    /// The process and thread that are compiling, or zero. A lock would not do: the child of a
    /// `fork` could not take it, and a waiter could not give way to a pause.
    compiler: AtomicU64,
    code: Block,
    slot: Block,
}

impl std::fmt::Debug for LazyStub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LazyStub")
            .field("address", &self.address())
            .field("target", &self.target())
            .finish()
    }
}

impl LazyStub {
    pub(crate) fn new(
        shared: &Arc<Shared>,
        parameters: &[ValueType],
        compile: Compile,
    ) -> Result<Self> {
        let parameters = exit::locate_parameters(parameters)?;
        let code = shared
            .space
            .code(JUMP_BYTES + host::THUNK, 16, &Reach::anywhere())
            .map_err(Error::from_patcher)?;
        let near = Reach::anywhere().near(code.text().addresses(), host::DATA_REACH);
        let slot = shared.space.data(8, 8, &near).map_err(Error::from_patcher)?;
        let compile = ArcSwapOption::from_pointee(compile);
        let stub = Arc::new(Stub {
            hook: Hook { run: Stub::run },
            parameters,
            compile,
            compiler: AtomicU64::new(0),
            code,
            slot,
        });

        let start = stub.code.start();
        let mut bytes = host::jump_through(start, stub.slot.start());
        bytes.resize(JUMP_BYTES, 0);
        bytes.extend(exit::thunk(arch::leave_keeping_all, Arc::as_ptr(&stub).cast()));
        // SAFETY: the block is new.
        unsafe { stub.code.text().write(start, &bytes) }.map_err(Error::from_patcher)?;
        if let Some(perf_map) = &shared.perf_map {
            perf_map.add(stub.code.text().addresses(), "lazy stub");
        }
        let owner =
            Arc::new(Owner { shared: shared.clone(), stub, is_live: Arc::new(true.into()) });
        shared.write(|writer| {
            let (address, unresolved) = (owner.stub.slot.start(), owner.stub.unresolved());
            let owner = Arc::downgrade(&owner) as Weak<dyn Any + Send + Sync>;
            writer
                .stubs
                .insert(start, StubSlot { address, unresolved, target_module: None, owner });
            writer.aim_stub(start, None);
            writer.synchronize();
        });
        Ok(Self(owner))
    }

    /// The address to call, or to link other code to. It is valid while the stub lives.
    pub fn address(&self) -> usize {
        self.0.stub.code.start()
    }

    /// The stub, for [`Mutator::call`](crate::Mutator::call).
    pub fn function(&self) -> Function {
        Function::new(self.address(), self.0.is_live.clone())
    }

    /// Where calls go now, or `None` if the next one will compile.
    #[inline]
    pub fn target(&self) -> Option<usize> {
        self.0.stub.target()
    }

    /// Makes calls go to `function`, such as a better version of the code.
    ///
    /// # Errors
    /// If the function's code has been invalidated or dropped.
    ///
    /// # Safety
    /// The function is sound to call in the stub's place.
    pub unsafe fn set_target(&self, function: &Function) -> Result<()> {
        self.0.stub.aim(&self.0.shared, function)
    }

    /// Makes the next call compile again.
    pub fn reset(&self) {
        self.0.shared.write(|writer| writer.aim_stub(self.address(), None));
    }
}

const JUMP_BYTES: usize = 16;

impl Stub {
    fn unresolved(&self) -> usize {
        self.code.start() + JUMP_BYTES
    }

    #[inline]
    fn target(&self) -> Option<usize> {
        // SAFETY: the slot is an aligned word that the stub owns.
        let target = unsafe { &*with_exposed_provenance::<AtomicUsize>(self.slot.start()) }
            .load(Ordering::Acquire);
        (target != self.unresolved()).then_some(target)
    }

    fn aim(&self, shared: &Shared, function: &Function) -> Result<()> {
        shared.write(|writer| {
            let owner = shared.registry.owner_of(function.address());
            if !function.is_live() || owner.is_some_and(|(_, is_live)| !is_live) {
                bail!(
                    Invalidated,
                    "the function at {:#x} has been invalidated or unloaded; keep its `Code`",
                    function.address()
                );
            }
            // The last handle may have gone while it was compiling.
            if writer.stubs.contains_key(&self.code.start()) {
                writer.aim_stub(
                    self.code.start(),
                    Some((function.address(), owner.map(|(id, _)| id))),
                );
            }
            Ok(())
        })
    }

    /// Waits until no other thread is compiling, and takes that part.
    fn claim(&self, mutator: &Mutator) -> Result<impl Drop + use<'_>> {
        let process = u64::from(std::process::id());
        // SAFETY: it has no preconditions.
        let this = process << 32 | unsafe { libc::gettid() } as u64;
        let if_free = |other: u64| (other >> 32 != process).then_some(this);
        while let Err(other) =
            self.compiler.fetch_update(Ordering::Acquire, Ordering::Relaxed, if_free)
        {
            if other == this {
                bail!(WrongState, "a lazy stub was called by its own compiler");
            }
            // The thread that compiles may be waiting to collect.
            if mutator.0.shared.lock().is_pause_insistent {
                mutator.0.check_may_collect("wait for another thread's compiler")?;
            }
            mutator.blocking(|| std::thread::sleep(RETRY_AFTER));
        }
        Ok(OnDrop(|| self.compiler.store(0, Ordering::Release)))
    }

    fn resolve(&self, call: &Call<'_>) -> Result<usize> {
        let _compiling = self.claim(call.mutator)?;
        if let Some(target) = self.target() {
            return Ok(target);
        }
        let compile = self
            .compile
            .load_full()
            .ok_or_else(|| error!(Invalidated, "a lazy stub was called after it was dropped"))?;
        let attempt = || {
            let function = compile(call)?;
            self.aim(&call.mutator.0.shared, &function).map(|()| function.address())
        };
        let is_settled = |result: &Result<usize>| {
            !result
                .as_ref()
                .is_err_and(|error| error.kind() == crate::error::ErrorKind::Invalidated)
        };
        (1..ATTEMPTS).map(|_| attempt()).find(is_settled).unwrap_or_else(attempt)
    }

    unsafe extern "C" fn run(hook: *const Hook, registers: *mut Registers) {
        // SAFETY: only a trampoline runs a hook, and this one is the first field of a `Stub` in an
        // `Arc`. A retired stub is kept until this thread leaves managed code, which is below.
        unsafe {
            Arc::increment_strong_count(hook.cast::<Self>());
            let stub = Arc::from_raw(hook.cast::<Self>());
            Leaving::with(registers, |leaving| {
                let target =
                    leaving.run(Purpose::call(&stub.parameters), |call| stub.resolve(&call))?;
                leaving.reply(Reply::forward(target))
            });
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let address = self.stub.code.start();
        self.shared.write(|writer| {
            self.is_live.store(false, Ordering::SeqCst);
            writer.aim_stub(address, None);
            writer.stubs.remove(&address);
            writer.clear(Key::Callee(address));
            writer.patch(|_, batch| batch.retire(self.stub.clone()));
        });
        self.stub.compile.store(None);
    }
}
