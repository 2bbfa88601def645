//! The runtime against real LLVM output. Both architectures run all of it.

#![allow(clippy::undocumented_unsafe_blocks)]

mod caches;
mod calls;
mod compatibility;
mod conventions;
mod deopt;
mod events;
mod fork;
mod generated;
mod lazy;
mod libcalls;
mod loader;
mod memory;
mod races;
mod repairs;
mod roots;
mod sites;
mod soak;
mod support;
mod threads;
