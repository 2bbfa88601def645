//! The instructions for steps.

use super::X86_64;
use super::instructions::Place::{Indexed, Memory, Register};
use super::instructions::*;
use crate::encode::machine::{Address, FloatOp, Machine, Source, Use};
use crate::encode::{Code, Isa, Target};
use crate::{Condition, Operator, Scalar};

const RSP: u8 = 4;
const XMM15: u8 = 15;
const OVERFLOW: u8 = 0;
/// Among the instructions that share their opcodes with `add`.
const COMPARISON: u8 = 7;
const TO_VECTOR: &[u8] = &[0x0f, 0x6e];
const FROM_VECTOR: &[u8] = &[0x0f, 0x7e];

/// The opposite differs in its lowest bit.
fn code_of(condition: Condition) -> u8 {
    match condition {
        Condition::Below => 2,
        Condition::AboveOrEqual => 3,
        Condition::Equal => EQUAL,
        Condition::Unequal => NOT_EQUAL,
        Condition::BelowOrEqual => 6,
        Condition::Above => 7,
        Condition::Less => 12,
        Condition::GreaterOrEqual => 13,
        Condition::LessOrEqual => 14,
        Condition::Greater => 15,
    }
}

fn place_at(Address { base, offset, index, scalar }: Address) -> Place {
    match index {
        Some(index) => {
            Indexed(encoding(base), offset, encoding(index), scalar.bytes().ilog2() as u8)
        }
        None => Memory(encoding(base), offset),
    }
}

/// One of the instructions that share their opcodes with `add`.
fn arithmetic(code: &mut Code, bytes: u8, which: u8, place: Place, source: Source) {
    match source {
        Source::Register(register) => op(code, bytes, &[which << 3 | 1], encoding(register), place),
        Source::Immediate(value) => match i8::try_from(value as i64) {
            Ok(small) => op_immediate(code, bytes, 0x83, which, place, &[small as u8]),
            Err(_) => op_immediate(code, bytes, 0x81, which, place, &value.to_le_bytes()[..4]),
        },
    }
}

fn load_extended(code: &mut Code, to: u16, from: Place, scalar: Scalar) {
    let (bytes, opcode): (u8, &[u8]) = match scalar {
        // The prefix of 64 bits also makes byte registers 4 to 7 the low ones.
        Scalar::U8 => (8, &[0x0f, 0xb6]),
        Scalar::I8 => (8, &[0x0f, 0xbe]),
        Scalar::U16 => (4, &[0x0f, 0xb7]),
        Scalar::I16 => (8, &[0x0f, 0xbf]),
        Scalar::I32 => (8, &[0x63]),
        _ => (scalar.bytes(), LOAD),
    };
    op(code, bytes, opcode, encoding(to), from);
}

fn prefixed(code: &mut Code, prefix: u8, bytes: u8, opcode: &[u8], register: u8, other: u8) {
    code.put(&[prefix]);
    op(code, bytes, opcode, register, Register(other));
}

fn on_stack(code: &mut Code, opcode: u8, register: u8) {
    if register >= 8 {
        code.put(&[0x41]);
    }
    code.put(&[opcode | register & 7]);
}

fn move_stack(code: &mut Code, bytes: i32) {
    op(code, 8, LOAD_ADDRESS, RSP, Memory(RSP, bytes));
}

impl Machine for X86_64 {
    const TEMPORARIES: &'static [u16] = &[11];
    const BORROWABLE: &'static [u16] = &[0, 2, 1, 4, 5, 3, 8, 9, 10, 14, 15, 13, 12];
    const ARGUMENTS: &'static [u16] = &[5, 4, 1, 2, 8, 9];
    const COMPARES_MEMORY: bool = true;

    fn takes_immediate(value: u64, _: Use) -> bool {
        immediate(value, 8).is_some()
    }

    fn set(code: &mut Code, to: u16, value: u64) {
        set(code, encoding(to), value);
    }

    fn copy(code: &mut Code, to: u16, from: u16) {
        if !Self::is_general(to) {
            prefixed(code, 0x66, 8, TO_VECTOR, encoding(to), encoding(from));
        } else if !Self::is_general(from) {
            prefixed(code, 0x66, 8, FROM_VECTOR, encoding(from), encoding(to));
        } else if to != from {
            op(code, 8, LOAD, encoding(to), Register(encoding(from)));
        }
    }

    fn swap(code: &mut Code, one: u16, other: u16) {
        op(code, 8, &[0x87], encoding(one), Register(encoding(other)));
    }

    fn push(code: &mut Code, register: u16) {
        on_stack(code, 0x50, encoding(register));
    }

    fn pop(code: &mut Code, register: u16) {
        on_stack(code, 0x58, encoding(register));
    }

    fn extend(code: &mut Code, to: u16, from: u16, scalar: Scalar) {
        load_extended(code, to, Register(encoding(from)), scalar);
    }

    fn load(code: &mut Code, to: u16, from: Address) {
        load_extended(code, to, place_at(from), from.scalar);
    }

    fn store(code: &mut Code, to: Address, value: Source) {
        let bytes = to.scalar.bytes();
        let is_wide = u8::from(bytes > 1);
        match value {
            Source::Register(register) => {
                op(code, bytes, &[0x88 | is_wide], encoding(register), place_at(to))
            }
            Source::Immediate(value) => {
                let immediate = &value.to_le_bytes()[..bytes.min(4).into()];
                op_immediate(code, bytes, 0xc6 | is_wide, 0, place_at(to), immediate);
            }
        }
    }

    fn compute(code: &mut Code, operator: Operator, to: u16, left: u16, right: Source) {
        use Operator::*;
        let which = match operator {
            Add | CheckedAdd | CheckedAdd32 => 0,
            Or => 1,
            And | ShiftLeft => 4,
            Subtract | CheckedSubtract | CheckedSubtract32 | ShiftRight => 5,
            Xor => 6,
            ShiftRightSigned => 7,
        };
        Self::copy(code, to, left);
        let place = Register(encoding(to));
        match right {
            Source::Immediate(count) if operator.is_shift() => {
                op_immediate(code, 8, 0xc1, which, place, &[count as u8])
            }
            _ => arithmetic(code, operator.bytes(), which, place, right),
        }
    }

    /// These forms leave the upper halves of wider registers alone.
    fn float(code: &mut Code, float_op: FloatOp, to: u16, from: u16, must_keep_vectors: bool) {
        let (to, from) = (encoding(to), encoding(from));
        if must_keep_vectors {
            move_stack(code, -16);
            op(code, 4, &[0x0f, 0x11], XMM15, Memory(RSP, 0));
        }
        prefixed(code, 0x66, 8, TO_VECTOR, XMM15, from);
        match float_op {
            FloatOp::Widen => prefixed(code, 0xf3, 4, &[0x0f, 0x5a], XMM15, XMM15),
            FloatOp::Narrow => prefixed(code, 0xf2, 4, &[0x0f, 0x5a], XMM15, XMM15),
            FloatOp::FromInteger => prefixed(code, 0xf2, 8, &[0x0f, 0x2a], XMM15, from),
            FloatOp::Truncate => prefixed(code, 0xf2, 8, &[0x0f, 0x2c], to, XMM15),
        }
        if !matches!(float_op, FloatOp::Truncate) {
            prefixed(code, 0x66, 8, FROM_VECTOR, XMM15, to);
        }
        if must_keep_vectors {
            op(code, 4, &[0x0f, 0x10], XMM15, Memory(RSP, 0));
            move_stack(code, 16);
        }
    }

    fn compare(code: &mut Code, left: u16, right: Source) {
        arithmetic(code, 8, COMPARISON, Register(encoding(left)), right);
    }

    fn compare_memory(code: &mut Code, left: Address, right: Source) {
        arithmetic(code, left.scalar.bytes(), COMPARISON, place_at(left), right);
    }

    fn read_flags(code: &mut Code, to: u16, condition: Condition) {
        let register = encoding(to);
        code.put(&[0x40 | register >> 3, 0x0f, 0x90 | code_of(condition), 0xc0 | register & 7]);
        Self::extend(code, to, to, Scalar::U8);
    }

    fn fail_unless(code: &mut Code, condition: Condition, failure: Target) {
        branch_if(code, code_of(condition) ^ 1, failure);
    }

    fn fail_on_overflow(code: &mut Code, failure: Target) {
        branch_if(code, OVERFLOW, failure);
    }

    fn skip(code: &mut Code, when: Option<(Condition, bool)>) -> usize {
        match when {
            Some((condition, holds)) => {
                code.put(&[0x0f, 0x80 | (code_of(condition) ^ u8::from(!holds))])
            }
            None => code.put(&[0xe9]),
        }
        code.put(&[0; 4]);
        code.bytes.len()
    }

    fn arrive(code: &mut Code, branch: usize) {
        let distance = (code.bytes.len() - branch) as u32;
        code.bytes[branch - 4..branch].copy_from_slice(&distance.to_le_bytes());
    }

    fn call_leaf(code: &mut Code, caller: usize, target: usize, [first, second]: [u16; 2]) {
        let scratch = Self::TEMPORARIES[0];
        [scratch, second, first].into_iter().for_each(|register| Self::push(code, register));
        set(code, R11, target as u64);
        Self::push(code, scratch);
        set(code, R11, caller as u64);
        code.put(Self::TAIL);
        move_stack(code, 24);
        Self::pop(code, scratch);
    }

    fn count(code: &mut Code, counter: usize) {
        const INCREMENT: &[u8] = &[0x48, 0xff, 0x05];
        relative(code, INCREMENT, counter);
    }
}
