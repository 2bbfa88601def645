//! The order of the checks and passes, from a front end's module to IR that LLVM can compile.

use inkwell::module::Module;

use crate::Target;
use crate::check::{self, Platform, Stage};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, Builder, Draft, Function, Layout, Machine, ProcessOptions};
use crate::options::Options;
use crate::passes::lower::{self, Shadows};
use crate::passes::markers::{self, Freedom, Markers};
use crate::passes::{
    addresses, aggregates, allocas, collector, conventions, copies, exceptions, functions,
    inlining, interior, polls, raise, raw, slots, spelling, stack_checks, statepoints, targets,
    thread_locals, undefined,
};
use crate::table::{self, Table};

/// A private copy of a module that passes the verifier.
pub(crate) fn draft_of<'ctx>(module: &Module<'ctx>) -> Result<Draft<'ctx>> {
    check::verifiable(ir::Module::of(module))?;
    Draft::copy_of(module).map_err(|complaint| invalid(module, complaint))
}

/// Runs LLVM's verifier.
pub(crate) fn verify(module: &Module<'_>) -> Result<()> {
    check::verifiable(ir::Module::of(module))?;
    module.verify().map_err(|complaint| invalid(module, complaint.to_string_lossy().into_owned()))
}

fn invalid(module: &Module<'_>, complaint: String) -> Error {
    let error = Error::new(ErrorKind::InvalidIr, format!("the IR is not valid: {complaint}"));
    match Draft::broken_function(module) {
        Some(name) => error.in_function(name),
        None => error,
    }
}

fn managed<'m>(module: ir::Module<'m>) -> impl Iterator<Item = Function<'m>> {
    module.definitions().filter(|function| function.collector().is_some())
}

/// Runs one pass over each function that has the collector.
fn each_managed(
    draft: &mut Draft<'_>,
    pass: impl for<'m> Fn(&'m Draft<'_>, Function<'m>) -> Result<()>,
) -> Result<()> {
    draft.edit(|draft| {
        managed(draft.module()).try_for_each(|function| {
            pass(draft, function).map_err(|error| error.in_function(function.name()))
        })
    })
}

/// Runs one pass over each function.
fn each_function(draft: &mut Draft<'_>, pass: impl for<'m> Fn(&'m Draft<'_>, Function<'m>)) {
    draft.edit(|draft| draft.module().definitions().for_each(|function| pass(draft, function)));
}

pub(crate) struct Pipeline<'a> {
    pub(crate) options: &'a Options,
    pub(crate) platform: Platform,
    pub(crate) machine: &'a Machine,
    /// The optimiser's.
    pub(crate) passes: &'a str,
}

impl Pipeline<'_> {
    /// Copies the module, and runs all that needs none of LLVM's passes.
    pub(crate) fn accept<'ctx>(&self, module: &Module<'ctx>) -> Result<Draft<'ctx>> {
        let mut draft = draft_of(module)?;
        self.machine.adopt(&mut draft);
        check::layout(ir::Module::of(module), self.machine)?;
        check::symbols(draft.module())?;
        draft.edit(spelling::functions);
        draft.edit(raise::run)?;
        draft.edit(exceptions::spell)?;
        draft.edit(spelling::calls);
        collector::imply(draft.module(), self.platform.target);
        check::definitions(draft.module(), self.platform, Stage::Input)?;
        Ok(draft)
    }

    /// Takes what [`accept`](Self::accept) gave to its final form.
    pub(crate) fn transform(
        &self,
        draft: &mut Draft<'_>,
        shadows: Shadows,
        held: &ProcessOptions,
    ) -> Result<Table> {
        let has_collector = managed(draft.module()).next().is_some();
        functions::force_attributes(draft.module(), self.options);
        targets::hide(draft.module());
        collector::protect_sites(draft.module());
        inlining::restrict(draft.module());
        if has_collector {
            self.promote_locals(draft, held)?;
            draft.edit(thread_locals::hide);
            self.hide_addresses(draft);
        }
        exceptions::expect_later_throws(draft.module(), self.options);
        if self.options.stack_checks {
            managed(draft.module()).for_each(stack_checks::keep_recursion);
        }

        self.run_llvm(draft, self.passes, held)?;
        inlining::restore_linkage(draft.module());
        draft.edit(exceptions::remove_stand_ins);
        if has_collector {
            self.expose_references(draft)?;
        }
        check::definitions(draft.module(), self.platform, Stage::Optimised)?;
        check::startup(draft.module())?;

        self.lower_sites(draft, shadows)?;
        if has_collector {
            self.make_statepoints(draft, held)?;
        }
        functions::dissolve_groups(draft.module());
        let table = draft.edit(|draft| {
            allocas::unpin(draft);
            table::scan(draft, self.platform)
        })?;
        if self.options.verify_roots {
            crate::verify::roots(draft.module(), &table)?;
        }
        Ok(table)
    }

    fn run_llvm(&self, draft: &mut Draft<'_>, passes: &str, held: &ProcessOptions) -> Result<()> {
        let outcome = self.machine.run_passes(draft, passes, held);
        outcome.map_err(|message| Error::new(ErrorKind::CodeGeneration, message))
    }

    /// Makes values of local variables, and pins those with references that must stay in memory.
    fn promote_locals(&self, draft: &mut Draft<'_>, held: &ProcessOptions) -> Result<()> {
        if !allocas::any(draft.module()) {
            return Ok(());
        }
        self.run_llvm(draft, "function(mem2reg)", held)?;
        let layout = Layout::of(draft.module());
        each_function(draft, |draft, function| {
            copies::keep_in_locals(draft.module(), &layout, function);
        });
        if allocas::any_hold_references(draft.module()) {
            self.run_llvm(draft, "function(sroa)", held)?;
            allocas::pin_stubborn(draft.module());
        }
        Ok(())
    }

    /// Keeps the optimiser from taking an object's address for a constant. Any function may be
    /// inlined into one that collects.
    fn hide_addresses(&self, draft: &mut Draft<'_>) {
        each_function(draft, undefined::make_zero);
        let freedom = if self.options.polls { Freedom::None } else { Freedom::BetweenCalls };
        draft.edit(|draft| {
            let module = draft.module();
            let mut markers = Markers::new(module, freedom);
            for function in module.definitions() {
                copies::keep_in_heap(module, function);
                raw::shorten(draft, function, |builder, twin, ty| markers.cast(builder, twin, ty));
                addresses::hide(function, &mut markers);
            }
            if markers.any_made() {
                addresses::forget_purity(module);
            }
        });
    }

    /// Leaves every reference in a value of its own, with a base that LLVM can find.
    fn expose_references(&self, draft: &mut Draft<'_>) -> Result<()> {
        let layout = Layout::of(draft.module());
        draft.edit(markers::reveal);
        each_function(draft, |_, function| statepoints::split_result_edges(function));
        if self.options.polls {
            let module = draft.module();
            managed(module).for_each(|function| polls::place(module, function));
        }
        if self.options.stack_checks {
            let module = draft.module();
            managed(module).for_each(|it| stack_checks::place(module, it, self.platform.target));
        }
        draft.edit(|draft| thread_locals::lower(draft, self.platform.target));
        each_managed(draft, aggregates::split)?;
        each_function(draft, |draft, function| {
            raw::shorten(draft, function, Builder::convert);
        });
        each_function(draft, raw::respell_casts_to_references);
        draft.edit(|draft| interior::keep_bases(draft, &layout))
    }

    fn lower_sites(&self, draft: &mut Draft<'_>, shadows: Shadows) -> Result<()> {
        let target = self.platform.target;
        each_function(draft, undefined::make_zero);
        each_managed(draft, |draft, function| {
            slots::demote(draft.module(), function);
            polls::lower(draft.module(), function);
            allocas::merge(draft, function)
        })?;
        each_managed(draft, allocas::initialise)?;
        each_function(draft, |draft, function| {
            conventions::settle(function, target);
            lower::sites(draft, function, target, shadows);
        });
        Ok(())
    }

    fn make_statepoints(&self, draft: &mut Draft<'_>, held: &ProcessOptions) -> Result<()> {
        let mut markers = Markers::new(draft.module(), Freedom::BetweenCalls);
        for function in managed(draft.module()) {
            statepoints::split_long_blocks(function);
            statepoints::mark_vector_bases(function, &mut markers);
        }
        // The pass relocates each call's own arguments, and LLVM would spill even the dead ones.
        self.run_llvm(draft, "rewrite-statepoints-for-gc,function(dce)", held)?;
        draft.edit(markers::reveal);
        for function in managed(draft.module()) {
            statepoints::protect(draft.module(), function);
            if self.platform.target == Target::Aarch64 {
                statepoints::isolate_reloads(function);
            }
        }
        Ok(())
    }
}
