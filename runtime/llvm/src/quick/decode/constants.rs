//! Works out constants, as far as that can be done before linking.

use super::Unit;
use super::types::{as_scalar, wide_bits};
use crate::error::Result;
use crate::ir::{Block, Opcode, Operation, Shape, Value};
use crate::quick::build::mask;
use crate::quick::lir::{Operand, SymbolId};

/// `plus - minus + offset`, wrapped to the width of the constant's type.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) plus: Option<SymbolId>,
    pub(super) minus: Option<SymbolId>,
    pub(super) offset: u64,
}

impl Sum {
    fn number(offset: u64) -> Self {
        Self { offset, ..Self::default() }
    }

    pub(super) fn as_number(self) -> Option<u64> {
        (self.plus == self.minus).then_some(self.offset)
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }

    fn add(self, other: Self) -> Option<Self> {
        let has_room = self.plus.and(other.plus).is_none() && self.minus.and(other.minus).is_none();
        has_room.then(|| Self {
            plus: self.plus.or(other.plus),
            minus: self.minus.or(other.minus),
            offset: self.offset.wrapping_add(other.offset),
        })
    }

    fn as_operand(self, bits: u32) -> Option<Operand> {
        match (self.as_number(), self.plus, self.minus) {
            (Some(number), ..) => Some(Operand::Bits(number & mask(bits))),
            (_, Some(symbol), None) if bits == 64 => {
                Operand::Symbol(symbol, 0).plus(self.offset as i64)
            }
            _ => None,
        }
    }
}

/// What one index of a `getelementptr` adds.
pub(super) enum Term<'m> {
    Bytes(u64),
    Scaled { index: Value<'m>, size: u64 },
}

impl<'m> Unit<'m> {
    /// A constant that fits a register, unless it takes instructions to compute.
    pub(super) fn constant(&mut self, value: Value<'m>) -> Result<Option<Operand>> {
        let Some(scalar) = as_scalar(value.ty()) else { return Ok(None) };
        Ok(self.fold(value)?.and_then(|sum| sum.as_operand(scalar.bits)))
    }

    /// The words of a constant integer that does not fit a register.
    pub(super) fn wide_constant(value: Value<'m>) -> Option<Vec<u64>> {
        let bits = wide_bits(value.ty())?;
        let mut words = value.as_words()?;
        *words.last_mut()? &= mask((bits - 1) % 64 + 1);
        Some(words)
    }

    /// The constant must be of a type that fits a register.
    pub(super) fn fold(&mut self, value: Value<'m>) -> Result<Option<Sum>> {
        if let Some(number) = value.as_integer().or_else(|| value.as_float_bits()) {
            return Ok(Some(Sum::number(number)));
        }
        if value.is_null() || value.is_undefined() {
            return Ok(Some(Sum::default()));
        }
        if value.as_symbol().is_some() {
            return Ok(Some(Sum { plus: Some(self.symbol(value)?), ..Sum::default() }));
        }
        if let Some(block) = value.as_block_address() {
            return Ok(Some(Sum::number(self.block_address(block))));
        }
        let Some(expression) = value.as_expression() else { return Ok(None) };
        if let Some(&known) = self.folded.get(&value) {
            return Ok(known);
        }
        let sum = self.fold_expression(expression)?;
        self.folded.insert(value, sum);
        Ok(sum)
    }

    fn fold_expression(&mut self, expression: Operation<'m>) -> Result<Option<Sum>> {
        use Opcode::*;
        let first = expression.operand(0);
        let Some(source) = as_scalar(first.ty()) else { return Ok(None) };
        let Some(sum) = self.fold(first)? else { return Ok(None) };
        Ok(match expression.opcode() {
            LLVMIntToPtr if source.bits < 64 => {
                sum.as_number().map(|it| Sum::number(it & mask(source.bits)))
            }
            LLVMTrunc | LLVMPtrToInt | LLVMIntToPtr | LLVMBitCast | LLVMAddrSpaceCast => Some(sum),
            LLVMAdd => self.fold(expression.operand(1))?.and_then(|other| sum.add(other)),
            LLVMSub => self.fold(expression.operand(1))?.and_then(|other| sum.add(other.negated())),
            LLVMGetElementPtr => {
                self.terms(expression)?.into_iter().try_fold(sum, |sum, term| match term {
                    Term::Bytes(bytes) => sum.add(Sum::number(bytes)),
                    Term::Scaled { .. } => None,
                })
            }
            _ => None,
        })
    }

    /// What a `getelementptr` adds. The constant part comes last.
    pub(super) fn terms(
        &mut self,
        operation: Operation<'m>,
    ) -> Result<smallvec::SmallVec<[Term<'m>; 2]>> {
        let mut terms = smallvec::SmallVec::new();
        let mut bytes = 0_u64;
        let mut ty = operation.indexed_type();
        for position in 1..operation.operand_count() {
            let index = operation.operand(position);
            let constant = index.as_signed();
            if position > 1 {
                let is_field = ty.shape() == Shape::Struct;
                let (member, offset) = match ty.shape() {
                    Shape::Array(element, _) => (element, 0),
                    _ => self.member(ty, constant.filter(|_| is_field).unwrap_or(0) as u32)?,
                };
                ty = member;
                bytes = bytes.wrapping_add(offset);
                if is_field {
                    continue;
                }
            }
            let size = self.size_of(ty)?;
            match constant {
                Some(index) => bytes = bytes.wrapping_add(size.wrapping_mul(index as u64)),
                None => terms.push(Term::Scaled { index, size }),
            }
        }
        terms.push(Term::Bytes(bytes));
        Ok(terms)
    }

    /// A `blockaddress` is good only for `indirectbr`, so it can be a number for a `switch`.
    pub(super) fn block_address(&mut self, block: Block<'m>) -> u64 {
        let next = self.block_addresses.len() as u64 + 1;
        *self.block_addresses.entry(block).or_insert(next)
    }
}
