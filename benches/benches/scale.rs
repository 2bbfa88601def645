//! Each operation among 50,000 modules, 500,000 sites and 50,000 return addresses, beside the same
//! among a tenth of that.

mod support;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Barrier;
use std::time::Duration;

use stackmap_benches::{Comparison, Target, cpu_time, repeat};
use stackmap_runtime::{Case, Code, Error, Function, LoadOptions, Mutator, Runtime, Site};

const SIZES: [(&str, usize); 2] = [("large", 50_000), ("a tenth", 5_000)];
const SITES_EACH: usize = 10;
const SITE: &str = "call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 32, ptr null, i32 1, i64 %x)\n";

fn module() -> Vec<u8> {
    support::compile(&format!(
        r#"declare i64 @next(i64)
define void @sites(i64 %x) {{ {} ret void }}
define i64 @leaf(i64 %x) {{ ret i64 %x }}
define i64 @link(i64 %x) gc "statepoint-example" {{
  %y = call i64 @next(i64 %x)
  %z = add i64 %y, 1
  ret i64 %z
}}"#,
        SITE.repeat(SITES_EACH)
    ))
}

extern "C-unwind" fn throw() {
    resume_unwind(Box::new(()))
}

type AtTheBottom = Box<dyn FnOnce(&Mutator)>;
thread_local!(static AT_THE_BOTTOM: RefCell<Option<AtTheBottom>> = const { RefCell::new(None) });

/// A runtime that has a chain of modules, each calling the one before, and as many of everything else.
struct Loaded {
    runtime: Runtime,
    mutator: Mutator,
    object: Vec<u8>,
    chain: Vec<Code>,
    sites: Vec<Site>,
    random: RefCell<fastrand::Rng>,
}

impl Loaded {
    fn new(count: usize) -> Self {
        let runtime = Runtime::new().unwrap();
        let mutator = runtime.attach().unwrap();
        let bottom = runtime.define("bottom", &[], |call| {
            AT_THE_BOTTOM.take().expect("a walk was asked for")(call.mutator());
        });
        let random = fastrand::Rng::with_seed(1).into();
        let mut this =
            Self { runtime, mutator, object: module(), chain: vec![], sites: vec![], random };
        let mut next = bottom.unwrap().address();
        for index in 0..count {
            let code = this.load(LoadOptions::new(), next);
            next = code.symbol("link").unwrap();
            this.sites.extend(code.sites());
            this.chain.push(code);
            this.runtime.define(&format!("f{index}"), &[], |_| ()).unwrap();
        }
        this
    }

    fn load(&self, options: LoadOptions, next: usize) -> Code {
        let options = options.symbol("next", next).on_miss(|_| 0_u64);
        // SAFETY: `next` is only called where it is a function of one integer.
        unsafe { self.runtime.load(&self.object, &options) }.unwrap()
    }

    fn call(&self, function: &Function) -> u64 {
        // SAFETY: every function of the module takes one integer.
        unsafe { self.mutator.call(function, &[0]) }.unwrap()
    }

    /// Gives `work` a stack with a frame of every module.
    fn at_the_bottom(&self, work: impl FnOnce(&Mutator) -> Duration + 'static) -> Duration {
        let (sender, receiver) = std::sync::mpsc::channel();
        AT_THE_BOTTOM.set(Some(Box::new(move |mutator| sender.send(work(mutator)).unwrap())));
        self.call(&self.chain.last().unwrap().function("link").unwrap());
        receiver.recv().unwrap()
    }
}

fn compare<'a, F: FnMut(u64) -> Duration + 'a>(
    name: &str,
    unit: &str,
    both: &'a [Loaded; 2],
    units: impl Fn(usize) -> usize,
    contender: impl Fn(&'a Loaded) -> F,
) {
    let mut comparison = Comparison::new(format!("At scale: {name}"), unit).rounds(10);
    for ((name, count), loaded) in SIZES.into_iter().zip(both) {
        comparison = comparison.contender(name, units(count) as u64, contender(loaded));
    }
    comparison.ratio("large", "a tenth", Target::AtMost(2.0)).run();
}

fn loading(both: &[Loaded; 2]) {
    compare("load and drop", "module", both, |_| 1, |it| repeat(|| it.load(LoadOptions::new(), 0)));
    compare(
        "define",
        "function",
        both,
        |_| 1,
        |it| repeat(|| it.runtime.define(&it.random.borrow_mut().u64(..).to_string(), &[], |_| ())),
    );
    compare(
        "make and drop stubs",
        "stub",
        both,
        |count| count,
        |it| {
            repeat(|| {
                let stub_to = |code: &Code| {
                    // SAFETY: nothing calls it.
                    let stub = unsafe { it.runtime.lazy_stub(&[], |_| Err::<_, &str>("unused")) }?;
                    // SAFETY: as above.
                    unsafe { stub.set_target(&code.function("leaf")?) }?;
                    Ok::<_, Error>(stub)
                };
                Vec::from_iter(it.chain.iter().map(|code| stub_to(code).unwrap()))
            })
        },
    );
    compare(
        "invalidate many dependents",
        "module",
        both,
        |count| count / 10,
        |it| {
            let invalidate_once = |_| {
                let assumption = it.runtime.assumption();
                let load = |_| {
                    it.load(
                        LoadOptions::new().assume(&assumption).assume(&it.runtime.assumption()),
                        0,
                    )
                };
                let _dependents = Vec::from_iter((0..it.chain.len() / 10).map(load));
                cpu_time(|| assumption.invalidate().unwrap())
            };
            move |times| (0..times).map(invalidate_once).sum()
        },
    );
}

fn caches(both: &[Loaded; 2]) {
    let case = |key: u64| Case::new().when_same(0, key).constant(key).depends_on(key);
    compare(
        "add a case to every site, and clear it",
        "case",
        both,
        |count| count * SITES_EACH,
        |it| {
            repeat(move || {
                for (key, site) in it.sites.iter().enumerate() {
                    site.reset().unwrap();
                    // SAFETY: nothing runs the sites.
                    unsafe { site.add(case(key as u64)) }.unwrap();
                }
                (0..it.sites.len() as u64).for_each(|key| it.runtime.clear_caches(key));
            })
        },
    );
    compare(
        "clear one case of a table",
        "case",
        both,
        |_| 1,
        |it| {
            // A table holds at most 16,384.
            let keys = 1 << 40..(1 << 40) + it.chain.len() as u64 * 3 / 10;
            // SAFETY: nothing runs the site.
            let add = move |key| _ = unsafe { it.sites[0].add(case(key)) }.unwrap();
            it.sites[0].reset().unwrap();
            keys.clone().for_each(add);
            repeat(move || {
                let key = it.random.borrow_mut().u64(keys.clone());
                it.runtime.clear_caches(key);
                add(key);
            })
        },
    );
}

fn calls_and_walks(both: &[Loaded; 2]) {
    let walk = |mutator: &Mutator| {
        mutator.for_each_frame(|frame| _ = std::hint::black_box(frame)).unwrap()
    };
    compare(
        "walk distinct frames",
        "frame",
        both,
        |count| count,
        |it| move |times| it.at_the_bottom(move |mutator| repeat(|| walk(mutator))(times)),
    );
    // Building the stack runs every module's code, which leaves the processor's caches cold.
    for (name, frees) in [("first walk", false), ("first walk after a module is freed", true)] {
        compare(
            name,
            "frame",
            both,
            |count| count,
            |it| {
                let once = move |_| {
                    if frees {
                        drop(it.load(LoadOptions::new(), 0));
                    }
                    it.at_the_bottom(move |mutator| cpu_time(|| walk(mutator)))
                };
                move |times| (0..times).map(once).sum()
            },
        );
    }
    compare(
        "call while retired code waits",
        "call",
        both,
        |_| 1,
        |it| {
            let user_of_a_dropped_library = |_| {
                let library = it.load(LoadOptions::new(), 0);
                it.load(LoadOptions::new(), library.symbol("leaf").unwrap())
            };
            let users = Vec::from_iter((0..it.chain.len() / 10).map(user_of_a_dropped_library));
            let leaf = users[0].function("leaf").unwrap();
            repeat(move || it.call(&leaf) + users.len() as u64)
        },
    );
}

/// The unwinder's index is the process's, so the two sizes cannot be loaded side by side. Each is
/// timed against a plain loop.
fn unwinding(size: &str, loaded: &Loaded) {
    let code = loaded.load(LoadOptions::new(), throw as extern "C-unwind" fn() as usize);
    let link = code.function("link").unwrap();
    let after_a_load = |_| {
        let _new = loaded.load(LoadOptions::new(), 0);
        cpu_time(|| catch_unwind(|| throw()))
    };
    Comparison::new(format!("At scale: unwinding, {size}"), "panic")
        .rounds(10)
        .contender(
            "through a managed frame",
            1,
            repeat(|| catch_unwind(AssertUnwindSafe(|| loaded.call(&link)))),
        )
        .contender("the host's", 1, repeat(|| catch_unwind(|| throw())))
        .contender("the host's, after a load", 1, |times| (0..times).map(after_a_load).sum())
        .contender(
            "1,000 calls",
            1,
            repeat(|| (0..1000).for_each(|_| std::hint::black_box(fastrand::seed as fn(u64))(1))),
        )
        .ratio("through a managed frame", "1,000 calls", Target::None)
        .ratio("the host's", "1,000 calls", Target::None)
        .ratio("the host's, after a load", "1,000 calls", Target::None)
        .run();
}

fn patching_beside_an_idle_thread() {
    let [alone, shared] = [Loaded::new(1), Loaded::new(1)];
    let (runtime, turn) = (&shared.runtime, Barrier::new(2));
    let repatch = |site: &Site| {
        site.reset().unwrap();
        // SAFETY: nothing runs the site.
        unsafe { site.add(Case::new().when_same(0, 1_u64).constant(2_u64)) }.unwrap()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _mutator = runtime.attach().unwrap();
            (0..2).for_each(|_| _ = turn.wait());
        });
        turn.wait();
        Comparison::new("Install a case, another thread idle", "case")
            .contender("beside an idle thread", 1, repeat(|| repatch(&shared.sites[0])))
            .contender("alone", 1, repeat(|| repatch(&alone.sites[0])))
            .ratio("beside an idle thread", "alone", Target::AtMost(1.2))
            .run();
        turn.wait();
    });
}

fn main() {
    let run = || {
        patching_beside_an_idle_thread();
        let [(large, most), (small, fewer)] = SIZES;
        let a_tenth = Loaded::new(fewer);
        unwinding(small, &a_tenth);
        let both = [Loaded::new(most), a_tenth];
        unwinding(large, &both[0]);
        calls_and_walks(&both);
        caches(&both);
        loading(&both);
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(run).unwrap().join().unwrap();
}
