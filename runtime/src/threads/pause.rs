//! How one thread stops the others, and how they answer.

use std::time::{Duration, Instant};

use scopeguard::defer;

use super::reclaim::free_unused;
use super::{Activity, Attachment};
use crate::error::Result;
use crate::events;
use crate::state::{PollRequest, Stopped};

/// Tidying gives up after this, because a VM that never pauses may have threads that never poll.
const TIDYING_PATIENCE: Duration = Duration::from_millis(5);

impl Attachment {
    #[cold]
    pub(super) fn answer_poll(&self) {
        if !self.can_stop() {
            return;
        }
        let core = &self.core;
        if core.is_requested(PollRequest::Stop) {
            core.handshake.load_full().park();
        } else if core.is_requested(PollRequest::Tidy) {
            core.write(|writer| core.request_poll(writer, PollRequest::Tidy, false));
            self.pause_until("tidy", Some(Instant::now() + TIDYING_PATIENCE), |_| ());
        }
    }

    pub(crate) fn pause<R>(&self, wish: &str, work: impl FnOnce(&Stopped<'_>) -> R) -> Result<R> {
        let _running = self.run(wish)?;
        self.check_may_collect(wish)?;
        Ok(self.pause_until(wish, None, work).expect("it waited for as long as it took"))
    }

    /// Runs `work` in the pause that this thread is holding, or else in a new one.
    pub(crate) fn in_a_pause<R>(
        &self,
        wish: &str,
        work: impl FnOnce(&Stopped<'_>) -> R,
    ) -> Result<R> {
        if self.activity() != Activity::Pausing {
            return self.pause(wish, work);
        }
        let threads = self.stopped.borrow();
        // SAFETY: this thread listed the others when it stopped them, and has not let them go.
        Ok(work(&unsafe { Stopped::new(&threads) }))
    }

    fn pause_until<R>(
        &self,
        wish: &str,
        deadline: Option<Instant>,
        work: impl FnOnce(&Stopped<'_>) -> R,
    ) -> Option<R> {
        let core = &self.core;
        core.handshake.load_full().claim();
        self.is_pausing.set(true);
        let _pausing = self.during(Activity::Pausing);
        defer!(self.end_pause());
        core.write(|writer| {
            writer.is_pause_insistent = deadline.is_none();
            core.request_poll(writer, PollRequest::Stop, true);
        });
        let have_all_stopped = core.handshake.load_full().await_others(deadline);
        if !have_all_stopped {
            return None;
        }
        self.stopped.borrow_mut().extend(core.lock().threads.iter().cloned());
        let threads = self.stopped.borrow();
        log::debug!(target: events::PAUSE, "{} threads are stopped, to {wish}", threads.len());
        // SAFETY: the handshake has stopped them, and lets no other attach until it is released.
        let stopped = unsafe { Stopped::new(&threads) };
        let result = work(&stopped);
        self.tidy(&stopped);
        Some(result)
    }

    fn end_pause(&self) {
        log::debug!(target: events::PAUSE, "the pause ends");
        self.roots.borrow_mut().finish();
        self.stopped.borrow_mut().clear();
        {
            let mut writer = self.core.lock();
            writer.is_pause_insistent = false;
            self.core.request_poll(&mut writer, PollRequest::Stop, false);
        }
        self.is_pausing.set(false);
        self.core.handshake.load().release();
    }

    /// Does what had to wait for the other threads to be out of the way.
    fn tidy(&self, stopped: &Stopped<'_>) {
        let freed = self.core.write(|writer| {
            // SAFETY: they are all stopped.
            let freed = unsafe { free_unused(self, writer, stopped.threads()) };
            writer.patch_in_place(stopped, |caches, batch| caches.bring_inline(batch));
            writer.postpone_tidying();
            freed
        });
        drop(freed);
    }
}
