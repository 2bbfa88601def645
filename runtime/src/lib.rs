//! Inline caches, exact GC roots and deoptimization for code compiled by LLVM.
//!
//! The VM owns values, tags, shapes, the heap and the interpreter. This crate owns whatever
//! touches registers, frames and machine code. It does not link LLVM: `stackmap-llvm`, or any
//! other compiler, makes the objects.
//!
//! | To | Start at |
//! |---|---|
//! | load code and call it | [`Runtime::load`], [`LoadOptions`], [`Mutator::call`] |
//! | be called by it | [`Runtime::define`], [`Call`], [`Reply`] |
//! | cache a lookup | [`LoadOptions::on_miss`], [`Miss::add`], [`Case`], [`Site`] |
//! | collect | [`Mutator::stop_the_world`], [`World`], [`Root`] |
//! | speculate | [`Assumption`], [`LoadOptions::on_deopt`], [`Deopt`] |
//! | compile on first call | [`Runtime::lazy_stub`] |
//! | use code that is already mapped | [`Runtime::register_process`], [`Runtime::register_jit`] |

mod arch;
mod arm;
mod attachment;
mod cache;
mod call;
mod code;
mod debug;
mod describe;
mod error;
mod exit;
mod foreign;
mod fork;
mod frame;
mod function;
mod handshake;
mod image;
mod invalidate;
mod lazy;
mod load;
mod loader;
mod module;
mod mutator;
mod options;
mod reply;
mod roots;
mod runtime;
mod shared;
mod site;
mod stops;
mod thread;
mod unwind;
mod value;
mod walk;
mod world;
mod writer;

// The handshake takes these from here, so that its model test can give it others.
use parking_lot::{Condvar, Mutex};

pub use cache::{CacheState, Case};
pub use call::{Call, Deopt, DeoptReason, Miss};
pub use code::Code;
pub use describe::SiteDescription;
pub use error::{Error, ErrorKind};
pub use frame::{Frame, Values};
pub use function::Function;
pub use invalidate::Assumption;
pub use lazy::LazyStub;
pub use load::LoadOptions;
pub use mutator::Mutator;
pub use options::Options;
pub use reply::Reply;
pub use roots::{Root, RootSet};
pub use runtime::{Runtime, Status};
pub use site::Site;
pub use stackmap_parser::sites::{SiteKind, ValueType};
pub use stackmap_patcher::{Barrier, Mapping};
pub use value::Value;
pub use world::World;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
