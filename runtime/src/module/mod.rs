//! A body of managed code: its functions, its records and what they mean.
//!
//! Invariants: [`Module::new`] checks every description against the code before anything is
//! written. After that a module changes only by its counters, by its liveness, and by the index of
//! each function, which is built once on first use.

mod catalog;
mod describe;
mod functions;
mod index;
mod layout;
mod prepare;
mod registry;
mod sites;
mod thunk;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use stackmap_parser::Record;
use stackmap_patcher::OpenPages;

use crate::arch::Registers;
use crate::error::{Error, Result, bail};
use crate::function::Liveness;
use crate::ids::{ModuleId, SiteIndex, SiteKey};
use crate::image::{Cfi, Extent, Image};
use crate::os::FrameEntry;
use catalog::Catalog;
pub(crate) use catalog::Describe;
pub use describe::SiteDescription;
pub(crate) use describe::invalidation_key;
use functions::{Function, Functions};
pub(crate) use index::Safepoint;
pub(crate) use layout::Slot;
pub(crate) use prepare::{Callee, EmptyCache, Prepared, Preparer, RuntimeFunction};
pub(crate) use registry::{Registry, RegistryGuard};
pub(crate) use sites::{Saving, SiteInfo};
pub(crate) use thunk::{HookOwner, Thunk, Thunks, place, thunk_code};

/// What a frame can leave its module's code to ask of the VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Miss,
    FailedGuard,
    InvalidationPoint,
    /// A call has returned to invalidated code.
    Return,
    /// A throw has reached invalidated code. The reference is in the result's register.
    Throw,
    StackOverflow,
}

/// What a frame does once its exit is over.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) enum Ending {
    /// Whatever its saved registers now say.
    Resume,
    /// Its call throws this reference.
    Throw(u64),
}

/// The VM's closures for one module, whose arguments are made by the folders above this one.
pub(crate) trait Handlers: Send + Sync {
    /// Runs the handler, and puts its reply in `registers`.
    ///
    /// # Safety
    /// A trampoline that is running on this thread saved them, for a frame that is stopped `at`.
    unsafe fn answer(
        &self,
        request: Request,
        at: &Safepoint,
        registers: *mut Registers,
    ) -> Result<Ending>;
}

pub(crate) struct Module {
    pub(crate) id: ModuleId,
    pub(crate) this: Weak<Module>,
    /// Ended, under the writer lock, when the code may no longer be entered.
    pub(crate) liveness: Arc<Liveness>,
    /// Set during a pause. Its frames then deoptimize where they can.
    pub(crate) is_invalidated: AtomicBool,
    /// In order of address.
    pub(crate) sites: Box<[SiteInfo]>,
    pub(crate) handlers: Box<dyn Handlers>,
    catalog: Catalog,
    functions: Functions,
    /// What the functions that have been read from compact tables take.
    expanded_bytes: AtomicUsize,
    extents: Box<[Extent]>,
    layouts: Mutex<layout::Layouts>,
    by_name: FxHashMap<Box<str>, usize>,
    /// After the fields that point into it.
    pub(crate) image: Image,
    /// It goes last, which tells that the destructors have run, on whichever thread held the module.
    pub(crate) remains: Arc<()>,
}

impl Module {
    /// Reads and checks everything that can be checked, and writes nothing.
    pub(crate) fn new(
        mut image: Image,
        describe: &Describe<'_>,
        handlers: Box<dyn Handlers>,
    ) -> Result<Arc<Self>> {
        image.symbols.sort_by_key(|symbol| symbol.address);
        let mut module = Self {
            id: ModuleId::unique(),
            this: Weak::new(),
            liveness: Arc::default(),
            is_invalidated: AtomicBool::new(false),
            sites: Box::default(),
            handlers,
            catalog: Catalog::new(&image, describe)?,
            functions: Functions::default(),
            expanded_bytes: AtomicUsize::new(0),
            extents: Cfi::new(image.eh_frame)
                .skipping_extensions(image.is_foreign())
                .extents()?
                .into(),
            layouts: Mutex::default(),
            by_name: image
                .symbols
                .iter()
                .map(|symbol| (symbol.name.clone(), symbol.address))
                .collect(),
            image,
            remains: Arc::default(),
        };
        module.check_extents()?;
        module.functions = module.find_functions()?;
        module.sites = sites::find(&module)?;
        Ok(Arc::new_cyclic(|this| Self { this: this.clone(), ..module }))
    }

    fn check_extents(&self) -> Result<()> {
        let is_outside = |extent: &&Extent| self.image.code_at(extent.code.clone()).is_none();
        if !self.image.is_foreign()
            && let Some(extent) = self.extents.iter().find(is_outside)
        {
            bail!(
                BadCode,
                "the .eh_frame describes {:#x}, which is not in the object's code",
                extent.code.start
            );
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn site(&self, index: SiteIndex) -> &SiteInfo {
        &self.sites[index.position()]
    }

    #[inline]
    pub(crate) fn site_key(&self, index: SiteIndex) -> SiteKey {
        SiteKey { module: self.id, index }
    }

    fn extent_at(&self, address: usize) -> Option<&Extent> {
        let before = self.extents.partition_point(|extent| extent.code.start <= address);
        self.extents[..before].last().filter(|extent| extent.code.contains(&address))
    }

    pub(crate) fn symbol_at(&self, address: usize) -> Option<&crate::image::Symbol> {
        let before = &self.image.symbols
            [..self.image.symbols.partition_point(|symbol| symbol.address <= address)];
        let nearest = before.iter().rev().find(|symbol| symbol.is_function && symbol.size > 0);
        nearest.filter(|symbol| address - symbol.address < symbol.size)
    }

    /// Where the unwinder finds each function's entry.
    pub(crate) fn frame_entries(&self) -> impl Iterator<Item = FrameEntry> {
        let section = self.image.eh_frame.as_ptr().expose_provenance();
        let entry = move |extent: &Extent| FrameEntry {
            code: extent.code.clone(),
            address: section + extent.entry,
        };
        self.extents.iter().map(entry)
    }

    /// The start of the function that holds `address`.
    pub(crate) fn function_start(&self, address: usize) -> Option<usize> {
        self.extent_at(address).map(|extent| extent.code.start)
    }

    /// The function that holds `address`, for a message.
    pub(crate) fn name_of(&self, address: usize) -> impl fmt::Display + use<'_> {
        struct Name<'a>(&'a Module, usize);
        impl fmt::Display for Name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0.symbol_at(self.1) {
                    Some(symbol) => write!(f, "`{}`", symbol.name.escape_debug()),
                    None => write!(
                        f,
                        "the function at {:#x}",
                        self.0.function_start(self.1).unwrap_or(self.1)
                    ),
                }
            }
        }
        Name(self, address)
    }

    /// Keeps the pages of its sites writable, if they have to be made so.
    ///
    /// # Safety
    /// The code stays mapped until the result is dropped.
    pub(crate) unsafe fn open_sites(&self) -> Result<OpenPages> {
        let texts = self.sites.iter().filter_map(|site| self.image.code_at(site.bytes.clone()));
        // SAFETY: the caller's promise.
        unsafe { OpenPages::new(texts) }.map_err(Error::from_patcher)
    }

    pub(crate) fn address_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn descriptions(&self) -> &[SiteDescription] {
        &self.catalog.descriptions
    }

    pub(crate) fn description(&self, index: u32) -> &SiteDescription {
        &self.catalog.descriptions[index as usize]
    }

    /// The poll words that its site tables name.
    pub(crate) fn poll_words(&self) -> &[usize] {
        &self.catalog.poll_words
    }

    /// The pairs of words that its stack checks read.
    pub(crate) fn stack_limits(&self) -> &[usize] {
        &self.catalog.stack_limits
    }

    pub(crate) fn site_name(&self, site: &SiteInfo) -> String {
        match SiteDescription::of_default_id(site.id) {
            Some(_) => format!("a call in {}", self.name_of(site.function)),
            None => format!("site {} in {}", site.id, self.name_of(site.function)),
        }
    }

    fn described(&self, function: &Function, record: &Record<'_>) -> Result<u32> {
        let name = self.name_of(function.code.start);
        if record.is_overflow() {
            bail!(
                BadSite,
                "a site in {name} has more than 65535 live values, so LLVM recorded none"
            );
        }
        let Some(index) = self.catalog.find(function.table, function.key_of(record)) else {
            bail!(
                BadSite,
                "site {} in {name} is not described; compile it with stackmap-llvm, or use `LoadOptions::describe`",
                record.id()
            );
        };
        if record.offset() as usize > function.code.len() {
            bail!(
                BadSite,
                "site {} is recorded past the end of {name}, so the stack map is for other code",
                record.id()
            );
        }
        Ok(index)
    }
}
