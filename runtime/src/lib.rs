//! Inline caches, exact GC roots and deoptimization for code compiled by LLVM.
//!
//! The VM owns values, tags, shapes, the heap and the interpreter. This crate owns whatever
//! touches registers, frames and machine code. It does not link LLVM: `stackmap-llvm`, or any
//! other compiler, makes the objects.
//!
//! | To | Start at |
//! |---|---|
//! | load code and call it | [`Runtime::load`], [`LoadOptions`], [`Mutator::call`] |
//! | be called by it | [`Runtime::define`], [`Call`], [`Reply`], [`Runtime::define_native`] |
//! | cache a lookup | [`LoadOptions::on_miss`], [`Miss::add`], [`Case`], [`Steps`], [`Site`] |
//! | collect | [`Mutator::stop_the_world`], [`World`], [`Root`] |
//! | collect in parallel, by generations or concurrently | [`Runtime::pause`], [`World::update_references`], [`Runtime::handshake`] |
//! | speculate | [`Assumption`], [`LoadOptions::on_deopt`], [`Deopt`] |
//! | throw and catch | [`Reply::throw`], [`Error::thrown`], [`Deopt::thrown`] |
//! | switch stacks | [`Fiber`], [`Mutator::suspend`], [`Stack`] |
//! | interrupt a thread | [`Mutator::interrupter`] |
//! | compile on first call | [`Runtime::lazy_stub`] |
//! | use code that is already mapped | [`Runtime::register_process`], [`Runtime::register_jit`] |
//! | see what it is doing | any logger of the `log` crate, on the targets `stackmap::*` |

// A folder imports only from those that are listed after it, and from the files after them.
mod publish;
mod runtime;

mod handlers;

mod code;

mod threads;

mod state;

mod stack;

mod cache;

mod module;

mod image;

mod arch;
mod os;

mod error;
mod events;
mod function;
mod ids;
mod options;
mod value;

pub use cache::{CacheState, CachedCase, Case, Collection, Fate, Steps, Strength, Term};
pub use code::{Assumption, Code, Site};
pub use error::{Error, ErrorKind};
pub use function::Function;
pub use handlers::{Call, Deopt, DeoptReason, LazyStub, Miss, NativeFunction, Reply};
pub use module::SiteDescription;
pub use options::Options;
pub use publish::LoadOptions;
pub use runtime::{Runtime, Status};
pub use stack::{Frame, Root, RootSet, Values};
pub use stackmap_parser::sites::{SiteKind, ValueType};
pub use stackmap_patcher::{Barrier, Condition, Conversion, Mapping, Operator, Scalar};
pub use state::Straggler;
pub use threads::{Fiber, FiberState, Interrupter, Mutator, Pause, Stack, StoppedThread, World};
pub use value::Value;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
