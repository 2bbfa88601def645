//! Turns errors and panics into codes, and a callback's code back into an error.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::boundary::{required, text};
use crate::error::stackmap_error_kind::{
    STACKMAP_ERROR_HANDLER, STACKMAP_ERROR_WRONG_STATE, STACKMAP_OK,
};
use crate::error::{Failure, Result, stackmap_error_kind};

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static LAST: Cell<LastError> = const { Cell::new(None) };
    /// Those of the stacks that wait for the running fiber.
    static SET_ASIDE: RefCell<Vec<LastError>> = const { RefCell::new(Vec::new()) };
}

/// With its number among `FAILURES`.
pub(crate) type LastError = Option<(u64, Failure)>;

/// Each fiber has a last error of its own, since it may hold an exception. These two are out of line,
/// because a fiber may move to another thread between them.
#[inline(never)]
pub(crate) fn switch_to_fiber(its_last: LastError) {
    let outer = LAST.try_with(|last| last.replace(its_last)).ok().flatten();
    let _ = SET_ASIDE.try_with(|set_aside| set_aside.borrow_mut().push(outer));
}

/// `None` if the thread is on no fiber.
#[inline(never)]
pub(crate) fn switch_from_fiber() -> Option<LastError> {
    let outer = SET_ASIDE.try_with(|set_aside| set_aside.borrow_mut().pop()).ok()??;
    Some(LAST.try_with(|last| last.replace(outer)).ok().flatten())
}

/// Of all threads, so that a callback that succeeds touches no thread-local variable.
static FAILURES: AtomicU64 = AtomicU64::new(0);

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
#[inline(never)]
fn remember(failure: Failure) -> stackmap_error_kind {
    let kind = failure.kind;
    let number = FAILURES.fetch_add(1, Relaxed);
    // A thread that is exiting gets the kind alone.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(&failure.to_string())));
    let _ = LAST.try_with(|last| last.set(Some((number, failure))));
    kind
}

/// Runs a callback. If it returns the kind of the last error that it met, that error goes on.
#[inline]
pub(crate) fn callback(run: impl FnOnce() -> MaybeUninit<stackmap_error_kind>) -> Result<()> {
    let before = FAILURES.load(Relaxed);
    let returned = run();
    // SAFETY: C returned it, so it is an initialized `u32`.
    let code = unsafe { returned.as_ptr().cast::<u32>().read() };
    if code == STACKMAP_OK as u32 { Ok(()) } else { Err(failure_of(code, before)) }
}

/// Out of line, since a fiber may have moved to another thread during the callback.
#[cold]
#[inline(never)]
fn failure_of(code: u32, before: u64) -> Failure {
    match LAST.try_with(Cell::take).ok().flatten() {
        Some((number, last)) if number >= before && last.kind as u32 == code => last,
        _ => Failure::new(STACKMAP_ERROR_HANDLER, format_args!("a callback returned {code}")),
    }
}

/// Gives the reference that this thread's last error threw, at its current address, and forgets
/// that error. Until then, or until the next error, the reference is a root. Each fiber has a last
/// error of its own, but stacks that the VM switches by itself share their thread's.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_catch(thrown: Option<&mut MaybeUninit<u64>>) -> stackmap_error_kind {
    entry(|| {
        required!(thrown);
        let last = LAST.try_with(Cell::take).ok().flatten();
        let reference = last.and_then(|(_, failure)| failure.into_error().thrown());
        let nothing = || Failure::new(STACKMAP_ERROR_WRONG_STATE, "the last error was not a throw");
        thrown.write(reference.ok_or_else(nothing)?);
        Ok(())
    })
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
