//! What was compiled for an earlier release still runs.

use stackmap_runtime::{Case, Error, LoadOptions, Reply, SiteKind, Value};

use crate::support::heap::Heap;
use crate::support::{Vm, site, word_at};

fn fixture(format: &str) -> Vec<u8> {
    let name = format!("{format}-{}.o", std::env::consts::ARCH);
    std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn an_object_with_version_1_of_the_site_table_runs() {
    run_every_kind_of_site("site-table-1");
}

#[test]
fn an_object_with_version_1_of_the_compact_table_runs() {
    run_every_kind_of_site("compact-table-1");
}

fn run_every_kind_of_site(format: &str) {
    let vm = Vm::new();
    let (heap, assumption) = (Heap::defined_in(&vm.runtime), vm.runtime.assumption());
    let options = LoadOptions::new().assume(&assumption).on_deopt(|deopt| {
        let (frame, values) = deopt.values().frames().next().unwrap();
        assert_eq!((frame, values.get(1)), (9, Some(Value::F64(2.5))));
        1000 * deopt.site_id() + word_at(values.bits(0))
    });
    let options = options.on_miss(move |miss| {
        if miss.site().kind() == SiteKind::Statepoint {
            heap.collect(miss.mutator())?;
        }
        let value = word_at(miss.argument(0));
        if value == 99 {
            assumption.invalidate()?;
        }
        unsafe { miss.add(Case::new().when_field(0, 0, value).load(0, 0)) }?;
        Ok::<_, Error>(value)
    });
    let code = vm.load(&fixture(format), &options);
    assert_eq!([7, 7, 0].map(|x| vm.call(&code, "thrice", &[x])), [21, 21, 6000]);
    assert_eq!([1, 3].map(|id| site(&code, id).count()), [2, 2]);
    assert_eq!(vm.call(&code, "thrice", &[99]), 5099);
}

#[test]
fn an_object_with_version_2_of_the_site_table_runs() {
    let (vm, heap) = (Vm::new(), Heap::default());
    let (thrown, overflow) = (heap.allocate(7, 0), heap.allocate(8, 0));
    let options = LoadOptions::new().on_stack_overflow(move |_| Reply::throw(overflow));
    let code = vm.load(&fixture("site-table-2"), &options);
    assert_eq!([5, u64::MAX].map(|depth| vm.call(&code, "catch", &[thrown, depth])), [7, 8]);
}
