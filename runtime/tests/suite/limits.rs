//! A limit of the system gives a fallback or an error, never a signal.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use stackmap_runtime::{Case, Code, ErrorKind, Function, LoadOptions, Options, Runtime};

use crate::support::heap::Heap;
use crate::support::process::{IS_EMULATED, heap_bytes, isolated, kib, status_of_child};
use crate::support::{Build, Vm, assert_refused, site};

const CACHE: &str = "define i64 @get(i64 %x) {
  %y = call anyregcc PATCHPOINT(i64 1, i32 40, ptr null, i32 1, i64 %x)
  ret i64 %y
}";

fn limit(resource: libc::__rlimit_resource_t, most: u64) {
    assert_eq!(
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) },
        0
    );
}

/// qemu-user needs files and descriptors of its own, and its memory counts as the program's.
fn is_left_to_the_real_kernel() -> bool {
    if *IS_EMULATED {
        eprintln!("qemu-user cannot run this test; `./dev test-arm-kernel` does");
    }
    *IS_EMULATED
}

/// Patches the code and runs it.
fn gives(vm: &Vm, code: &Code, value: u64) -> bool {
    site(code, 1).reset().unwrap();
    unsafe { site(code, 1).add(Case::new().constant(value)) }.unwrap();
    vm.call(code, "get", &[0]) == value
}

fn assert_child_has_its_own_code(vm: &Vm, code: &Code) {
    assert!(gives(vm, code, 1));
    assert_eq!(status_of_child(|| vm.call(code, "get", &[0]) == 1 && gives(vm, code, 2)), 0);
    assert_eq!(vm.call(code, "get", &[0]), 1);
}

#[test]
fn a_limit_on_the_size_of_files_does_not_apply_to_code() {
    isolated(|| {
        let object = Build::usual().toolkit(CACHE);
        if is_left_to_the_real_kernel() {
            return;
        }
        limit(libc::RLIMIT_FSIZE, 0);
        for options in [Options::new(), Options::new().perf_map(true)] {
            let vm = Vm::with(options);
            assert_child_has_its_own_code(&vm, &vm.load(&object, &LoadOptions::new()));
        }
        std::fs::remove_file(format!("/tmp/perf-{}.map", std::process::id())).unwrap();
    });
}

#[test]
fn a_process_with_no_descriptor_to_spare_loads_and_forks() {
    isolated(|| {
        let (vm, object) = (Vm::new(), Build::usual().toolkit(CACHE));
        let large = Build::usual()
            .toolkit(&format!("{CACHE} @pad = constant [20000000 x i8] zeroinitializer"));
        let code = vm.load(&object, &LoadOptions::new());
        if is_left_to_the_real_kernel() {
            return;
        }
        limit(libc::RLIMIT_NOFILE, 64);
        while unsafe { libc::dup(1) } >= 0 {}
        assert_child_has_its_own_code(&vm, &code);
        assert_child_has_its_own_code(&vm, &vm.load(&large, &LoadOptions::new()));
    });
}

#[test]
fn a_limit_on_addresses_gives_an_error() {
    isolated(|| {
        let object = Build::usual().toolkit("@pad = constant [30000000 x i8] zeroinitializer");
        let loads = |spare: u64| {
            status_of_child(|| {
                limit(libc::RLIMIT_AS, (kib("VmSize") + (spare << 10)) << 10);
                let loaded =
                    Runtime::new().and_then(|it| unsafe { it.load(&object, &LoadOptions::new()) });
                loaded.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::OutOfMemory)).is_ok()
            })
        };
        let statuses = Vec::from_iter((1..200).step_by(6).map(loads));
        assert!(statuses.iter().all(|status| [0, 1].contains(status)), "{statuses:?}");
        assert_eq!(statuses.last(), Some(&0));
        // qemu-user ignores the limit.
        assert_eq!(statuses[0], i32::from(!*IS_EMULATED));
    });
}

#[test]
fn large_variables_do_not_use_up_the_room_for_code() {
    isolated(|| {
        let vm = Vm::new();
        let object = Build::usual()
            .toolkit(&format!("{CACHE} @heap = global [268435456 x i8] zeroinitializer"));
        let before = kib("VmRSS");
        let mut codes = Vec::from_iter((0..16).map(|_| vm.load(&object, &LoadOptions::new())));
        assert!(codes.iter().all(|code| gives(&vm, code, 3)));
        codes.truncate(8);
        codes.push(vm.load(&object, &LoadOptions::new()));
        assert!(kib("VmRSS") < before + (64 << 10));
    });
}

#[test]
fn code_finds_room_when_the_addresses_around_the_library_are_taken() {
    isolated(|| {
        let object = Build::usual().toolkit(CACHE);
        let library = Runtime::new as fn() -> _ as usize & !((1 << 20) - 1);
        for start in (library.saturating_sub(5 << 30)..library + (5 << 30)).step_by(1 << 20) {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
            unsafe { libc::mmap(start as _, 1 << 20, libc::PROT_NONE, flags, -1, 0) };
        }
        let vm = Vm::new();
        assert!(gives(&vm, &vm.load(&object, &LoadOptions::new()), 4));
    });
}

#[test]
fn every_module_has_room_for_stubs_within_a_branch() {
    isolated(|| {
        let vm = Vm::new();
        let object = Build::usual()
            .toolkit(&format!("{CACHE} @pad = constant [4100000 x i8] zeroinitializer"));
        let codes = Vec::from_iter((0..40).map(|_| vm.load(&object, &LoadOptions::new())));
        for code in &codes {
            for key in 0..4_u64 {
                unsafe { site(code, 1).add(Case::new().when_same(0, key << 40).constant(key)) }
                    .unwrap();
            }
            assert_eq!(vm.call(code, "get", &[3 << 40]), 3);
        }
        // Without gaps between them, AArch64's would have none.
        let addresses = Vec::from_iter(codes.iter().map(|code| site(code, 1).address()));
        for address in &addresses {
            assert!(
                addresses.iter().filter(|other| other.abs_diff(*address) < 40 << 20).count() <= 4
            );
        }
    });
}

#[test]
fn freed_code_goes_back_to_the_system() {
    isolated(|| {
        let object = Build::usual().toolkit("@pad = constant [131072 x i8] zeroinitializer");
        if is_left_to_the_real_kernel() {
            return;
        }
        for mapping in [stackmap_runtime::Mapping::Dual, stackmap_runtime::Mapping::Private] {
            let (vm, before) = (Vm::with(Options::new().mapping(mapping)), kib("VmRSS"));
            let codes = Vec::from_iter((0..400).map(|_| vm.load(&object, &LoadOptions::new())));
            let full = kib("VmRSS") - before;
            let _kept = Vec::from_iter(codes.into_iter().step_by(50));
            assert!(full > 40 << 10 && kib("VmRSS") < before + full / 4);
        }
    });
}

#[test]
fn an_object_whose_names_run_on_is_refused_at_a_cost_near_its_size() {
    isolated(|| {
        let ir = String::from_iter((0..3000).map(|n| format!("@name_{n}_ = global i8 1\n")));
        let mut object = Build::usual().toolkit(&ir);
        for at in 1..object.len() {
            if object[at - 1..].starts_with(b"_\0name") {
                object[at] = b'.';
            }
        }
        let (vm, before) = (Vm::new(), heap_bytes());
        let result = vm.try_load(&object, &LoadOptions::new());
        assert!(heap_bytes() - before < object.len() as isize);
        assert_refused(result, ErrorKind::BadCode, &["string table is damaged"]);
    });
}

#[test]
fn a_storm_of_signals_does_no_harm() {
    const IR: &str = r#"declare REF @allocate(i64, REF) "stackmap-runtime"
declare void @change() "stackmap-runtime"
define i64 @f(i64 %x) MANAGED {
  %object = call REF @allocate(i64 %x, REF null)
  call REF @allocate(i64 0, REF null)
  %value = load i64, REF %object
  %missed = call anyregcc PATCHPOINT(i64 1, i32 40, ptr null, i32 1, i64 %value)
  call void @change() [ "deopt"(i64 %missed) ]
  ret i64 0
}"#;
    extern "C" fn scribble(_: i32) {
        std::hint::black_box([0xaa_u8; 1024]);
    }
    isolated(|| {
        let (vm, object) = (Vm::new(), Build::usual().toolkit(IR));
        let _heap = Heap::defined_in(&vm.runtime);
        let current = std::sync::Arc::new(std::sync::Mutex::new(vm.runtime.assumption()));
        let changed = current.clone();
        vm.runtime.define("change", &[], move |_| changed.lock().unwrap().invalidate()).unwrap();
        // Without `SA_RESTART`, so that system calls are interrupted.
        let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
        action.sa_sigaction = scribble as extern "C" fn(i32) as usize;
        unsafe { libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut()) };
        let (target, stop, runtime) =
            (unsafe { libc::pthread_self() }, AtomicBool::new(false), &vm.runtime);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let mutator = runtime.attach().unwrap();
                while !stop.load(SeqCst) {
                    unsafe { libc::pthread_kill(target, libc::SIGUSR1) };
                    mutator.poll();
                    mutator.blocking(|| std::thread::sleep(std::time::Duration::from_micros(20)));
                }
            });
            let _stop = crate::support::OnDrop(|| stop.store(true, SeqCst));
            for x in 0..500 {
                *current.lock().unwrap() = runtime.assumption();
                let options = LoadOptions::new().assume(&current.lock().unwrap());
                let options =
                    options.on_miss(|miss| miss.argument(0) + 1).on_deopt(|it| it.values().bits(0));
                assert_eq!(vm.call(&vm.load(&object, &options), "f", &[x]), x + 1);
            }
        });
    });
}

#[test]
fn the_child_of_a_fork_in_a_pause_starts_threads_and_stops_them() {
    fn beside_a_poller<R>(runtime: &Runtime, work: impl FnOnce() -> R) -> R {
        let (stop, ready) = (AtomicBool::new(false), std::sync::Barrier::new(2));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let mutator = runtime.attach().unwrap();
                ready.wait();
                while !stop.load(SeqCst) {
                    mutator.poll();
                    std::thread::yield_now();
                }
            });
            ready.wait();
            let _stop = crate::support::OnDrop(|| stop.store(true, SeqCst));
            work()
        })
    }
    isolated(|| {
        let vm = Vm::new();
        let pause = |_| vm.mutator.stop_the_world(|_| ()).unwrap();
        for _ in 0..5 {
            beside_a_poller(&vm.runtime, || unsafe {
                let child = vm.mutator.stop_the_world(|_| libc::fork()).unwrap();
                if child == 0 {
                    libc::alarm(60);
                    // qemu-user cannot start a thread in the child of a process that had several.
                    if *IS_EMULATED {
                        pause(0)
                    } else {
                        beside_a_poller(&vm.runtime, || (0..20).for_each(pause))
                    }
                    libc::_exit(0);
                }
                let mut status = 0;
                libc::waitpid(child, &mut status, 0);
                assert_eq!(status, 0);
            });
        }
    });
}

#[test]
fn an_exit_handler_may_fork() {
    static CALLED: OnceLock<(Runtime, Function)> = OnceLock::new();
    extern "C" fn at_exit() {
        let (runtime, one) = CALLED.get().unwrap();
        let runs = || {
            let mutator = runtime.attach().unwrap();
            mutator.stop_the_world(|_| ()).unwrap();
            unsafe { mutator.call(one, &[]) }.unwrap() == 1
        };
        unsafe { libc::_exit(status_of_child(runs)) };
    }
    isolated(|| {
        let vm = Vm::new();
        CALLED
            .set((vm.runtime.clone(), vm.runtime.define("one", &[], |_| 1_u64).unwrap()))
            .unwrap();
        assert_eq!(status_of_child(|| true), 0);
        std::mem::forget(vm);
        unsafe { libc::atexit(at_exit) };
    });
}
