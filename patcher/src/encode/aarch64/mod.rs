//! AArch64. `x16`, `x17`, `x30` and the flags are scratch.
//!
//! Arm may run a load before an earlier one, even past a branch that depends on the earlier. So
//! each reader here is ordered by a barrier or by a dependency:
//!
//! | The later read | Comes after | Because of |
//! |---|---|---|
//! | anything that follows a guard on an object's word | that word | a load barrier; see [`order_after_guard`] |
//! | a step's load, or the end of the steps, after a guard | the loads before that guard | a load barrier |
//! | a table's slots | its cell, written last | the slot's address depends on the cell |
//! | a slot's words | its key, written last | the key is loaded with acquire |
//! | a field through a pointer | the pointer | the field's address depends on it |
//! | the code that a jump through data reaches | the word of data | the code was written before a barrier on every thread, and the word after it |

mod machine;

use super::{Code, Isa, Target};
use crate::program::mask_of;
use crate::table::{MULTIPLIER_32, MULTIPLIER_64, SLOT_BYTES};
use crate::{Case, Field, Guard, Operand, Operands, Outcome, Probe, Subject};

pub(crate) struct AArch64;

const X16: u32 = 16;
const X17: u32 = 17;
/// Reserved for offsets that an instruction cannot hold, wherever memory is accessed.
const X30: u32 = 30;
const ZERO: u32 = 31;
const FIRST_VECTOR: u16 = 64;

const NOP: u32 = 0xd503_201f;
const JUMP_X16: u32 = 0xd61f_0200;
const STORE_BARRIER: u32 = 0xd503_3abf;
const LOAD_BARRIER: u32 = 0xd503_39bf;
const IF_EQUAL: u32 = 0x5400_0000;
const IF_NOT_EQUAL: u32 = 0x5400_0001;
const ADD: u32 = 0x8b00_0000;
const AND: u32 = 0x8a00_0000;
const MULTIPLY: u32 = 0x9b00_7c00;
const SUBTRACT_AND_COMPARE: u32 = 0xeb00_0000;
const WIDE: u32 = 1 << 31;

fn put(code: &mut Code, instruction: u32) {
    code.put(&instruction.to_le_bytes());
}

fn op(code: &mut Code, opcode: u32, to: u32, left: u32, right: u32) {
    put(code, opcode | right << 16 | left << 5 | to);
}

fn sized(opcode: u32, bytes: u8) -> u32 {
    if bytes == 8 { opcode } else { opcode & !WIDE }
}

fn shift_right(code: &mut Code, register: u32, bits: u32) {
    op(code, 0xd340_fc00, register, register, bits);
}

fn general(operands: &Operands, index: u8) -> u32 {
    operands.argument(index).register.into()
}

fn scratch(register: u32, bytes: u8) -> Operand {
    Operand { register: register as u16, bytes, is_bit: false }
}

fn set(code: &mut Code, register: u32, value: u64) {
    let halves = [0, 1, 2, 3].map(|index| u32::from((value >> (16 * index)) as u16));
    let count = |half| halves.iter().filter(|&&other| other == half).count();
    let (background, opcode) =
        if count(0xffff) > count(0) { (0xffff, 0x9280_0000) } else { (0, 0xd280_0000) };
    let first = halves.iter().position(|&half| half != background).unwrap_or(0);
    put(code, opcode | (first as u32) << 21 | (halves[first] ^ background) << 5 | register);
    for index in (first + 1..4).filter(|&index| halves[index] != background) {
        put(code, 0xf280_0000 | (index as u32) << 21 | halves[index] << 5 | register);
    }
}

fn transfer(code: &mut Code, operand: Operand, base: u32, offset: i32, store: bool) {
    let bytes = i32::from(operand.bytes);
    let vector = u32::from(!AArch64::is_general(operand.register));
    let opcode = bytes.ilog2() << 30 | 0x3800_0000 | vector << 26 | u32::from(!store) << 22;
    let opcode = opcode | base << 5 | u32::from(operand.register % FIRST_VECTOR);
    if offset % bytes == 0 && (0..4096).contains(&(offset / bytes)) {
        put(code, opcode | 1 << 24 | ((offset / bytes) as u32) << 10);
    } else if (-256..256).contains(&offset) {
        put(code, opcode | (offset as u32 & 0x1ff) << 12);
    } else {
        set(code, X30, i64::from(offset) as u64);
        put(code, opcode | 0x0020_6800 | X30 << 16);
    }
}

fn load(code: &mut Code, register: u32, base: u32, offset: i32) {
    transfer(code, scratch(register, 8), base, offset, false);
}

/// The register that holds the address which the field's offset is added to.
fn base_of(code: &mut Code, field: Field, operands: &Operands, temporary: u32) -> u32 {
    let object = general(operands, field.argument);
    let Some(through) = field.through else { return object };
    load(code, temporary, object, through);
    temporary
}

/// The register that holds the subject.
fn fetch(code: &mut Code, subject: Subject, operands: &Operands, temporary: u32) -> u32 {
    match subject {
        Subject::Argument(index) => general(operands, index),
        Subject::Word(index, offset, width) => {
            transfer(
                code,
                scratch(temporary, width as u8),
                general(operands, index),
                offset,
                false,
            );
            temporary
        }
    }
}

fn branch_to_next(code: &mut Code, condition: u32) {
    code.unlanded.push(code.bytes.len());
    put(code, condition);
}

/// Aims the conditional branch at this position at the end of the code.
fn land_branch(code: &mut Code, at: usize) {
    let instructions = (code.bytes.len() - at) as u32 / 4;
    let branch = code.bytes[at..].first_chunk_mut().expect("a branch was put there");
    *branch = (u32::from_le_bytes(*branch) | instructions << 5).to_le_bytes();
}

/// A reader that sees the new shape must also see the field that came with it.
fn order_transition(code: &mut Code, case: &Case) {
    if case.store.is_some() || case.steps.is_some() {
        put(code, STORE_BARRIER);
    }
}

/// The reader's half of [`order_transition`]. An acquiring load would be lighter, but faults on a
/// word that is not aligned.
fn order_after_guard(code: &mut Code, subject: Subject) {
    if let Subject::Word(..) = subject {
        put(code, LOAD_BARRIER);
    }
}

impl Isa for AArch64 {
    const BRANCH: usize = 4;
    const REACH: usize = (1 << 27) - 64;
    const TAIL: &'static [u8] = &0xd63f_0200_u32.to_le_bytes();
    const SKIP_TAIL: usize = 4;
    const JUMP_THROUGH: usize = 12;
    const GUARDS_REACH_STUBS: bool = false;

    fn is_general(register: u16) -> bool {
        register < 31
    }

    fn gate_padding(_: usize) -> usize {
        0
    }

    fn branch(code: &mut Code, target: usize, call: bool) {
        let distance = code.distance_to(target);
        assert!(
            distance % 4 == 0 && (-1 << 27..1 << 27).contains(&distance),
            "it was allocated within reach"
        );
        put(code, 0x1400_0000 | u32::from(call) << 31 | (distance >> 2) as u32 & 0x03ff_ffff);
    }

    fn jump(code: &mut Code, target: usize) {
        Self::branch(code, target, false);
    }

    fn jump_through(code: &mut Code, slot: usize) {
        let pages = (slot >> 12).wrapping_sub(code.here() >> 12) as i64;
        assert!(
            slot.is_multiple_of(8) && (-1 << 20..1 << 20).contains(&pages),
            "it was allocated within reach"
        );
        put(
            code,
            0x9000_0000 | (pages as u32 & 3) << 29 | (pages as u32 >> 2 & 0x7_ffff) << 5 | X16,
        );
        load(code, X16, X16, (slot & 0xfff) as i32);
        put(code, JUMP_X16);
    }

    fn thunk(code: &mut Code, target: usize, data: Option<usize>) {
        if let Some(data) = data {
            set(code, X17, data as u64);
        }
        put(code, 0x5800_0000 | 2 << 5 | X16);
        put(code, JUMP_X16);
        code.put(&target.to_le_bytes());
    }

    fn nops(code: &mut Code, len: usize) {
        (0..len / 4).for_each(|_| put(code, NOP));
    }

    fn nop_len(bytes: &[u8]) -> Option<usize> {
        bytes.starts_with(&NOP.to_le_bytes()).then_some(4)
    }

    fn patchpoint_call(bytes: &[u8]) -> Option<(usize, usize)> {
        let (words, _) = bytes.get(..16)?.as_chunks::<4>();
        let mut target = 0;
        for (word, opcode) in words.iter().zip([0xd2c0_0010, 0xf2a0_0010, 0xf280_0010]) {
            let word = u32::from_le_bytes(*word);
            if word & !(0xffff << 5) != opcode {
                return None;
            }
            target = target << 16 | (word >> 5 & 0xffff) as usize;
        }
        (words[3] == Self::TAIL).then_some((target, 16))
    }

    /// Arm allows only a few instructions, `B` and `NOP` among them, to change under a running core.
    fn open_gate(code: &mut Code, _: Option<&Case>, _: &Operands) {
        put(code, NOP);
    }

    fn guard(code: &mut Code, guard: &Guard, operands: &Operands, _: Target) {
        let mask = operands.mask_of(guard);
        let bytes = if mask >> 32 == 0 { 4 } else { 8 };
        let mut subject = fetch(code, guard.subject, operands, X16);
        if mask != mask_of(bytes) {
            set(code, X17, mask);
            op(code, AND, X16, subject, X17);
            subject = X16;
        }
        if guard.value < 4096 {
            op(code, sized(0xf100_0000, bytes) | (guard.value as u32) << 10, ZERO, subject, 0);
        } else {
            set(code, X17, guard.value);
            op(code, sized(SUBTRACT_AND_COMPARE, bytes), ZERO, subject, X17);
        }
        branch_to_next(code, IF_NOT_EQUAL);
        order_after_guard(code, guard.subject);
    }

    fn act(code: &mut Code, case: &Case, operands: &Operands) {
        if let Some(store) = case.store {
            let base = base_of(code, store.field, operands, X16);
            transfer(code, operands.argument(store.value), base, store.field.offset, true);
        }
        if let Some(transition) = case.transition {
            set(code, X16, transition.value);
            order_transition(code, case);
            let object = general(operands, transition.argument);
            transfer(code, scratch(X16, transition.width as u8), object, transition.offset, true);
        }
        match (case.outcome, operands.result) {
            (Outcome::Load(field), Some(result)) => {
                let base = base_of(code, field, operands, X16);
                transfer(code, result, base, field.offset, false);
            }
            (Outcome::Constant(bits), Some(result)) if Self::is_general(result.register) => {
                set(code, result.register.into(), bits);
            }
            (Outcome::Constant(bits), Some(result)) => {
                set(code, X16, bits);
                op(code, 0x9e67_0000, (result.register - FIRST_VECTOR).into(), X16, 0);
            }
            (Outcome::Call(target), _) => set(code, X16, target as u64),
            _ => {}
        }
    }

    fn probe(code: &mut Code, probe: &Probe<'_>, operands: &Operands, leave: impl Fn(&mut Code)) {
        let form = probe.form;
        let subject = form.guards.last().expect("a form has a key").subject;
        let bytes = operands.bytes_of(subject);

        let key = fetch(code, subject, operands, X17);
        set(code, X16, if bytes == 4 { MULTIPLIER_32.into() } else { MULTIPLIER_64 });
        op(code, sized(MULTIPLY, bytes), X17, key, X16);
        if bytes == 8 {
            shift_right(code, X17, 32);
        }
        set(code, X16, probe.table.cell() as u64);
        load(code, X16, X16, 0);
        load(code, X30, X16, 0);
        op(code, MULTIPLY, X17, X17, X30);
        shift_right(code, X17, 32 + SLOT_BYTES.ilog2());
        op(code, ADD | SLOT_BYTES.ilog2() << 10, X16, X16, X17);
        let key = fetch(code, subject, operands, X17);

        let next_slot = code.bytes.len();
        op(code, 0x9100_0000 | (SLOT_BYTES as u32) << 10, X16, X16, 0);
        let (load_acquire, compare_with_minus_one) = (0xc8df_fc00, 0xb100_0400);
        op(code, load_acquire, X30, X16, 0);
        op(code, compare_with_minus_one, ZERO, X30, 0);
        branch_to_next(code, IF_EQUAL);
        op(code, sized(SUBTRACT_AND_COMPARE, bytes), ZERO, X30, key);
        let back = next_slot.wrapping_sub(code.bytes.len()) as u32;
        put(code, IF_NOT_EQUAL | (back >> 2 & 0x7_ffff) << 5);
        order_after_guard(code, subject);

        let locate = |code: &mut Code, field: Field, offset_at: i32| {
            let base = base_of(code, field, operands, X17);
            load(code, X30, X16, offset_at);
            op(code, ADD, X17, base, X30);
        };
        if let Some(store) = form.store {
            locate(code, store.field, 8);
            transfer(code, operands.argument(store.value), X17, 0, true);
        }
        if let Some(transition) = form.transition {
            load(code, X17, X16, 16);
            order_transition(code, form);
            let object = general(operands, transition.argument);
            transfer(code, scratch(X17, transition.width as u8), object, transition.offset, true);
        }
        match (form.outcome, operands.result) {
            (Outcome::Load(field), Some(result)) => {
                locate(code, field, 24);
                transfer(code, result, X17, 0, false);
            }
            (Outcome::Constant(_), Some(result)) => transfer(code, result, X16, 24, false),
            (Outcome::Call(_), _) => load(code, X16, X16, 24),
            _ => {}
        }
        leave(code);
    }

    fn land(code: &mut Code) {
        std::mem::take(&mut code.unlanded).into_iter().for_each(|at| land_branch(code, at));
    }

    fn run_out(code: &mut Code, tail: usize, call: bool) {
        if !call {
            Self::jump(code, tail + Self::TAIL.len());
        } else if code.here() != tail {
            Self::jump(code, tail);
        }
    }
}
