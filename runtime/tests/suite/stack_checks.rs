//! Runaway recursion becomes an exception.

use std::hint::black_box;

use stackmap_runtime::{Call, Code, ErrorKind, Fiber, FiberState, LoadOptions, Mutator, Reply};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, assert_refused};

const IR: &str = r#"
define i64 @recurse(i64 %left) noinline MANAGED {
  %is_last = icmp eq i64 %left, 0
  br i1 %is_last, label %last, label %more
last:
  ret i64 0
more:
  %less = sub i64 %left, 1
  %r = call i64 @recurse(i64 %less)
  ret i64 %r
}
define i64 @try(i64 %depth) CATCHES {
  %r = invoke i64 @recurse(i64 %depth) to label %returned unwind label %caught
returned:
  ret i64 %r
caught:
  %thrown = LAND
  %value = load i64, REF %thrown
  ret i64 %value
}"#;

fn load(vm: &Vm, build: Build, options: &LoadOptions) -> Code {
    vm.load(&build.toolkit_with(IR, &["--stack-checks"]), options)
}

/// A handler that takes stack, collects, and throws 7.
fn throwing() -> LoadOptions {
    let heap = Heap::default();
    LoadOptions::new().on_stack_overflow(move |call: &Call<'_>| {
        black_box(&mut [0_u8; 8 << 10]);
        heap.collect(call.mutator()).unwrap();
        Reply::throw(heap.allocate(7, 0))
    })
}

#[test]
fn an_overflow_is_caught_again_and_again_on_a_thread_and_on_a_fiber() {
    for build in Build::all() {
        let vm = Vm::new();
        let code = load(&vm, build, &throwing());
        let function = code.function("try").unwrap();
        let attempts = move |mutator: &Mutator| {
            [u64::MAX, 100, u64::MAX]
                .map(|depth| unsafe { mutator.call(&function, &[depth]) }.unwrap())
        };
        let on_fiber = attempts.clone();
        let body = move |mutator: &Mutator, _| {
            assert_eq!(on_fiber(mutator), [7, 0, 7]);
            Ok(1)
        };
        let mut fiber = Fiber::new(&vm.mutator, body).unwrap();
        assert_eq!(fiber.resume(&vm.mutator, 0).unwrap(), FiberState::Finished(1));
        assert_eq!(attempts(&vm.mutator), [7, 0, 7], "{build:?}");

        let (runtime, small) =
            (vm.runtime.clone(), std::thread::Builder::new().stack_size(256 << 10));
        let other = small.spawn(move || attempts(&runtime.attach().unwrap())).unwrap();
        assert_eq!(vm.mutator.blocking(|| other.join()).unwrap(), [7, 0, 7]);
    }
}

#[test]
fn without_a_handler_an_overflow_is_an_error() {
    let vm = Vm::new();
    let code = load(&vm, Build::usual(), &LoadOptions::new());
    assert_refused(vm.try_call(&code, "try", &[u64::MAX]), ErrorKind::StackOverflow, &["recurse"]);
    assert_eq!(vm.call(&code, "try", &[100]), 0);
}

#[test]
fn a_handler_may_run_managed_code_but_not_without_end() {
    for (depth, is_caught) in [(10, true), (u64::MAX, false)] {
        let (vm, heap) = (Vm::new(), Heap::default());
        let helper = load(&vm, Build::usual(), &throwing());
        let options = LoadOptions::new().on_stack_overflow(move |call: &Call<'_>| {
            unsafe { call.mutator().call(&helper.function("recurse")?, &[depth]) }?;
            Ok::<_, stackmap_runtime::Error>(Reply::throw(heap.allocate(8, 0)))
        });
        let code = load(&vm, Build::usual(), &options);
        match vm.try_call(&code, "try", &[u64::MAX]) {
            result if is_caught => assert_eq!(result.unwrap(), 8),
            result => assert_refused(result, ErrorKind::StackOverflow, &[]),
        }
    }
}

#[test]
fn the_smallest_fiber_has_room_for_the_runtimes_own_frames() {
    let (vm, heap) = (Vm::new(), Heap::default());
    let options = LoadOptions::new().on_stack_overflow(move |call: &Call<'_>| {
        heap.collect(call.mutator()).map(|()| Reply::throw(heap.allocate(7, 0)))
    });
    let code = load(&vm, Build::usual(), &options);
    let function = code.function("try").unwrap();
    let body = move |mutator: &Mutator, _| unsafe { mutator.call(&function, &[u64::MAX]) };
    let mut fiber = Fiber::with_stack_size(&vm.mutator, 128 << 10, body).unwrap();
    assert_eq!(fiber.resume(&vm.mutator, 0).unwrap(), FiberState::Finished(7));
}
