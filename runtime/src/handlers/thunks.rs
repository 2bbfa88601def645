//! The ways out that every runtime has.

use stackmap_patcher::{CodeSpace, Reach, host};

use super::leaving::Leaving;
use crate::arch::{self, Hook, Registers, Trampoline};
use crate::error::Result;
use crate::module::{Ending, Request, Thunks, place, thunk_code};
use crate::stack::Purpose;

macro_rules! hooks {
    ($($name:ident => $work:expr;)*) => {$(
        static $name: Hook = {
            /// # Safety
            /// Only a trampoline may run a hook.
            unsafe extern "C" fn run(_: *const Hook, registers: *mut Registers) {
                // SAFETY: the caller's promise.
                unsafe { Leaving::with(registers, $work) }
            }
            Hook { run }
        };
    )*};
}

hooks! {
    MISS => |leaving| leaving.ask_module(Request::Miss);
    REDIRECT => |leaving| leaving.call_redirected();
    POLL => poll;
    POLL_WITHOUT_INTERRUPTS => poll_without_interrupts;
    THROW => throw;
    STACK_CHECK => |leaving| leaving.check_stack();
    GUARD => |leaving| leaving.ask_module(Request::FailedGuard);
    INVALIDATION => |leaving| leaving.ask_module(Request::InvalidationPoint);
    DIVERSION => |leaving| leaving.deoptimize_on_return();
}

/// The thread stays in managed code, so no other thread frees the case that called.
static CALL_LEAF: Hook = {
    /// # Safety
    /// Only a trampoline may run it, for a case that has pushed a leaf function and two arguments.
    unsafe extern "C" fn run(_: *const Hook, registers: *mut Registers) {
        #[repr(C)]
        struct Pushed(unsafe extern "C" fn(u64, u64), u64, u64);
        // SAFETY: the caller's promise, and whoever added the case vouched for the function.
        unsafe {
            let Pushed(leaf, first, second) = *std::ptr::with_exposed_provenance((*registers).sp());
            leaf(first, second);
        }
    }
    Hook { run }
};

fn poll(leaving: Leaving<'_>) -> Result<Ending> {
    let interrupted = leaving.run(&Purpose::call(&[]), |call| {
        call.mutator().answer_compiled_poll();
        call.mutator().check_interrupts()
    })?;
    interrupted.map_or_else(|error| leaving.fail(error), |()| Ok(Ending::Resume))
}

fn poll_without_interrupts(leaving: Leaving<'_>) -> Result<Ending> {
    leaving.run(&Purpose::call(&[]), |call| call.mutator().answer_compiled_poll())?;
    Ok(Ending::Resume)
}

fn throw(leaving: Leaving<'_>) -> Result<Ending> {
    // SAFETY: the trampoline is running, and loading checked that the call passes a reference.
    let argument = unsafe {
        Registers::home(leaving.registers, arch::INTEGER_ARGUMENTS[0]).cast::<u64>().read()
    };
    Ok(Ending::Throw(argument))
}

pub(crate) fn make_thunks(space: &CodeSpace) -> Result<Thunks> {
    let mut code = Vec::new();
    let mut add = |trampoline: Trampoline, hook: &'static Hook| {
        let offset = code.len();
        code.extend(thunk_code(trampoline, hook));
        code.resize(offset + host::THUNK, 0);
        offset
    };
    let miss = add(arch::leave_by_call, &MISS);
    let miss_with_integers = add(arch::leave_keeping_integers(), &MISS);
    let miss_keeping_narrow = add(arch::leave_keeping_narrow_vectors(), &MISS);
    let leaf_caller = add(arch::leave_keeping_all, &CALL_LEAF);
    let throw = add(arch::leave_with_arguments(1), &THROW);
    let stack_check = add(arch::leave_with_arguments(0), &STACK_CHECK);
    let poll_without_interrupts = add(arch::leave_keeping_all, &POLL_WITHOUT_INTERRUPTS);
    let miss_keeping_all = add(arch::leave_keeping_all, &MISS);
    let redirect = add(arch::leave_keeping_all, &REDIRECT);
    let poll = add(arch::leave_keeping_all, &POLL);
    let guard = add(arch::leave_by_call, &GUARD);
    let invalidation = add(arch::leave_keeping_all, &INVALIDATION);
    let diversion = add(arch::leave_on_return, &DIVERSION);
    let memory = place(space, &code, &Reach::anywhere())?;
    let start = memory.start();
    Ok(Thunks {
        miss: start + miss,
        miss_with_integers: start + miss_with_integers,
        miss_keeping_narrow: start + miss_keeping_narrow,
        leaf_caller: start + leaf_caller,
        throw: start + throw,
        stack_check: start + stack_check,
        poll_without_interrupts: start + poll_without_interrupts,
        miss_keeping_all: start + miss_keeping_all,
        redirect: start + redirect,
        poll: start + poll,
        guard: start + guard,
        invalidation: start + invalidation,
        diversion: start + diversion,
        memory,
    })
}
