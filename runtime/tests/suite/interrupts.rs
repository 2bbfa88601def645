//! One thread is made to run a closure.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use stackmap_runtime::{Error, ErrorKind, Interrupter, LoadOptions, Mutator};

use crate::support::heap::Heap;
use crate::support::process::isolated;
use crate::support::{Build, Vm, address, assert_refused, wait_until, within_a_minute};

/// Both count their turns in `%turns` until `%stop` is set.
const IR: &str = r#"
declare void @stackmap.poll()
define i64 @spin(ptr %stop, ptr %turns) noinline MANAGED {
  br label %again
again:
  atomicrmw add ptr %turns, i64 1 monotonic
  %is_done = load atomic i8, ptr %stop monotonic, align 1
  %done = trunc i8 %is_done to i1
  br i1 %done, label %end, label %again
end:
  ret i64 0
}
define i64 @try_call(ptr %stop, ptr %turns) CATCHES {
  %r = invoke i64 @spin(ptr %stop, ptr %turns) to label %returned unwind label %caught
returned:
  ret i64 %r
caught:
  %thrown = LAND
  %value = load i64, REF %thrown
  ret i64 %value
}
define i64 @try_loop(ptr %stop, ptr %turns) CATCHES {
entry:
  br label %again
again:
  %count = phi i64 [ 0, %entry ], [ %next, %again ]
  %next = add i64 %count, 1
  store atomic i64 %next, ptr %turns monotonic, align 8
  invoke void @stackmap.poll() to label %again unwind label %caught
caught:
  %thrown = LAND
  %value = load i64, REF %thrown
  ret i64 %value
}"#;

#[derive(Default)]
struct Spin {
    stop: AtomicBool,
    turns: AtomicU64,
}

impl Spin {
    fn arguments(&self) -> [u64; 2] {
        [address(&self.stop), address(&self.turns)]
    }

    fn wait_for_a_turn(&self) {
        let before = self.turns.load(Relaxed);
        wait_until(|| self.turns.load(Relaxed) > before + 1);
    }
}

#[test]
fn a_timeout_is_thrown_from_a_poll() {
    let inlined = IR.replace("noinline", "alwaysinline");
    for build in Build::all() {
        for (ir, name) in [(IR, "try_call"), (&inlined, "try_call"), (IR, "try_loop")] {
            let (vm, heap, spin) = (Vm::new(), Heap::default(), Spin::default());
            let code = vm.load(&build.toolkit_with(ir, &["--polls"]), &LoadOptions::new());
            let timeout = vm.mutator.interrupter(move |mutator| {
                let error = mutator.exception(heap.allocate(7, 0));
                heap.collect(mutator)?;
                Err(error)
            });
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    wait_until(|| spin.turns.load(Relaxed) > 0);
                    timeout.request();
                });
                let result = within_a_minute(|| vm.call(&code, name, &spin.arguments()));
                assert_eq!(result, 7, "{build:?} {name}");
            });
        }
    }
}

#[test]
fn a_signal_handler_samples_one_thread_while_another_runs_on() {
    static SAMPLER: OnceLock<Interrupter> = OnceLock::new();
    extern "C" fn on_signal(_: libc::c_int) {
        SAMPLER.get().unwrap().request();
    }

    isolated(|| {
        let (vm, spins) = (Vm::new(), [Spin::default(), Spin::default()]);
        let code = vm.load(&Build::usual().toolkit_with(IR, &["--polls"]), &LoadOptions::new());
        let samples = Arc::new(Mutex::new(Vec::new()));
        let taken = samples.clone();
        let sample = move |mutator: &Mutator| {
            let name = mutator.find_frame(|frame| frame.function_name().map(str::to_owned))?;
            taken.lock().unwrap().push((name.unwrap(), std::thread::current().id()));
            Ok::<_, Error>(())
        };
        SAMPLER.set(vm.mutator.interrupter(sample)).unwrap();
        unsafe { libc::signal(libc::SIGUSR1, on_signal as *const () as usize) };
        let (sampled, runtime) = (unsafe { libc::pthread_self() }, &vm.runtime);
        std::thread::scope(|scope| {
            scope.spawn(|| Vm::on(runtime).call(&code, "spin", &spins[1].arguments()));
            scope.spawn(|| {
                spins[0].wait_for_a_turn();
                for count in 1..=20 {
                    unsafe { libc::pthread_kill(sampled, libc::SIGUSR1) };
                    wait_until(|| samples.lock().unwrap().len() == count);
                }
                spins[1].wait_for_a_turn();
                spins.iter().for_each(|spin| spin.stop.store(true, Relaxed));
            });
            vm.call(&code, "try_call", &spins[0].arguments());
        });
        assert_eq!(
            *samples.lock().unwrap(),
            vec![("spin".to_owned(), std::thread::current().id()); 20]
        );
    });
}

#[test]
fn a_request_waits_for_a_thread_that_is_outside_managed_code() {
    let (vm, spin) = (Vm::new(), Spin::default());
    let code = vm.load(&Build::usual().toolkit_with(IR, &["--polls"]), &LoadOptions::new());
    let stop = vm.mutator.interrupter(|_| Err("interrupted"));
    stop.request();
    // This takes the request off the poll words, for the sake of other threads.
    vm.mutator.poll();
    let result = within_a_minute(|| vm.try_call(&code, "try_call", &spin.arguments()));
    assert_refused(result, ErrorKind::Handler, &["interrupted"]);

    vm.mutator.check_interrupts().unwrap();
    stop.request();
    stop.request();
    assert_refused(vm.mutator.check_interrupts(), ErrorKind::Handler, &["interrupted"]);
    vm.mutator.check_interrupts().unwrap();
}

#[test]
fn each_interrupter_of_a_thread_runs_though_another_fails() {
    let vm = Vm::new();
    let interrupters = ["first", "second"].map(|name| vm.mutator.interrupter(move |_| Err(name)));
    interrupters.iter().for_each(Interrupter::request);
    for name in ["first", "second"] {
        assert_refused(vm.mutator.check_interrupts(), ErrorKind::Handler, &[name]);
    }
    vm.mutator.check_interrupts().unwrap();
}

#[test]
fn a_walk_stops_at_the_frame_that_it_finds() {
    const DEEP: &str = r#"
declare i64 @who() "stackmap-runtime"
define i64 @descend(i64 %depth) MANAGED {
  %is_last = icmp eq i64 %depth, 0
  br i1 %is_last, label %last, label %more
last:
  %asked = call i64 @who() ID(1)
  ret i64 %asked
more:
  %less = sub i64 %depth, 1
  %r = call i64 @descend(i64 %less) ID(2) [ "deopt"() ]
  call void asm sideeffect "", ""()
  ret i64 %r
}"#;
    let vm = Vm::new();
    let who = |call: &stackmap_runtime::Call<'_>| {
        let mut visited = 0_u64;
        let found = call.mutator().find_frame(|frame| {
            visited += 1;
            frame.site_id().filter(|&id| id == 2)
        });
        found.map(|id| 10 * id.unwrap() + visited)
    };
    vm.runtime.define("who", &[], who).unwrap();
    let code = vm.load(&Build::usual().toolkit(DEEP), &LoadOptions::new().on_deopt(|_| ()));
    assert_eq!(vm.call(&code, "descend", &[500]), 22);
}

#[test]
fn an_interrupter_that_is_always_pending_starves_no_other() {
    let vm = Vm::new();
    let [busy, rare] = ["busy", "rare"].map(|name| vm.mutator.interrupter(move |_| Err(name)));
    rare.request();
    let ran = [(); 2].map(|()| {
        busy.request();
        vm.mutator.check_interrupts().unwrap_err().to_string()
    });
    assert_eq!(ran, ["busy", "rare"]);
}
