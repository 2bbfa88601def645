//! What handlers are given.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::cache::{CacheState, Case, SiteKey};
use crate::error::Result;
use crate::frame::Values;
use crate::module::{SiteInfo, Stop};
use crate::mutator::Mutator;
use crate::reply::Reply;
use crate::site::{self, Site};
use crate::thread::Exit;
use crate::value::Value;
use crate::walk::FrameRegisters;

pub(crate) type MissHandler = Arc<dyn Fn(&Miss<'_>) -> Reply + Send + Sync>;
pub(crate) type DeoptHandler = Arc<dyn Fn(&Deopt<'_>) -> Reply + Send + Sync>;

/// One module's handlers.
#[derive(Clone, Default)]
pub(crate) struct Handlers {
    pub(crate) miss: Option<MissHandler>,
    pub(crate) deopt: Option<DeoptHandler>,
}

/// A call from managed code into the VM, in progress.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub(crate) mutator: &'a Mutator,
    pub(crate) exit: &'a Exit,
}

impl<'a> Call<'a> {
    /// The calling thread.
    #[inline]
    pub fn mutator(&self) -> &'a Mutator {
        self.mutator
    }

    /// The arguments. The references among them are roots, so read them again after a collection.
    #[inline]
    pub fn arguments(&self) -> Values<'a> {
        // SAFETY: the exit's operands are those of the frame whose registers it saved.
        unsafe { Values::listed(&*self.exit.operands, self.registers(), &self.mutator.0.activity) }
    }

    /// The [bits](Value::bits) of one argument.
    ///
    /// # Panics
    /// As [`Values::bits`].
    #[inline]
    #[track_caller]
    pub fn argument(&self, index: usize) -> u64 {
        self.arguments().bits(index)
    }

    #[inline]
    fn registers(&self) -> FrameRegisters {
        // SAFETY: a `Call` exists only while its trampoline is running.
        unsafe { FrameRegisters::at_exit(self.exit.registers) }
    }

    /// `stop` is where the calling frame is.
    #[inline]
    fn values(&self, stop: &'a Stop) -> Values<'a> {
        // SAFETY: that frame is stopped until the handler returns.
        unsafe { Values::recorded(stop, self.registers(), &self.mutator.0.activity) }
    }
}

/// A site at which no case matched. It is also the [`Call`] that the site made.
pub struct Miss<'a> {
    pub(crate) call: Call<'a>,
    pub(crate) stop: &'a Stop,
    pub(crate) index: usize,
    /// How often the VM had cleared caches when the miss began.
    pub(crate) clears: u64,
}

impl<'a> Deref for Miss<'a> {
    type Target = Call<'a>;

    #[inline]
    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

impl<'a> Miss<'a> {
    fn info(&self) -> &'a SiteInfo {
        &self.stop.module.sites[self.index]
    }

    /// The ID that the front end gave the site.
    #[inline]
    pub fn site_id(&self) -> u64 {
        self.info().id
    }

    /// The site.
    pub fn site(&self) -> Site {
        Site::new(&self.mutator.0.shared, self.stop.module, self.index)
    }

    /// The site's live values.
    #[inline]
    pub fn values(&self) -> Values<'a> {
        self.call.values(self.stop)
    }

    /// As [`Site::add`]. But if caches have been [cleared](crate::Runtime::clear_caches) since the
    /// miss began, a case that depends on a key is dropped, since it may come from stale facts.
    ///
    /// # Safety
    /// As [`Site::add`].
    #[inline]
    pub unsafe fn add(&self, case: Case) -> Result<CacheState> {
        let (shared, key) =
            (&*self.mutator.0.shared, SiteKey { module: self.stop.module.id, index: self.index });
        let added = shared.write(|writer| {
            let was_cleared = shared.clears.load(Ordering::Relaxed) != self.clears;
            writer.patch(|caches, batch| {
                site::add(
                    shared,
                    key,
                    case,
                    |held| !(was_cleared && held.has_vm_keys()),
                    caches,
                    batch,
                )
            })
        });
        added.map_err(|error| error.about(self.stop.module.site_name(self.info())))
    }
}

/// Why a frame is being deoptimized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeoptReason {
    /// A guard failed.
    Guard,
    /// Its code was invalidated, and it has reached an invalidation point.
    InvalidationPoint,
    /// Its code was invalidated, and a call that it made has returned.
    Return,
}

/// A frame that will not run again. The handler finishes its work, and replies with its result.
pub struct Deopt<'a> {
    pub(crate) call: Call<'a>,
    pub(crate) stop: &'a Stop,
    pub(crate) reason: DeoptReason,
}

impl<'a> Deopt<'a> {
    /// The frame's thread.
    #[inline]
    pub fn mutator(&self) -> &'a Mutator {
        self.call.mutator
    }

    /// Why it is being deoptimized.
    #[inline]
    pub fn reason(&self) -> DeoptReason {
        self.reason
    }

    /// The ID that the front end gave the guard, invalidation point or call.
    #[inline]
    pub fn site_id(&self) -> u64 {
        self.stop.id().expect("a frame without a record does not deoptimize")
    }

    /// The guard or invalidation point, whose [count](Site::count) includes this time. `None` at
    /// an ordinary call.
    pub fn site(&self) -> Option<Site> {
        Some(Site::new(&self.mutator().0.shared, self.stop.module, self.stop.site()?))
    }

    /// The frame's state. The references in it are roots until the handler returns. Use
    /// [`Values::frames`] to take inlined frames apart.
    #[inline]
    pub fn values(&self) -> Values<'a> {
        self.call.values(self.stop)
    }

    /// For [`DeoptReason::Return`], what the call returned, if anything. A reference is a root.
    #[inline]
    pub fn pending_result(&self) -> Option<Value> {
        self.call.arguments().get(0)
    }
}
