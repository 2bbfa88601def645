//! The ways into and out of managed code. Each saves only what its callers may have live.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::{COMPONENTS, FIRST_XMM, Registers, XSAVE_BYTES, XSAVE_HEADER};
use crate::arch::{EntryBlock, Trampoline};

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
    ($vector_count:literal, [$($save:literal),*], [$($restore:literal),*], $($constants:tt)*) => {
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
            concat!("mov qword ptr [rsi + {vector_count}], ", $vector_count),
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
            vector_count = const offset_of!(Registers, vector_count),
            $($constants)*
        )
    };
}

/// The way out of a C call: of the vector registers, it keeps only the arguments' low 16 bytes.
///
/// # Safety
/// As any [`Trampoline`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave_by_call() {
    trampoline!(
        8,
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
/// As any [`Trampoline`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave_keeping_all() {
    trampoline!(
        32,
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

/// The way out of a C call that has nothing in a vector register. Stores are what a crossing costs, so
/// if `IS_SHORT`, it leaves out all that a callee may change but the first two arguments.
///
/// # Safety
/// As any [`Trampoline`].
#[unsafe(naked)]
unsafe extern "C" fn leave_with_integers<const IS_SHORT: bool>() {
    // The registers, then `xmm0` for a result, then a word for `Registers::forward`.
    const FRAME: usize = size_of::<Registers>() + 16 + 8;
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, {frame}",
        ".cfi_adjust_cfa_offset {frame}",
        ".if {is_short}",
        "mov [rsp + 3 * 8], rbx",
        "mov [rsp + 4 * 8], rsi",
        "mov [rsp + 5 * 8], rdi",
        "mov [rsp + 6 * 8], rbp",
        ".irp n,12,13,14,15",
        "mov [rsp + \\n * 8], r\\n",
        ".endr",
        ".else",
        each_general!("mov [rsp + stackmap_at], \\register"),
        ".endif",
        "lea rax, [rsp + {frame}]",
        "mov [rsp + 7 * 8], rax",
        "lea rax, [rsp + {xmm0} - {first_xmm}]",
        "mov [rsp + {vectors}], rax",
        "mov qword ptr [rsp + {vector_count}], 1",
        "mov rsi, rsp",
        "mov rdi, r11",
        "call [r11]",
        "movq xmm0, [rsp + {xmm0}]",
        "movhps xmm0, [rsp + {xmm0} + 8]",
        "lea r11, [rsp + {frame}]",
        // As a branch, so that the caller need not wait for the load.
        "cmp r11, [rsp + 7 * 8]",
        "jne 2f",
        // A plain return needs only its result, and the registers that may hold roots.
        "mov rax, [rsp]",
        "mov rbx, [rsp + 3 * 8]",
        "mov rbp, [rsp + 6 * 8]",
        ".irp n,12,13,14,15",
        "mov r\\n, [rsp + \\n * 8]",
        ".endr",
        "add rsp, {frame}",
        ".cfi_adjust_cfa_offset -{frame}",
        "ret",
        "2:",
        ".cfi_adjust_cfa_offset {frame}",
        each_general!("mov \\register, [rsp + stackmap_at]"),
        "mov rsp, [rsp + 7 * 8]",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        is_short = const IS_SHORT as u8,
        frame = const FRAME,
        xmm0 = const size_of::<Registers>(),
        first_xmm = const FIRST_XMM,
        vectors = const offset_of!(Registers, vectors),
        vector_count = const offset_of!(Registers, vector_count),
    )
}

/// The way out of a C call with this many integer arguments, and no live value that a callee may change.
pub(crate) fn leave_with_arguments(count: usize) -> Trampoline {
    if count <= 2 { leave_with_integers::<true> } else { leave_with_integers::<false> }
}

/// The way out for a site that has nothing in a vector register.
pub(crate) fn leave_keeping_integers() -> Trampoline {
    leave_with_integers::<false>
}

/// The way out for a site whose own values fit `xmm0` to `xmm15`. No convention keeps more than
/// those and their upper halves, so `xsave` is needed only while an upper half holds something.
pub(crate) fn leave_keeping_narrow_vectors() -> Trampoline {
    /// # Safety
    /// As any [`Trampoline`], and the processor has AVX.
    #[unsafe(naked)]
    unsafe extern "C" fn choose() {
        naked_asm!(
            // A site has no red zone of its own, and no flags are live at it.
            "vmovups [rsp - 32], ymm15",
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14",
            "vorps ymm15, ymm15, ymm\\n",
            ".endr",
            "vextractf128 xmm15, ymm15, 1",
            "vptest xmm15, xmm15",
            "vmovups ymm15, [rsp - 32]",
            "jnz {all}",
            "vzeroupper",
            "jmp {low_halves}",
            all = sym leave_keeping_all,
            low_halves = sym leave_keeping_low_halves,
        )
    }
    if is_x86_feature_detected!("avx") { choose } else { leave_keeping_all }
}

/// # Safety
/// As any [`Trampoline`], and the processor has AVX, with every upper half zero.
#[unsafe(naked)]
unsafe extern "C" fn leave_keeping_low_halves() {
    trampoline!(
        16,
        [
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
            "movaps [rsp + {xmm} + 16 * \\n], xmm\\n",
            ".endr"
        ],
        [
            "vzeroupper",
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
            "movaps xmm\\n, [rsp + {xmm} + 16 * \\n]",
            ".endr"
        ],
        area = const FIRST_XMM + 16 * 16,
        xmm = const FIRST_XMM,
    )
}

/// The way out for a frame that was returned to. It looks as if its call had not returned yet.
///
/// # Safety
/// As any [`Trampoline`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave_on_return() {
    naked_asm!("sub rsp, 8", "jmp {}", sym leave_by_call)
}

macro_rules! way_in {
    ([$($before:literal),*], [$($after:literal),*], $($constants:tt)*) => {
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
            $($before,)*
            "mov [rbx + {sp}], rsp",
            "mov [rbx + {fp}], rbp",
            "lea rax, [rip + 4f]",
            "mov [rbx + {return_address}], rax",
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
            $($after,)*
            "lea rsp, [rbp - 40]",
            ".irp register, r15,r14,r13,r12,rbx,rbp",
            "pop \\register",
            ".endr",
            ".cfi_def_cfa rsp, 8",
            "ret",
            ".cfi_endproc",
            sp = const offset_of!(EntryBlock, sp),
            fp = const offset_of!(EntryBlock, fp),
            return_address = const offset_of!(EntryBlock, return_address),
            $($constants)*
        )
    };
}

/// Calls managed code. Everything is restored from `rbp`, so that it can also be resumed at the
/// block's return address with any other register changed.
///
/// # Safety
/// The block is valid until this returns, and `target` is sound to call with its arguments.
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn enter(block: *mut EntryBlock, target: usize) {
    way_in!(
        [
            "mov rcx, [rbx + {stack_bytes}]",
            "mov rsi, [rbx + {stack_arguments}]",
            "jmp 3f",
            "2:",
            "push qword ptr [rsi + rcx]",
            "3:",
            "sub rcx, 8",
            "jae 2b",
            ".irp n,0,1,2,3,4,5,6,7",
            "movups xmm\\n, [rbx + {vectors} + 16 * \\n]",
            ".endr"
        ],
        ["movups [rdi + {vectors}], xmm0"],
        vectors = const offset_of!(EntryBlock, vectors),
        stack_arguments = const offset_of!(EntryBlock, stack_arguments),
        stack_bytes = const offset_of!(EntryBlock, stack_bytes),
    )
}

/// As [`enter`], for a call whose arguments and result are all in general registers.
///
/// # Safety
/// As [`enter`].
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn enter_with_integers(block: *mut EntryBlock, target: usize) {
    way_in!([], [],)
}
