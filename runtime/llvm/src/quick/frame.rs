//! Where everything is in a function's frame.
//!
//! ```text
//!          incoming arguments
//!          return address
//!   fp ->  the caller's frame pointer
//!          the caller's other registers
//!          spill slots                    a safepoint lists those that hold live references
//!          the rooted area                null at first; every safepoint lists all of it
//!          other allocas
//!          dynamic allocas
//!   sp ->  outgoing arguments
//! ```

use super::allocate::{Allocation, Slot};
use super::decline;
use super::lir::{Area, Areas, Function};
use super::registers::{Reg, RegSet, Registers};
use crate::Target;
use crate::error::Result;
use crate::passes::allocas::MAX_WORDS;

pub(super) const STACK_ALIGNMENT: u32 = 16;
/// The saved frame pointer and the return address.
pub(super) const LINK_BYTES: i32 = 16;
/// The least size of a stack's guard.
pub(super) const PAGE: u32 = 4096;
/// Keeps every offset, with whatever is added to it, within 32 bits.
const MAX_BYTES: u64 = 1 << 30;

/// A register and an offset from it.
pub(super) type Location = (Reg, i32);

pub(super) struct Frame {
    registers: &'static Registers,
    saved: RegSet,
    areas: Areas,
    /// These are distances below the frame pointer.
    saved_bytes: u32,
    roots_start: u32,
    locals_start: u32,
    pub(super) size: u32,
    pub(super) root_words: u32,
    pub(super) signs_return_address: bool,
}

impl Frame {
    pub(super) fn new(
        function: &Function,
        allocation: &Allocation,
        registers: &'static Registers,
    ) -> Result<Self> {
        let areas = function.areas;
        let aligned = |bytes: u64| bytes.next_multiple_of(STACK_ALIGNMENT.into());
        let saved_bytes = 8 * allocation.saved.iter().count() as u64;
        let root_words = u64::from(areas.roots / 8) + u64::from(allocation.root_count);
        let roots_start =
            aligned(saved_bytes + 8 * (u64::from(allocation.spill_count) + root_words));
        let locals_start = aligned(roots_start + u64::from(areas.locals));
        let size = aligned(locals_start + u64::from(areas.outgoing));
        if size > MAX_BYTES || root_words > MAX_WORDS {
            decline!("a frame of {size} bytes, with {root_words} references");
        }
        Ok(Self {
            registers,
            saved: allocation.saved,
            areas,
            saved_bytes: saved_bytes as u32,
            roots_start: roots_start as u32,
            locals_start: locals_start as u32,
            size: size as u32,
            root_words: root_words as u32,
            signs_return_address: function.signs_return_address,
        })
    }

    /// Each register that is kept for the caller, with its offset from the frame pointer.
    pub(super) fn saved(&self) -> impl Iterator<Item = (Reg, i32)> + use<> {
        self.saved.iter().zip((1..).map(|count| -8 * count))
    }

    /// Whether making it in one step could pass over the stack's guard.
    pub(super) fn needs_probes(&self) -> bool {
        self.size + 2 * LINK_BYTES as u32 > PAGE
    }

    /// Dynamic allocas go above these bytes.
    pub(super) fn outgoing_bytes(&self) -> u32 {
        self.areas.outgoing.next_multiple_of(STACK_ALIGNMENT)
    }

    /// What the stack maps give as its size.
    pub(super) fn recorded_size(&self) -> u64 {
        let link = if self.registers.target == Target::X86_64 { 8 } else { 16 };
        if self.areas.is_dynamic { u64::MAX } else { u64::from(self.size) + link }
    }

    fn locate(&self, offset_from_frame_pointer: i32) -> Location {
        // AArch64's instructions reach much further up than down.
        if self.registers.target == Target::Aarch64 && !self.areas.is_dynamic {
            return (self.registers.stack_pointer, offset_from_frame_pointer + self.size as i32);
        }
        (self.registers.frame_pointer, offset_from_frame_pointer)
    }

    pub(super) fn slot(&self, slot: Slot) -> Location {
        match slot {
            Slot::Spill(number) => self.locate(-((self.saved_bytes + 8 * (number + 1)) as i32)),
            Slot::Root(number) => self.area(Area::Roots, (self.areas.roots + 8 * number) as i32),
        }
    }

    pub(super) fn area(&self, area: Area, offset: i32) -> Location {
        match area {
            Area::Incoming => (self.registers.frame_pointer, LINK_BYTES + offset),
            Area::Roots => self.locate(offset - self.roots_start as i32),
            Area::Locals => self.locate(offset - self.locals_start as i32),
            Area::Outgoing => (self.registers.stack_pointer, offset),
        }
    }
}
