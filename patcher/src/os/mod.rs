//! Every system call and libc hook of the patcher. A port to another system starts here.
//!
//! Invariants: these are plain functions and owners of resources, which know nothing of sites.

mod memory;
mod processors;

pub(crate) use memory::{Access, SharedMemory, View, free_addresses, page_size, protect_code};
pub(crate) use processors::{
    enable_membarrier, flush_instruction_cache, interrupt_every_processor, membarrier, serialize,
};

/// Has the forking thread run these around every `fork`, outside any that were given earlier.
pub(crate) fn around_fork(
    before: extern "C" fn(),
    in_parent: extern "C" fn(),
    in_child: extern "C" fn(),
) {
    // SAFETY: the handlers are safe functions.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

fn failed(call: &'static str) -> impl FnOnce(rustix::io::Errno) -> crate::Error {
    move |errno| crate::Error::System(call, errno.into())
}
