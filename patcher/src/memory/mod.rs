//! Blocks of code and data, placed within reach of each other.

mod chunk;
mod free_list;
mod open;
mod placement;
mod pool;
mod text;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Error;
use chunk::Contents;
pub use open::OpenPages;
pub use placement::Reach;
use pool::Wanted;
pub use text::Text;

const GRAIN: usize = 16;

/// How code is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mapping {
    /// Twice, from shared memory: executable at one address and writable at another.
    Dual,
    /// Once, privately. A page is writable and executable for the moment of each write. Debuggers
    /// can set breakpoints in it, and it needs no executable `memfd`.
    Private,
}

/// A budget of code memory.
#[derive(Clone, Debug)]
pub struct CodeSpace(Arc<Budget>);

#[derive(Debug)]
struct Budget {
    mapping: Mapping,
    limit: usize,
    used: AtomicUsize,
}

impl CodeSpace {
    /// Allows `limit` bytes at once. If the host refuses `mapping`, the private one is used.
    pub fn new(mapping: Mapping, limit: usize) -> Self {
        pool::watch_forks();
        let mapping = if pool::lock().can_map(mapping) { mapping } else { Mapping::Private };
        Self(Arc::new(Budget { mapping, limit, used: AtomicUsize::new(0) }))
    }

    /// The mapping in use.
    pub fn mapping(&self) -> Mapping {
        self.0.mapping
    }

    /// The bytes in all of its blocks.
    pub fn used(&self) -> usize {
        self.0.used.load(Ordering::Relaxed)
    }

    /// Executable bytes for a stub, with arbitrary contents.
    pub fn code(&self, len: usize, align: usize, reach: &Reach) -> Result<Block, Error> {
        let contents = Contents::Code(self.0.mapping);
        self.allocate(Wanted { contents, is_module: false, len, align, reach })
    }

    /// As [`code`](Self::code), in a place that has room for stubs within reach of it.
    pub fn module_code(&self, len: usize, align: usize, reach: &Reach) -> Result<Block, Error> {
        let contents = Contents::Code(self.0.mapping);
        self.allocate(Wanted { contents, is_module: true, len, align, reach })
    }

    /// Writable bytes, all zero.
    pub fn data(&self, len: usize, align: usize, reach: &Reach) -> Result<Block, Error> {
        self.allocate(Wanted { contents: Contents::Data, is_module: false, len, align, reach })
    }

    fn allocate(&self, mut wanted: Wanted<'_>) -> Result<Block, Error> {
        let over_limit = Error::OverLimit { wanted: wanted.len, limit: self.0.limit };
        if wanted.len.max(wanted.align) > 1 << 40 {
            return Err(over_limit);
        }
        wanted.len = wanted.len.max(1).next_multiple_of(GRAIN);
        wanted.align = wanted.align.max(1).next_multiple_of(GRAIN);
        let mut pool = pool::lock();
        if self.used() + wanted.len > self.0.limit {
            return Err(over_limit);
        }
        let text = pool.take(&wanted)?;
        self.0.used.fetch_add(wanted.len, Ordering::Relaxed);
        Ok(Block { text, space: self.clone() })
    }
}

/// Allocated bytes, freed on drop.
#[derive(Debug)]
pub struct Block {
    text: Text,
    space: CodeSpace,
}

impl Block {
    /// The first address.
    pub fn start(&self) -> usize {
        self.text.addresses().start
    }

    /// The way to read and write the block, valid for as long as it lives.
    pub fn text(&self) -> Text {
        self.text
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        pool::lock().give(self.text.addresses());
        self.space.0.used.fetch_sub(self.text.addresses().len(), Ordering::Relaxed);
    }
}
