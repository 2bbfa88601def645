//! Routines that several sites call, found by their bytes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::encode::{Host, Isa};
use crate::{Block, CodeSpace, Error, Reach};

#[derive(Default)]
pub(super) struct Routines {
    by_bytes: HashMap<Box<[u8]>, Weak<Block>>,
    /// When there are this many, the dead ones are dropped.
    sweep_at: usize,
}

impl Routines {
    /// A block within reach of `site` that holds `bytes`, which are position-independent.
    pub(super) fn place(
        &mut self,
        space: &CodeSpace,
        site: Range<usize>,
        bytes: &[u8],
    ) -> Result<Arc<Block>, Error> {
        let reach = Reach::anywhere().near(site, Host::REACH / 2);
        let known = self.by_bytes.get(bytes).and_then(Weak::upgrade);
        if let Some(block) = known.filter(|block| reach.covers(block.text().addresses())) {
            return Ok(block);
        }
        let block = Arc::new(space.code(bytes.len(), 64, &reach)?);
        // SAFETY: the block is new, so nothing leads to it.
        unsafe { block.text().write(block.start(), bytes) }?;
        if self.by_bytes.len() >= self.sweep_at {
            self.by_bytes.retain(|_, block| block.strong_count() > 0);
            self.sweep_at = 2 * self.by_bytes.len();
        }
        self.by_bytes.insert(bytes.into(), Arc::downgrade(&block));
        Ok(block)
    }
}
