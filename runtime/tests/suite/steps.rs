//! What sites refuse of steps, and what they keep, report and collect.

use stackmap_runtime::Condition::{Equal, Unequal};
use stackmap_runtime::{
    CacheState, Case, Code, Conversion, Error, ErrorKind, LoadOptions, Operator, Options, Scalar,
    Steps, Term, Value, ValueType,
};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, address, assert_refused, site, word_at};

const PATCHPOINT_SITE: u64 = 1;
const COLLECTING_SITE: u64 = 2;
const MISSED: u64 = 99;
const OBJECT: Term = Term::argument(0);
const NUMBER: Term = Term::argument(1);

const IR: &str = r#"
declare i64 @lookup(REF, i64) "stackmap-miss"
define i64 @get(REF %o, i64 %n) {
  %r = call anyregcc PATCHPOINT(i64 1, i32 64, ptr null, i32 2, REF %o, i64 %n)
  ret i64 %r
}
define i64 @send(REF %o, i64 %n) MANAGED {
  %r = call i64 @lookup(REF %o, i64 %n) ID(2) BYTES(64)
  %value = load i64, REF %o
  %sum = add i64 %r, %value
  ret i64 %sum
}"#;

fn load(vm: &Vm) -> Code {
    vm.load(&Build::usual().toolkit(IR), &LoadOptions::new().on_miss(|_| MISSED))
}

#[test]
fn a_case_that_cannot_be_right_is_refused_by_name() {
    type Write = fn(&mut Steps);
    let mistakes: [(u64, Write, &str); 13] = [
        (
            PATCHPOINT_SITE,
            |it| {
                it.store(OBJECT, 0, Scalar::I64, 1);
                it.require(NUMBER, Equal, 1);
            },
            "an effect before a guard: `I64 [a0+0] = 1` would be done though `require a1 == 1`",
        ),
        (PATCHPOINT_SITE, |it| it.give(1.5), "wrong type: it has a float where an integer"),
        (PATCHPOINT_SITE, |it| it.give(OBJECT), "wrong type: it has a reference where an integer"),
        (PATCHPOINT_SITE, |it| _ = it.convert(NUMBER, Conversion::FloatToInteger), "wrong type"),
        (
            PATCHPOINT_SITE,
            |it| {
                let inside = it.compute(OBJECT, Operator::Add, 8);
                it.store(OBJECT, 0, Scalar::Reference, inside);
            },
            "a derived pointer where a reference",
        ),
        (
            PATCHPOINT_SITE,
            |it| it.call(8_usize, &[OBJECT]),
            "may collect cannot be made from a patchpoint",
        ),
        (
            COLLECTING_SITE,
            |it| {
                let inside = it.compute(OBJECT, Operator::Add, NUMBER);
                it.call(8_usize, &[NUMBER, inside]);
            },
            "argument 1 of its call is a derived pointer",
        ),
        (
            COLLECTING_SITE,
            |it| {
                let inside = it.compute(OBJECT, Operator::Add, 15);
                let aligned = it.compute(inside, Operator::And, !7_u64);
                it.call(8_usize, &[aligned]);
            },
            "argument 0 of its call is a derived pointer",
        ),
        (COLLECTING_SITE, |it| it.call(8_usize, &[1.5.into()]), "pass its bits"),
        (PATCHPOINT_SITE, |it| it.give(Term::argument(2)), "the site has 2"),
        (
            PATCHPOINT_SITE,
            |it| _ = it.compute(NUMBER, Operator::ShiftLeft, NUMBER),
            "shift by a constant",
        ),
        (
            PATCHPOINT_SITE,
            |it| (0..1000).for_each(|_| it.require(NUMBER, Unequal, 1)),
            "at most 64 operations",
        ),
        (
            PATCHPOINT_SITE,
            |it| {
                let all =
                    Vec::from_iter((0..31).map(|index| it.load(OBJECT, 8 * index, Scalar::I64)));
                all.into_iter().for_each(|word| it.require(word, Unequal, 0));
                it.give(0);
            },
            "more values live at once",
        ),
    ];
    let vm = Vm::new();
    let code = load(&vm);
    for (id, build, words) in mistakes {
        assert_refused(
            unsafe { site(&code, id).add(Case::new().then(build)) },
            ErrorKind::BadCase,
            &[words],
        );
    }
    let mut foreign = NUMBER;
    let _other = Case::new().then(|it| foreign = it.load(OBJECT, 0, Scalar::I64));
    let misplaced = [
        (Case::new().then(|it| it.give(foreign)), "no earlier one of this case's"),
        (Case::new().then(|it| it.give(0)).when_same(1, 1_u64), "a guard after `then`"),
        (Case::new().store(0, 0, 1).then(|it| it.give(0)), "put it before them"),
        (Case::new().then(|it| it.give(0)).constant(1_u64), "cannot have actions of its own"),
    ];
    for (case, words) in misplaced {
        assert_refused(
            unsafe { site(&code, PATCHPOINT_SITE).add(case) },
            ErrorKind::BadCase,
            &[words],
        );
    }
    assert_eq!(site(&code, PATCHPOINT_SITE).state(), Some(CacheState::Empty));
}

#[test]
fn the_references_of_steps_move_and_a_callee_may_collect() {
    const CALLEE: &str = r#"declare void @collect() "stackmap-runtime"
define i64 @callee(i64 %n, REF %bound, REF %o) MANAGED {
  call void @collect()
  %tens = load i64, REF %bound
  %ones = load i64, REF %o
  %some = add i64 %tens, %ones
  %all = add i64 %some, %n
  ret i64 %all
}"#;
    let vm = Vm::new();
    let (heap, code) = (Heap::defined_in(&vm.runtime), load(&vm));
    let callee = vm.load(&Build::usual().toolkit(CALLEE), &LoadOptions::new());
    let (function, bound) =
        (callee.function("callee").unwrap(), Value::Reference(heap.allocate(20, 0)));
    let case = Case::new().then(|it| it.call(&function, &[NUMBER, bound.into(), OBJECT]));
    unsafe { site(&code, COLLECTING_SITE).add(case) }.unwrap();
    for _ in 0..3 {
        assert_eq!(vm.call(&code, "send", &[heap.allocate(1, 0), 300]), 322);
    }
    assert_eq!(heap.state().stale_roots, 0);
    drop(callee);
    assert_eq!(vm.call(&code, "send", &[heap.allocate(1, 0), 300]), MISSED + 1);
}

#[test]
fn a_case_goes_when_its_weak_term_dies() {
    let vm = Vm::new();
    let code = load(&vm);
    let case = Case::new()
        .then(|it| it.require_one_of(OBJECT, [Value::Reference(8).into(), Term::weak(16)]));
    unsafe { site(&code, PATCHPOINT_SITE).add(case.constant(1_u64)) }.unwrap();
    assert_eq!(vm.call(&code, "get", &[8, 0]), 1);
    let (collection, weak) =
        (stackmap_runtime::Collection::Minor, stackmap_runtime::Strength::Weak);
    let dies = |object| {
        assert_eq!(object, 16);
        stackmap_runtime::Fate::Dead
    };
    vm.mutator
        .stop_the_world(|world| unsafe { world.update_references(collection, weak, dies) })
        .unwrap()
        .unwrap();
    assert_eq!(vm.call(&code, "get", &[8, 0]), MISSED);
}

#[test]
fn a_megamorphic_site_keeps_cases_that_no_table_can_hold_and_reports_a_loss() {
    let vm = Vm::new();
    let code = load(&vm);
    let (site, cell) = (site(&code, PATCHPOINT_SITE), 1_u64);
    let get = |shape: u64| vm.call(&code, "get", &[address(&shape), 0]);
    let by_cell = |shape: u64| {
        Case::new().when_field(0, 0, shape).then(|it| {
            let state = it.load(address(&cell), 0, Scalar::I64);
            it.require(state, Equal, 1);
            it.give(shape);
        })
    };
    for shape in 100..106_u64 {
        unsafe { site.add(Case::new().when_field(0, 0, shape).constant(shape)) }.unwrap();
    }
    for shape in 0..16 {
        assert_eq!(unsafe { site.add(by_cell(shape)) }.unwrap(), CacheState::Megamorphic);
    }
    assert!((0..16).chain(100..106).all(|shape| get(shape) == shape));
    assert_eq!((site.lost_cases(), site.cases().unwrap().len()), (0, 22));
    unsafe { site.add(by_cell(16)) }.unwrap();
    assert_eq!(([0, 1, 16].map(get), site.lost_cases()), ([MISSED, 1, 16], 1));
    assert_eq!(word_at(address(&cell)), 1);

    // Being full neither patches the site on every miss nor keeps cases out of its table.
    for shape in 17..81 {
        assert_eq!(unsafe { site.add(by_cell(shape)) }.unwrap(), CacheState::Megamorphic);
    }
    assert_eq!(((17..81).filter(|&shape| get(shape) == shape).count(), site.lost_cases()), (3, 65));
    unsafe { site.add(Case::new().when_field(0, 0, 106_u64).constant(106_u64)) }.unwrap();
    assert_eq!(get(106), 106);
}

#[test]
fn every_case_that_a_site_or_its_table_loses_is_counted() {
    let vm = Vm::new();
    let code = load(&vm);
    let site = site(&code, PATCHPOINT_SITE);
    let guard = |shape: u64| Case::new().when_field(0, 0, shape);
    let add = |shape: u64| unsafe { site.add(guard(shape).constant(shape).depends_on(7)) }.unwrap();
    (0..3).for_each(|shape| _ = add(shape));
    vm.runtime.clear_caches(7);
    assert_eq!(site.lost_cases(), 3);

    (0..10).for_each(|shape| _ = add(shape));
    unsafe { site.add(guard(4).then(|it| it.give(40))) }.unwrap();
    assert_eq!(vm.call(&code, "get", &[address(&4_u64), 0]), 40);
    assert_eq!((site.cases().unwrap().len(), site.lost_cases()), (10, 4));
    vm.runtime.clear_caches(7);
    site.reset().unwrap();
    assert_eq!(site.lost_cases(), 13);
}

#[test]
fn a_call_with_other_arguments_is_checked_against_what_its_callee_lists() {
    let vm = Vm::with(Options::new().checked(true));
    let (heap, code) = (Heap::defined_in(&vm.runtime), load(&vm));
    let site = site(&code, COLLECTING_SITE);
    let listed = [ValueType::I64, ValueType::Reference];
    let first = vm.runtime.define("first", &listed, |call| call.argument(0)).unwrap();
    let target = first.clone();
    let stub = unsafe { vm.runtime.lazy_stub(&listed, move |_| Ok::<_, Error>(target.clone())) };
    let stub = stub.unwrap();
    for callee in [first, stub.function()] {
        let add = |arguments: &[Term]| unsafe {
            site.add(Case::new().then(|it| it.call(callee.address(), arguments)))
        };
        let unrooted = "a reference as argument 0, where the callee lists I64";
        assert_refused(add(&[OBJECT, NUMBER]), ErrorKind::BadCase, &[unrooted]);
        assert_refused(add(&[NUMBER]), ErrorKind::BadCase, &["nothing as argument 1"]);
        add(&[NUMBER, OBJECT]).unwrap();
        assert_eq!(vm.call(&code, "send", &[heap.allocate(1, 0), 300]), 301);
    }
}

#[test]
fn a_float_guard_that_misses_leaves_a_live_vector_register_alone() {
    let scratch = if cfg!(target_arch = "x86_64") { "xmm15" } else { "d31" };
    let ir = format!(
        r#"define i64 @f(i64 %n, double %state) {{
  %pinned = call double asm sideeffect "", "={{{scratch}}},0"(double %state)
  %r = call PATCHPOINT(i64 1, i32 16, ptr null, i32 1, i64 %n, double %pinned)
  ret i64 %r
}}"#
    );
    let vm = Vm::new();
    let options = LoadOptions::new().on_miss(|miss| miss.values().get(0).unwrap().bits());
    let code = vm.load(&Build::usual().toolkit(&ir), &options);
    let never = Case::new().then(|it| {
        let float = it.convert(Term::argument(0), Conversion::IntegerToFloat);
        let bits = it.convert(float, Conversion::FloatToBits);
        it.require(bits, Equal, 1);
        it.give(0);
    });
    unsafe { site(&code, 1).add(never) }.unwrap();
    let (f, arguments) = (code.function("f").unwrap(), [Value::I64(7), Value::F64(2.5)]);
    let seen = unsafe { vm.mutator.call_typed(&f, &arguments, ValueType::I64) }.unwrap();
    assert_eq!(f64::from_bits(seen.bits()), 2.5);
}

#[test]
fn cases_are_read_back_with_their_labels_and_hits() {
    let vm = Vm::new();
    let code = load(&vm);
    let site = site(&code, PATCHPOINT_SITE);
    let case =
        |shape: u32| Case::new().when_field(0, 0, shape).load(0, 8).labelled(u64::from(shape) * 10);
    let get = |shape: u64| assert_eq!(vm.call(&code, "get", &[address(&[shape, 5]), 0]), 5);
    let feedback =
        || Vec::from_iter(site.cases().unwrap().iter().map(|it| (it.case.label(), it.hits)));
    unsafe { site.add(case(1)) }.unwrap();
    get(1);
    assert_eq!(feedback(), [(10, None)]);
    site.count_hits(true).unwrap();
    unsafe { site.add(case(2)) }.unwrap();
    [1, 2, 2].into_iter().for_each(get);
    assert_eq!(feedback(), [(10, Some(1)), (20, Some(2))]);
    assert_eq!(site.cases().unwrap()[1].case, case(2));
    assert_eq!(case(2).to_string(), "require U32 [a0+0] == 0x2\ngive [a0+8]\n");
    unsafe { site.add(case(2).labelled(21)) }.unwrap();
    assert_eq!(feedback(), [(10, Some(1)), (21, Some(0))]);
    site.count_hits(false).unwrap();
    assert_eq!(feedback(), [(10, None), (21, None)]);
}

#[test]
fn cases_share_their_first_guards_and_their_endings() {
    let types = [ValueType::Reference, ValueType::I64];
    let bytes = |cases: &[Case]| Case::bytes_for(cases, &types, None).unwrap();
    let stores =
        |it: &mut Steps| (0..8).for_each(|index| it.store(OBJECT, 8 * index, Scalar::I64, NUMBER));
    let [one, same_ending] =
        [1_u32, 2].map(|shape| Case::new().when_field(0, 0, shape).then(stores));
    let other_ending = Case::new().when_field(0, 0, 2_u32).then(stores).store(0, 0, 1);
    assert!(bytes(&[one.clone(), same_ending]) + 32 <= bytes(&[one, other_ending]));

    let tagged = |tag, shape: u32| {
        Case::new().when_tag(1, !0xff, tag).when_field(0, 0, shape).transition(0, 0, shape + 1)
    };
    assert!(
        bytes(&[tagged(1 << 40, 1), tagged(1 << 40, 2)]) + 16
            <= bytes(&[tagged(1 << 40, 1), tagged(1 << 41, 2)])
    );
}

#[test]
fn sizing_refuses_what_a_site_would() {
    let wrong = [Case::new().then(|it| it.give(1.5))];
    let sized = Case::bytes_for(&wrong, &[], Some(ValueType::I64));
    assert_refused(sized, ErrorKind::BadCase, &["wrong type"]);
}
