//! Why a module or a site was refused.

use std::fmt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input does not parse, or LLVM's verifier rejects it.
    InvalidIr,
    /// The target, processor or pipeline cannot be used.
    InvalidOption,
    /// A site's ID, size, target or attributes are wrong.
    InvalidSite,
    /// A site has a value or result that LLVM cannot record faithfully.
    UnsupportedType,
    /// The collector would miss a reference.
    UntrackedReference,
    /// The runtime could not deoptimize or walk a frame.
    UnsupportedFrame,
    /// A documented size limit is exceeded.
    TooLarge,
    /// A rewrite would change what the program does.
    MeaningWouldChange,
    /// LLVM reported an error, or made an object that does not match the IR.
    CodeGeneration,
    /// The quick tier does not cover something in the module. LLVM may well compile it.
    NeedsLlvm,
}

/// A refusal. Its message names the function and site, the cause and the remedy.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    function: Option<String>,
    site: Option<u64>,
    message: String,
}

/// Returns an error of some kind, with a formatted cause and remedy.
macro_rules! refuse {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use refuse;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, function: None, site: None, message: message.into() }
    }

    pub(crate) fn in_function(self, name: String) -> Self {
        Self { function: Some(name), ..self }
    }

    pub(crate) fn at_site(self, site: Option<u64>) -> Self {
        Self { site, ..self }
    }

    pub(crate) fn followed_by(mut self, words: &str) -> Self {
        self.message += words;
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The function at fault, if there is one.
    pub fn function(&self) -> Option<&str> {
        self.function.as_deref()
    }

    /// The ID of the site at fault, if there is one.
    pub fn site(&self) -> Option<u64> {
        self.site
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.site, &self.function) {
            (Some(site), Some(function)) => write!(formatter, "site {site} in `{function}`: ")?,
            (Some(site), None) => write!(formatter, "site {site}: ")?,
            (None, Some(function)) => write!(formatter, "in `{function}`: ")?,
            (None, None) => {}
        }
        formatter.write_str(self.message.trim_end())
    }
}

impl std::error::Error for Error {}
