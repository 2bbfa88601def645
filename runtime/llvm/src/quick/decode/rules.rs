//! Sorts a function's calls into classes, and holds them to the same rules as LLVM's path does.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use stackmap_parser::sites::{STACK_CHECK, THROW};

use super::globals::MAX_ALIGNMENT;
use crate::check::site::{Rules, check_statepoint_can_wrap};
use crate::check::{self, Facts, Platform, Stage, references};
use crate::contract::{self, Class, private};
use crate::conventions::{self, Name};
use crate::error::Result;
use crate::ir::{Call, Function, Key, Keys, Module, Opcode};
use crate::passes::exceptions;
use crate::passes::spelling::is_atomic_copy;
use crate::quick::decline;
use crate::values::{REFERENCE_SPACE, holds_references};

/// The attributes that ask something of a function's code which this tier does not do.
static DEMANDS: LazyLock<Keys> = LazyLock::new(|| {
    let known = [
        "alignstack",
        "naked",
        "presplitcoroutine",
        "safestack",
        "shadowcallstack",
        "speculative_load_hardening",
        "ssp",
        "sspreq",
        "sspstrong",
        "fn_ret_thunk_extern",
    ];
    let text = [
        "branch-target-enforcement",
        "fentry-call",
        "function-instrument",
        "instrument-function-entry",
        "instrument-function-entry-inlined",
        "instrument-function-exit",
        "instrument-function-exit-inlined",
        "no_caller_saved_registers",
        "patchable-function",
        "patchable-function-entry",
        "patchable-function-prefix",
        "ptrauth-returns",
        "sign-return-address-key",
        "split-stack",
        "stackrealign",
        "use-soft-float",
        "zero-call-used-regs",
    ];
    Keys::new(known.map(Key::Known).into_iter().chain(text.map(Key::Text)))
});

/// Declines a module that has something else under one of the compiler's names.
pub(super) fn check_names(module: Module<'_>) -> Result<()> {
    for name in [THROW, contract::PERSONALITY, STACK_CHECK, private::STACK_LIMIT] {
        let is_as_expected = |function: Function<'_>| match name {
            THROW => {
                function.content_type()
                    == module.void().function(&[module.pointer_in(REFERENCE_SPACE)])
            }
            contract::PERSONALITY => function.result_type() == module.i32(0).ty(),
            _ => false,
        };
        let is_data = module.variable(name).is_some() || module.has_alias(name);
        if is_data
            || !module.function(name).is_none_or(|it| it.is_declaration() && is_as_expected(it))
        {
            decline!("the module's own `{name}`");
        }
    }
    Ok(())
}

/// What one pass over a function's instructions finds.
#[derive(Default)]
struct Inventory<'m> {
    calls: Vec<Facts<'m>>,
    size: usize,
    /// An `alloca` or `va_arg` gives a reference.
    has_odd_reference: bool,
}

impl<'m> Inventory<'m> {
    fn of(function: Function<'m>) -> Self {
        let mut found = Self { calls: Vec::with_capacity(16), ..Self::default() };
        for instruction in function.instructions() {
            found.size += 1;
            match instruction.opcode() {
                Opcode::LLVMCall | Opcode::LLVMInvoke => {
                    found.calls.extend(instruction.as_call().map(Facts::of))
                }
                Opcode::LLVMAlloca | Opcode::LLVMVAArg => {
                    found.has_odd_reference |= holds_references(instruction.ty())
                }
                _ => {}
            }
        }
        found
    }
}

/// What the checks have found out about a function.
pub(super) struct Survey<'m> {
    pub(super) size: usize,
    pub(super) has_collector: bool,
    pub(super) calls: FxHashMap<Call<'m>, Facts<'m>>,
}

impl<'m> Survey<'m> {
    pub(super) fn of(function: Function<'m>, platform: Platform) -> Result<Self> {
        let target = platform.target;
        check_demands(function, platform)?;
        check::function::check_collector(function)?;
        let Inventory { mut calls, size, has_odd_reference } = Inventory::of(function);
        let throw = function.module().function(THROW).map(|throw| throw.value());
        for call in calls.iter_mut().filter(|call| Some(call.callee()) == throw) {
            call.class = Class::Runtime;
        }
        let is_stated = function.has_collector() || exceptions::catches(function);
        let has_collector = is_stated || calls.iter().any(Facts::asks_for_statepoint);

        let rules = Rules {
            target,
            registers: platform.registers(function),
            has_collector,
            stage: Stage::Only,
        };
        let mut may_hide_references = false;
        for call in &mut calls {
            check_spelling(call).map_err(|error| super::function::blame(error, *call.call))?;
            // A front end that did not ask for the collector expects no record of `printf`.
            let cannot_be_recorded =
                || !call.asks_for_statepoint() && check_statepoint_can_wrap(call, target).is_err();
            let is_excused = call.class == Class::Ordinary
                && !is_stated
                && (!has_collector || cannot_be_recorded());
            let rules = Rules { has_collector: has_collector && !is_excused, ..rules };
            rules.check(call).map_err(|error| error.at_site(call.id()))?;
            may_hide_references |=
                call.class == Class::Patchpoint && references::may_collect(call.call);
            if is_excused {
                call.class = Class::Leaf;
            }
        }
        check::function::check_sites(function, &calls, target)?;
        if has_collector && has_odd_reference {
            references::check_types(function)?;
        }
        if may_hide_references {
            references::check_patchpoints(function, &function.calls(), has_collector)?;
        }
        let calls = calls.into_iter().map(|facts| (facts.call, facts)).collect();
        Ok(Self { size, has_collector, calls })
    }
}

fn check_demands(function: Function<'_>, platform: Platform) -> Result<()> {
    if !conventions::is_like_c(function.convention(), platform.target) {
        decline!("a function of {}", Name(function.convention()));
    }
    for (key, text) in function.attributes().among(&DEMANDS) {
        if !matches!((key.name(), text), ("sign-return-address-key", Some("a_key"))) {
            decline!("the attribute `{}`", key.name());
        }
    }
    if function.has_data() || !function.section().is_empty() || function.alignment() > MAX_ALIGNMENT
    {
        decline!("a function with a section, a prefix or a great alignment");
    }
    Ok(())
}

/// Declines the ways of saying a thing that LLVM's path rewrites before it checks them.
fn check_spelling(call: &Facts<'_>) -> Result<()> {
    let class = call.class;
    if class == Class::Statepoint {
        decline!("a hand-written statepoint");
    }
    if class == Class::Leaf {
        if call.callee().is_inline_asm() {
            decline!("inline assembly");
        }
        if is_atomic_copy(call.call) {
            decline!("an element-wise atomic copy");
        }
        // Its bundles are only hints.
        if call.callee().is_named("llvm.assume") {
            return Ok(());
        }
    }
    if let Some(tag) = &call.other_tag {
        decline!("a \"{tag}\" bundle");
    }
    let target = match class {
        Class::Patchpoint => call.operand(contract::CALLEE),
        Class::Patchable => call.callee(),
        _ => return Ok(()),
    };
    if target.as_instruction().is_some_and(|cast| cast.operands().all(|it| it.is_constant())) {
        decline!("a target that is computed from constants");
    }
    Ok(())
}
