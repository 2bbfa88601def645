//! The caller's side of a call: passing arguments, and taking the result.

use std::ops::Range;

use smallvec::SmallVec;
use stackmap_parser::sites::ValueType;

use super::function::{Decoder, Flow};
use super::memory::Transfer;
use super::passing::Passing;
use super::types::scalar;
use crate::contract::{self, Class};
use crate::conventions::{self, Name};
use crate::error::Result;
use crate::ir::{self, Type, Value};
use crate::quick::abi::{Arguments, Home};
use crate::quick::build::{Parts, Scalar};
use crate::quick::decline;
use crate::quick::lir::{Area, Call, Callee, Effect, Kind, Need, Op, Operand, Port};
use crate::quick::registers::Reg;
use crate::values::table_type;

pub(super) type Ports = SmallVec<[Port; 16]>;

/// A call whose arguments are ready.
#[derive(Default)]
pub(super) struct Passed {
    pub(super) ports: Ports,
    /// What the site table says of each.
    pub(super) types: SmallVec<[ValueType; 8]>,
    /// Where the callee is to leave a result that does not fit registers.
    result_address: Option<Operand>,
    has_stack_arguments: bool,
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn call(&mut self, call: ir::Call<'m>) -> Result<Flow> {
        let Some((normal, unwind)) = call.destinations() else { return self.call_of_class(call) };
        let block = call.block();
        self.poll_if_latch(block)?;
        let pad = self.new_pad(unwind)?;
        let pad_block = pad.block;
        self.pad = Some(pad);
        if self.call_of_class(call)? == Flow::GoesOn {
            let edge = self.edge(block, normal)?;
            self.build.jump(edge);
        }
        self.pad = None;
        self.fill_pad(pad_block, block, unwind)?;
        Ok(Flow::Ends)
    }

    fn call_of_class(&mut self, call: ir::Call<'m>) -> Result<Flow> {
        let site = &self.calls.remove(&call).expect("each is decoded once");
        let result = match site.class {
            Class::Leaf if call.callee().name_starts_with("llvm.") => self.intrinsic(call)?,
            Class::Leaf if call.is_must_tail() => return self.tail_call(call),
            Class::Leaf => self.leaf_call(call)?,
            Class::Guard => return self.guard(site),
            Class::Poll => self.explicit_poll(site)?,
            Class::Stackmap => self.stackmap(site)?,
            Class::InvalidationPoint => self.invalidation_point(site)?,
            Class::Patchpoint => self.patchpoint(site)?,
            _ => self.statepoint(site)?,
        };
        self.define(call.value(), result);
        Ok(Flow::GoesOn)
    }

    /// Puts these of a call's operands where C's convention wants them.
    pub(super) fn pass(&mut self, call: ir::Call<'m>, operands: Range<usize>) -> Result<Passed> {
        // The others differ only in keeping more registers, which this caller does not rely on.
        let convention = call.convention();
        if convention == conventions::ANY_REG
            || conventions::at_site(convention, self.registers.target).is_none()
        {
            decline!("a call of {}", Name(convention));
        }
        let mut passed = Passed::default();
        let mut arguments = Arguments::new(self.registers);
        if self.unit.result_registers(call.ty())?.is_none() {
            let size = self.unit.size_of(call.ty())?;
            let address = self.reserve(Area::Locals, size, 16)?;
            self.put(address, Scalar::WORD, arguments.result_address()?, &mut passed);
            passed.result_address = Some(address);
        }
        let signature = call.signature();
        // A patchpoint is variadic, but the call that it stands for is not.
        let is_variadic = operands.start == 0 && signature.is_variadic();
        let fixed_count = if is_variadic { signature.parts().len() - 1 } else { usize::MAX };
        let callee = call.called_function().filter(|callee| callee.content_type() == signature);
        for index in operands {
            let value = call.operand(index);
            let sources = [Some(call.attributes()), callee.map(|callee| callee.attributes())];
            let passing = self
                .unit
                .passing(sources.into_iter().flatten().map(|it| it.of_parameter(index)))?;
            let ty = table_type(value.ty()).filter(|_| passing.is_plain() && index < fixed_count);
            passed.types.push(ty.unwrap_or(ValueType::Opaque));
            self.pass_one(value, passing, &mut arguments, &mut passed)?;
        }
        if let Some(register) = self.registers.float_count.filter(|_| is_variadic) {
            passed.ports.push(Port::fixed(Operand::Bits(arguments.floats.into()), register));
        }
        let outgoing = &mut self.build.function.areas.outgoing;
        *outgoing = arguments.stack_bytes.max(*outgoing);
        passed.has_stack_arguments = arguments.stack_bytes > 0;
        Ok(passed)
    }

    fn pass_one(
        &mut self,
        value: Value<'m>,
        passing: Passing,
        arguments: &mut Arguments,
        passed: &mut Passed,
    ) -> Result<()> {
        let homes = self.unit.homes(arguments, value.ty(), passing)?;
        match (passing, homes.first()) {
            (Passing::Copied { bytes, .. }, Some(&Home::Stack(offset))) => {
                let [to, from] =
                    [Operand::Frame(Area::Outgoing, offset as i32), self.operand(value)?];
                self.transfer(Transfer::Copy, [to, from, Operand::Bits(bytes)])?;
            }
            (Passing::SignExtended, Some(&home)) => {
                let extended = self.signed_word(value)?;
                self.put(extended, Scalar::WORD, home, passed);
            }
            _ => {
                let flat = self.unit.flatten(value.ty())?;
                for ((part, &scalar), home) in
                    self.parts(value)?.into_iter().zip(&flat.scalars).zip(homes)
                {
                    self.put(part, scalar, home, passed);
                }
            }
        }
        Ok(())
    }

    fn put(&mut self, value: Operand, scalar: Scalar, home: Home, passed: &mut Passed) {
        match home {
            Home::Register(register) => passed.ports.push(Port::fixed(value, register)),
            Home::Stack(offset) => {
                let bits = if scalar.is_float() { scalar.bits } else { 64 };
                self.build.store(bits, value, Operand::Frame(Area::Outgoing, offset as i32), 0);
            }
        }
    }

    /// Passes the callee too, if it is no symbol.
    pub(super) fn callee(&mut self, call: ir::Call<'m>, ports: &mut Ports) -> Result<Callee> {
        let address = self.operand(call.callee())?;
        if let Operand::Symbol(symbol, 0) = address {
            return Ok(Callee::Symbol(symbol));
        }
        let is_free =
            |&&register: &&Reg| ports.iter().all(|port| port.need != Need::Fixed(register));
        let Some(&register) = self.registers.callees.iter().find(is_free) else {
            decline!("an indirect call that is variadic and has `nest`");
        };
        ports.push(Port::fixed(address, register));
        Ok(Callee::Register(register))
    }

    /// Makes the call. `recorded` are the values that its record lists.
    pub(super) fn finish_call(
        &mut self,
        source: ir::Call<'m>,
        mut call: Call,
        mut passed: Passed,
        recorded: &[Port],
    ) -> Result<Parts> {
        call.argument_count = passed.ports.len();
        call.pad = self.pad.take();
        passed.ports.extend_from_slice(recorded);
        let flat = self.unit.flatten(source.ty())?;
        let registers = self.unit.result_registers(source.ty())?.unwrap_or_default();
        let output = |(scalar, register): (&Scalar, Reg)| {
            Port::fixed(self.build.temporary(scalar.kind), register)
        };
        let outputs: SmallVec<[_; 2]> = flat.scalars.iter().zip(registers).map(output).collect();
        self.build.call(call, &passed.ports, &outputs);
        if let Some(address) = passed.result_address {
            return self.load_parts(source.ty(), address, false);
        }
        Ok(flat
            .scalars
            .iter()
            .zip(outputs)
            .map(|(&scalar, port)| self.tidied(scalar, port.operand))
            .collect())
    }

    /// Whether a function of this module might be the one that runs.
    pub(super) fn may_stay_in_module(call: ir::Call<'m>) -> bool {
        match call.called_function() {
            Some(callee) => !callee.is_declaration(),
            None => call.callee().as_address().is_none(),
        }
    }

    fn leaf_call(&mut self, source: ir::Call<'m>) -> Result<Parts> {
        let mut passed = self.pass(source, 0..source.argument_count())?;
        let callee = self.callee(source, &mut passed.ports)?;
        let effect =
            if contract::returns_twice(source) { Effect::ReturnsTwice } else { Effect::Clobbers };
        let call = Call {
            may_stay_in_module: Self::may_stay_in_module(source),
            ..Call::new(callee, effect)
        };
        self.finish_call(source, call, passed, &[])
    }

    fn tail_call(&mut self, source: ir::Call<'m>) -> Result<Flow> {
        let mut passed = self.pass(source, 0..source.argument_count())?;
        if passed.has_stack_arguments || passed.result_address.is_some() || self.variadic.is_some()
        {
            decline!("a `musttail` call that passes anything in memory");
        }
        let callee = self.callee(source, &mut passed.ports)?;
        self.build.function.push(Op::TailCall(callee), &passed.ports, &[]);
        self.build.end([]);
        Ok(Flow::Ends)
    }

    /// Calls a function that never collects, with a few scalars.
    pub(super) fn call_library(
        &mut self,
        name: &str,
        values: &[(Operand, Kind)],
        result: Option<Scalar>,
    ) -> Result<Parts> {
        let mut arguments = Arguments::new(self.registers);
        let mut passed = Passed::default();
        for &(value, kind) in values {
            self.put(value, Scalar { kind, bits: 64 }, arguments.scalar(kind)?, &mut passed);
        }
        let output = result.map(|scalar| {
            let register =
                if scalar.is_float() { Reg::float(0) } else { self.registers.integer_results[0] };
            Port::fixed(self.build.temporary(scalar.kind), register)
        });
        let callee = Callee::Symbol(self.unit.object.symbols.named(name.as_bytes()));
        let call = Call { argument_count: values.len(), ..Call::new(callee, Effect::Clobbers) };
        self.build.call(call, &passed.ports, output.as_slice());
        Ok(result
            .zip(output)
            .map(|(scalar, port)| self.tidied(scalar, port.operand))
            .into_iter()
            .collect())
    }

    /// Calls the C library's function of this name, or its twin for `float`.
    pub(super) fn mathematics(
        &mut self,
        name: &str,
        result: Type<'m>,
        operands: &[Value<'m>],
    ) -> Result<Operand> {
        let mut values = SmallVec::<[_; 3]>::new();
        for &value in operands {
            values.push((self.operand(value)?, scalar(value.ty())?.kind));
        }
        let suffix = if scalar(operands[0].ty())?.bits == 32 { "f" } else { "" };
        Ok(self.call_library(&format!("{name}{suffix}"), &values, Some(scalar(result)?))?[0])
    }
}
