//! The transition out of managed code and back, which every kind of exit shares.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;

use scopeguard::{ScopeGuard, guard};
use stackmap_parser::sites::ValueType;

use super::reply::Outcome;
use super::{Call, Reply};
use crate::arch::{self, Located, Registers};
use crate::error::{Result, bail, fatal};
use crate::function::Function;
use crate::ids::ReturnAddress;
use crate::module::{Ending, Request, Safepoint, invalidation_key};
use crate::stack::{Cursor, Entry, Exit, Failure, Landing, Purpose};
use crate::threads::{Locals, Mutator, Seat, cancelled};

/// Managed code that has left by a trampoline.
#[derive(Clone, Copy)]
pub(super) struct Leaving<'a> {
    pub(super) seat: &'a Seat,
    /// The call that its frames run under.
    entry: &'a Entry,
    pub(super) registers: *mut Registers,
}

/// A handler that keeps forwarding to code that has just gone is not making progress.
const MOST_FORWARDS: usize = 100;

/// When a handler is run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    /// It is a lookup, which any call of its site may repeat.
    Always,
    /// It may have effects, so only if another thread was the cause.
    AfterRaces,
}

impl<'a> Leaving<'a> {
    /// # Safety
    /// A trampoline on this thread saved `registers`, and resumes from them after the result goes.
    #[inline(always)]
    pub(super) unsafe fn new(registers: *mut Registers) -> Self {
        // SAFETY: it is set only while that stack is running managed code, under its newest entry.
        unsafe {
            let Some(seat) = Locals::get().managed.get().as_ref() else {
                fatal(
                    "managed code called the runtime, but was not entered through `Mutator::call` \
                     (in C, `stackmap_mutator_call`)",
                )
            };
            Self { seat, entry: &*seat.chain.newest_entry(), registers }
        }
    }

    #[inline(always)]
    pub(super) fn mutator(self) -> &'a Mutator {
        self.seat.mutator()
    }

    /// Runs `work`. If it fails or panics, the managed frames are dropped and their entry is told.
    ///
    /// # Safety
    /// As [`Self::new`].
    #[inline(always)]
    pub(super) unsafe fn with(
        registers: *mut Registers,
        work: impl FnOnce(Leaving<'_>) -> Result<Ending>,
    ) {
        // SAFETY: the caller's promise.
        let leaving = unsafe { Leaving::new(registers) };
        let finish = || match work(leaving)? {
            Ending::Resume => Ok(()),
            Ending::Throw(reference) => leaving.throw(reference),
        };
        match catch_unwind(AssertUnwindSafe(finish)) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => leaving.abandon(Failure::Error(error.marked_as_refusal(false))),
            Err(payload) => leaving.abandon(Failure::Panic(payload)),
        }
    }

    /// Makes the trampoline resume at the entry.
    #[cold]
    fn abandon(self, failure: Failure) {
        self.entry.failure.set(Some(failure));
        // SAFETY: the entry is on this stack, and its way in wrote these. That restores the rest
        // from its frame pointer.
        unsafe {
            let block = &*self.entry.block.get();
            self.set(arch::FP, &block.fp.assume_init().to_ne_bytes());
            (*self.registers).resume_at(block.return_address.assume_init(), self.entry.sp());
        }
    }

    /// Makes the trampoline resume at the nearest landing pad. Invalidated frames on the way get the
    /// reference in their handlers, which may end the throw, or go on with it or with another.
    #[inline(never)]
    fn throw(self, mut reference: u64) -> Result<()> {
        loop {
            // SAFETY: the trampoline is running, and its frame is the entry's newest.
            let landing = self.mutator().0.with_walker(|walker| unsafe {
                walker.unwind(&self.seat.chain, self.entry, self.registers)
            });
            self.set(arch::INTEGER_RESULT, &reference.to_ne_bytes());
            let ending = match landing? {
                Landing::Pad => Ending::Resume,
                Landing::Invalidated => self.ask_module(Request::Throw)?,
                Landing::Entry => return Err(self.mutator().exception(reference)),
            };
            match ending {
                Ending::Resume => return Ok(()),
                Ending::Throw(next) => reference = next,
            }
        }
    }

    /// Runs the VM's code, with a stack that can be walked.
    ///
    /// # Errors
    /// If the stack's frames must not go on.
    #[inline(always)]
    pub(super) fn run<R>(
        self,
        purpose: &Purpose<'_>,
        handler: impl FnOnce(Call<'_>) -> R,
    ) -> Result<R> {
        let seat = self.seat;
        // SAFETY: the trampoline is running, and the exit does not leave this function.
        let exit = unsafe { Exit::new(self.entry, self.registers, purpose) };
        // SAFETY: `come_back` pops it.
        unsafe { seat.chain.push_exit(&exit) };
        seat.chain.note_seen_at(self.cursor().resume.in_call());
        seat.become_native(null());
        let on_panic = guard((seat, &exit), |(seat, exit)| _ = come_back(seat, exit));
        let result = handler(Call { seat, exit: &exit });
        ScopeGuard::into_inner(on_panic);
        if come_back(seat, &exit) { Ok(result) } else { Err(cancelled()) }
    }

    /// As [`Self::run`], and again if the handler forwards to a function that has gone meanwhile.
    /// Then gives its reply to `answer`.
    #[inline(always)]
    pub(super) fn ask(
        self,
        purpose: &Purpose<'_>,
        retry: Retry,
        handler: impl Fn(Call<'_>) -> Reply,
        answer: impl Fn(Reply) -> Result<Ending>,
    ) -> Result<Ending> {
        // A scalar is taken apart at once. Moving a whole reply that has just been written in parts
        // stalls the processor for longer than all the rest takes.
        let mut other = None;
        let scalar = self.run(
            purpose,
            #[inline(always)]
            |call| {
                let reply = handler(call);
                let Outcome::Scalar(bits, ty) = reply.0 else {
                    other = Some(reply);
                    return None;
                };
                std::mem::forget(reply);
                Some((bits, ty))
            },
        )?;
        if let Some((bits, ty)) = scalar {
            std::mem::forget(other);
            return answer(Reply(Outcome::Scalar(bits, ty)));
        }
        match other.expect("it was not a scalar") {
            Reply(Outcome::Forward(target)) if !target.is_live() => {
                answer(self.ask_again(purpose, retry, &handler, target)?)
            }
            reply => answer(reply),
        }
    }

    #[cold]
    fn ask_again(
        self,
        purpose: &Purpose<'_>,
        retry: Retry,
        handler: &dyn Fn(Call<'_>) -> Reply,
        mut gone: Function,
    ) -> Result<Reply> {
        for _ in 1..MOST_FORWARDS {
            if retry == Retry::AfterRaces && gone.was_ended_by_this_thread() {
                break;
            }
            match self.run(purpose, handler)? {
                Reply(Outcome::Forward(target)) if target.is_same(&gone) => break,
                Reply(Outcome::Forward(target)) if !target.is_live() => gone = target,
                reply => return Ok(reply),
            }
        }
        Err(gone.refusal())
    }

    /// Hands the exit to the handlers of the module that it came from.
    #[inline(always)]
    pub(super) fn ask_module(self, request: Request) -> Result<Ending> {
        let mut resume = self.cursor().resume;
        if request == Request::InvalidationPoint {
            resume = ReturnAddress(invalidation_key(resume.0));
        }
        let at = self.find(resume)?;
        // SAFETY: the trampoline is running, and its frame is stopped there.
        unsafe { at.module.handlers.answer(request, &at, self.registers) }
    }

    /// Ends a call of the C convention whose result type is not known, so may be in either register.
    ///
    /// A function to forward to has been seen to be live since the VM's code last ran. So it cannot
    /// be freed before this thread is next in that.
    #[inline(always)]
    pub(super) fn reply(self, reply: Reply) -> Result<Ending> {
        match reply.0 {
            Outcome::Nothing => {
                self.set(arch::INTEGER_RESULT, &[0; 8]);
                self.set(arch::FIRST_VECTOR, &[0; 16]);
            }
            Outcome::Scalar(bits, _) => {
                self.set(arch::INTEGER_RESULT, &bits.to_ne_bytes());
                self.set(arch::FIRST_VECTOR, &bits.to_ne_bytes());
            }
            Outcome::Vector(bytes, _) => self.set(arch::FIRST_VECTOR, &bytes),
            // SAFETY: the trampoline is running.
            Outcome::Forward(target) => unsafe { (*self.registers).forward(target.address()) },
            Outcome::Throw(reference) => return Ok(Ending::Throw(reference)),
            Outcome::Fail(error) => return self.fail(error),
        }
        Ok(Ending::Resume)
    }

    /// An error that holds a reference of this runtime throws it.
    #[cold]
    pub(super) fn fail(self, error: crate::error::Error) -> Result<Ending> {
        error.thrown_in(self.mutator().0.core.address()).map(Ending::Throw).ok_or(error)
    }

    #[inline]
    pub(super) fn set(self, register: u16, bytes: &[u8]) {
        debug_assert!(bytes.len() <= if arch::is_general(register) { 8 } else { 16 });
        // SAFETY: the trampoline is running, and callers write 16 bytes only to vector registers.
        unsafe {
            Registers::home(self.registers, register)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }

    #[inline]
    pub(super) fn cursor(self) -> Cursor {
        // SAFETY: the trampoline is running.
        unsafe { Cursor::at_exit(self.registers) }
    }

    /// Looks up where the frame that left is stopped.
    #[inline(always)]
    pub(super) fn find(self, resume: ReturnAddress) -> Result<Safepoint> {
        let registry = &self.mutator().0.core.registry;
        let mut cache = self.mutator().0.walk_cache.borrow_mut();
        cache.refresh(registry);
        // SAFETY: that frame is stopped there for as long as this exit lasts.
        let known = unsafe { cache.find(resume, registry) }?;
        Ok(*cache.safepoint(&known))
    }
}

/// Returns whether the managed frames may go on.
#[inline(always)]
fn come_back(seat: &Seat, exit: &Exit) -> bool {
    let may_go_on = seat.chain.pop_exit(exit);
    seat.become_managed();
    may_go_on
}

/// Where the parameters of a runtime function or lazy stub are.
pub(super) fn locate_parameters(types: &[ValueType]) -> Result<Box<[Located]>> {
    let locations = arch::argument_locations(types.iter().copied());
    let located: Box<[Located]> =
        locations.zip(types).map(|(location, &ty)| Located { location, ty }).collect();
    if let Some(ty) = types.get(located.len()) {
        bail!(
            BadCase,
            "a parameter of type {ty:?} cannot be located; list only those before it, and put references first"
        );
    }
    Ok(located)
}
