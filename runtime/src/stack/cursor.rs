//! One frame's place on the stack, and the step to its caller.

use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Known;
use crate::arch::{self, Registers};
use crate::ids::ReturnAddress;
use crate::image::Step;
use crate::module::Slot;

/// Where each register that a callee may save has its value.
pub(super) type Homes = [*mut u8; arch::HOME_COUNT];

/// A frame's stack and frame pointers, and the address that its callee returns to.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub(crate) sp: usize,
    fp: usize,
    pub(crate) resume: ReturnAddress,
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
            let fp = read(Registers::home(registers, arch::FP).cast());
            let resume = ReturnAddress(read(resume_slot));
            Self { sp: (*registers).sp(), fp, resume, resume_slot, is_signed: false }
        }
    }

    /// # Safety
    /// `known` is for this frame, and the frame is stopped.
    #[inline]
    pub(super) unsafe fn caller(&self, known: &Known) -> Self {
        // As a branch, this lets the processor run on to the caller before the lookup is done.
        // SAFETY: the caller's promise.
        unsafe { if known.is_chained { self.next_in_chain() } else { self.caller_by(&known.step) } }
    }

    /// # Safety
    /// The frame is chained, and is stopped.
    #[inline]
    pub(super) unsafe fn next_in_chain(&self) -> Self {
        let resume_slot = word_at(self.fp, 8);
        // SAFETY: in a chained frame, the frame pointer points at two words.
        let (resume, fp) = unsafe { (read(resume_slot), read(word_at(self.fp, 0))) };
        Self { sp: self.fp + 16, fp, resume: ReturnAddress(resume), resume_slot, is_signed: false }
    }

    /// # Safety
    /// `step` is for this frame, and the frame is stopped.
    #[inline]
    pub(crate) unsafe fn caller_by(&self, step: &Step) -> Self {
        let base = if step.from_fp { self.fp } else { self.sp };
        let sp = base + step.caller_sp as usize;
        let resume_slot = word_at(sp, step.return_address);
        // SAFETY: the function's unwind table says that these words are in its frame.
        unsafe {
            let fp = if step.caller_fp == 0 { self.fp } else { read(word_at(sp, step.caller_fp)) };
            let saved = read(resume_slot);
            let resume = if step.is_signed { arch::strip(saved) } else { saved };
            Self { sp, fp, resume: ReturnAddress(resume), resume_slot, is_signed: step.is_signed }
        }
    }
}

/// During a pause, one thread may divert a frame or move a root while another walks past it.
///
/// # Safety
/// The word is in a stack that stands still.
#[inline]
unsafe fn read(word: *mut usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { AtomicUsize::from_ptr(word) }.load(Ordering::Relaxed)
}

#[inline]
fn word_at(base: usize, offset: i16) -> *mut usize {
    with_exposed_provenance_mut(base.wrapping_add_signed(offset.into()))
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

    /// `saved` is null unless the frame is the one that exited.
    #[inline]
    pub(super) fn new(frame: &Cursor, saved: *mut Registers, homes: *const Homes) -> Self {
        Self { sp: frame.sp, fp: frame.fp, saved, homes }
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
