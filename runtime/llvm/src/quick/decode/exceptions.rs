//! Landing pads and `resume`, for thrown references and for other languages' exceptions.
//!
//! Each `invoke` has a pad of its own, which takes the exception from its registers and goes on to
//! the block that the IR names. There the `landingpad` is a phi.

use stackmap_parser::sites::THROW;

use super::function::{Decoder, blame};
use crate::error::Result;
use crate::ir::{Block, Instruction, Opcode, Shape, Value};
use crate::passes::exceptions::catches;
use crate::quick::build::Scalar;
use crate::quick::decline;
use crate::quick::lir::{BlockId, Kind, Op, Operand, Pad, Personality, Port};
use crate::values::REFERENCE_SPACE;

/// What an unwinder gives: the exception, and the number of the type that matched.
const PAIR: [Scalar; 2] = [Scalar::WORD, Scalar::integer(32)];

fn landing_pad<'m>(block: Block<'m>) -> Result<Instruction<'m>> {
    let first = block.instructions().find(|each| each.opcode() != Opcode::LLVMPHI);
    match first.filter(|first| first.opcode() == Opcode::LLVMLandingPad) {
        Some(pad) => Ok(pad),
        None => decline!("a funclet"),
    }
}

impl<'m> Decoder<'_, 'm> {
    /// The pad for an `invoke` that unwinds to `block`. It has no instructions yet.
    pub(super) fn new_pad(&mut self, block: Block<'m>) -> Result<Pad> {
        let landing = landing_pad(block)?;
        let mut actions = Vec::new();
        if !catches(self.source) {
            self.personality()?;
            for clause in landing.operands() {
                actions.push(self.type_number(clause).map_err(|error| blame(error, landing))?);
            }
            if landing.is_cleanup() && !actions.is_empty() {
                actions.push(0);
            }
        }
        Ok(Pad { block: self.build.new_cold_block(), actions })
    }

    fn personality(&mut self) -> Result<&mut Personality> {
        let Some(function) = self.source.personality().filter(|_| !catches(self.source)) else {
            decline!("the type of an exception, with no personality of another language");
        };
        let function = self.unit.symbol(function)?;
        Ok(self
            .build
            .function
            .personality
            .get_or_insert(Personality { function, types: Vec::new() }))
    }

    /// What a landing pad is told when it catches this type.
    pub(super) fn type_number(&mut self, ty: Value<'m>) -> Result<u32> {
        let ty = match self.unit.constant(ty)? {
            Some(Operand::ZERO) => None,
            Some(Operand::Symbol(symbol, 0)) => Some(symbol),
            _ => decline!("a filter of exceptions"),
        };
        let types = &mut self.personality()?.types;
        let index = types.iter().position(|&known| known == ty).unwrap_or_else(|| {
            types.push(ty);
            types.len() - 1
        });
        Ok(index as u32 + 1)
    }

    pub(super) fn fill_pad(&mut self, pad: BlockId, from: Block<'m>, to: Block<'m>) -> Result<()> {
        let landing = landing_pad(to)?;
        let is_first = !self.blocks.contains_key(&to);
        let target = self.block_for(to)?;
        let scalars = self.caught(landing).map_err(|error| blame(error, landing))?;
        if is_first && !scalars.is_empty() {
            self.add_phi(landing, target)?;
        }

        self.build.start(pad);
        let registers = self.registers.integer_results;
        let port = |(scalar, &register): (&Scalar, _)| {
            Port::fixed(self.build.temporary(scalar.kind), register)
        };
        let received: Vec<_> = scalars.iter().zip(registers).map(port).collect();
        self.build.function.push(Op::Receive, &[], &received);
        let mut copies = self.copies(from, to)?;
        for (index, (scalar, port)) in scalars.iter().zip(received).enumerate() {
            let phi = self.parts(landing.value())?[index].var().expect("it is a phi");
            copies.push((phi, self.build.truncate(port.operand, scalar.bits)));
        }
        let edge = self.build.edge_with(target, &copies);
        self.build.jump(edge);
        Ok(())
    }

    /// The pieces of what a `landingpad` gives, if anything needs them.
    fn caught(&mut self, landing: Instruction<'m>) -> Result<&'static [Scalar]> {
        if !catches(self.source) && landing.users().is_empty() {
            return Ok(&[]);
        }
        self.exception_parts(landing.value())
    }

    fn exception_parts(&mut self, exception: Value<'m>) -> Result<&'static [Scalar]> {
        let ty = exception.ty();
        match (catches(self.source), ty.shape()) {
            (true, Shape::Pointer(REFERENCE_SPACE)) => {
                Ok(&[Scalar { kind: Kind::Reference, bits: 64 }])
            }
            (false, Shape::Struct)
                if ty.parts().len() == 2 && self.unit.flatten(ty)?.scalars[..] == PAIR =>
            {
                Ok(&PAIR)
            }
            _ => decline!("an exception of the type `{ty}`"),
        }
    }

    pub(super) fn resume(&mut self, exception: Value<'m>) -> Result<()> {
        self.exception_parts(exception)?;
        let thrown = self.parts(exception)?[0];
        if catches(self.source) {
            self.call_runtime(THROW, Some(thrown));
        } else {
            self.call_library("_Unwind_Resume", &[(thrown, Kind::Integer)], None)?;
        }
        self.build.trap();
        Ok(())
    }
}
