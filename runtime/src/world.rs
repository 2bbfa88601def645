//! What a thread may do while all the others are stopped.

use std::cell::RefMut;

use rustc_hash::FxHashMap;

use crate::attachment::Attachment;
use crate::error::Result;
use crate::frame::Frame;
use crate::roots::{Root, RootBuffers, RootSet};
use crate::thread::{Activity, Thread};
use crate::walk::exits;

/// Every attached thread, stopped. See [`Mutator::stop_the_world`](crate::Mutator::stop_the_world).
///
/// Nothing that it gives can be kept past the pause:
///
/// ```compile_fail,E0521
/// # fn keep(mutator: &stackmap_runtime::Mutator) {
/// let mut kept = Vec::new();
/// mutator.stop_the_world(|world| world.for_each_root(|root| kept.push(root)));
/// # }
/// ```
/// ```compile_fail,E0521
/// # fn keep(mutator: &stackmap_runtime::Mutator) {
/// let mut kept = Vec::new();
/// mutator.stop_the_world(|world| world.for_each_frame(|frame| kept.push(frame.values())));
/// # }
/// ```
/// ```compile_fail,E0521
/// # fn keep(mutator: &stackmap_runtime::Mutator) {
/// let mut kept = None;
/// mutator.stop_the_world(|world| kept = Some(world.root_set()));
/// # }
/// ```
pub struct World<'a> {
    attachment: &'a Attachment,
    roots: RefMut<'a, RootBuffers>,
}

impl<'a> World<'a> {
    /// # Safety
    /// The attachment's thread has the world stopped for all of `'a`.
    pub(crate) unsafe fn new(attachment: &'a Attachment) -> Self {
        Self { attachment, roots: attachment.roots.borrow_mut() }
    }

    /// Visits each root once, then moves derived pointers with their bases.
    ///
    /// The roots are the live references of every managed frame, the contents of GC allocas, and
    /// the reference arguments and pending results of the calls into the runtime.
    ///
    /// # Errors
    /// Before any root is visited, if a frame has no record or is at a patchpoint.
    pub fn for_each_root(&mut self, visit: impl FnMut(Root<'_>)) -> Result<()> {
        self.root_set()?.roots().iter().copied().for_each(visit);
        Ok(())
    }

    /// Finds all the roots at once, for a collector that works on them in parallel.
    ///
    /// # Errors
    /// As [`for_each_root`](Self::for_each_root).
    pub fn root_set(&mut self) -> Result<RootSet<'_>> {
        // In case an earlier set was leaked.
        self.roots.finish();
        let threads = self.attachment.stopped.borrow();
        let collected = self.attachment.with_walker(|walker| {
            // SAFETY: the world is stopped, and the pause finishes the roots before it ends.
            threads.iter().try_for_each(|thread| unsafe { self.roots.collect(walker, thread) })
        });
        let set = RootSet::new(&mut self.roots);
        collected.map(|()| set)
    }

    /// Visits the managed frames of every thread, each thread's from newest to oldest.
    ///
    /// # Errors
    /// If a frame cannot be unwound.
    pub fn for_each_frame(&mut self, mut visit: impl FnMut(&Frame<'_>)) -> Result<()> {
        let threads = self.attachment.stopped.borrow();
        // SAFETY: the world is stopped.
        threads
            .iter()
            .try_for_each(|thread| unsafe { visit_frames(self.attachment, thread, &mut visit) })
    }

    /// Shows each heap reference in an inline cache, once. Return its new address to keep the
    /// cases that hold it, or `None` to remove them.
    ///
    /// # Safety
    /// Each case is still right with the new address.
    pub unsafe fn update_cache_references(&mut self, mut update: impl FnMut(u64) -> Option<u64>) {
        let mut references = self.attachment.shared.write(|writer| writer.caches.references());
        references.sort_unstable();
        references.dedup();
        let changes = references.into_iter().map(|reference| (reference, update(reference)));
        let changes: FxHashMap<_, _> = changes.filter(|&(old, new)| new != Some(old)).collect();
        if !changes.is_empty() {
            self.attachment.write_stopped(|writer| {
                writer.patch(|caches, batch| caches.update_references(&changes, batch))
            });
        }
    }
}

/// # Safety
/// The thread is stopped, or is the attachment's own and is running native code.
#[inline]
pub(crate) unsafe fn visit_frames(
    attachment: &Attachment,
    thread: &Thread,
    mut visit: impl FnMut(&Frame<'_>),
) -> Result<()> {
    let _walking = attachment.become_(Activity::Walking);
    attachment.with_walker(|walker| {
        // SAFETY: the caller's promise, and `Walking` keeps the visitor from running managed code.
        unsafe {
            exits(thread).enumerate().try_for_each(|(activation, exit)| {
                walker.walk_from(thread, exit, |walked| {
                    let activity = &attachment.activity;
                    visit(&Frame { walked, thread: thread.id, activation, activity });
                    Ok(())
                })
            })
        }
    })
}
