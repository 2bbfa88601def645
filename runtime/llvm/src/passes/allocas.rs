//! Makes roots of the allocas that hold references and cannot become plain values.

use rustc_hash::FxHashSet;

use crate::analysis::derived::derived_pointers;
use crate::contract::{self, Class, private};
use crate::error::{Result, refuse};
use crate::ir::{
    Builder, Call, CallPlan, Draft, Function, Instruction, Key, Layout, Module, Opcode, Value,
};
use crate::values::{REFERENCE_SPACE, WORD, any_field, holds_references, is_reference};

/// More roots than this become one array, since every statepoint lists each of them.
const MAX_SEPARATE_ROOTS: usize = 16;
/// 8 MiB, the usual size of a whole stack.
pub(crate) const MAX_WORDS: u64 = 1 << 20;

/// An alloca that every statepoint of its function lists.
#[derive(Clone, Copy)]
pub(crate) struct Root<'m> {
    pub(crate) alloca: Instruction<'m>,
    pub(crate) words: u32,
}

fn is_lifetime_marker(call: Call<'_>) -> bool {
    call.callee().name_starts_with("llvm.lifetime.")
}

fn is_pin(call: Call<'_>) -> bool {
    call.callee().is_named(private::PIN)
}

pub(crate) fn any(module: Module<'_>) -> bool {
    let mut instructions = module.definitions().flat_map(Function::instructions);
    instructions.any(|each| each.allocated_type().is_some())
}

/// Whether any alloca has references in its type, or has one loaded from it or stored in it.
pub(crate) fn any_hold_references(module: Module<'_>) -> bool {
    module.definitions().flat_map(Function::instructions).any(|instruction| {
        let accesses_one = instruction.as_access().is_some_and(|(value, address)| {
            holds_references(value.ty()) && as_alloca(base_under(address)).is_some()
        });
        accesses_one || instruction.allocated_type().is_some_and(holds_references)
    })
}

/// Pins the allocas with references that SROA has left.
pub(crate) fn pin_stubborn(module: Module<'_>) {
    let functions = module.definitions().filter(|function| function.collector().is_some());
    for alloca in functions.flat_map(Function::instructions).collect::<Vec<_>>() {
        if alloca.allocated_type().is_some_and(holds_references) {
            pin(module, alloca);
        }
    }
}

/// Lets an alloca escape, so that the optimiser does not split it or change its type.
pub(crate) fn pin<'m>(module: Module<'m>, alloca: Instruction<'m>) {
    let pin = module.function(private::PIN).unwrap_or_else(|| {
        let pin = module.add_function(private::PIN, module.void().function(&[module.pointer()]));
        pin.attributes().add(contract::LEAF);
        pin.attributes().add(Key::Known("nounwind"));
        pin
    });
    // An alloca in another address space is refused later.
    if let Some(next) = alloca.next().filter(|_| alloca.ty() == module.pointer()) {
        Builder::before(next).call(&CallPlan::to(pin, vec![alloca.value()]));
    }
}

/// Moves the entry block's fixed-size allocas to its top, and gives the instruction after them.
/// They stay part of the frame when the block is split, and exist before any safepoint.
pub(crate) fn hoist<'m>(function: Function<'m>) -> Instruction<'m> {
    let is_fixed =
        |each: &Instruction<'_>| each.allocated_type().is_some() && each.operand(0).is_constant();
    let (fixed, rest): (Vec<_>, Vec<_>) = function.entry().instructions().partition(is_fixed);
    let builder = Builder::before(rest[0]);
    fixed.into_iter().for_each(|alloca| builder.adopt(alloca));
    rest[0]
}

/// The function's GC allocas: those that hold references or were listed in a statepoint.
pub(crate) fn roots<'m>(module: Module<'m>, function: Function<'m>) -> Result<Vec<Root<'m>>> {
    let pins = function.calls().into_iter().filter(|&call| is_pin(call));
    let pinned: FxHashSet<_> = pins.map(|pin| pin.operand(0)).collect();
    let layout = std::cell::LazyCell::new(|| Layout::of(module));
    let mut roots = Vec::new();
    for alloca in function.instructions() {
        let Some(ty) = alloca.allocated_type() else { continue };
        let has_references = holds_references(ty);
        if !has_references && !pinned.contains(&alloca.value()) {
            continue;
        }
        let in_entry = alloca.block() == function.entry();
        let Some(count) = alloca.operand(0).as_integer().filter(|_| in_entry) else {
            refuse!(
                UntrackedReference,
                "an `alloca` of `{ty}` holds references but is not a fixed part of the frame; \
                 give it a constant size and put it in the entry block"
            );
        };
        let bytes = layout.size_of(ty).unwrap_or(0).saturating_mul(count);
        let is_mixed = has_references && any_field(ty, |field| !is_reference(field));
        if is_mixed || !bytes.is_multiple_of(WORD) {
            refuse!(
                UntrackedReference,
                "an `alloca` of `{ty}` is a root but holds other data too; keep the references in \
                 an array of their own"
            );
        }
        if bytes / WORD > MAX_WORDS {
            refuse!(TooLarge, "an `alloca` holds over {MAX_WORDS} references; use the heap");
        }
        if bytes > 0 {
            roots.push(Root { alloca, words: (bytes / WORD) as u32 });
        }
    }
    Ok(roots)
}

/// Makes one array of a function's roots, if it has many.
pub(crate) fn merge<'m>(draft: &'m Draft<'_>, function: Function<'m>) -> Result<()> {
    let module = draft.module();
    let allocas = function.instructions().filter(|each| each.allocated_type().is_some());
    if allocas.count() <= MAX_SEPARATE_ROOTS {
        return Ok(());
    }
    let calls = function.calls();
    if !calls.iter().any(|&call| Class::of(call).collects()) {
        return Ok(());
    }
    let mut roots = roots(module, function)?;
    roots.retain(|root| root.alloca.ty() == module.pointer());
    let mut offsets = Vec::new();
    let mut bytes = 0_u64;
    let mut alignment = WORD as u32;
    for root in &roots {
        alignment = alignment.max(root.alloca.alloca_alignment());
        bytes = bytes.next_multiple_of(root.alloca.alloca_alignment().into());
        offsets.push(bytes);
        bytes += u64::from(root.words) * WORD;
    }
    if roots.len() <= MAX_SEPARATE_ROOTS || bytes / WORD > MAX_WORDS {
        return Ok(());
    }
    let builder = Builder::before(hoist(function));
    let array = builder.alloca(module.pointer_in(REFERENCE_SPACE).array(bytes / WORD), alignment);
    for (root, offset) in roots.iter().zip(offsets) {
        root.alloca.replace_uses_with(builder.offset(array.value(), module.i64(offset)));
        draft.retire(root.alloca);
    }
    Ok(())
}

/// Checks the roots, and makes them null from the function's first instruction to its last.
pub(crate) fn initialise<'m>(draft: &'m Draft<'_>, function: Function<'m>) -> Result<()> {
    let calls = function.calls();
    if !calls.iter().any(|&call| Class::of(call).collects()) {
        return Ok(());
    }
    let roots = roots(draft.module(), function)?;
    check_accesses(function, &roots)?;
    if roots.is_empty() {
        return Ok(());
    }
    // The code generator would let a root share its slot with other data.
    calls.into_iter().filter(|&call| is_lifetime_marker(call)).for_each(|call| draft.retire(*call));
    let builder = Builder::before(hoist(function));
    roots.iter().for_each(|root| builder.clear(root.alloca, root.words));
    Ok(())
}

fn check_accesses(function: Function<'_>, roots: &[Root<'_>]) -> Result<()> {
    let roots: FxHashSet<_> = roots.iter().map(|root| root.alloca).collect();
    let derived = std::cell::LazyCell::new(|| derived_pointers(function));
    let is_copied = |index| function.attributes().of_parameter(index).has(Key::Known("byval"));
    let parameters = function.parameters().enumerate();
    let copied = Vec::from_iter(parameters.filter(|&(index, _)| is_copied(index)).map(|it| it.1));
    for access in function.instructions() {
        let Some((value, address)) = access.as_access() else { continue };
        if !holds_references(value.ty()) || value.is_constant() {
            continue;
        }
        let base = base_under(address);
        if access.opcode() == Opcode::LLVMStore && copied.contains(&base) {
            refuse!(
                UntrackedReference,
                "a reference is stored in a `byval` parameter, where the collector will not look; \
                 keep it in a value or an `alloca` of its own"
            );
        }
        let Some(alloca) = as_alloca(base) else { continue };
        if let Some(ty) = alloca.allocated_type().filter(|_| !roots.contains(&alloca)) {
            refuse!(
                UntrackedReference,
                "a reference is kept in an `alloca` of `{ty}`, where the collector will not look; \
                 allocate `ptr addrspace(1)` or an array of it"
            );
        }
        if derived.contains(&value) {
            refuse!(
                UntrackedReference,
                "a derived pointer is stored in an `alloca`, where the collector would take it for \
                 an object; store the base and the offset"
            );
        }
    }
    Ok(())
}

fn as_alloca(value: Value<'_>) -> Option<Instruction<'_>> {
    value.as_instruction().filter(|each| each.allocated_type().is_some())
}

/// What an address is an offset from.
fn base_under<'m>(address: Value<'m>) -> Value<'m> {
    /// Keeps the walk linear, and ends it in unreachable code, where an offset can be its own base.
    const MAX_OFFSETS: usize = 32;
    let source = |pointer: &Value<'m>| {
        let offset = pointer.as_instruction().filter(|each| each.indexed_type().is_some())?;
        Some(offset.operand(0))
    };
    std::iter::successors(Some(address), source).take(MAX_OFFSETS).last().unwrap_or(address)
}

pub(crate) fn unpin(draft: &Draft<'_>) {
    let pins = draft.module().function(private::PIN).into_iter().flat_map(|pin| pin.users());
    pins.filter_map(Value::as_instruction).for_each(|pin| draft.retire(pin));
}
