//! What only the quick tier has to get right, or does in a way of its own. All of it runs without
//! LLVM's code generator, whichever tier the rest of the suite has.

use std::ffi::{CStr, c_char};
use std::fmt::Write;

use stackmap_runtime::{Code, LoadOptions, Value};

use crate::support::heap::Heap;
use crate::support::natives::with_exceptions;
use crate::support::{Build, Vm, address};

const DECLARATIONS: &str = r#"
declare REF @allocate(i64, REF) "stackmap-runtime"
declare void @collect() "stackmap-runtime"
"#;

fn load(vm: &Vm, ir: &str, options: &LoadOptions) -> Code {
    vm.load(&Build::usual().quick_only(&format!("{DECLARATIONS}{ir}"), &[]), options)
}

/// What `main(argument)` gives, under a collector that moves everything.
fn run(ir: &str, argument: u64) -> u64 {
    let vm = Vm::new();
    let heap = Heap::defined_in(&vm.runtime);
    let result = vm.call(&load(&vm, ir, &with_exceptions(LoadOptions::new())), "main", &[argument]);
    assert_eq!(heap.state().stale_roots, 0);
    result
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// Adds up `%v0` and so on.
fn sum(count: usize) -> String {
    let additions = lines(count, |at| format!("%sum{} = add i64 %sum{at}, %v{at}", at + 1));
    format!("%sum0 = add i64 0, 0\n{additions} ret i64 %sum{count}")
}

#[test]
fn a_frame_keeps_the_roots_that_llvms_code_has_in_registers() {
    let loads = lines(12, |at| format!("%v{at} = load volatile i64, ptr @one"));
    let callee = format!(
        "@one = global i64 1\ndefine i64 @busy() MANAGED {{ {loads} call void @collect()\n{} }}",
        sum(12)
    );
    let objects = lines(4, |at| format!("%o{at} = call REF @allocate(i64 {at}, REF null)"));
    let values = lines(4, |at| format!("%v{at} = load i64, REF %o{at}"));
    let caller = format!(
        "{DECLARATIONS} declare i64 @busy()
         define i64 @main() MANAGED {{ {objects} %v4 = call i64 @busy()\n{values}{} }}",
        sum(5)
    );
    let vm = Vm::new();
    let heap = Heap::defined_in(&vm.runtime);
    let callee = load(&vm, &callee, &LoadOptions::new());
    let by_llvm = Build { is_quick: false, ..Build::usual() };
    let options = LoadOptions::new().symbol("busy", callee.function("busy").unwrap().address());
    let caller = vm.load(&by_llvm.toolkit_with(&caller, &["--roots-in-registers"]), &options);
    assert_eq!((vm.call(&caller, "main", &[]), heap.state().stale_roots), (18, 0));
}

#[test]
fn very_many_values_that_live_very_long_all_survive() {
    const COUNT: usize = 80;
    let objects = lines(COUNT, |at| {
        format!("%o{at} = call REF @allocate(i64 {at}, REF null)\n%n{at} = add i64 %x, {at}")
    });
    let way = lines(100, |at| {
        let collection = if at % 25 == 0 { "call void @collect()" } else { "" };
        format!("br label %b{at}\nb{at}: {collection}")
    });
    let values = lines(COUNT, |at| {
        format!("%w{at} = load i64, REF %o{at}\n%v{at} = mul i64 %w{at}, %n{at}")
    });
    let ir = format!("define i64 @main(i64 %x) MANAGED {{ {objects}{way}{values}{} }}", sum(COUNT));
    assert_eq!(run(&ir, 3), (0..COUNT as u64).map(|at| at * (at + 3)).sum());
}

#[test]
fn a_pointer_that_goes_far_between_two_collections_is_no_root() {
    const COUNT: usize = 40;
    let pointers = lines(COUNT, |at| format!("%p{at} = load volatile REF, ptr @cursor"));
    let way = lines(100, |at| format!("br label %b{at}\nb{at}:"));
    let uses = lines(COUNT, |at| format!("store volatile REF %p{at}, ptr @cursor"));
    let ir = format!(
        "@cursor = global i64 4096
         define i64 @main() MANAGED {{ {pointers}{way}{uses} call void @collect()  ret i64 42 }}"
    );
    assert_eq!(run(&ir, 0), 42);
}

#[test]
fn an_object_is_no_root_after_its_last_use() {
    // With 40, they go to the rooted area.
    for count in [4, 40] {
        let objects = lines(count, |at| format!("%o{at} = call REF @allocate(i64 1, REF null)"));
        let values = lines(count, |at| format!("%v{at} = load i64, REF %o{at}"));
        let ir = format!(
            "define i64 @main() MANAGED {{ {objects}{values} call void @collect()\n{} }}",
            sum(count)
        );
        let vm = Vm::new();
        let heap = Heap::defined_in(&vm.runtime);
        let result = vm.call(&load(&vm, &ir, &LoadOptions::new()), "main", &[]);
        assert_eq!((result, heap.state().live_objects()), (count as u64, 0));
    }
}

#[test]
fn a_brief_pointer_into_an_object_is_no_root_in_a_function_that_returns_twice() {
    let ir = r#"declare i32 @_setjmp(ptr) returns_twice "gc-leaf-function"
        @inside = global REF null
        define i64 @main() MANAGED {
          %buffer = alloca [64 x i64]
          call i32 @_setjmp(ptr %buffer)
          %object = call REF @allocate(i64 42, REF null)
          %field = getelementptr i8, REF %object, i64 8
          store REF %field, ptr @inside
          %again = load volatile REF, ptr @inside
          store REF %again, ptr @inside
          call void @collect()
          %value = load i64, REF %object
          ret i64 %value
        }"#;
    assert_eq!(run(ir, 0), 42);
}

#[test]
fn a_value_that_only_a_dead_store_reads_spills_over_no_other() {
    let ir = "@cells = global [2 x double] [double 1.0, double 42.0]
        define i64 @main() MANAGED {
          %dying = alloca double
          %copy = alloca double
          %first = load volatile double, ptr @cells
          store double %first, ptr %dying
          call void @collect()
          %step = load volatile double, ptr @cells
          %old = load double, ptr %dying
          %sum = fadd double %old, %step
          store double %sum, ptr %dying
          store volatile double %step, ptr @cells
          br label %next
        next:
          %unread = load double, ptr %dying
          store double %unread, ptr %copy
          store double 0.0, ptr %copy
          %zero = load double, ptr %copy
          store volatile double %zero, ptr @cells
          %kept = load volatile double, ptr getelementptr (double, ptr @cells, i64 1)
          call void @collect()
          %result = fptoui double %kept to i64
          ret i64 %result
        }";
    assert_eq!(run(ir, 0), 42);
}

#[test]
fn a_private_name_does_not_capture_a_library_call() {
    let ir = r#"@fmod = private constant [5 x i8] c"fmod\00"
        define i64 @main(i64 %x) {
          %initial = load volatile i8, ptr @fmod
          %dividend = uitofp i8 %initial to double
          %divisor = uitofp i64 %x to double
          %rest = frem double %dividend, %divisor
          %result = fptoui double %rest to i64
          ret i64 %result
        }"#;
    assert_eq!(run(ir, 60), u64::from(b'f') % 60);
}

#[test]
fn a_recorded_derived_pointer_follows_its_object() {
    let ir = r#"declare i64 @miss() "stackmap-miss"
        define i64 @main(i64 %offset) MANAGED {
          %object = call REF @allocate(i64 42, REF null)
          %inside = getelementptr i8, REF %object, i64 %offset
          %value = call i64 @miss() ID(1) BYTES(32) "stackmap-live-values" [ "deopt"(REF %inside) ]
          ret i64 %value
        }"#;
    let vm = Vm::new();
    let heap = Heap::defined_in(&vm.runtime);
    let for_miss = heap.clone();
    let options = LoadOptions::new().on_miss(move |miss| {
        for_miss.collect(miss.mutator()).unwrap();
        let Some(Value::Reference(inside)) = miss.values().iter().next() else { panic!() };
        crate::support::word_at(inside - 8)
    });
    let result = vm.call(&load(&vm, ir, &options), "main", &[8]);
    assert_eq!((result, heap.state().stale_roots), (42, 0));
}

#[test]
fn variable_arguments_pass_both_ways() {
    unsafe extern "C" {
        fn snprintf();
        fn vsnprintf();
    }
    // Enough of each kind to fill its registers.
    let arguments: String = (1..=10).map(|at| format!(", i32 -{at}, double {at}.5")).collect();
    let format = "%d %g ".repeat(10);
    let takes = lines(10, |at| {
        format!(
            "%i{at} = va_arg ptr %list, i32
             %d{at} = va_arg ptr %list, double
             %f{at} = sitofp i32 %i{at} to double
             %p{at} = fmul double %f{at}, %d{at}
             %v{at} = fptosi double %p{at} to i64"
        )
    });
    let ir = format!(
        r#"@format = constant [61 x i8] c"{format}\00"
           declare i32 @snprintf(ptr, i64, ptr, ...)
           declare i32 @vsnprintf(ptr, i64, ptr, ptr)
           define i64 @relay(ptr %text, double %fixed, ...) {{
             %list = alloca [4 x i64]
             %copy = alloca [4 x i64]
             call void @llvm.va_start.p0(ptr %list)
             call void @llvm.va_copy.p0(ptr %copy, ptr %list)
             call i32 @vsnprintf(ptr %text, i64 200, ptr @format, ptr %copy)
             call void @llvm.va_end.p0(ptr %copy)
             {takes}{}
           }}
           define i64 @main(ptr %direct, ptr %relayed) {{
             call i32 (ptr, i64, ptr, ...) @snprintf(ptr %direct, i64 200, ptr @format{arguments})
             %sum = call i64 (ptr, double, ...) @relay(ptr %relayed, double 0.0{arguments})
             ret i64 %sum
           }}"#,
        sum(10)
    );
    let options = LoadOptions::new()
        .symbol("snprintf", snprintf as *const () as usize)
        .symbol("vsnprintf", vsnprintf as *const () as usize);
    let vm = Vm::new();
    let mut texts = [[0 as c_char; 200]; 2];
    let addresses = texts.each_mut().map(|text| text.as_mut_ptr().expose_provenance() as u64);
    let result = vm.call(&load(&vm, &ir, &options), "main", &addresses);

    assert_eq!(
        result as i64,
        (1..=10).map(|at| (-f64::from(at) * (f64::from(at) + 0.5)) as i64).sum()
    );
    let expected: String = (1..=10).map(|at| format!("-{at} {at}.5 ")).collect();
    for text in &texts {
        assert_eq!(unsafe { CStr::from_ptr(text.as_ptr()) }.to_str().unwrap(), expected);
    }
}

#[test]
fn variables_start_with_what_their_constants_say() {
    let globals = r#"%Node = type { i8, ptr, <{ i8, i72, float }>, [2 x i16] }
        @numbers = internal constant [3 x i64] [i64 10, i64 20, i64 30]
        @node = global %Node { i8 -1, ptr getelementptr (i64, ptr @numbers, i64 2),
            <{ i8, i72, float }> <{ i8 1, i72 -18446744073709551616, float 1.5 }>, [2 x i16] [i16 3, i16 undef] }
        @other_name = alias %Node, ptr @node
        @0 = private constant [3 x i8] c"ab\00"
        @distances = internal constant [2 x i32] [i32 0,
            i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @distances to i64)) to i32)]
        @aligned = global i8 0, align 4096
        @shared = common global i64 0
        @absent = extern_weak global i8
        @far = internal global [3000000 x i8] zeroinitializer
        @llvm.used = appending global [1 x ptr] [ptr @numbers], section "llvm.metadata""#;
    let field = |path: &str| format!("ptr getelementptr (%Node, ptr @other_name, i32 0, {path})");
    let far = "ptr getelementptr (i8, ptr @far, i64 2999999)";
    let cases: [(String, u64); 10] = [
        (format!("%p = load ptr, {}\n%r = load i64, ptr %p", field("i32 1")), 30),
        (format!("%w = load i72, {}\n%h = lshr i72 %w, 60\n%r = trunc i72 %h to i64", field("i32 2, i32 1")), 0xff0),
        (format!("%f = load i32, {}\n%r = zext i32 %f to i64", field("i32 2, i32 2")), 1.5_f32.to_bits().into()),
        (format!("%h = load i32, {}\n%r = zext i32 %h to i64", field("i32 3")), 3),
        ("%p = call ptr @llvm.load.relative.i32(ptr @distances, i32 4)\n%c = load i16, ptr %p\n%r = zext i16 %c to i64".into(), 0x6261),
        ("%r = and i64 ptrtoint (ptr @aligned to i64), 4095".into(), 0),
        ("%r = load i64, ptr @shared".into(), 0),
        ("%r = ptrtoint ptr @absent to i64".into(), 0),
        ("%r = xor i64 xor (i64 ptrtoint (ptr @node to i64), i64 5), ptrtoint (ptr @node to i64)".into(), 5),
        (format!("store i8 9, {far}\n%p = getelementptr i8, ptr @far, i64 %x\n%b = load i8, ptr %p\n%r = zext i8 %b to i64"), 9),
    ];
    let mut ir = globals.to_owned();
    for (index, (body, _)) in cases.iter().enumerate() {
        write!(ir, "\ndefine i64 @f{index}(i64 %x) {{\n{body}\nret i64 %r }}").unwrap();
    }
    let vm = Vm::new();
    let code = load(&vm, &ir, &LoadOptions::new());
    for (index, (body, expected)) in cases.iter().enumerate() {
        assert_eq!(vm.call(&code, &format!("f{index}"), &[2_999_999]), *expected, "{body}");
    }
}

#[test]
fn a_computed_goto_reaches_the_block_that_it_names() {
    let ir = "@labels = constant [3 x ptr] [ptr blockaddress(@main, %double), ptr blockaddress(@main, %add), ptr blockaddress(@main, %done)]
        define i64 @main(i64 %program) {
        start: br label %next
        next:
          %left = phi i64 [ %program, %start ], [ %rest, %double ], [ %rest, %add ]
          %value = phi i64 [ 1, %start ], [ %doubled, %double ], [ %added, %add ]
          %operation = and i64 %left, 15
          %rest = lshr i64 %left, 4
          %entry = getelementptr ptr, ptr @labels, i64 %operation
          %label = load ptr, ptr %entry
          indirectbr ptr %label, [ label %done, label %add, label %double ]
        double: %doubled = shl i64 %value, 1  br label %next
        add: %added = add i64 %value, 3  br label %next
        done: ret i64 %value
        }";
    assert_eq!(run(ir, 0x2_1001), (1 + 3) * 2 * 2 + 3);
}

#[test]
fn tail_calls_take_no_stack_and_nest_goes_where_llvm_puts_it() {
    let ir = "declare i64 @nested(ptr nest, i64)
        @next = global ptr @down
        define i64 @down(ptr nest %link, i64 %left) {
          %is_done = icmp eq i64 %left, 0
          br i1 %is_done, label %done, label %more
        more:
          %less = sub i64 %left, 1
          %next = load ptr, ptr @next
          %deeper = musttail call i64 %next(ptr nest %link, i64 %less)
          ret i64 %deeper
        done:
          %result = musttail call i64 @nested(ptr nest %link, i64 2)
          ret i64 %result
        }
        define i64 @main(ptr %link) {
          %result = call i64 @down(ptr nest %link, i64 3000000)
          ret i64 %result
        }";
    let nested = "define i64 @nested(ptr nest %link, i64 %more) {
          %value = load i64, ptr %link
          %sum = add i64 %value, %more
          ret i64 %sum
        }";
    for build in Build::all().into_iter().filter(|build| build.level > 0) {
        let vm = Vm::new();
        let nested =
            vm.load(&Build { is_quick: false, ..build }.toolkit(nested), &LoadOptions::new());
        let options =
            LoadOptions::new().symbol("nested", nested.function("nested").unwrap().address());
        let code = vm.load(&build.quick_only(ir, &[]), &options);
        assert_eq!(vm.call(&code, "main", &[address(&40_u64)]), 42, "{build:?}");
    }
}

#[test]
fn hints_change_nothing() {
    let ir = r#"define i64 @main(i64 %x) {
          %cell = alloca i64
          store i64 %x, ptr %cell
          %is_small = icmp ult i64 %x, 100
          call void @llvm.assume(i1 %is_small)
          call void @llvm.assume(i1 true) [ "align"(ptr %cell, i64 8) ]
          call void @llvm.prefetch.p0(ptr %cell, i32 0, i32 3, i32 1)
          call void @llvm.sideeffect()
          %same = call ptr @llvm.launder.invariant.group.p0(ptr %cell)
          %inside = getelementptr i8, ptr %same, i64 5
          %start = call ptr @llvm.ptrmask.p0.i64(ptr %inside, i64 -8)
          %value = load i64, ptr %start
          %expected = call i64 @llvm.expect.i64(i64 %value, i64 0)
          %size = call i64 @llvm.objectsize.i64.p0(ptr %cell, i1 false, i1 false, i1 false)
          %is_constant = call i1 @llvm.is.constant.i64(i64 %x)
          %all = and i64 %expected, %size
          %result = select i1 %is_constant, i64 0, i64 %all
          ret i64 %result
        }"#;
    assert_eq!(run(ir, 42), 42);
}

/// AArch64's conditional branches reach a megabyte.
#[test]
fn a_branch_crosses_a_function_of_megabytes() {
    let padding = lines(20, |at| format!("call STACKMAP(i64 {at}, i32 65536)"));
    let ir = format!(
        "define i64 @main(i64 %x) {{
           %skips = icmp eq i64 %x, 0
           br i1 %skips, label %done, label %long, !prof !{{!\"branch_weights\", i32 1, i32 2}}
         long: {padding} br label %done
         done: %result = phi i64 [ 7, %0 ], [ %x, %long ]
           ret i64 %result
         }}"
    );
    assert_eq!([0, 5].map(|argument| run(&ir, argument)), [7, 5]);
}
