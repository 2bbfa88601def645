//! Every interleaving of the stop-the-world handshake, under loom.

use std::sync::Arc;
use std::time::Instant;

use loom::cell::UnsafeCell;
use loom::thread::spawn;

#[allow(dead_code)]
#[path = "../src/state/handshake.rs"]
mod handshake;
use handshake::{Admission, Handshake};
use loom::sync::{Condvar, Mutex, MutexGuard};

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
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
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
