//! From an image to published code.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::Role;
use stackmap_patcher::Reach;

use crate::arm::Arming;
use crate::attachment::{OnDrop, free_retired_now};
use crate::call::{Deopt, Handlers, Miss};
use crate::code::Code;
use crate::debug::{GdbRegistration, UnwindRegistration};
use crate::describe::SiteDescription;
use crate::error::{Result, bail};
use crate::image::Image;
use crate::invalidate::Assumption;
use crate::loader;
use crate::module::Module;
use crate::reply::Reply;
use crate::shared::Shared;
use crate::writer::Loaded;

/// What a body of code is linked to, and who answers when it misses or deoptimizes.
///
/// Handlers run on the thread that needs them, and may do whatever that site allows.
#[derive(Clone, Default)]
#[must_use]
pub struct LoadOptions {
    symbols: FxHashMap<String, usize>,
    handlers: Handlers,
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

    fn resolve(&self, shared: &Shared, name: &str) -> Option<usize> {
        let defined = || shared.functions.load().get(name).map(|defined| defined.thunk.start());
        self.symbols
            .get(name)
            .copied()
            .or_else(defined)
            .or((name == "__llvm_deoptimize").then_some(shared.thunks.guard))
    }
}

/// # Safety
/// As `Runtime::load`.
pub(crate) unsafe fn load(
    shared: &Arc<Shared>,
    object: &[u8],
    options: &LoadOptions,
) -> Result<Code> {
    if shared.has_retired.load(Ordering::Relaxed) {
        free_retired_now(shared);
    }
    let symbol = |name: &str| options.resolve(shared, name);
    let poll_word = |reach: &Reach| shared.write(|writer| writer.poll_word(&shared.space, reach));
    let image = loader::load(
        object,
        &shared.space,
        &loader::Host { symbol: &symbol, poll_word: &poll_word },
    )?;
    let module = options.read(image)?;
    let gdb =
        shared.options.gdb.then(|| GdbRegistration::new(object, &module.image.section_addresses));
    // SAFETY: the code is new.
    unsafe { publish(shared, module, gdb, options) }
}

/// # Safety
/// As `Runtime::register_linked`.
pub(crate) unsafe fn register(
    shared: &Arc<Shared>,
    image: Image,
    options: &LoadOptions,
) -> Result<Code> {
    // Two registrations of the same code must not both find its sites unarmed.
    let first = image.text.first().map_or(0, |text| text.addresses().start);
    let is_claimed = shared.lock().registering.insert(first);
    let _done = OnDrop(|| _ = is_claimed && shared.lock().registering.remove(&first));
    if !is_claimed || image.text.iter().any(|text| shared.registry.overlaps(text.addresses())) {
        bail!(WrongState, "the code is already registered");
    }
    // SAFETY: the caller's promise.
    unsafe { publish(shared, options.read(image)?, None, options) }
}

/// # Safety
/// No thread is in the module's code or can reach it, and it is what its records say.
unsafe fn publish(
    shared: &Arc<Shared>,
    module: Arc<Module>,
    gdb: Option<GdbRegistration>,
    options: &LoadOptions,
) -> Result<Code> {
    let image = &module.image;
    let arming = Arming {
        space: &shared.space,
        thunks: &shared.thunks,
        data_only: shared.options.data_only,
        has_miss_handler: options.handlers.miss.is_some(),
        runtime_function: &|name| {
            let address = options.resolve(shared, name)?;
            let functions = shared.functions.load();
            let defined = functions.get(name).filter(|defined| defined.thunk.start() == address);
            Some((address, defined.map(|defined| defined.parameters.clone())))
        },
    };
    // SAFETY: the caller's promise.
    let (armed, caches) = unsafe { arming.arm(&module) }?;
    // SAFETY: the module has read the section, the loader ended it with a zero, and `Loaded` drops
    // the registration before the module.
    let unwind = (!image.is_foreign() && !image.eh_frame.is_empty())
        .then(|| unsafe { UnwindRegistration::new(image.eh_frame) });
    let callees = module.sites.iter().filter_map(|site| site.target);
    let imports: FxHashSet<usize> =
        image.imports.iter().copied().chain(callees).chain(armed.callees.iter().copied()).collect();
    let mut loaded = Some(Loaded {
        armed,
        _unwind: unwind,
        _gdb: gdb,
        module: module.clone(),
        is_invalidated: false,
        assumptions: Vec::new(),
        uses: FxHashSet::default(),
        used_by: FxHashSet::default(),
        stubs: Vec::new(),
    });

    // One lock covers checking the assumptions and becoming a dependent of them.
    shared.write(|writer| {
        let new = loaded.as_mut().expect("it is not yet published");
        new.assumptions = options
            .assumptions
            .iter()
            .map(|assumption| assumption.check(shared, writer))
            .collect::<Result<_>>()?;
        for &address in &imports {
            new.stubs.extend(writer.stubs.get(&address).and_then(|slot| slot.owner.upgrade()));
            match shared.registry.owner_of(address) {
                Some((_, false)) => bail!(
                    Invalidated,
                    "the code is linked to {address:#x}, which has been invalidated or unloaded"
                ),
                Some((id, true)) => _ = new.uses.insert(id),
                None => {}
            }
        }
        for used in &new.uses {
            writer.modules.get_mut(used).expect("it is registered").used_by.insert(module.id);
        }
        writer.assumed.extend(new.assumptions.iter().map(|&assumption| (assumption, module.id)));
        writer.foreign_poll_words.extend(module.poll_words().iter().map(|&word| (module.id, word)));
        writer.broadcast(shared.poll.load(Ordering::Relaxed));
        writer.patch(|all, batch| all.add_module(module.id, caches, batch));
        writer.modules.extend(loaded.take().map(|loaded| (module.id, loaded)));
        shared.registry.insert(&module);
        writer.synchronize();
        Ok(())
    })?;
    if let Some(perf_map) = shared.perf_map.as_ref().filter(|_| !image.is_foreign()) {
        for symbol in image.symbols.iter().filter(|symbol| symbol.is_function) {
            perf_map.add(symbol.address..symbol.address.saturating_add(symbol.size), &symbol.name);
        }
    }
    Ok(Code::new(shared, &module))
}
