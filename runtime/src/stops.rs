//! One thread's hash table of the return addresses that it has met.
//!
//! It holds only what stacks have shown, so it stays small, and it needs no lock.

use crate::error::Result;
use crate::module::{Registry, Stop};
use crate::unwind::Step;

const FEWEST_SLOTS: usize = 64;
const MOST_SLOTS: usize = 1 << 17;

/// All that a walk needs to get past a frame.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known {
    resume: usize,
    pub(crate) step: Step,
    /// It is a plain frame-pointer frame, so the walk need not wait for `step`.
    pub(crate) is_chained: bool,
    pub(crate) needs_registers: bool,
    stop: u16,
}

pub(crate) struct Stops {
    /// A power of two of them, at most a quarter in use.
    slots: Box<[Known]>,
    shift: u32,
    stops: Vec<Stop>,
    generation: u64,
}

impl Default for Stops {
    fn default() -> Self {
        Self::with_slots(FEWEST_SLOTS, 0)
    }
}

impl Stops {
    fn with_slots(count: usize, generation: u64) -> Self {
        Self {
            slots: vec![Known::default(); count].into(),
            shift: 64 - count.ilog2(),
            stops: Vec::new(),
            generation,
        }
    }

    /// Forgets everything if code has been freed. Call it before looking at a stack.
    #[inline]
    pub(crate) fn refresh(&mut self, registry: &Registry) {
        let generation = registry.generation();
        if generation != self.generation {
            *self = Self::with_slots(FEWEST_SLOTS, generation);
        }
    }

    #[inline]
    fn position(&self, resume: usize) -> usize {
        let mut at = resume.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift;
        while self.slots[at].resume != resume && self.slots[at].resume != 0 {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    #[inline]
    pub(crate) fn get(&self, resume: usize) -> Option<&Known> {
        Some(&self.slots[self.position(resume)]).filter(|known| known.resume != 0)
    }

    #[inline]
    pub(crate) fn stop(&self, known: &Known) -> &Stop {
        &self.stops[usize::from(known.stop)]
    }

    /// # Safety
    /// A frame is stopped at `resume`, and the table was refreshed after it got there.
    #[inline]
    pub(crate) unsafe fn find(&mut self, resume: usize, registry: &Registry) -> Result<Known> {
        match self.get(resume) {
            Some(known) => Ok(*known),
            // SAFETY: the caller's promise, and `refresh` drops the stop when its module goes.
            None => Ok(self.insert(resume, unsafe { registry.stop_at(resume) }?)),
        }
    }

    #[cold]
    fn insert(&mut self, resume: usize, stop: Stop) -> Known {
        if 4 * self.stops.len() >= self.slots.len() {
            let old = std::mem::replace(
                self,
                Self::with_slots(MOST_SLOTS.min(2 * self.slots.len()), self.generation),
            );
            if old.slots.len() < MOST_SLOTS {
                for known in old.slots.iter().filter(|known| known.resume != 0) {
                    self.slots[self.position(known.resume)] = *known;
                }
                self.stops = old.stops;
            }
        }
        let step = stop.layout.rule.step;
        let is_chained = step.from_fp
            && !step.is_signed
            && step.caller_sp == 16
            && (step.caller_fp, step.return_address) == (-16, -8);
        let needs_registers = stop.layout.needs_registers;
        let known =
            Known { resume, step, is_chained, needs_registers, stop: self.stops.len() as u16 };
        self.stops.push(stop);
        self.slots[self.position(resume)] = known;
        known
    }
}
