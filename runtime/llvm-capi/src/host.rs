//! Makes sure that the program and this library use one LLVM. A handle from any other would be
//! read with the wrong layout, or compared with the wrong copy's global tables.

use std::ffi::{c_uint, c_void};
use std::mem::MaybeUninit;

use stackmap_llvm::inkwell::llvm_sys::core::{LLVMGetNumOperands, LLVMGetVersion};

use crate::error::stackmap_llvm_error_kind::STACKMAP_LLVM_ERROR_OTHER_LLVM;
use crate::error::{Failure, Result};

type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);

macro_rules! built_for {
    ($($feature:literal => $major:literal),+) => {$(
        /// The major version, and a sentence with it. `install` reads that from the built library.
        #[cfg(feature = $feature)]
        const BUILT_FOR: (c_uint, &str) =
            ($major, concat!("libstackmap-llvm was built for LLVM ", $major));
    )+};
}

built_for!("llvm19" => 19, "llvm20" => 20, "llvm21" => 21, "llvm22" => 22);

/// Proof that the program's handles are this library's too.
#[derive(Clone, Copy)]
pub(crate) struct SharedLlvm(());

/// `None` if the program has not said which LLVM it has.
///
/// # Safety
/// `hosts` is the `LLVMGetVersion` of some LLVM.
pub(crate) unsafe fn check_llvm(hosts: Option<GetVersion>) -> Result<Option<SharedLlvm>> {
    let ours: GetVersion = LLVMGetVersion;
    // Ours can differ too, when the static library is linked with the program's LLVM.
    for get_version in hosts.into_iter().chain([ours]) {
        // SAFETY: the caller's promise.
        unsafe { check_version(get_version) }?;
    }
    let has_own_copy = hosts.is_some_and(|hosts| !std::ptr::fn_addr_eq(hosts, ours));
    if has_own_copy || is_overridden_by_the_program() {
        return Err(Failure::new(
            STACKMAP_LLVM_ERROR_OTHER_LLVM,
            "the program and libstackmap-llvm each have a copy of LLVM; link the program with the \
             shared libLLVM, or with the static libstackmap-llvm.a",
        ));
    }
    Ok(hosts.map(|_| SharedLlvm(())))
}

/// Whether the executable exports a static LLVM over the shared one that this library has loaded.
/// Their functions then look the same, but their tables are mixed up.
fn is_overridden_by_the_program() -> bool {
    // Not `LLVMGetVersion`: a fixed-address program that takes its address has a stub for it.
    let llvm = file_with(LLVMGetNumOperands as *const c_void);
    let library = file_with(is_overridden_by_the_program as *const c_void);
    // SAFETY: both only look something up, and the name is a C string.
    let (headers, hidden) = unsafe {
        let hidden = libc::dlsym(libc::RTLD_NEXT, c"LLVMGetNumOperands".as_ptr());
        (libc::getauxval(libc::AT_PHDR), hidden)
    };
    let program = file_with(headers as *const c_void);
    llvm == program && library != program && !hidden.is_null()
}

/// The start of the executable or shared library that has this address.
fn file_with(address: *const c_void) -> Option<*mut c_void> {
    let mut found = MaybeUninit::uninit();
    // SAFETY: it does not read the address, and fills in `found` if it succeeds.
    unsafe {
        (libc::dladdr(address, found.as_mut_ptr()) != 0).then(|| found.assume_init().dli_fbase)
    }
}

/// # Safety
/// As [`check_llvm`].
unsafe fn check_version(get_version: GetVersion) -> Result<()> {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: it writes those three.
    unsafe { get_version(&mut major, &mut minor, &mut patch) };
    let (wanted, built_for) = BUILT_FOR;
    if major == wanted {
        return Ok(());
    }
    let remedy = match major {
        19..=22 => format!("install it again with STACKMAP_LLVM={major}"),
        _ => "use one of LLVM 19 to 22 for both".to_owned(),
    };
    Err(Failure::new(
        STACKMAP_LLVM_ERROR_OTHER_LLVM,
        format_args!("{built_for}, but the program has LLVM {major}.{minor}.{patch}; {remedy}"),
    ))
}
