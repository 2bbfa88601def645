//! The general part of a case: a short straight-line program over temporaries of 64 bits.

use arrayvec::ArrayVec;

/// The most operations in one case.
pub const MOST_OPS: usize = 64;

/// What is in memory. An integer is extended to 64 bits when it is loaded, and a float is an `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Scalar {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    /// Also a pointer that the collector ignores.
    I64,
    F32,
    F64,
    Reference,
}

/// A comparison of two integers of 64 bits. Below and above are unsigned; less and greater are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Condition {
    Equal,
    Unequal,
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Arithmetic on two integers of 64 bits. A shift is by a constant below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Operator {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// A guard: it misses on signed overflow.
    CheckedAdd,
    /// As [`CheckedAdd`](Self::CheckedAdd).
    CheckedSubtract,
    /// The same for the low 32 bits of each. The result is extended with its sign.
    CheckedAdd32,
    /// As [`CheckedAdd32`](Self::CheckedAdd32).
    CheckedSubtract32,
}

/// A change of type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Conversion {
    /// Keeps the low bits of an integer, as if it were stored and loaded as this integer type.
    Narrow(Scalar),
    /// From a signed integer to the nearest float.
    IntegerToFloat,
    /// A guard: it misses unless the float is exactly a signed integer of 32 bits, and not minus zero.
    FloatToInteger,
    /// Takes the 64 bits for a float.
    BitsToFloat,
    /// Takes a float's 64 bits for an integer.
    FloatToBits,
}

/// What an operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A narrow integer is extended with zeros, and an `f32` becomes an `f64`.
    Argument(u8),
    /// The result of the operation with this index.
    Temporary(u8),
    /// These bits.
    Constant(u64),
    /// The constant with this index in [`Steps::held`].
    Held(u8),
}

/// The scalar at `base + offset + index * its size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Place {
    pub base: Input,
    pub offset: i32,
    pub index: Option<Input>,
    pub scalar: Scalar,
}

/// Whether `left` and `right` meet the condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Test {
    pub left: Input,
    pub condition: Condition,
    pub right: Input,
}

/// One operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Op {
    Load(Place),
    Compute(Input, Operator, Input),
    /// Gives 1 or 0.
    Compare(Test),
    Convert(Input, Conversion),
    Require(Test),
    RequireOneOf(Input, ArrayVec<Input, 8>),
    Store(Place, Input),
    /// A store that other threads see only after those before it.
    Publish(Place, Input),
    /// Calls a function of the C convention, with every register saved.
    CallLeafIf(Test, usize, [Input; 2]),
}

/// What comes after the operations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ending {
    /// The case's own store, transition and outcome.
    #[default]
    Onward,
    /// This is the site's result.
    Give(Input),
    /// The site calls this address with these arguments.
    Call(Input, ArrayVec<Input, 6>),
}

/// Every guard comes before the first effect, so that a failure is a clean miss.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Steps {
    pub ops: Vec<Op>,
    pub ending: Ending,
    /// The constants that a collector may change.
    pub held: ArrayVec<u64, 8>,
    /// Calls the function whose address is on top of the stack with the two words after that, and
    /// changes only the scratch registers.
    pub leaf_caller: usize,
}

impl Scalar {
    /// Its size in memory.
    pub fn bytes(self) -> u8 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Reference => 8,
        }
    }

    pub(crate) fn is_sign_extended(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32)
    }
}

impl Condition {
    /// The same test, with the two sides exchanged.
    pub(crate) fn mirrored(self) -> Self {
        use Condition::*;
        match self {
            Equal | Unequal => self,
            Below => Above,
            BelowOrEqual => AboveOrEqual,
            Above => Below,
            AboveOrEqual => BelowOrEqual,
            Less => Greater,
            LessOrEqual => GreaterOrEqual,
            Greater => Less,
            GreaterOrEqual => LessOrEqual,
        }
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual)
    }
}

impl Operator {
    pub(crate) fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned)
    }

    pub(crate) fn is_checked(self) -> bool {
        self.bytes() == 4 || matches!(self, Self::CheckedAdd | Self::CheckedSubtract)
    }

    pub(crate) fn bytes(self) -> u8 {
        if matches!(self, Self::CheckedAdd32 | Self::CheckedSubtract32) { 4 } else { 8 }
    }
}

impl Place {
    fn inputs(&self) -> impl Iterator<Item = Input> {
        [self.base].into_iter().chain(self.index)
    }
}

impl Op {
    /// All that it reads.
    pub fn inputs(&self) -> Vec<Input> {
        match self {
            Self::Load(place) => place.inputs().collect(),
            Self::Compute(left, _, right) => vec![*left, *right],
            Self::Compare(test) | Self::Require(test) => vec![test.left, test.right],
            Self::Convert(input, _) => vec![*input],
            Self::RequireOneOf(input, choices) => choices.iter().chain([input]).copied().collect(),
            Self::Store(place, value) | Self::Publish(place, value) => {
                place.inputs().chain([*value]).collect()
            }
            Self::CallLeafIf(test, _, [first, second]) => {
                vec![test.left, test.right, *first, *second]
            }
        }
    }

    /// Whether it can make the case miss.
    pub fn is_guard(&self) -> bool {
        match self {
            Self::Compute(_, operator, _) => operator.is_checked(),
            Self::Convert(_, conversion) => *conversion == Conversion::FloatToInteger,
            _ => matches!(self, Self::Require(_) | Self::RequireOneOf(..)),
        }
    }

    pub(crate) fn is_effect(&self) -> bool {
        matches!(self, Self::Store(..) | Self::Publish(..) | Self::CallLeafIf(..))
    }

    pub(crate) fn has_result(&self) -> bool {
        matches!(self, Self::Load(_) | Self::Compute(..) | Self::Compare(_) | Self::Convert(..))
    }
}

impl Ending {
    pub(crate) fn inputs(&self) -> Vec<Input> {
        match self {
            Self::Onward => Vec::new(),
            Self::Give(input) => vec![*input],
            Self::Call(target, arguments) => arguments.iter().chain([target]).copied().collect(),
        }
    }
}

impl Steps {
    /// The operations up to the last guard.
    pub(crate) fn guarding(&self) -> &[Op] {
        &self.ops[..self.ops.iter().rposition(Op::is_guard).map_or(0, |last| last + 1)]
    }

    /// The constants that those read.
    pub(crate) fn held_by_guards(&self) -> impl Iterator<Item = u64> {
        self.guarding().iter().flat_map(Op::inputs).filter_map(|input| match input {
            Input::Held(index) => self.held.get(usize::from(index)).copied(),
            _ => None,
        })
    }
}
