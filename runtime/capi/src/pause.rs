//! Pauses as values, and handshakes with one thread.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use ::stackmap_runtime::{Frame, Pause, Root, StoppedThread};

use crate::boundary::{Data, required};
use crate::control::stackmap_frame_finder;
use crate::entry::{c_string, entry, free};
use crate::error::{Result, stackmap_error_kind};
use crate::fiber::stackmap_stack;
use crate::mutator::stackmap_mutator;
use crate::runtime::stackmap_runtime;
use crate::world::{number_of, with_frame};

/// Every attached thread, stopped until this is freed. Any thread may use it or free it.
pub struct stackmap_pause {
    /// They borrow from the pause, so they go first.
    threads: Vec<stackmap_stopped_thread<'static>>,
    pub(crate) pause: Box<Pause>,
}

/// An attached thread that is standing still, in a pause or a handshake. Any thread may use it.
pub struct stackmap_stopped_thread<'a>(StoppedThread<'a>);

/// Slots that hold references. They last until the pause or handshake ends. Any thread may store
/// new addresses in them until then, and the derived pointers follow at that point.
#[repr(C)]
pub struct stackmap_roots {
    slots: *const *mut u64,
    count: usize,
}

/// A thread that a pause is waiting for.
#[repr(C)]
pub struct stackmap_straggler {
    size: usize,
    /// Its `stackmap_current_thread`.
    thread: u64,
    /// What it gave to `stackmap_mutator_set_data`.
    thread_data: usize,
    /// It is in managed code or a leaf function, and not in the VM's own code.
    is_in_managed_code: bool,
    /// Where its stack last went into or out of managed code, or zero.
    last_address: usize,
    /// All of that, and the name of that function, as a sentence for a log.
    description: *const c_char,
}

fn give(found: &[Root<'_>], roots: &mut MaybeUninit<stackmap_roots>) -> Result<()> {
    // A `Root` is the address of its slot.
    roots.write(stackmap_roots { slots: found.as_ptr().cast(), count: found.len() });
    Ok(())
}

/// Sets a word that a collector gets with this thread, such as the address of its allocator.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_set_data(
    mutator: Option<&stackmap_mutator>,
    thread_data: usize,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator);
        mutator.0.set_data(thread_data);
        Ok(())
    })
}

/// Gives what `stackmap_mutator_set_data` last set for this thread, or zero.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_data(
    mutator: Option<&stackmap_mutator>,
    thread_data: Option<&mut MaybeUninit<usize>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, thread_data);
        thread_data.write(mutator.0.data());
        Ok(())
    })
}

/// Blocks until the next `stackmap_pause` has been freed. A thread that has asked its collector for
/// a collection calls this, and must not poll or block between the two.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_mutator_wait_for_pause(
    mutator: Option<&stackmap_mutator>,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator);
        Ok(mutator.0.wait_for_pause()?)
    })
}

/// Stops all attached threads, after any pause that is in progress. An attached thread may do this
/// only inside `stackmap_mutator_blocking`, which then cannot return until the pause is freed.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_runtime_pause(
    runtime: Option<&stackmap_runtime>,
    pause: Option<&mut MaybeUninit<Box<stackmap_pause>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime, pause);
        let mut made =
            Box::new(stackmap_pause { threads: Vec::new(), pause: Box::new(runtime.0.pause()?) });
        // SAFETY: the pause stays where it is until after `threads` is dropped.
        let borrowed: &'static Pause = unsafe { &*std::ptr::from_ref(&*made.pause) };
        made.threads.extend(borrowed.threads().map(stackmap_stopped_thread));
        pause.write(made);
        Ok(())
    })
}

/// Moves the derived pointers with their bases, and lets the threads go on.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_pause_free(pause: Option<Box<stackmap_pause>>) {
    free(pause);
}

/// Visits each attached thread. What `visit` is given lasts until the pause is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_pause_threads(
    pause: Option<&stackmap_pause>,
    visit: Option<
        unsafe extern "C" fn(data: *mut c_void, stopped_thread: &stackmap_stopped_thread<'_>),
    >,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(pause, visit);
        // SAFETY: the caller gave the callback for this.
        pause.threads.iter().for_each(|thread| unsafe { visit(data, thread) });
        Ok(())
    })
}

/// As `stackmap_stopped_thread_roots`, for a suspended stack. A stack that is on a thread gives none.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_pause_roots_of(
    pause: Option<&stackmap_pause>,
    stack: Option<&stackmap_stack>,
    roots: Option<&mut MaybeUninit<stackmap_roots>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(pause, stack, roots);
        give(pause.pause.roots_of(&stack.0)?, roots)
    })
}

/// Gives the references that have been thrown out of managed code, and not yet caught.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_pause_exception_roots(
    pause: Option<&stackmap_pause>,
    roots: Option<&mut MaybeUninit<stackmap_roots>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(pause, roots);
        give(pause.pause.exception_roots(), roots)
    })
}

/// Gives its `stackmap_current_thread`, and what it gave to `stackmap_mutator_set_data`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_stopped_thread_identify(
    stopped_thread: Option<&stackmap_stopped_thread<'_>>,
    thread: Option<&mut MaybeUninit<u64>>,
    thread_data: Option<&mut MaybeUninit<usize>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(stopped_thread, thread, thread_data);
        thread.write(number_of(stopped_thread.0.id()));
        thread_data.write(stopped_thread.0.data());
        Ok(())
    })
}

/// Gives the roots of its own stack and of those that it has entered. Asking again gives the same.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_stopped_thread_roots(
    stopped_thread: Option<&stackmap_stopped_thread<'_>>,
    roots: Option<&mut MaybeUninit<stackmap_roots>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(stopped_thread, roots);
        give(stopped_thread.0.roots()?, roots)
    })
}

/// As `stackmap_mutator_find_frame`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_stopped_thread_find_frame(
    stopped_thread: Option<&stackmap_stopped_thread<'_>>,
    visit: stackmap_frame_finder,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(stopped_thread, visit);
        // SAFETY: the caller gave the callback for this.
        let ends =
            |frame: &Frame<'_>| with_frame(frame, |it| unsafe { visit(data, it) }).then_some(());
        Ok(stopped_thread.0.find_frame(ends).map(drop)?)
    })
}

/// Gives the `stackmap_current_thread` of each thread that is attached now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_threads(
    runtime: Option<&stackmap_runtime>,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, thread: u64)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime, visit);
        // SAFETY: the caller gave the callback for this.
        runtime.0.threads().into_iter().for_each(|id| unsafe { visit(data, number_of(id)) });
        Ok(())
    })
}

/// Runs `work` while one thread stands still, and the others run on. That thread runs it at its next
/// poll, or this one does if it is blocked. It is not run if that thread is not attached. It may do
/// only what the visitor of a walk may.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_handshake(
    runtime: Option<&stackmap_runtime>,
    thread: u64,
    work: Option<
        unsafe extern "C" fn(data: *mut c_void, stopped_thread: &stackmap_stopped_thread<'_>),
    >,
    data: *mut c_void,
) -> stackmap_error_kind {
    // SAFETY: the caller gave the callback for this, and knows that another thread may run it.
    entry(|| unsafe {
        required!(runtime, work);
        let data = Data::new(data, None);
        if let Some(id) = runtime.0.threads().into_iter().find(|&id| number_of(id) == thread) {
            runtime
                .0
                .handshake(id, |stopped| work(data.pointer(), &stackmap_stopped_thread(stopped)))?;
        }
        Ok(())
    })
}

/// Visits the threads that a pause is waiting for now, if one is. Any thread may ask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_stragglers(
    runtime: Option<&stackmap_runtime>,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, straggler: &stackmap_straggler)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime, visit);
        for found in runtime.0.stragglers() {
            let description = c_string(&found.to_string());
            let straggler = stackmap_straggler {
                size: size_of::<stackmap_straggler>(),
                thread: number_of(found.thread),
                thread_data: found.data,
                is_in_managed_code: found.is_in_managed_code,
                last_address: found.last_address,
                description: description.as_ptr(),
            };
            // SAFETY: the caller gave the callback for this.
            unsafe { visit(data, &straggler) };
        }
        Ok(())
    })
}
