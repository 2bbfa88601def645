use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Result, bail};

/// Something to call: a function of loaded code, a runtime function or a lazy stub.
///
/// Prefer it to a bare address wherever either will do: it knows when its code has gone.
#[derive(Clone, Debug)]
pub struct Function {
    address: usize,
    is_live: Option<Arc<AtomicBool>>,
}

impl Function {
    pub(crate) fn new(address: usize, is_live: Arc<AtomicBool>) -> Self {
        Self { address, is_live: Some(is_live) }
    }

    /// The function at `address`. Nothing notices if it is unloaded.
    #[inline]
    pub fn from_address(address: usize) -> Self {
        Self { address, is_live: None }
    }

    /// Its address, which is valid until its code is dropped or invalidated.
    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }

    #[inline]
    pub(crate) fn live_address(&self) -> Result<usize> {
        if !self.is_live() {
            bail!(
                Invalidated,
                "the function at {:#x} has been invalidated, or its `Code` dropped",
                self.address
            );
        }
        Ok(self.address)
    }

    #[inline]
    pub(crate) fn is_live(&self) -> bool {
        self.is_live.as_ref().is_none_or(|is_live| is_live.load(Ordering::Acquire))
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
