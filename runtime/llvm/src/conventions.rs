//! LLVM's calling conventions, and where each can be used.

use std::fmt;

use stackmap_parser::sites::Convention;

use crate::Target;

pub(crate) const C: u32 = 0;
pub(crate) const FAST: u32 = 8;
pub(crate) const COLD: u32 = 9;
pub(crate) const GHC: u32 = 10;
pub(crate) const HIPE: u32 = 11;
pub(crate) const ANY_REG: u32 = 13;
pub(crate) const PRESERVE_MOST: u32 = 14;
pub(crate) const PRESERVE_ALL: u32 = 15;
const SWIFT: u32 = 16;
const CXX_FAST_TLS: u32 = 17;
const TAIL: u32 = 18;
pub(crate) const CFGUARD_CHECK: u32 = 19;
const SWIFT_TAIL: u32 = 20;
const PRESERVE_NONE: u32 = 21;
const SYSTEM_V: u32 = 78;
const WINDOWS: u32 = 79;
pub(crate) const X86_INTERRUPT: u32 = 83;
const AARCH64_VECTOR: u32 = 97;
const AARCH64_SVE: u32 = 98;
const SME_FROM_X0: u32 = 102;
const SME_FROM_X2: u32 = 103;
const GRAAL: u32 = 107;
const ARM64EC_X64: u32 = 108;
const ARM64EC_NATIVE: u32 = 109;
const SME_FROM_X1: u32 = 111;

/// Prints a convention as IR spells it.
pub(crate) struct Name(pub(crate) u32);

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keyword = match self.0 {
            C => "ccc",
            FAST => "fastcc",
            COLD => "coldcc",
            GHC => "ghccc",
            ANY_REG => "anyregcc",
            PRESERVE_MOST => "preserve_mostcc",
            PRESERVE_ALL => "preserve_allcc",
            SWIFT => "swiftcc",
            CXX_FAST_TLS => "cxx_fast_tlscc",
            TAIL => "tailcc",
            CFGUARD_CHECK => "cfguard_checkcc",
            SWIFT_TAIL => "swifttailcc",
            PRESERVE_NONE => "preserve_nonecc",
            64 => "x86_stdcallcc",
            65 => "x86_fastcallcc",
            70 => "x86_thiscallcc",
            77 => "intel_ocl_bicc",
            SYSTEM_V => "x86_64_sysvcc",
            WINDOWS => "win64cc",
            80 => "x86_vectorcallcc",
            X86_INTERRUPT => "x86_intrcc",
            92 => "x86_regcallcc",
            AARCH64_VECTOR => "aarch64_vector_pcs",
            AARCH64_SVE => "aarch64_sve_vector_pcs",
            GRAAL => "graalcc",
            number => return write!(formatter, "calling convention {number} (`cc {number}`)"),
        };
        write!(formatter, "calling convention {} (`{keyword}`)", self.0)
    }
}

/// Whether LLVM can compile a call. x86-64 takes a convention that it does not know for C's.
pub(crate) fn can_call(convention: u32, target: Target) -> bool {
    match (convention, target) {
        (X86_INTERRUPT, _) => false,
        (_, Target::X86_64) | (SME_FROM_X0 | SME_FROM_X2, _) => true,
        (SME_FROM_X1, _) => cfg!(not(feature = "llvm19")),
        (ARM64EC_X64, _) => false,
        _ => can_define(convention, target),
    }
}

/// Whether LLVM can compile a function.
pub(crate) fn can_define(convention: u32, target: Target) -> bool {
    match target {
        Target::X86_64 => true,
        Target::Aarch64 => matches!(
            convention,
            C | FAST | COLD | GHC | PRESERVE_MOST..=PRESERVE_NONE | WINDOWS
                | AARCH64_VECTOR | AARCH64_SVE | GRAAL..=ARM64EC_NATIVE
        ),
    }
}

/// Whether arguments, results and saved registers are all as in C.
pub(crate) fn is_like_c(convention: u32, target: Target) -> bool {
    matches!((convention, target), (C | FAST, _) | (SYSTEM_V, Target::X86_64))
}

/// How the runtime treats a site of this convention, if it can answer such a call.
pub(crate) fn at_site(convention: u32, target: Target) -> Option<Convention> {
    match convention {
        ANY_REG => Some(Convention::AnyReg),
        COLD | PRESERVE_MOST | PRESERVE_ALL => Some(Convention::Preserving),
        _ => is_like_c(convention, target).then_some(Convention::C),
    }
}

/// Whether a statepoint can make such a call to compiled code. The callee must give its result
/// where C's is, leave its arguments on the stack, and keep the frame and base pointers, from which
/// roots are found.
pub(crate) fn can_collect(convention: u32, target: Target) -> bool {
    match (convention, target) {
        (ANY_REG, _) => false,
        (SWIFT | WINDOWS, _) | (AARCH64_VECTOR, Target::Aarch64) => true,
        _ => at_site(convention, target).is_some(),
    }
}

/// Whether the second argument travels in the frame pointer, which a callee need not keep.
pub(crate) fn takes_frame_pointer(convention: u32, target: Target) -> bool {
    target == Target::X86_64 && matches!(convention, GHC | HIPE)
}

/// Whether the first argument is in another register than the result, on AArch64.
pub(crate) fn moves_first_argument(convention: u32) -> bool {
    matches!(convention, GHC | PRESERVE_NONE)
}
