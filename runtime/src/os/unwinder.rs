//! Lets the system's unwinder pass managed frames, for C++ exceptions and native backtraces.
//!
//! | Unwinder | How it finds our frames |
//! |---|---|
//! | libgcc, where the linker has bound it to our `_Unwind_Find_FDE` | in our own index |
//! | libgcc otherwise | each `.eh_frame` is registered |
//! | LLVM's libunwind, and so musl | each function's entry is registered |
//!
//! The first exists because libgcc before 13 keeps what is registered in a list, which every unwind
//! in the process searches under one lock. Which applies is found out by trying each.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null, null_mut, with_exposed_provenance};
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use super::lock_lists;

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
    fn _Unwind_FindEnclosingFunction(return_address: usize) -> usize;
}

// Weak, so that an unwinder that is linked in statically, or another copy of this crate, wins.
#[cfg(target_env = "gnu")]
std::arch::global_asm!(
    ".pushsection .text._Unwind_Find_FDE, \"ax\", @progbits",
    ".weak _Unwind_Find_FDE",
    ".type _Unwind_Find_FDE, @function",
    ".p2align 2",
    "_Unwind_Find_FDE:",
    crate::arch::tail_call!(),
    ".size _Unwind_Find_FDE, . - _Unwind_Find_FDE",
    ".popsection",
    target = sym find_entry,
);

/// A function, and its entry in an `.eh_frame`.
#[derive(Clone)]
pub(crate) struct FrameEntry {
    pub(crate) code: Range<usize>,
    pub(crate) address: usize,
}

/// By the function's start.
type Index = BTreeMap<usize, FrameEntry>;

pub(super) struct IndexGuard(RwLockWriteGuard<'static, Index>);

thread_local! {
    /// A heap profiler may unwind from an allocation that is made with the index locked.
    static HAS_INDEX: Cell<bool> = const { Cell::new(false) };
}

impl Drop for IndexGuard {
    fn drop(&mut self) {
        HAS_INDEX.set(false);
    }
}

static INDEX: RwLock<Index> = RwLock::new(BTreeMap::new());

pub(super) fn lock_index() -> IndexGuard {
    HAS_INDEX.set(true);
    IndexGuard(INDEX.write().unwrap_or_else(PoisonError::into_inner))
}

/// What libgcc wants to know beside an entry.
#[repr(C)]
struct Bases {
    text: usize,
    data: usize,
    function: usize,
}

type FindEntry = unsafe extern "C" fn(usize, *mut Bases) -> *const u8;

/// # Safety
/// `bases` is writable.
#[cfg_attr(not(target_env = "gnu"), allow(dead_code))]
unsafe extern "C" fn find_entry(address: usize, bases: *mut Bases) -> *const u8 {
    // The system goes first, so that the host's own unwinding never takes our lock.
    if let Some(find) = system_find_entry() {
        // SAFETY: the caller's promise.
        let entry = unsafe { find(address, bases) };
        if !entry.is_null() {
            return entry;
        }
    }
    if HAS_INDEX.get() {
        return null();
    }
    let index = INDEX.read().unwrap_or_else(PoisonError::into_inner);
    let nearest = index.range(..=address).next_back().map(|(_, entry)| entry);
    let Some(entry) = nearest.filter(|entry| entry.code.contains(&address)) else { return null() };
    // SAFETY: the caller's promise.
    unsafe { bases.write(Bases { text: 0, data: 0, function: entry.code.start }) };
    with_exposed_provenance(entry.address)
}

fn system_find_entry() -> Option<FindEntry> {
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    let mut function = FOUND.load(Ordering::Relaxed);
    if function.is_null() {
        // SAFETY: the name ends in a zero.
        function = unsafe { libc::dlsym(libc::RTLD_NEXT, c"_Unwind_Find_FDE".as_ptr()) };
        FOUND.store(function, Ordering::Relaxed);
    }
    // SAFETY: that is the symbol's type in every unwinder.
    unsafe { std::mem::transmute::<*mut c_void, Option<FindEntry>>(function) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    OurIndex = 1,
    WholeSections,
    SingleEntries,
}

/// Takes a module's functions from the unwinder when it is dropped.
pub(crate) struct UnwindRegistration {
    method: Method,
    /// The functions' starts for our index, and otherwise what was registered.
    addresses: Box<[usize]>,
}

impl UnwindRegistration {
    /// # Safety
    /// The bytes are a well-formed `.eh_frame` followed by a zero word, the entries are its own,
    /// and it outlives the result.
    pub(crate) unsafe fn new(eh_frame: &[u8], entries: impl Iterator<Item = FrameEntry>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::by(Method::of_this_process(), eh_frame, entries) }
    }

    /// # Safety
    /// As [`Self::new`].
    unsafe fn by(
        method: Method,
        eh_frame: &[u8],
        entries: impl Iterator<Item = FrameEntry>,
    ) -> Self {
        let entries = entries.filter(|entry| !entry.code.is_empty());
        let addresses: Box<[usize]> = match method {
            Method::OurIndex => {
                let entries = Vec::from_iter(entries);
                lock_index()
                    .0
                    .extend(entries.iter().map(|entry| (entry.code.start, entry.clone())));
                return Self {
                    method,
                    addresses: entries.iter().map(|it| it.code.start).collect(),
                };
            }
            Method::WholeSections => [eh_frame.as_ptr().expose_provenance()].into(),
            Method::SingleEntries => entries.map(|entry| entry.address).collect(),
        };
        let _lists = lock_lists();
        for &address in &addresses {
            // SAFETY: the caller's promise.
            unsafe { __register_frame(with_exposed_provenance(address)) };
        }
        Self { method, addresses }
    }
}

impl Drop for UnwindRegistration {
    fn drop(&mut self) {
        if self.method == Method::OurIndex {
            let mut index = lock_index();
            for start in &self.addresses {
                index.0.remove(start);
            }
            return;
        }
        let _lists = lock_lists();
        for &address in &self.addresses {
            // SAFETY: it was registered.
            unsafe { __deregister_frame(with_exposed_provenance(address)) };
        }
    }
}

impl Method {
    fn of_this_process() -> Self {
        // Not a `OnceLock`, which a `fork` could leave taken.
        static KNOWN: AtomicU8 = AtomicU8::new(0);
        let all = [Self::OurIndex, Self::WholeSections, Self::SingleEntries];
        let known = KNOWN.load(Ordering::Relaxed);
        let method = all.into_iter().find(|&method| method as u8 == known);
        let method = method.or_else(|| all[..2].iter().copied().find(|method| method.works()));
        let method = method.unwrap_or(Self::SingleEntries);
        KNOWN.store(method as u8, Ordering::Relaxed);
        method
    }

    /// Describes a function that does not exist, and asks the unwinder where that starts.
    fn works(self) -> bool {
        #[repr(C)]
        struct Trial {
            common: [u8; 16],
            len: u32,
            back_to_common: u32,
            start: usize,
            code_len: usize,
            terminator: [u32; 2],
        }
        // Version 1, no augmentation, alignments of 1, and the return address in register 16.
        const COMMON: [u8; 16] = [12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 16, 0, 0, 0];
        // No file and no module holds the heap.
        let stand_in = Box::new([0_u8; 16]);
        let code = stand_in.as_ptr().addr()..stand_in.as_ptr().addr() + stand_in.len();
        let trial = Trial {
            common: COMMON,
            len: 20,
            back_to_common: 20,
            start: code.start,
            code_len: code.len(),
            terminator: [0; 2],
        };
        let entry =
            FrameEntry { code: code.clone(), address: (&raw const trial.len).expose_provenance() };
        // SAFETY: the struct has no padding, is such a section, and outlives the registration.
        unsafe {
            let section = std::slice::from_raw_parts((&raw const trial).cast(), size_of::<Trial>());
            let _registered = UnwindRegistration::by(self, section, [entry].into_iter());
            _Unwind_FindEnclosingFunction(code.start + 8) == code.start
        }
    }
}
