//! The start and end of a loop. What it only gives numbers stays unboxed around it.

use stackmap_llvm::inkwell::basic_block::BasicBlock;

use super::ir::Operand;
use super::join::Phi;
use super::state::{Area, Kind, State};
use super::{Flow, Translator};
use crate::bytecode::{Event, Instruction, Op, Operator, Register};
use crate::global::Global;

/// How many rounds a loop is taken to make.
const ROUNDS: f64 = 8.0;
const MOST_CARRIED_GLOBALS: usize = 8;

/// What one round leaves for the next.
#[derive(Clone, Copy)]
enum Carried {
    Register(Register),
    /// It is still stored whenever it is assigned, but need not be loaded again.
    Global(&'static Global),
}

pub struct Loop<'c> {
    pub start: usize,
    header: BasicBlock<'c>,
    phis: Vec<(Carried, Phi<'c>)>,
    /// The objects that it began with as virtual ones, and where each was made.
    virtuals: Vec<(u32, &'static Instruction)>,
}

fn computes_number(instruction: &Instruction) -> bool {
    use Operator::*;
    match instruction.op {
        Op::Constant { value, .. } => value.as_number().is_some(),
        Op::Binary { operator: Add, .. } => !instruction.has_seen(Event::Other),
        Op::Binary { operator: Subtract | Multiply | Divide, .. } | Op::Negate { .. } => true,
        _ => false,
    }
}

fn has_copied_only_numbers(instruction: &Instruction) -> bool {
    let has_seen = |event| instruction.has_seen(event);
    !matches!(instruction.op, Op::Binary { .. })
        && has_seen(Event::Number)
        && !has_seen(Event::Other)
}

impl<'c> Translator<'_, 'c> {
    /// Allocates the virtual objects that a loop might change or let escape, and gives the others.
    /// A callee is taken not to escape, until the translator has found that it does.
    fn settle_virtuals(&mut self) -> Vec<(u32, &'static Instruction)> {
        let live = self.live_in_all_frames(self.frame.function.live_before(self.frame.pc));
        let reachable =
            |state: &State<'c>| state.virtuals_from(live.iter().map(|&it| state.registers[it]));
        for object in reachable(&self.state).into_iter().map(Operand::Virtual) {
            let described = self.state.as_virtual(object);
            if described.is_some_and(|it| {
                it.area != Area::Callee || it.origin.has_seen(Event::EscapesInLoop)
            }) {
                self.real(object);
            }
        }
        let origin = |number| (number, self.state.virtuals[&number].origin);
        reachable(&self.state).into_iter().map(origin).collect()
    }

    /// The live registers that the loop writes, and whether each should stay a number.
    fn carried_registers(&self, body: &[Instruction]) -> Vec<(Carried, bool)> {
        let mut carried = Vec::new();
        for register in self.frame.function.live_before(self.frame.pc).iter() {
            let register = register as Register;
            let mut writes =
                body.iter().filter(|it| it.op.destination() == Some(register)).peekable();
            if writes.peek().is_none() {
                continue;
            }
            let is_number = match self.state.kind(self.get(register)) {
                Kind::Number if self.guesses.types => {
                    writes.all(|it| computes_number(it) || has_copied_only_numbers(it))
                }
                Kind::Unknown if self.guesses.paths => writes.all(computes_number),
                _ => false,
            };
            carried.push((Carried::Register(register), is_number));
        }
        carried
    }

    /// The globals that the loop assigns, and has only read numbers from.
    fn carried_globals(&self, body: &[Instruction]) -> Vec<(Carried, bool)> {
        let mut assigned = Vec::from_iter(body.iter().filter_map(|it| match it.op {
            Op::SetGlobal { global, .. } if self.guesses.paths && global.was_reassigned() => {
                Some(global)
            }
            _ => None,
        }));
        assigned.sort_by_key(|global| global.name.0);
        assigned.dedup_by_key(|global| global.name);
        let is_number = |wanted: &&Global| {
            let is_read = |it: &&Instruction| matches!(it.op, Op::GetGlobal { global, .. } if global.name == wanted.name);
            let mut reads = body.iter().filter(is_read).peekable();
            reads.peek().is_some() && reads.all(has_copied_only_numbers)
        };
        let numbers = assigned.into_iter().filter(is_number).take(MOST_CARRIED_GLOBALS);
        numbers.map(|global| (Carried::Global(global), true)).collect()
    }

    /// Its value, ready for a phi.
    fn hand_over(&mut self, carried: Carried, is_number: bool) -> Flow<Operand<'c>> {
        let value = match carried {
            Carried::Register(register) => self.get(register),
            Carried::Global(global) => self.load(self.location_of(global)),
        };
        if is_number {
            self.guard_number(value)?;
        }
        Ok(self.real(value))
    }

    pub(super) fn start_loop(&mut self, length: usize) -> Flow<Loop<'c>> {
        let start = self.frame.pc;
        let body = &self.frame.function.code[start..start + length];
        let carried = [self.carried_registers(body), self.carried_globals(body)].concat();
        let first_values = carried.iter().map(|&(it, is_number)| self.hand_over(it, is_number));
        let first_values = first_values.collect::<Flow<Vec<_>>>()?;
        let virtuals = self.settle_virtuals();
        self.state.forget_heap();
        self.state.frequency *= ROUNDS;

        let (entry, header) = (self.ir.block(), self.ir.new_block());
        let mut phis = Vec::new();
        for ((carried, is_number), first) in carried.into_iter().zip(first_values) {
            self.ir.move_to(header);
            let phi = if is_number { Phi::number(&self.ir) } else { Phi::tagged(&self.ir) };
            self.ir.move_to(entry);
            phi.add(&self.ir, first);
            match carried {
                Carried::Register(register) => self.set(register, phi.operand()),
                Carried::Global(it) => {
                    self.state.memory.push((self.location_of(it), phi.operand()))
                }
            }
            phis.push((carried, phi));
        }
        self.ir.rejoin(header);
        Ok(Loop { start, header, phis, virtuals })
    }

    pub(super) fn end_loop(&mut self, own: &Loop<'c>) -> Flow {
        let next_values = own.phis.iter().map(|&(carried, phi)| {
            self.hand_over(carried, matches!(phi.operand(), Operand::Number(_)))
        });
        let next_values = next_values.collect::<Flow<Vec<_>>>()?;
        // Each round would allocate a different copy.
        for (_, origin) in
            own.virtuals.iter().filter(|(it, _)| !self.state.virtuals.contains_key(it))
        {
            origin.note(Event::EscapesInLoop);
            self.must_start_again = true;
        }
        own.phis.iter().zip(next_values).for_each(|((_, phi), value)| phi.add(&self.ir, value));
        self.ir.jump(own.header);
        Ok(())
    }
}
