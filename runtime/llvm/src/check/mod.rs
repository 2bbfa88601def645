//! Refuses IR that passes LLVM's verifier and would then crash it or be recorded wrongly.
//!
//! The checks only read. They run on the input, and again after the optimiser, which can move a
//! hazard into a function that has the collector.

mod function;
pub(crate) mod references;
pub(crate) mod site;
mod symbols;

pub(crate) use symbols::symbols;

use crate::Target;
use crate::contract::blame;
use crate::error::Result;
use crate::ir::{Function, Module};
use crate::values::Registers;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Input,
    Optimised,
}

/// What code is being compiled for.
#[derive(Clone, Copy)]
pub(crate) struct Platform<'a> {
    pub(crate) target: Target,
    pub(crate) features: &'a str,
}

impl Platform<'_> {
    pub(crate) fn registers(self, function: Function<'_>) -> Registers {
        Registers::of(function, self.target, self.features)
    }
}

pub(crate) fn definitions(module: Module<'_>, platform: Platform<'_>, stage: Stage) -> Result<()> {
    for function in module.definitions() {
        let calls = function.calls();
        let rules = site::Rules {
            target: platform.target,
            registers: platform.registers(function),
            has_collector: function.collector().is_some(),
            stage,
        };
        for &call in &calls {
            rules.check(call).map_err(|error| blame(error, function, call))?;
        }
        function::check(function, &calls, platform.target)
            .and_then(|()| references::check(function, &calls))
            .map_err(|error| error.in_function(function.name()))?;
    }
    Ok(())
}
