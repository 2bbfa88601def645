//! Executable memory, and safe patching of code that other threads are running.
//!
//! This is the lower half of `stackmap-runtime`, which is the crate a VM uses. It knows nothing of
//! stack maps: it is given the bytes of a site and the registers of its operands.
//!
//! - [`CodeSpace`] hands out [`Block`]s of code and data at addresses within reach of each other.
//! - A [`Program`] says portably what a site does, as guarded [`Case`]s and [`Probe`]s of a [`Table`].
//! - A [`Patcher`] installs programs in a [`Batch`], and reuses their bytes once no [`Reader`] can
//!   be in them.

// Elsewhere the crate is empty, so that the runtime's one clear error is all that a user sees.
#![cfg(all(
    target_os = "linux",
    target_endian = "little",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod barrier;
mod batch;
mod check;
mod encode;
mod error;
mod front;
pub mod host;
mod memory;
mod os;
mod print;
mod program;
mod readers;
pub mod room;
mod site;
mod steps;
mod table;
mod vacancies;

pub use barrier::Barrier;
pub use batch::{Batch, Patcher, Program};
pub use error::Error;
pub use memory::{Block, CodeSpace, Mapping, OpenPages, Reach, Text};
pub use program::{
    Case, Field, Guard, Operand, Operands, Outcome, Store, Subject, Transition, Width,
};
pub use readers::Reader;
pub use site::{COUNTERS, PatchSite, SiteSpec};
pub use steps::{
    Condition, Conversion, Ending, Input, MOST_OPS, Op, Operator, Place, Scalar, Steps, Test,
};
pub use table::{Probe, Table};
