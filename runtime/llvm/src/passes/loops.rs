//! Finds the blocks that can reach themselves.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Function};

type Edges<'m> = FxHashMap<Block<'m>, Vec<Block<'m>>>;

/// The blocks that are on a cycle, in the graph without those that `is_barred`.
pub(super) fn blocks_in_cycles<'m>(
    function: Function<'m>,
    is_barred: impl Fn(Block<'m>) -> bool,
) -> FxHashSet<Block<'m>> {
    let blocks = Vec::from_iter(function.blocks().filter(|&block| !is_barred(block)));
    let mut forward: Edges<'m> = blocks.iter().map(|&block| (block, Vec::new())).collect();
    let mut backward = forward.clone();
    for &from in &blocks {
        for to in from.successors() {
            if let Some(sources) = backward.get_mut(&to) {
                sources.push(from);
                forward.entry(from).or_default().push(to);
            }
        }
    }
    // Kosaraju's method: going backward, from the last to finish going forward, each search finds
    // one strongly connected set.
    let mut finished = Vec::new();
    for &block in &blocks {
        search(block, &mut forward, &mut finished);
    }
    let mut in_cycles = FxHashSet::default();
    for &block in finished.iter().rev() {
        let mut connected = Vec::new();
        search(block, &mut backward, &mut connected);
        if connected.len() > 1 || connected == [block] && block.successors().contains(&block) {
            in_cycles.extend(connected);
        }
    }
    in_cycles
}

/// Adds the blocks that `start` leads to, each after those that it leads to, and takes them out of
/// `edges`.
fn search<'m>(start: Block<'m>, edges: &mut Edges<'m>, finished: &mut Vec<Block<'m>>) {
    let mut path = Vec::from_iter(edges.remove_entry(&start));
    while let Some((block, onward)) = path.last_mut() {
        match onward.pop() {
            Some(next) => path.extend(edges.remove_entry(&next)),
            None => {
                finished.push(*block);
                path.pop();
            }
        }
    }
}
