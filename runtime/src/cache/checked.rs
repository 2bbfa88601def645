//! Compares a case with the types of its site. For its shorthand, that is done only in checked mode.

use stackmap_parser::sites::ValueType;
use stackmap_patcher::{Ending, Outcome, Subject};

use super::{Case, Signature};
use crate::error::{Result, bail};
use crate::module::SiteDescription;
use crate::value::suits;

impl Case {
    /// Whether [`Self::prepare_steps`] is needed.
    #[inline]
    pub(crate) fn has_steps(&self) -> bool {
        self.code.steps.is_some()
    }

    /// Whether its steps call with arguments of their own choosing.
    pub(crate) fn rearranges(&self) -> bool {
        self.code.steps.as_ref().is_some_and(|steps| matches!(steps.ending, Ending::Call(..)))
    }

    /// Checks its steps, in every mode, and tells them how to call a leaf. `listed` is what the VM
    /// has said of the callee's parameters.
    pub(crate) fn prepare_steps(
        &mut self,
        site: Signature<'_>,
        listed: Option<&[ValueType]>,
        leaf_caller: usize,
    ) -> Result<()> {
        let Some(steps) = &mut self.code.steps else { return Ok(()) };
        steps.leaf_caller = leaf_caller;
        super::typing::check(steps, site, listed)
    }

    pub(crate) fn check_types(&self, site: &SiteDescription) -> Result<()> {
        let type_of = |argument: u8| site.arguments.get(usize::from(argument)).copied();
        for argument in self.arguments_used_as_addresses() {
            let is_address =
                |ty| matches!(ty, ValueType::Pointer | ValueType::Reference | ValueType::I64);
            if let Some(ty) = type_of(argument).filter(|&ty| !is_address(ty)) {
                bail!(
                    BadCase,
                    "the case takes argument {argument} for an address, but it is {ty:?}"
                );
            }
        }
        for (index, guard) in self.code.guards.iter().enumerate() {
            if let Subject::Argument(argument) = guard.subject
                && let Some(ty) = type_of(argument).filter(|&ty| ty != ValueType::Reference)
                && self.guard_holds_a_reference(index)
            {
                bail!(
                    BadCase,
                    "the case compares a reference with argument {argument}, which is {ty:?}"
                );
            }
        }
        if let (Outcome::Constant(bits), Some(given), Some(wanted)) =
            (self.code.outcome, self.constant_type, site.result)
            && !suits(given, bits, wanted)
        {
            bail!(
                BadCase,
                "the case gives {given:?} {bits:#x}, but the site's result is {wanted:?}"
            );
        }
        Ok(())
    }

    fn arguments_used_as_addresses(&self) -> Vec<u8> {
        let mut arguments = Vec::new();
        for guard in &self.code.guards {
            if let Subject::Word(argument, ..) = guard.subject {
                arguments.push(argument);
            }
        }
        arguments.extend(self.code.store.map(|store| store.field.argument));
        arguments.extend(self.code.transition.map(|transition| transition.argument));
        if let Outcome::Load(field) = self.code.outcome {
            arguments.push(field.argument);
        }
        arguments
    }
}
