//! The references that cases and modules' variables hold: old and young, strong and weak.

use std::collections::BTreeMap;

use stackmap_runtime::Collection::{self, Full, Minor};
use stackmap_runtime::Strength::{self, Strong, Weak};
use stackmap_runtime::Value::Reference;
use stackmap_runtime::{Call, Case, Code, ErrorKind, Fate, LoadOptions, Options};

use crate::support::{Build, Vm, assert_refused, site, word_at};

const MISSED: u64 = 1;

const IR: &str = r#"
declare void @host() "stackmap-runtime"
@constants = externally_initialized global [2 x REF] zeroinitializer
@fixed = constant REF null
define i64 @get(REF %o) {
  %r = call anyregcc PATCHPOINT(i64 1, i32 64, ptr null, i32 1, REF %o)
  ret i64 %r
}
define REF @first() MANAGED {
  call void @host() [ "deopt"() ]
  %constant = load REF, ptr @constants
  ret REF %constant
}"#;

fn load(vm: &Vm, host: impl Fn(&Call<'_>) + Send + Sync + 'static) -> Code {
    vm.runtime.define("host", &[], host).unwrap();
    vm.load(
        &Build::usual().toolkit(IR),
        &LoadOptions::new().on_miss(|_| MISSED).on_deopt(|_| 99_u64),
    )
}

/// Gives the objects that it was shown.
fn update(
    vm: &Vm,
    collection: Collection,
    strength: Strength,
    mut fate: impl FnMut(u64) -> Fate,
) -> Vec<u64> {
    let mut shown = Vec::new();
    let note = |object| {
        shown.push(object);
        fate(object)
    };
    vm.mutator
        .stop_the_world(|world| unsafe { world.update_references(collection, strength, note) })
        .unwrap()
        .unwrap();
    shown
}

#[test]
fn a_minor_collection_sees_only_what_is_not_yet_old() {
    let vm = Vm::new();
    let code = load(&vm, |_| ());
    let case = Case::new().when_same(0, Reference(800)).weak().constant(Reference(1600));
    unsafe { site(&code, 1).add(case) }.unwrap();
    unsafe { code.set_reference(code.symbol("constants").unwrap(), 1600, Strong) }.unwrap();

    assert_eq!(update(&vm, Minor, Strong, |it| Fate::Young(it + 8)), [1600]);
    assert_eq!(update(&vm, Minor, Weak, |it| Fate::Old(it + 8)), [800]);
    assert_eq!(update(&vm, Minor, Strong, Fate::Old), [1608]);
    assert_eq!([Strong, Weak].map(|it| update(&vm, Minor, it, |_| Fate::Dead)), [[], []]);
    assert_eq!([vm.call(&code, "get", &[808]), vm.call(&code, "first", &[])], [1608; 2]);

    assert_eq!(update(&vm, Full, Weak, |_| Fate::Dead), [808]);
    assert_eq!(vm.call(&code, "get", &[808]), MISSED);
    assert_eq!(update(&vm, Full, Strong, |it| Fate::Old(it + 8)), [1608]);
    assert_eq!(vm.call(&code, "first", &[]), 1616);
    drop(code);
    assert_eq!(update(&vm, Full, Strong, Fate::Old), []);
}

#[test]
fn a_dead_weak_constant_invalidates_its_code() {
    let vm = Vm::new();
    let code = load(&vm, |call| {
        let collect = |world: &mut stackmap_runtime::World<'_>| unsafe {
            world.update_cache_references(|_| None)
        };
        call.mutator().stop_the_world(collect).unwrap();
    });
    let variable = code.symbol("constants").unwrap() + 8;
    unsafe { code.set_reference(variable, 800, Weak) }.unwrap();
    assert_eq!(update(&vm, Minor, Weak, |it| Fate::Old(it + 8)), [800]);
    assert!(code.is_valid() && word_at(variable as u64) == 808);
    let reader = "@constants = external global REF\ndefine REF @read() { %r = load REF, ptr @constants  ret REF %r }";
    let reader =
        vm.load(&Build::usual().toolkit(reader), &LoadOptions::new().symbol("constants", variable));
    assert_eq!(vm.call(&code, "first", &[]), 99);
    assert!(!code.is_valid() && !reader.is_valid());
}

#[test]
fn what_cannot_hold_a_reference_is_refused() {
    let vm = Vm::new();
    let code = load(&vm, |_| ());
    for variable in [code.symbol("fixed").unwrap(), code.symbol("constants").unwrap() + 4, 8] {
        assert_refused(
            unsafe { code.set_reference(variable, 8, Strong) },
            ErrorKind::Symbol,
            &["variable"],
        );
    }
    let case = Case::new().when_same(0, Reference(8)).constant(1_u64).weak();
    assert_refused(
        unsafe { site(&code, 1).add(case) },
        ErrorKind::BadCase,
        &["`weak` must follow"],
    );
}

/// Cases map a weak key to a strong value, in a site or in a table. The model knows which are old.
#[test]
fn random_collections_agree_with_a_model() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let vm = Vm::with(Options::new().polymorphic_limit(if seed % 2 == 0 { 1 } else { 16 }));
        let code = load(&vm, |_| ());
        let (mut cases, mut is_old) = (BTreeMap::new(), BTreeMap::new());
        let mut next_address = 0;
        let mut fresh = || {
            next_address += 8;
            next_address
        };
        for _ in 0..40 {
            for _ in 0..random.usize(..3).min(12 - cases.len()) {
                let (key, value) = (fresh(), fresh());
                let case =
                    Case::new().when_same(0, Reference(key)).weak().constant(Reference(value));
                // A site that has lost many cases ignores new ones for a while.
                while vm.call(&code, "get", &[key]) == MISSED {
                    unsafe { site(&code, 1).add(case.clone()) }.unwrap();
                }
                cases.insert(key, value);
                is_old.extend([(key, false), (value, false)]);
            }
            let collection = random.choice([Minor, Minor, Full]).unwrap();
            for strength in [Strong, Weak] {
                let held =
                    cases.iter().map(|(&key, &value)| if strength == Weak { key } else { value });
                let mut expected =
                    Vec::from_iter(held.filter(|it| collection == Full || !is_old[it]));
                expected.sort();
                let mut fates = BTreeMap::new();
                let decide = |object| {
                    let address = if random.bool() { fresh() } else { object };
                    let fate = match random.u8(..7) {
                        0 if strength == Weak => Fate::Dead,
                        0..4 => Fate::Young(address),
                        _ => Fate::Old(address),
                    };
                    is_old.insert(address, fate == Fate::Old(address));
                    fates.insert(object, (fate != Fate::Dead).then_some(address));
                    fate
                };
                assert_eq!(update(&vm, collection, strength, decide), expected, "seed {seed}");
                let now = |object| fates.get(&object).copied().unwrap_or(Some(object));
                cases =
                    cases.into_iter().filter_map(|(key, value)| now(key).zip(now(value))).collect();
                for (&key, &value) in &cases {
                    assert_eq!(vm.call(&code, "get", &[key]), value, "seed {seed}");
                }
            }
        }
    }
}
