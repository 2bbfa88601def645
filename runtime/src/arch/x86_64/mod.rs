//! x86-64's registers.

mod trampolines;

use std::arch::x86_64::__cpuid_count;
use std::arch::{asm, naked_asm};
use std::mem::offset_of;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) use trampolines::*;

pub(crate) const SP: u16 = 7;
pub(crate) const FP: u16 = 6;
pub(crate) const RETURN_ADDRESS: u16 = 16;
pub(crate) const GENERAL_COUNT: usize = 16;
pub(crate) const FIRST_VECTOR: u16 = 17;
pub(crate) const INTEGER_ARGUMENTS: &[u16] = &[5, 4, 1, 2, 8, 9];
pub(crate) const INTEGER_RESULT: u16 = 0;
/// A register that no C call has an argument in, once variable arguments are ruled out.
pub(crate) const SPARE_IN_C_CALLS: u16 = 0;
/// As bases, `r12` and `r13` make the longest instructions.
pub(crate) const COSTLIEST_REGISTERS: [u16; 2] = [12, 13];
/// The register that the floats of a case pass through.
pub(crate) const FLOAT_SCRATCH: u16 = FIRST_VECTOR + 15;
pub(crate) const MOST_EXTRA_BYTES_AN_OP: usize = 3;
pub(super) const NARROW_VECTOR_SLOT: u16 = 16;
pub(crate) const WIDEST_VECTOR: usize = 64;
/// How many registers a callee may save; see [`home_index`].
pub(crate) const HOME_COUNT: usize = GENERAL_COUNT;

/// SSE, AVX and the three parts of AVX-512. No x87 value is live at a site.
const COMPONENTS: u32 = 0xe6;
const XSAVE_BYTES: usize = 2688;
const XSAVE_HEADER: usize = 512;
const FIRST_XMM: usize = 160;

/// The offset in an `xsave` area of each component, or zero if the system has not enabled it.
static OFFSETS: LazyLock<[usize; 8]> = LazyLock::new(|| {
    let enabled = [(2, is_x86_feature_detected!("avx")), (6, has_avx512()), (7, has_avx512())];
    let mut offsets = [0; 8];
    for (component, _) in enabled.into_iter().filter(|&(_, enabled)| enabled) {
        #[allow(unused_unsafe)] // It is safe in later versions of Rust.
        // SAFETY: a processor with AVX has this leaf.
        let leaf = unsafe { __cpuid_count(0xd, component) };
        offsets[component as usize] = leaf.ebx as usize;
    }
    offsets
});

fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512f")
}

pub(crate) fn check_processor() -> Result<(), &'static str> {
    let mut shadow_stack = 0_usize;
    // SAFETY: it reads the shadow stack's pointer, and is a NOP if there is none.
    unsafe { asm!("rdsspq {}", inout(reg) shadow_stack, options(nomem, nostack)) };
    if shadow_stack != 0 {
        return Err("the process has a shadow stack, which forbids deoptimization; turn it off");
    }
    let fits = OFFSETS[7] + 1024 <= XSAVE_BYTES && OFFSETS[2] + 256 <= XSAVE_BYTES;
    if is_x86_feature_detected!("xsave") && fits {
        Ok(())
    } else {
        Err("the processor lacks the usual XSAVE")
    }
}

pub(super) fn vector_index(register: u16) -> Option<usize> {
    match register {
        17..33 => Some(usize::from(register) - 17),
        67..83 => Some(usize::from(register) - 51),
        _ => None,
    }
}

/// Numbers the registers that a stack walk can find in the frames that saved them.
pub(crate) fn home_index(register: u16) -> Option<usize> {
    super::is_general(register).then_some(register.into())
}

/// The registers of the managed frame that left, as they will be when it resumes.
#[repr(C)]
pub(crate) struct Registers {
    /// By DWARF number. `rsp` points at the return address.
    general: [u64; GENERAL_COUNT],
    /// An `xsave` area, or just the part of one that holds the first `xmm` registers.
    vectors: *mut u8,
    /// How many vector registers it has room for: 32 only if it is whole.
    vector_count: usize,
}

impl Registers {
    /// The stack pointer once the call has returned.
    #[inline]
    pub(crate) fn sp(&self) -> usize {
        self.general[usize::from(SP)] as usize + 8
    }

    /// # Safety
    /// `this` is valid.
    #[inline]
    pub(crate) unsafe fn return_address_slot(this: *mut Self) -> *mut usize {
        // SAFETY: the caller's promise.
        std::ptr::with_exposed_provenance_mut(unsafe { (*this).sp() } - 8)
    }

    /// Where the low 8 bytes of a general register, or 16 of `xmm0` to `xmm15`, are kept.
    ///
    /// # Safety
    /// `this` is valid.
    #[inline]
    pub(crate) unsafe fn home(this: *mut Self, register: u16) -> *mut u8 {
        // SAFETY: the area has room for every offset in `OFFSETS`, and others are checked here.
        unsafe {
            let Some(index) = vector_index(register) else {
                return (&raw mut (*this).general[usize::from(register)]).cast();
            };
            assert!(index < (*this).vector_count, "the trampoline saved the register");
            let (component, offset) = if index < 16 {
                (1, FIRST_XMM + 16 * index)
            } else {
                (7, OFFSETS[7] + 64 * (index - 16))
            };
            if (*this).vector_count == 32 {
                // Without its bit, `xrstor` would zero the component and lose what is written here.
                *(*this).vectors.add(XSAVE_HEADER) |= 1 << component;
            }
            (*this).vectors.add(offset)
        }
    }

    /// Copies a vector register's low bytes to `out`.
    ///
    /// # Safety
    /// `this` is valid.
    pub(crate) unsafe fn read_vector(this: *mut Self, register: u16, out: &mut [u8]) {
        let index = vector_index(register).expect("a vector register");
        // SAFETY: the processor ran code with a register this wide, so `xsave` stored its parts.
        unsafe {
            let low = Self::home(this, register);
            let whole = index >= 16 || out.len() <= 16;
            let (upper, top) = (OFFSETS[2] + 16 * index, OFFSETS[6] + 32 * index);
            assert!(whole || (*this).vector_count == 32, "the trampoline saved the register");
            for (at, byte) in out.iter_mut().enumerate() {
                *byte = match at {
                    _ if whole || at < 16 => *low.add(at),
                    16..32 => *(*this).vectors.add(upper + at - 16),
                    _ => *(*this).vectors.add(top + at - 32),
                };
            }
        }
    }

    /// Goes on to `target` as if the call had been made to it.
    ///
    /// # Safety
    /// These are the registers that a running trampoline saved.
    pub(crate) unsafe fn forward(&mut self, target: usize) {
        self.general[usize::from(SP)] -= 8;
        // SAFETY: that is the trampoline's copy of `rbp`, which it restores from here instead.
        unsafe { *Self::return_address_slot(self) = target };
    }

    /// Makes these the registers of an older frame, whose call returns to `address`.
    ///
    /// # Safety
    /// As [`Self::resume_at`].
    #[inline]
    pub(crate) unsafe fn move_to(&mut self, address: usize, sp: usize) {
        self.general[usize::from(SP)] = sp as u64 - 8;
        // SAFETY: the word belongs to a frame that is being dropped, or is a return address.
        unsafe { *Self::return_address_slot(self) = address };
    }

    /// Where the low 8 bytes of an argument register are, as an offset into this struct.
    pub(crate) fn offset_of_general(register: u16) -> usize {
        offset_of!(Self, general) + 8 * usize::from(register)
    }

    /// Resumes at `address` with the stack pointer `sp`, dropping the frames between.
    ///
    /// # Safety
    /// As `forward`, and `sp` is that of an older frame of this stack, which expects to be there.
    pub(crate) unsafe fn resume_at(&mut self, address: usize, sp: usize) {
        let drops_a_frame = sp != self.sp();
        // SAFETY: the caller's promise.
        unsafe {
            self.move_to(address, sp);
            // Two calls are being returned from. With one `ret`, every later one would mispredict.
            if drops_a_frame {
                self.forward(just_return as extern "C" fn() as usize);
            }
        }
    }
}

/// The target of a site that does nothing.
#[unsafe(naked)]
pub(crate) extern "C" fn just_return() {
    naked_asm!("ret")
}

/// Removes any signature from a saved return address.
#[inline]
pub(crate) fn strip(return_address: usize) -> usize {
    return_address
}

/// Signs a return address for the frame whose stack pointer on entry was `sp`.
pub(crate) fn sign(return_address: usize, _sp: usize) -> usize {
    return_address
}

/// Whether the last bytes could be a call. It cannot be known without decoding from the start.
pub(crate) fn ends_in_call(code: &[u8]) -> bool {
    let is_indirect = |len: usize| {
        code.len() >= len
            && matches!(code[code.len() - len..], [0xff, modrm, ..] if modrm >> 3 & 7 == 2)
    };
    matches!(code, [.., 0xe8, _, _, _, _]) || [2, 3, 4, 6, 7].into_iter().any(is_indirect)
}

/// Whether something can branch to the instruction after a stackmap without passing the stackmap.
pub(crate) fn shadow_may_be_entered(_function: &[u8], _shadow: Range<usize>) -> bool {
    // LLVM pads a shadow before the end of its block.
    false
}

/// Assembly for a whole function that only goes on to `{target}`.
macro_rules! tail_call {
    () => {
        "jmp {target}"
    };
}
pub(crate) use tail_call;

/// The address from which thread-local variables are found.
pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI keeps it in the first word that it points at.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// Loaded code calls this for a thread-local variable, as `__tls_get_addr`. It is given two words,
/// of which the second is the distance from the thread pointer.
///
/// # Safety
/// Only the loader's sequences may call it.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn find_thread_local() {
    std::arch::naked_asm!("mov rax, fs:0", "add rax, [rdi + 8]", "ret")
}
