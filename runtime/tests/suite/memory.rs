//! Memory stays flat, and running out of it is an error that the runtime survives.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use stackmap_runtime::{Case, Error, ErrorKind, Function, LoadOptions, Options, Runtime};

use crate::caches::IR;
use crate::support::process::{heap_bytes, isolated};
use crate::support::{Build, Vm, address, site, word_at};

#[test]
fn a_million_repatches_leave_memory_flat() {
    isolated(|| {
        let vm = Vm::new();
        let code = vm.load(&Build::usual().toolkit(IR), &LoadOptions::new().on_miss(|_| 0_u64));
        let (site, stop, runtime) = (site(&code, 2), AtomicBool::new(false), &vm.runtime);
        let repatch = |times: u64| {
            let mut most = (0, 0);
            for shape in 0..times {
                // The site is too small for this, so every case takes a stub.
                let case = Case::new().when_field(0, 0, shape << 32).constant(shape);
                if shape % 3 == 2 { site.reset() } else { unsafe { site.add(case) }.map(drop) }
                    .unwrap();
                most = (most.0.max(runtime.status().code_bytes), most.1.max(heap_bytes()));
                vm.mutator.poll();
            }
            most
        };
        // Larger constants take an instruction more on AArch64.
        let (warm, later) = (repatch(99), repatch(900_000));
        assert!(later.0 <= warm.0 + 16 && later.1 <= warm.1 + 128, "{later:?} against {warm:?}");

        // Another thread delays reuse, by as long as it is kept off its processor.
        let busy = std::thread::scope(|scope| {
            scope.spawn(|| {
                let vm = Vm::on(runtime);
                while !stop.load(Relaxed) {
                    vm.call(&code, "get_small", &[address(&0_u64)]);
                    vm.mutator.poll();
                }
            });
            let most = repatch(100_002);
            stop.store(true, Relaxed);
            most
        });
        assert!(busy.0 < warm.0 + (1 << 20), "{busy:?} against {warm:?}");
        site.reset().unwrap();
        assert_eq!(repatch(99).0, warm.0);
    });
}

#[test]
fn ten_thousand_invalidated_modules_leave_memory_flat() {
    let ir = r#"
declare i64 @change() "stackmap-runtime"
define i64 @f() MANAGED {
  call i64 @change() [ "deopt"() ]
  ret i64 0
}"#;
    isolated(|| {
        let (vm, object) = (Vm::new(), Build::usual().toolkit(ir));
        let current = std::sync::Arc::new(std::sync::Mutex::new(vm.runtime.assumption()));
        let changed = current.clone();
        let change = vm
            .runtime
            .define("change", &[], move |_| changed.lock().unwrap().invalidate().map(|()| 5_u64));
        change.unwrap();
        let cycles = |count| {
            for _ in 0..count {
                let assumption = vm.runtime.assumption();
                let options = LoadOptions::new()
                    .assume(&assumption)
                    .on_deopt(|deopt| deopt.pending_result().unwrap());
                *current.lock().unwrap() = assumption;
                assert_eq!(vm.call(&vm.load(&object, &options), "f", &[]), 5);
            }
            (vm.runtime.status().code_bytes, heap_bytes())
        };
        assert_eq!(cycles(100), cycles(10_000));
    });
}

/// Uses everything that takes code memory. Each step may fail, but only for want of memory.
fn failures_under(options: Options, object: &[u8]) -> Vec<&'static str> {
    let mut failures = Vec::new();
    let mut note = |step, error: Option<&Error>| {
        assert!(error.is_none_or(|error| error.kind() == ErrorKind::OutOfMemory), "{error:?}");
        failures.extend(error.map(|_| step));
    };
    let runtime = Runtime::with_options(options);
    note("runtime", runtime.as_ref().err());
    let Ok(vm) = runtime.as_ref().map(Vm::on) else { return failures };
    let before = vm.runtime.status().code_bytes;
    let code = vm.try_load(object, &LoadOptions::new().on_miss(|miss| word_at(miss.argument(0))));
    note("load", code.as_ref().err());
    let Ok(code) = code else {
        // Where the code was out of reach of every poll word, the one that was made for it stays.
        const POLL_WORD: usize = 128;
        assert!([before, before + POLL_WORD].contains(&vm.runtime.status().code_bytes));
        return failures;
    };
    note("define", vm.runtime.define("f", &[], |_| ()).err().as_ref());
    let stub = unsafe { vm.runtime.lazy_stub(&[], |_| Ok::<_, Error>(Function::from_address(0))) };
    note("lazy stub", stub.as_ref().err());
    let site = site(&code, 2);
    let check = || {
        (0..8).for_each(|shape| assert_eq!(vm.call(&code, "get_small", &[address(&shape)]), shape))
    };
    for shape in 0..7_u64 {
        let before = (site.state(), site.machine_code());
        let added = unsafe {
            site.add(Case::new().when_field(0, 0, shape).constant(shape).depends_on(shape))
        };
        note("case", added.as_ref().err());
        assert!(added.is_ok() || before == (site.state(), site.machine_code()));
        check();
    }
    vm.runtime.clear_caches(0);
    check();
    site.reset().unwrap();
    check();
    failures
}

#[test]
fn each_allocation_of_code_memory_can_fail() {
    let object = Build::usual().toolkit_with(IR, &["--polls"]);
    for data_only in [false, true] {
        // Blocks are multiples of 16 bytes, so these limits make each one fail in turn.
        let attempts = (0..).step_by(16).map(|limit| {
            failures_under(Options::new().code_limit(limit).data_only_patching(data_only), &object)
        });
        let failed = Vec::from_iter(attempts.take_while(|failures| !failures.is_empty()).flatten());
        for step in ["runtime", "load", "define", "lazy stub", "case"] {
            assert!(failed.contains(&step), "{step} never failed");
        }
    }
}
