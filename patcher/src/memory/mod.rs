//! Blocks of code and data, placed within reach of each other.

mod chunk;
mod free_list;
mod pool;
mod text;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Error;
use chunk::{Chunk, Contents};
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

/// The addresses that a block must lie within.
#[derive(Clone, Debug)]
pub struct Reach {
    within: Range<usize>,
    preferred: usize,
}

impl Reach {
    /// Anywhere, but if possible close enough to this library for direct calls.
    pub fn anywhere() -> Self {
        Self { within: 0..1 << 47, preferred: Self::anywhere as fn() -> Self as usize }
    }

    /// Also less than `distance` from every one of `addresses`.
    #[must_use]
    pub fn near(self, addresses: Range<usize>, distance: usize) -> Self {
        let start = self.within.start.max(addresses.end.saturating_sub(distance));
        let end = self.within.end.min(addresses.start.saturating_add(distance));
        Self { within: start..end, preferred: addresses.start }
    }

    /// Whether a block at `addresses` would do.
    pub fn covers(&self, addresses: Range<usize>) -> bool {
        self.within.start <= addresses.start && addresses.end <= self.within.end
    }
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
        let contents = Contents::Code(mapping);
        let works = pool::lock().iter().any(|chunk| chunk.contents == contents)
            || Chunk::map(contents, 1, &Reach::anywhere()).is_ok();
        let mapping = if works { mapping } else { Mapping::Private };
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

    /// Executable bytes, with arbitrary contents.
    pub fn code(&self, len: usize, align: usize, reach: &Reach) -> Result<Block, Error> {
        self.allocate(Contents::Code(self.0.mapping), len, align, reach)
    }

    /// Writable bytes, all zero.
    pub fn data(&self, len: usize, align: usize, reach: &Reach) -> Result<Block, Error> {
        self.allocate(Contents::Data, len, align, reach)
    }

    fn allocate(
        &self,
        contents: Contents,
        len: usize,
        align: usize,
        reach: &Reach,
    ) -> Result<Block, Error> {
        let over_limit = Error::OverLimit { wanted: len, limit: self.0.limit };
        if len.max(align) > 1 << 40 {
            return Err(over_limit);
        }
        let (len, align) =
            (len.max(1).next_multiple_of(GRAIN), align.max(1).next_multiple_of(GRAIN));
        let mut chunks = pool::lock();
        if self.used() + len > self.0.limit {
            return Err(over_limit);
        }
        // The nearest chunk goes first: near stubs share TLB entries, and near calls need no veneer.
        chunks.sort_by_key(|chunk| {
            let Range { start, end } = chunk.addresses();
            reach.preferred.abs_diff(reach.preferred.clamp(start, end - 1))
        });
        let found = chunks.iter_mut().enumerate().find_map(|(index, chunk)| {
            let is_suitable = chunk.contents == contents && reach.covers(chunk.addresses());
            if !is_suitable {
                return None;
            }
            Some((index, chunk.free.take(len, align)?))
        });
        let (index, start) = match found {
            Some(found) => found,
            None => {
                let mut chunk = Chunk::map(contents, len + align, reach)?;
                let start = chunk.free.take(len, align).expect("the chunk was sized for it");
                chunks.push(chunk);
                (chunks.len() - 1, start)
            }
        };
        let chunk = &mut chunks[index];
        if contents == Contents::Data {
            let dirty = chunk.untouched.saturating_sub(start).min(len);
            // SAFETY: the bytes are writable, and were free until just now.
            unsafe { std::ptr::with_exposed_provenance_mut::<u8>(start).write_bytes(0, dirty) };
        }
        chunk.untouched = chunk.untouched.max(start + len);
        self.0.used.fetch_add(len, Ordering::Relaxed);
        Ok(Block { text: Text::new(start, len, chunk.alias_distance()), space: self.clone() })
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
        let len = self.text.addresses().len();
        let mut chunks = pool::lock();
        let index = chunks.iter().position(|chunk| chunk.addresses().contains(&self.start()));
        let index = index.expect("a chunk outlives its blocks");
        chunks[index].free.give(self.start(), len);
        if chunks[index].is_unused() {
            chunks.remove(index);
        }
        self.space.0.used.fetch_sub(len, Ordering::Relaxed);
    }
}
