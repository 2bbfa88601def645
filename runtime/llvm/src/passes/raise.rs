//! Turns hand-written statepoints back into calls.
//!
//! `rewrite-statepoints-for-gc` cannot run over its own output, and the optimiser drops GC allocas
//! from a statepoint. As calls, these sites take the same path as all the others, and references
//! that the front end forgot to list are relocated too.

use rustc_hash::FxHashSet;

use super::{allocas, spelling};
use crate::contract::{self, CALLEE, Class, Operands, blame};
use crate::error::{Result, refuse};
use crate::ir::{Builder, Call, CallPlan, Draft, Key, Opcode, Shape, Value};
use crate::values::is_reference;

const FLAGS: usize = 4;
const TRANSITION_FLAG: u64 = 1;

pub(crate) fn run(draft: &Draft<'_>) -> Result<()> {
    for function in draft.module().definitions().filter(|f| f.collector().is_some()) {
        let mut pinned = FxHashSet::default();
        for call in function.calls() {
            if Class::of(call) == Class::Statepoint {
                raise(draft, call, &mut pinned).map_err(|error| blame(error, function, call))?;
            }
        }
    }
    Ok(())
}

fn raise<'m>(
    draft: &'m Draft<'_>,
    statepoint: Call<'m>,
    pinned: &mut FxHashSet<Value<'m>>,
) -> Result<()> {
    let call = replace_with_call(draft, statepoint)?;
    let live = statepoint.bundle(contract::GC_LIVE).unwrap_or_default();
    let listed = live.iter().filter_map(|value| value.as_instruction());
    for alloca in listed.filter(|each| each.allocated_type().is_some()) {
        if pinned.insert(alloca.value()) {
            allocas::pin(draft.module(), alloca);
        }
    }
    for user in projections(statepoint) {
        let original = if user.callee().name_starts_with("llvm.experimental.gc.result") {
            call.attributes().of_result().copy_all_from(user.attributes().of_result());
            call.value()
        } else if user.callee().name_starts_with("llvm.experimental.gc.relocate") {
            relocated(statepoint, user, call)?
        } else {
            continue;
        };
        // Only unreachable code can relocate its own result.
        if original != user.value() {
            user.replace_uses_with(original);
        }
        draft.retire(*user);
    }
    Ok(())
}

/// The calls that use a statepoint's token, or that of its landing pad.
fn projections(statepoint: Call<'_>) -> Vec<Call<'_>> {
    let mut users = statepoint.users();
    if let Some((_, unwind)) = statepoint.destinations() {
        let pad = unwind.instructions().find(|each| each.opcode() == Opcode::LLVMLandingPad);
        users.extend(pad.into_iter().flat_map(|pad| pad.users()));
    }
    users.into_iter().filter_map(Value::as_call).collect()
}

/// What stands for a relocation once `call` has replaced its statepoint.
fn relocated<'m>(statepoint: Call<'m>, relocation: Call<'m>, call: Call<'m>) -> Result<Value<'m>> {
    let live = statepoint.bundle(contract::GC_LIVE).unwrap_or_default();
    let listed = |operand: usize| {
        let value = *live.get(relocation.operand(operand).as_integer()? as usize)?;
        (is_reference(value.ty()) && value.ty() == relocation.ty()).then_some(value)
    };
    let (Some(base), Some(pointer)) = (listed(1), listed(2)) else {
        refuse!(
            UntrackedReference,
            "it relocates something that is not a reference; list a `ptr addrspace(1)` in its \
             \"gc-live\" bundle"
        );
    };
    let is_offset = pointer.as_instruction().is_some_and(|each| each.indexed_type().is_some());
    if base == pointer || is_offset || pointer.is_constant() {
        return Ok(pointer);
    }
    // LLVM will work the bases out again, which it can do only by following `getelementptr`.
    let builder = Builder::before(*call);
    Ok(builder.offset(base, builder.distance(base, pointer)))
}

fn replace_with_call<'m>(draft: &'m Draft<'_>, statepoint: Call<'m>) -> Result<Call<'m>> {
    let signature = statepoint.attributes().of_parameter(CALLEE).ty(Key::Known("elementtype"));
    let operands = Operands::of(statepoint, Class::Statepoint);
    let (Some(operands), Some(signature)) = (operands, signature) else {
        refuse!(InvalidSite, "it counts more arguments than it has; correct its fourth operand");
    };
    let callee = statepoint.operand(CALLEE);
    if callee.ty().shape() != Shape::Pointer(0) {
        refuse!(InvalidSite, "its callee is in another address space; use a plain `ptr`");
    }
    let mut plan = CallPlan::new(signature, callee, operands.arguments);
    plan.bundles = statepoint.bundles();
    plan.bundles.retain(|(tag, _)| tag != contract::GC_LIVE && tag != contract::TRANSITION);
    let call = draft.replace(statepoint, plan, operands.first_argument);
    let attributes = call.attributes();
    attributes.set_number(contract::ID, statepoint.operand(0).as_integer().unwrap_or_default());
    attributes.set_number(contract::PATCH_BYTES, operands.size.into());
    attributes.add(Key::Known("noinline"));
    attributes.remove(contract::LEAF);
    let flags = statepoint.operand(FLAGS).as_integer().unwrap_or_default();
    if flags & TRANSITION_FLAG != 0 || statepoint.has_bundle(contract::TRANSITION) {
        spelling::mark_transition(call);
    }
    Ok(call)
}
