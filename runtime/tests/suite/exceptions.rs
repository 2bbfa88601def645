//! Throws, from everything that can throw to everything that can catch.

use std::sync::{Arc, Mutex};

use stackmap_runtime::ValueType::Reference;
use stackmap_runtime::{
    Call, Case, Code, DeoptReason, Error, ErrorKind, LoadOptions, Reply, Value,
};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, assert_refused, site, word_at};

const FLAGS: [&[&str]; 2] = [&[], &["--roots-in-registers", "--omit-frame-pointers", "--polls"]];

/// `catch` gives 1000 times what it kept, plus what was thrown. It holds values in every register
/// that calls preserve, and `between` overwrites them all.
const CATCH: &str = r#"
declare REF @allocate(i64, REF) "stackmap-runtime"
declare void @collect() "stackmap-runtime"
declare i64 @host(REF) "stackmap-runtime"
declare i64 @miss(REF) "stackmap-miss"
declare i64 @external(REF)
declare i64 @llvm.experimental.deoptimize.i64(...)
@noise = global i64 3

define i64 @thrower(REF %e) INLINING MANAGED {
  THROW
  ret i64 %r
}
define i64 @between(REF %e) INLINING MANAGED {
  HOLD
  %r = call i64 @thrower(REF %e)
  RELEASE
  ret i64 %r
}
define i64 @catch(i64 %x) CATCHES {
  %kept = call REF @allocate(i64 %x, REF null)
  %e = call REF @allocate(i64 7, REF null)
  store volatile i64 3, ptr @noise
  HOLD
  store volatile i64 1000, ptr @noise
  %r = invoke i64 @between(REF %e) to label %returned unwind label %caught
returned:
  ret i64 %r
caught:
  %thrown = LAND
  RELEASE
  call void @collect()
  %thousands = load i64, REF %kept
  %units = load i64, REF %thrown
  %scaled = mul i64 %thousands, 1000
  %sum = add i64 %scaled, %units
  %is_intact = icmp eq i64 %total12, 72
  %result = select i1 %is_intact, i64 %sum, i64 -1
  ret i64 %result
}"#;

fn catching(throw: &str, inlining: &str) -> String {
    let hold = String::from_iter((0..12).map(|n| {
        format!(
            "%i{n} = load volatile i64, ptr @noise\n %b{n} = load volatile i64, ptr @noise\n\
             %f{n} = uitofp i64 %b{n} to double\n call void asm sideeffect \"\", \"r\"(double %f{n})\n"
        )
    }));
    let mut release = String::from("%total0 = add i64 0, 0\n");
    release.extend((0..12).map(|n| {
        format!(
            "%g{n} = fptoui double %f{n} to i64\n %s{n} = add i64 %g{n}, %i{n}\n\
             %total{} = add i64 %total{n}, %s{n}\n",
            n + 1
        )
    }));
    release += "store volatile i64 %total12, ptr @noise";
    let ir = CATCH.replace("THROW", throw).replace("INLINING", inlining);
    ir.replace("HOLD", &hold).replace("RELEASE", &release)
}

/// Runs `catch` as every compiler builds it, with a thrower that `link` completes.
fn assert_caught(throw: &str, link: impl Fn(&Vm, &Heap) -> LoadOptions) {
    assert_caught_after(throw, link, |_| {});
}

fn assert_caught_after(
    throw: &str,
    link: impl Fn(&Vm, &Heap) -> LoadOptions,
    prepare: impl Fn(&Code),
) {
    for build in Build::all() {
        for (inlining, flags) in [("noinline", 0), ("noinline", 1), ("alwaysinline", 1)] {
            let vm = Vm::new();
            let heap = Heap::defined_in(&vm.runtime);
            let options = link(&vm, &heap);
            let code =
                vm.load(&build.toolkit_with(&catching(throw, inlining), FLAGS[flags]), &options);
            prepare(&code);
            let results = [5, 6].map(|x| vm.call(&code, "catch", &[x]));
            assert_eq!(results, [5007, 6007], "{build:?} {inlining} {flags}");
            assert_eq!(heap.state().stale_roots, 0);
        }
    }
}

/// Throws its argument, after moving it.
fn throw_moved(heap: &Heap) -> impl Fn(&Call<'_>) -> Reply + Send + Sync + use<> {
    let heap = heap.clone();
    move |call| {
        heap.collect(call.mutator()).unwrap();
        crate::lazy::clobber_registers();
        Reply::throw(call.argument(0))
    }
}

const COMPILED_THROW: &str = "call void @stackmap.throw(REF %e)\n %r = add i64 0, 0";
const THROWER: &str =
    "define i64 @throw(REF %e) MANAGED { call void @stackmap.throw(REF %e)  unreachable }";

#[test]
fn compiled_code_throws() {
    assert_caught(COMPILED_THROW, |_, _| LoadOptions::new());
}

#[test]
fn a_runtime_function_throws() {
    assert_caught("%r = call i64 @host(REF %e)", |vm, heap| {
        vm.runtime.define("host", &[Reference], throw_moved(heap)).unwrap();
        LoadOptions::new()
    });
}

#[test]
fn an_exception_is_a_root_until_its_handler_returns() {
    assert_caught("%r = call i64 @host(REF %e)", |vm, heap| {
        let heap = heap.clone();
        let host = move |call: &Call<'_>| {
            let error = call.mutator().exception(heap.allocate(7, 0));
            heap.collect(call.mutator())?;
            Err::<u64, _>(error)
        };
        vm.runtime.define("host", &[Reference], host).unwrap();
        LoadOptions::new()
    });
}

#[test]
fn a_miss_handler_throws() {
    assert_caught("%r = call i64 @miss(REF %e) ID(1) BYTES(32)", |_, heap| {
        let throw = throw_moved(heap);
        LoadOptions::new().on_miss(move |miss| throw(miss))
    });
}

#[test]
fn the_miss_handler_of_a_patchpoint_throws() {
    let site = r#"%r = call anyregcc PATCHPOINT(i64 1, i32 32, ptr null, i32 1, REF %e) "gc-leaf-function""#;
    assert_caught(site, |_, _| LoadOptions::new().on_miss(|miss| Reply::throw(miss.argument(0))));
}

#[test]
fn a_cached_call_throws() {
    let (object, callees) = (Build::usual().toolkit(THROWER), Mutex::new(Vec::new()));
    let link = |vm: &Vm, _: &Heap| {
        callees.lock().unwrap().push(vm.load(&object, &LoadOptions::new()));
        LoadOptions::new()
    };
    assert_caught_after("%r = call i64 @miss(REF %e) ID(1) BYTES(32)", link, |code| {
        let callee = callees.lock().unwrap().last().unwrap().function("throw").unwrap();
        for site in code.sites().into_iter().filter(|site| site.id() == 1) {
            let never = Case::new().when_field(0, 0, 8_u64).constant(0_u64);
            let always = Case::new().when_field(0, 0, 7_u64).call(&callee);
            unsafe { site.add(never).and(site.add(always)) }.unwrap();
        }
    });
}

#[test]
fn a_lazy_compiler_throws_and_then_what_it_compiled_does() {
    let (object, kept) = (Build::usual().toolkit(THROWER), Mutex::new(Vec::new()));
    assert_caught("%r = call i64 @external(REF %e)", |vm, heap| {
        let (callee, heap) = (vm.load(&object, &LoadOptions::new()), heap.clone());
        let has_tried = Mutex::new(false);
        let compile = move |call: &Call<'_>| {
            heap.collect(call.mutator())?;
            match std::mem::replace(&mut *has_tried.lock().unwrap(), true) {
                false => Err(call.mutator().exception(call.argument(0))),
                true => callee.function("throw"),
            }
        };
        let stub = unsafe { vm.runtime.lazy_stub(&[Reference], compile) }.unwrap();
        let options = LoadOptions::new().symbol("external", stub.address());
        kept.lock().unwrap().push(stub);
        options
    });
}

#[test]
fn a_deopt_handler_throws_from_the_frame_that_it_finished() {
    let guard = r#"%r = call i64 (...) @llvm.experimental.deoptimize.i64() [ "deopt"(REF %e) ]"#;
    for build in Build::all() {
        let vm = Vm::new();
        let heap = Heap::defined_in(&vm.runtime);
        let options = LoadOptions::new().on_deopt(move |deopt| {
            heap.collect(deopt.mutator()).unwrap();
            Reply::throw(deopt.values().bits(0))
        });
        let code = vm.load(&build.toolkit(&catching(guard, "noinline")), &options);
        assert_eq!(vm.call(&code, "catch", &[5]), 5007, "{build:?}");
    }
}

#[test]
fn a_throw_comes_out_of_the_call_and_can_be_thrown_on() {
    let object = Build::usual().toolkit(THROWER);
    assert_caught("%r = call i64 @host(REF %e)", |vm, heap| {
        let (inner, heap) = (vm.load(&object, &LoadOptions::new()), heap.clone());
        let host = move |call: &Call<'_>| {
            let result =
                unsafe { call.mutator().call(&inner.function("throw")?, &[call.argument(0)]) };
            let error = result.as_ref().unwrap_err();
            assert_eq!((error.kind(), error.thrown()), (ErrorKind::Thrown, Some(call.argument(0))));
            heap.collect(call.mutator())?;
            assert_eq!(error.thrown(), Some(call.argument(0)));
            result
        };
        vm.runtime.define("host", &[Reference], host).unwrap();
        LoadOptions::new()
    });
}

#[test]
fn an_error_or_a_panic_passes_every_landing_pad() {
    let vm = Vm::new();
    Heap::defined_in(&vm.runtime);
    let panics = Arc::new(Mutex::new(false));
    let chosen = panics.clone();
    let host = move |_: &Call<'_>| {
        let panics = *chosen.lock().unwrap();
        if panics { std::panic::resume_unwind(Box::new(9_u8)) } else { Err::<u64, _>("no") }
    };
    vm.runtime.define("host", &[Reference], host).unwrap();
    let object = Build::usual().toolkit(&catching("%r = call i64 @host(REF %e)", "noinline"));
    let code = vm.load(&object, &LoadOptions::new());
    assert_refused(vm.try_call(&code, "catch", &[5]), ErrorKind::Handler, &["no"]);
    *panics.lock().unwrap() = true;
    let call = std::panic::AssertUnwindSafe(|| vm.call(&code, "catch", &[5]));
    assert_eq!(std::panic::catch_unwind(call).unwrap_err().downcast_ref(), Some(&9_u8));
}

#[test]
fn a_cleanup_may_collect_and_catch_a_throw_of_its_own() {
    const IR: &str = r#"
declare REF @allocate(i64, REF) "stackmap-runtime"
define void @raise(i64 %x) noinline MANAGED {
  %e = call REF @allocate(i64 %x, REF null)
  call void @stackmap.throw(REF %e)
  unreachable
}
define void @finally(i64 %replaces) noinline CATCHES {
  invoke void @raise(i64 1) to label %never unwind label %cleanup
cleanup:
  %first = LAND
  invoke void @raise(i64 20) to label %never unwind label %caught
caught:
  %second = LAND
  %ones = load i64, REF %first
  %tens = load i64, REF %second
  %sum = add i64 %ones, %tens
  store i64 %sum, REF %first
  %is_replaced = trunc i64 %replaces to i1
  br i1 %is_replaced, label %replace, label %rethrow
replace:
  call void @raise(i64 300)
  unreachable
rethrow:
  resume REF %first
never:
  unreachable
}"#;
    for build in Build::all() {
        let vm = Vm::new();
        let heap = Heap::defined_in(&vm.runtime);
        let code = vm.load(&build.toolkit_with(IR, &["--verify-roots"]), &LoadOptions::new());
        let thrown = |replaces| vm.try_call(&code, "finally", &[replaces]).unwrap_err().thrown();
        assert_eq!([0, 1].map(|it| word_at(thrown(it).unwrap())), [21, 300], "{build:?}");
        assert_eq!(heap.state().stale_roots, 0);
    }
}

const SPECULATING: &str = r#"
declare i64 @host(REF) "stackmap-runtime"
define i64 @speculate(REF %o) noinline CATCHES {
  %r = invoke i64 @host(REF %o) ID(4) [ "deopt"(REF %o) ] to label %returned unwind label %caught
returned:
  ret i64 %r
caught:
  %thrown = LAND
  ret i64 -2
}"#;

#[test]
fn an_invalidated_frame_gets_the_throw_in_its_deopt_handler() {
    let kept = Mutex::new(Vec::new());
    let object = Build::usual().toolkit(SPECULATING);
    for catches in [false, true] {
        let link = |vm: &Vm, heap: &Heap| {
            let assumption = vm.runtime.assumption();
            let (for_host, for_deopt) = (heap.clone(), heap.clone());
            let options = LoadOptions::new().assume(&assumption).on_deopt(move |deopt| {
                assert_eq!((deopt.reason(), deopt.pending_result()), (DeoptReason::Throw, None));
                for_deopt.collect(deopt.mutator()).unwrap();
                let thrown = deopt.thrown().unwrap();
                assert_eq!(word_at(deopt.values().bits(0)), 7);
                if catches { (word_at(thrown) + 40).into() } else { Reply::throw(thrown) }
            });
            let host = move |_: &Call<'_>| {
                assumption.invalidate()?;
                Ok::<_, Error>(Reply::throw(for_host.allocate(2, 0)))
            };
            vm.runtime.define("host", &[Reference], host).unwrap();
            let code = vm.load(&object, &options);
            let options = LoadOptions::new().symbol("external", code.symbol("speculate").unwrap());
            kept.lock().unwrap().push(code);
            options
        };
        for build in Build::all() {
            let vm = Vm::new();
            let heap = Heap::defined_in(&vm.runtime);
            let options = link(&vm, &heap);
            let ir = catching("%r = call i64 @external(REF %e)", "noinline");
            let code = vm.load(&build.toolkit(&ir), &options);
            assert_eq!(vm.call(&code, "catch", &[5]), if catches { 42 } else { 5002 }, "{build:?}");
            assert_eq!(heap.state().stale_roots, 0);
        }
    }
}

#[test]
fn a_callee_that_throws_only_by_deoptimizing_keeps_its_callers_pad() {
    const IR: &str = r#"
declare void @stackmap.invalidation_point()
declare void @change() nounwind "stackmap-runtime"
define internal void @callee(REF %e) noinline MANAGED {
  call void @change()
  call void @stackmap.invalidation_point() [ "deopt"(REF %e) ]
  ret void
}
define i64 @catch(REF %e) CATCHES {
  invoke void @callee(REF %e) to label %returned unwind label %caught
returned:
  ret i64 0
caught:
  %thrown = LAND
  %value = load i64, REF %thrown
  ret i64 %value
}"#;
    let vm = Vm::new();
    let (heap, assumption) = (Heap::default(), vm.runtime.assumption());
    let options = LoadOptions::new().assume(&assumption);
    vm.runtime.define("change", &[], move |_| assumption.invalidate()).unwrap();
    let options = options.on_deopt(|deopt| Reply::throw(deopt.values().bits(0)));
    let code = vm.load(&Build::usual().toolkit(IR), &options);
    assert_eq!(vm.call(&code, "catch", &[heap.allocate(7, 0)]), 7);
}

#[test]
fn a_site_can_be_inside_a_try() {
    const IR: &str = r#"
declare i64 @miss(REF) "stackmap-miss"
define i64 @get(REF %o, i64 %kept) CATCHES {
  %r = invoke SITE to label %returned unwind label %caught
returned:
  ret i64 %r
caught:
  %thrown = LAND
  %value = load i64, REF %thrown
  %sum = add i64 %value, %kept
  ret i64 %sum
}"#;
    let sites = [
        "i64 @miss(REF %o) ID(1) BYTES(32)",
        r#"anyregcc PATCHPOINT(i64 1, i32 32, ptr null, i32 1, REF %o) "gc-leaf-function""#,
    ];
    for build in Build::all() {
        for call in sites {
            let (vm, heap) = (Vm::new(), Heap::default());
            let options = LoadOptions::new().on_miss(|miss| Reply::throw(miss.argument(0)));
            let code = vm.load(&build.toolkit(&IR.replace("SITE", call)), &options);
            let case = Case::new().when_field(0, 0, 1_u64).constant(Value::I64(9));
            unsafe { site(&code, 1).add(case) }.unwrap();
            let get = |value| vm.call(&code, "get", &[heap.allocate(value, 0), 100]);
            assert_eq!([1, 2].map(get), [9, 102], "{build:?} {call}");
        }
    }
}

#[test]
fn a_throw_allocates_nothing() {
    crate::support::process::isolated(|| {
        let (vm, heap) = (Vm::new(), Heap::default());
        vm.runtime.define("host", &[Reference], |call| Reply::throw(call.argument(0))).unwrap();
        let code =
            vm.load(&Build::usual().toolkit(SPECULATING), &LoadOptions::new().on_deopt(|_| ()));
        let (function, object) = (code.function("speculate").unwrap(), heap.allocate(1, 0));
        let throw = || unsafe { vm.mutator.call(&function, &[object]) }.unwrap() as i64;
        throw();
        let before = crate::support::process::allocations();
        assert_eq!((throw(), crate::support::process::allocations()), (-2, before));
    });
}
