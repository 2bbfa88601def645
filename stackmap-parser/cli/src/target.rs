//! An instruction set and its byte order, under the name that LLVM's triples use.

use std::fmt;

use clap::ValueEnum;
use stackmap_parser::Endian;
use stackmap_parser::file::{Architecture, ObjectFile};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "lower")]
pub enum Target {
    #[value(name = "x86_64", aliases = ["x86-64", "amd64"])]
    X86_64,
    #[value(alias = "arm64")]
    AArch64,
    #[value(name = "aarch64_be")]
    AArch64Be,
    #[value(alias = "ppc64")]
    PowerPc64,
    #[value(alias = "ppc64le")]
    PowerPc64Le,
    S390x,
    RiscV64,
    /// A file for any other machine: its registers have only numbers.
    #[value(skip)]
    Unknown,
}

impl Target {
    pub fn of(file: &ObjectFile<'_>) -> Self {
        match (file.architecture(), file.endian()) {
            (Some(Architecture::X86_64), _) => Self::X86_64,
            (Some(Architecture::AArch64), Endian::Little) => Self::AArch64,
            (Some(Architecture::AArch64), Endian::Big) => Self::AArch64Be,
            (Some(Architecture::PowerPc64), Endian::Big) => Self::PowerPc64,
            (Some(Architecture::PowerPc64), Endian::Little) => Self::PowerPc64Le,
            (Some(Architecture::S390x), _) => Self::S390x,
            (Some(Architecture::RiscV64), _) => Self::RiscV64,
            _ => Self::Unknown,
        }
    }

    pub fn endian(self) -> Endian {
        match self {
            Self::AArch64Be | Self::PowerPc64 | Self::S390x => Endian::Big,
            _ => Endian::Little,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().as_ref().map_or("unknown", |value| value.get_name()))
    }
}
