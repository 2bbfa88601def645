//! What can go wrong.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The code, its stack maps or its unwind tables are malformed, or use something unsupported.
    BadCode,
    /// A symbol is missing, is defined twice, or is out of a relocation's range.
    Symbol,
    /// A site has no description, or one that disagrees with the code.
    BadSite,
    /// A case, a signature or an option asks for something that cannot be done.
    BadCase,
    /// The bytes are longer than the site.
    DoesNotFit,
    /// Code memory has run out.
    OutOfMemory,
    /// A frame cannot be walked, or its roots are unknown.
    UnknownFrame,
    /// The thread is at a site that may not collect.
    MayNotCollect,
    /// The code was invalidated or unloaded, or an assumption that it needs is dead.
    Invalidated,
    /// The operation is not allowed at this point, such as running code during a pause.
    WrongState,
    /// A handler or a lazy compilation failed. Its error is the [source](std::error::Error::source).
    Handler,
    /// A system call failed.
    System,
    /// A value was thrown and no landing pad caught it. See [`Error::thrown`].
    Thrown,
    /// A stack check failed, and nothing was thrown in its place.
    StackOverflow,
    /// The fiber that was suspended here is being dropped.
    Cancelled,
}

/// An error, with a message that names the thing, the cause and, where there is one, the remedy.
pub struct Error(Box<Details>);

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Error");
        fields.field("kind", &self.0.kind).field("message", &self.0.message);
        if let Some(source) = &self.0.source {
            fields.field("source", source);
        }
        if let Some(thrown) = self.thrown() {
            fields.field("thrown", &format_args!("{thrown:#x}"));
        }
        fields.finish()
    }
}

struct Details {
    kind: ErrorKind,
    message: String,
    source: Option<Cause>,
    thrown: Option<Arc<Thrown>>,
    /// It refuses a call, and has not passed through managed code.
    is_refusal: bool,
}

/// A reference in flight outside managed code. It is a root for as long as it lives.
#[derive(Debug)]
pub(crate) struct Thrown {
    pub(crate) reference: AtomicU64,
    /// The address of the runtime whose heap it is in.
    pub(crate) runtime: usize,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, source: None, thrown: None, is_refusal: false }))
    }

    /// An error of the VM's own, of the kind [`Handler`](ErrorKind::Handler), for a
    /// [fiber](crate::Fiber) to fail or be resumed with. One of the runtime's stays as it is.
    pub fn from_cause(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::from_handler(cause.into())
    }

    pub(crate) fn from_handler(source: Cause) -> Self {
        // An error that passes through nested calls stays one error.
        source.downcast::<Self>().map_or_else(
            |source| {
                let message = source.to_string();
                Self(Box::new(Details {
                    kind: ErrorKind::Handler,
                    message,
                    source: Some(source),
                    thrown: None,
                    is_refusal: false,
                }))
            },
            |ours| *ours,
        )
    }

    pub(crate) fn from_patcher(error: stackmap_patcher::Error) -> Self {
        use stackmap_patcher::Error as Patcher;
        let kind = match &error {
            Patcher::OverLimit { .. } | Patcher::OutOfReach => ErrorKind::OutOfMemory,
            Patcher::System(_, os) if os.kind() == std::io::ErrorKind::OutOfMemory => {
                ErrorKind::OutOfMemory
            }
            Patcher::System(..) => ErrorKind::System,
            Patcher::DoesNotFit { .. } => ErrorKind::DoesNotFit,
            Patcher::Unsuitable(_) => ErrorKind::BadCase,
        };
        Self::new(kind, error.to_string())
    }

    pub(crate) fn from_thrown(thrown: Arc<Thrown>) -> Self {
        let message = "a value was thrown and not caught".into();
        Self(Box::new(Details {
            kind: ErrorKind::Thrown,
            message,
            source: None,
            thrown: Some(thrown),
            is_refusal: false,
        }))
    }

    /// The reference that was thrown, at its current address: it is a root while the error lives.
    /// A handler throws it on by returning the error.
    pub fn thrown(&self) -> Option<u64> {
        Some(self.0.thrown.as_ref()?.reference.load(Ordering::Relaxed))
    }

    /// As [`Self::thrown`], if it is a reference of the runtime at this address.
    pub(crate) fn thrown_in(&self, runtime: usize) -> Option<u64> {
        self.thrown().filter(|_| self.0.thrown.as_ref().is_some_and(|it| it.runtime == runtime))
    }

    pub(crate) fn marked_as_refusal(mut self, is_refusal: bool) -> Self {
        self.0.is_refusal = is_refusal;
        self
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.0.is_refusal
    }

    /// Says which thing the message is about.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($message)+))
    };
}

macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

pub(crate) use {bail, error};

/// For a broken contract where there is no caller to return an error to.
pub(crate) fn fatal(message: impl fmt::Display) -> ! {
    eprintln!("stackmap: {message}");
    std::process::abort()
}
