//! A handshake with one thread, while the others run on.
//!
//! Whichever thread does the work counts as running, so no pause overlaps it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::thread::ThreadId;

use scopeguard::defer;

use super::scans::{Scans, StoppedThread};
use super::{Activity, Attachment, Mutator};
use crate::error::Result;
use crate::state::{Job, Start, Thread};

impl Mutator {
    pub(crate) fn visit<R: Send>(
        &self,
        id: ThreadId,
        work: impl FnOnce(StoppedThread<'_>) -> R + Send,
    ) -> Result<Option<R>> {
        const WISH: &str = "shake hands with a thread";
        defer!(self.finish_dropped_fibers());
        let _running = self.0.run(WISH)?;
        self.0.check_may_collect(WISH)?;
        let core = &self.0.core;
        let threads = core.lock().threads();
        let Some(thread) = threads.iter().find(|thread| thread.id == id) else { return Ok(None) };

        let (mut work, mut ended) = (Some(work), None);
        let mut job = || {
            let scans = Scans::new(core);
            // SAFETY: the job is run by that thread at a poll, or while its stack is borrowed.
            let stopped = unsafe { StoppedThread::new(thread, &scans) };
            ended = work.take().map(|work| catch_unwind(AssertUnwindSafe(|| work(stopped))));
        };
        if id == self.0.thread.id {
            self.0.do_job(&mut job);
        } else {
            self.0.have_job_done(thread, &mut job);
        }
        Ok(ended.map(|ended| ended.unwrap_or_else(|panic| resume_unwind(panic))))
    }
}

impl Attachment {
    /// Returns once the job is done or the thread has detached.
    fn have_job_done(&self, thread: &Thread, job: &mut (dyn FnMut() + Send)) {
        let meeting = &thread.meeting;
        loop {
            // SAFETY: a job that is posted is done or withdrawn before `await_answer` returns.
            match meeting.start(unsafe { Job::new(job) }) {
                Start::Gone => return,
                Start::Busy => self.blocking_everywhere(|| meeting.await_turn()),
                Start::Borrowed => {
                    self.do_job(job);
                    return meeting.give_back();
                }
                Start::Posted => {
                    thread.has_job.store(true, SeqCst);
                    self.core.summon(thread);
                    if self.blocking_everywhere(|| meeting.await_answer()) {
                        return;
                    }
                }
            }
        }
    }

    fn do_job(&self, job: impl FnOnce()) {
        let _walking = self.during(Activity::Walking);
        job();
    }

    /// Call it only where the thread can stop.
    #[inline]
    pub(super) fn answer_visitor(&self) {
        if self.thread.has_job.load(SeqCst) {
            self.do_posted_job();
        }
    }

    #[cold]
    fn do_posted_job(&self) {
        self.thread.has_job.store(false, SeqCst);
        // SAFETY: its visitor waits until it is done.
        self.thread.meeting.answer(|job| self.do_job(|| unsafe { job.run() }));
    }
}
