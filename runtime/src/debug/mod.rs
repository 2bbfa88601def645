//! Tells unwinders, profilers and debuggers about code that no file holds.

mod eh_frame;
mod gdb;
mod perf;

pub(crate) use eh_frame::UnwindRegistration;
pub(crate) use gdb::{GdbRegistration, lock_gdb_list};
pub(crate) use perf::PerfMap;
