//! Which variables are live where, and so which references each safepoint lists.
//!
//! Liveness is exact: a dead reference is never a root, and a rare path costs the usual one no
//! register. Two limits keep time and records linear when very many variables live very long.

use std::ops::Range;

use super::decline;
use super::lir::{BlockId, Effect, Function, Inst, Kind, Lists, Need, Op, Var};
use super::order::Order;
use super::registers::Reg;
use crate::check::references::reference_across_patchpoint;
use crate::error::Result;

/// Past this many references across one call, they go to the rooted area.
const MAX_LISTED: usize = 32;
/// How many pairs of a block and a variable that is live there are found, for each instruction.
const WORK_PER_INSTRUCTION: usize = 32;

/// What is known of one variable's whole life.
#[derive(Clone, Copy, Default)]
pub(super) struct Life {
    /// The last position at which its slot may be read or written.
    pub(super) end: u32,
    /// Its liveness is unknown, so its slot is always up to date and is never given away.
    pub(super) is_immortal: bool,
    /// Its slot is in the rooted area, so no safepoint lists it.
    pub(super) is_rooted: bool,
    /// It lives across a call on a usual path.
    pub(super) crosses_call: bool,
    /// A register that it is wanted in.
    pub(super) hint: Option<Reg>,
    /// A variable that it is copied to.
    pub(super) heir: Option<Var>,
}

/// Positions count instructions, in the order of the blocks.
pub(super) struct Liveness {
    pub(super) lives: Vec<Life>,
    /// For each port, whether its variable is dead after the instruction.
    pub(super) is_last: Vec<bool>,
    /// By block, in ascending order. A block's phis count.
    live_in: Lists<Var>,
    /// By variable, the ranks of the blocks that use a value from before them.
    uses: Lists<u32>,
    survivors: Vec<Var>,
    survivors_by_call: Vec<Range<usize>>,
}

impl Liveness {
    /// It also removes assignments that are never read.
    pub(super) fn of(function: &mut Function, order: &Order) -> Result<Self> {
        let mut lives = vec![Life::default(); function.vars.len()];
        let (uses, assignments) = uses_and_assignments(function, order);
        let live_in = find_live_in(function, order, &uses, &assignments, &mut lives);
        let is_unknown = |life: &Life| life.is_immortal && life.is_rooted;
        if function.calls.iter().any(|call| call.forbids_references) && lives.iter().any(is_unknown)
        {
            decline!(
                "a patchpoint that may collect, where it cannot tell which references are live"
            );
        }
        let mut liveness = Self {
            lives,
            is_last: vec![false; function.ports.len()],
            live_in,
            uses,
            survivors: Vec::new(),
            survivors_by_call: vec![0..0; function.calls.len()],
        };
        let mut walk = Walk::new(function.vars.len());
        for &block in &order.blocks {
            walk.position += function.insts_of(block).len() as u32;
        }
        for &block in order.blocks.iter().rev() {
            walk.block(function, block, order.is_hot(block), &mut liveness)?;
        }
        Ok(liveness)
    }

    pub(super) fn live_in(&self, block: BlockId) -> &[Var] {
        self.live_in.get(block.0)
    }

    pub(super) fn is_live_in(&self, var: Var, block: BlockId) -> bool {
        self.live_in(block).binary_search(&var).is_ok()
    }

    /// Whether an edge into `block` has to assign this phi.
    pub(super) fn needs_copy(&self, phi: Var, block: BlockId) -> bool {
        self.lives[phi.index()].is_immortal || self.is_live_in(phi, block)
    }

    pub(super) fn is_used_between(&self, var: Var, first_rank: u32, last_rank: u32) -> bool {
        let uses = self.uses.get(var.0);
        uses.get(uses.partition_point(|&rank| rank < first_rank)).is_some_and(|&it| it <= last_rank)
    }

    /// The references that live across a call that collects. It may leave out rooted ones.
    pub(super) fn survivors(&self, call: u32) -> &[Var] {
        &self.survivors[self.survivors_by_call[call as usize].clone()]
    }
}

/// For each variable, the ranks of the blocks that need it on entry, and of those that assign it.
fn uses_and_assignments(function: &Function, order: &Order) -> (Lists<u32>, Lists<u32>) {
    let mut uses = Vec::with_capacity(function.vars.len());
    let mut assignments = Vec::with_capacity(function.vars.len());
    let mut last_seen = vec![u32::MAX; function.vars.len()];
    for (rank, &block) in (0..).zip(&order.blocks) {
        let mut is_new = |var: Var| std::mem::replace(&mut last_seen[var.index()], rank) != rank;
        for &inst in &function.insts[function.insts_of(block)] {
            let inputs = function.vars_at(inst.inputs()).filter(|&(_, var)| is_new(var));
            uses.extend(inputs.map(|(_, var)| (var.0, rank)));
            for (_, var) in function.vars_at(inst.outputs()) {
                is_new(var);
                assignments.push((var.0, rank));
            }
        }
        for edge in function.edges_of(block) {
            let sources = function.copies_on(edge).iter().filter_map(|copy| copy.1.var());
            uses.extend(sources.filter(|&var| is_new(var)).map(|var| (var.0, rank)));
        }
    }
    let count = function.vars.len();
    (Lists::group(count, &uses), Lists::group(count, &assignments))
}

/// Follows each variable back from its uses to its assignments.
fn find_live_in(
    function: &Function,
    order: &Order,
    uses: &Lists<u32>,
    assignments: &Lists<u32>,
    lives: &mut [Life],
) -> Lists<Var> {
    // After a second return from `setjmp`, the graph says nothing of what is live.
    let is_hopeless = function.has_call_that(Effect::ReturnsTwice);
    let budget = WORK_PER_INSTRUCTION * function.insts.len();
    let mut found = Vec::with_capacity(function.insts.len());
    let mut reached = vec![None; order.blocks.len()];
    let mut assigns = vec![None; order.blocks.len()];
    let mut pending = Vec::new();
    for (var, life) in (0..).map(Var).zip(lives) {
        let leaves_its_block = !uses.get(var.0).is_empty();
        if is_hopeless || leaves_its_block && found.len() > budget {
            life.is_immortal = true;
            life.is_rooted = function.kind(var) == Kind::Reference;
            continue;
        }
        if !leaves_its_block {
            continue;
        }
        assignments.get(var.0).iter().for_each(|&rank| assigns[rank as usize] = Some(var));
        pending.extend_from_slice(uses.get(var.0));
        while let Some(rank) = pending.pop() {
            if reached[rank as usize].replace(var) == Some(var) {
                continue;
            }
            let block = order.blocks[rank as usize];
            found.push((block.0, var));
            if !function.is_phi_of(var, block) {
                let earlier = order.predecessors(block).iter().map(|&from| order.rank(from));
                pending.extend(earlier.filter(|&rank| assigns[rank as usize] != Some(var)));
            }
        }
    }
    Lists::group(function.blocks.len(), &found)
}

/// Goes backwards through each block, with the set of variables that are live.
struct Walk {
    position: u32,
    block: BlockId,
    /// Counts the calls on usual paths that have been passed.
    calls: u32,
    /// For each live variable, the block, and the count of calls at its last use there.
    live: Vec<Option<(BlockId, u32)>>,
    /// Has each live reference that is not rooted. It may have dead ones and repeats too.
    references: Vec<Var>,
    /// How many references are live, rooted or not.
    reference_count: usize,
}

impl Walk {
    fn new(var_count: usize) -> Self {
        let live = vec![None; var_count];
        let references = Vec::new();
        Self { position: 0, block: BlockId(0), calls: 0, live, references, reference_count: 0 }
    }

    fn is_live(&self, var: Var) -> bool {
        self.live[var.index()].is_some_and(|(block, _)| block == self.block)
    }

    fn revive(&mut self, function: &Function, var: Var, life: &mut Life) {
        life.end = life.end.max(self.position);
        if self.is_live(var) || life.is_immortal {
            return;
        }
        self.live[var.index()] = Some((self.block, self.calls));
        if function.kind(var) == Kind::Reference {
            self.reference_count += 1;
            self.references.push(var);
        }
    }

    /// Where the walk reaches its assignment, or the start of the block.
    fn retire(&mut self, function: &Function, var: Var, life: &mut Life) {
        life.end = life.end.max(self.position);
        if let Some((_, calls)) = self.live[var.index()].take().filter(|it| it.0 == self.block) {
            life.crosses_call |= calls != self.calls;
            self.reference_count -= usize::from(function.kind(var) == Kind::Reference);
        }
    }

    fn block(
        &mut self,
        function: &mut Function,
        block: BlockId,
        is_hot: bool,
        liveness: &mut Liveness,
    ) -> Result<()> {
        self.block = block;
        self.references.clear();
        self.reference_count = 0;
        self.leave_by_edges(function, liveness);
        for index in function.insts_of(block).rev() {
            let inst = function.insts[index];
            let is_dead = |(_, var): (usize, Var)| {
                !self.is_live(var) && !liveness.lives[var.index()].is_immortal
            };
            if inst.op.is_pure() && function.vars_at(inst.outputs()).all(is_dead) {
                function.insts[index].remove();
            } else {
                self.instruction(function, inst, is_hot, liveness)?;
            }
            self.position -= 1;
        }
        for &var in liveness.live_in.get(block.0) {
            self.retire(function, var, &mut liveness.lives[var.index()]);
        }
        Ok(())
    }

    fn leave_by_edges(&mut self, function: &Function, liveness: &mut Liveness) {
        for edge in function.edges_of(self.block) {
            for &var in liveness.live_in.get(edge.target.0) {
                let life = &mut liveness.lives[var.index()];
                if function.is_phi_of(var, edge.target) {
                    life.end = life.end.max(self.position);
                } else {
                    self.revive(function, var, life);
                }
            }
            for &(phi, source) in function.copies_on(edge) {
                if let Some(source) = source.var() {
                    let life = &mut liveness.lives[source.index()];
                    life.heir = Some(phi);
                    self.revive(function, source, life);
                }
            }
        }
    }

    fn instruction(
        &mut self,
        function: &Function,
        inst: Inst,
        is_hot: bool,
        liveness: &mut Liveness,
    ) -> Result<()> {
        for (port, var) in function.vars_at(inst.outputs()) {
            let life = &mut liveness.lives[var.index()];
            liveness.is_last[port] = !self.is_live(var) && !life.is_immortal;
            self.retire(function, var, life);
        }
        if let Op::Call(call) = inst.op {
            self.cross(function, call as usize, is_hot, liveness)?;
        }
        for (port, var) in function.vars_at(inst.inputs()) {
            liveness.is_last[port] = !self.is_live(var) && !liveness.lives[var.index()].is_immortal;
        }
        for (port, var) in function.vars_at(inst.inputs()) {
            let life = &mut liveness.lives[var.index()];
            if let Need::Fixed(register) = function.ports[port].need {
                life.hint = Some(register);
            }
            self.revive(function, var, life);
        }
        Ok(())
    }

    fn cross(
        &mut self,
        function: &Function,
        index: usize,
        is_hot: bool,
        liveness: &mut Liveness,
    ) -> Result<()> {
        let call = &function.calls[index];
        self.calls += u32::from(is_hot && call.effect != Effect::Preserves);
        if call.forbids_references {
            let id = call.entry.as_ref().map(|entry| entry.id);
            if self.reference_count > 0 {
                return Err(reference_across_patchpoint().at_site(id));
            }
        }
        if call.effect != Effect::Collects {
            return Ok(());
        }
        let mut references = std::mem::take(&mut self.references);
        references.retain(|&var| self.is_live(var) && !liveness.lives[var.index()].is_rooted);
        references.sort_unstable();
        references.dedup();
        if references.len() > MAX_LISTED {
            references.drain(..).for_each(|var| liveness.lives[var.index()].is_rooted = true);
        }
        let first = liveness.survivors.len();
        liveness.survivors.extend_from_slice(&references);
        liveness.survivors_by_call[index] = first..liveness.survivors.len();
        self.references = references;
        Ok(())
    }
}
