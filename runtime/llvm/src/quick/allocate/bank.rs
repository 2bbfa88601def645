//! What each register holds, and which slot each variable has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Move, Place, Slot, Step};
use crate::quick::lir::{Effect, Function, Kind, Operand, Var};
use crate::quick::liveness::Life;
use crate::quick::registers::{Reg, RegSet, Registers};

/// Evicting a dirty register costs a store, so it counts as used this much later.
const DIRTY_BONUS: u32 = 8;

/// A register's contents.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub(super) register: Reg,
    pub(super) var: Var,
    pub(super) is_dirty: bool,
}

#[derive(Clone, Copy, Default)]
struct Home {
    register: Option<Reg>,
    /// The one that it had when it was last at the start of a block.
    customary: Option<Reg>,
    slot: Option<Slot>,
}

pub(super) struct Bank<'a> {
    function: &'a Function,
    lives: &'a [Life],
    registers: &'static Registers,
    position: u32,
    homes: Vec<Home>,
    holders: [Var; Reg::COUNT],
    last_used: [u32; Reg::COUNT],
    occupied: RegSet,
    dirty: RegSet,
    /// Every register that has held anything.
    pub(super) touched: RegSet,
    /// Each spill slot, by the last position of the variable that has it.
    leases: BinaryHeap<Reverse<(u32, u32)>>,
    spill_count: u32,
    root_count: u32,
}

impl<'a> Bank<'a> {
    pub(super) fn new(
        function: &'a Function,
        lives: &'a [Life],
        registers: &'static Registers,
    ) -> Self {
        Self {
            function,
            lives,
            registers,
            position: 0,
            homes: vec![Home::default(); lives.len()],
            holders: [Var::default(); Reg::COUNT],
            last_used: [0; Reg::COUNT],
            occupied: RegSet::NONE,
            dirty: RegSet::NONE,
            touched: RegSet::NONE,
            leases: BinaryHeap::new(),
            spill_count: 0,
            root_count: 0,
        }
    }

    pub(super) fn advance(&mut self) {
        self.position += 1;
    }

    pub(super) fn slot_counts(&self) -> (u32, u32) {
        (self.spill_count, self.root_count)
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = Held> {
        self.occupied.iter().map(|register| Held {
            register,
            var: self.holders[register.index()],
            is_dirty: self.dirty.has(register),
        })
    }

    /// Starts a block.
    pub(super) fn reset(&mut self, contents: &[Held]) {
        for register in self.occupied.iter() {
            self.release(self.holders[register.index()]);
        }
        for held in contents {
            let last_used = self.last_used[held.register.index()];
            self.bind(held.var, held.register, held.is_dirty);
            self.last_used[held.register.index()] = last_used;
            self.homes[held.var.index()].customary = Some(held.register);
        }
    }

    pub(super) fn register_of(&self, var: Var) -> Option<Reg> {
        self.homes[var.index()].register
    }

    /// A variable keeps its slot from the first time that it needs one until its life ends.
    pub(super) fn slot_of(&mut self, var: Var) -> Slot {
        if let Some(slot) = self.homes[var.index()].slot {
            return slot;
        }
        let life = self.lives[var.index()];
        let slot = if life.is_rooted {
            self.root_count += 1;
            Slot::Root(self.root_count - 1)
        } else {
            Slot::Spill(self.lease_until(if life.is_immortal { u32::MAX } else { life.end }))
        };
        self.homes[var.index()].slot = Some(slot);
        slot
    }

    fn lease_until(&mut self, end: u32) -> u32 {
        let number = match self.leases.peek() {
            // An immortal variable may be assigned or read at any position, even an earlier one.
            Some(&Reverse((expiry, number))) if expiry < self.position && end != u32::MAX => {
                self.leases.pop();
                number
            }
            _ => {
                self.spill_count += 1;
                self.spill_count - 1
            }
        };
        self.leases.push(Reverse((end, number)));
        number
    }

    pub(super) fn place_of(&mut self, var: Var) -> Place {
        self.register_of(var).map_or_else(|| Place::Slot(self.slot_of(var)), Place::Register)
    }

    pub(super) fn source_of(&mut self, operand: Operand) -> Place {
        operand.var().map_or(Place::Constant(operand), |var| self.place_of(var))
    }

    pub(super) fn bind(&mut self, var: Var, register: Reg, is_dirty: bool) {
        debug_assert!(!self.occupied.has(register) && self.register_of(var).is_none());
        self.homes[var.index()].register = Some(register);
        self.holders[register.index()] = var;
        self.last_used[register.index()] = self.position;
        self.occupied.add(register);
        self.touched.add(register);
        if is_dirty {
            self.dirty.add(register);
        }
    }

    /// Frees its register, if it has one, without saving it.
    pub(super) fn release(&mut self, var: Var) {
        if let Some(register) = self.homes[var.index()].register.take() {
            self.occupied.remove(register);
            self.dirty.remove(register);
        }
    }

    /// Brings its slot up to date.
    pub(super) fn store(&mut self, var: Var, steps: &mut Vec<Step>) -> Slot {
        let slot = self.slot_of(var);
        if let Some(register) = self.register_of(var).filter(|&it| self.dirty.has(it)) {
            let life = self.lives[var.index()];
            debug_assert!(life.is_immortal || self.position <= life.end, "its lease has run out");
            steps.push(Step::Move(Move { to: Place::Slot(slot), from: Place::Register(register) }));
            self.dirty.remove(register);
        }
        slot
    }

    fn spill(&mut self, register: Reg, steps: &mut Vec<Step>) {
        let var = self.holders[register.index()];
        self.store(var, steps);
        self.release(var);
    }

    pub(super) fn load(&mut self, var: Var, locked: RegSet, steps: &mut Vec<Step>) -> Reg {
        if let Some(register) = self.register_of(var) {
            self.last_used[register.index()] = self.position;
            return register;
        }
        let register = self.take(var, locked, steps);
        let from = Place::Slot(self.slot_of(var));
        steps.push(Step::Move(Move { to: Place::Register(register), from }));
        self.bind(var, register, false);
        register
    }

    /// Whether it is better off in a register that calls keep. A reference would not be kept.
    fn wants_preserved(&self, var: Var) -> bool {
        self.lives[var.index()].crosses_call && self.function.kind(var) == Kind::Integer
    }

    /// Whether it may as well have this register as any that is free.
    pub(super) fn suits(&self, var: Var, register: Reg) -> bool {
        let is_better_free = || {
            let free = self.registers.preserved.without(self.occupied);
            free != RegSet::NONE && !self.registers.preserved.has(register)
        };
        self.registers.for_kind(self.function.kind(var)).has(register)
            && !(self.wants_preserved(var) && is_better_free())
    }

    /// The best register for it that is not `taken`.
    pub(super) fn choose(&self, var: Var, taken: RegSet) -> Option<Reg> {
        let Registers { preserved, special, .. } = *self.registers;
        let free = self.registers.for_kind(self.function.kind(var)).without(taken);
        let life = self.lives[var.index()];
        let customary = |var: Var| self.homes[var.index()].customary.filter(|&it| free.has(it));
        let lasting = || free.and(preserved).first().filter(|_| self.wants_preserved(var));
        (life.heir.and_then(customary).or_else(|| customary(var)))
            .or_else(lasting)
            .or_else(|| life.hint.filter(|&hint| free.has(hint)))
            .or_else(|| free.without(preserved.or(special)).first())
            .or_else(|| free.without(preserved).first())
            .or_else(|| free.first())
    }

    /// An empty register for it that is not `locked`.
    pub(super) fn take(&mut self, var: Var, locked: RegSet, steps: &mut Vec<Step>) -> Reg {
        if let Some(free) = self.choose(var, locked.or(self.occupied)) {
            return free;
        }
        let candidates = self.registers.for_kind(self.function.kind(var)).without(locked);
        let worth = |&register: &Reg| {
            self.last_used[register.index()] + u32::from(self.dirty.has(register)) * DIRTY_BONUS
        };
        let victim = candidates.iter().min_by_key(worth).expect("no instruction needs them all");
        self.spill(victim, steps);
        victim
    }

    /// Moves whatever is in these registers elsewhere.
    pub(super) fn vacate(&mut self, reserved: RegSet, steps: &mut Vec<Step>) {
        for register in self.occupied.and(reserved).iter() {
            let var = self.holders[register.index()];
            let Some(other) = self.choose(var, reserved.or(self.occupied)) else {
                self.spill(register, steps);
                continue;
            };
            steps.push(Step::Move(Move {
                to: Place::Register(other),
                from: Place::Register(register),
            }));
            let is_dirty = self.dirty.has(register);
            self.release(var);
            self.bind(var, other, is_dirty);
        }
    }

    /// Empties the registers whose contents a call would lose or leave stale.
    pub(super) fn spill_for(&mut self, effect: Effect, steps: &mut Vec<Step>) {
        for register in self.occupied.iter() {
            let is_kept = self.registers.preserved.has(register);
            let kind = self.function.kind(self.holders[register.index()]);
            let survives = match effect {
                Effect::Preserves => true,
                Effect::Clobbers => is_kept,
                Effect::Collects => is_kept && kind != Kind::Reference,
                Effect::ReturnsTwice => false,
            };
            if !survives {
                self.spill(register, steps);
            }
        }
    }
}
