//! The stack walk. `thread` has a picture of the stack.
//!
//! Most frames are found from the stack and frame pointers alone. Where each other register was
//! saved is worked out only when a frame needs it, by a second cursor that then catches up.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering;

use crate::arch::{self, Registers};
use crate::describe::invalidation_key;
use crate::error::{Result, bail};
use crate::module::{Registry, Slot, Stop};
use crate::stops::{Known, Stops};
use crate::thread::{Exit, Reason, Thread};

type Homes = [*mut u8; arch::HOME_COUNT];

/// A frame's stack and frame pointers, and the address that its callee returns to.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub(crate) sp: usize,
    fp: usize,
    pub(crate) resume: usize,
    /// Where the callee keeps that address.
    pub(crate) resume_slot: *mut usize,
    pub(crate) is_signed: bool,
}

impl Cursor {
    /// # Safety
    /// The registers are those that a running trampoline saved.
    #[inline]
    pub(crate) unsafe fn at_exit(registers: *mut Registers) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let resume_slot = Registers::return_address_slot(registers);
            let fp = Registers::home(registers, arch::FP).cast::<usize>().read();
            Self { sp: (*registers).sp(), fp, resume: *resume_slot, resume_slot, is_signed: false }
        }
    }

    /// # Safety
    /// `known` is for this frame, and the frame is stopped.
    #[inline]
    pub(crate) unsafe fn caller(&self, known: &Known) -> Self {
        let step = &known.step;
        let at = |base: usize, offset: isize| {
            with_exposed_provenance_mut::<usize>(base.wrapping_add_signed(offset))
        };
        // SAFETY: the function's unwind table says that these words are in its frame.
        unsafe {
            // As a branch, this lets the processor run on to the caller before the lookup is done.
            if known.is_chained {
                let resume_slot = at(self.fp, 8);
                return Self {
                    sp: self.fp + 16,
                    fp: *at(self.fp, 0),
                    resume: *resume_slot,
                    resume_slot,
                    is_signed: false,
                };
            }
            let sp = if step.from_fp { self.fp } else { self.sp } + step.caller_sp as usize;
            let fp = if step.caller_fp == 0 { self.fp } else { *at(sp, step.caller_fp.into()) };
            let resume_slot = at(sp, step.return_address.into());
            let resume = if step.is_signed { arch::strip(*resume_slot) } else { *resume_slot };
            Self { sp, fp, resume, resume_slot, is_signed: step.is_signed }
        }
    }
}

/// Finds what a frame's registers held.
#[derive(Clone, Copy)]
pub(crate) struct FrameRegisters {
    sp: usize,
    fp: usize,
    /// Set if the frame is the one that exited.
    saved: *mut Registers,
    /// Otherwise set if the frame's layout needs registers.
    homes: *const Homes,
}

impl FrameRegisters {
    /// # Safety
    /// The registers are those that a running trampoline saved.
    #[inline]
    pub(crate) unsafe fn at_exit(saved: *mut Registers) -> Self {
        // SAFETY: the caller's promise.
        let Cursor { sp, fp, .. } = unsafe { Cursor::at_exit(saved) };
        Self { sp, fp, saved, homes: std::ptr::null() }
    }

    pub(crate) fn is_newest(&self) -> bool {
        !self.saved.is_null()
    }

    /// # Safety
    /// The frame is still stopped, and `register` is from one of its locations.
    #[inline]
    pub(crate) unsafe fn home(&self, register: u16) -> *mut u8 {
        // SAFETY: the index checked that its locations' registers are ones that can be found.
        unsafe {
            if self.is_newest() {
                return Registers::home(self.saved, register);
            }
            (*self.homes)[arch::home_index(register).expect("the index checked it")]
        }
    }

    /// # Safety
    /// As [`Self::home`].
    #[inline]
    pub(crate) unsafe fn address(&self, register: u16, offset: i32) -> *mut u8 {
        let base = match register {
            arch::SP => self.sp,
            arch::FP => self.fp,
            // SAFETY: the caller's promise.
            _ => unsafe { self.home(register).cast::<usize>().read() },
        };
        with_exposed_provenance_mut(base.wrapping_add_signed(offset as isize))
    }

    /// # Safety
    /// As [`Self::home`].
    #[inline]
    pub(crate) unsafe fn slot(&self, slot: Slot) -> *mut u64 {
        // SAFETY: the caller's promise.
        unsafe {
            if slot.in_register {
                self.home(slot.register).add(slot.offset as usize)
            } else {
                self.address(slot.register, slot.offset)
            }
        }
        .cast()
    }

    /// # Safety
    /// As [`Self::home`], and the register is at least as wide as `out`.
    pub(crate) unsafe fn read_vector(&self, register: u16, out: &mut [u8]) {
        // SAFETY: the caller's promise; a callee saves the low 8 bytes.
        unsafe {
            if self.is_newest() {
                return Registers::read_vector(self.saved, register, out);
            }
            out.as_mut_ptr().copy_from_nonoverlapping(self.home(register), out.len().min(8));
        }
    }
}

/// One managed frame, during a walk.
pub(crate) struct Walked<'a> {
    pub(crate) cursor: Cursor,
    pub(crate) registers: FrameRegisters,
    /// The exit below its run of managed frames.
    pub(crate) exit: &'a Exit,
    /// It will deoptimize when it is returned to.
    pub(crate) is_diverted: bool,
    stops: &'a Stops,
    known: &'a Known,
}

impl Walked<'_> {
    #[inline]
    pub(crate) fn stop(&self) -> &Stop {
        self.stops.stop(self.known)
    }

    /// The function and address, for a message.
    pub(crate) fn name(&self) -> String {
        format!(
            "{} at {:#x}",
            self.stop().module.name_of(self.cursor.resume - 1),
            self.cursor.resume
        )
    }
}

pub(crate) struct Walker<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) stops: &'a mut Stops,
    /// The return address of a frame that will deoptimize.
    pub(crate) diversion: usize,
}

/// The exits on a stack, newest first.
///
/// # Safety
/// The thread is the current one or is stopped, for as long as the result is used.
pub(crate) unsafe fn exits(thread: &Thread) -> impl Iterator<Item = &Exit> {
    // SAFETY: exits and entries are unlinked before their native frames return.
    unsafe {
        std::iter::successors(thread.exit.load(Ordering::Relaxed).as_ref(), |exit| {
            (*exit.entry).outer_exit.as_ref()
        })
    }
}

impl Walker<'_> {
    /// Visits every managed frame, newest first.
    ///
    /// # Safety
    /// The thread is the current one or is stopped, and is not running managed code.
    #[inline]
    pub(crate) unsafe fn walk(
        &mut self,
        thread: &Thread,
        mut visit: impl FnMut(&Walked<'_>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { exits(thread).try_for_each(|exit| self.walk_from(thread, exit, &mut visit)) }
    }

    /// Visits the frames between an exit and its entry.
    ///
    /// # Safety
    /// As [`Self::walk`], and the exit is on that thread's stack.
    #[inline]
    pub(crate) unsafe fn walk_from(
        &mut self,
        thread: &Thread,
        exit: &Exit,
        mut visit: impl FnMut(&Walked<'_>) -> Result<()>,
    ) -> Result<()> {
        self.stops.refresh(self.registry);
        // SAFETY: the caller's promise, for the exit, its entry and every frame between them.
        unsafe {
            let end = (*(*exit.entry).block.get()).sp;
            let mut cursor = Self::start(exit);
            let mut tracker = None;
            let mut saved = exit.registers;
            while cursor.sp < end {
                let (known, is_diverted) = match self.stops.get(cursor.resume) {
                    Some(known) => (known, false),
                    None => {
                        let resume = self.learn(thread, cursor.sp, cursor.resume)?;
                        let is_diverted = std::mem::replace(&mut cursor.resume, resume) != resume;
                        (self.stops.get(resume).expect("it was just learnt"), is_diverted)
                    }
                };
                let mut known = std::ptr::from_ref(known);
                let mut homes = std::ptr::null();
                if (*known).needs_registers && saved.is_null() {
                    homes = self.track(thread, exit, &mut tracker, cursor.sp)?;
                    known = self.stops.get(cursor.resume).expect("tracking ends by looking it up");
                }
                let registers = FrameRegisters { sp: cursor.sp, fp: cursor.fp, saved, homes };
                visit(&Walked {
                    cursor,
                    registers,
                    exit,
                    is_diverted,
                    stops: self.stops,
                    known: &*known,
                })?;
                cursor = cursor.caller(&*known);
                saved = null_mut();
            }
            if cursor.sp != end {
                bail!(UnknownFrame, "the unwind tables lead past the call into managed code");
            }
        }
        Ok(())
    }

    /// # Safety
    /// The exit is on a stack.
    #[inline]
    pub(crate) unsafe fn start(exit: &Exit) -> Cursor {
        // SAFETY: the caller's promise.
        let mut cursor = unsafe { Cursor::at_exit(exit.registers) };
        if exit.reason == Reason::Invalidation {
            cursor.resume = invalidation_key(cursor.resume);
        }
        cursor
    }

    /// Enters a frame's true return address in the table, and gives it.
    #[cold]
    unsafe fn learn(&mut self, thread: &Thread, sp: usize, mut resume: usize) -> Result<usize> {
        if resume == self.diversion {
            resume = thread.diverted.lock().get(&sp).copied().unwrap_or(resume);
        }
        // SAFETY: a frame is stopped there, and the walk began by refreshing the table.
        unsafe { self.stops.find(resume, self.registry) }?;
        Ok(resume)
    }

    /// Brings the second cursor up to the frame at `sp`, noting where each register was saved.
    #[cold]
    unsafe fn track(
        &mut self,
        thread: &Thread,
        exit: &Exit,
        tracker: &mut Option<(Cursor, Homes)>,
        sp: usize,
    ) -> Result<*const Homes> {
        // SAFETY: the first cursor has already been over these frames.
        unsafe {
            let (cursor, homes) = tracker.get_or_insert_with(|| {
                let mut homes = [null_mut(); arch::HOME_COUNT];
                for register in 0..arch::FIRST_VECTOR + 16 {
                    if let Some(index) = arch::home_index(register) {
                        homes[index] = Registers::home(exit.registers, register);
                    }
                }
                (Self::start(exit), homes)
            });
            loop {
                let resume = self.learn(thread, cursor.sp, cursor.resume)?;
                if cursor.sp == sp {
                    return Ok(homes);
                }
                let known = self.stops.get(resume).expect("it was just learnt");
                *cursor = cursor.caller(known);
                for &(register, offset) in &self.stops.stop(known).layout.rule.saved {
                    if let Some(index) = arch::home_index(register) {
                        homes[index] = with_exposed_provenance_mut(
                            cursor.sp.wrapping_add_signed(offset as isize),
                        );
                    }
                }
            }
        }
    }
}
