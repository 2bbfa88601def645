//! The slots that a collector has to see.
//!
//! All of them are found before any is handed out, so an error leaves every root as it was, and a
//! derived pointer's distance from its base is known before the base moves.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use rustc_hash::FxHashSet;
use stackmap_parser::LocationKind;
use stackmap_parser::sites::{Convention, SiteKind};

use super::{Chain, Exit, FrameRegisters, Walked, Walker};
use crate::error::{Error, ErrorKind, Result, Thrown, bail};
use crate::module::{Safepoint, Slot};
use crate::value::reference_count;

/// A stack slot or saved register that holds a reference, valid for as long as the pause that
/// gave it. What the bits mean, null and tags included, is the VM's business.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Root<'a>(&'a AtomicU64);

impl Root<'_> {
    /// The reference.
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Replaces the reference. Pointers derived from it follow when the roots are finished.
    ///
    /// # Safety
    /// The compiled code can use the new value in place of the old.
    #[inline]
    pub unsafe fn set(&self, reference: u64) {
        self.0.store(reference, Ordering::Relaxed);
    }

    /// The slot's address, for a collector that keeps its own lists of slots.
    pub fn as_ptr(&self) -> *mut u64 {
        self.0.as_ptr()
    }
}

/// The roots of every thread, or of one suspended stack. Dropping it updates the derived pointers.
///
/// The slice can be split among the threads of a parallel collector.
pub struct RootSet<'a> {
    buffers: &'a mut RootBuffers,
    _stays_on_the_pausing_thread: PhantomData<*const ()>,
}

impl<'a> RootSet<'a> {
    pub(crate) fn new(buffers: &'a mut RootBuffers) -> Self {
        Self { buffers, _stays_on_the_pausing_thread: PhantomData }
    }

    /// The roots, each slot once.
    #[inline]
    pub fn roots(&self) -> &[Root<'_>] {
        self.buffers.roots()
    }

    /// Updates the derived pointers, as dropping does.
    pub fn finish(self) {}
}

impl Drop for RootSet<'_> {
    fn drop(&mut self) {
        self.buffers.finish();
    }
}

struct Derived {
    slot: *mut u64,
    base: *mut u64,
    distance: u64,
}

/// Kept between pauses, so that a walk allocates nothing.
#[derive(Default)]
pub(crate) struct RootBuffers {
    slots: Vec<*mut u64>,
    derived: Vec<Derived>,
    /// Keeps the references in flight that are among the slots.
    thrown: Vec<Arc<Thrown>>,
}

// SAFETY: the slots are in stacks that stand still, which any thread may use.
unsafe impl Send for RootBuffers {}

impl RootBuffers {
    #[inline]
    pub(crate) fn roots(&self) -> &[Root<'_>] {
        // SAFETY: a `Root` is one pointer, and each slot is an aligned word of a stopped frame.
        unsafe { std::slice::from_raw_parts(self.slots.as_ptr().cast(), self.slots.len()) }
    }

    /// # Safety
    /// The stack stands still until [`Self::finish`].
    pub(crate) unsafe fn collect(&mut self, walker: &mut Walker<'_>, stack: &Chain) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            for exit in stack.exits() {
                let (first, mut has_registers) = (self.slots.len(), false);
                walker.walk_from(stack, exit, |frame| {
                    has_registers |= frame.safepoint().layout.needs_registers;
                    self.add_frame(frame)
                })?;
                // Under a convention that preserves its register, an argument can be a frame's root too.
                self.add_operands(
                    exit,
                    first..if has_registers { self.slots.len() } else { first },
                )?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// As [`Self::collect`], for the frame's stack.
    #[inline]
    unsafe fn add_frame(&mut self, frame: &Walked<'_>) -> Result<()> {
        let safepoint = frame.safepoint();
        let roots = safepoint.layout.roots.as_ref().map_err(|reason| refusal(safepoint, reason))?;
        // SAFETY: the slots are from this frame's record, and it is stopped.
        unsafe {
            let locate = |slot: &Slot| frame.registers.slot(*slot);
            self.slots.extend(roots.bases.iter().map(locate));
            for (slot, base) in &roots.derived {
                let (slot, base) = (locate(slot), locate(base));
                self.derived.push(Derived { slot, base, distance: (*slot).wrapping_sub(*base) });
            }
            for (first, count) in &roots.arrays {
                let first = locate(first);
                self.slots.extend((0..*count as usize).map(|index| first.add(index)));
            }
        }
        Ok(())
    }

    /// It leaves out any that is among the slots in `shared`.
    ///
    /// # Safety
    /// As [`Self::collect`], for the exit's stack.
    unsafe fn add_operands(&mut self, exit: &Exit, shared: Range<usize>) -> Result<()> {
        if exit.purpose().hides_references {
            bail!(
                UnknownFrame,
                "a call in progress has a reference argument after one that cannot be located"
            );
        }
        let add = |slot| {
            if !self.slots[shared.clone()].contains(&slot) {
                self.slots.push(slot);
            }
        };
        // SAFETY: the exit is on a stopped stack.
        unsafe { for_each_operand_root(exit, add) };
        Ok(())
    }

    pub(crate) fn add_thrown(&mut self, all: &[Weak<Thrown>]) {
        for thrown in all.iter().filter_map(Weak::upgrade) {
            self.slots.push(thrown.reference.as_ptr());
            self.thrown.push(thrown);
        }
    }

    /// For checked mode: a slot that is given twice would be moved twice.
    pub(crate) fn check(&self) -> Result<()> {
        let mut seen = FxHashSet::default();
        for &slot in self.slots.iter().chain(self.derived.iter().map(|derived| &derived.slot)) {
            if !slot.is_aligned() || !seen.insert(slot) {
                bail!(UnknownFrame, "the root at {slot:p} is misaligned, or is listed twice");
            }
        }
        Ok(())
    }

    /// Moves each derived pointer with its base, and forgets the roots.
    pub(crate) fn finish(&mut self) {
        self.slots.clear();
        self.thrown.clear();
        for Derived { slot, base, distance } in self.derived.drain(..) {
            // SAFETY: `collect`'s caller keeps the stacks still until now.
            unsafe {
                AtomicU64::from_ptr(slot).store((*base).wrapping_add(distance), Ordering::Relaxed)
            };
        }
    }
}

/// # Safety
/// The exit's trampoline is running.
#[inline]
unsafe fn for_each_operand_root(exit: &Exit, mut visit: impl FnMut(*mut u64)) {
    // SAFETY: the caller's promise.
    let registers = unsafe { FrameRegisters::at_exit(exit.registers) };
    for operand in exit.purpose().operands {
        for lane in 0..reference_count(operand.ty) as i32 {
            let slot = match operand.location.kind {
                LocationKind::Register { register, .. } => {
                    Slot { in_register: true, register, offset: 8 * lane }
                }
                LocationKind::Indirect { register, offset } => {
                    Slot { in_register: false, register, offset: offset + 8 * lane }
                }
                _ => continue,
            };
            // SAFETY: the calling convention put the operand there.
            visit(unsafe { registers.slot(slot) });
        }
    }
}

impl Exit {
    /// Whether the frame that made it, if any, used the C convention and so has given its arguments up.
    ///
    /// # Safety
    /// It is on this thread's stack.
    #[inline]
    pub(crate) unsafe fn owns_operands(&self, walker: &mut Walker<'_>, stack: &Chain) -> bool {
        let is_c = |frame: &Walked<'_>| {
            Ok(Some(
                frame.safepoint().description().is_some_and(|it| it.convention == Convention::C),
            ))
        };
        // SAFETY: the caller's promise.
        matches!(unsafe { walker.search_from(stack, self, is_c) }, Ok(None | Some(true)))
    }

    /// Makes the references among its operands null.
    ///
    /// # Safety
    /// Its trampoline is running, no collector has its stack, and no frame will use them.
    #[inline]
    pub(crate) unsafe fn release_operands(&self) {
        // SAFETY: the caller's promise.
        unsafe { for_each_operand_root(self, |slot| slot.write(0)) };
    }

    /// Makes the roots of the frame that called it null.
    ///
    /// # Safety
    /// As [`Self::release_operands`]. That frame is `at` this safepoint, and will not run again.
    pub(crate) unsafe fn release_frame(&self, at: &Safepoint) {
        let Ok(roots) = &at.layout.roots else { return };
        let words = roots.bases.iter().map(|&slot| (slot, 1));
        for (first, count) in words.chain(roots.arrays.iter().copied()) {
            // SAFETY: the slots are from this frame's record.
            unsafe {
                FrameRegisters::at_exit(self.registers).slot(first).write_bytes(0, count as usize)
            };
        }
    }
}

#[cold]
fn refusal(safepoint: &Safepoint, reason: &str) -> Error {
    let kind = match safepoint.description().map(|description| description.kind) {
        Some(SiteKind::Patchpoint) => ErrorKind::MayNotCollect,
        _ => ErrorKind::UnknownFrame,
    };
    Error::new(kind, format!("the roots of {safepoint} are unknown: {reason}"))
}
