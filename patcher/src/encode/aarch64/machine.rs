//! The instructions for steps. `x30` never holds a temporary, so any of these may use it.

use super::*;
use crate::encode::machine::{Address, FloatOp, Machine, Source, Use};
use crate::{Condition, Operator, Scalar};

const SP: u32 = 31;
const V31: u32 = 31;
const OVERFLOW: u32 = 6;
const OR: u32 = 0xaa00_0000;
const ADD_IMMEDIATE: u32 = 0x9100_0000;
const SUBTRACT_IMMEDIATE: u32 = 0xd100_0000;
const UNSIGNED_FIELD: u32 = 0xd340_0000;
const SIGNED_FIELD: u32 = 0x9340_0000;
const TO_VECTOR: u32 = 0x9e67_0000;
const FROM_VECTOR: u32 = 0x9e66_0000;

/// The opposite differs in its lowest bit.
fn code_of(condition: Condition) -> u32 {
    match condition {
        Condition::Equal => 0,
        Condition::Unequal => 1,
        Condition::AboveOrEqual => 2,
        Condition::Below => 3,
        Condition::Above => 8,
        Condition::BelowOrEqual => 9,
        Condition::GreaterOrEqual => 10,
        Condition::Less => 11,
        Condition::Greater => 12,
        Condition::LessOrEqual => 13,
    }
}

/// An addition or subtraction, given its opcode for two registers.
fn arithmetic(code: &mut Code, opcode: u32, to: u32, left: u32, right: Source) {
    const WIDTH_AND_OPERATION: u32 = 0xe000_0000;
    match right {
        Source::Register(right) => op(code, opcode, to, left, right.into()),
        Source::Immediate(value) => {
            let opcode = opcode & WIDTH_AND_OPERATION | ADD_IMMEDIATE & !WIDE;
            op(code, opcode | (value as u32) << 10, to, left, 0);
        }
    }
}

/// Rotates right, and keeps the bits up to `highest` of the original.
fn field(code: &mut Code, opcode: u32, to: u32, from: u32, rotation: u32, highest: u32) {
    op(code, opcode | highest << 10, to, from, rotation);
}

fn access(code: &mut Code, register: u16, address: Address, store: bool) {
    let (bytes, mut base) = (address.scalar.bytes(), u32::from(address.base));
    let Some(index) = address.index else {
        return transfer(code, scratch(register.into(), bytes), base, address.offset, store);
    };
    if address.offset != 0 {
        set(code, X30, i64::from(address.offset) as u64);
        op(code, ADD, X30, X30, base);
        base = X30;
    }
    const WITH_SCALED_INDEX: u32 = 0x3820_7800;
    let opcode = bytes.ilog2() << 30 | WITH_SCALED_INDEX | u32::from(!store) << 22;
    op(code, opcode, register.into(), base, index.into());
}

impl Machine for AArch64 {
    const TEMPORARIES: &'static [u16] = &[16, 17];
    const BORROWABLE: &'static [u16] = &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25, 26, 27,
        28,
    ];
    const ARGUMENTS: &'static [u16] = &[0, 1, 2, 3, 4, 5];
    const COMPARES_MEMORY: bool = false;

    fn takes_immediate(value: u64, purpose: Use) -> bool {
        purpose == Use::Arithmetic && value < 4096
    }

    fn set(code: &mut Code, to: u16, value: u64) {
        set(code, to.into(), value);
    }

    fn copy(code: &mut Code, to: u16, from: u16) {
        if !Self::is_general(to) {
            op(code, TO_VECTOR, (to - FIRST_VECTOR).into(), from.into(), 0);
        } else if !Self::is_general(from) {
            op(code, FROM_VECTOR, to.into(), (from - FIRST_VECTOR).into(), 0);
        } else if to != from {
            op(code, OR, to.into(), ZERO, from.into());
        }
    }

    fn swap(code: &mut Code, one: u16, other: u16) {
        Self::copy(code, X30 as u16, one);
        Self::copy(code, one, other);
        Self::copy(code, other, X30 as u16);
    }

    fn push(code: &mut Code, register: u16) {
        put(code, 0xf81f_0fe0 | u32::from(register)); // str x, [sp, #-16]!
    }

    fn pop(code: &mut Code, register: u16) {
        put(code, 0xf841_07e0 | u32::from(register)); // ldr x, [sp], #16
    }

    fn extend(code: &mut Code, to: u16, from: u16, scalar: Scalar) {
        let opcode = if scalar.is_sign_extended() { SIGNED_FIELD } else { UNSIGNED_FIELD };
        field(code, opcode, to.into(), from.into(), 0, 8 * u32::from(scalar.bytes()) - 1);
    }

    fn load(code: &mut Code, to: u16, from: Address) {
        access(code, to, from, false);
        if from.scalar.is_sign_extended() {
            Self::extend(code, to, to, from.scalar);
        }
    }

    fn store(code: &mut Code, to: Address, value: Source) {
        let Source::Register(register) = value else { unreachable!("a store takes no immediate") };
        access(code, register, to, true);
    }

    fn compute(code: &mut Code, operator: Operator, to: u16, left: u16, right: Source) {
        use Operator::*;
        let (to, left) = (to.into(), left.into());
        let count = if let Source::Immediate(count) = right { count as u32 } else { 0 };
        let opcode = match operator {
            ShiftLeft => {
                return field(code, UNSIGNED_FIELD, to, left, (64 - count) % 64, 63 - count);
            }
            ShiftRight => return field(code, UNSIGNED_FIELD, to, left, count, 63),
            ShiftRightSigned => return field(code, SIGNED_FIELD, to, left, count, 63),
            Add => ADD,
            Subtract => 0xcb00_0000,
            And => AND,
            Or => OR,
            Xor => 0xca00_0000,
            CheckedAdd | CheckedAdd32 => 0xab00_0000,
            CheckedSubtract | CheckedSubtract32 => SUBTRACT_AND_COMPARE,
        };
        arithmetic(code, sized(opcode, operator.bytes()), to, left, right);
    }

    fn float(code: &mut Code, float_op: FloatOp, to: u16, from: u16, must_keep_vectors: bool) {
        let (to, from) = (to.into(), from.into());
        if must_keep_vectors {
            put(code, 0x3c9f_0fff); // str q31, [sp, #-16]!
        }
        op(code, TO_VECTOR, V31, from, 0);
        match float_op {
            FloatOp::Widen => op(code, 0x1e22_c000, V31, V31, 0),
            FloatOp::Narrow => op(code, 0x1e62_4000, V31, V31, 0),
            FloatOp::FromInteger => op(code, 0x9e62_0000, V31, from, 0),
            FloatOp::Truncate => op(code, 0x9e78_0000, to, V31, 0),
        }
        if !matches!(float_op, FloatOp::Truncate) {
            op(code, FROM_VECTOR, to, V31, 0);
        }
        if must_keep_vectors {
            put(code, 0x3cc1_07ff); // ldr q31, [sp], #16
        }
    }

    fn compare(code: &mut Code, left: u16, right: Source) {
        arithmetic(code, SUBTRACT_AND_COMPARE, ZERO, left.into(), right);
    }

    fn read_flags(code: &mut Code, to: u16, condition: Condition) {
        const SET_UNLESS: u32 = 0x9a9f_07e0;
        put(code, SET_UNLESS | (code_of(condition) ^ 1) << 12 | u32::from(to));
    }

    fn fail_unless(code: &mut Code, condition: Condition, _: Target) {
        branch_to_next(code, IF_EQUAL | (code_of(condition) ^ 1));
    }

    fn fail_on_overflow(code: &mut Code, _: Target) {
        branch_to_next(code, IF_EQUAL | OVERFLOW);
    }

    fn skip(code: &mut Code, when: Option<(Condition, bool)>) -> usize {
        const ALWAYS: u32 = 14;
        let condition =
            when.map_or(ALWAYS, |(condition, holds)| code_of(condition) ^ u32::from(!holds));
        put(code, IF_EQUAL | condition);
        code.bytes.len() - 4
    }

    fn arrive(code: &mut Code, branch: usize) {
        land_branch(code, branch);
    }

    fn call_leaf(code: &mut Code, caller: usize, target: usize, [first, second]: [u16; 2]) {
        const FRAME: u32 = 48;
        let word = |code: &mut Code, register: u32, offset, store| {
            transfer(code, scratch(register, 8), SP, offset, store)
        };
        op(code, SUBTRACT_IMMEDIATE | FRAME << 10, SP, SP, 0);
        for (register, offset) in [(first.into(), 8), (second.into(), 16), (X16, 24), (X17, 32)] {
            word(code, register, offset, true);
        }
        set(code, X16, target as u64);
        word(code, X16, 0, true);
        set(code, X16, caller as u64);
        code.put(Self::TAIL);
        word(code, X16, 24, false);
        word(code, X17, 32, false);
        op(code, ADD_IMMEDIATE | FRAME << 10, SP, SP, 0);
    }

    fn count(code: &mut Code, counter: usize) {
        set(code, X17, counter as u64);
        load(code, X30, X17, 0);
        arithmetic(code, ADD, X30, X30, Source::Immediate(1));
        transfer(code, scratch(X30, 8), X17, 0, true);
    }

    fn order_loads(code: &mut Code) {
        put(code, LOAD_BARRIER);
    }

    fn order_stores(code: &mut Code) {
        put(code, STORE_BARRIER);
    }
}
