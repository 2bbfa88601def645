//! Checks that each calling convention in the optimised code can be honoured.

use crate::Target;
use crate::contract::Class;
use crate::conventions::{self, Name};
use crate::error::{Result, refuse};
use crate::ir::{Block, Call, Function, Instruction, Opcode, Type};

/// The stack's own alignment. More than this takes a frame pointer.
const STACK_ALIGNMENT: u32 = 16;

pub(super) fn check(function: Function<'_>, calls: &[Call<'_>], target: Target) -> Result<()> {
    let own = function.convention();
    if !conventions::can_define(own, target) || !suits(own, function.content_type()) {
        refuse!(
            UnsupportedFrame,
            "LLVM cannot compile this function with {} for {target}; use ccc",
            Name(own)
        );
    }
    if own == conventions::HIPE && !function.module().has_metadata("hipe.literals") {
        refuse!(UnsupportedFrame, "{} needs `!hipe.literals`; define those, or use ccc", Name(own));
    }
    let has_odd_frame = matches!(own, conventions::X86_INTERRUPT | conventions::HIPE);
    if has_odd_frame && function.collector().is_some() {
        refuse!(UnsupportedFrame, "the runtime cannot walk a frame of {}; use ccc", Name(own));
    }
    let mut real_calls = calls.iter().copied().filter(|&call| is_real(call));
    let is_impossible = |call: &Call<'_>| {
        let convention = call.convention();
        !conventions::can_call(convention, target) || !suits(convention, call.signature())
    };
    if let Some(call) = real_calls.find(is_impossible) {
        refuse!(
            UnsupportedFrame,
            "LLVM cannot compile a call of type `{}` with {} for {target}; use ccc",
            call.signature(),
            Name(call.convention())
        );
    }
    check_frame_pointer(function, calls, target)?;
    check_frameless(function, calls, target)
}

/// Whether it is compiled by its own convention. The compiler chooses that of a guard or a poll.
fn is_real(call: Call<'_>) -> bool {
    let is_intrinsic = call.called_function().is_some_and(|callee| callee.intrinsic_id() != 0);
    let is_plain = matches!(Class::of(call), Class::Ordinary | Class::Leaf);
    is_plain && !is_intrinsic && !call.callee().is_inline_asm()
}

/// Some conventions say where no value goes, or only one.
fn suits(convention: u32, signature: Type<'_>) -> bool {
    let parts = signature.parts();
    let returns_nothing = parts[0].is_void();
    let parameter_count = parts.len() - 1;
    match convention {
        conventions::ANY_REG => returns_nothing && parameter_count == 0,
        conventions::CFGUARD_CHECK => returns_nothing && parameter_count <= 1,
        _ => true,
    }
}

/// The convention, if any, by which this function gets or passes an argument in the frame pointer.
pub(crate) fn frame_pointer_taken_by(
    function: Function<'_>,
    calls: &[Call<'_>],
    target: Target,
) -> Option<u32> {
    let own = (function.convention(), function.content_type());
    let called = calls.iter().map(|call| (call.convention(), call.signature()));
    let takes_it = |&(convention, signature): &(u32, Type<'_>)| {
        conventions::takes_frame_pointer(convention, target) && signature.parts().len() > 2
    };
    called.chain([own]).find(takes_it).map(|(convention, _)| convention)
}

/// Whether LLVM gives the function a frame pointer, whatever it is asked.
pub(crate) fn needs_frame_pointer(function: Function<'_>, calls: &[Call<'_>]) -> bool {
    let is_awkward = |alloca: Instruction<'_>| {
        let is_fixed = alloca.block() == function.entry() && alloca.operand(0).is_constant();
        !is_fixed || alloca.alloca_alignment() > STACK_ALIGNMENT
    };
    let forces_it = |call: &Call<'_>| {
        let is_recorded = matches!(
            Class::of(*call),
            Class::Stackmap | Class::Patchpoint | Class::InvalidationPoint
        );
        is_recorded || call.callee().name_starts_with("llvm.frameaddress")
    };
    let mut allocas = function.instructions().filter(|each| each.allocated_type().is_some());
    calls.iter().any(forces_it) || allocas.any(is_awkward)
}

fn check_frame_pointer(function: Function<'_>, calls: &[Call<'_>], target: Target) -> Result<()> {
    if let Some(convention) = frame_pointer_taken_by(function, calls, target)
        && needs_frame_pointer(function, calls)
    {
        refuse!(
            UnsupportedFrame,
            "{} passes an argument in the frame pointer, which a stackmap, a patchpoint or an \
             unusual `alloca` needs; use ccc",
            Name(convention)
        );
    }
    Ok(())
}

/// On AArch64, LLVM gives a `ghccc` function no frame, and so nowhere to keep its return address.
fn check_frameless(function: Function<'_>, calls: &[Call<'_>], target: Target) -> Result<()> {
    if target != Target::Aarch64 || function.convention() != conventions::GHC {
        return Ok(());
    }
    let needs_frame = |call: &Call<'_>| match Class::of(*call) {
        Class::Leaf => is_real(*call) && !is_last(*call),
        Class::Ordinary => function.collector().is_some() || !is_last(*call),
        _ => true,
    };
    // Code that always ends in a tail call, as GHC's does, never needs its return address.
    let follows_call =
        |block: Block<'_>| block.instructions().filter_map(|each| each.as_call()).any(is_last);
    let mut exits = function.blocks().filter(|block| block.last().opcode() == Opcode::LLVMRet);
    let returns = function.collector().is_some() || !exits.all(follows_call);
    if returns && calls.iter().any(needs_frame) {
        refuse!(
            UnsupportedFrame,
            "a function of {} has no frame on {target}, so it can make only tail calls; use ccc",
            Name(conventions::GHC)
        );
    }
    Ok(())
}

/// Whether this is a tail call whose result, if any, the function returns at once.
fn is_last(call: Call<'_>) -> bool {
    let is_return = |next: Instruction<'_>| {
        next.opcode() == Opcode::LLVMRet && next.operands().all(|result| result == call.value())
    };
    call.is_tail() && call.next().is_some_and(is_return)
}
