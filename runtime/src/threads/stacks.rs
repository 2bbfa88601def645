//! Stacks that a VM switches between.

use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use scopeguard::defer;

use super::locals::Bounds;
use super::{Activity, Attachment, Mutator, Seat, free_retired_now};
use crate::error::{Result, bail, fatal};
use crate::ids::StackId;
use crate::stack::{Chain, Diversions, Entry, Frame, Obstacle};
use crate::state::Core;

/// The runtime's record of a stack that is not a thread's own.
///
/// A [`Fiber`](crate::Fiber) has one. A VM that switches stacks by itself makes one for each with
/// [`Runtime::stack`](crate::Runtime::stack), and calls [`Mutator::enter_stack`] and
/// [`Mutator::leave_stack`] at each switch.
///
/// While it is suspended it keeps its code loaded, but its references are not roots: the collector
/// asks for them with [`World::root_set_of`](crate::World::root_set_of). Dropping it forgets its
/// frames, which must then never run.
pub struct Stack {
    core: Arc<Core>,
    id: StackId,
    /// Boxed, since its frames point at it.
    pub(super) seat: Box<Seat>,
}

// SAFETY: the seat's cells are used only by the thread that has entered the stack, which its
// tenancy orders after the last.
unsafe impl Send for Stack {}
// SAFETY: as above.
unsafe impl Sync for Stack {}

impl std::fmt::Debug for Stack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stack").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Stack {
    pub(crate) fn new(core: &Arc<Core>, memory: Range<usize>) -> Self {
        let id = StackId::unique();
        let chain = Arc::new(Chain::suspended(id));
        core.lock().stacks.insert(id, chain.clone());
        Self {
            core: core.clone(),
            id,
            seat: Box::new(Seat::new(chain, null(), Bounds::of(memory))),
        }
    }

    /// Whether it has been entered since its roots were last asked for. If not, it has no
    /// references that it did not have then, so a minor collection can pass it over once those
    /// are old.
    pub fn has_run_since_scan(&self) -> bool {
        self.seat.chain.tenancy.has_run.load(Relaxed)
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        &self.core
    }

    #[inline]
    pub(super) fn chain_in(&self, core: &Core) -> Result<&Chain> {
        if !std::ptr::eq(&*self.core, core) {
            bail!(WrongState, "the stack belongs to another runtime");
        }
        Ok(&self.seat.chain)
    }

    /// Takes it with `take`, waiting if another thread is walking it. Gives whether it was sighted.
    #[inline]
    fn take(&self, take: impl Fn() -> Result<bool, Obstacle>) -> Result<bool> {
        loop {
            match take() {
                Ok(is_sighted) => return Ok(is_sighted),
                Err(obstacle) => self.wait_for(obstacle)?,
            }
        }
    }

    #[cold]
    fn wait_for(&self, obstacle: Obstacle) -> Result<()> {
        match obstacle {
            Obstacle::Entered => bail!(WrongState, "the stack is not suspended"),
            Obstacle::Inspected => drop(self.core.lock()),
            Obstacle::Visited => std::thread::yield_now(),
        }
        Ok(())
    }

    /// Changes a suspended stack, while no other thread is looking at it.
    pub(super) fn edit(&self, edit: impl FnOnce(&Chain)) -> Result<()> {
        let chain = &*self.seat.chain;
        let is_sighted = self.take(|| chain.tenancy.visit())?;
        edit(chain);
        chain.tenancy.suspend(is_sighted);
        Ok(())
    }

    /// Does what was put off while it was suspended. On an error it is suspended again.
    #[cold]
    fn catch_up(&self, attachment: &Attachment, was_sighted: bool) -> Result<()> {
        let chain = &*self.seat.chain;
        if was_sighted {
            let writer = &mut *self.core.lock();
            writer.stacks.note_run(self.id, &writer.retired);
        }
        attachment.with_walker(|walker| {
            if chain.tenancy.invalidations.load(Relaxed) == self.core.invalidations.load(Relaxed) {
                return Ok(());
            }
            let mut diversions = Diversions::default();
            // SAFETY: this thread has taken the stack, and is not running on it.
            let found =
                unsafe { diversions.find(walker, chain, |it| it.is_invalidated.load(Relaxed)) };
            found.inspect_err(|_| chain.tenancy.suspend(false))?;
            diversions.apply(walker);
            Ok(())
        })
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if self.seat.chain.tenancy.is_entered() {
            fatal(
                "a `Stack` was dropped while a thread was on it; call `Mutator::leave_stack` first \
                 (in C, `stackmap_mutator_leave_stack` before `stackmap_stack_free`)",
            );
        }
        let has_retired = self.core.write(|writer| {
            self.seat.chain.cut();
            writer.stacks.remove(self.id, &mut writer.retired);
            writer.retired.len() > 0
        });
        if has_retired {
            free_retired_now(&self.core);
        }
    }
}

/// What a thread has begun in one runtime, and must end on the stack where it began.
#[derive(PartialEq)]
pub(super) struct Engagement {
    seat: *const Seat,
    entry: *const Entry,
    activity: Activity,
}

impl Attachment {
    #[cold]
    fn engagements_elsewhere(&self) -> Vec<Engagement> {
        let idle = Engagement { seat: null(), entry: null(), activity: Activity::Native };
        let engagements = Self::others(&self.core).into_iter().map(|other| Engagement {
            seat: other.entered_seat.get(),
            entry: other.stack().newest_entry(),
            activity: other.activity(),
        });
        engagements.filter(|engagement| *engagement != idle).collect()
    }
}

impl Mutator {
    /// Says that this thread is about to switch to a suspended stack. The stack that it is on now
    /// waits for that one, and its references stay among the thread's roots.
    ///
    /// To switch from one `Stack` straight to another, leave the first and then enter the second.
    ///
    /// # Errors
    /// If the stack is not suspended or is another runtime's, or the thread is in a leaf function,
    /// a blocking region, a walk or its own pause.
    ///
    /// # Safety
    /// The thread then switches to that stack before it next uses the runtime, and stays attached
    /// until it has left it. If another thread ran the stack last, its native frames may move: they
    /// hold nothing that is tied to a thread, and no `Mutator` but those that handlers were given.
    #[inline(always)]
    pub unsafe fn enter_stack(&self, stack: &Stack) -> Result<()> {
        let attachment = &*self.0;
        attachment.check_is_native("switch stacks")?;
        let chain = stack.chain_in(&attachment.core)?;
        let was_sighted = stack.take(|| chain.tenancy.enter())?;
        let invalidations = attachment.core.invalidations.load(Relaxed);
        if was_sighted || chain.tenancy.invalidations.load(Relaxed) != invalidations {
            stack.catch_up(attachment, was_sighted)?;
        }
        let (seat, outer) = (&*stack.seat, attachment.stack());
        chain.tenancy.has_run.store(true, Relaxed);
        chain.inherit_pin(outer);
        if attachment.locals.attachments.get() > 1 || !seat.elsewhere.borrow().is_empty() {
            seat.elsewhere.replace(attachment.engagements_elsewhere());
        }
        chain.outer.store(std::ptr::from_ref(outer).cast_mut(), Relaxed);
        seat.move_to(self);
        seat.outer.set(attachment.entered_seat.replace(seat));
        seat.bounds.swap(&attachment.locals.bounds);
        attachment.thread.current_stack.store(std::ptr::from_ref(chain).cast_mut(), Relaxed);
        Ok(())
    }

    /// Says that this thread has switched, or is about to switch, back to the stack from which it
    /// last entered one. That one is then suspended.
    ///
    /// # Errors
    /// If the thread is on its own stack, if the stack has a frame at a patchpoint, whose roots
    /// nobody could find, and as [`enter_stack`](Self::enter_stack).
    ///
    /// # Safety
    /// The thread does not use the runtime between this call and the switch. No other thread enters
    /// or drops the stack until the switch is done.
    #[inline]
    pub unsafe fn leave_stack(&self) -> Result<()> {
        self.check_may_leave()?;
        // SAFETY: the caller's promise.
        unsafe { self.leave_stack_unchecked() };
        Ok(())
    }

    #[inline]
    pub(super) fn check_may_leave(&self) -> Result<()> {
        let attachment = &*self.0;
        attachment.check_is_native("switch stacks")?;
        if attachment.entered_seat.get().is_null() {
            bail!(WrongState, "the thread is on its own stack, which cannot be suspended");
        }
        let seat = attachment.seat();
        if seat.chain.has_own_pin() {
            return attachment.check_may_collect("suspend a stack");
        }
        if seat.compilations.get() > 0 {
            bail!(WrongState, "cannot suspend a stack on which a lazy stub is being compiled");
        }
        let has_other_runtimes = attachment.locals.attachments.get() > 1;
        if has_other_runtimes && *seat.elsewhere.borrow() != attachment.engagements_elsewhere() {
            bail!(
                WrongState,
                "cannot suspend a stack from inside a call, fiber or pause of another runtime"
            );
        }
        Ok(())
    }

    /// # Safety
    /// As [`Self::leave_stack`], and the thread has entered a stack.
    #[inline]
    pub(super) unsafe fn leave_stack_unchecked(&self) {
        let attachment = &*self.0;
        let seat = attachment.seat();
        let chain = &*seat.chain;
        attachment.entered_seat.set(seat.outer.get());
        seat.bounds.swap(&attachment.locals.bounds);
        attachment.thread.current_stack.store(chain.outer.load(Relaxed), Release);
        chain.outer.store(null_mut(), Relaxed);
        chain.tenancy.invalidations.store(attachment.core.invalidations.load(Relaxed), Relaxed);
        chain.tenancy.suspend(false);
    }

    /// As [`find_frame`](Self::find_frame), for a suspended stack. It needs no pause. A thread
    /// that would resume the stack waits meanwhile, so `visit` must not wait for one.
    ///
    /// # Errors
    /// If the stack is not suspended or is another runtime's, and as
    /// [`for_each_frame`](Self::for_each_frame).
    pub fn find_frame_of<T>(
        &self,
        stack: &Stack,
        visit: impl FnMut(&Frame<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        defer!(self.finish_dropped_fibers());
        let _running = self.0.run("walk a stack")?;
        let _walking = self.0.during(Activity::Walking);
        let chain = stack.chain_in(&self.0.core)?;
        let is_sighted = stack.take(|| chain.tenancy.visit())?;
        self.0.visited.set(chain);
        defer! {
            self.0.visited.set(null());
            chain.tenancy.suspend(is_sighted);
        }
        let stacks = std::iter::once(chain);
        // SAFETY: it cannot be entered until it is given back.
        self.0
            .with_walker(|walker| unsafe { walker.search_frames(stacks, self.0.thread.id, visit) })
    }
}
