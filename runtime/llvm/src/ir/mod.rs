//! A safe layer over LLVM's C API, and the only part of the library that calls it.
//!
//! inkwell panics on the `token` type that statepoints use, so passes work on these handles.
//!
//! Every safety comment here rests on one rule: a handle is *live*, meaning that it points at an
//! LLVM object of the kind its type names, for as long as its lifetime lasts. Handles into a
//! [`Draft`] borrow it, and whatever frees IR takes the draft by `&mut`.

mod attributes;
mod build;
mod call;
mod compute;
mod draft;
mod exceptions;
mod global;
mod inspect;
mod layout;
mod machine;
mod module;
mod operation;
mod symbol;
mod types;
mod value;

pub(crate) use attributes::{Attributes, Key, Keys};
pub(crate) use build::{Builder, CallPlan};
pub(crate) use call::Call;
pub(crate) use draft::Draft;
pub(crate) use global::{Function, Global};
pub(crate) use inkwell::llvm_sys::{
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMVisibility as Visibility,
};
pub(crate) use layout::Layout;
pub(crate) use machine::{Machine, ProcessOptions};
pub(crate) use module::{Module, parse};
pub(crate) use operation::{FloatPredicate, IntPredicate, Operation, Ordering, Update};
pub(crate) use types::{Shape, Type};
pub(crate) use value::{Block, Instruction, Value};

use std::ffi::c_char;

/// Borrows a string that LLVM owns.
///
/// # Safety
///
/// `start` must be null, or point at `length` bytes that stay unchanged for `'a`.
unsafe fn borrow_bytes<'a>(start: *const c_char, length: usize) -> &'a [u8] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }
}

/// Walks one of LLVM's linked lists. It reads ahead, so the current item may be moved.
fn linked<T, P>(
    first: *mut P,
    next: impl Fn(*mut P) -> *mut P,
    wrap: impl Fn(*mut P) -> T,
) -> impl Iterator<Item = T> {
    let present = |pointer: *mut P| (!pointer.is_null()).then_some(pointer);
    std::iter::successors(present(first), move |&item| present(next(item))).map(wrap)
}
