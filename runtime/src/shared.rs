//! The state that all of a runtime's handles and threads share.
//!
//! Locks are taken in this order: writer, registry, then those of one module or thread. No thread
//! waits for a pause, or runs the VM's code, while it holds any of them.

use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;
use rustc_hash::FxHashMap;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::{Block, CodeSpace};

use crate::arm::Thunks;
use crate::debug::PerfMap;
use crate::handshake::Handshake;
use crate::module::Registry;
use crate::options::Options;
use crate::writer::Writer;

/// Why threads should call the runtime at their next poll.
pub(crate) const POLL_TO_STOP: u32 = 1;
pub(crate) const POLL_TO_TIDY: u32 = 2;

/// A runtime function.
pub(crate) struct Defined {
    pub(crate) thunk: Block,
    pub(crate) parameters: Box<[ValueType]>,
    /// What the thunk leads to.
    pub(crate) _hook: Arc<dyn Any + Send + Sync>,
}

pub(crate) struct Shared {
    /// The standard mutex, because the child of a `fork` can release it.
    pub(crate) writer: Mutex<Writer>,
    pub(crate) registry: Registry,
    /// Replaced in the child of a `fork`, where the old one may have waiters that do not exist.
    pub(crate) handshake: ArcSwap<Handshake>,
    /// What the poll words hold.
    pub(crate) poll: AtomicU32,
    pub(crate) has_retired: AtomicBool,
    /// How often the VM has cleared caches.
    pub(crate) clears: AtomicU64,
    pub(crate) functions: ArcSwap<FxHashMap<Box<str>, Arc<Defined>>>,
    pub(crate) options: Options,
    pub(crate) space: CodeSpace,
    pub(crate) thunks: Thunks,
    pub(crate) _thunk_memory: Block,
    pub(crate) perf_map: Option<Arc<PerfMap>>,
}

impl Shared {
    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn write<R>(&self, change: impl FnOnce(&mut Writer) -> R) -> R {
        let mut writer = self.lock();
        let result = change(&mut writer);
        writer.is_world_stopped = false;
        self.has_retired.store(!writer.retired.is_empty(), Ordering::Relaxed);
        if writer.backlog() >= writer.tidy_at {
            writer.postpone_tidying();
            self.request_poll(&writer, POLL_TO_TIDY, true);
        }
        let garbage = std::mem::take(&mut writer.garbage);
        drop(writer);
        drop(garbage);
        result
    }

    pub(crate) fn request_poll(&self, writer: &Writer, reason: u32, is_requested: bool) {
        let others = self.poll.load(Ordering::Relaxed) & !reason;
        let value = if is_requested { others | reason } else { others };
        self.poll.store(value, Ordering::Relaxed);
        writer.broadcast(value);
    }
}
