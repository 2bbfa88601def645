//! Personalities and landing pads.

use inkwell::llvm_sys::core::*;

use super::{Builder, Function, Type, Value};

impl<'m> Function<'m> {
    pub(crate) fn personality(self) -> Option<Value<'m>> {
        // SAFETY: the function is live, and is asked for its personality only if it has one.
        unsafe {
            (LLVMHasPersonalityFn(self.raw()) != 0)
                .then(|| Value::new(LLVMGetPersonalityFn(self.raw())))
        }
    }
}

impl<'m> Builder<'m> {
    /// One that every exception reaches.
    pub(crate) fn landing_pad(&self, ty: Type<'m>) -> Value<'m> {
        // SAFETY: the type is live, and with no personality given the function's own is left alone.
        Value::new(unsafe {
            let pad = LLVMBuildLandingPad(self.raw, ty.0, std::ptr::null_mut(), 0, c"".as_ptr());
            LLVMSetCleanup(pad, 1);
            pad
        })
    }

    pub(crate) fn unreachable(&self) {
        // SAFETY: the builder has a position.
        unsafe { LLVMBuildUnreachable(self.raw) };
    }

    pub(crate) fn return_value(&self, value: Value<'m>) {
        // SAFETY: the value is live.
        unsafe { LLVMBuildRet(self.raw, value.0) };
    }
}
