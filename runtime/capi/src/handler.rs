//! Calls from managed code into the VM.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use ::stackmap_runtime::{Call, Deopt, DeoptReason, Miss, Reply, Value};

use crate::boundary::{Data, Mirror, mirror, required, stackmap_release, text};
use crate::code::stackmap_function;
use crate::entry::{callback, entry};
use crate::error::{Result, bad_argument, stackmap_error_kind};
use crate::mutator::stackmap_mutator;
use crate::runtime::stackmap_runtime;
use crate::site::{read_case, stackmap_site, stackmap_step};
use crate::value::{stackmap_value, stackmap_value_type, stackmap_values, types};

/// What a handler tells the managed code that called it. A handler that returns an error drops the
/// managed frames instead, and the error comes out of `stackmap_mutator_call`.
#[repr(C)]
pub struct stackmap_reply {
    size: usize,
    /// The result. It starts as a zero `i64`, so for any scalar it is enough to set `bits`.
    value: stackmap_value,
    /// If it is set, the call goes on to the function at this address, with its arguments. The
    /// function must still be loaded when the handler returns.
    forward: usize,
    /// If it is set, the call throws the reference in `value.bits`.
    throws: bool,
}

/// A call from managed code into the VM, in progress.
#[repr(C)]
pub struct stackmap_call<'a> {
    size: usize,
    mutator: &'a stackmap_mutator,
    /// The references among them are roots.
    arguments: &'a stackmap_values<'a>,
}

/// A site at which no case matched.
#[repr(C)]
pub struct stackmap_miss<'a> {
    size: usize,
    internal: *const c_void,
    mutator: &'a stackmap_mutator,
    arguments: &'a stackmap_values<'a>,
    /// The site's live values.
    values: &'a stackmap_values<'a>,
    site_id: u64,
}

/// Why a frame is being deoptimized.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_deopt_reason {
    /// A guard failed.
    STACKMAP_DEOPT_GUARD = 0,
    /// Its code was invalidated, and it has reached an invalidation point.
    STACKMAP_DEOPT_INVALIDATION_POINT = 1,
    /// Its code was invalidated, and a call that it made has returned.
    STACKMAP_DEOPT_RETURN = 2,
    /// Its code was invalidated, and a call that it made has thrown.
    STACKMAP_DEOPT_THROW = 3,
}

mirror! {
    stackmap_deopt_reason, DeoptReason,
    STACKMAP_DEOPT_GUARD => DeoptReason::Guard,
    STACKMAP_DEOPT_INVALIDATION_POINT => DeoptReason::InvalidationPoint,
    STACKMAP_DEOPT_RETURN => DeoptReason::Return,
    STACKMAP_DEOPT_THROW => DeoptReason::Throw,
}

/// A frame that will not run again. The handler finishes its work, and replies with its result.
#[repr(C)]
pub struct stackmap_deopt<'a> {
    size: usize,
    internal: *const c_void,
    mutator: &'a stackmap_mutator,
    /// The frame's state. The references in it are roots until the handler returns.
    values: &'a stackmap_values<'a>,
    /// The site that it is at. It is null at an ordinary call.
    site: Option<&'a stackmap_site>,
    reason: stackmap_deopt_reason,
    site_id: u64,
}

pub type stackmap_call_handler = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        call: &stackmap_call<'_>,
        reply: &mut stackmap_reply,
    ) -> MaybeUninit<stackmap_error_kind>,
>;

pub type stackmap_miss_handler = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        miss: &stackmap_miss<'_>,
        reply: &mut stackmap_reply,
    ) -> MaybeUninit<stackmap_error_kind>,
>;

pub type stackmap_deopt_handler = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        deopt: &stackmap_deopt<'_>,
        reply: &mut stackmap_reply,
    ) -> MaybeUninit<stackmap_error_kind>,
>;

#[inline(always)]
pub(crate) fn reply(
    handler: impl FnOnce(&mut stackmap_reply) -> MaybeUninit<stackmap_error_kind>,
) -> Result<Reply> {
    let value = stackmap_value::ZERO;
    let mut reply =
        stackmap_reply { size: size_of::<stackmap_reply>(), value, forward: 0, throws: false };
    callback(|| handler(&mut reply))?;
    Ok(match reply.forward {
        _ if reply.throws => Reply::throw(reply.value.bits()),
        0 if reply.value.is_i64() => reply.value.bits().into(),
        0 => any_value(&reply.value)?,
        address => Reply::forward(address),
    })
}

#[inline(never)]
fn any_value(value: &stackmap_value) -> Result<Reply> {
    Ok(value.get()?.map_or_else(|| ().into(), Reply::from))
}

#[inline]
pub(crate) fn with_call<R>(call: &Call<'_>, handler: impl FnOnce(&stackmap_call<'_>) -> R) -> R {
    handler(&stackmap_call {
        size: size_of::<stackmap_call<'_>>(),
        mutator: stackmap_mutator::borrowed(call.mutator()),
        arguments: &stackmap_values::Arguments(*call),
    })
}

#[inline]
pub(crate) fn miss(
    miss: &Miss<'_>,
    handler: impl FnOnce(&stackmap_miss<'_>, &mut stackmap_reply) -> MaybeUninit<stackmap_error_kind>,
) -> Result<Reply> {
    let miss = stackmap_miss {
        size: size_of::<stackmap_miss<'_>>(),
        internal: std::ptr::from_ref(miss).cast(),
        mutator: stackmap_mutator::borrowed(miss.mutator()),
        arguments: &stackmap_values::Arguments(**miss),
        values: &stackmap_values::Any(miss.values()),
        site_id: miss.site_id(),
    };
    reply(|reply| handler(&miss, reply))
}

pub(crate) fn deopt(
    deopt: &Deopt<'_>,
    handler: impl FnOnce(&stackmap_deopt<'_>, &mut stackmap_reply) -> MaybeUninit<stackmap_error_kind>,
) -> Result<Reply> {
    let site = deopt.site().map(stackmap_site);
    let deopt = stackmap_deopt {
        size: size_of::<stackmap_deopt<'_>>(),
        internal: std::ptr::from_ref(deopt).cast(),
        mutator: stackmap_mutator::borrowed(deopt.mutator()),
        values: &stackmap_values::Any(deopt.values()),
        site: site.as_ref(),
        reason: Mirror::from_rust(deopt.reason()),
        site_id: deopt.site_id(),
    };
    reply(|reply| handler(&deopt, reply))
}

impl<'a> stackmap_miss<'a> {
    fn inner(&self) -> &Miss<'a> {
        // SAFETY: only `miss` makes one, and lends it for less time than it has the `Miss`.
        unsafe { &*self.internal.cast() }
    }
}

impl<'a> stackmap_deopt<'a> {
    fn inner(&self) -> &Deopt<'a> {
        // SAFETY: only `deopt` makes one, and lends it for less time than it has the `Deopt`.
        unsafe { &*self.internal.cast() }
    }
}

/// Defines a function that managed code calls by `name`, with the C convention, and that may
/// collect. It lives as long as the runtime. `function` is for calling it yourself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_define(
    runtime: Option<&stackmap_runtime>,
    name: *const c_char,
    parameters: *const MaybeUninit<stackmap_value_type>,
    parameter_count: usize,
    handler: stackmap_call_handler,
    data: *mut c_void,
    release: stackmap_release,
    function: Option<&mut MaybeUninit<Box<stackmap_function>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller passes a string, an array, and callbacks that take `data`.
    entry(|| unsafe {
        let data = Data::new(data, release);
        required!(runtime, handler, function);
        let parameters = types(parameters, parameter_count, "parameters")?;
        let defined = runtime.0.define(text(name, "name")?, &parameters, move |call| {
            with_call(call, |call| reply(|reply| handler(data.pointer(), call, reply)))
        })?;
        function.write(Box::new(stackmap_function(defined)));
        Ok(())
    })
}

/// As `stackmap_site_add`. But if caches have been cleared since the miss began, a case that
/// depends on a key is dropped, since it may come from stale facts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_miss_add(
    miss: Option<&stackmap_miss<'_>>,
    steps: *const stackmap_step,
    step_count: usize,
) -> stackmap_error_kind {
    entry(|| {
        required!(miss);
        // SAFETY: the caller passes an array, and vouches for the case.
        unsafe { miss.inner().add(read_case(steps, step_count)?) }?;
        Ok(())
    })
}

/// Gives the site that missed.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_miss_site(
    miss: Option<&stackmap_miss<'_>>,
    site: Option<&mut MaybeUninit<Box<stackmap_site>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(miss, site);
        site.write(Box::new(stackmap_site(miss.inner().site())));
        Ok(())
    })
}

/// Reads what the call returned, for `STACKMAP_DEOPT_RETURN`, or threw, for `STACKMAP_DEOPT_THROW`.
/// A reference is a root. If there is no result, its type is `STACKMAP_TYPE_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_deopt_pending_result(
    deopt: Option<&stackmap_deopt<'_>>,
    result: Option<&mut MaybeUninit<stackmap_value>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(deopt, result);
        let deopt = deopt.inner();
        result.write(stackmap_value::new(
            deopt.thrown().map(Value::Reference).or(deopt.pending_result()),
        ));
        Ok(())
    })
}

/// Makes all the frame's references null, so that a handler which has copied them and runs on for
/// long does not keep them alive. The collector must accept a root that is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_deopt_release_values(
    deopt: Option<&stackmap_deopt<'_>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(deopt);
        // SAFETY: the caller's promise, above.
        unsafe { deopt.inner().release_values() };
        Ok(())
    })
}

/// As `stackmap_deopt_release_values`, for the `arguments` of a call or a miss, which must not then
/// be forwarded. It does nothing at a site whose convention preserves its arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_call_release_arguments(
    arguments: Option<&stackmap_values<'_>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(arguments);
        let stackmap_values::Arguments(call) = arguments else {
            return Err(bad_argument("`arguments` are not those of a call or a miss"));
        };
        // SAFETY: the caller's promise, above.
        unsafe { call.release_arguments() };
        Ok(())
    })
}
