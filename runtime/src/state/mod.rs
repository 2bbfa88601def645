//! The state that all of a runtime's handles and threads share, and the life of its code.
//!
//! Invariants: one writer lock guards every change to code. Locks are taken in this order: writer,
//! registry, then those of one module or stack. No thread waits for a pause, or runs or drops one of
//! the VM's closures, while it holds any of them.

mod handshake;
mod modules;
mod poll;
mod stubs;
mod thread;
mod writer;

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard, PoisonError};

use arc_swap::ArcSwap;
// The handshake takes these from here, so that its model test can give it others.
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::{CodeSpace, Patcher, Reach};

use crate::cache::Caches;
use crate::error::Result;
use crate::image::PerfMap;
use crate::module::{Registry, Thunk, Thunks};
use crate::options::Options;
use crate::stack::{WalkCache, Walker};
pub(crate) use handshake::Handshake;
pub(crate) use modules::{Freed, Loaded, Notices};
pub(crate) use poll::PollRequest;
pub(crate) use stubs::{Stub, StubBody, StubMemory};
pub(crate) use thread::{Stopped, Thread};
pub(crate) use writer::Writer;

/// A runtime function.
pub(crate) struct Defined {
    pub(crate) thunk: Thunk,
    pub(crate) parameters: Box<[ValueType]>,
}

/// One runtime. Every handle keeps it, or points at it weakly.
pub(crate) struct Core {
    /// The standard mutex, because the child of a `fork` can release it.
    writer: std::sync::Mutex<Writer>,
    pub(crate) registry: Registry,
    /// Replaced in the child of a `fork`, where the old one may have waiters that do not exist.
    pub(crate) handshake: ArcSwap<Handshake>,
    /// What the poll words hold.
    poll: AtomicU32,
    has_retired: AtomicBool,
    /// How often the VM has cleared caches.
    pub(crate) clears: AtomicU64,
    pub(crate) functions: ArcSwap<FxHashMap<Box<str>, Arc<Defined>>>,
    pub(crate) options: Options,
    pub(crate) space: CodeSpace,
    pub(crate) thunks: Thunks,
    pub(crate) perf_map: Option<Arc<PerfMap>>,
}

impl Core {
    pub(crate) fn new(options: Options, space: CodeSpace, thunks: Thunks) -> Result<Self> {
        let perf_map = options.perf_map.then(PerfMap::new).transpose()?.map(Arc::new);
        if let Some(perf_map) = &perf_map {
            perf_map.add(thunks.memory.text().addresses(), "stackmap runtime thunks");
        }
        let patcher = Patcher::new(space.clone(), options.barrier);
        let caches = Caches::new(options.polymorphic_limit, perf_map.clone());
        let mut writer = Writer::new(patcher, caches);
        // Most code can reach this one, so a load that fails leaves none behind.
        writer.poll_words.within(&space, &Reach::anywhere())?;
        Ok(Self {
            writer: writer.into(),
            registry: Registry::default(),
            handshake: ArcSwap::default(),
            poll: AtomicU32::new(0),
            has_retired: AtomicBool::new(false),
            clears: AtomicU64::new(0),
            functions: ArcSwap::default(),
            options,
            space,
            thunks,
            perf_map,
        })
    }

    /// For reading. Changes go through [`Self::write`].
    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn write<R>(&self, change: impl FnOnce(&mut Writer) -> R) -> R {
        let mut writer = self.lock();
        let result = change(&mut writer);
        self.has_retired.store(!writer.retired.is_empty(), Ordering::Relaxed);
        if writer.needs_tidying() {
            writer.postpone_tidying();
            self.request_poll(&mut writer, PollRequest::Tidy, true);
        }
        result
    }

    /// Whether some code may be waiting to be freed.
    #[inline]
    pub(crate) fn has_retired(&self) -> bool {
        self.has_retired.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn walker<'a>(&'a self, cache: &'a mut WalkCache) -> Walker<'a> {
        Walker { registry: &self.registry, cache, diversion: self.thunks.diversion }
    }
}
