//! `extern "C"` functions that managed code calls with their own arguments.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use stackmap_runtime::ValueType::{self, *};
use stackmap_runtime::{ErrorKind, Function, LoadOptions, Mutator, NativeFunction, Value};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, address, assert_refused, wait_until, within_a_minute, word_at};

macro_rules! native {
    ($function:path, $parameters:expr) => {
        NativeFunction::new($function as *const () as usize, &$parameters)
    };
}

fn define(vm: &Vm, name: &str, native: NativeFunction) -> Function {
    unsafe { vm.runtime.define_native(name, &native) }.unwrap()
}

thread_local! {
    /// As an existing runtime would keep them.
    static CURRENT: RefCell<Option<(Heap, Mutator)>> = const { RefCell::new(None) };
    static SEEN: RefCell<String> = const { RefCell::new(String::new()) };
}

#[rustfmt::skip]
extern "C" fn crowded(
    a: i8, b: f64, c: u16, d: f32, e: i32, f: u64, g: u64, h: u64, i: u64, j: u64, k: i8, l: u64,
    m: f64, n: f64, o: f64, p: f64, q: f64, r: f64, s: f32, t: f64, u: u64,
) -> f32 {
    SEEN.set(format!("{a} {b} {c} {d} {e} {f} {g} {h} {i} {j} {k} {l} {m} {n} {o} {p} {q} {r} {s} {t} {u}"));
    d + s
}

#[test]
fn arguments_arrive_from_both_kinds_of_register_and_from_the_stack() {
    let ir = r#"
        declare float @crowded(i8 signext, double, i16 zeroext, float, i32, i64, i64, i64, i64, i64,
            i8 signext, i64, double, double, double, double, double, double, float, double, i64) "stackmap-runtime"
        define i64 @run(i64 %last) MANAGED {
          %sum = call float @crowded(i8 signext -1, double 2.5, i16 zeroext 65535, float 4.0, i32 -5, i64 6,
            i64 7, i64 8, i64 9, i64 10, i8 signext -11, i64 12, double 13.0, double 14.0, double 15.0,
            double 16.0, double 17.0, double 18.0, float 19.0, double 20.0, i64 %last)
          %whole = fptoui float %sum to i64
          ret i64 %whole
        }"#;
    let integers_first = [I8, F64, I16, F32, I32, I64, I64, I64, I64, I64, I8, I64];
    let parameters = [&integers_first[..], &[F64; 6], &[F32, F64, I64]].concat();
    for (build, is_blocking) in Build::all().into_iter().zip([false, true].into_iter().cycle()) {
        let vm = Vm::new();
        define(&vm, "crowded", native!(crowded, parameters).returns(F32).blocking(is_blocking));
        let code = vm.load(&build.toolkit(ir), &LoadOptions::new());
        assert_eq!(vm.call(&code, "run", &[21]), 23, "{build:?}");
        assert_eq!(SEEN.take(), "-1 2.5 65535 4 -5 6 7 8 9 10 -11 12 13 14 15 16 17 18 19 20 21");
    }
}

#[test]
fn each_count_of_integers_and_each_kind_of_result_passes() {
    extern "C" fn half() -> f64 {
        0.5
    }
    extern "C" fn negate(x: i8) -> i8 {
        -x
    }
    extern "C" fn digits(a: u64, b: u64, c: u64) -> u64 {
        100 * a + 10 * b + c
    }
    let ir = r#"
        declare double @half() "stackmap-runtime"
        declare signext i8 @negate(i8 signext) "stackmap-runtime"
        declare i64 @digits(i64, i64, i64) "stackmap-runtime"
        define i64 @run() MANAGED {
          %half = call double @half()
          %four = fmul double %half, 8.0
          %a = fptoui double %four to i64
          %minus = call signext i8 @negate(i8 signext 2)
          %b = sext i8 %minus to i64
          %c = sub i64 0, %b
          %all = call i64 @digits(i64 %a, i64 %c, i64 7)
          ret i64 %all
        }"#;
    for build in Build::all() {
        let vm = Vm::with(stackmap_runtime::Options::new().checked(true));
        define(&vm, "half", native!(half, []).returns(F64));
        define(&vm, "negate", native!(negate, [I8]).returns(I8));
        define(&vm, "digits", native!(digits, [I64; 3]).returns(I64));
        let code = vm.load(&build.toolkit(ir), &LoadOptions::new());
        assert_eq!(vm.call(&code, "run", &[]), 427, "{build:?}");
    }
}

#[test]
fn a_vector_passes_whole() {
    #[cfg(target_arch = "aarch64")]
    use std::arch::aarch64::uint8x16_t as Vector;
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::__m128i as Vector;

    #[allow(improper_ctypes_definitions)]
    extern "C" fn second(_: Vector, second: Vector) -> Vector {
        second
    }
    let vm = Vm::new();
    let second = define(&vm, "second", native!(second, [Vector16; 2]).returns(Vector16));
    let vectors = [1, 100].map(|first| {
        let bytes = std::array::from_fn(|at| if at < 16 { first + at as u8 } else { 0 });
        Value::Vector(bytes, Vector16)
    });
    assert_eq!(unsafe { vm.mutator.call_typed(&second, &vectors, Vector16) }.unwrap(), vectors[1]);
}

#[test]
fn one_that_collects_moves_its_callers_references_and_keeps_its_arguments_alive() {
    extern "C" fn cons(value: u64, link: u64, _unused: u64) -> u64 {
        let (heap, mutator) = CURRENT.with_borrow(Clone::clone).unwrap();
        let handle = heap.keep(link);
        heap.collect(&mutator).unwrap();
        assert_ne!(heap.kept(handle), link, "its copy is stale");
        heap.allocate(value, heap.kept(handle))
    }
    let ir = r#"
        declare REF @cons(i64, REF, REF) "stackmap-runtime"
        define i64 @run(REF %held, REF %link, REF %only_passed) MANAGED {
          %new = call REF @cons(i64 100, REF %link, REF %only_passed)
          %at = getelementptr i8, REF %new, i64 8
          %linked = load REF, REF %at
          %a = load i64, REF %new
          %b = load i64, REF %linked
          %c = load i64, REF %held
          %ab = add i64 %a, %b
          %abc = add i64 %ab, %c
          ret i64 %abc
        }"#;
    for build in Build::all() {
        let (vm, heap) = (Vm::new(), Heap::default());
        define(&vm, "cons", native!(cons, [I64, Reference, Reference]).returns(Reference));
        let code = vm.load(&build.toolkit(ir), &LoadOptions::new());
        CURRENT.set(Some((heap.clone(), vm.mutator.clone())));
        let objects = [3, 20, 0].map(|value| heap.allocate(value, 0));
        assert_eq!(vm.call(&code, "run", &objects), 123, "{build:?}");
        assert_eq!(heap.state().live_objects(), 4);
        assert_eq!(heap.state().stale_roots, 0);
        CURRENT.take();
    }
}

#[test]
fn a_pause_goes_ahead_while_one_blocks_and_its_caller_waits_for_the_end() {
    const WAITING: u64 = 1;
    const RELEASED: u64 = 2;
    extern "C" fn wait(state: &AtomicU64) {
        state.store(WAITING, SeqCst);
        wait_until(|| state.load(SeqCst) == RELEASED);
        unsafe { *libc::__errno_location() = libc::ENOTTY };
    }
    let ir = r#"
        declare void @wait(ptr) "stackmap-runtime"
        define REF @run(REF %held, ptr %state) MANAGED {
          call void @wait(ptr %state)
          ret REF %held
        }"#;
    let (vm, state) = (Vm::new(), AtomicU64::new(0));
    define(&vm, "wait", native!(wait, [Pointer]).blocking(true));
    let code = vm.load(&Build::usual().toolkit(ir), &LoadOptions::new());
    let (before, after, runtime) = (1_u64, 2_u64, &vm.runtime);
    let collect = || {
        wait_until(|| state.load(SeqCst) == WAITING);
        let pause = runtime.attach().unwrap().stop_the_world(|world| {
            state.store(RELEASED, SeqCst);
            // Time for a caller that wrongly goes on to read the old address.
            std::thread::sleep(Duration::from_millis(50));
            world.for_each_root(|root| unsafe { root.set(address(&after)) })
        });
        pause.unwrap().unwrap();
    };
    within_a_minute(|| {
        std::thread::scope(|scope| {
            scope.spawn(collect);
            let held = vm.call(&code, "run", &[address(&before), address(&state)]);
            assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::ENOTTY));
            assert_eq!(word_at(held), after);
        });
    });
}

#[test]
fn a_panic_comes_out_of_the_call() {
    extern "C-unwind" fn fail() {
        std::panic::resume_unwind(Box::new(7_u8));
    }
    let vm = Vm::new();
    for (name, is_blocking) in [("plain", false), ("blocking", true)] {
        let fail = define(&vm, name, native!(fail, []).blocking(is_blocking));
        let panic = catch_unwind(AssertUnwindSafe(|| unsafe { vm.mutator.call(&fail, &[]) }));
        assert_eq!(panic.unwrap_err().downcast_ref(), Some(&7_u8));
        vm.mutator.stop_the_world(|_| ()).unwrap();
    }
}

#[test]
fn a_signature_that_cannot_be_honoured_is_refused() {
    let vm = Vm::new();
    let refuses = |native: NativeFunction, cause| {
        let defined = unsafe { vm.runtime.define_native("f", &native) };
        assert_refused(defined, ErrorKind::BadCase, &["\"f\"", cause]);
    };
    refuses(NativeFunction::new(0, &[]), "address is zero");
    refuses(native!(libc::abort, [Vector32]), "Vector32");
    refuses(native!(libc::abort, []).returns(Opaque), "Opaque");
    refuses(native!(libc::abort, [I64, Reference]).blocking(true), "could move");
    refuses(native!(libc::abort, []).returns(References2).blocking(true), "could move");
}

#[test]
fn code_that_calls_one_with_another_signature_is_refused() {
    let object = Build::usual().toolkit(
        r#"declare REF @f(ptr, double) "stackmap-runtime"
           define REF @run() MANAGED {
             %result = call REF @f(ptr null, double 1.0)
             ret REF %result
           }"#,
    );
    let load = |parameters: &[ValueType], result: Option<ValueType>| {
        let (vm, native) = (Vm::new(), native!(libc::abort, *parameters));
        define(&vm, "f", result.into_iter().fold(native, NativeFunction::returns));
        vm.try_load(&object, &LoadOptions::new())
    };
    load(&[I64, F64], Some(Reference)).unwrap();
    for parameters in [&[Pointer][..], &[Pointer, F32], &[Pointer, I64]] {
        let words = ["passes [Pointer, F64]", &format!("take {parameters:?}")];
        assert_refused(load(parameters, Some(Reference)), ErrorKind::BadSite, &words);
    }
    assert_refused(load(&[Pointer, F64], Some(I64)), ErrorKind::BadSite, &["wants Reference"]);
    assert_refused(load(&[Pointer, F64], None), ErrorKind::BadSite, &["return nothing"]);
}
