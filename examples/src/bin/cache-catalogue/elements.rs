//! Caches for indices and numbers.

use stackmap_examples::Result;
use stackmap_runtime::Condition::{BelowOrEqual, Less, Unequal};
use stackmap_runtime::Conversion::{BitsToFloat, FloatToBits, IntegerToFloat, Narrow};
use stackmap_runtime::Operator::{Add, CheckedAdd, Or, ShiftLeft, ShiftRightSigned, Subtract, Xor};
use stackmap_runtime::Scalar::{F32, F64, I16, I32, I64, Reference, U8, U32};
use stackmap_runtime::{Call, Case, Scalar, Steps, Term, ValueType};

use crate::heap::*;
use crate::sites::Sites;
use crate::{OBJECT, SECOND, THIRD, has_shape};

const ARRAY: u32 = 9;

fn array(length: u32, storage: Words) -> u64 {
    Words::object(ARRAY, length, storage, 0).address()
}

fn from_odd(steps: &mut Steps, value: Term) -> Term {
    steps.require_tag(value, 1, 1);
    steps.compute(value, ShiftRightSigned, 1)
}

fn to_odd(steps: &mut Steps, number: Term) -> Term {
    let doubled = steps.compute(number, ShiftLeft, 1);
    steps.compute(doubled, Or, 1)
}

fn from_boxed(steps: &mut Steps, value: Term) -> Term {
    steps.require_tag(value, INTEGER_TAG, INTEGER_TAG);
    steps.convert(value, Narrow(I32))
}

fn load_at(steps: &mut Steps, index: Term, scalar: Scalar) -> Term {
    let length = steps.load(OBJECT, LENGTH, U32);
    let elements = steps.load(OBJECT, STORAGE, I64);
    steps.load_element(elements, 0, scalar, index, length)
}

fn store_at(steps: &mut Steps, index: Term, scalar: Scalar, value: Term) {
    let length = steps.load(OBJECT, LENGTH, U32);
    let elements = steps.load(OBJECT, STORAGE, I64);
    steps.store_element(elements, 0, scalar, index, length, value);
}

pub fn arrays(sites: &Sites) -> Result {
    let elements = Words::new(&[10, HOLE, 30]);
    let list = array(3, elements);
    let present = |steps: &mut Steps| {
        let index = from_odd(steps, SECOND);
        let element = load_at(steps, index, Reference);
        steps.require(element, Unequal, HOLE);
        (index, element)
    };

    let load = has_shape(ARRAY).then(|steps| {
        let (_, element) = present(steps);
        steps.give(element);
    });
    let trial = sites.patchpoint("Loading an element", load)?;
    trial.hits(&[list, odd(2)], 30)?.misses(&[list, odd(1)])?;
    trial.misses(&[list, odd(3)])?.misses(&[list, odd(-1)])?;

    let store = has_shape(ARRAY).then(|steps| {
        let (index, _) = present(steps);
        store_at(steps, index, Reference, THIRD);
        steps.give(THIRD);
    });
    let trial = sites.patchpoint("Storing an element", store)?;
    trial.hits(&[list, odd(0), 40], 40)?.misses(&[list, odd(1), 50])?;
    assert_eq!([elements.get(0), elements.get(1)], [40, HOLE]);
    Ok(())
}

/// Arrays whose second element is 254, -2, 1.5 and 1.5.
fn typed_samples() -> [u64; 4] {
    let [single, double] = [u64::from(1.5_f32.to_bits()) << 32, 1.5_f64.to_bits()];
    [[0xfe00, 0], [0xfffe_0000, 0], [single, 0], [0, double]].map(|it| array(2, Words::new(&it)))
}

pub fn typed_arrays_with_low_tags(sites: &Sites) -> Result {
    let [bytes, shorts, singles, doubles] = typed_samples();
    for (scalar, sample, number) in [(U8, bytes, 254), (I16, shorts, -2)] {
        let load = has_shape(ARRAY).then(|steps| {
            let index = from_odd(steps, SECOND);
            let element = load_at(steps, index, scalar);
            let value = to_odd(steps, element);
            steps.give(value);
        });
        let title = format!("Loading {scalar:?}, with low tags");
        sites.patchpoint(&title, load)?.hits(&[sample, odd(1)], odd(number))?;
    }

    // Such a VM keeps floats in the heap. This stand-in for its allocator gives the bits back.
    let box_float = |call: &Call<'_>| call.argument(0);
    let box_float = sites.runtime.define("box_float", &[ValueType::I64], box_float)?;
    for (scalar, sample) in [(F32, singles), (F64, doubles)] {
        let store = has_shape(ARRAY).then(|steps| {
            let (index, number) = (from_odd(steps, SECOND), from_odd(steps, THIRD));
            let float = steps.convert(number, IntegerToFloat);
            store_at(steps, index, scalar, float);
            steps.give(THIRD);
        });
        let title = format!("Storing an integer as {scalar:?}, with low tags");
        sites.patchpoint(&title, store)?.hits(&[sample, odd(0), odd(-3)], odd(-3))?;

        let load = has_shape(ARRAY).then(|steps| {
            let index = from_odd(steps, SECOND);
            let float = load_at(steps, index, scalar);
            let bits = steps.convert(float, FloatToBits);
            steps.call(&box_float, &[bits]);
        });
        let title = format!("Loading {scalar:?}, with low tags");
        let trial = sites.collecting(&title, load)?;
        trial.hits(&[sample, odd(0)], (-3.0_f64).to_bits())?;
        trial.hits(&[sample, odd(1)], 1.5_f64.to_bits())?;
    }
    Ok(())
}

pub fn typed_arrays_with_nan_boxing(sites: &Sites) -> Result {
    let [bytes, shorts, singles, doubles] = typed_samples();
    let (first, second) = (boxed_integer(0), boxed_integer(1));
    for (scalar, sample, number) in [(U8, bytes, 254), (I16, shorts, -2)] {
        let store = has_shape(ARRAY).then(|steps| {
            let (index, number) = (from_boxed(steps, SECOND), from_boxed(steps, THIRD));
            store_at(steps, index, scalar, number);
            steps.give(THIRD);
        });
        let (title, wide) =
            (format!("Storing {scalar:?}, with NaN boxing"), boxed_integer(0x1_0005));
        sites.patchpoint(&title, store)?.hits(&[sample, first, wide], wide)?;

        let load = has_shape(ARRAY).then(|steps| {
            let index = from_boxed(steps, SECOND);
            let element = load_at(steps, index, scalar);
            let low_half = steps.convert(element, Narrow(U32));
            let value = steps.compute(low_half, Or, INTEGER_TAG);
            steps.give(value);
        });
        let title = format!("Loading {scalar:?}, with NaN boxing");
        let trial = sites.patchpoint(&title, load)?;
        trial.hits(&[sample, first], boxed_integer(5))?;
        trial.hits(&[sample, second], boxed_integer(number))?;
    }

    for (scalar, sample) in [(F32, singles), (F64, doubles)] {
        let store = has_shape(ARRAY).then(|steps| {
            let index = from_boxed(steps, SECOND);
            let bits = steps.compute(THIRD, Subtract, DOUBLE_OFFSET);
            steps.require(bits, BelowOrEqual, HIGHEST_DOUBLE);
            let float = steps.convert(bits, BitsToFloat);
            store_at(steps, index, scalar, float);
            steps.give(THIRD);
        });
        let (title, quarter) = (format!("Storing {scalar:?}, with NaN boxing"), boxed_double(0.25));
        let trial = sites.patchpoint(&title, store)?;
        trial.hits(&[sample, first, quarter], quarter)?.misses(&[sample, first, sample])?;

        let load = has_shape(ARRAY).then(|steps| {
            let index = from_boxed(steps, SECOND);
            let float = load_at(steps, index, scalar);
            let bits = steps.convert(float, FloatToBits);
            steps.require(bits, BelowOrEqual, HIGHEST_DOUBLE);
            let value = steps.compute(bits, Add, DOUBLE_OFFSET);
            steps.give(value);
        });
        let title = format!("Loading {scalar:?}, with NaN boxing");
        let trial = sites.patchpoint(&title, load)?;
        trial.hits(&[sample, first], quarter)?.hits(&[sample, second], boxed_double(1.5))?;
        trial.misses(&[array(1, Words::new(&[u64::MAX])), first])?;
    }
    Ok(())
}

pub fn strings(sites: &Sites) -> Result {
    let text = array(3, Words::new(&[u64::from_le_bytes(*b"cab\0\0\0\0\0")]));
    let length = has_shape(ARRAY).then(|steps| {
        let length = steps.load(OBJECT, LENGTH, U32);
        let value = to_odd(steps, length);
        steps.give(value);
    });
    sites.patchpoint("A string's length", length)?.hits(&[text], odd(3))?;

    let one_letter_strings = Words::new(&Vec::from_iter((0..128).map(|code| plain(ARRAY, code))));
    let character = has_shape(ARRAY).then(|steps| {
        let index = from_odd(steps, SECOND);
        let code = load_at(steps, index, U8);
        let string = steps.load_element(one_letter_strings.address(), 0, Reference, code, 128);
        steps.give(string);
    });
    let trial = sites.patchpoint("A string's character", character)?;
    trial.hits(&[text, odd(1)], one_letter_strings.get(b'a'.into()))?.misses(&[text, odd(3)])?;
    Ok(())
}

pub fn small_integers(sites: &Sites) -> Result {
    let both_odd = || Case::new().when_tag(0, 1, 1).when_tag(1, 1, 1);
    let add = both_odd().then(|steps| {
        let untagged = steps.compute(OBJECT, Xor, 1);
        let sum = steps.compute(untagged, CheckedAdd, SECOND);
        steps.give(sum);
    });
    let trial = sites.patchpoint("Adding small integers", add)?;
    trial.hits(&[odd(40), odd(-2)], odd(38))?.misses(&[odd(i64::MAX / 2), odd(1)])?;

    let less = both_odd().then(|steps| {
        let is_less = steps.compare(OBJECT, Less, SECOND);
        let value = to_odd(steps, is_less);
        steps.give(value);
    });
    let trial = sites.patchpoint("Comparing them", less)?;
    trial
        .hits(&[odd(-1), odd(0)], odd(1))?
        .hits(&[odd(0), odd(0)], odd(0))?
        .misses(&[odd(0), 8])?;
    Ok(())
}
