//! How one thread stops the others, and how they answer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use scopeguard::{defer, guard};

use super::deadlock::{self, Deadlock};
use super::{Activity, Attachment, reclaim};
use crate::error::{Error, Result, error};
use crate::events;
use crate::state::{Admission, Core, PollRequest, Stopped, Thread};

/// Tidying gives up after this, because a VM that never pauses may have threads that never poll.
const TIDYING_PATIENCE: Duration = Duration::from_millis(5);

/// What a pause is for, to follow "cannot" in a message.
pub(crate) type Wish = &'static str;

/// A pause that has waited this long says for whom.
const SILENT_WAIT: Duration = Duration::from_secs(1);

/// The right to stop the world. Dropping it lets the world go on.
pub(super) struct Claim {
    core: Arc<Core>,
    /// Whether the handshake counted the thread as running, and so will again.
    was_running: bool,
}

impl Claim {
    /// For a thread whose claim the handshake has just granted.
    pub(super) fn new(core: &Arc<Core>, was_running: bool) -> Self {
        Self { core: core.clone(), was_running }
    }

    /// Gives the threads, which are then stopped. `None` if there is a deadline, and it passes.
    pub(super) fn stop(
        &self,
        wish: Wish,
        deadline: Option<Instant>,
    ) -> Result<Option<Arc<[Arc<Thread>]>>> {
        let (core, start) = (&self.core, Instant::now());
        core.write(|writer| {
            writer.is_pause_insistent = deadline.is_none();
            core.requests.raise(PollRequest::Stop);
        });
        if deadline.is_none() {
            self.insist(wish, start)?;
        } else if !core.handshake.await_stop(deadline) {
            return Ok(None);
        }
        let mut writer = core.lock();
        writer.stops.note(start.elapsed());
        let threads = writer.threads();
        drop(writer);
        log::debug!(target: events::PAUSE, "{} threads are stopped, to {wish}", threads.len());
        Ok(Some(threads))
    }

    fn insist(&self, wish: Wish, start: Instant) -> Result<()> {
        let core = &self.core;
        let mut complain_at = Some(start + SILENT_WAIT);
        let waited = deadlock::wait(core, |deadline| {
            while !core.handshake.await_stop([deadline, complain_at].into_iter().flatten().min()) {
                if complain_at.take_if(|at| *at <= Instant::now()).is_none() {
                    return false;
                }
                for straggler in core.stragglers() {
                    log::warn!(target: events::PAUSE, "a pause has waited a second: {straggler}");
                }
            }
            true
        });
        waited.map_err(|Deadlock| deadlocked(wish))
    }

    fn run<R>(
        &self,
        wish: Wish,
        deadline: Option<Instant>,
        work: impl FnOnce(&Stopped<'_>) -> R,
    ) -> Result<Option<R>> {
        let Some(threads) = self.stop(wish, deadline)? else { return Ok(None) };
        // SAFETY: the handshake has stopped them, and lets no other attach until it is released.
        let stopped = unsafe { Stopped::new(&threads) };
        let result = work(&stopped);
        tidy(&self.core, &stopped);
        Ok(Some(result))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        {
            let mut writer = self.core.lock();
            writer.is_pause_insistent = false;
            self.core.requests.withdraw(PollRequest::Stop);
        }
        self.core.handshake.release(self.was_running);
        log::debug!(target: events::PAUSE, "the pause ends");
    }
}

pub(super) fn deadlocked(wish: Wish) -> Error {
    error!(
        WrongState,
        "cannot {wish}: it would wait for a pause of another runtime, which this thread holds up"
    )
}

/// Does what had to wait for the other threads to be out of the way.
pub(super) fn tidy(core: &Core, stopped: &Stopped<'_>) {
    core.write(|writer| {
        reclaim::free_retired_in_pause(core, writer, stopped);
        writer.patch_in_place(stopped, |caches, batch| caches.bring_inline(batch));
        writer.postpone_tidying();
    });
}

/// Runs `work`, which runs none of the VM's code, with the world stopped. A thread that no pause
/// waits for, such as a collector's worker, uses one that has begun rather than wait for its end.
pub(crate) fn with_world_stopped<R>(
    core: &Arc<Core>,
    wish: Wish,
    work: impl FnOnce(&Stopped<'_>) -> R,
) -> Result<R> {
    let is_running =
        |it: &Attachment| !matches!(it.activity(), Activity::Blocked | Activity::Pausing);
    if let Some(attachment) = Attachment::current(core).filter(|it| is_running(it)) {
        return attachment.pause(wish, work);
    }
    let mut admission = None;
    let waited = deadlock::wait(core, |deadline| {
        admission = core.handshake.claim_or_visit(deadline);
        admission.is_some()
    });
    waited.map_err(|Deadlock| deadlocked(wish))?;
    defer!(core.dispose_of_garbage());
    if admission == Some(Admission::Claimed) {
        let result = Claim::new(core, false).run(wish, None, work)?;
        return Ok(result.expect("it had no deadline"));
    }
    defer!(core.handshake.end_visit());
    let threads = core.lock().threads();
    // SAFETY: the pause has begun, and lasts until the visit ends.
    let stopped = unsafe { Stopped::new(&threads) };
    let result = work(&stopped);
    core.write(|writer| reclaim::free_retired_in_pause(core, writer, &stopped));
    Ok(result)
}

impl Attachment {
    #[cold]
    pub(super) fn answer_poll(&self) {
        if !self.can_stop() {
            return;
        }
        self.answer_visitor();
        // A poll that cannot stop now has nobody to tell, and the next one tries again.
        let core = &self.core;
        if core.requests.has(PollRequest::Stop) {
            let _parked = self.while_parked();
            let _ = deadlock::park(core);
        } else if core.requests.has(PollRequest::Tidy) {
            core.write(|_| core.requests.withdraw(PollRequest::Tidy));
            let _ = self.pause_until("tidy", Some(Instant::now() + TIDYING_PATIENCE), |_| ());
        }
    }

    fn while_parked(&self) -> impl Sized + use<'_> {
        self.thread.is_parked.store(true, Relaxed);
        guard((), |()| self.thread.is_parked.store(false, Relaxed))
    }

    pub(super) fn pause<R>(&self, wish: Wish, work: impl FnOnce(&Stopped<'_>) -> R) -> Result<R> {
        let _running = self.run(wish)?;
        self.check_may_collect(wish)?;
        Ok(self.pause_until(wish, None, work)?.expect("it had no deadline"))
    }

    fn pause_until<R>(
        &self,
        wish: Wish,
        deadline: Option<Instant>,
        work: impl FnOnce(&Stopped<'_>) -> R,
    ) -> Result<Option<R>> {
        let core = &self.core;
        let _parked = self.while_parked();
        while core.handshake.try_claim(true).is_err() {
            deadlock::park(core).map_err(|Deadlock| deadlocked(wish))?;
        }
        // These end in the reverse order, even if `work` panics.
        defer!(core.dispose_of_garbage());
        let claim = Claim::new(core, true);
        let _pausing = self.during(Activity::Pausing);
        self.is_pausing.set(true);
        defer! {
            self.roots.borrow_mut().finish();
            self.is_pausing.set(false);
        }
        claim.run(wish, deadline, work)
    }
}
