//! One test program, since linking LLVM takes longer than most of these tests.

mod capacity;
mod cases;
mod command;
mod compact;
mod emitter;
mod exceptions;
mod generated;
mod hazards;
mod linking;
mod optimiser;
mod quick;
mod rewrite;
mod soundness;
mod support;
mod table;
mod types;
