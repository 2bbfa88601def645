//! A thread's membership of a runtime.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use scopeguard::{defer, guard};
use stackmap_patcher::Reader;

use super::fiber::Suspended;
use super::interrupt::Interrupt;
use super::{Activity, Locals, Seat, deadlock, free_retired_now};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::os::ExitHook;
use crate::stack::{Chain, RootBuffers, WalkCache, Walker};
use crate::state::{Core, Thread};

thread_local! {
    /// It has no destructor, so that it still works in those of others, and in an exit handler.
    static ATTACHED: ManuallyDrop<RefCell<Vec<Weak<Attachment>>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    /// It has one, which tells that the thread has begun to end.
    static IS_ALIVE: Vec<u8> = const { Vec::new() };
}

/// Otherwise a handle that was leaked would hold up every later pause.
static AT_EXIT: ExitHook = ExitHook::new(|| Attachment::all().iter().for_each(|it| it.detach()));

pub(crate) struct Attachment {
    pub(crate) core: Arc<Core>,
    pub(crate) thread: Arc<Thread>,
    /// The thread's, one load nearer.
    pub(super) reader: Arc<Reader>,
    pub(crate) locals: &'static Locals,
    activity: Cell<Activity>,
    pub(super) own_seat: Seat,
    /// That of the stack which the thread is on, or null for its own.
    pub(super) entered_seat: Cell<*const Seat>,
    /// The suspended stack whose frames it is showing to the VM, or null.
    pub(super) visited: Cell<*const Chain>,
    pub(super) interrupts: RefCell<Vec<std::sync::Weak<Interrupt>>>,
    /// Fibers that were dropped where their frames could not be unwound.
    pub(super) dropped_fibers: RefCell<Vec<Suspended>>,
    pub(crate) walk_cache: RefCell<WalkCache>,
    pub(super) roots: RefCell<RootBuffers>,
    /// Whether it has claimed the handshake, which `activity` hides during a walk.
    pub(super) is_pausing: Cell<bool>,
}

impl Attachment {
    pub(super) fn current(core: &Core) -> Option<Rc<Self>> {
        let is_it = |attachment: &Rc<Self>| std::ptr::eq(&*attachment.core, core);
        ATTACHED.with(|all| all.borrow().iter().filter_map(Weak::upgrade).find(is_it))
    }

    fn all() -> Vec<Rc<Self>> {
        ATTACHED.with(|all| all.borrow().iter().filter_map(Weak::upgrade).collect())
    }

    /// The current thread's attachments to other runtimes.
    pub(super) fn others(core: &Core) -> Vec<Rc<Self>> {
        let is_other = |attachment: &Rc<Self>| !std::ptr::eq(&*attachment.core, core);
        ATTACHED
            .with(|all| all.borrow().iter().filter_map(Weak::upgrade).filter(is_other).collect())
    }

    /// The current thread's attachment, made if it has none.
    pub(crate) fn attach(core: &Arc<Core>) -> Result<Rc<Self>> {
        if let Some(attachment) = Self::current(core) {
            return Ok(attachment);
        }
        if IS_ALIVE.try_with(|_| ()).is_err() {
            bail!(WrongState, "a thread cannot attach while it is exiting");
        }
        deadlock::join(core);
        let locals = Locals::get();
        let thread = core.write(|writer| {
            writer.note_stack_limit_at(locals.distance_to_limit());
            let reader = writer.patcher.add_reader().map_err(Error::from_patcher)?;
            let thread = Arc::new(Thread::current(reader));
            writer.add_thread(thread.clone());
            Ok(thread)
        });
        let thread = thread.inspect_err(|_: &Error| core.handshake.leave())?;
        let attachment = Rc::new_cyclic(|this| Self {
            core: core.clone(),
            reader: thread.reader.clone(),
            locals,
            activity: Cell::new(Activity::Native),
            own_seat: Seat::new(thread.own_stack.clone(), this.as_ptr(), locals.bounds.get()),
            entered_seat: Cell::new(std::ptr::null()),
            visited: Cell::new(std::ptr::null()),
            interrupts: RefCell::default(),
            dropped_fibers: RefCell::default(),
            walk_cache: RefCell::default(),
            roots: RefCell::default(),
            is_pausing: Cell::new(false),
            thread,
        });
        locals.attachments.update(|count| count + 1);
        ATTACHED.with(|all| all.borrow_mut().push(Rc::downgrade(&attachment)));
        AT_EXIT.set_wanted(true);
        Ok(attachment)
    }

    fn detach(&self) {
        if self.activity() != Activity::Native {
            return;
        }
        // With no handle left, their frames cannot be run, and so must keep their memory.
        self.dropped_fibers.take().into_iter().for_each(std::mem::forget);
        self.thread.meeting.leave();
        self.set_activity(Activity::Detached);
        self.locals.attachments.update(|count| count - 1);
        ATTACHED.with(|all| {
            let mut all = all.borrow_mut();
            all.retain(|other| !std::ptr::eq(other.as_ptr(), self));
            if all.is_empty() {
                all.shrink_to_fit();
                AT_EXIT.set_wanted(false);
            }
        });
        self.core.write(|writer| {
            writer.remove_threads(|thread| std::ptr::eq(thread, &*self.thread));
            // SAFETY: a thread that is `Detached` cannot run managed code.
            unsafe { writer.patcher.remove_reader(&self.thread.reader) };
        });
        self.core.handshake.leave();
        free_retired_now(&self.core);
    }

    /// That of the stack which the thread is on.
    #[inline]
    pub(crate) fn seat(&self) -> &Seat {
        // SAFETY: a stack cannot be dropped while it is on a thread.
        unsafe { self.entered_seat.get().as_ref() }.unwrap_or(&self.own_seat)
    }

    #[inline]
    pub(crate) fn stack(&self) -> &Chain {
        &self.seat().chain
    }

    #[inline]
    pub(crate) fn activity(&self) -> Activity {
        self.activity.get()
    }

    #[inline]
    pub(crate) fn set_activity(&self, next: Activity) {
        let current = self.activity.replace(next);
        debug_assert!(current.may_become(next), "a thread cannot go from {current:?} to {next:?}");
    }

    /// Changes the activity until the result is dropped.
    #[inline]
    pub(super) fn during(&self, activity: Activity) -> impl Sized + use<'_> {
        let before = self.activity();
        self.set_activity(activity);
        guard(before, |before| self.set_activity(before))
    }

    /// Makes sure that the thread is running native code with a stack that can be walked, until
    /// the result is dropped. That suspends a blocking region.
    #[inline]
    pub(super) fn run(&self, wish: &str) -> Result<impl Sized + use<'_>> {
        let must_unblock = self.activity() != Activity::Native;
        if must_unblock {
            self.unblock_for(wish)?;
        }
        Ok(guard(must_unblock.then(|| self.seat()), |blocked| {
            if let Some(seat) = blocked {
                seat.mutator().0.block();
            }
        }))
    }

    #[cold]
    fn unblock_for(&self, wish: &str) -> Result<()> {
        if let Some(refusal) = self.activity().refusal(wish) {
            bail!(WrongState, "{refusal}");
        }
        self.unblock();
        Ok(())
    }

    pub(super) fn block(&self) {
        self.set_activity(Activity::Blocked);
        self.set_lent(true);
        self.thread.meeting.lend();
        self.core.handshake.leave();
    }

    pub(super) fn unblock(&self) {
        deadlock::join(&self.core);
        self.thread.meeting.take_back();
        self.set_lent(false);
        self.set_activity(Activity::Native);
    }

    fn set_lent(&self, is_lent: bool) {
        // SAFETY: it is this thread.
        unsafe { self.thread.stacks() }.for_each(|stack| stack.set_lent(is_lent));
    }

    /// For what cannot suspend a blocking region.
    #[inline]
    pub(super) fn check_is_native(&self, wish: &str) -> Result<()> {
        #[cold]
        fn refusal(activity: Activity, wish: &str) -> Error {
            let in_blocking_region = || format!("cannot {wish} in a blocking region");
            Error::new(
                ErrorKind::WrongState,
                activity.refusal(wish).unwrap_or_else(in_blocking_region),
            )
        }
        if self.activity() == Activity::Native {
            Ok(())
        } else {
            Err(refusal(self.activity(), wish))
        }
    }

    /// Whether another thread's pause may go ahead with this stack as it is.
    pub(super) fn can_stop(&self) -> bool {
        self.activity() == Activity::Native && self.stack().pinned_at().is_none()
    }

    pub(super) fn blocking<R>(&self, wait: impl FnOnce() -> R) -> R {
        if !self.can_stop() {
            return wait();
        }
        self.answer_visitor();
        self.block();
        let seat = self.seat();
        defer!(seat.mutator().0.unblock());
        wait()
    }

    /// For a wait on another thread that may itself be waiting in one of this thread's other runtimes.
    pub(super) fn blocking_everywhere<R>(&self, wait: impl FnOnce() -> R) -> R {
        let mut others = Self::others(&self.core);
        others.retain(|other| other.can_stop());
        others.iter().for_each(|other| other.block());
        let result = self.blocking(wait);
        others.iter().for_each(|other| other.unblock());
        result
    }

    pub(crate) fn check_may_collect(&self, wish: &str) -> Result<()> {
        let Some(resume) = self.stack().pinned_at() else { return Ok(()) };
        // SAFETY: the patchpoint's frame is on this stack.
        let safepoint = unsafe { self.core.registry.safepoint_at(resume) }?;
        bail!(
            MayNotCollect,
            "cannot {wish} from the patchpoint in {safepoint}, which records no roots; make it a collecting site"
        )
    }

    #[inline]
    pub(crate) fn with_walker<R>(&self, walk: impl FnOnce(&mut Walker<'_>) -> R) -> R {
        walk(&mut self.core.walker(&mut self.walk_cache.borrow_mut()))
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.detach();
    }
}
