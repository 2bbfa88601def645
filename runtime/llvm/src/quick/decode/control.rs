//! Branches, and the copies that phis ask of their edges.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::function::{Decoder, blame};
use super::types::scalar;
use crate::error::Result;
use crate::ir::{Block, Instruction, Opcode};
use crate::quick::build::Parts;
use crate::quick::lir::{BlockId, Edge, Operand, Var};

/// An edge is unlikely if the other is expected this many times as often.
const UNLIKELY_ODDS: u64 = 64;
/// In a phi with more operands than this, one is looked up and not searched for.
const MAX_SEARCHED: usize = 8;

pub(super) type Copies = SmallVec<[(Var, Operand); 8]>;

impl<'m> Decoder<'_, 'm> {
    /// The first time, it makes the block's phis and puts it in line to be decoded.
    pub(super) fn block_for(&mut self, block: Block<'m>) -> Result<BlockId> {
        if let Some(&id) = self.blocks.get(&block) {
            return Ok(id);
        }
        let id = self.build.new_block();
        self.blocks.insert(block, id);
        self.pending.push_back(block);
        for phi in block.phis() {
            self.add_phi(phi, id).map_err(|error| blame(error, phi))?;
        }
        Ok(id)
    }

    pub(super) fn add_phi(&mut self, phi: Instruction<'m>, block: BlockId) -> Result<()> {
        let flat = self.unit.flatten(phi.ty())?;
        let parts =
            flat.scalars.iter().map(|scalar| Operand::Var(self.build.phi(scalar.kind, block)));
        let parts: Parts = parts.collect();
        self.define(phi.value(), parts);
        Ok(())
    }

    /// Which of a phi's operands comes from a block.
    fn position_in(&mut self, phi: Instruction<'m>, from: Block<'m>, to: Block<'m>) -> usize {
        if phi.incoming_block(MAX_SEARCHED).is_some() {
            if !self.phi_positions.contains_key(&(from, to)) {
                let positions =
                    phi.incoming().enumerate().map(|(index, (_, from))| ((from, to), index));
                self.phi_positions.extend(positions);
            }
            // The phis of one block nearly always list its predecessors in one order.
            let likely = self.phi_positions[&(from, to)];
            if phi.incoming_block(likely) == Some(from) {
                return likely;
            }
        }
        let mut blocks = (0..).map_while(|index| phi.incoming_block(index));
        blocks.position(|block| block == from).expect("a verified phi has every predecessor")
    }

    pub(super) fn copies(&mut self, from: Block<'m>, to: Block<'m>) -> Result<Copies> {
        let mut copies = Copies::new();
        for phi in to.phis() {
            let position = self.position_in(phi, from, to);
            let sources = self.parts(phi.operand(position))?;
            let variables = self.parts(phi.value())?.into_iter().filter_map(Operand::var);
            copies.extend(variables.zip(sources));
        }
        Ok(copies)
    }

    pub(super) fn edge(&mut self, from: Block<'m>, to: Block<'m>) -> Result<Edge> {
        let target = self.block_for(to)?;
        let copies = self.copies(from, to)?;
        Ok(self.build.edge_with(target, &copies))
    }

    pub(super) fn terminator(&mut self, instruction: Instruction<'m>) -> Result<()> {
        let block = instruction.block();
        self.poll_if_latch(block)?;
        match instruction.opcode() {
            Opcode::LLVMRet => self.give_back(instruction.operands().next())?,
            Opcode::LLVMResume => self.resume(instruction.operand(0))?,
            Opcode::LLVMBr => self.branch(instruction)?,
            Opcode::LLVMSwitch => {
                scalar(instruction.operand(0).ty())?;
                let cases =
                    instruction.cases().filter_map(|(value, to)| Some((value.as_integer()?, to)));
                self.switch(instruction, cases.collect())?;
            }
            Opcode::LLVMIndirectBr if instruction.successors().next().is_some() => {
                let cases =
                    instruction.successors().map(|to| (self.unit.block_address(to), to)).collect();
                self.switch(instruction, cases)?;
            }
            _ => self.build.trap(),
        }
        Ok(())
    }

    fn branch(&mut self, branch: Instruction<'m>) -> Result<()> {
        let from = branch.block();
        let mut successors = branch.successors();
        let mut yes = self.edge(from, successors.next().expect("a branch goes somewhere"))?;
        let Some(other) = successors.next() else {
            self.build.jump(yes);
            return Ok(());
        };
        let mut no = self.edge(from, other)?;
        let [yes_weight, no_weight] = branch.branch_weights().unwrap_or_default();
        yes.is_unlikely = yes_weight < no_weight / UNLIKELY_ODDS;
        no.is_unlikely = no_weight < yes_weight / UNLIKELY_ODDS;
        let condition = self.operand(branch.operand(0))?;
        if let Operand::Bits(bit) = condition {
            let taken = if bit == 0 { no } else { yes };
            self.build.jump(Edge { is_unlikely: false, ..taken });
            return Ok(());
        }
        // Other things being equal, the first edge's block comes next.
        let condition = self.build.is_true(condition);
        if no_weight > yes_weight {
            self.build.branch(condition.negated(), no, yes);
        } else {
            self.build.branch(condition, yes, no);
        }
        Ok(())
    }

    /// The instruction's first successor is the default.
    fn switch(
        &mut self,
        instruction: Instruction<'m>,
        mut cases: Vec<(u64, Block<'m>)>,
    ) -> Result<()> {
        let value = self.operand(instruction.operand(0))?;
        let value = self.build.held(value, crate::quick::lir::Kind::Integer);
        // The search goes by plain edges, so a block with phis is reached through one that copies.
        let mut targets = FxHashMap::default();
        let mut crossings = Vec::new();
        for to in instruction.successors() {
            let block = self.block_for(to)?;
            targets.entry(to).or_insert_with(|| {
                if to.phis().next().is_none() {
                    return block;
                }
                let crossing = self.build.new_block();
                crossings.push((crossing, to));
                crossing
            });
        }
        cases.sort_unstable_by_key(|case| case.0);
        cases.dedup();
        let cases: Vec<_> = cases.into_iter().map(|(value, to)| (value, targets[&to])).collect();
        let otherwise = instruction.successors().next().expect("it has a default");
        self.build.switch(value, &cases, targets[&otherwise]);
        for (crossing, to) in crossings {
            self.build.start(crossing);
            let edge = self.edge(instruction.block(), to)?;
            self.build.jump(edge);
        }
        Ok(())
    }
}
