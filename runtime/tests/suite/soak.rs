//! Four threads that miss, repatch, collect, invalidate, compile lazily, load and unload at once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use stackmap_runtime::{
    Assumption, Call, Case, Code, Error, ErrorKind, Function, LoadOptions, Reply, Runtime, Value,
    ValueType,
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
define i64 @work(REF %first, i64 %n) MANAGED {
entry:
  br label %again
again:
  %left = phi i64 [ %n, %entry ], [ %fewer, %again ]
  %sum = phi i64 [ 0, %entry ], [ %total, %again ]
  %o = call REF @allocate_some(i64 %left, REF %first) ID(1) [ "deopt"(REF %first, i64 %left, i64 %sum) ]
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
    object: Vec<u8>,
    current: Mutex<Option<(Code, Assumption)>>,
    loads: AtomicU64,
}

impl Tier {
    fn new(runtime: &Runtime, ir: &str) -> Arc<Self> {
        let object = Build::usual().toolkit_with(ir, &["--polls", "--roots-in-registers"]);
        Arc::new(Self {
            runtime: runtime.clone(),
            object,
            current: Mutex::default(),
            loads: AtomicU64::new(0),
        })
    }

    fn compile(&self, name: &str, options: &LoadOptions) -> Result<Function, Error> {
        let assumption = self.runtime.assumption();
        let code =
            unsafe { self.runtime.load(&self.object, &options.clone().assume(&assumption)) }?;
        let function = code.function(name)?;
        self.loads.fetch_add(1, Relaxed);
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

        let [work, method] = [WORK, METHOD].map(|ir| Tier::new(&runtime, ir));
        let stub_for = |tier: &Arc<Tier>, name: &'static str, options: LoadOptions| {
            let (tier, heap) = (tier.clone(), heap.clone());
            let compile = move |call: &Call<'_>| {
                heap.collect(call.mutator()).and_then(|()| tier.compile(name, &options))
            };
            unsafe { runtime.lazy_stub(&[ValueType::Reference], compile) }.unwrap()
        };
        let twice = stub_for(&method, "twice", LoadOptions::new());
        let (twice_address, deopts, collector) =
            (twice.address(), Arc::new(AtomicU64::new(0)), heap.clone());
        let counted = deopts.clone();
        let options = LoadOptions::new()
            .on_miss(move |miss| {
                let shape = word_at(miss.argument(0));
                let case =
                    Case::new().when_field(0, 0, shape).depends_on(shape).shared_by(miss.site_id());
                let (case, reply) = match miss.site_id() {
                    2 => (case.load(0, 0), shape.into()),
                    _ => (case.call(twice_address), Reply::forward(twice_address)),
                };
                unsafe { miss.add(case) }.map(|_| reply)
            })
            .on_deopt(move |deopt| {
                counted.fetch_add(1, Relaxed);
                collector.collect(deopt.mutator()).unwrap();
                let state = deopt.values();
                state.bits(2) + expected(word_at(state.bits(0)), state.bits(1))
            });
        let entry = stub_for(&work, "work", options);

        let run = |seed: u64, until: Instant| {
            let (mut vm, mut rng) = (Vm::on(&runtime), fastrand::Rng::with_seed(seed));
            while Instant::now() < until {
                match rng.u8(..100) {
                    choice @ 0..4 => work.disturb(choice),
                    choice @ 4..6 => method.disturb(choice - 4),
                    6..12 => runtime.clear_caches(rng.u64(..30)),
                    12 => vm = (drop(vm), Vm::on(&runtime)).1,
                    13 => vm.mutator.blocking(std::thread::yield_now),
                    _ => {}
                }
                let (first, most) = (rng.u64(..1000), if rng.bool() { 4 } else { 30 });
                let n = rng.u64(1..most);
                match unsafe { vm.mutator.call(&entry.function(), &[heap.allocate(first, 0), n]) } {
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
        let (collections, loads, deopts) =
            (heap.state().collections, work.loads.load(Relaxed), deopts.load(Relaxed));
        eprintln!(
            "{collections} collections, {loads} loads, {deopts} deopts; code and heap bytes {memory:?}"
        );
        assert!(collections > 10 && loads > 1 && deopts > 0);
        assert!(memory[9].0 == memory[0].0 && memory[9].1 < memory[0].1 + (256 << 10));
    });
}
