//! The few instructions by which managed code reaches a hook.

use std::ops::Range;
use std::sync::Arc;

use stackmap_patcher::{Block, CodeSpace, Reach, host};

use crate::arch::{Hook, Trampoline};
use crate::error::{Error, Result};

/// The thunks that every runtime has.
#[derive(Debug)]
pub(crate) struct Thunks {
    pub(crate) miss: usize,
    pub(crate) miss_with_integers: usize,
    pub(crate) miss_keeping_narrow: usize,
    pub(crate) miss_keeping_all: usize,
    /// See [`stackmap_patcher::Steps::leaf_caller`].
    pub(crate) leaf_caller: usize,
    pub(crate) throw: usize,
    pub(crate) stack_check: usize,
    pub(crate) poll_without_interrupts: usize,
    pub(crate) redirect: usize,
    pub(crate) poll: usize,
    pub(crate) guard: usize,
    pub(crate) invalidation: usize,
    /// The return address of a frame that will deoptimize.
    pub(crate) diversion: usize,
    pub(crate) memory: Block,
}

/// What a thunk leads to: a struct whose first field is a [`Hook`].
///
/// # Safety
/// The type is `repr(C)`, and begins with a hook that expects to be given this type.
pub(crate) unsafe trait HookOwner: Send + Sync {}

/// A thunk that keeps what it leads to.
pub(crate) struct Thunk {
    memory: Block,
    _target: Arc<dyn HookOwner>,
}

impl Thunk {
    pub(crate) fn new(
        space: &CodeSpace,
        trampoline: Trampoline,
        target: Arc<dyn HookOwner>,
    ) -> Result<Self> {
        let code = thunk_code(trampoline, Arc::as_ptr(&target).cast());
        Ok(Self { memory: place(space, &code, &Reach::anywhere())?, _target: target })
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.memory.text().addresses()
    }
}

pub(crate) fn thunk_code(trampoline: Trampoline, hook: *const Hook) -> Vec<u8> {
    host::thunk(trampoline as usize, Some(hook.expose_provenance()))
}

/// Puts position-independent code in a new block.
pub(crate) fn place(space: &CodeSpace, code: &[u8], reach: &Reach) -> Result<Block> {
    let block = space.code(code.len(), 16, reach).map_err(Error::from_patcher)?;
    // SAFETY: the block is new.
    unsafe { block.text().write(block.start(), code) }.map_err(Error::from_patcher)?;
    Ok(block)
}
