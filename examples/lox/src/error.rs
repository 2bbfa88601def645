//! What ends a call early.

use std::cell::Cell;
use std::fmt;

use crate::names::Name;
use crate::value::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A trace stops after this many calls.
const LONGEST_TRACE: usize = 64;

/// The line and function of each call that an error has reached. The script has no name.
pub type Trace = Vec<(u32, Option<Name>)>;

thread_local! {
    /// The trace of the value that was last thrown to compiled code, or to a `catch`.
    pub static PARKED_TRACE: Cell<Trace> = const { Cell::new(Vec::new()) };
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// A runtime error. It is caught as a string.
    Message(String),
    /// The value is no root, so nothing may collect while the error lives.
    Thrown(Value),
    /// No program can catch it.
    Fatal(String),
    /// Not a failure: the program has asked to end.
    Exit(u8),
}

#[derive(Clone, Debug)]
pub struct Error(pub Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub cause: Cause,
    pub trace: Trace,
    /// It goes on from a `finally`, so the call that it is in is in the trace already.
    pub is_resumed: bool,
}

impl Error {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Cause::Message(message.to_string()).into()
    }

    pub fn thrown(value: Value, trace: Trace) -> Self {
        Self(Box::new(Details { cause: Cause::Thrown(value), trace, is_resumed: false }))
    }

    pub fn fatal(message: impl fmt::Display) -> Self {
        Cause::Fatal(message.to_string()).into()
    }

    pub fn from_output(error: std::io::Error) -> Self {
        match error.kind() {
            // Whoever was reading has had enough.
            std::io::ErrorKind::BrokenPipe => Cause::Exit(74).into(),
            _ => Self::new(format!("Could not write the output: {error}.")),
        }
    }

    pub fn exit_code(&self) -> Option<u8> {
        if let Cause::Exit(code) = self.0.cause { Some(code) } else { None }
    }

    pub fn wants_trace(&self) -> bool {
        self.0.trace.len() <= LONGEST_TRACE
    }

    /// Adds the next call outwards.
    #[cold]
    pub fn add_to_trace(&mut self, line: u32, function: Option<Name>) {
        if !std::mem::take(&mut self.0.is_resumed) && self.wants_trace() {
            self.0.trace.push((line, function));
        }
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(Box::new(Details { cause, trace: Trace::new(), is_resumed: false }))
    }
}

/// It leaves out a thrown value, which only the machine can print.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Cause::Message(message) | Cause::Fatal(message) = &self.0.cause {
            f.write_str(message)?;
        }
        self.0.trace.iter().enumerate().try_for_each(|(index, (line, function))| match function {
            _ if index == LONGEST_TRACE => write!(f, "\n..."),
            Some(name) => write!(f, "\n[line {line}] in {name}()"),
            None => write!(f, "\n[line {line}] in script"),
        })
    }
}

impl std::error::Error for Error {}

/// What comes out of compiled code or a fiber is a throw, or has one of ours as its source.
impl From<stackmap_runtime::Error> for Error {
    fn from(error: stackmap_runtime::Error) -> Self {
        if let Some(value) = error.thrown() {
            return Self::thrown(Value(value), PARKED_TRACE.take());
        }
        let ours = std::error::Error::source(&error).and_then(|source| source.downcast_ref());
        ours.cloned().unwrap_or_else(|| Self::fatal(&error))
    }
}

macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::error::Error::new(format_args!($($message)+)))
    };
}

pub(crate) use bail;
