//! Errors, and their kinds in C.

use std::any::Any;
use std::error::Error;
use std::fmt;

use stackmap_runtime::ErrorKind;

use crate::wording::in_terms_of_c;
use stackmap_error_kind::*;

/// What kind of thing went wrong. Later releases may add kinds.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum stackmap_error_kind {
    STACKMAP_OK = 0,
    /// An argument is null or out of range, or a struct has the wrong size.
    STACKMAP_ERROR_BAD_ARGUMENT = 1,
    /// The code, its stack maps or its unwind tables are malformed or unsupported.
    STACKMAP_ERROR_BAD_CODE = 2,
    /// A symbol is missing, is defined twice, or is out of a relocation's range.
    STACKMAP_ERROR_SYMBOL = 3,
    /// A site has no description, or one that disagrees with the code.
    STACKMAP_ERROR_BAD_SITE = 4,
    /// A case or signature asks for something that the site cannot do.
    STACKMAP_ERROR_BAD_CASE = 5,
    /// The bytes are longer than the site.
    STACKMAP_ERROR_DOES_NOT_FIT = 6,
    /// Code memory has run out.
    STACKMAP_ERROR_OUT_OF_MEMORY = 7,
    /// A frame cannot be walked, or its roots are unknown.
    STACKMAP_ERROR_UNKNOWN_FRAME = 8,
    /// The thread is at a site that may not collect.
    STACKMAP_ERROR_MAY_NOT_COLLECT = 9,
    /// The code was invalidated or unloaded, or an assumption that it needs is dead.
    STACKMAP_ERROR_INVALIDATED = 10,
    /// The operation is not allowed at this point.
    STACKMAP_ERROR_WRONG_STATE = 11,
    /// A callback failed.
    STACKMAP_ERROR_HANDLER = 12,
    /// A system call failed.
    STACKMAP_ERROR_SYSTEM = 13,
    /// One of the library's own checks failed. It has also written to standard error.
    STACKMAP_ERROR_PANIC = 14,
    /// A value was thrown and no landing pad caught it. See `stackmap_catch`.
    STACKMAP_ERROR_THROWN = 15,
    /// A stack check failed, and nothing was thrown in its place.
    STACKMAP_ERROR_STACK_OVERFLOW = 16,
    /// The fiber that was suspended here is being freed.
    STACKMAP_ERROR_CANCELLED = 17,
}

fn kind_of(kind: ErrorKind) -> stackmap_error_kind {
    match kind {
        ErrorKind::BadCode => STACKMAP_ERROR_BAD_CODE,
        ErrorKind::Symbol => STACKMAP_ERROR_SYMBOL,
        ErrorKind::BadSite => STACKMAP_ERROR_BAD_SITE,
        ErrorKind::BadCase => STACKMAP_ERROR_BAD_CASE,
        ErrorKind::DoesNotFit => STACKMAP_ERROR_DOES_NOT_FIT,
        ErrorKind::OutOfMemory => STACKMAP_ERROR_OUT_OF_MEMORY,
        ErrorKind::UnknownFrame => STACKMAP_ERROR_UNKNOWN_FRAME,
        ErrorKind::MayNotCollect => STACKMAP_ERROR_MAY_NOT_COLLECT,
        ErrorKind::Invalidated => STACKMAP_ERROR_INVALIDATED,
        ErrorKind::WrongState => STACKMAP_ERROR_WRONG_STATE,
        ErrorKind::Handler => STACKMAP_ERROR_HANDLER,
        ErrorKind::System => STACKMAP_ERROR_SYSTEM,
        ErrorKind::Thrown => STACKMAP_ERROR_THROWN,
        ErrorKind::StackOverflow => STACKMAP_ERROR_STACK_OVERFLOW,
        ErrorKind::Cancelled => STACKMAP_ERROR_CANCELLED,
        _ => unreachable!("each kind has a C name"),
    }
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;
type Cause = Box<dyn Error + Send + Sync>;

/// The runtime's errors are kept whole, because it acts on those that handlers pass on.
pub(crate) struct Failure {
    pub(crate) kind: stackmap_error_kind,
    pub(crate) cause: Cause,
}

/// An error of this crate's, which keeps its kind on the way through managed code.
#[derive(Debug)]
struct Own(stackmap_error_kind, String);

impl fmt::Display for Own {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl Error for Own {}

impl Failure {
    #[cold]
    pub(crate) fn new(kind: stackmap_error_kind, message: impl fmt::Display) -> Self {
        Self { kind, cause: Box::new(Own(kind, message.to_string())) }
    }

    /// As the runtime's own error, for a place that takes only those.
    pub(crate) fn into_error(self) -> stackmap_runtime::Error {
        stackmap_runtime::Error::from_cause(self.cause)
    }

    pub(crate) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| payload.downcast_ref().copied());
        Self::new(STACKMAP_ERROR_PANIC, message.unwrap_or("the library panicked"))
    }
}

pub(crate) fn bad_argument(message: impl fmt::Display) -> Failure {
    Failure::new(STACKMAP_ERROR_BAD_ARGUMENT, message)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = self.cause.to_string();
        // One with a source came from a handler, and so is the VM's own text.
        let runtime_error = self.cause.downcast_ref::<stackmap_runtime::Error>();
        let is_the_runtimes = runtime_error.is_some_and(|error| error.source().is_none());
        f.write_str(&if is_the_runtimes { in_terms_of_c(message) } else { message })
    }
}

impl From<stackmap_runtime::Error> for Failure {
    fn from(error: stackmap_runtime::Error) -> Self {
        let own = error.source().and_then(|source| source.downcast_ref::<Own>());
        let kind = own.map_or_else(|| kind_of(error.kind()), |own| own.0);
        Self { kind, cause: error.into() }
    }
}

impl From<stackmap_parser::Error> for Failure {
    fn from(error: stackmap_parser::Error) -> Self {
        Self::new(STACKMAP_ERROR_BAD_CODE, error)
    }
}

impl From<Failure> for Cause {
    fn from(failure: Failure) -> Self {
        failure.cause
    }
}
