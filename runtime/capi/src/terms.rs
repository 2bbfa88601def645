//! What the operations of a case are made of.

use std::mem::MaybeUninit;

use stackmap_runtime::{Condition, Conversion, Operator, Scalar};

use crate::boundary::mirror;

/// What a term's `bits` are.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum stackmap_term_kind {
    /// A constant integer or address.
    STACKMAP_TERM_INTEGER = 0,
    /// The index of one of the site's arguments. A narrow integer is extended with zeros, and a
    /// `float` becomes a `double`.
    STACKMAP_TERM_ARGUMENT = 1,
    /// Those of a constant `double`.
    STACKMAP_TERM_FLOAT = 2,
    /// A constant reference, which the collector is shown.
    STACKMAP_TERM_REFERENCE = 3,
    /// The same, but the case is removed if nothing else keeps the object alive.
    STACKMAP_TERM_WEAK = 4,
    /// What an earlier operation gave.
    STACKMAP_TERM_RESULT = 5,
}

/// What an operation reads or gives.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct stackmap_term {
    pub(crate) kind: MaybeUninit<stackmap_term_kind>,
    pub(crate) bits: u64,
}

/// What is in memory. An integer is extended to 64 bits when it is loaded, and a float to a `double`.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_scalar {
    STACKMAP_SCALAR_U8 = 1,
    STACKMAP_SCALAR_I8 = 2,
    STACKMAP_SCALAR_U16 = 3,
    STACKMAP_SCALAR_I16 = 4,
    STACKMAP_SCALAR_U32 = 5,
    STACKMAP_SCALAR_I32 = 6,
    /// Also a pointer that the collector ignores.
    STACKMAP_SCALAR_I64 = 7,
    STACKMAP_SCALAR_F32 = 8,
    STACKMAP_SCALAR_F64 = 9,
    STACKMAP_SCALAR_REFERENCE = 10,
}

/// A comparison of two integers. Below and above are unsigned; less and greater are signed.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_condition {
    STACKMAP_EQUAL = 1,
    STACKMAP_UNEQUAL = 2,
    STACKMAP_BELOW = 3,
    STACKMAP_BELOW_OR_EQUAL = 4,
    STACKMAP_ABOVE = 5,
    STACKMAP_ABOVE_OR_EQUAL = 6,
    STACKMAP_LESS = 7,
    STACKMAP_LESS_OR_EQUAL = 8,
    STACKMAP_GREATER = 9,
    STACKMAP_GREATER_OR_EQUAL = 10,
}

/// Arithmetic on two integers. A shift is by a constant below 64. The checked operators are guards
/// that miss on signed overflow; those for 32 bits extend their result with its sign.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_operator {
    STACKMAP_ADD = 1,
    STACKMAP_SUBTRACT = 2,
    STACKMAP_AND = 3,
    STACKMAP_OR = 4,
    STACKMAP_XOR = 5,
    STACKMAP_SHIFT_LEFT = 6,
    STACKMAP_SHIFT_RIGHT = 7,
    STACKMAP_SHIFT_RIGHT_SIGNED = 8,
    STACKMAP_CHECKED_ADD = 9,
    STACKMAP_CHECKED_SUBTRACT = 10,
    STACKMAP_CHECKED_ADD32 = 11,
    STACKMAP_CHECKED_SUBTRACT32 = 12,
}

/// A change of type.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_conversion {
    /// These keep the low bits of an integer, as if it were stored and loaded as that type.
    STACKMAP_NARROW_U8 = 1,
    STACKMAP_NARROW_I8 = 2,
    STACKMAP_NARROW_U16 = 3,
    STACKMAP_NARROW_I16 = 4,
    STACKMAP_NARROW_U32 = 5,
    STACKMAP_NARROW_I32 = 6,
    STACKMAP_NARROW_I64 = 7,
    /// From a signed integer to the nearest float.
    STACKMAP_INTEGER_TO_FLOAT = 8,
    /// A guard: it misses unless the float is exactly a signed integer of 32 bits, and not minus zero.
    STACKMAP_FLOAT_TO_INTEGER = 9,
    STACKMAP_BITS_TO_FLOAT = 10,
    STACKMAP_FLOAT_TO_BITS = 11,
}

mirror! {
    stackmap_term_kind, stackmap_term_kind,
    STACKMAP_TERM_INTEGER => Self::STACKMAP_TERM_INTEGER,
    STACKMAP_TERM_ARGUMENT => Self::STACKMAP_TERM_ARGUMENT,
    STACKMAP_TERM_FLOAT => Self::STACKMAP_TERM_FLOAT,
    STACKMAP_TERM_REFERENCE => Self::STACKMAP_TERM_REFERENCE,
    STACKMAP_TERM_WEAK => Self::STACKMAP_TERM_WEAK,
    STACKMAP_TERM_RESULT => Self::STACKMAP_TERM_RESULT,
}

mirror! {
    stackmap_scalar, Scalar,
    STACKMAP_SCALAR_U8 => Scalar::U8,
    STACKMAP_SCALAR_I8 => Scalar::I8,
    STACKMAP_SCALAR_U16 => Scalar::U16,
    STACKMAP_SCALAR_I16 => Scalar::I16,
    STACKMAP_SCALAR_U32 => Scalar::U32,
    STACKMAP_SCALAR_I32 => Scalar::I32,
    STACKMAP_SCALAR_I64 => Scalar::I64,
    STACKMAP_SCALAR_F32 => Scalar::F32,
    STACKMAP_SCALAR_F64 => Scalar::F64,
    STACKMAP_SCALAR_REFERENCE => Scalar::Reference,
}

mirror! {
    stackmap_condition, Condition,
    STACKMAP_EQUAL => Condition::Equal,
    STACKMAP_UNEQUAL => Condition::Unequal,
    STACKMAP_BELOW => Condition::Below,
    STACKMAP_BELOW_OR_EQUAL => Condition::BelowOrEqual,
    STACKMAP_ABOVE => Condition::Above,
    STACKMAP_ABOVE_OR_EQUAL => Condition::AboveOrEqual,
    STACKMAP_LESS => Condition::Less,
    STACKMAP_LESS_OR_EQUAL => Condition::LessOrEqual,
    STACKMAP_GREATER => Condition::Greater,
    STACKMAP_GREATER_OR_EQUAL => Condition::GreaterOrEqual,
}

mirror! {
    stackmap_operator, Operator,
    STACKMAP_ADD => Operator::Add,
    STACKMAP_SUBTRACT => Operator::Subtract,
    STACKMAP_AND => Operator::And,
    STACKMAP_OR => Operator::Or,
    STACKMAP_XOR => Operator::Xor,
    STACKMAP_SHIFT_LEFT => Operator::ShiftLeft,
    STACKMAP_SHIFT_RIGHT => Operator::ShiftRight,
    STACKMAP_SHIFT_RIGHT_SIGNED => Operator::ShiftRightSigned,
    STACKMAP_CHECKED_ADD => Operator::CheckedAdd,
    STACKMAP_CHECKED_SUBTRACT => Operator::CheckedSubtract,
    STACKMAP_CHECKED_ADD32 => Operator::CheckedAdd32,
    STACKMAP_CHECKED_SUBTRACT32 => Operator::CheckedSubtract32,
}

mirror! {
    stackmap_conversion, Conversion,
    STACKMAP_NARROW_U8 => Conversion::Narrow(Scalar::U8),
    STACKMAP_NARROW_I8 => Conversion::Narrow(Scalar::I8),
    STACKMAP_NARROW_U16 => Conversion::Narrow(Scalar::U16),
    STACKMAP_NARROW_I16 => Conversion::Narrow(Scalar::I16),
    STACKMAP_NARROW_U32 => Conversion::Narrow(Scalar::U32),
    STACKMAP_NARROW_I32 => Conversion::Narrow(Scalar::I32),
    STACKMAP_NARROW_I64 => Conversion::Narrow(Scalar::I64),
    STACKMAP_INTEGER_TO_FLOAT => Conversion::IntegerToFloat,
    STACKMAP_FLOAT_TO_INTEGER => Conversion::FloatToInteger,
    STACKMAP_BITS_TO_FLOAT => Conversion::BitsToFloat,
    STACKMAP_FLOAT_TO_BITS => Conversion::FloatToBits,
}
