//! The state that all of a runtime's handles and threads share, and the life of its code.
//!
//! Invariants: one writer lock guards every change to code. Locks are taken in this order: writer,
//! a thread's meeting, registry, those of one module or stack, then the handshake's. No thread waits for a pause, or runs or drops one of
//! the VM's closures, while it holds any of them.

mod garbage;
mod globals;
mod handshake;
mod invalidation;
mod meeting;
mod modules;
mod poll;
mod references;
mod retired;
mod stack_limit;
mod stacks;
mod stragglers;
mod stubs;
mod thread;
mod writer;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
// The handshake and the meeting take their locks from here, so that their models can give them others.
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use stackmap_patcher::{CodeSpace, Patcher, Reach};

use crate::cache::Caches;
use crate::error::{Error, Result, Thrown};
use crate::function::Function;
use crate::image::Profiler;
use crate::module::{Registry, RuntimeFunction, Thunk, Thunks};
use crate::options::Options;
use crate::stack::{WalkCache, Walker};
pub(crate) use globals::Global;
pub(crate) use handshake::{Admission, Handshake, PauseNumber, Phase, State as HandshakeState};
pub(crate) use meeting::{Loan, Meeting, Start, State as MeetingState};
pub(crate) use modules::{Loaded, Notices};
pub(crate) use poll::{PollRequest, Requests};
pub(crate) use retired::Sighting;
pub use stragglers::Straggler;
pub(crate) use stubs::{Stub, StubBody, StubMemory};
pub(crate) use thread::{Job, Member, Stopped, Thread};
pub(crate) use writer::Writer;

/// A runtime function.
pub(crate) struct Defined {
    pub(crate) thunk: Thunk,
    pub(crate) thunk_for_integers: Thunk,
    pub(crate) function: Arc<dyn RuntimeFunction>,
}

/// One runtime. Every handle keeps it, or points at it weakly.
pub(crate) struct Core {
    /// The standard mutex, because the child of a `fork` can release it.
    writer: Mutex<Writer>,
    pub(crate) registry: Registry,
    pub(crate) handshake: Handshake,
    /// Changed under the writer lock, except that anyone may ask for an interrupt.
    pub(crate) requests: Arc<Requests>,
    /// How many pauses have invalidated code.
    pub(crate) invalidations: AtomicU64,
    has_retired: AtomicBool,
    /// How often the VM has cleared caches.
    pub(crate) clears: AtomicU64,
    pub(crate) options: Options,
    pub(crate) space: CodeSpace,
    pub(crate) thunks: Thunks,
    pub(crate) profiler: Option<Arc<Profiler>>,
}

impl Core {
    pub(crate) fn new(options: Options, space: CodeSpace, thunks: Thunks) -> Result<Self> {
        let profiler = Profiler::new(options.perf_map, options.jitdump)?.map(Arc::new);
        if let Some(profiler) = &profiler {
            // SAFETY: the code is mapped, and nothing else can write it yet.
            unsafe { profiler.add(thunks.memory.text().addresses(), "stackmap runtime thunks") };
        }
        let patcher = Patcher::new(space.clone(), options.barrier);
        let caches = Caches::new(options.polymorphic_limit, profiler.clone());
        let requests = Arc::<Requests>::default();
        let mut writer = Writer::new(patcher, caches, requests.clone());
        // Most code can reach this one, so a load that fails leaves none behind.
        writer.poll_words.within(&space, &Reach::anywhere())?;
        Ok(Self {
            writer: writer.into(),
            registry: Registry::default(),
            handshake: Handshake::default(),
            requests,
            invalidations: AtomicU64::new(0),
            has_retired: AtomicBool::new(false),
            clears: AtomicU64::new(0),
            options,
            space,
            thunks,
            profiler,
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
        self.has_retired.store(writer.retired.awaiting_sightings() > 0, Ordering::Relaxed);
        if writer.needs_tidying() {
            writer.postpone_tidying();
            self.requests.raise(PollRequest::Tidy);
        }
        result
    }

    /// Whether some code may be waiting to be freed.
    #[inline]
    pub(crate) fn has_retired(&self) -> bool {
        self.has_retired.load(Ordering::Relaxed)
    }

    /// Completes a thread's way into managed code, where its reader has said no.
    #[cold]
    pub(crate) fn let_in(&self, thread: &Thread) {
        // Compiled code may be about to read what a native function left there.
        let errno = crate::os::errno();
        self.lock().patcher.let_in(&thread.reader);
        crate::os::set_errno(errno);
        if thread.is_summoned() {
            self.requests.raise(PollRequest::Interrupt);
        }
    }

    /// Makes a thread take the slow path of its next poll. It is safe in a signal handler.
    pub(crate) fn summon(&self, thread: &Thread) {
        thread.reader.make_it_ask();
        self.requests.raise(PollRequest::Interrupt);
    }

    /// An error that keeps `reference` as a root.
    #[cold]
    pub(crate) fn exception(&self, reference: u64) -> Error {
        let thrown = Arc::new(Thrown { reference: reference.into(), runtime: self.address() });
        let mut writer = self.lock();
        if writer.thrown.len() == writer.thrown.capacity() {
            writer.thrown.retain(|thrown| thrown.strong_count() > 0);
            let alive = writer.thrown.len();
            writer.thrown.reserve(alive);
        }
        writer.thrown.push(Arc::downgrade(&thrown));
        Error::from_thrown(thrown)
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The same function, as a handle that knows when it has gone, if it is in a module or a stub.
    pub(crate) fn watched(&self, writer: &Writer, function: &Function) -> Function {
        if function.is_watched() {
            return function.clone();
        }
        let address = function.address();
        let watched =
            self.registry.function_at(address).or_else(|| writer.stubs.function_at(address));
        watched.unwrap_or_else(|| function.clone())
    }

    #[inline]
    pub(crate) fn walker<'a>(&'a self, cache: &'a mut WalkCache) -> Walker<'a> {
        Walker { registry: &self.registry, cache, diversion: self.thunks.diversion }
    }
}
