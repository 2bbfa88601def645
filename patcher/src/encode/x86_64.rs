//! x86-64. `r11` and the flags are scratch, and there is no red zone at a site.

use super::{Code, Isa, Target};
use crate::program::mask_of;
use crate::table::{MULTIPLIER_32, MULTIPLIER_64, SLOT_BYTES};
use crate::{Case, Field, Guard, Operand, Operands, Outcome, Probe, Subject};

pub(crate) struct X86_64;

const R11: u8 = 11;
const FIRST_XMM: u16 = 17;
const NOT_EQUAL: u8 = 5;
const LONGEST_NOP: usize = 15;
/// Past two NOPs, a jump is cheaper.
const LONGEST_SLIDE: usize = 2 * LONGEST_NOP;

const ADD: &[u8] = &[0x03];
const XOR: &[u8] = &[0x33];
const COMPARE: &[u8] = &[0x3b];
const LOAD: &[u8] = &[0x8b];
const MULTIPLY: &[u8] = &[0x0f, 0xaf];

/// The register-or-memory operand of an instruction.
#[derive(Clone, Copy)]
enum Place {
    Register(u8),
    Memory(u8, i32),
}
use Place::{Memory, Register};

/// The number that instructions use for a DWARF register.
fn encoding(register: u16) -> u8 {
    match register {
        0..8 => [0, 2, 1, 3, 6, 7, 5, 4][usize::from(register)],
        8..16 => register as u8,
        _ => (register - FIRST_XMM) as u8,
    }
}

fn general(operands: &Operands, index: u8) -> u8 {
    encoding(operands.argument(index).register)
}

fn place_of(subject: Subject, operands: &Operands) -> Place {
    match subject {
        Subject::Argument(index) => Register(general(operands, index)),
        Subject::Word(index, offset, _) => Memory(general(operands, index), offset),
    }
}

/// An instruction on operands of `bytes` bytes.
#[inline]
fn op(code: &mut Code, bytes: u8, opcode: &[u8], register: u8, place: Place) {
    let (Register(base) | Memory(base, _)) = place;
    if bytes == 2 {
        code.put(&[0x66]);
    }
    let rex = u8::from(bytes == 8) << 3 | register >> 3 << 2 | base >> 3;
    // Without a prefix, byte registers 4 to 7 would be `ah` to `bh`.
    if rex != 0 || bytes == 1 && register >= 4 {
        code.put(&[0x40 | rex]);
    }
    code.put(opcode);
    let modrm = (register & 7) << 3 | base & 7;
    let Memory(_, offset) = place else { return code.put(&[0xc0 | modrm]) };
    let (mode, offset_len) = match offset {
        0 if base & 7 != 5 => (0x00, 0),
        -128..=127 => (0x40, 1),
        _ => (0x80, 4),
    };
    code.put(&[mode | modrm]);
    if base & 7 == 4 {
        code.put(&[0x24]);
    }
    code.put(&offset.to_le_bytes()[..offset_len]);
}

fn op_immediate(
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
fn immediate(value: u64, bytes: u8) -> Option<i32> {
    if bytes == 8 { i32::try_from(value as i64).ok() } else { Some(value as i32) }
}

fn set(code: &mut Code, register: u8, value: u64) {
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

fn shift_right_32(code: &mut Code, register: u8) {
    op_immediate(code, 8, 0xc1, 5, Register(register), &[32]);
}

fn transfer(code: &mut Code, operand: Operand, place: Place, store: bool) {
    let register = encoding(operand.register);
    match (X86_64::is_general(operand.register), operand.bytes, store) {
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

fn locate(code: &mut Code, field: Field, operands: &Operands) -> Place {
    let object = general(operands, field.argument);
    let Some(through) = field.through else { return Memory(object, field.offset) };
    op(code, 8, LOAD, R11, Memory(object, through));
    Memory(R11, field.offset)
}

fn relative(code: &mut Code, opcode: &[u8], target: usize) {
    code.put(opcode);
    let distance =
        i32::try_from(code.distance_to(target) - 4).expect("it was allocated within reach");
    code.put(&distance.to_le_bytes());
}

fn short_distance(code: &Code, target: usize) -> Option<u8> {
    i8::try_from(code.distance_to(target) - 2)
        .ok()
        .filter(|_| !code.movable)
        .map(|short| short as u8)
}

fn branch_if(code: &mut Code, condition: u8, target: Target) {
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

/// Whether the guard is one comparison with an immediate.
fn is_plain(guard: &Guard, bytes: u8) -> bool {
    bytes >= 4
        && guard.mask & mask_of(bytes) == mask_of(bytes)
        && immediate(guard.value, bytes).is_some()
}

/// One NOP of `len` bytes, of which the last `omitted` are left for whatever is already there.
fn nop(code: &mut Code, len: usize, omitted: usize) {
    const FORMS: [&[u8]; 8] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    let form = FORMS[len.min(8) - 1];
    code.put(&[0x66; 7][..len - form.len()]);
    code.put(&form[..form.len() - omitted]);
}

impl Isa for X86_64 {
    const BRANCH: usize = 5;
    const REACH: usize = (1 << 31) - 64;
    const TAIL: &'static [u8] = &[0x41, 0xff, 0xd3];
    const SKIP_TAIL: usize = 2;
    const JUMP_THROUGH: usize = 6;
    const GUARDS_REACH_STUBS: bool = true;

    fn is_general(register: u16) -> bool {
        register < 16
    }

    fn gate_padding(address: usize) -> usize {
        if address % 8 + Self::BRANCH <= 8 { 0 } else { 8 - address % 8 }
    }

    fn branch(code: &mut Code, target: usize, call: bool) {
        relative(code, &[if call { 0xe8 } else { 0xe9 }], target);
    }

    fn jump(code: &mut Code, target: usize) {
        match short_distance(code, target) {
            Some(distance) => code.put(&[0xeb, distance]),
            None => Self::branch(code, target, false),
        }
    }

    fn jump_through(code: &mut Code, slot: usize) {
        relative(code, &[0xff, 0x25], slot);
    }

    fn thunk(code: &mut Code, target: usize, data: Option<usize>) {
        if let Some(data) = data {
            set(code, R11, data as u64);
        }
        Self::jump_through(code, code.here() + Self::JUMP_THROUGH);
        code.put(&target.to_le_bytes());
    }

    fn nops(code: &mut Code, mut len: usize) {
        while len > 0 {
            let one = len.min(LONGEST_NOP);
            nop(code, one, 0);
            len -= one;
        }
    }

    fn nop_len(bytes: &[u8]) -> Option<usize> {
        let prefixes =
            bytes.iter().take(LONGEST_NOP).take_while(|byte| matches!(byte, 0x66 | 0x2e)).count();
        let len = prefixes
            + match bytes[prefixes..] {
                [0x90, ..] => 1,
                [0x0f, 0x1f, 0x00, ..] => 3,
                [0x0f, 0x1f, 0x40, ..] => 4,
                [0x0f, 0x1f, 0x44, ..] => 5,
                [0x0f, 0x1f, 0x80, ..] => 7,
                [0x0f, 0x1f, 0x84, ..] => 8,
                _ => return None,
            };
        (len <= bytes.len().min(LONGEST_NOP)).then_some(len)
    }

    fn patchpoint_call(bytes: &[u8]) -> Option<(usize, usize)> {
        let (target, rest) = bytes.strip_prefix(&[0x49, 0xbb])?.split_first_chunk()?;
        rest.starts_with(Self::TAIL).then(|| (usize::from_le_bytes(*target), 13))
    }

    fn open_gate(code: &mut Code, first: Option<&Case>, operands: &Operands) {
        // A thread is never between the bytes of one instruction, so any of five or more will do.
        let starts_long = first.is_some_and(|case| match case.guards.first() {
            Some(guard) => is_plain(guard, operands.bytes_of(guard.subject)),
            None => {
                matches!(case.outcome, Outcome::Call(_))
                    && case.store.is_none()
                    && case.transition.is_none()
            }
        });
        if !starts_long {
            Self::nops(code, Self::BRANCH);
        }
    }

    fn guard(code: &mut Code, guard: &Guard, operands: &Operands, failure: Target) {
        let (place, bytes) = (place_of(guard.subject, operands), operands.bytes_of(guard.subject));
        let mask = operands.mask_of(guard);
        let bytes = bytes.max(4);
        if is_plain(&Guard { mask, ..*guard }, bytes) {
            let is_gate = code.bytes.is_empty() && !code.movable;
            match i8::try_from(guard.value as i32) {
                Ok(small) if !is_gate => op_immediate(code, bytes, 0x83, 7, place, &[small as u8]),
                _ => op_immediate(code, bytes, 0x81, 7, place, &guard.value.to_le_bytes()[..4]),
            }
        } else if let (0, Some(mask)) = (guard.value, immediate(mask, bytes)) {
            op_immediate(code, bytes, 0xf7, 0, place, &mask.to_le_bytes());
        } else if mask == u64::MAX {
            set(code, R11, guard.value);
            op(code, 8, COMPARE, R11, place);
        } else {
            // A wide mask would need a second scratch register, so its halves are tested in turn.
            set(code, R11, guard.value);
            op(code, bytes, XOR, R11, place);
            let (low, high) = (mask as u32, (mask >> 32) as u32);
            if low != 0 {
                op_immediate(code, 4, 0xf7, 0, Register(R11), &low.to_le_bytes());
            }
            if low != 0 && high != 0 {
                branch_if(code, NOT_EQUAL, failure);
            }
            if high != 0 {
                shift_right_32(code, R11);
                op_immediate(code, 4, 0xf7, 0, Register(R11), &high.to_le_bytes());
            }
        }
        branch_if(code, NOT_EQUAL, failure);
    }

    fn act(code: &mut Code, case: &Case, operands: &Operands) {
        if let Some(store) = case.store {
            let place = locate(code, store.field, operands);
            transfer(code, operands.argument(store.value), place, true);
        }
        if let Some(transition) = case.transition {
            let bytes = transition.width as u8;
            let place = Memory(general(operands, transition.argument), transition.offset);
            if let Some(value) = immediate(transition.value, bytes) {
                op_immediate(code, bytes, 0xc7, 0, place, &value.to_le_bytes());
            } else {
                set(code, R11, transition.value);
                op(code, 8, &[0x89], R11, place);
            }
        }
        match (case.outcome, operands.result) {
            (Outcome::Load(field), Some(result)) => {
                let place = locate(code, field, operands);
                transfer(code, result, place, false);
            }
            (Outcome::Constant(bits), Some(result)) if Self::is_general(result.register) => {
                set(code, encoding(result.register), bits);
            }
            (Outcome::Constant(bits), Some(result)) => {
                set(code, R11, bits);
                code.put(&[0x66]);
                op(code, 8, &[0x0f, 0x6e], encoding(result.register), Register(R11));
            }
            (Outcome::Call(target), _) => {
                if !code.movable && code.distance_to(target).unsigned_abs() < Self::REACH as u64 {
                    relative(code, &[0x4c, 0x8d, 0x1d], target);
                } else {
                    set(code, R11, target as u64);
                }
            }
            _ => {}
        }
    }

    fn probe(code: &mut Code, probe: &Probe<'_>, operands: &Operands) {
        let form = probe.form;
        let subject = form.guards.last().expect("a form has a key").subject;
        let (key, bytes) = (place_of(subject, operands), operands.bytes_of(subject));
        let temporary =
            operands.spare.map_or_else(|| borrowable(form, subject, operands), encoding);
        let stack_op = |code: &mut Code, opcode: u8| {
            if operands.spare.is_none() {
                code.put(&[0x40 | temporary >> 3, opcode | temporary & 7]);
            }
        };
        let (push, pop) = (0x50, 0x58);
        let word = |index: i32| Memory(R11, 8 * index);

        stack_op(code, push);
        if bytes == 4 {
            op(code, 4, &[0x69], temporary, key);
            code.put(&MULTIPLIER_32.to_le_bytes());
        } else {
            set(code, temporary, MULTIPLIER_64);
            op(code, 8, MULTIPLY, temporary, key);
            shift_right_32(code, temporary);
        }
        set(code, R11, probe.table.cell() as u64);
        op(code, 8, LOAD, R11, word(0));
        op(code, 8, MULTIPLY, temporary, word(0));
        shift_right_32(code, temporary);
        op_immediate(code, 4, 0x83, 4, Register(temporary), &[(SLOT_BYTES as u8).wrapping_neg()]);
        op(code, 8, ADD, R11, Register(temporary));
        op(code, bytes, LOAD, temporary, key);

        // Emptiness is tested first, so that a key of all ones cannot match an empty slot.
        let next_slot = code.bytes.len();
        op_immediate(code, 8, 0x83, 0, Register(R11), &[SLOT_BYTES as u8]);
        op_immediate(code, 8, 0x83, 7, word(0), &[0xff]);
        if operands.spare.is_none() {
            let skipped = 2 + if code.long_branches { 6 } else { 2 };
            code.put(&[0x70 | NOT_EQUAL, skipped]);
            stack_op(code, pop);
        }
        branch_if(code, NOT_EQUAL ^ 1, Target::Next);
        op(code, 8, COMPARE, temporary, word(0));
        let back = next_slot.wrapping_sub(code.bytes.len() + 2) as u8;
        code.put(&[0x70 | NOT_EQUAL, back]);

        let locate = |code: &mut Code, field: Field, offset: Place| {
            let object = general(operands, field.argument);
            op(code, 8, LOAD, temporary, offset);
            op(
                code,
                8,
                ADD,
                temporary,
                field.through.map_or(Register(object), |at| Memory(object, at)),
            );
            Memory(temporary, 0)
        };
        if let Some(store) = form.store {
            let place = locate(code, store.field, word(1));
            transfer(code, operands.argument(store.value), place, true);
        }
        if let Some(transition) = form.transition {
            op(code, 8, LOAD, temporary, word(2));
            let place = Memory(general(operands, transition.argument), transition.offset);
            op(code, transition.width as u8, &[0x89], temporary, place);
        }
        match (form.outcome, operands.result) {
            (Outcome::Load(field), Some(result)) => {
                let place = locate(code, field, word(3));
                transfer(code, result, place, false);
            }
            (Outcome::Constant(_), Some(result)) => transfer(code, result, word(3), false),
            (Outcome::Call(_), _) => op(code, 8, LOAD, R11, word(3)),
            _ => {}
        }
        stack_op(code, pop);
    }

    fn land(code: &mut Code) {
        let here = code.bytes.len();
        for at in code.unlanded.take() {
            if code.bytes[at] == 0x0f {
                code.bytes[at + 2..at + 6].copy_from_slice(&((here - at - 6) as u32).to_le_bytes());
            } else if let Ok(distance) = i8::try_from(here - at - 2) {
                code.bytes[at + 1] = distance as u8;
            } else {
                code.long_branches = true;
            }
        }
    }

    fn run_out(code: &mut Code, tail: usize, call: bool) {
        let hidden = if call { 0 } else { Self::TAIL.len() };
        let len = tail.saturating_sub(code.here()) + hidden;
        // A hit takes no branch: the tail's bytes become the end of an instruction that does nothing.
        match len {
            _ if len > LONGEST_SLIDE => Self::jump(code, tail + hidden),
            _ if call => Self::nops(code, len),
            ..=5 => code.put(&[0xa9, 0]),
            6 => code.put(&[0x48, 0xa9, 0]),
            _ => {
                let last = len.min(LONGEST_NOP);
                Self::nops(code, len - last);
                nop(code, last, hidden);
            }
        }
    }
}

/// A register that a probe may save on the stack and use, because its form does not need it.
fn borrowable(form: &Case, key: Subject, operands: &Operands) -> u8 {
    let (Subject::Argument(key) | Subject::Word(key, ..)) = key;
    let loaded = if let Outcome::Load(field) = form.outcome { Some(field.argument) } else { None };
    let arguments = [
        Some(key),
        loaded,
        form.store.map(|store| store.field.argument),
        form.store.map(|store| store.value),
        form.transition.map(|transition| transition.argument),
    ];
    let needed = arguments
        .into_iter()
        .flatten()
        .map(|index| operands.argument(index))
        .chain(operands.result);
    let free = |register: &u16| needed.clone().all(|operand| operand.register != *register);
    encoding([0, 1, 2, 4, 5, 8, 9].into_iter().find(free).expect("a form needs at most six"))
}
