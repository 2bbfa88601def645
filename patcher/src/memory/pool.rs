//! The process's chunks, and what happens to them at `fork`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use super::chunk::{Chunk, Contents};
use super::placement::CHUNK_ALIGNMENT;
use super::{Mapping, Reach, Text};
use crate::Error;
use crate::os::{self, SharedMemory};

/// Small enough to find room within an AArch64 branch of a library's text.
const USUAL_SIZE: usize = 16 << 20;
/// What is left free on each side of a chunk of modules. An AArch64 site reaches no further.
const ROOM_FOR_STUBS: usize = 48 << 20;

/// The standard mutex is a bare futex, which a forked child can unlock. `parking_lot`'s may be
/// handed to a waiter that the child does not have.
static POOL: Mutex<Pool> = Mutex::new(Pool { chunks: Vec::new(), open_pages: BTreeMap::new() });

pub(super) struct Pool {
    /// In order of address.
    chunks: Vec<Chunk>,
    /// How many writers need each page of code that is writable for the moment.
    pub(super) open_pages: BTreeMap<usize, usize>,
}

pub(super) struct Wanted<'a> {
    pub(super) contents: Contents,
    pub(super) is_module: bool,
    pub(super) len: usize,
    pub(super) align: usize,
    pub(super) reach: &'a Reach,
}

pub(super) fn lock() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    pub(super) fn can_map(&self, mapping: Mapping) -> bool {
        let contents = Contents::Code(mapping);
        let try_one =
            || Chunk::new(Reach::anywhere().reserve(CHUNK_ALIGNMENT, 0)?, contents, false);
        self.chunks.iter().any(|chunk| chunk.contents == contents) || try_one().is_ok()
    }

    pub(super) fn take(&mut self, wanted: &Wanted<'_>) -> Result<Text, Error> {
        if let Some(text) = self.take_from_nearest(wanted) {
            return Ok(text);
        }
        let mut chunk = self.new_chunk(wanted)?;
        let start = chunk.take(wanted.len, wanted.align).expect("the chunk was sized for it");
        let text = Text::new(start, wanted.len, chunk.alias_distance());
        let position = self.chunks.partition_point(|other| other.addresses().start < start);
        self.chunks.insert(position, chunk);
        Ok(text)
    }

    /// Near stubs share TLB entries, and near calls need no veneer.
    fn take_from_nearest(&mut self, wanted: &Wanted<'_>) -> Option<Text> {
        let preferred = wanted.reach.preferred;
        let split = self.chunks.partition_point(|chunk| chunk.addresses().start <= preferred);
        let (below, above) = self.chunks.split_at_mut(split);
        let mut below = below.iter_mut().rev().peekable();
        let mut above = above.iter_mut().peekable();
        let distance = |chunk: &&mut Chunk| {
            let Range { start, end } = chunk.addresses();
            preferred.abs_diff(preferred.clamp(start, end - 1))
        };
        loop {
            let distance_below = below.peek().map_or(usize::MAX, distance);
            let distance_above = above.peek().map_or(usize::MAX, distance);
            let chunk = if distance_below <= distance_above { below.next() } else { above.next() }?;
            let is_suitable = chunk.contents == wanted.contents
                && (chunk.holds_modules || !wanted.is_module)
                && wanted.reach.covers(chunk.addresses());
            if is_suitable && let Some(start) = chunk.take(wanted.len, wanted.align) {
                return Some(Text::new(start, wanted.len, chunk.alias_distance()));
            }
        }
    }

    /// The usual size, or as little as will do if addresses are scarce.
    fn new_chunk(&self, wanted: &Wanted<'_>) -> Result<Chunk, Error> {
        let least = (wanted.len + wanted.align).next_multiple_of(CHUNK_ALIGNMENT);
        let is_first_code = self.chunks.iter().all(|chunk| chunk.contents != wanted.contents);
        // The first holds the runtime's thunks, and modules call those.
        let holds_modules = wanted.is_module || is_first_code && wanted.contents != Contents::Data;
        let margin = if holds_modules { ROOM_FOR_STUBS } else { 0 };
        let map =
            |len| Chunk::new(wanted.reach.reserve(len, margin)?, wanted.contents, holds_modules);
        map(least.max(USUAL_SIZE)).or_else(|_| map(least))
    }

    pub(super) fn give(&mut self, block: Range<usize>) {
        let position = self.chunks.partition_point(|chunk| chunk.addresses().end <= block.start);
        self.chunks[position].give(block);
        if self.chunks[position].is_unused() {
            self.chunks.remove(position);
        }
    }
}

struct Forking {
    pool: MutexGuard<'static, Pool>,
    copies: Vec<Option<Result<SharedMemory, Error>>>,
}

thread_local! {
    /// It has no destructor, so that it still works in an exit handler.
    static FORKING: ManuallyDrop<Cell<Option<Forking>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

pub(super) fn watch_forks() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| os::around_fork(before, in_parent, in_child));
}

/// The copy is made here because by the time the child runs, the parent may have patched again.
extern "C" fn before() {
    let pool = lock();
    let copies = pool.chunks.iter().map(Chunk::copy_if_shared).collect();
    FORKING.with(|forking| forking.set(Some(Forking { pool, copies })));
}

extern "C" fn in_parent() {
    FORKING.with(|forking| forking.take());
}

extern "C" fn in_child() {
    let Some(Forking { pool, copies }) = FORKING.with(|forking| forking.take()) else { return };
    for (chunk, copy) in pool.chunks.iter().zip(copies) {
        if let Some(copy) = copy {
            chunk.adopt(copy);
        }
    }
}
