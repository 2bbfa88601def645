//! Makes sure that the program and this library use one LLVM. A handle from any other would be
//! read with the wrong layout, or compared with the wrong copy's global tables.

use std::ffi::c_uint;

use stackmap_llvm::inkwell::llvm_sys::core::LLVMGetVersion;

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
    let Some(hosts) = hosts else { return Ok(None) };
    if !std::ptr::fn_addr_eq(hosts, ours) {
        return Err(Failure::new(
            STACKMAP_LLVM_ERROR_OTHER_LLVM,
            "the program and libstackmap-llvm each have a copy of LLVM; link the program with the \
             shared libLLVM, or with the static libstackmap-llvm.a",
        ));
    }
    Ok(Some(SharedLlvm(())))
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
