//! A thread's membership of a runtime: what it is doing, and how it stops the others.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use crate::error::{Error, Result, bail};
use crate::roots::RootBuffers;
use crate::shared::{POLL_TO_STOP, POLL_TO_TIDY, Shared};
use crate::stops::Stops;
use crate::thread::{Activity, Entry, Thread};
use crate::walk::Walker;
use crate::writer::Writer;

/// Tidying gives up after this, because a VM that never pauses may have threads that never poll.
const TIDYING_PATIENCE: Duration = Duration::from_millis(5);

thread_local!(static ATTACHED: RefCell<Vec<Weak<Attachment>>> = const { RefCell::new(Vec::new()) });

pub(crate) struct Attachment {
    pub(crate) shared: Arc<Shared>,
    pub(crate) thread: Arc<Thread>,
    pub(crate) activity: Cell<Activity>,
    /// The newest entry on the stack.
    pub(crate) entry: Cell<*const Entry>,
    /// The end of a patchpoint that is on the stack, so that no pause can include this thread.
    pub(crate) pinned_at: Cell<Option<usize>>,
    pub(crate) stops: RefCell<Stops>,
    pub(crate) roots: RefCell<RootBuffers>,
    /// The threads of the pause that this one is holding, or last held.
    pub(crate) stopped: RefCell<Vec<Arc<Thread>>>,
    /// Whether it has claimed the handshake, which `activity` hides during a walk.
    pub(crate) is_pausing: Cell<bool>,
}

/// Runs a closure when dropped, so also when unwinding.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    #[inline]
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Attachment {
    pub(crate) fn current(shared: &Shared) -> Option<Rc<Self>> {
        let is_it = |attachment: &Rc<Self>| std::ptr::eq(&*attachment.shared, shared);
        ATTACHED.try_with(|all| all.borrow().iter().filter_map(Weak::upgrade).find(is_it)).ok()?
    }

    /// The current thread's attachment, made if it has none.
    pub(crate) fn attach(shared: &Arc<Shared>) -> Result<Rc<Self>> {
        if let Some(attachment) = Self::current(shared) {
            return Ok(attachment);
        }
        if ATTACHED.try_with(|_| ()).is_err() {
            bail!(WrongState, "a thread cannot attach while it is exiting");
        }
        shared.handshake.load_full().join();
        let thread = shared.write(|writer| {
            let thread =
                Arc::new(Thread::new(writer.patcher.add_reader().map_err(Error::from_patcher)?));
            writer.threads.push(thread.clone());
            Ok(thread)
        });
        let attachment = Rc::new(Self {
            thread: thread.inspect_err(|_: &Error| shared.handshake.load().leave())?,
            shared: shared.clone(),
            activity: Cell::new(Activity::Native),
            entry: Cell::new(std::ptr::null()),
            pinned_at: Cell::new(None),
            stops: RefCell::default(),
            roots: RefCell::default(),
            stopped: RefCell::default(),
            is_pausing: Cell::new(false),
        });
        ATTACHED.with_borrow_mut(|all| {
            all.retain(|other| other.strong_count() > 0);
            all.push(Rc::downgrade(&attachment));
        });
        Ok(attachment)
    }

    /// Changes the activity until the result is dropped.
    #[inline]
    pub(crate) fn become_(&self, activity: Activity) -> impl Drop + use<'_> {
        let before = self.activity.replace(activity);
        OnDrop(move || self.activity.set(before))
    }

    /// Makes sure that the thread is running native code with a walkable stack, until the result
    /// is dropped. That suspends a blocking region.
    #[inline]
    pub(crate) fn run(&self, wish: &str) -> Result<impl Drop + use<'_>> {
        let was_blocked = self.activity.get() != Activity::Native;
        if was_blocked {
            self.unblock(wish)?;
        }
        Ok(OnDrop(move || {
            if was_blocked {
                self.activity.set(Activity::Blocked);
                self.shared.handshake.load().leave();
            }
        }))
    }

    #[cold]
    fn unblock(&self, wish: &str) -> Result<()> {
        match self.activity.get() {
            Activity::Native | Activity::Blocked => self.shared.handshake.load_full().join(),
            Activity::Managed => {
                bail!(WrongState, "a leaf function cannot {wish}; define it as a runtime function")
            }
            Activity::Pausing => {
                bail!(WrongState, "cannot {wish} while this thread has the world stopped")
            }
            Activity::Walking => bail!(WrongState, "cannot {wish} while visiting frames"),
        }
        self.activity.set(Activity::Native);
        Ok(())
    }

    /// Whether another thread's pause may go ahead with this stack as it is.
    fn can_stop(&self) -> bool {
        self.activity.get() == Activity::Native && self.pinned_at.get().is_none()
    }

    pub(crate) fn blocking<R>(&self, wait: impl FnOnce() -> R) -> R {
        if !self.can_stop() {
            return wait();
        }
        let _blocked = self.become_(Activity::Blocked);
        self.shared.handshake.load().leave();
        let _rejoin = OnDrop(|| self.shared.handshake.load_full().join());
        wait()
    }

    #[cold]
    pub(crate) fn answer_poll(&self) {
        if !self.can_stop() {
            return;
        }
        let requests = self.shared.poll.load(Ordering::Relaxed);
        if requests & POLL_TO_STOP != 0 {
            self.shared.handshake.load_full().park();
        } else if requests & POLL_TO_TIDY != 0 {
            self.shared.write(|writer| self.shared.request_poll(writer, POLL_TO_TIDY, false));
            self.pause_until(Some(Instant::now() + TIDYING_PATIENCE), || ());
        }
    }

    pub(crate) fn check_may_collect(&self, wish: &str) -> Result<()> {
        let Some(address) = self.pinned_at.get() else { return Ok(()) };
        // SAFETY: the patchpoint's frame is on this stack.
        let stop = unsafe { self.shared.registry.stop_at(address) }?;
        bail!(
            MayNotCollect,
            "cannot {wish} from the patchpoint in {} at {address:#x}, which records no roots; make it a collecting site",
            stop.module.name_of(address - 1)
        )
    }

    pub(crate) fn pause<R>(&self, wish: &str, work: impl FnOnce() -> R) -> Result<R> {
        let _running = self.run(wish)?;
        self.check_may_collect(wish)?;
        Ok(self.pause_until(None, work).expect("it waited for as long as it took"))
    }

    fn pause_until<R>(&self, deadline: Option<Instant>, work: impl FnOnce() -> R) -> Option<R> {
        let shared = &self.shared;
        shared.handshake.load_full().claim();
        self.is_pausing.set(true);
        let _pausing = self.become_(Activity::Pausing);
        let request_stop = |is_requested: bool| {
            let mut writer = shared.lock();
            writer.is_pause_insistent = is_requested && deadline.is_none();
            shared.request_poll(&writer, POLL_TO_STOP, is_requested);
        };
        let _release = OnDrop(|| {
            self.roots.borrow_mut().finish();
            self.stopped.borrow_mut().clear();
            request_stop(false);
            self.is_pausing.set(false);
            shared.handshake.load().release();
        });
        request_stop(true);
        if !shared.handshake.load_full().await_others(deadline) {
            return None;
        }
        self.stopped.borrow_mut().extend(shared.lock().threads.iter().cloned());
        let result = work();
        self.write_stopped(|writer| self.tidy(writer));
        Some(result)
    }

    /// Takes the writer lock during this thread's pause.
    pub(crate) fn write_stopped<R>(&self, change: impl FnOnce(&mut Writer) -> R) -> R {
        assert!(self.activity.get() == Activity::Pausing);
        self.shared.write(|writer| {
            writer.is_world_stopped = true;
            change(writer)
        })
    }

    pub(crate) fn with_walker<R>(&self, walk: impl FnOnce(&mut Walker<'_>) -> R) -> R {
        let (registry, diversion) = (&self.shared.registry, self.shared.thunks.diversion);
        walk(&mut Walker { registry, stops: &mut self.stops.borrow_mut(), diversion })
    }

    /// Does what had to wait for the other threads to be out of the way.
    fn tidy(&self, writer: &mut Writer) {
        if !writer.retired.is_empty() {
            // SAFETY: they are all stopped.
            unsafe { self.free_unused(writer, &self.stopped.borrow()) };
        }
        writer.patch(|caches, batch| caches.bring_inline(batch));
        writer.postpone_tidying();
    }

    /// # Safety
    /// Each of `threads` is this one or is stopped, and no other is in managed code.
    unsafe fn free_unused(&self, writer: &mut Writer, threads: &[Arc<Thread>]) {
        let mut active = FxHashSet::default();
        let walked = self.with_walker(|walker| {
            threads.iter().try_for_each(|thread| {
                // SAFETY: the caller's promise.
                unsafe {
                    walker.walk(thread, |frame| {
                        active.extend(
                            Some(frame.stop().module.id).filter(|id| writer.retired.contains(id)),
                        );
                        Ok(())
                    })
                }
            })
        });
        // A stack that cannot be walked might hold anything.
        if walked.is_ok() {
            // SAFETY: every stack with a managed frame was walked.
            unsafe { writer.free_retired(&active, &self.shared.registry) };
        }
    }
}

/// Frees retired code, if that can be done without waiting for any thread.
pub(crate) fn free_retired_now(shared: &Shared) {
    let current = Attachment::current(shared);
    let walkable = current.as_ref().filter(|current| current.activity.get() == Activity::Native);
    shared.write(|writer| {
        let is_clear = |writer: &Writer| {
            let is_walkable =
                |thread| walkable.is_some_and(|current| Arc::ptr_eq(&current.thread, thread));
            writer
                .threads
                .iter()
                .all(|thread| is_walkable(thread) || thread.entries.load(Ordering::Acquire) == 0)
        };
        // A thread counts its entry before it checks that the code is live. After the barrier,
        // either the count shows here, or the check will fail there.
        if writer.retired.is_empty()
            || !is_clear(writer)
            || !(writer.synchronize(), is_clear(writer)).1
        {
            return;
        }
        // SAFETY: no other thread is in managed code.
        unsafe {
            match walkable {
                Some(current) => current.free_unused(writer, std::slice::from_ref(&current.thread)),
                None => writer.free_retired(&FxHashSet::default(), &shared.registry),
            }
        }
    });
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.shared.write(|writer| {
            writer.threads.retain(|thread| !Arc::ptr_eq(thread, &self.thread));
            // SAFETY: managed code runs only while its attachment is borrowed.
            unsafe { writer.patcher.remove_reader(&self.thread.reader) };
        });
        self.shared.handshake.load().leave();
        free_retired_now(&self.shared);
    }
}
