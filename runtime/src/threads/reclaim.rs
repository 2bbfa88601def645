//! Looks at stacks, to find out when retired code has no frame left.

use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;

use super::{Activity, Attachment};
use crate::ids::ModuleId;
use crate::stack::Chain;
use crate::state::{Core, Loan, Stopped, Thread, Writer};

/// How many suspended stacks one attempt to free code walks, so that it costs the same however many
/// there are. The rest are left to later attempts, and to the collector's scans.
const STACKS_AT_A_TIME: usize = 64;

/// Frees what retired code it can without waiting for any thread.
pub(crate) fn free_retired_now(core: &Core) {
    collect_retired(core);
    core.dispose_of_garbage();
}

/// The same, for a thread whose outermost call has a result that is not a root.
///
/// No collection may happen in a destructor here, so one that waits for an attached thread could wait
/// for ever. While there are any others, the garbage is left for whoever next disposes of some.
pub(super) fn free_retired_on_return(attachment: &Attachment) {
    let core = attachment.core.clone();
    collect_retired(&core);
    let is_alone = core.lock().members.len() == 1;
    if is_alone {
        let _returning = attachment.during(Activity::Returning);
        core.dispose_of_garbage();
    }
}

/// Moves to the garbage the retired code that can be shown to have no frame.
fn collect_retired(core: &Core) {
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
}

pub(super) fn free_retired_in_pause(core: &Core, writer: &mut Writer, _stopped: &Stopped<'_>) {
    if writer.retired.awaiting_sightings() == 0 {
        return writer.free_unused(&core.registry);
    }
    sight_suspended(core, writer, STACKS_AT_A_TIME);
    for member in 0..writer.members.len() {
        if is_worth_sighting(writer, member) {
            // SAFETY: the world is stopped.
            unsafe { sight_by_walking(core, writer, member) };
        }
    }
    writer.free_unused(&core.registry);
}

fn sight_threads(core: &Core, writer: &mut Writer, current: Option<&Thread>) {
    sight_suspended(core, writer, STACKS_AT_A_TIME);
    let mut running = Vec::new();
    for member in 0..writer.members.len() {
        let thread = writer.members[member].thread.clone();
        if !is_worth_sighting(writer, member) {
            continue;
        }
        if current.is_some_and(|current| std::ptr::eq(current, &*thread)) {
            // SAFETY: it is this thread's stack, which is not running managed code.
            unsafe { sight_by_walking(core, writer, member) };
            continue;
        }
        let mut meeting = thread.meeting.lock();
        match meeting.loan {
            Loan::NotLent => running.push(member),
            Loan::LentAndSighted if writer.stacks.unsighted().next().is_none() => {
                let sighting = &mut writer.members[member].sighting;
                sighting.after = writer.retired.count();
                thread.is_awaited.store(writer.retired.waits_for(sighting), Ordering::Relaxed);
            }
            Loan::Lent | Loan::LentAndSighted => {
                // SAFETY: the thread cannot go on while its meeting is locked.
                let was_walked = unsafe { sight_by_walking(core, writer, member) };
                if was_walked {
                    meeting.loan = Loan::LentAndSighted;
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
        !(was_asked && thread.may_have_frames())
    });
    if running.is_empty() {
        return;
    }
    // A thread pushes its entry before it checks that the code is live, and pops it before it checks
    // whether it is awaited. After the barrier, either its push or pop shows here, or ours there.
    writer.synchronize();
    for member in running {
        let member = &mut writer.members[member];
        if !member.thread.may_have_frames() {
            member.thread.is_awaited.store(false, Ordering::Relaxed);
            writer.retired.record(&mut member.sighting, FxHashSet::default());
        }
    }
}

/// Any thread may be on a stack that has not been sighted.
fn is_worth_sighting(writer: &Writer, member: usize) -> bool {
    writer.stacks.unsighted().next().is_some()
        || writer.retired.waits_for(&writer.members[member].sighting)
}

/// Returns whether the thread's stacks could be walked.
///
/// # Safety
/// They stand still, and are not running managed code.
unsafe fn sight_by_walking(core: &Core, writer: &mut Writer, member: usize) -> bool {
    let thread = writer.members[member].thread.clone();
    let mut were_walked = true;
    // SAFETY: the caller's promise.
    for stack in unsafe { thread.stacks() } {
        // SAFETY: as above.
        let Some(modules) = (unsafe { modules_on(core, writer, stack) }) else {
            were_walked = false;
            continue;
        };
        match stack.id {
            None => writer.retired.record(&mut writer.members[member].sighting, modules),
            Some(id) => {
                writer.stacks.record(id, modules, &mut writer.retired);
                writer.stacks.note_run(id, &writer.retired);
            }
        }
    }
    let is_awaited = writer.retired.waits_for(&writer.members[member].sighting);
    thread.is_awaited.store(is_awaited, Ordering::Relaxed);
    were_walked
}

/// `None` if it might hold anything.
///
/// # Safety
/// The stack stands still, and is not running managed code.
unsafe fn modules_on(
    core: &Core,
    writer: &mut Writer,
    stack: &Chain,
) -> Option<FxHashSet<ModuleId>> {
    let mut modules = FxHashSet::default();
    let mut last = None;
    // SAFETY: the caller's promise.
    let walked = unsafe {
        core.walker(&mut writer.walk_cache).walk(stack, |frame| {
            let module = frame.safepoint().module.id;
            if last.replace(module) != Some(module) {
                modules.insert(module);
            }
            Ok(())
        })
    };
    (walked.is_ok() && !stack.is_cut()).then_some(modules)
}

pub(crate) fn sight_suspended(core: &Core, writer: &mut Writer, most: usize) {
    for stack in Vec::from_iter(writer.stacks.unsighted().take(most).cloned()) {
        sight_if_suspended(core, writer, &stack);
    }
}

/// A collector that scans a stack pays for its sighting.
pub(super) fn note_scan(core: &Core, stack: &Chain) {
    stack.tenancy.has_run.store(false, Ordering::Relaxed);
    if core.has_retired() {
        sight_if_suspended(core, &mut core.lock(), stack);
    }
}

fn sight_if_suspended(core: &Core, writer: &mut Writer, stack: &Chain) {
    let (Some(id), Ok(mut is_sighted)) = (stack.id, stack.tenancy.inspect()) else { return };
    // SAFETY: it cannot be entered until it is given back.
    if !is_sighted && let Some(modules) = unsafe { modules_on(core, writer, stack) } {
        writer.stacks.record(id, modules, &mut writer.retired);
        is_sighted = true;
    }
    stack.tenancy.suspend(is_sighted);
}
