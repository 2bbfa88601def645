//! The way out of a frame that will not run again.

use std::sync::atomic::Ordering;

use stackmap_parser::sites::ValueType;

use super::leaving::Leaving;
use super::reply::Outcome;
use super::{Call, DeoptHandler};
use crate::arch::{self, Located};
use crate::code::Site;
use crate::error::{Result, bail, error};
use crate::events;
use crate::module::{Ending, Request, Safepoint};
use crate::stack::{Purpose, Reason, Values};
use crate::threads::Mutator;
use crate::value::Value;

/// Why a frame is being deoptimized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeoptReason {
    /// A guard failed.
    Guard,
    /// Its code was invalidated, and it has reached an invalidation point.
    InvalidationPoint,
    /// Its code was invalidated, and a call that it made has returned.
    Return,
    /// Its code was invalidated, and a call that it made has thrown. See [`Deopt::thrown`].
    Throw,
}

/// A frame that will not run again. The handler finishes its work, and replies with its result.
pub struct Deopt<'a> {
    call: Call<'a>,
    at: &'a Safepoint,
    reason: DeoptReason,
}

impl<'a> Deopt<'a> {
    /// The frame's thread.
    #[inline]
    pub fn mutator(&self) -> &'a Mutator {
        self.call.mutator()
    }

    /// Why it is being deoptimized.
    #[inline]
    pub fn reason(&self) -> DeoptReason {
        self.reason
    }

    /// The ID that the front end gave the guard, invalidation point or call.
    #[inline]
    pub fn site_id(&self) -> u64 {
        self.at.id().expect("a frame without a record does not deoptimize")
    }

    /// The guard or invalidation point, whose [count](Site::count) includes this time. `None` at
    /// an ordinary call.
    pub fn site(&self) -> Option<Site> {
        Some(Site::new(&self.mutator().0.core, self.at.module, self.at.site?))
    }

    /// The frame's state. The references in it are roots until the handler returns. Use
    /// [`Values::frames`] to take inlined frames apart.
    #[inline]
    pub fn values(&self) -> Values<'a> {
        self.call.values(self.at)
    }

    /// For [`DeoptReason::Return`], what the call returned, if anything. A reference is a root.
    #[inline]
    pub fn pending_result(&self) -> Option<Value> {
        self.call.arguments().get(0).filter(|_| self.reason != DeoptReason::Throw)
    }

    /// For [`DeoptReason::Throw`], the reference, which is a root. The frame's landing pad has not
    /// run. So the handler catches it as the frame would have, or [throws](super::Reply::throw) it on.
    #[inline]
    pub fn thrown(&self) -> Option<u64> {
        (self.reason == DeoptReason::Throw).then(|| self.call.argument(0))
    }

    /// Makes all the frame's references null: its state, its allocas, and what was returned or
    /// thrown. A handler that has copied them may run on for long, and would keep them alive.
    ///
    /// # Panics
    /// As [`Values::get`].
    ///
    /// # Safety
    /// The collector accepts a root that is zero.
    pub unsafe fn release_values(&self) {
        let exit = self.call.releasable_exit();
        // SAFETY: a deoptimization cannot be forwarded, and its frame never runs again.
        unsafe {
            exit.release_operands();
            exit.release_frame(self.at);
        }
    }
}

impl Leaving<'_> {
    /// A call has returned to the diversion thunk, in place of its invalidated caller.
    pub(super) fn deoptimize_on_return(self) -> Result<Ending> {
        let cursor = self.cursor();
        let Some(resume) = self.seat.chain.undivert(cursor.sp) else {
            bail!(
                UnknownFrame,
                "a call returned to invalidated code with the stack pointer changed"
            );
        };
        // SAFETY: the slot is the trampoline's. The frame now looks as if its call were running.
        unsafe { *cursor.resume_slot = resume.0 };
        self.ask_module(Request::Return)
    }

    #[inline]
    pub(super) fn deoptimize(
        self,
        at: &Safepoint,
        reason: DeoptReason,
        handler: Option<&DeoptHandler>,
    ) -> Result<Ending> {
        let refusal = |cause: &str| error!(BadSite, "{at} cannot be deoptimized: {cause}");
        let description =
            at.description().ok_or_else(|| refusal("its call has no stack-map record"))?;
        let handler =
            handler.ok_or_else(|| refusal("it was loaded without `LoadOptions::on_deopt`"))?;
        let saved = &at.layout.rule.saved;
        if saved.iter().any(|&(register, _)| arch::home_index(register).is_none()) {
            return Err(refusal("its convention preserves vector registers"));
        }
        let mut pending = None;
        let pending_type = match reason {
            DeoptReason::Return => description.result,
            DeoptReason::Throw => Some(ValueType::Reference),
            DeoptReason::Guard | DeoptReason::InvalidationPoint => {
                if let Some(site) = at.site {
                    at.module.site(site).count.fetch_add(1, Ordering::Relaxed);
                }
                None
            }
        };
        if let Some(ty) = pending_type {
            let location = arch::result_location(ty)
                .ok_or_else(|| refusal("the result of its call cannot be located"))?;
            pending = Some(Located { location, ty });
        }
        log::debug!(
            target: events::DEOPT,
            "site {} of module {} deoptimizes, in {at}: {reason:?}",
            at.id().unwrap_or_default(),
            at.module.id,
        );

        let is_in_shadow = reason == DeoptReason::InvalidationPoint;
        let purpose = Purpose {
            reason: if is_in_shadow { Reason::Invalidation } else { Reason::Deopt },
            ..Purpose::call(pending.as_slice())
        };
        let reply = self.run(&purpose, |call| handler(&Deopt { call, at, reason }))?;
        if let Outcome::Forward(_) = reply.0 {
            return Err(refusal("its handler must reply with a result, not forward the call"));
        }
        // Only now, because the handler may have moved the caller's roots or diverted its return.
        // SAFETY: the rule is for this frame, and says what it saved and where. So this is the
        // frame's own epilogue.
        unsafe {
            let caller = self.cursor().caller_by(&at.layout.rule.step);
            caller.restore_saved(&at.layout.rule, self.registers);
            let ending = self.reply(reply)?;
            match ending {
                Ending::Resume => (*self.registers).resume_at(caller.resume.0, caller.sp),
                Ending::Throw(_) => (*self.registers).move_to(caller.resume.0, caller.sp),
            }
            Ok(ending)
        }
    }
}
