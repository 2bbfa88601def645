//! What other threads may know about a thread's stack.
//!
//! ```text
//!   older   native frames
//!     |     Entry            Mutator::call
//!     |     managed frames   walked, from the exit until the entry's stack pointer
//!     |     Exit             a trampoline
//!     |     native frames    never unwound
//!     |     Entry            its `outer_exit` leads to the managed frames above
//!     v     managed frames
//!   newer   Exit             Thread::exit
//! ```

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use stackmap_parser::Location;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::Reader;

use crate::arch::{EntryBlock, Registers};
use crate::error::Error;

pub(crate) struct Thread {
    pub(crate) id: std::thread::ThreadId,
    pub(crate) reader: Arc<Reader>,
    /// The newest exit; null while managed code runs, or if there is none on the stack. Other
    /// threads follow it only during a pause, and the handshake orders that.
    pub(crate) exit: AtomicPtr<Exit>,
    /// How many entries are on the stack.
    pub(crate) entries: AtomicUsize,
    /// The true return address of each frame that will deoptimize when returned to, by its stack pointer.
    pub(crate) diverted: Mutex<FxHashMap<usize, usize>>,
}

impl Thread {
    pub(crate) fn new(reader: Arc<Reader>) -> Self {
        let id = std::thread::current().id();
        Self {
            id,
            reader,
            exit: AtomicPtr::default(),
            entries: AtomicUsize::new(0),
            diverted: Mutex::default(),
        }
    }
}

/// What a thread is doing, which decides what it may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    /// Running the VM's own code, with a walkable stack.
    Native,
    /// Running managed code, or a leaf function that it called.
    Managed,
    Blocked,
    /// It has stopped the world.
    Pausing,
    /// Showing frames to a visitor.
    Walking,
}

pub(crate) struct Entry {
    pub(crate) block: UnsafeCell<EntryBlock>,
    pub(crate) outer_exit: *const Exit,
    pub(crate) failure: Cell<Option<Failure>>,
}

/// Why the managed frames of an entry were abandoned.
pub(crate) enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// An argument or result, and where it is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Located {
    pub(crate) location: Location,
    pub(crate) ty: ValueType,
}

pub(crate) struct Exit {
    pub(crate) registers: *mut Registers,
    pub(crate) entry: *const Entry,
    pub(crate) reason: Reason,
    /// The call's arguments or its pending result. The references among them are roots.
    pub(crate) operands: *const [Located],
    /// Some arguments that may be references are missing from `operands`.
    pub(crate) hides_references: bool,
    /// The convention keeps argument registers across the call.
    pub(crate) preserves_operands: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The frame will go on.
    Call,
    /// The frame is deoptimizing at a statepoint.
    Deopt,
    /// The frame is deoptimizing at an invalidation point.
    Invalidation,
}
