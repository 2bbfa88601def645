//! Handles to what can be called.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, Result, error};

/// Whether a module or stub may still be entered, and if not, which thread ended that.
#[derive(Debug, Default)]
pub(crate) struct Liveness {
    ended_by: AtomicUsize,
}

impl Liveness {
    #[inline]
    pub(crate) fn is_live(&self) -> bool {
        self.ended_by.load(Ordering::Acquire) == 0
    }

    /// Call it under the writer lock.
    pub(crate) fn end(&self) {
        self.ended_by.store(this_thread(), Ordering::SeqCst);
    }
}

/// Not zero, and unique among living threads.
fn this_thread() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}

/// Something to call: a function of loaded code, a runtime function or a lazy stub.
///
/// Prefer it to a bare address wherever either will do: it knows when its code has gone.
#[derive(Clone, Debug)]
pub struct Function {
    address: usize,
    liveness: Option<Arc<Liveness>>,
}

impl Function {
    pub(crate) fn new(address: usize, liveness: Arc<Liveness>) -> Self {
        Self { address, liveness: Some(liveness) }
    }

    /// The function at `address`. Nothing notices if it is unloaded.
    #[inline]
    pub fn from_address(address: usize) -> Self {
        Self { address, liveness: None }
    }

    /// Its address, which is valid until its code is dropped or invalidated.
    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }

    #[inline]
    pub(crate) fn live_address(&self) -> Result<usize> {
        if self.is_live() { Ok(self.address) } else { Err(self.refusal()) }
    }

    /// Why it cannot be called, once it is not live.
    #[cold]
    pub(crate) fn refusal(&self) -> Error {
        let address = self.address;
        error!(
            Invalidated,
            "the function at {address:#x} has been invalidated, or its `Code` dropped"
        )
        .marked_as_refusal(true)
    }

    /// Whether it knows when its code has gone.
    pub(crate) fn is_watched(&self) -> bool {
        self.liveness.is_some()
    }

    pub(crate) fn was_ended_by_this_thread(&self) -> bool {
        let ended_by = self.liveness.as_ref().map(|it| it.ended_by.load(Ordering::Relaxed));
        ended_by == Some(this_thread())
    }

    /// Unlike `==`, this tells a function from a later one at the same address.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let flag = |function: &Self| function.liveness.as_ref().map(Arc::as_ptr);
        self == other && flag(self) == flag(other)
    }

    #[inline]
    pub(crate) fn is_live(&self) -> bool {
        self.liveness.as_ref().is_none_or(|liveness| liveness.is_live())
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl Eq for Function {}

impl From<&Function> for Function {
    #[inline]
    fn from(function: &Function) -> Self {
        function.clone()
    }
}

impl From<usize> for Function {
    #[inline]
    fn from(address: usize) -> Self {
        Self::from_address(address)
    }
}
