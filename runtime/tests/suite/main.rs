//! The runtime against real LLVM output. Both architectures run all of it.

#![allow(clippy::undocumented_unsafe_blocks)]

mod caches;
mod calls;
mod checked;
mod collectors;
mod compact;
mod compatibility;
mod conventions;
mod deadlocks;
mod deopt;
mod events;
mod exceptions;
mod fiber_edges;
mod fibers;
mod fork;
mod generated;
mod interrupts;
mod jitdump;
mod lazy;
mod libcalls;
mod limits;
mod loader;
mod memory;
mod native_functions;
mod ownership;
mod quick;
mod races;
mod random_cases;
mod references;
mod repairs;
mod roots;
mod scalars;
mod sites;
mod soak;
mod stack_checks;
mod steps;
mod support;
mod thread_locals;
mod threads;
