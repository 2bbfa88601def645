//! The order in which blocks get their registers, and are laid out.
//!
//! The blocks that usually run come first, in reverse postorder. So the first edge into a block,
//! which decides where its values are, is a usual one, and a rare path pays for the difference.
//! A loop's blocks come before its exits.

use super::lir::{BlockId, Edge, Function, Lists};

pub(super) struct Order {
    /// Those that can run. Each but the entry comes after one of its predecessors.
    pub(super) blocks: Vec<BlockId>,
    hot_count: u32,
    ranks: Vec<u32>,
    predecessors: Lists<BlockId>,
}

impl Order {
    pub(super) fn of(function: &Function) -> Self {
        let count = function.blocks.len();
        let all = reverse_postorder(function, |_| true, |_| false);
        let loops = innermost_loops(function, &all);
        let is_usual =
            |edge: &Edge| !edge.is_unlikely && !function.blocks[edge.target.index()].is_cold;
        let stays_by_second = |edges: &[Edge]| match edges {
            [first, second] => loops[second.target.index()] > loops[first.target.index()],
            _ => false,
        };
        let mut blocks = reverse_postorder(function, is_usual, stays_by_second);
        let hot_count = blocks.len() as u32;
        let mut ranks = vec![u32::MAX; count];
        for (rank, block) in (0..).zip(&blocks) {
            ranks[block.index()] = rank;
        }
        for block in all {
            if ranks[block.index()] == u32::MAX {
                ranks[block.index()] = blocks.len() as u32;
                blocks.push(block);
            }
        }
        let mut edges = Vec::with_capacity(function.edges.len());
        for &from in &blocks {
            edges.extend(function.edges_of(from).iter().map(|edge| (edge.target.0, from)));
        }
        Self { blocks, hot_count, ranks, predecessors: Lists::group(count, &edges) }
    }

    pub(super) fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block.index()]
    }

    pub(super) fn is_hot(&self, block: BlockId) -> bool {
        self.rank(block) < self.hot_count
    }

    pub(super) fn after(&self, block: BlockId) -> Option<BlockId> {
        self.blocks.get(self.rank(block) as usize + 1).copied()
    }

    /// In order of rank.
    pub(super) fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block.0)
    }

    /// If the block heads a loop that usually runs, the rank of that loop's last block.
    pub(super) fn loop_end(&self, header: BlockId) -> Option<u32> {
        let latch = self.predecessors(header).iter().rfind(|&&from| self.is_hot(from))?;
        Some(self.rank(*latch)).filter(|&end| end >= self.rank(header))
    }
}

/// Of the blocks that the entry reaches by edges that `may_take` accepts. A block's first edge
/// leads to the block that follows it, unless it has two and the second is preferred.
fn reverse_postorder(
    function: &Function,
    may_take: impl Fn(&Edge) -> bool,
    is_second_preferred: impl Fn(&[Edge]) -> bool,
) -> Vec<BlockId> {
    let entry = BlockId(0);
    let mut is_seen = vec![false; function.blocks.len()];
    is_seen[entry.index()] = true;
    let mut path = Vec::with_capacity(function.blocks.len());
    path.push((entry, function.edges_of(entry).iter()));
    let mut finished = Vec::with_capacity(function.blocks.len());
    while let Some((block, edges)) = path.last_mut() {
        let is_new = |edge: &&Edge| !is_seen[edge.target.index()] && may_take(edge);
        // The last to be visited is the first to follow.
        let next = if is_second_preferred(edges.as_slice()) {
            edges.find(is_new)
        } else {
            edges.rfind(is_new)
        };
        match next {
            Some(edge) => {
                is_seen[edge.target.index()] = true;
                path.push((edge.target, function.edges_of(edge.target).iter()));
            }
            None => {
                finished.push(*block);
                path.pop();
            }
        }
    }
    finished.reverse();
    finished
}

/// For each block, a number that is greater the more inner the loop is that it leads back into.
/// It is one more than the position of that loop's header in `blocks`, a reverse postorder.
fn innermost_loops(function: &Function, blocks: &[BlockId]) -> Vec<u32> {
    let mut positions = vec![0; function.blocks.len()];
    for (position, block) in (1..).zip(blocks) {
        positions[block.index()] = position;
    }
    let mut loops = vec![0; function.blocks.len()];
    for &block in blocks.iter().rev() {
        let own = positions[block.index()];
        let header = |edge: &Edge| match positions[edge.target.index()] {
            earlier if earlier <= own => earlier,
            _ => loops[edge.target.index()],
        };
        let headers = function.edges_of(block).iter().map(header);
        loops[block.index()] = headers.filter(|&header| header < own).max().unwrap_or(0);
    }
    loops
}
