//! The general operations of a case.

use arrayvec::ArrayVec;
use stackmap_patcher as patcher;
use stackmap_patcher::{
    Condition, Conversion, Ending, Input, MOST_OPS, Op, Operator, Place, Scalar, Test,
};

use super::Strength;
use crate::function::Function;
use crate::value::{Value, is_vector};

/// What an operation reads: an argument, a constant, or the result of an earlier operation.
///
/// Numbers and [`Value`]s convert to constants. An `i32` keeps its sign, but a narrow `Value` is
/// extended with zeros, as an argument is. A [`Value::Reference`] is shown to the collector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Plain(Input),
    Float(u64),
    Reference(u64, Strength),
    Defective(&'static str),
}

impl Term {
    /// The site's argument of this index. A narrow integer is extended with zeros, and an `f32`
    /// becomes an `f64`.
    pub const fn argument(index: u8) -> Self {
        Self(Kind::Plain(Input::Argument(index)))
    }

    /// A reference that does not keep its object alive. If that dies, the case is removed.
    pub const fn weak(reference: u64) -> Self {
        Self(Kind::Reference(reference, Strength::Weak))
    }

    fn bits(bits: u64) -> Self {
        Self(Kind::Plain(Input::Constant(bits)))
    }
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        match value {
            Value::Reference(reference) => Self(Kind::Reference(reference, Strength::Strong)),
            Value::F32(number) => f64::from(number).into(),
            Value::F64(number) => number.into(),
            _ if is_vector(value.ty()) => Self(Kind::Defective("a case's constants are scalars")),
            _ => Self::bits(value.bits()),
        }
    }
}

impl From<f64> for Term {
    fn from(number: f64) -> Self {
        Self(Kind::Float(number.to_bits()))
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Term {
            fn from(number: $integer) -> Self {
                Self::bits(number as u64)
            }
        }
    )*};
}

from_integers!(u32, u64, usize, i32, i64);

/// The operations of one case, in the order in which they are added. See [`Case::then`](crate::Case::then).
///
/// Every guard must come before the first effect, so that a failure is a clean miss. Offsets are in
/// bytes. Mistakes are refused when the case is added to a site.
#[derive(Clone, Debug, Default)]
pub struct Steps {
    pub(super) code: patcher::Steps,
    /// A bit for each of the code's held constants that is weak.
    pub(super) weak: u8,
    pub(super) callee: Option<Function>,
    pub(super) defect: Option<&'static str>,
}

impl Steps {
    /// Reads the scalar at `base + offset`.
    pub fn load(
        &mut self,
        base: impl Into<Term>,
        offset: impl TryInto<i32>,
        scalar: Scalar,
    ) -> Term {
        let place = self.place(base.into(), offset, scalar);
        self.push(Op::Load(place))
    }

    /// A guard that `index` is below `length`, unsigned. Then it reads that element of the array at
    /// `base + offset`.
    pub fn load_element(
        &mut self,
        base: impl Into<Term>,
        offset: impl TryInto<i32>,
        scalar: Scalar,
        index: impl Into<Term>,
        length: impl Into<Term>,
    ) -> Term {
        let array = self.place(base.into(), offset, scalar);
        let element = self.element(array, index.into(), length.into());
        self.push(Op::Load(element))
    }

    /// Arithmetic. The checked operators are guards.
    pub fn compute(
        &mut self,
        left: impl Into<Term>,
        operator: Operator,
        right: impl Into<Term>,
    ) -> Term {
        let (left, right) = (self.input(left.into()), self.input(right.into()));
        self.push(Op::Compute(left, operator, right))
    }

    /// Gives 1 if the condition holds, and otherwise 0.
    pub fn compare(
        &mut self,
        left: impl Into<Term>,
        condition: Condition,
        right: impl Into<Term>,
    ) -> Term {
        let test = self.test(left.into(), condition, right.into());
        self.push(Op::Compare(test))
    }

    /// Changes a term's type.
    pub fn convert(&mut self, term: impl Into<Term>, conversion: Conversion) -> Term {
        let input = self.input(term.into());
        self.push(Op::Convert(input, conversion))
    }

    /// A guard that the condition holds.
    pub fn require(&mut self, left: impl Into<Term>, condition: Condition, right: impl Into<Term>) {
        let test = self.test(left.into(), condition, right.into());
        self.push(Op::Require(test));
    }

    /// A guard that `term & mask == tag`.
    pub fn require_tag(&mut self, term: impl Into<Term>, mask: u64, tag: u64) {
        self.refuse_if(
            tag & !mask != 0,
            "a guard can never hold: its tag has bits outside its mask",
        );
        let bits = self.compute(term, Operator::And, mask);
        self.require(bits, Condition::Equal, tag);
    }

    /// A guard that the term equals one of up to eight others.
    pub fn require_one_of<T: Into<Term>>(
        &mut self,
        term: impl Into<Term>,
        choices: impl IntoIterator<Item = T>,
    ) {
        let input = self.input(term.into());
        let choices = self.inputs(choices, "a guard has at most eight choices");
        self.push(Op::RequireOneOf(input, choices));
    }

    /// An effect: writes the scalar at `base + offset`.
    pub fn store(
        &mut self,
        base: impl Into<Term>,
        offset: impl TryInto<i32>,
        scalar: Scalar,
        value: impl Into<Term>,
    ) {
        let (place, value) = (self.place(base.into(), offset, scalar), self.input(value.into()));
        self.push(Op::Store(place, value));
    }

    /// The guard of [`load_element`](Self::load_element), and then an effect that writes the element.
    pub fn store_element(
        &mut self,
        base: impl Into<Term>,
        offset: impl TryInto<i32>,
        scalar: Scalar,
        index: impl Into<Term>,
        length: impl Into<Term>,
        value: impl Into<Term>,
    ) {
        let (array, value) = (self.place(base.into(), offset, scalar), self.input(value.into()));
        let element = self.element(array, index.into(), length.into());
        self.push(Op::Store(element, value));
    }

    /// As [`store`](Self::store), for a new shape or length: a case on another thread that tests it
    /// then sees the stores before it.
    pub fn publish(
        &mut self,
        base: impl Into<Term>,
        offset: impl TryInto<i32>,
        scalar: Scalar,
        value: impl Into<Term>,
    ) {
        let (place, value) = (self.place(base.into(), offset, scalar), self.input(value.into()));
        self.push(Op::Publish(place, value));
    }

    /// An effect: adds to the integer at `base + offset`. It is not atomic.
    pub fn add_to(
        &mut self,
        base: impl Into<Term>,
        offset: impl TryInto<i32>,
        scalar: Scalar,
        amount: impl Into<Term>,
    ) {
        let place = self.place(base.into(), offset, scalar);
        let old = self.push(Op::Load(place));
        let sum = self.compute(old, Operator::Add, amount);
        let sum = self.input(sum);
        self.push(Op::Store(place, sum));
    }

    /// A write barrier: stores the byte `mark` at `table + (object >> shift)`.
    pub fn mark_card(
        &mut self,
        table: impl Into<Term>,
        object: impl Into<Term>,
        shift: u32,
        mark: u8,
    ) {
        let (table, object) = (table.into(), object.into());
        let place = match table.0 {
            // Adding before the shift gives the same address, and needs one register fewer.
            Kind::Plain(Input::Constant(table))
                if shift <= 12 && (table as i64).unsigned_abs() < 1 << 48 =>
            {
                let sum = self.compute(table << shift, Operator::Add, object);
                let card = self.compute(sum, Operator::ShiftRight, shift);
                self.place(card, 0, Scalar::U8)
            }
            _ => {
                let card = self.compute(object, Operator::ShiftRight, shift);
                Place { index: Some(self.input(card)), ..self.place(table, 0, Scalar::U8) }
            }
        };
        self.push(Op::Publish(place, Input::Constant(mark.into())));
    }

    /// An effect, as for a write barrier's filter: if the condition holds, calls the `extern "C"`
    /// leaf function at `address` with two integers. Any site can, since every register is saved,
    /// but that makes it slow. If it is in loaded code, the case is cleared when that goes. It
    /// returns into the case, so it must not change a site, clear caches or drop code.
    pub fn call_leaf_if(
        &mut self,
        left: impl Into<Term>,
        condition: Condition,
        right: impl Into<Term>,
        address: usize,
        arguments: [Term; 2],
    ) {
        self.refuse_if(address == 0, "a case cannot call address zero");
        let test = self.test(left.into(), condition, right.into());
        let arguments = arguments.map(|argument| self.input(argument));
        self.push(Op::CallLeafIf(test, address, arguments));
    }

    /// Ends the case with this as the site's result.
    pub fn give(&mut self, term: impl Into<Term>) {
        let input = self.input(term.into());
        self.end(Ending::Give(input));
    }

    /// Ends the case by calling a [`Function`] or an address, as [`Case::call`](crate::Case::call)
    /// does, but with up to six integers or references in place of the site's arguments. It may
    /// collect, so the site must be a collecting one.
    pub fn call(&mut self, target: impl Into<Function>, arguments: &[Term]) {
        let address = self.callee.insert(target.into()).address();
        self.refuse_if(address == 0, "a case cannot call address zero");
        self.call_computed(address, arguments);
    }

    /// As [`call`](Self::call), to an address that the case has loaded. Nothing notices if that
    /// code is unloaded.
    pub fn call_computed(&mut self, address: impl Into<Term>, arguments: &[Term]) {
        let target = self.input(address.into());
        let arguments = self.inputs(arguments.iter().copied(), "a call has at most six arguments");
        self.end(Ending::Call(target, arguments));
    }

    fn refuse_if(&mut self, is_wrong: bool, defect: &'static str) {
        self.defect = self.defect.or(is_wrong.then_some(defect));
    }

    fn push(&mut self, op: Op) -> Term {
        self.refuse_if(
            self.code.ending != Ending::Onward,
            "an operation comes after the case's end",
        );
        let index = self.code.ops.len();
        // One too many is kept, so that the site refuses it.
        if index <= MOST_OPS {
            self.code.ops.push(op);
        }
        Term(Kind::Plain(Input::Temporary(index as u8)))
    }

    fn end(&mut self, ending: Ending) {
        let had_ended = std::mem::replace(&mut self.code.ending, ending) != Ending::Onward;
        self.refuse_if(had_ended, "a case has at most one result or call");
    }

    fn input(&mut self, term: Term) -> Input {
        match term.0 {
            Kind::Plain(input) => input,
            Kind::Float(bits) => {
                let float = self.convert(bits, Conversion::BitsToFloat);
                self.input(float)
            }
            Kind::Reference(reference, strength) => {
                let index = self.code.held.len();
                let is_full = self.code.held.try_push(reference).is_err();
                self.refuse_if(is_full, "a case's steps hold at most eight references");
                self.weak |= u8::from(strength == Strength::Weak) << (index % 8);
                Input::Held(index as u8)
            }
            Kind::Defective(defect) => {
                self.refuse_if(true, defect);
                Input::Constant(0)
            }
        }
    }

    fn inputs<const MOST: usize>(
        &mut self,
        terms: impl IntoIterator<Item = impl Into<Term>>,
        excess: &'static str,
    ) -> ArrayVec<Input, MOST> {
        let mut terms = terms.into_iter();
        let inputs = terms.by_ref().take(MOST).map(|term| self.input(term.into())).collect();
        self.refuse_if(terms.next().is_some(), excess);
        inputs
    }

    fn test(&mut self, left: Term, condition: Condition, right: Term) -> Test {
        Test { left: self.input(left), condition, right: self.input(right) }
    }

    fn place(&mut self, base: Term, offset: impl TryInto<i32>, scalar: Scalar) -> Place {
        let offset = offset.try_into().ok();
        self.refuse_if(offset.is_none(), "an offset is within 2 GiB");
        Place { base: self.input(base), offset: offset.unwrap_or(0), index: None, scalar }
    }

    fn element(&mut self, array: Place, index: Term, length: Term) -> Place {
        let test = self.test(index, Condition::Below, length);
        self.push(Op::Require(test));
        Place { index: Some(test.left), ..array }
    }
}
