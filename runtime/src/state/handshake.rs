//! The agreement by which one thread stops all the others.
//!
//! It only counts. A pause begins when no thread is counted as running. Every wait takes a
//! deadline, so that a thread which is attached to several runtimes can look for a deadlock.

use std::sync::PoisonError;
use std::thread::ThreadId;
use std::time::Instant;

use super::{Condvar, Mutex, MutexGuard};

/// The standard lock and condition variable: they wake all waiters at once, and keep no list of
/// them that a `fork` could leave wrong.
#[derive(Default)]
pub(crate) struct Handshake {
    state: Mutex<State>,
    /// The last running thread, or the last visitor, has left.
    emptied: Condvar,
    /// The phase has changed.
    moved_on: Condvar,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Running,
    /// A thread has claimed the next pause.
    Stopping,
    Stopped,
}

#[derive(Default)]
pub(crate) struct State {
    phase: Phase,
    running: usize,
    /// Threads waiting for this pause to end. It counts them as running when it does, so that
    /// pauses in quick succession cannot starve them.
    parked: usize,
    /// Threads that rely on this pause, though they do not hold it.
    visitors: usize,
    /// Threads that are waiting to become visitors.
    onlookers: usize,
    pauses: u64,
    /// The thread that began the pause in progress, if that is a value which the VM holds.
    owner: Option<ThreadId>,
    /// How many such pauses have ended.
    owned_pauses: u64,
}

/// One pause among a runtime's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PauseNumber(u64);

/// How a thread that is not running has got the world to itself.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    /// It must go on to `await_stop` and `release`.
    Claimed,
    /// Another's pause lasts until it calls `end_visit`.
    Visiting,
}

impl Handshake {
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The pause that has been asked for or has begun, if there is one.
    pub(crate) fn pause_in_progress(&self) -> Option<(PauseNumber, Phase)> {
        let state = self.lock();
        (state.phase != Phase::Running).then(|| (PauseNumber(state.pauses), state.phase))
    }

    /// Starts to count a thread as running. If this gives a pause, that is only after it, and the
    /// thread must `await_end` or `withdraw`.
    #[must_use]
    pub(crate) fn join(&self) -> Option<PauseNumber> {
        let mut state = self.lock();
        if state.phase == Phase::Running {
            state.running += 1;
            return None;
        }
        state.parked += 1;
        Some(PauseNumber(state.pauses))
    }

    /// Whether the pause ended before the deadline.
    pub(crate) fn await_end(&self, pause: PauseNumber, deadline: Option<Instant>) -> bool {
        let has_ended = |state: &State| state.pauses != pause.0;
        has_ended(&wait(&self.moved_on, self.lock(), deadline, has_ended))
    }

    /// Lets a parked thread run after all, unless the pause has begun. Returns whether it may.
    pub(crate) fn withdraw(&self, pause: PauseNumber) -> bool {
        let mut state = self.lock();
        if state.pauses != pause.0 {
            return true;
        }
        if state.phase == Phase::Stopped {
            return false;
        }
        state.parked -= 1;
        state.running += 1;
        true
    }

    /// Stops counting a thread as running.
    pub(crate) fn leave(&self) {
        let mut state = self.lock();
        state.running -= 1;
        if state.phase == Phase::Stopping && state.running == 0 {
            self.emptied.notify_one();
        }
    }

    /// Claims the next pause, unless another thread has. The caller must go on to `release`. Both
    /// take whether it is otherwise counted as running.
    pub(crate) fn try_claim(&self, is_running: bool) -> Result<(), PauseNumber> {
        let mut state = self.lock();
        if state.phase != Phase::Running {
            return Err(PauseNumber(state.pauses));
        }
        state.phase = Phase::Stopping;
        state.running -= usize::from(is_running);
        Ok(())
    }

    /// For a thread that is not counted as running. `None` if the deadline passes first.
    pub(crate) fn claim_or_visit(&self, deadline: Option<Instant>) -> Option<Admission> {
        let mut state = self.lock();
        state.onlookers += 1;
        state = wait(&self.moved_on, state, deadline, |state| state.phase != Phase::Stopping);
        state.onlookers -= 1;
        match state.phase {
            Phase::Running => {
                state.phase = Phase::Stopping;
                Some(Admission::Claimed)
            }
            Phase::Stopping => None,
            Phase::Stopped => {
                state.visitors += 1;
                Some(Admission::Visiting)
            }
        }
    }

    pub(crate) fn end_visit(&self) {
        let mut state = self.lock();
        state.visitors -= 1;
        self.emptied.notify_one();
    }

    /// Whether every other thread stopped before the deadline.
    pub(crate) fn await_stop(&self, deadline: Option<Instant>) -> bool {
        let mut state = wait(&self.emptied, self.lock(), deadline, |state| state.running == 0);
        if state.running > 0 {
            return false;
        }
        state.phase = Phase::Stopped;
        if state.onlookers > 0 {
            self.moved_on.notify_all();
        }
        true
    }

    /// For the holder of a pause that has begun.
    pub(crate) fn mark_as_owned(&self) -> PauseNumber {
        let mut state = self.lock();
        state.owner = Some(std::thread::current().id());
        PauseNumber(state.pauses)
    }

    /// This cannot change while the asker is counted as running.
    pub(crate) fn owned_pauses(&self) -> u64 {
        self.lock().owned_pauses
    }

    pub(crate) fn await_owned_pause(&self, so_far: u64) {
        drop(wait(&self.moved_on, self.lock(), None, |state| state.owned_pauses != so_far));
    }

    pub(crate) fn release(&self, is_running: bool) {
        let mut state = wait(&self.emptied, self.lock(), None, |state| state.visitors == 0);
        state.running += usize::from(is_running) + std::mem::take(&mut state.parked);
        state.phase = Phase::Running;
        state.pauses += 1;
        state.owned_pauses += u64::from(state.owner.take().is_some());
        drop(state);
        self.moved_on.notify_all();
    }
}

impl State {
    /// For the child of a `fork`, given what its one thread is doing.
    pub(crate) fn forget_other_threads(&mut self, is_running: bool, holds_pause: bool) {
        let phase = if holds_pause { Phase::Stopped } else { Phase::Running };
        let running = usize::from(is_running && !holds_pause);
        let pauses = self.pauses + u64::from(!holds_pause);
        let (owner, owned_pauses) = (self.owner.filter(|_| holds_pause), self.owned_pauses);
        *self = Self { phase, running, pauses, owner, owned_pauses, ..Self::default() };
    }

    pub(crate) fn owner(&self) -> Option<ThreadId> {
        self.owner
    }
}

fn wait<'a>(
    signal: &Condvar,
    mut state: MutexGuard<'a, State>,
    deadline: Option<Instant>,
    is_done: impl Fn(&State) -> bool,
) -> MutexGuard<'a, State> {
    while !is_done(&state) {
        let time_left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        state = match time_left {
            None => signal.wait(state).unwrap_or_else(PoisonError::into_inner),
            Some(left) if left.is_zero() => break,
            Some(left) => {
                signal.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0
            }
        };
    }
    state
}
