//! What generated code needs from the system in order to throw and to jump.

use std::cell::UnsafeCell;
use std::ffi::c_int;

use stackmap_runtime::LoadOptions;

/// An `_Unwind_Exception`, which the unwinder fills in.
#[repr(C, align(16))]
struct Exception([usize; 4]);

type Stop = extern "C" fn(c_int, c_int, u64, usize, usize, usize) -> c_int;

unsafe extern "C-unwind" {
    fn _Unwind_ForcedUnwind(exception: *mut Exception, stop: Stop, argument: usize) -> c_int;
    fn __gcc_personality_v0();
    fn _setjmp();
    fn _longjmp();
}

extern "C" fn keep_unwinding(_: c_int, _: c_int, _: u64, _: usize, _: usize, _: usize) -> c_int {
    0
}

/// Goes to the nearest landing pad, which need not resume.
extern "C-unwind" fn throw() {
    thread_local!(static EXCEPTION: UnsafeCell<Exception> = const { UnsafeCell::new(Exception([0; 4])) });
    unsafe { _Unwind_ForcedUnwind(EXCEPTION.with(UnsafeCell::get), keep_unwinding, 0) };
}

/// Gives `throw`, `personality`, `_setjmp` and `_longjmp`.
pub fn with_exceptions(options: LoadOptions) -> LoadOptions {
    options
        .symbol("throw", throw as *const () as usize)
        .symbol("personality", __gcc_personality_v0 as *const () as usize)
        .symbol("_setjmp", _setjmp as *const () as usize)
        .symbol("_longjmp", _longjmp as *const () as usize)
}
