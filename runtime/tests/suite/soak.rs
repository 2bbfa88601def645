//! Four threads that miss, repatch, collect, invalidate, compile lazily, load and unload at once.
//! They also throw, suspend fibers, interrupt and visit each other, and run code of both tiers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use stackmap_runtime::{
    Assumption, Call, Case, Code, Condition, Error, ErrorKind, Fiber, FiberState, Function,
    Interrupter, LoadOptions, Mutator, Reply, Runtime, Scalar, Term, Value, ValueType,
};

use crate::support::heap::Heap;
use crate::support::process::{heap_bytes, isolated};
use crate::support::{Build, Vm, scale, word_at};

/// An object's value is also its shape. `work` sums, for each of `n` new objects, twice the
/// shape from a method cache, and the shape from a field cache.
const WORK: &str = r#"
declare REF @allocate_some(i64, REF) "stackmap-runtime"
declare i64 @lookup(REF) "stackmap-miss"
declare void @stackmap.invalidation_point()
declare REF @detour(REF) "stackmap-runtime"
define i64 @work(REF %first, i64 %n) CATCHES {
entry:
  br label %again
again:
  %left = phi i64 [ %n, %entry ], [ %fewer, %use ]
  %sum = phi i64 [ 0, %entry ], [ %total, %use ]
  %new = call REF @allocate_some(i64 %left, REF %first) ID(1) [ "deopt"(REF %first, i64 %left, i64 %sum) ]
  %same = invoke REF @detour(REF %new) ID(5) [ "deopt"(REF %first, i64 %left, i64 %sum) ]
    to label %use unwind label %caught
caught:
  %thrown = LAND
  br label %use
use:
  %o = phi REF [ %same, %again ], [ %thrown, %caught ]
  %field = call anyregcc PATCHPOINT(i64 2, i32 48, ptr null, i32 1, REF %o)
  %method = call i64 @lookup(REF %o) ID(3) BYTES(48)
  call void @stackmap.invalidation_point() ID(4) [ "deopt"(REF %first, i64 %left, i64 %sum) ]
  %both = add i64 %field, %method
  %total = add i64 %sum, %both
  %fewer = sub i64 %left, 1
  %is_done = icmp eq i64 %fewer, 0
  br i1 %is_done, label %done, label %again
done:
  %base = load i64, REF %first
  %result = add i64 %total, %base
  ret i64 %result
}"#;

const METHOD: &str = "define i64 @twice(REF %o) MANAGED {
  %shape = load i64, REF %o
  %r = shl i64 %shape, 1
  ret i64 %r
}";

fn expected(first: u64, n: u64) -> u64 {
    first + 3 * n * (n + 1) / 2
}

/// The newest code for one function, which a lazy stub compiles again whenever it has gone.
struct Tier {
    runtime: Runtime,
    /// From each back end.
    objects: [Vec<u8>; 2],
    current: Mutex<Option<(Code, Assumption)>>,
    loads: AtomicU64,
}

impl Tier {
    fn new(runtime: &Runtime, ir: &str) -> Arc<Self> {
        let (build, flags) = (Build::usual(), ["--polls", "--roots-in-registers"]);
        let objects = [build.toolkit_with(ir, &flags), build.quick_only(ir, &["--polls"])];
        Arc::new(Self {
            runtime: runtime.clone(),
            objects,
            current: Mutex::default(),
            loads: AtomicU64::new(0),
        })
    }

    fn compile(&self, name: &str, options: &LoadOptions) -> Result<Function, Error> {
        let assumption = self.runtime.assumption();
        let object = &self.objects[self.loads.fetch_add(1, Relaxed) as usize % 2];
        let code = unsafe { self.runtime.load(object, &options.clone().assume(&assumption)) }?;
        let function = code.function(name)?;
        self.current.lock().unwrap().replace((code, assumption));
        Ok(function)
    }

    fn disturb(&self, choice: u8) {
        let Some((code, assumption)) = self.current.lock().unwrap().take() else { return };
        match choice {
            0 => assumption.invalidate().unwrap(),
            1 => drop(code),
            _ => {
                code.sites().iter().for_each(|site| _ = site.reset());
                self.current.lock().unwrap().get_or_insert((code, assumption));
            }
        }
    }
}

/// How often each of the rarer things has happened.
#[derive(Debug, Default)]
struct Counts {
    deopts: AtomicU64,
    throws: AtomicU64,
    suspensions: AtomicU64,
    interrupts: AtomicU64,
    roots_visited: AtomicU64,
}

/// Gives its argument back, by returning or by throwing. In a fiber it may suspend first.
fn define_detour(runtime: &Runtime, counts: Arc<Counts>) {
    let turns = AtomicU64::new(0);
    let detour = runtime.define("detour", &[ValueType::Reference], move |call| {
        let turn = turns.fetch_add(1, Relaxed);
        if turn.is_multiple_of(7) && call.mutator().suspend(0).is_ok() {
            counts.suspensions.fetch_add(1, Relaxed);
        }
        if !turn.is_multiple_of(5) {
            return Value::Reference(call.argument(0)).into();
        }
        counts.throws.fetch_add(1, Relaxed);
        Reply::throw(call.argument(0))
    });
    detour.unwrap();
}

/// Gives the shape, as a table can for an odd one, and by a program for an even one.
fn load_shape(case: Case, shape: u64) -> Case {
    if shape % 2 == 1 {
        return case.load(0, 0);
    }
    case.then(|steps| {
        let loaded = steps.load(Term::argument(0), 0, Scalar::I64);
        steps.require(loaded, Condition::Equal, shape);
        steps.give(loaded);
    })
}

fn in_a_fiber(
    (mutator, heap): (&Mutator, &Heap),
    work: impl FnOnce(&Mutator) -> Result<u64, Error> + 'static,
    mut while_suspended: impl FnMut(),
) -> Result<u64, Error> {
    let mut fiber = Fiber::new(mutator, |mutator, _| work(mutator)).unwrap();
    heap.state().stacks.push(fiber.stack().clone());
    let result = loop {
        match fiber.resume(mutator, 0) {
            Ok(FiberState::Suspended(_)) => while_suspended(),
            Ok(FiberState::Finished(result)) => break Ok(result),
            Err(error) => break Err(error),
        }
    };
    heap.state().stacks.retain(|stack| !Arc::ptr_eq(stack, fiber.stack()));
    result
}

/// Checks the roots of some thread, while the others run on. Gives their number.
fn visit_a_thread(runtime: &Runtime, heap: &Heap, rng: &mut fastrand::Rng) -> u64 {
    let visited = runtime.handshake(rng.choice(runtime.threads()).unwrap(), |thread| {
        let roots = thread.roots().unwrap();
        assert!(roots.iter().all(|root| heap.state().is_live(root.get())));
        roots.len() as u64
    });
    visited.unwrap().unwrap_or(0)
}

#[test]
fn everything_at_once_gives_right_results_in_flat_memory() {
    isolated(|| {
        let (runtime, heap) = (Runtime::new().unwrap(), Heap::default());
        let (allocator, allocations) = (heap.clone(), AtomicU64::new(0));
        let allocate =
            runtime.define("allocate_some", &[ValueType::I64, ValueType::Reference], move |call| {
                if allocations.fetch_add(1, Relaxed) % 97 == 0 {
                    allocator.collect(call.mutator()).unwrap();
                }
                Value::Reference(allocator.allocate(call.argument(0), call.argument(1)))
            });
        allocate.unwrap();
        let counts = Arc::new(Counts::default());
        define_detour(&runtime, counts.clone());

        let [work, method] = [WORK, METHOD].map(|ir| Tier::new(&runtime, ir));
        let stub_for = |tier: &Arc<Tier>, name: &'static str, options: LoadOptions| {
            let (tier, heap) = (tier.clone(), heap.clone());
            let compile = move |call: &Call<'_>| {
                heap.collect(call.mutator()).and_then(|()| tier.compile(name, &options))
            };
            unsafe { runtime.lazy_stub(&[ValueType::Reference], compile) }.unwrap()
        };
        let twice = stub_for(&method, "twice", LoadOptions::new());
        let (twice_address, counted, collector) = (twice.address(), counts.clone(), heap.clone());
        let options = LoadOptions::new()
            .on_miss(move |miss| {
                let shape = word_at(miss.argument(0));
                let case =
                    Case::new().when_field(0, 0, shape).depends_on(shape).shared_by(miss.site_id());
                let (case, reply) = match miss.site_id() {
                    2 => (load_shape(case, shape), shape.into()),
                    _ => (case.call(twice_address), Reply::forward(twice_address)),
                };
                unsafe { miss.add(case) }.map(|_| reply)
            })
            .on_deopt(move |deopt| {
                counted.deopts.fetch_add(1, Relaxed);
                collector.collect(deopt.mutator()).unwrap();
                let state = deopt.values();
                state.bits(2) + expected(word_at(state.bits(0)), state.bits(1))
            });
        let entry = stub_for(&work, "work", options);

        let interrupters: [Mutex<Option<Interrupter>>; 4] = Default::default();
        let attach = |seed: u64| {
            let (vm, counts, heap) = (Vm::on(&runtime), counts.clone(), heap.clone());
            let interrupter = vm.mutator.interrupter(move |mutator| {
                counts.interrupts.fetch_add(1, Relaxed);
                heap.collect(mutator)
            });
            interrupters[seed as usize % 4].lock().unwrap().replace(interrupter);
            vm
        };
        let disturb = |rng: &mut fastrand::Rng| match rng.u8(..100) {
            choice @ 0..4 => work.disturb(choice),
            choice @ 4..6 => method.disturb(choice - 4),
            6..12 => runtime.clear_caches(rng.u64(..30)),
            12..14 => {
                interrupters[rng.usize(..4)].lock().unwrap().iter().for_each(|it| it.request())
            }
            14..18 => {
                _ = counts.roots_visited.fetch_add(visit_a_thread(&runtime, &heap, rng), Relaxed)
            }
            _ => {}
        };
        let run = |seed: u64, until: Instant| {
            let (mut vm, mut rng) = (attach(seed), fastrand::Rng::with_seed(seed));
            while Instant::now() < until {
                disturb(&mut rng);
                match rng.u8(..100) {
                    0 => vm = (drop(vm), attach(seed)).1,
                    1 => vm.mutator.blocking(std::thread::yield_now),
                    _ => {}
                }
                let (first, most) = (rng.u64(..1000), if rng.bool() { 4 } else { 30 });
                let (n, function, own_heap) = (rng.u64(1..most), entry.function(), heap.clone());
                let call = move |mutator: &Mutator| unsafe {
                    mutator.call(&function, &[own_heap.allocate(first, 0), n])
                };
                let result = match rng.bool() {
                    true => in_a_fiber((&vm.mutator, &heap), call, || disturb(&mut rng)),
                    false => call(&vm.mutator),
                };
                match result {
                    Ok(result) => assert_eq!(result, expected(first, n)),
                    // Other threads kept throwing the new code away.
                    Err(error) => assert_eq!(error.kind(), ErrorKind::Invalidated, "{error}"),
                }
            }
        };
        let phase = |number: u64, length: Duration| {
            let (until, run) = (Instant::now() + length, &run);
            std::thread::scope(|scope| {
                (0..4).for_each(|thread| _ = scope.spawn(move || run(4 * number + thread, until)))
            });
            [&work, &method].into_iter().for_each(|tier| tier.disturb(1));
            let status = runtime.status();
            assert_eq!((status.modules, heap.state().stale_roots), (0, 0));
            (status.code_bytes, heap_bytes() - heap.state().bytes())
        };
        let length = Duration::from_millis(100 * scale("STRESS_SECONDS", 3));
        let memory = Vec::from_iter((0..10).map(|number| phase(number, length)));
        let (collections, loads) = (heap.state().collections, work.loads.load(Relaxed));
        eprintln!(
            "{collections} collections, {loads} loads, {counts:?}; code and heap bytes {memory:?}"
        );
        let Counts { deopts, throws, suspensions, interrupts, roots_visited } = &*counts;
        let rarer = [deopts, throws, suspensions, interrupts, roots_visited];
        assert!(collections > 10 && loads > 1 && rarer.iter().all(|count| count.load(Relaxed) > 0));
        assert!(memory[9].0 == memory[0].0 && memory[9].1 < memory[0].1 + (256 << 10));
    });
}
