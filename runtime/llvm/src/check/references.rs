//! Checks that the collector will find every reference.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::contract::{self, Class, convention, private};
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::ir::{Block, Call, Function, Instruction, Key, Opcode, Shape, Value};
use crate::values::{REFERENCE_SPACE, holds_references, is_aggregate, is_reference};

pub(super) fn check(function: Function<'_>, calls: &[Call<'_>]) -> Result<()> {
    if function.collector().is_some() {
        check_types(function)?;
        check_state(function, calls)?;
    }
    check_patchpoints(function, calls)
}

fn check_types(function: Function<'_>) -> Result<()> {
    for (index, parameter) in function.parameters().enumerate() {
        let copied = function.attributes().of_parameter(index).ty(Key::Known("byval"));
        if copied.is_some_and(holds_references) {
            refuse!(
                UntrackedReference,
                "a `byval` parameter holds references; pass each by itself"
            );
        }
        check_not_aggregate(parameter)?;
    }
    for instruction in function.instructions() {
        match instruction.opcode() {
            // Lowering takes the reference out of its result before any safepoint.
            Opcode::LLVMAtomicCmpXchg if is_only_taken_apart(instruction) => {}
            Opcode::LLVMAddrSpaceCast if is_reference(instruction.ty()) => refuse!(
                UntrackedReference,
                "LLVM cannot find the base of an `addrspacecast` to a reference; use `inttoptr`"
            ),
            Opcode::LLVMAlloca if instruction.ty().shape() == Shape::Pointer(REFERENCE_SPACE) => {
                refuse!(
                    UntrackedReference,
                    "an `alloca` cannot be a reference; use address space 0"
                )
            }
            Opcode::LLVMVAArg if is_reference(instruction.ty()) => refuse!(
                UntrackedReference,
                "the collector cannot see variable arguments; pass references as fixed parameters"
            ),
            Opcode::LLVMCallBr | Opcode::LLVMCleanupPad | Opcode::LLVMCatchSwitch => refuse!(
                UnsupportedFrame,
                "LLVM cannot place statepoints around `callbr` or a funclet; use branches and \
                 `landingpad`"
            ),
            _ => check_not_aggregate(instruction.value())?,
        }
    }
    Ok(())
}

fn is_only_taken_apart(aggregate: Instruction<'_>) -> bool {
    let mut users = aggregate.users().into_iter().filter_map(Value::as_instruction);
    users.all(|user| user.opcode() == Opcode::LLVMExtractValue)
}

fn check_not_aggregate(value: Value<'_>) -> Result<()> {
    let ty = value.ty();
    if is_aggregate(ty) && holds_references(ty) {
        refuse!(
            UntrackedReference,
            "LLVM does not relocate a reference inside `{ty}`; keep each in a value of its own"
        );
    }
    Ok(())
}

/// The references that may point somewhere other than at their object.
pub(crate) fn derived_pointers<'m>(function: Function<'m>) -> FxHashSet<Value<'m>> {
    let moves_pointer = |instruction: &Instruction<'_>| {
        instruction.opcode() == Opcode::LLVMGetElementPtr
            && is_reference(instruction.ty())
            // The collector ignores constants, and so whatever is derived from one.
            && !instruction.operand(0).is_constant()
            && !instruction.operands().skip(1).all(Value::is_null)
    };
    let mut pending: Vec<_> =
        function.instructions().filter(moves_pointer).map(Instruction::value).collect();
    let mut derived: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter_map(Value::as_instruction) {
            use Opcode::*;
            let passes_it_on = matches!(
                user.opcode(),
                LLVMPHI
                    | LLVMSelect
                    | LLVMFreeze
                    | LLVMBitCast
                    | LLVMGetElementPtr
                    | LLVMInsertElement
                    | LLVMExtractElement
                    | LLVMShuffleVector
            );
            if passes_it_on && derived.insert(user.value()) {
                pending.push(user.value());
            }
        }
    }
    derived
}

fn check_state(function: Function<'_>, calls: &[Call<'_>]) -> Result<()> {
    let derived = std::cell::LazyCell::new(|| derived_pointers(function));
    for &call in calls.iter().filter(|&&call| contract::has_state(call)) {
        let state = call.bundle(contract::DEOPT).unwrap_or_default();
        let is_derived = |value: &Value<'_>| is_reference(value.ty()) && derived.contains(value);
        if let Some(index) = state.iter().position(is_derived) {
            let message = format!(
                "value {index} of its state is a derived pointer, which the runtime cannot root \
                 while it deoptimizes; pass the base and the offset"
            );
            let error = Error::new(ErrorKind::UntrackedReference, message);
            return Err(error.at_site(contract::site_id(call)));
        }
    }
    Ok(())
}

/// An `anyregcc` patchpoint without a target only runs what the runtime puts there, and the runtime
/// does not collect from it. Any other makes a call, which is trusted only if it is marked a leaf.
fn may_collect(call: Call<'_>) -> bool {
    if Class::of(call) != Class::Patchpoint || call.attributes().has(contract::LEAF) {
        return false;
    }
    let target = call.operand(2);
    let is_leaf = target.as_function().is_some_and(|f| f.attributes().has(contract::LEAF));
    let has_target = !target.is_null() || call.attributes().has(private::TARGET);
    !is_leaf && (has_target || call.convention() != convention::ANY_REG)
}

fn is_tracked(value: Value<'_>) -> bool {
    is_reference(value.ty()) && !value.is_constant()
}

fn check_patchpoints(function: Function<'_>, calls: &[Call<'_>]) -> Result<()> {
    let suspects: Vec<_> = calls.iter().copied().filter(|&call| may_collect(call)).collect();
    if suspects.is_empty() {
        return Ok(());
    }
    let mut live_out = live_out(function);
    let mut blocks: Vec<_> = suspects.iter().map(|call| call.block()).collect();
    blocks.dedup();
    for block in blocks {
        let mut live = live_out.remove(&block).unwrap_or_default();
        for instruction in block.instructions().collect::<Vec<_>>().into_iter().rev() {
            live.remove(&instruction.value());
            if let Some(call) =
                instruction.as_call().filter(|&c| !live.is_empty() && may_collect(c))
            {
                let message = "a reference is live across this patchpoint, and would not be \
                    relocated if its call collected; use a collecting site, or mark the \
                    patchpoint \"gc-leaf-function\" if it never collects";
                let error = Error::new(ErrorKind::UntrackedReference, message);
                return Err(error.at_site(contract::site_id(call)));
            }
            if instruction.opcode() != Opcode::LLVMPHI {
                live.extend(instruction.operands().filter(|&operand| is_tracked(operand)));
            }
        }
    }
    Ok(())
}

/// The references that are live at the end of each block, found by walking back from each use.
fn live_out<'m>(function: Function<'m>) -> FxHashMap<Block<'m>, FxHashSet<Value<'m>>> {
    let mut predecessors: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for block in function.blocks() {
        for successor in block.successors() {
            predecessors.entry(successor).or_default().push(block);
        }
    }
    let needed_from_predecessors = |value: Value<'m>, block: Block<'m>| {
        let is_defined_here = value.as_instruction().is_some_and(|home| home.block() == block);
        let from = predecessors.get(&block).filter(|_| !is_defined_here);
        from.into_iter().flatten().map(move |&predecessor| (value, predecessor))
    };
    let mut pending = Vec::new();
    for instruction in function.instructions() {
        if instruction.opcode() == Opcode::LLVMPHI {
            pending.extend(instruction.incoming().filter(|&(value, _)| is_tracked(value)));
        } else {
            for value in instruction.operands().filter(|&operand| is_tracked(operand)) {
                pending.extend(needed_from_predecessors(value, instruction.block()));
            }
        }
    }
    let mut live_out: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
    while let Some((value, block)) = pending.pop() {
        if live_out.entry(block).or_default().insert(value) {
            pending.extend(needed_from_predecessors(value, block));
        }
    }
    live_out
}
