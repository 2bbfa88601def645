//! Rewrites IR from front ends that know nothing of this library.
//!
//! Each rewrite gives a new module and never changes its input, so a refusal leaves nothing half
//! done and no inkwell handle dangles.

mod intrinsics;
mod patchable;
mod strip;

pub use intrinsics::remove_intrinsics;
pub use patchable::{Candidate, make_patchable};
pub use strip::strip_sites;
