//! Checks what C passes in.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

use crate::error::{Result, bad_argument};

/// Unwraps arguments that may not be null.
macro_rules! required {
    ($($name:ident),+) => {
        $(let $name = $name.ok_or_else(|| $crate::boundary::null(stringify!($name)))?;)+
    };
}

pub(crate) use required;

#[cold]
pub(crate) fn null(name: &str) -> crate::error::Failure {
    bad_argument(format_args!("`{name}` is null"))
}

/// # Safety
/// The pointer is null, or leads to `count` items that stay as they are during `'a`.
pub(crate) unsafe fn array<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() => Err(null(name)),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(bad_argument(format_args!("`{name}` cannot have {count} items")))
        }
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

/// # Safety
/// The pointer is null, or leads to a C string that stays as it is during `'a`.
pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    if text.is_null() {
        return Err(null(name));
    }
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_str().map_err(|_| bad_argument(format_args!("`{name}` is not UTF-8: {text:?}")))
}

/// A C enum, and the Rust values that it stands for.
///
/// # Safety
/// It is `repr(u32)`.
pub(crate) unsafe trait Mirror: Copy + 'static {
    type Rust: Copy + PartialEq + 'static;
    const PAIRS: &[(Self, Self::Rust)];

    /// `raw` was filled in by C.
    #[inline]
    fn number(raw: MaybeUninit<Self>) -> u32 {
        // SAFETY: it is a `u32`, and this crate makes none that is uninitialized.
        unsafe { raw.as_ptr().cast::<u32>().read() }
    }

    fn to_rust(raw: MaybeUninit<Self>, name: &str) -> Result<Self::Rust> {
        let number = Self::number;
        let pair = Self::PAIRS.iter().find(|pair| number(MaybeUninit::new(pair.0)) == number(raw));
        pair.map(|pair| pair.1).ok_or_else(|| {
            bad_argument(format_args!("`{name}` is {}, which is not in its enum", number(raw)))
        })
    }

    fn from_rust(value: Self::Rust) -> Self {
        Self::PAIRS.iter().find(|pair| pair.1 == value).expect("each value has a C name").0
    }
}

/// Implements [`Mirror`].
macro_rules! mirror {
    ($c:ident, $rust:ty, $($variant:ident => $value:expr),+ $(,)?) => {
        const _: () = assert!(size_of::<$c>() == size_of::<u32>());
        // SAFETY: asserted above.
        unsafe impl $crate::boundary::Mirror for $c {
            type Rust = $rust;
            const PAIRS: &[(Self, $rust)] = &[$((Self::$variant, $value)),+];
        }
    };
}

pub(crate) use mirror;

/// No struct will grow to this, so a larger size was never set.
const LARGEST_STRUCT: usize = 4096;

/// # Safety
/// The pointer is null, or leads to a struct that starts with its size.
unsafe fn size_at<T>(start: *const T, name: &str) -> Result<usize> {
    // SAFETY: the caller's promise.
    let size = *unsafe { start.cast::<usize>().as_ref() }.ok_or_else(|| null(name))?;
    if !(1..=LARGEST_STRUCT).contains(&size) || !size.is_multiple_of(align_of::<T>()) {
        return Err(bad_argument(format_args!(
            "`{name}->size` is {size}; set it to the size of the struct"
        )));
    }
    Ok(size)
}

/// Copies a struct from an older or newer caller. Fields that the caller lacks are zero, and those
/// that this version lacks must be.
///
/// # Safety
/// As [`size_at`], and each field of `T` may be zero.
pub(crate) unsafe fn read_sized<T>(theirs: *const T, name: &str) -> Result<T> {
    // SAFETY: the caller's promise.
    unsafe {
        let size = size_at(theirs, name)?;
        let (bytes, known) = (theirs.cast::<u8>(), size.min(size_of::<T>()));
        if let Some(offset) = (known..size).find(|&offset| bytes.add(offset).read() != 0) {
            return Err(bad_argument(format_args!(
                "`{name}` sets a field at offset {offset}, which needs a newer library"
            )));
        }
        let mut ours = MaybeUninit::<T>::zeroed();
        ours.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes, known);
        Ok(ours.assume_init())
    }
}

/// Fills in as much of a struct as both sides know, and sets its size to that.
///
/// # Safety
/// As [`size_at`], and the struct is writable.
pub(crate) unsafe fn write_sized<T>(theirs: *mut T, ours: &T, name: &str) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let known = size_at(theirs, name)?.min(size_of::<T>());
        theirs.cast::<u8>().copy_from_nonoverlapping(std::ptr::from_ref(ours).cast(), known);
        theirs.cast::<usize>().write(known);
    }
    Ok(())
}

/// Called once, on any thread, when the library has no more use for `data`. That may be before the
/// function that was given it returns, as it is after an error.
pub type stackmap_release = Option<unsafe extern "C" fn(data: *mut c_void)>;

/// What the VM gave for its handlers.
pub(crate) struct Data {
    pointer: *mut c_void,
    release: stackmap_release,
}

// SAFETY: the header says that handlers and `release` run on any thread.
unsafe impl Send for Data {}
// SAFETY: as above.
unsafe impl Sync for Data {}

impl Data {
    /// # Safety
    /// `release` may be called with the pointer, once.
    pub(crate) unsafe fn new(pointer: *mut c_void, release: stackmap_release) -> Self {
        Self { pointer, release }
    }

    pub(crate) fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for Data {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the promise made to `new`.
            unsafe { release(self.pointer) };
        }
    }
}
