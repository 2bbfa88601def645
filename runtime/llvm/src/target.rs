//! The processors that code is compiled for.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, refuse};

/// An architecture, running 64-bit little-endian Linux. Either can be compiled for on any host.
///
/// It parses from an architecture name or a Linux triple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// x86-64.
    X86_64,
    /// AArch64, without SVE.
    Aarch64,
}

impl Target {
    /// The architecture that this program runs on.
    #[cfg(target_arch = "x86_64")]
    pub const HOST: Self = Self::X86_64;
    /// The architecture that this program runs on.
    #[cfg(target_arch = "aarch64")]
    pub const HOST: Self = Self::Aarch64;

    /// The target that a module's triple names, if it has a triple.
    pub fn of(module: &inkwell::module::Module<'_>) -> Result<Option<Self>> {
        let triple = module.get_triple();
        let triple = triple.as_str().to_string_lossy();
        (!triple.is_empty()).then(|| triple.parse()).transpose()
    }

    pub(crate) fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-unknown-linux-gnu",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
        }
    }

    pub(crate) fn baseline_cpu(self) -> &'static str {
        match self {
            Self::X86_64 => "x86-64",
            Self::Aarch64 => "generic",
        }
    }

    /// Features that override every processor's and every function's.
    pub(crate) fn forced_features(self) -> &'static str {
        match self {
            // Without `64bit`, LLVM aborts on a processor that it does not know. `egpr` is APX's
            // sixteen extra registers, which the runtime's trampolines do not save.
            Self::X86_64 => "+64bit,-egpr",
            // Records leave the scalable part of a frame out of their offsets. Outlined atomics
            // are in a static library, where the loader cannot find them.
            Self::Aarch64 => "-sve,-sme,-outline-atomics",
        }
    }

    /// The length of a direct call instruction.
    pub(crate) fn call_bytes(self) -> u32 {
        match self {
            Self::X86_64 => 5,
            Self::Aarch64 => 4,
        }
    }

    /// The length of the call that LLVM writes for a patchpoint's constant target.
    pub(crate) fn far_call_bytes(self) -> u32 {
        match self {
            Self::X86_64 => 13,
            Self::Aarch64 => 16,
        }
    }

    /// Reserved bytes come in multiples of this.
    pub(crate) fn instruction_alignment(self) -> u32 {
        match self {
            Self::X86_64 => 1,
            Self::Aarch64 => 4,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.triple())
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(triple: &str) -> Result<Self> {
        let mut parts = triple.split('-');
        let architecture = parts.next();
        let is_linux = !triple.contains('-') || parts.any(|part| part == "linux");
        let has_wide_pointers = !triple.ends_with("x32") && !triple.ends_with("ilp32");
        match architecture {
            Some("x86_64" | "amd64") if is_linux && has_wide_pointers => Ok(Self::X86_64),
            Some("aarch64" | "arm64") if is_linux && has_wide_pointers => Ok(Self::Aarch64),
            _ => refuse!(
                InvalidOption,
                "the target `{triple}` is not supported; use x86_64-linux-gnu or aarch64-linux-gnu"
            ),
        }
    }
}
