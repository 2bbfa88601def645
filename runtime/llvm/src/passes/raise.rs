//! Turns hand-written statepoints back into calls.
//!
//! `rewrite-statepoints-for-gc` cannot run over its own output, and the optimiser drops GC allocas
//! from a statepoint. As calls, these sites take the same path as all the others, and references
//! that the front end forgot to list are relocated too.

use rustc_hash::FxHashSet;

use super::allocas;
use crate::check::references::derived_pointers;
use crate::contract::{self, Class, Operands, blame};
use crate::error::{Result, refuse};
use crate::ir::{Call, CallPlan, Draft, Function, Key, Opcode, Shape, Value};
use crate::values::is_reference;

/// The operand that holds the callee, and as an attribute its signature.
pub(crate) const CALLEE: usize = 2;
const FLAGS: usize = 4;

/// A relocation whose base differs from its pointer, by the operands that hold those now.
struct Derivation<'m> {
    statepoint: Call<'m>,
    base: usize,
    derived: usize,
}

pub(crate) fn run(draft: &Draft<'_>) -> Result<()> {
    for function in draft.module().definitions().filter(|f| f.collector().is_some()) {
        let mut derivations = Vec::new();
        let mut pinned = FxHashSet::default();
        for call in function.calls() {
            if Class::of(call) == Class::Statepoint {
                raise(draft, call, &mut derivations, &mut pinned)
                    .map_err(|error| blame(error, function, call))?;
            }
        }
        check_derivations(function, &derivations)?;
    }
    Ok(())
}

fn raise<'m>(
    draft: &'m Draft<'_>,
    statepoint: Call<'m>,
    derivations: &mut Vec<Derivation<'m>>,
    pinned: &mut FxHashSet<Value<'m>>,
) -> Result<()> {
    let call = replace_with_call(draft, statepoint)?;
    let live = statepoint.bundle(contract::GC_LIVE).unwrap_or_default();
    for alloca in live.iter().filter_map(|value| value.as_instruction()) {
        if alloca.allocated_type().is_some() && pinned.insert(alloca.value()) {
            allocas::pin(draft.module(), alloca);
        }
    }
    let unwinding = statepoint.destinations().into_iter().flat_map(|(_, pad)| pad.instructions());
    let landing_pad = unwinding.filter(|i| i.opcode() == Opcode::LLVMLandingPad).take(1);
    let users = statepoint.users().into_iter().chain(landing_pad.flat_map(|pad| pad.users()));
    for user in users.filter_map(Value::as_call) {
        if user.callee().name_starts_with("llvm.experimental.gc.result") {
            call.attributes().of_result().copy_all_from(user.attributes().of_result());
            user.replace_uses_with(call.value());
        } else if user.callee().name_starts_with("llvm.experimental.gc.relocate") {
            let [base, derived] =
                [1, 2].map(|i| user.operand(i).as_integer().unwrap_or(0) as usize);
            let Some(&pointer) = live.get(derived).filter(|pointer| {
                base < live.len() && is_reference(pointer.ty()) && pointer.ty() == user.ty()
            }) else {
                refuse!(
                    UntrackedReference,
                    "it relocates something that is not a reference; list a `ptr addrspace(1)` in \
                     its \"gc-live\" bundle"
                );
            };
            // Only unreachable code can relocate its own result.
            if pointer != user.value() {
                user.replace_uses_with(pointer);
            }
            if base != derived {
                derivations.push(Derivation { statepoint, base, derived });
            }
        } else {
            continue;
        }
        draft.retire(*user);
    }
    Ok(())
}

fn replace_with_call<'m>(draft: &'m Draft<'_>, statepoint: Call<'m>) -> Result<Call<'m>> {
    let signature = statepoint.attributes().of_parameter(CALLEE).ty(Key::Known("elementtype"));
    let (Some(operands), Some(signature)) =
        (Operands::of(statepoint, Class::Statepoint), signature)
    else {
        refuse!(InvalidSite, "it counts more arguments than it has; correct its fourth operand");
    };
    if !statepoint.operand(FLAGS).is_null() {
        refuse!(InvalidSite, "GC transitions and live-in state are not supported; pass flags 0");
    }
    let callee = statepoint.operand(CALLEE);
    if callee.ty().shape() != Shape::Pointer(0) {
        refuse!(InvalidSite, "its callee is in another address space; use a plain `ptr`");
    }
    let mut plan = CallPlan::new(signature, callee, operands.arguments);
    plan.bundles = statepoint.bundles();
    plan.bundles.retain(|(tag, _)| tag != contract::GC_LIVE);
    let call = draft.replace(statepoint, plan, operands.first_argument);
    let attributes = call.attributes();
    attributes.set_number(contract::ID, statepoint.operand(0).as_integer().unwrap_or_default());
    attributes.set_number(contract::PATCH_BYTES, operands.size.into());
    attributes.add(Key::Known("noinline"));
    attributes.remove(contract::LEAF);
    Ok(call)
}

/// LLVM will work the bases out again, which it can do only by following `getelementptr`.
fn check_derivations(function: Function<'_>, derivations: &[Derivation<'_>]) -> Result<()> {
    let known = std::cell::LazyCell::new(|| derived_pointers(function));
    let check = |&Derivation { statepoint, base, derived }: &Derivation<'_>| {
        let live = statepoint.bundle(contract::GC_LIVE).unwrap_or_default();
        let (base, derived) = (live[base], live[derived]);
        let is_offset = derived
            .as_instruction()
            .is_some_and(|instruction| instruction.opcode() == Opcode::LLVMGetElementPtr);
        if base != derived && !derived.is_constant() && !is_offset && !known.contains(&derived) {
            refuse!(
                UntrackedReference,
                "it relocates a derived pointer that is not computed from its base; compute it \
                 with `getelementptr` in this function"
            );
        }
        Ok(())
    };
    derivations.iter().try_for_each(|d| check(d).map_err(|e| blame(e, function, d.statepoint)))
}
