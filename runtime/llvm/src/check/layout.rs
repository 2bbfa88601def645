//! Checks that the target's data layout can replace the module's own.

use rustc_hash::FxHashSet;

use crate::error::{Result, refuse};
use crate::ir::{Layout, Module, Shape, Type, Value};

/// `draft` is a copy of `original` that has the target's layout. Only what the original's layout
/// states is compared, and only for the types that the module keeps in memory.
pub(crate) fn layout(original: Module<'_>, draft: Module<'_>) -> Result<()> {
    let stated = original.layout_text();
    if stated.is_empty() || draft.layout_text().to_bytes().starts_with(stated.to_bytes()) {
        return Ok(());
    }
    const REMEDY: &str = "remove `target datalayout`, or use the target's";
    let wanted = Layout::overridden(draft, original);
    let actual = Layout::of(draft);
    if !wanted.is_little_endian() {
        refuse!(InvalidIr, "the module's data layout is big-endian; {REMEDY}");
    }
    let mut pending = types_in_memory(draft);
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
