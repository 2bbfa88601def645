//! Why some bytes are not a stack map or a site table.

use core::fmt;

pub(crate) type Result<T> = core::result::Result<T, Error>;

/// A fault in the input, and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    cause: Cause,
    offset: usize,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input ends before something that it announces.
    Truncated,
    /// The input has a format version that this crate does not read.
    UnsupportedVersion,
    /// A field holds a value that the format does not allow.
    Corrupt,
    /// A record's locations do not have the layout of a statepoint.
    NotAStatepoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Cut(&'static str),
    CountTooLarge { items: &'static str, count: u32, bytes_left: usize },
    Version(u8),
    CompactVersion(u8),
    SiteTableVersion { found: u16, newest: u16 },
    RecordCount { in_header: u32, in_functions: u64 },
    PoolIndex { index: u32, pool_size: usize },
    BadField { field: &'static str, value: u64 },
    Malformed(&'static str),
    NotAStatepoint(&'static str),
}

impl Cause {
    #[cold]
    pub(crate) fn at(self, offset: usize) -> Error {
        Error { cause: self, offset }
    }
}

impl Error {
    /// The class of the fault.
    pub fn kind(&self) -> ErrorKind {
        match self.cause {
            Cause::Cut(_) | Cause::CountTooLarge { .. } => ErrorKind::Truncated,
            Cause::Version(_) | Cause::CompactVersion(_) | Cause::SiteTableVersion { .. } => {
                ErrorKind::UnsupportedVersion
            }
            Cause::RecordCount { .. }
            | Cause::PoolIndex { .. }
            | Cause::BadField { .. }
            | Cause::Malformed(_) => ErrorKind::Corrupt,
            Cause::NotAStatepoint(_) => ErrorKind::NotAStatepoint,
        }
    }

    /// The byte offset of the fault in the input. For [`ErrorKind::NotAStatepoint`] it is the
    /// record's [position](crate::Record::position).
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Restates the offset for an input that starts `distance` bytes earlier.
    pub(crate) fn shifted(self, distance: usize) -> Self {
        self.cause.at(self.offset + distance)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at byte {}: ", self.offset)?;
        match self.cause {
            Cause::Cut(item) => write!(f, "the data ends inside {item}"),
            Cause::CountTooLarge { items, count, bytes_left } => write!(
                f,
                "{count} {items} cannot fit in the {bytes_left} bytes left; the data is cut or corrupt"
            ),
            Cause::Version(version @ (1 | 2)) => write!(
                f,
                "stack map version {version} is obsolete; recompile with LLVM 5 or later, which writes version 3"
            ),
            Cause::Version(version) => {
                write!(f, "expected stack map version 3, found {version}")
            }
            Cause::CompactVersion(version) => {
                write!(
                    f,
                    "this release reads compact tables of version 1, not {version}; upgrade it"
                )
            }
            Cause::SiteTableVersion { found, newest } => write!(
                f,
                "site table version {found} is newer than version {newest}, which this release reads; upgrade it"
            ),
            Cause::RecordCount { in_header, in_functions } => write!(
                f,
                "the header counts {in_header} records, but the functions count {in_functions}"
            ),
            Cause::PoolIndex { index, pool_size } => {
                write!(f, "a location uses constant {index}, but the table has {pool_size}")
            }
            Cause::BadField { field, value } => write!(f, "{value} is not a valid {field}"),
            Cause::Malformed(fault) => f.write_str(fault),
            Cause::NotAStatepoint(fault) => write!(f, "the record is not a statepoint: {fault}"),
        }
    }
}

impl core::error::Error for Error {}
