//! Assumptions, and what happens to code when one fails.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use rustc_hash::FxHashSet;
use stackmap_parser::sites::SiteKind;

use crate::arch;
use crate::attachment::Attachment;
use crate::error::{Result, bail, fatal};
use crate::shared::Shared;
use crate::thread::{Activity, Reason};
use crate::walk::Walked;
use crate::writer::Writer;

/// Something that compiled code takes to be true without checking, until the VM says otherwise.
///
/// Get one from [`Runtime::assumption`](crate::Runtime::assumption), and load the code that relies
/// on it with [`LoadOptions::assume`](crate::LoadOptions::assume). Clones are the same assumption.
#[derive(Clone)]
pub struct Assumption(Arc<State>);

struct State {
    id: u64,
    /// Changed, and checked at publication, under the writer lock.
    holds: AtomicBool,
    shared: Weak<Shared>,
}

impl std::fmt::Debug for Assumption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Assumption").field("holds", &self.is_valid()).finish_non_exhaustive()
    }
}

impl Assumption {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(State { id, holds: AtomicBool::new(true), shared: Arc::downgrade(shared) }))
    }

    /// Whether it has not been invalidated.
    #[inline]
    pub fn is_valid(&self) -> bool {
        self.0.holds.load(Ordering::Acquire)
    }

    /// Invalidates it, and all code that was loaded under it. Call this *before* changing what was
    /// assumed, from any thread. If there is such code, it stops the world, so another thread may
    /// collect meanwhile.
    ///
    /// Afterwards that code cannot be called, and each of its frames deoptimizes when it is
    /// returned to at a call with deoptimization state, or else at its next invalidation point.
    ///
    /// # Errors
    /// If this thread may not stop the world, or a stack cannot be walked. The code then still
    /// runs, so do not make the change.
    pub fn invalidate(&self) -> Result<()> {
        let dependents = |writer: &mut Writer| {
            self.0.holds.store(false, Ordering::Release);
            writer
                .assumed
                .range((self.0.id, 0)..=(self.0.id, u64::MAX))
                .map(|&(_, module)| module)
                .collect()
        };
        let Some(shared) = self.0.shared.upgrade() else {
            self.0.holds.store(false, Ordering::Release);
            return Ok(());
        };
        invalidate(&shared, dependents)
    }

    /// Its ID, if code may be published under it.
    pub(crate) fn check(&self, shared: &Shared, _locked: &Writer) -> Result<u64> {
        if !std::ptr::eq(self.0.shared.as_ptr(), shared) {
            bail!(WrongState, "the assumption belongs to another runtime");
        }
        if !self.is_valid() {
            bail!(
                Invalidated,
                "an assumption was invalidated while the code was being compiled; compile it again"
            );
        }
        Ok(self.0.id)
    }
}

/// Invalidates the modules that `choose` gives, and those linked to them.
pub(crate) fn invalidate(
    shared: &Arc<Shared>,
    choose: impl Fn(&mut Writer) -> Vec<u64>,
) -> Result<()> {
    let doomed = |writer: &mut Writer| {
        let (mut pending, mut doomed) = (choose(writer), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if let Some(loaded) = writer.modules.get(&id).filter(|loaded| !loaded.is_invalidated)
                && doomed.insert(id)
            {
                pending.extend(&loaded.used_by);
            }
        }
        doomed
    };
    if shared.write(|writer| doomed(writer).is_empty()) {
        return Ok(());
    }
    let attachment = Attachment::attach(shared)?;
    let work = || {
        attachment.write_stopped(|writer| {
            let doomed = doomed(writer);
            invalidate_stopped(&attachment, writer, &doomed)
        })
    };
    if attachment.activity.get() == Activity::Pausing {
        work()
    } else {
        attachment.pause("invalidate code", work)?
    }
}

fn invalidate_stopped(
    attachment: &Attachment,
    writer: &mut Writer,
    doomed: &FxHashSet<u64>,
) -> Result<()> {
    let threads = attachment.stopped.borrow();
    let mut diversions = Vec::new();
    for thread in threads.iter() {
        let mut consider = |frame: &Walked<'_>| {
            if doomed.contains(&frame.stop().module.id) && deoptimizes_on_return(frame)? {
                diversions.push((thread, frame.cursor));
            }
            Ok(())
        };
        // SAFETY: the world is stopped.
        attachment.with_walker(|walker| unsafe { walker.walk(thread, &mut consider) })?;
    }

    // From here on nothing is refused, so an error above leaves the code as it was.
    let diversion = attachment.shared.thunks.diversion;
    for (thread, cursor) in diversions {
        thread.diverted.lock().insert(cursor.sp, cursor.resume);
        // SAFETY: the slot is in a stopped frame, and the thunk finds the true address again.
        unsafe {
            *cursor.resume_slot =
                if cursor.is_signed { arch::sign(diversion, cursor.sp) } else { diversion }
        };
    }
    for &id in doomed {
        let loaded = writer.modules.get_mut(&id).expect("it was chosen under this lock");
        loaded.is_invalidated = true;
        for (text, call) in &loaded.armed.invalidations {
            // SAFETY: every thread is stopped at a return address, and loading checked that none
            // lies within a shadow. The barrier below comes before any of them goes on.
            if let Err(error) = unsafe { text.write(text.addresses().start, call) } {
                fatal(format_args!("cannot invalidate code: {error}"));
            }
        }
        writer.retire(id);
    }
    writer.synchronize();
    Ok(())
}

fn deoptimizes_on_return(frame: &Walked<'_>) -> Result<bool> {
    let is_already_leaving =
        frame.is_diverted || (frame.registers.is_newest() && frame.exit.reason != Reason::Call);
    let Some(description) = frame.stop().description().filter(|_| !is_already_leaving) else {
        return Ok(false);
    };
    let has_state = || {
        frame
            .stop()
            .record()
            .and_then(|record| record.statepoint().ok())
            .is_some_and(|call| call.deopt_values().len() > 0)
    };
    if description.is_assumed && has_state() {
        bail!(
            BadSite,
            "{} has deoptimization state of unknown types; give the call an ID and describe it",
            frame.name()
        );
    }
    Ok(description.has_deopt_state && description.kind == SiteKind::Statepoint)
}
