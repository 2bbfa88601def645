//! The entry point.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::ThreadId;
use std::time::Duration;

use stackmap_parser::sites::ValueType;
use stackmap_patcher::{Barrier, CodeSpace, Mapping};

use crate::arch;
use crate::cache::{Case, Key, MOST_CASES};
use crate::code::{Assumption, Code, Site, add_case};
use crate::error::{Cause, Error, Result, bail, error};
use crate::function::Function;
use crate::handlers::{Call, Closure, LazyStub, NativeFunction, Reply, make_thunks};
use crate::image::{Linked, jit_image};
use crate::module::RuntimeFunction;
use crate::options::Options;
use crate::publish::{self, LoadOptions};
use crate::state::{Core, Defined, Straggler};
use crate::threads::{Mutator, Pause, Stack, StoppedThread, watch_forks};

/// Loaded code, its caches, and the threads that run it. Clones are the same runtime.
#[derive(Clone)]
pub struct Runtime(Arc<Core>);

/// A snapshot of a runtime's mode and use of memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status {
    /// How code is mapped.
    pub mapping: Mapping,
    /// How patches are made visible to other threads.
    pub barrier: Barrier,
    /// The bytes of loaded code, its data, and stubs.
    pub code_bytes: usize,
    /// How many bodies of code are in memory, including the retired ones.
    pub modules: usize,
    /// How many have been dropped or invalidated, but may still be on a stack.
    pub retired_modules: usize,
    /// How many threads are attached.
    pub threads: usize,
    /// How often the world has been stopped, for any reason.
    pub pauses: u64,
    /// The time from asking for a pause until every thread had stopped, summed over those pauses.
    pub time_to_stop: Duration,
    /// The longest of those times.
    pub longest_time_to_stop: Duration,
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Runtime").field(&self.status()).finish()
    }
}

impl Runtime {
    /// A runtime with the default options.
    ///
    /// # Errors
    /// If the host allows no executable memory.
    pub fn new() -> Result<Self> {
        Self::with_options(Options::new())
    }

    /// A runtime with these options.
    ///
    /// # Errors
    /// If an option is out of range, or the host allows no executable memory.
    pub fn with_options(mut options: Options) -> Result<Self> {
        arch::check_processor().map_err(|reason| error!(System, "{reason}"))?;
        if !(1..=MOST_CASES).contains(&options.polymorphic_limit) {
            bail!(
                BadCase,
                "the polymorphic limit is {}, but must be from 1 to {MOST_CASES}",
                options.polymorphic_limit
            );
        }
        if options.barrier == Barrier::Membarrier {
            options.barrier = Barrier::detect();
        }
        // `perf` reads its map only for anonymous memory, and takes a `memfd` for a file.
        if options.perf_map || options.jitdump {
            options.mapping = Mapping::Private;
        }
        let space = CodeSpace::new(options.mapping, options.code_limit);
        let thunks = make_thunks(&space)?;
        let core = Arc::new(Core::new(options, space, thunks)?);
        watch_forks(&core);
        Ok(Self(core))
    }

    /// Attaches the current thread, or gives another handle if it is attached already.
    ///
    /// # Errors
    /// If the host allows neither kind of [`Barrier`].
    pub fn attach(&self) -> Result<Mutator> {
        Mutator::attach(&self.0)
    }

    /// Loads and links a relocatable ELF object, and prepares its sites. On an error nothing stays mapped.
    ///
    /// # Errors
    /// If the object is malformed or over 32 MiB of code, a symbol cannot be resolved, a site
    /// disagrees with its description, an assumption has failed, or memory has run out.
    ///
    /// # Safety
    /// The stack maps, unwind tables and site descriptions are true of the code. Each symbol is
    /// what the code takes it for, and each handler replies with something that the code can use.
    /// The code is entered only through [`Mutator::call`], and reaches a `Mutator` only through
    /// handlers, runtime functions and lazy stubs. No raw address in it is called once it has been
    /// dropped or invalidated.
    pub unsafe fn load(&self, object: &[u8], options: &LoadOptions) -> Result<Code> {
        // SAFETY: the caller's promise.
        unsafe { publish::load(&self.0, object, options) }
    }

    /// Registers the executable and each shared library that has stack maps and is not yet
    /// registered, and prepares their sites in place. Call it again after `dlopen`.
    ///
    /// # Errors
    /// As [`register_linked`](Self::register_linked). Then this call has registered nothing.
    ///
    /// # Safety
    /// As [`register_linked`](Self::register_linked), and no library is closed during the call.
    pub unsafe fn register_process(&self, options: &LoadOptions) -> Result<Vec<Code>> {
        let is_new = |linked: &Linked| !linked.code().any(|code| self.0.registry.overlaps(code));
        // SAFETY: the caller's promise.
        Linked::all()
            .iter()
            .filter(|linked| is_new(linked))
            .filter_map(|linked| unsafe { self.register(linked, options) }.transpose())
            .collect()
    }

    /// Registers the executable or shared library that holds `address`, and prepares its sites in place.
    ///
    /// # Errors
    /// If it has no stack maps, or the linker has left one describing the wrong code, and as
    /// [`load`](Self::load).
    ///
    /// # Safety
    /// As [`load`](Self::load). Also, no thread runs its managed code until this returns, and it
    /// stays mapped until [`Code::unload`] has succeeded.
    pub unsafe fn register_linked(&self, address: usize, options: &LoadOptions) -> Result<Code> {
        let Some(linked) = Linked::all().into_iter().find(|linked| linked.contains(address)) else {
            bail!(BadCode, "{address:#x} is not in the executable or a shared library");
        };
        // SAFETY: the caller's promise.
        let code = unsafe { self.register(&linked, options) }?;
        code.ok_or_else(|| {
            error!(
                BadCode,
                "{} has no stack maps; --gc-sections drops those that have no site table",
                linked.path().display()
            )
        })
    }

    /// # Safety
    /// As [`register_linked`](Self::register_linked).
    unsafe fn register(&self, linked: &Linked, options: &LoadOptions) -> Result<Option<Code>> {
        // SAFETY: the caller's promise.
        let register = || unsafe {
            linked.image()?.map(|image| publish::register(&self.0, image, options)).transpose()
        };
        register().map_err(|error: Error| error.about(linked.path().display()))
    }

    /// Registers one object that another JIT has loaded and finalized, from the addresses of its
    /// `.llvm_stackmaps`, its `.eh_frame` and, if it has one, its `.note.stackmap`.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    ///
    /// # Safety
    /// As [`register_linked`](Self::register_linked), and the addresses are those sections'. The
    /// code's pages keep the protection that they have now.
    pub unsafe fn register_jit(
        &self,
        stack_maps: usize,
        eh_frame: usize,
        site_table: Option<usize>,
        options: &LoadOptions,
    ) -> Result<Code> {
        // SAFETY: the caller's promise.
        unsafe { publish::register(&self.0, jit_image(stack_maps, eh_frame, site_table)?, options) }
    }

    /// Defines a function that managed code calls by `name`, with the C convention, and that may
    /// collect. The references among its `parameters` are roots while it runs. Code with a site
    /// table is refused if it disagrees about which those are. If it passes further references after
    /// them, those are roots too.
    ///
    /// It lives as long as the runtime, so a handler that holds the runtime keeps both forever.
    ///
    /// ```
    /// use stackmap_runtime::{Runtime, ValueType};
    ///
    /// let runtime = Runtime::new()?;
    /// let double = runtime.define("double", &[ValueType::I64], |call| 2 * call.argument(0))?;
    /// // SAFETY: it takes one integer.
    /// assert_eq!(unsafe { runtime.attach()?.call(&double, &[21]) }?, 42);
    /// # Ok::<(), stackmap_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the name is taken, a parameter is not a scalar or a vector of up to 16 bytes, or memory
    /// has run out.
    pub fn define<R: Into<Reply>>(
        &self,
        name: &str,
        parameters: &[ValueType],
        handler: impl Fn(&Call<'_>) -> R + Send + Sync + 'static,
    ) -> Result<Function> {
        let is_checked = self.0.options.checked;
        let function = Arc::new(Closure { parameters: parameters.into(), is_checked, handler });
        self.add_function(name, function)
    }

    /// As [`define`](Self::define), for an `extern "C"` function, which is called with its own
    /// arguments. Code with a site table is refused unless its calls have just that signature.
    ///
    /// The function may do what a handler may, with a [`Mutator`] that it keeps or
    /// [attaches](Self::attach) for. The objects that it is passed stay alive until it returns, but
    /// it has copies of the references, which no collector updates. So before anything that may
    /// move them, it must put those that it still needs among the VM's own roots.
    ///
    /// ```
    /// use stackmap_runtime::{NativeFunction, Runtime, ValueType::I64};
    ///
    /// extern "C" fn subtract(left: u64, right: u64) -> u64 {
    ///     left - right
    /// }
    ///
    /// let runtime = Runtime::new()?;
    /// let native = NativeFunction::new(subtract as *const () as usize, &[I64, I64]).returns(I64);
    /// // SAFETY: that is its signature.
    /// unsafe {
    ///     let subtract = runtime.define_native("subtract", &native)?;
    ///     assert_eq!(runtime.attach()?.call(&subtract, &[50, 8])?, 42);
    /// }
    /// # Ok::<(), stackmap_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`define`](Self::define), and if it blocks and takes or returns a reference.
    ///
    /// # Safety
    /// The function has that signature and the C convention, lasts as long as the runtime, and is
    /// sound to call with whatever managed code passes. No C++ exception or `longjmp` leaves it. If
    /// it blocks, it keeps the rules of [`Mutator::blocking`].
    pub unsafe fn define_native(&self, name: &str, native: &NativeFunction) -> Result<Function> {
        // SAFETY: the caller's promise.
        let function = unsafe { native.to_runtime_function(self.0.options.checked) };
        let about = |error: Error| error.about(format_args!("runtime function {name:?}"));
        self.add_function(name, function.map_err(about)?)
    }

    fn add_function(&self, name: &str, function: Arc<dyn RuntimeFunction>) -> Result<Function> {
        let parameters = function.parameters();
        let thunk_by = |trampoline| {
            let thunk = function.clone().thunk(&self.0.space, trampoline, parameters);
            thunk.map_err(|error| error.about(format_args!("runtime function {name:?}")))
        };
        let thunk = thunk_by(arch::leave_by_call)?;
        let thunk_for_integers = thunk_by(arch::leave_with_arguments(parameters.len()))?;
        let addresses = thunk.addresses();
        let mut writer = self.0.lock();
        if writer.functions.contains_key(name) {
            // The closure must not be dropped under the lock.
            drop(writer);
            bail!(Symbol, "the runtime function {name:?} is already defined");
        }
        writer.synchronize();
        writer.caches.listed.insert(addresses.start, parameters.into());
        writer.functions.insert(name.into(), Defined { thunk, thunk_for_integers, function });
        drop(writer);
        if let Some(profiler) = &self.0.profiler {
            // SAFETY: the thunk lives as long as the runtime, and is never written.
            unsafe { profiler.add(addresses.clone(), format_args!("thunk to {name}")) };
        }
        Ok(Function::from_address(addresses.start))
    }

    /// Makes a stub that calls `compile` when it has no code. The VM keeps the [`Code`] of the
    /// function that it returns. If it fails, the error comes out of [`Mutator::call`], and the
    /// next call tries again.
    ///
    /// It may collect: the references among `parameters` are roots meanwhile. The list may stop
    /// after the last reference. If two threads would each wait for the other's compiler, one of
    /// the calls fails.
    ///
    /// # Errors
    /// As [`define`](Self::define).
    ///
    /// # Safety
    /// The function that `compile` returns is sound to call in the stub's place.
    pub unsafe fn lazy_stub<E: Into<Cause>>(
        &self,
        parameters: &[ValueType],
        compile: impl Fn(&Call<'_>) -> Result<Function, E> + Send + Sync + 'static,
    ) -> Result<LazyStub> {
        LazyStub::new(
            &self.0,
            parameters,
            Box::new(move |call| compile(call).map_err(|error| Error::from_handler(error.into()))),
        )
    }

    /// The record for a stack that the VM switches to by itself. Stack checks use `memory`, the
    /// addresses that its frames may take.
    pub fn stack(&self, memory: std::ops::Range<usize>) -> Stack {
        Stack::new(&self.0, memory)
    }

    /// Stops all attached threads until the result is dropped, by any thread. If another pause is in
    /// progress, this one comes after it. So, as with a lock, a thread that a pause is waiting on
    /// must not ask for another, attach, or leave a blocking region.
    ///
    /// # Errors
    /// If this thread is attached and is not in a [blocking](Mutator::blocking) region.
    pub fn pause(&self) -> Result<Pause> {
        Pause::begin(&self.0)
    }

    /// The threads that are attached now.
    pub fn threads(&self) -> Vec<ThreadId> {
        self.0.lock().members.iter().map(|member| member.thread.id).collect()
    }

    /// Runs `work` while one thread stands still, and the others run on. That thread runs it at its
    /// next poll, or this one does if it is blocked. Gives `None` if it is not attached.
    ///
    /// This thread is attached meanwhile, and is blocked while it waits. No pause overlaps `work`,
    /// which may do only what the visitor of a walk may.
    ///
    /// # Errors
    /// As [`Mutator::stop_the_world`].
    pub fn handshake<R: Send>(
        &self,
        thread: ThreadId,
        work: impl FnOnce(StoppedThread<'_>) -> R + Send,
    ) -> Result<Option<R>> {
        self.attach()?.visit(thread, work)
    }

    /// The threads that a pause is waiting for now, if one is. Any thread may ask.
    pub fn stragglers(&self) -> Vec<Straggler> {
        self.0.stragglers()
    }

    /// A new assumption, which holds until it is invalidated.
    pub fn assumption(&self) -> Assumption {
        Assumption::new(&self.0)
    }

    /// As [`Site::add`] for each pair, with one barrier for all.
    ///
    /// # Errors
    /// The first that any site gave. The other cases are still added.
    ///
    /// # Safety
    /// As [`Site::add`].
    pub unsafe fn add_cases<'a>(
        &self,
        cases: impl IntoIterator<Item = (&'a Site, Case)>,
    ) -> Result<()> {
        let cases = Vec::from_iter(cases);
        let mut first_failure = None;
        self.0.write(|writer| {
            writer.patch(|caches, batch| {
                for (site, case) in cases {
                    let key = site.key_in(&self.0);
                    let added =
                        key.and_then(|key| add_case(&self.0, key, case, false, caches, batch));
                    if let Err(error) = added {
                        first_failure.get_or_insert((site, error));
                    }
                }
            });
        });
        first_failure.map_or(Ok(()), |(site, error)| Err(site.named(error)))
    }

    /// Removes every case that [depends on](Case::depends_on) `key`. Call it after changing what
    /// the key stands for. No hit on such a case begins once it has returned.
    pub fn clear_caches(&self, key: u64) {
        self.0.write(|writer| {
            self.0.clears.fetch_add(1, Ordering::Release);
            writer.clear(Key::Vm(key), None);
        });
    }

    /// Its mode and use of memory.
    pub fn status(&self) -> Status {
        let writer = self.0.lock();
        Status {
            mapping: self.0.space.mapping(),
            barrier: self.0.options.barrier,
            code_bytes: self.0.space.used(),
            modules: writer.modules.len(),
            retired_modules: writer.retired.len(),
            threads: writer.members.len(),
            pauses: writer.stops.count,
            time_to_stop: writer.stops.total,
            longest_time_to_stop: writer.stops.longest,
        }
    }
}
