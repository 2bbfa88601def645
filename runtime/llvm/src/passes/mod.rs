//! This crate's own passes. Each is linear in the size of the module; `Compiler` has their order.

pub(crate) mod allocas;
pub(crate) mod collector;
pub(crate) mod functions;
pub(crate) mod inlining;
pub(crate) mod lower;
pub(crate) mod polls;
pub(crate) mod raise;
pub(crate) mod targets;
