//! Pauses as values, and handshakes with one thread.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::scope;

use stackmap_runtime::{
    Call, Code, ErrorKind, Fiber, FiberState, LoadOptions, Mutator, Root, StoppedThread,
};

use crate::support::process::{isolated, status_of_child};
use crate::support::{Build, Vm, address, assert_refused, wait_until, within_a_minute, word_at};

/// Each holds only a derived pointer and its base, and gives the word that the first points at.
const IR: &str = r#"
declare void @host() "stackmap-runtime"
define i64 @hold(REF %o, i64 %offset) MANAGED {
  %inside = getelementptr i8, REF %o, i64 %offset
  call void @host()
  %word = load i64, REF %inside
  ret i64 %word
}
define i64 @spin(REF %o, i64 %offset, ptr %stop, ptr %turns) MANAGED {
  %inside = getelementptr i8, REF %o, i64 %offset
  br label %again
again:
  atomicrmw add ptr %turns, i64 1 seq_cst
  %word = load volatile i64, REF %inside
  %flag = load atomic i8, ptr %stop seq_cst, align 1
  %is_wrong = icmp ne i64 %word, 7
  %is_stopped = trunc i8 %flag to i1
  %is_done = or i1 %is_wrong, %is_stopped
  br i1 %is_done, label %done, label %again
done:
  ret i64 %word
}"#;

fn load(vm: &Vm, host: impl Fn(&Call<'_>) + Send + Sync + 'static) -> Code {
    vm.runtime.define("host", &[], host).unwrap();
    vm.load(&Build::usual().toolkit_with(IR, &["--polls"]), &LoadOptions::new())
}

/// Its second word is 7.
fn new_object() -> u64 {
    address(Box::leak(Box::new([AtomicU64::new(0), AtomicU64::new(7)])))
}

/// Gives how many there were.
fn move_all(roots: &[Root<'_>]) -> usize {
    for root in roots {
        assert_eq!(word_at(root.get() + 8), 7);
        unsafe { *std::ptr::with_exposed_provenance_mut::<u64>(root.get() as usize + 8) = 0 };
        unsafe { root.set(new_object()) };
    }
    roots.len()
}

#[derive(Default)]
struct Spinners {
    stop: AtomicBool,
    turns: [AtomicU64; 3],
}

impl Spinners {
    /// Runs `collector` while threads with the data 1, 2 and 3 spin in managed code.
    fn during(&self, vm: &Vm, collector: impl FnOnce()) {
        let (code, runtime) = (&load(vm, |_| ()), &vm.runtime);
        let run = || {
            scope(|scope| {
                let spin = |index: usize| {
                    scope.spawn(move || {
                        let vm = Vm::on(runtime);
                        vm.mutator.set_data(index + 1);
                        vm.call(
                            code,
                            "spin",
                            &[new_object(), 8, address(&self.stop), address(&self.turns[index])],
                        )
                    })
                };
                let threads = [0, 1, 2].map(spin);
                let _stop = crate::support::OnDrop(|| self.stop.store(true, SeqCst));
                (0..3).for_each(|index| self.wait_for_a_turn(index));
                collector();
                drop(_stop);
                threads.map(|thread| thread.join().unwrap())
            })
        };
        assert_eq!(within_a_minute(|| vm.mutator.blocking(run)), [7; 3]);
    }

    fn wait_for_a_turn(&self, index: usize) {
        let before = self.turns[index].load(SeqCst);
        wait_until(|| self.turns[index].load(SeqCst) > before);
    }
}

#[test]
fn workers_scan_threads_in_parallel_and_another_thread_ends_the_pause() {
    let (vm, spinners) = (Vm::new(), Spinners::default());
    spinners.during(&vm, || {
        for _ in 0..20 {
            let pause = vm.runtime.pause().unwrap();
            let turns = spinners.turns.each_ref().map(|turns| turns.load(SeqCst));
            let mut scanned = scope(|scope| {
                let work = |thread: StoppedThread<'_>| {
                    let moved = move_all(thread.roots().unwrap());
                    // The bases have moved, so a fresh scan would misplace the derived pointers.
                    assert_eq!(thread.roots().unwrap().len(), moved);
                    (thread.data(), moved)
                };
                let workers =
                    Vec::from_iter(pause.threads().map(|it| scope.spawn(move || work(it))));
                Vec::from_iter(workers.into_iter().map(|worker| worker.join().unwrap()))
            });
            scanned.sort();
            assert_eq!(scanned, [(0, 0), (1, 1), (2, 1), (3, 1)]);
            assert_eq!(turns, spinners.turns.each_ref().map(|turns| turns.load(SeqCst)));
            std::thread::spawn(move || drop(pause)).join().unwrap();
        }
    });
    let status = vm.runtime.status();
    assert_eq!(status.pauses, 20);
    assert!(status.time_to_stop > status.longest_time_to_stop);
}

#[test]
fn a_pause_gives_the_roots_of_suspended_stacks_and_of_exceptions() {
    let vm = Vm::new();
    let code = load(&vm, |call| _ = call.mutator().suspend(0));
    let hold = code.function("hold").unwrap();
    let body = move |mutator: &Mutator, object| unsafe { mutator.call(&hold, &[object, 8]) };
    let mut fiber = Fiber::new(&vm.mutator, body).unwrap();
    fiber.resume(&vm.mutator, new_object()).unwrap();
    let error = vm.mutator.exception(new_object());
    assert_refused(vm.runtime.pause(), ErrorKind::WrongState, &["stop_the_world"]);
    vm.mutator.blocking(|| {
        let pause = vm.runtime.pause().unwrap();
        assert_eq!(move_all(pause.roots_of(fiber.stack()).unwrap()), 1);
        assert_eq!(move_all(pause.exception_roots()), 1);
        assert!(pause.threads().all(|thread| thread.roots().unwrap().is_empty()));
    });
    assert!(!fiber.stack().has_run_since_scan());
    assert_eq!(word_at(error.thrown().unwrap() + 8), 7);
    assert_eq!(fiber.resume(&vm.mutator, 0).unwrap(), FiberState::Finished(7));
}

#[test]
fn a_thread_waits_for_its_collectors_pause_and_no_other() {
    let vm = Vm::new();
    let (runtime, has_collected) = (&vm.runtime, AtomicBool::new(false));
    scope(|scope| {
        scope.spawn(|| {
            runtime.attach().unwrap().stop_the_world(|_| ()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(20));
            let _pause = runtime.pause().unwrap();
            has_collected.store(true, SeqCst);
        });
        within_a_minute(|| vm.mutator.wait_for_pause()).unwrap();
        assert!(has_collected.load(SeqCst));
    });
}

#[test]
fn a_running_thread_does_its_own_handshake_while_the_others_run_on() {
    let (vm, spinners) = (Vm::new(), Spinners::default());
    spinners.during(&vm, || {
        let others =
            || vm.runtime.threads().into_iter().filter(|&id| id != std::thread::current().id());
        for id in others().chain(others()) {
            let work = |thread: StoppedThread<'_>| {
                assert_eq!(std::thread::current().id(), id);
                spinners.wait_for_a_turn(thread.data() % 3);
                let name = thread.find_frame(|frame| frame.function_name().map(str::to_owned));
                (name.unwrap().unwrap(), move_all(thread.roots().unwrap()))
            };
            assert_eq!(vm.runtime.handshake(id, work).unwrap(), Some(("spin".into(), 1)));
        }
    });
    assert_eq!(vm.runtime.status().pauses, 0);
}

#[test]
fn a_handshake_is_done_for_a_blocked_thread_which_then_waits() {
    static MEETING: Barrier = Barrier::new(2);
    static HAS_WOKEN: AtomicBool = AtomicBool::new(false);
    let vm = Vm::new();
    let code = load(&vm, |call| {
        call.mutator().blocking(|| [MEETING.wait(), MEETING.wait()]);
        HAS_WOKEN.store(true, SeqCst);
    });
    let (runtime, blocked) = (&vm.runtime, std::thread::current().id());
    scope(|scope| {
        scope.spawn(|| {
            MEETING.wait();
            let work = |thread: StoppedThread<'_>| {
                MEETING.wait();
                std::thread::sleep(std::time::Duration::from_millis(20));
                assert!(!HAS_WOKEN.load(SeqCst) && std::thread::current().id() != blocked);
                let refused = runtime.attach().unwrap().stop_the_world(|_| ());
                assert_refused(refused, ErrorKind::WrongState, &[]);
                move_all(thread.roots().unwrap())
            };
            assert_eq!(runtime.handshake(blocked, work).unwrap(), Some(1));
        });
        assert_eq!(vm.call(&code, "hold", &[new_object(), 8]), 7);
    });
}

#[test]
fn handshakes_cross_each_other_and_pauses_and_threads_that_leave() {
    let runtime = stackmap_runtime::Runtime::new().unwrap();
    let is_paused = AtomicBool::new(false);
    let visit_all = || {
        for id in runtime.threads() {
            runtime.handshake(id, |_| assert!(!is_paused.load(SeqCst))).unwrap();
        }
    };
    within_a_minute(|| {
        scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for _ in 0..200 {
                        let mutator = runtime.attach().unwrap();
                        visit_all();
                        mutator.poll();
                    }
                });
            }
            for _ in 0..200 {
                let _pause = runtime.pause().unwrap();
                is_paused.store(true, SeqCst);
                std::thread::yield_now();
                is_paused.store(false, SeqCst);
            }
        });
    });
    let gone = std::thread::spawn(|| std::thread::current().id()).join().unwrap();
    assert_eq!(runtime.handshake(gone, |_| ()).unwrap(), None);
}

#[test]
fn a_panic_in_a_handshake_goes_to_the_thread_that_asked() {
    let (vm, spinners) = (Vm::new(), Spinners::default());
    spinners.during(&vm, || {
        let id = *vm.runtime.threads().last().unwrap();
        let ask = || {
            vm.runtime
                .handshake(id, |_| std::panic::resume_unwind(Box::new(())))
                .map(|_: Option<()>| ())
        };
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(ask)).is_err());
    });
}

#[test]
fn a_pause_that_is_kept_waiting_says_for_whom() {
    let (vm, spinners) = (Vm::new(), Spinners::default());
    vm.runtime.define("host", &[], |_| ()).unwrap();
    let (runtime, code) = (&vm.runtime, vm.load(&Build::usual().toolkit(IR), &LoadOptions::new()));
    let arguments = [new_object(), 8, address(&spinners.stop), address(&spinners.turns[0])];
    assert!(runtime.stragglers().is_empty());
    let stragglers = scope(|scope| {
        let named = std::thread::Builder::new().name("never polls".into());
        named.spawn_scoped(scope, || Vm::on(runtime).call(&code, "spin", &arguments)).unwrap();
        spinners.wait_for_a_turn(0);
        let watchdog = scope.spawn(|| {
            wait_until(|| !runtime.stragglers().is_empty());
            let stragglers = runtime.stragglers();
            spinners.stop.store(true, SeqCst);
            stragglers
        });
        vm.mutator.stop_the_world(|_| ()).unwrap();
        watchdog.join().unwrap()
    });
    let expected = r#"thread "never polls" is in managed code and has met no poll; it was last seen in "spin""#;
    assert_eq!(Vec::from_iter(stragglers.iter().map(|it| it.to_string())), [expected]);
}

#[test]
fn the_child_of_a_fork_ends_the_pause_that_its_thread_held() {
    isolated(|| {
        let runtime = stackmap_runtime::Runtime::new().unwrap();
        let mut pause = Some(runtime.pause().unwrap());
        let go_on = || {
            pause.take();
            runtime.attach().unwrap().stop_the_world(|_| ()).is_ok()
        };
        assert_eq!(within_a_minute(|| status_of_child(go_on)), 0);
    });
}

#[test]
fn a_fork_keeps_a_pause_only_for_the_thread_that_began_it() {
    static CHILD: std::sync::atomic::AtomicI32 = std::sync::atomic::AtomicI32::new(0);
    isolated(|| {
        let vm = Vm::new();
        let runtime = vm.runtime.clone();
        let code = load(&vm, move |call| {
            call.mutator().blocking(|| {
                let pause = runtime.pause().unwrap();
                let root = pause.threads().next().unwrap().roots().unwrap()[0];
                let attaches = || status_of_child(|| runtime.attach().is_ok());
                assert_eq!(scope(|scope| scope.spawn(attaches).join().unwrap()), 0);
                move_all(&[root]);
                // Both processes go on, and the child's result comes back as its status.
                CHILD.store(unsafe { libc::fork() }, SeqCst);
            });
        });
        let (word, mut status) = (vm.call(&code, "hold", &[new_object(), 8]), 0);
        match CHILD.load(SeqCst) {
            0 => unsafe { libc::_exit(word as i32) },
            child => _ = within_a_minute(|| unsafe { libc::waitpid(child, &mut status, 0) }),
        }
        assert_eq!((word, libc::WEXITSTATUS(status)), (7, 7));
    });
}

#[test]
fn waiting_in_one_runtime_holds_up_nothing_in_another() {
    let [first, second] = [(); 2].map(|()| stackmap_runtime::Runtime::new().unwrap());
    let (ready, main) = (Barrier::new(2), std::thread::current().id());
    let attach = || [&first, &second].map(|runtime| runtime.attach().unwrap());
    within_a_minute(|| {
        scope(|scope| {
            let other = scope.spawn(|| {
                let [_, in_second] = attach();
                ready.wait();
                in_second.stop_the_world(|_| ()).unwrap();
                second.handshake(main, |_| ()).unwrap();
            });
            let _mutators = attach();
            ready.wait();
            first.handshake(other.thread().id(), |_| ()).unwrap();
        });
    });
}

#[test]
fn a_fiber_that_is_dropped_in_its_threads_pause_is_cancelled_after_it() {
    let vm = Vm::new();
    let was_cancelled = std::rc::Rc::new(AtomicBool::new(false));
    let report = was_cancelled.clone();
    let body =
        move |mutator: &Mutator, _| mutator.suspend(0).inspect_err(|_| report.store(true, SeqCst));
    let mut fiber = Fiber::new(&vm.mutator, body).unwrap();
    fiber.resume(&vm.mutator, 0).unwrap();
    let sweep = || {
        let _pause = vm.runtime.pause().unwrap();
        drop(fiber);
    };
    within_a_minute(|| vm.mutator.blocking(sweep));
    assert!(was_cancelled.load(SeqCst));
}
