//! Every interleaving of pauses and of visits to one thread, under loom.

#![allow(clippy::undocumented_unsafe_blocks)]

use std::sync::Arc;
use std::time::Instant;

use loom::cell::UnsafeCell;
use loom::thread::spawn;

#[allow(dead_code)]
#[path = "../src/state/handshake.rs"]
mod handshake;
#[allow(dead_code)]
#[path = "../src/state/meeting.rs"]
mod meeting;
use handshake::{Admission, Handshake};
use loom::sync::{Condvar, Mutex, MutexGuard};
use meeting::{Meeting, Start};

/// Running threads read the heap and a pause writes it, so loom reports any overlap as a race.
#[derive(Default)]
struct World {
    handshake: Handshake,
    heap: UnsafeCell<u32>,
    code: UnsafeCell<u32>,
    writer: Mutex<()>,
}

// SAFETY: that is what is being checked.
unsafe impl Sync for World {}

impl World {
    fn run(&self) {
        self.heap.with(|_| ());
        self.code.with(|_| ());
    }

    fn join(&self) {
        if let Some(pause) = self.handshake.join() {
            self.handshake.await_end(pause, None);
        }
    }

    fn park(&self) {
        self.handshake.leave();
        self.join();
    }

    fn collect(&self, deadline: Option<Instant>) {
        while self.handshake.try_claim(true).is_err() {
            self.park();
        }
        if self.handshake.await_stop(deadline) {
            self.heap.with_mut(|_| ());
        }
        self.handshake.release(true);
    }

    /// As a thread that is not running does. The writer lock orders those who change code.
    fn invalidate(&self) {
        let change_code = || {
            let _writer = self.writer.lock();
            self.code.with_mut(|_| ());
        };
        if self.handshake.claim_or_visit(None) == Some(Admission::Visiting) {
            change_code();
            self.handshake.end_visit();
        } else {
            self.handshake.await_stop(None);
            change_code();
            self.handshake.release(false);
        }
    }
}

fn model(threads: &'static [fn(&World)]) {
    check(|| {
        let world = Arc::new(World::default());
        let start = |work: &'static fn(&World)| {
            let world = world.clone();
            spawn(move || {
                world.join();
                world.run();
                work(&world);
                world.run();
                world.handshake.leave();
            })
        };
        for thread in Vec::from_iter(threads.iter().map(start)) {
            thread.join().unwrap();
        }
    });
}

#[test]
fn two_threads_ask_at_once_while_a_third_exits() {
    model(&[|world| world.collect(None), |world| world.collect(None), |_| ()]);
}

#[test]
fn a_pause_waits_for_a_poll_and_holds_a_blocked_thread() {
    model(&[
        |world| (0..2).for_each(|_| world.collect(None)),
        |world| {
            world.park();
            world.run();
            world.handshake.leave();
            world.join();
        },
    ]);
}

#[test]
fn a_pause_that_gives_up_leaves_the_count_right() {
    model(&[|world| world.collect(Some(Instant::now())), |world| world.collect(None)]);
}

#[test]
fn a_blocked_thread_changes_code_in_its_own_pause_or_in_anothers() {
    model(&[
        |world| world.collect(None),
        |world| {
            world.handshake.leave();
            world.invalidate();
            world.join();
        },
    ]);
}

#[test]
fn a_thread_withdraws_only_from_a_pause_that_has_not_begun() {
    model(&[
        |world| world.collect(None),
        |world| {
            world.handshake.leave();
            if let Some(pause) = world.handshake.join()
                && !world.handshake.withdraw(pause)
            {
                world.handshake.await_end(pause, None);
            }
        },
    ]);
}

fn check(scenario: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(scenario);
}

#[test]
fn a_thread_waits_for_a_pause_that_one_worker_begins_and_another_ends() {
    check(|| {
        let world = Arc::new(World::default());
        world.join();
        let collector = world.clone();
        let worker = spawn(move || {
            while let Err(other) = collector.handshake.try_claim(false) {
                collector.handshake.await_end(other, None);
            }
            collector.handshake.await_stop(None);
            collector.handshake.mark_as_owned();
            let end = move || {
                collector.heap.with_mut(|collections| unsafe { *collections += 1 });
                collector.handshake.release(false);
            };
            spawn(end).join().unwrap();
        });
        let invalidator = world.clone();
        let other = spawn(move || invalidator.invalidate());

        let so_far = world.handshake.owned_pauses();
        world.handshake.leave();
        world.handshake.await_owned_pause(so_far);
        world.join();
        assert_eq!(world.heap.with(|collections| unsafe { *collections }), 1);
        world.handshake.leave();
        [worker, other].into_iter().for_each(|thread| thread.join().unwrap());
    });
}

/// A thread and its visitors all write its stack, which counts the visits.
struct Visited {
    meeting: Meeting<()>,
    stack: UnsafeCell<u32>,
}

// SAFETY: that is what is being checked.
unsafe impl Sync for Visited {}

impl Visited {
    fn add(&self, visits: u32) -> u32 {
        self.stack.with_mut(|count| unsafe {
            *count += visits;
            *count
        })
    }

    /// Whether the job was done.
    fn visit(&self) -> bool {
        loop {
            match self.meeting.start(()) {
                Start::Gone => return false,
                Start::Busy => self.meeting.await_turn(),
                Start::Borrowed => {
                    self.add(1);
                    self.meeting.give_back();
                    return true;
                }
                Start::Posted if self.meeting.await_answer() => return true,
                Start::Posted => {}
            }
        }
    }
}

#[test]
fn each_visit_is_done_once_by_the_thread_or_for_it_or_finds_it_gone() {
    check(|| {
        let thread = Arc::new(Visited { meeting: Meeting::new(), stack: UnsafeCell::new(0) });
        let visitors = [thread.clone(), thread.clone()].map(|it| spawn(move || it.visit()));
        thread.meeting.answer(|()| _ = thread.add(1));
        thread.add(0);
        thread.meeting.lend();
        thread.meeting.take_back();
        thread.add(0);
        thread.meeting.leave();
        let done = visitors.map(|visitor| u32::from(visitor.join().unwrap()));
        assert_eq!(thread.add(0), done.iter().sum());
    });
}
