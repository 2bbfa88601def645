//! The way from one block to the next. The first edge into a block decides what its registers
//! hold, and later ones move their values to match.

use std::ops::Range;

use smallvec::SmallVec;

use super::bank::Held;
use super::{Allocator, Label, Place, Step};
use crate::quick::lir::{BlockId, Edge, Op};
use crate::quick::registers::RegSet;

/// What the registers hold at the start of each block that an edge has reached.
pub(super) struct Entries {
    held: Vec<Held>,
    by_block: Vec<Option<Range<usize>>>,
}

impl Entries {
    pub(super) fn new(block_count: usize) -> Self {
        Self { held: Vec::with_capacity(4 * block_count), by_block: vec![None; block_count] }
    }

    fn of(&self, block: BlockId) -> &[Held] {
        &self.held[self.by_block[block.index()].clone().unwrap_or_default()]
    }
}

/// An edge, with what has to be done on the way.
struct Route {
    steps: Vec<Step>,
    target: BlockId,
    is_rare: bool,
}

impl Allocator<'_> {
    pub(super) fn enter(&mut self, block: BlockId) {
        self.out.steps.push(Step::Label(block.into()));
        self.bank.reset(self.entries.of(block));
    }

    /// `last` is the block's last instruction, whose operands are in place.
    pub(super) fn leave(&mut self, block: BlockId, last: usize) {
        let edges = self.function.blocks[block.index()].edges.clone();
        let next = self.order.after(block);
        let inst = last as u32;
        match self.function.insts[last].op {
            Op::Branch(_) => {
                let routes = [self.route(edges.start), self.route(edges.start + 1)];
                self.branch(inst, routes, next);
            }
            Op::Table(_) => {
                let first_label = self.out.table_labels.len() as u32;
                self.out.steps.push(Step::Table { inst, first_label });
                for edge in edges {
                    let route = self.route(edge);
                    let label = self.detour(route);
                    self.out.table_labels.push(label);
                }
            }
            _ if edges.is_empty() => {}
            _ => {
                // Only this call leads to its landing pad, so the pad takes things as they are.
                if let Some(unwinding) = edges.clone().nth(1) {
                    assert!(self.route(unwinding).steps.is_empty());
                }
                let route = self.route(edges.start);
                self.follow(route, next);
            }
        }
    }

    fn branch(&mut self, inst: u32, [yes, no]: [Route; 2], next: Option<BlockId>) {
        // One route is taken by the branch, and the other by falling past it.
        let is_negated = match (Some(yes.target) == next, Some(no.target) == next) {
            (true, _) => true,
            (_, true) => false,
            _ => no.is_rare || !yes.is_rare && no.steps.is_empty() && !yes.steps.is_empty(),
        };
        let (taken, passed) = if is_negated { (no, yes) } else { (yes, no) };
        if taken.steps.is_empty() || taken.is_rare {
            let to = self.detour(taken);
            self.out.steps.push(Step::Branch { inst, is_negated, to });
        } else {
            let skip = self.new_label();
            self.out.steps.push(Step::Branch { inst, is_negated: !is_negated, to: skip });
            self.follow(taken, None);
            self.out.steps.push(Step::Label(skip));
        }
        self.follow(passed, next);
    }

    fn new_label(&mut self) -> Label {
        self.out.label_count += 1;
        Label(self.out.label_count - 1)
    }

    fn follow(&mut self, mut route: Route, next: Option<BlockId>) {
        self.out.steps.append(&mut route.steps);
        if Some(route.target) != next {
            self.out.steps.push(Step::Jump(route.target.into()));
        }
    }

    /// Where to jump to take a route from afar.
    fn detour(&mut self, mut route: Route) -> Label {
        if route.steps.is_empty() {
            return route.target.into();
        }
        let label = self.new_label();
        self.detours.push(Step::Label(label));
        self.detours.append(&mut route.steps);
        self.detours.push(Step::Jump(route.target.into()));
        label
    }

    fn route(&mut self, index: usize) -> Route {
        let edge = &self.function.edges[index];
        let target = edge.target;
        let is_rare = edge.is_unlikely || !self.order.is_hot(target);
        let mut route = Route { steps: Vec::new(), target, is_rare };
        if self.entries.by_block[target.index()].is_none() {
            let is_loop = self.settle(edge);
            if !is_loop && edge.copies.is_empty() {
                return route;
            }
        }
        self.conform(edge);
        self.shuffler.finish(&mut route.steps);
        if !edge.copies.is_empty() {
            route.steps.push(Step::Crossed(index as u32));
        }
        route
    }

    /// Decides what the target's registers hold, and says whether it heads a loop.
    fn settle(&mut self, edge: &Edge) -> bool {
        let Self { function, order, liveness, bank, entries, .. } = self;
        let target = edge.target;
        let loop_end = order.loop_end(target);
        let is_worth_register =
            |var| loop_end.is_none_or(|end| liveness.is_used_between(var, order.rank(target), end));
        let first = entries.held.len();
        let mut taken = RegSet::NONE;
        for mut held in bank.contents() {
            let var = held.var;
            if liveness.is_live_in(var, target)
                && !function.is_phi_of(var, target)
                && is_worth_register(var)
            {
                if loop_end.is_some() {
                    // What the loop cannot change is stored once, and then costs nothing to evict.
                    held.is_dirty = function.vars[var.index()].is_reassigned;
                }
                taken.add(held.register);
                entries.held.push(held);
            }
        }
        let mut homeless = SmallVec::<[_; 16]>::new();
        for &(phi, source) in function.copies_on(edge) {
            if !liveness.is_live_in(phi, target) {
                continue;
            }
            let inherited = source.var().and_then(|source| bank.register_of(source));
            match inherited.filter(|&register| !taken.has(register) && bank.suits(phi, register)) {
                Some(register) => {
                    taken.add(register);
                    entries.held.push(Held { register, var: phi, is_dirty: true });
                }
                None => homeless.push((phi, true)),
            }
        }
        if loop_end.is_some() {
            let is_worth_loading = |&&var: &&_| {
                let is_absent = bank.register_of(var).is_none() && !function.is_phi_of(var, target);
                is_absent && is_worth_register(var) && !liveness.lives[var.index()].crosses_call
            };
            let wanted = liveness.live_in(target).iter().filter(is_worth_loading);
            homeless.extend(wanted.map(|&var| (var, function.vars[var.index()].is_reassigned)));
        }
        for (var, is_dirty) in homeless {
            if let Some(register) = bank.choose(var, taken) {
                taken.add(register);
                entries.held.push(Held { register, var, is_dirty });
            }
        }
        entries.by_block[target.index()] = Some(first..entries.held.len());
        loop_end.is_some()
    }

    /// Gives the shuffler the moves that put everything where the target expects it.
    fn conform(&mut self, edge: &Edge) {
        let Self { function, liveness, bank, entries, shuffler, .. } = self;
        let target = edge.target;
        let expected = entries.of(target);
        let expectation = |var| expected.iter().find(|held| held.var == var);
        for held in expected.iter().filter(|held| !function.is_phi_of(held.var, target)) {
            shuffler.add(Place::Register(held.register), bank.place_of(held.var));
        }
        let dirty: SmallVec<[_; 32]> = bank.contents().filter(|held| held.is_dirty).collect();
        for Held { register, var, .. } in dirty {
            let is_kept = liveness.is_live_in(var, target) && !function.is_phi_of(var, target);
            if is_kept && expectation(var).is_none_or(|held| !held.is_dirty) {
                shuffler.add(Place::Slot(bank.slot_of(var)), Place::Register(register));
            }
        }
        for &(phi, source) in function.copies_on(edge) {
            if liveness.needs_copy(phi, target) {
                let to = match expectation(phi) {
                    Some(held) => Place::Register(held.register),
                    None => Place::Slot(bank.slot_of(phi)),
                };
                shuffler.add(to, bank.source_of(source));
            }
        }
    }
}
