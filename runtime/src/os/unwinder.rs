//! Registers unwind tables with libgcc, for exceptions and native backtraces.

use super::lock_lists;

unsafe extern "C" {
    fn __register_frame(section: *const u8);
    fn __deregister_frame(section: *const u8);
}

pub(crate) struct UnwindRegistration(&'static [u8]);

impl UnwindRegistration {
    /// # Safety
    /// The bytes are a well-formed `.eh_frame` followed by a zero word, and outlive the result.
    pub(crate) unsafe fn new(eh_frame: &'static [u8]) -> Self {
        let _lists = lock_lists();
        // SAFETY: the caller's promise.
        unsafe { __register_frame(eh_frame.as_ptr()) };
        Self(eh_frame)
    }
}

impl Drop for UnwindRegistration {
    fn drop(&mut self) {
        let _lists = lock_lists();
        // SAFETY: `new` registered it.
        unsafe { __deregister_frame(self.0.as_ptr()) };
    }
}
