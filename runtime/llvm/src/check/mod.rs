//! Refuses IR that passes LLVM's verifier and would then crash it or be recorded wrongly.
//!
//! The checks only read. They run on the input, and again after the optimiser, which can move a
//! hazard into a function that has the collector.

pub(crate) mod conventions;
pub(crate) mod function;
mod layout;
pub(crate) mod references;
pub(crate) mod site;
mod startup;
mod symbols;

pub(crate) use layout::layout;
pub(crate) use startup::startup;
pub(crate) use symbols::{symbols, verifiable};

use crate::Target;
use crate::contract::blame;
use crate::error::Result;
use crate::ir::{Call, Function, Module};
use crate::values::Registers;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Input,
    Optimised,
    /// Both at once, since the quick tier optimises nothing.
    Only,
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
        check_whole(function, &calls, platform.target, stage)
            .map_err(|error| error.in_function(function.name()))?;
    }
    Ok(())
}

fn check_whole<'m>(
    function: Function<'m>,
    calls: &[Call<'m>],
    target: Target,
    stage: Stage,
) -> Result<()> {
    function::check(function, calls, function.collector().is_some(), target)?;
    references::check(function, calls)?;
    // The optimiser may well remove whatever these would refuse.
    if stage == Stage::Optimised {
        function::check_exceptions(function)?;
        conventions::check(function, calls, target)?;
        references::check_raw_pointers(function)?;
    }
    Ok(())
}
