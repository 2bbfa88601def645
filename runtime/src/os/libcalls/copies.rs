//! Copies and fills in which no element is ever torn. LLVM calls them, and no library has them.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::{LIBATOMIC, shared_symbol};

/// What one indivisible access moves.
trait Element: Copy {
    /// # Safety
    /// `place` is aligned and readable, and others only access it atomically meanwhile.
    unsafe fn load(place: *mut Self) -> Self;

    /// # Safety
    /// As [`Self::load`], and `place` is writable.
    unsafe fn store(self, place: *mut Self);

    fn repeating(byte: u8) -> Self;
}

macro_rules! elements {
    ($($integer:ty: $atomic:ty),*) => {$(
        impl Element for $integer {
            unsafe fn load(place: *mut Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { <$atomic>::from_ptr(place) }.load(Relaxed)
            }

            unsafe fn store(self, place: *mut Self) {
                // SAFETY: the caller's promise.
                unsafe { <$atomic>::from_ptr(place) }.store(self, Relaxed);
            }

            fn repeating(byte: u8) -> Self {
                Self::from_ne_bytes([byte; size_of::<Self>()])
            }
        }
    )*};
}

elements!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

/// Stable Rust has no 16-byte atomics, so those come from libatomic.
#[repr(C)]
struct WideAccess {
    load: unsafe extern "C" fn(*mut u128, i32) -> u128,
    store: unsafe extern "C" fn(*mut u128, u128, i32),
}

const RELAXED: i32 = 0;

fn wide_access() -> Option<&'static WideAccess> {
    static FOUND: std::sync::OnceLock<Option<WideAccess>> = std::sync::OnceLock::new();
    let find = || {
        let load = shared_symbol(LIBATOMIC, "__atomic_load_16")?;
        let store = shared_symbol(LIBATOMIC, "__atomic_store_16")?;
        // SAFETY: these are the signatures that libatomic gives them.
        Some(unsafe { std::mem::transmute::<[usize; 2], WideAccess>([load, store]) })
    };
    FOUND.get_or_init(find).as_ref()
}

impl Element for u128 {
    unsafe fn load(place: *mut Self) -> Self {
        let access = wide_access().expect("`address_of` found libatomic");
        // SAFETY: the caller's promise.
        unsafe { (access.load)(place, RELAXED) }
    }

    unsafe fn store(self, place: *mut Self) {
        let access = wide_access().expect("`address_of` found libatomic");
        // SAFETY: the caller's promise.
        unsafe { (access.store)(place, self, RELAXED) }
    }

    fn repeating(byte: u8) -> Self {
        Self::from_ne_bytes([byte; size_of::<Self>()])
    }
}

/// The two ranges may overlap.
///
/// # Safety
/// Both are `bytes` long, and each of their elements meets the contract of [`Element`].
unsafe extern "C" fn copy<T: Element>(to: *mut T, from: *mut T, bytes: usize) {
    let indices = 0..bytes / size_of::<T>();
    // SAFETY: the caller's promise.
    let copy_one = |index| unsafe { T::load(from.add(index)).store(to.add(index)) };
    if to < from {
        indices.for_each(copy_one);
    } else {
        indices.rev().for_each(copy_one);
    }
}

/// # Safety
/// As [`copy`], for the one range.
unsafe extern "C" fn fill<T: Element>(to: *mut T, byte: u32, bytes: usize) {
    // LLVM leaves the upper bits of the argument undefined.
    let value = T::repeating(byte as u8);
    for index in 0..bytes / size_of::<T>() {
        // SAFETY: the caller's promise.
        unsafe { value.store(to.add(index)) };
    }
}

fn operation<T: Element>(name: &str) -> Option<usize> {
    match name {
        "memcpy" | "memmove" => Some(copy::<T> as *const () as usize),
        "memset" => Some(fill::<T> as *const () as usize),
        _ => None,
    }
}

pub(super) fn address_of(name: &str) -> Option<usize> {
    let (name, size) = name.strip_prefix("__llvm_")?.split_once("_element_unordered_atomic_")?;
    match size {
        "1" => operation::<u8>(name),
        "2" => operation::<u16>(name),
        "4" => operation::<u32>(name),
        "8" => operation::<u64>(name),
        "16" => wide_access().and_then(|_| operation::<u128>(name)),
        _ => None,
    }
}
