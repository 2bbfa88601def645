//! Closures that managed code calls by name.

use std::sync::Arc;

use stackmap_parser::sites::ValueType;
use stackmap_patcher::CodeSpace;

use super::leaving::{Leaving, Retry, locate_parameters};
use super::{Call, Reply};
use crate::arch::{self, Hook, Located, Registers};
use crate::error::Result;
use crate::module::{HookOwner, RuntimeFunction, Thunk};
use crate::stack::Purpose;

pub(crate) struct Closure<F> {
    pub(crate) parameters: Box<[ValueType]>,
    pub(crate) handler: F,
}

/// What one thunk to a closure leads to.
#[repr(C)]
struct WayIn<F> {
    hook: Hook,
    arguments: Box<[Located]>,
    closure: Arc<Closure<F>>,
}

// SAFETY: it begins with its hook, which is always `run` for this type.
unsafe impl<F: Send + Sync> HookOwner for WayIn<F> {}

impl<F, R> RuntimeFunction for Closure<F>
where
    F: Fn(&Call<'_>) -> R + Send + Sync + 'static,
    R: Into<Reply>,
{
    fn parameters(&self) -> &[ValueType] {
        &self.parameters
    }

    fn thunk(self: Arc<Self>, space: &CodeSpace, arguments: &[ValueType]) -> Result<Thunk> {
        let hook = Hook { run: run::<F, R> };
        let way_in = WayIn { hook, arguments: locate_parameters(arguments)?, closure: self };
        Thunk::new(space, arch::leave_by_call, Arc::new(way_in))
    }
}

/// # Safety
/// Only a trampoline may run it, with the hook of a live `WayIn<F>`.
unsafe extern "C" fn run<F, R>(hook: *const Hook, registers: *mut Registers)
where
    F: Fn(&Call<'_>) -> R,
    R: Into<Reply>,
{
    // SAFETY: the caller's promise. It lives as long as its runtime, or as the calling module.
    let WayIn { arguments, closure, .. } = unsafe { &*hook.cast::<WayIn<F>>() };
    let purpose = Purpose { shown: closure.parameters.len(), ..Purpose::call(arguments) };
    let work = |leaving: Leaving<'_>| {
        if leaving.is_checked() {
            leaving.check_parameters(arguments)?;
        }
        let reply =
            leaving.ask(&purpose, Retry::AfterRaces, |call| (closure.handler)(&call).into());
        if leaving.is_checked() {
            leaving.check_reply_to_caller(&reply)?;
        }
        leaving.reply(reply)
    };
    // SAFETY: the caller's promise.
    unsafe { Leaving::with(registers, work) }
}
