//! Stubs that compile on the first call.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

use stackmap_runtime::{Call, Code, Error, ErrorKind, Function, LazyStub, LoadOptions, ValueType};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, address, assert_refused};

/// How many words the widest vector register holds, and the `llc` flag that uses it.
pub fn widest_vectors() -> (usize, &'static str) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return (8, "-mattr=+avx512f");
    } else if is_x86_feature_detected!("avx2") {
        return (4, "-mattr=+avx2");
    }
    (2, "-mcpu=generic")
}

/// Does the worst that the C convention allows.
pub fn clobber_registers() {
    #[cfg(target_arch = "x86_64")]
    unsafe {
        if is_x86_feature_detected!("avx") {
            std::arch::asm!("vzeroall", clobber_abi("C"));
        }
        std::arch::asm!(
            ".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n mov \\r, -1\n.endr",
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pcmpeqd xmm\\n, xmm\\n\n.endr",
            "xor eax, eax",
            clobber_abi("C"),
        );
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!(
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n mov x\\n, #-1\n.endr",
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "movi v\\n\\().16b, #255\n.endr",
            clobber_abi("C"),
        );
    }
}

/// A stub whose "compiler" runs `before`, loads the object and gives its `callee`.
fn stub_for(
    vm: &Vm,
    object: Vec<u8>,
    parameters: &[ValueType],
    before: impl Fn(&Call<'_>) -> Result<(), Box<dyn std::error::Error + Send + Sync>>
    + Send
    + Sync
    + 'static,
) -> (LazyStub, Arc<Mutex<Vec<Code>>>) {
    let (runtime, compiled) = (vm.runtime.clone(), Arc::new(Mutex::new(Vec::new())));
    let kept = compiled.clone();
    let compile =
        move |call: &Call<'_>| -> Result<Function, Box<dyn std::error::Error + Send + Sync>> {
            before(call)?;
            let code = unsafe { runtime.load(&object, &LoadOptions::new()) }?;
            let function = code.function("callee")?;
            kept.lock().unwrap().push(code);
            clobber_registers();
            Ok(function)
        };
    (unsafe { vm.runtime.lazy_stub(parameters, compile) }.unwrap(), compiled)
}

/// Runs `caller` twice, linked to a stub for `callee`.
fn call_through_stub(caller: &[u8], callee: Vec<u8>, arguments: &[u64]) -> [u64; 2] {
    let vm = Vm::new();
    let (stub, compiled) = stub_for(&vm, callee, &[], |_| Ok(()));
    let options = LoadOptions::new().symbol("callee", stub.address());
    #[cfg(target_arch = "aarch64")]
    let options = options.symbol("__trampoline_setup", trampoline_setup as *const () as usize);
    let code = vm.load(caller, &options);
    let results = [(); 2].map(|()| vm.call(&code, "caller", arguments));
    let compiled = compiled.lock().unwrap();
    assert_eq!((compiled.len(), stub.target()), (1, compiled[0].symbol("callee").ok()));
    results
}

/// LLVM 19 leaves this to compiler-rt, which Rust does not link.
#[cfg(target_arch = "aarch64")]
extern "C" fn trampoline_setup(buffer: *mut [u64; 4], _size: i32, function: u64, link: u64) {
    unsafe extern "C" {
        fn __clear_cache(start: *mut [u64; 4], end: *mut [u64; 4]);
    }
    // ldr x17, function; ldr x18, link; br x17
    unsafe {
        *buffer = [0x5800_00b2_5800_0091, 0xd61f_0220, function, link];
        __clear_cache(buffer, buffer.add(1));
    }
}

#[test]
fn integer_stack_and_full_width_vector_arguments_survive() {
    let (lanes, cpu) = widest_vectors();
    let mut types = vec!["i64".to_owned(); 11];
    types.extend(vec![format!("<{lanes} x i64>"); 10]);
    let list =
        Vec::from_iter(types.iter().enumerate().map(|(at, ty)| format!("{ty} %v{at}"))).join(", ");
    let copy = |access: &dyn Fn(usize, &str) -> String| {
        let line = |(at, ty): (usize, &String)| {
            format!(
                "%a{at} = getelementptr [8 x i64], ptr %words, i64 {at}\n{}, ptr %a{at}, align 8\n",
                access(at, ty)
            )
        };
        String::from_iter(types.iter().enumerate().map(line))
    };
    let loads = copy(&|at, ty| format!("%v{at} = load {ty}"));
    let stores = copy(&|at, ty| format!("store {ty} %v{at}"));
    let callee = format!("define void @callee(ptr %words, {list}) {{\n{stores} ret void\n}}");
    let caller = format!(
        "declare void @callee(ptr, {list})
define i64 @caller(ptr %words, ptr %outputs) uwtable {{\n{loads}
  %to = atomicrmw add ptr %outputs, i64 1344 monotonic
  %out = inttoptr i64 %to to ptr
  call void @callee(ptr %out, {list})
  ret i64 0\n}}"
    );
    let mut from = [[0_u64; 8]; 21];
    for (at, words) in from.iter_mut().enumerate() {
        words[..if at < 11 { 1 } else { lanes }].fill_with(|| fastrand::u64(1..));
    }
    for build in Build::all() {
        let mut to = [[[0_u64; 8]; 21]; 2];
        let next = std::cell::Cell::new((&raw mut to).expose_provenance());
        let [caller, callee] = [&caller, &callee].map(|ir| build.stock_with(ir, &[cpu]));
        call_through_stub(&caller, callee, &[address(&from), address(&next)]);
        assert_eq!(to, [from; 2], "{build:?}");
    }
}

#[test]
fn variable_arguments_survive() {
    let ir = r#"@format = private constant [9 x i8] c"%g %d %g\00"
declare i32 @callee(ptr, i64, ptr, ...)
define i64 @caller(ptr %text) uwtable {
  call i32 (ptr, i64, ptr, ...) @callee(ptr %text, i64 16, ptr @format, double 1.5, i32 7, double 2.5)
  ret i64 0
}"#;
    let vm = Vm::new();
    let compile = |_: &Call<'_>| {
        clobber_registers();
        Ok::<_, Error>(Function::from_address(libc::snprintf as *const () as usize))
    };
    let stub = unsafe { vm.runtime.lazy_stub(&[], compile) }.unwrap();
    let code =
        vm.load(&Build::usual().stock(ir), &LoadOptions::new().symbol("callee", stub.address()));
    let mut text = [0_u8; 16];
    vm.call(&code, "caller", &[(&raw mut text).expose_provenance() as u64]);
    assert_eq!(&text[..10], b"1.5 7 2.5\0");
}

#[test]
fn the_static_link_and_a_result_address_survive() {
    let callee = "define void @callee(ptr sret([3 x i64]) %out, ptr nest %parent, i64 %x) {
  %base = load i64, ptr %parent
  %sum = add i64 %base, %x
  store i64 %sum, ptr %out
  ret void
}";
    let caller = |call: &str| {
        format!(
            "declare void @callee(ptr sret([3 x i64]), ptr nest, i64)
define i64 @caller(ptr %executable, i64 %start) uwtable {{
  %frame = alloca i64
  %out = alloca [3 x i64]
  store i64 %start, ptr %frame
  {call}
  %result = load i64, ptr %out
  ret i64 %result
}}"
        )
    };
    let direct = "call void @callee(ptr sret([3 x i64]) %out, ptr nest %frame, i64 2)";
    let by_trampoline = "call void @llvm.init.trampoline(ptr %executable, ptr @callee, ptr %frame)
  %callable = call ptr @llvm.adjust.trampoline(ptr %executable)
  call void %callable(ptr sret([3 x i64]) %out, i64 2)";
    crate::support::process::isolated(|| {
        let buffer = region::alloc(4096, region::Protection::READ_WRITE_EXECUTE).unwrap();
        let arguments = [buffer.as_ptr::<u8>().expose_provenance() as u64, 40];
        for build in Build::all() {
            for call in [direct, by_trampoline] {
                let results =
                    call_through_stub(&build.stock(&caller(call)), build.stock(callee), &arguments);
                assert_eq!(results, [42; 2], "{build:?}");
            }
        }
    });
}

const READ: &str = "define i64 @callee(i64, i64, i64, i64, i64, REF %a, i64, i64, i64, REF %b) {
  %x = load i64, REF %a
  %y = load i64, REF %b
  %sum = add i64 %x, %y
  ret i64 %sum
}";

fn read_parameters() -> [ValueType; 10] {
    std::array::from_fn(|at| if at == 5 || at == 9 { ValueType::Reference } else { ValueType::I64 })
}

fn read(vm: &Vm, stub: &LazyStub, first: u64, second: u64) -> Result<u64, Error> {
    unsafe { vm.mutator.call(&stub.function(), &[0, 0, 0, 0, 0, first, 0, 0, 0, second]) }
}

#[test]
fn racing_threads_compile_once_and_their_references_survive_a_collection() {
    let vm = Vm::new();
    let (heap, arrived) = (Heap::default(), Arc::new(AtomicU32::new(0)));
    let (collector, waited_for) = (heap.clone(), arrived.clone());
    let (stub, compiled) =
        stub_for(&vm, Build::usual().toolkit(READ), &read_parameters(), move |call| {
            // Each of the others is then in the stub, or about to be, and the pause waits for it.
            crate::support::wait_until(|| waited_for.load(Relaxed) == 4);
            Ok(collector.collect(call.mutator())?)
        });
    let (start, runtime) = (Barrier::new(4), &vm.runtime);
    let race = || {
        let vm = Vm::on(runtime);
        start.wait();
        let (first, second) = (heap.allocate(40, 0), heap.allocate(2, 0));
        arrived.fetch_add(1, Relaxed);
        assert_eq!(read(&vm, &stub, first, second).unwrap(), 42);
    };
    vm.mutator.blocking(|| std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(race))));
    assert_eq!((compiled.lock().unwrap().len(), heap.state().roots_seen), (1, 8));
}

#[test]
fn a_failed_compile_is_an_error_and_is_tried_again_as_is_unloaded_code() {
    let (vm, attempts) = (Vm::new(), AtomicU32::new(0));
    let (stub, compiled) = stub_for(&vm, Build::usual().toolkit(READ), &[], move |_| {
        if attempts.fetch_add(1, Relaxed) == 0 { Err("no luck".into()) } else { Ok(()) }
    });
    let call = || read(&vm, &stub, address(&1_u64), address(&2_u64));
    assert_refused(call(), ErrorKind::Handler, &["no luck"]);
    assert_eq!((stub.target(), call().unwrap(), call().unwrap()), (None, 3, 3));
    compiled.lock().unwrap().pop().unwrap().invalidate().unwrap();
    assert_eq!((stub.target(), call().unwrap()), (None, 3));
    compiled.lock().unwrap().clear();
    assert_eq!((stub.target(), call().unwrap()), (None, 3));
    stub.reset();
    assert_eq!((call().unwrap(), compiled.lock().unwrap().len()), (3, 2));
}

#[test]
fn a_patchpoint_handler_does_not_wait_for_a_compiler_that_waits_for_it() {
    let (vm, stage) = (Vm::new(), Arc::new(AtomicU32::new(0)));
    let for_compiler = stage.clone();
    let (stub, _compiled) = stub_for(&vm, Build::usual().toolkit(READ), &[], move |call| {
        for_compiler.store(1, Relaxed);
        crate::support::wait_until(|| for_compiler.load(Relaxed) == 2);
        Ok(call.mutator().stop_the_world(|_| ())?)
    });
    let (function, for_handler) = (stub.function(), stage.clone());
    let options = LoadOptions::new().on_miss(move |miss| {
        for_handler.store(2, Relaxed);
        unsafe { miss.mutator().call(&function, &[]) }
    });
    let (code, runtime) =
        (vm.load(&Build::usual().toolkit(crate::caches::IR), &options), &vm.runtime);
    std::thread::scope(|scope| {
        let compiler =
            scope.spawn(|| read(&Vm::on(runtime), &stub, address(&1_u64), address(&2_u64)));
        crate::support::wait_until(|| stage.load(Relaxed) == 1);
        assert_refused(vm.try_call(&code, "get", &[0]), ErrorKind::MayNotCollect, &["`get`"]);
        assert_eq!(vm.mutator.blocking(|| compiler.join().unwrap().unwrap()), 3);
    });
}

#[test]
fn a_function_knows_when_its_stub_has_gone() {
    let vm = Vm::new();
    let function = stub_for(&vm, Vec::new(), &[], |_| Ok(())).0.function();
    assert_refused(unsafe { vm.mutator.call(&function, &[]) }, ErrorKind::Invalidated, &[]);
}
