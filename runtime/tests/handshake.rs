//! Every interleaving of the stop-the-world handshake, under loom.

use std::sync::Arc;
use std::time::Instant;

use loom::cell::UnsafeCell;
use loom::thread::spawn;

#[path = "../src/state/handshake.rs"]
mod handshake;
use handshake::Handshake;

/// loom's lock and condition variable, in the shape of parking_lot's.
#[derive(Default)]
struct Mutex<T>(loom::sync::Mutex<T>);
struct Guard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);
#[derive(Default)]
struct Condvar(loom::sync::Condvar);

impl<T> Mutex<T> {
    fn lock(&self) -> Guard<'_, T> {
        Guard(self.0.lock().ok())
    }
}

impl<T> std::ops::Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap()
    }
}

impl<T> std::ops::DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap()
    }
}

impl Condvar {
    fn wait<T>(&self, guard: &mut Guard<'_, T>) {
        guard.0 = self.0.wait(guard.0.take().unwrap()).ok();
    }

    fn wait_until<T>(&self, guard: &mut Guard<'_, T>, _: Instant) -> bool {
        self.wait(guard);
        false
    }

    fn notify_one(&self) {
        self.0.notify_one();
    }

    fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Running threads read the heap and a pause writes it, so loom reports any overlap as a race.
#[derive(Default)]
struct World {
    handshake: Handshake,
    heap: UnsafeCell<u32>,
}

// SAFETY: that is what is being checked.
unsafe impl Sync for World {}

impl World {
    fn run(&self) {
        self.heap.with(|_| ());
    }

    fn collect(&self, deadline: Option<Instant>) {
        self.handshake.claim();
        if self.handshake.await_others(deadline) {
            self.heap.with_mut(|_| ());
        }
        self.handshake.release();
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
                world.handshake.join();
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
            world.handshake.park();
            world.run();
            world.handshake.leave();
            world.handshake.join();
        },
    ]);
}

#[test]
fn a_pause_that_gives_up_leaves_the_count_right() {
    model(&[|world| world.collect(Some(Instant::now())), |world| world.collect(None)]);
}
