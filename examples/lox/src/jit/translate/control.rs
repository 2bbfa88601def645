//! Branches, loops and returns.

use std::collections::BTreeMap;
use std::ops::Range;

use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::values::IntValue;

use super::ir::Operand;
use super::state::{Edge, Kind, Phi, State};
use super::{Ended, Flow, Translator};
use crate::bytecode::{CLOSURE, Event, Instruction, Op, Operator, Register};
use crate::tiers::Registers;

/// How many rounds a loop is taken to make.
const ROUNDS: f64 = 8.0;

struct Loop<'c> {
    start: usize,
    header: BasicBlock<'c>,
    phis: Vec<(Register, Phi<'c>)>,
}

/// The paths of one function that are still to be followed.
#[derive(Default)]
struct Paths<'c> {
    /// By the instruction that they lead to.
    forward: BTreeMap<usize, Vec<Edge<'c>>>,
    loops: Vec<Loop<'c>>,
    returns: Vec<Edge<'c>>,
}

fn gives_number(instruction: &Instruction) -> bool {
    use Operator::*;
    match instruction.op {
        Op::Constant { value, .. } => value.as_number().is_some(),
        Op::Binary { operator: Add, .. } => !instruction.has_seen(Event::Other),
        Op::Binary { operator: Subtract | Multiply | Divide, .. } | Op::Negate { .. } => true,
        _ => false,
    }
}

impl<'c> Translator<'_, 'c> {
    /// Translates part of the current frame's code. If the frame is inlined, this gives the paths
    /// that return, each with the result in the frame's first register.
    pub(super) fn body(&mut self, instructions: Range<usize>) -> Vec<Edge<'c>> {
        let (mut paths, mut is_reached) = (Paths::default(), true);
        for pc in instructions {
            self.frame.pc = pc;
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
        for (pc, edges) in paths.forward {
            self.frame.pc = pc;
            if self.join(edges, self.frame.function.live_before(pc)).is_ok() {
                self.state.note_side_effect();
                self.deoptimize();
            }
        }
        paths.returns
    }

    /// Sets the current path aside.
    fn leave(&mut self) -> Edge<'c> {
        Edge { block: self.ir.block(), state: std::mem::take(&mut self.state) }
    }

    pub(super) fn join(&mut self, edges: Vec<Edge<'c>>, live: Registers) -> Flow {
        self.state = State::join(&self.ir, edges, self.frame.base, live).ok_or(Ended)?;
        Ok(())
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
                self.end_loop(own.expect("a loop is entered at its start"))?;
            }
            Op::Return { from } if self.callers.is_empty() => self.ir.return_(self.get(from)),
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
        for (Edge { block, state }, holds) in
            self.fork(condition, weights).into_iter().zip([true, false])
        {
            self.ir.move_to(block);
            self.state = state;
            if let Ok(result) = compute(self, holds) {
                self.set(to, result);
                results.push(self.leave());
            }
        }
        self.join(results, Registers::default().with([to]))?;
        Ok(self.get(to))
    }

    /// A register that the loop only gives numbers stays unboxed around it.
    fn start_loop(&mut self, length: usize) -> Flow<Loop<'c>> {
        let (function, start) = (self.frame.function, self.frame.pc);
        let mut changing = Vec::new();
        for register in function.live_before(start).iter().map(|register| register as Register) {
            let body = function.code[start..start + length].iter();
            let mut writes = body.filter(|it| it.op.destination() == Some(register)).peekable();
            if writes.peek().is_some() {
                let kind = self.state.kind(self.get(register));
                let may_be_number =
                    kind == Kind::Number || kind == Kind::Unknown && self.guesses.paths;
                let is_number = may_be_number && self.guesses.types && writes.all(gives_number);
                if is_number {
                    self.guard_number(self.get(register))?;
                }
                changing.push((register, is_number));
            }
        }
        let (entry, header) = (self.ir.block(), self.ir.new_block());
        let mut phis = Vec::new();
        for (register, is_number) in changing {
            self.ir.move_to(header);
            let phi = if is_number { Phi::number(&self.ir) } else { Phi::tagged(&self.ir) };
            self.ir.move_to(entry);
            phi.add(&self.ir, self.get(register));
            self.set(register, phi.operand());
            phis.push((register, phi));
        }
        self.ir.jump(header);
        self.ir.move_to(header);
        self.state.forget_heap();
        self.state.frequency *= ROUNDS;
        Ok(Loop { start, header, phis })
    }

    fn end_loop(&mut self, own: &Loop<'c>) -> Flow {
        for &(register, phi) in &own.phis {
            if let Operand::Number(_) = phi.operand() {
                self.guard_number(self.get(register))?;
            }
        }
        own.phis.iter().for_each(|&(register, phi)| phi.add(&self.ir, self.get(register)));
        self.ir.jump(own.header);
        Ok(())
    }
}
