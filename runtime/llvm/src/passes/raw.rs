//! Keeps plain pointers that were cast from references from outliving a collection.
//!
//! Each gets a twin that is a derived reference. Loads and stores go through the twin, and any other
//! user gets a new cast of it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{reachable_blocks, spread};
use crate::ir::{Block, Builder, Draft, Function, Instruction, Opcode, Shape, Type, Value};
use crate::values::{REFERENCE_SPACE, is_reference};

/// Whether this casts a reference to another kind of pointer.
pub(crate) fn is_raw_cast(instruction: Instruction<'_>) -> bool {
    instruction.opcode() == Opcode::LLVMAddrSpaceCast
        && is_reference(instruction.operand(0).ty())
        && !instruction.operand(0).is_constant()
}

/// `cast` turns a reference into a plain pointer, at the builder's position.
pub(crate) fn shorten<'m>(
    draft: &'m Draft<'_>,
    function: Function<'m>,
    mut cast: impl FnMut(&Builder<'m>, Value<'m>, Type<'m>) -> Value<'m>,
) {
    let casts: Vec<_> = function.instructions().filter(|&each| is_raw_cast(each)).collect();
    if casts.is_empty() {
        return;
    }
    let raw = raw_pointers(&casts);
    let instructions: Vec<_> =
        reachable_blocks(function).into_iter().flat_map(Block::instructions).collect();
    let twins = make_twins(draft, &instructions, &raw);
    // A phi must have one value for each block, however many edges come from it.
    let mut edge_casts = FxHashMap::default();
    for &user in instructions.iter().filter(|user| !raw.contains(&user.value())) {
        for (index, pointer) in user.operands().enumerate() {
            let Some(&twin) = twins.get(&pointer) else { continue };
            let fresh = match user.incoming_block(index) {
                Some(from) => *edge_casts
                    .entry((pointer, from))
                    .or_insert_with(|| cast(&Builder::before(from.last()), twin, pointer.ty())),
                None if user.address_operand() == Some(index) => twin,
                None if user.opcode() == Opcode::LLVMAddrSpaceCast && user.ty() == twin.ty() => {
                    user.replace_uses_with(twin);
                    draft.retire(user);
                    continue;
                }
                None => cast(&Builder::before(user), twin, pointer.ty()),
            };
            user.set_operand(index, fresh);
        }
    }
    for pointer in raw.into_iter().filter_map(Value::as_instruction) {
        draft.retire(pointer);
    }
}

/// The pointers that an instruction chooses among or offsets.
fn sources(instruction: Instruction<'_>) -> Vec<Value<'_>> {
    match instruction.opcode() {
        Opcode::LLVMPHI => instruction.operands().collect(),
        Opcode::LLVMSelect => instruction.operands().skip(1).collect(),
        _ => vec![instruction.operand(0)],
    }
}

/// The casts, and the pointers that are computed from nothing else.
fn raw_pointers<'m>(casts: &[Instruction<'m>]) -> FxHashSet<Value<'m>> {
    let can_have_twin = |user: Instruction<'_>| {
        use Opcode::*;
        let is_known = matches!(
            user.opcode(),
            LLVMPHI | LLVMSelect | LLVMFreeze | LLVMBitCast | LLVMGetElementPtr
        );
        is_known && matches!(user.ty().shape(), Shape::Pointer(_))
    };
    let mut raw = spread(casts.iter().map(|cast| cast.value()), can_have_twin);
    let is_foreign =
        |source: Value<'m>| !raw.contains(&source) && !source.is_null() && !source.is_undefined();
    let is_mixed = |pointer: &Instruction<'m>| {
        let comes_from_vector = sources(*pointer).iter().any(|each| each.ty() != pointer.ty());
        !is_raw_cast(*pointer)
            && (comes_from_vector || sources(*pointer).into_iter().any(is_foreign))
    };
    let mixed = raw.iter().filter_map(|pointer| pointer.as_instruction()).filter(is_mixed);
    for pointer in spread(mixed.map(Instruction::value), can_have_twin) {
        raw.remove(&pointer);
    }
    raw
}

fn make_twins<'m>(
    draft: &'m Draft<'_>,
    instructions: &[Instruction<'m>],
    raw: &FxHashSet<Value<'m>>,
) -> FxHashMap<Value<'m>, Value<'m>> {
    let reference = draft.module().pointer_in(REFERENCE_SPACE);
    let mut twins = FxHashMap::default();
    let twin_of = |twins: &FxHashMap<_, _>, pointer: Value<'m>| {
        twins.get(&pointer).copied().unwrap_or(reference.zero())
    };
    let mut phis = Vec::new();
    for &pointer in instructions.iter().filter(|each| raw.contains(&each.value())) {
        let builder = Builder::before(pointer);
        let source = |index| twin_of(&twins, pointer.operand(index));
        let twin = match pointer.opcode() {
            Opcode::LLVMAddrSpaceCast => pointer.operand(0),
            Opcode::LLVMGetElementPtr => builder.same_offset(pointer, source(0)),
            Opcode::LLVMSelect => builder.select(pointer.operand(0), source(1), source(2)),
            Opcode::LLVMFreeze => builder.freeze(source(0)),
            Opcode::LLVMPHI => {
                let twin = builder.phi(reference);
                phis.push((pointer, twin));
                twin.value()
            }
            _ => source(0),
        };
        twins.insert(pointer.value(), twin);
    }
    for (phi, twin) in phis {
        for (pointer, from) in phi.incoming() {
            twin.add_incoming(twin_of(&twins, pointer), from);
        }
    }
    twins
}

/// LLVM cannot find the base of a cast to a reference, but takes an `inttoptr` for a base.
pub(crate) fn respell_casts_to_references<'m>(draft: &'m Draft<'_>, function: Function<'m>) {
    let makes_reference = |each: &Instruction<'_>| {
        each.opcode() == Opcode::LLVMAddrSpaceCast && is_reference(each.ty())
    };
    for cast in function.instructions().filter(makes_reference).collect::<Vec<_>>() {
        let builder = Builder::before(cast);
        let address = builder.convert(cast.operand(0), cast.ty().words());
        cast.replace_uses_with(builder.convert(address, cast.ty()));
        draft.retire(cast);
    }
}
