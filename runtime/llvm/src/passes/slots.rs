//! Keeps some references in a rooted array in the frame, and reloads them at each use.
//!
//! A statepoint lists each reference that lives across it, so N of them across N calls cost N².
//! An array is one entry however long it is. It is also the only place where a reference survives
//! a `longjmp`, and where a vector of any width can be.

use rustc_hash::{FxHashMap, FxHashSet};

use super::allocas;
use crate::analysis::derived::{moves_reference, pointers_from};
use crate::analysis::liveness::{Crossing, Liveness};
use crate::analysis::values;
use crate::contract::{self, Class, MAX_LANES, MAX_VALUES};
use crate::ir::{Block, Builder, Call, CallPlan, Function, Instruction, Module, Opcode, Value};
use crate::values::{REFERENCE_SPACE, WORD, is_reference};

/// Up to this many references across one call are left to LLVM, which makes better code of them.
const MAX_PRESSURE: usize = 32;
/// A slot is worth its store and loads if it saves this many entries, and two for each use.
const MIN_CROSSINGS: usize = 8;
/// How many stores may clear slots on edges, for each slot. Past that, a dead reference stays.
const EDGE_CLEARS_PER_SLOT: usize = 4;

/// One lane of a value, as the frame keeps it.
struct Slot<'m> {
    index: u64,
    /// For a derived pointer, its distance from the base that the slot holds.
    offset: Option<Value<'m>>,
}

struct Frame<'m> {
    module: Module<'m>,
    array: Value<'m>,
    slots: FxHashMap<Value<'m>, Vec<Slot<'m>>>,
    /// A `longjmp` may bring these back to life, so their slots are never cleared.
    immortal: FxHashSet<Value<'m>>,
}

fn is_odd_vector(value: Value<'_>) -> bool {
    value
        .ty()
        .lanes()
        .is_some_and(|lanes| lanes == 1 || lanes > MAX_LANES || !lanes.is_power_of_two())
}

fn lane_count(value: Value<'_>) -> u32 {
    value.ty().lanes().unwrap_or(1)
}

pub(crate) fn demote<'m>(module: Module<'m>, function: Function<'m>) {
    let references: Vec<_> = values(function).filter(|value| is_reference(value.ty())).collect();
    let calls = function.calls();
    let returns_twice = calls.iter().any(|&call| contract::returns_twice(call));
    let collects = |call: Call<'_>| Class::of(call).collects();
    let may_need_slots = returns_twice
        || references.len() > MAX_PRESSURE
        || references.iter().any(|&value| is_odd_vector(value));
    if !may_need_slots || !calls.iter().any(|&call| collects(call)) {
        return;
    }
    let liveness = Liveness::of(function, references.clone());
    let mut immortal = FxHashSet::default();
    if returns_twice {
        save_callers_registers(module, function);
        let crossings = liveness.crossings(contract::returns_twice);
        immortal.extend(crossings.each.iter().map(|crossing| crossing.value));
    }
    let crossings = liveness.crossings(collects);
    let needs_slot = |crossing: &&Crossing<'m>| {
        // A derived pointer takes a second entry for its base.
        let is_near_limit = crossings.pressure > MAX_VALUES / 4;
        let is_worth_it = crossings.pressure > MAX_PRESSURE
            && crossing.count > MIN_CROSSINGS + 2 * crossing.value.users().len();
        is_near_limit || is_worth_it || is_odd_vector(crossing.value)
    };
    let mut chosen = immortal.clone();
    chosen.extend(crossings.each.iter().filter(needs_slot).map(|crossing| crossing.value));
    if chosen.is_empty() {
        return;
    }
    let chosen: Vec<_> = references.into_iter().filter(|value| chosen.contains(value)).collect();
    move_to_frame(module, function, &liveness, &chosen, immortal);
}

/// A caller's reference may be in a callee-saved register, which `longjmp` sets back to what it
/// was. Once it is saved in this frame, the collector updates it there and the epilogue restores it.
fn save_callers_registers<'m>(module: Module<'m>, function: Function<'m>) {
    let save_all = module.intrinsic("llvm.eh.unwind.init", &[]);
    Builder::before(allocas::hoist(function)).call(&CallPlan::to(save_all, Vec::new()));
}

fn move_to_frame<'m>(
    module: Module<'m>,
    function: Function<'m>,
    liveness: &Liveness<'m>,
    chosen: &[Value<'m>],
    immortal: FxHashSet<Value<'m>>,
) {
    let start = allocas::hoist(function);
    // Taken before anything is added, so that each step's instructions follow the last step's.
    let original: Vec<Vec<_>> =
        function.blocks().map(|each| each.instructions().collect()).collect();
    let first_after =
        |value: Value<'m>| value.as_instruction().map_or(start, Instruction::first_after);
    let places: Vec<_> = chosen.iter().map(|&value| first_after(value)).collect();
    let derived = pointers_from(function, moves_reference);

    let mut slots = FxHashMap::default();
    let mut indices = 0..;
    for &value in chosen {
        let lanes = indices.by_ref().take(lane_count(value) as usize);
        slots.insert(value, lanes.map(|index| Slot { index, offset: None }).collect());
    }
    let ty = module.pointer_in(REFERENCE_SPACE).array(indices.start);
    let array = Builder::before(start).alloca(ty, WORD as u32).value();
    let mut frame = Frame { module, array, slots, immortal };

    frame.clear_on_edges(function, liveness);
    for (&value, place) in chosen.iter().zip(places) {
        frame.store(&Builder::before(place), value, derived.contains(&value));
    }
    let mut edge_loads = FxHashMap::default();
    for block in original {
        frame.reload_uses(&block, liveness, &mut edge_loads);
    }
}

impl<'m> Frame<'m> {
    /// Accesses are volatile, or LLVM would compare each with all the others to reorder them.
    fn write(&self, builder: &Builder<'m>, slot: &Slot<'m>, reference: Value<'m>) {
        builder.store(reference, self.address(builder, slot), WORD as u32).make_volatile();
    }

    fn read(&self, builder: &Builder<'m>, slot: &Slot<'m>) -> Value<'m> {
        let reference = self.module.pointer_in(REFERENCE_SPACE);
        builder.load(reference, self.address(builder, slot), WORD as u32).make_volatile()
    }

    fn address(&self, builder: &Builder<'m>, slot: &Slot<'m>) -> Value<'m> {
        builder.offset(self.array, self.module.i64(slot.index * WORD))
    }

    fn store(&mut self, builder: &Builder<'m>, value: Value<'m>, is_derived: bool) {
        let mut slots = self.slots.remove(&value).expect("it was given slots");
        for (lane, slot) in (0..).zip(&mut slots) {
            let is_vector = value.ty().lanes().is_some();
            let mut pointer = if is_vector { builder.extract(value, lane) } else { value };
            if is_derived {
                let base = contract::base_of(self.module, builder, pointer);
                slot.offset = Some(builder.distance(base, pointer));
                pointer = base;
            }
            self.write(builder, slot, pointer);
        }
        self.slots.insert(value, slots);
    }

    fn load(&self, builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
        let load_lane = |slot: &Slot<'m>| {
            let base = self.read(builder, slot);
            slot.offset.map_or(base, |offset| builder.offset(base, offset))
        };
        let lanes: Vec<_> = self.slots[&value].iter().map(load_lane).collect();
        if value.ty().lanes().is_some() { builder.assemble(value.ty(), &lanes) } else { lanes[0] }
    }

    /// Lets the collector free an object that only this slot still refers to.
    fn clear(&self, builder: &Builder<'m>, value: Value<'m>) {
        if self.immortal.contains(&value) {
            return;
        }
        for slot in &self.slots[&value] {
            self.write(builder, slot, value.ty().lane().zero());
        }
    }

    fn clear_on_edges(&self, function: Function<'m>, liveness: &Liveness<'m>) {
        let may_collect_later = |block: &Block<'m>| {
            let mut calls = block.instructions().filter_map(|each| each.as_call());
            !block.successors().is_empty() || calls.any(|call| Class::of(call).collects())
        };
        let worth_clearing: FxHashSet<_> = function.blocks().filter(may_collect_later).collect();
        let starts: FxHashMap<_, _> =
            worth_clearing.iter().map(|&block| (block, block.first_ordinary())).collect();
        let mut cleared = FxHashSet::default();
        for from in function.blocks() {
            for to in from.successors().into_iter().filter(|to| worth_clearing.contains(to)) {
                let dying = liveness.dying_between(from, to);
                for value in dying.filter(|value| self.slots.contains_key(value)) {
                    if cleared.len() >= EDGE_CLEARS_PER_SLOT * self.slots.len() {
                        return;
                    }
                    if cleared.insert((value, to)) {
                        self.clear(&Builder::before(starts[&to]), value);
                    }
                }
            }
        }
    }

    /// `edge_loads` gives a phi one value for each block, however many edges come from it.
    fn reload_uses(
        &self,
        block: &[Instruction<'m>],
        liveness: &Liveness<'m>,
        edge_loads: &mut FxHashMap<(Value<'m>, Block<'m>), Value<'m>>,
    ) {
        let mut used_later = FxHashSet::default();
        for &user in block.iter().rev() {
            for (index, value) in user.operands().enumerate() {
                if !self.slots.contains_key(&value) {
                    continue;
                }
                if user.opcode() == Opcode::LLVMPHI {
                    let from = user.incoming_block(index).expect("a phi");
                    let load = || self.load(&Builder::before(from.last()), value);
                    user.set_operand(index, *edge_loads.entry((value, from)).or_insert_with(load));
                    continue;
                }
                let builder = Builder::before(user);
                user.replace_operand(value, self.load(&builder, value));
                let is_last_in_block = used_later.insert(value);
                if is_last_in_block && !liveness.is_live_out(value, user.block()) {
                    self.clear(&builder, value);
                }
            }
        }
    }
}
