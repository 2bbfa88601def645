//! Waits that cannot deadlock, for threads that are attached to several runtimes.
//!
//! A thread that waits in one runtime holds up the pauses of its others. Two such threads can each
//! wait for the other. So they say what they wait for, and look for a cycle now and then. The one that
//! finds it gives way, by blocking in the runtime that it holds up. Short of a cycle nothing gives
//! way, so no reference moves where it would not with one runtime.

use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Activity, Attachment};
use crate::error::fatal;
use crate::state::{Core, PauseNumber, Phase};

const LOOK_EVERY: Duration = Duration::from_millis(1);

/// A thread holds up the pauses of one runtime until a pause of another is over.
pub(super) struct Wait {
    /// The address of the thread's attachment to `holds_up`.
    waiter: usize,
    holds_up: Arc<Core>,
    can_give_way: bool,
    /// The thread can end the wait in some other way, if it is the one to find the cycle.
    can_give_up: bool,
    waits_in: Arc<Core>,
    pause: PauseNumber,
}

static WAITS: Mutex<Vec<Wait>> = Mutex::new(Vec::new());

pub(super) fn lock_waits() -> MutexGuard<'static, Vec<Wait>> {
    WAITS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The wait is part of a cycle in which no thread can give way.
pub(super) struct Deadlock;

/// Waits for something that a pause of `core` stands in the way of. `is_over` waits for it too,
/// but only until the deadline that it is given.
pub(super) fn wait(
    core: &Arc<Core>,
    is_over: impl FnMut(Option<Instant>) -> bool,
) -> Result<(), Deadlock> {
    wait_as(core, true, is_over)
}

fn wait_as(
    core: &Arc<Core>,
    may_fail: bool,
    mut is_over: impl FnMut(Option<Instant>) -> bool,
) -> Result<(), Deadlock> {
    let mut held_up = Attachment::others(core);
    held_up.retain(|other| other.activity() != Activity::Blocked);
    if held_up.is_empty() {
        is_over(None);
        return Ok(());
    }
    let mut outcome = Ok(());
    let mut given_way = Vec::new();
    while outcome.is_ok() && !is_over(Some(Instant::now() + LOOK_EVERY)) {
        outcome = look_for_a_cycle(core, may_fail, &mut held_up, &mut given_way);
    }
    forget(&mut lock_waits(), &held_up);
    given_way.iter().for_each(|attachment| attachment.unblock());
    outcome
}

/// Makes the handshake count the current thread as running, after any pause in progress.
pub(super) fn join(core: &Arc<Core>) {
    if let Some(pause) = core.handshake.join() {
        // Either way it is running.
        let _ = await_or_withdraw(core, pause);
    }
}

fn await_or_withdraw(core: &Arc<Core>, pause: PauseNumber) -> Result<(), Deadlock> {
    let has_ended = |deadline| core.handshake.await_end(pause, deadline);
    while let Err(deadlock) = wait_as(core, false, has_ended) {
        if core.handshake.withdraw(pause) {
            return Err(deadlock);
        }
    }
    Ok(())
}

/// Lets a pause go ahead, as a poll does. It is an error if the thread had to withdraw.
pub(super) fn park(core: &Arc<Core>) -> Result<(), Deadlock> {
    core.handshake.leave();
    let Some(pause) = core.handshake.join() else { return Ok(()) };
    await_or_withdraw(core, pause)
}

fn forget(waits: &mut Vec<Wait>, attachments: &[Rc<Attachment>]) {
    waits.retain(|wait| attachments.iter().all(|it| Rc::as_ptr(it).addr() != wait.waiter));
}

fn look_for_a_cycle(
    core: &Arc<Core>,
    may_fail: bool,
    held_up: &mut Vec<Rc<Attachment>>,
    given_way: &mut Vec<Rc<Attachment>>,
) -> Result<(), Deadlock> {
    let mut waits = lock_waits();
    forget(&mut waits, held_up);
    let Some((pause, phase)) = core.handshake.pause_in_progress() else { return Ok(()) };
    // A thread that must join can withdraw, but only until the pause begins.
    let can_give_up = may_fail || phase == Phase::Stopping;
    let is_in_cycle = |other: &Attachment, follow: &dyn Fn(&Wait) -> bool| {
        other.core.handshake.pause_in_progress().is_some()
            && leads(&waits, core, &other.core, follow)
    };
    let gives_way = |other: &mut Rc<Attachment>| other.can_stop() && is_in_cycle(other, &|_| true);
    for attachment in held_up.extract_if(.., gives_way) {
        attachment.block();
        given_way.push(attachment);
    }
    let is_stuck_by =
        |follow: &dyn Fn(&Wait) -> bool| held_up.iter().any(|it| is_in_cycle(it, follow));
    if can_give_up && is_stuck_by(&|wait| !wait.can_give_way) {
        return Err(Deadlock);
    }
    if is_stuck_by(&|wait| !wait.can_give_way && !wait.can_give_up) {
        fatal("two threads have each stopped one runtime, and wait to run in the other's");
    }
    waits.extend(held_up.iter().map(|other| Wait {
        waiter: Rc::as_ptr(other).addr(),
        holds_up: other.core.clone(),
        can_give_way: other.can_stop(),
        can_give_up,
        waits_in: core.clone(),
        pause,
    }));
    Ok(())
}

/// Whether the pause of `from` is held up, through the waits that `follow` allows, by that of `to`.
fn leads(waits: &[Wait], from: &Arc<Core>, to: &Arc<Core>, follow: &dyn Fn(&Wait) -> bool) -> bool {
    let is_current = |wait: &&Wait| {
        wait.waits_in.handshake.pause_in_progress().is_some_and(|(pause, _)| pause == wait.pause)
    };
    let mut reached = vec![from];
    let mut next = 0;
    while let Some(&runtime) = reached.get(next) {
        next += 1;
        let holding_it_up = waits.iter().filter(|wait| Arc::ptr_eq(&wait.holds_up, runtime));
        for wait in holding_it_up.filter(is_current).filter(|wait| follow(wait)) {
            if !reached.iter().any(|known| Arc::ptr_eq(known, &wait.waits_in)) {
                reached.push(&wait.waits_in);
            }
        }
    }
    reached.iter().any(|runtime| Arc::ptr_eq(runtime, to))
}
