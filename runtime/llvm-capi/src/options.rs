//! What a compiler is set up to do.

use std::ffi::{c_char, c_uint};
use std::mem::MaybeUninit;

use stackmap_llvm::{Level, Options, Target};

use crate::boundary::{Mirror, mirror, text};
use crate::error::Result;

/// How hard LLVM works. The numbers are not the levels', so that zero can be the default.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_llvm_level {
    STACKMAP_LLVM_LEVEL_DEFAULT = 0,
    STACKMAP_LLVM_O0 = 10,
    STACKMAP_LLVM_O1 = 11,
    STACKMAP_LLVM_O2 = 12,
    STACKMAP_LLVM_O3 = 13,
}

mirror! {
    stackmap_llvm_level, Option<Level>,
    STACKMAP_LLVM_LEVEL_DEFAULT => None,
    STACKMAP_LLVM_O0 => Some(Level::O0),
    STACKMAP_LLVM_O1 => Some(Level::O1),
    STACKMAP_LLVM_O2 => Some(Level::O2),
    STACKMAP_LLVM_O3 => Some(Level::O3),
}

/// What makes the machine code.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum stackmap_llvm_tier {
    STACKMAP_LLVM_TIER_LLVM = 0,
    /// The quick tier, which takes a small part of LLVM's time and makes slower code. LLVM compiles
    /// the modules that it does not cover.
    STACKMAP_LLVM_TIER_QUICK = 1,
    /// The quick tier alone. What it does not cover is `STACKMAP_LLVM_ERROR_NEEDS_LLVM`.
    STACKMAP_LLVM_TIER_QUICK_ONLY = 2,
}

mirror! {
    stackmap_llvm_tier, stackmap_llvm_tier,
    STACKMAP_LLVM_TIER_LLVM => Self::STACKMAP_LLVM_TIER_LLVM,
    STACKMAP_LLVM_TIER_QUICK => Self::STACKMAP_LLVM_TIER_QUICK,
    STACKMAP_LLVM_TIER_QUICK_ONLY => Self::STACKMAP_LLVM_TIER_QUICK_ONLY,
}

/// The settings of a compiler.
#[repr(C)]
pub struct stackmap_llvm_options {
    size: usize,
    /// Set it to `LLVMGetVersion`, by which the library makes sure that it shares your LLVM. If it
    /// is null, the compiler takes only text.
    pub(crate) host_llvm:
        Option<unsafe extern "C" fn(major: *mut c_uint, minor: *mut c_uint, patch: *mut c_uint)>,
    /// `x86_64`, `aarch64` or a Linux triple. Null is this machine's architecture.
    target: *const c_char,
    /// A processor that LLVM knows, or `native`. Null is any of the architecture.
    cpu: *const c_char,
    /// Replaces the optimiser's passes, in the syntax of `opt -passes`. Null is those of `level`.
    pipeline: *const c_char,
    /// O2 by default.
    level: MaybeUninit<stackmap_llvm_level>,
    /// The code generator's own level. By default it is `level`.
    codegen_level: MaybeUninit<stackmap_llvm_level>,
    tier: MaybeUninit<stackmap_llvm_tier>,
    /// Add a poll on entry and on each loop's back edge, in functions that have the collector.
    polls: bool,
    /// Check the stack's depth on entry to each function that has the collector and makes calls.
    stack_checks: bool,
    /// Free the frame-pointer register.
    omit_frame_pointers: bool,
    /// Let references stay in callee-saved registers across calls.
    roots_in_registers: bool,
    /// Refuse a module in which anything derived from a reference could go stale.
    verify_roots: bool,
    /// Write a compact table in place of LLVM's stack maps. It is far smaller, but only this
    /// project's runtime and tools know it.
    compact: bool,
}

impl stackmap_llvm_options {
    pub(crate) fn tier(&self) -> Result<stackmap_llvm_tier> {
        Mirror::to_rust(self.tier, "tier")
    }

    /// # Safety
    /// Each string is null or a C string.
    pub(crate) unsafe fn to_rust(&self) -> Result<Options> {
        // SAFETY: the caller's promise.
        let optional = |it: *const c_char, name| (!it.is_null()).then(|| unsafe { text(it, name) });
        let target = match optional(self.target, "target") {
            Some(name) => name?.parse()?,
            None => Target::HOST,
        };
        let mut options = Options::new(target)
            .quick(self.tier()? != stackmap_llvm_tier::STACKMAP_LLVM_TIER_LLVM)
            .polls(self.polls)
            .stack_checks(self.stack_checks)
            .omit_frame_pointers(self.omit_frame_pointers)
            .roots_in_registers(self.roots_in_registers)
            .verify_roots(self.verify_roots)
            .compact(self.compact);
        if let Some(cpu) = optional(self.cpu, "cpu") {
            options = options.cpu(cpu?);
        }
        if let Some(passes) = optional(self.pipeline, "pipeline") {
            options = options.pipeline(passes?);
        }
        if let Some(level) = Mirror::to_rust(self.level, "level")? {
            options = options.level(level);
        }
        if let Some(level) = Mirror::to_rust(self.codegen_level, "codegen_level")? {
            options = options.codegen_level(level);
        }
        Ok(options)
    }
}
