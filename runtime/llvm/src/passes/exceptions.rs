//! Gives throws, catches and cleanups of references the form that LLVM compiles.
//!
//! The runtime finds a call's landing pad in LLVM's exception table, and jumps there with the
//! reference where an unwinder would put its exception. So a `try` is a plain `invoke`.

use stackmap_parser::sites::THROW;

use super::{allocas, polls};
use crate::Options;
use crate::contract::{self, private};
use crate::error::{Result, refuse};
use crate::ir::{Builder, CallPlan, Draft, Function, Instruction, Key, Linkage, Module, Opcode};
use crate::values::REFERENCE_SPACE;

/// What a personality answers to let an exception of another language pass.
const CONTINUE_UNWINDING: u32 = 8;

/// Whether its landing pads take thrown references.
pub(crate) fn catches(function: Function<'_>) -> bool {
    function.personality().is_some_and(|it| it.is_named(contract::PERSONALITY))
}

/// Declares it if need be. It is `None` if the module has something else of that name.
pub(crate) fn throw_function(module: Module<'_>) -> Option<Function<'_>> {
    let signature = module.void().function(&[module.pointer_in(REFERENCE_SPACE)]);
    let throw = module.function(THROW).unwrap_or_else(|| module.add_function(THROW, signature));
    let is_ours =
        throw.content_type() == signature && throw.is_declaration() && throw.is_named(THROW);
    is_ours.then_some(throw)
}

pub(crate) fn spell(draft: &Draft<'_>) -> Result<()> {
    let module = draft.module();
    let personality = module.function(contract::PERSONALITY);
    if personality.is_none() && module.function(THROW).is_none() {
        return Ok(());
    }
    let Some(throw) = throw_function(module) else {
        refuse!(InvalidIr, "`{THROW}` is the runtime's; declare it as `void (ptr addrspace(1))`");
    };
    throw.attributes().add(contract::RUNTIME);
    throw.attributes().add(Key::Known("noreturn"));
    throw.attributes().remove(Key::Known("nounwind"));
    for function in module.definitions().filter(|&function| catches(function)) {
        function.set_collector(contract::COLLECTOR);
        let instructions = Vec::from_iter(function.instructions());
        let spelt = instructions.into_iter().try_for_each(|it| spell_one(draft, it, throw));
        spelt.map_err(|error| error.in_function(function.name()))?;
    }
    personality.map_or(Ok(()), |personality| define(module, personality))
}

fn spell_one<'m>(
    draft: &'m Draft<'_>,
    instruction: Instruction<'m>,
    throw: Function<'m>,
) -> Result<()> {
    let module = draft.module();
    let reference = module.pointer_in(REFERENCE_SPACE);
    match instruction.opcode() {
        Opcode::LLVMLandingPad if instruction.ty() == reference => {
            let builder = Builder::before(instruction);
            let thrown = builder.extract(builder.landing_pad(module.exception_pair()), 0);
            // A root from here on, since casts to references stay where they are written.
            instruction.replace_uses_with(builder.convert(thrown, reference));
        }
        Opcode::LLVMResume if instruction.operand(0).ty() == reference => {
            let builder = Builder::before(instruction);
            builder.call(&CallPlan::to(throw, vec![instruction.operand(0)]));
            builder.unreachable();
        }
        Opcode::LLVMLandingPad | Opcode::LLVMResume => refuse!(
            UnsupportedType,
            "with `{}`, a `landingpad` gives the thrown reference and `resume` takes one; write \
             `landingpad ptr addrspace(1) cleanup`",
            contract::PERSONALITY
        ),
        _ => return Ok(()),
    }
    draft.retire(instruction);
    Ok(())
}

/// The object then needs no symbol for it.
fn define<'m>(module: Module<'m>, personality: Function<'m>) -> Result<()> {
    let answer = module.i32(CONTINUE_UNWINDING);
    if !personality.is_declaration() || personality.result_type() != answer.ty() {
        refuse!(
            InvalidIr,
            "`{}` is the compiler's; declare it as `i32 (...)`",
            contract::PERSONALITY
        );
    }
    Builder::at_end(personality, personality.append_block(c"")).return_value(answer);
    personality.set_linkage(Linkage::LLVMInternalLinkage);
    Ok(())
}

/// A frame that deoptimizes may throw, and so may polls and stack checks, which come after the
/// optimiser. Without a stand-in for them, it would find that a function never throws, and take the
/// landing pads from its callers.
pub(crate) fn expect_later_throws(module: Module<'_>, options: &Options) {
    if module.function(contract::PERSONALITY).is_none() {
        return;
    }
    for function in module.definitions().filter(|function| function.collector().is_some()) {
        let may_deoptimize = || function.calls().into_iter().any(contract::has_state);
        if options.polls || options.stack_checks || may_deoptimize() {
            Builder::before(allocas::hoist(function)).call(&stand_in(module, private::MAY_THROW));
        }
        // If such a loop is inlined into a `try`, its stand-in gets the landing pad.
        if options.polls && !catches(function) {
            for latch in polls::latches_without_polls(function) {
                Builder::before(latch.last()).call(&stand_in(module, private::LATER_POLL));
            }
        }
    }
}

/// A call that may throw, and touches no memory that IR can name.
fn stand_in<'m>(module: Module<'m>, name: &str) -> CallPlan<'m> {
    const WRITES_HIDDEN: u64 = 0b11_00;
    let stand_in = module.marker(name);
    stand_in.attributes().add(contract::LEAF);
    stand_in.attributes().set_number(Key::Known("memory"), WRITES_HIDDEN);
    CallPlan::to(stand_in, Vec::new())
}

pub(crate) fn remove_stand_ins(draft: &Draft<'_>) {
    let module = draft.module();
    let calls_to = |name| {
        let users = module.function(name).map(|stand_in| stand_in.users()).unwrap_or_default();
        users.into_iter().filter_map(|user| user.as_call())
    };
    for call in calls_to(private::MAY_THROW) {
        // An invoke of nothing keeps both edges, and so the phis at their ends.
        call.set_callee(module.intrinsic("llvm.donothing", &[]).value());
    }
    for call in calls_to(private::LATER_POLL) {
        call.attributes().remove(contract::LEAF);
        call.set_callee(module.marker(contract::POLL).value());
    }
}
