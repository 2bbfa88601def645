//! The callee's side of a call: taking parameters, and giving back a result.

use smallvec::SmallVec;

use super::calls::Ports;
use super::function::Decoder;
use super::passing::Passing;
use crate::error::Result;
use crate::ir::Value;
use crate::quick::abi::{Arguments, Home};
use crate::quick::build::{Parts, Scalar};
use crate::quick::decline;
use crate::quick::lir::{Area, Kind, Op, Operand, Port};

impl<'m> Decoder<'_, 'm> {
    pub(super) fn receive_parameters(&mut self) -> Result<()> {
        let mut arguments = Arguments::new(self.registers);
        let mut received = Ports::new();
        if self.unit.result_registers(self.source.result_type())?.is_none() {
            let Home::Register(register) = arguments.result_address()? else {
                unreachable!("it is the first")
            };
            let address = self.build.temporary(Kind::Integer);
            received.push(Port::fixed(address, register));
            self.result_address = Some(address);
        }
        // Everything in a register is named at once, before any other instruction can overwrite it.
        let mut parameters = SmallVec::<[_; 8]>::new();
        for (index, parameter) in self.source.parameters().enumerate() {
            let passing = self.unit.passing([self.source.attributes().of_parameter(index)])?;
            let homes = self.unit.homes(&mut arguments, parameter.ty(), passing)?;
            let is_copied = matches!(passing, Passing::Copied { .. });
            self.build.function.areas.has_copied_parameter |= is_copied;
            let flat = self.unit.flatten(parameter.ty())?;
            let mut places = Parts::new();
            for (scalar, home) in flat.scalars.iter().zip(homes) {
                places.push(match home {
                    Home::Register(register) => {
                        let value = self.build.temporary(scalar.kind);
                        received.push(Port::fixed(value, register));
                        value
                    }
                    Home::Stack(offset) => Operand::Frame(Area::Incoming, offset as i32),
                });
            }
            parameters.push((parameter, passing, flat, places));
        }
        if self.source.content_type().is_variadic() {
            self.receive_variadic(&arguments, received)?;
        } else {
            self.build.function.push(Op::Receive, &[], &received);
        }
        for (parameter, passing, flat, places) in parameters {
            let take = |(&scalar, place): (&Scalar, Operand)| match (place, passing) {
                (_, Passing::Copied { .. }) => place,
                (Operand::Frame(..), _) => self.build.load(scalar, place, 0, false),
                _ => self.tidied(scalar, place),
            };
            let parts: Parts = flat.scalars.iter().zip(places).map(take).collect();
            if passing == Passing::ResultAddress && self.result_address.replace(parts[0]).is_some()
            {
                decline!("two results in memory");
            }
            self.define(parameter, parts);
        }
        Ok(())
    }

    /// Clears the bits that another function may have left above a narrow integer.
    pub(super) fn tidied(&mut self, scalar: Scalar, value: Operand) -> Operand {
        if scalar.is_float() { value } else { self.build.truncate(value, scalar.bits) }
    }

    pub(super) fn give_back(&mut self, result: Option<Value<'m>>) -> Result<()> {
        let mut ports = Ports::new();
        if let Some(result) = result {
            let mut parts = self.parts(result)?;
            match (self.unit.result_registers(result.ty())?, self.result_address) {
                (Some(registers), _) => {
                    if self.unit.passing([self.source.attributes().of_result()])?
                        == Passing::SignExtended
                    {
                        parts[0] = self.signed_word(result)?;
                    }
                    ports.extend(
                        parts.into_iter().zip(registers).map(|(part, to)| Port::fixed(part, to)),
                    );
                }
                (None, address) => {
                    self.store_parts(result.ty(), &parts, address.expect("it was received"))?
                }
            }
        }
        // Where the address came as a plain argument, the caller may expect it back.
        if let Some(address) =
            self.result_address.filter(|_| self.registers.result_address.is_none())
        {
            ports.push(Port::fixed(address, self.registers.integer_results[0]));
        }
        self.build.function.push(Op::Return, &ports, &[]);
        self.build.end([]);
        Ok(())
    }
}
