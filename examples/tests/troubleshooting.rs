//! Makes the mistakes of docs/troubleshooting.md, and compares what is said with what it quotes.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::thread;

use log::{LevelFilter, Log, Metadata, Record};
use stackmap_examples::Result;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Options, parse_ir};
use stackmap_runtime::{Case, Code, LoadOptions, Miss, Mutator, Reply, Runtime, Value, ValueType};

/// Each block of text on the page, in order.
const BLOCKS: [fn() -> Result<Vec<String>>; 12] = [
    a_reference_is_not_listed,
    a_reference_is_given_for_an_integer,
    an_address_is_kept_across_a_collection,
    a_frame_has_no_roots,
    a_case_never_matches,
    that_case_is_printed,
    a_key_is_cleared_again_and_again,
    threads_do_not_stop,
    a_guard_keeps_failing,
    a_loop_outlives_its_assumption,
    the_code_is_dropped,
    a_linked_module_is_kept,
];

#[test]
fn the_page_quotes_what_the_library_says() -> Result {
    log::set_logger(&EVENTS).expect("this is the only test");
    log::set_max_level(LevelFilter::Debug);
    let page = include_str!("../../docs/troubleshooting.md");
    let quotes = page.split("```text\n").skip(1).filter_map(|rest| rest.split("```").next());
    let quotes = Vec::from_iter(quotes.map(without_varying_numbers));
    let mut said = Vec::new();
    for block in BLOCKS {
        EVENTS.0.lock().unwrap().clear();
        let text = block()?.join("\n");
        println!("{text}\n");
        said.push(without_varying_numbers(&text));
    }
    assert_eq!(quotes, said);
    Ok(())
}

/// Drops addresses and the numbers of modules, and ignores where lines are broken.
fn without_varying_numbers(text: &str) -> String {
    let mut words = Vec::new();
    for word in text.split_whitespace() {
        let varies = word.starts_with("0x") || words.last() == Some(&"module");
        words.push(if varies { "N" } else { word });
    }
    words.join(" ")
}

struct Events(Mutex<Vec<(String, String)>>);

static EVENTS: Events = Events(Mutex::new(Vec::new()));

impl Log for Events {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        self.0.lock().unwrap().push((record.target().into(), record.args().to_string()));
    }

    fn flush(&self) {}
}

fn events(target: &str) -> Vec<String> {
    let events = EVENTS.0.lock().unwrap();
    events.iter().filter(|(other, _)| other == target).map(|(_, text)| text.clone()).collect()
}

fn compile(ir: &str, options: Options) -> Result<Vec<u8>> {
    let context = Context::create();
    let module = parse_ir(&context, ir.as_bytes(), "vm")?;
    Ok(Compiler::new(options)?.compile(&module)?)
}

fn refusal<T>(outcome: Result<T>) -> Result<Vec<String>> {
    Ok(vec![outcome.err().ok_or("it was not refused")?.to_string()])
}

struct Vm {
    runtime: Runtime,
    mutator: Mutator,
}

impl Vm {
    fn checked() -> Result<Self> {
        let runtime = Runtime::with_options(stackmap_runtime::Options::new().checked(true))?;
        Ok(Self { mutator: runtime.attach()?, runtime })
    }

    fn load(&self, ir: &str, options: &LoadOptions) -> Result<Code> {
        // SAFETY: the object is straight from the compiler, and no object here ever moves.
        Ok(unsafe { self.runtime.load(&compile(ir, Options::host())?, options) }?)
    }

    fn call(&self, code: &Code, name: &str, argument: u64) -> Result<u64> {
        // SAFETY: each function here takes one word, and is given an object if it reads one.
        Ok(unsafe { self.mutator.call(&code.function(name)?, &[argument]) }?)
    }
}

const CALLS_COPY: &str = r#"
declare i64 @copy(ptr addrspace(1)) "stackmap-runtime"
define i64 @main(ptr addrspace(1) %object) gc "statepoint-example" {
  %copy = call i64 @copy(ptr addrspace(1) %object)
  ret i64 %copy
}"#;

fn a_reference_is_not_listed() -> Result<Vec<String>> {
    let vm = Vm::checked()?;
    vm.runtime.define("copy", &[ValueType::I64], |_| 0)?;
    refusal(vm.load(CALLS_COPY, &LoadOptions::new()))
}

fn a_reference_is_given_for_an_integer() -> Result<Vec<String>> {
    let vm = Vm::checked()?;
    vm.runtime
        .define("copy", &[ValueType::Reference], |call| Value::Reference(call.argument(0)))?;
    refusal(vm.call(&vm.load(CALLS_COPY, &LoadOptions::new())?, "main", 0x1000))
}

fn an_address_is_kept_across_a_collection() -> Result<Vec<String>> {
    const IR: &str = r#"
declare void @collect() "stackmap-runtime"
define i64 @main(ptr addrspace(1) %object) gc "statepoint-example" {
  %address = ptrtoint ptr addrspace(1) %object to i64
  call void @collect()
  %stale = inttoptr i64 %address to ptr
  %field = load i64, ptr %stale
  ret i64 %field
}"#;
    compile(IR, Options::host())?;
    refusal(compile(IR, Options::host().verify_roots(true)))
}

const GET_X: &str = r#"
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
define i64 @get_x(ptr addrspace(1) %object) {
  %x = call anyregcc i64 (i64, i32, ptr, i32, ...)
      @llvm.experimental.patchpoint.i64(i64 7, i32 48, ptr null, i32 1, ptr addrspace(1) %object)
  ret i64 %x
}"#;

fn a_frame_has_no_roots() -> Result<Vec<String>> {
    const IR: &str = r#"
declare void @collect() "stackmap-runtime"
define void @inner() noinline gc "statepoint-example" {
  call void @collect()
  ret void
}
define i64 @outer(i64 %x) {
  call void @inner()
  ret i64 %x
}"#;
    let collect =
        |mutator: &Mutator| mutator.stop_the_world(|world| world.for_each_root(|_| ()))?;
    let vm = Vm::checked()?;
    vm.runtime.define("collect", &[], move |call| collect(call.mutator()))?;
    let unmanaged = vm.load(IR, &LoadOptions::new())?;
    let cache = vm.load(GET_X, &LoadOptions::new().on_miss(move |miss| collect(miss.mutator())))?;
    Ok([refusal(vm.call(&unmanaged, "outer", 0))?, refusal(vm.call(&cache, "get_x", 0))?].concat())
}

#[repr(C)]
struct Object {
    shape: u32,
    flags: u32,
    x: u64,
}

static POINT: Object = Object { shape: 3, flags: 1, x: 42 };

fn adding(case: Case) -> impl Fn(&Miss<'_>) -> Reply {
    // SAFETY: the site sees only `POINT`, and the cases read only its fields.
    move |miss| unsafe { miss.add(case.clone()) }.map(|_| POINT.x).into()
}

/// Gives the case as it prints.
fn miss_with_too_wide_a_guard() -> Result<String> {
    let vm = Vm::checked()?;
    let too_wide = Case::new().when_field(0, 0, u64::from(POINT.shape)).load(0, 8);
    let code = vm.load(GET_X, &LoadOptions::new().on_miss(adding(too_wide)))?;
    for _ in 0..3 {
        vm.call(&code, "get_x", &raw const POINT as u64)?;
    }
    let site = &code.sites()[0];
    assert_eq!((site.count(), site.lost_cases()), (3, 0));
    Ok(site.cases()?[0].case.to_string())
}

fn a_case_never_matches() -> Result<Vec<String>> {
    miss_with_too_wide_a_guard()?;
    Ok(events("stackmap::cache"))
}

fn that_case_is_printed() -> Result<Vec<String>> {
    Ok(vec![miss_with_too_wide_a_guard()?])
}

fn a_key_is_cleared_again_and_again() -> Result<Vec<String>> {
    let vm = Vm::checked()?;
    let case = Case::new().when_field(0, 0, POINT.shape).load(0, 8).depends_on(5);
    let code = vm.load(GET_X, &LoadOptions::new().on_miss(adding(case)))?;
    for turn in 0..5 {
        if turn == 3 {
            EVENTS.0.lock().unwrap().clear();
        }
        vm.call(&code, "get_x", &raw const POINT as u64)?;
        vm.runtime.clear_caches(5);
    }
    Ok(events("stackmap::cache"))
}

fn threads_do_not_stop() -> Result<Vec<String>> {
    const IR: &str = r#"
define void @spin(ptr %state) gc "statepoint-example" {
  store atomic i64 1, ptr %state seq_cst, align 8
  br label %loop
loop:
  %now = load atomic i64, ptr %state seq_cst, align 8
  %goes_on = icmp eq i64 %now, 1
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}"#;
    const SPINNING: u64 = 1;
    const RELEASED: u64 = 2;
    let vm = Vm::checked()?;
    let code = vm.load(IR, &LoadOptions::new())?;
    let (runtime, spin) = (&vm.runtime, code.function("spin")?);
    let (state, reader_is_attached) = (AtomicU64::new(0), Barrier::new(2));
    let wait_until = |is_done: &dyn Fn() -> bool| {
        while !is_done() {
            thread::sleep(std::time::Duration::from_millis(1));
        }
    };
    let spinner = || -> Result<u64> {
        // SAFETY: it takes the address of an atomic word.
        Ok(unsafe { runtime.attach()?.call(&spin, &[state.as_ptr() as u64]) }?)
    };
    let reader = || {
        let _mutator = runtime.attach();
        reader_is_attached.wait();
        wait_until(&|| state.load(SeqCst) == RELEASED);
    };
    let named = |name: &str| thread::Builder::new().name(name.into());
    thread::scope(|scope| -> Result<_> {
        named("worker").spawn_scoped(scope, spinner)?;
        wait_until(&|| state.load(SeqCst) == SPINNING);
        named("reader").spawn_scoped(scope, reader)?;
        reader_is_attached.wait();
        let watchdog = scope.spawn(|| {
            wait_until(&|| events("stackmap::pause").len() >= 2);
            let seen = (events("stackmap::pause"), runtime.stragglers().len());
            state.store(RELEASED, SeqCst);
            seen
        });
        vm.mutator.stop_the_world(|_| ())?;
        let (warnings, stragglers) = watchdog.join().unwrap();
        assert_eq!(stragglers, 2);
        Ok(warnings)
    })
}

fn a_guard_keeps_failing() -> Result<Vec<String>> {
    const IR: &str = r#"
declare i64 @llvm.experimental.deoptimize.i64(...)
define i64 @add(i64 %x) gc "statepoint-example" {
  %result = call i64 (...) @llvm.experimental.deoptimize.i64() "statepoint-id"="4" [ "deopt"(i64 %x) ]
  ret i64 %result
}"#;
    let vm = Vm::checked()?;
    let code = vm.load(IR, &LoadOptions::new().on_deopt(|_| 0))?;
    for _ in 0..2 {
        vm.call(&code, "add", 0)?;
    }
    assert!(code.is_valid());
    Ok(events("stackmap::deopt"))
}

fn a_loop_outlives_its_assumption() -> Result<Vec<String>> {
    const IR: &str = r#"
declare void @stackmap.poll()
define void @main() gc "statepoint-example" {
  br label %loop
loop:
  call void @stackmap.poll()
  br label %loop
}"#;
    let vm = Vm::checked()?;
    refusal(vm.load(IR, &LoadOptions::new().assume(&vm.runtime.assumption())))
}

const IDENTITY: &str = "define i64 @identity(i64 %x) { ret i64 %x }";

fn the_code_is_dropped() -> Result<Vec<String>> {
    let vm = Vm::checked()?;
    let function = vm.load(IDENTITY, &LoadOptions::new())?.function("identity")?;
    // SAFETY: it takes an integer.
    refusal(unsafe { vm.mutator.call(&function, &[0]) }.map_err(Into::into))
}

fn a_linked_module_is_kept() -> Result<Vec<String>> {
    const CALLER: &str = "
declare i64 @identity(i64)
define i64 @main(i64 %x) {
  %same = call i64 @identity(i64 %x)
  ret i64 %same
}";
    let vm = Vm::checked()?;
    let callee = vm.load(IDENTITY, &LoadOptions::new())?;
    let links = LoadOptions::new().symbol("identity", callee.symbol("identity")?);
    let caller = vm.load(CALLER, &links)?;
    drop(callee);
    let while_linked = events("stackmap::free");
    assert_eq!(vm.runtime.status().retired_modules, 1);
    drop(caller);
    assert_eq!(vm.runtime.status().modules, 0);
    Ok(while_linked)
}
