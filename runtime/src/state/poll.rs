//! The words that compiled code polls, and the requests that they hold.

use std::ptr::with_exposed_provenance;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering::*};

use rustc_hash::FxHashMap;
use stackmap_patcher::{Block, CodeSpace, Reach};

use crate::error::{Error, Result};
use crate::ids::ModuleId;

/// Why threads should call the runtime at their next poll. Each is one bit of a poll word.
#[derive(Clone, Copy)]
pub(crate) enum PollRequest {
    Stop = 1,
    Tidy = 2,
    Interrupt = 4,
}

/// The part that needs no lock, so that a signal handler can make a request.
#[derive(Default)]
pub(crate) struct Requests {
    /// What the poll words hold.
    bits: AtomicU32,
    /// Their addresses. An old list is dropped once nobody is using any.
    words: AtomicPtr<Vec<usize>>,
    users: AtomicUsize,
}

impl Requests {
    #[inline]
    pub(crate) fn any(&self) -> bool {
        self.bits.load(Relaxed) != 0
    }

    #[inline]
    pub(crate) fn has(&self, request: PollRequest) -> bool {
        self.bits.load(Relaxed) & request as u32 != 0
    }

    pub(crate) fn raise(&self, request: PollRequest) {
        self.change(|word| word.fetch_or(request as u32, SeqCst));
    }

    /// A `raise` in progress may leave its bit in some words. So after withdrawing an interrupt, do
    /// it again at each poll that finds nothing to do.
    pub(crate) fn withdraw(&self, request: PollRequest) {
        self.change(|word| word.fetch_and(!(request as u32), SeqCst));
    }

    fn change(&self, change: impl Fn(&AtomicU32) -> u32) {
        change(&self.bits);
        self.users.fetch_add(1, SeqCst);
        // SAFETY: the list is not dropped, nor its words unmapped, while it has a user.
        for &address in unsafe { self.words.load(SeqCst).as_ref() }.into_iter().flatten() {
            // SAFETY: as above.
            change(unsafe { word_at(address) });
        }
        self.users.fetch_sub(1, SeqCst);
    }

    fn replace_words(&self, new: *mut Vec<usize>) {
        let old = self.words.swap(new, SeqCst);
        while self.users.load(SeqCst) > 0 {
            std::thread::yield_now();
        }
        if !old.is_null() {
            // SAFETY: it came from `Box::into_raw`, and its last user has finished.
            drop(unsafe { Box::from_raw(old) });
        }
    }

    /// For the child of a `fork`.
    pub(crate) fn forget_other_threads(&self) {
        self.users.store(0, SeqCst);
    }
}

/// # Safety
/// It is the address of a poll word that is mapped.
unsafe fn word_at<'a>(address: usize) -> &'a AtomicU32 {
    // SAFETY: a poll word is aligned and writable.
    unsafe { &*with_exposed_provenance(address) }
}

/// The part that the writer lock guards.
pub(crate) struct PollWords {
    requests: Arc<Requests>,
    /// For our own code: one within reach of each module that polls.
    own: Vec<Block>,
    /// Those in code that someone else mapped.
    foreign: FxHashMap<ModuleId, Box<[usize]>>,
}

impl PollWords {
    pub(super) fn new(requests: Arc<Requests>) -> Self {
        Self { requests, own: Vec::new(), foreign: FxHashMap::default() }
    }

    /// The address of a poll word within `reach`, made if there is none.
    pub(crate) fn within(&mut self, space: &CodeSpace, reach: &Reach) -> Result<usize> {
        if let Some(word) = self.own.iter().find(|word| reach.covers(word.text().addresses())) {
            return Ok(word.start());
        }
        // A cache line of its own, since every thread reads it all the time.
        let word = space.data(128, 128, reach).map_err(Error::from_patcher)?;
        let address = word.start();
        self.own.push(word);
        self.publish(&[address]);
        Ok(address)
    }

    pub(super) fn add_module(&mut self, module: ModuleId, words: &[usize]) {
        if !words.is_empty() {
            self.foreign.insert(module, words.into());
            self.publish(words);
        }
    }

    /// Leaves the module's words as they were before it was registered.
    pub(super) fn remove_module(&mut self, module: ModuleId) {
        let Some(words) = self.foreign.remove(&module) else { return };
        self.publish(&[]);
        // A JIT may have resolved several modules' words to one.
        let is_shared = |word: &usize| self.foreign.values().flatten().any(|other| other == word);
        for word in words.into_iter().filter(|word| !is_shared(word)) {
            // SAFETY: the module is mapped until it has been freed.
            unsafe { word_at(word) }.store(0, SeqCst);
        }
    }

    fn publish(&self, added: &[usize]) {
        let foreign = self.foreign.values().flatten().copied();
        let all = self.own.iter().map(Block::start).chain(foreign).collect();
        self.requests.replace_words(Box::into_raw(Box::new(all)));
        for &word in added {
            // SAFETY: it has just been listed.
            unsafe { word_at(word) }.fetch_or(self.requests.bits.load(SeqCst), SeqCst);
        }
    }
}

impl Drop for PollWords {
    fn drop(&mut self) {
        self.requests.replace_words(std::ptr::null_mut());
    }
}
