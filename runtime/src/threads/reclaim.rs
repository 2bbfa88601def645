//! Finds out when retired code has no frame left.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Activity, Attachment};
use crate::state::{Core, Freed, Thread, Writer};

/// Frees retired code, if that can be done without waiting for any thread.
pub(crate) fn free_retired_now(core: &Core) {
    let current = Attachment::current(core);
    let walkable = current.as_deref().filter(|current| current.activity() == Activity::Native);
    let others_are_outside = |writer: &Writer| {
        let is_walkable =
            |thread| walkable.is_some_and(|current| Arc::ptr_eq(&current.thread, thread));
        writer.threads.iter().all(|thread| is_walkable(thread) || !thread.stack.has_entries())
    };
    let freed = core.write(|writer| {
        if writer.retired.is_empty() || !others_are_outside(writer) {
            return Freed::default();
        }
        // A thread pushes its entry before it checks that the code is live. After the barrier,
        // either the entry shows here or the check fails there.
        writer.synchronize();
        if !others_are_outside(writer) {
            return Freed::default();
        }
        // SAFETY: no other thread is in managed code.
        unsafe {
            match walkable {
                Some(this) => free_unused(this, writer, std::slice::from_ref(&this.thread)),
                None => writer.free_retired(&FxHashSet::default(), &core.registry),
            }
        }
    });
    drop(freed);
}

/// # Safety
/// Each of `threads` is the current one or is stopped, and no other is in managed code.
pub(super) unsafe fn free_unused(
    current: &Attachment,
    writer: &mut Writer,
    threads: &[Arc<Thread>],
) -> Freed {
    if writer.retired.is_empty() {
        return Freed::default();
    }
    let mut active = FxHashSet::default();
    for thread in threads {
        // SAFETY: the caller's promise.
        let walked = current.with_walker(|walker| unsafe {
            walker.walk(&thread.stack, |frame| {
                active.insert(frame.safepoint().module.id);
                Ok(())
            })
        });
        // A stack that cannot be walked might hold anything.
        if walked.is_err() {
            return Freed::default();
        }
    }
    // SAFETY: every stack with a managed frame was walked.
    unsafe { writer.free_retired(&active, &current.core.registry) }
}
