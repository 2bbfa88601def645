//! Refuses IR that passes LLVM's verifier and would then crash it or be recorded wrongly.
//!
//! The checks only read. They run on the input, and again after the optimiser, which can move a
//! hazard into a function that has the collector.

pub(crate) mod conventions;
mod facts;
pub(crate) mod function;
mod layout;
pub(crate) mod references;
pub(crate) mod site;
mod startup;
mod symbols;

pub(crate) use facts::Facts;
pub(crate) use layout::layout;
pub(crate) use startup::startup;
pub(crate) use symbols::{symbols, verifiable};

use crate::Target;
use crate::contract::blame;
use crate::error::Result;
use crate::ir::{Call, Function, Module};
use crate::values::{Features, Registers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Input,
    Optimised,
    /// Both at once, since the quick tier optimises nothing.
    Only,
}

/// What code is being compiled for.
#[derive(Clone, Copy)]
pub(crate) struct Platform {
    pub(crate) target: Target,
    pub(crate) features: Features,
}

impl Platform {
    pub(crate) fn registers(self, function: Function<'_>) -> Registers {
        Registers::of(function, self.target, self.features)
    }
}

pub(crate) fn definitions(module: Module<'_>, platform: Platform, stage: Stage) -> Result<()> {
    for function in module.definitions() {
        let calls = function.calls();
        let rules = site::Rules {
            target: platform.target,
            registers: platform.registers(function),
            has_collector: function.collector().is_some(),
            stage,
        };
        let facts: Vec<_> = calls.iter().copied().map(Facts::of).collect();
        for call in &facts {
            rules.check(call).map_err(|error| blame(error, function, call.call))?;
        }
        check_whole(function, &calls, &facts, platform.target, stage)
            .map_err(|error| error.in_function(function.name()))?;
    }
    Ok(())
}

fn check_whole<'m>(
    function: Function<'m>,
    calls: &[Call<'m>],
    facts: &[Facts<'m>],
    target: Target,
    stage: Stage,
) -> Result<()> {
    function::check(function, facts, target)?;
    references::check(function, calls)?;
    // The optimiser may well remove whatever these would refuse.
    if stage == Stage::Optimised {
        function::check_exceptions(function)?;
        conventions::check(function, calls, target)?;
        references::check_raw_pointers(function)?;
    }
    Ok(())
}
