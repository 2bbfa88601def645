//! The process: its threads, its forks and its files.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use crate::error::{Result, bail, error};

/// A thread and its process in one word, which is never zero. After a `fork`, it tells a thread of
/// the parent from one of the child.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SystemThread(pub(crate) u64);

impl SystemThread {
    pub(crate) fn current() -> Self {
        // SAFETY: it has no preconditions.
        let thread = unsafe { libc::gettid() };
        Self(u64::from(std::process::id()) << 32 | thread as u64)
    }

    pub(crate) fn shares_a_process_with(self, other: Self) -> bool {
        self.0 >> 32 == other.0 >> 32
    }
}

/// What the forking thread runs around every `fork`.
pub(crate) struct ForkHandlers {
    pub(crate) before: extern "C" fn(),
    pub(crate) in_parent: extern "C" fn(),
    pub(crate) in_child: extern "C" fn(),
}

impl ForkHandlers {
    /// Handlers that were installed earlier run inside these.
    pub(crate) fn install(self) {
        // SAFETY: the handlers are safe functions.
        unsafe {
            libc::pthread_atfork(Some(self.before), Some(self.in_parent), Some(self.in_child))
        };
    }
}

/// Opens a file to append to, in a folder where anyone could have made that name first.
pub(crate) fn open_own_file(path: &str) -> Result<File> {
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
        .map_err(|error| error!(System, "cannot open {path}: {error}"))?;
    // SAFETY: it has no preconditions.
    let user = unsafe { libc::geteuid() };
    let is_ours = file.metadata().is_ok_and(|found| found.is_file() && found.uid() == user);
    if !is_ours {
        bail!(System, "{path} is not a plain file of this user's; remove it");
    }
    Ok(file)
}
