//! Stubs that compile their function on the first call.

use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use scopeguard::{defer, guard};
use stackmap_parser::sites::ValueType;

use super::leaving::{Leaving, locate_parameters};
use super::{Call, Reply};
use crate::arch::{Hook, Located, Registers};
use crate::error::{ErrorKind, Result, error};
use crate::function::Function;
use crate::module::HookOwner;
use crate::stack::Purpose;
use crate::state::{Core, Stub, StubBody, StubMemory, Writer};
use crate::threads::Mutator;

type Compile = Box<dyn Fn(&Call<'_>) -> Result<Function> + Send + Sync>;

/// How often to compile again when the result is invalidated before it can be used.
const ATTEMPTS: usize = 8;
/// How often a waiter that holds pauses up checks whether one is wanted.
const CHECK_EVERY: Duration = Duration::from_millis(1);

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
    /// Goes with the writer lock, which a `fork` leaves right.
    has_compiled: Condvar,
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
            has_compiled: Condvar::new(),
            memory: StubMemory::new(&core.space)?,
        };
        Stub::new(core, Arc::new(resolver), parameters).map(Self)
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
        self.0.core.aim_stub(self.address(), function).map(drop)
    }

    /// Makes the next call compile again.
    pub fn reset(&self) {
        self.0.core.write(|writer| writer.stubs.reset(self.address()));
    }
}

impl Resolver {
    /// Waits until no other thread is compiling, and takes that part.
    fn claim<'a>(&'a self, mutator: &'a Mutator) -> Result<impl Sized + use<'a>> {
        let core = mutator.0.core.clone();
        let thread = mutator.0.thread.id;
        let stub = self.memory.address();
        while !core.lock().stubs.try_to_compile(stub, thread)? {
            // The thread that compiles may be waiting to collect.
            let is_pause_wanted = core.lock().is_pause_insistent;
            if is_pause_wanted {
                let allowed = mutator.0.check_may_collect("wait for another thread's compiler");
                allowed.inspect_err(|_| core.lock().stubs.stop_waiting(thread))?;
            }
            let has_other_runtimes = mutator.poll_other_runtimes();
            let holds_up_pauses = has_other_runtimes || mutator.0.stack().pinned_at().is_some();
            let longest = if holds_up_pauses { CHECK_EVERY } else { Duration::MAX };
            mutator.blocking(|| {
                let is_compiling = |writer: &mut Writer| writer.stubs.is_being_compiled(stub);
                let waited =
                    self.has_compiled.wait_timeout_while(core.lock(), longest, is_compiling);
                drop(waited.unwrap_or_else(PoisonError::into_inner));
            });
        }
        Ok(guard((), move |()| {
            core.lock().stubs.stop_compiling(stub);
            self.has_compiled.notify_all();
        }))
    }

    /// `None` if another thread has compiled it.
    fn resolve(&self, call: &Call<'_>) -> Result<Option<Function>> {
        let _compiling = self.claim(call.mutator())?;
        if self.memory.target().is_some() {
            return Ok(None);
        }
        let compile = self
            .compile
            .load_full()
            .ok_or_else(|| error!(Invalidated, "a lazy stub was called after it was dropped"))?;
        let compilations = &call.seat.compilations;
        compilations.update(|count| count + 1);
        defer!(compilations.update(|count| count - 1));
        let function = compile(call)?;
        call.mutator().0.core.aim_stub(self.memory.address(), &function).map(Some)
    }

    /// Where to go on to. It is chosen back in managed code, after the last of the VM's code has
    /// run, so nothing can free it before the jump.
    fn target(&self, leaving: Leaving<'_>) -> Result<usize> {
        if leaving.is_checked() {
            leaving.check_parameters(&self.parameters)?;
        }
        let mut attempts = 0;
        loop {
            let resolved =
                leaving.run(&Purpose::call(&self.parameters), |call| self.resolve(&call))?;
            let target = match resolved {
                Ok(Some(function)) => function.live_address(),
                Ok(None) => match self.memory.target() {
                    Some(target) => Ok(target),
                    None => continue,
                },
                Err(error) => Err(error),
            };
            attempts += 1;
            let has_gone = matches!(&target, Err(error) if error.kind() == ErrorKind::Invalidated);
            if !has_gone || attempts == ATTEMPTS {
                return target;
            }
        }
    }

    /// # Safety
    /// Only a trampoline may run it, with the hook of a `Resolver` that is in an `Arc`.
    unsafe extern "C" fn run(hook: *const Hook, registers: *mut Registers) {
        // SAFETY: the caller's promise. A dropped stub's resolver is kept until this thread leaves
        // managed code, which is below.
        unsafe {
            Arc::increment_strong_count(hook.cast::<Self>());
            let this = Arc::from_raw(hook.cast::<Self>());
            Leaving::with(registers, |leaving| match this.target(leaving) {
                Ok(target) => leaving.reply(Reply::forward(target)),
                Err(error) => leaving.fail(error),
            });
        }
    }
}
