//! Why a file cannot be read.

use core::fmt;

pub(super) type Result<T> = core::result::Result<T, Error>;

/// A fault in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cause);

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is empty, or in no format that this crate reads.
    NotAnObject,
    /// The input is LLVM bitcode or text IR, which has no stack maps until it is compiled.
    LlvmIr,
    /// The container is cut or corrupt.
    BadContainer,
    /// The stack maps or a site table are at fault.
    BadSection(crate::ErrorKind),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Empty,
    UnknownFormat,
    Collection,
    ThinArchive,
    Bitcode,
    TextIr,
    Container(object::Error),
    Overlapping,
    Section { name: &'static str, file_offset: u64, error: crate::Error },
}

impl Cause {
    /// Says what the user gave in place of an object file.
    pub(super) fn for_unknown_format(bytes: &[u8]) -> Self {
        const IR_LINES: [&[u8]; 5] =
            [b"; ModuleID", b"source_filename", b"target ", b"declare ", b"define "];
        let start = &bytes[..bytes.len().min(1 << 16)];
        let is_ir = |line: &[u8]| IR_LINES.iter().any(|keyword| line.starts_with(keyword));
        match bytes {
            [] => Self::Empty,
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            _ if !start.contains(&0) && start.split(|&byte| byte == b'\n').any(is_ir) => {
                Self::TextIr
            }
            _ => Self::UnknownFormat,
        }
    }
}

impl Error {
    /// The class of the fault.
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            Cause::Empty | Cause::UnknownFormat | Cause::Collection | Cause::ThinArchive => {
                ErrorKind::NotAnObject
            }
            Cause::Bitcode | Cause::TextIr => ErrorKind::LlvmIr,
            Cause::Container(_) | Cause::Overlapping => ErrorKind::BadContainer,
            Cause::Section { error, .. } => ErrorKind::BadSection(error.kind()),
        }
    }

    /// The byte offset of the fault in the file, where it is known.
    pub fn offset(&self) -> Option<u64> {
        match self.0 {
            Cause::Section { file_offset, error, .. } => Some(file_offset + error.offset() as u64),
            _ => None,
        }
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(cause)
    }
}

/// A function and not a `From`, which would put the `object` crate in the public API.
pub(super) fn container(error: object::Error) -> Error {
    Error(Cause::Container(error))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const COMPILE: &str = "which has no stack maps yet; compile it with `llc -filetype=obj`";
        match &self.0 {
            Cause::Empty => f.write_str("the file is empty"),
            Cause::UnknownFormat => f.write_str("not an ELF, Mach-O, COFF or PE file"),
            Cause::Collection => {
                f.write_str("an archive or universal binary, not a single object file")
            }
            Cause::ThinArchive => {
                f.write_str("a thin archive only lists its members; give their files instead")
            }
            Cause::Bitcode => write!(f, "this is LLVM bitcode, {COMPILE}"),
            Cause::TextIr => write!(f, "this is LLVM IR as text, {COMPILE}"),
            Cause::Container(error) => write!(f, "the file is cut or corrupt: {error}"),
            Cause::Overlapping => {
                f.write_str("the file is corrupt: its tables describe far more data than it holds")
            }
            Cause::Section { name, file_offset, error } => {
                write!(f, "section {name} (file offset {file_offset}), {error}")
            }
        }
    }
}

impl core::error::Error for Error {}
