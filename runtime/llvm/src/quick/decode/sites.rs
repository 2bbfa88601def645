//! Sites, and what the site table says of each. It is what LLVM's path says of the same IR.

use stackmap_parser::sites::{Convention, Role, SiteKind, ValueType};

use super::calls::Ports;
use super::function::{Decoder, Flow};
use super::types::scalar;
use crate::check::Facts;
use crate::check::references::may_collect;
use crate::contract::{self, CALLEE, Class, DEFAULT_ID, Operands, frames};
use crate::conventions;
use crate::error::Result;
use crate::ir::{Type, Value};
use crate::passes::exceptions::catches;
use crate::quick::build::Parts;
use crate::quick::decline;
use crate::quick::lir::{Call, Callee, Effect, Kind, Need, Operand, Port};
use crate::table::Entry;
use crate::values::{scalar_type, table_type};

fn result_type(ty: Type<'_>) -> Option<ValueType> {
    (!ty.is_void()).then(|| table_type(ty).unwrap_or(ValueType::Opaque))
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn entry(&self, call: &Facts<'m>, kind: SiteKind, role: Role) -> Entry {
        let catches = self.pad.is_some() && catches(self.source);
        Entry { catches, ..Entry::new(call.id().unwrap_or(DEFAULT_ID), kind, role) }
    }

    /// Lists values in the entry, and gives a port for each.
    fn record(&mut self, values: &[Value<'m>], need: Need, entry: &mut Entry) -> Result<Ports> {
        let mut ports = Ports::with_capacity(values.len());
        entry.values.reserve(values.len());
        for &value in values {
            let Some(ty) = scalar_type(value.ty()) else { decline!("vectors") };
            entry.values.push(ty);
            let operand = match self.operand(value)? {
                // A record has no way to name a symbol.
                address @ Operand::Symbol(..) => self.build.held(address, Kind::Integer),
                operand => operand,
            };
            ports.push(Port::new(operand, need));
        }
        Ok(ports)
    }

    /// The same, for a call's `deopt` bundle.
    pub(super) fn record_bundle(
        &mut self,
        call: &Facts<'m>,
        need: Need,
        entry: &mut Entry,
    ) -> Result<Ports> {
        let values = call.bundled();
        let ports = self.record(&values, need, entry)?;
        entry.has_state = call.has_state();
        if entry.has_state && frames::has_header(&values) {
            for start in frames::starts(&values).expect("the headers were checked") {
                entry.values[start] = ValueType::FrameStart;
            }
        }
        Ok(ports)
    }

    fn convention(&self, call: &Facts<'m>) -> Convention {
        // Unwinding restores only the registers that C keeps.
        let is_made_as_c = call.convention() == conventions::COLD || self.pad.is_some();
        match conventions::at_site(call.convention(), self.registers.target) {
            Some(Convention::Preserving) if is_made_as_c => Convention::C,
            convention => convention.unwrap_or(Convention::C),
        }
    }

    /// The number of a constant that the runtime is to make a site call.
    fn target(&mut self, target: Value<'m>) -> Result<u32> {
        match self.unit.constant(target)? {
            Some(constant) => Ok(self.unit.target_number(constant)),
            None => decline!("the target `{target}`"),
        }
    }

    /// A call that may collect: to compiled code, to the runtime, or through a collecting site.
    pub(super) fn statepoint(&mut self, source: &Facts<'m>) -> Result<Parts> {
        let class = source.class;
        let role = if class == Class::Runtime { Role::RuntimeCall } else { Role::Plain };
        let mut entry = self.entry(source, SiteKind::Statepoint, role);
        let mut passed = self.pass(source.call, 0..source.argument_count())?;
        let recorded = self.record_bundle(source, Need::Memory, &mut entry)?;
        let target = source.callee();
        match class {
            Class::Runtime => {
                entry.size = self.registers.target.call_bytes();
                entry.name = target.name();
            }
            Class::Patchable => {
                entry.size = source.patch_bytes().expect("that is what makes it one") as u32;
                let is_miss =
                    target.as_function().is_some_and(|it| it.attributes().has(contract::MISS));
                if !(is_miss || target.is_null() || target.is_undefined()) {
                    entry.target = Some(self.target(target)?);
                }
            }
            _ => {}
        }
        // Leaving these out lets plain calls share an entry.
        if entry.size > 0 || entry.has_state {
            entry.result = result_type(source.ty());
            entry.convention =
                if class == Class::Runtime { Convention::C } else { self.convention(source) };
        }
        let callee = if entry.size > 0 {
            entry.arguments = passed.types.to_vec();
            Callee::Reserved(entry.size)
        } else {
            self.callee(source.call, &mut passed.ports)?
        };
        let call = Call {
            entry: Some(entry),
            may_stay_in_module: class == Class::Ordinary && Self::may_stay_in_module(source.call),
            ..Call::new(callee, Effect::Collects)
        };
        self.finish_call(source.call, call, passed, &recorded)
    }

    /// Adds a statepoint whose one call instruction the runtime writes. It gives no result.
    pub(super) fn leave_to_runtime(
        &mut self,
        mut entry: Entry,
        argument_count: usize,
        ports: &[Port],
    ) {
        entry.size = self.registers.target.call_bytes();
        let call = Call::new(Callee::Reserved(entry.size), Effect::Collects);
        let call = Call { entry: Some(entry), argument_count, pad: self.pad.take(), ..call };
        self.build.call(call, ports, &[]);
    }

    /// Calls one of the runtime's own functions, which takes a reference or nothing.
    pub(super) fn call_runtime(&mut self, name: &str, reference: Option<Operand>) {
        let mut entry = Entry::new(DEFAULT_ID, SiteKind::Statepoint, Role::RuntimeCall);
        entry.name = name.to_owned();
        entry.arguments.extend(reference.map(|_| ValueType::Reference));
        let port =
            reference.map(|reference| Port::fixed(reference, self.registers.integer_arguments[0]));
        self.leave_to_runtime(entry, port.as_slice().len(), port.as_slice());
    }

    /// The runtime returns in the function's place, so the `ret` that follows is never reached.
    pub(super) fn guard(&mut self, source: &Facts<'m>) -> Result<Flow> {
        let mut entry = self.entry(source, SiteKind::Statepoint, Role::Guard);
        let state = self.record_bundle(source, Need::Memory, &mut entry)?;
        self.leave_to_runtime(entry, 0, &state);
        self.build.trap();
        Ok(Flow::Ends)
    }

    /// Its shadow is padding of its own.
    fn add_stackmap(&mut self, entry: Entry, values: &[Port]) -> Result<Parts> {
        let call = Call::new(Callee::Reserved(entry.size), Effect::Preserves);
        self.build.call(Call { entry: Some(entry), ..call }, values, &[]);
        Ok(Parts::new())
    }

    pub(super) fn stackmap(&mut self, source: &Facts<'m>) -> Result<Parts> {
        let operands = Operands::of(source.call, Class::Stackmap).expect("they were checked");
        let mut entry =
            Entry { size: operands.size, ..self.entry(source, SiteKind::Stackmap, Role::Plain) };
        let values = self.record(&operands.live, Need::Anywhere, &mut entry)?;
        self.add_stackmap(entry, &values)
    }

    pub(super) fn invalidation_point(&mut self, source: &Facts<'m>) -> Result<Parts> {
        let mut entry = self.entry(source, SiteKind::Stackmap, Role::InvalidationPoint);
        let state = self.record_bundle(source, Need::Anywhere, &mut entry)?;
        entry.size = self.registers.target.call_bytes();
        self.add_stackmap(entry, &state)
    }

    pub(super) fn patchpoint(&mut self, source: &Facts<'m>) -> Result<Parts> {
        let operands = Operands::of(source.call, Class::Patchpoint).expect("they were checked");
        let mut entry = self.entry(source, SiteKind::Patchpoint, Role::Plain);
        entry.size = operands.size;
        entry.convention = self.convention(source);
        entry.result = result_type(source.ty()).map(|ty| match ty {
            ValueType::I1 | ValueType::I8 | ValueType::I16 => ValueType::I32,
            ty => ty,
        });
        let mut callee = Callee::Reserved(entry.size);
        match (operands.target, source.operand(CALLEE).as_address()) {
            (Some(_), Some(address)) => callee = Callee::Address(address, entry.size),
            (Some(target), None) => entry.target = Some(self.target(target)?),
            (None, _) => {}
        }
        let mut call = Call {
            forbids_references: may_collect(source.call),
            ..Call::new(callee, Effect::Clobbers)
        };
        if entry.convention == Convention::AnyReg {
            call.effect = Effect::Preserves;
            return self.patchpoint_in_any_registers(source, &operands, call, entry);
        }
        let first = operands.first_argument;
        let passed = self.pass(source.call, first..first + operands.arguments.len())?;
        entry.arguments = passed.types.to_vec();
        let values = self.record(&operands.live, Need::Memory, &mut entry)?;
        self.finish_call(source.call, Call { entry: Some(entry), ..call }, passed, &values)
    }

    fn patchpoint_in_any_registers(
        &mut self,
        source: &Facts<'m>,
        operands: &Operands<'m>,
        call: Call,
        mut entry: Entry,
    ) -> Result<Parts> {
        let mut ports = Ports::new();
        for &argument in &operands.arguments {
            let kind = scalar(argument.ty())?.kind;
            let value = self.operand(argument)?;
            ports.push(Port::register(self.build.held(value, kind)));
            entry.arguments.extend(table_type(argument.ty()));
        }
        let argument_count = ports.len();
        ports.extend(self.record(&operands.live, Need::Anywhere, &mut entry)?);
        let result = if source.ty().is_void() { None } else { Some(scalar(source.ty())?) };
        let output = result.map(|scalar| Port::register(self.build.temporary(scalar.kind)));
        self.build.call(
            Call { entry: Some(entry), argument_count, pad: self.pad.take(), ..call },
            &ports,
            output.as_slice(),
        );
        Ok(result
            .zip(output)
            .map(|(scalar, port)| self.tidied(scalar, port.operand))
            .into_iter()
            .collect())
    }
}
