//! The agreement by which one thread stops all the others.
//!
//! It only counts. A running thread must `park` or `leave` before a pause can begin.

use std::time::Instant;

use super::{Condvar, Mutex};

#[derive(Default)]
pub(crate) struct Handshake {
    state: Mutex<State>,
    all_stopped: Condvar,
    released: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    /// Threads waiting for this pause to end. It counts them as running when it does, so that
    /// pauses in quick succession cannot starve them.
    parked: usize,
    stopping: bool,
    pauses: u64,
}

impl Handshake {
    /// Starts to count the current thread as running, after any pause in progress.
    pub(crate) fn join(&self) {
        let mut state = self.state.lock();
        if !state.stopping {
            state.running += 1;
            return;
        }
        state.parked += 1;
        let pause = state.pauses;
        while state.pauses == pause {
            self.released.wait(&mut state);
        }
    }

    /// Stops counting the current thread as running.
    pub(crate) fn leave(&self) {
        let mut state = self.state.lock();
        state.running -= 1;
        if state.stopping && state.running == 0 {
            self.all_stopped.notify_one();
        }
    }

    /// Lets a pause that has been asked for run to its end.
    pub(crate) fn park(&self) {
        self.leave();
        self.join();
    }

    /// Makes the current, running thread the one that stops the others. While another has that
    /// part, this one parks. It must go on to `release`.
    pub(crate) fn claim(&self) {
        loop {
            let mut state = self.state.lock();
            if !state.stopping {
                state.stopping = true;
                state.running -= 1;
                return;
            }
            drop(state);
            self.park();
        }
    }

    /// Whether every other thread stopped before the deadline.
    pub(crate) fn await_others(&self, deadline: Option<Instant>) -> bool {
        let mut state = self.state.lock();
        while state.running > 0 {
            match deadline {
                None => self.all_stopped.wait(&mut state),
                Some(deadline) if Instant::now() >= deadline => return false,
                Some(deadline) => _ = self.all_stopped.wait_until(&mut state, deadline),
            }
        }
        true
    }

    pub(crate) fn release(&self) {
        let mut state = self.state.lock();
        state.running += 1 + std::mem::take(&mut state.parked);
        state.stopping = false;
        state.pauses += 1;
        self.released.notify_all();
    }
}
