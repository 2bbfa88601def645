//! The words that compiled code polls, and the requests that they hold.

use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::FxHashMap;
use stackmap_patcher::{Block, CodeSpace, Reach};

use super::{Core, Writer};
use crate::error::{Error, Result};
use crate::ids::ModuleId;

/// Why threads should call the runtime at their next poll. Each is one bit of a poll word.
#[derive(Clone, Copy)]
pub(crate) enum PollRequest {
    Stop = 1,
    Tidy = 2,
}

#[derive(Default)]
pub(crate) struct PollWords {
    value: u32,
    /// For our own code: one within reach of each module that polls.
    own: Vec<Block>,
    /// Those in code that someone else mapped.
    foreign: FxHashMap<ModuleId, Box<[usize]>>,
}

impl PollWords {
    /// The address of a poll word within `reach`, made if there is none.
    pub(crate) fn within(&mut self, space: &CodeSpace, reach: &Reach) -> Result<usize> {
        if let Some(word) = self.own.iter().find(|word| reach.covers(word.text().addresses())) {
            return Ok(word.start());
        }
        // A cache line of its own, since every thread reads it all the time.
        let word = space.data(128, 128, reach).map_err(Error::from_patcher)?;
        let address = word.start();
        self.own.push(word);
        store(address, self.value);
        Ok(address)
    }

    pub(super) fn add_module(&mut self, module: ModuleId, words: &[usize]) {
        if words.is_empty() {
            return;
        }
        words.iter().for_each(|&word| store(word, self.value));
        self.foreign.insert(module, words.into());
    }

    /// Leaves the module's words as they were before it was registered.
    pub(super) fn remove_module(&mut self, module: ModuleId) {
        for word in self.foreign.remove(&module).unwrap_or_default() {
            store(word, 0);
        }
    }

    fn broadcast(&mut self, value: u32) {
        self.value = value;
        let foreign = self.foreign.values().flatten().copied();
        for word in self.own.iter().map(Block::start).chain(foreign) {
            store(word, value);
        }
    }
}

fn store(word: usize, value: u32) {
    // SAFETY: a poll word is aligned and writable, and is listed only while its memory is mapped.
    unsafe { &*with_exposed_provenance::<AtomicU32>(word) }.store(value, Ordering::Relaxed);
}

impl Core {
    pub(crate) fn request_poll(&self, writer: &mut Writer, request: PollRequest, is_wanted: bool) {
        let others = writer.poll_words.value & !(request as u32);
        let value = if is_wanted { others | request as u32 } else { others };
        self.poll.store(value, Ordering::Relaxed);
        writer.poll_words.broadcast(value);
    }

    #[inline]
    pub(crate) fn has_poll_requests(&self) -> bool {
        self.poll.load(Ordering::Relaxed) != 0
    }

    pub(crate) fn is_requested(&self, request: PollRequest) -> bool {
        self.poll.load(Ordering::Relaxed) & request as u32 != 0
    }
}
