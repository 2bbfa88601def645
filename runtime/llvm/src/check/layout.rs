//! Checks that the target's data layout can replace the module's own.

use rustc_hash::FxHashSet;

use crate::error::{Result, refuse};
use crate::ir::{Layout, Machine, Module, Shape, Type, Value};

/// Only what the module's layout states is compared, and only for the types that it keeps in memory.
pub(crate) fn layout(module: Module<'_>, machine: &Machine) -> Result<()> {
    let stated = module.layout_text();
    if stated.is_empty() || machine.layout_text().to_bytes().starts_with(stated.to_bytes()) {
        return Ok(());
    }
    const REMEDY: &str = "remove `target datalayout`, or use the target's";
    let wanted = Layout::overridden(machine, module);
    let actual = Layout::of_machine(machine);
    if !wanted.is_little_endian() {
        refuse!(InvalidIr, "the module's data layout is big-endian; {REMEDY}");
    }
    let mut pending = types_in_memory(module);
    let mut seen = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        if !seen.insert(ty) {
            continue;
        }
        if let (Some(size), Some(real)) = (wanted.size_of(ty), actual.size_of(ty))
            && size != real
        {
            refuse!(
                InvalidIr,
                "the module's data layout gives `{ty}` {size} bytes, and the target's {real}; \
                 {REMEDY}"
            );
        }
        let field_count = if ty.shape() == Shape::Struct { ty.parts().len() as u32 } else { 0 };
        let is_moved = |&field: &u32| wanted.offset_of(ty, field) != actual.offset_of(ty, field);
        if let Some(field) = (0..field_count).find(is_moved) {
            refuse!(
                InvalidIr,
                "the module's data layout and the target's put field {field} of `{ty}` in \
                 different places; {REMEDY}"
            );
        }
        pending.extend(ty.parts());
    }
    Ok(())
}

fn types_in_memory<'m>(module: Module<'m>) -> Vec<Type<'m>> {
    let mut types: Vec<_> = module.variables().iter().map(|each| each.content_type()).collect();
    let mut constants: Vec<Value<'m>> =
        module.variables().iter().map(|each| each.value()).collect();
    for instruction in module.definitions().flat_map(|function| function.instructions()) {
        types.extend(instruction.allocated_type());
        types.extend(instruction.indexed_type());
        types.extend(instruction.as_access().map(|(value, _)| value.ty()));
        constants.extend(instruction.operands().filter(|operand| operand.is_constant()));
    }
    let mut seen = FxHashSet::default();
    while let Some(constant) = constants.pop() {
        if seen.insert(constant) {
            types.extend(constant.constant_indexed_type());
            constants.extend(constant.constituents());
        }
    }
    types
}
