//! Sites and the cases of their caches.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ::stackmap_runtime::{CacheState, Case, Site, SiteKind, Value};

use crate::boundary::{Mirror, array, mirror, null, required, write_sized};
use crate::entry::{entry, free};
use crate::error::stackmap_error_kind::STACKMAP_ERROR_INVALIDATED;
use crate::error::{Failure, Result, bad_argument, stackmap_error_kind};
use crate::runtime::stackmap_runtime;
use crate::steps::stackmap_steps;
use crate::value::{required_type, stackmap_value_type};

/// A patchpoint, a statepoint with patch bytes, a stackmap or a guard. Any thread may change it
/// while others run it. Once its code is unloaded, changes are errors.
pub struct stackmap_site(pub(crate) Site);

/// The intrinsic that made a site.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_site_kind {
    STACKMAP_SITE_STACKMAP = 0,
    STACKMAP_SITE_PATCHPOINT = 1,
    STACKMAP_SITE_STATEPOINT = 2,
}

mirror! {
    stackmap_site_kind, SiteKind,
    STACKMAP_SITE_STACKMAP => SiteKind::Stackmap,
    STACKMAP_SITE_PATCHPOINT => SiteKind::Patchpoint,
    STACKMAP_SITE_STATEPOINT => SiteKind::Statepoint,
}

/// What a site does now.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_cache_state {
    /// It cannot hold a cache, or its code is unloaded.
    STACKMAP_CACHE_NONE = 0,
    STACKMAP_CACHE_EMPTY = 1,
    STACKMAP_CACHE_MONOMORPHIC = 2,
    STACKMAP_CACHE_POLYMORPHIC = 3,
    STACKMAP_CACHE_MEGAMORPHIC = 4,
    /// It keeps losing its cases, so it ignores new ones for a while.
    STACKMAP_CACHE_BACKING_OFF = 5,
    /// It runs the VM's own bytes.
    STACKMAP_CACHE_CUSTOM = 6,
}

mirror! {
    stackmap_cache_state, Option<CacheState>,
    STACKMAP_CACHE_NONE => None,
    STACKMAP_CACHE_EMPTY => Some(CacheState::Empty),
    STACKMAP_CACHE_MONOMORPHIC => Some(CacheState::Monomorphic),
    STACKMAP_CACHE_POLYMORPHIC => Some(CacheState::Polymorphic),
    STACKMAP_CACHE_MEGAMORPHIC => Some(CacheState::Megamorphic),
    STACKMAP_CACHE_BACKING_OFF => Some(CacheState::BackingOff),
    STACKMAP_CACHE_CUSTOM => Some(CacheState::Custom),
}

/// A snapshot of a site.
#[repr(C)]
pub struct stackmap_site_info {
    size: usize,
    /// The ID that the front end gave it. Inlining and unrolling make several sites with one ID.
    id: u64,
    /// The address of its first byte.
    address: usize,
    /// How many bytes it reserves.
    bytes: usize,
    kind: stackmap_site_kind,
    state: stackmap_cache_state,
    /// How often it has missed or deoptimized.
    count: u64,
    /// Where the VM's own bytes jump to in order to miss, or zero if it cannot hold a cache.
    miss_address: usize,
    /// How many cases it has lost or not taken, for any reason but a reset.
    lost_cases: u64,
}

/// What one step of a case does. A case has up to four guards, then a program, a store, a
/// transition, and a load, constant or call, each optional. They run in that order, whatever the
/// array's. Where a step has a value, `type` and `bits` give it.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum stackmap_op {
    /// Requires that `argument & mask == bits`.
    STACKMAP_WHEN_TAG = 1,
    /// Requires that `argument` is the value.
    STACKMAP_WHEN_SAME = 2,
    /// Requires that the word at `argument + offset` is the value, which has 32 or 64 bits.
    STACKMAP_WHEN_FIELD = 3,
    /// Gives the field at `argument + offset` as the result.
    STACKMAP_LOAD = 4,
    /// Gives the field at `*(argument + pointer) + offset` as the result.
    STACKMAP_LOAD_THROUGH = 5,
    /// Writes the argument `source` to `argument + offset`, with no write barrier.
    STACKMAP_STORE = 6,
    /// Writes the argument `source` to `*(argument + pointer) + offset`.
    STACKMAP_STORE_THROUGH = 7,
    /// Writes the value to `argument + offset`, after any store.
    STACKMAP_TRANSITION = 8,
    /// Gives the value as the result.
    STACKMAP_CONSTANT = 9,
    /// Calls the address `bits` with the site's arguments. If it is in loaded code or is a lazy
    /// stub, the case goes with that.
    STACKMAP_CALL = 10,
    /// Lets `stackmap_runtime_clear_caches` remove the case by the key `bits`. Up to four.
    STACKMAP_DEPENDS_ON = 11,
    /// Says that the case is right for every site with the selector `bits`, so that megamorphic
    /// sites share a table for it.
    STACKMAP_SHARED_BY = 12,
    /// Makes the last value, which must be a reference, weak.
    STACKMAP_WEAK = 13,
    /// Goes on with the `stackmap_steps` whose address is `bits`.
    STACKMAP_THEN = 14,
    /// Gives the case the word `bits`, to find again in `stackmap_site_cases`.
    STACKMAP_LABELLED = 15,
}

/// One step of a case. Arguments are named by their index at the site, and offsets are in bytes.
#[repr(C)]
pub struct stackmap_step {
    op: MaybeUninit<stackmap_op>,
    argument: u8,
    source: u8,
    pointer: i32,
    offset: i32,
    /// The collector is shown a `STACKMAP_TYPE_REFERENCE`.
    r#type: MaybeUninit<stackmap_value_type>,
    bits: u64,
    mask: u64,
}

/// A case, and the site that it is for.
#[repr(C)]
pub struct stackmap_site_case<'a> {
    site: Option<&'a stackmap_site>,
    pub(crate) steps: *const stackmap_step,
    pub(crate) step_count: usize,
}

mirror! {
    stackmap_op, stackmap_op,
    STACKMAP_WHEN_TAG => Self::STACKMAP_WHEN_TAG,
    STACKMAP_WHEN_SAME => Self::STACKMAP_WHEN_SAME,
    STACKMAP_WHEN_FIELD => Self::STACKMAP_WHEN_FIELD,
    STACKMAP_LOAD => Self::STACKMAP_LOAD,
    STACKMAP_LOAD_THROUGH => Self::STACKMAP_LOAD_THROUGH,
    STACKMAP_STORE => Self::STACKMAP_STORE,
    STACKMAP_STORE_THROUGH => Self::STACKMAP_STORE_THROUGH,
    STACKMAP_TRANSITION => Self::STACKMAP_TRANSITION,
    STACKMAP_CONSTANT => Self::STACKMAP_CONSTANT,
    STACKMAP_CALL => Self::STACKMAP_CALL,
    STACKMAP_DEPENDS_ON => Self::STACKMAP_DEPENDS_ON,
    STACKMAP_SHARED_BY => Self::STACKMAP_SHARED_BY,
    STACKMAP_WEAK => Self::STACKMAP_WEAK,
    STACKMAP_THEN => Self::STACKMAP_THEN,
    STACKMAP_LABELLED => Self::STACKMAP_LABELLED,
}

/// # Safety
/// The `bits` of a `STACKMAP_THEN` are zero, or the address of steps.
unsafe fn add_step(case: Case, step: &stackmap_step) -> Result<Case> {
    use stackmap_op::*;
    let &stackmap_step { argument, source, pointer, offset, bits, mask, .. } = step;
    let value = || required_type(step.r#type, "type").map(|ty| Value::from_bits(bits, ty));
    Ok(match Mirror::to_rust(step.op, "op")? {
        STACKMAP_WHEN_TAG => case.when_tag(argument, mask, bits),
        STACKMAP_WHEN_SAME => case.when_same(argument, value()?),
        STACKMAP_WHEN_FIELD => case.when_field(argument, offset, value()?),
        STACKMAP_LOAD => case.load(argument, offset),
        STACKMAP_LOAD_THROUGH => case.load_through(argument, pointer, offset),
        STACKMAP_STORE => case.store(argument, offset, source),
        STACKMAP_STORE_THROUGH => case.store_through(argument, pointer, offset, source),
        STACKMAP_TRANSITION => case.transition(argument, offset, value()?),
        STACKMAP_CONSTANT => case.constant(value()?),
        STACKMAP_CALL if bits == 0 => return Err(null("bits")),
        STACKMAP_CALL => case.call(bits as usize),
        STACKMAP_DEPENDS_ON => case.depends_on(bits),
        STACKMAP_SHARED_BY => case.shared_by(bits),
        STACKMAP_WEAK => case.weak(),
        STACKMAP_THEN => {
            // SAFETY: the caller's promise.
            let program = unsafe { (bits as *const stackmap_steps).as_ref() };
            let program = program.ok_or_else(|| null("bits"))?.finished()?;
            case.then(|steps| *steps = program)
        }
        STACKMAP_LABELLED => case.labelled(bits),
    })
}

/// # Safety
/// As [`array`] and [`add_step`].
pub(crate) unsafe fn read_case(steps: *const stackmap_step, count: usize) -> Result<Case> {
    // SAFETY: the caller's promise.
    unsafe {
        array(steps, count, "steps")?
            .iter()
            .try_fold(Case::new(), |case, step| add_step(case, step))
    }
}

/// Fills in `info`, and lowers its `size` to what this library knows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_site_get_info(
    site: Option<&stackmap_site>,
    info: *mut stackmap_site_info,
) -> stackmap_error_kind {
    entry(|| {
        required!(site);
        let ours = stackmap_site_info {
            size: size_of::<stackmap_site_info>(),
            id: site.0.id(),
            address: site.0.address(),
            bytes: site.0.size(),
            kind: Mirror::from_rust(site.0.kind()),
            state: Mirror::from_rust(site.0.state()),
            count: site.0.count(),
            miss_address: site.0.miss_address().unwrap_or(0),
            lost_cases: site.0.lost_cases(),
        };
        // SAFETY: the caller passes such a struct.
        unsafe { write_sized(info, &ours, "info") }
    })
}

/// Adds a case, or replaces the one with the same guards. A site that is backing off drops it.
///
/// For all arguments that reach the site, each guard must be safe to evaluate if those before it
/// hold, and the actions must be right if they all do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_site_add(
    site: Option<&stackmap_site>,
    steps: *const stackmap_step,
    step_count: usize,
) -> stackmap_error_kind {
    entry(|| {
        required!(site);
        // SAFETY: the caller passes an array, and vouches for the case.
        unsafe { site.0.add(read_case(steps, step_count)?) }?;
        Ok(())
    })
}

/// As `stackmap_site_add` for each, with one barrier for all. If a site refuses its case, the
/// others are still added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_runtime_add_cases(
    runtime: Option<&stackmap_runtime>,
    cases: *const stackmap_site_case<'_>,
    case_count: usize,
) -> stackmap_error_kind {
    // SAFETY: the caller passes arrays, and vouches for the cases.
    entry(|| unsafe {
        required!(runtime);
        let cases = array(cases, case_count, "cases")?.iter().map(|case| {
            let site = case.site.ok_or_else(|| null("cases[].site"))?;
            Ok((&site.0, read_case(case.steps, case.step_count)?))
        });
        Ok(runtime.0.add_cases(cases.collect::<Result<Vec<_>>>()?)?)
    })
}

/// Removes every case that depends on `key`. Call it after changing what the key stands for.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_runtime_clear_caches(
    runtime: Option<&stackmap_runtime>,
    key: u64,
) -> stackmap_error_kind {
    entry(|| {
        required!(runtime);
        runtime.0.clear_caches(key);
        Ok(())
    })
}

/// Makes the site call the function at `address`, by the C convention, in place of all that it did.
/// If it is in loaded code or is a lazy stub, the site is cleared when that goes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_site_redirect(
    site: Option<&stackmap_site>,
    address: usize,
) -> stackmap_error_kind {
    entry(|| {
        required!(site);
        if address == 0 {
            return Err(null("address"));
        }
        // SAFETY: the caller vouches for the function.
        Ok(unsafe { site.0.redirect(address) }?)
    })
}

/// Makes the site run these instructions, in place of all that it did.
///
/// They must be position-independent, make no call, and either run off their end or jump to the
/// miss address with the operands intact. They may change only the result, and the registers that
/// the site's convention lets a callee change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_site_install_bytes(
    site: Option<&stackmap_site>,
    instructions: *const c_void,
    bytes: usize,
) -> stackmap_error_kind {
    entry(|| {
        required!(site);
        // SAFETY: the caller passes an array, and vouches for the instructions.
        Ok(unsafe { site.0.install_bytes(array(instructions.cast(), bytes, "instructions")?) }?)
    })
}

/// Makes the site do what it did when it was loaded, and ends any back-off.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_site_reset(site: Option<&stackmap_site>) -> stackmap_error_kind {
    entry(|| {
        required!(site);
        Ok(site.0.reset()?)
    })
}

/// Gives the DWARF number of the register that holds an argument, or -1 if none does.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_site_argument_register(
    site: Option<&stackmap_site>,
    index: usize,
    number: Option<&mut MaybeUninit<i32>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(site, number);
        number.write(site.0.argument_register(index).map_or(-1, i32::from));
        Ok(())
    })
}

/// Gives the DWARF number of the register for the result, or -1 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_site_result_register(
    site: Option<&stackmap_site>,
    number: Option<&mut MaybeUninit<i32>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(site, number);
        number.write(site.0.result_register().map_or(-1, i32::from));
        Ok(())
    })
}

/// Copies the site's bytes, as they are now, to a buffer that has room for all that it reserves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_site_machine_code(
    site: Option<&stackmap_site>,
    buffer: *mut u8,
    buffer_bytes: usize,
) -> stackmap_error_kind {
    entry(|| {
        required!(site);
        if buffer.is_null() {
            return Err(null("buffer"));
        }
        let unloaded = || Failure::new(STACKMAP_ERROR_INVALIDATED, "the site's code is unloaded");
        let code = site.0.machine_code().ok_or_else(unloaded)?;
        if buffer_bytes < code.len() {
            let len = code.len();
            return Err(bad_argument(format_args!("`buffer` needs room for {len} bytes")));
        }
        // SAFETY: the caller's buffer has that much room.
        unsafe { buffer.copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        Ok(())
    })
}

/// Frees the handle, and leaves the site as it is.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_site_free(site: Option<Box<stackmap_site>>) {
    free(site);
}
