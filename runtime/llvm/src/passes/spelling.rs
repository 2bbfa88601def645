//! Rewrites other ways of saying a thing into the one that the checks and passes know.

use crate::contract::{self, CALLEE, Class, private};
use crate::ir::{Builder, Call, CallPlan, Draft, Key, Opcode, Shape, Value};

/// Removes the attributes that only this crate's passes may set, and names the one collector.
pub(crate) fn functions(draft: &Draft<'_>) {
    for function in draft.module().functions() {
        for key in [private::LOCAL, private::CAST] {
            function.attributes().remove(key);
        }
        // State that outlives a call is also there when it starts.
        function.attributes().remove(DEOPT_LOWERING);
        if function.collector().is_some_and(|name| name == contract::COLLECTOR_ALIAS) {
            function.set_collector(contract::COLLECTOR);
        }
        for call in function.calls() {
            for key in private::ON_CALLS {
                call.attributes().remove(key);
            }
        }
    }
}

const DEOPT_LOWERING: Key = Key::Text("deopt-lowering");

pub(crate) fn calls(draft: &Draft<'_>) {
    for mut call in draft.module().definitions().flat_map(|function| function.calls()) {
        call.attributes().remove(DEOPT_LOWERING);
        if let Some(address) = constant_address(call.callee()) {
            call.set_callee(address);
        }
        if call.has_bundles() {
            call = drop_bundles(draft, call);
        }
        if Class::of(call) == Class::Patchpoint {
            if let Some(address) = constant_address(call.operand(CALLEE)) {
                call.set_operand(CALLEE, address);
            }
            widen_result(draft, call);
        }
    }
}

/// The constant that a cast instruction makes of one.
fn constant_address(pointer: Value<'_>) -> Option<Value<'_>> {
    let cast = pointer.as_instruction()?;
    let is_cast = matches!(cast.opcode(), Opcode::LLVMIntToPtr | Opcode::LLVMBitCast);
    let is_foldable =
        is_cast && cast.operand(0).is_constant() && cast.operand(0).ty().lanes().is_none();
    is_foldable.then(|| Builder::before(cast).convert(cast.operand(0), cast.ty()))
}

fn drop_bundles<'m>(draft: &'m Draft<'_>, mut call: Call<'m>) -> Call<'m> {
    if call.has_bundle(contract::TRANSITION) {
        call = draft.remove_bundle(call, contract::TRANSITION);
        mark_transition(call);
    }
    // Its library function never collects here, so nothing could read the state.
    if is_atomic_copy(call) && call.has_bundle(contract::DEOPT) {
        call = draft.remove_bundle(call, contract::DEOPT);
        call.attributes().remove(contract::ID);
    }
    call
}

pub(crate) fn is_atomic_copy(call: Call<'_>) -> bool {
    let prefixes = ["llvm.memcpy.element.", "llvm.memmove.element.", "llvm.memset.element."];
    prefixes.iter().any(|prefix| call.callee().name_starts_with(prefix))
}

/// A GC transition is a call to native code that may collect, which is what a runtime call is.
/// The runtime finds the callee by name, so any other such call stays an ordinary one.
pub(crate) fn mark_transition(call: Call<'_>) {
    let has_usable_name = |name: String| (1..=contract::MAX_NAME_BYTES).contains(&name.len());
    let is_native = call
        .called_function()
        .is_some_and(|callee| callee.is_declaration() && has_usable_name(callee.name()));
    if is_native && Class::of(call) == Class::Ordinary {
        call.attributes().add(private::NATIVE);
    }
}

/// LLVM mishandles a patchpoint's result of under 32 bits, so it gives 32 and drops the rest.
fn widen_result<'m>(draft: &'m Draft<'_>, patchpoint: Call<'m>) {
    if !matches!(patchpoint.ty().shape(), Shape::Integer(..32)) {
        return;
    }
    if patchpoint.destinations().is_some() {
        Builder::split_normal_edge(patchpoint);
    }
    let module = draft.module();
    let intrinsic = module.intrinsic("llvm.experimental.patchpoint", &[module.i32(0).ty()]);
    let mut plan = CallPlan::to(intrinsic, patchpoint.arguments());
    plan.bundles = patchpoint.bundles();
    let wide = draft.replace(patchpoint, plan, 0);
    let narrow = Builder::before(patchpoint.first_after()).convert(wide.value(), patchpoint.ty());
    patchpoint.replace_uses_with(narrow);
}
