//! Runs a closure on one thread, at its next poll.
//!
//! All threads poll the same words, so an interrupt makes all of them look. The words are cleared as
//! soon as no interrupted thread is in managed code; one that comes back raises them again.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use super::Mutator;
use crate::error::{Cause, Error, Result};
use crate::state::{Core, PollRequest, Thread, Writer};

/// Makes one thread run a closure. Get one from [`Mutator::interrupter`]; clones are the same.
/// Dropping the last one cancels a request that is waiting.
#[derive(Clone)]
pub struct Interrupter(Arc<Interrupt>);

type Handler = dyn Fn(&Mutator) -> Result<()> + Send + Sync;

pub(super) struct Interrupt {
    is_pending: AtomicBool,
    core: Arc<Core>,
    thread: Arc<Thread>,
    handler: Box<Handler>,
}

impl std::fmt::Debug for Interrupter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Interrupter").field("thread", &self.0.thread.id).finish_non_exhaustive()
    }
}

impl Interrupter {
    /// Asks for the closure to be run. Requests that come before it starts count as one.
    ///
    /// Any thread may call this, and so may a signal handler: it takes no lock and allocates nothing.
    pub fn request(&self) {
        let Interrupt { is_pending, core, thread, .. } = &*self.0;
        is_pending.store(true, SeqCst);
        thread.is_interrupted.store(true, SeqCst);
        core.summon(thread);
    }
}

impl Mutator {
    /// Gives a way for others to make this thread run `handler`: at its next poll in managed code,
    /// or at [`check_interrupts`](Self::check_interrupts). The handler may do whatever a runtime
    /// function may. If it returns an [`exception`](Self::exception), the poll throws.
    pub fn interrupter<E: Into<Cause>>(
        &self,
        handler: impl Fn(&Mutator) -> Result<(), E> + Send + Sync + 'static,
    ) -> Interrupter {
        let interrupt = Arc::new(Interrupt {
            is_pending: AtomicBool::new(false),
            core: self.0.core.clone(),
            thread: self.0.thread.clone(),
            handler: Box::new(move |it| {
                handler(it).map_err(|error| Error::from_handler(error.into()))
            }),
        });
        let mut interrupts = self.0.interrupts.borrow_mut();
        interrupts.retain(|other| other.strong_count() > 0);
        interrupts.push(Arc::downgrade(&interrupt));
        Interrupter(interrupt)
    }

    /// Runs an interrupt that is waiting for this thread, if any is. An interpreter calls it where it polls.
    ///
    /// # Errors
    /// Whatever its handler gives. Also in a leaf
    /// function, a blocking region, a walk or this thread's own pause.
    #[inline]
    pub fn check_interrupts(&self) -> Result<()> {
        if self.0.thread.is_interrupted.load(SeqCst) { self.run_interrupts() } else { Ok(()) }
    }

    #[cold]
    fn run_interrupts(&self) -> Result<()> {
        self.0.check_is_native("run an interrupt")?;
        self.0.thread.is_interrupted.store(false, SeqCst);
        let interrupts =
            Vec::from_iter(self.0.interrupts.borrow().iter().filter_map(Weak::upgrade));
        let mut pending = interrupts.into_iter().filter(|it| it.is_pending.load(SeqCst));
        let first = pending.next();
        // The others are asked for again, since this handler may fail, panic or suspend.
        pending.for_each(|other| Interrupter(other).request());
        self.settle_interrupts();
        let Some(interrupt) = first else { return Ok(()) };
        // It goes to the back, so that one which is always pending cannot starve the rest.
        let is_it = |other: &Weak<Interrupt>| std::ptr::eq(other.as_ptr(), &*interrupt);
        self.0.interrupts.borrow_mut().sort_by_key(is_it);
        interrupt.is_pending.store(false, SeqCst);
        (interrupt.handler)(self)
    }

    /// Does all that a poll in managed code does, but for running this thread's own interrupts.
    pub(crate) fn answer_compiled_poll(&self) {
        let requests = &self.0.core.requests;
        // With no request at all, the word that it read may have a bit left over.
        let may_be_for_others = requests.has(PollRequest::Interrupt) || !requests.any();
        self.0.answer_poll();
        if may_be_for_others && !self.0.thread.is_interrupted.load(SeqCst) {
            self.settle_interrupts();
        }
    }

    /// Clears the request from the poll words, unless a thread in managed code still needs it.
    pub(super) fn settle_interrupts(&self) {
        let core = &self.0.core;
        let interrupted = |writer: &Writer| {
            let threads = writer.members.iter().map(|member| &member.thread);
            Vec::from_iter(threads.filter(|thread| thread.is_summoned()).cloned())
        };
        let is_any_inside =
            |threads: &[Arc<Thread>]| threads.iter().any(|it| !it.reader.is_outside());
        let mut writer = core.lock();
        if is_any_inside(&interrupted(&writer)) {
            return;
        }
        core.requests.withdraw(PollRequest::Interrupt);
        let waiting = interrupted(&writer);
        if waiting.is_empty() {
            return;
        }
        // After the barrier, each is seen to be inside, or will ask to be let in.
        waiting.iter().for_each(|thread| thread.reader.make_it_ask());
        writer.synchronize();
        if is_any_inside(&waiting) {
            core.requests.raise(PollRequest::Interrupt);
        }
    }
}
