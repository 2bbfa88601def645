//! Makes variables of the allocas that can be, and finds room in the frame for the rest.

use smallvec::smallvec;

use super::function::Decoder;
use super::types::{as_scalar, scalar};
use crate::error::Result;
use crate::ir::{Instruction, Opcode, Type, Value};
use crate::quick::build::Parts;
use crate::quick::decline;
use crate::quick::frame::STACK_ALIGNMENT;
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Area, Binary, Kind, MAX_AREA_BYTES, Op};
use crate::values::{WORD, any_field, holds_references, is_reference};

/// Whether an alloca of `ty` is only loaded and stored whole.
fn is_promotable<'m>(alloca: Value<'m>, ty: Type<'m>) -> bool {
    let is_harmless = |user: Instruction<'m>| match user.as_access() {
        Some((value, _)) => value != alloca && value.ty() == ty && user.is_plain_access(),
        None => {
            user.opcode() == Opcode::LLVMCall
                && user
                    .as_call()
                    .is_some_and(|call| call.callee().name_starts_with("llvm.lifetime."))
        }
    };
    alloca.users().into_iter().all(|user| user.as_instruction().is_some_and(is_harmless))
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn alloca(&mut self, alloca: Instruction<'m>) -> Result<Parts> {
        let ty = alloca.allocated_type().expect("it is an alloca");
        if scalar(alloca.ty())?.kind == Kind::Reference {
            decline!("an `alloca` in address space 1");
        }
        let count =
            alloca.operand(0).as_integer().filter(|_| alloca.block() == self.source.entry());
        if let (Some(1), Some(scalar)) = (count, as_scalar(ty))
            && is_promotable(alloca.value(), ty)
        {
            let variable = self.build.variable(scalar.kind);
            self.promoted.insert(alloca.value(), variable);
            return Ok(Parts::new());
        }
        let size = self.unit.size_of(ty)?;
        let alignment = alloca.alloca_alignment();
        if alignment == 0 || alignment > MAX_AREA_BYTES {
            decline!("so great an alignment");
        }
        let has_references = self.has_collector && holds_references(ty);
        let is_root =
            has_references && count.is_some() && !any_field(ty, |field| !is_reference(field));
        self.build.function.has_mixed_local |= has_references && !is_root;
        let address = match count {
            Some(count) if is_root => {
                self.reserve(Area::Roots, size.saturating_mul(count), alignment.max(WORD as u32))?
            }
            Some(count) => self.reserve(Area::Locals, size.saturating_mul(count), alignment)?,
            None => self.allocate(size, alloca.operand(0), alignment)?,
        };
        Ok(smallvec![address])
    }

    /// Takes a fixed part of the frame.
    pub(super) fn reserve(&mut self, area: Area, bytes: u64, alignment: u32) -> Result<Operand> {
        let areas = &mut self.build.function.areas;
        let used = if area == Area::Roots { &mut areas.roots } else { &mut areas.locals };
        let start = used.next_multiple_of(alignment.min(STACK_ALIGNMENT));
        let slack = alignment.saturating_sub(STACK_ALIGNMENT);
        let end = bytes.saturating_add((start + slack).into());
        if end > MAX_AREA_BYTES.into() {
            decline!("over {MAX_AREA_BYTES} bytes of allocas");
        }
        *used = end as u32;
        Ok(self.aligned(Operand::Frame(area, start as i32), alignment))
    }

    fn allocate(&mut self, size: u64, count: Value<'m>, alignment: u32) -> Result<Operand> {
        let count = self.operand(count)?;
        let build = &mut self.build;
        build.function.areas.is_dynamic = true;
        let bytes = build.word(Binary::Multiply, count, Bits(size));
        let bytes =
            build.word(Binary::Add, bytes, Bits((alignment.max(STACK_ALIGNMENT) - 1).into()));
        let bytes = build.word(Binary::And, bytes, Bits(!u64::from(STACK_ALIGNMENT - 1)));
        let start = build.compute(Op::Allocate, Kind::Integer, [bytes]);
        Ok(self.aligned(start, alignment))
    }

    /// Rounds up an address that is as aligned as the stack is.
    fn aligned(&mut self, address: Operand, alignment: u32) -> Operand {
        if alignment <= STACK_ALIGNMENT {
            return address;
        }
        let negated = self.build.word(Binary::Subtract, Operand::ZERO, address);
        let gap = self.build.word(Binary::And, negated, Bits((alignment - 1).into()));
        self.build.offset(Kind::Integer, address, gap)
    }
}
