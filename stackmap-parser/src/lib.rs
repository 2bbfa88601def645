//! A validating, allocation-free reader for LLVM stack maps.
//!
//! [`Section::parse`] checks a whole `.llvm_stackmaps` section once. Everything it hands out is a
//! `Copy` view of the input, and reading a view cannot fail. The input needs no alignment.
//!
//! A section holds one [`Table`] for each object that was linked. A table lists [`Function`]s, a
//! function has [`Record`]s, and a record gives the [`Location`] of each value at one site.
//!
//! ```
//! use stackmap_parser::{Endian, Section};
//!
//! # let bytes = &std::fs::read("tests/fixtures/statepoint-layout.section")?;
//! for table in Section::parse(bytes, Endian::Little)?.tables() {
//!     for function in table.functions() {
//!         for record in function.records() {
//!             let return_address = function.address() + u64::from(record.offset());
//!             for pair in record.statepoint()?.pairs().filter(|pair| !pair.is_constant()) {
//!                 println!("{return_address:#x}: {} points into {}", pair.derived, pair.base);
//!             }
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`sites`] reads the site table that `stackmap-llvm` adds to an object, and [`compact`] the
//! table that it can write in place of LLVM's. With the feature
//! `object`, the module `file` finds all these in a file and resolves its functions.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "object")]
extern crate alloc;

pub mod compact;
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

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
