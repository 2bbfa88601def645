//! How another thread gets at one thread's stack outside a pause.
//!
//! A blocked thread lends its stack, and a visitor borrows it. A running thread is left a job, which
//! it does at its next poll. There is one visit at a time, and the thread runs on only when it is over.

use std::sync::PoisonError;

use super::{Condvar, Mutex, MutexGuard};

pub(crate) struct Meeting<Job> {
    state: Mutex<State<Job>>,
    changed: Condvar,
}

pub(crate) struct State<Job> {
    /// The runtime may walk a stack that is lent while it holds this lock, with no visit.
    pub(crate) loan: Loan,
    visit: Visit<Job>,
    has_left: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loan {
    NotLent,
    /// The thread is blocked.
    Lent,
    /// It has not run since its last sighting.
    LentAndSighted,
}

enum Visit<Job> {
    None,
    Borrowed,
    Posted(Job),
    Running,
    Done,
}

/// How an attempt to visit has begun.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// The visitor does the job itself, and then calls `give_back`.
    Borrowed,
    /// The visitor tells the thread, and then calls `await_answer`.
    Posted,
    /// The visitor calls `await_turn`, and tries again.
    Busy,
    Gone,
}

impl<Job> Meeting<Job> {
    pub(crate) fn new() -> Self {
        let state = State { loan: Loan::NotLent, visit: Visit::None, has_left: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State<Job>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn when(&self, holds: impl Fn(&State<Job>) -> bool) -> MutexGuard<'_, State<Job>> {
        let mut state = self.lock();
        while !holds(&state) {
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state
    }

    /// Only a visit has anyone waiting, so without one no system call is made.
    fn change(&self, change: impl FnOnce(&mut State<Job>)) {
        let mut state = self.lock();
        let has_visit = !matches!(state.visit, Visit::None);
        change(&mut state);
        if has_visit {
            self.changed.notify_all();
        }
    }

    pub(crate) fn lend(&self) {
        self.change(|state| state.loan = Loan::Lent);
    }

    pub(crate) fn take_back(&self) {
        self.when(|state| !matches!(state.visit, Visit::Borrowed)).loan = Loan::NotLent;
    }

    pub(crate) fn leave(&self) {
        self.change(|state| state.has_left = true);
    }

    /// Does the job that has been posted, if there is one. `run` must not unwind.
    pub(crate) fn answer(&self, run: impl FnOnce(Job)) {
        let mut state = self.lock();
        let job = match std::mem::replace(&mut state.visit, Visit::Running) {
            Visit::Posted(job) => job,
            other => return state.visit = other,
        };
        drop(state);
        run(job);
        // After a `fork` in the job, nobody is waiting for it.
        self.change(|state| {
            if matches!(state.visit, Visit::Running) {
                state.visit = Visit::Done;
            }
        });
    }

    pub(crate) fn start(&self, job: Job) -> Start {
        let mut state = self.lock();
        if state.has_left {
            Start::Gone
        } else if !matches!(state.visit, Visit::None) {
            Start::Busy
        } else if state.loan == Loan::NotLent {
            state.visit = Visit::Posted(job);
            Start::Posted
        } else {
            state.visit = Visit::Borrowed;
            Start::Borrowed
        }
    }

    pub(crate) fn give_back(&self) {
        self.change(|state| state.visit = Visit::None);
    }

    pub(crate) fn await_turn(&self) {
        drop(self.when(|state| matches!(state.visit, Visit::None)));
    }

    /// Whether the job was done. If not, it is withdrawn, because the thread has blocked or left.
    pub(crate) fn await_answer(&self) -> bool {
        let mut state = self.when(|state| match state.visit {
            Visit::Posted(_) => state.has_left || state.loan != Loan::NotLent,
            Visit::Running => false,
            _ => true,
        });
        let ended = std::mem::replace(&mut state.visit, Visit::None);
        self.changed.notify_all();
        matches!(ended, Visit::Done)
    }
}

impl<Job> State<Job> {
    /// For the child of a `fork`, whose visitor is gone.
    pub(crate) fn forget_visitor(&mut self) {
        self.visit = Visit::None;
    }
}
