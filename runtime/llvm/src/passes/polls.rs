//! Places polls, and lowers each to a test of the poll word and a call that is seldom made.

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::POLL_WORD;

use super::loops::blocks_in_cycles;
use super::{allocas, exceptions};
use crate::contract::{self, Class, private};
use crate::ir::{Block, Builder, Call, CallPlan, Function, Global, Linkage, Module};

/// Adds a poll on entry and on each back edge. They come after the optimiser and have no state.
pub(crate) fn place<'m>(module: Module<'m>, function: Function<'m>) {
    if function.attributes().has(contract::LEAF) {
        return;
    }
    let poll = CallPlan::to(module.marker(contract::POLL), Vec::new());
    for latch in latches_without_polls(function) {
        let placed = Builder::before(latch.last()).call(&poll);
        // The loop may be inside a `try`, whose landing pad a throw from here would pass by.
        if exceptions::catches(function) {
            placed.attributes().add(private::DEFERS_INTERRUPTS);
        }
    }
    let first = allocas::hoist(function);
    if !has_poll(first.block()) {
        Builder::before(first).call(&poll);
    }
}

pub(crate) fn has_poll(block: Block<'_>) -> bool {
    block.instructions().any(|each| each.as_call().is_some_and(|c| Class::of(c) == Class::Poll))
}

/// Where polls are needed so that every cycle has one.
pub(crate) fn latches_without_polls<'m>(function: Function<'m>) -> Vec<Block<'m>> {
    let mut latches = latches(function);
    if function.attributes().has(contract::LEAF) {
        latches.clear();
    } else if !latches.is_empty() {
        let unpolled = blocks_in_cycles(function, has_poll);
        latches.retain(|latch| unpolled.contains(latch));
    }
    latches
}

/// A block on the path of a depth-first search.
struct Step<'m> {
    block: Block<'m>,
    unvisited: Vec<Block<'m>>,
    is_latch: bool,
}

impl<'m> Step<'m> {
    fn to(block: Block<'m>) -> Self {
        Self { block, unvisited: block.successors(), is_latch: false }
    }
}

/// The sources of a depth-first search's retreating edges. Every cycle has one, reducible or not.
fn latches<'m>(function: Function<'m>) -> Vec<Block<'m>> {
    let mut is_on_path = FxHashMap::from_iter([(function.entry(), true)]);
    let mut path = vec![Step::to(function.entry())];
    let mut latches = Vec::new();
    while let Some(step) = path.last_mut() {
        let Some(successor) = step.unvisited.pop() else {
            is_on_path.insert(step.block, false);
            if step.is_latch {
                latches.push(step.block);
            }
            path.pop();
            continue;
        };
        match is_on_path.get(&successor) {
            Some(&closes_cycle) => step.is_latch |= closes_cycle,
            None => {
                is_on_path.insert(successor, true);
                path.push(Step::to(successor));
            }
        }
    }
    latches
}

pub(crate) fn lower<'m>(module: Module<'m>, function: Function<'m>) {
    let mut polls = function.calls();
    polls.retain(|&call| Class::of(call) == Class::Poll);
    if polls.is_empty() {
        return;
    }
    let word = define_word(module);
    allocas::hoist(function);
    mark_unguarded(function, &polls);
    for poll in polls {
        let branch_on_word = |builder: &Builder<'m>, resume, stop| {
            builder.branch(builder.is_zero_now(word.content_type(), word.value()), resume, stop);
        };
        if poll.destinations().is_some() {
            Builder::split_normal_edge(poll);
            let (resume, _) = poll.destinations().expect("it is still an invoke");
            let builder = Builder::split_before(*poll);
            branch_on_word(&builder, resume, poll.block());
            continue;
        }
        let resume = poll.block();
        let stop = function.append_block(c"poll");
        let builder = Builder::split_before(*poll);
        branch_on_word(&builder, resume, stop);
        builder.move_to_end(stop);
        builder.adopt(*poll);
        builder.jump(resume);
    }
}

/// Tells a checking runtime of the loops that would run on after their code is invalidated.
fn mark_unguarded<'m>(function: Function<'m>, polls: &[Call<'m>]) {
    let mut stateless = polls.iter().filter(|&&poll| !contract::has_state(poll)).peekable();
    if stateless.peek().is_none() {
        return;
    }
    let unguarded = unguarded_blocks(function);
    for poll in stateless.filter(|poll| unguarded.contains(&poll.block())) {
        poll.attributes().add(private::UNGUARDED);
    }
}

/// Those that are on a cycle which has no invalidation point.
pub(crate) fn unguarded_blocks<'m>(function: Function<'m>) -> FxHashSet<Block<'m>> {
    let points =
        function.calls().into_iter().filter(|&call| Class::of(call) == Class::InvalidationPoint);
    let guarded = FxHashSet::from_iter(points.map(|point| point.block()));
    blocks_in_cycles(function, |block| guarded.contains(&block))
}

/// Weak, so that linked modules share one; hidden, so that a poll is one pc-relative load.
pub(crate) fn define_word(module: Module<'_>) -> Global<'_> {
    let zero = module.i32(0);
    let word =
        module.variable(POLL_WORD).unwrap_or_else(|| module.add_variable(POLL_WORD, zero.ty()));
    word.define(zero, false);
    word.set_linkage(Linkage::LLVMWeakAnyLinkage);
    word.set_hidden(true);
    word.set_alignment(4);
    word
}
