//! From a hot region to its code: at once with the quick back end, or later with LLVM's.

use std::time::Instant;

use stackmap_llvm::Compiler;
use stackmap_runtime::{ErrorKind, LoadOptions};

use super::unit::Region;
use super::worker::{self, Job, Worker};
use super::{Jit, caches, deopt, handlers, translate};
use crate::error::{Error, Result};
use crate::tiers::{Compiled, Tier};
use crate::vm::Vm;

/// How many instructions quick code runs before it asks a busy compiler again.
const REFUEL: i64 = 200_000;
/// The program's own stack may be nearly full, so the translator gets another.
const TRANSLATOR_STACK_BYTES: usize = 4 << 20;

/// What LLVM's thread is working on.
pub struct InProgress {
    region: Region,
    generation: u32,
    options: LoadOptions,
}

impl Jit {
    /// Gets a region its first code, or better code after failed guards.
    pub(super) fn compile(&self, vm: &Vm, region: Region) -> Result<()> {
        let (unit, first_tier) = (region.unit(vm), self.first_tier);
        if first_tier == Tier::Llvm && self.in_progress.borrow().is_some() {
            return Ok(());
        }
        if unit.entry().is_some() {
            unit.generation.update(|generation| generation + 1);
        }
        match first_tier {
            Tier::Quick => self.compile_quickly(vm, region),
            Tier::Llvm => self.request_llvm(vm, region),
        }
    }

    /// Quick code has run out of fuel. Gives whether there is code that it should leave for.
    pub(super) fn refuel(&self, vm: &Vm, region: Region) -> Result<bool> {
        let unit = region.unit(vm);
        unit.fuel.set(REFUEL.min(self.fuel));
        self.install_finished(vm)?;
        if unit.tier() == Some(Tier::Quick) && self.in_progress.borrow().is_none() {
            self.request_llvm(vm, region)?;
        }
        Ok(unit.tier() != Some(Tier::Quick))
    }

    fn translate(&self, vm: &Vm, region: Region, tier: Tier) -> Result<(Job, LoadOptions)> {
        let started = Instant::now();
        let attempt = || {
            let (job, links) = Job::build(|context, module| {
                translate::translate(vm, self, region, tier, context, module)
            });
            Some((job, links?))
        };
        let until_done = || std::iter::repeat_with(attempt).flatten().next();
        let (job, links) =
            stacker::grow(TRANSLATOR_STACK_BYTES, until_done).expect("it never runs out");
        let options = links?
            .on_miss(caches::miss)
            .on_deopt(move |frame| deopt::resume(frame, region))
            .on_stack_overflow(|_| handlers::stack_overflow());
        self.statistics.borrow_mut().translating += started.elapsed();
        Ok((job, options))
    }

    fn compile_quickly(&self, vm: &Vm, region: Region) -> Result<()> {
        let (job, options) = self.translate(vm, region, Tier::Quick)?;
        let started = Instant::now();
        if self.quick.get().is_none() {
            let compiler = Compiler::new(worker::options());
            let _ = self.quick.set(compiler.map_err(Error::fatal)?);
        }
        let quick = self.quick.get().expect("it has been made");
        let object = job.compile_quickly(quick)?;
        self.statistics.borrow_mut().compiling_quickly += started.elapsed();
        region.unit(vm).fuel.set(self.fuel);
        self.install(vm, region, Tier::Quick, &object, &options)
    }

    /// There is one job at a time, so each is chosen as late as can be, with the best feedback.
    fn request_llvm(&self, vm: &Vm, region: Region) -> Result<()> {
        if self.worker.get().is_none() {
            let _ = self.worker.set(Worker::spawn()?);
        }
        self.read_hits(&region.unit(vm))?;
        let (job, options) = self.translate(vm, region, Tier::Llvm)?;
        let generation = region.unit(vm).generation.get();
        self.in_progress.replace(Some(InProgress { region, generation, options }));
        self.worker.get().expect("it has been started").submit(job);
        self.install_finished(vm)
    }

    /// Loads what LLVM has finished, unless its guesses have been found wrong meanwhile.
    pub(super) fn install_finished(&self, vm: &Vm) -> Result<()> {
        let worker = self.worker.get().filter(|_| self.in_progress.borrow().is_some());
        let Some(output) = worker.and_then(|worker| worker.finished(self.waits_for_compiler))
        else {
            return Ok(());
        };
        let InProgress { region, generation, options } =
            self.in_progress.take().expect("there was a job");
        let (object, time_in_llvm) = output?;
        self.statistics.borrow_mut().compiling += time_in_llvm;
        if generation != region.unit(vm).generation.get() {
            return Ok(());
        }
        self.install(vm, region, Tier::Llvm, &object, &options)
    }

    /// Loads an object, in place of any older code.
    fn install(
        &self,
        vm: &Vm,
        region: Region,
        tier: Tier,
        object: &[u8],
        options: &LoadOptions,
    ) -> Result<()> {
        let started = Instant::now();
        // SAFETY: the translator made the object, for these symbols and handlers.
        let code = match unsafe { self.runtime.load(object, options) } {
            // A constant has changed meanwhile. The region is still hot, and will ask again.
            Err(error) if error.kind() == ErrorKind::Invalidated => return Ok(()),
            loaded => loaded?,
        };
        let (entry, unit) = (code.function(&region.symbol(vm))?, region.unit(vm));
        let (function, mut statistics) = (region.function(vm), self.statistics.borrow_mut());
        if region.loop_start.is_some() {
            statistics.loops += 1;
            function.tiers.loops.next_look.set(0);
        } else {
            statistics.functions += 1;
            function.tiers.calls.next_look.set(0);
            // Its loops need code of their own only if a call that has begun runs on for long.
            function.tiers.loops.total.set(0);
            if let Some(stub) = function.tiers.stub.get() {
                // SAFETY: it is the same function.
                unsafe { stub.set_target(&entry) }?;
                self.runtime.clear_caches(function.id.into());
            }
        }
        unit.failures.set(0);
        unit.compiled.replace(Some(Compiled { code, entry, tier }));
        statistics.quick_units += u64::from(tier == Tier::Quick);
        statistics.loading += started.elapsed();
        Ok(())
    }
}
