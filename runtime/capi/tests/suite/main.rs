//! The C interface, and code that a linker or another JIT has mapped.

mod api;
mod header;
mod jits;
mod linked;
mod names;
mod support;
mod tools;
mod unwinders;
