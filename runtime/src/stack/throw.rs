//! Drops the frames between a throw and whatever it reaches first.

use std::ptr::with_exposed_provenance;

use super::{Chain, Cursor, Entry, Walker};
use crate::arch::{self, Registers};
use crate::error::{Result, bail};
use crate::image::Rule;

/// What a throw has reached.
pub(crate) enum Landing {
    /// The registers are set to resume at a landing pad.
    Pad,
    /// The registers are those of an invalidated frame, as if its call were still running.
    Invalidated,
    /// The call into managed code.
    Entry,
}

impl Walker<'_> {
    /// # Safety
    /// A trampoline that is running on this thread saved the registers, for the newest frame of
    /// `entry`, which is on `stack`.
    #[inline]
    pub(crate) unsafe fn unwind(
        &mut self,
        stack: &Chain,
        entry: &Entry,
        registers: *mut Registers,
    ) -> Result<Landing> {
        self.cache.refresh(self.registry);
        // SAFETY: the caller's promise, for every frame up to the entry.
        unsafe {
            let end = entry.sp();
            let mut cursor = Cursor::at_exit(registers);
            while cursor.sp < end {
                if cursor.resume.0 == self.diversion
                    && let Some(resume) = stack.undivert(cursor.sp)
                {
                    (*registers).move_to(resume.0, cursor.sp);
                    return Ok(Landing::Invalidated);
                }
                let known = self.cache.find(cursor.resume, self.registry)?;
                let safepoint = self.cache.safepoint(&known);
                let rule = &safepoint.layout.rule;
                if let Some(pad) = safepoint.landing_pad {
                    (*registers).move_to(pad.get(), cursor.sp + rule.pushed as usize);
                    return Ok(Landing::Pad);
                }
                cursor = cursor.caller(&known);
                cursor.restore_saved(rule, registers);
            }
            if cursor.sp != end {
                bail!(UnknownFrame, "the unwind tables lead past the call into managed code");
            }
        }
        Ok(Landing::Entry)
    }
}

impl Cursor {
    /// Does what this frame's callee would in its epilogue, given the callee's rule. Registers that
    /// C does not keep are left out, since no call that catches relies on them.
    ///
    /// # Safety
    /// The callee's frame is still there, and the registers are those of a running trampoline.
    #[inline]
    pub(crate) unsafe fn restore_saved(&self, callee: &Rule, registers: *mut Registers) {
        for &(register, offset) in &callee.saved {
            if arch::home_index(register).is_some() {
                let slot =
                    with_exposed_provenance::<u64>(self.sp.wrapping_add_signed(offset as isize));
                // SAFETY: the rule says that the register is saved there.
                unsafe { Registers::home(registers, register).cast::<u64>().write(*slot) };
            }
        }
    }
}
