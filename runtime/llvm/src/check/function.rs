//! Checks that the runtime can walk a function's frame, and deoptimize it if it has state.

use super::Facts;
use crate::Target;
use crate::contract::{COLLECTOR, COLLECTOR_ALIAS, LEAF};
use crate::conventions;
use crate::error::{Result, refuse};
use crate::ir::{Function, Key, Opcode, Shape};
use crate::values::{Registers, any_field, holds_references};

pub(super) fn check(function: Function<'_>, calls: &[Facts<'_>], target: Target) -> Result<()> {
    check_collector(function)?;
    refuse_scalable_vectors(function)?;
    if function.collector().is_some() || calls.iter().any(|call| call.class.has_header()) {
        check_frame(function)?;
    }
    check_sites(function, calls, target)
}

pub(crate) fn check_collector(function: Function<'_>) -> Result<()> {
    let is_known =
        |name: &String| name.as_bytes() == COLLECTOR.to_bytes() || name == COLLECTOR_ALIAS;
    if let Some(name) = function.collector().filter(|name| !is_known(name)) {
        refuse!(InvalidIr, "the collector \"{name}\" is not supported; write gc {COLLECTOR:?}");
    }
    Ok(())
}

/// Checks that the function is fit for the sites that it has.
pub(crate) fn check_sites(
    function: Function<'_>,
    calls: &[Facts<'_>],
    target: Target,
) -> Result<()> {
    if function.attributes().has(LEAF) && calls.iter().any(Facts::asks_for_statepoint) {
        refuse!(
            UntrackedReference,
            "it is marked \"gc-leaf-function\" but has a site that may collect, so its callers' \
             references would be missed; remove the attribute"
        );
    }
    if calls.iter().any(Facts::has_state) {
        check_return(function, target)?;
    }
    Ok(())
}

/// LLVM's code generator takes an exception for a pointer and a selector, or for an opaque token.
pub(super) fn check_exceptions(function: Function<'_>) -> Result<()> {
    for instruction in function.instructions() {
        let (ty, action) = match instruction.opcode() {
            Opcode::LLVMResume => (instruction.operand(0).ty(), "resume"),
            Opcode::LLVMLandingPad if instruction.ty().shape() != Shape::Other => {
                (instruction.ty(), "catch")
            }
            _ => continue,
        };
        let is_used = action == "resume" || !instruction.users().is_empty();
        let is_pair = ty.shape() == Shape::Struct && ty.parts().len() == 2;
        if is_used && (!is_pair || holds_references(ty)) {
            refuse!(
                UnsupportedType,
                "LLVM cannot {action} an exception of type `{ty}`; give the `landingpad` the type \
                 `{{ ptr, i32 }}`"
            );
        }
    }
    Ok(())
}

fn refuse_scalable_vectors(function: Function<'_>) -> Result<()> {
    let parameters = function.parameters().map(|parameter| parameter.ty());
    let results = function.instructions().map(|each| each.allocated_type().unwrap_or(each.ty()));
    let mut types = parameters.chain([function.result_type()]).chain(results);
    let is_scalable = |ty| any_field(ty, |field| field.shape() == Shape::ScalableVector);
    if let Some(ty) = types.find(|&ty| is_scalable(ty)) {
        refuse!(
            UnsupportedFrame,
            "it uses `{ty}`, and LLVM records wrong offsets in frames with scalable vectors; use \
             fixed-width vectors, or compile this function separately"
        );
    }
    Ok(())
}

fn check_frame(function: Function<'_>) -> Result<()> {
    let attributes = function.attributes();
    // The runtime signs the return addresses that it diverts with key A.
    let key = attributes.text(Key::Text("sign-return-address-key"));
    let obstacle = [
        ("sign-return-address-key", key.is_some_and(|key| key != "a_key")),
        ("ptrauth-returns", attributes.has(Key::Text("ptrauth-returns"))),
        ("split-stack", attributes.has(Key::Text("split-stack"))),
        ("naked", attributes.has(Key::Known("naked"))),
        ("safestack", attributes.has(Key::Known("safestack"))),
    ];
    if let Some((name, _)) = obstacle.iter().find(|(_, present)| *present) {
        refuse!(UnsupportedFrame, "the runtime cannot walk a `{name}` frame; remove the attribute");
    }
    Ok(())
}

/// After deoptimization the runtime returns in the function's place: one value, C's way.
fn check_return(function: Function<'_>, target: Target) -> Result<()> {
    if !conventions::is_like_c(function.convention(), target) {
        refuse!(
            UnsupportedFrame,
            "it has deoptimization state, and the runtime cannot return for a function of {}; \
             use ccc or fastcc",
            conventions::Name(function.convention())
        );
    }
    for name in ["swiftself", "swiftasync"] {
        let has_it = |index| function.attributes().of_parameter(index).has(Key::Known(name));
        if (0..function.parameters().count()).any(has_it) {
            refuse!(
                UnsupportedFrame,
                "it has deoptimization state, and its `{name}` parameter stays in a register that \
                 is its caller's too; remove the attribute"
            );
        }
    }
    let result = function.result_type();
    let in_memory = (0..2).any(|i| function.attributes().of_parameter(i).has(Key::Known("sret")));
    let in_register = Registers::baseline(target).table_type(result).is_some();
    if in_memory || !(in_register || result.shape() == Shape::Void) {
        refuse!(
            UnsupportedFrame,
            "it has deoptimization state, and the runtime cannot return `{}` for it; return \
             nothing, or one value that fits a register",
            if in_memory { "sret".to_owned() } else { result.to_string() }
        );
    }
    Ok(())
}
