//! Into and out of managed code, and the frames between.

use std::ffi::c_void;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use stackmap_runtime::{Error, ErrorKind, Function, LoadOptions, Value, ValueType};

use crate::support::process::output_of;
use crate::support::{Build, Vm, assert_refused};

const NESTED: &str = r#"
declare i64 @native(i64) "stackmap-runtime"
declare void @escape(ptr) "gc-leaf-function"
define i64 @outer(i64 %n) noinline MANAGED {
  %line = alloca i64, align 64
  %bytes = alloca i8, i64 %n
  call void @escape(ptr %line)
  call void @escape(ptr %bytes)
  %r = call i64 @middle(i64 %n, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 %n) ID(1)
  %s = add i64 %r, 1
  ret i64 %s
}
define i64 @middle(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64 %n) noinline "sign-return-address"="all" MANAGED {
  %r = call i64 @native(i64 %n) ID(2) "stackmap-live-values" [ "deopt"(i64 %n) ]
  %s = add i64 %r, 10
  ret i64 %s
}"#;

extern "C" fn escape(_: usize) {}

fn options() -> LoadOptions {
    LoadOptions::new().symbol("escape", escape as *const () as usize)
}

/// Each call of `native` enters the next of two modules, until `bottom` is called at depth zero.
fn nest(
    vm: &Vm,
    object: &[u8],
    depth: u64,
    bottom: impl Fn(&stackmap_runtime::Call<'_>) -> Result<u64, Error> + Send + Sync + 'static,
) -> Result<u64, Error> {
    let entries = Arc::new(Mutex::new(Vec::<Function>::new()));
    let known = entries.clone();
    let native = move |call: &stackmap_runtime::Call<'_>| match call.argument(0) {
        0 => bottom(call),
        n => {
            let next = known.lock().unwrap()[n as usize % 2].clone();
            unsafe { call.mutator().call(&next, &[n - 1]) }
        }
    };
    vm.runtime.define("native", &[ValueType::I64], native).unwrap();
    let modules = [(); 2].map(|()| vm.load(object, &options()));
    entries.lock().unwrap().extend(modules.iter().map(|code| code.function("outer").unwrap()));
    vm.try_call(&modules[0], "outer", &[depth])
}

#[test]
fn a_backtrace_crosses_native_frames_and_modules() {
    let result = nest(&Vm::new(), &Build::usual().toolkit(NESTED), 50, |call| {
        let mut frames = Vec::new();
        call.mutator().for_each_frame(|frame| {
            let name = frame.function_name().unwrap().to_owned();
            frames.push((name, frame.site_id().unwrap(), frame.values().get(0)));
        })?;
        let level =
            |n| [("middle".to_owned(), 2, Some(Value::I64(n))), ("outer".to_owned(), 1, None)];
        assert_eq!(frames, Vec::from_iter((0..=50).flat_map(level)));
        Ok(0)
    });
    assert_eq!(result.unwrap(), 51 * 11);
}

#[test]
fn return_addresses_agree_with_libgcc() {
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            visit: extern "C" fn(*mut c_void, *mut c_void) -> i32,
            all: *mut c_void,
        ) -> i32;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
    }
    extern "C" fn visit(context: *mut c_void, all: *mut c_void) -> i32 {
        unsafe { (*all.cast::<Vec<usize>>()).push(_Unwind_GetIP(context)) };
        0
    }
    for build in Build::all() {
        for flags in [&[][..], &["--omit-frame-pointers"]] {
            let result = nest(&Vm::new(), &build.toolkit_with(NESTED, flags), 5, |call| {
                let (mut ours, mut theirs) = (Vec::new(), Vec::new());
                call.mutator().for_each_frame(|frame| ours.push(frame.return_address()))?;
                unsafe { _Unwind_Backtrace(visit, (&raw mut theirs).cast()) };
                let managed = ours.iter().min().unwrap() - 4096..ours.iter().max().unwrap() + 4096;
                theirs.retain(|address| managed.contains(address));
                assert_eq!((ours.len(), &ours), (12, &theirs));
                Ok(0)
            });
            result.unwrap();
        }
    }
}

#[test]
fn an_error_or_panic_in_a_handler_comes_out_of_the_outermost_call() {
    let object = Build::usual().toolkit(NESTED);
    let vm = Vm::new();
    let failing = vm.runtime.define("failing", &[], |_| "x".parse::<u64>()).unwrap();
    let result = nest(&vm, &object, 3, move |call| unsafe { call.mutator().call(&failing, &[]) });
    assert_refused(result, ErrorKind::Handler, &["invalid digit"]);

    let vm = Vm::new();
    let panic =
        catch_unwind(AssertUnwindSafe(|| nest(&vm, &object, 3, |_| panic!("from the bottom"))));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"from the bottom"));
    vm.mutator.for_each_frame(|_| panic!("a frame was left behind")).unwrap();
    let code = vm.load(&Build::usual().toolkit("define i64 @one() { ret i64 1 }"), &options());
    assert_eq!(vm.call(&code, "one", &[]), 1);
}

#[test]
fn calling_the_runtime_without_an_entry_aborts_with_a_message() {
    let output = output_of(|| {
        let function = Vm::new().runtime.define("f", &[], |_| ()).inspect(|function| {
            unsafe { std::mem::transmute::<usize, extern "C" fn()>(function.address())() };
        });
        function.unwrap();
    });
    assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`Mutator::call`"));
}

#[test]
fn typed_arguments_reach_a_runtime_function_in_registers_and_on_the_stack() {
    let mut lanes = [0; 64];
    lanes[..16].fill(9);
    let some =
        [true.into(), 200_u8.into(), 1.5_f32.into(), Value::Vector(lanes, ValueType::Vector16)];
    let others = (0..10_u32).flat_map(|n| [Value::from(n), Value::from(f64::from(n))]);
    let arguments = Vec::from_iter(others.chain(some));
    let (vm, expected) = (Vm::new(), arguments.clone());
    let types = Vec::from_iter(arguments.iter().map(Value::ty));
    let echo = vm.runtime.define("echo", &types, move |call| {
        assert_eq!(Vec::from_iter(call.arguments().iter()), expected);
        expected[23]
    });
    let result = unsafe { vm.mutator.call_typed(&echo.unwrap(), &arguments, ValueType::Vector16) };
    assert_eq!(result.unwrap(), arguments[23]);
    assert_refused(vm.runtime.define("echo", &[], |_| ()), ErrorKind::Symbol, &["already"]);
}

#[test]
fn a_runtime_function_must_agree_with_the_code_about_references() {
    use ValueType::{I64, Reference};
    let ir = r#"declare void @native(i64, REF) "stackmap-runtime"
define void @f(REF %o) MANAGED {
  call void @native(i64 1, REF %o)
  ret void
}"#;
    let load = |ir: &str, parameters: &[ValueType]| {
        let vm = Vm::new();
        vm.runtime.define("native", parameters, |_| ()).unwrap();
        vm.try_load(&Build::usual().toolkit(ir), &LoadOptions::new())
    };
    load(ir, &[I64, Reference]).and(load(ir, &[I64])).unwrap();
    assert_refused(
        load(ir, &[I64, I64]),
        ErrorKind::BadSite,
        &["a call in `f`", "Reference as argument 1"],
    );
    assert_refused(load(ir, &[Reference]), ErrorKind::BadSite, &["I64 as argument 0"]);
    assert_refused(
        load(ir, &[I64, Reference, I64]),
        ErrorKind::BadSite,
        &["nothing as argument 2"],
    );
}

#[test]
fn a_call_is_not_forwarded_to_code_that_went_before_the_handler_returned() {
    let (vm, object) = (Vm::new(), Build::usual().toolkit("define i64 @one() { ret i64 1 }"));
    let code = Mutex::new(Some(vm.load(&object, &LoadOptions::new())));
    let forward = vm.runtime.define("forward", &[], move |_| {
        let code = code.lock().unwrap().take().unwrap();
        stackmap_runtime::Reply::forward(code.function("one").unwrap())
    });
    assert_refused(unsafe { vm.mutator.call(&forward.unwrap(), &[]) }, ErrorKind::Invalidated, &[]);
}
