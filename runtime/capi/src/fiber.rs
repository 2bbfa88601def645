//! Stacks that the VM switches between, and ready-made fibers.

use std::cell::{RefCell, RefMut};
use std::ffi::c_void;
use std::mem::MaybeUninit;

use ::stackmap_runtime::{Fiber, FiberState, Mutator, Stack};

use crate::boundary::{Data, required, stackmap_release};
use crate::entry::{callback, entry, free, switch_from_fiber, switch_to_fiber};
use crate::error::stackmap_error_kind::STACKMAP_ERROR_WRONG_STATE;
use crate::error::{Failure, Result, stackmap_error_kind};
use crate::mutator::stackmap_mutator;
use crate::runtime::stackmap_runtime;
use crate::world::stackmap_world;

/// The runtime's record of a stack that is not a thread's own. While it is suspended it keeps its
/// code loaded, but its references are not roots: see `stackmap_world_for_each_root_of`.
pub struct stackmap_stack(pub(crate) Stack);

/// A function that runs on a stack of its own, and may suspend from any depth.
pub struct stackmap_fiber {
    fiber: RefCell<Fiber>,
    /// It stays where it is, and a collector can have it while `fiber` is running.
    stack: *const stackmap_stack,
}

/// Makes the record for a stack that the VM switches to by itself, as with `swapcontext`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_runtime_stack(
    runtime: Option<&stackmap_runtime>,
    start: usize,
    bytes: usize,
    stack: Option<&mut MaybeUninit<Box<stackmap_stack>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime, stack);
        stack.write(Box::new(stackmap_stack(runtime.0.stack(start..start.saturating_add(bytes)))));
        Ok(())
    })
}

/// Forgets a suspended stack's frames, which must then never run.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_stack_free(stack: Option<Box<stackmap_stack>>) {
    free(stack);
}

/// Says whether it has been entered since its roots were last asked for.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_stack_has_run_since_scan(
    stack: Option<&stackmap_stack>,
    has_run: Option<&mut MaybeUninit<bool>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(stack, has_run);
        has_run.write(stack.0.has_run_since_scan());
        Ok(())
    })
}

/// Call this just before switching to a suspended stack. The stack that the thread is on waits for
/// that one, and its references stay among the thread's roots.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_enter_stack(
    mutator: Option<&stackmap_mutator>,
    stack: Option<&stackmap_stack>,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, stack);
        // SAFETY: the caller switches next.
        Ok(unsafe { mutator.0.enter_stack(&stack.0) }?)
    })
}

/// Call this just before or after switching back to the stack from which one was last entered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_leave_stack(
    mutator: Option<&stackmap_mutator>,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator);
        // SAFETY: the caller switches.
        Ok(unsafe { mutator.0.leave_stack() }?)
    })
}

/// As `stackmap_world_for_each_root`, for a suspended stack. Ask once in a collection, on reaching
/// its owner. A stack that is on a thread gives none here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_world_for_each_root_of(
    world: Option<&stackmap_world<'_, '_>>,
    stack: Option<&stackmap_stack>,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, root: *mut u64)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(world, stack, visit);
        for root in world.get()?.root_set_of(&stack.0)?.roots() {
            // SAFETY: the caller gave the callback for this.
            unsafe { visit(data, root.as_ptr()) };
        }
        Ok(())
    })
}

/// What a fiber runs. `value` is that of the first resume.
pub type stackmap_fiber_body = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        mutator: &stackmap_mutator,
        value: u64,
        result: &mut u64,
    ) -> MaybeUninit<stackmap_error_kind>,
>;

/// Makes a fiber that has not started. With `stack_bytes` zero it has 256 KiB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_fiber_new(
    mutator: Option<&stackmap_mutator>,
    stack_bytes: usize,
    body: stackmap_fiber_body,
    data: *mut c_void,
    release: stackmap_release,
    fiber: Option<&mut MaybeUninit<Box<stackmap_fiber>>>,
) -> stackmap_error_kind {
    // SAFETY: the caller passes callbacks that take `data`.
    entry(|| unsafe {
        let data = Data::new(data, release);
        required!(mutator, body, fiber);
        let run = move |mutator: &Mutator, value| {
            let mut result = 0;
            let mutator = stackmap_mutator::borrowed(mutator);
            switch_to_fiber(None);
            let ran = callback(|| body(data.pointer(), mutator, value, &mut result));
            switch_from_fiber();
            ran.map(|()| result).map_err(Failure::into_error)
        };
        let made = match stack_bytes {
            0 => Fiber::new(&mutator.0, run),
            bytes => Fiber::with_stack_size(&mutator.0, bytes, run),
        }?;
        const { assert!(size_of::<stackmap_stack>() == size_of::<Stack>()) };
        let stack = std::sync::Arc::as_ptr(made.stack()).cast();
        fiber.write(Box::new(stackmap_fiber { fiber: made.into(), stack }));
        Ok(())
    })
}

impl stackmap_fiber {
    fn get(&self) -> Result<RefMut<'_, Fiber>> {
        let is_running =
            |_| Failure::new(STACKMAP_ERROR_WRONG_STATE, "the fiber is already running");
        self.fiber.try_borrow_mut().map_err(is_running)
    }
}

/// Runs a fiber until it suspends or ends, and passes on any error that it ends with. Its
/// `stackmap_mutator_suspend` gives `value`, or throws it if `throws` is set.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_fiber_resume(
    fiber: Option<&stackmap_fiber>,
    mutator: Option<&stackmap_mutator>,
    value: u64,
    throws: bool,
    result: Option<&mut MaybeUninit<u64>>,
    is_finished: Option<&mut MaybeUninit<bool>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(fiber, mutator, result, is_finished);
        let (mut fiber, mutator) = (fiber.get()?, &mutator.0);
        let state = match throws {
            true => fiber.resume_with_error(mutator, mutator.exception(value)),
            false => fiber.resume(mutator, value),
        };
        is_finished.write(fiber.is_finished());
        let (FiberState::Suspended(given) | FiberState::Finished(given)) = state?;
        result.write(given);
        Ok(())
    })
}

/// Suspends the fiber that this thread is running. Pass on any error: the fiber may have been thrown
/// into, or be being freed.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_suspend(
    mutator: Option<&stackmap_mutator>,
    value: u64,
    resumed_with: Option<&mut MaybeUninit<u64>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, resumed_with);
        let its_last = switch_from_fiber();
        let resumed = mutator.0.suspend(value);
        if let Some(its_last) = its_last {
            switch_to_fiber(its_last);
        }
        resumed_with.write(resumed?);
        Ok(())
    })
}

/// Gives its stack, which lasts as long as it does and is not to be freed.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_fiber_stack(
    fiber: Option<&stackmap_fiber>,
    stack: Option<&mut MaybeUninit<*const stackmap_stack>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(fiber, stack);
        stack.write(fiber.stack);
        Ok(())
    })
}

/// Lets a suspended fiber be resumed by the thread of `mutator`, and no other. Its frames must hold
/// nothing that is tied to a thread, and no mutator but those that callbacks were given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_fiber_move_to(
    fiber: Option<&stackmap_fiber>,
    mutator: Option<&stackmap_mutator>,
) -> stackmap_error_kind {
    entry(|| {
        required!(fiber, mutator);
        // SAFETY: the caller vouches for its frames.
        unsafe { fiber.get()?.move_to(&mutator.0) };
        Ok(())
    })
}

/// Frees a fiber that is not running. If it is suspended, its `stackmap_mutator_suspend` first fails
/// with `STACKMAP_ERROR_CANCELLED`, so that its callbacks return.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_fiber_free(fiber: Option<Box<stackmap_fiber>>) {
    free(fiber);
}
