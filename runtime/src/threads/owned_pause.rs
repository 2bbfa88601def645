//! A pause that one thread begins and another may end.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::deadlock::{self, Deadlock};
use super::pause::{Claim, deadlocked, tidy};
use super::scans::{Scans, StoppedThread};
use super::{Activity, Attachment, Mutator, Stack};
use crate::cache::{Collection, Fate, Group, Strength};
use crate::error::{Result, bail};
use crate::stack::Root;
use crate::state::{Core, PauseNumber, Stopped, Thread};

/// Every attached thread, stopped until this is dropped. Get one from [`Runtime::pause`](crate::Runtime::pause).
///
/// It can be sent, and shared among a collector's workers. The roots are in three parts, each of
/// which is found only when it is asked for: those of each [thread](Self::threads), of each
/// [suspended stack](Self::roots_of), and of [exceptions](Self::exception_roots). Dropping it moves
/// the derived pointers with their bases. No root outlives it:
///
/// ```compile_fail,E0505
/// # fn keep(pause: stackmap_runtime::Pause) {
/// let roots = pause.exception_roots();
/// drop(pause);
/// roots[0].get();
/// # }
/// ```
pub struct Pause {
    scans: Scans,
    threads: Arc<[Arc<Thread>]>,
    claim: ManuallyDrop<Claim>,
    number: PauseNumber,
}

impl std::fmt::Debug for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pause").field("threads", &self.threads.len()).finish_non_exhaustive()
    }
}

impl Pause {
    pub(crate) fn begin(core: &Arc<Core>) -> Result<Self> {
        const WISH: &str = "pause";
        if Attachment::current(core).is_some_and(|it| it.activity() != Activity::Blocked) {
            bail!(
                WrongState,
                "a pause would wait for this thread; use `Mutator::stop_the_world`, or begin it \
                 inside `Mutator::blocking`"
            );
        }
        while let Err(other) = core.handshake.try_claim(false) {
            let waited = deadlock::wait(core, |deadline| core.handshake.await_end(other, deadline));
            waited.map_err(|Deadlock| deadlocked(WISH))?;
        }
        let claim = Claim::new(core, false);
        let threads = claim.stop(WISH, None)?.expect("it had no deadline");
        let number = core.handshake.mark_as_owned();
        Ok(Self { scans: Scans::new(core), threads, claim: ManuallyDrop::new(claim), number })
    }

    fn stopped(&self) -> Stopped<'_> {
        // SAFETY: the claim has stopped them, and is released only by `drop`.
        unsafe { Stopped::new(&self.threads) }
    }

    /// The attached threads.
    pub fn threads(&self) -> impl ExactSizeIterator<Item = StoppedThread<'_>> {
        // SAFETY: `drop` finishes the scans before it lets the threads go on.
        self.threads.iter().map(|thread| unsafe { StoppedThread::new(thread, &self.scans) })
    }

    /// As [`StoppedThread::roots`], for a suspended stack. Ask on reaching its owner. A stack that is
    /// on a thread gives none here, since they are among that thread's.
    ///
    /// # Errors
    /// As [`StoppedThread::roots`], and if it is another runtime's.
    pub fn roots_of<'a>(&'a self, stack: &'a Stack) -> Result<&'a [Root<'a>]> {
        if stack.chain_in(&self.scans.core)?.tenancy.is_entered() {
            return Ok(&[]);
        }
        // SAFETY: only a running thread can enter a stack.
        unsafe { self.scans.of_suspended(&stack.seat.chain) }
    }

    /// The references of the exceptions that are held as [errors](crate::Error::thrown).
    pub fn exception_roots(&self) -> &[Root<'_>] {
        self.scans.of_exceptions()
    }

    /// As [`World::update_references`](crate::World::update_references).
    ///
    /// # Errors
    /// As that.
    ///
    /// # Safety
    /// As that, and no other thread is updating references of the same strength.
    pub unsafe fn update_references(
        &self,
        collection: Collection,
        strength: Strength,
        update: impl FnMut(u64) -> Fate,
    ) -> Result<()> {
        let groups = Group::seen_by(collection, strength);
        self.scans.core.update_references(&self.stopped(), groups, update)
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let core = self.scans.core.clone();
        let in_progress = core.handshake.pause_in_progress().map(|(number, _)| number);
        let was_ended_by_a_fork = in_progress != Some(self.number);
        if was_ended_by_a_fork {
            return self.scans.forget();
        }
        self.scans.finish();
        tidy(&core, &self.stopped());
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.claim) };
        core.dispose_of_garbage();
    }
}

impl Mutator {
    /// Blocks until the next [`Pause`] has ended. A thread that has asked its collector for a
    /// collection calls this. No pause can begin between the two, unless it polls or blocks there.
    ///
    /// # Errors
    /// In the handler of a patchpoint, a leaf function, a blocking region, a walk or its own pause.
    pub fn wait_for_pause(&self) -> Result<()> {
        const WISH: &str = "wait for a pause";
        self.0.check_is_native(WISH)?;
        self.0.check_may_collect(WISH)?;
        let handshake = &self.0.core.handshake;
        let so_far = handshake.owned_pauses();
        self.0.blocking_everywhere(|| handshake.await_owned_pause(so_far));
        Ok(())
    }
}
