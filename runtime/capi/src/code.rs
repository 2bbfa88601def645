//! Bodies of code, and their functions.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use stackmap_runtime::{Code, Function};

use crate::boundary::{null, required, text};
use crate::entry::{entry, free};
use crate::error::stackmap_error_kind;
use crate::site::stackmap_site;

/// Code that has been loaded or registered.
pub struct stackmap_code(pub(crate) Code);

/// Something to call.
pub struct stackmap_function(pub(crate) Function);

/// Finds a function. Calling it is an error once the code is freed or invalidated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_code_function(
    code: Option<&stackmap_code>,
    name: *const c_char,
    function: Option<&mut MaybeUninit<Box<stackmap_function>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(code, function);
        // SAFETY: the caller passes a string.
        let name = unsafe { text(name, "name") }?;
        function.write(Box::new(stackmap_function(code.0.function(name)?)));
        Ok(())
    })
}

/// Finds the address of a function or an exported global.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_code_symbol(
    code: Option<&stackmap_code>,
    name: *const c_char,
    address: Option<&mut MaybeUninit<usize>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(code, address);
        // SAFETY: the caller passes a string.
        address.write(code.0.symbol(unsafe { text(name, "name") }?)?);
        Ok(())
    })
}

/// Gives each site, in order of address, to `receive`, which owns it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_code_sites(
    code: Option<&stackmap_code>,
    receive: Option<unsafe extern "C" fn(data: *mut c_void, site: Box<stackmap_site>)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(code, receive);
        for site in code.0.sites() {
            // SAFETY: the caller gave the callback for this.
            unsafe { receive(data, Box::new(stackmap_site(site))) };
        }
        Ok(())
    })
}

/// Says whether it has been neither invalidated nor unloaded.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_code_is_valid(
    code: Option<&stackmap_code>,
    is_valid: Option<&mut MaybeUninit<bool>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(code, is_valid);
        is_valid.write(code.0.is_valid());
        Ok(())
    })
}

/// Works out how to walk all of its frames now, and gives the errors that a walk would meet later.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_code_prepare_frames(
    code: Option<&stackmap_code>,
) -> stackmap_error_kind {
    entry(|| {
        required!(code);
        Ok(code.0.prepare_frames()?)
    })
}

/// Invalidates it, as if an assumption of its own had failed.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_code_invalidate(code: Option<&stackmap_code>) -> stackmap_error_kind {
    entry(|| {
        required!(code);
        Ok(code.0.invalidate()?)
    })
}

/// Unloads it now, stopping the world if need be. Do this before `dlclose`, or before another JIT
/// frees it. It is an error if the code still has a frame, or other code is linked to it: keep it
/// mapped, and try again later.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_code_unload(code: Option<&stackmap_code>) -> stackmap_error_kind {
    entry(|| {
        required!(code);
        Ok(code.0.unload()?)
    })
}

/// Frees the handle. The code can no longer be called, and is unloaded once it has no frames.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_code_free(code: Option<Box<stackmap_code>>) {
    free(code);
}

/// The function at `address`, such as a linked one or a lazy stub. Calling it does not notice if
/// it has been unloaded, but a lazy stub that is given it does.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_function_from_address(
    address: usize,
    function: Option<&mut MaybeUninit<Box<stackmap_function>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(function);
        if address == 0 {
            return Err(null("address"));
        }
        function.write(Box::new(stackmap_function(Function::from_address(address))));
        Ok(())
    })
}

/// Gives its address.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_function_address(
    function: Option<&stackmap_function>,
    address: Option<&mut MaybeUninit<usize>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(function, address);
        address.write(function.0.address());
        Ok(())
    })
}

/// Frees the handle, and not the code.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_function_free(function: Option<Box<stackmap_function>>) {
    free(function);
}
