//! Compact tables beside LLVM's: their size, the start of a program, and walks.

use std::cell::{Cell, LazyCell};
use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use object::{Object, ObjectSection};
use stackmap_benches::{Comparison, Target, cpu_time, repeat};
use stackmap_llvm::Options;
use stackmap_runtime::{Function, LoadOptions, Runtime, ValueType};

use crate::library::{Library, Linked};
use crate::support::compile_with;

const FORMATS: [(&str, bool); 2] = [("compact", true), ("LLVM's format", false)];
const DEPTH: u64 = 1000;
const FUNCTIONS: usize = 100_000;
const PAGE: u64 = 4096;

thread_local! {
    /// How many walks to make at the bottom of the stack, and then how long they took.
    static WALKS: Cell<u64> = const { Cell::new(0) };
    static TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

pub fn compare_walks() {
    let runtime = Runtime::new().unwrap();
    let bottom = runtime.define("bottom", &[ValueType::I64; 3], |call| {
        let walk = || {
            call.mutator().stop_the_world(|world| world.for_each_root(|it| _ = black_box(it.get())))
        };
        TIME.set(repeat(|| walk().unwrap().unwrap())(WALKS.get()));
    });
    let (_bottom, mutator) = (bottom.unwrap(), runtime.attach().unwrap());
    let libraries = FORMATS.map(|(_, is_compact)| {
        Library::open(&Linked::new(&compile_with(
            &crate::ring(),
            Options::host().compact(is_compact),
        )))
    });
    let walk = |library: &Library, times| {
        let mut cell = 0_u64;
        WALKS.set(times);
        let entry = Function::from_address(library.entry);
        // SAFETY: `f0` takes a word to use and two depths.
        unsafe { mutator.call(&entry, &[&raw mut cell as u64, DEPTH, DEPTH]) }.unwrap();
        TIME.get()
    };
    let mut first = Comparison::new("Compact tables: the first walk of 300 functions", "frame");
    for ((name, _), library) in FORMATS.into_iter().zip(&libraries) {
        let (runtime, walk) = (&runtime, &walk);
        let once = move |_| {
            let code = library.register(runtime);
            let time = walk(library, 1);
            code.unload().map(|()| time).unwrap()
        };
        first = first.contender(name, DEPTH, move |times| (0..times).map(once).sum());
    }
    first.ratio("compact", "LLVM's format", Target::None).run();

    let _registered = libraries.each_ref().map(|library| library.register(&runtime));
    let mut later = Comparison::new("Compact tables: walking roots", "frame");
    for ((name, _), library) in FORMATS.into_iter().zip(&libraries) {
        later = later.contender(name, DEPTH, move |times| walk(library, times));
    }
    later.ratio("compact", "LLVM's format", Target::AtMost(1.1)).run();
}

/// Functions of one to nine calls, across each of which up to four references live. Also gives the
/// number of calls.
fn program() -> (String, usize) {
    let (mut random, mut ir, mut calls) = (fastrand::Rng::with_seed(1), String::new(), 0);
    for number in 0..FUNCTIONS {
        ir += &format!(
            "define void @f{number}(ptr %callee, REF %r0, REF %r1) gc \"statepoint-example\" {{\n"
        );
        let count = random.usize(1..10);
        for call in 2..count + 2 {
            let [one, other] = [(); 2].map(|()| random.usize(call.saturating_sub(4)..call));
            ir += &format!("%r{call} = call REF %callee(REF %r{one}, REF %r{other})\n");
        }
        ir += "store REF %r0, REF %r1\nret void\n}\n";
        calls += count;
    }
    (ir, calls)
}

/// The pages of a section that the process has touched, and those that the kernel mapped with them.
fn pages_mapped(library: &Library, name: &str) -> (usize, usize) {
    let (addresses, map) = (library.section(name).0, File::open("/proc/self/pagemap").unwrap());
    let pages =
        (library.base + addresses.start) / PAGE..(library.base + addresses.end).div_ceil(PAGE);
    let is_mapped = |page: &u64| {
        let mut entry = [0; 8];
        map.read_exact_at(&mut entry, 8 * page).unwrap();
        u64::from_ne_bytes(entry) >> 63 == 1
    };
    (pages.clone().filter(is_mapped).count(), pages.count())
}

/// The quick tier makes the code, since LLVM would take minutes.
fn build(runtime: &Runtime, (name, is_compact): (&str, bool)) -> Linked {
    let (ir, calls) = program();
    let object = compile_with(&ir, Options::host().quick(true).compact(is_compact));
    let file = object::File::parse(&*object).unwrap();
    let ours = || {
        file.sections().filter(|it| {
            it.name().is_ok_and(|it| it.contains("stackmap") && !it.starts_with(".rela"))
        })
    };
    let bytes = ours().map(|section| section.size()).sum::<u64>() as f64 / calls as f64;
    let relocations: usize = ours().map(|section| section.relocations().count()).sum();
    let linked = Linked::new(&object);
    let library = Library::open(&linked);
    let _code = library.register(runtime);
    let (mapped, pages) =
        pages_mapped(&library, if is_compact { ".stackmap_compact" } else { ".llvm_stackmaps" });
    println!(
        "{FUNCTIONS} functions, {name}: {bytes:.1} bytes a call (compact target: 12), \
         {relocations} relocations; registering maps {mapped} of {pages} pages"
    );
    linked
}

pub fn compare_start_up() {
    let runtime = Runtime::new().unwrap();
    let files = LazyCell::new(|| FORMATS.map(|format| build(&runtime, format)));
    let mut comparison =
        Comparison::new("Compact tables: open and register 100,000 functions", "library");
    for (index, (name, _)) in FORMATS.into_iter().enumerate() {
        let (runtime, files) = (&runtime, &files);
        let once = move |_| {
            let (file, mut opened) = (&files[index], None);
            let time = cpu_time(|| {
                let (library, entry) = file.open();
                // SAFETY: nothing runs the code, and it is unloaded before the library is closed.
                opened =
                    Some((unsafe { runtime.register_linked(entry, &LoadOptions::new()) }, library));
            });
            let (code, _library) = opened.unwrap();
            code.unwrap().unload().map(|()| time).unwrap()
        };
        comparison = comparison.contender(name, 1, move |times| (0..times).map(once).sum());
    }
    comparison.rounds(10).ratio("compact", "LLVM's format", Target::None).run();
}
