//! What cases mean, written from their documentation and with no regard to instructions.

use super::machine::{Effect, Interpreted, Machine};
use crate::program::mask_of;
use crate::{Case, Field, Guard, Operands, Outcome, Subject};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Done(Option<u64>),
    Call(usize),
}

fn argument(machine: &Machine, operands: &Operands, index: u8) -> u64 {
    let operand = operands.argument(index);
    machine.register(operand.register) & mask_of(operand.bytes)
}

pub(super) fn address(machine: &Machine, operands: &Operands, index: u8, offset: i32) -> u64 {
    argument(machine, operands, index).wrapping_add_signed(offset.into())
}

fn locate(machine: &mut Machine, operands: &Operands, field: Field) -> u64 {
    let base = match field.through {
        Some(offset) => machine.load(address(machine, operands, field.argument, offset), 8),
        None => argument(machine, operands, field.argument),
    };
    base.wrapping_add_signed(field.offset.into())
}

pub(super) fn subject(machine: &mut Machine, operands: &Operands, subject: Subject) -> u64 {
    match subject {
        Subject::Argument(index) if operands.argument(index).is_bit => {
            argument(machine, operands, index) & 1
        }
        Subject::Argument(index) => argument(machine, operands, index),
        Subject::Word(index, offset, width) => {
            machine.load(address(machine, operands, index, offset), width as u8)
        }
    }
}

/// Does what the first case that matches says, if one does.
pub(super) fn run<'a, I: Interpreted>(
    machine: &mut Machine,
    operands: &Operands,
    cases: impl IntoIterator<Item = &'a Case>,
) -> Option<Ending> {
    let mut holds = |it: &Guard| subject(machine, operands, it.subject) & it.mask == it.value;
    let case = cases.into_iter().find(|case| case.guards.iter().all(&mut holds))?;
    for guard in case.guards.iter().filter(|_| I::NEEDS_FENCES) {
        if let Subject::Word(index, offset, _) = guard.subject {
            machine.fenced_reads.insert(address(machine, operands, index, offset));
        }
    }
    if let Some(store) = case.store {
        let to = locate(machine, operands, store.field);
        let value = argument(machine, operands, store.value);
        machine.store(to, operands.argument(store.value).bytes, value);
    }
    if let Some(transition) = case.transition {
        if case.store.is_some() && I::NEEDS_FENCES {
            machine.effects.push(Effect::Fence);
        }
        let to = address(machine, operands, transition.argument, transition.offset);
        machine.store(to, transition.width as u8, transition.value);
    }
    let bytes = operands.result.map_or(8, |result| result.bytes);
    Some(match case.outcome {
        Outcome::Nothing => Ending::Done(None),
        Outcome::Constant(bits) => Ending::Done(Some(bits & mask_of(bytes))),
        Outcome::Load(field) => {
            let from = locate(machine, operands, field);
            Ending::Done(Some(machine.load(from, bytes)))
        }
        Outcome::Call(target) => Ending::Call(target),
    })
}
