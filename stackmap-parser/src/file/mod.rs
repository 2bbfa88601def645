//! Stack maps in files, with each function's true address and its name. Needs the feature `object`.
//!
//! [`ObjectFile`] reads ELF, Mach-O, COFF and PE, linked or not. [`members`] opens static archives
//! and universal binaries.
//!
//! ```
//! use stackmap_parser::file::ObjectFile;
//!
//! let bytes = std::fs::read("tests/fixtures/lld.so")?;
//! let file = ObjectFile::parse(&bytes)?;
//! for table in file.tables() {
//!     for (function, definition) in table.functions() {
//!         let name = definition.name().unwrap_or(b"?").escape_ascii();
//!         let address = definition.address()?;
//!         println!("{name} at {address:#x} has {} records", function.records().len());
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chained_fixups;
mod compact;
mod definition;
mod error;
mod image;
mod members;
mod object_file;
mod pointers;
mod riscv;
mod site_notes;
mod symbols;

pub use definition::{Definition, Unresolved};
pub use error::{Error, ErrorKind};
pub use members::{Member, members};
pub use object_file::{Architecture, FileTable, Format, ObjectFile};
