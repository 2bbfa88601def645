//! Says who is keeping a pause waiting.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::ThreadId;

use super::{Core, Loan, Phase, Thread, Writer};

/// A thread that a pause is waiting for. Its `Display` is a sentence for a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Straggler {
    /// The thread.
    pub thread: ThreadId,
    /// The name that the standard library has for it.
    pub name: Option<String>,
    /// What it gave to [`Mutator::set_data`](crate::Mutator::set_data).
    pub data: usize,
    /// It is in managed code or a leaf function, and not in the VM's own code.
    pub is_in_managed_code: bool,
    /// Where its stack last went into or out of managed code, or zero.
    pub last_address: usize,
    /// The managed function at that address, if it has a name and is still loaded.
    pub last_function: Option<String>,
}

impl fmt::Display for Straggler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "thread {name:?}")?,
            None => write!(f, "{:?}", self.thread)?,
        }
        f.write_str(match self.is_in_managed_code {
            true => " is in managed code and has met no poll",
            false => " is in the VM's own code, and has neither polled nor blocked",
        })?;
        match (&self.last_function, self.last_address) {
            (Some(function), _) => write!(f, "; it was last seen in {function:?}"),
            (None, 0) => Ok(()),
            (None, address) => write!(f, "; it was last seen at {address:#x}"),
        }
    }
}

impl Core {
    pub(crate) fn stragglers(&self) -> Vec<Straggler> {
        let writer = self.lock();
        if !matches!(self.handshake.pause_in_progress(), Some((_, Phase::Stopping))) {
            return Vec::new();
        }
        let is_running = |thread: &&Thread| {
            !thread.is_parked.load(Relaxed) && thread.meeting.lock().loan == Loan::NotLent
        };
        let threads = writer.members.iter().map(|member| &*member.thread);
        threads.filter(is_running).map(|thread| self.describe(&writer, thread)).collect()
    }

    fn describe(&self, writer: &Writer, thread: &Thread) -> Straggler {
        // SAFETY: a stack that a thread is on is its own or is listed, and unlisting takes the lock.
        let last_address = unsafe { &*thread.current_stack.load(Relaxed) }.last_seen_at();
        let module =
            self.registry.owner_of(last_address).and_then(|owner| writer.modules.get(&owner.id));
        let symbol = module.and_then(|loaded| loaded.module.symbol_at(last_address));
        Straggler {
            thread: thread.id,
            name: thread.name.clone(),
            data: thread.data.load(Relaxed),
            is_in_managed_code: !thread.reader.is_outside(),
            last_address,
            last_function: symbol.map(|symbol| symbol.name.to_string()),
        }
    }
}
