//! A validating, allocation-free reader for LLVM stack maps.
//!
//! [`Section::parse`] checks a whole `.llvm_stackmaps` section once. Everything it hands out is a
//! `Copy` view of the input, and reading a view cannot fail. The input needs no alignment.
//!
//! A section holds one [`Table`] for each object that was linked. A table lists [`Function`]s, a
//! function has [`Record`]s, and a record gives the [`Location`] of each value at one site.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "object")]
extern crate alloc;

mod endian;
mod error;
#[cfg(feature = "object")]
pub mod file;
mod function;
mod location;
mod record;
mod section;
pub mod sites;
mod statepoint;
mod table;

pub use endian::Endian;
pub use error::{Error, ErrorKind};
pub use function::{Function, Functions, StackSize};
pub use location::{LiveOut, Location, LocationKind, Locations};
pub use record::{Record, Records};
pub use section::{Section, Tables};
pub use statepoint::{Pair, Statepoint};
pub use table::Table;
