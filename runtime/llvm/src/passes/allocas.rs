//! Makes roots of the allocas that hold references and cannot become plain values.

use rustc_hash::FxHashSet;

use crate::check::references::derived_pointers;
use crate::contract::{self, Class, private};
use crate::error::{Result, refuse};
use crate::ir::{
    Builder, Call, CallPlan, Draft, Function, Instruction, Key, Module, Opcode, Value,
};
use crate::values::{any_field, holds_references, is_reference};

const WORD: u64 = 8;
/// 8 MiB, the usual size of a whole stack.
const MAX_WORDS: u64 = 1 << 20;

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

/// Whether `mem2reg` will remove this alloca.
fn is_promotable(alloca: Instruction<'_>) -> bool {
    alloca.users().into_iter().filter_map(Value::as_instruction).all(|user| {
        let accessed = match user.opcode() {
            Opcode::LLVMLoad => user.value(),
            Opcode::LLVMStore => user.operand(0),
            _ => return user.as_call().is_some_and(is_lifetime_marker),
        };
        user.is_plain_access() && Some(accessed.ty()) == alloca.allocated_type()
    })
}

/// The allocas with references that `mem2reg` would leave.
pub(crate) fn stubborn<'m>(module: Module<'m>) -> Vec<Instruction<'m>> {
    let functions = module.definitions().filter(|function| function.collector().is_some());
    functions
        .flat_map(Function::instructions)
        .filter(|each| each.allocated_type().is_some_and(holds_references) && !is_promotable(*each))
        .collect()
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
    let entry = function.blocks().next().expect("a definition has a block");
    let is_fixed =
        |each: &Instruction<'_>| each.allocated_type().is_some() && each.operand(0).is_constant();
    let (fixed, rest): (Vec<_>, Vec<_>) = entry.instructions().partition(is_fixed);
    let builder = Builder::before(rest[0]);
    fixed.into_iter().for_each(|alloca| builder.adopt(alloca));
    rest[0]
}

/// The function's GC allocas: those that hold references or were listed in a statepoint.
pub(crate) fn roots<'m>(module: Module<'m>, function: Function<'m>) -> Result<Vec<Root<'m>>> {
    let pins = function.calls().into_iter().filter(|&call| is_pin(call));
    let pinned: FxHashSet<_> = pins.map(|pin| pin.operand(0)).collect();
    let mut roots = Vec::new();
    for alloca in function.instructions() {
        let Some(ty) = alloca.allocated_type() else { continue };
        let has_references = holds_references(ty);
        if !has_references && !pinned.contains(&alloca.value()) {
            continue;
        }
        let in_entry = function.blocks().next() == Some(alloca.block());
        let Some(count) = alloca.operand(0).as_integer().filter(|_| in_entry) else {
            refuse!(
                UntrackedReference,
                "an `alloca` of `{ty}` holds references but is not a fixed part of the frame; \
                 give it a constant size and put it in the entry block"
            );
        };
        let bytes = module.size_of(ty).unwrap_or(0).saturating_mul(count);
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

/// Checks the roots, and makes them null from the function's first instruction to its last.
pub(crate) fn initialise(draft: &Draft<'_>, function: Function<'_>) -> Result<()> {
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
    for access in function.instructions() {
        let (value, address) = match access.opcode() {
            Opcode::LLVMLoad => (access.value(), access.operand(0)),
            Opcode::LLVMStore => (access.operand(0), access.operand(1)),
            _ => continue,
        };
        if !is_reference(value.ty()) || value.is_constant() {
            continue;
        }
        let Some(alloca) = alloca_under(address) else { continue };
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

fn alloca_under(address: Value<'_>) -> Option<Instruction<'_>> {
    /// Keeps the walk linear, and ends it in unreachable code, where an offset can be its own base.
    const MAX_OFFSETS: usize = 32;
    std::iter::successors(address.as_instruction(), |pointer| {
        (pointer.opcode() == Opcode::LLVMGetElementPtr)
            .then(|| pointer.operand(0).as_instruction())?
    })
    .take(MAX_OFFSETS)
    .find(|pointer| pointer.allocated_type().is_some())
}

pub(crate) fn unpin(draft: &Draft<'_>) {
    let pins = draft.module().function(private::PIN).into_iter().flat_map(|pin| pin.users());
    pins.filter_map(Value::as_instruction).for_each(|pin| draft.retire(pin));
}
