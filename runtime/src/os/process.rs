//! The process: its threads, its forks and its files.

use std::cell::Cell;
use std::ffi::c_void;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::OnceLock;

use crate::error::{Result, bail, error};

/// A function that a thread runs as the last thing before it ends, if it has asked to.
pub(crate) struct ExitHook {
    key: OnceLock<Option<libc::pthread_key_t>>,
    run: fn(),
}

/// Destructors run in at least four rounds. Waiting for the third lets the VM's own go first.
const ROUNDS_TO_WAIT: u8 = 2;

thread_local!(static ROUNDS_WAITED: Cell<u8> = const { Cell::new(0) });

impl ExitHook {
    pub(crate) const fn new(run: fn()) -> Self {
        Self { key: OnceLock::new(), run }
    }

    /// Does nothing if the process has no key to spare.
    pub(crate) fn set_wanted(&'static self, is_wanted: bool) {
        /// # Safety
        /// `hook` is a `&'static ExitHook`.
        unsafe extern "C" fn on_exit(hook: *mut c_void) {
            // SAFETY: the caller's promise.
            let hook = unsafe { &*hook.cast::<ExitHook>() };
            let waited = ROUNDS_WAITED.replace(ROUNDS_WAITED.get() + 1);
            if waited < ROUNDS_TO_WAIT { hook.set_wanted(true) } else { (hook.run)() }
        }
        let key = self.key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the only value that the key is given is `self`.
            let status = unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) };
            (status == 0).then_some(key)
        });
        let value = if is_wanted { std::ptr::from_ref(self) } else { std::ptr::null() };
        if let Some(key) = *key {
            // SAFETY: the key exists.
            unsafe { libc::pthread_setspecific(key, value.cast()) };
        }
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
        .read(true)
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

/// Whether a file may be this long. A write past the limit would raise a signal.
pub(crate) fn may_grow_to(len: u64) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only writes the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    len <= limit.rlim_cur
}

/// The addresses that the current thread's own stack may grow to.
pub(crate) fn stack_of_this_thread() -> Option<std::ops::Range<usize>> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut len) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only if the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut len);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start.addr()..start.addr() + len)
}

/// So that touching the top of a large stack does not take megabytes. It is only advice.
pub(crate) fn avoid_huge_pages(memory: std::ops::Range<usize>) {
    const SMALLEST_HUGE_PAGE: usize = 2 << 20;
    if memory.len() >= SMALLEST_HUGE_PAGE {
        let start = std::ptr::without_provenance_mut(memory.start);
        // SAFETY: this advice changes no memory's contents or protection.
        unsafe { libc::madvise(start, memory.len(), libc::MADV_NOHUGEPAGE) };
    }
}

/// These two are out of line, because a fiber may move to another thread between their uses.
#[inline(never)]
pub(crate) fn errno() -> i32 {
    // SAFETY: libc gives the address of this thread's variable.
    unsafe { *libc::__errno_location() }
}

#[inline(never)]
pub(crate) fn set_errno(value: i32) {
    // SAFETY: libc gives the address of this thread's variable.
    unsafe { *libc::__errno_location() = value };
}

/// The clock of `perf record -k mono`.
pub(crate) fn monotonic_nanoseconds() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes the struct.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// `perf` finds a jitdump by seeing it mapped as code. The page stays, for a `perf` that starts later.
pub(crate) fn announce_to_perf(file: &File) -> std::io::Result<()> {
    let (protection, descriptor) =
        (libc::PROT_READ | libc::PROT_EXEC, std::os::fd::AsRawFd::as_raw_fd(file));
    // SAFETY: this makes a new mapping, wherever there is room, and nothing uses it.
    let page = unsafe {
        libc::mmap(std::ptr::null_mut(), 1, protection, libc::MAP_PRIVATE, descriptor, 0)
    };
    if page == libc::MAP_FAILED { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}
