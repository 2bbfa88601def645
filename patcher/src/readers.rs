//! Tells when no thread can still be in retired code.
//!
//! Batches are numbered. A thread that enters patchable code notes the last batch that a barrier
//! has made visible, and clears the note when it leaves. Calls out of a site return to its end, and
//! a routine calls nothing, so only the place where a thread is *now* matters.
//!
//! A reader uses no fence. The writer reads a note only after a barrier, so either it sees the
//! note, or the reader wrote it after the barrier and sees the closed gate.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering, compiler_fence};

const OUTSIDE: u64 = u64::MAX;

/// A thread that runs patchable code.
#[derive(Debug)]
#[repr(align(128))] // Written at every transition, so it shares no cache line.
pub struct Reader {
    entered_after: AtomicU64,
    visible: Arc<AtomicU64>,
    thread: usize,
}

impl Reader {
    /// Call this before running patchable code.
    #[inline]
    pub fn enter(&self) {
        self.entered_after.store(self.visible.load(Ordering::Acquire), Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
    }

    /// Call this once the thread is in no site or stub.
    #[inline]
    pub fn leave(&self) {
        self.entered_after.store(OUTSIDE, Ordering::Release);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Readers {
    all: Vec<Arc<Reader>>,
    visible: Arc<AtomicU64>,
}

impl Readers {
    pub(crate) fn add_current(&mut self) -> Arc<Reader> {
        let reader = Arc::new(Reader {
            entered_after: AtomicU64::new(OUTSIDE),
            visible: self.visible.clone(),
            thread: current_thread(),
        });
        self.all.push(reader.clone());
        reader
    }

    pub(crate) fn remove(&mut self, reader: &Reader) {
        self.all.retain(|other| !std::ptr::eq(&**other, reader));
    }

    pub(crate) fn remove_others(&mut self) {
        self.all.retain(|reader| reader.thread == current_thread());
    }

    pub(crate) fn any_other(&self) -> bool {
        self.all.iter().any(|reader| reader.thread != current_thread())
    }

    /// Records that every thread has passed a barrier since `batch` moved its gates.
    pub(crate) fn mark_visible(&self, batch: u64) {
        self.visible.store(batch, Ordering::Release);
    }

    /// The last batch whose retired code no other thread can be in.
    pub(crate) fn last_left_batch(&self) -> u64 {
        let others = self.all.iter().filter(|reader| reader.thread != current_thread());
        others
            .map(|reader| reader.entered_after.load(Ordering::Acquire))
            .fold(self.visible.load(Ordering::Relaxed), u64::min)
    }
}

/// Unique among living threads, and cheaper than a `ThreadId`.
fn current_thread() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}
