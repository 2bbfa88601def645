//! The targets of the event stream, which goes to the `log` crate. docs/events.md lists the events.
//!
//! Most are logged with the writer lock held, so that their order is the order of the changes.

pub(crate) const LOAD: &str = "stackmap::load";
pub(crate) const MISS: &str = "stackmap::miss";
pub(crate) const PATCH: &str = "stackmap::patch";
pub(crate) const CACHE: &str = "stackmap::cache";
pub(crate) const PAUSE: &str = "stackmap::pause";
pub(crate) const INVALIDATE: &str = "stackmap::invalidate";
pub(crate) const DEOPT: &str = "stackmap::deopt";
pub(crate) const FREE: &str = "stackmap::free";
