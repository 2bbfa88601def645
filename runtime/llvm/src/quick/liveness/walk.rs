//! Finds each variable's last uses, and the references that live across each call.

use super::{Life, Liveness};
use crate::check::references::reference_across_patchpoint;
use crate::error::Result;
use crate::quick::lir::{BlockId, Effect, Function, Inst, Kind, Need, Op, Var};
use crate::quick::order::Order;

/// Past this many references across one call, they go to the rooted area.
const MAX_LISTED: usize = 32;

pub(super) fn run(function: &mut Function, order: &Order, liveness: &mut Liveness) -> Result<()> {
    let mut walk = Walk::new(function.vars.len());
    walk.position = order.blocks.iter().map(|&block| function.insts_of(block).len() as u32).sum();
    let mut blocks = order.blocks.iter().rev();
    blocks.try_for_each(|&block| walk.block(function, block, order.is_hot(block), liveness))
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
        let last_position = self.position;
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
            let life = &mut liveness.lives[var.index()];
            // Its uses here have been removed, so none frees its register, and it may be spilled.
            if !self.is_live(var) {
                life.end = life.end.max(last_position);
            }
            self.retire(function, var, life);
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
