//! Numbers that must not be taken for one another.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

/// One of a kind in the process, and never used again.
macro_rules! unique_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $name(u64);

        impl $name {
            pub(crate) fn unique() -> Self {
                static NEXT: AtomicU64 = AtomicU64::new(1);
                Self(NEXT.fetch_add(1, Ordering::Relaxed))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

unique_id!(
    /// A body of code that was loaded or registered.
    ModuleId
);
unique_id!(
    /// An assumption.
    AssumptionId
);
unique_id!(
    /// A table of megamorphic cases.
    TableId
);

unique_id!(
    /// A stack that is not a thread's own.
    StackId
);

impl TableId {
    pub(crate) const BEFORE_ALL: Self = Self(0);
}

/// A site's place among its module's, in order of address. It is not the front end's ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SiteIndex(u32);

impl SiteIndex {
    pub(crate) fn new(position: usize) -> Self {
        Self(position.try_into().expect("a stack-map table counts its records in 32 bits"))
    }

    #[inline]
    pub(crate) fn position(self) -> usize {
        self.0 as usize
    }
}

/// One site among all of a runtime's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SiteKey {
    pub(crate) module: ModuleId,
    pub(crate) index: SiteIndex,
}

/// Where a frame goes on when its call returns, with no signature in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ReturnAddress(pub(crate) usize);

impl ReturnAddress {
    /// An address inside the call. The return address itself may be in the next function.
    #[inline]
    pub(crate) fn in_call(self) -> usize {
        self.0.saturating_sub(1)
    }
}

impl fmt::Display for ReturnAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}
