//! Turns errors and panics into codes, and a handler's code back into an error.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::error::Error;
use std::ffi::{CString, c_char};
use std::fmt;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use stackmap_runtime::ErrorKind;

use crate::boundary::{Mirror, mirror, text};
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
}

mirror! {
    stackmap_error_kind, ErrorKind,
    STACKMAP_ERROR_BAD_CODE => ErrorKind::BadCode,
    STACKMAP_ERROR_SYMBOL => ErrorKind::Symbol,
    STACKMAP_ERROR_BAD_SITE => ErrorKind::BadSite,
    STACKMAP_ERROR_BAD_CASE => ErrorKind::BadCase,
    STACKMAP_ERROR_DOES_NOT_FIT => ErrorKind::DoesNotFit,
    STACKMAP_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
    STACKMAP_ERROR_UNKNOWN_FRAME => ErrorKind::UnknownFrame,
    STACKMAP_ERROR_MAY_NOT_COLLECT => ErrorKind::MayNotCollect,
    STACKMAP_ERROR_INVALIDATED => ErrorKind::Invalidated,
    STACKMAP_ERROR_WRONG_STATE => ErrorKind::WrongState,
    STACKMAP_ERROR_HANDLER => ErrorKind::Handler,
    STACKMAP_ERROR_SYSTEM => ErrorKind::System,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;
type Cause = Box<dyn Error + Send + Sync>;

/// The runtime's errors are kept whole, because it acts on those that handlers pass on.
pub(crate) struct Failure {
    kind: stackmap_error_kind,
    cause: Cause,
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

    fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| payload.downcast_ref().copied());
        Self::new(STACKMAP_ERROR_PANIC, message.unwrap_or("the library panicked"))
    }
}

pub(crate) fn bad_argument(message: impl fmt::Display) -> Failure {
    Failure::new(STACKMAP_ERROR_BAD_ARGUMENT, message)
}

impl From<stackmap_runtime::Error> for Failure {
    fn from(error: stackmap_runtime::Error) -> Self {
        let own = error.source().and_then(|source| source.downcast_ref::<Own>());
        let kind = own.map_or_else(|| Mirror::from_rust(error.kind()), |own| own.0);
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

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static LAST: Cell<Option<Failure>> = const { Cell::new(None) };
    static COUNT: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).expect("it has no zero left")
}

/// Runs the body of an exported function.
#[inline]
pub(crate) fn entry(body: impl FnOnce() -> Result<()>) -> stackmap_error_kind {
    let run = AssertUnwindSafe(|| body().map_or_else(remember, |()| STACKMAP_OK));
    catch_unwind(run).unwrap_or_else(|payload| remember(Failure::from_panic(&*payload)))
}

/// The body of a function that frees.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    entry(|| {
        drop(handle);
        Ok(())
    });
}

#[cold]
fn remember(failure: Failure) -> stackmap_error_kind {
    let kind = failure.kind;
    COUNT.set(COUNT.get() + 1);
    // A thread that is exiting gets the kind alone.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(&failure.cause.to_string())));
    let _ = LAST.try_with(|last| last.set(Some(failure)));
    kind
}

/// Runs a callback. If it returns the kind of the last error that it met, that error goes on.
#[inline]
pub(crate) fn callback(run: impl FnOnce() -> MaybeUninit<stackmap_error_kind>) -> Result<()> {
    let before = COUNT.get();
    let code = Mirror::number(run());
    if code == STACKMAP_OK as u32 {
        return Ok(());
    }
    let last = LAST.try_with(Cell::take).ok().flatten();
    Err(last.filter(|last| COUNT.get() != before && last.kind as u32 == code).unwrap_or_else(
        || Failure::new(STACKMAP_ERROR_HANDLER, format_args!("a callback returned {code}")),
    ))
}

/// The `STACKMAP_ABI_VERSION` of the library.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_abi_version() -> u32 {
    crate::version::STACKMAP_ABI_VERSION
}

/// Explains this thread's last error, in UTF-8. It is valid until the next, and never null.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Makes an error of the kind `STACKMAP_ERROR_HANDLER`, for a callback to return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_fail(message: *const c_char) -> stackmap_error_kind {
    // SAFETY: the caller passes a string.
    entry(|| Err(Failure::new(STACKMAP_ERROR_HANDLER, unsafe { text(message, "message") }?)))
}
