//! Stubs that compile their function on the first call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use scopeguard::guard;
use stackmap_parser::sites::ValueType;

use super::leaving::{Leaving, Purpose, locate_parameters};
use super::{Call, Reply};
use crate::arch::{Hook, Located, Registers};
use crate::error::{ErrorKind, Result, bail, error};
use crate::function::Function;
use crate::module::HookOwner;
use crate::os::SystemThread;
use crate::state::{Core, Stub, StubBody, StubMemory};
use crate::threads::Mutator;

type Compile = Box<dyn Fn(&Call<'_>) -> Result<Function> + Send + Sync>;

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
pub struct LazyStub(Arc<Stub>);

#[repr(C)]
struct Resolver {
    hook: Hook,
    parameters: Box<[Located]>,
    compile: ArcSwapOption<Compile>,
    /// The [`SystemThread`] that is compiling, or zero. A lock would not do: the child of a `fork`
    /// could not take it, and a waiter could not give way to a pause.
    compiler: AtomicU64,
    memory: StubMemory,
}

// SAFETY: it begins with its hook, which is always `Resolver::run`.
unsafe impl HookOwner for Resolver {}

impl StubBody for Resolver {
    fn memory(&self) -> &StubMemory {
        &self.memory
    }

    fn close(&self) {
        self.compile.store(None);
    }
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
        core: &Arc<Core>,
        parameters: &[ValueType],
        compile: Compile,
    ) -> Result<Self> {
        let resolver = Resolver {
            hook: Hook { run: Resolver::run },
            parameters: locate_parameters(parameters)?,
            compile: ArcSwapOption::from_pointee(compile),
            compiler: AtomicU64::new(0),
            memory: StubMemory::new(&core.space)?,
        };
        Stub::new(core, Arc::new(resolver)).map(Self)
    }

    /// The address to call, or to link other code to. It is valid while the stub lives.
    pub fn address(&self) -> usize {
        self.0.memory().address()
    }

    /// The stub, for [`Mutator::call`](crate::Mutator::call).
    pub fn function(&self) -> Function {
        self.0.function()
    }

    /// Where calls go now, or `None` if the next one will compile.
    #[inline]
    pub fn target(&self) -> Option<usize> {
        self.0.memory().target()
    }

    /// Makes calls go to `function`, such as a better version of the code.
    ///
    /// # Errors
    /// If the function's code has been invalidated or dropped.
    ///
    /// # Safety
    /// The function is sound to call in the stub's place.
    pub unsafe fn set_target(&self, function: &Function) -> Result<()> {
        self.0.core.aim_stub(self.address(), function)
    }

    /// Makes the next call compile again.
    pub fn reset(&self) {
        self.0.core.write(|writer| writer.stubs.reset(self.address()));
    }
}

impl Resolver {
    /// Waits until no other thread is compiling, and takes that part.
    fn claim(&self, mutator: &Mutator) -> Result<impl Sized + use<'_>> {
        let this = SystemThread::current();
        let if_free = |other| (!this.shares_a_process_with(SystemThread(other))).then_some(this.0);
        while let Err(other) =
            self.compiler.fetch_update(Ordering::Acquire, Ordering::Relaxed, if_free)
        {
            if SystemThread(other) == this {
                bail!(WrongState, "a lazy stub was called by its own compiler");
            }
            // The thread that compiles may be waiting to collect.
            if mutator.0.core.lock().is_pause_insistent {
                mutator.0.check_may_collect("wait for another thread's compiler")?;
            }
            mutator.blocking(|| std::thread::sleep(RETRY_AFTER));
        }
        Ok(guard((), |()| self.compiler.store(0, Ordering::Release)))
    }

    fn resolve(&self, call: &Call<'_>) -> Result<usize> {
        let _compiling = self.claim(call.mutator)?;
        if let Some(target) = self.memory.target() {
            return Ok(target);
        }
        let compile = self
            .compile
            .load_full()
            .ok_or_else(|| error!(Invalidated, "a lazy stub was called after it was dropped"))?;
        let attempt = || -> Result<usize> {
            let function = compile(call)?;
            call.mutator.0.core.aim_stub(self.memory.address(), &function)?;
            Ok(function.address())
        };
        for _ in 1..ATTEMPTS {
            match attempt() {
                Err(error) if error.kind() == ErrorKind::Invalidated => {}
                settled => return settled,
            }
        }
        attempt()
    }

    /// # Safety
    /// Only a trampoline may run it, with the hook of a `Resolver` that is in an `Arc`.
    unsafe extern "C" fn run(hook: *const Hook, registers: *mut Registers) {
        // SAFETY: the caller's promise. A dropped stub's resolver is kept until this thread leaves
        // managed code, which is below.
        unsafe {
            Arc::increment_strong_count(hook.cast::<Self>());
            let this = Arc::from_raw(hook.cast::<Self>());
            Leaving::with(registers, |leaving| {
                let purpose = Purpose::call(&this.parameters);
                let target = leaving.run(purpose, |call| this.resolve(&call))?;
                leaving.reply(Reply::forward(target))
            });
        }
    }
}
