//! Threads that run managed code.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ::stackmap_runtime::{Mutator, ValueType};

use crate::boundary::{Mirror, array, null, required};
use crate::code::stackmap_function;
use crate::entry::{entry, free};
use crate::error::{Result, stackmap_error_kind};
use crate::runtime::stackmap_runtime;
use crate::value::{stackmap_value, stackmap_value_type};

/// A thread that is attached to a runtime. A pause waits for every one, so it must poll now and
/// then, and wait for other threads only inside `stackmap_mutator_blocking`.
pub struct stackmap_mutator(pub(crate) Mutator);

impl stackmap_mutator {
    /// Not a clone, so that it follows a fiber to another thread.
    #[inline]
    pub(crate) fn borrowed(mutator: &Mutator) -> &Self {
        // With a single field and no padding, the two have one layout. `repr(transparent)` would
        // say so too, but would show the field in the header.
        const {
            assert!(size_of::<Self>() == size_of::<Mutator>() && std::mem::offset_of!(Self, 0) == 0)
        };
        // SAFETY: asserted above.
        unsafe { &*std::ptr::from_ref(mutator).cast() }
    }
}

/// Attaches the current thread, or gives another handle if it is attached already.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_runtime_attach(
    runtime: Option<&stackmap_runtime>,
    mutator: Option<&mut MaybeUninit<Box<stackmap_mutator>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime, mutator);
        mutator.write(Box::new(stackmap_mutator(runtime.0.attach()?)));
        Ok(())
    })
}

/// Frees the handle. The thread detaches with its last one, or when it exits.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_free(mutator: Option<Box<stackmap_mutator>>) {
    free(mutator);
}

/// Calls a function of the C convention whose arguments and result are integers, pointers or
/// references. If a handler fails, the managed frames are dropped and its error is returned.
/// `result` may be one of the arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_call(
    mutator: Option<&stackmap_mutator>,
    function: Option<&stackmap_function>,
    arguments: *const u64,
    argument_count: usize,
    result: *mut u64,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, function);
        if result.is_null() {
            return Err(null("result"));
        }
        // SAFETY: the caller passes what the function takes, and room for its result.
        unsafe {
            let arguments = array(arguments, argument_count, "arguments")?;
            result.write(mutator.0.call(&function.0, arguments)?);
        }
        Ok(())
    })
}

/// As `stackmap_mutator_call`, also for floats, and vectors of up to 16 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_call_typed(
    mutator: Option<&stackmap_mutator>,
    function: Option<&stackmap_function>,
    arguments: *const stackmap_value,
    argument_count: usize,
    result_type: MaybeUninit<stackmap_value_type>,
    result: *mut stackmap_value,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, function);
        if result.is_null() {
            return Err(null("result"));
        }
        let ty = Mirror::to_rust(result_type, "result_type")?;
        // SAFETY: the caller passes what the function takes, and room for its result.
        unsafe {
            let arguments = array(arguments, argument_count, "arguments")?.iter();
            let arguments = arguments.map(stackmap_value::required).collect::<Result<Vec<_>>>()?;
            let value =
                mutator.0.call_typed(&function.0, &arguments, ty.unwrap_or(ValueType::I64))?;
            result.write(stackmap_value::new(ty.map(|_| value)));
        }
        Ok(())
    })
}

/// Lets a pause that another thread has asked for go ahead. References that native code holds may
/// be stale afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_poll(mutator: Option<&stackmap_mutator>) -> stackmap_error_kind {
    entry(|| {
        required!(mutator);
        mutator.0.poll();
        Ok(())
    })
}

/// Runs `wait` without holding up other threads' pauses, so it must not touch the heap or read
/// values. In the handler of a patchpoint it does hold them up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_blocking(
    mutator: Option<&stackmap_mutator>,
    wait: Option<unsafe extern "C" fn(data: *mut c_void)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, wait);
        // SAFETY: the caller gave the callback for this.
        mutator.0.blocking(|| unsafe { wait(data) });
        Ok(())
    })
}
