//! Loading objects, and registering code that is already mapped.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, PoisonError};

use ::stackmap_runtime::{Code, LoadOptions};

use crate::boundary::{Data, array, null, read_sized, required, stackmap_release, text};
use crate::code::stackmap_code;
use crate::describe::{read_description, stackmap_site_description};
use crate::entry::entry;
use crate::error::{Result, stackmap_error_kind};
use crate::handler::{self, stackmap_call_handler, stackmap_deopt_handler, stackmap_miss_handler};
use crate::runtime::{stackmap_assumption, stackmap_runtime};

/// The address of a global, a leaf function, a lazy stub, or a function of other code.
#[repr(C)]
pub struct stackmap_symbol {
    name: *const c_char,
    address: usize,
}

/// What a body of code is linked to, and who answers when it misses or deoptimizes.
#[repr(C)]
pub struct stackmap_load_options<'a> {
    size: usize,
    symbols: *const stackmap_symbol,
    symbol_count: usize,
    /// What the code relies on. If one has already failed, loading is refused.
    assumptions: *const Option<&'a stackmap_assumption>,
    assumption_count: usize,
    /// Handles the misses of every site that has no target. It may be null.
    on_miss: stackmap_miss_handler,
    /// Finishes the work of frames that deoptimize. It may be null if none can.
    on_deopt: stackmap_deopt_handler,
    /// Describes an ID in code that has no site table, or returns null. The description is copied
    /// before the next call. It may be null.
    describe: Option<
        unsafe extern "C" fn(data: *mut c_void, id: u64) -> *const stackmap_site_description,
    >,
    /// For each of the callbacks.
    data: *mut c_void,
    /// Called once for each use of these options, unless their `size` is refused.
    release: stackmap_release,
    /// Answers a stack check that fails, as by throwing. Without it, the call into managed code
    /// fails with `STACKMAP_ERROR_STACK_OVERFLOW`.
    on_stack_overflow: stackmap_call_handler,
    /// The host's thread-local variables that the code uses, each with the address of the calling
    /// thread's copy.
    thread_locals: *const stackmap_symbol,
    thread_local_count: usize,
}

/// Runs `load` with the options in their Rust form. The other arguments are checked inside `load`,
/// so that `data` is released whatever is wrong with them.
///
/// # Safety
/// `given` is null or is as the header describes.
unsafe fn with_options(
    given: *const stackmap_load_options<'_>,
    load: impl FnOnce(&LoadOptions) -> Result<()>,
) -> Result<()> {
    // SAFETY: the caller's promise, and the fields may be zero.
    let (given, data, symbols, assumptions) = unsafe {
        let given = read_sized(given, "options")?;
        let data = Arc::new(Data::new(given.data, given.release));
        let symbols = array(given.symbols, given.symbol_count, "symbols")?;
        let assumptions = array(given.assumptions, given.assumption_count, "assumptions")?;
        (given, data, symbols, assumptions)
    };
    let mut options = LoadOptions::new();
    for symbol in symbols {
        // SAFETY: the caller's promise.
        options = options.symbol(unsafe { text(symbol.name, "symbols[].name") }?, symbol.address);
    }
    // SAFETY: the caller's promise.
    let thread_locals =
        unsafe { array(given.thread_locals, given.thread_local_count, "thread_locals") }?;
    for variable in thread_locals {
        // SAFETY: the caller's promise.
        let name = unsafe { text(variable.name, "thread_locals[].name") }?;
        options = options.thread_local(name, variable.address);
    }
    for assumption in assumptions {
        options = options.assume(&assumption.ok_or_else(|| null("assumptions[]"))?.0);
    }
    if let Some(on_miss) = given.on_miss {
        let data = data.clone();
        options = options.on_miss(move |miss| {
            // SAFETY: the caller's promise.
            handler::miss(miss, |miss, reply| unsafe { on_miss(data.pointer(), miss, reply) })
        });
    }
    if let Some(on_deopt) = given.on_deopt {
        let data = data.clone();
        options = options.on_deopt(move |deopt| {
            // SAFETY: the caller's promise.
            handler::deopt(deopt, |deopt, reply| unsafe { on_deopt(data.pointer(), deopt, reply) })
        });
    }
    if let Some(on_overflow) = given.on_stack_overflow {
        let data = data.clone();
        options = options.on_stack_overflow(move |call| {
            handler::with_call(call, |call| {
                // SAFETY: the caller's promise.
                handler::reply(|reply| unsafe { on_overflow(data.pointer(), call, reply) })
            })
        });
    }
    let refusal = Arc::new(Mutex::new(None));
    if let Some(describe) = given.describe {
        let (data, refusal) = (data.clone(), refusal.clone());
        options = options.describe(move |id| {
            // SAFETY: the caller's promise.
            unsafe { read_description(describe(data.pointer(), id)) }.unwrap_or_else(|failure| {
                *refusal.lock().unwrap_or_else(PoisonError::into_inner) = Some(failure);
                // No function has room for this, so the code is refused.
                Some(::stackmap_runtime::SiteDescription::patchpoint(u32::MAX))
            })
        });
    }
    load(&options).map_err(|failure| {
        refusal.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or(failure)
    })
}

fn handle(code: Code) -> Box<stackmap_code> {
    Box::new(stackmap_code(code))
}

/// Loads and links a relocatable ELF object, and prepares its sites. The object is not used afterwards.
///
/// Its stack maps must be true of it, and each symbol must be what it takes it for. Enter it only
/// through `stackmap_mutator_call`, and call no address in it once it is freed or invalidated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_load(
    runtime: Option<&stackmap_runtime>,
    object: *const c_void,
    object_bytes: usize,
    options: *const stackmap_load_options<'_>,
    code: Option<&mut MaybeUninit<Box<stackmap_code>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller's promises, above.
    entry(|| unsafe {
        with_options(options, |options| {
            required!(runtime, code);
            let object = array(object.cast(), object_bytes, "object")?;
            code.write(handle(runtime.0.load(object, options)?));
            Ok(())
        })
    })
}

/// Registers the executable or shared library that holds `address`, and prepares its sites in place.
///
/// The rules of `stackmap_runtime_load` hold. Also, no thread may run its managed code until this
/// returns, and it must stay mapped until `stackmap_code_unload` has succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_register_linked(
    runtime: Option<&stackmap_runtime>,
    address: usize,
    options: *const stackmap_load_options<'_>,
    code: Option<&mut MaybeUninit<Box<stackmap_code>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller's promises, above.
    entry(|| unsafe {
        with_options(options, |options| {
            required!(runtime, code);
            code.write(handle(runtime.0.register_linked(address, options)?));
            Ok(())
        })
    })
}

/// As `stackmap_runtime_register_linked`, for the executable and each shared library that has stack
/// maps and is not yet registered. `receive` owns each one's code, and freeing that unregisters
/// the file, so keep it while the code may run. After an error there is none. No library may be closed during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_register_process(
    runtime: Option<&stackmap_runtime>,
    options: *const stackmap_load_options<'_>,
    receive: Option<unsafe extern "C" fn(data: *mut c_void, code: Box<stackmap_code>)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    // SAFETY: the caller's promises, above.
    entry(|| unsafe {
        with_options(options, |options| {
            required!(runtime, receive);
            for code in runtime.0.register_process(options)? {
                receive(data, handle(code));
            }
            Ok(())
        })
    })
}

/// As `stackmap_runtime_register_linked`, for one object that another JIT has finalized. The
/// addresses are those of its `.llvm_stackmaps`, its `.eh_frame` and its `.note.stackmap`, or zero
/// if it has no such note. The code's pages must keep the protection that they have now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_register_jit(
    runtime: Option<&stackmap_runtime>,
    stack_maps: usize,
    eh_frame: usize,
    site_table: usize,
    options: *const stackmap_load_options<'_>,
    code: Option<&mut MaybeUninit<Box<stackmap_code>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller's promises, above.
    entry(|| unsafe {
        with_options(options, |options| {
            required!(runtime, code);
            let site_table = (site_table != 0).then_some(site_table);
            code.write(handle(runtime.0.register_jit(stack_maps, eh_frame, site_table, options)?));
            Ok(())
        })
    })
}
