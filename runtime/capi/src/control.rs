//! Throwing, interrupting, and finding a frame.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use stackmap_runtime::{Frame, Interrupter, Mutator};

use crate::boundary::{Data, required, stackmap_release};
use crate::entry::{callback, entry, free};
use crate::error::stackmap_error_kind;
use crate::fiber::stackmap_stack;
use crate::mutator::stackmap_mutator;
use crate::world::{stackmap_frame, with_frame};

/// Makes one thread run a callback.
pub struct stackmap_interrupter(Interrupter);

/// Makes an error of the kind `STACKMAP_ERROR_THROWN`. A handler, a lazy compiler, an interrupt or a
/// fiber that returns it throws `reference`. A handler that has a reply can set `throws` instead,
/// which is quicker.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_throw(
    mutator: Option<&stackmap_mutator>,
    reference: u64,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator);
        Err(mutator.0.exception(reference).into())
    })
}

/// Gives a way for others to make this thread run `handler`: at its next poll in managed code, or in
/// `stackmap_mutator_check_interrupts`. The handler may do whatever a runtime function may.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_interrupter(
    mutator: Option<&stackmap_mutator>,
    handler: Option<
        unsafe extern "C" fn(
            data: *mut c_void,
            mutator: &stackmap_mutator,
        ) -> MaybeUninit<stackmap_error_kind>,
    >,
    data: *mut c_void,
    release: stackmap_release,
    interrupter: Option<&mut MaybeUninit<Box<stackmap_interrupter>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller passes callbacks that take `data`.
    entry(|| unsafe {
        let data = Data::new(data, release);
        required!(mutator, handler, interrupter);
        let run = move |it: &Mutator| {
            callback(|| handler(data.pointer(), stackmap_mutator::borrowed(it)))
        };
        interrupter.write(Box::new(stackmap_interrupter(mutator.0.interrupter(run))));
        Ok(())
    })
}

/// Asks for the handler to be run. Any thread may call this, and so may a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_interrupter_request(
    interrupter: Option<&stackmap_interrupter>,
) -> stackmap_error_kind {
    entry(|| {
        required!(interrupter);
        interrupter.0.request();
        Ok(())
    })
}

/// Frees the handle. A request that is still waiting is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_interrupter_free(interrupter: Option<Box<stackmap_interrupter>>) {
    free(interrupter);
}

/// Runs an interrupt that is waiting for this thread, if any is, and passes on its error.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_check_interrupts(
    mutator: Option<&stackmap_mutator>,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator);
        Ok(mutator.0.check_interrupts()?)
    })
}

/// Returns true to end the walk.
pub type stackmap_frame_finder =
    Option<unsafe extern "C" fn(data: *mut c_void, frame: &stackmap_frame<'_>) -> bool>;

/// Visits this thread's managed frames, newest first, until `visit` returns true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_find_frame(
    mutator: Option<&stackmap_mutator>,
    visit: stackmap_frame_finder,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, visit);
        // SAFETY: the caller gave the callback for this.
        let ends =
            |frame: &Frame<'_>| with_frame(frame, |it| unsafe { visit(data, it) }).then_some(());
        Ok(mutator.0.find_frame(ends).map(drop)?)
    })
}

/// As `stackmap_mutator_find_frame`, for a suspended stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_find_frame_of(
    mutator: Option<&stackmap_mutator>,
    stack: Option<&stackmap_stack>,
    visit: stackmap_frame_finder,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, stack, visit);
        // SAFETY: the caller gave the callback for this.
        let ends =
            |frame: &Frame<'_>| with_frame(frame, |it| unsafe { visit(data, it) }).then_some(());
        Ok(mutator.0.find_frame_of(&stack.0, ends).map(drop)?)
    })
}
