//! A thread's own variables, whichever runtimes it is attached to.

use std::cell::Cell;
use std::ops::Range;

use super::Seat;
use crate::{arch, os};

/// What a stack check leaves for the VM's handler and for native calls. The first walk of a function
/// reads its unwind table, which takes some 40 KiB of stack if the runtime is not optimised.
const SMALLEST_RESERVE: usize = 64 << 10;
const LARGEST_RESERVE: usize = 256 << 10;

pub(crate) struct Locals {
    /// The stack that is running managed code, or a leaf function. Otherwise null.
    pub(crate) managed: Cell<*const Seat>,
    /// How many runtimes the thread is attached to.
    pub(super) attachments: Cell<usize>,
    pub(super) bounds: Cell<Bounds>,
}

/// How far the current stack may grow.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Bounds {
    /// Compiled code compares the stack pointer with this.
    limit: usize,
    /// The lowest address of the stack.
    floor: usize,
    /// A handler of an overflow is using the reserve.
    is_lowered: bool,
}

/// What a failed stack check means.
pub(crate) enum Room {
    /// The limit was not known yet, or the thread is on a stack that it is not for.
    Enough,
    OnlyTheReserve,
    /// The handler of an overflow has overflowed too.
    None,
}

impl Bounds {
    /// Every check fails, until the first finds out the true limit.
    const UNKNOWN: Self = Self { limit: usize::MAX, floor: 0, is_lowered: false };

    pub(super) fn of(stack: Range<usize>) -> Self {
        let reserve =
            (stack.len() / 4).clamp(SMALLEST_RESERVE, LARGEST_RESERVE).min(stack.len() / 2);
        Self { limit: stack.start + reserve, floor: stack.start, is_lowered: false }
    }
}

thread_local! {
    static LOCALS: Locals = const {
        Locals {
            managed: Cell::new(std::ptr::null()),
            attachments: Cell::new(0),
            bounds: Cell::new(Bounds::UNKNOWN),
        }
    };
}

impl Locals {
    /// `Locals` is not `Sync`, so the reference stays on the thread.
    #[inline]
    pub(crate) fn get() -> &'static Self {
        // SAFETY: the variable has no destructor, so it lasts as long as its thread runs anything.
        unsafe { &*LOCALS.with(std::ptr::from_ref) }
    }

    /// From the thread pointer to the limit.
    pub(super) fn distance_to_limit(&self) -> usize {
        self.bounds.as_ptr().expose_provenance().wrapping_sub(arch::thread_pointer())
    }

    pub(crate) fn room_at(&self, sp: usize) -> Room {
        if self.bounds.get().limit == Bounds::UNKNOWN.limit {
            self.bounds.set(Bounds::of(os::stack_of_this_thread().unwrap_or(0..0)));
        }
        let Bounds { limit, floor, is_lowered } = self.bounds.get();
        match (floor..limit).contains(&sp) {
            false => Room::Enough,
            true if is_lowered => Room::None,
            true => Room::OnlyTheReserve,
        }
    }

    /// Lets code use half of the reserve, or takes that back.
    pub(crate) fn set_reserve_open(&self, is_open: bool) {
        let Bounds { limit, floor, .. } = self.bounds.get();
        let kept = if is_open { (limit - floor) / 2 } else { (limit - floor) * 2 };
        self.bounds.set(Bounds { limit: floor + kept, floor, is_lowered: is_open });
    }
}
