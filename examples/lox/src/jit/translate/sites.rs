//! The ways into the VM that come back: calls, caches and polls, and their landing pads.

use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::types::PointerType;
use stackmap_llvm::inkwell::values::{BasicValueEnum, PointerValue};
use stackmap_llvm::{Holds, SiteBuilder};

use super::ir::Operand;
use super::state::{Edge, State};
use super::{Catch, Translator};
use crate::jit::handlers::{PERFORM, REFUEL};
use crate::jit::leaves;
use crate::tiers::Tier;

/// How often a call is taken to throw.
const THROW_RATE: f64 = 0.01;

impl<'m, 'c> Translator<'m, 'c> {
    /// If the unit catches what is thrown here: the frame's depth, the handler, and its register.
    pub(super) fn handler(&self) -> Option<(usize, usize, usize)> {
        let frames = Vec::from_iter(self.callers.iter().chain([&self.frame]));
        frames.into_iter().enumerate().rev().find_map(|(depth, frame)| {
            let (pc, register) = frame.function.handler_of(frame.pc)?;
            Some((depth, pc, frame.base + usize::from(register)))
        })
    }

    /// Inside a `try`, gives the site a landing pad, from which a path leads to the handler.
    pub(super) fn may_throw(&mut self, site: SiteBuilder<'m, 'c>) -> SiteBuilder<'m, 'c> {
        let Some((depth, pc, register)) = self.handler() else { return site };
        let (here, pad) = (self.ir.block(), self.ir.new_block());
        let mut state =
            State { frequency: self.state.frequency * THROW_RATE, ..self.state.clone() };
        self.ir.move_to(pad);
        state.registers[register] = Operand::Tagged(self.ir.landing_pad());
        state.forget_heap();
        self.catches.push(Catch { depth, pc, edge: Edge { block: pad, state } });
        self.ir.move_to(here);
        site.unwinds_to(pad)
    }

    pub(super) fn arguments(&mut self, values: &[Operand<'c>]) -> Vec<BasicValueEnum<'c>> {
        values.iter().map(|&value| self.tagged(value).into()).collect()
    }

    /// Makes the call that ends the current instruction. It may run any code, and if that
    /// invalidates this code, the interpreter goes on from the next instruction with its result.
    pub(super) fn call_out(
        &mut self,
        site: impl FnOnce(u64) -> SiteBuilder<'m, 'c>,
    ) -> Operand<'c> {
        let snapshot = self.snapshot(self.frame.function.live_across(self.frame.pc));
        let site = self.may_throw(self.with_state(site(snapshot.position.into()), &snapshot));
        let result = self.ir.result_of(site);
        self.state.forget_heap();
        Operand::Tagged(result)
    }

    /// Has the VM do the current instruction.
    pub(super) fn perform(&mut self, first: Operand<'c>, second: Operand<'c>) -> Operand<'c> {
        let (word, reference, emit) = (self.ir.word, self.ir.reference, self.ir.emit);
        let signature =
            reference.fn_type(&[word.into(), reference.into(), reference.into()], false);
        let perform = self.ir.runtime_function(PERFORM, signature);
        let [first, second] = [first, second].map(|operand| self.tagged(operand).into());
        self.call_out(|id| {
            emit.call(perform).id(id).arguments(&[word.const_int(id, false).into(), first, second])
        })
    }

    /// A cache that never collects, and gives a value.
    pub(super) fn patchpoint(&mut self, values: &[Operand<'c>], holds: Holds) -> Operand<'c> {
        let arguments = self.arguments(values);
        let site = self.ir.emit.patchpoint(self.position().into()).arguments(&arguments);
        Operand::Tagged(self.ir.result_of(site.returns(self.ir.reference).holds(holds)))
    }

    /// Calls a leaf function, with the current instruction and two values.
    pub(super) fn leaf(
        &mut self,
        name: &str,
        result: PointerType<'c>,
        values: [Operand<'c>; 2],
    ) -> PointerValue<'c> {
        let [first, second] = values.map(|value| self.tagged(value).into());
        if self.ir.module.get_function(name).is_none() {
            self.links = leaves::link(std::mem::take(&mut self.links), name);
        }
        let (ir, value) = (&self.ir, self.ir.reference.into());
        let leaf =
            ir.emit.leaf_function(name, result.fn_type(&[ir.pointer.into(), value, value], false));
        let call = ir.emit.leaf_call(leaf.expect("each name has one signature"));
        ir.result_of(call.arguments(&[ir.address(self.at()).into(), first, second]))
    }

    /// If it fails, the interpreter repeats the instruction and meets the error.
    pub(super) fn allocating_leaf(&mut self, name: &str, values: [Operand<'c>; 2]) -> Operand<'c> {
        self.check_nursery();
        let result = self.leaf(name, self.ir.reference, values);
        // It may have taken any amount, so the next allocation has to check again.
        self.state.has_polled = false;
        self.guard_present(Operand::Tagged(result))
    }

    /// Comes at the unit's start and at the end of each round of a loop, after this many instructions.
    pub(super) fn pace(&mut self, instructions: usize, is_in_loop: bool) {
        if self.tier == Tier::Quick && !self.vm.options.quick_only {
            self.burn_fuel(instructions, is_in_loop);
        }
        if !self.jit.is_never_interrupted.is_valid() {
            let poll = self.may_throw(self.ir.emit.poll().id(self.position().into()));
            self.ir.site(poll);
        }
    }

    /// A loop may never end, so it leaves for the better code when that is there.
    fn burn_fuel(&mut self, instructions: usize, is_in_loop: bool) {
        let (ir, word, truth) = (&self.ir, self.ir.word, self.ir.context.bool_type());
        let fuel = ir.address(self.region.unit(self.vm).fuel.as_ptr());
        let left = ir.add(ir.load(word, fuel).into_int_value(), -(instructions as i64));
        ir.store(fuel, left);
        let next = ir.detour_unless(ir.compare(IntPredicate::SGT, left, 0));
        let refuel = ir.runtime_function(REFUEL, truth.fn_type(&[word.into(); 2], false));
        let start = self.region.loop_start.map_or(0, |start| start as u64 + 1);
        let region = [self.region.function.into(), start].map(|it| ir.integer(it).into());
        let call = ir.emit.call(refuel).id(self.position().into());
        let is_superseded = ir.truth_of(call.arguments(&region));
        if is_in_loop {
            let stay = ir.detour_unless(ir.not(is_superseded));
            let flag = ir.address(self.jit.is_moving_up.as_ptr());
            ir.store(flag, ir.context.i8_type().const_int(1, false));
            self.deoptimize();
            self.ir.move_to(stay);
        }
        self.ir.rejoin(next);
    }
}
