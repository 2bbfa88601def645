//! Works out where values are live, and which calls they live across.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Call, Function, Opcode, Value};

/// The live ranges of some of a function's values. Its size is the sum of theirs, in blocks.
pub(crate) struct Liveness<'m> {
    values: Vec<Value<'m>>,
    numbers: FxHashMap<Value<'m>, u32>,
    blocks: Vec<Block<'m>>,
    block_numbers: FxHashMap<Block<'m>, usize>,
    /// For each block, ascending value numbers. A phi is not live into its own block.
    live_in: Vec<Vec<u32>>,
    /// As `live_in`. A phi's operand is live out of the block that it comes from.
    live_out: Vec<Vec<u32>>,
}

/// The calls of some kind that one value lives across.
#[derive(Clone, Copy)]
pub(crate) struct Crossing<'m> {
    pub(crate) value: Value<'m>,
    pub(crate) count: usize,
    /// One of the calls.
    pub(crate) call: Call<'m>,
}

pub(crate) struct Crossings<'m> {
    /// In the order that the values were given, without those that cross nothing.
    pub(crate) each: Vec<Crossing<'m>>,
    /// The most values that live across one call.
    pub(crate) pressure: usize,
}

/// Adds `number` unless it is there. Values are handled in order, so it could only be last.
fn mark(list: &mut Vec<u32>, number: u32) -> bool {
    let is_new = list.last() != Some(&number);
    if is_new {
        list.push(number);
    }
    is_new
}

impl<'m> Liveness<'m> {
    /// `values` are distinct parameters and instructions of the function.
    pub(crate) fn of(function: Function<'m>, values: Vec<Value<'m>>) -> Self {
        let blocks: Vec<_> = function.blocks().collect();
        let mut liveness = Self {
            numbers: values.iter().copied().zip(0..).collect(),
            values,
            block_numbers: blocks.iter().copied().zip(0..).collect(),
            live_in: vec![Vec::new(); blocks.len()],
            live_out: vec![Vec::new(); blocks.len()],
            blocks,
        };
        liveness.walk_back_from_uses();
        liveness
    }

    fn walk_back_from_uses(&mut self) {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        let mut used_in = vec![Vec::new(); self.values.len()];
        let mut needed_after = vec![Vec::new(); self.values.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for successor in block.successors() {
                predecessors[self.block_numbers[&successor]].push(index);
            }
            for instruction in block.instructions() {
                if instruction.opcode() != Opcode::LLVMPHI {
                    for number in instruction.operands().filter_map(|each| self.number(each)) {
                        used_in[number as usize].push(index);
                    }
                }
                for (value, from) in instruction.incoming() {
                    if let Some(number) = self.number(value) {
                        needed_after[number as usize].push(self.block_numbers[&from]);
                    }
                }
            }
        }
        for (number, (mut pending, exits)) in (0..).zip(used_in.into_iter().zip(needed_after)) {
            let definition = self.values[number as usize].as_instruction();
            let home = definition.map(|instruction| self.block_numbers[&instruction.block()]);
            for block in exits {
                mark(&mut self.live_out[block], number);
                pending.push(block);
            }
            while let Some(block) = pending.pop() {
                if Some(block) == home || !mark(&mut self.live_in[block], number) {
                    continue;
                }
                for &predecessor in &predecessors[block] {
                    mark(&mut self.live_out[predecessor], number);
                    pending.push(predecessor);
                }
            }
        }
    }

    fn number(&self, value: Value<'m>) -> Option<u32> {
        self.numbers.get(&value).copied()
    }

    pub(crate) fn is_live_out(&self, value: Value<'m>, block: Block<'m>) -> bool {
        let live = &self.live_out[self.block_numbers[&block]];
        self.number(value).is_some_and(|number| live.binary_search(&number).is_ok())
    }

    /// The values that are live at the end of `from`, but not at the start of its successor `to`.
    pub(crate) fn dying_between(
        &self,
        from: Block<'m>,
        to: Block<'m>,
    ) -> impl Iterator<Item = Value<'m>> {
        let surviving = &self.live_in[self.block_numbers[&to]];
        let leaving = self.live_out[self.block_numbers[&from]].iter();
        let dying = leaving.filter(|number| surviving.binary_search(number).is_err());
        dying.map(|&number| self.values[number as usize])
    }

    /// A value lives across a call if it is defined before it and used after it.
    pub(crate) fn crossings(&self, counts: impl Fn(Call<'m>) -> bool) -> Crossings<'m> {
        let mut found: Vec<Option<Crossing<'m>>> = vec![None; self.values.len()];
        let mut pressure = 0;
        for (block, live_out) in self.blocks.iter().zip(&self.live_out) {
            let instructions: Vec<_> = block.instructions().collect();
            // The block's calls, last first, and how many of them follow each value's last use.
            let mut calls = Vec::new();
            let mut live: FxHashMap<u32, usize> = live_out.iter().map(|&each| (each, 0)).collect();
            let mut record = |number: u32, crossed: &[Call<'m>]| {
                let Some(&call) = crossed.last() else { return };
                let value = self.values[number as usize];
                let fresh = Crossing { value, count: 0, call };
                found[number as usize].get_or_insert(fresh).count += crossed.len();
            };
            for instruction in instructions.into_iter().rev() {
                if let Some(number) = self.number(instruction.value())
                    && let Some(later) = live.remove(&number)
                {
                    record(number, &calls[later..]);
                }
                if let Some(call) = instruction.as_call().filter(|&call| counts(call)) {
                    calls.push(call);
                    pressure = pressure.max(live.len());
                }
                if instruction.opcode() != Opcode::LLVMPHI {
                    for number in instruction.operands().filter_map(|each| self.number(each)) {
                        live.entry(number).or_insert(calls.len());
                    }
                }
            }
            for (number, later) in live {
                record(number, &calls[later..]);
            }
        }
        Crossings { each: found.into_iter().flatten().collect(), pressure }
    }
}
