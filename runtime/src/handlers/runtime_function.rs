//! Closures that managed code calls by name.

use std::sync::Arc;

use stackmap_parser::sites::ValueType;
use stackmap_patcher::CodeSpace;

use super::leaving::{Leaving, Purpose, locate_parameters};
use super::{Call, Reply};
use crate::arch::{self, Hook, Located, Registers};
use crate::error::Result;
use crate::module::{HookOwner, Thunk};

#[repr(C)]
struct RuntimeFunction<F> {
    hook: Hook,
    parameters: Box<[Located]>,
    handler: F,
}

// SAFETY: it begins with its hook, which is always `run` for this type.
unsafe impl<F: Send + Sync> HookOwner for RuntimeFunction<F> {}

pub(crate) fn runtime_function_thunk<F, R>(
    space: &CodeSpace,
    parameters: &[ValueType],
    handler: F,
) -> Result<Thunk>
where
    F: Fn(&Call<'_>) -> R + Send + Sync + 'static,
    R: Into<Reply>,
{
    let hook = Hook { run: run::<F, R> };
    let function = RuntimeFunction { hook, parameters: locate_parameters(parameters)?, handler };
    Thunk::new(space, arch::leave_by_call, Arc::new(function))
}

/// # Safety
/// Only a trampoline may run it, with the hook of a live `RuntimeFunction<F>`.
unsafe extern "C" fn run<F, R>(hook: *const Hook, registers: *mut Registers)
where
    F: Fn(&Call<'_>) -> R,
    R: Into<Reply>,
{
    // SAFETY: the caller's promise. A runtime function lives as long as its runtime.
    unsafe {
        let function = &*hook.cast::<RuntimeFunction<F>>();
        Leaving::with(registers, |leaving| {
            let purpose = Purpose::call(&function.parameters);
            let reply = leaving.run(purpose, |call| (function.handler)(&call).into());
            leaving.reply(reply)
        });
    }
}
