//! Makes null of `undef` and `poison` wherever the collector or a handler could see them.
//!
//! Left alone, such a value is whatever its register last held, or a marker that looks like an
//! address.

use crate::contract::Class;
use crate::ir::{Builder, Call, Draft, Function, Instruction, Opcode};
use crate::values::{holds_references, is_reference};

pub(crate) fn make_zero<'m>(draft: &'m Draft<'_>, function: Function<'m>) {
    for instruction in function.instructions().collect::<Vec<_>>() {
        for (index, operand) in instruction.operands().enumerate() {
            let defined = operand.defined();
            if defined == operand {
                continue;
            }
            if holds_references(operand.ty()) || instruction.as_call().is_some_and(is_recorded) {
                instruction.set_operand(index, defined);
            }
        }
        if instruction.opcode() == Opcode::LLVMShuffleVector && is_reference(instruction.ty()) {
            define_lanes(draft, instruction);
        }
    }
}

fn is_recorded(call: Call<'_>) -> bool {
    call.has_bundles() || Class::of(call).has_header()
}

fn define_lanes<'m>(draft: &'m Draft<'_>, shuffle: Instruction<'m>) {
    let picks = shuffle.shuffled_lanes();
    if !picks.contains(&None) {
        return;
    }
    let Some(width) = shuffle.operand(0).ty().lanes() else { return };
    let builder = Builder::before(shuffle);
    let lane = |pick: Option<u32>| match pick {
        Some(lane) => builder.extract(shuffle.operand((lane / width) as usize), lane % width),
        None => shuffle.ty().lane().zero(),
    };
    let lanes: Vec<_> = picks.into_iter().map(lane).collect();
    shuffle.replace_uses_with(builder.assemble(shuffle.ty(), &lanes));
    draft.retire(shuffle);
}
