//! Closures that managed code calls by name.

use std::sync::Arc;

use stackmap_parser::sites::ValueType;
use stackmap_patcher::CodeSpace;

use super::leaving::{Leaving, Retry, locate_parameters};
use super::{Call, Reply};
use crate::arch::{Hook, Located, Registers, Trampoline, Words};
use crate::error::Result;
use crate::module::{HookOwner, RuntimeFunction, Thunk};
use crate::stack::Purpose;

pub(crate) struct Closure<F> {
    pub(crate) parameters: Box<[ValueType]>,
    pub(crate) is_checked: bool,
    pub(crate) handler: F,
}

/// What one thunk to a closure leads to.
#[repr(C)]
struct WayIn<F> {
    hook: Hook,
    /// It borrows from the field after it.
    purpose: Purpose<'static>,
    _arguments: Vec<Located>,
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

    fn thunk(
        self: Arc<Self>,
        space: &CodeSpace,
        trampoline: Trampoline,
        arguments: &[ValueType],
    ) -> Result<Thunk> {
        let arguments = locate_parameters(arguments)?.into_vec();
        // SAFETY: the vector is kept beside the purpose, and never changed.
        let operands = unsafe { &*std::ptr::from_ref(arguments.as_slice()) };
        let shown = self.parameters.len();
        let purpose =
            Purpose { shown, words: Words::of(&operands[..shown]), ..Purpose::call(operands) };
        let run = if self.is_checked { run::<F, R, true> } else { run::<F, R, false> };
        let way_in = WayIn { hook: Hook { run }, purpose, _arguments: arguments, closure: self };
        Thunk::new(space, trampoline, Arc::new(way_in))
    }
}

/// # Safety
/// Only a trampoline may run it, with the hook of a live `WayIn<F>`.
unsafe extern "C" fn run<F, R, const IS_CHECKED: bool>(hook: *const Hook, registers: *mut Registers)
where
    F: Fn(&Call<'_>) -> R,
    R: Into<Reply>,
{
    // SAFETY: the caller's promise. It lives as long as its runtime, or as the calling module.
    let WayIn { purpose, closure, .. } = unsafe { &*hook.cast::<WayIn<F>>() };
    let work = |leaving: Leaving<'_>| {
        if IS_CHECKED {
            leaving.check_parameters(purpose.operands)?;
        }
        leaving.ask(
            purpose,
            Retry::AfterRaces,
            #[inline(always)]
            |call| (closure.handler)(&call).into(),
            #[inline(always)]
            |reply| {
                if IS_CHECKED {
                    leaving.check_reply_to_caller(&reply)?;
                }
                leaving.reply(reply)
            },
        )
    };
    // SAFETY: the caller's promise.
    unsafe { Leaving::with(registers, work) }
}
