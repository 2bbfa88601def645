//! Finds the roots of stacks one by one, from any number of threads.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::ThreadId;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::reclaim;
use crate::error::Result;
use crate::stack::{Chain, Frame, Root, RootBuffers, Walker};
use crate::state::{Core, Thread};

/// The roots that have been given out. Dropping it moves the derived pointers with their bases.
pub(super) struct Scans {
    pub(super) core: Arc<Core>,
    /// By the address of the stack, which its scan keeps. The thrown references are at zero.
    all: Mutex<FxHashMap<usize, Arc<Scan>>>,
}

struct Scan {
    stack: Option<Arc<Chain>>,
    /// Set once, and then unchanged until the end.
    roots: Mutex<Option<RootBuffers>>,
}

/// An attached thread that is standing still, in a [`Pause`](crate::Pause) or a
/// [handshake](crate::Runtime::handshake). Any thread may use this.
#[derive(Clone, Copy)]
pub struct StoppedThread<'a> {
    thread: &'a Thread,
    scans: &'a Scans,
}

impl std::fmt::Debug for StoppedThread<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StoppedThread").field("id", &self.id()).finish_non_exhaustive()
    }
}

impl<'a> StoppedThread<'a> {
    /// # Safety
    /// The thread stands still, with stacks that can be walked, until `scans` is dropped.
    pub(super) unsafe fn new(thread: &'a Thread, scans: &'a Scans) -> Self {
        Self { thread, scans }
    }

    /// Which thread it is.
    pub fn id(&self) -> ThreadId {
        self.thread.id
    }

    /// What it last gave to [`Mutator::set_data`](crate::Mutator::set_data), or zero.
    pub fn data(&self) -> usize {
        self.thread.data.load(Relaxed)
    }

    /// The roots of its own stack and of those that it has entered, each slot once. Asking again
    /// gives the same slots. Any thread may update them until the pause or handshake ends, and the
    /// derived pointers follow then.
    ///
    /// # Errors
    /// If a frame has no record or is at a patchpoint.
    pub fn roots(&self) -> Result<&'a [Root<'a>]> {
        // SAFETY: the promise of `new`.
        self.scans.once(Some(&self.thread.own_stack), |roots, walker| unsafe {
            self.thread.stacks().try_for_each(|stack| roots.collect(walker, stack))
        })
    }

    /// As [`Mutator::find_frame`](crate::Mutator::find_frame).
    ///
    /// # Errors
    /// If a frame cannot be unwound.
    pub fn find_frame<T>(&self, visit: impl FnMut(&Frame<'_>) -> Option<T>) -> Result<Option<T>> {
        // SAFETY: the promise of `new`.
        self.scans.with_walker(|walker| unsafe {
            walker.search_frames(self.thread.stacks(), self.id(), visit)
        })
    }
}

impl Scans {
    pub(super) fn new(core: &Arc<Core>) -> Self {
        Self { core: core.clone(), all: Mutex::default() }
    }

    /// # Safety
    /// The stack is suspended, and is not entered until this is dropped.
    pub(super) unsafe fn of_suspended<'a>(&'a self, stack: &Arc<Chain>) -> Result<&'a [Root<'a>]> {
        self.once(Some(stack), |roots, walker| {
            reclaim::note_scan(&self.core, stack);
            // SAFETY: the caller's promise. If it is dropped meanwhile, it is cut.
            unsafe { roots.collect(walker, stack) }
        })
    }

    pub(super) fn of_exceptions(&self) -> &[Root<'_>] {
        let found = self.once(None, |roots, _| {
            roots.add_thrown(&self.core.lock().thrown);
            Ok(())
        });
        found.expect("each is a word of its own")
    }

    /// A second scan would find derived pointers whose bases have moved without them.
    fn once(
        &self,
        stack: Option<&Arc<Chain>>,
        collect: impl FnOnce(&mut RootBuffers, &mut Walker<'_>) -> Result<()>,
    ) -> Result<&[Root<'_>]> {
        let key = stack.map_or(0, |stack| Arc::as_ptr(stack).addr());
        let unscanned = || Arc::new(Scan { stack: stack.cloned(), roots: Mutex::new(None) });
        let scan = self.all.lock().entry(key).or_insert_with(unscanned).clone();
        let mut kept = scan.roots.lock();
        if kept.is_none() {
            let mut roots = RootBuffers::default();
            self.with_walker(|walker| collect(&mut roots, walker))?;
            if self.core.options.checked {
                roots.check()?;
            }
            *kept = Some(roots);
        }
        let roots = kept.as_ref().expect("it was just set").roots();
        // SAFETY: the map keeps the scan, whose slots are neither changed nor moved before `drop`.
        Ok(unsafe { std::slice::from_raw_parts(roots.as_ptr().cast(), roots.len()) })
    }

    fn with_walker<R>(&self, walk: impl FnOnce(&mut Walker<'_>) -> R) -> R {
        let mut cache = self.core.lock().spare_walk_caches.pop().unwrap_or_default();
        let result = walk(&mut self.core.walker(&mut cache));
        self.core.lock().spare_walk_caches.push(cache);
        result
    }

    /// As dropping it does.
    pub(super) fn finish(&mut self) {
        // A stack is cut under this lock, before its memory goes.
        let _writer = self.core.lock();
        for (_, scan) in self.all.get_mut().drain() {
            let is_gone = scan.stack.as_ref().is_some_and(|stack| stack.is_cut());
            if let Some(roots) = scan.roots.lock().as_mut().filter(|_| !is_gone) {
                roots.finish();
            }
        }
    }

    /// For when the stacks may have run since they were scanned.
    pub(super) fn forget(&mut self) {
        self.all.get_mut().clear();
    }
}

impl Drop for Scans {
    fn drop(&mut self) {
        self.finish();
    }
}
