//! x86-64. `r11` and the flags are scratch, and there is no red zone at a site.

mod fan_in;
mod instructions;
mod machine;
mod probe;

use instructions::Place::{Memory, Register};
use instructions::*;

use super::{Code, Exits, Isa, Target};
use crate::front::Load;
use crate::program::mask_of;
use crate::{Case, Guard, Operands, Outcome, Probe, Subject};

pub(crate) struct X86_64;

const TWO_BYTE_OPCODE: u8 = 0x0f;
const SHORT_BRANCH: usize = 2;
const LONG_BRANCH_IF: usize = 6;
const LONGEST_NOP: usize = 15;
/// Past two NOPs, a jump is cheaper.
const LONGEST_SLIDE: usize = 2 * LONGEST_NOP;

/// Whether the guard is one comparison with an immediate.
fn is_plain(guard: &Guard, bytes: u8) -> bool {
    bytes >= 4
        && guard.mask & mask_of(bytes) == mask_of(bytes)
        && immediate(guard.value, bytes).is_some()
}

/// The comparison for a plain guard.
fn compare(code: &mut Code, guard: &Guard, operands: &Operands) {
    let (place, bytes) = (place_of(guard.subject, operands), operands.bytes_of(guard.subject));
    let is_gate = code.bytes.is_empty() && !code.movable;
    match i8::try_from(guard.value as i32) {
        Ok(small) if !is_gate => op_immediate(code, bytes, 0x83, 7, place, &[small as u8]),
        _ => op_immediate(code, bytes, 0x81, 7, place, &guard.value.to_le_bytes()[..4]),
    }
}

fn choose_callee(code: &mut Code, target: usize) {
    if !code.movable && code.distance_to(target).unsigned_abs() < X86_64::REACH as u64 {
        relative(code, &[0x4c, 0x8d, 0x1d], target);
    } else {
        set(code, R11, target as u64);
    }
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
    const HAS_ROUTINES: bool = true;

    fn is_general(register: u16) -> bool {
        register < 16
    }

    fn gate_padding(address: usize) -> usize {
        if address % 8 + Self::BRANCH <= 8 { 0 } else { 8 - address % 8 }
    }

    /// Prefixes that mean nothing, which cost less than a NOP.
    fn pad_gate(code: &mut Code, len: usize) {
        code.put(&[NULL_PREFIX; 4][..len]);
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
            // With the padding's prefixes, it would be longer than any instruction may be.
            Some(Guard { subject: Subject::Word(_, ..-128 | 128.., _), .. }) => false,
            Some(guard) => is_plain(guard, operands.bytes_of(guard.subject)),
            None => {
                matches!(case.outcome, Outcome::Call(_))
                    && case.steps.is_none()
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
            compare(code, guard, operands);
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
            (Outcome::Call(target), _) => choose_callee(code, target),
            _ => {}
        }
    }

    fn fan_in(code: &mut Code, cases: &[&Case], exits: Exits<'_>, failure: Target) -> bool {
        fan_in::emit(code, cases, exits, failure).is_some()
    }

    fn probe(code: &mut Code, probe: &Probe<'_>, operands: &Operands, leave: impl Fn(&mut Code)) {
        probe::probe(code, probe, operands, leave);
    }

    fn probe_front(code: &mut Code, front: usize, load: &Load, exits: Exits<'_>) -> bool {
        probe::probe_front(code, front, load, exits);
        true
    }

    fn land(code: &mut Code) {
        let here = code.bytes.len();
        while let Some(branch) = code.unlanded.pop() {
            let is_long = code.bytes[branch] == TWO_BYTE_OPCODE;
            if is_long {
                let end = branch + LONG_BRANCH_IF;
                let distance = (here - end) as u32;
                code.bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
            } else if let Ok(distance) = i8::try_from(here - (branch + SHORT_BRANCH)) {
                code.bytes[branch + 1] = distance as u8;
            } else {
                code.long_branches = true;
            }
        }
    }

    fn return_from_routine(code: &mut Code, matched: bool) {
        const SET_ZERO_FLAG: &[u8] = &[0x39, 0xc0]; // cmp eax, eax
        const CLEAR_ZERO_FLAG: &[u8] = &[0x48, 0x85, 0xe4]; // test rsp, rsp
        const RETURN: &[u8] = &[0xc3];
        code.put(if matched { SET_ZERO_FLAG } else { CLEAR_ZERO_FLAG });
        code.put(RETURN);
    }

    fn call_routine(code: &mut Code, routine: usize, failure: usize) {
        Self::branch(code, routine, true);
        branch_if(code, NOT_EQUAL, Target::Address(failure));
    }

    fn run_out(code: &mut Code, tail: usize, call: bool) {
        let destination = if call { tail } else { tail + Self::TAIL.len() };
        let distance = tail.saturating_sub(code.here()) + (destination - tail);
        if distance > LONGEST_SLIDE {
            Self::jump(code, destination);
        } else if call {
            Self::nops(code, distance);
        } else {
            slide_over_tail(code, distance);
        }
    }
}

/// Fills `distance` bytes, of which the tail is the last. A hit then takes no branch: the tail's
/// bytes become the end of an instruction that changes nothing but the flags.
fn slide_over_tail(code: &mut Code, distance: usize) {
    // Each lacks the last three bytes of its immediate.
    const TEST_EAX: &[u8] = &[0xa9, 0];
    const TEST_RAX: &[u8] = &[0x48, 0xa9, 0];
    match distance {
        ..=5 => code.put(TEST_EAX),
        6 => code.put(TEST_RAX),
        // From seven bytes on, a NOP has a displacement that is long enough.
        _ => {
            let last_nop = distance.min(LONGEST_NOP);
            X86_64::nops(code, distance - last_nop);
            nop(code, last_nop, X86_64::TAIL.len());
        }
    }
}
