//! The instructions that steps are made of. Registers go by their DWARF numbers.

use super::{Code, Target};
use crate::{Condition, Operator, Scalar};

/// The second operand of an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Register(u16),
    Immediate(u64),
}

/// The scalar at `base + offset + index * its size`.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) base: u16,
    pub(crate) offset: i32,
    pub(crate) index: Option<u16>,
    pub(crate) scalar: Scalar,
}

/// What an immediate is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// Adding, subtracting or comparing.
    Arithmetic,
    Logic,
    Store,
}

/// Floats are in general registers, so each of these passes through a vector register.
#[derive(Clone, Copy)]
pub(crate) enum FloatOp {
    Widen,
    /// It leaves junk above the result.
    Narrow,
    FromInteger,
    Truncate,
}

pub(crate) trait Machine {
    /// Those that a site may always change. The first holds the target of its call.
    const TEMPORARIES: &'static [u16];
    /// Those that may be saved on the stack and used.
    const BORROWABLE: &'static [u16];
    const ARGUMENTS: &'static [u16];
    /// Whether [`Self::compare_memory`] exists.
    const COMPARES_MEMORY: bool;

    fn takes_immediate(value: u64, purpose: Use) -> bool;
    fn set(code: &mut Code, to: u16, value: u64);
    /// Either may be a vector register, but not both.
    fn copy(code: &mut Code, to: u16, from: u16);
    fn swap(code: &mut Code, one: u16, other: u16);
    fn push(code: &mut Code, register: u16);
    fn pop(code: &mut Code, register: u16);
    /// For an integer type of under 64 bits.
    fn extend(code: &mut Code, to: u16, from: u16, scalar: Scalar);
    /// A float's bits are loaded as they are.
    fn load(code: &mut Code, to: u16, from: Address);
    fn store(code: &mut Code, to: Address, value: Source);
    /// `to` is not `right`, unless `left` is too. A checked operator sets the flag for overflow.
    fn compute(code: &mut Code, operator: Operator, to: u16, left: u16, right: Source);
    fn float(code: &mut Code, op: FloatOp, to: u16, from: u16, must_keep_vectors: bool);
    fn compare(code: &mut Code, left: u16, right: Source);
    fn compare_memory(_code: &mut Code, _left: Address, _right: Source) {}
    /// Gives 1 or 0.
    fn read_flags(code: &mut Code, to: u16, condition: Condition);
    fn fail_unless(code: &mut Code, condition: Condition, failure: Target);
    fn fail_on_overflow(code: &mut Code, failure: Target);
    /// A branch to where [`Self::arrive`] is given the result. It is taken always, or if the
    /// condition's truth is as given.
    fn skip(code: &mut Code, when: Option<(Condition, bool)>) -> usize;
    fn arrive(code: &mut Code, branch: usize);
    /// Changes no register.
    fn call_leaf(code: &mut Code, caller: usize, target: usize, arguments: [u16; 2]);
    /// Adds one to a word within reach of data, and leaves the target of the site's call alone.
    fn count(code: &mut Code, counter: usize);
    /// Keeps later loads after the earlier ones.
    fn order_loads(_code: &mut Code) {}
    /// Keeps later stores after the earlier ones.
    fn order_stores(_code: &mut Code) {}
}
