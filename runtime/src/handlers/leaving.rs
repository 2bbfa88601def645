//! The transition out of managed code and back, which every kind of exit shares.

use std::panic::{AssertUnwindSafe, catch_unwind};

use scopeguard::defer;
use stackmap_parser::sites::ValueType;

use super::reply::Outcome;
use super::{Call, Reply};
use crate::arch::{self, Located, Registers};
use crate::error::{Result, bail, fatal};
use crate::function::Function;
use crate::ids::ReturnAddress;
use crate::module::{Request, Safepoint, invalidation_key};
use crate::stack::{Cursor, Exit, Failure, Purpose};
use crate::threads::{Activity, CURRENT, Mutator};

/// Managed code that has left by a trampoline.
#[derive(Clone, Copy)]
pub(super) struct Leaving<'a> {
    pub(super) mutator: &'a Mutator,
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

impl Leaving<'_> {
    /// # Safety
    /// A trampoline on this thread saved `registers`, and resumes from them after the result goes.
    #[inline]
    pub(super) unsafe fn new(registers: *mut Registers) -> Self {
        // SAFETY: `CURRENT` is set only while the mutator is borrowed by a call on this stack.
        let mutator = unsafe { CURRENT.get().as_ref() };
        match mutator {
            Some(mutator) if mutator.0.activity() == Activity::Managed => {
                Self { mutator, registers }
            }
            _ => fatal(
                "managed code called the runtime, but was not entered through `Mutator::call`",
            ),
        }
    }

    /// Runs `work`. If it fails or panics, the managed frames are dropped and their entry is told.
    ///
    /// # Safety
    /// As [`Self::new`].
    #[inline]
    pub(super) unsafe fn with(
        registers: *mut Registers,
        work: impl FnOnce(Leaving<'_>) -> Result<()>,
    ) {
        // SAFETY: the caller's promise.
        let leaving = unsafe { Leaving::new(registers) };
        match catch_unwind(AssertUnwindSafe(|| work(leaving))) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => leaving.abandon(Failure::Error(error)),
            Err(payload) => leaving.abandon(Failure::Panic(payload)),
        }
    }

    /// Makes the trampoline resume at the newest entry.
    #[cold]
    fn abandon(self, failure: Failure) {
        // SAFETY: the entry is on this stack, and `arch::enter` restores the rest from its frame
        // pointer.
        unsafe {
            let entry = &*self.mutator.0.stack().newest_entry();
            entry.failure.set(Some(failure));
            let block = &*entry.block.get();
            self.set(arch::FP, &block.fp.to_ne_bytes());
            (*self.registers).resume_at(block.return_address, block.sp);
        }
    }

    /// Runs the VM's code, with a stack that can be walked.
    #[inline]
    pub(super) fn run<R>(self, purpose: &Purpose<'_>, handler: impl FnOnce(Call<'_>) -> R) -> R {
        let attachment = &*self.mutator.0;
        let thread = &*attachment.thread;
        // SAFETY: the trampoline is running, and the exit does not leave this function.
        let exit = unsafe { Exit::new(&thread.stack, self.registers, purpose) };
        // SAFETY: it is popped below.
        unsafe { thread.stack.push_exit(&exit) };
        attachment.set_activity(Activity::Native);
        thread.reader.leave();
        defer! {
            attachment.core.enter_code(thread);
            attachment.set_activity(Activity::Managed);
            thread.stack.pop_exit();
        }
        handler(Call { mutator: self.mutator, exit: &exit })
    }

    /// As [`Self::run`], and again if the handler forwards to a function that has gone meanwhile.
    #[inline]
    pub(super) fn ask(
        self,
        purpose: &Purpose<'_>,
        retry: Retry,
        handler: impl Fn(Call<'_>) -> Reply,
    ) -> Reply {
        let mut gone: Option<Function> = None;
        let mut attempts = 1;
        loop {
            let reply = self.run(purpose, &handler);
            let Outcome::Forward(target) = &reply.0 else { return reply };
            if target.is_live() {
                // Its code cannot be freed before this thread is next in the VM's.
                return Reply::forward(target.address());
            }
            let is_repeated = gone.is_some_and(|gone| gone.is_same(target));
            let is_own_doing = retry == Retry::AfterRaces && target.was_ended_by_this_thread();
            if is_repeated || is_own_doing || attempts == MOST_FORWARDS {
                return reply;
            }
            gone = Some(target.clone());
            attempts += 1;
        }
    }

    /// Hands the exit to the handlers of the module that it came from.
    #[inline]
    pub(super) fn ask_module(self, request: Request) -> Result<()> {
        let mut resume = self.cursor().resume;
        if request == Request::InvalidationPoint {
            resume = ReturnAddress(invalidation_key(resume.0));
        }
        let at = self.find(resume)?;
        // SAFETY: the trampoline is running, and its frame is stopped there.
        unsafe { at.module.handlers.answer(request, &at, self.registers) }
    }

    /// Ends a call of the C convention whose result type is not known, so may be in either register.
    #[inline]
    pub(super) fn reply(self, reply: Reply) -> Result<()> {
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
            Outcome::Forward(target) => {
                let address = target.live_address()?;
                // SAFETY: the trampoline is running, and no safepoint comes before the jump.
                unsafe { (*self.registers).forward(address) };
            }
            Outcome::Fail(error) => return Err(error),
        }
        Ok(())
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
    #[inline]
    pub(super) fn find(self, resume: ReturnAddress) -> Result<Safepoint> {
        let registry = &self.mutator.0.core.registry;
        let mut cache = self.mutator.0.walk_cache.borrow_mut();
        cache.refresh(registry);
        // SAFETY: that frame is stopped there for as long as this exit lasts.
        let known = unsafe { cache.find(resume, registry) }?;
        Ok(*cache.safepoint(&known))
    }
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
