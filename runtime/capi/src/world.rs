//! Pauses, roots and frames.

use std::cell::{RefCell, RefMut};
use std::ffi::{CStr, c_char, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::MaybeUninit;
use std::thread::ThreadId;

use stackmap_runtime::{Frame, Root, World};

use crate::boundary::required;
use crate::entry::{c_string, callback, entry};
use crate::error::stackmap_error_kind::STACKMAP_ERROR_WRONG_STATE;
use crate::error::{Failure, Result, stackmap_error_kind};
use crate::mutator::stackmap_mutator;
use crate::value::stackmap_values;

/// Every attached thread, stopped.
pub struct stackmap_world<'a, 'pause>(RefCell<&'a mut World<'pause>>);

impl<'a, 'pause> stackmap_world<'a, 'pause> {
    pub(crate) fn get(&self) -> Result<RefMut<'_, &'a mut World<'pause>>> {
        self.0.try_borrow_mut().map_err(|_| {
            Failure::new(
                STACKMAP_ERROR_WRONG_STATE,
                "a visitor cannot use the world that called it",
            )
        })
    }
}

/// A managed frame on a stack that is standing still.
#[repr(C)]
pub struct stackmap_frame<'a> {
    size: usize,
    /// The `stackmap_current_thread` of the thread whose stack it is on.
    thread: u64,
    /// Which `stackmap_mutator_call` it runs under: 0 for its thread's newest, then 1, and so on.
    activation: usize,
    /// The address at which it will go on.
    return_address: usize,
    function_address: usize,
    /// It is null if the symbol was stripped.
    function_name: *const c_char,
    /// The ID of the site that it is at. It is null if the call has no record.
    site_id: Option<&'a u64>,
    /// The site's live values.
    values: &'a stackmap_values<'a>,
}

pub type stackmap_frame_visitor =
    Option<unsafe extern "C" fn(data: *mut c_void, frame: &stackmap_frame<'_>)>;

/// The standard library shows a thread's number only to a hasher.
pub(crate) fn number_of(thread: ThreadId) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(thread)
}

pub(crate) fn with_frame<R>(frame: &Frame<'_>, visit: impl FnOnce(&stackmap_frame<'_>) -> R) -> R {
    let name = frame.function_name().map(c_string);
    visit(&stackmap_frame {
        size: size_of::<stackmap_frame<'_>>(),
        thread: number_of(frame.thread()),
        activation: frame.activation(),
        return_address: frame.return_address(),
        function_address: frame.function_address(),
        function_name: name.as_deref().map_or(std::ptr::null(), CStr::as_ptr),
        site_id: frame.site_id().as_ref(),
        values: &stackmap_values::Any(frame.values()),
    })
}

/// Gives the number by which frames name the calling thread.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_current_thread(
    thread: Option<&mut MaybeUninit<u64>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(thread);
        thread.write(number_of(std::thread::current().id()));
        Ok(())
    })
}

/// Visits this thread's managed frames, newest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_for_each_frame(
    mutator: Option<&stackmap_mutator>,
    visit: stackmap_frame_visitor,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, visit);
        // SAFETY: the caller gave the callback for this.
        let visit = |frame: &stackmap_frame<'_>| unsafe { visit(data, frame) };
        Ok(mutator.0.for_each_frame(|frame| with_frame(frame, visit))?)
    })
}

/// Stops all attached threads, runs `work`, lets them go on, and passes on any error of its. It is
/// refused in the handler of a patchpoint, in a leaf function, and during this thread's own pause.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_mutator_stop_the_world(
    mutator: Option<&stackmap_mutator>,
    work: Option<
        unsafe extern "C" fn(
            data: *mut c_void,
            world: &stackmap_world<'_, '_>,
        ) -> MaybeUninit<stackmap_error_kind>,
    >,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(mutator, work);
        mutator.0.stop_the_world(|world| {
            // SAFETY: the caller gave the callback for this.
            callback(|| unsafe { work(data, &stackmap_world(RefCell::new(world))) })
        })?
    })
}

/// Visits each root once, then moves derived pointers with their bases. `visit` may store the
/// object's new address. If a frame's roots are unknown, that is an error and none is visited.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_world_for_each_root(
    world: Option<&stackmap_world<'_, '_>>,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, root: *mut u64)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(world, visit);
        // SAFETY: the caller gave the callback for this.
        Ok(world.get()?.for_each_root(|root| unsafe { visit(data, root.as_ptr()) })?)
    })
}

/// As `stackmap_world_for_each_root`, with all the roots at once. Other threads may work on them
/// until `work` returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_world_root_set(
    world: Option<&stackmap_world<'_, '_>>,
    work: Option<unsafe extern "C" fn(data: *mut c_void, roots: *const *mut u64, count: usize)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(world, work);
        let mut world = world.get()?;
        let set = world.root_set()?;
        let roots = Vec::from_iter(set.roots().iter().map(Root::as_ptr));
        // SAFETY: the caller gave the callback for this.
        unsafe { work(data, roots.as_ptr(), roots.len()) };
        Ok(())
    })
}

/// Visits the managed frames of every thread, each thread's from newest to oldest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_world_for_each_frame(
    world: Option<&stackmap_world<'_, '_>>,
    visit: stackmap_frame_visitor,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(world, visit);
        // SAFETY: the caller gave the callback for this.
        let visit = |frame: &stackmap_frame<'_>| unsafe { visit(data, frame) };
        Ok(world.get()?.for_each_frame(|frame| with_frame(frame, visit))?)
    })
}

/// Shows each object that a case or a variable holds, once. `update` stores its new address and
/// returns true, or returns false if it is dead. See also `stackmap_world_update_references`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_world_update_cache_references(
    world: Option<&stackmap_world<'_, '_>>,
    update: Option<unsafe extern "C" fn(data: *mut c_void, reference: &mut u64) -> bool>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(world, update);
        // SAFETY: the caller gave the callback for this, and vouches for the new addresses.
        unsafe {
            world.get()?.update_cache_references(|mut reference| {
                update(data, &mut reference).then_some(reference)
            });
        }
        Ok(())
    })
}
