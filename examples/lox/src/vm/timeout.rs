//! `timeout`. A thread waits for the earliest deadline, and then interrupts the machine.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use super::Vm;
use crate::error::{Error, Result, bail};
use crate::stack::Stack;
use crate::value::Value;

#[derive(Default)]
pub struct Alarm {
    /// It tells the thread when to ring, if ever.
    setting: OnceCell<Sender<Option<Instant>>>,
    /// For the interpreter. Compiled code has polls.
    has_rung: Arc<AtomicBool>,
}

fn keep_time(settings: Receiver<Option<Instant>>, ring: impl Fn()) {
    let mut deadline = None::<Instant>;
    loop {
        let wait =
            deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
        deadline = match settings.recv_timeout(wait) {
            Ok(next) => next,
            Err(RecvTimeoutError::Timeout) => {
                ring();
                None
            }
            Err(RecvTimeoutError::Disconnected) => return,
        };
    }
}

impl Vm {
    /// Makes the call at `base`, and throws in it once if it takes too long.
    pub fn timeout(&self, seconds: Value, base: usize) -> Result<Value> {
        let Some(seconds) = seconds.as_number().filter(|seconds| *seconds >= 0.0) else {
            bail!("The first argument of timeout() must be a number, and not negative.");
        };
        if self.alarm.setting.get().is_none() {
            self.start_alarm()?;
        }
        let limit = Duration::try_from_secs_f64(seconds).ok();
        let deadlines = &self.stack.get().deadlines;
        deadlines.borrow_mut().push(limit.and_then(|limit| Instant::now().checked_add(limit)));
        self.set_alarm();
        let result = self.call(base, 0);
        deadlines.borrow_mut().pop();
        self.set_alarm();
        result
    }

    fn start_alarm(&self) -> Result<()> {
        let interrupter = self.jit.map(|jit| jit.interrupter()).transpose()?;
        let ((sender, settings), has_rung) = (channel(), self.alarm.has_rung.clone());
        let ring = move || {
            has_rung.store(true, Relaxed);
            interrupter.as_ref().inspect(|it| it.request());
        };
        let thread = std::thread::Builder::new().spawn(move || keep_time(settings, ring));
        thread.map_err(|error| Error::new(format!("Could not start the timer: {error}.")))?;
        self.alarm.setting.get_or_init(|| sender);
        Ok(())
    }

    /// A suspended fiber's deadlines do not count until it is resumed.
    fn earliest_deadline(&self) -> Option<(Instant, &'static Stack, usize)> {
        let own = |stack: &'static Stack| {
            let deadlines = stack.deadlines.borrow();
            let numbered = deadlines.iter().enumerate();
            Vec::from_iter(numbered.filter_map(|(index, it)| Some(((*it)?, stack, index))))
        };
        self.active_stacks().into_iter().flat_map(own).min_by_key(|&(deadline, ..)| deadline)
    }

    pub fn set_alarm(&self) {
        let setting = self.alarm.setting.get().expect("there has been a deadline");
        let deadline = self.earliest_deadline().map(|(deadline, ..)| deadline);
        setting.send(deadline).expect("the timer's thread is running");
    }

    #[inline]
    pub fn check_alarm(&self) -> Result<()> {
        if self.alarm.has_rung.load(Relaxed) { self.check_deadlines() } else { Ok(()) }
    }

    /// The alarm may have rung for a call that has ended since.
    #[cold]
    pub fn check_deadlines(&self) -> Result<()> {
        self.alarm.has_rung.store(false, Relaxed);
        let passed = self.earliest_deadline().filter(|&(deadline, ..)| deadline <= Instant::now());
        let Some((_, stack, index)) = passed else { return Ok(()) };
        stack.deadlines.borrow_mut()[index] = None;
        self.set_alarm();
        bail!("Timeout.")
    }
}
