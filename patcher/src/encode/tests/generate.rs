//! Random sites and cases, crowded around the values at which an encoding changes.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::machine::{Interpreted, Machine};
use super::meaning;
use crate::program::mask_of;
use crate::{Case, Field, Guard, Operand, Operands, Outcome, Store, Subject, Transition, Width};

/// The arguments are two pointers, two integers of any size, and a value of any type.
const POINTERS: std::ops::Range<u8> = 0..2;
const INTEGERS: std::ops::Range<u8> = 0..4;
const ARGUMENTS: std::ops::Range<u8> = 0..5;

pub(super) fn number(rng: &mut Rng) -> u64 {
    let edge = (1u64 << rng.u32(0..64)).wrapping_add_signed(rng.i64(-1..=1));
    let random = rng.u64(..);
    let halves =
        (0..4).fold(0, |all, _| all << 16 | [0, 0xffff, rng.u64(..1 << 16)][rng.usize(..3)]);
    let choices = [0, random & 0xff, random >> 32, random, halves, edge, edge];
    let number = choices[rng.usize(..choices.len())];
    if rng.u8(..4) == 0 { !number } else { number }
}

fn offset(rng: &mut Rng) -> i32 {
    let edges = [0, 128, -128, 256, -256, 4096, 8192, 16384, 32768, i32::MAX];
    match rng.u8(..4) {
        0 => 8 * rng.i32(0..8),
        1 => number(rng) as i32,
        _ => {
            let step = rng.i32(-1..=1) << rng.u8(..4);
            edges[rng.usize(..edges.len())].wrapping_add(step)
        }
    }
}

fn width(rng: &mut Rng) -> Width {
    if rng.bool() { Width::U32 } else { Width::U64 }
}

/// A site's registers, and the state in which it is entered.
pub(super) struct Scene {
    pub(super) seed: u64,
    pub(super) rng: Rng,
    pub(super) operands: Operands,
    pub(super) machine: Machine,
    /// The addresses that probes may read.
    pub(super) table_bytes: BTreeSet<u64>,
}

impl Scene {
    pub(super) fn new<I: Interpreted>(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let machine = Machine::new(std::array::from_fn(|_| number(&mut rng)));
        let mut operand = |index: u8| {
            if !INTEGERS.contains(&index) && rng.u8(..3) == 0 {
                let register = rng.u16(I::VECTORS);
                return Operand { register, bytes: 4 << rng.u8(..2), is_bit: false };
            }
            let bytes = if POINTERS.contains(&index) { 8 } else { 1 << rng.u8(..4) };
            let register = *rng.choice(I::ALLOCATABLE).unwrap();
            Operand { register, bytes, is_bit: bytes == 1 && rng.bool() }
        };
        let arguments: Box<[_]> = ARGUMENTS.map(|index| Some(operand(index))).collect();
        let result = Some(operand(ARGUMENTS.end)).filter(|_| rng.u8(..4) > 0);
        // As in a real patchpoint, the spare register is often the result's.
        let spare = [None, result.map(|it| it.register), rng.choice(I::ALLOCATABLE).copied()];
        let spare = spare[rng.usize(..3)].filter(|&register| {
            I::is_general(register) && arguments.iter().flatten().all(|it| it.register != register)
        });
        let has_result = result.is_some();
        let operands = Operands {
            arguments,
            result,
            has_result,
            spare,
            may_call: true,
            ..Operands::default()
        };
        Self { seed, rng, operands, machine, table_bytes: BTreeSet::new() }
    }

    fn subject(&mut self) -> Subject {
        if self.rng.bool() {
            return Subject::Argument(self.rng.u8(INTEGERS));
        }
        let (index, offset) = (self.rng.u8(POINTERS), offset(&mut self.rng));
        let address = meaning::address(&self.machine, &self.operands, index, offset);
        self.machine.fill(address, &number(&mut self.rng).to_le_bytes());
        Subject::Word(index, offset, width(&mut self.rng))
    }

    fn value_of(&mut self, subject: Subject) -> u64 {
        let value = meaning::subject(&mut self.machine, &self.operands, subject);
        self.machine.reads.clear();
        value
    }

    /// Makes a guard on a whole argument or word hold.
    pub(super) fn arrive_with(&mut self, key: &Guard) {
        match key.subject {
            Subject::Argument(index) => {
                let operand = self.operands.argument(index);
                let junk = self.machine.register(operand.register) & !mask_of(operand.bytes);
                self.machine.set(operand.register, junk | key.value);
            }
            Subject::Word(index, offset, width) => {
                let address = meaning::address(&self.machine, &self.operands, index, offset);
                self.machine.fill(address, &key.value.to_le_bytes()[..width as usize]);
            }
        }
    }

    /// A guard that holds, or now and then fails by a single bit.
    fn guard(&mut self) -> Guard {
        let subject = self.subject();
        let mask = if self.rng.bool() { u64::MAX } else { number(&mut self.rng) };
        let mut guard = Guard { subject, mask, value: self.value_of(subject) & mask };
        let compared = self.operands.mask_of(&guard);
        if self.rng.u8(..3) == 0 {
            let bits: Vec<_> =
                (0..64).map(|bit| 1 << bit).filter(|it| it & compared != 0).collect();
            guard.value ^= self.rng.choice(bits).unwrap_or(0);
        }
        guard
    }

    fn field(&mut self) -> Field {
        let rng = &mut self.rng;
        let through = rng.bool().then(|| offset(rng));
        Field { argument: rng.u8(POINTERS), through, offset: offset(rng) }
    }

    /// `near` is an address that some calls go close to.
    pub(super) fn case(&mut self, most_guards: usize, near: usize) -> Case {
        let guards = (0..self.rng.usize(..=most_guards)).map(|_| self.guard()).collect();
        let (stored, loaded, rng) = (self.field(), self.field(), &mut self.rng);
        let store = (rng.u8(..3) == 0).then(|| Store { field: stored, value: rng.u8(ARGUMENTS) });
        let transition = (rng.u8(..3) == 0).then(|| {
            let (argument, offset, width) = (rng.u8(POINTERS), offset(rng), width(rng));
            Transition { argument, offset, width, value: number(rng) & width.mask() }
        });
        let outcome = match (rng.u8(..6), self.operands.result) {
            (0, _) => Outcome::Call(number(rng) as usize),
            (1, _) => Outcome::Call(near.wrapping_add_signed(offset(rng) as isize)),
            (_, None) => Outcome::Nothing,
            (2, Some(result)) => Outcome::Constant(number(rng) & mask_of(result.bytes)),
            _ => Outcome::Load(loaded),
        };
        Case { guards, store, transition, outcome, ..Case::default() }
    }

    /// Cases that share a form and differ in their keys, one of which may be the one that arrives.
    pub(super) fn family(&mut self) -> Vec<Case> {
        // A third of them are of the form that has a front, if they load.
        let (mut base, is_plain) = (self.case(2, 0), self.seed.is_multiple_of(3));
        if is_plain {
            base = Case { outcome: base.outcome, ..Case::default() };
        }
        let (subject, bytes) = loop {
            let subject = self.subject();
            match self.operands.bytes_of(subject) {
                _ if is_plain && !matches!(subject, Subject::Word(.., Width::U32)) => continue,
                bytes @ 4.. => break (subject, bytes),
                _ => continue,
            }
        };
        let (actual, rng) = (self.value_of(subject), &mut self.rng);
        let near_miss = actual ^ 1 << rng.u8(..8 * bytes);
        let mut keys: Vec<_> = (0..rng.u8(..40)).map(|_| number(rng) & mask_of(bytes)).collect();
        keys.extend([near_miss].into_iter().chain((rng.u8(..3) > 0).then_some(actual)));
        keys.sort_unstable();
        keys.dedup();
        rng.shuffle(&mut keys);
        let member = |value| {
            let mut case = base.clone();
            case.guards.push(Guard { subject, mask: u64::MAX, value });
            case.store.iter_mut().for_each(|store| store.field.offset = offset(rng));
            case.transition.iter_mut().for_each(|it| it.value = number(rng) & it.width.mask());
            match &mut case.outcome {
                Outcome::Nothing => {}
                Outcome::Load(field) => field.offset = offset(rng),
                Outcome::Constant(bits) => *bits = number(rng),
                Outcome::Call(target) => *target = number(rng) as usize,
            }
            case
        };
        keys.into_iter().map(member).filter(|case| case.split(&self.operands).is_some()).collect()
    }
}
