use std::fmt;

/// Why code could not be allocated or written. The site, if there is one, is unchanged.
#[derive(Debug)]
pub enum Error {
    /// The limit given to the [`CodeSpace`](crate::CodeSpace) would be passed.
    OverLimit {
        /// The size of the allocation.
        wanted: usize,
        /// The limit.
        limit: usize,
    },
    /// No free addresses are close enough.
    OutOfReach,
    /// The code is longer than the room for it.
    DoesNotFit {
        /// The bytes that are needed.
        needed: usize,
        /// The bytes that there are.
        available: usize,
    },
    /// The program asks for something that the site cannot do.
    Unsuitable(String),
    /// The named system call failed.
    System(&'static str, std::io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OverLimit { wanted, limit } => {
                write!(f, "{wanted} more bytes would pass the code memory limit of {limit} bytes")
            }
            Self::OutOfReach => f.write_str("no free memory is within branch range"),
            Self::DoesNotFit { needed, available } => {
                write!(f, "the code needs {needed} bytes but there is room for {available}")
            }
            Self::Unsuitable(reason) => f.write_str(reason),
            Self::System(call, error) => write!(f, "{call} failed: {error}"),
        }
    }
}

impl std::error::Error for Error {}
