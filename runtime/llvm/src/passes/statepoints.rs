//! Steers LLVM's statepoint pass and code generator around what they get wrong.

use rustc_hash::FxHashMap;

use super::allocas;
use super::markers::Markers;
use crate::contract::{self, CALLEE, Class};
use crate::ir::{
    Builder, Call, CallPlan, Function, Instruction, Key, Module, Opcode, Shape, Value,
};
use crate::values::{holds_references, is_reference};

fn is_relocation(call: Call<'_>) -> bool {
    call.callee().name_starts_with("llvm.experimental.gc.relocate")
}

/// Leaves room after an invoke for instructions that use its result, or that reload a vector for a
/// phi.
pub(crate) fn split_result_edges(function: Function<'_>) {
    for call in function.calls() {
        let Some((normal, _)) = call.destinations() else { continue };
        let is_shared = normal.value().users().len() > 1 || normal.phis().next().is_some();
        let is_vector = |phi: Instruction<'_>| phi.ty().lanes().is_some() && is_reference(phi.ty());
        if is_shared && holds_references(call.ty()) || normal.phis().any(is_vector) {
            Builder::split_normal_edge(call);
        }
    }
}

/// For each call, the statepoint pass reads the rest of its block.
pub(crate) fn split_long_blocks(function: Function<'_>) {
    const CALLS_PER_BLOCK: usize = 32;
    for block in function.blocks().collect::<Vec<_>>() {
        let calls = block.instructions().filter_map(|each| each.as_call());
        let calls: Vec<_> = calls.filter(|&call| Class::of(call).collects()).collect();
        if calls.len() <= CALLS_PER_BLOCK {
            continue;
        }
        if block == function.entry() {
            allocas::hoist(function);
        }
        // After the last call too, since any amount of other code may follow it.
        for group in calls.chunks(CALLS_PER_BLOCK) {
            let last = group[group.len() - 1];
            if let Some(next) = last.next().filter(|_| Class::of(last) != Class::Guard) {
                Builder::split_before(next).jump(block);
            }
        }
    }
}

/// The statepoint pass crashes when it looks for the base of a vector that came from integers or
/// out of an aggregate. It takes a call's result for a base.
pub(crate) fn mark_vector_bases<'m>(function: Function<'m>, markers: &mut Markers<'m>) {
    let is_unknown_base = |each: &Instruction<'_>| {
        matches!(each.opcode(), Opcode::LLVMIntToPtr | Opcode::LLVMExtractValue)
            && each.ty().lanes().is_some()
            && is_reference(each.ty())
    };
    for vector in function.instructions().filter(is_unknown_base).collect::<Vec<_>>() {
        let users = vector.users();
        let marked =
            markers.cast(&Builder::before(vector.first_after()), vector.value(), vector.ty());
        for user in users.into_iter().filter_map(Value::as_instruction) {
            user.replace_operand(vector.value(), marked);
        }
    }
}

/// Runs on the statepoint pass's output.
pub(crate) fn protect<'m>(module: Module<'m>, function: Function<'m>) {
    let mut known = FxHashMap::default();
    for call in function.calls().into_iter().filter(|&call| Class::of(call) == Class::Statepoint) {
        isolate_callee(call);
        if call.destinations().is_some() {
            hide_constants(module, call, &mut known);
        }
    }
}

/// Where one instruction gives several values, as for an aggregate, LLVM calls the first of them.
fn isolate_callee(statepoint: Call<'_>) {
    let callee = statepoint.operand(CALLEE);
    if !callee.is_constant() {
        statepoint.set_operand(CALLEE, Builder::before(*statepoint).freeze(callee));
    }
}

/// A reference that only instruction selection finds to be constant is made after the call, and so
/// is missing from the landing pad.
fn hide_constants<'m>(
    module: Module<'m>,
    invoke: Call<'m>,
    known: &mut FxHashMap<Value<'m>, bool>,
) {
    let builder = Builder::before(*invoke);
    for (index, reference) in invoke.bundle_operands(contract::GC_LIVE) {
        let is_single = matches!(reference.ty().shape(), Shape::Pointer(_));
        if is_single && !reference.is_constant() && may_fold(reference, known) {
            let signature = reference.ty().function(&[reference.ty()]);
            let plan =
                CallPlan::new(signature, module.opaque_copy(reference.ty()), vec![reference]);
            invoke.set_operand(index, builder.call(&plan).value());
        }
    }
}

/// Whether a value might turn out to be a constant or a place in the frame.
fn may_fold<'m>(mut value: Value<'m>, known: &mut FxHashMap<Value<'m>, bool>) -> bool {
    let mut chain = Vec::new();
    let answer = loop {
        if let Some(&answer) = known.get(&value) {
            break answer;
        }
        chain.push(value);
        let Some(instruction) = value.as_instruction() else { break value.is_constant() };
        value = match (instruction.opcode(), instruction.as_call()) {
            (_, Some(call)) if is_relocation(call) => match relocated_by_call(call) {
                Some(source) => source,
                None => break true,
            },
            (Opcode::LLVMGetElementPtr | Opcode::LLVMFreeze, _) => instruction.operand(0),
            (Opcode::LLVMLoad | Opcode::LLVMCall | Opcode::LLVMPHI, _) => break false,
            _ => break true,
        };
    };
    known.extend(chain.into_iter().map(|link| (link, answer)));
    answer
}

/// The value that a relocation stands for, unless it is in a landing pad.
fn relocated_by_call(relocation: Call<'_>) -> Option<Value<'_>> {
    let live = relocation.operand(0).as_call()?.bundle(contract::GC_LIVE)?;
    live.get(relocation.operand(2).as_integer()? as usize).copied()
}

/// On AArch64, LLVM 19 folds the reload of a reference into instructions that cannot address a
/// statepoint's slot, such as a load of one lane, and crashes. It does not look through `freeze`.
pub(crate) fn isolate_reloads(function: Function<'_>) {
    for call in function.calls().into_iter().filter(|&call| is_relocation(call)) {
        // The code generator tidies blocks there, and would merge the reloads of two landing pads.
        call.attributes().add(Key::Known("nomerge"));
        let frozen = Builder::before(call.first_after()).freeze(call.value());
        call.replace_uses_with(frozen);
        frozen.as_instruction().expect("a call is not constant").set_operand(0, call.value());
    }
}
