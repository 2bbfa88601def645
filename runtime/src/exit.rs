//! The transition out of managed code, and what each kind of exit does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null_mut, with_exposed_provenance};
use std::sync::atomic::Ordering;

use stackmap_parser::sites::{Convention, SiteKind, ValueType};
use stackmap_parser::{Location, LocationKind};
use stackmap_patcher::{Block, CodeSpace, Reach, host};

use crate::arch::{self, Hook, Registers};
use crate::arm::{self, Thunks};
use crate::attachment::OnDrop;
use crate::call::{Call, Deopt, DeoptReason, Handlers, Miss};
use crate::describe::invalidation_key;
use crate::error::{Result, bail, error, fatal};
use crate::function::Function;
use crate::module::Stop;
use crate::mutator::{CURRENT, Mutator};
use crate::reply::{Outcome, Reply};
use crate::stops::Known;
use crate::thread::{Activity, Exit, Failure, Located, Reason};
use crate::walk::Cursor;

/// Makes the thunks for the exits that every runtime has.
pub(crate) fn thunks(space: &CodeSpace) -> Result<(Thunks, Block)> {
    static MISS: Hook = Hook { run: miss };
    static REDIRECT: Hook = Hook { run: redirect };
    static POLL: Hook = Hook { run: poll };
    static GUARD: Hook = Hook { run: guard };
    static INVALIDATION: Hook = Hook { run: invalidation };
    static DIVERSION: Hook = Hook { run: diversion };
    let mut code = Vec::new();
    let mut add = |trampoline: unsafe extern "C" fn(), hook: &'static Hook| {
        let offset = code.len();
        code.extend(thunk(trampoline, hook));
        code.resize(offset + host::THUNK, 0);
        offset
    };
    let offsets = [
        add(arch::leave_by_call, &MISS),
        add(arch::leave_keeping_all, &MISS),
        add(arch::leave_keeping_all, &REDIRECT),
        add(arch::leave_keeping_all, &POLL),
        add(arch::leave_by_call, &GUARD),
        add(arch::leave_keeping_all, &INVALIDATION),
        add(arch::leave_on_return, &DIVERSION),
    ];
    let block = arm::place(space, &code, &Reach::anywhere())?;
    let [miss, miss_keeping_all, redirect, poll, guard, invalidation, diversion] =
        offsets.map(|offset| block.start() + offset);
    Ok((Thunks { miss, miss_keeping_all, redirect, poll, guard, invalidation, diversion }, block))
}

pub(crate) fn thunk(trampoline: unsafe extern "C" fn(), hook: *const Hook) -> Vec<u8> {
    host::thunk(trampoline as usize, Some(hook.expose_provenance()))
}

/// Where the parameters of a runtime function or lazy stub are.
pub(crate) fn locate_parameters(types: &[ValueType]) -> Result<Box<[Located]>> {
    let located = arch::argument_locations(types.iter().copied())
        .zip(types)
        .map(|(location, &ty)| Located { location, ty });
    let located: Box<[Located]> = located.collect();
    if let Some(ty) = types.get(located.len()) {
        bail!(
            BadCase,
            "a parameter of type {ty:?} cannot be located; list only those before it, and put references first"
        );
    }
    Ok(located)
}

/// Managed code that has left by a trampoline.
#[derive(Clone, Copy)]
pub(crate) struct Leaving<'a> {
    mutator: &'a Mutator,
    registers: *mut Registers,
}

/// What the stack walk and the reply need to know about an exit.
#[derive(Clone, Copy)]
pub(crate) struct Purpose<'a> {
    reason: Reason,
    operands: &'a [Located],
    hides_references: bool,
    preserves_operands: bool,
}

impl<'a> Purpose<'a> {
    pub(crate) fn call(operands: &'a [Located]) -> Self {
        Self { reason: Reason::Call, operands, hides_references: false, preserves_operands: false }
    }
}

impl Leaving<'_> {
    /// Runs `work`. If it fails or panics, the managed frames are dropped and their entry is told.
    ///
    /// # Safety
    /// A trampoline saved `registers`, and resumes from them when the caller returns.
    #[inline]
    pub(crate) unsafe fn with(
        registers: *mut Registers,
        work: impl FnOnce(Leaving<'_>) -> Result<()>,
    ) {
        // SAFETY: `CURRENT` is set only while the mutator is borrowed by a call on this stack.
        let mutator = unsafe { CURRENT.get().as_ref() }
            .filter(|mutator| mutator.0.activity.get() == Activity::Managed);
        let Some(mutator) = mutator else {
            fatal("managed code called the runtime, but was not entered through `Mutator::call`");
        };
        let failure = match catch_unwind(AssertUnwindSafe(|| work(Leaving { mutator, registers })))
        {
            Ok(Ok(())) => return,
            Ok(Err(error)) => Failure::Error(error),
            Err(payload) => Failure::Panic(payload),
        };
        // SAFETY: the entry is on this stack, and `arch::enter` restores the rest from its frame pointer.
        unsafe {
            let entry = &*mutator.0.entry.get();
            entry.failure.set(Some(failure));
            let block = &*entry.block.get();
            Registers::home(registers, arch::FP).cast::<usize>().write(block.fp);
            (*registers).resume_at(block.return_address, block.sp);
        }
    }

    /// Runs the VM's code, with the stack walkable.
    #[inline]
    pub(crate) fn run<R>(self, purpose: Purpose<'_>, handler: impl FnOnce(Call<'_>) -> R) -> R {
        let (attachment, thread) = (&*self.mutator.0, &*self.mutator.0.thread);
        let Purpose { reason, operands, hides_references, preserves_operands } = purpose;
        let exit = Exit {
            registers: self.registers,
            entry: attachment.entry.get(),
            reason,
            operands,
            hides_references,
            preserves_operands,
        };
        thread.exit.store(std::ptr::from_ref(&exit).cast_mut(), Ordering::Relaxed);
        attachment.activity.set(Activity::Native);
        thread.reader.leave();
        let _back = OnDrop(|| {
            thread.reader.enter();
            attachment.activity.set(Activity::Managed);
            thread.exit.store(null_mut(), Ordering::Relaxed);
        });
        handler(Call { mutator: self.mutator, exit: &exit })
    }

    /// Ends a call of the C convention whose result type is not known, so may be in either register.
    #[inline]
    pub(crate) fn reply(self, reply: Reply) -> Result<()> {
        match reply.0 {
            Outcome::Nothing => {}
            Outcome::Scalar(bits) => [arch::INTEGER_RESULT, arch::FIRST_VECTOR]
                .into_iter()
                .for_each(|register| self.set(register, &bits.to_ne_bytes())),
            Outcome::Vector(bytes) => self.set(arch::FIRST_VECTOR, &bytes),
            // SAFETY: the trampoline is running, and no safepoint comes between the check and the jump.
            Outcome::Forward(target) => unsafe {
                (*self.registers).forward(target.live_address()?)
            },
            Outcome::Fail(error) => return Err(error),
        }
        Ok(())
    }

    /// Ends a site's call, changing no register but its result.
    fn reply_at_site(self, reply: Reply, stop: &Stop, index: usize) -> Result<()> {
        let site = &stop.module.sites[index];
        let description = stop.module.description(site.description);
        let refuse =
            |reason: &str| Err(error!(BadCase, "{}: {reason}", stop.module.site_name(site)));
        let register = match site.result {
            Some(Location { kind: LocationKind::Register { register, .. }, .. }) => Some(register),
            _ => None,
        };
        match (reply.0, register) {
            (Outcome::Forward(_), _) if description.convention == Convention::AnyReg => {
                refuse("an anyregcc site cannot forward its call")
            }
            (outcome @ (Outcome::Forward(_) | Outcome::Fail(_)), _) => self.reply(Reply(outcome)),
            _ if description.result.is_none() => Ok(()),
            (Outcome::Scalar(bits), Some(register)) => {
                self.set(register, &bits.to_ne_bytes());
                Ok(())
            }
            (Outcome::Vector(bytes), Some(register)) if arch::is_vector(register) => {
                self.set(register, &bytes);
                Ok(())
            }
            _ => refuse("the miss handler gave no result of the site's type"),
        }
    }

    #[inline]
    fn set(self, register: u16, bytes: &[u8]) {
        debug_assert!(bytes.len() <= if arch::is_general(register) { 8 } else { 16 });
        // SAFETY: the trampoline is running, and callers write 16 bytes only to vector registers.
        unsafe {
            Registers::home(self.registers, register)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }

    #[inline]
    fn cursor(self) -> Cursor {
        // SAFETY: the trampoline is running.
        unsafe { Cursor::at_exit(self.registers) }
    }

    /// Looks up where the frame that left is stopped.
    #[inline]
    fn find(self, resume: usize) -> Result<(Known, Stop)> {
        let (mut stops, registry) =
            (self.mutator.0.stops.borrow_mut(), &self.mutator.0.shared.registry);
        stops.refresh(registry);
        // SAFETY: that frame is stopped there for as long as this exit lasts.
        let known = unsafe { stops.find(resume, registry) }?;
        Ok((known, *stops.stop(&known)))
    }

    fn at_site(self, handler: impl FnOnce(&Miss<'_>) -> Reply) -> Result<()> {
        let resume = self.cursor().resume;
        let (_, stop) = self.find(resume)?;
        let index =
            stop.site().ok_or_else(|| error!(UnknownFrame, "no site ends at {resume:#x}"))?;
        let site = &stop.module.sites[index];
        let description = stop.module.description(site.description);
        let purpose = Purpose {
            hides_references: site.hides_references(description),
            preserves_operands: description.convention != Convention::C,
            ..Purpose::call(&site.arguments)
        };
        let attachment = &*self.mutator.0;
        let outer_pin = attachment.pinned_at.get();
        attachment.pinned_at.set(if description.kind == SiteKind::Patchpoint {
            Some(resume)
        } else {
            outer_pin
        });
        let _unpin = OnDrop(|| attachment.pinned_at.set(outer_pin));
        let clears = attachment.shared.clears.load(Ordering::Acquire);
        let reply = self.run(purpose, |call| handler(&Miss { call, stop: &stop, index, clears }));
        self.reply_at_site(reply, &stop, index)
    }

    #[inline]
    fn deoptimize(self, reason: DeoptReason) -> Result<()> {
        let is_shadow = reason == DeoptReason::InvalidationPoint;
        let resume =
            if is_shadow { invalidation_key(self.cursor().resume) } else { self.cursor().resume };
        let (known, stop) = self.find(resume)?;
        let refuse = |reason: &str| {
            Err(error!(
                BadSite,
                "{} at {resume:#x} cannot be deoptimized: {reason}",
                stop.module.name_of(resume - 1)
            ))
        };
        let Some(description) = stop.description() else {
            return refuse("its call has no stack-map record");
        };
        let Some(handler) = &handlers(&stop).deopt else {
            return refuse("it was loaded without `LoadOptions::on_deopt`");
        };
        let saved = &stop.layout.rule.saved;
        if saved.iter().any(|&(register, _)| arch::home_index(register).is_none()) {
            return refuse("its convention preserves vector registers");
        }
        let mut pending = None;
        match (reason, description.result) {
            (DeoptReason::Return, Some(ty)) => {
                let Some(location) = arch::result_location(ty) else {
                    return refuse("the result of its call cannot be located");
                };
                pending = Some(Located { location, ty });
            }
            (DeoptReason::Return, None) => {}
            _ => {
                _ = stop
                    .site()
                    .map(|site| stop.module.sites[site].count.fetch_add(1, Ordering::Relaxed))
            }
        }

        let purpose = Purpose {
            reason: if is_shadow { Reason::Invalidation } else { Reason::Deopt },
            ..Purpose::call(pending.as_slice())
        };
        let reply = self.run(purpose, |call| handler(&Deopt { call, stop: &stop, reason }));
        if let Outcome::Forward(_) = reply.0 {
            return refuse("its handler must reply with a result, not forward the call");
        }
        // Only now, because the handler may have moved the caller's roots or diverted its return.
        // SAFETY: `known` is for this frame, whose unwind table says what it saved and where. So
        // this is the frame's own epilogue.
        unsafe {
            let caller = self.cursor().caller(&known);
            for &(register, offset) in saved {
                self.set(
                    register,
                    &*with_exposed_provenance::<[u8; 8]>(
                        caller.sp.wrapping_add_signed(offset as isize),
                    ),
                );
            }
            self.reply(reply)?;
            (*self.registers).resume_at(caller.resume, caller.sp);
        }
        Ok(())
    }
}

#[inline]
fn handlers(stop: &Stop) -> &Handlers {
    stop.module.handlers.downcast_ref().expect("the runtime made the module")
}

macro_rules! hooks {
    ($($(#[$doc:meta])* $name:ident => $work:expr;)*) => {$(
        $(#[$doc])*
        unsafe extern "C" fn $name(_: *const Hook, registers: *mut Registers) {
            // SAFETY: only a trampoline runs a hook.
            unsafe { Leaving::with(registers, $work) }
        }
    )*};
}

hooks! {
    miss => |leaving| leaving.at_site(call_miss_handler);
    /// An `anyregcc` site calls an ordinary function.
    redirect => |leaving| leaving.at_site(call_redirected);
    poll => |leaving| {
        leaving.run(Purpose::call(&[]), |call| call.mutator.poll());
        Ok(())
    };
    guard => |leaving| leaving.deoptimize(DeoptReason::Guard);
    invalidation => |leaving| leaving.deoptimize(DeoptReason::InvalidationPoint);
    diversion => deoptimize_on_return;
}

fn call_miss_handler(miss: &Miss<'_>) -> Reply {
    let (module, site) = (miss.stop.module, &miss.stop.module.sites[miss.index]);
    site.count.fetch_add(1, Ordering::Relaxed);
    match &handlers(miss.stop).miss {
        Some(handler) => handler(miss),
        None => Reply(Outcome::Fail(error!(
            BadSite,
            "{} missed, but was loaded without `LoadOptions::on_miss`",
            module.site_name(site)
        ))),
    }
}

fn call_redirected(miss: &Miss<'_>) -> Reply {
    let site = &miss.stop.module.sites[miss.index];
    let function = Function::from_address(site.redirect.load(Ordering::Acquire));
    let result = miss.stop.module.description(site.description).result.unwrap_or(ValueType::I64);
    // SAFETY: whoever redirected the site vouched for the function.
    unsafe { miss.mutator.call_typed(&function, &Vec::from_iter(miss.arguments().iter()), result) }
        .into()
}

fn deoptimize_on_return(leaving: Leaving<'_>) -> Result<()> {
    let cursor = leaving.cursor();
    let resume = leaving.mutator.0.thread.diverted.lock().remove(&cursor.sp);
    let resume = resume.ok_or_else(|| {
        error!(UnknownFrame, "a call returned to invalidated code with the stack pointer changed")
    })?;
    // SAFETY: the slot is the trampoline's. The frame now looks as if its call were still running.
    unsafe { *cursor.resume_slot = resume };
    leaving.deoptimize(DeoptReason::Return)
}

/// A closure that managed code can call.
#[repr(C)]
pub(crate) struct RuntimeFunction<F> {
    hook: Hook,
    parameters: Box<[Located]>,
    handler: F,
}

impl<F: Fn(&Call<'_>) -> R, R: Into<Reply>> RuntimeFunction<F> {
    pub(crate) fn new(parameters: &[ValueType], handler: F) -> Result<Self> {
        Ok(Self {
            hook: Hook { run: Self::run },
            parameters: locate_parameters(parameters)?,
            handler,
        })
    }

    unsafe extern "C" fn run(hook: *const Hook, registers: *mut Registers) {
        // SAFETY: only a trampoline runs a hook, this one is the first field of a `Self`, and a
        // runtime function lives as long as its runtime.
        unsafe {
            let this = &*hook.cast::<Self>();
            Leaving::with(registers, |leaving| {
                leaving.reply(
                    leaving
                        .run(Purpose::call(&this.parameters), |call| (this.handler)(&call).into()),
                )
            });
        }
    }
}
