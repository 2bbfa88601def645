//! The cost of walking a stack, and of registering code so that it can be walked.
//!
//! The code is linked into a shared library, where libgcc and framehop are at their best.

mod compact;
mod library;
#[path = "../support/mod.rs"]
mod support;

use std::cell::RefCell;
use std::ffi::c_void;
use std::hint::black_box;

use framehop::{
    CacheNative, ExplicitModuleSectionInfo, MayAllocateDuringUnwind, UnwindRegsNative, Unwinder,
    UnwinderNative,
};
use library::Library;
use stackmap_benches::{Comparison, Target, cpu_time, repeat};
use stackmap_parser::{Endian, Section};
use stackmap_runtime::{Call, Function, Runtime, ValueType};

const FUNCTIONS: usize = 300;
const BOTTOM: &str = r#"declare void @bottom(i64, ptr, ptr) "stackmap-runtime""#;

impl Library {
    fn framehop(&self) -> UnwinderNative<Vec<u8>, MayAllocateDuringUnwind> {
        let [text, eh_frame, header] =
            [".text", ".eh_frame", ".eh_frame_hdr"].map(|name| self.section(name));
        let addresses = self.base..self.base + text.0.end;
        let sections = ExplicitModuleSectionInfo {
            text_svma: Some(text.0),
            eh_frame_svma: Some(eh_frame.0),
            eh_frame: Some(eh_frame.1),
            eh_frame_hdr_svma: Some(header.0),
            eh_frame_hdr: Some(header.1),
            ..Default::default()
        };
        let mut unwinder = UnwinderNative::new();
        unwinder.add_module(framehop::Module::new("code".into(), addresses, self.base, sections));
        unwinder
    }
}

/// Functions with one to four roots, in frames of different sizes, that call each other in a ring.
fn ring() -> String {
    let function = |index: usize| {
        let roots = 0..index % 4 + 1;
        let loads = String::from_iter(
            roots.clone().map(|at| format!("%r{at} = load volatile REF, ptr %cell\n")),
        );
        let stores =
            String::from_iter(roots.map(|at| format!("store volatile REF %r{at}, ptr %cell\n")));
        let (next, bytes) = ((index + 7) % FUNCTIONS, 8 + 16 * (index % 5));
        format!(
            r#"define void @f{index}(ptr %cell, i64 %left, i64 %depth) noinline gc "statepoint-example" {{
  %locals = alloca [{bytes} x i8]
  call void asm sideeffect "", "r"(ptr %locals)
  {loads}
  %less = sub i64 %left, 1
  %is_last = icmp eq i64 %less, 0
  br i1 %is_last, label %last, label %deeper
last:
  %fp = call ptr @llvm.frameaddress(i32 0)
  %sp = call ptr @llvm.stacksave()
  call void @bottom(i64 %depth, ptr %fp, ptr %sp)
  ret void
deeper:
  call void @f{next}(ptr %cell, i64 %less, i64 %depth)
  {stores}
  ret void
}}
"#
        )
    };
    format!("{BOTTOM}\n{}", String::from_iter((0..FUNCTIONS).map(function)))
}

/// The number of frames and the sum of their return addresses, which every walker must find.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Trace(u64, u64);

impl Trace {
    #[inline]
    fn add(&mut self, address: u64) {
        *self = Self(self.0 + 1, self.1.wrapping_add(address));
    }
}

fn libgcc_walk(code: std::ops::Range<u64>) -> Trace {
    type State = (Trace, std::ops::Range<u64>);
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            visit: extern "C" fn(*mut c_void, *mut c_void) -> i32,
            state: *mut c_void,
        ) -> i32;
        fn _Unwind_GetIP(context: *mut c_void) -> u64;
    }
    extern "C" fn visit(context: *mut c_void, state: *mut c_void) -> i32 {
        // SAFETY: these are libgcc's context, and the state below.
        let (address, (trace, code)) =
            unsafe { (_Unwind_GetIP(context), &mut *state.cast::<State>()) };
        if code.contains(&address) {
            trace.add(address);
        }
        0
    }
    let mut state: State = (Trace::default(), code);
    // SAFETY: `visit` takes that state.
    unsafe { _Unwind_Backtrace(visit, (&raw mut state).cast()) };
    state.0
}

fn compare_walks(call: &Call<'_>, library: &Library) {
    let (mutator, [depth, fp, sp]) = (call.mutator(), [0, 1, 2].map(|index| call.argument(index)));
    // SAFETY: the walkers read only words of the frames above this call.
    let read = |address: u64| unsafe { *(address as *const u64) };
    let mut newest = None;
    mutator
        .for_each_frame(|frame| _ = newest.get_or_insert(frame.return_address() as u64))
        .unwrap();
    let newest = newest.unwrap();

    let ours = || {
        let mut trace = Trace::default();
        mutator.for_each_frame(|frame| trace.add(frame.return_address() as u64)).unwrap();
        trace
    };
    let bare = || {
        let (mut trace, mut fp) = (Trace(1, newest), black_box(fp));
        while trace.0 < depth {
            trace.add(read(fp + 8));
            fp = read(fp);
        }
        trace
    };
    let libgcc = || libgcc_walk(library.base..library.base + library.file.len() as u64);
    let (unwinder, cache) = (library.framehop(), RefCell::new(CacheNative::new()));
    let framehop = || {
        let (mut trace, mut read, cache) =
            (Trace::default(), |address| Ok(read(address)), &mut *cache.borrow_mut());
        let mut frames =
            unwinder.iter_frames(newest, UnwindRegsNative::new(newest, sp, fp), cache, &mut read);
        while trace.0 < depth {
            trace.add(frames.next().unwrap().unwrap().address());
        }
        trace
    };
    assert_eq!([bare(), libgcc(), framehop()], [ours(); 3]);
    let count_roots = || {
        let (mut count, mut sum) = (0, 0);
        let walked = mutator.stop_the_world(|world| {
            world.for_each_root(|root| (count, sum) = (count + 1, sum ^ root.get()))
        });
        walked.unwrap().unwrap();
        black_box((count, sum)).0
    };
    Comparison::new(format!("Walk, {depth} frames"), "frame")
        .contender("for_each_frame", depth, repeat(ours))
        .contender("frame pointers", depth, repeat(bare))
        .contender("libgcc", depth, repeat(libgcc))
        .contender("framehop", depth, repeat(framehop))
        .contender("for_each_root, a root", count_roots(), repeat(count_roots))
        .ratio("for_each_frame", "frame pointers", Target::AtMost(2.5))
        .ratio("libgcc", "for_each_frame", Target::AtLeast(15.0))
        .ratio("framehop", "for_each_frame", Target::None)
        .ratio("for_each_root, a root", "frame pointers", Target::None)
        .run();
}

/// A thousand functions, each with `calls` safepoints that have two roots.
fn safepoints(calls: usize) -> Library {
    let calls = "call void %callee()\n".repeat(calls);
    let function = |index| {
        format!(
            r#"define void @f{index}(ptr %callee, REF %a, REF %b) gc "statepoint-example" {{
{calls} store REF %a, REF %b
  ret void
}}
"#
        )
    };
    Library::link(&String::from_iter((0..1000).map(function)))
}

fn compare_registration() {
    let (runtime, libraries) =
        (Runtime::new().unwrap(), std::cell::LazyCell::new(|| [100, 1].map(safepoints)));
    let section = std::cell::LazyCell::new(|| {
        let section = libraries[0].section(".llvm_stackmaps").1;
        let mut code = None;
        let held = allocation_counter::measure(|| {
            code.insert(libraries[0].register(&runtime)).prepare_frames().unwrap()
        });
        let share = held.bytes_current as f64 / section.len() as f64;
        println!(
            "Index of 100,000 safepoints: {share:.3} of the section's {} bytes; target at most 0.25",
            section.len()
        );
        section
    });
    let validate = || black_box(Section::parse(black_box(&section), Endian::NATIVE).is_ok());
    let register = |library: usize, also: &dyn Fn() -> bool, times| {
        let libraries = &*libraries;
        cpu_time(|| (0..times).for_each(|_| drop((libraries[library].register(&runtime), also()))))
    };
    Comparison::new("Register 1,000 functions", "library")
        .contender("100 safepoints each", 1, |times| register(0, &|| true, times))
        .contender("1 each, and validating the 100", 1, |times| register(1, &validate, times))
        .ratio("100 safepoints each", "1 each, and validating the 100", Target::None)
        .run();
}

fn main() {
    let (runtime, library) = (Runtime::new().unwrap(), std::sync::Arc::new(Library::link(&ring())));
    let walked = library.clone();
    runtime
        .define("bottom", &[ValueType::I64; 3], move |call| compare_walks(call, &walked))
        .unwrap();
    let (_code, mut cell) = (library.register(&runtime), 0_u64);
    for depth in [20, 1000, 10_000] {
        let arguments = [&raw mut cell as u64, depth, depth];
        // SAFETY: `f0` takes a word to use and two depths.
        unsafe {
            runtime.attach().unwrap().call(&Function::from_address(library.entry), &arguments)
        }
        .unwrap();
    }
    compare_registration();
    compact::compare_walks();
    compact::compare_start_up();
}
