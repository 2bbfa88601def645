//! Takes apart struct and array values that hold references, since LLVM relocates none inside one.
//!
//! Such a value then exists only between the instruction that gives it and the extraction of its
//! fields, or between their insertion and the instruction that takes it.

use rustc_hash::FxHashMap;

use crate::analysis::{reachable_blocks, values};
use crate::error::{Result, refuse};
use crate::ir::{Block, Builder, Draft, Function, Instruction, Opcode, Type, Value};
use crate::values::{holds_references, is_aggregate};

/// The most fields in one value, at all depths together.
const MAX_FIELDS: usize = 1024;

/// A value as its members, down to those that are no aggregates.
#[derive(Clone)]
enum Parts<'m> {
    One(Value<'m>),
    Many(Type<'m>, Vec<Parts<'m>>),
}

impl<'m> Parts<'m> {
    /// Gives each leaf of the type the value that `make` gives, in order.
    fn new(ty: Type<'m>, make: &mut impl FnMut(Type<'m>) -> Value<'m>) -> Self {
        if !is_aggregate(ty) {
            return Self::One(make(ty));
        }
        Self::Many(ty, ty.members().map(|member| Self::new(member, make)).collect())
    }

    fn extracted(builder: &Builder<'m>, whole: Value<'m>) -> Self {
        if !is_aggregate(whole.ty()) {
            return Self::One(whole);
        }
        let indices = 0..whole.ty().members().count() as u32;
        let members = indices.map(|index| Self::extracted(builder, builder.extract(whole, index)));
        Self::Many(whole.ty(), members.collect())
    }

    fn assembled(&self, builder: &Builder<'m>) -> Value<'m> {
        match self {
            Self::One(value) => *value,
            Self::Many(ty, members) => {
                let members: Vec<_> = members.iter().map(|each| each.assembled(builder)).collect();
                builder.assemble(*ty, &members)
            }
        }
    }

    fn leaves(&self) -> Vec<Value<'m>> {
        match self {
            Self::One(value) => vec![*value],
            Self::Many(_, members) => members.iter().flat_map(Self::leaves).collect(),
        }
    }

    fn at(&mut self, path: &[u32]) -> &mut Self {
        match (self, path) {
            (Self::Many(_, members), [first, rest @ ..]) => members[*first as usize].at(rest),
            (part, _) => part,
        }
    }
}

fn must_split(value: Value<'_>) -> bool {
    is_aggregate(value.ty()) && holds_references(value.ty())
}

fn check_size(whole: Type<'_>) -> Result<()> {
    let mut pending = vec![whole];
    for _ in 0..=MAX_FIELDS {
        let Some(ty) = pending.pop() else { return Ok(()) };
        if is_aggregate(ty) {
            pending.extend(ty.members().take(MAX_FIELDS + 1));
        }
    }
    refuse!(
        TooLarge,
        "a value that holds references has over {MAX_FIELDS} fields; keep it in memory, and copy \
         it with `llvm.memcpy`"
    )
}

pub(crate) fn split<'m>(draft: &'m Draft<'_>, function: Function<'m>) -> Result<()> {
    let wholes: Vec<_> = values(function).filter(|&value| must_split(value)).collect();
    if wholes.is_empty() {
        return Ok(());
    }
    wholes.iter().try_for_each(|whole| check_size(whole.ty()))?;
    let instructions: Vec<_> =
        reachable_blocks(function).into_iter().flat_map(Block::instructions).collect();
    let mut splitter = Splitter { draft, parts: FxHashMap::default(), phis: Vec::new() };
    let builder = Builder::before(function.entry().first_ordinary());
    for parameter in function.parameters().filter(|&value| must_split(value)) {
        splitter.parts.insert(parameter, Parts::extracted(&builder, parameter));
    }
    for instruction in instructions {
        splitter.visit(instruction);
    }
    splitter.finish_phis();
    Ok(())
}

struct Splitter<'m, 'ctx> {
    draft: &'m Draft<'ctx>,
    parts: FxHashMap<Value<'m>, Parts<'m>>,
    phis: Vec<Instruction<'m>>,
}

impl<'m> Splitter<'m, '_> {
    /// A value that is not known yet is a constant or holds no reference.
    fn parts_of(&self, builder: &Builder<'m>, value: Value<'m>) -> Parts<'m> {
        self.parts.get(&value).cloned().unwrap_or_else(|| Parts::extracted(builder, value))
    }

    fn visit(&mut self, instruction: Instruction<'m>) {
        let gives_whole = must_split(instruction.value());
        if !gives_whole && !instruction.operands().any(|each| self.parts.contains_key(&each)) {
            return;
        }
        let builder = Builder::before(instruction);
        if let Some(parts) = self.compute(&builder, instruction) {
            if gives_whole {
                self.parts.insert(instruction.value(), parts);
            } else {
                instruction.replace_uses_with(parts.assembled(&builder));
            }
            return self.draft.retire(instruction);
        }
        for (index, operand) in instruction.operands().enumerate() {
            if let Some(parts) = self.parts.get(&operand) {
                instruction.set_operand(index, parts.assembled(&builder));
            }
        }
        // Nothing may come between such a call and its `ret`.
        let is_must_tail = instruction.as_call().is_some_and(|call| call.is_must_tail());
        if gives_whole && !is_must_tail {
            let after = Builder::before(instruction.first_after());
            self.parts.insert(instruction.value(), Parts::extracted(&after, instruction.value()));
        }
    }

    /// The result of an instruction that only rearranges values, worked out field by field.
    fn compute(
        &mut self,
        builder: &Builder<'m>,
        instruction: Instruction<'m>,
    ) -> Option<Parts<'m>> {
        let ty = instruction.ty();
        let operand = |index| self.parts_of(builder, instruction.operand(index));
        let from_leaves = |leaves: Vec<Value<'m>>| {
            let mut leaves = leaves.into_iter();
            Parts::new(ty, &mut |_| leaves.next().expect("the types are the same"))
        };
        Some(match instruction.opcode() {
            Opcode::LLVMExtractValue => operand(0).at(&instruction.path()).clone(),
            Opcode::LLVMInsertValue => {
                let mut whole = operand(0);
                *whole.at(&instruction.path()) = operand(1);
                whole
            }
            Opcode::LLVMFreeze => {
                let leaves = operand(0).leaves().into_iter();
                from_leaves(leaves.map(|leaf| builder.freeze(leaf)).collect())
            }
            Opcode::LLVMSelect => {
                let test = instruction.operand(0);
                let pairs = operand(1).leaves().into_iter().zip(operand(2).leaves());
                from_leaves(pairs.map(|(yes, no)| builder.select(test, yes, no)).collect())
            }
            Opcode::LLVMPHI => {
                self.phis.push(instruction);
                Parts::new(ty, &mut |leaf| builder.phi(leaf).value())
            }
            _ => return None,
        })
    }

    fn finish_phis(&self) {
        for phi in &self.phis {
            let new_phis = self.parts[&phi.value()].leaves();
            for (value, from) in phi.incoming() {
                // Any other value comes from unreachable code.
                let is_known = value.is_constant() || self.parts.contains_key(&value);
                let value = if is_known { value } else { value.ty().zero() };
                let leaves = self.parts_of(&Builder::before(from.last()), value).leaves();
                for (new_phi, leaf) in new_phis.iter().zip(leaves) {
                    new_phi.as_instruction().expect("a phi").add_incoming(leaf, from);
                }
            }
        }
    }
}
