//! C functions that managed code calls with their own arguments.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use ::stackmap_runtime::NativeFunction;

use crate::boundary::{Mirror, null, read_sized, required, text};
use crate::code::stackmap_function;
use crate::entry::entry;
use crate::error::stackmap_error_kind;
use crate::runtime::stackmap_runtime;
use crate::value::{stackmap_value_type, types};

/// The address and signature of a C function.
#[repr(C)]
pub struct stackmap_native_function {
    size: usize,
    address: usize,
    /// All of them: scalars, and vectors of up to 16 bytes.
    parameters: *const MaybeUninit<stackmap_value_type>,
    parameter_count: usize,
    returns: MaybeUninit<stackmap_value_type>,
    /// Run it as `stackmap_mutator_blocking` would, so that pauses go ahead without it. Objects may
    /// then move at any moment, so it cannot take or return a reference.
    blocking: bool,
}

/// As `stackmap_runtime_define`, for a function that is called with its own arguments. Code with a
/// site table is refused unless its calls have just that signature.
///
/// The function may do what a handler may, with a mutator that it keeps or attaches for. The objects
/// that it is passed stay alive until it returns, but it has copies of the references, which no
/// collector updates. So before anything that may move them, it must put those that it still needs
/// among the VM's own roots. No exception or longjmp may leave it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_define_native(
    runtime: Option<&stackmap_runtime>,
    name: *const c_char,
    native: *const stackmap_native_function,
    function: Option<&mut MaybeUninit<Box<stackmap_function>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller passes a string and such a struct, whose fields may be zero, and vouches
    // for the function.
    entry(|| unsafe {
        required!(runtime, function);
        let name = text(name, "name")?;
        let given = read_sized(native, "native")?;
        if given.address == 0 {
            return Err(null("address"));
        }
        let parameters = types(given.parameters, given.parameter_count, "parameters")?;
        let mut native = NativeFunction::new(given.address, &parameters).blocking(given.blocking);
        if let Some(result) = Mirror::to_rust(given.returns, "returns")? {
            native = native.returns(result);
        }
        function.write(Box::new(stackmap_function(runtime.0.define_native(name, &native)?)));
        Ok(())
    })
}
