//! A stack, together with the thread that it is on.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::fiber::Yielder;
use super::locals::Bounds;
use super::stacks::Engagement;
use super::{Activity, Attachment, Mutator};
use crate::stack::Chain;

/// A counted reference to an attachment. That of a [`Seat`] changes when its stack moves.
pub(crate) struct Handle(Cell<*const Attachment>);

impl Handle {
    pub(crate) fn new(attachment: Rc<Attachment>) -> Self {
        Self(Cell::new(Rc::into_raw(attachment)))
    }
}

impl Deref for Handle {
    type Target = Attachment;

    #[inline]
    fn deref(&self) -> &Attachment {
        // SAFETY: a handle holds a count, or is a seat's and is reached only from code that is running
        // on that stack, whose thread is attached.
        unsafe { &*self.0.get() }
    }
}

impl Clone for Handle {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: the pointer is that of a live `Rc`, as in `deref`.
        unsafe { Rc::increment_strong_count(self.0.get()) };
        Self(self.0.clone())
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it holds a count, since a seat never drops its own.
        unsafe { Rc::decrement_strong_count(self.0.get()) };
    }
}

/// Only the thread that a stack is on uses these.
pub(crate) struct Seat {
    pub(crate) chain: Arc<Chain>,
    /// What handlers on this stack are given. It holds no count.
    mutator: ManuallyDrop<Mutator>,
    /// The seat that it was entered from.
    pub(super) outer: Cell<*const Seat>,
    /// Its own while it is suspended, and otherwise those of the outer stack.
    pub(super) bounds: Cell<Bounds>,
    /// Set if it is a fiber's.
    pub(super) yielder: Cell<*const Yielder>,
    /// How many lazy stubs are being compiled on it. Other callers wait for those.
    pub(crate) compilations: Cell<usize>,
    /// What the thread was doing in its other runtimes when it entered the stack.
    pub(super) elsewhere: RefCell<Vec<Engagement>>,
}

impl Seat {
    pub(super) fn new(chain: Arc<Chain>, attachment: *const Attachment, bounds: Bounds) -> Self {
        Self {
            chain,
            mutator: ManuallyDrop::new(Mutator(Handle(Cell::new(attachment)))),
            outer: Cell::new(std::ptr::null()),
            bounds: Cell::new(bounds),
            yielder: Cell::new(std::ptr::null()),
            compilations: Cell::new(0),
            elsewhere: RefCell::default(),
        }
    }

    /// Only for code that is running on the stack.
    #[inline]
    pub(crate) fn mutator(&self) -> &Mutator {
        &self.mutator
    }

    #[inline]
    pub(super) fn move_to(&self, mutator: &Mutator) {
        self.mutator.0.0.set(mutator.0.0.get());
    }

    /// Call it just before running managed code.
    #[inline]
    pub(crate) fn become_managed(&self) {
        let attachment = &*self.mutator.0;
        if !attachment.reader.enter() {
            attachment.core.let_in(&attachment.thread);
        }
        attachment.set_activity(Activity::Managed);
        attachment.locals.managed.set(self);
    }

    /// `outer` is what was running managed code before this stack did.
    #[inline]
    pub(crate) fn become_native(&self, outer: *const Seat) {
        let attachment = &*self.mutator.0;
        attachment.locals.managed.set(outer);
        attachment.set_activity(Activity::Native);
        attachment.reader.leave();
    }
}
