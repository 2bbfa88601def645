//! A thread's states, and the ways between them.

use Activity::*;

/// What a thread is doing, which decides what it may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    /// Running the VM's own code, with a stack that can be walked.
    Native,
    /// Running managed code, or a leaf function that it called.
    Managed,
    /// In a blocking region, where pauses do not wait for it.
    Blocked,
    /// It has stopped the world.
    Pausing,
    /// Showing frames to a visitor.
    Walking,
    /// Running destructors as a call returns, with its result in no root.
    Returning,
    /// The thread has ended, though a handle of its was never dropped.
    Detached,
}

/// Every legal change of state.
const TRANSITIONS: [(Activity, Activity); 13] = [
    (Native, Managed),   // a call into managed code, or the end of a handler
    (Managed, Native),   // the end of that call, or the start of a handler
    (Native, Blocked),   // the start of a blocking region, or the end of a call made in one
    (Blocked, Native),   // the end of that region, or the start of a call made in it
    (Native, Pausing),   // the start of a pause
    (Pausing, Native),   // its end
    (Native, Walking),   // the start of a backtrace
    (Walking, Native),   // its end
    (Pausing, Walking),  // the start of a visit to every thread's frames
    (Walking, Pausing),  // its end
    (Native, Returning), // the freeing of code that a call had kept
    (Returning, Native), // its end
    (Native, Detached),  // the end of the thread
];

impl Activity {
    pub(super) fn may_become(self, next: Self) -> bool {
        TRANSITIONS.contains(&(self, next))
    }

    /// Why a thread in this state cannot do `wish`, which needs it to be [`Native`].
    pub(super) fn refusal(self, wish: &str) -> Option<String> {
        match self {
            Native | Blocked => None,
            Managed => Some(format!(
                "a leaf function cannot {wish}; define it as a runtime function, and in code that \
                     is linked ahead of time declare it \"stackmap-runtime\""
            )),
            Pausing => Some(format!("cannot {wish} while this thread has the world stopped")),
            Walking => Some(format!("cannot {wish} while visiting frames")),
            Returning => Some(format!(
                "cannot {wish} in a destructor that runs as a call returns, whose result is not a root"
            )),
            Detached => Some(format!("cannot {wish} on a thread that is ending")),
        }
    }
}
