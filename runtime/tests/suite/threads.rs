//! Pauses, polls, and threads that come and go.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::scope;

use stackmap_runtime::{Code, ErrorKind, LoadOptions};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, address, assert_refused, wait_until};

/// Counts its turns in `turns` until `stop` is set, and gives the object's value.
const SPIN: &str = "
define i64 @spin(REF %o, ptr %turns, ptr %stop) MANAGED {
  br label %again
again:
  atomicrmw add ptr %turns, i64 1 monotonic
  %stops = load atomic i8, ptr %stop monotonic, align 1
  %is_done = icmp ne i8 %stops, 0
  br i1 %is_done, label %done, label %again
done:
  %value = load i64, REF %o
  ret i64 %value
}";

#[test]
fn a_loop_stops_at_its_poll_and_its_roots_move() {
    for build in Build::all() {
        let (vm, heap) = (Vm::new(), Heap::default());
        let code = vm.load(&build.toolkit_with(SPIN, &["--polls"]), &LoadOptions::new());
        let (turns, stop, runtime) =
            ([(); 3].map(|()| AtomicU64::new(0)), AtomicBool::new(false), &vm.runtime);
        scope(|scope| {
            let spinners = turns.each_ref().map(|turns| {
                let spin = || {
                    Vm::on(runtime).call(
                        &code,
                        "spin",
                        &[heap.allocate(7, 0), address(turns), address(&stop)],
                    )
                };
                scope.spawn(spin)
            });
            wait_until(|| turns.iter().all(|turns| turns.load(Relaxed) > 0));
            (0..20).for_each(|_| heap.collect(&vm.mutator).unwrap());
            let mut threads = std::collections::HashSet::new();
            let paused = vm.mutator.stop_the_world(|world| {
                let before = turns.each_ref().map(|turns| turns.load(Relaxed));
                std::thread::sleep(std::time::Duration::from_millis(5));
                assert_eq!(turns.each_ref().map(|turns| turns.load(Relaxed)), before);
                world.for_each_frame(|frame| _ = threads.insert(frame.thread()))
            });
            stop.store(true, Relaxed);
            paused.unwrap().unwrap();
            assert_eq!(threads, spinners.iter().map(|spinner| spinner.thread().id()).collect());
            assert_eq!(spinners.map(|spinner| spinner.join().unwrap()), [7; 3]);
        });
        assert_eq!(heap.state().roots_seen, 60);
    }
}

const WAIT: &str = r#"
declare void @wait() "stackmap-runtime"
define i64 @sleeper(REF %o) MANAGED {
  call void @wait()
  %value = load i64, REF %o
  ret i64 %value
}"#;

/// Runs `meanwhile` while another thread is blocked under a frame of the code.
fn while_blocked(vm: &Vm, heap: &Heap, meanwhile: impl FnOnce(&mut Option<Code>)) {
    let ((wake, woken), (arrive, arrived)) = (mpsc::channel(), mpsc::channel());
    let woken = Mutex::new(woken);
    let wait = vm.runtime.define("wait", &[], move |call| {
        call.mutator().blocking(|| arrive.send(()).map(|()| woken.lock().unwrap().recv().unwrap()))
    });
    wait.unwrap();
    let code = vm.load(&Build::usual().toolkit(WAIT), &LoadOptions::new());
    let (function, runtime, mut code) =
        (code.function("sleeper").unwrap(), &vm.runtime, Some(code));
    scope(|scope| {
        let sleeper = scope
            .spawn(|| unsafe { Vm::on(runtime).mutator.call(&function, &[heap.allocate(9, 0)]) });
        arrived.recv().unwrap();
        meanwhile(&mut code);
        wake.send(()).unwrap();
        assert_eq!(sleeper.join().unwrap().unwrap(), 9);
    });
}

#[test]
fn a_blocked_thread_does_not_hold_up_a_collection() {
    let (vm, heap) = (Vm::new(), Heap::default());
    while_blocked(&vm, &heap, |_| heap.collect(&vm.mutator).unwrap());
    assert_eq!(heap.state().roots_seen, 1);
}

#[test]
fn unloading_code_that_is_on_a_stack_is_deferred() {
    let (vm, heap) = (Vm::new(), Heap::default());
    while_blocked(&vm, &heap, |code| {
        assert_refused(code.take().unwrap().unload(), ErrorKind::WrongState, &["on a stack"]);
        heap.collect(&vm.mutator).unwrap();
        assert_eq!(vm.runtime.status().retired_modules, 1);
    });
    assert_eq!(vm.runtime.status().modules, 0);
}

#[test]
fn threads_that_pause_at_once_and_come_and_go_take_turns() {
    let runtime = stackmap_runtime::Runtime::new().unwrap();
    let (running, pauses) = (AtomicU64::new(0), AtomicU64::new(0));
    let visit = || {
        let mutator = runtime.attach().unwrap();
        for _ in 0..3 {
            running.fetch_add(1, Relaxed);
            std::thread::yield_now();
            running.fetch_sub(1, Relaxed);
            let pause = mutator.stop_the_world(|_| {
                assert_eq!(running.swap(1, Relaxed), 0);
                pauses.fetch_add(running.swap(0, Relaxed), Relaxed);
            });
            pause.unwrap();
        }
    };
    scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..100).for_each(|_| visit()))));
    assert_eq!((pauses.into_inner(), runtime.status().threads), (1200, 0));
}

#[test]
fn a_pause_refuses_to_nest_or_run_code_and_ends_on_a_panic() {
    let vm = Vm::new();
    let was_called = Arc::new(AtomicBool::new(false));
    let flag = was_called.clone();
    let function = vm.runtime.define("f", &[], move |_| flag.store(true, Relaxed)).unwrap();
    let call = || unsafe { vm.mutator.call(&function, &[]) };
    let pause = std::panic::AssertUnwindSafe(|| {
        vm.mutator.stop_the_world(|_| {
            assert_refused(vm.mutator.stop_the_world(|_| ()), ErrorKind::WrongState, &[]);
            assert_refused(call(), ErrorKind::WrongState, &["world stopped"]);
            std::panic::panic_any(7)
        })
    });
    assert_eq!(
        std::panic::catch_unwind(pause).map(|_: Result<(), _>| ()).unwrap_err().downcast_ref(),
        Some(&7)
    );
    let runtime = &vm.runtime;
    scope(|scope| _ = scope.spawn(|| runtime.attach().map(drop).unwrap()));
    assert!(!was_called.load(Relaxed) && call().is_ok() && was_called.load(Relaxed));
}
