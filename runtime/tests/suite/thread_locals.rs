//! Loaded code uses the host's thread-local variables.

use std::cell::Cell;

use stackmap_runtime::{Code, ErrorKind, Fiber, FiberState, Interrupter, LoadOptions};

use crate::support::{Build, Vm, address, assert_refused};

thread_local!(static PAIR: [Cell<u64>; 2] = const { [Cell::new(0), Cell::new(0)] });

const MODELS: [&str; 2] = ["thread_local", "thread_local(initialexec)"];

fn with_pair() -> LoadOptions {
    LoadOptions::new().thread_local("pair", PAIR.with(address) as usize)
}

fn own_pair() -> [u64; 2] {
    PAIR.with(|pair| pair.each_ref().map(Cell::get))
}

#[test]
fn each_thread_has_its_own_copy() {
    for model in MODELS {
        let ir = format!(
            "@pair = external {model} global [2 x i64]
             define i64 @bump(i64 %by) {{
               %at = getelementptr i64, ptr @pair, i64 1
               %old = load i64, ptr %at  %new = add i64 %old, %by  store i64 %new, ptr %at  ret i64 %new
             }}"
        );
        for object in [Build::usual().toolkit(&ir), Build::usual().stock(&ir)] {
            let vm = Vm::new();
            let (code, runtime) = (vm.load(&object, &with_pair()), &vm.runtime);
            PAIR.with(|pair| pair[1].set(100));
            let elsewhere = || (Vm::on(runtime).call(&code, "bump", &[5]), own_pair());
            let other = std::thread::scope(|scope| scope.spawn(elsewhere).join().unwrap());
            assert_eq!(
                (other, vm.call(&code, "bump", &[1]), own_pair()),
                ((5, [0, 5]), 101, [0, 101])
            );
        }
    }
}

/// Starts `f(0)` in a fiber, which suspends once and ends on another thread. Gives both threads' pairs.
fn run_on_two_threads(vm: &Vm, code: &Code) -> [[u64; 2]; 2] {
    struct Moving(Fiber);
    unsafe impl Send for Moving {}

    PAIR.with(|pair| pair.iter().for_each(|it| it.set(0)));
    let (f, runtime) = (code.function("f").unwrap(), &vm.runtime);
    let mut moving =
        Moving(Fiber::new(&vm.mutator, move |it, _| unsafe { it.call(&f, &[0]) }).unwrap());
    assert_eq!(moving.0.resume(&vm.mutator, 0).unwrap(), FiberState::Suspended(0));
    let finish = move || {
        let (mutator, mut moving) = (runtime.attach().unwrap(), moving);
        unsafe { moving.0.move_to(&mutator) };
        moving.0.resume(&mutator, 0).map(|_| own_pair()).unwrap()
    };
    let other = vm.mutator.blocking(|| std::thread::scope(|scope| scope.spawn(finish).join()));
    [own_pair(), other.unwrap()]
}

#[test]
fn no_address_is_kept_across_a_poll_that_the_compiler_placed() {
    extern "C" fn request() {
        INTERRUPTER.take().inspect(|it| it.request());
    }
    thread_local!(static INTERRUPTER: Cell<Option<Interrupter>> = const { Cell::new(None) });
    // The pointer goes round the loop, and the poll is in a leaf that is inlined.
    let ir = r#"@pair = external MODEL global [2 x i64]
        declare void @request() "gc-leaf-function"
        define internal void @spin(i64 %n) alwaysinline "gc-leaf-function" {
        entry:
          br label %again
        again:
          %left = phi i64 [ %n, %entry ], [ %fewer, %again ]
          call void @request()
          %fewer = sub i64 %left, 1
          %is_done = icmp slt i64 %fewer, -9
          br i1 %is_done, label %done, label %again, !llvm.loop !0
        done:
          ret void
        }
        define i64 @f(i64 %zero) MANAGED {
        entry:
          br label %again
        again:
          %at = phi ptr [ @pair, %entry ], [ %next, %again ]
          %index = phi i64 [ %zero, %entry ], [ %more, %again ]
          %more = add i64 %index, 1
          store volatile i64 5, ptr %at
          call void @spin(i64 %zero)
          store volatile i64 %more, ptr %at
          %next = getelementptr inbounds i64, ptr %at, i64 1
          %is_done = icmp eq i64 %more, 2
          br i1 %is_done, label %done, label %again
        done:
          ret i64 0
        }
        !0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}"#;
    for (build, model) in Build::all().into_iter().flat_map(|it| MODELS.map(|model| (it, model))) {
        let vm = Vm::new();
        let interrupter = vm.mutator.interrupter(|mutator| mutator.suspend(0).map(drop));
        INTERRUPTER.set(Some(interrupter.clone()));
        let object = build.toolkit_with(&ir.replace("MODEL", model), &["--polls"]);
        let code = vm.load(&object, &with_pair().symbol("request", request as *const () as usize));
        assert_eq!(run_on_two_threads(&vm, &code), [[5, 0], [1, 2]], "{build:?} {model}");
    }
}

#[test]
fn no_address_is_kept_while_a_fiber_changes_threads() {
    for (build, model) in Build::all().into_iter().flat_map(|it| MODELS.map(|model| (it, model))) {
        let ir = format!(
            r#"@pair = external {model} global [2 x i64]
            declare void @yield() "stackmap-runtime"
            declare ptr @llvm.threadlocal.address.p0(ptr)
            define i64 @f(i64 %index) MANAGED {{
              %pair = call ptr @llvm.threadlocal.address.p0(ptr @pair)
              %first = getelementptr i64, ptr %pair, i64 %index
              store i64 1, ptr %first
              store i64 2, ptr getelementptr (i64, ptr @pair, i64 1)
              call void @yield()
              store i64 3, ptr %first
              store i64 4, ptr getelementptr (i64, ptr @pair, i64 1)
              ret i64 0
            }}"#
        );
        let vm = Vm::new();
        vm.runtime.define("yield", &[], |call| call.mutator().suspend(0)).unwrap();
        let code = vm.load(&build.toolkit(&ir), &with_pair());
        assert_eq!(run_on_two_threads(&vm, &code), [[1, 2], [3, 4]], "{build:?} {model}");
    }
}

#[test]
fn a_variable_that_is_missing_or_is_not_thread_local_is_refused() {
    static SHARED: u64 = 0;
    let ir = "@pair = external thread_local global i64\ndefine ptr @f() { ret ptr @pair }";
    let (vm, object) = (Vm::new(), Build::usual().toolkit(ir));
    let as_a_symbol = LoadOptions::new().symbol("pair", PAIR.with(address) as usize);
    assert_refused(
        vm.try_load(&object, &as_a_symbol),
        ErrorKind::Symbol,
        &["`LoadOptions::thread_local`"],
    );
    let as_a_global = Build::usual().toolkit(&ir.replace("thread_local ", ""));
    assert_refused(vm.try_load(&as_a_global, &with_pair()), ErrorKind::Symbol, &["declare it"]);
    let shared = LoadOptions::new().thread_local("pair", address(&SHARED) as usize);
    assert_refused(
        vm.try_load(&object, &shared),
        ErrorKind::Symbol,
        &["not that of one of this thread's"],
    );
}

#[test]
fn a_linked_librarys_variable_is_accepted() {
    let ir = "@number = external thread_local global i32\ndefine ptr @f() { ret ptr @number }";
    let (vm, errno) = (Vm::new(), || unsafe { libc::__errno_location() }.addr());
    let code =
        vm.load(&Build::usual().toolkit(ir), &LoadOptions::new().thread_local("number", errno()));
    let runtime = &vm.runtime;
    let elsewhere = || assert_eq!(Vm::on(runtime).call(&code, "f", &[]), errno() as u64);
    std::thread::scope(|scope| scope.spawn(elsewhere).join().unwrap());
}
