//! The C interface of `stackmap-runtime` and `stackmap-parser`. `include/stackmap.h` is made from
//! this crate, and starts with the rules that each function relies on its caller to keep.
//!
//! A pointer to one thing arrives as an `Option` of a reference or a `Box`. An enum that C fills in
//! is a `MaybeUninit`, since it may hold any number.

// Items have their C names.
#![allow(non_camel_case_types)]

mod version;

// In the order of the header.
mod error;

mod entry;

mod runtime;

mod load;

mod code;

mod mutator;

mod handler;

mod native;

mod value;

mod world;

mod control;

mod fiber;

mod pause;

mod references;

mod site;

mod terms;

mod steps;

mod feedback;

mod lazy;

mod describe;

mod events;

mod section;

mod boundary;

mod wording;
