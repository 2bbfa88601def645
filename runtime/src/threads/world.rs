//! What a thread may do while all the others are stopped.

use std::cell::RefMut;

use super::{Activity, Attachment, Stack, reclaim};
use crate::cache::{Collection, Fate, Group, Strength};
use crate::error::{Result, fatal};
use crate::stack::{Chain, Frame, Root, RootBuffers, RootSet};
use crate::state::Stopped;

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
    stopped: Stopped<'a>,
    roots: RefMut<'a, RootBuffers>,
}

impl<'a> World<'a> {
    pub(super) fn new(attachment: &'a Attachment, stopped: Stopped<'a>) -> Self {
        Self { attachment, stopped, roots: attachment.roots.borrow_mut() }
    }

    /// Visits each root once, then moves derived pointers with their bases.
    ///
    /// The roots are the live references of every managed frame, the contents of GC allocas, and
    /// the reference arguments and pending results of the calls into the runtime, and references that
    /// were thrown out of it. Those of a suspended stack are not among them.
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
        self.roots.add_thrown(&self.attachment.core.lock().thrown);
        // SAFETY: those stacks are stopped.
        unsafe { self.collect(self.stopped.stacks().map(|(_, stack)| stack)) }
    }

    /// Finds the roots of a suspended stack. Ask once in a collection, on reaching its owner. A
    /// stack that is on a thread gives none here, since they are among that thread's. The stack outlives
    /// the set:
    ///
    /// ```compile_fail,E0505
    /// # fn scan(world: &mut stackmap_runtime::World<'_>, stack: stackmap_runtime::Stack) {
    /// let set = world.root_set_of(&stack);
    /// drop(stack);
    /// # }
    /// ```
    ///
    /// # Errors
    /// As [`for_each_root`](Self::for_each_root), and if it is another runtime's.
    pub fn root_set_of<'s>(&'s mut self, stack: &'s Stack) -> Result<RootSet<'s>> {
        self.roots.finish();
        let core = &self.attachment.core;
        let chain = stack.chain_in(core)?;
        let suspended = (!chain.tenancy.is_entered()).then_some(chain);
        if let Some(chain) = suspended {
            reclaim::note_scan(core, chain);
        }
        // SAFETY: only a running thread can enter a stack.
        unsafe { self.collect(suspended.into_iter()) }
    }

    /// # Safety
    /// The stacks stand still until the pause ends, which finishes the roots.
    unsafe fn collect<'s>(
        &mut self,
        mut stacks: impl Iterator<Item = &'s Chain>,
    ) -> Result<RootSet<'_>> {
        let mut collected = self.attachment.with_walker(|walker| {
            // SAFETY: the caller's promise.
            stacks.try_for_each(|stack| unsafe { self.roots.collect(walker, stack) })
        });
        if collected.is_ok() && self.attachment.core.options.checked {
            collected = self.roots.check();
        }
        let set = RootSet::new(&mut self.roots);
        collected.map(|()| set)
    }

    /// Visits the managed frames of every thread, each thread's from newest to oldest.
    ///
    /// # Errors
    /// If a frame cannot be unwound.
    pub fn for_each_frame(&mut self, mut visit: impl FnMut(&Frame<'_>)) -> Result<()> {
        let _walking = self.attachment.during(Activity::Walking);
        let mut visit = |frame: &Frame<'_>| {
            visit(frame);
            None::<()>
        };
        for thread in self.stopped.threads() {
            // SAFETY: the world is stopped, and `Walking` keeps the visitor from changing a stack.
            self.attachment.with_walker(|walker| unsafe {
                walker.search_frames(thread.stacks(), thread.id, &mut visit)
            })?;
        }
        Ok(())
    }

    /// Shows each object that code holds, once: those in [cases](crate::Case) and in
    /// [modules' variables](crate::Code::set_reference). Return its new address, or `None` if it is
    /// dead. This is [`update_references`](Self::update_references) for a collector that has no
    /// generations and treats all such references alike.
    ///
    /// # Safety
    /// Each case and variable is still right with the new address.
    pub unsafe fn update_cache_references(&mut self, mut update: impl FnMut(u64) -> Option<u64>) {
        let update = |old| update(old).map_or(Fate::Dead, Fate::Young);
        if let Err(error) =
            self.attachment.core.update_references(&self.stopped, &Group::ALL, update)
        {
            fatal(format_args!("cannot invalidate code that has lost an object: {error}"));
        }
    }

    /// Shows, once, each object that code holds with this strength and that this collection has to
    /// see. Ask for the strong ones while tracing, and for the weak ones after that.
    ///
    /// If an object is dead, the cases that hold it are removed. A variable that holds it becomes
    /// null, and its code is invalidated, with any that is linked to that.
    ///
    /// # Errors
    /// If that code has a frame that cannot be deoptimized. The code is closed all the same, but
    /// that frame may then read the null.
    ///
    /// # Safety
    /// Each case and variable is still right with the new address. No reference is added meanwhile.
    pub unsafe fn update_references(
        &mut self,
        collection: Collection,
        strength: Strength,
        update: impl FnMut(u64) -> Fate,
    ) -> Result<()> {
        let groups = Group::seen_by(collection, strength);
        self.attachment.core.update_references(&self.stopped, groups, update)
    }
}
