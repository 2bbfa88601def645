//! Tells unwinders, profilers and debuggers about code that no file holds.

mod eh_frame;
mod gdb;
mod lock;
mod perf;

pub(crate) use eh_frame::UnwindRegistration;
pub(crate) use gdb::GdbRegistration;
pub(crate) use lock::lock_lists;
pub(crate) use perf::PerfMap;
