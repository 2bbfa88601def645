//! Stubs that compile their function on the first call.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ::stackmap_runtime::LazyStub;

use crate::boundary::{Data, required, stackmap_release};
use crate::code::stackmap_function;
use crate::entry::{callback, entry, free};
use crate::error::{Result, bad_argument, stackmap_error_kind};
use crate::handler::{stackmap_call, with_call};
use crate::runtime::stackmap_runtime;
use crate::value::{stackmap_value_type, types};

/// A fixed address for a function whose code comes and goes.
pub struct stackmap_lazy_stub(LazyStub);

/// Outputs the function that a lazy stub stands for. The library frees that handle, and the VM
/// keeps its code.
pub type stackmap_compiler = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        call: &stackmap_call<'_>,
        function: &mut Option<Box<stackmap_function>>,
    ) -> MaybeUninit<stackmap_error_kind>,
>;

/// Makes a stub that calls `compile` whenever it has no code: once, even if threads race. That may
/// collect, so `parameters` must reach as far as the last reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_lazy_stub(
    runtime: Option<&stackmap_runtime>,
    parameters: *const MaybeUninit<stackmap_value_type>,
    parameter_count: usize,
    compile: stackmap_compiler,
    data: *mut c_void,
    release: stackmap_release,
    stub: Option<&mut MaybeUninit<Box<stackmap_lazy_stub>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller passes an array and callbacks that take `data`, and vouches for the
    // function that is compiled.
    entry(|| unsafe {
        let data = Data::new(data, release);
        required!(runtime, compile, stub);
        let parameters = types(parameters, parameter_count, "parameters")?;
        let made = runtime.0.lazy_stub(&parameters, move |call| -> Result<_> {
            let mut function = None;
            with_call(call, |call| callback(|| compile(data.pointer(), call, &mut function)))?;
            Ok(function.ok_or_else(|| bad_argument("a lazy stub's compiler gave no function"))?.0)
        })?;
        stub.write(Box::new(stackmap_lazy_stub(made)));
        Ok(())
    })
}

/// Gives the address to call, or to link other code to.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_lazy_stub_address(
    stub: Option<&stackmap_lazy_stub>,
    address: Option<&mut MaybeUninit<usize>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(stub, address);
        address.write(stub.0.address());
        Ok(())
    })
}

/// Says where calls go now, or gives zero if the next one will compile.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_lazy_stub_target(
    stub: Option<&stackmap_lazy_stub>,
    target: Option<&mut MaybeUninit<usize>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(stub, target);
        target.write(stub.0.target().unwrap_or(0));
        Ok(())
    })
}

/// Makes calls go to `function`, such as a better version of the code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_lazy_stub_set_target(
    stub: Option<&stackmap_lazy_stub>,
    function: Option<&stackmap_function>,
) -> stackmap_error_kind {
    entry(|| {
        required!(stub, function);
        // SAFETY: the caller vouches for the function.
        Ok(unsafe { stub.0.set_target(&function.0) }?)
    })
}

/// Makes the next call compile again.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_lazy_stub_reset(
    stub: Option<&stackmap_lazy_stub>,
) -> stackmap_error_kind {
    entry(|| {
        required!(stub);
        stub.0.reset();
        Ok(())
    })
}

/// Frees the handle. Code that was linked to the stub keeps it alive.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_lazy_stub_free(stub: Option<Box<stackmap_lazy_stub>>) {
    free(stub);
}
