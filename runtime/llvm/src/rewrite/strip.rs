//! Turns sites back into plain calls.

use inkwell::module::Module;

use crate::contract::{self, Class, Operands, blame};
use crate::conventions;
use crate::error::{Result, refuse};
use crate::ir::{Builder, Call, CallPlan, Draft, Opcode};
use crate::pipeline::draft_of;

/// Removes stackmaps, and makes each patchpoint and collecting site a plain call to its target.
///
/// A patchpoint without a target is NOPs to LLVM, and is removed. Afterwards the module compiles
/// for targets that have no stack maps.
///
/// # Errors
///
/// Refuses whatever only works with the runtime: guards, polls, invalidation points, statepoints,
/// deoptimization state, sites that rely on the miss handler, and `anyregcc` calls.
pub fn strip_sites<'ctx>(module: &Module<'ctx>) -> Result<Module<'ctx>> {
    let mut draft = draft_of(module)?;
    draft.edit(|draft| {
        draft.module().definitions().try_for_each(|function| {
            let strip = |call| strip(draft, call).map_err(|error| blame(error, function, call));
            function.calls().into_iter().try_for_each(strip)
        })
    })?;
    Ok(draft.finish())
}

fn strip<'m>(draft: &'m Draft<'_>, call: Call<'m>) -> Result<()> {
    const REMEDY: &str = "have the front end leave it out";
    match Class::of(call) {
        Class::Stackmap => draft.retire(*call),
        Class::Patchpoint => strip_patchpoint(draft, call)?,
        Class::Statepoint | Class::Guard | Class::InvalidationPoint | Class::Poll => {
            let name = call.callee().name();
            refuse!(MeaningWouldChange, "no plain call can do the job of `{name}`; {REMEDY}");
        }
        _ if contract::has_state(call) => {
            refuse!(MeaningWouldChange, "a plain call cannot deoptimize with this state; {REMEDY}");
        }
        _ if contract::has_attribute(call, contract::MISS) => {
            refuse!(
                MeaningWouldChange,
                "it has nothing to call but the miss handler; give it a target"
            );
        }
        _ => {
            for key in [contract::ID, contract::PATCH_BYTES, contract::LIVE_VALUES] {
                call.attributes().remove(key);
            }
            if call.has_bundle(contract::DEOPT) {
                draft.remove_bundle(call, contract::DEOPT);
            }
        }
    }
    Ok(())
}

fn strip_patchpoint<'m>(draft: &'m Draft<'_>, call: Call<'m>) -> Result<()> {
    let Some(operands) = Operands::of(call, Class::Patchpoint) else {
        refuse!(InvalidSite, "it counts more arguments than it has; correct its fourth operand");
    };
    let Some(target) = operands.target else {
        if !call.users().is_empty() {
            refuse!(MeaningWouldChange, "only patched code gives it a result; give it a target");
        }
        if call.opcode() == Opcode::LLVMInvoke {
            // An invoke of nothing keeps both edges, and so the phis at their ends.
            let mut plan =
                CallPlan::to(draft.module().intrinsic("llvm.donothing", &[]), Vec::new());
            plan.destinations = call.destinations();
            Builder::before(*call).call(&plan);
        }
        draft.retire(*call);
        return Ok(());
    };
    if call.convention() == conventions::ANY_REG {
        refuse!(MeaningWouldChange, "no plain call can use anyregcc; give it the C convention");
    }
    let parameters: Vec<_> = operands.arguments.iter().map(|argument| argument.ty()).collect();
    let plan = CallPlan::new(call.ty().function(&parameters), target, operands.arguments);
    draft.substitute(call, plan, operands.first_argument);
    Ok(())
}
