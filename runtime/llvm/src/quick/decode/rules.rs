//! Sorts a function's calls into classes, and holds them to the same rules as LLVM's path does.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use stackmap_parser::sites::{STACK_CHECK, THROW};

use super::globals::MAX_ALIGNMENT;
use crate::check::site::{Rules, check_statepoint_can_wrap};
use crate::check::{self, Platform, Stage, references};
use crate::contract::{self, Class, asks_for_statepoint, private};
use crate::conventions::{self, Name};
use crate::error::Result;
use crate::ir::{Call, Function, Key, Keys, Module};
use crate::passes::exceptions;
use crate::passes::spelling::is_atomic_copy;
use crate::quick::decline;
use crate::values::REFERENCE_SPACE;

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
        "split-stack",
        "stackrealign",
        "use-soft-float",
        "zero-call-used-regs",
    ];
    Keys::new(known.map(Key::Known).into_iter().chain(text.map(Key::Text)))
});

/// Declines a module that has something else under one of the compiler's names.
pub(super) fn check_names(module: Module<'_>) -> Result<()> {
    let throwing = module.void().function(&[module.pointer_in(REFERENCE_SPACE)]);
    for name in [THROW, contract::PERSONALITY, STACK_CHECK, private::STACK_LIMIT] {
        let is_as_expected = |function: Function<'_>| match name {
            THROW => function.is_declaration() && function.content_type() == throwing,
            contract::PERSONALITY => {
                function.is_declaration() && function.result_type() == module.i32(0).ty()
            }
            _ => false,
        };
        let is_data = module.variable(name).is_some() || module.has_alias(name);
        if is_data || !module.function(name).is_none_or(is_as_expected) {
            decline!("the module's own `{name}`");
        }
    }
    Ok(())
}

/// What the checks have found out about a function.
pub(super) struct Survey<'m> {
    pub(super) has_collector: bool,
    pub(super) classes: FxHashMap<Call<'m>, Class>,
}

impl<'m> Survey<'m> {
    pub(super) fn of(function: Function<'m>, platform: Platform<'_>) -> Result<Self> {
        let target = platform.target;
        check_demands(function, platform)?;
        let calls = function.calls();
        let is_stated = function.collector().is_some() || exceptions::catches(function);
        let is_throw = |call: Call<'_>| call.callee().is_named(THROW);
        let has_collector =
            is_stated || calls.iter().any(|&call| asks_for_statepoint(call) || is_throw(call));

        let rules = Rules {
            target,
            registers: platform.registers(function),
            has_collector,
            stage: Stage::Only,
        };
        let mut classes = FxHashMap::with_capacity_and_hasher(calls.len(), Default::default());
        for &call in &calls {
            let mut class = if is_throw(call) { Class::Runtime } else { Class::of(call) };
            check_spelling(call, class).map_err(|error| super::function::blame(error, *call))?;
            // A front end that did not ask for the collector expects no record of `printf`.
            let is_excused = class == Class::Ordinary
                && !is_stated
                && (!has_collector
                    || !asks_for_statepoint(call)
                        && check_statepoint_can_wrap(call, target).is_err());
            let rules = Rules { has_collector: has_collector && !is_excused, ..rules };
            rules.check(call).map_err(|error| error.at_site(contract::site_id(call)))?;
            if is_excused {
                class = Class::Leaf;
            }
            classes.insert(call, class);
        }
        check::function::check(function, &calls, has_collector, target)?;
        if has_collector {
            references::check_types(function)?;
        }
        if classes.values().any(|&class| class == Class::Patchpoint) {
            references::check_patchpoints(function, &calls, has_collector)?;
        }
        Ok(Self { has_collector, classes })
    }
}

fn check_demands(function: Function<'_>, platform: Platform<'_>) -> Result<()> {
    if !conventions::is_like_c(function.convention(), platform.target) {
        decline!("a function of {}", Name(function.convention()));
    }
    if let Some(key) = function.attributes().any_of(&DEMANDS) {
        decline!("the attribute `{}`", key.name());
    }
    if function
        .attributes()
        .text(Key::Text("sign-return-address-key"))
        .is_some_and(|key| key != "a_key")
    {
        decline!("a return address that is signed with key B");
    }
    if function.has_data() || !function.section().is_empty() || function.alignment() > MAX_ALIGNMENT
    {
        decline!("a function with a section, a prefix or a great alignment");
    }
    Ok(())
}

/// Declines the ways of saying a thing that LLVM's path rewrites before it checks them.
fn check_spelling(call: Call<'_>, class: Class) -> Result<()> {
    if class == Class::Statepoint {
        decline!("a hand-written statepoint");
    }
    if call.callee().is_inline_asm() {
        decline!("inline assembly");
    }
    if is_atomic_copy(call) {
        decline!("an element-wise atomic copy");
    }
    if call.callee().name_starts_with("llvm.assume") {
        return Ok(());
    }
    if let Some((tag, _)) = call.bundles().iter().find(|(tag, _)| tag != contract::DEOPT) {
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
