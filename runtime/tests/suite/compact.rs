//! What is particular to compact tables. `STACKMAP_TABLE=compact` runs the whole suite on them.

use stackmap_parser::compact::MAGIC;
use stackmap_runtime::{ErrorKind, LoadOptions};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, assert_refused};

/// Each function but the last has only ordinary calls, and holds a reference across one.
fn chain() -> Vec<u8> {
    let link = |number| {
        format!(
            "define i64 @f{number}(REF %o) noinline MANAGED {{
               %rest = call i64 @f{}(REF %o)  %own = load i64, REF %o  %sum = add i64 %rest, %own  ret i64 %sum
             }}\n",
            number + 1
        )
    };
    let last = r#"declare void @collect() "stackmap-runtime"
        define i64 @f5(REF %o) noinline MANAGED { call void @collect()  %own = load i64, REF %o  ret i64 %own }"#;
    Build::usual().toolkit_with(&(String::from_iter((0..5).map(link)) + last), &["--compact"])
}

/// The position in the object of the table's entry for its last function, which is `f4`.
fn last_entry(object: &[u8]) -> usize {
    let table = object.windows(4).position(|bytes| bytes == MAGIC).unwrap();
    assert_eq!(object[table + 4..][..8], [2, 0, 0, 0, 6, 0, 0, 0]);
    table + 20 + 2 * 12 + 5 * 8
}

#[test]
fn functions_that_were_not_read_at_loading_have_their_roots() {
    let vm = Vm::new();
    let heap = Heap::defined_in(&vm.runtime);
    let code = vm.load(&chain(), &LoadOptions::new());
    assert_eq!(vm.call(&code, "f0", &[heap.allocate(7, 0)]), 42);
    assert_eq!(heap.state().stale_roots, 0);
    code.prepare_frames().unwrap();
}

#[test]
fn a_damaged_function_is_refused_when_it_is_first_needed() {
    let (vm, mut object) = (Vm::new(), chain());
    let heap = Heap::defined_in(&vm.runtime);
    let entry = last_entry(&object);
    object[entry + 4..][..4].fill(0xff);
    let code = vm.load(&object, &LoadOptions::new());
    assert_eq!(vm.call(&code, "f5", &[heap.allocate(7, 0)]), 7);
    let walked = vm.try_call(&code, "f0", &[heap.allocate(7, 0)]);
    assert_refused(walked, ErrorKind::BadCode, &["ends inside a compact record"]);
    assert_refused(code.prepare_frames(), ErrorKind::BadCode, &["compact record"]);
}

#[test]
fn functions_that_share_an_address_are_refused_before_they_are_read() {
    let (vm, mut object) = (Vm::new(), chain());
    Heap::defined_in(&vm.runtime);
    let entry = last_entry(&object);
    object[entry - 5 * 8 - 4] = 1;
    object[entry..][..4].fill(0);
    assert_refused(
        vm.try_load(&object, &LoadOptions::new()),
        ErrorKind::BadCode,
        &["out of order"],
    );
}

#[test]
fn a_site_that_would_be_left_unprepared_is_refused() {
    let (vm, mut object) = (Vm::new(), chain());
    Heap::defined_in(&vm.runtime);
    let first_flags = last_entry(&object) - 5 * 8 - 12 - 4;
    object[first_flags] = 0;
    let loaded = vm.try_load(&object, &LoadOptions::new());
    assert_refused(
        loaded,
        ErrorKind::BadCode,
        &["`f5` has a site that its compact table does not list"],
    );
}
