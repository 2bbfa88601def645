//! Looks at stacks, to find out when retired code has no frame left.

use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;

use super::{Activity, Attachment};
use crate::state::{Core, Loan, Stopped, Thread, Writer};

/// Frees what retired code it can without waiting for any thread.
pub(crate) fn free_retired_now(core: &Core) {
    let current = Attachment::current(core);
    let walkable = current.as_deref().filter(|current| current.activity() != Activity::Managed);
    let walkable = walkable.map(|current| &*current.thread);
    core.write(|writer| {
        if let Some(thread) = walkable {
            thread.is_awaited.store(false, Ordering::Relaxed);
        }
        if writer.retired.awaiting_sightings() > 0 {
            sight_threads(core, writer, walkable);
        }
        writer.free_unused(&core.registry);
    });
    core.dispose_of_garbage();
}

pub(super) fn free_retired_in_pause(core: &Core, writer: &mut Writer, _stopped: &Stopped<'_>) {
    if writer.retired.awaiting_sightings() == 0 {
        return;
    }
    for member in 0..writer.members.len() {
        if writer.retired.waits_for(&writer.members[member].sighting) {
            // SAFETY: the world is stopped.
            unsafe { sight_by_walking(core, writer, member) };
        }
    }
    writer.free_unused(&core.registry);
}

fn sight_threads(core: &Core, writer: &mut Writer, current: Option<&Thread>) {
    let mut running = Vec::new();
    for member in 0..writer.members.len() {
        let thread = writer.members[member].thread.clone();
        if !writer.retired.waits_for(&writer.members[member].sighting) {
            continue;
        }
        if current.is_some_and(|current| std::ptr::eq(current, &*thread)) {
            // SAFETY: it is this thread's stack, which is not running managed code.
            unsafe { sight_by_walking(core, writer, member) };
            continue;
        }
        let mut loan = thread.loan();
        match *loan {
            Loan::NotLent => running.push(member),
            Loan::LentAndSighted => {
                let sighting = &mut writer.members[member].sighting;
                sighting.after = writer.retired.count();
                thread.is_awaited.store(writer.retired.waits_for(sighting), Ordering::Relaxed);
            }
            Loan::Lent => {
                // SAFETY: the thread cannot go on while its loan is locked.
                let was_walked = unsafe { sight_by_walking(core, writer, member) };
                if was_walked {
                    *loan = Loan::LentAndSighted;
                }
            }
        }
    }
    sight_those_outside(writer, running);
}

/// Sights the running threads that have no managed frame, and asks the rest to say when they have none.
fn sight_those_outside(writer: &mut Writer, mut running: Vec<usize>) {
    running.retain(|&member| {
        let thread = &writer.members[member].thread;
        let was_asked = thread.is_awaited.swap(true, Ordering::Relaxed);
        !(was_asked && thread.stack.has_entries())
    });
    if running.is_empty() {
        return;
    }
    // A thread pushes its entry before it checks that the code is live, and pops it before it checks
    // whether it is awaited. After the barrier, either its push or pop shows here, or ours there.
    writer.synchronize();
    for member in running {
        let member = &mut writer.members[member];
        if !member.thread.stack.has_entries() {
            member.thread.is_awaited.store(false, Ordering::Relaxed);
            writer.retired.record(&mut member.sighting, FxHashSet::default());
        }
    }
}

/// Returns whether the stack could be walked. If not, it might hold anything.
///
/// # Safety
/// The member's stack stands still, and is not running managed code.
unsafe fn sight_by_walking(core: &Core, writer: &mut Writer, member: usize) -> bool {
    let member = &mut writer.members[member];
    let mut modules = FxHashSet::default();
    let mut last = None;
    // SAFETY: the caller's promise.
    let walked = unsafe {
        core.walker(&mut writer.walk_cache).walk(&member.thread.stack, |frame| {
            let module = frame.safepoint().module.id;
            if last.replace(module) != Some(module) {
                modules.insert(module);
            }
            Ok(())
        })
    };
    if walked.is_ok() {
        writer.retired.record(&mut member.sighting, modules);
    }
    let is_awaited = writer.retired.waits_for(&member.sighting);
    member.thread.is_awaited.store(is_awaited, Ordering::Relaxed);
    walked.is_ok()
}
