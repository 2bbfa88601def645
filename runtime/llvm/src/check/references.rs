//! Checks that the collector will find every reference.

use crate::analysis::derived::{carries_pointer, derived_pointers};
use crate::analysis::liveness::Liveness;
use crate::analysis::{spread, values};
use crate::contract::{self, CALLEE, Class, private};
use crate::conventions;
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::ir::{Call, Function, Instruction, Key, Opcode, Shape, Value};
use crate::passes::raw::is_raw_cast;
use crate::values::{REFERENCE_SPACE, holds_references, is_reference};

pub(super) fn check(function: Function<'_>, calls: &[Call<'_>]) -> Result<()> {
    let has_collector = function.collector().is_some();
    if has_collector {
        check_types(function)?;
        check_state(function, calls)?;
    }
    check_patchpoints(function, calls, has_collector)
}

pub(crate) fn check_types(function: Function<'_>) -> Result<()> {
    for index in 0..function.parameters().count() {
        let copied = function.attributes().of_parameter(index).ty(Key::Known("byval"));
        if copied.is_some_and(holds_references) {
            refuse!(
                UntrackedReference,
                "a `byval` parameter holds references; pass each by itself"
            );
        }
    }
    for instruction in function.instructions() {
        match instruction.opcode() {
            Opcode::LLVMAlloca if instruction.ty().shape() == Shape::Pointer(REFERENCE_SPACE) => {
                refuse!(
                    UntrackedReference,
                    "an `alloca` cannot be a reference; use address space 0"
                )
            }
            Opcode::LLVMVAArg if holds_references(instruction.ty()) => refuse!(
                UntrackedReference,
                "the collector cannot see variable arguments; pass references as fixed parameters"
            ),
            Opcode::LLVMCallBr | Opcode::LLVMCleanupPad | Opcode::LLVMCatchSwitch => refuse!(
                UnsupportedFrame,
                "LLVM cannot place statepoints around `callbr` or a funclet; use branches and \
                 `landingpad`"
            ),
            _ => {}
        }
    }
    Ok(())
}

fn check_state(function: Function<'_>, calls: &[Call<'_>]) -> Result<()> {
    let derived = std::cell::LazyCell::new(|| derived_pointers(function));
    for &call in calls.iter().filter(|&&call| contract::has_state(call)) {
        let state = call.bundle(contract::DEOPT).unwrap_or_default();
        let is_derived = |value: &Value<'_>| is_reference(value.ty()) && derived.contains(value);
        if let Some(index) = state.iter().position(is_derived) {
            return Err(derived_in_state(index).at_site(contract::site_id(call)));
        }
    }
    Ok(())
}

pub(crate) fn derived_in_state(index: usize) -> Error {
    let message = format!(
        "value {index} of its state is a derived pointer, which the runtime cannot root while it \
         deoptimizes; pass the base and the offset"
    );
    Error::new(ErrorKind::UntrackedReference, message)
}

pub(crate) fn reference_across_patchpoint() -> Error {
    let message = "a reference is live across this patchpoint, and would not be relocated if its \
        call collected; use a collecting site, or mark the patchpoint \"gc-leaf-function\" if it \
        never collects";
    Error::new(ErrorKind::UntrackedReference, message)
}

/// An `anyregcc` patchpoint without a target only runs what the runtime puts there, and the runtime
/// does not collect from it. Any other makes a call, which is trusted only if it is marked a leaf.
pub(crate) fn may_collect(call: Call<'_>) -> bool {
    if Class::of(call) != Class::Patchpoint || call.attributes().has(contract::LEAF) {
        return false;
    }
    let target = call.operand(CALLEE);
    let is_leaf = target.as_function().is_some_and(|f| f.attributes().has(contract::LEAF));
    let has_target = !target.is_null() || call.attributes().has(private::TARGET);
    !is_leaf && (has_target || call.convention() != conventions::ANY_REG)
}

fn untracked_at(call: Call<'_>, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::UntrackedReference, message).at_site(contract::site_id(call))
}

pub(crate) fn check_patchpoints(
    function: Function<'_>,
    calls: &[Call<'_>],
    has_collector: bool,
) -> Result<()> {
    if !calls.iter().any(|&call| may_collect(call)) {
        return Ok(());
    }
    // Without the collector, nothing takes an aggregate apart or expects it to be updated.
    let is_tracked = if has_collector { holds_references } else { is_reference };
    let references = values(function).filter(|value| is_tracked(value.ty())).collect();
    match Liveness::of(function, references).crossings(may_collect).each.first() {
        None => Ok(()),
        Some(crossing) => {
            Err(reference_across_patchpoint().at_site(contract::site_id(crossing.call)))
        }
    }
}

/// A pointer that may be into an object or elsewhere can be neither relocated nor left alone.
pub(super) fn check_raw_pointers(function: Function<'_>) -> Result<()> {
    let casts: Vec<_> = function.instructions().filter(|&each| is_raw_cast(each)).collect();
    if function.collector().is_none() || casts.is_empty() {
        return Ok(());
    }
    let raw = spread(casts.into_iter().map(Instruction::value), carries_pointer);
    let raw = values(function).filter(|value| raw.contains(value)).collect();
    let crossings = Liveness::of(function, raw).crossings(|call| Class::of(call).collects());
    match crossings.each.first() {
        None => Ok(()),
        Some(crossing) => Err(untracked_at(
            crossing.call,
            "a plain pointer that may come from an `addrspacecast` of a reference is live across \
             a call that may collect; keep the reference, and cast it after the call",
        )),
    }
}
