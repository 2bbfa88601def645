//! Stacks that are suspended, and everything that can happen to them meanwhile.

use std::cell::Cell;
use std::os::unix::process::ExitStatusExt;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corosensei::stack::{DefaultStack, Stack as _};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use stackmap_runtime::FiberState::{Finished, Suspended};
use stackmap_runtime::ValueType::I64;
use stackmap_runtime::{Assumption, Code, ErrorKind, Fiber, Frame, LoadOptions, Mutator, Reply};

use crate::support::heap::Heap;
use crate::support::process::{IS_EMULATED, isolated, output_of};
use crate::support::{Build, OnDrop, Vm, assert_refused, word_at};

/// `outer` gives the value of its object, plus what it is resumed with. Or 1000 more, if that is thrown.
const IR: &str = r#"
declare i64 @yield(i64) "stackmap-runtime"
define i64 @inner(REF %o) noinline MANAGED {
  %given = call i64 @yield(i64 1) ID(1) [ "deopt"(REF %o) ]
  %value = load i64, REF %o
  %sum = add i64 %value, %given
  ret i64 %sum
}
define i64 @outer(REF %o) CATCHES {
  %r = invoke i64 @inner(REF %o) ID(2) to label %returned unwind label %caught
returned:
  ret i64 %r
caught:
  %thrown = LAND
  %given = load i64, REF %thrown
  %value = load i64, REF %o
  %sum = add i64 %value, %given
  %marked = add i64 %sum, 1000
  ret i64 %marked
}"#;

/// What deoptimizing adds to the result.
const DEOPTIMIZED: u64 = 1 << 32;

struct Setting {
    vm: Vm,
    heap: Heap,
    assumption: Assumption,
    code: Code,
}

impl Setting {
    fn new() -> Self {
        Self::built_by(Build::usual(), &[])
    }

    fn built_by(build: Build, flags: &[&str]) -> Self {
        let vm = Vm::new();
        vm.runtime
            .define("yield", &[I64], |call| call.mutator().suspend(call.argument(0)))
            .unwrap();
        Self::around(vm, &build.toolkit_with(IR, flags))
    }

    fn around(vm: Vm, object: &[u8]) -> Self {
        let assumption = vm.runtime.assumption();
        let options =
            LoadOptions::new().assume(&assumption).on_deopt(|deopt| match deopt.thrown() {
                Some(thrown) => Reply::throw(thrown),
                None => {
                    let given = deopt.pending_result().unwrap().bits();
                    (DEOPTIMIZED + word_at(deopt.values().bits(0)) + given).into()
                }
            });
        let code = vm.load(object, &options);
        Self { vm, heap: Heap::default(), assumption, code }
    }

    /// A fiber that is suspended in `inner`, and that the collector can reach.
    fn suspended(&self, value: u64) -> Fiber {
        let outer = self.code.function("outer").unwrap();
        let body = move |mutator: &Mutator, object| unsafe { mutator.call(&outer, &[object]) };
        let mut fiber = Fiber::new(&self.vm.mutator, body).unwrap();
        assert_eq!(
            fiber.resume(&self.vm.mutator, self.heap.allocate(value, 0)).unwrap(),
            Suspended(1)
        );
        self.heap.state().stacks.push(fiber.stack().clone());
        fiber
    }

    fn collect(&self) {
        self.heap.collect(&self.vm.mutator).unwrap();
        assert_eq!(self.heap.state().stale_roots, 0);
    }
}

#[test]
fn a_suspended_fiber_is_walked_moved_and_resumed() {
    for build in Build::all() {
        for flags in [&[][..], &["--roots-in-registers", "--omit-frame-pointers"]] {
            let it = Setting::built_by(build, flags);
            let (mutator, mut fiber) = (&it.vm.mutator, it.suspended(40));
            let mut names = Vec::new();
            let note = |frame: &Frame<'_>| {
                names.push(frame.function_name().unwrap().to_owned());
                None::<()>
            };
            mutator.find_frame_of(fiber.stack(), note).unwrap();
            assert_eq!(names, ["inner", "outer"]);
            assert!(fiber.stack().has_run_since_scan());
            it.collect();
            it.collect();
            assert!(!fiber.stack().has_run_since_scan());
            assert_eq!(fiber.resume(mutator, 2).unwrap(), Finished(42), "{build:?}");
            assert_refused(fiber.resume(mutator, 0), ErrorKind::WrongState, &["finished"]);
        }
    }
}

#[test]
fn a_suspended_fibers_references_are_not_roots() {
    let it = Setting::new();
    let fiber = it.suspended(40);
    it.heap.state().stacks.clear();
    it.collect();
    assert_eq!(it.heap.state().live_objects(), 0);
    drop(fiber);
    it.collect();
}

#[test]
fn a_fiber_is_thrown_into_before_and_after_an_invalidation() {
    let it = Setting::new();
    for (mut fiber, is_stale) in [(it.suspended(40), false), (it.suspended(40), true)] {
        if is_stale {
            it.assumption.invalidate().unwrap();
        }
        let error = it.vm.mutator.exception(it.heap.allocate(2, 0));
        it.collect();
        assert_eq!(fiber.resume_with_error(&it.vm.mutator, error).unwrap(), Finished(1042));
    }
}

#[test]
fn twenty_thousand_fibers_survive_collections_and_an_invalidation() {
    isolated(|| {
        let it = Setting::new();
        // An emulator's own mappings count against the limit too.
        let count = if *IS_EMULATED { 2_000 } else { 20_000 };
        let mut fibers = Vec::from_iter((0..count).map(|value| (value, it.suspended(value))));
        it.collect();
        for (value, mut fiber) in fibers.drain(..100) {
            assert_eq!(fiber.resume(&it.vm.mutator, 5).unwrap(), Finished(value + 5));
        }
        it.assumption.invalidate().unwrap();
        it.collect();
        it.collect();
        assert_eq!(it.heap.state().live_objects(), fibers.len());
        for (value, mut fiber) in fibers {
            assert_eq!(fiber.resume(&it.vm.mutator, 5).unwrap(), Finished(DEOPTIMIZED + value + 5));
        }
    });
}

#[test]
fn past_the_systems_limit_a_fiber_is_refused() {
    isolated(|| {
        let vm = Vm::new();
        // More address space than any system gives, whatever its limit on mappings.
        let make = || Fiber::with_stack_size(&vm.mutator, 1 << 33, |_, value| Ok(value));
        let mut fibers = Vec::with_capacity(1 << 16);
        let refusal = loop {
            match make() {
                Ok(fiber) => fibers.push(fiber),
                refusal => break refusal,
            }
        };
        assert_refused(refusal, ErrorKind::OutOfMemory, &["fiber's stack", "vm.max_map_count"]);
        fibers.clear();
        let mut fiber = Fiber::new(&vm.mutator, |_, value| Ok(value)).unwrap();
        assert_eq!(fiber.resume(&vm.mutator, 3).unwrap(), Finished(3));
    });
}

#[test]
fn code_stays_while_a_suspended_stack_holds_it() {
    let it = Setting::new();
    let [mut resumed, dropped] = [40, 50].map(|value| it.suspended(value));
    it.collect();
    let Setting { vm, code, heap, .. } = it;
    drop(code);
    for _ in 0..3 {
        heap.collect(&vm.mutator).unwrap();
    }
    assert!(
        matches!(resumed.resume(&vm.mutator, 2).unwrap(), Finished(sum) if sum % DEOPTIMIZED == 42)
    );
    heap.collect(&vm.mutator).unwrap();
    let held = vm.runtime.status().code_bytes;
    heap.state().stacks.clear();
    drop((resumed, dropped));
    heap.collect(&vm.mutator).unwrap();
    assert!(vm.runtime.status().code_bytes < held);
}

#[test]
fn dropping_a_fiber_runs_its_native_destructors_and_no_landing_pad() {
    let it = Setting::new();
    for in_pause in [false, true] {
        let (outer, seen) = (it.code.function("outer").unwrap(), Rc::new(Cell::new(None)));
        let report = seen.clone();
        let body = move |mutator: &Mutator, object| {
            let result = unsafe { mutator.call(&outer, &[object]) };
            let _guard = OnDrop(|| report.set(result.as_ref().err().map(|error| error.kind())));
            mutator.suspend(0)
        };
        let mut fiber = Fiber::new(&it.vm.mutator, body).unwrap();
        fiber.resume(&it.vm.mutator, it.heap.allocate(1, 0)).unwrap();
        match in_pause {
            true => it.vm.mutator.stop_the_world(|_| drop(fiber)).unwrap(),
            false => drop(fiber),
        }
        assert_eq!(seen.get(), Some(ErrorKind::Cancelled));
    }
}

#[test]
fn the_stacks_that_wait_for_a_running_fiber_are_roots() {
    let vm = Vm::new();
    let heap = Heap::default();
    let for_yield = heap.clone();
    let nest = move |call: &stackmap_runtime::Call<'_>| {
        let heap = for_yield.clone();
        let body = move |mutator: &Mutator, _| {
            heap.collect(mutator)?;
            let found = mutator.find_frame(|frame| frame.site_id())?;
            Ok(found.unwrap())
        };
        let Finished(id) = Fiber::new(call.mutator(), body)?.resume(call.mutator(), 0)? else {
            panic!()
        };
        Ok::<_, stackmap_runtime::Error>(id)
    };
    vm.runtime.define("yield", &[I64], nest).unwrap();
    let it = Setting::around(vm, &Build::usual().toolkit(IR));
    assert_eq!(it.vm.call(&it.code, "outer", &[heap.allocate(40, 0)]), 41);
    assert_eq!(heap.state().stale_roots, 0);
}

#[test]
fn a_fiber_moves_to_another_thread() {
    struct Moving(Fiber);
    unsafe impl Send for Moving {}

    let it = Setting::new();
    let (moving, runtime, heap) = (Moving(it.suspended(40)), &it.vm.runtime, &it.heap);
    let finish = move || {
        let (mutator, mut moving) = (runtime.attach().unwrap(), moving);
        assert_refused(moving.0.resume(&mutator, 2), ErrorKind::WrongState, &["another thread"]);
        unsafe { moving.0.move_to(&mutator) };
        heap.collect(&mutator).unwrap();
        moving.0.resume(&mutator, 2).unwrap()
    };
    let state = it.vm.mutator.blocking(|| std::thread::scope(|scope| scope.spawn(finish).join()));
    assert_eq!(state.unwrap(), Finished(42));
    it.collect();
}

#[test]
fn a_panic_comes_out_of_resume() {
    let vm = Vm::new();
    let mut fiber =
        Fiber::new(&vm.mutator, |_, _| std::panic::resume_unwind(Box::new(()))).unwrap();
    let resume = std::panic::AssertUnwindSafe(|| fiber.resume(&vm.mutator, 0));
    assert!(std::panic::catch_unwind(resume).is_err() && fiber.is_finished());
    assert_refused(vm.mutator.suspend(0), ErrorKind::WrongState, &["not running a fiber"]);
}

#[test]
fn a_fiber_cannot_suspend_where_its_roots_are_unknown() {
    const PATCHPOINT_IR: &str = "define i64 @site() {
  %r = call anyregcc PATCHPOINT(i64 1, i32 32, ptr null, i32 0)
  ret i64 %r
}";
    let vm = Vm::new();
    let options = LoadOptions::new().on_miss(|miss| miss.mutator().suspend(0));
    let code = vm.load(&Build::usual().toolkit(PATCHPOINT_IR), &options);
    let body = move |mutator: &Mutator, _| {
        assert_refused(
            mutator.blocking(|| mutator.suspend(0)),
            ErrorKind::WrongState,
            &["blocking"],
        );
        assert_refused(
            mutator.stop_the_world(|_| mutator.suspend(0))?,
            ErrorKind::WrongState,
            &["world stopped"],
        );
        unsafe { mutator.call(&code.function("site")?, &[]) }
    };
    let ended = Fiber::new(&vm.mutator, body).unwrap().resume(&vm.mutator, 0);
    assert_refused(ended, ErrorKind::MayNotCollect, &["suspend"]);
}

/// A VM that switches by itself, and is suspended in `inner`.
fn own_coroutine(
    before_start: impl FnOnce(&Setting, &DefaultStack),
) -> (Setting, Coroutine<u64, (), u64>) {
    let (vm, yielder) = (Vm::new(), Arc::new(AtomicU64::new(0)));
    let for_yield = yielder.clone();
    let switch = move |_: &stackmap_runtime::Call<'_>| {
        let yielder =
            std::ptr::with_exposed_provenance::<Yielder<u64, ()>>(for_yield.load(Relaxed) as usize);
        unsafe { &*yielder }.suspend(())
    };
    vm.runtime.define("yield", &[I64], switch).unwrap();
    let it = Setting::around(vm, &Build::usual().toolkit(IR));
    let (memory, mutator) = (DefaultStack::new(1 << 20).unwrap(), it.vm.mutator.clone());
    before_start(&it, &memory);
    let outer = it.code.function("outer").unwrap();
    let mut coroutine = Coroutine::with_stack(memory, move |its: &Yielder<u64, ()>, object| {
        yielder.store(crate::support::address(its), Relaxed);
        unsafe { mutator.call(&outer, &[object]) }.unwrap()
    });
    assert_eq!(coroutine.resume(it.heap.allocate(40, 0)), CoroutineResult::Yield(()));
    (it, coroutine)
}

#[test]
fn a_vm_switches_by_itself() {
    let (it, mut coroutine) = own_coroutine(|it, memory| {
        let stack = Arc::new(it.vm.runtime.stack(memory.limit().get()..memory.base().get()));
        unsafe { it.vm.mutator.enter_stack(&stack) }.unwrap();
        assert_refused(
            unsafe { it.vm.mutator.enter_stack(&stack) },
            ErrorKind::WrongState,
            &["not suspended"],
        );
        it.heap.state().stacks.push(stack);
    });
    let (mutator, stack) = (&it.vm.mutator, it.heap.state().stacks[0].clone());
    unsafe { mutator.leave_stack() }.unwrap();
    assert_refused(unsafe { mutator.leave_stack() }, ErrorKind::WrongState, &["its own stack"]);
    it.assumption.invalidate().unwrap();
    it.collect();
    unsafe { mutator.enter_stack(&stack) }.unwrap();
    assert_eq!(coroutine.resume(2), CoroutineResult::Return(DEOPTIMIZED + 42));
    unsafe { mutator.leave_stack() }.unwrap();
}

#[test]
fn an_untold_switch_loses_no_root_while_frames_nest() {
    let (it, mut coroutine) = own_coroutine(|_, _| {});
    it.collect();
    assert_eq!(coroutine.resume(2), CoroutineResult::Return(42));
}

#[test]
fn an_untold_switch_that_would_lose_roots_ends_the_process() {
    let output = output_of(|| {
        let vm = Vm::new();
        let switch = |call: &stackmap_runtime::Call<'_>| {
            let mutator = call.mutator().clone();
            let mut coroutine = Coroutine::<(), (), ()>::new(move |yielder, ()| {
                let yielder = crate::support::address(yielder);
                let nested = NESTED.take().unwrap();
                unsafe { mutator.call(&nested, &[yielder]) }.unwrap();
            });
            coroutine.resume(());
            std::mem::forget(coroutine);
        };
        thread_local!(static NESTED: Cell<Option<stackmap_runtime::Function>> = const { Cell::new(None) });
        let suspend = |call: &stackmap_runtime::Call<'_>| {
            let yielder =
                std::ptr::with_exposed_provenance::<Yielder<(), ()>>(call.argument(0) as usize);
            unsafe { &*yielder }.suspend(());
        };
        NESTED.set(Some(vm.runtime.define("suspend", &[I64], suspend).unwrap()));
        let switch = vm.runtime.define("switch", &[], switch).unwrap();
        unsafe { vm.mutator.call(&switch, &[]) }.unwrap();
    });
    assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    assert!(String::from_utf8_lossy(&output.stderr).contains("switched stacks without telling"));
}
