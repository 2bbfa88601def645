//! Roots that the generated programs do not cover, and frames that cannot be collected.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use stackmap_runtime::{Error, ErrorKind, LoadOptions};

use crate::support::heap::Heap;
use crate::support::process::{allocations, heap_bytes, isolated};
use crate::support::{Build, Vm, assert_refused, word_at};

const DEEP: &str = r#"
declare void @collect() "stackmap-runtime"
define i64 @descend(REF %o, i64 %depth) noinline MANAGED {
  %is_bottom = icmp eq i64 %depth, 0
  br i1 %is_bottom, label %bottom, label %deeper
bottom:
  call void @collect()
  ret i64 0
deeper:
  %less = sub i64 %depth, 1
  %below = call i64 @descend(REF %o, i64 %less)
  %value = load i64, REF %o
  %sum = add i64 %below, %value
  ret i64 %sum
}"#;

#[test]
fn stock_objects_are_collected_with_roots_on_the_stack_or_in_registers() {
    let in_registers = ["-max-registers-for-gc-values=4", "-fixup-allow-gcptr-in-csr"];
    for build in Build::all() {
        for flags in [&[][..], &in_registers, &["-frame-pointer=all"]] {
            let vm = Vm::new();
            let heap = Heap::defined_in(&vm.runtime);
            let code = vm.load(&build.stock_with(DEEP, flags), &LoadOptions::new());
            assert_eq!(vm.call(&code, "descend", &[heap.allocate(3, 0), 1000]), 3000);
            assert_eq!(heap.state().roots_seen, 1000);
        }
    }
}

#[test]
fn a_call_that_ends_its_function_is_found_in_that_function() {
    let ir = r#"
declare void @fail() noreturn "stackmap-runtime"
define void @last() noinline noreturn MANAGED {
  call void @fail()
  unreachable
}
define void @outer(REF %o) noinline MANAGED {
  call void @last() [ "deopt"(REF %o) ]
  unreachable
}
define void @neighbour() { ret void }"#;
    for build in Build::all() {
        let (vm, heap) = (Vm::new(), Heap::default());
        let collector = heap.clone();
        let fail = vm.runtime.define("fail", &[], move |call| {
            collector.collect(call.mutator()).unwrap();
            let mut found = String::new();
            call.mutator().for_each_frame(|frame| {
                found += frame.function_name().unwrap();
                found.extend(frame.values().get(0).map(|o| word_at(o.bits()).to_string()));
            })?;
            Err::<(), Box<dyn std::error::Error + Send + Sync>>(found.into())
        });
        fail.unwrap();
        let code = vm.load(&build.toolkit(ir), &LoadOptions::new());
        let result = vm.try_call(&code, "outer", &[heap.allocate(42, 0)]);
        assert_refused(result, ErrorKind::Handler, &["lastouter42"]);
    }
}

#[test]
fn a_frame_without_a_record_is_refused_before_any_root_changes() {
    let ir = format!(
        "{DEEP}
define i64 @unmanaged(REF %o) uwtable noinline {{
  %r = call i64 @descend(REF %o, i64 3)
  %s = add i64 %r, 1
  ret i64 %s
}}"
    );
    let (vm, visited) = (Vm::new(), Arc::new(AtomicU64::new(0)));
    let count = visited.clone();
    let collect = vm.runtime.define("collect", &[], move |call| {
        call.mutator()
            .stop_the_world(|world| world.for_each_root(|_| _ = count.fetch_add(1, Relaxed)))?
    });
    collect.unwrap();
    let code = vm.load(&Build::usual().stock(&ir), &LoadOptions::new());
    let object = crate::support::address(&1_u64);
    let result = vm.try_call(&code, "unmanaged", &[object]);
    assert_refused(result, ErrorKind::UnknownFrame, &["`unmanaged` at 0x", "no stack-map record"]);
    assert_eq!(visited.load(Relaxed), 0);
    assert_eq!((vm.call(&code, "descend", &[object, 3]), visited.load(Relaxed)), (3, 3));
}

#[test]
fn collecting_from_a_patchpoint_is_refused() {
    let vm = Vm::new();
    let options = LoadOptions::new().on_miss(|miss| miss.mutator().stop_the_world(|_| 0_u64));
    let code = vm.load(&Build::usual().toolkit(crate::caches::IR), &options);
    assert_refused(vm.try_call(&code, "get", &[0]), ErrorKind::MayNotCollect, &["`get` at 0x"]);
}

#[test]
fn a_root_set_can_be_split_among_threads() {
    let vm = Vm::new();
    let collect = vm.runtime.define("collect", &[], |call| {
        call.mutator().stop_the_world(|world| {
            let set = world.root_set()?;
            std::thread::scope(|scope| {
                for part in set.roots().chunks(30) {
                    scope
                        .spawn(|| part.iter().for_each(|root| unsafe { root.set(root.get() + 8) }));
                }
            });
            Ok::<_, Error>(())
        })?
    });
    collect.unwrap();
    let code = vm.load(&Build::usual().toolkit(DEEP), &LoadOptions::new());
    assert_eq!(vm.call(&code, "descend", &[crate::support::address(&[1_u64, 2]), 100]), 200);
}

#[test]
fn a_warm_walk_allocates_nothing() {
    isolated(|| {
        let vm = Vm::new();
        let collect = vm.runtime.define("collect", &[], |call| {
            let walk = || {
                let (before, mut seen) = (allocations(), 0);
                call.mutator()
                    .stop_the_world(|world| world.for_each_root(|_| seen += 1).unwrap())
                    .unwrap();
                call.mutator().for_each_frame(|_| seen += 1).unwrap();
                (seen, allocations() - before)
            };
            assert!(walk().1 > 0);
            assert_eq!(walk(), (1001, 0));
        });
        collect.unwrap();
        let object = Build::usual().toolkit_with(DEEP, &["--roots-in-registers"]);
        vm.call(
            &vm.load(&object, &LoadOptions::new()),
            "descend",
            &[crate::support::address(&1_u64), 500],
        );
    });
}

#[test]
fn the_index_is_a_small_part_of_the_section() {
    use object::{Object, ObjectSection};
    let calls = "call void @collect()\n".repeat(100);
    let function = |index| {
        format!(
            "define void @f{index}(REF %a, REF %b) MANAGED {{\n{calls} store REF %a, REF %b\n ret void\n}}\n"
        )
    };
    let ir = format!("declare void @collect()\n{}", String::from_iter((0..40).map(function)));
    isolated(|| {
        let (vm, object) = (Vm::new(), Build::usual().stock(&ir));
        vm.runtime.define("collect", &[], |_| ()).unwrap();
        let before = heap_bytes();
        let code = vm.load(&object, &LoadOptions::new());
        code.prepare_frames().unwrap();
        let held = (heap_bytes() - before) as u64;
        let file = object::File::parse(&*object).unwrap();
        let section = file.section_by_name(".llvm_stackmaps").unwrap().size();
        assert!(4 * held < section, "{held} bytes index {section}");
    });
}
