//! Operations that only compute: arithmetic, comparisons, casts and addresses.

use smallvec::smallvec;

use super::constants::Term;
use super::function::Decoder;
use super::types::{scalar, wide_bits};
use crate::error::Result;
use crate::ir::{FloatPredicate, Instruction, IntPredicate, Opcode, Operation, Shape, Value};
use crate::quick::build::{Parts, Scalar, Wide};
use crate::quick::decline;
use crate::quick::lir::{Binary, Kind, Op, Operand, Relation, Unary};

fn binary(opcode: Opcode) -> Option<Binary> {
    use Opcode::*;
    Some(match opcode {
        LLVMAdd => Binary::Add,
        LLVMSub => Binary::Subtract,
        LLVMMul => Binary::Multiply,
        LLVMAnd => Binary::And,
        LLVMOr => Binary::Or,
        LLVMXor => Binary::Xor,
        LLVMShl => Binary::ShiftLeft,
        LLVMLShr => Binary::ShiftRight,
        LLVMAShr => Binary::ShiftRightSigned,
        LLVMUDiv => Binary::Divide,
        LLVMSDiv => Binary::DivideSigned,
        LLVMURem => Binary::Remainder,
        LLVMSRem => Binary::RemainderSigned,
        LLVMFAdd => Binary::FloatAdd,
        LLVMFSub => Binary::FloatSubtract,
        LLVMFMul => Binary::FloatMultiply,
        LLVMFDiv => Binary::FloatDivide,
        _ => return None,
    })
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn compute(&mut self, operation: Operation<'m>) -> Result<Parts> {
        use Opcode::*;
        if let Some(op) = binary(operation.opcode()) {
            return self.binary(op, operation);
        }
        let result = match operation.opcode() {
            LLVMGetElementPtr => self.element_address(operation)?,
            // Nothing here is ever poison, and `undef` is zero.
            LLVMFreeze => return self.parts(operation.operand(0)),
            LLVMSelect => return self.select(operation),
            LLVMTrunc | LLVMZExt | LLVMSExt => return self.resize(operation),
            LLVMFNeg => {
                let width = scalar(operation.ty())?.width();
                let value = self.operand(operation.operand(0))?;
                self.build.negate_float(width, value)
            }
            LLVMFRem => self.mathematics(
                "fmod",
                operation.ty(),
                &[operation.operand(0), operation.operand(1)],
            )?,
            LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc | LLVMFPExt
            | LLVMPtrToInt | LLVMIntToPtr | LLVMBitCast | LLVMAddrSpaceCast => {
                self.convert(operation)?
            }
            _ if operation.as_instruction().is_some_and(Instruction::is_pointer_to_integer) => {
                self.convert(operation)?
            }
            LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector => decline!("vectors"),
            _ => decline!("this kind of instruction"),
        };
        Ok(smallvec![result])
    }

    fn binary(&mut self, op: Binary, operation: Operation<'m>) -> Result<Parts> {
        let [left, right] = [operation.operand(0), operation.operand(1)];
        if let Some(bits) = wide_bits(operation.ty()) {
            let [words, right] = [self.parts(left)?, self.parts(right)?];
            let Some(result) = self.build.wide(op, Wide { words: &words, bits }, &right) else {
                decline!("a division or variable shift of over 64 bits");
            };
            return Ok(result);
        }
        let scalar = scalar(operation.ty())?;
        let [left, right] = [self.operand(left)?, self.operand(right)?];
        if op.is_float() {
            return Ok(smallvec![self.build.binary(op, scalar.width(), left, right)]);
        }
        Ok(smallvec![self.build.integer(op, scalar.bits, left, right)])
    }

    fn element_address(&mut self, operation: Operation<'m>) -> Result<Operand> {
        let kind = scalar(operation.ty())?.kind;
        let mut pointer = self.operand(operation.operand(0))?;
        for term in self.unit.terms(operation)? {
            let bytes = match term {
                Term::Bytes(bytes) => Operand::Bits(bytes),
                Term::Scaled { index, size } => {
                    let index = self.signed_word(index)?;
                    self.build.word(Binary::Multiply, index, Operand::Bits(size))
                }
            };
            pointer = self.build.offset(kind, pointer, bytes);
        }
        Ok(pointer)
    }

    pub(super) fn signed_word(&mut self, value: Value<'m>) -> Result<Operand> {
        let bits = scalar(value.ty())?.bits;
        let value = self.operand(value)?;
        Ok(self.build.sign_extend(value, bits))
    }

    fn select(&mut self, operation: Operation<'m>) -> Result<Parts> {
        let flat = self.unit.flatten(operation.ty())?;
        let condition = self.operand(operation.operand(0))?;
        let [yes, no] = [self.parts(operation.operand(1))?, self.parts(operation.operand(2))?];
        let condition = self.build.is_true(condition);
        let choose = |((scalar, yes), no): ((&Scalar, _), _)| {
            self.build.select(condition, scalar.kind, yes, no)
        };
        Ok(flat.scalars.iter().zip(yes).zip(no).map(choose).collect())
    }

    fn resize(&mut self, operation: Operation<'m>) -> Result<Parts> {
        let source = operation.operand(0);
        let words = self.parts(source)?;
        let (Shape::Integer(from), Shape::Integer(to @ ..=1024)) =
            (source.ty().shape(), operation.ty().shape())
        else {
            decline!("the type `{}`", operation.ty());
        };
        if operation.opcode() == Opcode::LLVMZExt && to <= 64 {
            return Ok(words);
        }
        let is_signed = operation.opcode() == Opcode::LLVMSExt;
        Ok(self.build.resize(Wide { words: &words, bits: from }, is_signed, to))
    }

    fn convert(&mut self, operation: Operation<'m>) -> Result<Operand> {
        use Opcode::*;
        let opcode = operation.opcode();
        let [from, to] = [scalar(operation.operand(0).ty())?, scalar(operation.ty())?];
        let value = self.operand(operation.operand(0))?;
        let build = &mut self.build;
        Ok(match opcode {
            LLVMFPToUI | LLVMFPToSI => {
                build.float_to_integer(opcode == LLVMFPToSI, to.bits, from.width(), value)
            }
            LLVMUIToFP | LLVMSIToFP => {
                build.integer_to_float(opcode == LLVMSIToFP, from.bits, to.width(), value)
            }
            LLVMFPTrunc | LLVMFPExt => build.unary(Unary::ResizeFloat, to.width(), value),
            // A plain pointer into an object is derived from it, and so is a cast of one back.
            LLVMAddrSpaceCast if value.var().is_some() => match from.kind {
                Kind::Reference => build.compute(Op::Offset, to.kind, [value, Operand::ZERO]),
                _ => build.compute(Op::Copy, to.kind, [value]),
            },
            LLVMBitCast if from.kind == to.kind => value,
            LLVMBitCast if from.is_float() => build.bits_of(from.width(), value),
            LLVMBitCast | LLVMAddrSpaceCast => build.cast(value, to.kind),
            LLVMIntToPtr if to.kind == Kind::Integer => value,
            // Even a plain pointer's bits are a new value, which does not follow any object.
            _ => {
                let bits = build.cast(value, to.kind);
                build.truncate(bits, to.bits)
            }
        })
    }

    pub(super) fn compare_integers(&mut self, instruction: Instruction<'m>) -> Result<Operand> {
        use IntPredicate::*;
        let (relation, is_negated) = match instruction.int_predicate() {
            LLVMIntEQ => (Relation::Equal, false),
            LLVMIntNE => (Relation::Equal, true),
            LLVMIntULT => (Relation::Below, false),
            LLVMIntUGE => (Relation::Below, true),
            LLVMIntUGT => (Relation::Above, false),
            LLVMIntULE => (Relation::Above, true),
            LLVMIntSLT => (Relation::Less, false),
            LLVMIntSGE => (Relation::Less, true),
            LLVMIntSGT => (Relation::Greater, false),
            LLVMIntSLE => (Relation::Greater, true),
        };
        let [left, right] = [instruction.operand(0), instruction.operand(1)];
        let condition = if let Some(bits) = wide_bits(left.ty()) {
            let [words, right] = [self.parts(left)?, self.parts(right)?];
            self.build.compare_wide(relation, Wide { words: &words, bits }, &right)
        } else {
            let bits = scalar(left.ty())?.bits;
            let [left, right] = [self.operand(left)?, self.operand(right)?];
            self.build.compare(relation, bits, left, right)
        };
        Ok(self.build.truth(condition.negated_if(is_negated)))
    }

    pub(super) fn compare_floats(&mut self, instruction: Instruction<'m>) -> Result<Operand> {
        use FloatPredicate::*;
        let width = scalar(instruction.operand(0).ty())?.width();
        let [a, b] = [self.operand(instruction.operand(0))?, self.operand(instruction.operand(1))?];
        let (relation, [left, right], is_negated) = match instruction.float_predicate() {
            LLVMRealPredicateFalse => return Ok(Operand::Bits(0)),
            LLVMRealPredicateTrue => return Ok(Operand::Bits(1)),
            LLVMRealOEQ => (Relation::FloatEqual, [a, b], false),
            LLVMRealUNE => (Relation::FloatEqual, [a, b], true),
            LLVMRealOGT => (Relation::FloatGreater, [a, b], false),
            LLVMRealULE => (Relation::FloatGreater, [a, b], true),
            LLVMRealOLT => (Relation::FloatGreater, [b, a], false),
            LLVMRealUGE => (Relation::FloatGreater, [b, a], true),
            LLVMRealOGE => (Relation::FloatAtLeast, [a, b], false),
            LLVMRealULT => (Relation::FloatAtLeast, [a, b], true),
            LLVMRealOLE => (Relation::FloatAtLeast, [b, a], false),
            LLVMRealUGT => (Relation::FloatAtLeast, [b, a], true),
            LLVMRealONE => (Relation::FloatDiffers, [a, b], false),
            LLVMRealUEQ => (Relation::FloatDiffers, [a, b], true),
            LLVMRealUNO => (Relation::FloatUnordered, [a, b], false),
            LLVMRealORD => (Relation::FloatUnordered, [a, b], true),
        };
        let condition = self.build.compare_floats(relation, width, left, right);
        Ok(self.build.truth(condition.negated_if(is_negated)))
    }
}
