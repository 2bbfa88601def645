//! Makes a cast between a reference and its address happen where it is written.
//!
//! To LLVM such a cast is a pure function, so it would merge two of them across a collection, or
//! move one past it. Tags and payloads do not change when an object moves, so casts that plainly
//! deal in those stay visible to the optimiser.

use rustc_hash::FxHashMap;

use super::markers::Markers;
use crate::contract::{self, Class};
use crate::ir::{Block, Builder, Function, Instruction, Key, Module, Opcode, Shape, Value};
use crate::values::is_reference;

/// Objects are aligned to 8 bytes, and lie between the first page and 2^48.
const LOW_TAG_BITS: u32 = 3;
const ADDRESS_BITS: u32 = 48;
const FIRST_ADDRESS: u64 = 4096;
const MOVING_BITS: u64 = (1 << ADDRESS_BITS) - (1 << LOW_TAG_BITS);

pub(crate) fn hide<'m>(function: Function<'m>, markers: &mut Markers<'m>) {
    function.blocks().for_each(unbox_at_once);
    let readings: Vec<_> = function.instructions().filter(|&each| may_give_address(each)).collect();
    let boxings: Vec<_> = function.instructions().filter(|&each| may_take_address(each)).collect();
    for cast in readings {
        let mut users: Vec<_> =
            cast.users().into_iter().filter_map(Value::as_instruction).collect();
        users.retain(|&user| !ignores_moves(user) && !only_shifts_tag(user));
        if users.is_empty() {
            continue;
        }
        let address = markers.cast(&Builder::before(cast), cast.operand(0), cast.ty());
        for user in users {
            user.replace_operand(cast.value(), address);
        }
    }
    for cast in boxings {
        let reference = markers.cast(&Builder::before(cast), cast.operand(0), cast.ty());
        cast.replace_uses_with(reference);
    }
}

/// Unboxing a value that was boxed since the last call just gives back what went in.
fn unbox_at_once(block: Block<'_>) {
    let mut just_boxed = FxHashMap::default();
    for instruction in block.instructions() {
        if instruction.opcode() == Opcode::LLVMIntToPtr && is_reference(instruction.ty()) {
            just_boxed.insert(instruction.value(), instruction.operand(0));
        } else if instruction.as_call().is_some_and(|call| Class::of(call).collects()) {
            just_boxed.clear();
        } else if instruction.is_pointer_to_integer()
            && let Some(&integer) = just_boxed.get(&instruction.operand(0))
        {
            let is_whole = integer.ty() == instruction.ty() && integer.ty() == integer.ty().words();
            // Only unreachable code can box its own result.
            if is_whole && integer != instruction.value() {
                instruction.replace_uses_with(integer);
            }
        }
    }
}

/// Whether this makes a reference of what may be an object's address.
fn may_take_address(cast: Instruction<'_>) -> bool {
    let is_cast = matches!(cast.opcode(), Opcode::LLVMIntToPtr | Opcode::LLVMAddrSpaceCast);
    if !is_cast || !is_reference(cast.ty()) || cast.users().is_empty() {
        return false;
    }
    !is_number(cast.operand(0)) && !cast.has_metadata(contract::PAYLOAD) && !is_only_a_box(*cast)
}

/// Whether an integer is computed in a way that no address is.
fn is_number(mut integer: Value<'_>) -> bool {
    const MAX_TAGGING_STEPS: usize = 4;
    for _ in 0..MAX_TAGGING_STEPS {
        let Some(source) = integer.as_instruction() else { return integer.is_constant() };
        let is_unboxed = |operand: Value<'_>| {
            let cast = operand.as_instruction().filter(|each| each.is_pointer_to_integer());
            cast.is_some_and(|cast| is_reference(cast.operand(0).ty()))
        };
        match source.opcode() {
            Opcode::LLVMBitCast => return source.operand(0).ty().shape() == Shape::Double,
            Opcode::LLVMSExt => return true,
            Opcode::LLVMZExt => {
                return matches!(source.operand(0).ty().shape(), Shape::Integer(..32));
            }
            // A compressed pointer is shifted by the bits of its alignment.
            Opcode::LLVMShl => {
                return matches!(source.operand(1).as_integer(), Some(1 | 2 | 32..));
            }
            Opcode::LLVMAdd | Opcode::LLVMSub if source.operands().all(is_unboxed) => return true,
            Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMOr | Opcode::LLVMXor
                if source.operand(1).as_integer().is_some_and(is_tag) =>
            {
                integer = source.operand(0);
            }
            _ => return false,
        }
    }
    false
}

/// Whether this is an integer that is boxed only to be unboxed again.
fn is_only_a_box(reference: Value<'_>) -> bool {
    let is_boxing = |each: Instruction<'_>| each.opcode() == Opcode::LLVMIntToPtr;
    let is_unboxing =
        |user: Value<'_>| user.as_instruction().is_some_and(|i| i.is_pointer_to_integer());
    reference.as_instruction().is_some_and(is_boxing)
        && reference.users().into_iter().all(is_unboxing)
}

fn may_give_address(cast: Instruction<'_>) -> bool {
    if !cast.is_pointer_to_integer() || !is_reference(cast.operand(0).ty()) {
        return false;
    }
    let reference = cast.operand(0);
    let is_known_number =
        reference.is_constant() || cast.has_metadata(contract::PAYLOAD) || is_only_a_box(reference);
    !is_known_number && !keeps_only_tag(cast)
}

fn keeps_only_tag(instruction: Instruction<'_>) -> bool {
    matches!(instruction.ty().lane().shape(), Shape::Integer(..=LOW_TAG_BITS))
}

/// The constant operand of an instruction that has two.
fn constant_of(instruction: Instruction<'_>) -> Option<u64> {
    instruction.operand(1).as_integer().or_else(|| instruction.operand(0).as_integer())
}

fn is_no_address(number: u64) -> bool {
    !(FIRST_ADDRESS..1 << ADDRESS_BITS).contains(&number)
}

fn is_tag(number: u64) -> bool {
    is_no_address(number) && is_no_address(number.wrapping_neg())
}

/// Whether this user of an address gives the same result wherever the object is.
fn ignores_moves(user: Instruction<'_>) -> bool {
    match user.opcode() {
        Opcode::LLVMAnd => constant_of(user).is_some_and(|mask| mask & MOVING_BITS == 0),
        Opcode::LLVMTrunc => keeps_only_tag(user),
        Opcode::LLVMLShr | Opcode::LLVMAShr => {
            user.operand(1).as_integer().is_some_and(|bits| bits >= ADDRESS_BITS.into())
        }
        Opcode::LLVMICmp => {
            let is_whole = user.operand(0).ty().shape() == Shape::Integer(64);
            is_whole && constant_of(user).is_some_and(is_no_address)
        }
        // Only a payload is worth reading as a number.
        Opcode::LLVMBitCast => user.ty().shape() == Shape::Double,
        _ => false,
    }
}

/// Whether this adds a constant that is no address, for users that all ignore moves.
fn only_shifts_tag(user: Instruction<'_>) -> bool {
    if !matches!(user.opcode(), Opcode::LLVMAdd | Opcode::LLVMSub) {
        return false;
    }
    let mut users = user.users().into_iter().filter_map(Value::as_instruction);
    constant_of(user).is_some_and(is_tag) && users.all(ignores_moves)
}

/// A call that may collect changes addresses, whatever memory it promises to leave alone.
pub(crate) fn forget_purity(module: Module<'_>) {
    for call in module.definitions().flat_map(Function::calls) {
        if !Class::of(call).collects() {
            continue;
        }
        let callee = call.called_function().filter(|callee| callee.intrinsic_id() == 0);
        for promise in [Key::Known("memory"), Key::Known("speculatable")] {
            call.attributes().remove(promise);
            if let Some(callee) = callee {
                callee.attributes().remove(promise);
            }
        }
    }
}
