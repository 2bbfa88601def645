//! AArch64's registers and trampolines.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;
use std::ops::Range;

use super::{EntryBlock, Trampoline};

pub(crate) const SP: u16 = 31;
pub(crate) const FP: u16 = 29;
pub(crate) const RETURN_ADDRESS: u16 = 30;
pub(crate) const GENERAL_COUNT: usize = 32;
pub(crate) const FIRST_VECTOR: u16 = 64;
pub(crate) const INTEGER_ARGUMENTS: &[u16] = &[0, 1, 2, 3, 4, 5, 6, 7];
pub(crate) const INTEGER_RESULT: u16 = 0;
/// A register that no C call has an argument in.
pub(crate) const SPARE_IN_C_CALLS: u16 = 9;
/// All cost the same.
pub(crate) const COSTLIEST_REGISTERS: [u16; 2] = [0, 1];
/// The register that the floats of a case pass through.
pub(crate) const FLOAT_SCRATCH: u16 = FIRST_VECTOR + 31;
pub(crate) const MOST_EXTRA_BYTES_AN_OP: usize = 0;
pub(super) const NARROW_VECTOR_SLOT: u16 = 8;
pub(crate) const WIDEST_VECTOR: usize = 16;
/// How many registers a callee may save; see [`home_index`].
pub(crate) const HOME_COUNT: usize = GENERAL_COUNT + 8;

pub(crate) fn check_processor() -> Result<(), &'static str> {
    const GUARDED_CONTROL_STACK: u64 = 1;
    let mut not_enabled = GUARDED_CONTROL_STACK;
    // SAFETY: `chkfeat` clears the bit of each feature that is on, and is a NOP on older processors.
    unsafe { asm!("hint #40", inout("x16") not_enabled, options(nomem, nostack, preserves_flags)) };
    if not_enabled & GUARDED_CONTROL_STACK == 0 {
        return Err(
            "the process has a guarded control stack, which forbids deoptimization; turn it off",
        );
    }
    Ok(())
}

pub(super) fn vector_index(register: u16) -> Option<usize> {
    (64..96).contains(&register).then(|| usize::from(register) - 64)
}

/// Numbers the registers that a stack walk can find in the frames that saved them.
pub(crate) fn home_index(register: u16) -> Option<usize> {
    match register {
        0..32 => Some(register.into()),
        72..80 => Some(usize::from(register) - 40),
        _ => None,
    }
}

/// The registers of the managed frame that left, as they will be when it resumes.
#[repr(C, align(16))]
pub(crate) struct Registers {
    general: [u64; GENERAL_COUNT],
    vectors: [[u8; 16]; 32],
    /// Where to go instead of returning, or zero.
    forward_to: usize,
}

impl Registers {
    /// The stack pointer once the call has returned.
    pub(crate) fn sp(&self) -> usize {
        self.general[usize::from(SP)] as usize
    }

    /// # Safety
    /// `this` is valid.
    pub(crate) unsafe fn return_address_slot(this: *mut Self) -> *mut usize {
        // SAFETY: the caller's promise.
        unsafe { Self::home(this, RETURN_ADDRESS) }.cast()
    }

    /// Where a general or vector register is kept.
    ///
    /// # Safety
    /// `this` is valid.
    #[inline]
    pub(crate) unsafe fn home(this: *mut Self, register: u16) -> *mut u8 {
        // SAFETY: the caller's promise, and the indices are checked.
        unsafe {
            match vector_index(register) {
                Some(index) => (&raw mut (*this).vectors[index]).cast(),
                None => (&raw mut (*this).general[usize::from(register)]).cast(),
            }
        }
    }

    /// Copies a vector register's low bytes to `out`.
    ///
    /// # Safety
    /// `this` is valid.
    pub(crate) unsafe fn read_vector(this: *mut Self, register: u16, out: &mut [u8]) {
        // SAFETY: the caller's promise.
        let vector = unsafe { (*this).vectors[vector_index(register).expect("a vector register")] };
        out.copy_from_slice(&vector[..out.len()]);
    }

    /// Goes on to `target` as if the call had been made to it.
    ///
    /// # Safety
    /// These are the registers that a running trampoline saved.
    pub(crate) unsafe fn forward(&mut self, target: usize) {
        self.forward_to = target;
    }

    /// Makes these the registers of an older frame, whose call returns to `address`.
    ///
    /// # Safety
    /// As [`Self::resume_at`].
    pub(crate) unsafe fn move_to(&mut self, address: usize, sp: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.resume_at(address, sp) };
    }

    /// Where an argument register is, as an offset into this struct.
    pub(crate) fn offset_of_general(register: u16) -> usize {
        offset_of!(Self, general) + 8 * usize::from(register)
    }

    /// Resumes at `address` with the stack pointer `sp`, dropping the frames between.
    ///
    /// # Safety
    /// As `forward`, and `sp` is that of an older frame of this stack, which expects to be there.
    pub(crate) unsafe fn resume_at(&mut self, address: usize, sp: usize) {
        self.general[usize::from(RETURN_ADDRESS)] = address as u64;
        self.general[usize::from(SP)] = sp as u64;
    }
}

/// The target of a site that does nothing.
#[unsafe(naked)]
pub(crate) extern "C" fn just_return() {
    naked_asm!("bti c", "ret")
}

/// Removes any signature from a saved return address.
#[inline]
pub(crate) fn strip(mut return_address: usize) -> usize {
    // SAFETY: `xpaclri` changes only `lr`, and is a NOP where there is no pointer authentication.
    unsafe {
        asm!("hint #7", inout("lr") return_address, options(pure, nomem, nostack, preserves_flags))
    };
    return_address
}

/// Signs a return address for the frame whose stack pointer on entry was `sp`.
pub(crate) fn sign(mut return_address: usize, sp: usize) -> usize {
    // SAFETY: `pacia1716` changes only `x17`, and is a NOP wherever the frame's own `paciasp` is.
    unsafe {
        asm!("hint #8", inout("x17") return_address, in("x16") sp, options(nomem, nostack, preserves_flags))
    };
    return_address
}

/// Whether the last instruction is `bl`, or `blr` with or without authentication.
pub(crate) fn ends_in_call(code: &[u8]) -> bool {
    let last = code.last_chunk().map(|word| u32::from_le_bytes(*word));
    last.is_some_and(|word| word >> 26 == 0b10_0101 || word & 0xfeff_f000 == 0xd63f_0000)
}

/// Whether something can branch to the instruction after a stackmap without passing the stackmap.
///
/// LLVM counts instructions that emit nothing toward a shadow, so it may lie in the next block.
pub(crate) fn shadow_may_be_entered(function: &[u8], shadow: Range<usize>) -> bool {
    if stackmap_patcher::host::is_padding(&function[shadow.clone()]) {
        return false;
    }
    let words = function.as_chunks::<4>().0.iter().map(|word| u32::from_le_bytes(*word));
    words.enumerate().any(|(index, word)| {
        let signed =
            |low: u32, bits: u32| ((word << (32 - low - bits)) as i32 >> (32 - bits)) as isize;
        let words_away = match word {
            _ if word & 0xffff_fc1f == 0xd61f_0000 => return true, // br
            _ if word >> 26 == 0b00_0101 => signed(0, 26),         // b
            _ if word >> 24 == 0x54 || word >> 25 & 0x3f == 0x1a => signed(5, 19), // b.cond, cbz
            _ if word >> 25 & 0x3f == 0x1b => signed(5, 14),       // tbz
            _ => return false,
        };
        shadow.contains(&index.wrapping_add_signed(words_away).wrapping_mul(4))
    })
}

macro_rules! each_register {
    ($operation:literal) => {
        concat!(
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28,29,30\n",
            $operation, " x\\n, [sp, #8 * \\n]\n.endr\n",
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n",
            $operation, " q\\n, [sp, #{vectors} + 16 * \\n]\n.endr",
        )
    };
}

/// The way out, which keeps every register but `x16` and `x17`. So a static link survives in
/// either `x15` or `x18`, and a result's address in `x8`.
///
/// # Safety
/// As any [`Trampoline`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave_keeping_all() {
    naked_asm!(
        ".cfi_startproc",
        "bti c",
        "sub sp, sp, #{registers}",
        ".cfi_def_cfa_offset {registers}",
        each_register!("str"),
        ".cfi_rel_offset x29, 8 * 29",
        ".cfi_rel_offset x30, 8 * 30",
        "add x16, sp, #{registers}",
        "str x16, [sp, #8 * 31]",
        "str xzr, [sp, #{forward_to}]",
        "add x29, sp, #8 * 29",
        "mov x0, x17",
        "mov x1, sp",
        "ldr x16, [x17]",
        "blr x16",
        each_register!("ldr"),
        "ldr x17, [sp, #{forward_to}]",
        "ldr x16, [sp, #8 * 31]",
        "mov sp, x16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "cbz x17, 2f",
        "br x17",
        "2:",
        "ret",
        ".cfi_endproc",
        registers = const size_of::<Registers>(),
        vectors = const offset_of!(Registers, vectors),
        forward_to = const offset_of!(Registers, forward_to),
    )
}

// Half of the vector registers hold arguments or are callee-saved, so a lighter way gains little.
pub(crate) use {
    enter as enter_with_integers, leave_keeping_all as leave_by_call,
    leave_keeping_all as leave_on_return,
};

pub(crate) fn leave_with_arguments(_count: usize) -> Trampoline {
    leave_keeping_all
}

pub(crate) fn leave_keeping_integers() -> Trampoline {
    leave_keeping_all
}

pub(crate) fn leave_keeping_narrow_vectors() -> Trampoline {
    leave_keeping_all
}

/// The address from which thread-local variables are found.
pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads that register.
    unsafe {
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags))
    };
    pointer
}

/// Loaded code calls this for a thread-local variable, through a descriptor. It is given two
/// words, and gives the second, which is the distance from the thread pointer.
///
/// # Safety
/// Only the loader's sequences may call it.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn find_thread_local() {
    naked_asm!("bti c", "ldr x0, [x0, #8]", "ret")
}

macro_rules! each_callee_saved {
    ($instruction:literal) => {
        concat!(
            ".set stackmap_at, 24\n",
            ".irp register, x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,d8,d9,d10,d11,d12,d13,d14,d15\n",
            $instruction,
            "\n.set stackmap_at, stackmap_at + 8\n.endr",
        )
    };
}

/// Calls managed code. Everything is restored from `x29`, so that it can also be resumed at the
/// block's return address with any other register changed.
///
/// # Safety
/// The block is valid until this returns, and `target` is sound to call with its arguments.
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn enter(block: *mut EntryBlock, target: usize) {
    naked_asm!(
        ".cfi_startproc",
        "bti c",
        "stp x29, x30, [sp, #-176]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 176",
        ".cfi_rel_offset x29, 0",
        ".cfi_rel_offset x30, 8",
        "str x0, [x29, #16]",
        each_callee_saved!("str \\register, [x29, #stackmap_at]\n.cfi_rel_offset \\register, stackmap_at"),
        "mov x9, x0",
        "mov x16, x1",
        "ldp x10, x11, [x9, #{stack_arguments}]",
        "add x10, x10, x11",
        "b 3f",
        "2:",
        "ldp x12, x13, [x10, #-16]!",
        "stp x12, x13, [sp, #-16]!",
        "3:",
        "subs x11, x11, #16",
        "b.hs 2b",
        "mov x10, sp",
        "stp x10, x29, [x9, #{sp}]",
        "adr x10, 4f",
        "str x10, [x9, #{return_address}]",
        ".irp n,0,1,2,3,4,5,6,7",
        "ldr x\\n, [x9, #8 * \\n]",
        "ldr q\\n, [x9, #{vectors} + 16 * \\n]",
        ".endr",
        "blr x16",
        "4:",
        "ldr x9, [x29, #16]",
        "str x0, [x9]",
        "str q0, [x9, #{vectors}]",
        each_callee_saved!("ldr \\register, [x29, #stackmap_at]"),
        "mov sp, x29",
        "ldp x29, x30, [sp], #176",
        ".cfi_def_cfa sp, 0",
        "ret",
        ".cfi_endproc",
        vectors = const offset_of!(EntryBlock, vectors),
        stack_arguments = const offset_of!(EntryBlock, stack_arguments),
        sp = const offset_of!(EntryBlock, sp),
        return_address = const offset_of!(EntryBlock, return_address),
    )
}

/// Assembly for a whole function that only goes on to `{target}`.
macro_rules! tail_call {
    () => {
        "bti c\nb {target}"
    };
}
pub(crate) use tail_call;
