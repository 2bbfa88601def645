//! Throws, catches and cleanups.

use inkwell::builder::Builder;
use inkwell::values::{FunctionValue, PointerValue};
use stackmap_parser::sites::THROW;

use super::casts::misplaced;
use super::{Emitter, SiteBuilder};
use crate::contract;
use crate::error::{Result, refuse};

impl<'m, 'ctx> Emitter<'m, 'ctx> {
    /// A call that throws `reference` and never returns: follow it with `unreachable`. Inside a
    /// `try` of the same function, give it that one's pad with [`unwinds_to`](SiteBuilder::unwinds_to).
    pub fn throw(&self, reference: PointerValue<'ctx>) -> Result<SiteBuilder<'m, 'ctx>> {
        let signature =
            self.module.get_context().void_type().fn_type(&[self.reference_type().into()], false);
        let throw = self.runtime_function(THROW, signature)?;
        Ok(self.call(throw).arguments(&[reference.into()]))
    }

    /// Makes the builder's block, which must be empty but for phis, a landing pad, and gives the
    /// thrown reference. Every throw lands there. A cleanup, or a catch that does not want it,
    /// [throws](Self::throw) it on.
    pub fn landing_pad(&self, builder: &Builder<'ctx>) -> Result<PointerValue<'ctx>> {
        let block = builder.get_insert_block();
        let Some((block, function)) = block.and_then(|it| Some((it, it.get_parent()?))) else {
            refuse!(InvalidSite, "the builder is not in a function; position it first");
        };
        let last = block.get_last_instruction();
        if last.is_some_and(|last| last.get_opcode() != inkwell::values::InstructionOpcode::Phi) {
            refuse!(InvalidSite, "a landing pad starts its block; build it in an empty one");
        }
        let personality = self.personality();
        if function.get_personality_function().is_some_and(|other| other != personality) {
            refuse!(
                InvalidSite,
                "the function has another personality; catch in a function of its own"
            );
        }
        self.manage(function);
        let pad =
            builder.build_landing_pad(self.reference_type(), personality, &[], true, "thrown");
        Ok(pad.map_err(misplaced)?.into_pointer_value())
    }

    fn personality(&self) -> FunctionValue<'ctx> {
        self.module.get_function(contract::PERSONALITY).unwrap_or_else(|| {
            let signature = self.module.get_context().i32_type().fn_type(&[], true);
            self.module.add_function(contract::PERSONALITY, signature, None)
        })
    }
}
