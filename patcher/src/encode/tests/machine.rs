//! The state that decoded instructions, and the model of their meaning, both act on.

use std::collections::{BTreeMap, BTreeSet};

use crate::encode::Isa;
use crate::program::mask_of;

/// An architecture whose instructions can be interpreted by way of an independent decoder.
pub(super) trait Interpreted: Isa {
    /// DWARF numbers, as are the others.
    const SCRATCH: &'static [u16];
    const ALLOCATABLE: &'static [u16];
    const VECTORS: std::ops::Range<u16>;
    const THUNK_DATA: u16;
    const ALIGNMENT: usize;
    /// Whether stores can be seen out of order unless a fence parts them.
    const NEEDS_FENCES: bool;

    /// Runs the instruction that `bytes` start with. Gives the target if it is a call.
    fn step(machine: &mut Machine, bytes: &[u8]) -> Option<u64>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Store { address: u64, bytes: u8, value: u64 },
    Fence,
}

/// How control leaves the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Reached(u64),
    Called { target: u64, returning_to: u64 },
}

#[derive(Clone)]
pub(super) struct Machine {
    /// By DWARF number. Of a vector register there is only the low half.
    pub(super) registers: [u64; 96],
    pub(super) pc: u64,
    /// The zero flag, unless the last instruction to change the flags was not a test.
    pub(super) equal: Option<bool>,
    /// Every other byte holds noise that depends on its address.
    memory: BTreeMap<u64, u8>,
    pub(super) reads: BTreeSet<u64>,
    /// The reads that nothing later can pass, because a load barrier has followed them.
    pub(super) fenced_reads: BTreeSet<u64>,
    pub(super) effects: Vec<Effect>,
    pub(super) pushed: Vec<u64>,
    /// A call to this is followed. Any other ends the run.
    pub(super) routine: Option<u64>,
}

impl Machine {
    pub(super) fn new(registers: [u64; 96]) -> Self {
        let (memory, reads, fenced_reads, effects, pushed) = Default::default();
        Self {
            registers,
            pc: 0,
            equal: None,
            memory,
            reads,
            fenced_reads,
            effects,
            pushed,
            routine: None,
        }
    }

    pub(super) fn register(&self, register: u16) -> u64 {
        self.registers[usize::from(register)]
    }

    pub(super) fn set(&mut self, register: u16, value: u64) {
        self.registers[usize::from(register)] = value;
    }

    /// Sets memory without recording an effect.
    pub(super) fn fill(&mut self, address: u64, bytes: &[u8]) {
        self.memory.extend((0..).map(|index| address.wrapping_add(index)).zip(bytes.to_vec()));
    }

    /// Reads memory without recording that.
    pub(super) fn peek(&self, address: u64, bytes: u8) -> u64 {
        (0..bytes).rev().map(|index| address.wrapping_add(index.into())).fold(0, |value, at| {
            let noise = || fastrand::Rng::with_seed(at).u8(..);
            value << 8 | u64::from(self.memory.get(&at).copied().unwrap_or_else(noise))
        })
    }

    pub(super) fn load(&mut self, address: u64, bytes: u8) -> u64 {
        self.reads.extend((0..bytes).map(|index| address.wrapping_add(index.into())));
        self.peek(address, bytes)
    }

    pub(super) fn store(&mut self, address: u64, bytes: u8, value: u64) {
        self.effects.push(Effect::Store { address, bytes, value: value & mask_of(bytes) });
        self.fill(address, &value.to_le_bytes()[..bytes.into()]);
    }

    pub(super) fn branch_if_equal_is(&mut self, wanted: bool, target: u64) {
        if self.equal.expect("a test comes before a conditional branch") == wanted {
            self.pc = target;
        }
    }

    /// Runs from the start of the first of `pieces` until a call, or until it is in none of them.
    pub(super) fn run<I: Interpreted>(&mut self, pieces: &[(usize, Vec<u8>)]) -> Exit {
        self.pc = pieces[0].0 as u64;
        for _ in 0..10_000 {
            let rest = pieces.iter().find_map(|(start, bytes)| {
                bytes.get((self.pc as usize).checked_sub(*start)?..).filter(|it| !it.is_empty())
            });
            let Some(rest) = rest else { return Exit::Reached(self.pc) };
            if let Some(target) = I::step(self, rest) {
                return Exit::Called { target, returning_to: self.pc };
            }
        }
        panic!("the code does not end")
    }
}
