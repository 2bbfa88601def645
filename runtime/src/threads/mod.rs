//! Attached threads: what each is doing, how one stops the others, and what a `fork` leaves.
//!
//! Invariants: the handshake counts a thread as running unless it is blocked or parked. A thread
//! lets a pause go ahead only while its stack can be walked and has no patchpoint on it. A stack
//! may move to another thread while the VM's code runs, so no `&Attachment` is kept across that.

mod activity;
mod attachment;
mod deadlock;
mod fiber;
mod fork;
mod interrupt;
mod locals;
mod mutator;
mod owned_pause;
mod pause;
mod reclaim;
mod scans;
mod seat;
mod stacks;
mod visit;
mod world;

pub(crate) use activity::Activity;
pub(crate) use attachment::Attachment;
pub(crate) use fiber::cancelled;
pub use fiber::{Fiber, FiberState};
pub(crate) use fork::watch_forks;
pub use interrupt::Interrupter;
pub(crate) use locals::{Locals, Room};
pub use mutator::Mutator;
pub use owned_pause::Pause;
pub(crate) use pause::with_world_stopped;
pub(crate) use reclaim::{free_retired_now, sight_suspended};
pub use scans::StoppedThread;
pub(crate) use seat::Seat;
pub use stacks::Stack;
pub use world::World;
