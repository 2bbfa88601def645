//! What a site does, described without reference to an instruction set.

use arrayvec::ArrayVec;

use crate::{Ending, Input, Steps};

/// No case has this key in a table, where it marks an empty slot.
pub(crate) const NO_KEY: u64 = u64::MAX;

/// Where one of a site's arguments or its result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The register's DWARF number.
    pub register: u16,
    /// The size of the value: 1, 2, 4 or 8. Bits above it are junk.
    pub bytes: u8,
    /// Only its lowest bit counts.
    pub is_bit: bool,
}

/// The registers of one site.
#[derive(Clone, Debug, Default)]
pub struct Operands {
    /// The arguments; `None` for one that is not a scalar in a register.
    pub arguments: Box<[Option<Operand>]>,
    /// The result, if it is a scalar in a register.
    pub result: Option<Operand>,
    /// Whether the site has a result of any kind.
    pub has_result: bool,
    /// A general register, beside the scratch ones, that holds nothing on entry.
    pub spare: Option<u16>,
    /// Whether the site follows a convention that an ordinary function can be called by.
    pub may_call: bool,
    /// That convention is C's, and all its arguments are listed.
    pub is_c_call: bool,
    /// A bit for each further general register that holds nothing on entry and may be changed.
    pub free: u32,
    /// The same is true of the vector register that floats pass through.
    pub has_free_vector: bool,
}

/// The size of a shape or other word that is compared or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// Four bytes.
    U32 = 4,
    /// Eight bytes.
    U64 = 8,
}

impl Width {
    /// A mask of all the word's bits.
    pub fn mask(self) -> u64 {
        mask_of(self as u8)
    }
}

pub(crate) fn mask_of(bytes: u8) -> u64 {
    u64::MAX >> (64 - 8 * u32::from(bytes))
}

/// The memory at `argument + offset`, or at `*(argument + through) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The index of the argument that points at the object.
    pub argument: u8,
    /// The offset of a pointer to follow first.
    pub through: Option<i32>,
    /// The offset of the field.
    pub offset: i32,
}

/// What a guard looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The argument of this index.
    Argument(u8),
    /// A word of an object: the argument's index, the offset and the width.
    Word(u8, i32, Width),
}

/// Holds if `subject & mask == value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Guard {
    pub subject: Subject,
    pub mask: u64,
    pub value: u64,
}

/// Writes the argument of index `value` to `field`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Store {
    pub field: Field,
    pub value: u8,
}

/// Writes the constant `value` at `argument + offset`, after any store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Transition {
    pub argument: u8,
    pub offset: i32,
    pub width: Width,
    pub value: u64,
}

/// How a case ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// With no result.
    #[default]
    Nothing,
    /// With the contents of a field.
    Load(Field),
    /// With these bits.
    Constant(u64),
    /// By calling this address, with the site's end as the return address.
    Call(usize),
}

/// If all guards hold, in order: the steps, the store, then the transition, then the outcome.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Case {
    pub guards: ArrayVec<Guard, 4>,
    pub steps: Option<Box<Steps>>,
    pub store: Option<Store>,
    pub transition: Option<Transition>,
    pub outcome: Outcome,
    /// The address of a word that counts its hits, from [`PatchSite::counters`](crate::PatchSite::counters).
    pub counter: Option<usize>,
}

impl Operands {
    pub(crate) fn argument(&self, index: u8) -> Operand {
        self.arguments[usize::from(index)].expect("`Case::check` saw a register")
    }

    /// The bits that a guard really compares.
    pub(crate) fn mask_of(&self, guard: &Guard) -> u64 {
        let is_bit =
            matches!(guard.subject, Subject::Argument(index) if self.argument(index).is_bit);
        guard.mask & if is_bit { 1 } else { mask_of(self.bytes_of(guard.subject)) }
    }

    pub(crate) fn bytes_of(&self, subject: Subject) -> u8 {
        match subject {
            Subject::Argument(index) => self.argument(index).bytes,
            Subject::Word(_, _, width) => width as u8,
        }
    }
}

impl Case {
    /// Whether it has a guard of any kind.
    #[inline]
    pub fn can_fail(&self) -> bool {
        !self.guards.is_empty() || self.steps.as_ref().is_some_and(|it| !it.guarding().is_empty())
    }

    /// Whether the two apply to just the same arguments.
    #[inline]
    pub fn has_guards_of(&self, other: &Self) -> bool {
        self.guards == other.guards
            && match (&self.steps, &other.steps) {
                (None, None) => true,
                (Some(steps), None) | (None, Some(steps)) => steps.guarding().is_empty(),
                (Some(one), Some(other)) => {
                    one.guarding() == other.guarding()
                        && one.held_by_guards().eq(other.held_by_guards())
                }
            }
    }

    /// Whether it ends with the site's call.
    #[inline]
    pub fn calls(&self) -> bool {
        let ending = self.steps.as_ref().map(|steps| &steps.ending);
        matches!(self.outcome, Outcome::Call(_)) || matches!(ending, Some(Ending::Call(..)))
    }

    /// The target of that call, if it is a constant.
    #[inline]
    pub fn callee(&self) -> Option<usize> {
        match (self.outcome, self.steps.as_ref().map(|steps| &steps.ending)) {
            (Outcome::Call(target), _) => Some(target),
            (_, Some(Ending::Call(Input::Constant(target), _))) => Some(*target as usize),
            _ => None,
        }
    }

    /// Separates what a table stores, a key and three words, from the form that its cases share.
    /// `None` if it has steps, or unless the last guard compares a whole argument or word.
    pub fn split(&self, operands: &Operands) -> Option<(Case, u64, [u64; 3])> {
        if self.steps.is_some() {
            return None;
        }
        let mut form = Self { counter: None, ..self.clone() };
        let guard = form.guards.last_mut()?;
        let bytes = operands.bytes_of(guard.subject);
        if bytes < 4 || guard.mask & mask_of(bytes) != mask_of(bytes) || guard.value == NO_KEY {
            return None;
        }
        guard.mask = mask_of(bytes);
        let key = std::mem::take(&mut guard.value);
        let take_offset = |field: &mut Field| i64::from(std::mem::take(&mut field.offset)) as u64;
        let words = [
            form.store.as_mut().map_or(0, |store| take_offset(&mut store.field)),
            form.transition.as_mut().map_or(0, |transition| std::mem::take(&mut transition.value)),
            match &mut form.outcome {
                Outcome::Nothing => 0,
                Outcome::Load(field) => take_offset(field),
                Outcome::Constant(bits) => std::mem::take(bits),
                Outcome::Call(target) => std::mem::take(target) as u64,
            },
        ];
        Some((form, key, words))
    }
}
