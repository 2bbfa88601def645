//! The lookup in a [`Table`](crate::Table).

use super::instructions::Place::{Indexed, Memory, Register};
use super::instructions::*;
use crate::encode::{Code, Exits, Target};
use crate::front::Load;
use crate::table::{MULTIPLIER_32, MULTIPLIER_64, SLOT_BYTES};
use crate::{Case, Field, Operands, Outcome, Probe, Subject};

pub(super) fn probe(
    code: &mut Code,
    probe: &Probe<'_>,
    operands: &Operands,
    leave: impl Fn(&mut Code),
) {
    let form = probe.form;
    let subject = form.guards.last().expect("a form has a key").subject;
    let (key, bytes) = (place_of(subject, operands), operands.bytes_of(subject));
    let temporary = operands.spare.map_or_else(|| borrowable(form, subject, operands), encoding);
    let stack_op = |code: &mut Code, opcode: u8| {
        if operands.spare.is_none() {
            code.put(&[0x40 | temporary >> 3, opcode | temporary & 7]);
        }
    };
    let (push, pop) = (0x50, 0x58);
    let header = Memory(R11, 0);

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
    op(code, 8, LOAD, R11, header);
    op(code, 8, MULTIPLY, temporary, header);
    shift_right_32(code, temporary);
    op_immediate(code, 4, 0x83, 4, Register(temporary), &[(SLOT_BYTES as u8).wrapping_neg()]);
    op(code, 8, ADD, R11, Register(temporary));
    op(code, bytes, LOAD, temporary, key);

    // A key of all ones would match an empty slot.
    let is_no_key = (bytes == 8).then(|| {
        op_immediate(code, 8, 0x83, 7, Register(temporary), &[0xff]);
        branch_ahead(code, EQUAL)
    });
    // A hit in the first slot takes no branch. `r11` is one slot behind the one being tried.
    let word = |index: i32| Memory(R11, SLOT_BYTES as i32 + 8 * index);
    let try_slot = code.bytes.len();
    op(code, 8, COMPARE, temporary, word(0));
    let is_other_key = branch_ahead(code, NOT_EQUAL);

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
    leave(code);

    land_here(code, is_other_key);
    op_immediate(code, 8, 0x83, 0, Register(R11), &[SLOT_BYTES as u8]);
    op_immediate(code, 8, 0x83, 7, header, &[0xff]);
    let back = i8::try_from(try_slot as isize - code.bytes.len() as isize - 2)
        .expect("an action is short");
    code.put(&[0x70 | NOT_EQUAL, back as u8]);
    is_no_key.into_iter().for_each(|branch| land_here(code, branch));
    stack_op(code, pop);
}

pub(super) fn probe_front(code: &mut Code, front: usize, load: &Load, exits: Exits<'_>) {
    const LOAD_BYTE: &[u8] = &[0x8a];
    const XOR_BYTE: &[u8] = &[0x32];
    /// `mov r11, [8 * r11]`
    const LOAD_WORD_NUMBER: &[u8] = &[0x4e, 0x8b, 0x1c, 0xdd, 0, 0, 0, 0];
    const SHIFT_RIGHT_SIGNED: u8 = 7;
    let (Load { key: (argument, offset), field }, operands) = (*load, exits.operands);
    let key = |byte: i32| Memory(general(operands, argument), offset + byte);

    // Either form of this is long enough to be the gate.
    set(code, R11, front as u64 / 8);
    op(code, 1, LOAD_BYTE, R11, key(0));
    op(code, 1, XOR_BYTE, R11, key(1));
    code.put(LOAD_WORD_NUMBER);
    op(code, 4, COMPARE, R11, key(0));
    branch_if(code, NOT_EQUAL, Target::Address(exits.otherwise));

    let Some(result) = operands.result else { return };
    op_immediate(code, 8, 0xc1, SHIFT_RIGHT_SIGNED, Register(R11), &[32]);
    let object = general(operands, field.argument);
    let Some(through) = field.through else {
        return transfer(code, result, Indexed(object, 0, R11, 0), false);
    };
    op(code, 8, ADD, R11, Memory(object, through));
    transfer(code, result, Memory(R11, 0), false);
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
