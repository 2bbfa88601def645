//! What a stack map leaves out about a site.

use std::mem::MaybeUninit;

use stackmap_runtime::{SiteDescription, SiteKind};

use crate::boundary::{Mirror, array, read_sized};
use crate::error::{Result, bad_argument};
use crate::site::stackmap_site_kind;
use crate::value::{stackmap_value_type, types};

/// The kind, size and types of the sites with one ID, for code that has no site table.
#[repr(C)]
pub struct stackmap_site_description {
    size: usize,
    kind: MaybeUninit<stackmap_site_kind>,
    /// A patchpoint's size, a statepoint's patch bytes or a stackmap's shadow.
    bytes: u32,
    /// The patchpoint has the convention `anyregcc`, not C.
    anyreg: bool,
    /// The statepoint is a call of `llvm.experimental.deoptimize`, without patch bytes.
    guard: bool,
    /// The stackmap is where invalidated code deoptimizes.
    invalidation_point: bool,
    /// The statepoint's values are the state with which it deoptimizes when it is returned to.
    deopt_state: bool,
    returns: MaybeUninit<stackmap_value_type>,
    arguments: *const MaybeUninit<stackmap_value_type>,
    argument_count: usize,
    /// The types of the live values. Without them, each is read by the size of its location.
    values: *const MaybeUninit<stackmap_value_type>,
    value_count: usize,
    /// How many references each of the statepoint's GC allocas holds.
    allocas: *const u32,
    alloca_count: usize,
    /// What the site calls in place of the miss handler, or zero.
    target: usize,
}

/// # Safety
/// `given` is null or is as the header describes.
pub(crate) unsafe fn read_description(
    given: *const stackmap_site_description,
) -> Result<Option<SiteDescription>> {
    if given.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise, and the fields may be zero.
    let (given, arguments, values, allocas) = unsafe {
        let given = read_sized(given, "description")?;
        let arguments = types(given.arguments, given.argument_count, "arguments")?;
        let values = types(given.values, given.value_count, "values")?;
        let allocas = array(given.allocas, given.alloca_count, "allocas")?;
        (given, arguments, values, allocas)
    };
    let kind = Mirror::to_rust(given.kind, "kind")?;
    let mut description = match (kind, given.guard, given.invalidation_point) {
        (SiteKind::Stackmap, false, false) => SiteDescription::stackmap(given.bytes),
        (SiteKind::Stackmap, false, true) => {
            SiteDescription::invalidation_point(given.bytes, &values)
        }
        (SiteKind::Patchpoint, false, false) => SiteDescription::patchpoint(given.bytes),
        (SiteKind::Statepoint, false, false) => SiteDescription::statepoint(given.bytes),
        (SiteKind::Statepoint, true, false) if given.bytes == 0 => SiteDescription::guard(&values),
        _ => {
            return Err(bad_argument(
                "a guard is a statepoint of zero bytes, and an invalidation point is a stackmap",
            ));
        }
    };
    description = description.arguments(&arguments).allocas(allocas);
    if given.anyreg {
        description = description.anyreg();
    }
    if let Some(ty) = Mirror::to_rust(given.returns, "returns")? {
        description = description.returns(ty);
    }
    if given.deopt_state {
        description = description.deopt_state(&values);
    } else if !given.values.is_null() {
        description = description.values(&values);
    }
    if given.target != 0 {
        description = description.target(given.target);
    }
    Ok(Some(description))
}
