//! Tells when no thread can still be in retired code.
//!
//! Batches are numbered. A thread that enters patchable code notes the last batch that a barrier
//! has made visible, and clears the note when it leaves. Calls out of a site return to its end, and
//! a routine calls nothing, so only the place where a thread is *now* matters.
//!
//! A reader uses no fence. The writer reads a note only after a barrier, so either it sees the
//! note, or the reader wrote it after the barrier and sees the closed gate.
//!
//! In the same way, a reader that stays outside is locked out: the writer marks it, and looks at
//! its note after a barrier. If there is none, the reader will see the mark and ask to be let in,
//! so until then patches need no barrier for its sake.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering, compiler_fence};

const OUTSIDE: u64 = u64::MAX;
/// A reader is locked out after it was outside at this many barriers in a row. Coming back costs
/// about as much as one barrier.
const IDLE_BARRIERS: u8 = 4;

/// A thread that runs patchable code.
#[derive(Debug)]
#[repr(align(128))] // Written at every transition, so it shares no cache line.
pub struct Reader {
    entered_after: AtomicU64,
    /// The last batch that a barrier has made visible.
    visible: AtomicU64,
    must_ask: AtomicBool,
}

impl Reader {
    /// Call this before running patchable code. If it says no, call
    /// [`Patcher::let_in`](crate::Patcher::let_in) too.
    #[inline]
    #[must_use]
    pub fn enter(&self) -> bool {
        self.entered_after.store(self.visible.load(Ordering::Acquire), Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        !self.must_ask.load(Ordering::Relaxed)
    }

    /// Call this once the thread is in no site or stub.
    #[inline]
    pub fn leave(&self) {
        self.entered_after.store(OUTSIDE, Ordering::Release);
    }

    /// Makes its next [`enter`](Self::enter) say no. It is safe in a signal handler.
    pub fn make_it_ask(&self) {
        self.must_ask.store(true, Ordering::SeqCst);
    }

    /// Whether the thread is in no patchable code. It may have entered since the last barrier.
    pub fn is_outside(&self) -> bool {
        self.entered_after.load(Ordering::Acquire) == OUTSIDE
    }
}

#[derive(Debug)]
struct Listed {
    reader: Arc<Reader>,
    thread: usize,
    idle_barriers: u8,
}

#[derive(Debug, Default)]
pub(crate) struct Readers {
    admitted: Vec<Listed>,
    locked_out: Vec<Listed>,
    visible: u64,
}

impl Readers {
    pub(crate) fn add_current(&mut self) -> Arc<Reader> {
        let reader = Arc::new(Reader {
            entered_after: AtomicU64::new(OUTSIDE),
            visible: AtomicU64::new(self.visible),
            must_ask: AtomicBool::new(false),
        });
        let thread = current_thread();
        self.admitted.push(Listed { reader: reader.clone(), thread, idle_barriers: 0 });
        reader
    }

    fn retain(&mut self, keep: impl Fn(&Listed) -> bool) {
        self.admitted.retain(&keep);
        self.locked_out.retain(&keep);
    }

    pub(crate) fn remove(&mut self, reader: &Reader) {
        self.retain(|listed| !std::ptr::eq(&*listed.reader, reader));
    }

    pub(crate) fn remove_others(&mut self) {
        self.retain(|listed| listed.thread == current_thread());
    }

    pub(crate) fn let_in(&mut self, reader: &Reader) {
        let is_it = |listed: &mut Listed| std::ptr::eq(&*listed.reader, reader);
        self.admitted.extend(self.locked_out.extract_if(.., is_it));
        for listed in self.admitted.iter_mut().rev() {
            if is_it(listed) {
                listed.idle_barriers = 0;
                break;
            }
        }
        reader.must_ask.store(false, Ordering::SeqCst);
        reader.visible.store(self.visible, Ordering::Relaxed);
        reader.entered_after.store(self.visible, Ordering::Relaxed);
    }

    fn others(&self) -> impl Iterator<Item = &Listed> {
        self.admitted.iter().filter(|listed| listed.thread != current_thread())
    }

    /// Whether another thread may run a site without asking first.
    #[inline]
    pub(crate) fn any_other(&self) -> bool {
        self.others().next().is_some()
    }

    pub(crate) fn before_barrier(&mut self) {
        for listed in &mut self.admitted {
            let is_idle = listed.thread != current_thread() && listed.reader.is_outside();
            listed.idle_barriers = if is_idle { listed.idle_barriers.saturating_add(1) } else { 0 };
            if listed.idle_barriers >= IDLE_BARRIERS {
                listed.reader.must_ask.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Records that every thread has passed a barrier since `batch` moved its gates.
    pub(crate) fn after_barrier(&mut self, batch: u64) {
        self.visible = batch;
        let will_ask = |listed: &mut Listed| {
            let was_marked_in_time = listed.idle_barriers >= IDLE_BARRIERS;
            was_marked_in_time && listed.reader.is_outside()
        };
        self.locked_out.extend(self.admitted.extract_if(.., will_ask));
        for listed in &self.admitted {
            listed.reader.visible.store(batch, Ordering::Release);
        }
    }

    /// The last batch whose retired code no other thread can be in.
    pub(crate) fn last_left_batch(&self) -> u64 {
        let notes = self.others().map(|listed| listed.reader.entered_after.load(Ordering::Acquire));
        notes.fold(self.visible, u64::min)
    }
}

/// Unique among living threads, and cheaper than a `ThreadId`.
#[inline]
fn current_thread() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}
