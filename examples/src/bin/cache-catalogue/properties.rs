//! Caches for names.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use stackmap_examples::Result;
use stackmap_runtime::Condition::{Above, Equal, Unequal};
use stackmap_runtime::Scalar::{I64, Reference, U32};
use stackmap_runtime::{Call, Case, Operator, Steps, Term, Value, ValueType};

use crate::heap::{FIRST_FIELD, HOLE, LENGTH, SHAPE, STORAGE, UNDEFINED, Words, odd, plain};
use crate::sites::Sites;
use crate::{OBJECT, SECOND, THIRD, has_shape};

const POINT: u32 = 7;
const OTHER: u32 = 8;
const VALID: u64 = 1;

pub fn own(sites: &Sites) -> Result {
    let point = Words::object(POINT, 2, Words::new(&[10, 20]), 30).address();

    let inline = has_shape(POINT).load(0, FIRST_FIELD);
    sites.patchpoint("An own property", inline)?.hits(&[point], 30)?.misses(&[plain(OTHER, 30)])?;

    let outside = has_shape(POINT).load_through(0, STORAGE, 8);
    sites.patchpoint("One that is out of line", outside)?.hits(&[point], 20)?.misses(&[odd(1)])?;

    let missing = has_shape(POINT).constant(UNDEFINED);
    sites.patchpoint("A missing property", missing)?.hits(&[point], UNDEFINED)?;
    Ok(())
}

/// The VM clears a prototype chain's cell when the chain changes, and so patches no site.
fn require_valid(steps: &mut Steps, cell: Words) {
    let state = steps.load(cell.address(), 0, I64);
    steps.require(state, Equal, VALID);
}

pub fn inherited(sites: &Sites) -> Result {
    let (point, cell) = (plain(POINT, 30), Words::new(&[VALID]));

    let method = has_shape(POINT).then(|steps| require_valid(steps, cell));
    let method = method.call(sites.function("accessor")?);
    sites.collecting("A prototype's method", method)?.hits(&[point, 1], 31)?;

    let prototype = Value::Reference(plain(OTHER, 40));
    let property = has_shape(POINT).then(|steps| {
        require_valid(steps, cell);
        let value = steps.load(prototype, FIRST_FIELD, Reference);
        steps.give(value);
    });
    let trial = sites.patchpoint("A prototype's property", property)?;
    trial.hits(&[point], 40)?;
    cell.set(0, 0);
    trial.misses(&[point])?;
    Ok(())
}

pub fn calls(sites: &Sites) -> Result {
    let (accessor, digits) = (sites.function("accessor")?, sites.function("digits")?);
    let point = plain(POINT, 30);

    let getter = has_shape(POINT).then(|steps| steps.call(&accessor, &[OBJECT, 0.into()]));
    sites.collecting("A getter", getter)?.hits(&[point, 9], 30)?;

    let setter = has_shape(POINT).then(|steps| steps.call(&accessor, &[OBJECT, THIRD]));
    sites.collecting("A setter", setter)?.hits(&[point, 9, 5], 35)?;

    // From here on, the first argument is the function that is called.
    let callee = plain(OTHER, 4);
    let is_callee = || Case::new().when_same(0, Value::Reference(callee));
    let bound = is_callee().then(|steps| {
        let first = steps.load(OBJECT, FIRST_FIELD, Reference);
        steps.call(&digits, &[first, SECOND, THIRD]);
    });
    sites.collecting("A bound function", bound)?.hits(&[callee, 1, 2], 412)?.misses(&[point])?;

    let too_few = is_callee()
        .then(|steps| steps.call(&digits, &[SECOND, UNDEFINED.into(), UNDEFINED.into()]));
    sites.collecting("A call with too few arguments", too_few)?.hits(&[callee, 1], 166)?;

    let any_function = has_shape(OTHER).then(|steps| {
        let code = steps.load(OBJECT, FIRST_FIELD, I64);
        steps.call_computed(code, &[SECOND, THIRD, 0.into()]);
    });
    let function = plain(OTHER, digits.address() as u64);
    sites.collecting("Any function, by its code", any_function)?.hits(&[function, 1, 2], 120)?;

    let subtract = |call: &Call<'_>| call.argument(0) - call.argument(1);
    let subtract = sites.runtime.define("subtract", &[ValueType::Reference; 2], subtract)?;
    let native = is_callee().then(|steps| steps.call(&subtract, &[THIRD, SECOND]));
    sites.collecting("A native function", native)?.hits(&[callee, 2, 9], 7)?;
    Ok(())
}

/// Stores the second argument in the first slot, if the object has one.
fn add_property(steps: &mut Steps) {
    let capacity = steps.load(OBJECT, LENGTH, U32);
    steps.require(capacity, Above, 0);
    let slots = steps.load(OBJECT, STORAGE, Reference);
    steps.store(slots, 0, Reference, SECOND);
    steps.publish(OBJECT, SHAPE, U32, OTHER);
}

static REMEMBERED: AtomicU64 = AtomicU64::new(0);

extern "C" fn remember(object: u64, _value: u64) {
    REMEMBERED.store(object, Relaxed);
}

pub fn added(sites: &Sites) -> Result {
    const CARD_SHIFT: u32 = 9;
    const IS_OLD: u64 = 1;
    let (slots, card) = (Words::new(&[0]), Words::new(&[0]));

    let point = Words::object(POINT, 1, slots, 0).address();
    let table = card.address().wrapping_sub(point >> CARD_SHIFT);
    let marking = has_shape(POINT).then(|steps| {
        add_property(steps);
        steps.mark_card(table, OBJECT, CARD_SHIFT, 1);
        steps.give(SECOND);
    });
    let trial = sites.patchpoint("Adding a property, and marking a card", marking)?;
    let full = plain(POINT, 0);
    trial.misses(&[full, 50])?.hits(&[point, 50], 50)?.misses(&[point, 60])?;
    assert_eq!((slots.get(0), card.get(0)), (50, 1));

    let filtering = has_shape(POINT).then(|steps| {
        add_property(steps);
        let flags = steps.load(OBJECT, FIRST_FIELD, I64);
        let is_old = steps.compute(flags, Operator::And, IS_OLD);
        steps.call_leaf_if(is_old, Unequal, 0, remember as *const () as usize, [OBJECT, SECOND]);
        steps.give(SECOND);
    });
    let [old, young] = [IS_OLD, 0].map(|flags| Words::object(POINT, 1, slots, flags).address());
    let trial = sites.patchpoint("The same, with a barrier that calls out", filtering)?;
    trial.hits(&[old, 70], 70)?.hits(&[young, 80], 80)?;
    assert_eq!((slots.get(0), REMEMBERED.load(Relaxed)), (80, old));
    Ok(())
}

pub fn globals_and_classes(sites: &Sites) -> Result {
    let cell = Words::new(&[odd(5)]);
    let global = Case::new().then(|steps| {
        let value = steps.load(Term::weak(cell.address()), 0, Reference);
        steps.require(value, Unequal, HOLE);
        steps.give(value);
    });
    let trial = sites.patchpoint("A global variable", global)?;
    trial.hits(&[], odd(5))?;
    cell.set(0, HOLE);
    trial.misses(&[])?;

    let is_instance = Case::new().when_tag(0, 7, 0).then(|steps| {
        let shape = steps.load(OBJECT, SHAPE, U32);
        steps.require_one_of(shape, [3, POINT, 12]);
        steps.give(odd(1));
    });
    let trial = sites.patchpoint("A class test", is_instance)?;
    trial.hits(&[plain(POINT, 0)], odd(1))?.hits(&[plain(12, 0)], odd(1))?;
    trial.misses(&[plain(OTHER, 0)])?;
    Ok(())
}
