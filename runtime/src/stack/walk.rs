//! The stack walk.
//!
//! Most frames are found from the stack and frame pointers alone. Where each other register was
//! saved is worked out only when a frame needs it, by a second cursor that then catches up.

use std::ptr::{null, null_mut, with_exposed_provenance_mut};
use std::sync::atomic::{Ordering, fence};

use super::cursor::Homes;
use super::{Chain, Cursor, Exit, FrameRegisters, Known, Reason, WalkCache};
use crate::arch::{self, Registers};
use crate::error::{Result, bail};
use crate::ids::ReturnAddress;
use crate::module::{Registry, Safepoint, invalidation_key};

/// One managed frame, during a walk.
pub(crate) struct Walked<'a> {
    pub(crate) cursor: Cursor,
    pub(crate) registers: FrameRegisters,
    /// The exit below its run of managed frames.
    pub(crate) exit: &'a Exit,
    /// It will deoptimize when it is returned to.
    pub(crate) is_diverted: bool,
    cache: &'a WalkCache,
    known: &'a Known,
}

impl Walked<'_> {
    #[inline]
    pub(crate) fn safepoint(&self) -> &Safepoint {
        self.cache.safepoint(self.known)
    }
}

pub(crate) struct Walker<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) cache: &'a mut WalkCache,
    /// The return address of a frame that will deoptimize.
    pub(crate) diversion: usize,
}

/// The second cursor, and where the registers of the frame that it has reached are.
struct Tracker {
    cursor: Cursor,
    homes: Homes,
}

impl Exit {
    /// The frame that made it.
    #[inline]
    fn newest_frame(&self) -> Cursor {
        // SAFETY: an exit lives in a frame below its trampoline's.
        let mut cursor = unsafe { Cursor::at_exit(self.registers) };
        if self.purpose().reason == Reason::Invalidation {
            cursor.resume = ReturnAddress(invalidation_key(cursor.resume.0));
        }
        cursor
    }
}

impl Walker<'_> {
    /// Visits every managed frame, newest first.
    ///
    /// # Safety
    /// The stack is this thread's or stands still, and is not running managed code.
    #[inline]
    pub(crate) unsafe fn walk(
        &mut self,
        stack: &Chain,
        mut visit: impl FnMut(&Walked<'_>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { stack.exits().try_for_each(|exit| self.walk_from(stack, exit, &mut visit)) }
    }

    /// Visits the frames between an exit and its entry.
    ///
    /// # Safety
    /// As [`Self::walk`], and the exit is on that stack.
    #[inline]
    pub(crate) unsafe fn walk_from(
        &mut self,
        stack: &Chain,
        exit: &Exit,
        mut visit: impl FnMut(&Walked<'_>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.search_from(stack, exit, |frame| visit(frame).map(|()| None::<()>)) }
            .map(drop)
    }

    /// As [`Self::walk_from`], until the visitor finds something.
    ///
    /// # Safety
    /// As [`Self::walk_from`].
    #[inline]
    pub(super) unsafe fn search_from<T>(
        &mut self,
        stack: &Chain,
        exit: &Exit,
        mut visit: impl FnMut(&Walked<'_>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.cache.refresh(self.registry);
        // SAFETY: the caller's promise, for the exit, its entry and every frame between them. The
        // pointer to `known` is taken again after anything that may move it.
        unsafe {
            let end = (*exit.entry).sp();
            let mut cursor = exit.newest_frame();
            let mut tracker = None;
            let mut saved = exit.registers;
            'frames: while cursor.sp < end {
                // Most frames need only this loop, which is small enough to stay in registers.
                let cache = &*self.cache;
                while let Some(known) = cache.get_plain(cursor.resume) {
                    let registers = FrameRegisters::new(&cursor, saved, null());
                    let frame =
                        Walked { cursor, registers, exit, is_diverted: false, cache, known };
                    if let Some(found) = visit(&frame)? {
                        return Ok(Some(found));
                    }
                    cursor = cursor.next_in_chain();
                    saved = null_mut();
                    if cursor.sp >= end {
                        break 'frames;
                    }
                }

                let mut is_diverted = false;
                let mut known: *const Known = match self.cache.get(cursor.resume) {
                    Some(known) => known,
                    None => {
                        is_diverted = cursor.resume.0 == self.diversion;
                        cursor.resume = self.learn(stack, cursor.sp, cursor.resume)?;
                        self.cache.get(cursor.resume).expect("it was just learnt")
                    }
                };
                let mut homes = null();
                if (*known).needs_registers && saved.is_null() {
                    homes = self.track(stack, exit, &mut tracker, cursor.sp)?;
                    known = self.cache.get(cursor.resume).expect("tracking ends by looking it up");
                }
                let registers = FrameRegisters::new(&cursor, saved, homes);
                let (cache, known) = (&*self.cache, &*known);
                let found = visit(&Walked { cursor, registers, exit, is_diverted, cache, known })?;
                if found.is_some() {
                    return Ok(found);
                }
                cursor = cursor.caller(known);
                saved = null_mut();
            }
            if cursor.sp != end {
                bail!(UnknownFrame, "the unwind tables lead past the call into managed code");
            }
        }
        Ok(None)
    }

    /// Enters a frame's true return address in the cache, and gives it.
    ///
    /// # Safety
    /// The frame at `sp` stands still, returns to `resume`, and was there at the last refresh.
    #[cold]
    unsafe fn learn(
        &mut self,
        stack: &Chain,
        sp: usize,
        mut resume: ReturnAddress,
    ) -> Result<ReturnAddress> {
        if resume.0 == self.diversion {
            // Pairs with the store that diverted the frame.
            fence(Ordering::Acquire);
            resume = stack.diverted.lock().get(&sp).copied().unwrap_or(resume);
        }
        // SAFETY: the caller's promise.
        unsafe { self.cache.find(resume, self.registry) }?;
        Ok(resume)
    }

    /// Brings the second cursor up to the frame at `sp`, noting where each register was saved.
    ///
    /// # Safety
    /// The first cursor has come from `exit` to that frame, in a walk that is still going on.
    #[cold]
    unsafe fn track(
        &mut self,
        stack: &Chain,
        exit: &Exit,
        tracker: &mut Option<Tracker>,
        sp: usize,
    ) -> Result<*const Homes> {
        let Tracker { cursor, homes } = tracker.get_or_insert_with(|| Tracker::new(exit));
        loop {
            // SAFETY: the first cursor has been over this frame.
            let resume = unsafe { self.learn(stack, cursor.sp, cursor.resume) }?;
            if cursor.sp == sp {
                return Ok(homes);
            }
            let known = self.cache.get(resume).expect("it was just learnt");
            // SAFETY: as above.
            *cursor = unsafe { cursor.caller(known) };
            for &(register, offset) in &self.cache.safepoint(known).layout.rule.saved {
                if let Some(index) = arch::home_index(register) {
                    let address = cursor.sp.wrapping_add_signed(offset as isize);
                    homes[index] = with_exposed_provenance_mut(address);
                }
            }
        }
    }
}

impl Tracker {
    fn new(exit: &Exit) -> Self {
        let mut homes = [null_mut(); arch::HOME_COUNT];
        for register in 0..arch::FIRST_VECTOR + 16 {
            if let Some(index) = arch::home_index(register) {
                // SAFETY: an exit lives in a frame below its trampoline's.
                homes[index] = unsafe { Registers::home(exit.registers, register) };
            }
        }
        Self { cursor: exit.newest_frame(), homes }
    }
}
