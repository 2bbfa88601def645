//! From an image to published code.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use scopeguard::defer;
use stackmap_parser::sites::Role;
use stackmap_patcher::Reach;

use crate::code::{Assumption, Code};
use crate::error::{Result, bail};
use crate::handlers::{Call, Closures, Deopt, Miss, Reply};
use crate::image::{Image, loader};
use crate::module::{Callee, Module, Preparer, SiteDescription, SiteInfo};
use crate::os::{GdbRegistration, UnwindRegistration};
use crate::state::{Core, Loaded, Notices};
use crate::threads::free_retired_now;

/// What a body of code is linked to, and who answers when it misses or deoptimizes.
///
/// Handlers run on the thread that needs them, and may do whatever that site allows.
#[derive(Clone, Default)]
#[must_use]
pub struct LoadOptions {
    symbols: FxHashMap<String, usize>,
    thread_locals: FxHashMap<String, Result<usize, &'static str>>,
    handlers: Closures,
    describe: Option<Arc<dyn Fn(u64) -> Option<SiteDescription> + Send + Sync>>,
    assumptions: Vec<Assumption>,
}

impl std::fmt::Debug for LoadOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LoadOptions").field("symbols", &self.symbols).finish_non_exhaustive()
    }
}

impl LoadOptions {
    /// No symbols, handlers or assumptions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the address of a global, a leaf function, a lazy stub, or a function of other code.
    /// In the last case, this code keeps the other loaded and is invalidated along with it.
    pub fn symbol(mut self, name: &str, address: usize) -> Self {
        self.symbols.insert(name.into(), address);
        self
    }

    /// Gives one of the host's thread-local variables, by the address of the calling thread's copy.
    /// Each thread that runs the code then uses its own. Loading fails if the address is not that
    /// of such a variable, or is in a library that was opened with `dlopen`.
    pub fn thread_local(mut self, name: &str, address: usize) -> Self {
        self.thread_locals.insert(name.into(), loader::thread_local::distance_to(address));
        self
    }

    /// Handles the misses of every site that has no target, and replies with the site's result.
    /// Without a handler, such a site does nothing if it has no result, and otherwise fails.
    pub fn on_miss<R: Into<Reply>>(
        mut self,
        handler: impl Fn(&Miss<'_>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.handlers.miss = Some(Arc::new(move |miss| handler(miss).into()));
        self
    }

    /// Finishes the work of frames that deoptimize, and replies with the function's result.
    pub fn on_deopt<R: Into<Reply>>(
        mut self,
        handler: impl Fn(&Deopt<'_>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.handlers.deopt = Some(Arc::new(move |deopt| handler(deopt).into()));
        self
    }

    /// Handles a failed stack check, in code that was compiled with them. It has half of the stack's
    /// reserve to use, and should [throw](Reply::throw) or fail. If it does neither, or there is no
    /// handler, the call fails with [`StackOverflow`](crate::ErrorKind::StackOverflow).
    pub fn on_stack_overflow<R: Into<Reply>>(
        mut self,
        handler: impl Fn(&Call<'_>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.handlers.stack_overflow = Some(Arc::new(move |call| handler(call).into()));
        self
    }

    /// Describes each ID in code that has no site table. LLVM's default statepoint IDs need no
    /// description, unless their calls have deoptimization state or GC allocas.
    pub fn describe(
        mut self,
        describe: impl Fn(u64) -> Option<SiteDescription> + Send + Sync + 'static,
    ) -> Self {
        self.describe = Some(Arc::new(describe));
        self
    }

    /// The code relies on `assumption`. If that has already failed, loading is refused.
    pub fn assume(mut self, assumption: &Assumption) -> Self {
        self.assumptions.push(assumption.clone());
        self
    }

    /// Reads and checks an image, and writes nothing.
    fn read(&self, image: Image) -> Result<Arc<Module>> {
        let describe = |id| self.describe.as_ref().and_then(|describe| describe(id));
        let module = Module::new(image, &describe, Box::new(self.handlers.clone()))?;
        let may_deoptimize = |description: &SiteDescription| {
            description.role == Role::Guard
                || description.has_deopt_state && !self.assumptions.is_empty()
        };
        if self.handlers.deopt.is_none() && module.descriptions().iter().any(may_deoptimize) {
            bail!(
                BadSite,
                "the code can deoptimize, so it needs a handler from `LoadOptions::on_deopt`"
            );
        }
        Ok(module)
    }

    fn resolve(&self, core: &Core, name: &str) -> Option<Callee> {
        let writer = core.lock();
        let defined = writer.functions.get(name);
        let thunk = defined.map(|defined| defined.thunk.addresses().start);
        let guard = (name == "__llvm_deoptimize").then_some(core.thunks.guard);
        let address = self.symbols.get(name).copied().or(thunk).or(guard)?;
        let defined = defined.filter(|_| thunk == Some(address));
        let for_integers = defined.map(|defined| defined.thunk_for_integers.addresses().start);
        let function = defined.map(|defined| defined.function.clone());
        Some(Callee { address, address_for_integers: for_integers.unwrap_or(address), function })
    }
}

/// # Safety
/// As `Runtime::load`.
pub(crate) unsafe fn load(core: &Arc<Core>, object: &[u8], options: &LoadOptions) -> Result<Code> {
    if core.has_retired() {
        free_retired_now(core);
    }
    let symbol = |name: &str| Some(options.resolve(core, name)?.address);
    let thread_local = |name: &str| options.thread_locals.get(name).copied();
    let poll_word =
        |reach: &Reach| core.write(|writer| writer.poll_words.within(&core.space, reach));
    let image = loader::load(
        object,
        &core.space,
        &loader::Host { symbol: &symbol, thread_local: &thread_local, poll_word: &poll_word },
    )?;
    let module = options.read(image)?;
    // SAFETY: the code is new.
    unsafe { publish(core, module, Some(object), options) }
}

/// # Safety
/// As `Runtime::register_linked`.
pub(crate) unsafe fn register(
    core: &Arc<Core>,
    image: Image,
    options: &LoadOptions,
) -> Result<Code> {
    // Two registrations of the same code must not both find its sites unprepared.
    let first = image.text.first().map_or(0, |text| text.addresses().start);
    let is_claimed = core.lock().registering.insert(first);
    defer! {
        if is_claimed {
            core.lock().registering.remove(&first);
        }
    }
    let is_registered = image.text.iter().any(|text| core.registry.overlaps(text.addresses()));
    if !is_claimed || is_registered {
        bail!(WrongState, "the code is already registered");
    }
    // SAFETY: the caller's promise.
    unsafe { publish(core, options.read(image)?, None, options) }
}

/// # Safety
/// No thread is in the module's code or can reach it, and it is what its records say.
unsafe fn publish(
    core: &Arc<Core>,
    module: Arc<Module>,
    object: Option<&[u8]>,
    options: &LoadOptions,
) -> Result<Code> {
    let image = &module.image;
    if core.options.checked && !options.assumptions.is_empty() {
        refuse_unguarded_loops(&module)?;
    }
    let preparer = Preparer {
        space: &core.space,
        thunks: &core.thunks,
        data_only: core.options.data_only,
        has_miss_handler: options.handlers.miss.is_some(),
        callee_named: &|name| options.resolve(core, name),
    };
    // SAFETY: `module` outlives it.
    let _open = unsafe { module.open_sites() }?;
    // SAFETY: the caller's promise.
    let (prepared, sites) = unsafe { preparer.prepare(&module) }?;
    let has_own_unwind_tables = !image.is_foreign() && !image.eh_frame.is_empty();
    // SAFETY: the module has read the section, the loader ended it with a zero, and `Loaded` drops
    // the registration before the module.
    let unwinder = has_own_unwind_tables
        .then(|| unsafe { UnwindRegistration::new(image.eh_frame, module.frame_entries()) });
    let for_gdb = object.filter(|_| core.options.gdb);
    let gdb = for_gdb.map(|object| GdbRegistration::new(object, &image.section_addresses));
    if let Some((profiler, object)) = core.profiler.as_ref().zip(object) {
        // SAFETY: it is not yet published.
        unsafe { profiler.add_object(object, image) };
    }
    let notices = Notices { _unwinder: unwinder, _gdb: gdb };
    // If it is refused, it must be dropped after the lock is released.
    let loaded = Loaded::new(module.clone(), prepared, notices);
    let mut unpublished = Some(loaded);

    // One lock covers checking the assumptions and becoming a dependent of them.
    core.write(|writer| -> Result<()> {
        let loaded = unpublished.as_mut().expect("it is not yet published");
        for assumption in &options.assumptions {
            loaded.assumptions.push(assumption.check(core, writer)?);
        }
        loaded.find_links(writer, &core.registry)?;
        writer.publish(unpublished.take().expect("it was just there"), sites, &core.registry);
        Ok(())
    })?;
    Ok(Code::new(core, &module))
}

/// Such a loop would go on using an assumption that another thread has invalidated.
fn refuse_unguarded_loops(module: &Module) -> Result<()> {
    let is_unguarded = |site: &&SiteInfo| module.description(site.description).is_in_unguarded_loop;
    let Some(poll) = module.sites.iter().find(is_unguarded) else { return Ok(()) };
    bail!(
        BadSite,
        "{} has a loop with a poll that has no state, and no invalidation point; under an \
         assumption it needs one or the other",
        module.name_of(poll.function)
    )
}
