//! The C interface of `stackmap-llvm`. `include/stackmap-llvm.h` is made from this crate, and starts
//! with the rules that each function relies on its caller to keep.
//!
//! It is a library of its own so that `libstackmap` links no LLVM. Pointers and enums arrive as they
//! do in `stackmap-capi`.

// Items have their C names.
#![allow(non_camel_case_types)]

mod version;

// In the order of the header.
mod error;

mod options;

mod compiler;

mod emitter;

mod site;

mod host;

mod handles;

// The file is `stackmap-capi`'s, which uses all of it.
#[allow(dead_code)]
mod boundary;
