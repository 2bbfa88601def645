//! This crate's own passes. `Pipeline` has their order.

pub(crate) mod addresses;
pub(crate) mod aggregates;
pub(crate) mod allocas;
pub(crate) mod collector;
pub(crate) mod conventions;
pub(crate) mod copies;
pub(crate) mod exceptions;
pub(crate) mod functions;
pub(crate) mod inlining;
pub(crate) mod interior;
mod loops;
pub(crate) mod lower;
pub(crate) mod markers;
pub(crate) mod polls;
pub(crate) mod raise;
pub(crate) mod raw;
pub(crate) mod slots;
pub(crate) mod spelling;
pub(crate) mod stack_checks;
pub(crate) mod statepoints;
pub(crate) mod targets;
pub(crate) mod thread_locals;
pub(crate) mod undefined;
