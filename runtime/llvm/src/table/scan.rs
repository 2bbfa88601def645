//! Describes every site in the final IR, and gives it its record ID and GC allocas.

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::{Convention, Role, SiteKind, ValueType};

use super::{Entry, Table};
use crate::check::Platform;
use crate::check::site::check_count;
use crate::contract::{self, CALLEE, Class, Operands, blame, frames, private};
use crate::error::{Result, refuse};
use crate::ir::{Call, CallPlan, Draft, Key, Shape, Type};
use crate::passes::allocas::{self, Root};
use crate::passes::collector::SPECIAL_PASSING;
use crate::values::{Registers, table_type};
use crate::{Target, conventions};

/// Where the search for unused record IDs starts.
const FIRST_SPARE_ID: u64 = contract::DEFAULT_ID << 16;

pub(crate) fn scan(draft: &Draft<'_>, platform: Platform<'_>) -> Result<Table> {
    let module = draft.module();
    let mut table = Table::default();
    let mut sites = Vec::new();
    for function in module.definitions() {
        let mut calls: Vec<_> = function.calls().into_iter().map(|c| (c, Class::of(c))).collect();
        calls.retain(|(_, class)| class.has_header());
        let roots = if calls.iter().any(|&(_, class)| class == Class::Statepoint) {
            allocas::roots(module, function).map_err(|error| error.in_function(function.name()))?
        } else {
            Vec::new()
        };
        let registers = platform.registers(function);
        for (call, class) in calls {
            let entry = describe(call, class, platform.target, registers, &roots, &mut table)
                .map_err(|error| blame(error, function, call))?;
            let needs_roots = class == Class::Statepoint && !roots.is_empty();
            sites.push((if needs_roots { with_roots(draft, call, &roots) } else { call }, entry));
        }
    }

    let front_end_ids: FxHashSet<_> = sites.iter().map(|(_, entry)| entry.id).collect();
    let mut spare_ids = (FIRST_SPARE_ID..).filter(|id| !front_end_ids.contains(id));
    let mut record_ids = FxHashMap::default();
    for (call, entry) in sites {
        let id = entry.id;
        let record_id = *record_ids.entry(entry).or_insert_with_key(|entry| {
            let is_taken = table.entries.contains_key(&id);
            let record_id = if is_taken { spare_ids.next().expect("IDs are plenty") } else { id };
            table.entries.insert(record_id, entry.clone());
            record_id
        });
        if record_id != id {
            call.set_operand(0, module.i64(record_id));
        }
    }
    Ok(table)
}

fn describe(
    call: Call<'_>,
    class: Class,
    target: Target,
    registers: Registers,
    roots: &[Root<'_>],
    table: &mut Table,
) -> Result<Entry> {
    let attributes = call.attributes();
    let (Some(operands), Some(id)) = (Operands::of(call, class), contract::site_id(call)) else {
        refuse!(CodeGeneration, "a pass left it malformed; use the default pipeline");
    };
    let role =
        contract::number_in(call, private::ROLE).and_then(|code| Role::from_code(code as u8));
    let role = role.unwrap_or(Role::Plain);
    let mut entry = Entry {
        id,
        size: operands.size,
        target: contract::number_in(call, private::TARGET).map(|index| index as u32),
        kind: SiteKind::Stackmap,
        role,
        convention: Convention::C,
        has_state: role == Role::InvalidationPoint,
        result: None,
        arguments: Vec::new(),
        values: value_types(call, &operands)?,
        allocas: Vec::new(),
        name: String::new(),
    };
    let located = |ty: Type<'_>| registers.table_type(ty).unwrap_or(ValueType::Opaque);
    let mut result = call.ty();
    let mut fixed_arguments = operands.arguments.len();
    if class == Class::Statepoint {
        let references = call.bundle(contract::GC_LIVE).map_or(0, |live| live.len());
        check_count(references + roots.len(), "live references")?;
        let signature = attributes.of_parameter(CALLEE).ty(Key::Known("elementtype"));
        let parts = signature.expect("a statepoint names its callee's type").parts();
        (result, fixed_arguments) = (parts[0], parts.len() - 1);
        entry.kind = SiteKind::Statepoint;
        entry.has_state = contract::has_state(call);
        entry.allocas = roots.iter().map(|root| root.words).collect();
        if role == Role::RuntimeCall {
            entry.name = call.operand(CALLEE).name();
        }
    } else {
        let recorded = operands.arguments.iter().chain(&operands.live);
        table.register_pressure = table.register_pressure.max(recorded.count());
        if class == Class::Stackmap {
            return Ok(entry);
        }
        entry.kind = SiteKind::Patchpoint;
    }
    // Leaving these out lets plain calls share an entry.
    let is_patched = class == Class::Patchpoint || entry.size > 0;
    if is_patched || entry.has_state {
        entry.convention = conventions::at_site(call.convention(), target).unwrap_or(Convention::C);
        entry.result = (result.shape() != Shape::Void).then(|| located(result));
    }
    if is_patched && matches!(role, Role::Plain | Role::RuntimeCall) {
        for (index, argument) in operands.arguments.iter().enumerate() {
            let passing = attributes.of_parameter(operands.first_argument + index);
            let is_special = entry.convention != Convention::AnyReg
                && !passing.is_empty()
                && SPECIAL_PASSING.into_iter().any(|key| passing.has(key));
            let is_opaque = is_special || index >= fixed_arguments;
            entry.arguments.push(if is_opaque {
                ValueType::Opaque
            } else {
                located(argument.ty())
            });
        }
    }
    Ok(entry)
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
    let arguments = statepoint.arguments();
    let mut plan = CallPlan::new(statepoint.signature(), statepoint.callee(), arguments);
    plan.bundles = statepoint.bundles();
    let mut live = statepoint.bundle(contract::GC_LIVE).unwrap_or_default();
    live.extend(roots.iter().map(|root| root.alloca.value()));
    plan.bundles.retain(|(tag, _)| tag != contract::GC_LIVE);
    plan.bundles.push((contract::GC_LIVE.to_owned(), live));
    let rooted = draft.replace(statepoint, plan, 0);
    statepoint.replace_uses_with(rooted.value());
    rooted
}
