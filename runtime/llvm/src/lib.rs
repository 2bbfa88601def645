#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

mod analysis;
mod capacity;
mod check;
mod compact;
mod compiler;
mod contract;
mod conventions;
mod elf;
mod emit;
mod error;
#[allow(unsafe_code)]
mod ir;
mod nesting;
mod options;
mod parse;
mod passes;
mod pipeline;
mod quick;
pub mod rewrite;
mod table;
mod target;
mod values;
mod verify;

pub use capacity::Holds;
pub use compiler::Compiler;
pub use emit::{Convention, Emitter, SiteBuilder};
pub use error::{Error, ErrorKind};
pub use inkwell;
pub use options::{Level, Options};
pub use parse::{parse_bitcode, parse_ir};
pub use target::Target;
