//! Waits that cannot deadlock, for threads that use several runtimes.
//!
//! A thread that waits in one runtime holds up the pauses of its others. Two such threads can each
//! wait for the other. So they say what they wait for, and look for a cycle now and then. The one that
//! finds it gives way, by letting the pause that it holds up run. Short of a cycle nothing gives way.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use scopeguard::defer;

use super::{Activity, Attachment};
use crate::error::fatal;
use crate::state::{Core, PauseNumber, Phase};

const LOOK_EVERY: Duration = Duration::from_millis(1);

/// The wait is part of a cycle in which no thread can give way.
pub(super) struct Deadlock;

/// A thread holds up the pauses of one runtime until a pause of another is over.
pub(super) struct Wait {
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

/// A runtime in whose handshake this thread is already waiting. It cannot give way there.
struct Engagement<'a> {
    core: &'a Arc<Core>,
    /// The one pause that it does not hold up.
    parked_for: Option<PauseNumber>,
    outer: *const Engagement<'a>,
}

thread_local!(static ENGAGED: Cell<*const Engagement<'static>> = const { Cell::new(std::ptr::null()) });

/// A runtime whose pauses this thread holds up, with the attachment by which it can give way.
struct Held {
    core: Arc<Core>,
    way_out: Option<Rc<Attachment>>,
}

fn held_up_besides(core: &Core) -> Vec<Held> {
    // SAFETY: each engagement is unlinked before its frame returns.
    let follow = |link: *const Engagement<'static>| unsafe { link.as_ref() };
    let engagements = std::iter::successors(follow(ENGAGED.get()), |it| follow(it.outer));
    let mut held = Vec::new();
    for engagement in engagements.clone().filter(|it| !std::ptr::eq(&**it.core, core)) {
        let pause = engagement.core.handshake.pause_in_progress().map(|(pause, _)| pause);
        if pause != engagement.parked_for {
            held.push(Held { core: engagement.core.clone(), way_out: None });
        }
    }
    for attachment in Attachment::others(core) {
        let is_engaged = engagements.clone().any(|it| Arc::ptr_eq(it.core, &attachment.core));
        if !is_engaged && attachment.activity() != Activity::Blocked {
            let core = attachment.core.clone();
            held.push(Held { core, way_out: attachment.can_stop().then_some(attachment) });
        }
    }
    held
}

/// Waits for something that a pause of `core` stands in the way of. `is_over` waits for it too,
/// but only until the deadline that it is given.
pub(super) fn wait(
    core: &Arc<Core>,
    is_over: impl FnMut(Option<Instant>) -> bool,
) -> Result<(), Deadlock> {
    wait_as(core, None, is_over)
}

fn wait_as(
    core: &Arc<Core>,
    parked_for: Option<PauseNumber>,
    mut is_over: impl FnMut(Option<Instant>) -> bool,
) -> Result<(), Deadlock> {
    if ENGAGED.get().is_null() && Attachment::others(core).is_empty() {
        is_over(None);
        return Ok(());
    }
    let engagement = Engagement { core, parked_for, outer: ENGAGED.get().cast() };
    let waiter = std::ptr::from_ref(&engagement).addr();
    let outer = ENGAGED.replace(std::ptr::from_ref(&engagement).cast());
    defer! {
        ENGAGED.set(outer);
        lock_waits().retain(|wait| wait.waiter != waiter);
    }
    while !is_over(Some(Instant::now() + LOOK_EVERY)) {
        if let Some(attachment) = look_for_a_cycle(core, waiter, parked_for.is_none())? {
            // It is running there again before this wait ends, so it never has two worlds stopped
            // that it did not ask to nest.
            attachment.unblock();
        }
    }
    Ok(())
}

/// Makes the handshake count the current thread as running, after any pause in progress.
pub(super) fn join(core: &Arc<Core>) {
    // Either way it is running.
    let _ = try_join(core);
}

/// Lets a pause go ahead, as a poll does. It is an error if the thread had to withdraw.
pub(super) fn park(core: &Arc<Core>) -> Result<(), Deadlock> {
    core.handshake.leave();
    try_join(core)
}

fn try_join(core: &Arc<Core>) -> Result<(), Deadlock> {
    let Some(pause) = core.handshake.join() else { return Ok(()) };
    let has_ended = |deadline| core.handshake.await_end(pause, deadline);
    while let Err(deadlock) = wait_as(core, Some(pause), has_ended) {
        if core.handshake.withdraw(pause) {
            return Err(deadlock);
        }
    }
    Ok(())
}

/// Says what the thread waits for. Gives the attachment that it has blocked, if it has given way.
fn look_for_a_cycle(
    core: &Arc<Core>,
    waiter: usize,
    may_fail: bool,
) -> Result<Option<Rc<Attachment>>, Deadlock> {
    let held_up = held_up_besides(core);
    let mut waits = lock_waits();
    waits.retain(|wait| wait.waiter != waiter);
    let Some((pause, phase)) = core.handshake.pause_in_progress() else { return Ok(None) };
    // A thread that must join can withdraw, but only until the pause begins.
    let can_give_up = may_fail || phase == Phase::Stopping;
    let is_in_cycle = |held: &Held, follow: &dyn Fn(&Wait) -> bool| {
        held.core.handshake.pause_in_progress().is_some() && leads(&waits, core, &held.core, follow)
    };
    let mut in_cycles = held_up.iter().filter(|held| is_in_cycle(held, &|_| true));
    if let Some(attachment) = in_cycles.find_map(|held| held.way_out.clone()) {
        attachment.block();
        return Ok(Some(attachment));
    }
    let is_stuck_by =
        |follow: &dyn Fn(&Wait) -> bool| held_up.iter().any(|it| is_in_cycle(it, follow));
    if can_give_up && is_stuck_by(&|wait| !wait.can_give_way) {
        return Err(Deadlock);
    }
    if is_stuck_by(&|wait| !wait.can_give_way && !wait.can_give_up) {
        fatal("two threads have each stopped one runtime, and wait to run in the other's");
    }
    waits.extend(held_up.iter().map(|held| Wait {
        waiter,
        holds_up: held.core.clone(),
        can_give_way: held.way_out.is_some(),
        can_give_up,
        waits_in: core.clone(),
        pause,
    }));
    Ok(None)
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
