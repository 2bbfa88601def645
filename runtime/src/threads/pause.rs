//! How one thread stops the others, and how they answer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use scopeguard::defer;

use super::deadlock::{self, Deadlock};
use super::{Activity, Attachment, reclaim};
use crate::error::{Error, Result, error};
use crate::events;
use crate::state::{Admission, Core, PollRequest, Stopped};

/// Tidying gives up after this, because a VM that never pauses may have threads that never poll.
const TIDYING_PATIENCE: Duration = Duration::from_millis(5);

/// What a pause is for, to follow "cannot" in a message.
pub(crate) type Wish = &'static str;

/// The right to stop the world. Dropping it lets the world go on.
struct Claim<'a> {
    core: &'a Arc<Core>,
    /// Whether the handshake counted the thread as running, and so will again.
    was_running: bool,
}

impl Claim<'_> {
    /// `None` if there is a deadline, and it passes.
    fn run<R>(
        &self,
        wish: Wish,
        deadline: Option<Instant>,
        work: impl FnOnce(&Stopped<'_>) -> R,
    ) -> Result<Option<R>> {
        let core = self.core;
        core.write(|writer| {
            writer.is_pause_insistent = deadline.is_none();
            core.requests.raise(PollRequest::Stop);
        });
        if deadline.is_none() {
            let waited = deadlock::wait(core, |deadline| core.handshake.await_stop(deadline));
            waited.map_err(|Deadlock| deadlocked(wish))?;
        } else if !core.handshake.await_stop(deadline) {
            return Ok(None);
        }
        let threads = core.lock().threads();
        log::debug!(target: events::PAUSE, "{} threads are stopped, to {wish}", threads.len());
        // SAFETY: the handshake has stopped them, and lets no other attach until it is released.
        let stopped = unsafe { Stopped::new(&threads) };
        let result = work(&stopped);
        tidy(core, &stopped);
        Ok(Some(result))
    }
}

impl Drop for Claim<'_> {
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

fn deadlocked(wish: Wish) -> Error {
    error!(
        WrongState,
        "cannot {wish}: it would wait for a pause of another runtime, which this thread holds up"
    )
}

/// Does what had to wait for the other threads to be out of the way.
fn tidy(core: &Core, stopped: &Stopped<'_>) {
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
    let is_running = |it: &Attachment| it.activity() != Activity::Blocked && !it.is_pausing.get();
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
        let result = Claim { core, was_running: false }.run(wish, None, work)?;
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
        // A poll that cannot stop now has nobody to tell, and the next one tries again.
        let core = &self.core;
        if core.requests.has(PollRequest::Stop) {
            let _ = deadlock::park(core);
        } else if core.requests.has(PollRequest::Tidy) {
            core.write(|_| core.requests.withdraw(PollRequest::Tidy));
            let _ = self.pause_until("tidy", Some(Instant::now() + TIDYING_PATIENCE), |_| ());
        }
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
        while core.handshake.try_claim(true).is_err() {
            deadlock::park(core).map_err(|Deadlock| deadlocked(wish))?;
        }
        // These end in the reverse order, even if `work` panics.
        defer!(core.dispose_of_garbage());
        let claim = Claim { core, was_running: true };
        let _pausing = self.during(Activity::Pausing);
        self.is_pausing.set(true);
        defer! {
            self.roots.borrow_mut().finish();
            self.is_pausing.set(false);
        }
        claim.run(wish, deadline, work)
    }
}
