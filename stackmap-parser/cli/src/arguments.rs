//! The command line.

use std::num::ParseIntError;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, ValueEnum};

use crate::target::Target;

/// Inspects and checks the LLVM stack maps in an object, executable, shared library or archive.
#[derive(Parser)]
#[command(name = "stackmap", version)]
#[command(
    after_help = "Exit status: 0 on success, 1 for a bad file or a finding, 2 for bad usage."
)]
pub enum Command {
    /// Print every record, with its function, address and values
    Dump(DumpOptions),
    /// Find what will break at run time, and say how to mend it
    Check(Source),
    /// Show where the section's bytes go, by function
    Stats(Source),
}

#[derive(Args)]
pub struct Source {
    /// An ELF, Mach-O, COFF or PE file or an archive, of up to 1 GiB; - is standard input
    pub file: PathBuf,
    /// Read FILE as the bare contents of a stack-map section
    #[arg(long, requires = "arch")]
    pub raw: bool,
    /// The target of a bare section, or the one to pick from a file that has several
    #[arg(long)]
    pub arch: Option<Target>,
}

#[derive(Args)]
pub struct DumpOptions {
    #[command(flatten)]
    pub source: Source,
    /// How to print
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Only this function, by symbol or demangled name (repeatable)
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// Only records with this ID, in decimal or as 0x... (repeatable)
    #[arg(long = "id", value_name = "ID", value_parser = parse_id)]
    pub ids: Vec<u64>,
    /// Show the code at each site
    #[arg(long, conflicts_with = "raw")]
    pub disassemble: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// What `llvm-readobj --stackmap` prints, for every table
    Llvm,
    /// For programs; versioned
    Json,
}

/// Parses the command line, or exits with status 2.
pub fn parse() -> Command {
    let command = Command::parse();
    if let Command::Dump(options) = &command
        && let Some(conflict) = options.conflict()
    {
        Command::command().error(ErrorKind::ArgumentConflict, conflict).exit();
    }
    command
}

fn parse_id(text: &str) -> Result<u64, ParseIntError> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    }
}

impl Command {
    pub fn source(&self) -> &Source {
        match self {
            Self::Dump(DumpOptions { source, .. }) | Self::Check(source) | Self::Stats(source) => {
                source
            }
        }
    }
}

impl Source {
    pub fn is_standard_input(&self) -> bool {
        self.file.as_os_str() == "-"
    }

    pub fn display_name(&self) -> String {
        if self.is_standard_input() {
            "standard input".to_owned()
        } else {
            self.file.display().to_string()
        }
    }
}

impl DumpOptions {
    pub fn has_filter(&self) -> bool {
        !self.functions.is_empty() || !self.ids.is_empty()
    }

    fn conflict(&self) -> Option<&'static str> {
        if self.disassemble && self.format != Format::Text {
            Some("--disassemble needs --format text")
        } else if self.has_filter() && self.format == Format::Llvm {
            Some("--format llvm prints whole tables, so it takes neither --function nor --id")
        } else {
            None
        }
    }
}
