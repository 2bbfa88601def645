//! A VM's handle to one site.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use stackmap_parser::sites::{Convention, SiteKind};
use stackmap_patcher::{Batch, Operand, Operands};

use crate::cache::{CacheState, CachedCase, Caches, Case, Contents, Held, Signature};
use crate::error::{Error, Result, error};
use crate::function::Function;
use crate::ids::{SiteIndex, SiteKey};
use crate::module::Module;
use crate::state::Core;

/// A patchpoint, a statepoint with patch bytes, a stackmap or a guard, in loaded code.
///
/// Any thread may change a site while others run it. Once its code is freed, changes are errors.
#[derive(Clone, Debug)]
pub struct Site {
    core: Weak<Core>,
    module: Weak<Module>,
    key: SiteKey,
    id: u64,
    address: usize,
    size: usize,
    kind: SiteKind,
}

impl Site {
    pub(crate) fn new(core: &Arc<Core>, module: &Module, index: SiteIndex) -> Self {
        let site = module.site(index);
        let description = module.description(site.description);
        Self {
            core: Arc::downgrade(core),
            module: module.this.clone(),
            key: module.site_key(index),
            id: site.id,
            address: site.bytes.start,
            size: description.size as usize,
            kind: description.kind,
        }
    }

    /// The ID that the front end gave it. Inlining and unrolling make several sites with one ID.
    /// A call or poll that was given none has LLVM's default, `0xABCDEF00`.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The address of its first byte.
    pub fn address(&self) -> usize {
        self.address
    }

    /// How many bytes it reserves.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The intrinsic that it came from.
    pub fn kind(&self) -> SiteKind {
        self.kind
    }

    /// How often it has missed or, for a guard or invalidation point, deoptimized. Zero once its
    /// code is freed.
    pub fn count(&self) -> u64 {
        self.module
            .upgrade()
            .map_or(0, |module| module.site(self.key.index).count.load(Ordering::Relaxed))
    }

    /// The state of its cache, or `None` if it cannot hold one or its code is freed.
    pub fn state(&self) -> Option<CacheState> {
        Some(self.core.upgrade()?.lock().caches.get(self.key).ok()?.state())
    }

    /// How many cases it, or a table that it probes, has lost or not taken, for any reason but a
    /// reset. The events under `stackmap::cache` give the reasons.
    pub fn lost_cases(&self) -> u64 {
        let lost = |core: Arc<Core>| core.lock().caches.lost_cases(self.key).ok();
        self.core.upgrade().and_then(lost).unwrap_or(0)
    }

    /// Its cases, as type feedback for a compiler. Those of a table that it shares are among them.
    ///
    /// # Errors
    /// If it cannot hold a cache, or its code is freed.
    pub fn cases(&self) -> Result<Vec<CachedCase>> {
        self.change(|_, caches, batch| caches.cases(self.key, batch))
    }

    /// Starts to count each case's hits from zero, or stops. Counting adds an increment to each hit.
    ///
    /// # Errors
    /// As [`reset`](Self::reset), and if code memory has run out.
    pub fn count_hits(&self, counts_hits: bool) -> Result<()> {
        self.change(|_, caches, batch| caches.count_hits(self.key, counts_hits, batch))
    }

    /// Adds a case, or replaces the one with the same guards, and returns the new state.
    ///
    /// The case is dropped if the site is backing off, or if it calls code that has been retired.
    /// Past the polymorphic limit it goes in a table. If it has steps, or its last guard does not
    /// compare a whole word, or the site already probes four forms of case, it is tried before the
    /// tables instead. Of such cases the site keeps 16, and then takes fewer and fewer, each in
    /// place of the oldest.
    ///
    /// # Errors
    /// If the site cannot run the case, or code memory has run out. The site is then unchanged.
    ///
    /// # Safety
    /// For all arguments that reach the site, each guard may be evaluated if those before it hold,
    /// and the actions are right if they all do.
    #[inline]
    pub unsafe fn add(&self, case: Case) -> Result<CacheState> {
        self.change(|core, caches, batch| add_case(core, self.key, case, false, caches, batch))
    }

    /// Makes the site call a [`Function`] or an address, in place of all that it did. An `anyregcc`
    /// site calls it by the C convention too, with every register saved.
    ///
    /// # Errors
    /// As [`add`](Self::add).
    ///
    /// # Safety
    /// The function has the site's signature and, unless that is `anyregcc`, its convention. It
    /// is sound to call from the site.
    pub unsafe fn redirect(&self, target: impl Into<Function>) -> Result<()> {
        let target = target.into();
        let address = target.address();
        if address == 0 {
            return Err(self.named(error!(BadCase, "it cannot call address zero")));
        }
        let module = self.module.upgrade().ok_or_else(|| self.freed())?;
        let site = module.site(self.key.index);
        let is_anyreg = module.description(site.description).convention == Convention::AnyReg;
        let core = self.core.upgrade().ok_or_else(|| self.freed())?;
        let redirected = core.write(|writer| {
            let target = core.watched(writer, &target);
            let mut held =
                Held::new(Case::new().call(&target), &core.registry).ok_or_else(|| {
                    error!(Invalidated, "the function at {address:#x} has been unloaded")
                })?;
            if is_anyreg {
                held.call_by_way_of(core.thunks.redirect);
            }
            let before = site.redirect.swap(Some(target.into()));
            let contents = Contents::one_case(held);
            let replaced = writer.patch(|caches, batch| caches.replace(self.key, contents, batch));
            replaced.inspect_err(|_| site.redirect.store(before))
        });
        redirected.map_err(|error| self.named(error))
    }

    /// Makes the site run these instructions, in place of all that it did.
    ///
    /// # Errors
    /// If they do not fit beside the gate and the site's call. The site is then unchanged.
    ///
    /// # Safety
    /// They are position-independent, make no call, and either run off their end or jump to
    /// [`miss_address`](Self::miss_address) with the operands intact. They change no register but
    /// the result and those that the site's convention lets a callee change.
    pub unsafe fn install_bytes(&self, instructions: &[u8]) -> Result<()> {
        self.change(|_, caches, batch| {
            caches.replace(self.key, Contents::bytes(instructions), batch)
        })
    }

    /// Makes the site do what it did when it was loaded, and ends any back-off.
    ///
    /// # Errors
    /// If it cannot hold a cache, or its code is freed.
    #[inline]
    pub fn reset(&self) -> Result<()> {
        self.change(|_, caches, batch| caches.reset(self.key, batch))
    }

    /// The DWARF number of the register that holds an argument, for [`install_bytes`](Self::install_bytes).
    pub fn argument_register(&self, index: usize) -> Option<u16> {
        self.register(|operands| *operands.arguments.get(index)?)
    }

    /// The DWARF number of the register for the result. An argument may be in it too.
    pub fn result_register(&self) -> Option<u16> {
        self.register(|operands| operands.result)
    }

    /// Where the VM's own bytes jump to in order to miss.
    pub fn miss_address(&self) -> Option<usize> {
        Some(self.core.upgrade()?.lock().caches.get(self.key).ok()?.patch.way_out())
    }

    /// A copy of its bytes as they are now, or `None` if its code is freed.
    pub fn machine_code(&self) -> Option<Vec<u8>> {
        let core = self.core.upgrade()?;
        let writer = core.lock();
        let module = &writer.modules.get(&self.key.module)?.module;
        let text = module.image.code_at(module.site(self.key.index).bytes.clone())?;
        // SAFETY: the module is loaded, and code is written only under the lock held here.
        Some(unsafe { text.bytes() }.to_vec())
    }

    fn register(&self, choose: impl FnOnce(&Operands) -> Option<Operand>) -> Option<u16> {
        let core = self.core.upgrade()?;
        let mut writer = core.lock();
        let operands = writer.caches.get(self.key).ok()?.patch.operands();
        Some(choose(operands)?.register)
    }

    #[inline]
    fn change<R>(
        &self,
        change: impl FnOnce(&Core, &mut Caches, &mut Batch<'_>) -> Result<R>,
    ) -> Result<R> {
        let core = self.core.upgrade().ok_or_else(|| self.freed())?;
        core.write(|writer| writer.patch(|caches, batch| change(&core, caches, batch)))
            .map_err(|error| self.named(error))
    }

    /// Its key, if it is one of this runtime's.
    pub(crate) fn key_in(&self, core: &Core) -> Result<SiteKey> {
        if std::ptr::eq(self.core.as_ptr(), core) {
            Ok(self.key)
        } else {
            Err(error!(WrongState, "it belongs to another runtime"))
        }
    }

    fn freed(&self) -> Error {
        self.named(error!(Invalidated, "its code has been unloaded"))
    }

    #[cold]
    pub(crate) fn named(&self, error: Error) -> Error {
        match self.module.upgrade() {
            Some(module) => error.about(module.site_name(module.site(self.key.index))),
            None => error.about(format_args!("site {}", self.id)),
        }
    }
}

/// Adds a case, unless its callee is gone, or it depends on a key and `may_be_stale`.
#[inline]
pub(crate) fn add_case(
    core: &Core,
    site: SiteKey,
    mut case: Case,
    may_be_stale: bool,
    caches: &mut Caches,
    batch: &mut Batch<'_>,
) -> Result<CacheState> {
    if core.options.checked || case.has_steps() {
        let check = |module: &Module| {
            let info = module.site(site.index);
            let (description, listed) =
                (module.description(info.description), caches.listed_for(&case));
            case.prepare_steps(Signature::of(description), listed, core.thunks.leaf_caller)?;
            info.rearranges.fetch_or(case.rearranges(), Ordering::Relaxed);
            if core.options.checked { case.check_types(description) } else { Ok(()) }
        };
        core.registry.with_module(site.module, check).transpose()?;
    }
    let reason = match Held::new(case, &core.registry) {
        None => "its callee has been retired",
        Some(held) if may_be_stale && held.has_vm_keys() => "caches were cleared during the miss",
        Some(held) => return caches.add(site, held, batch),
    };
    let cache = caches.get(site)?;
    cache.note_dropped_case(reason);
    Ok(cache.state())
}
