//! One thread's hash table of the return addresses that it has met.
//!
//! It holds only what stacks have shown, so it stays small, and it needs no lock.

use crate::error::Result;
use crate::ids::ReturnAddress;
use crate::image::Step;
use crate::module::{Registry, Safepoint};

const FEWEST_SLOTS: usize = 64;
const MOST_SLOTS: usize = 1 << 17;

/// All that a walk needs to get past a frame.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known {
    resume: ReturnAddress,
    pub(super) step: Step,
    /// It is a plain frame-pointer frame, so the walk need not wait for `step`.
    pub(super) is_chained: bool,
    pub(super) needs_registers: bool,
    safepoint: u16,
}

impl Known {
    #[inline]
    fn is_vacant(&self) -> bool {
        self.resume.0 == 0
    }
}

pub(crate) struct WalkCache {
    /// A power of two of them, at most a quarter in use.
    slots: Box<[Known]>,
    shift: u32,
    safepoints: Vec<Safepoint>,
    generation: u64,
}

impl Default for WalkCache {
    fn default() -> Self {
        Self::with_slots(FEWEST_SLOTS, 0)
    }
}

impl WalkCache {
    fn with_slots(count: usize, generation: u64) -> Self {
        Self {
            slots: vec![Known::default(); count].into(),
            shift: 64 - count.ilog2(),
            safepoints: Vec::new(),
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
    fn position(&self, resume: ReturnAddress) -> usize {
        let mut at = resume.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift;
        while self.slots[at].resume != resume && !self.slots[at].is_vacant() {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    #[inline]
    pub(super) fn get(&self, resume: ReturnAddress) -> Option<&Known> {
        Some(&self.slots[self.position(resume)]).filter(|known| !known.is_vacant())
    }

    #[inline]
    pub(crate) fn safepoint(&self, known: &Known) -> &Safepoint {
        &self.safepoints[usize::from(known.safepoint)]
    }

    /// # Safety
    /// A frame is stopped at `resume`, and the table was refreshed after it got there.
    #[inline]
    pub(crate) unsafe fn find(
        &mut self,
        resume: ReturnAddress,
        registry: &Registry,
    ) -> Result<Known> {
        match self.get(resume) {
            Some(known) => Ok(*known),
            // SAFETY: the caller's promise, and `refresh` drops it when its module goes.
            None => Ok(self.insert(unsafe { registry.safepoint_at(resume) }?)),
        }
    }

    #[cold]
    fn insert(&mut self, safepoint: Safepoint) -> Known {
        if 4 * self.safepoints.len() >= self.slots.len() {
            self.grow();
        }
        let step = safepoint.layout.rule.step;
        let known = Known {
            resume: safepoint.resume,
            step,
            is_chained: step.is_chained(),
            needs_registers: safepoint.layout.needs_registers,
            safepoint: self.safepoints.len() as u16,
        };
        self.safepoints.push(safepoint);
        self.slots[self.position(known.resume)] = known;
        known
    }

    fn grow(&mut self) {
        let larger = Self::with_slots(MOST_SLOTS.min(2 * self.slots.len()), self.generation);
        let old = std::mem::replace(self, larger);
        if old.slots.len() < MOST_SLOTS {
            for known in old.slots.iter().filter(|known| !known.is_vacant()) {
                self.slots[self.position(known.resume)] = *known;
            }
            self.safepoints = old.safepoints;
        }
    }
}
