//! Branches, handlers and returns.

use std::collections::BTreeMap;
use std::ops::Range;

use stackmap_llvm::inkwell::values::IntValue;

use super::ir::{NIL, Operand};
use super::loops::Loop;
use super::state::{Edge, State};
use super::{Ended, Flow, Translator};
use crate::bytecode::{CLOSURE, Event, Op, Register};

/// The paths of one function that are still to be followed.
#[derive(Default)]
struct Paths<'c> {
    /// By the instruction that they lead to.
    forward: BTreeMap<usize, Vec<Edge<'c>>>,
    loops: Vec<Loop<'c>>,
    returns: Vec<Edge<'c>>,
}

impl<'c> Translator<'_, 'c> {
    /// Translates part of the current frame's code. If the frame is inlined, this gives the paths
    /// that return, each with the result in the frame's first register.
    pub(super) fn body(&mut self, instructions: Range<usize>) -> Vec<Edge<'c>> {
        let (mut paths, mut is_reached) = (Paths::default(), true);
        for pc in instructions {
            self.frame.pc = pc;
            self.claim_catches(&mut paths);
            if let Some(mut edges) = paths.forward.remove(&pc) {
                edges.extend(is_reached.then(|| self.leave()));
                is_reached = self.join(edges, self.frame.function.live_before(pc)).is_ok();
            }
            if is_reached {
                self.instructions += 1;
                is_reached = self.step(&mut paths).is_ok();
            }
        }
        // What is left leads out of a loop that was compiled by itself.
        loop {
            self.claim_catches(&mut paths);
            let Some((pc, edges)) = paths.forward.pop_first() else { return paths.returns };
            self.frame.pc = pc;
            if self.join(edges, self.frame.function.live_before(pc)).is_ok() {
                self.state.note_side_effect();
                self.deoptimize();
            }
        }
    }

    /// Takes the paths from landing pads that lead to handlers of the current frame.
    fn claim_catches(&mut self, paths: &mut Paths<'c>) {
        let depth = self.callers.len();
        for catch in self.catches.extract_if(.., |catch| catch.depth == depth) {
            paths.forward.entry(catch.pc).or_default().push(catch.edge);
        }
    }

    fn step(&mut self, paths: &mut Paths<'c>) -> Flow {
        let (op, pc) = (self.at().op, self.frame.pc);
        if self.vm.options.deopt_stress && self.state.checkpoint.is_none() {
            self.count_down();
        }
        match op {
            Op::Jump { distance } => {
                paths.forward.entry(pc + distance as usize).or_default().push(self.leave())
            }
            Op::Branch { condition, when, distance } => {
                let target = pc + distance as usize;
                let leaves_unit =
                    self.callers.is_empty() && !self.region.instructions(self.vm).contains(&target);
                for (edge, truth) in
                    self.split(condition, !leaves_unit).into_iter().zip([true, false])
                {
                    paths
                        .forward
                        .entry(if truth == when { target } else { pc + 1 })
                        .or_default()
                        .extend(edge);
                }
            }
            Op::LoopStart { length } => {
                paths.loops.push(self.start_loop(length as usize)?);
                return Ok(());
            }
            Op::LoopEnd { length } => {
                let own = paths.loops.iter().rfind(|it| it.start == pc - length as usize);
                self.pace(length as usize, true);
                self.end_loop(own.expect("a loop is entered at its start"))?;
            }
            Op::Catch { .. } if self.guesses.paths && !self.at().has_seen(Event::Caught) => {
                self.deoptimize();
            }
            Op::Catch { .. } => return Ok(()),
            Op::Throw { from } | Op::Rethrow { kept: from } => {
                self.perform(self.get(from), NIL);
                self.ir.unreachable();
            }
            Op::Return { from } if self.callers.is_empty() => {
                let result = self.real(self.get(from));
                self.ir.return_(result);
            }
            Op::Return { from } => {
                self.set(CLOSURE, self.get(from));
                paths.returns.push(self.leave());
            }
            _ => {
                let result = self.instruction()?;
                op.destination().inspect(|&to| self.set(to, result));
                return Ok(());
            }
        }
        Err(Ended)
    }

    /// Ends the current path in one for a true condition and one for a false, where they can happen.
    fn split(&mut self, register: Register, may_guess: bool) -> [Option<Edge<'c>>; 2] {
        let condition = self.get(register);
        let [falsey, truthy] = self.at().outcomes.each_ref().map(|count| count.get());
        let is_one_sided = may_guess && self.guesses.paths && (falsey == 0) != (truthy == 0);
        let only = self.known_truth(condition).or_else(|| {
            is_one_sided.then_some(truthy > 0).inspect(|&truth| {
                let is_truthy = self.ir.is_truthy(condition);
                self.guard(if truth { is_truthy } else { self.ir.not(is_truthy) });
            })
        });
        let mut edges = match only {
            Some(truth) => [true, false].map(|side| (side == truth).then(|| self.leave())),
            None => {
                self.fork(self.ir.is_truthy(condition), [truthy / 2 + 1, falsey / 2 + 1]).map(Some)
            }
        };
        for (edge, truth) in edges.iter_mut().zip([true, false]) {
            if let (Some(edge), Operand::Truth(_)) = (edge, condition) {
                edge.state.registers[self.frame.base + usize::from(register)] =
                    Operand::Constant(truth.into());
            }
        }
        edges
    }

    /// Ends the current path in one where `condition` holds and one where it does not.
    fn fork(&mut self, condition: IntValue<'c>, weights: [u32; 2]) -> [Edge<'c>; 2] {
        self.checkpoint();
        let blocks = [self.ir.new_block(), self.ir.new_block()];
        self.ir.branch(condition, blocks, weights);
        let (state, total) = (self.leave().state, f64::from(weights[0]) + f64::from(weights[1]));
        [0, 1].map(|side| {
            let frequency = state.frequency * f64::from(weights[side]) / total;
            Edge { block: blocks[side], state: State { frequency, ..state.clone() } }
        })
    }

    /// Computes the current instruction's result in one of two ways.
    pub(super) fn either(
        &mut self,
        condition: IntValue<'c>,
        weights: [u32; 2],
        mut compute: impl FnMut(&mut Self, bool) -> Flow<Operand<'c>>,
    ) -> Flow<Operand<'c>> {
        let to = self.at().op.destination().expect("it has a result");
        let mut results = Vec::new();
        for (edge, holds) in self.fork(condition, weights).into_iter().zip([true, false]) {
            self.follow(edge);
            if let Ok(result) = compute(self, holds) {
                self.set(to, result);
                results.push(self.leave());
            }
        }
        self.join_results(results)?;
        Ok(self.get(to))
    }

    /// Joins paths that have each set the current instruction's result.
    pub(super) fn join_results(&mut self, edges: Vec<Edge<'c>>) -> Flow {
        let live = self.frame.function.live_across(self.frame.pc);
        self.join(edges, live.with(self.at().op.destination()))
    }
}
