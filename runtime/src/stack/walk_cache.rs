//! One walker's hash table of the return addresses that it has met.
//!
//! It holds only what stacks have shown, so it stays small, and it needs no lock.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::ids::{ModuleId, ReturnAddress};
use crate::image::Step;
use crate::module::{Registry, Safepoint};

const FEWEST_SLOTS: usize = 64;

/// All that a walk needs to get past a frame.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known {
    resume: ReturnAddress,
    pub(super) step: Step,
    /// It is a plain frame-pointer frame, so the walk need not wait for `step`.
    pub(super) is_chained: bool,
    pub(super) needs_registers: bool,
    /// It is chained, and needs no registers.
    is_plain: bool,
    safepoint: u32,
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
    safepoints: Vec<Safepoint>,
    /// The places in `safepoints` whose modules have gone.
    spare: Vec<u32>,
    by_module: FxHashMap<ModuleId, Vec<ReturnAddress>>,
    generation: u64,
}

impl Default for WalkCache {
    fn default() -> Self {
        Self {
            slots: vec![Known::default(); FEWEST_SLOTS].into(),
            safepoints: Vec::new(),
            spare: Vec::new(),
            by_module: FxHashMap::default(),
            generation: 0,
        }
    }
}

impl WalkCache {
    /// Forgets the code that has been freed. Call it before looking at a stack.
    #[inline]
    pub(crate) fn refresh(&mut self, registry: &Registry) {
        if registry.generation() != self.generation {
            self.forget_freed(registry);
        }
    }

    #[cold]
    fn forget_freed(&mut self, registry: &Registry) {
        let known = self.by_module.keys().copied();
        for module in registry.removed_since(&mut self.generation, known) {
            for resume in self.by_module.remove(&module).unwrap_or_default() {
                self.remove(resume);
            }
        }
    }

    #[inline]
    fn after(&self, position: usize) -> usize {
        (position + 1) & (self.slots.len() - 1)
    }

    #[inline]
    fn home(&self, resume: ReturnAddress) -> usize {
        resume.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32 & (self.slots.len() - 1)
    }

    #[inline]
    fn position(&self, resume: ReturnAddress) -> usize {
        let mut at = self.home(resume);
        while self.slots[at].resume != resume && !self.slots[at].is_vacant() {
            at = self.after(at);
        }
        at
    }

    #[inline]
    pub(super) fn get(&self, resume: ReturnAddress) -> Option<&Known> {
        Some(&self.slots[self.position(resume)]).filter(|known| !known.is_vacant())
    }

    /// As `get`, but only for a plain frame that is in the first slot to be tried.
    #[inline]
    pub(super) fn get_plain(&self, resume: ReturnAddress) -> Option<&Known> {
        self.slots.get(self.home(resume)).filter(|known| known.resume == resume && known.is_plain)
    }

    #[inline]
    pub(crate) fn safepoint(&self, known: &Known) -> &Safepoint {
        &self.safepoints[known.safepoint as usize]
    }

    /// # Safety
    /// A frame is stopped at `resume`, and the table was refreshed after it got there.
    #[inline(always)]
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
        let place = self.spare.pop().unwrap_or(self.safepoints.len() as u32);
        match self.safepoints.get_mut(place as usize) {
            Some(spare) => *spare = safepoint,
            None => self.safepoints.push(safepoint),
        }
        if 4 * self.safepoints.len() > self.slots.len() {
            self.grow();
        }
        let (step, needs_registers) =
            (safepoint.layout.rule.step, safepoint.layout.needs_registers);
        let known = Known {
            resume: safepoint.resume,
            step,
            is_chained: step.is_chained(),
            needs_registers,
            is_plain: step.is_chained() && !needs_registers,
            safepoint: place,
        };
        self.by_module.entry(safepoint.module.id).or_default().push(known.resume);
        self.put(known);
        known
    }

    fn put(&mut self, known: Known) {
        self.slots[self.position(known.resume)] = known;
    }

    fn remove(&mut self, resume: ReturnAddress) {
        let mut at = self.position(resume);
        self.spare.push(std::mem::take(&mut self.slots[at]).safepoint);
        // The rest of the run may have been placed past this slot.
        loop {
            at = self.after(at);
            let displaced = std::mem::take(&mut self.slots[at]);
            if displaced.is_vacant() {
                break;
            }
            self.put(displaced);
        }
    }

    fn grow(&mut self) {
        let larger = vec![Known::default(); 2 * self.slots.len()].into();
        let old = std::mem::replace(&mut self.slots, larger);
        old.into_iter().filter(|known| !known.is_vacant()).for_each(|known| self.put(known));
    }
}
