//! Gives guards, polls, runtime calls and invalidation points the form that LLVM compiles.

use stackmap_parser::sites::Role;

use crate::Target;
use crate::contract::{self, Class, private};
use crate::conventions;
use crate::ir::{Builder, Call, CallPlan, Draft, Function, Key, Opcode, Shape};
use crate::values::is_reference;

/// Whether a shadow may be the code that follows its site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shadows {
    /// Where that looks safe. It costs nothing, but the object has to be checked.
    Free,
    /// Never: each gets NOPs of its own.
    Reserved,
}

pub(crate) fn sites<'m>(
    draft: &'m Draft<'_>,
    function: Function<'m>,
    target: Target,
    shadows: Shadows,
) {
    let has_collector = function.collector().is_some();
    // The block of the nearest later statepoint. LLVM does not end a shadow at one.
    let mut statepoint_block = None;
    for call in function.calls().into_iter().rev() {
        let class = Class::of(call);
        let may_overlap = shadows == Shadows::Reserved || statepoint_block == Some(call.block());
        match class {
            Class::Guard => leave_to_runtime(call, Role::Guard, target),
            Class::Poll => leave_to_runtime(call, Role::Poll, target),
            Class::Runtime => leave_to_runtime(call, Role::RuntimeCall, target),
            Class::InvalidationPoint => lower_invalidation_point(draft, call, target, may_overlap),
            Class::Stackmap if may_overlap => pad_shadow(draft, call, target),
            // LLVM would wrap assembly and element-wise atomic copies in statepoints.
            Class::Leaf if has_collector => call.attributes().add(contract::LEAF),
            _ => {}
        }
        if class.collects() && has_collector {
            statepoint_block = Some(call.block());
        }
    }
    if has_collector {
        fix_lanes(draft, function);
    }
}

/// Reserves one call instruction, which the runtime writes, so that no symbol is needed.
fn leave_to_runtime(call: Call<'_>, role: Role, target: Target) {
    call.attributes().set_number(private::ROLE, role as u64);
    call.attributes().set_number(contract::PATCH_BYTES, target.call_bytes().into());
}

fn lower_invalidation_point<'m>(
    draft: &'m Draft<'_>,
    point: Call<'m>,
    target: Target,
    needs_own_bytes: bool,
) {
    let module = draft.module();
    let id = contract::site_id(point).unwrap_or(contract::DEFAULT_ID);
    let mut arguments = vec![module.i64(id), module.i32(target.call_bytes())];
    let (intrinsic, convention) = if needs_own_bytes {
        arguments.extend([module.pointer().zero(), module.i32(0)]);
        ("llvm.experimental.patchpoint.void", conventions::ANY_REG)
    } else {
        ("llvm.experimental.stackmap", conventions::C)
    };
    arguments.extend(point.bundle(contract::DEOPT).unwrap_or_default());
    let lowered =
        draft.replace(point, CallPlan::to(module.intrinsic(intrinsic, &[]), arguments), 0);
    lowered.set_convention(convention);
    lowered.attributes().remove(Key::Known("memory"));
    lowered.attributes().set_number(private::ROLE, Role::InvalidationPoint as u64);
}

/// Follows a stackmap with enough NOPs to fill its shadow.
fn pad_shadow<'m>(draft: &'m Draft<'_>, stackmap: Call<'m>, target: Target) {
    let bytes = stackmap.operand(1).as_integer().unwrap_or(0);
    let Some(next) = stackmap.next().filter(|_| bytes > 0) else { return };
    let nops = match target {
        Target::X86_64 => format!(".nops {bytes}"),
        Target::Aarch64 => "nop\n".repeat(bytes as usize / 4),
    };
    let module = draft.module();
    let plan = CallPlan::new(module.void().function(&[]), module.inline_asm(&nops), Vec::new());
    Builder::before(next).call(&plan).attributes().add(contract::LEAF);
}

/// LLVM reads a variable lane straight from the vector's statepoint slot, and on AArch64 it crashes
/// on the address arithmetic.
fn fix_lanes<'m>(draft: &'m Draft<'_>, function: Function<'m>) {
    // The code generator sees through casts, so a vector in any state puts them all in doubt.
    let mut state =
        function.calls().into_iter().filter_map(|c| c.bundle(contract::DEOPT)).flatten();
    let records_vectors = state.any(|value| matches!(value.ty().shape(), Shape::Vector(..)));
    let reads = function.instructions().filter(|each| {
        each.opcode() == Opcode::LLVMExtractElement
            && (records_vectors || is_reference(each.ty()))
            && each.operand(1).as_integer().is_none()
    });
    for read in reads.collect::<Vec<_>>() {
        read.replace_uses_with(Builder::before(read).select_lane(read.operand(0), read.operand(1)));
        draft.retire(read);
    }
}
