//! Describes every site in the final IR, and gives it its record ID and GC allocas.

use std::collections::BTreeMap;

use stackmap_parser::sites::{Convention, Role, SiteKind, UNGUARDED_LOOP, ValueType};

use super::{Entry, Numbering, Table};
use crate::check::Platform;
use crate::check::site::check_count;
use crate::contract::{self, CALLEE, Class, MAX_LANES, Operands, blame, frames, private};
use crate::error::{Result, refuse};
use crate::ir::{Call, CallPlan, Draft, Key, Module, Type};
use crate::passes::allocas::{self, Root};
use crate::passes::collector::SPECIAL_PASSING;
use crate::passes::exceptions;
use crate::values::{Registers, table_type};
use crate::{Target, conventions};

struct Site<'m> {
    call: Call<'m>,
    entry: Entry,
}

/// What the entries of one function's sites depend on.
struct Frame<'m> {
    target: Target,
    registers: Registers,
    roots: Vec<Root<'m>>,
}

pub(crate) fn scan(draft: &Draft<'_>, platform: Platform) -> Result<Table> {
    let module = draft.module();
    let mut table = Table::default();
    let mut sites = Vec::new();
    for function in module.definitions() {
        let mut calls = function.calls();
        calls.retain(|&call| Class::of(call).has_header());
        let mut roots = Vec::new();
        if calls.iter().any(|&call| Class::of(call) == Class::Statepoint) {
            roots = allocas::roots(module, function).map_err(|e| e.in_function(function.name()))?;
        }
        let frame =
            Frame { target: platform.target, registers: platform.registers(function), roots };
        for mut call in calls {
            let entry = frame.describe(call).map_err(|error| blame(error, function, call))?;
            if entry.kind != SiteKind::Statepoint {
                let in_registers = entry.arguments.len() + entry.values.len();
                table.register_pressure = table.register_pressure.max(in_registers);
            } else if !frame.roots.is_empty() {
                call = with_roots(draft, call, &frame.roots);
            }
            sites.push(Site { call, entry });
        }
    }
    table.entries = number(module, &sites);
    Ok(table)
}

fn number<'m>(module: Module<'m>, sites: &[Site<'m>]) -> BTreeMap<u64, Entry> {
    let Numbering { record_ids, entries } = Numbering::of(sites.iter().map(|site| &site.entry));
    for (site, record_id) in sites.iter().zip(record_ids) {
        if record_id != site.entry.id {
            site.call.set_operand(0, module.i64(record_id));
        }
    }
    entries.into_iter().map(|(record_id, entry)| (record_id, entry.clone())).collect()
}

impl Frame<'_> {
    fn describe(&self, call: Call<'_>) -> Result<Entry> {
        let class = Class::of(call);
        let operands = Operands::of(call, class);
        let (Some(operands), Some(id)) = (operands, contract::site_id(call)) else {
            refuse!(CodeGeneration, "a pass left it malformed; use the default pipeline");
        };
        let role_code = contract::number_in(call, private::ROLE);
        let role = role_code.and_then(|code| Role::from_code(code as u8)).unwrap_or(Role::Plain);
        let mut entry = Entry {
            size: operands.size,
            target: contract::number_in(call, private::TARGET).map(|index| index as u32),
            has_state: role == Role::InvalidationPoint,
            catches: call.destinations().is_some() && exceptions::catches(call.function()),
            defers_interrupts: call.attributes().has(private::DEFERS_INTERRUPTS),
            values: value_types(call, &operands)?,
            ..Entry::new(id, SiteKind::Stackmap, role)
        };
        match class {
            Class::Statepoint => self.describe_statepoint(call, &operands, &mut entry)?,
            Class::Patchpoint => {
                entry.kind = SiteKind::Patchpoint;
                self.describe_result(call, call.ty(), &mut entry);
                self.describe_arguments(call, &operands, operands.arguments.len(), &mut entry);
            }
            _ => {}
        }
        Ok(entry)
    }

    fn describe_statepoint(
        &self,
        call: Call<'_>,
        operands: &Operands<'_>,
        entry: &mut Entry,
    ) -> Result<()> {
        let references = call.bundle(contract::GC_LIVE).unwrap_or_default();
        check_count(references.len() + self.roots.len(), "live references")?;
        let mut types = references.iter().map(|reference| reference.ty());
        if let Some(ty) = types.find(|ty| ty.lanes().is_some_and(|lanes| lanes > MAX_LANES)) {
            refuse!(
                UnsupportedType,
                "a record cannot describe `{ty}`, which is live here; use at most {MAX_LANES} lanes"
            );
        }
        entry.kind = SiteKind::Statepoint;
        entry.has_state = contract::has_state(call);
        entry.allocas = self.roots.iter().map(|root| root.words).collect();
        if entry.role == Role::RuntimeCall {
            entry.name = call.operand(CALLEE).name();
        } else if call.attributes().has(private::UNGUARDED) {
            entry.name = UNGUARDED_LOOP.into();
        }
        let signature = call.attributes().of_parameter(CALLEE).ty(Key::Known("elementtype"));
        let parts = signature.expect("a statepoint names its callee's type").parts();
        // Leaving these out lets plain calls share an entry.
        let is_patched = entry.size > 0;
        if is_patched || entry.has_state {
            self.describe_result(call, parts[0], entry);
        }
        if is_patched {
            self.describe_arguments(call, operands, parts.len() - 1, entry);
        }
        Ok(())
    }

    fn located(&self, ty: Type<'_>) -> ValueType {
        self.registers.table_type(ty).unwrap_or(ValueType::Opaque)
    }

    fn describe_result(&self, call: Call<'_>, result: Type<'_>, entry: &mut Entry) {
        let convention = conventions::at_site(call.convention(), self.target);
        entry.convention = convention.unwrap_or(Convention::C);
        entry.result = (!result.is_void()).then(|| self.located(result));
    }

    /// The arguments after the first `fixed` are the variable part of the call.
    fn describe_arguments(
        &self,
        call: Call<'_>,
        operands: &Operands<'_>,
        fixed: usize,
        entry: &mut Entry,
    ) {
        if !matches!(entry.role, Role::Plain | Role::RuntimeCall) {
            return;
        }
        for (index, argument) in operands.arguments.iter().enumerate() {
            let passing = call.attributes().of_parameter(operands.first_argument + index);
            let is_special = entry.convention != Convention::AnyReg
                && !passing.is_empty()
                && SPECIAL_PASSING.into_iter().any(|key| passing.has(key));
            let is_opaque = is_special || index >= fixed;
            let ty = if is_opaque { ValueType::Opaque } else { self.located(argument.ty()) };
            entry.arguments.push(ty);
        }
    }
}

fn value_types(call: Call<'_>, operands: &Operands<'_>) -> Result<Vec<ValueType>> {
    let types: Option<Vec<_>> = operands.live.iter().map(|value| table_type(value.ty())).collect();
    let is_framed = call.attributes().has(private::FRAMED);
    let starts = if is_framed { frames::starts(&operands.live) } else { Some(Vec::new()) };
    let (Some(mut types), Some(starts)) = (types, starts) else {
        refuse!(CodeGeneration, "a pass changed the form of its values; use the default pipeline");
    };
    starts.into_iter().for_each(|start| types[start] = ValueType::FrameStart);
    Ok(types)
}

/// LLVM records an alloca that a statepoint lists. Appending keeps relocations' indices right.
fn with_roots<'m>(draft: &'m Draft<'_>, statepoint: Call<'m>, roots: &[Root<'m>]) -> Call<'m> {
    let mut plan = CallPlan::like(statepoint);
    let mut live = statepoint.bundle(contract::GC_LIVE).unwrap_or_default();
    live.extend(roots.iter().map(|root| root.alloca.value()));
    plan.bundles.retain(|(tag, _)| tag != contract::GC_LIVE);
    plan.bundles.push((contract::GC_LIVE.to_owned(), live));
    let rooted = draft.replace(statepoint, plan, 0);
    statepoint.replace_uses_with(rooted.value());
    rooted
}
