//! Turns errors and panics into codes and messages.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use stackmap_llvm::ErrorKind;

use stackmap_llvm_error_kind::*;

/// What kind of thing went wrong. Later releases may add kinds.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_llvm_error_kind {
    STACKMAP_LLVM_OK = 0,
    /// An argument is null or out of range, or a struct has the wrong size.
    STACKMAP_LLVM_ERROR_BAD_ARGUMENT = 1,
    /// The program and this library do not share one LLVM.
    STACKMAP_LLVM_ERROR_OTHER_LLVM = 2,
    /// The input does not parse, or LLVM's verifier rejects it.
    STACKMAP_LLVM_ERROR_INVALID_IR = 3,
    /// The target, processor or pipeline cannot be used.
    STACKMAP_LLVM_ERROR_INVALID_OPTION = 4,
    /// A site's ID, size, target or attributes are wrong.
    STACKMAP_LLVM_ERROR_INVALID_SITE = 5,
    /// A site has a value or result that LLVM cannot record faithfully.
    STACKMAP_LLVM_ERROR_UNSUPPORTED_TYPE = 6,
    /// The collector would miss a reference.
    STACKMAP_LLVM_ERROR_UNTRACKED_REFERENCE = 7,
    /// The runtime could not deoptimize or walk a frame.
    STACKMAP_LLVM_ERROR_UNSUPPORTED_FRAME = 8,
    /// A documented size limit is exceeded.
    STACKMAP_LLVM_ERROR_TOO_LARGE = 9,
    /// LLVM reported an error, or made an object that does not match the IR.
    STACKMAP_LLVM_ERROR_CODE_GENERATION = 10,
    /// The quick tier does not cover something in the module. LLVM may well compile it.
    STACKMAP_LLVM_ERROR_NEEDS_LLVM = 11,
    /// One of the library's own checks failed. It has also written to standard error.
    STACKMAP_LLVM_ERROR_PANIC = 12,
}

fn kind_of(kind: ErrorKind) -> stackmap_llvm_error_kind {
    match kind {
        ErrorKind::InvalidIr => STACKMAP_LLVM_ERROR_INVALID_IR,
        ErrorKind::InvalidOption => STACKMAP_LLVM_ERROR_INVALID_OPTION,
        ErrorKind::InvalidSite => STACKMAP_LLVM_ERROR_INVALID_SITE,
        ErrorKind::UnsupportedType => STACKMAP_LLVM_ERROR_UNSUPPORTED_TYPE,
        ErrorKind::UntrackedReference => STACKMAP_LLVM_ERROR_UNTRACKED_REFERENCE,
        ErrorKind::UnsupportedFrame => STACKMAP_LLVM_ERROR_UNSUPPORTED_FRAME,
        ErrorKind::TooLarge => STACKMAP_LLVM_ERROR_TOO_LARGE,
        ErrorKind::NeedsLlvm => STACKMAP_LLVM_ERROR_NEEDS_LLVM,
        // Of the others, only a rewrite has one, and C has no rewrites.
        _ => STACKMAP_LLVM_ERROR_CODE_GENERATION,
    }
}

/// Rust's names in the compiler's messages, and C's.
const IN_C: [(&str, &str); 4] = [
    ("through `Mutator::call`", "through `stackmap_mutator_call`"),
    ("with `parse_bitcode`", "with `LLVMParseBitcodeInContext2`, and compile the module"),
    ("`state` or `frame`", "`state` or `frames`"),
    ("header; use `frame`", "header; use `frames`"),
];

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    kind: stackmap_llvm_error_kind,
    message: String,
}

impl Failure {
    pub(crate) fn new(kind: stackmap_llvm_error_kind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| payload.downcast_ref().copied());
        Self::new(STACKMAP_LLVM_ERROR_PANIC, message.unwrap_or("the library panicked"))
    }
}

pub(crate) fn bad_argument(message: impl fmt::Display) -> Failure {
    Failure::new(STACKMAP_LLVM_ERROR_BAD_ARGUMENT, message)
}

impl From<stackmap_llvm::Error> for Failure {
    fn from(error: stackmap_llvm::Error) -> Self {
        let message = IN_C.iter().fold(error.to_string(), |text, (rust, c)| text.replace(rust, c));
        Self { kind: kind_of(error.kind()), message }
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub(crate) fn entry(body: impl FnOnce() -> Result<()>) -> stackmap_llvm_error_kind {
    let outcome = catch_unwind(AssertUnwindSafe(body));
    let outcome = outcome.unwrap_or_else(|payload| Err(Failure::from_panic(&*payload)));
    let Err(Failure { kind, message }) = outcome else { return STACKMAP_LLVM_OK };
    let message = CString::new(message.replace('\0', "\u{fffd}")).expect("it has no zero left");
    // A thread that is exiting gets the kind alone.
    let _ = MESSAGE.try_with(|last| last.replace(message));
    kind
}

/// Explains this thread's last error from this library, in UTF-8. It is valid until the next, and
/// never null.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_llvm_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The `STACKMAP_LLVM_ABI_VERSION` of the library.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_llvm_abi_version() -> u32 {
    crate::version::STACKMAP_LLVM_ABI_VERSION
}
