//! One thread runs a site while others change it, at every alignment and across a page boundary.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use stackmap_runtime::{Case, Code, LoadOptions, Options, Runtime, Site};

use crate::support::process::{isolated, output_of};
use crate::support::{Build, Vm, address, scale};

const SITE_BYTES: usize = 48;
const INSTRUCTION: usize = if cfg!(target_arch = "x86_64") { 1 } else { 4 };
/// The three right answers: the field, the constant, and the miss handler's.
const ANSWERS: [u64; 3] = [0x1111_1111_1111_1111, 0x2222_2222_2222_2222, 0x3333_3333_3333_3333];
static OBJECT: [u64; 2] = [8, ANSWERS[0]];

/// Each function runs its site 200 times. It gives how often the answer changed, or -1 for a wrong one.
fn ir() -> String {
    let [field, constant, missed] = ANSWERS;
    let in_a_line = (0..64).step_by(INSTRUCTION).map(|padding| (64, padding));
    let across_pages = (4096 - 112..4096).step_by(INSTRUCTION).map(|padding| (4096, padding));
    let functions = in_a_line.chain(across_pages).enumerate().map(|(id, (align, padding))| {
        let nops = padding / INSTRUCTION;
        format!(
            r#"define i64 @run{id}(ptr %o, i64 %turns) optsize minsize align {align} {{
entry:
  call void asm sideeffect ".rept {nops}\0Anop\0A.endr", ""()
  br label %again
again:
  %left = phi i64 [ %turns, %entry ], [ %fewer, %right ]
  %last = phi i64 [ 0, %entry ], [ %x, %right ]
  %changes = phi i64 [ -1, %entry ], [ %more, %right ]
  %x = call anyregcc PATCHPOINT(i64 {id}, i32 {SITE_BYTES}, ptr null, i32 1, ptr %o)
  switch i64 %x, label %wrong [ i64 {field}, label %right  i64 {constant}, label %right  i64 {missed}, label %right ]
right:
  %differs = icmp ne i64 %x, %last
  %change = zext i1 %differs to i64
  %more = add i64 %changes, %change
  %fewer = sub i64 %left, 1
  %is_done = icmp eq i64 %fewer, 0
  br i1 %is_done, label %done, label %again
done:
  ret i64 %more
wrong:
  ret i64 -1
}}
"#
        )
    });
    functions.collect()
}

/// The sites, one at each offset in a cache line and one at each way of crossing a page.
fn load(options: Options) -> (Runtime, Code, Vec<Site>) {
    let vm = Vm::with(options);
    let object = Build::usual().toolkit(&ir());
    let code = vm.load(&object, &LoadOptions::new().on_miss(|_| ANSWERS[2]));
    let (mut sites, mut offsets) = (code.sites(), HashSet::new());
    sites.retain(|site| {
        let crosses = site.address() % 4096 + SITE_BYTES > 4096;
        offsets.insert((crosses, site.address() % 64))
    });
    assert_eq!(sites.len(), (64 + SITE_BYTES) / INSTRUCTION - 1);
    (vm.runtime, code, sites)
}

fn pin(allowed: &CpuSet, nth: usize) {
    let cpus = Vec::from_iter((0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)));
    let mut one = CpuSet::new();
    one.set(cpus[nth % cpus.len()]);
    sched_setaffinity(None, &one).unwrap();
}

/// Each writer patches at least `patches` times, and goes on until the reader has seen changes
/// in the middle of its loop. Gives the total.
fn race(
    (runtime, code): (&Runtime, &Code),
    site: &Site,
    (writers, patches): (usize, u64),
    patch: impl Fn(u64) + Sync,
) -> u64 {
    let (changes, stop, start) = (AtomicU64::new(0), AtomicBool::new(false), Instant::now());
    let (allowed, function) =
        (sched_getaffinity(None).unwrap(), code.function(&format!("run{}", site.id())).unwrap());
    let write = || {
        pin(&allowed, 1);
        let is_wanted = |step: &u64| *step < patches || changes.load(Relaxed) < 20;
        let is_possible =
            |_: &u64| !stop.load(Relaxed) && start.elapsed() < Duration::from_secs(120);
        (0..).take_while(is_wanted).take_while(is_possible).map(&patch).count() as u64
    };
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            pin(&allowed, 0);
            let mutator = runtime.attach().unwrap();
            while !stop.load(Relaxed) {
                let seen = unsafe { mutator.call(&function, &[address(&OBJECT), 200]) }.unwrap();
                stop.fetch_or(seen == u64::MAX, Relaxed);
                assert_ne!(seen, u64::MAX, "a torn site at {:#x}", site.address());
                changes.fetch_add(seen, Relaxed);
            }
        });
        let writers = Vec::from_iter((0..writers).map(|_| scope.spawn(write)));
        let total = writers.into_iter().map(|writer| writer.join()).collect::<Result<Vec<_>, _>>();
        stop.store(true, Relaxed);
        reader.join().unwrap();
        assert!(changes.load(Relaxed) >= 20, "the reader saw too few changes");
        total.unwrap().into_iter().sum()
    })
}

fn field() -> Case {
    Case::new().when_field(0, 0, 8_u32).load(0, 8)
}

fn constant() -> Case {
    Case::new().constant(ANSWERS[1])
}

/// Goes through bodies, stubs and tables whose instructions have different boundaries.
fn change(site: &Site, step: u64) {
    let other = |shape: u64| Case::new().when_field(0, 0, shape as u32).load(0, 0);
    let case = match step % 16 {
        0 | 2 | 4 | 8 => return site.reset().unwrap(),
        1 | 7 | 15 => field(),
        3 | 6 => constant(),
        shape => other(100 + shape),
    };
    unsafe { site.add(case) }.unwrap();
}

#[test]
fn a_reader_sees_only_old_or_new_behaviour() {
    isolated(|| {
        let (runtime, code, sites) = load(Options::new());
        let each = scale("STRESS_PATCHES", 50_000).div_ceil(sites.len() as u64);
        let race = |site| race((&runtime, &code), site, (1, each), |step| change(site, step));
        eprintln!("{} patches at {} sites", sites.iter().map(race).sum::<u64>(), sites.len());
    });
}

#[test]
fn several_writers_and_the_other_modes_are_as_safe() {
    let usual = Options::new;
    isolated(|| {
        for options in [
            usual(),
            usual().data_only_patching(true),
            usual().mapping(stackmap_runtime::Mapping::Private),
        ] {
            let (runtime, code, sites) = load(options);
            for site in sites.iter().step_by(9) {
                race((&runtime, &code), site, (3, 100), |step| change(site, step));
            }
        }
    });
}

#[test]
fn the_harness_catches_a_plain_copy() {
    let output = output_of(|| {
        let (runtime, code, sites) =
            load(Options::new().mapping(stackmap_runtime::Mapping::Private));
        for site in &sites {
            let forms = [field(), constant()].map(|case| {
                site.reset().and_then(|()| unsafe { site.add(case) }).unwrap();
                site.machine_code().unwrap()
            });
            let bytes = || std::ptr::with_exposed_provenance_mut::<u8>(site.address());
            unsafe { region::protect(bytes(), SITE_BYTES, region::Protection::READ_WRITE_EXECUTE) }
                .unwrap();
            eprintln!("racing");
            race((&runtime, &code), site, (1, 200_000), |step| unsafe {
                bytes().copy_from(forms[step as usize % 2].as_ptr(), SITE_BYTES);
            });
        }
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    let was_caught = output.status.code().is_none() || errors.contains("a torn site");
    assert!(errors.contains("racing") && was_caught, "{}: {errors}", output.status);
}
