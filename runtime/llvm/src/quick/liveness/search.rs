//! Finds the blocks that each variable is live into, by following it back from its uses.
//!
//! A variable that is not followed to its end is *immortal*: it stays in its slot for good, and a
//! reference stays a root. So a reference is given up only once it is known to be a root somewhere.
//! Until then it may be a pointer of the front end's own that no collector expects to see.

use super::Life;
use crate::error::Result;
use crate::quick::decline;
use crate::quick::lir::{BlockId, Effect, Function, Kind, Lists, Var};
use crate::quick::order::Order;

/// A variable that is live into more blocks than this reaches far.
const FAR: usize = 64;
/// Past this many far-reaching variables in one block, the rest are given up.
const MAX_CROWD: u32 = 32;
/// So are all that reach far once this many blocks have been visited, for each instruction.
const WORK_PER_INSTRUCTION: usize = 64;

pub(super) struct Found {
    /// By block, in ascending order.
    pub(super) live_in: Lists<Var>,
    /// By variable, the ranks of the blocks that use a value from before them.
    pub(super) uses: Lists<u32>,
}

/// What the search knows of a block.
#[derive(Clone, Default)]
struct Mark {
    /// The last variable that reached it, and the last that it assigns.
    reached: Option<Var>,
    assigns: Option<Var>,
    /// How many far-reaching variables are live into it.
    crowd: u32,
    collects: bool,
}

struct Search<'a> {
    function: &'a Function,
    order: &'a Order,
    /// Each block, with a variable that is live into it.
    found: Vec<(u32, Var)>,
    /// By rank.
    marks: Vec<Mark>,
    pending: Vec<u32>,
    work_left: usize,
    collects: bool,
}

pub(super) fn run(function: &Function, order: &Order, lives: &mut [Life]) -> Result<Found> {
    let mut search = Search {
        function,
        order,
        found: Vec::with_capacity(function.insts.len()),
        marks: vec![Mark::default(); order.blocks.len()],
        pending: Vec::with_capacity(16),
        work_left: WORK_PER_INSTRUCTION * function.insts.len(),
        collects: false,
    };
    let (uses, assignments) = search.survey();
    for (var, life) in (0..).map(Var).zip(lives) {
        let uses = uses.get(var.0);
        if !uses.is_empty() && !search.follow(var, uses, assignments.get(var.0))? {
            life.is_immortal = true;
            life.is_rooted = function.kind(var) == Kind::Reference;
        }
    }
    Ok(Found { live_in: Lists::group(function.blocks.len(), &search.found), uses })
}

impl Search<'_> {
    /// For each variable, the ranks of the blocks that need it on entry, and of those that assign it.
    fn survey(&mut self) -> (Lists<u32>, Lists<u32>) {
        let function = self.function;
        let count = function.vars.len();
        let mut uses = Vec::with_capacity(count);
        let mut assignments = Vec::with_capacity(count);
        let mut last_seen = vec![u32::MAX; count];
        for ((rank, &block), mark) in (0..).zip(&self.order.blocks).zip(&mut self.marks) {
            let mut is_new =
                |var: Var| std::mem::replace(&mut last_seen[var.index()], rank) != rank;
            for &inst in &function.insts[function.insts_of(block)] {
                let inputs = function.vars_at(inst.inputs()).filter(|&(_, var)| is_new(var));
                uses.extend(inputs.map(|(_, var)| (var.0, rank)));
                for (_, var) in function.vars_at(inst.outputs()) {
                    is_new(var);
                    assignments.push((var.0, rank));
                }
                mark.collects |=
                    function.call_at(inst).is_some_and(|call| call.effect == Effect::Collects);
            }
            for edge in function.edges_of(block) {
                let sources = function.copies_on(edge).iter().filter_map(|copy| copy.1.var());
                uses.extend(sources.filter(|&var| is_new(var)).map(|var| (var.0, rank)));
            }
            self.collects |= mark.collects;
        }
        (Lists::group(count, &uses), Lists::group(count, &assignments))
    }

    /// Says whether it found the whole of the variable's life. If not, it keeps none of it.
    fn follow(&mut self, var: Var, uses: &[u32], assignments: &[u32]) -> Result<bool> {
        let Self { function, order, .. } = *self;
        let first = self.found.len();
        let mut is_crowded = false;
        let mut may_give_up = !self.collects || function.kind(var) != Kind::Reference;
        assignments.iter().for_each(|&rank| self.marks[rank as usize].assigns = Some(var));
        self.pending.clear();
        self.pending.extend_from_slice(uses);
        while let Some(rank) = self.pending.pop() {
            let mark = &mut self.marks[rank as usize];
            if mark.reached.replace(var) == Some(var) {
                continue;
            }
            let block = order.blocks[rank as usize];
            self.found.push((block.0, var));
            is_crowded |= mark.crowd >= MAX_CROWD;
            self.work_left = self.work_left.saturating_sub(1);
            let is_costly = self.found.len() - first > FAR && (is_crowded || self.work_left == 0);
            // The graph does not show from where `longjmp` comes back.
            if function.blocks[block.index()].follows_setjmp || is_costly && may_give_up {
                self.found.truncate(first);
                return Ok(false);
            }
            if is_costly && self.work_left == 0 {
                decline!("so many references, live through so many blocks");
            }
            if function.is_phi_of(var, block) {
                continue;
            }
            for earlier in order.predecessors(block).iter().map(|&from| order.rank(from)) {
                let mark = &self.marks[earlier as usize];
                if mark.assigns != Some(var) {
                    may_give_up |= mark.collects;
                    self.pending.push(earlier);
                }
            }
        }
        if self.found.len() - first > FAR {
            for &(block, _) in &self.found[first..] {
                self.marks[order.rank(BlockId(block)) as usize].crowd += 1;
            }
        }
        Ok(true)
    }
}
