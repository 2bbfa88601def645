//! Many-way branches: a binary search whose leaves are comparisons or jump tables.

use rustc_hash::FxHashMap;

use super::Builder;
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Binary, BlockId, Edge, Kind, Op, Port, Relation};

/// Fewer cases than this are tested one by one.
const MIN_TABLE: usize = 5;
/// A table may have this many entries for each case.
const MAX_SPARSENESS: u64 = 4;

impl Builder {
    /// The cases ascend, and none of the blocks has a phi.
    pub(in crate::quick) fn switch(
        &mut self,
        value: Operand,
        cases: &[(u64, BlockId)],
        otherwise: BlockId,
    ) {
        if cases.len() < MIN_TABLE {
            return self.test_each(value, cases, otherwise);
        }
        let span = cases[cases.len() - 1].0 - cases[0].0;
        if span < MAX_SPARSENESS * cases.len() as u64 {
            return self.jump_by_table(value, cases, otherwise);
        }
        let (lower, upper) = cases.split_at(cases.len() / 2);
        let blocks = [self.new_block(), self.new_block()];
        let is_lower = self.compare(Relation::Below, 64, value, Bits(upper[0].0));
        self.branch(is_lower, Edge::to(blocks[0]), Edge::to(blocks[1]));
        for (block, half) in blocks.into_iter().zip([lower, upper]) {
            self.start(block);
            self.switch(value, half, otherwise);
        }
    }

    fn test_each(&mut self, value: Operand, cases: &[(u64, BlockId)], otherwise: BlockId) {
        for &(case, target) in cases {
            let next = self.new_block();
            let matches = self.compare(Relation::Equal, 64, value, Bits(case));
            self.branch(matches, Edge::to(target), Edge::to(next));
            self.start(next);
        }
        self.jump(Edge::to(otherwise));
    }

    fn jump_by_table(&mut self, value: Operand, cases: &[(u64, BlockId)], otherwise: BlockId) {
        let first = cases[0].0;
        let last = cases[cases.len() - 1].0 - first;
        let index = self.word(Binary::Subtract, value, Bits(first));
        let inside = self.new_block();
        let is_outside = self.compare(Relation::Above, 64, index, Bits(last));
        self.branch(is_outside, Edge::to(otherwise), Edge::to(inside));
        self.start(inside);

        let mut edges = vec![Edge::to(otherwise)];
        let mut edge_numbers = FxHashMap::from_iter([(otherwise, 0)]);
        let mut table = vec![0; last as usize + 1];
        for &(case, target) in cases {
            table[(case - first) as usize] = *edge_numbers.entry(target).or_insert_with(|| {
                edges.push(Edge::to(target));
                edges.len() as u32 - 1
            });
        }
        let op = Op::Table(self.function.tables.len() as u32);
        self.function.tables.push(table);
        let temporary = self.temporary(Kind::Integer);
        self.function.push(op, &[Port::register(index)], &[Port::register(temporary)]);
        self.end(edges);
    }
}
