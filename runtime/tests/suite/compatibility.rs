//! What was compiled for an earlier release still runs.

use stackmap_runtime::{Case, Error, LoadOptions, SiteKind, Value};

use crate::support::heap::Heap;
use crate::support::{Vm, site, word_at};

#[test]
fn an_object_with_version_1_of_the_site_table_runs() {
    let name = format!("site-table-1-{}.o", std::env::consts::ARCH);
    let object = std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR")));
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
    let code = vm.load(&object.unwrap(), &options);
    assert_eq!([7, 7, 0].map(|x| vm.call(&code, "thrice", &[x])), [21, 21, 6000]);
    assert_eq!([1, 3].map(|id| site(&code, id).count()), [2, 2]);
    assert_eq!(vm.call(&code, "thrice", &[99]), 5099);
}
