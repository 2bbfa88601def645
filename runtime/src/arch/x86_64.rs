use std::arch::x86_64::__cpuid_count;
use std::arch::{asm, naked_asm};
use std::mem::offset_of;
use std::ops::Range;
use std::sync::LazyLock;

use super::EntryBlock;

pub(crate) const SP: u16 = 7;
pub(crate) const FP: u16 = 6;
pub(crate) const RETURN_ADDRESS: u16 = 16;
pub(crate) const GENERAL_COUNT: usize = 16;
pub(crate) const FIRST_VECTOR: u16 = 17;
pub(crate) const INTEGER_ARGUMENTS: &[u16] = &[5, 4, 1, 2, 8, 9];
pub(crate) const INTEGER_RESULT: u16 = 0;
/// A register that no C call has an argument in, once variable arguments are ruled out.
pub(crate) const SPARE_IN_C_CALLS: u16 = 0;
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
    /// An `xsave` area, or just its `xmm0` to `xmm7` after [`leave_by_call`].
    vectors: *mut u8,
    is_xsave: u64,
}

impl Registers {
    /// The stack pointer once the call has returned.
    pub(crate) fn sp(&self) -> usize {
        self.general[usize::from(SP)] as usize + 8
    }

    /// # Safety
    /// `this` is valid.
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
            assert!(index < 8 || (*this).is_xsave != 0, "the trampoline saved the register");
            let (component, offset) = if index < 16 {
                (1, FIRST_XMM + 16 * index)
            } else {
                (7, OFFSETS[7] + 64 * (index - 16))
            };
            if (*this).is_xsave != 0 {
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
            assert!(whole || (*this).is_xsave != 0, "the trampoline saved the register");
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

    /// Resumes at `address` with the stack pointer `sp`, dropping the frames between.
    ///
    /// # Safety
    /// As `forward`, and `sp` is that of an older frame of this stack, which expects to be there.
    pub(crate) unsafe fn resume_at(&mut self, address: usize, sp: usize) {
        let drops_a_frame = sp != self.sp();
        self.general[usize::from(SP)] = sp as u64 - 8;
        // SAFETY: both words belong to a frame that is being dropped, or are a return address.
        unsafe {
            *Self::return_address_slot(self) = address;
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

macro_rules! each_general {
    ($instruction:literal) => {
        concat!(
            ".set stackmap_at, 0\n",
            ".irp register, rax,rdx,rcx,rbx,rsi,rdi,rbp,rsp,r8,r9,r10,r11,r12,r13,r14,r15\n",
            ".ifnc \\register,rsp\n",
            $instruction,
            "\n.endif\n",
            ".set stackmap_at, stackmap_at + 8\n.endr",
        )
    };
}

macro_rules! trampoline {
    ($is_xsave:literal, [$($save:literal),*], [$($restore:literal),*], $($constants:tt)*) => {
        naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "sub rsp, {registers}",
            ".cfi_adjust_cfa_offset {registers}",
            each_general!("mov [rsp + stackmap_at], \\register"),
            "lea rbp, [rsp + {registers}]",
            ".cfi_def_cfa rbp, 16",
            "mov rsi, rsp",
            "lea rax, [rbp + 8]",
            "mov [rsi + 7 * 8], rax",
            "sub rsp, {area}",
            "and rsp, -64",
            "mov [rsi + {vectors}], rsp",
            concat!("mov qword ptr [rsi + {is_xsave}], ", $is_xsave),
            $($save,)*
            "mov rdi, r11",
            "call [r11]",
            $($restore,)*
            "lea rsp, [rbp - {registers}]",
            ".cfi_def_cfa rsp, {registers} + 16",
            each_general!("mov \\register, [rsp + stackmap_at]"),
            "mov rsp, [rsp + 7 * 8]",
            ".cfi_def_cfa rsp, 8",
            ".cfi_restore rbp",
            "ret",
            ".cfi_endproc",
            registers = const size_of::<Registers>(),
            vectors = const offset_of!(Registers, vectors),
            is_xsave = const offset_of!(Registers, is_xsave),
            $($constants)*
        )
    };
}

/// The way out of a C call: of the vector registers, it keeps only the arguments' low 16 bytes.
///
/// # Safety
/// As any [`Trampoline`](super::Trampoline).
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave_by_call() {
    trampoline!(
        0,
        [".irp n,0,1,2,3,4,5,6,7", "movaps [rsp + {xmm} + 16 * \\n], xmm\\n", ".endr"],
        [".irp n,0,1,2,3,4,5,6,7", "movaps xmm\\n, [rsp + {xmm} + 16 * \\n]", ".endr"],
        area = const FIRST_XMM + 8 * 16,
        xmm = const FIRST_XMM,
    )
}

/// The way out that keeps every register. Unlike plain moves, `xrstor` leaves unused upper halves
/// marked as unused, so later SSE code runs at full speed.
///
/// # Safety
/// As any [`Trampoline`](super::Trampoline).
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave_keeping_all() {
    trampoline!(
        1,
        [
            "xor edx, edx",
            ".irp n,0,1,2,3,4,5,6,7",
            "mov [rsp + {header} + 8 * \\n], rdx",
            ".endr",
            "mov eax, {components}",
            "xsave64 [rsp]"
        ],
        ["xor edx, edx", "mov eax, {components}", "xrstor64 [rsp]"],
        area = const XSAVE_BYTES,
        header = const XSAVE_HEADER,
        components = const COMPONENTS,
    )
}

/// The way out for a frame that was returned to. It looks as if its call had not returned yet.
///
/// # Safety
/// As any [`Trampoline`](super::Trampoline).
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave_on_return() {
    naked_asm!("sub rsp, 8", "jmp {}", sym leave_by_call)
}

/// Calls managed code. Everything is restored from `rbp`, so that it can also be resumed at the
/// block's return address with any other register changed.
///
/// # Safety
/// The block is valid until this returns, and `target` is sound to call with its arguments.
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn enter(block: *mut EntryBlock, target: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        ".set stackmap_at, -24",
        ".irp register, rbx,r12,r13,r14,r15",
        "push \\register",
        ".cfi_offset \\register, stackmap_at",
        ".set stackmap_at, stackmap_at - 8",
        ".endr",
        "push rdi",
        "mov rbx, rdi",
        "mov r11, rsi",
        "mov rcx, [rbx + {stack_bytes}]",
        "mov rsi, [rbx + {stack_arguments}]",
        "jmp 3f",
        "2:",
        "push qword ptr [rsi + rcx]",
        "3:",
        "sub rcx, 8",
        "jae 2b",
        "mov [rbx + {sp}], rsp",
        "mov [rbx + {fp}], rbp",
        "lea rax, [rip + 4f]",
        "mov [rbx + {return_address}], rax",
        ".irp n,0,1,2,3,4,5,6,7",
        "movups xmm\\n, [rbx + {vectors} + 16 * \\n]",
        ".endr",
        ".set stackmap_at, 0",
        ".irp register, rdi,rsi,rdx,rcx,r8,r9",
        "mov \\register, [rbx + stackmap_at]",
        ".set stackmap_at, stackmap_at + 8",
        ".endr",
        // A function with variable arguments takes this as a bound on the vector registers used.
        "mov eax, 8",
        "call r11",
        "4:",
        "mov rdi, [rbp - 48]",
        "mov [rdi], rax",
        "movups [rdi + {vectors}], xmm0",
        "lea rsp, [rbp - 40]",
        ".irp register, r15,r14,r13,r12,rbx,rbp",
        "pop \\register",
        ".endr",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        vectors = const offset_of!(EntryBlock, vectors),
        stack_arguments = const offset_of!(EntryBlock, stack_arguments),
        stack_bytes = const offset_of!(EntryBlock, stack_bytes),
        sp = const offset_of!(EntryBlock, sp),
        fp = const offset_of!(EntryBlock, fp),
        return_address = const offset_of!(EntryBlock, return_address),
    )
}

/// Assembly for a whole function that only goes on to `{target}`.
macro_rules! tail_call {
    () => {
        "jmp {target}"
    };
}
pub(crate) use tail_call;
