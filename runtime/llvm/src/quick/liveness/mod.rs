//! Which variables are live where, and so which references each safepoint lists.
//!
//! Liveness is exact: a dead reference is never a root, and a rare path costs the usual one no
//! register. A few limits keep time and records linear when very many variables live very long.

mod search;
mod walk;

use std::ops::Range;

use super::decline;
use super::lir::{BlockId, Function, Lists, Var};
use super::order::Order;
use super::registers::Reg;
use crate::error::Result;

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
        let search::Found { live_in, uses } = search::run(function, order, &mut lives)?;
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
        walk::run(function, order, &mut liveness)?;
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
