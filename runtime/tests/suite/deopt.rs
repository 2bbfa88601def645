//! Assumptions and deoptimization, beyond what the generated programs cover.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use stackmap_runtime::ValueType::{F64, I64, Reference};
use stackmap_runtime::{DeoptReason, ErrorKind, LoadOptions, SiteDescription, Value};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, address, assert_refused, site, wait_until, word_at};

const GUARDED: &str = r#"
declare i64 @llvm.experimental.deoptimize.i64(...)
define i64 @halve(i64 %x) noinline MANAGED {
  %is_odd = trunc i64 %x to i1
  br i1 %is_odd, label %fail, label %even
even:
  %half = lshr i64 %x, 1
  ret i64 %half
fail:
  call void asm sideeffect "", "CLOBBERS"()  "gc-leaf-function"
  %r = call i64 (...) @llvm.experimental.deoptimize.i64() ID(5) [ "deopt"(i64 %x, double 2.5) ]
  ret i64 %r
}"#;

fn guarded() -> String {
    let saved = if cfg!(target_arch = "x86_64") {
        Vec::from_iter(["rbx", "r12", "r13", "r14", "r15"].map(String::from))
    } else {
        Vec::from_iter((19..29).map(|n| format!("x{n}")).chain((8..16).map(|n| format!("d{n}"))))
    };
    let overwrite = saved.iter().map(|register| match &register[..1] {
        "r" => format!("movq $$-1, %{register};"),
        "x" => format!("mov {register}, #-1;"),
        _ => format!("movi {register}, #0;"),
    });
    let clobbers =
        Vec::from_iter(saved.iter().map(|register| format!("~{{{register}}}"))).join(",");
    GUARDED.replace(
        r#""", "CLOBBERS""#,
        &format!(r#""{}", "{clobbers}""#, String::from_iter(overwrite)),
    )
}

fn on_guard() -> LoadOptions {
    LoadOptions::new().describe(|_| Some(SiteDescription::guard(&[I64, F64]))).on_deopt(|deopt| {
        assert_eq!((deopt.reason(), deopt.site_id()), (DeoptReason::Guard, 5));
        assert_eq!(deopt.values().get(1), Some(Value::F64(2.5)));
        crate::lazy::clobber_registers();
        3 * deopt.values().bits(0) + 1
    })
}

#[test]
fn a_failed_guard_is_counted_and_its_result_goes_to_the_caller() {
    let vm = Vm::new();
    for build in Build::all() {
        for object in [build.toolkit(&guarded()), build.stock(&guarded())] {
            let code = vm.load(&object, &on_guard());
            assert_eq!([6, 3, 10, 5].map(|x| vm.call(&code, "halve", &[x])), [3, 10, 5, 16]);
            assert_eq!(site(&code, 5).count(), 2);
            assert_refused(
                vm.try_load(
                    &object,
                    &LoadOptions::new().describe(|_| Some(SiteDescription::guard(&[I64, F64]))),
                ),
                ErrorKind::BadSite,
                &["on_deopt"],
            );
        }
    }
}

#[test]
fn the_callers_saved_registers_survive_a_deoptimization() {
    let ty = |at: usize| if at < 14 { "i64" } else { "double" };
    let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..24).map(line));
    let loads = each(&|at| {
        format!(
            "%a{at} = getelementptr i64, ptr %from, i64 {at}\n%v{at} = load volatile {}, ptr %a{at}\n",
            ty(at)
        )
    });
    let stores = each(&|at| {
        format!(
            "%b{at} = getelementptr i64, ptr %to, i64 {at}\nstore volatile {} %v{at}, ptr %b{at}\n",
            ty(at)
        )
    });
    let ir = format!(
        "{}\ndefine i64 @caller(ptr %from, ptr %to) MANAGED {{\n{loads} %r = call i64 @halve(i64 7)\n{stores} ret i64 %r\n}}",
        guarded()
    );
    let (vm, from): (_, [u64; 24]) = (Vm::new(), std::array::from_fn(|at| 1000 + at as u64));
    for build in Build::all() {
        for flags in [&[][..], &["--omit-frame-pointers"]] {
            let (code, mut to) = (vm.load(&build.toolkit_with(&ir, flags), &on_guard()), [0; 24]);
            let result = vm.call(
                &code,
                "caller",
                &[address(&from), (&raw mut to).expose_provenance() as u64],
            );
            assert_eq!((result, to), (22, from));
        }
    }
}

/// Sums `depth` times the object's value and a global that it takes to be 1.
const RECURSIVE: &str = r#"
declare i64 @bottom() "stackmap-runtime"
declare void @stackmap.invalidation_point()
define i64 @descend(REF %o, i64 %depth) noinline "sign-return-address"="all" MANAGED {
  %is_bottom = icmp eq i64 %depth, 0
  br i1 %is_bottom, label %last, label %deeper
last:
  %zero = call i64 @bottom()
  ret i64 %zero
deeper:
  %less = sub i64 %depth, 1
  %below = call i64 @descend(REF %o, i64 %less) PROTECTION
  %value = load i64, REF %o
  %sum = add i64 %below, %value
  ret i64 %sum
}"#;

#[test]
fn a_thousand_frames_on_each_of_two_threads_deoptimize() {
    let protections = [
        r#"[ "deopt"(REF %o) ]"#,
        "\n call void @stackmap.invalidation_point() [ \"deopt\"(REF %o, i64 %below) ]",
    ];
    for build in Build::all() {
        for protection in protections {
            let (vm, heap) = (Vm::new(), Heap::default());
            let (assumption, global) = (vm.runtime.assumption(), Arc::new(AtomicU64::new(1)));
            let (arrived, for_bottom) = (AtomicU64::new(0), (assumption.clone(), global.clone()));
            let bottom = vm.runtime.define("bottom", &[], move |call| {
                let (assumption, global) = &for_bottom;
                if arrived.fetch_add(1, Relaxed) == 1 {
                    assumption.invalidate().unwrap();
                    global.store(10, Relaxed);
                }
                call.mutator().blocking(|| wait_until(|| global.load(Relaxed) == 10));
                0_u64
            });
            bottom.unwrap();
            let (collector, deopts) = (heap.clone(), AtomicU64::new(0));
            let options = LoadOptions::new().assume(&assumption).on_deopt(move |deopt| {
                if deopts.fetch_add(1, Relaxed) % 100 == 0 {
                    collector.collect(deopt.mutator()).unwrap();
                }
                let below = deopt.pending_result().or(deopt.values().get(1)).unwrap().bits();
                below + word_at(deopt.values().bits(0)) * global.load(Relaxed)
            });
            let object = build.toolkit(&RECURSIVE.replace("PROTECTION", protection));
            let (code, runtime) = (vm.load(&object, &options), &vm.runtime);
            let descend = || Vm::on(runtime).call(&code, "descend", &[heap.allocate(3, 0), 1000]);
            let results = vm.mutator.blocking(|| {
                std::thread::scope(|scope| {
                    [(); 2].map(|()| scope.spawn(descend)).map(|thread| thread.join().unwrap())
                })
            });
            assert_eq!(results, [30_000; 2], "{build:?} {protection}");
            assert_eq!((code.is_valid(), runtime.status().modules), (false, 0));
            assert_refused(code.function("descend"), ErrorKind::Invalidated, &[]);
            assert_refused(
                vm.try_load(&object, &options),
                ErrorKind::Invalidated,
                &["compile it again"],
            );
        }
    }
}

#[test]
fn a_running_loop_leaves_when_another_thread_invalidates_it() {
    let ir = r#"
declare void @stackmap.poll()
declare void @stackmap.invalidation_point()
define i64 @forever(ptr %turns) MANAGED {
entry:
  br label %again
again:
  %n = phi i64 [ 1, %entry ], [ %next, %again ]
  store atomic i64 %n, ptr %turns monotonic, align 8
  call void @stackmap.poll()
  call void @stackmap.invalidation_point() [ "deopt"(i64 %n) ]
  %next = add i64 %n, 1
  br label %again
}"#;
    for build in Build::all() {
        let (vm, turns) = (Vm::new(), AtomicU64::new(0));
        let assumption = vm.runtime.assumption();
        let options =
            LoadOptions::new().assume(&assumption).on_deopt(|deopt| deopt.values().bits(0));
        let code = vm.load(&build.toolkit(ir), &options);
        std::thread::scope(|scope| {
            let invalidator = scope.spawn(|| {
                wait_until(|| turns.load(Relaxed) > 1000);
                assumption.invalidate().unwrap();
                turns.load(Relaxed)
            });
            let last = vm.call(&code, "forever", &[address(&turns)]);
            assert_eq!(last, invalidator.join().unwrap());
        });
    }
}

#[test]
fn a_stock_stackmaps_shadow_is_untouched_until_it_is_invalidated() {
    let ir = "declare void @change()
define i64 @scaled(i64 %x) uwtable {
  call void @change()
  call STACKMAP(i64 1, i32 8, i64 %x)
  %y = mul i64 %x, 1234567
  %z = xor i64 %y, 99
  ret i64 %z
}";
    for build in Build::all() {
        let (vm, calls) = (Vm::new(), AtomicU64::new(0));
        let assumption = vm.runtime.assumption();
        let changed = assumption.clone();
        let change = move |_: &stackmap_runtime::Call<'_>| {
            if calls.fetch_add(1, Relaxed) == 1 { changed.invalidate() } else { Ok(()) }
        };
        vm.runtime.define("change", &[], change).unwrap();
        let options = LoadOptions::new()
            .assume(&assumption)
            .describe(|_| Some(SiteDescription::invalidation_point(8, &[I64])))
            .on_deopt(|deopt| deopt.values().bits(0) + 1);
        let object = build.stock(ir);
        let code = vm.load(&object, &options);
        let shadow = site(&code, 1).machine_code().unwrap();
        assert!(object.windows(8).any(|bytes| bytes == shadow));
        assert_eq!([(); 2].map(|()| vm.call(&code, "scaled", &[2])), [(2 * 1234567) ^ 99, 3]);
    }
}

#[test]
fn a_shadow_that_is_not_provably_safe_is_refused() {
    let over_a_return = "declare void @work()
define void @victim() MANAGED {
  call STACKMAP(i64 1, i32 16)
  call void @work() BYTES(12) ID(2)
  ret void
}";
    let too_short = "define void @victim() uwtable {\n call STACKMAP(i64 1, i32 0)\n ret void\n}";
    let past_the_end = r#"define i64 @victim(i64 %x) uwtable {
  call STACKMAP(i64 1, i32 24)
  fence syncscope("singlethread") seq_cst
  call void asm sideeffect "", ""()
  call void asm sideeffect "", ""()
  ret i64 %x
}"#;
    let mut cases = vec![(too_short, 0, "a call needs")];
    cases.push(if cfg!(target_arch = "x86_64") {
        (over_a_return, 16, "overlaps")
    } else {
        (past_the_end, 24, "end of the function")
    });
    for (ir, bytes, reason) in cases {
        let options = on_guard().describe(move |id| {
            Some(if id == 1 {
                SiteDescription::invalidation_point(bytes, &[])
            } else {
                SiteDescription::statepoint(12)
            })
        });
        let result = Vm::new().try_load(&Build::usual().stock(ir), &options);
        assert_refused(result, ErrorKind::BadSite, &["site 1", "`victim`", reason]);
    }
}

#[test]
fn code_is_invalidated_with_the_code_that_it_is_linked_to() {
    let caller = "declare i64 @halve(i64)
define i64 @caller(i64 %x) MANAGED {\n %r = call i64 @halve(i64 %x)\n ret i64 %r\n}";
    let (vm, build) = (Vm::new(), Build::usual());
    let assumption = vm.runtime.assumption();
    let callee = vm.load(&build.toolkit(&guarded()), &on_guard().assume(&assumption));
    let linked = LoadOptions::new().symbol("halve", callee.symbol("halve").unwrap());
    let caller = vm.load(&build.toolkit(caller), &linked);
    drop(callee);
    assert_eq!((vm.call(&caller, "caller", &[8]), vm.runtime.status().modules), (4, 2));
    assumption.invalidate().unwrap();
    assert_eq!((caller.is_valid(), vm.runtime.status().modules), (false, 0));
}

#[test]
fn a_handler_can_let_go_of_its_references_and_not_its_callers() {
    let ir = r#"declare i64 @llvm.experimental.deoptimize.i64(...)
        declare i64 @interpret(REF) "stackmap-runtime"
        define i64 @by_deopt(REF %o) noinline MANAGED {
          %r = call i64 (...) @llvm.experimental.deoptimize.i64() [ "deopt"(REF %o) ]  ret i64 %r
        }
        define i64 @by_call(REF %o) noinline MANAGED { %r = call i64 @interpret(REF %o)  ret i64 %r }
        define i64 @outer(REF %kept, i1 %deoptimizes) MANAGED {
          %given = call REF @allocate(i64 0, REF null)
          %inner = select i1 %deoptimizes, ptr @by_deopt, ptr @by_call
          %live = call i64 %inner(REF %given)
          %own = load i64, REF %kept  %sum = add i64 %own, %live  ret i64 %sum
        }
        declare REF @allocate(i64, REF) "stackmap-runtime""#;
    for (build, releases) in Build::all().into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let vm = Vm::new();
        let heap = Heap::defined_in(&vm.runtime);
        let for_count = heap.clone();
        let count_live = move |mutator: &stackmap_runtime::Mutator| {
            for_count.collect(mutator).map(|()| for_count.state().live_objects() as u64)
        };
        let for_call = count_live.clone();
        let interpret = vm.runtime.define("interpret", &[Reference], move |call| {
            releases.then(|| unsafe { call.release_arguments() });
            for_call(call.mutator())
        });
        interpret.unwrap();
        let options = LoadOptions::new().on_deopt(move |deopt| {
            releases.then(|| unsafe { deopt.release_values() });
            count_live(deopt.mutator())
        });
        let code = vm.load(&build.toolkit(ir), &options);
        let results = [0, 1].map(|how| vm.call(&code, "outer", &[heap.allocate(70, 0), how]));
        assert_eq!(results, [if releases { 71 } else { 72 }; 2], "{build:?}");
    }
}

#[test]
fn an_argument_that_its_site_preserves_is_not_released() {
    let ir = r#"define i64 @f(REF %o) MANAGED {
          call preserve_allcc PATCHPOINT_VOID(i64 1, i32 32, ptr null, i32 1, REF %o) "gc-leaf-function"
          %value = load i64, REF %o  ret i64 %value
        }"#;
    let vm = Vm::new();
    let target = vm.runtime.define("target", &[Reference], |call| {
        unsafe { call.release_arguments() };
        assert_ne!(call.argument(0), 0);
    });
    let target = target.unwrap();
    let options = LoadOptions::new().on_miss(move |_| stackmap_runtime::Reply::forward(&target));
    let code = vm.load(&Build::usual().toolkit(ir), &options);
    assert_eq!(vm.call(&code, "f", &[address(&7_u64)]), 7);
}
