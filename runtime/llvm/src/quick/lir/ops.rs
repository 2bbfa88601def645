//! The operations. Each machine encodes all of them, and the builder makes the rest from these.

use super::Callee;

/// The size of an integer or floating-point operation. A narrow integer result is zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) enum Width {
    W32,
    W64,
}

impl Width {
    /// The narrowest that has room for this many bits.
    pub(in crate::quick) fn of(bits: u32) -> Self {
        if bits <= 32 { Self::W32 } else { Self::W64 }
    }

    pub(in crate::quick) fn bits(self) -> u32 {
        match self {
            Self::W32 => 32,
            Self::W64 => 64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) enum Binary {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    /// Shifts and rotations take their count modulo the width.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateRight,
    Divide,
    DivideSigned,
    Remainder,
    RemainderSigned,
    /// The upper half of a product of 64-bit numbers.
    MultiplyHigh,
    MultiplyHighSigned,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
}

impl Binary {
    pub(in crate::quick) fn is_float(self) -> bool {
        use Binary::*;
        matches!(self, FloatAdd | FloatSubtract | FloatMultiply | FloatDivide)
    }

    pub(in crate::quick) fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Multiply | Self::And | Self::Or | Self::Xor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
    /// As the floating-point environment says.
    Current,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) enum Unary {
    /// From 8, 16 or 32 bits to 64.
    SignExtend(u8),
    /// Both counts are of 64 bits, and are 64 for zero.
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    SquareRoot,
    Round(Rounding),
    /// From a signed 64-bit integer to a float of the operation's width, and back.
    IntegerToFloat,
    FloatToInteger,
    /// To the operation's width from the other.
    ResizeFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) enum Relation {
    Equal,
    Below,
    Above,
    Less,
    Greater,
    NoCommonBits,
    SumOverflows,
    DifferenceOverflows,
    /// All the relations of floats but the last are false of a NaN.
    FloatEqual,
    FloatGreater,
    FloatAtLeast,
    FloatDiffers,
    FloatUnordered,
}

/// A question about two inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) struct Test {
    pub(in crate::quick) relation: Relation,
    pub(in crate::quick) width: Width,
    pub(in crate::quick) is_negated: bool,
}

impl Test {
    pub(in crate::quick) fn new(relation: Relation, width: Width) -> Self {
        Self { relation, width, is_negated: false }
    }

    pub(in crate::quick) fn negated_if(self, condition: bool) -> Self {
        Self { is_negated: self.is_negated != condition, ..self }
    }
}

/// An access to `base + (index << shift) + offset`. The index is optional.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) struct Access {
    pub(in crate::quick) bytes: u8,
    pub(in crate::quick) shift: u8,
    pub(in crate::quick) offset: i32,
    pub(in crate::quick) is_volatile: bool,
}

impl Access {
    pub(in crate::quick) const WORD: Self =
        Self { bytes: 8, shift: 0, offset: 0, is_volatile: false };
}

/// One of the machine's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) enum Pointer {
    Stack,
    Frame,
    Thread,
}

/// The comments give the inputs. One marked `?` may be a constant; the rest are variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::quick) enum Op {
    Nothing,
    /// `value?`. A copy of a derived pointer is derived too.
    Copy,
    /// `value?`. The same bits as a new value, perhaps of another kind.
    Cast,
    /// `pointer, bytes?`
    Offset,
    /// `left, right?`. Floats are never constants.
    Binary(Binary, Width),
    Unary(Unary, Width),
    /// `left, right?`
    Compare(Test),
    /// `no, yes, left, right?`
    Select(Test),
    /// `base?, index`. It zero-extends.
    Load(Access),
    /// `value?, base?, index`. A constant value is a sign-extended 32-bit number.
    Store(Access),
    /// `address, expected, new`, of this many bytes. It gives what was there.
    CompareExchange(u8),
    /// Only a full fence keeps a store before a later load.
    Fence {
        is_full: bool,
    },
    Read(Pointer),
    /// `address`
    SetStackPointer,
    /// `bytes`, a multiple of 16. It gives the address of that much more stack.
    Allocate,
    /// Names what is in fixed registers at the start of a function or landing pad.
    Receive,
    Breakpoint,
    /// An index in the function's calls. One with a landing pad ends its block.
    Call(u32),

    Jump,
    /// `left, right?`. It takes the first edge if the test holds.
    Branch(Test),
    /// `index`, in this one of the function's tables. Its output is a temporary.
    Table(u32),
    Return,
    TailCall(Callee),
    Trap,
}

impl Op {
    /// Whether it can go if nothing uses its result.
    pub(in crate::quick) fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Copy | Cast | Offset | Binary(..) | Unary(..) | Compare(_) | Select(_) | Read(_) => {
                true
            }
            Load(access) => !access.is_volatile,
            _ => false,
        }
    }

    /// Whether its output may have the register of its first input. It never has another input's.
    pub(in crate::quick) fn may_overwrite_first(self) -> bool {
        self.is_pure()
    }
}
