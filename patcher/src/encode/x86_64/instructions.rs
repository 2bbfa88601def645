//! Single instructions, each in its shortest form.

use crate::encode::{Code, Target};
use crate::{Field, Operand, Operands, Subject};

pub(super) const R11: u8 = 11;
const FIRST_XMM: u16 = 17;
/// A `cs` override, which means nothing in 64-bit code.
pub(super) const NULL_PREFIX: u8 = 0x2e;
pub(super) const EQUAL: u8 = 4;
pub(super) const NOT_EQUAL: u8 = 5;

pub(super) const ADD: &[u8] = &[0x03];
pub(super) const XOR: &[u8] = &[0x33];
pub(super) const COMPARE: &[u8] = &[0x3b];
pub(super) const LOAD: &[u8] = &[0x8b];
pub(super) const LOAD_ADDRESS: &[u8] = &[0x8d];
pub(super) const MULTIPLY: &[u8] = &[0x0f, 0xaf];

/// The register-or-memory operand of an instruction.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(u8),
    Memory(u8, i32),
    /// Also an index, and how far it is shifted.
    Indexed(u8, i32, u8, u8),
}
use Place::{Indexed, Memory, Register};

/// The number that instructions use for a DWARF register.
pub(super) fn encoding(register: u16) -> u8 {
    match register {
        0..8 => [0, 2, 1, 3, 6, 7, 5, 4][usize::from(register)],
        8..16 => register as u8,
        _ => (register - FIRST_XMM) as u8,
    }
}

pub(super) fn general(operands: &Operands, index: u8) -> u8 {
    encoding(operands.argument(index).register)
}

pub(super) fn place_of(subject: Subject, operands: &Operands) -> Place {
    match subject {
        Subject::Argument(index) => Register(general(operands, index)),
        Subject::Word(index, offset, _) => Memory(general(operands, index), offset),
    }
}

/// An instruction on operands of `bytes` bytes.
#[inline]
pub(super) fn op(code: &mut Code, bytes: u8, opcode: &[u8], register: u8, place: Place) {
    let (Register(base) | Memory(base, _) | Indexed(base, ..)) = place;
    let index = if let Indexed(_, _, index, _) = place { index } else { 0 };
    if bytes == 2 {
        code.put(&[0x66]);
    }
    let rex = u8::from(bytes == 8) << 3 | register >> 3 << 2 | index >> 3 << 1 | base >> 3;
    // Without a prefix, byte registers 4 to 7 would be `ah` to `bh`.
    if rex != 0 || bytes == 1 && register >= 4 {
        code.put(&[0x40 | rex]);
    }
    code.put(opcode);
    let modrm = (register & 7) << 3 | base & 7;
    let (Memory(_, offset) | Indexed(_, offset, ..)) = place else {
        return code.put(&[0xc0 | modrm]);
    };
    let (mode, offset_len) = match offset {
        0 if base & 7 != 5 => (0x00, 0),
        -128..=127 => (0x40, 1),
        _ => (0x80, 4),
    };
    match place {
        Indexed(.., shift) => {
            code.put(&[mode | modrm & !7 | 4, shift << 6 | (index & 7) << 3 | base & 7])
        }
        _ if base & 7 == 4 => code.put(&[mode | modrm, 0x24]),
        _ => code.put(&[mode | modrm]),
    }
    code.put(&offset.to_le_bytes()[..offset_len]);
}

pub(super) fn op_immediate(
    code: &mut Code,
    bytes: u8,
    opcode: u8,
    extension: u8,
    place: Place,
    immediate: &[u8],
) {
    op(code, bytes, &[opcode], extension, place);
    code.put(immediate);
}

/// `value` as the sign-extended immediate of an operation on `bytes` bytes.
pub(super) fn immediate(value: u64, bytes: u8) -> Option<i32> {
    if bytes == 8 { i32::try_from(value as i64).ok() } else { Some(value as i32) }
}

pub(super) fn set(code: &mut Code, register: u8, value: u64) {
    match u32::try_from(value) {
        Ok(narrow) => {
            if register >= 8 {
                code.put(&[0x41]);
            }
            code.put(&[0xb8 | register & 7]);
            code.put(&narrow.to_le_bytes());
        }
        Err(_) => {
            code.put(&[0x48 | register >> 3, 0xb8 | register & 7]);
            code.put(&value.to_le_bytes());
        }
    }
}

pub(super) fn shift_right_32(code: &mut Code, register: u8) {
    op_immediate(code, 8, 0xc1, 5, Register(register), &[32]);
}

pub(super) fn transfer(code: &mut Code, operand: Operand, place: Place, store: bool) {
    let register = encoding(operand.register);
    match (operand.register < 16, operand.bytes, store) {
        (false, bytes, _) => {
            code.put(&[if bytes == 8 { 0xf2 } else { 0xf3 }]);
            op(code, 4, &[0x0f, 0x10 | u8::from(store)], register, place);
        }
        (true, 1, true) => op(code, 1, &[0x88], register, place),
        (true, bytes, true) => op(code, bytes, &[0x89], register, place),
        (true, bytes @ (1 | 2), false) => op(code, 4, &[0x0f, 0xb5 + bytes], register, place),
        (true, bytes, false) => op(code, bytes, LOAD, register, place),
    }
}

pub(super) fn locate(code: &mut Code, field: Field, operands: &Operands) -> Place {
    let object = general(operands, field.argument);
    let Some(through) = field.through else { return Memory(object, field.offset) };
    op(code, 8, LOAD, R11, Memory(object, through));
    Memory(R11, field.offset)
}

pub(super) fn relative(code: &mut Code, opcode: &[u8], target: usize) {
    code.put(opcode);
    let distance =
        i32::try_from(code.distance_to(target) - 4).expect("it was allocated within reach");
    code.put(&distance.to_le_bytes());
}

pub(super) fn short_distance(code: &Code, target: usize) -> Option<u8> {
    i8::try_from(code.distance_to(target) - 2)
        .ok()
        .filter(|_| !code.movable)
        .map(|short| short as u8)
}

pub(super) fn branch_if(code: &mut Code, condition: u8, target: Target) {
    match target {
        Target::Address(address) => match short_distance(code, address) {
            Some(distance) => code.put(&[0x70 | condition, distance]),
            None => relative(code, &[0x0f, 0x80 | condition], address),
        },
        Target::Next => {
            code.unlanded.push(code.bytes.len());
            if code.long_branches {
                code.put(&[0x0f, 0x80 | condition, 0, 0, 0, 0]);
            } else {
                code.put(&[0x70 | condition, 0]);
            }
        }
    }
}

/// A short branch to where [`land_here`] is given the result.
pub(super) fn branch_ahead(code: &mut Code, condition: u8) -> usize {
    code.put(&[0x70 | condition, 0]);
    code.bytes.len()
}

pub(super) fn land_here(code: &mut Code, branch: usize) {
    let distance = i8::try_from(code.bytes.len() - branch).expect("what it passes is short");
    code.bytes[branch - 1] = distance as u8;
}
