//! Finds the references that may point somewhere other than at their object.

use rustc_hash::FxHashSet;

use super::spread;
use crate::ir::{Function, Instruction, Opcode, Value};
use crate::values::is_reference;

/// Whether a pointer among its operands may be in its result, moved or not.
pub(crate) fn carries_pointer(instruction: Instruction<'_>) -> bool {
    use Opcode::*;
    matches!(
        instruction.opcode(),
        LLVMPHI
            | LLVMSelect
            | LLVMFreeze
            | LLVMBitCast
            | LLVMGetElementPtr
            | LLVMInsertElement
            | LLVMExtractElement
            | LLVMShuffleVector
            | LLVMInsertValue
    )
}

/// Whether this adds an offset to a reference.
pub(crate) fn moves_reference(instruction: Instruction<'_>) -> bool {
    instruction.opcode() == Opcode::LLVMGetElementPtr
        && is_reference(instruction.ty())
        && !instruction.operands().skip(1).all(Value::is_null)
}

/// The results of the instructions that `is_source` accepts, and all that may carry them.
pub(crate) fn pointers_from<'m>(
    function: Function<'m>,
    is_source: impl Fn(Instruction<'m>) -> bool,
) -> FxHashSet<Value<'m>> {
    let sources = function.instructions().filter(|&instruction| is_source(instruction));
    spread(sources.map(Instruction::value), carries_pointer)
}

/// The pointers that follow a base when it moves.
pub(crate) fn derived_pointers<'m>(function: Function<'m>) -> FxHashSet<Value<'m>> {
    // The collector ignores constants, and so whatever is derived from one.
    pointers_from(function, |each| moves_reference(each) && !each.operand(0).is_constant())
}
