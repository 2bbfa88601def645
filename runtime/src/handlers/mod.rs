//! The ways out of managed code, and the VM's closures at the end of each.
//!
//! Invariants: every way out goes through [`leaving::Leaving`]. While a closure runs, an exit is on
//! the stack, so that the stack can be walked. No error or panic unwinds through a managed frame.

mod call;
mod checked;
mod deopt;
mod lazy;
mod leaving;
mod miss;
mod native;
mod overflow;
mod reply;
mod runtime_function;
mod thunks;

use std::sync::Arc;

use crate::arch::Registers;
use crate::error::Result;
use crate::module::{Ending, Handlers, Request, Safepoint};
pub use call::Call;
pub use deopt::{Deopt, DeoptReason};
pub use lazy::LazyStub;
use leaving::Leaving;
pub use miss::Miss;
pub use native::NativeFunction;
pub use reply::Reply;
pub(crate) use runtime_function::Closure;
pub(crate) use thunks::make_thunks;

type MissHandler = dyn Fn(&Miss<'_>) -> Reply + Send + Sync;
type OverflowHandler = dyn Fn(&Call<'_>) -> Reply + Send + Sync;
type DeoptHandler = dyn Fn(&Deopt<'_>) -> Reply + Send + Sync;

/// One module's handlers.
#[derive(Clone, Default)]
pub(crate) struct Closures {
    pub(crate) miss: Option<Arc<MissHandler>>,
    pub(crate) stack_overflow: Option<Arc<OverflowHandler>>,
    pub(crate) deopt: Option<Arc<DeoptHandler>>,
}

impl Handlers for Closures {
    unsafe fn answer(
        &self,
        request: Request,
        at: &Safepoint,
        registers: *mut Registers,
    ) -> Result<Ending> {
        // SAFETY: the caller's promise.
        let leaving = unsafe { Leaving::new(registers) };
        let reason = match request {
            Request::Miss => return leaving.miss(at, self.miss.as_deref()),
            Request::StackOverflow => return leaving.overflow(at, self.stack_overflow.as_deref()),
            Request::Throw => DeoptReason::Throw,
            Request::FailedGuard => DeoptReason::Guard,
            Request::InvalidationPoint => DeoptReason::InvalidationPoint,
            Request::Return => DeoptReason::Return,
        };
        leaving.deoptimize(at, reason, self.deopt.as_deref())
    }
}
