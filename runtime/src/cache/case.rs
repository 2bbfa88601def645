//! A portable description of one case of an inline cache.

use arrayvec::ArrayVec;
use stackmap_parser::sites::ValueType;
use stackmap_patcher as patcher;
use stackmap_patcher::{Field, Guard, Outcome, Store, Subject, Transition, Width};

use super::Steps;
use crate::function::Function;
use crate::value::{Value, is_vector};

/// One case of an inline cache: if its guards hold, in order, it does its actions.
///
/// Arguments are named by their index at the site, and offsets are in bytes; both may be of any
/// integer type. The actions are, in this order and each optional: general [steps](Self::then), a
/// store, a transition, and a load, constant or call. A load has the size of the site's result, and a store that of the
/// stored argument.
///
/// A constant given as [`Value::Reference`] is shown to the collector by
/// [`World::update_references`](crate::World::update_references). It is strong unless it is made [`weak`](Self::weak).
///
/// ```
/// use stackmap_runtime::Case;
///
/// let (object, value, shape, next_shape) = (0, 1, 7_u32, 8_u32);
/// let get = Case::new().when_field(object, 0, shape).load(object, 16);
/// let add = Case::new().when_field(object, 0, shape).store(object, 24, value).transition(object, 0, next_shape);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Case {
    /// Boxed, since a case is moved a dozen times on its way to a site.
    pub(super) code: Box<patcher::Case>,
    /// A bit for each guard, then for the transition, the constant, and those that its steps hold.
    pub(super) references: u16,
    /// Those of them that are weak.
    pub(super) weak: u16,
    /// The bit of the last step's value, if that is a reference.
    newest_reference: u16,
    /// The type of the constant that it ends with.
    pub(super) constant_type: Option<ValueType>,
    pub(super) keys: ArrayVec<u64, 4>,
    pub(super) selector: Option<u64>,
    pub(super) callee: Option<Function>,
    label: u64,
    pub(super) defect: Option<&'static str>,
}

/// One line for each thing that it does. Arguments are `a0` and so on, and results of steps `t0`.
impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.code.fmt(f)
    }
}

const TRANSITION: usize = 4;
const CONSTANT: usize = 5;
const FIRST_HELD: usize = 8;

impl Case {
    /// A case that always applies and does nothing.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Requires that `argument & mask == tag`.
    #[inline]
    pub fn when_tag(mut self, argument: impl TryInto<u8>, mask: u64, tag: u64) -> Self {
        let subject = Subject::Argument(self.fit(argument));
        self.when(subject, mask, tag.into())
    }

    /// Requires that the argument is `value`.
    #[inline]
    pub fn when_same(mut self, argument: impl TryInto<u8>, value: impl Into<Value>) -> Self {
        let subject = Subject::Argument(self.fit(argument));
        self.when(subject, u64::MAX, value.into())
    }

    /// Requires that the word at `argument + offset`, such as a shape, is `value`. The word is as
    /// wide as the value, which has 32 or 64 bits, so give the value the field's own type.
    #[inline]
    pub fn when_field(
        mut self,
        argument: impl TryInto<u8>,
        offset: impl TryInto<i32>,
        value: impl Into<Value>,
    ) -> Self {
        let value = value.into();
        let field = self.field(argument, None, offset);
        let width = self.width_of(&value);
        self.when(Subject::Word(field.argument, field.offset, width), width.mask(), value)
    }

    /// Gives the field at `argument + offset` as the result.
    #[inline]
    pub fn load(mut self, argument: impl TryInto<u8>, offset: impl TryInto<i32>) -> Self {
        let field = self.field(argument, None, offset);
        self.end(Outcome::Load(field))
    }

    /// Gives the field at `*(argument + pointer) + offset` as the result.
    #[inline]
    pub fn load_through(
        mut self,
        argument: impl TryInto<u8>,
        pointer: impl TryInto<i32>,
        offset: impl TryInto<i32>,
    ) -> Self {
        let through = Some(self.fit(pointer));
        let field = self.field(argument, through, offset);
        self.end(Outcome::Load(field))
    }

    /// Writes the argument `stored` to `argument + offset`. Any write barrier is the VM's to emit.
    #[inline]
    pub fn store(
        mut self,
        argument: impl TryInto<u8>,
        offset: impl TryInto<i32>,
        stored: impl TryInto<u8>,
    ) -> Self {
        let store = Store { field: self.field(argument, None, offset), value: self.fit(stored) };
        self.with_store(store)
    }

    /// Writes the argument `stored` to `*(argument + pointer) + offset`.
    #[inline]
    pub fn store_through(
        mut self,
        argument: impl TryInto<u8>,
        pointer: impl TryInto<i32>,
        offset: impl TryInto<i32>,
        stored: impl TryInto<u8>,
    ) -> Self {
        let through = Some(self.fit(pointer));
        let store = Store { field: self.field(argument, through, offset), value: self.fit(stored) };
        self.with_store(store)
    }

    /// Writes the constant `value`, such as the next shape, to `argument + offset` after any store.
    #[inline]
    pub fn transition(
        mut self,
        argument: impl TryInto<u8>,
        offset: impl TryInto<i32>,
        value: impl Into<Value>,
    ) -> Self {
        let value = value.into();
        let Field { argument, offset, .. } = self.field(argument, None, offset);
        let width = self.width_of(&value);
        let value = self.note(TRANSITION, &value);
        let was_set =
            self.code.transition.replace(Transition { argument, offset, width, value }).is_some();
        self.unless(was_set, "a case has at most one transition")
    }

    /// Gives the bits of `value` as the result.
    #[inline]
    pub fn constant(mut self, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.constant_type = Some(value.ty());
        let bits = self.note(CONSTANT, &value);
        self.end(Outcome::Constant(bits))
    }

    /// Calls a [`Function`] or an address, with the site's arguments and convention. If it is in
    /// loaded code or is a lazy stub, the case is cleared when that goes.
    #[inline]
    pub fn call(mut self, target: impl Into<Function>) -> Self {
        let address = self.callee.insert(target.into()).address();
        self.end(Outcome::Call(address)).unless(address == 0, "a case cannot call address zero")
    }

    /// Goes on, after the guards so far, with a short program. The other methods are shorthand for
    /// the commonest of those, and only a case that has none can go in a megamorphic site's table.
    ///
    /// ```
    /// use stackmap_runtime::{Case, Condition, Scalar, Term};
    ///
    /// let (array, index, hole) = (Term::argument(0), Term::argument(1), u64::MAX);
    /// let element = Case::new().when_field(0, 0, 7_u32).then(|steps| {
    ///     let length = steps.load(array, 4, Scalar::U32);
    ///     let element = steps.load_element(array, 8, Scalar::Reference, index, length);
    ///     steps.require(element, Condition::Unequal, hole);
    ///     steps.give(element);
    /// });
    /// assert!(element.to_string().ends_with("give t2\n"));
    /// ```
    pub fn then(mut self, build: impl FnOnce(&mut Steps)) -> Self {
        let mut steps = Steps::default();
        build(&mut steps);
        let all_held = (1 << steps.code.held.len()) - 1;
        self.references |= all_held << FIRST_HELD;
        self.weak |= u16::from(steps.weak) << FIRST_HELD;
        self.newest_reference = 0;
        self.callee = steps.callee.or(self.callee);
        self.defect = self.defect.or(steps.defect);
        let code = &mut *self.code;
        let has_actions =
            code.store.is_some() || code.transition.is_some() || code.outcome != Outcome::Nothing;
        let had_steps = code.steps.replace(steps.code.into()).is_some();
        self.unless(had_steps, "a case has at most one `then`")
            .unless(has_actions, "`then` runs before a case's other actions, so put it before them")
    }

    /// Gives it a word of the VM's own, to find again in [`Site::cases`](crate::Site::cases).
    #[inline]
    pub fn labelled(self, label: u64) -> Self {
        Self { label, ..self }
    }

    /// What [`labelled`](Self::labelled) gave it, or zero.
    pub fn label(&self) -> u64 {
        self.label
    }

    /// Makes the last constant that was given, which must be a reference, [weak](crate::Strength::Weak).
    #[inline]
    pub fn weak(mut self) -> Self {
        self.weak |= self.newest_reference;
        let has_no_reference = self.newest_reference == 0;
        self.unless(has_no_reference, "`weak` must follow a step whose constant is a reference")
    }

    /// Lets [`Runtime::clear_caches`](crate::Runtime::clear_caches) remove the case by `key`.
    #[inline]
    pub fn depends_on(mut self, key: u64) -> Self {
        let is_full = self.keys.try_push(key).is_err();
        self.unless(is_full, "a case depends on at most four keys")
    }

    /// Says that the case is right for every site with this selector, such as a property's name.
    /// Megamorphic sites then share one table for it, keyed by the last guard. Otherwise each has
    /// its own.
    #[inline]
    pub fn shared_by(self, selector: u64) -> Self {
        Self { selector: Some(selector), ..self }
    }

    #[inline]
    fn unless(mut self, is_wrong: bool, defect: &'static str) -> Self {
        self.defect = self.defect.or(is_wrong.then_some(defect));
        self
    }

    #[inline]
    fn when(mut self, subject: Subject, mask: u64, value: Value) -> Self {
        let value = self.note(self.code.guards.len(), &value);
        let is_full = self.code.guards.try_push(Guard { subject, mask, value }).is_err();
        let has_steps = self.code.steps.is_some();
        self.unless(is_full, "a case has at most four guards")
            .unless(has_steps, "a guard after `then` belongs among its steps")
    }

    #[inline]
    fn fit<T: Default>(&mut self, number: impl TryInto<T>) -> T {
        number.try_into().unwrap_or_else(|_| {
            self.defect = Some("an argument's index is below 256, and an offset is within 2 GiB");
            T::default()
        })
    }

    #[inline]
    fn field(
        &mut self,
        argument: impl TryInto<u8>,
        through: Option<i32>,
        offset: impl TryInto<i32>,
    ) -> Field {
        Field { argument: self.fit(argument), through, offset: self.fit(offset) }
    }

    #[inline]
    fn with_store(mut self, store: Store) -> Self {
        let was_set = self.code.store.replace(store).is_some();
        self.unless(was_set, "a case has at most one store")
    }

    #[inline]
    fn end(mut self, outcome: Outcome) -> Self {
        let was_set = std::mem::replace(&mut self.code.outcome, outcome) != Outcome::Nothing;
        self.unless(was_set, "a case has at most one load, constant or call")
    }

    #[inline]
    fn note(&mut self, position: usize, value: &Value) -> u64 {
        self.newest_reference = u16::from(matches!(value, Value::Reference(_))) << position;
        self.references |= self.newest_reference;
        self.defect =
            self.defect.or(is_vector(value.ty()).then_some("a case's constants are scalars"));
        value.bits()
    }

    #[inline]
    fn width_of(&mut self, value: &Value) -> Width {
        match value {
            Value::I32(_) => return Width::U32,
            Value::I64(_) | Value::Pointer(_) | Value::Reference(_) => {}
            _ => {
                self.defect = Some(
                    "a field that is compared or replaced is a u32, a u64, a pointer or a reference",
                )
            }
        }
        Width::U64
    }

    pub(super) fn guard_holds_a_reference(&self, guard: usize) -> bool {
        self.references >> guard & 1 != 0
    }

    /// The references whose bits are in `chosen`, each with its bit.
    pub(super) fn references_among(
        &mut self,
        chosen: u16,
    ) -> impl Iterator<Item = (u16, &mut u64)> {
        let patcher::Case { guards, steps, transition, outcome, .. } = &mut *self.code;
        let constant =
            if let Outcome::Constant(bits) = outcome { Some((CONSTANT, bits)) } else { None };
        let guards = guards.iter_mut().map(|guard| &mut guard.value).enumerate();
        let words = guards
            .chain(transition.as_mut().map(|transition| (TRANSITION, &mut transition.value)))
            .chain(constant)
            .chain((FIRST_HELD..).zip(steps.iter_mut().flat_map(|steps| &mut steps.held)));
        words
            .map(|(position, word)| (1 << position, word))
            .filter(move |(bit, _)| chosen & bit != 0)
    }
}
