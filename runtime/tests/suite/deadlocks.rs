//! Any operation, from any callback or thread, works or gets an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, OnceLock};
use std::thread::{scope, spawn};

use stackmap_runtime::{Call, Error, ErrorKind, Function, LazyStub, LoadOptions, Runtime};

use crate::support::heap::Heap;
use crate::support::{Build, OnDrop, Vm, assert_refused, site, wait_until, within_a_minute};

const ONE: &str = "define i64 @f() { ret i64 1 }";
const PATCHPOINT: &str = "define i64 @get() {
  %y = call anyregcc PATCHPOINT(i64 1, i32 40, ptr null, i32 0)
  ret i64 %y
}";

#[test]
fn a_handlers_destructor_runs_after_the_pause_that_freed_it() {
    let (vm, table) = (Vm::new(), Arc::new(Mutex::new(0)));
    let (runtime, for_destructor) = (vm.runtime.clone(), table.clone());
    let unregister =
        OnDrop(move || runtime.attach().unwrap().blocking(|| *for_destructor.lock().unwrap() += 1));
    let assumption = vm.runtime.assumption();
    let options = LoadOptions::new().assume(&assumption).on_miss(move |_| _ = &unregister);
    let _code = vm.load(&Build::usual().toolkit(ONE), &options);
    drop(options);
    let (runtime, holding) = (&vm.runtime, Barrier::new(2));
    within_a_minute(|| {
        scope(|scope| {
            scope.spawn(|| {
                let (mutator, _held) = (runtime.attach().unwrap(), table.lock());
                holding.wait();
                while assumption.is_valid() {
                    mutator.poll();
                }
            });
            holding.wait();
            assumption.invalidate().unwrap();
        });
    });
    assert_eq!(*table.lock().unwrap(), 1);
}

/// Calls a function that drops its own code, whose handler has `destructor`, and returns an object.
/// Gives that, and where the object is by then.
fn return_past(vm: &Vm, heap: &Heap, destructor: impl Fn() + Send + Sync + 'static) -> (u64, u64) {
    const IR: &str = r#"declare void @drop_code() "stackmap-runtime"
define REF @f(REF %object) MANAGED { call void @drop_code()  ret REF %object }"#;
    let (owner, guard) = (Arc::new(Mutex::new(None)), OnDrop(destructor));
    let for_handler = owner.clone();
    vm.runtime.define("drop_code", &[], move |_| drop(for_handler.lock().unwrap().take())).unwrap();
    let code =
        vm.load(&Build::usual().toolkit(IR), &LoadOptions::new().on_miss(move |_| _ = &guard));
    let function = code.function("f").unwrap();
    *owner.lock().unwrap() = Some(code);
    let handle = heap.keep(heap.allocate(42, 0));
    let result = unsafe { vm.mutator.call(&function, &[heap.kept(handle)]) }.unwrap();
    (result, heap.kept(handle))
}

#[test]
fn a_destructor_cannot_move_the_result_of_the_call_that_runs_it() {
    let (vm, heap, outcome) = (Vm::new(), Heap::default(), Arc::new(Mutex::new(None)));
    let (runtime, its_heap, its_outcome) = (vm.runtime.clone(), heap.clone(), outcome.clone());
    let collect =
        move || *its_outcome.lock().unwrap() = Some(its_heap.collect(&runtime.attach().unwrap()));
    let (result, object) = return_past(&vm, &heap, collect);
    assert_eq!(result, object);
    let outcome = outcome.lock().unwrap().take().unwrap();
    assert_refused(outcome, ErrorKind::WrongState, &["as a call returns"]);
}

#[test]
fn among_other_threads_a_destructor_waits_until_the_result_has_been_given() {
    let (vm, heap, steps) = (Vm::new(), Heap::default(), Barrier::new(2));
    let (runtime, its_heap) = (vm.runtime.clone(), heap.clone());
    let collect = move || its_heap.collect(&runtime.attach().unwrap()).unwrap();
    let runtime = &vm.runtime;
    let (result, object) = scope(|scope| {
        scope.spawn(|| runtime.attach().unwrap().blocking(|| [steps.wait(), steps.wait()]));
        steps.wait();
        let returned = return_past(&vm, &heap, collect);
        vm.mutator.stop_the_world(|_| ()).unwrap();
        steps.wait();
        returned
    });
    assert_eq!((result, heap.state().collections), (object, 1));
}

#[test]
fn unloading_waits_for_a_destructor_that_another_thread_runs() {
    let (vm, object) = (Vm::new(), Build::usual().toolkit(PATCHPOINT));
    for _ in 0..300 {
        let has_run = Arc::new(AtomicBool::new(false));
        let report = has_run.clone();
        let guard = OnDrop(move || {
            std::thread::sleep(std::time::Duration::from_micros(200));
            report.store(true, SeqCst);
        });
        let code = vm.load(&object, &LoadOptions::new().on_miss(move |_| _ = &guard));
        let has_begun = AtomicBool::new(false);
        scope(|scope| {
            scope.spawn(|| {
                while !code.sites().is_empty() {
                    has_begun.store(true, SeqCst);
                }
            });
            wait_until(|| has_begun.load(SeqCst));
            code.unload().unwrap();
            assert!(has_run.load(SeqCst));
        });
    }
}

#[test]
fn a_collectors_worker_invalidates_and_unloads_within_the_pause() {
    const IR: &str = r#"declare void @collect() "stackmap-runtime"
define i64 @f() MANAGED { call void @collect() [ "deopt"() ]  ret i64 0 }"#;
    let vm = Vm::new();
    let (assumption, other) =
        (vm.runtime.assumption(), vm.load(&Build::usual().toolkit(ONE), &LoadOptions::new()));
    let options = LoadOptions::new().assume(&assumption).on_deopt(|_| 7_u64);
    let collect = move |call: &Call<'_>| {
        let work = || assumption.invalidate().and_then(|()| other.unload());
        call.mutator().stop_the_world(|_| scope(|scope| scope.spawn(work).join().unwrap()))?
    };
    vm.runtime.define("collect", &[], collect).unwrap();
    let code = vm.load(&Build::usual().toolkit(IR), &options);
    assert_eq!(within_a_minute(|| vm.call(&code, "f", &[])), 7);
}

#[test]
fn a_refused_invalidation_leaves_the_assumption_valid() {
    let vm = Vm::new();
    let assumption = vm.runtime.assumption();
    let inner = assumption.clone();
    let options =
        LoadOptions::new().assume(&assumption).on_miss(move |_| inner.invalidate().is_err());
    let code = vm.load(&Build::usual().toolkit(PATCHPOINT), &options);
    assert_eq!(vm.call(&code, "get", &[]), 1);
    assert!(assumption.is_valid() && code.is_valid());
    assumption.invalidate().unwrap();
    assert!(!assumption.is_valid() && !code.is_valid());
}

#[test]
fn a_thread_that_exits_with_a_leaked_handle_holds_up_nothing() {
    thread_local!(static LAST_WORDS: Mutex<Option<Box<dyn Send>>> = const { Mutex::new(None) });
    let vm = Vm::new();
    let (runtime, threads_seen) = (vm.runtime.clone(), Arc::new(AtomicU64::new(0)));
    let seen = threads_seen.clone();
    let leak = move || {
        std::mem::forget(runtime.attach());
        // It is still attached while the VM's own destructors run.
        let count = OnDrop(move || seen.store(runtime.status().threads as u64, SeqCst));
        LAST_WORDS.with(|slot| *slot.lock().unwrap() = Some(Box::new(count)));
    };
    spawn(leak).join().unwrap();
    assert_eq!((threads_seen.load(SeqCst), vm.runtime.status().threads), (2, 1));
    within_a_minute(|| vm.mutator.stop_the_world(|_| ())).unwrap();
}

#[test]
fn threads_that_share_runtimes_each_stop_a_different_one() {
    let runtimes = [(); 3].map(|()| Runtime::new().unwrap());
    let (together, is_stopped) = (Barrier::new(3), [const { AtomicBool::new(false) }; 3]);
    let collect = |own: usize| {
        let mutators = runtimes.each_ref().map(|runtime| runtime.attach().unwrap());
        together.wait();
        for round in 0..30 {
            let chosen = (own + round / 10) % 3;
            let pause = mutators[chosen].stop_the_world(|_| {
                is_stopped[chosen].store(true, SeqCst);
                std::thread::yield_now();
                is_stopped[chosen].store(false, SeqCst);
            });
            pause.unwrap();
            assert!(is_stopped.iter().all(|it| !it.load(SeqCst)), "it ran during a pause");
            mutators.iter().for_each(|mutator| mutator.poll());
        }
    };
    within_a_minute(|| scope(|scope| (0..3).for_each(|own| _ = scope.spawn(move || collect(own)))));
}

#[test]
fn two_pauses_that_each_need_the_other_do_not_both_go_ahead() {
    let (runtimes, together) = ([(); 2].map(|()| Runtime::new().unwrap()), Barrier::new(2));
    let object = Build::usual().toolkit(PATCHPOINT);
    // Each is at a patchpoint of one runtime, so cannot stop for it, and stops the other.
    let collect = |own: usize| {
        let (vm, _other) = (Vm::on(&runtimes[own]), runtimes[1 - own].attach().unwrap());
        let other = runtimes[1 - own].clone();
        let together = unsafe { &*std::ptr::from_ref(&together) };
        let options = LoadOptions::new().on_miss(move |_| {
            together.wait();
            other.attach()?.stop_the_world(|_| 1_u64)
        });
        vm.try_call(&vm.load(&object, &options), "get", &[])
    };
    let results = within_a_minute(|| {
        scope(|scope| {
            [0, 1].map(|own| scope.spawn(move || collect(own))).map(|it| it.join().unwrap())
        })
    });
    let refused = results.into_iter().find(Result::is_err).unwrap();
    assert_refused(refused, ErrorKind::WrongState, &["another runtime"]);
}

#[test]
fn runtimes_nest_on_one_thread() {
    const IR: &str = r#"declare i64 @other(i64) "stackmap-runtime"
define i64 @f(i64 %n) MANAGED { %r = call i64 @other(i64 %n)  %s = add i64 %r, 1  ret i64 %s }"#;
    let vms = [Vm::new(), Vm::new()];
    let entries = Arc::new([OnceLock::<(Runtime, Function)>::new(), OnceLock::new()]);
    let codes = [0, 1].map(|own| {
        let inner = Arc::downgrade(&entries);
        let other = move |call: &Call<'_>| {
            let (runtime, function) = inner.upgrade().unwrap()[1 - own].get().unwrap().clone();
            if call.argument(0) > 0 {
                return unsafe { runtime.attach()?.call(&function, &[call.argument(0) - 1]) };
            }
            let mut frames = 0;
            let inner_pause = |_: &mut stackmap_runtime::World<'_>| {
                runtime.attach()?.stop_the_world(|world| world.for_each_frame(|_| frames += 100))?
            };
            call.mutator().stop_the_world(inner_pause)??;
            Ok(frames)
        };
        vms[own].runtime.define("other", &[stackmap_runtime::ValueType::I64], other).unwrap();
        let code = vms[own].load(&Build::usual().toolkit(IR), &LoadOptions::new());
        entries[own].set((vms[own].runtime.clone(), code.function("f").unwrap())).unwrap();
        code
    });
    assert_eq!(within_a_minute(|| vms[0].call(&codes[0], "f", &[5])), 306);
}

#[test]
fn compilers_that_call_each_others_stubs_get_an_error() {
    let (runtime, together) = (Runtime::new().unwrap(), Arc::new(Barrier::new(2)));
    let done = runtime.define("done", &[], |_| 1_u64).unwrap();
    let functions = Arc::new(OnceLock::<[Function; 2]>::new());
    let stubs: [LazyStub; 2] = [0, 1].map(|own| {
        let (functions, together, done, is_first) =
            (functions.clone(), together.clone(), done.clone(), AtomicBool::new(true));
        let compile = move |call: &Call<'_>| {
            if is_first.swap(false, SeqCst) {
                call.mutator().blocking(|| together.wait());
                unsafe { call.mutator().call(&functions.get().unwrap()[1 - own], &[]) }?;
            }
            Ok::<_, Error>(done.clone())
        };
        unsafe { runtime.lazy_stub(&[], compile) }.unwrap()
    });
    let functions = functions.get_or_init(|| stubs.each_ref().map(LazyStub::function));
    let call = |function| unsafe { runtime.attach().unwrap().call(function, &[]) };
    let mut results = within_a_minute(|| {
        scope(|scope| {
            functions
                .each_ref()
                .map(|it| scope.spawn(move || call(it)))
                .map(|it| it.join().unwrap())
        })
    });
    results.sort_by_key(Result::is_err);
    let [finished, refused] = results;
    assert_eq!(finished.unwrap(), 1);
    assert_refused(refused, ErrorKind::WrongState, &["each called the other"]);
}

#[test]
fn a_panic_in_a_pause_lets_every_thread_go_on() {
    let vm = Vm::new();
    let (runtime, polls, stop) = (&vm.runtime, AtomicU64::new(0), AtomicBool::new(false));
    let one = runtime.define("one", &[], |_| 1_u64).unwrap();
    within_a_minute(|| {
        scope(|scope| {
            scope.spawn(|| {
                let mutator = runtime.attach().unwrap();
                while !stop.load(SeqCst) {
                    mutator.poll();
                    polls.fetch_add(1, SeqCst);
                }
            });
            let panicking_pause = || {
                let pause = || {
                    vm.mutator.stop_the_world(|world| {
                        let _roots = world.root_set();
                        std::panic::resume_unwind(Box::new(()))
                    })
                };
                assert!(catch_unwind(AssertUnwindSafe(pause)).is_err());
            };
            panicking_pause();
            vm.mutator.blocking(panicking_pause);
            let before = polls.load(SeqCst);
            wait_until(|| polls.load(SeqCst) > before);
            assert_eq!(unsafe { vm.mutator.call(&one, &[]) }.unwrap(), 1);
            vm.mutator.stop_the_world(|_| ()).unwrap();
            stop.store(true, SeqCst);
        });
    });
}

thread_local!(static IN_LEAF: std::cell::Cell<Option<Box<dyn FnOnce()>>> = const { std::cell::Cell::new(None) });

extern "C" fn leaf() {
    IN_LEAF.take().unwrap()();
}

/// Tries everything, and gives the names of the operations that were refused.
fn refusals(runtime: &Runtime, object: &[u8]) -> String {
    let (vm, assumption) = (Vm::on(runtime), runtime.assumption());
    let options = LoadOptions::new().assume(&assumption).on_miss(|_| 1_u64);
    let [code, unloaded, dropped] = [(); 3].map(|()| vm.load(object, &options));
    let stub = unsafe { runtime.lazy_stub(&[], |_| Err("never")) }.unwrap();
    unsafe { stub.set_target(&code.function("get").unwrap()) }.unwrap();
    unsafe { site(&code, 1).add(stackmap_runtime::Case::new().constant(1_u64).depends_on(1)) }
        .unwrap();
    runtime.clear_caches(1);
    runtime.define(&format!("{:p}{}", &stub, fastrand::u64(..)), &[], |_| ()).unwrap();
    vm.mutator.blocking(|| vm.mutator.poll());
    drop((stub, dropped));
    let results = [
        ("call", vm.try_call(&code, "get", &[]).map(drop)),
        ("walk", vm.mutator.for_each_frame(|_| ())),
        ("pause", vm.mutator.stop_the_world(|_| ())),
        ("unload", unloaded.unload()),
        ("invalidate", assumption.invalidate()),
    ];
    Vec::from_iter(results.iter().filter(|(_, result)| result.is_err()).map(|(name, _)| *name))
        .join(" ")
}

#[test]
fn every_operation_from_every_callback_works_or_is_refused() {
    const IR: &str = r#"declare void @leaf() "gc-leaf-function"
declare void @function() "stackmap-runtime"
define i64 @in_leaf() MANAGED { call void @leaf()  ret i64 0 }
define i64 @in_function() MANAGED { call void @function()  ret i64 0 }"#;
    let (vm, object) = (Vm::new(), Build::usual().toolkit(PATCHPOINT));
    let (runtime, found) = (vm.runtime.clone(), Arc::new(Mutex::new(Vec::new())));
    let (for_notes, for_tries) = (found.clone(), object.clone());
    let note = Arc::new(move |place: &str| {
        let refused = refusals(&runtime, &for_tries);
        for_notes.lock().unwrap().push(format!("{place}: {refused}"));
    });
    let (in_function, in_miss, in_leaf, in_destructor) =
        (note.clone(), note.clone(), note.clone(), note.clone());
    let function = move |call: &Call<'_>| {
        in_function("function");
        call.mutator().blocking(|| in_function("blocking"));
        call.mutator().for_each_frame(|_| in_function("backtrace"))?;
        call.mutator().stop_the_world(|world| {
            in_function("pause");
            world.for_each_frame(|_| in_function("frames of a pause"))
        })?
    };
    vm.runtime.define("function", &[], function).unwrap();
    let code = vm.load(
        &Build::usual().toolkit(IR),
        &LoadOptions::new().symbol("leaf", leaf as extern "C" fn() as usize),
    );
    let destructor = OnDrop(move || in_destructor("destructor"));
    let patchpoint = vm.load(
        &object,
        &LoadOptions::new().on_miss(move |_| {
            let _ = &destructor;
            in_miss("patchpoint");
            0_u64
        }),
    );
    IN_LEAF.set(Some(Box::new(move || in_leaf("leaf"))));
    within_a_minute(|| {
        vm.call(&code, "in_function", &[]);
        vm.call(&code, "in_leaf", &[]);
        vm.call(&patchpoint, "get", &[]);
        vm.mutator.stop_the_world(|_| drop(patchpoint)).unwrap();
    });
    let expected = [
        "function: ",
        "blocking: ",
        "backtrace: call walk pause invalidate",
        "pause: call walk pause",
        "frames of a pause: call walk pause invalidate",
        "leaf: call walk pause unload invalidate",
        "patchpoint: pause invalidate",
        "destructor: ",
    ];
    assert_eq!(*found.lock().unwrap(), expected);
}

#[test]
fn pauses_that_nest_in_opposite_orders_end() {
    let (runtimes, together) = ([(); 2].map(|()| Runtime::new().unwrap()), Barrier::new(2));
    let nest = |outer: usize| {
        let mutators = runtimes.each_ref().map(|runtime| runtime.attach().unwrap());
        together.wait();
        let once =
            |_| mutators[outer].stop_the_world(|_| mutators[1 - outer].stop_the_world(|_| ()))?;
        let results = Vec::from_iter((0..20).map(once));
        for result in results.into_iter().filter(Result::is_err) {
            assert_refused(result, ErrorKind::WrongState, &["another runtime"]);
        }
    };
    within_a_minute(|| scope(|scope| [0, 1].map(|outer| _ = scope.spawn(move || nest(outer)))));
}

#[test]
fn a_thread_invalidates_in_a_runtime_that_the_holder_of_its_own_pause_polls() {
    let ([first, second], together) = ([(); 2].map(|()| Runtime::new().unwrap()), Barrier::new(2));
    let object = Build::usual().toolkit(ONE);
    let is_done = AtomicBool::new(false);
    within_a_minute(|| {
        scope(|scope| {
            scope.spawn(|| {
                let mutators = [first.attach().unwrap(), second.attach().unwrap()];
                together.wait();
                while !is_done.load(SeqCst) {
                    let _ = mutators[0].stop_the_world(|_| mutators[1].poll());
                    mutators[1].poll();
                }
            });
            let mutator = first.attach().unwrap();
            together.wait();
            for _ in 0..20 {
                let code = unsafe { second.load(&object, &LoadOptions::new()) }.unwrap();
                assert!(code.invalidate().is_err() || !code.is_valid());
                mutator.poll();
            }
            is_done.store(true, SeqCst);
        });
    });
}
