//! Checks on the final IR that nothing derived from a reference outlives a safepoint.
//!
//! This is a second opinion on the passes, LLVM's included, so it shares none of their analyses.
//! A statepoint gives each reference a new name, so any use of an old name after one is a fault.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::contract::{self, Class, DEFAULT_ID, Operands};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Block, Call, Function, Instruction, Layout, Module, Opcode, Shape, Value};
use crate::table::Table;
use crate::values::{WORD, holds_references, is_reference};

struct Fault<'m> {
    safepoint: Call<'m>,
    message: String,
}

type Verdict<'m> = std::result::Result<(), Fault<'m>>;

fn fault(safepoint: Call<'_>, message: impl Into<String>) -> Verdict<'_> {
    Err(Fault { safepoint, message: message.into() })
}

pub(crate) fn roots(module: Module<'_>, table: &Table) -> Result<()> {
    let layout = Layout::of(module);
    for function in module.definitions() {
        let statepoints: Vec<_> = function.calls().into_iter().filter(is_statepoint).collect();
        if statepoints.is_empty() {
            continue;
        }
        if let Err(fault) = check_function(&layout, function, &statepoints) {
            let record_id = contract::site_id(fault.safepoint);
            let id = record_id.and_then(|id| table.entries.get(&id)).map(|entry| entry.id);
            let error = Error::new(ErrorKind::UntrackedReference, fault.message);
            return Err(error
                .at_site(id.filter(|&id| id != DEFAULT_ID))
                .in_function(function.name()));
        }
    }
    Ok(())
}

fn is_statepoint(call: &Call<'_>) -> bool {
    Class::of(*call) == Class::Statepoint
}

fn check_function<'m>(
    layout: &Layout,
    function: Function<'m>,
    statepoints: &[Call<'m>],
) -> Verdict<'m> {
    let graph = Graph::of(function);
    let all = function.parameters().chain(function.instructions().map(Instruction::value));
    let references = all.filter(|value| holds_references(value.ty()));
    let addresses = addresses(function);
    let in_order = function.instructions().map(Instruction::value);
    for value in references.chain(in_order.filter(|value| addresses.contains(value))) {
        if let Some(safepoint) = graph.safepoint_crossed_by(value)
            && !comes_from_constants(value)
        {
            let what = if holds_references(value.ty()) { "a reference" } else { "an address" };
            return fault(
                safepoint,
                format!(
                    "{what} (`{value}`) is used after this call without being relocated; keep \
                     the reference, and convert it after the call"
                ),
            );
        }
    }
    let frame_roots = allocas_with_references(function);
    for &statepoint in statepoints {
        check_frame_roots(statepoint, &frame_roots)?;
        check_operands(layout, statepoint, &addresses)?;
    }
    Ok(())
}

/// Whether the result may be computed from the bits of an operand, without reading memory.
fn computes(instruction: Instruction<'_>) -> bool {
    use Opcode::*;
    matches!(
        instruction.opcode(),
        LLVMAdd
            | LLVMSub
            | LLVMMul
            | LLVMUDiv
            | LLVMURem
            | LLVMAnd
            | LLVMOr
            | LLVMXor
            | LLVMShl
            | LLVMLShr
            | LLVMAShr
            | LLVMTrunc
            | LLVMZExt
            | LLVMSExt
            | LLVMBitCast
            | LLVMIntToPtr
            | LLVMPtrToInt
            | LLVMAddrSpaceCast
            | LLVMGetElementPtr
            | LLVMPHI
            | LLVMSelect
            | LLVMFreeze
            | LLVMInsertElement
            | LLVMExtractElement
            | LLVMShuffleVector
    )
}

/// Such a reference is in no heap, so LLVM does not relocate it.
fn comes_from_constants(reference: Value<'_>) -> bool {
    let mut pending = vec![reference];
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let is_new = seen.insert(value);
        if value.is_constant() || !is_new {
            continue;
        }
        let is_passed_on = |each: &Instruction<'_>| {
            computes(*each) && is_reference(each.ty()) && each.opcode() != Opcode::LLVMIntToPtr
        };
        let Some(instruction) = value.as_instruction().filter(is_passed_on) else { return false };
        pending.extend(instruction.operands().filter(|operand| is_reference(operand.ty())));
    }
    true
}

/// The plain pointers that depend on where an object is, and the integers that they come from.
/// Any other integer made from a reference may be a tag or a payload, which no move changes.
fn addresses<'m>(function: Function<'m>) -> FxHashSet<Value<'m>> {
    let leaves_heap = |each: &Instruction<'m>| {
        let is_cast = each.is_pointer_to_integer() || each.opcode() == Opcode::LLVMAddrSpaceCast;
        is_cast && is_reference(each.operand(0).ty()) && !each.has_metadata(contract::PAYLOAD)
    };
    let mut pending: Vec<_> = function.instructions().filter(leaves_heap).collect();
    let mut tainted: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(value) = pending.pop() {
        for user in value.users().into_iter().filter_map(Value::as_instruction) {
            let passes_on = computes(user) && !holds_references(user.ty()) && !is_invariant(user);
            if !passes_on {
                continue;
            }
            if tainted.insert(user) {
                pending.push(user);
            }
        }
    }
    let is_pointer =
        |each: &&Instruction<'m>| matches!(each.ty().lane().shape(), Shape::Pointer(_));
    let mut pending: Vec<_> = tainted.iter().filter(is_pointer).copied().collect();
    let mut addresses = FxHashSet::default();
    while let Some(address) = pending.pop() {
        if addresses.insert(address.value()) {
            let operands = address.operands().filter_map(Value::as_instruction);
            pending.extend(operands.filter(|operand| tainted.contains(operand)));
        }
    }
    addresses
}

/// A tag, or the distance between two pointers.
fn is_invariant(instruction: Instruction<'_>) -> bool {
    let is_cast =
        |value: Value<'_>| value.as_instruction().is_some_and(|i| i.is_pointer_to_integer());
    match instruction.opcode() {
        Opcode::LLVMSub => instruction.operands().all(is_cast),
        Opcode::LLVMAnd => instruction.operand(1).as_integer().is_some_and(|mask| mask < WORD),
        _ => instruction.ty().shape() == Shape::Integer(1),
    }
}

/// Where a function's instructions and safepoints are.
struct Graph<'m> {
    predecessors: FxHashMap<Block<'m>, Vec<Block<'m>>>,
    positions: FxHashMap<Instruction<'m>, usize>,
    /// Each block's, in order. After a second return from `setjmp`, any collection may have run.
    safepoints: FxHashMap<Block<'m>, Vec<Call<'m>>>,
}

impl<'m> Graph<'m> {
    fn of(function: Function<'m>) -> Self {
        let mut predecessors: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut safepoints: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for block in function.blocks() {
            for successor in block.successors() {
                predecessors.entry(successor).or_default().push(block);
            }
        }
        for call in function.calls() {
            if is_statepoint(&call) || contract::returns_twice(call) {
                safepoints.entry(call.block()).or_default().push(call);
            }
        }
        Self { predecessors, positions: function.instructions().zip(0..).collect(), safepoints }
    }

    /// Walks back from each use to the definition, and gives a safepoint that is on the way.
    fn safepoint_crossed_by(&self, value: Value<'m>) -> Option<Call<'m>> {
        const END: usize = usize::MAX;
        let definition = value.as_instruction();
        let mut pending = Vec::new();
        for user in value.users().into_iter().filter_map(Value::as_instruction) {
            if user.opcode() == Opcode::LLVMPHI {
                let edges = user.incoming().filter(|&(incoming, _)| incoming == value);
                pending.extend(edges.map(|(_, from)| (from, END)));
            } else {
                pending.push((user.block(), self.positions[&user]));
            }
        }
        let mut visited = FxHashSet::default();
        while let Some((block, end)) = pending.pop() {
            let here = definition.filter(|each| each.block() == block);
            let safepoints = self.safepoints.get(&block).map_or(&[][..], Vec::as_slice);
            let before = safepoints.partition_point(|call| self.positions[call] < end);
            let follows_definition = |call: &&Call<'m>| {
                here.is_none_or(|definition| self.positions[&definition] < self.positions[call])
            };
            if let Some(&safepoint) = safepoints[..before].last().filter(follows_definition) {
                return Some(safepoint);
            }
            if here.is_some() {
                continue;
            }
            if visited.insert(block) {
                let predecessors = self.predecessors.get(&block).into_iter().flatten();
                pending.extend(predecessors.map(|&predecessor| (predecessor, END)));
            }
        }
        None
    }
}

/// The allocas that a reference is stored in.
fn allocas_with_references<'m>(function: Function<'m>) -> FxHashSet<Value<'m>> {
    let stores = function.instructions().filter(|each| each.opcode() == Opcode::LLVMStore);
    let mut allocas = FxHashSet::default();
    for store in stores {
        let value = store.operand(0);
        if !holds_references(value.ty()) || value.is_constant() {
            continue;
        }
        let mut place = store.operand(1).as_instruction();
        while let Some(offset) = place.filter(|each| each.opcode() == Opcode::LLVMGetElementPtr) {
            place = offset.operand(0).as_instruction();
        }
        allocas
            .extend(place.filter(|each| each.allocated_type().is_some()).map(|each| each.value()));
    }
    allocas
}

fn check_frame_roots<'m>(statepoint: Call<'m>, roots: &FxHashSet<Value<'m>>) -> Verdict<'m> {
    let live = statepoint.bundle(contract::GC_LIVE).unwrap_or_default();
    match roots.iter().find(|root| !live.contains(root)) {
        Some(root) => fault(
            statepoint,
            format!("`{root}` holds a reference, and is no root; allocate `ptr addrspace(1)`"),
        ),
        None => Ok(()),
    }
}

/// A callee takes each reference that it is given for a base, and cannot update a plain pointer.
fn check_operands<'m>(
    layout: &Layout,
    statepoint: Call<'m>,
    addresses: &FxHashSet<Value<'m>>,
) -> Verdict<'m> {
    let Some(operands) = Operands::of(statepoint, Class::Statepoint) else { return Ok(()) };
    let pointers = operands
        .arguments
        .into_iter()
        .filter(|argument| is_reference(argument.ty()) || addresses.contains(argument));
    for value in pointers.chain(operands.live) {
        let instruction = value.as_instruction();
        let is_interior = instruction.is_some_and(|each| {
            let is_tag = layout.constant_offset(each).is_some_and(|n| n.unsigned_abs() < WORD);
            each.indexed_type().is_some() && is_reference(each.ty()) && !is_tag
        });
        let is_raw = addresses.contains(&value) && matches!(value.ty().shape(), Shape::Pointer(_));
        if is_interior || is_raw {
            return fault(
                statepoint,
                format!(
                    "it is given a pointer into an object (`{value}`), which goes stale if it \
                     collects; pass the object and the offset"
                ),
            );
        }
        if value.is_undefined() {
            return fault(statepoint, "it is given an undefined value; pass zero");
        }
    }
    Ok(())
}
