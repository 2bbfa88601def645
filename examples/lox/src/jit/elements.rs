//! The cases that read and write a list's element. Their arguments are the list, the index and
//! any value, and the first is known to be an object.

use std::sync::LazyLock;

use stackmap_llvm::Holds;
use stackmap_runtime::{Case, Condition, Conversion, Operator, Scalar, Steps, Term, ValueType};

use super::leaves;
use crate::heap::{Object, ShapeId};
use crate::value::Value;

const LIST: Term = Term::argument(0);
const INDEX: Term = Term::argument(1);
const VALUE: Term = Term::argument(2);

/// A case, and the room that it needs.
pub struct Access {
    pub case: Case,
    pub holds: Holds,
}

pub static GET: LazyLock<Access> = LazyLock::new(|| {
    access(2, |steps, array, index, length| {
        let element =
            steps.load_element(array, Object::offset_of(0), Scalar::Reference, index, length);
        steps.give(element);
    })
});

pub static SET: LazyLock<Access> = LazyLock::new(|| {
    access(3, |steps, array, index, length| {
        steps.store_element(array, Object::offset_of(0), Scalar::Reference, index, length, VALUE);
        let flags = steps.load(LIST, Object::WATCHED_OFFSET, Scalar::U8);
        let is_watched = steps.compute(flags, Operator::And, 1);
        let remember = leaves::remember as *const () as usize;
        steps.call_leaf_if(is_watched, Condition::Unequal, 0, remember, [LIST, LIST]);
        steps.give(Value::NIL.0);
    })
});

fn access(arguments: usize, finish: impl FnOnce(&mut Steps, Term, Term, Term)) -> Access {
    let is_list = Case::new().when_field(0, Object::SHAPE_OFFSET, ShapeId::LIST.0.get());
    let case = is_list.then(|steps| {
        // Any value but a number unboxes as a NaN, on which the conversion misses.
        let bits = steps.compute(INDEX, Operator::Subtract, Value::FIRST_NUMBER);
        let number = steps.convert(bits, Conversion::BitsToFloat);
        let index = steps.convert(number, Conversion::FloatToInteger);
        let length = steps.load(LIST, Object::offset_of(Object::LENGTH), Scalar::I64);
        let array = steps.load(LIST, Object::offset_of(Object::ELEMENTS), Scalar::Reference);
        finish(steps, array, index, length);
    });
    let (parameters, result) = (vec![ValueType::Reference; arguments], ValueType::Reference);
    let bytes = Case::bytes_for(std::slice::from_ref(&case), &parameters, Some(result));
    Access { case, holds: Holds::bytes(bytes.expect("a site can run it")) }
}
