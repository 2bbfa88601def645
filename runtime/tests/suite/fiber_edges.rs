//! Fibers that meet other runtimes, patchpoints, lazy stubs, walkers and the end of the process.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Barrier;

use stackmap_runtime::FiberState::{Finished, Suspended};
use stackmap_runtime::{
    Call, Error, ErrorKind, Fiber, Frame, Function, LoadOptions, Mutator, Runtime,
};

use crate::support::process::{isolated, output_of, status_of_child};
use crate::support::{Build, OnDrop, Vm, assert_refused};

/// What `body` ends with, on a fiber of its own.
fn on_fiber(
    mutator: &Mutator,
    body: impl FnOnce(&Mutator) -> Result<u64, Error> + 'static,
) -> Result<u64, Error> {
    match Fiber::new(mutator, |mutator, _| body(mutator))?.resume(mutator, 0)? {
        Finished(result) => Ok(result),
        Suspended(_) => panic!("it was suspended"),
    }
}

fn calling(function: Function) -> impl FnOnce(&Mutator, u64) -> Result<u64, Error> {
    move |mutator, _| unsafe { mutator.call(&function, &[]) }
}

#[test]
fn a_fiber_cannot_suspend_from_inside_another_runtime() {
    let (ours, theirs) = (Vm::new(), Vm::new());
    let (runtime, other) = (ours.runtime.clone(), theirs.mutator.clone());
    let suspend =
        theirs.runtime.define("suspend", &[], move |_| runtime.attach()?.suspend(0)).unwrap();
    let body = move |mutator: &Mutator, _| {
        let clone = mutator.clone();
        let in_their_fiber = on_fiber(&other, move |_| clone.suspend(0));
        let in_their_call = unsafe { other.call(&suspend, &[]) };
        for refused in [in_their_fiber, in_their_call, other.blocking(|| mutator.suspend(0))] {
            assert_refused(refused, ErrorKind::WrongState, &["another runtime"]);
        }
        mutator.suspend(7)
    };
    let mut fiber = Fiber::new(&ours.mutator, body).unwrap();
    assert_eq!(fiber.resume(&ours.mutator, 0).unwrap(), Suspended(7));
}

#[test]
fn a_patchpoint_pins_only_the_stacks_that_it_is_under() {
    const IR: &str = r#"declare i64 @miss() "stackmap-miss"
define i64 @patchpoint() { %r = call anyregcc PATCHPOINT(i64 1, i32 32, ptr null, i32 0)  ret i64 %r }
define i64 @statepoint() MANAGED { %r = call i64 @miss() ID(2) BYTES(32)  ret i64 %r }"#;
    thread_local!(static FIBER: RefCell<Option<Fiber>> = const { RefCell::new(None) });
    let resume = |mutator: &Mutator| {
        let mut fiber = FIBER.take().unwrap();
        let state = fiber.resume(mutator, 0);
        FIBER.set(Some(fiber));
        state.map(|(Suspended(value) | Finished(value))| value)
    };
    let vm = Vm::new();
    let options =
        LoadOptions::new().on_miss(move |miss| match FIBER.with_borrow(Option::is_some) {
            true => resume(miss.mutator()),
            false => miss.mutator().suspend(5),
        });
    let code = vm.load(&Build::usual().toolkit(IR), &options);
    let start = |name| {
        let call = calling(code.function(name).unwrap());
        let may_pause = |mutator: &Mutator, _| {
            call(mutator, 0)?;
            Ok(mutator.stop_the_world(|_| ()).is_ok().into())
        };
        FIBER.set(Some(Fiber::new(&vm.mutator, may_pause).unwrap()));
    };
    let under_patchpoint = || vm.try_call(&code, "patchpoint", &[]);

    start("statepoint");
    assert_eq!([under_patchpoint(), resume(&vm.mutator)].map(Result::unwrap), [5, 1]);
    start("statepoint");
    assert_eq!([resume(&vm.mutator), under_patchpoint()].map(Result::unwrap), [5, 0]);
    start("patchpoint");
    assert_refused(under_patchpoint(), ErrorKind::MayNotCollect, &["suspend"]);
    FIBER.take();
}

#[test]
fn a_lazy_compiler_cannot_suspend() {
    let vm = Vm::new();
    let compile = |call: &Call<'_>| call.mutator().suspend(0).map(|_| Function::from_address(1));
    let stub = unsafe { vm.runtime.lazy_stub(&[], compile) }.unwrap();
    let call = calling(stub.function());
    assert_refused(on_fiber(&vm.mutator, |it| call(it, 0)), ErrorKind::WrongState, &["lazy stub"]);
}

fn can_free_code(vm: &Vm, object: &[u8]) -> bool {
    vm.load(object, &LoadOptions::new()).unload().is_ok()
}

const NOTHING: &str = "define void @nothing() { ret void }";

#[test]
fn a_dropped_fibers_stack_holds_back_no_code() {
    let vm = Vm::new();
    let mut fiber = Fiber::new(&vm.mutator, |mutator, _| mutator.suspend(0)).unwrap();
    fiber.resume(&vm.mutator, 0).unwrap();
    let _kept = fiber.stack().clone();
    drop(fiber);
    assert!(can_free_code(&vm, &Build::usual().toolkit(NOTHING)));
}

#[test]
fn dropping_a_fiber_waits_for_a_thread_that_is_walking_it() {
    const IR: &str = r#"declare void @yield() "stackmap-runtime"
define void @main() MANAGED { call void @yield()  ret void }"#;
    let vm = Vm::new();
    vm.runtime.define("yield", &[], |call| call.mutator().suspend(0)).unwrap();
    let code = vm.load(&Build::usual().toolkit(IR), &LoadOptions::new());
    let (call, was_unwound) = (calling(code.function("main").unwrap()), Rc::new(Cell::new(false)));
    let report = was_unwound.clone();
    let body = move |mutator: &Mutator, _| {
        let _guard = OnDrop(|| report.set(true));
        call(mutator, 0)
    };
    let mut fiber = Fiber::new(&vm.mutator, body).unwrap();
    fiber.resume(&vm.mutator, 0).unwrap();
    let (stack, runtime, walking) = (fiber.stack().clone(), &vm.runtime, Barrier::new(2));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            runtime.attach().unwrap().find_frame_of(&stack, |_| {
                walking.wait();
                std::thread::sleep(std::time::Duration::from_millis(20));
                Some(())
            })
        });
        walking.wait();
        drop(fiber);
    });
    assert!(was_unwound.get());
}

#[test]
fn a_forked_child_forgets_the_fibers_of_other_threads() {
    isolated(|| {
        let (vm, object) = (Vm::new(), Build::usual().toolkit(NOTHING));
        let (runtime, steps) = (vm.runtime.clone(), std::sync::Arc::new(Barrier::new(2)));
        let theirs = steps.clone();
        let wait_twice = move |mutator: &Mutator| {
            mutator.blocking(|| [theirs.wait(), theirs.wait()]);
            Ok(0)
        };
        let other = std::thread::spawn(move || on_fiber(&runtime.attach()?, wait_twice));
        steps.wait();
        assert_eq!(status_of_child(|| can_free_code(&vm, &object)), 0);
        steps.wait();
        other.join().unwrap().unwrap();
    });
}

#[test]
fn in_a_forked_child_a_fiber_that_was_being_walked_still_keeps_its_code() {
    const IR: &str = r#"declare void @yield() "stackmap-runtime"
define void @main() MANAGED { call void @yield()  ret void }"#;
    isolated(|| {
        let (vm, object) = (Vm::new(), Build::usual().toolkit(IR));
        vm.runtime.define("yield", &[], |call| call.mutator().suspend(0)).unwrap();
        let [first, second, unused] = [(); 3].map(|()| vm.load(&object, &LoadOptions::new()));
        let calls = [&first, &second].map(|code| calling(code.function("main").unwrap()));
        let body = |mutator: &Mutator, _| calls.into_iter().map(|call| call(mutator, 0)).sum();
        let mut fiber = Fiber::new(&vm.mutator, body).unwrap();
        fiber.resume(&vm.mutator, 0).unwrap();
        // This has the runtime note which code the fiber holds.
        drop(unused);
        let (stack, runtime, steps) = (fiber.stack().clone(), &vm.runtime, Barrier::new(2));
        let status = std::thread::scope(|scope| {
            let wait_twice = |_: &Frame<'_>| Some([steps.wait(), steps.wait()]);
            let stack = &stack;
            scope.spawn(move || runtime.attach().unwrap().find_frame_of(stack, wait_twice));
            steps.wait();
            let status = status_of_child(|| {
                fiber.resume(&vm.mutator, 0).unwrap();
                second.unload().is_err()
            });
            steps.wait();
            status
        });
        assert_eq!(status, 0);
    });
}

#[test]
fn the_process_may_exit_from_a_fiber() {
    thread_local!(static MUTATOR: Mutator = Runtime::new().unwrap().attach().unwrap());
    let output = output_of(|| _ = MUTATOR.with(|it| on_fiber(it, |_| std::process::exit(42))));
    assert_eq!(output.status.code(), Some(42));
}
