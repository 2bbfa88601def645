//! IR that LLVM alone compiles wrongly, run under a collector that moves everything.

use std::sync::{Arc, Mutex};

use stackmap_runtime::{Error, LoadOptions, Value, ValueType};

use crate::support::heap::{BOXED_NUMBER, Heap};
use crate::support::natives::with_exceptions;
use crate::support::{Build, Vm, carry};

const DECLARATIONS: &str = r#"
declare REF @allocate(i64, REF) "stackmap-runtime"
declare void @collect() "stackmap-runtime"
declare i64 @same(i64) "gc-leaf-function"
declare REF @same_reference(REF) "gc-leaf-function"
declare i32 @personality(...)
"#;

extern "C" fn same(word: u64) -> u64 {
    word
}

/// Runs `main(argument)`, and gives its result and the heap that it leaves.
fn run(object: &[u8], argument: u64) -> (u64, Heap) {
    let vm = Vm::new();
    let heap = Heap::defined_in(&vm.runtime);
    let for_native = heap.clone();
    vm.runtime
        .define("native_collect", &[], move |call| for_native.collect(call.mutator()))
        .unwrap();
    let options = with_exceptions(LoadOptions::new())
        .symbol("same", same as *const () as usize)
        .symbol("same_reference", same as *const () as usize);
    let result = vm.call(&vm.load(object, &options), "main", &[argument]);
    (result, heap)
}

fn module(ir: &str) -> String {
    format!("{DECLARATIONS}{}{ir}", carry::DECLARATIONS)
}

#[track_caller]
fn assert_gives_with(flags: &[&str], ir: &str, expected: u64) {
    for build in Build::all() {
        let flags = [flags, &["--verify-roots"]].concat();
        let (result, heap) = run(&build.toolkit_with(&module(ir), &flags), 1);
        assert_eq!((result, heap.state().stale_roots), (expected, 0), "{build:?}");
    }
}

/// `main(1)` must give `expected` with each compiler and level, and no root may be stale.
#[track_caller]
fn assert_gives(ir: &str, expected: u64) {
    assert_gives_with(&[], ir, expected);
}

#[test]
fn an_address_is_the_one_that_the_object_has_now() {
    let ir = "@marked = global i64 0
        define internal i64 @card(REF %object) alwaysinline {
          %address = ptrtoint REF %object to i64
          %card = lshr i64 %address, 3
          ret i64 %card
        }
        define i64 @main() MANAGED {
          %object = call REF @allocate(i64 1, REF null)
          %before = call i64 @card(REF %object)
          store i64 %before, ptr @marked
          call void @collect() PROMISE
          %after = call i64 @card(REF %object)
          %now = call REF @same_reference(REF %object)
          %truth = call i64 @card(REF %now)
          %error = sub i64 %after, %truth
          ret i64 %error
        }";
    assert_gives(&ir.replace("PROMISE", ""), 0);
    assert_gives(&ir.replace("PROMISE", "memory(read)"), 0);
}

#[test]
fn an_object_that_is_made_from_an_address_is_a_root_from_then_on() {
    for cast in ["inttoptr i64 %address", "addrspacecast ptr %pointer"] {
        let ir = format!(
            "define i64 @main(i64 %one) MANAGED {{
               %fresh = call REF @allocate(i64 42, REF null)
               %bits = ptrtoint REF %fresh to i64
               %address = call i64 @same(i64 %bits)
               %pointer = inttoptr i64 %address to ptr
               %object = {cast} to REF
               call void @collect()
               %is_one = icmp eq i64 %one, 1
               br i1 %is_one, label %read, label %skip
             read:
               %value = load i64, REF %object
               ret i64 %value
             skip:
               ret i64 0
             }}"
        );
        assert_gives(&ir, 42);
    }
}

#[test]
fn a_plain_pointer_to_an_object_follows_it() {
    let ir = "define internal i64 @read_later(ptr %raw) alwaysinline MANAGED {
          call void @collect()
          %value = load i64, ptr %raw
          ret i64 %value
        }
        define i64 @main() MANAGED {
          %object = call REF @allocate(i64 14, REF null)
          %raw = addrspacecast REF %object to ptr
          %first = load i64, ptr %raw
          call void @collect()
          %again = addrspacecast REF %object to ptr
          %second = load i64, ptr %again
          %third = call i64 @read_later(ptr %raw)
          %partial = add i64 %first, %second
          %sum = add i64 %partial, %third
          ret i64 %sum
        }";
    assert_gives(ir, 42);
}

#[test]
fn a_plain_pointer_follows_its_object_into_a_callee() {
    let ir = "@two = global i64 2
        define i64 @read(ptr %raw) noinline MANAGED {
          call void @collect()
          %value = load i64, ptr %raw
          ret i64 %value
        }
        define i64 @pass_on(ptr %raw) noinline MANAGED {
          %value = call i64 @read(ptr %raw)
          ret i64 %value
        }
        define i64 @main() MANAGED {
          %object = call REF @allocate(i64 40, REF null)
          %raw = addrspacecast REF %object to ptr
          %in_heap = call i64 @pass_on(ptr %raw)
          %elsewhere = call i64 @pass_on(ptr @two)
          %sum = add i64 %in_heap, %elsewhere
          ret i64 %sum
        }";
    assert_gives(ir, 42);
}

#[test]
fn a_reference_that_is_copied_through_locals_stays_a_root() {
    // The type may be on either local.
    let tagged = "{ i8, REF }";
    for (first, second) in [(tagged, tagged), (tagged, "[16 x i8]"), ("[16 x i8]", tagged)] {
        let ir = format!(
            "define i64 @main() MANAGED {{
               %first = alloca {first}
               %second = alloca {second}
               %inner = call REF @allocate(i64 42, REF null)
               %from = call REF @allocate(i64 3, REF %inner)
               call void @llvm.memcpy.p0.p1.i64(ptr %first, REF %from, i64 16, i1 false)
               %byte = load i8, ptr %first
               %tag = zext i8 %byte to i64
               call void @collect()
               call void @llvm.memmove.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
               %to = call REF @allocate(i64 %tag, REF null)
               call void @llvm.memcpy.p1.p0.i64(REF %to, ptr %second, i64 16, i1 false)
               %field = getelementptr i8, REF %to, i64 8
               %link = load volatile REF, REF %field
               %value = load i64, REF %link
               ret i64 %value
             }}"
        );
        assert_gives(&ir, 42);
    }
}

#[test]
fn a_copy_of_one_word_between_objects_is_not_carried_as_an_integer() {
    let ir = "define i64 @main() MANAGED {
          %inner = call REF @allocate(i64 42, REF null)
          %from = call REF @allocate(i64 0, REF %inner)
          %via = call REF @allocate(i64 0, REF null)
          %from_link = getelementptr i8, REF %from, i64 8
          %via_link = getelementptr i8, REF %via, i64 8
          call void @llvm.memcpy.p1.p1.i64(REF %via_link, REF %from_link, i64 8, i1 false)
          %to = call REF @allocate(i64 0, REF null) memory(inaccessiblemem: readwrite)
          %to_link = getelementptr i8, REF %to, i64 8
          call void @llvm.memcpy.p1.p1.i64(REF %to_link, REF %via_link, i64 8, i1 false)
          %link = load volatile REF, REF %to_link
          %value = load i64, REF %link
          ret i64 %value
        }";
    assert_gives(ir, 42);
}

#[test]
fn an_interior_pointer_keeps_its_base_through_calls_and_returns() {
    let ir = "define REF @link_field(REF %object) noinline {
          %field = getelementptr i8, REF %object, i64 8
          ret REF %field
        }
        define i64 @read(REF %field) noinline MANAGED {
          call void @collect()
          %link = load REF, REF %field
          %value = load i64, REF %link
          ret i64 %value
        }
        define i64 @pass_on(i64 %depth, REF %field) noinline MANAGED {
          %is_last = icmp eq i64 %depth, 0
          br i1 %is_last, label %last, label %deeper
        deeper:
          %less = sub i64 %depth, 1
          %deep = call i64 @pass_on(i64 %less, REF %field)
          ret i64 %deep
        last:
          %value = call i64 @read(REF %field)
          ret i64 %value
        }
        define i64 @main(i64 %one) MANAGED {
          %inner = call REF @allocate(i64 42, REF null)
          %object = call REF @allocate(i64 0, REF %inner)
          %field = call REF @link_field(REF %object)
          call void @collect()
          %value = call i64 @pass_on(i64 %one, REF %field)
          ret i64 %value
        }";
    assert_gives(ir, 42);
}

#[test]
fn a_cursor_that_advances_by_bytes_keeps_its_base() {
    let ir = "define i8 @peek(REF %at) noinline MANAGED {
          call void @collect()
          %byte = load i8, REF %at
          ret i8 %byte
        }
        define i64 @main() MANAGED {
          %text = call REF @allocate(i64 u0x0000010101010101, REF null)
          br label %scan
        scan:
          %cursor = phi REF [ %text, %0 ], [ %next, %scan ]
          %length = phi i64 [ 1, %0 ], [ %longer, %scan ]
          %next = getelementptr i8, REF %cursor, i64 1
          %longer = add i64 %length, 1
          %byte = call i8 @peek(REF %next)
          %goes_on = icmp eq i8 %byte, 1
          br i1 %goes_on, label %scan, label %end
        end:
          ret i64 %length
        }";
    assert_gives(ir, 6);
}

#[test]
fn references_survive_a_longjmp_in_its_frame_and_in_its_callers_registers() {
    let ir = "define i64 @jumps(REF %object) noinline MANAGED {
          %buffer = alloca [64 x i64]
          %field = getelementptr i8, REF %object, i64 8
          %status = call i32 @_setjmp(ptr %buffer)
          %is_first = icmp eq i32 %status, 0
          br i1 %is_first, label %try, label %back
        try:
          call void @collect_and_jump(ptr %buffer)
          unreachable
        back:
          %link = load REF, REF %field
          %value = load i64, REF %link
          ret i64 %value
        }
        define i64 @main() MANAGED {
          %a = call REF @allocate(i64 10, REF null)
          %b = call REF @allocate(i64 11, REF %a)
          %c = call REF @allocate(i64 11, REF null)
          %linked = call i64 @jumps(REF %b)
          %in_a = load i64, REF %a
          %in_b = load i64, REF %b
          %in_c = load i64, REF %c
          %first = add i64 %linked, %in_a
          %second = add i64 %in_b, %in_c
          %sum = add i64 %first, %second
          ret i64 %sum
        }";
    assert_gives(ir, 42);
    assert_gives_with(&["--roots-in-registers"], ir, 42);
}

#[test]
fn a_reference_in_an_aggregate_is_relocated() {
    let ir = "define { i64, REF } @make() noinline MANAGED {
          %object = call REF @allocate(i64 40, REF null)
          %pair = insertvalue { i64, REF } { i64 2, REF poison }, REF %object, 1
          ret { i64, REF } %pair
        }
        define i64 @sum({ i64, REF } %pair) noinline MANAGED {
          call void @collect()
          %number = extractvalue { i64, REF } %pair, 0
          %object = extractvalue { i64, REF } %pair, 1
          %value = load i64, REF %object
          %sum = add i64 %value, %number
          ret i64 %sum
        }
        define i64 @main(i64 %one) MANAGED personality ptr @personality {
        entry:
          %is_one = icmp eq i64 %one, 1
          br i1 %is_one, label %call, label %join
        call:
          %made = invoke { i64, REF } @make() to label %join unwind label %failed
        failed:
          landingpad { ptr, i32 } cleanup
          ret i64 0
        join:
          %pair = phi { i64, REF } [%made, %call], [zeroinitializer, %entry]
          call void @collect()
          %sum = call i64 @sum({ i64, REF } %pair)
          ret i64 %sum
        }";
    assert_gives(ir, 42);
    assert_gives_with(&["--polls"], ir, 42);
}

#[test]
fn a_vector_of_any_width_is_relocated() {
    for lanes in [1, 3, 64] {
        let ir = "define i64 @main() MANAGED {
              %object = call REF @allocate(i64 42, REF null)
              %one = insertelement VECTOR poison, REF %object, i32 0
              %all = shufflevector VECTOR %one, VECTOR poison, <LANES x i32> zeroinitializer
              call void @collect()
              %last = call REF @last(VECTOR %all)
              %value = load i64, REF %last
              ret i64 %value
            }
            define REF @last(VECTOR %all) noinline \"gc-leaf-function\" {
              %index = sub i32 LANES, 1
              %last = extractelement VECTOR %all, i32 %index
              ret REF %last
            }";
        assert_gives(
            &ir.replace("VECTOR", "<LANES x REF>").replace("LANES", &lanes.to_string()),
            42,
        );
    }
}

#[test]
fn a_callee_that_comes_out_of_a_pair_is_the_one_called() {
    let ir = "define i64 @apply({ ptr, ptr } %closure) noinline MANAGED {
          %code = extractvalue { ptr, ptr } %closure, 1
          %result = call i64 %code()
          ret i64 %result
        }
        define i64 @main() MANAGED {
          %result = call i64 @apply({ ptr, ptr } { ptr @give_zero, ptr @give_one })
          ret i64 %result
        }";
    assert_gives(ir, 1);
}

#[test]
fn a_boxed_constant_reaches_a_landing_pad() {
    for earlier in ["", "call void @collect()"] {
        let ir = format!(
            "define i64 @main() MANAGED personality ptr @personality {{
               %boxed = inttoptr i64 {BOXED_NUMBER} to REF
               {earlier}
               invoke void @collect_and_throw() to label %returned unwind label %caught
             returned:
               ret i64 0
             caught:
               landingpad {{ ptr, i32 }} cleanup
               %kept = call REF @same_reference(REF %boxed)
               %bits = ptrtoint REF %kept to i64
               ret i64 %bits
             }}"
        );
        assert_gives(&ir, BOXED_NUMBER);
        assert_gives_with(&["--passes="], &ir, BOXED_NUMBER);
    }
}

#[test]
fn other_spellings_of_a_collecting_call_collect() {
    let statepoint =
        "call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(
        i64 1, i32 0, ptr elementtype(void ()) @native_collect, i32 0, i32 FLAGS, i32 0, i32 0)";
    for (collector, call) in [
        ("coreclr", "call void @collect()".to_owned()),
        ("statepoint-example", r#"call void @native_collect() [ "gc-transition"(i32 7) ]"#.into()),
        ("statepoint-example", r#"call void @collect() "deopt-lowering"="live-in""#.into()),
        ("statepoint-example", statepoint.replace("FLAGS", "1")),
        ("statepoint-example", statepoint.replace("FLAGS", "2")),
    ] {
        let ir = format!(
            r#"define i64 @main() gc "{collector}" {{
                 %object = call REF @allocate(i64 42, REF null)
                 {call}
                 %value = load i64, REF %object
                 ret i64 %value
               }}"#
        );
        for build in Build::all() {
            let (result, heap) = run(&build.toolkit(&module(&ir)), 0);
            assert_eq!((result, heap.state().collections), (42, 2), "{build:?}: {call}");
        }
    }
}

#[test]
fn undefined_state_is_zero() {
    let ir = r#"declare i64 @llvm.experimental.deoptimize.i64(...)
        define i64 @main() MANAGED {
          %slot = alloca REF
          %unset = load REF, ptr %slot
          %result = call i64 (...) @llvm.experimental.deoptimize.i64()
              [ "deopt"(REF poison, REF undef, REF %unset, i64 undef) ]
          ret i64 %result
        }"#;
    for build in Build::all() {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let for_handler = seen.clone();
        let options = LoadOptions::new().on_deopt(move |frame| {
            for_handler.lock().unwrap().extend(frame.values().iter());
            0_u64
        });
        let vm = Vm::new();
        vm.call(&vm.load(&build.toolkit(ir), &options), "main", &[]);
        let null = Value::Reference(0);
        assert_eq!(*seen.lock().unwrap(), [null, null, null, Value::I64(0)], "{build:?}");
    }
}

#[test]
fn a_narrow_result_from_a_handler_is_extended_by_the_caller() {
    let ir = r#"declare signext i8 @byte() "stackmap-runtime"
        declare signext i8 @llvm.experimental.deoptimize.i8(...)
        define signext i8 @deoptimizes() noinline MANAGED {
          %result = call i8 (...) @llvm.experimental.deoptimize.i8() [ "deopt"() ]
          ret i8 %result
        }
        define i64 @main() COLLECTOR {
          %byte = CALL
          %extended = sext i8 %byte to i32
          %result = zext i32 %extended to i64
          ret i64 %result
        }"#;
    let patchpoint = "call i8 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i8(
        i64 1, i32 32, ptr null, i32 0)";
    let calls = ["call signext i8 @byte()", "call signext i8 @deoptimizes()", patchpoint];
    for build in Build::all() {
        for (call, collector) in calls.into_iter().flat_map(|call| [(call, "MANAGED"), (call, "")])
        {
            let vm = Vm::new();
            vm.runtime.define("byte", &[] as &[ValueType], |_| Ok::<_, Error>(0xfe_u64)).unwrap();
            let options = LoadOptions::new().on_deopt(|_| 0xfe_u64).on_miss(|_| 0xfe_u64);
            let object = build.toolkit(&ir.replace("CALL", call).replace("COLLECTOR", collector));
            let result = vm.call(&vm.load(&object, &options), "main", &[]);
            assert_eq!(result, 0xffff_fffe, "{build:?}: {call} {collector}");
        }
    }
}

#[test]
fn a_parameter_that_was_extended_to_32_bits_is_extended_to_64() {
    let ir = "define i64 @widen(i8 signext %x) noinline { %r = sext i8 %x to i64  ret i64 %r }
              define i64 @main(i8 %x) { %r = call i64 @widen(i8 signext %x)  ret i64 %r }";
    for build in Build::all() {
        let vm = Vm::new();
        let code = vm.load(&build.toolkit(ir), &LoadOptions::new());
        assert_eq!(vm.call(&code, "main", &[0xfe]).cast_signed(), -2, "{build:?}");
    }
}

/// Allocates `count` objects, adds up their values, and collects once more.
fn initialiser(count: u64) -> String {
    let mut ir = "define i64 @main() MANAGED {\n%sum0 = add i64 0, 0\n".to_owned();
    for index in 0..count {
        ir += &format!("%object{index} = call REF @allocate(i64 {index}, REF null)\n");
    }
    for index in 0..count {
        ir += &format!("%value{index} = load volatile i64, REF %object{index}\n");
        ir += &format!("%sum{} = add i64 %sum{index}, %value{index}\n", index + 1);
    }
    ir + &format!("call void @collect()\nret i64 %sum{count}\n}}")
}

#[test]
fn references_that_are_kept_in_the_frame_move_and_then_die() {
    for build in Build::all() {
        let (result, heap) = run(&build.toolkit(&module(&initialiser(100))), 0);
        let state = heap.state();
        assert_eq!((result, state.stale_roots, state.live_objects()), (4950, 0, 0), "{build:?}");
    }
}
