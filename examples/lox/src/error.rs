//! What ends a run early.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// A trace stops after this many calls.
const LONGEST_TRACE: usize = 64;

#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    trace: Vec<String>,
    exit_code: Option<u8>,
}

impl Error {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), trace: Vec::new(), exit_code: None }))
    }

    /// Not a failure: the program has asked to end.
    pub fn exit(code: u8) -> Self {
        let mut error = Self::new("");
        error.0.exit_code = Some(code);
        error
    }

    pub fn from_output(error: std::io::Error) -> Self {
        match error.kind() {
            // Whoever was reading has had enough.
            std::io::ErrorKind::BrokenPipe => Self::exit(74),
            _ => Self::new(format!("Could not write the output: {error}.")),
        }
    }

    pub fn exit_code(&self) -> Option<u8> {
        self.0.exit_code
    }

    pub fn wants_trace(&self) -> bool {
        self.0.trace.len() <= LONGEST_TRACE
    }

    /// Adds the next call outwards. The script has no name.
    #[cold]
    pub fn add_to_trace(&mut self, line: u32, function: Option<&str>) {
        let entry = match function {
            _ if !self.wants_trace() => return,
            _ if self.0.trace.len() == LONGEST_TRACE => "...".to_owned(),
            Some(name) => format!("[line {line}] in {name}()"),
            None => format!("[line {line}] in script"),
        };
        self.0.trace.push(entry);
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0.trace.iter().try_for_each(|entry| write!(f, "\n{entry}"))
    }
}

impl std::error::Error for Error {}

/// A Lox error that a handler replied with comes back out of compiled code as the source.
impl From<stackmap_runtime::Error> for Error {
    fn from(error: stackmap_runtime::Error) -> Self {
        let ours = std::error::Error::source(&error).and_then(|source| source.downcast_ref());
        ours.cloned().unwrap_or_else(|| Self::new(&error))
    }
}

macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::error::Error::new(format_args!($($message)+)))
    };
}

pub(crate) use bail;
