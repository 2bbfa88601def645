//! The runtime, its options and its assumptions.

use std::mem::MaybeUninit;

use ::stackmap_runtime::{Assumption, Barrier, Mapping, Options, Runtime};

use crate::boundary::{Mirror, mirror, read_sized, required, write_sized};
use crate::entry::{entry, free};
use crate::error::stackmap_error_kind;

/// Loaded code, its caches, and the threads that run it.
pub struct stackmap_runtime(pub(crate) Runtime);

/// Something that compiled code takes to be true without checking.
pub struct stackmap_assumption(pub(crate) Assumption);

/// How code is mapped.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_mapping {
    /// Twice, so that no page is both writable and executable.
    STACKMAP_MAPPING_DUAL = 0,
    /// Once, and writable only while it is patched. Debuggers can set breakpoints in it.
    STACKMAP_MAPPING_PRIVATE = 1,
}

mirror! {
    stackmap_mapping, Mapping,
    STACKMAP_MAPPING_DUAL => Mapping::Dual,
    STACKMAP_MAPPING_PRIVATE => Mapping::Private,
}

/// How other threads are made to see changed code.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_barrier {
    STACKMAP_BARRIER_MEMBARRIER = 0,
    /// Much slower, for hosts that refuse `membarrier`.
    STACKMAP_BARRIER_MIGRATION = 1,
}

mirror! {
    stackmap_barrier, Barrier,
    STACKMAP_BARRIER_MEMBARRIER => Barrier::Membarrier,
    STACKMAP_BARRIER_MIGRATION => Barrier::Migration,
}

/// The settings of a runtime.
#[repr(C)]
pub struct stackmap_options {
    size: usize,
    mapping: MaybeUninit<stackmap_mapping>,
    barrier: MaybeUninit<stackmap_barrier>,
    /// Never change an instruction that a running thread may reach. Hits are slower.
    data_only_patching: bool,
    /// Name functions and stubs in `/tmp/perf-PID.map`. This selects the private mapping.
    perf_map: bool,
    /// Show loaded objects to GDB.
    gdb: bool,
    /// How many cases a site holds before it is megamorphic: 4 by default, and at most 16.
    polymorphic_limit: usize,
    /// The most bytes of loaded code, data and stubs. There is no limit by default.
    code_limit: usize,
    /// For a VM's own tests: compare replies, cases and roots with the site table. A reply must
    /// then have its result's type, unless that is an integer, a pointer or a reference.
    checked: bool,
    /// Copy functions and stubs, with their line numbers, to `/tmp/jit-PID.dump`, for
    /// `perf inject --jit`. This too selects the private mapping.
    jitdump: bool,
}

/// A snapshot of a runtime's mode and use of memory.
#[repr(C)]
pub struct stackmap_status {
    size: usize,
    mapping: stackmap_mapping,
    barrier: stackmap_barrier,
    /// The bytes of loaded code, its data, and stubs.
    code_bytes: usize,
    /// How many bodies of code are in memory, including the retired ones.
    modules: usize,
    /// How many have been freed or invalidated, but may still be on a stack.
    retired_modules: usize,
    /// How many threads are attached.
    threads: usize,
    /// How often the world has been stopped, for any reason.
    pauses: u64,
    /// The time from asking for a pause until every thread had stopped, summed over those pauses.
    nanoseconds_to_stop: u64,
    /// The longest of those times.
    most_nanoseconds_to_stop: u64,
}

/// Makes a runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_new(
    options: *const stackmap_options,
    runtime: Option<&mut MaybeUninit<Box<stackmap_runtime>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime);
        // SAFETY: the caller passes such a struct, and its fields may be zero.
        let given = unsafe { read_sized(options, "options") }?;
        let mut options = Options::new()
            .mapping(Mirror::to_rust(given.mapping, "mapping")?)
            .barrier(Mirror::to_rust(given.barrier, "barrier")?)
            .data_only_patching(given.data_only_patching)
            .perf_map(given.perf_map)
            .jitdump(given.jitdump)
            .gdb(given.gdb)
            .checked(given.checked);
        if given.polymorphic_limit != 0 {
            options = options.polymorphic_limit(given.polymorphic_limit);
        }
        if given.code_limit != 0 {
            options = options.code_limit(given.code_limit);
        }
        runtime.write(Box::new(stackmap_runtime(Runtime::with_options(options)?)));
        Ok(())
    })
}

/// Frees the handle. The runtime lasts until its code, mutators and lazy stubs are freed too.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_runtime_free(runtime: Option<Box<stackmap_runtime>>) {
    free(runtime);
}

/// Fills in `status`, and lowers its `size` to what this library knows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_status(
    runtime: Option<&stackmap_runtime>,
    status: *mut stackmap_status,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime);
        let now = runtime.0.status();
        let ours = stackmap_status {
            size: size_of::<stackmap_status>(),
            mapping: Mirror::from_rust(now.mapping),
            barrier: Mirror::from_rust(now.barrier),
            code_bytes: now.code_bytes,
            modules: now.modules,
            retired_modules: now.retired_modules,
            threads: now.threads,
            pauses: now.pauses,
            nanoseconds_to_stop: now.time_to_stop.as_nanos() as u64,
            most_nanoseconds_to_stop: now.longest_time_to_stop.as_nanos() as u64,
        };
        // SAFETY: the caller passes such a struct.
        unsafe { write_sized(status, &ours, "status") }
    })
}

/// Makes an assumption, which holds until it is invalidated.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_runtime_assumption(
    runtime: Option<&stackmap_runtime>,
    assumption: Option<&mut MaybeUninit<Box<stackmap_assumption>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime, assumption);
        assumption.write(Box::new(stackmap_assumption(runtime.0.assumption())));
        Ok(())
    })
}

/// Says whether it has not been invalidated.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_assumption_is_valid(
    assumption: Option<&stackmap_assumption>,
    is_valid: Option<&mut MaybeUninit<bool>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(assumption, is_valid);
        is_valid.write(assumption.0.is_valid());
        Ok(())
    })
}

/// Invalidates it and all code that was loaded under it, whose frames then deoptimize. It may stop
/// the world. Call it before changing what was assumed, and make no change after an error.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_assumption_invalidate(
    assumption: Option<&stackmap_assumption>,
) -> stackmap_error_kind {
    entry(|| {
        required!(assumption);
        Ok(assumption.0.invalidate()?)
    })
}

/// Frees the handle, and invalidates nothing.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_assumption_free(assumption: Option<Box<stackmap_assumption>>) {
    free(assumption);
}
