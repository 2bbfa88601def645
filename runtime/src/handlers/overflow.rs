//! The way out of a failed stack check.

use scopeguard::defer;

use super::OverflowHandler;
use super::leaving::Leaving;
use super::reply::Outcome;
use crate::error::{Error, Result, error};
use crate::module::{Ending, Request, Safepoint};
use crate::stack::Purpose;
use crate::threads::Room;

fn overflow_in(at: &Safepoint) -> Error {
    error!(StackOverflow, "the stack has overflowed, in {at}")
}

impl Leaving<'_> {
    pub(super) fn check_stack(self) -> Result<Ending> {
        let cursor = self.cursor();
        match self.mutator().0.locals.room_at(cursor.sp) {
            Room::Enough => Ok(Ending::Resume),
            Room::OnlyTheReserve => self.ask_module(Request::StackOverflow),
            Room::None => Err(overflow_in(&self.find(cursor.resume)?)),
        }
    }

    /// The frame never goes on, so the check needs no deoptimization state.
    pub(super) fn overflow(
        self,
        at: &Safepoint,
        handler: Option<&OverflowHandler>,
    ) -> Result<Ending> {
        let Some(handler) = handler else { return Err(overflow_in(at)) };
        self.mutator().0.locals.set_reserve_open(true);
        defer!(self.mutator().0.locals.set_reserve_open(false));
        match self.run(&Purpose::call(&[]), |call| handler(&call))?.0 {
            Outcome::Throw(reference) => Ok(Ending::Throw(reference)),
            Outcome::Fail(error) => self.fail(error),
            _ => Err(overflow_in(at)),
        }
    }
}
