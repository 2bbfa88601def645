//! Attached threads: what each is doing, how one stops the others, and what a `fork` leaves.
//!
//! Invariants: the handshake counts a thread as running unless it is blocked or parked. A thread
//! lets a pause go ahead only while its stack can be walked and has no patchpoint on it.

mod activity;
mod attachment;
mod deadlock;
mod fork;
mod mutator;
mod pause;
mod reclaim;
mod world;

pub(crate) use activity::Activity;
pub(crate) use attachment::Attachment;
pub(crate) use fork::watch_forks;
pub(crate) use mutator::CURRENT;
pub use mutator::Mutator;
pub(crate) use pause::with_world_stopped;
pub(crate) use reclaim::free_retired_now;
pub use world::World;
