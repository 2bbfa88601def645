//! For tests that measure, fork or crash the whole process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};

const MARK: &str = "TEST_IS_ISOLATED";
const EMULATOR: &str = "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER";

static HEAP_BYTES: AtomicIsize = AtomicIsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size() as isize, Relaxed);
        ALLOCATIONS.fetch_add(1, Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub fn heap_bytes() -> isize {
    HEAP_BYTES.load(Relaxed)
}

pub fn allocations() -> usize {
    ALLOCATIONS.load(Relaxed)
}

/// Runs the calling test again in a process of its own, where it runs `body` and exits.
pub fn output_of(body: impl FnOnce()) -> Output {
    if std::env::var_os(MARK).is_some() {
        body();
        println!("{MARK}");
        std::process::exit(0);
    }
    let emulator = std::env::var(EMULATOR).ok().filter(|_| cfg!(target_arch = "aarch64"));
    let mut command = Command::new("env");
    command.args(emulator.unwrap_or_default().split_whitespace());
    command.arg(std::env::current_exe().unwrap()).env(MARK, "1");
    let test = std::thread::current();
    command
        .args(["--exact", "--nocapture", "--test-threads=1", test.name().unwrap()])
        .output()
        .unwrap()
}

#[track_caller]
pub fn isolated(body: impl FnOnce()) {
    let output = output_of(body);
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{}", output.status);
    assert!(String::from_utf8_lossy(&output.stdout).contains(MARK), "the test did not run");
}

/// Whether this is qemu-user, which passes system calls to a kernel of another architecture.
pub static IS_EMULATED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
    cfg!(target_arch = "aarch64") && std::env::var_os(EMULATOR).is_some()
});

/// A field of `/proc/self/status`.
pub fn kib(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// Forks. Gives 0 if `work` says yes in the child, 1 if it says no, and more if it panics or dies.
pub fn status_of_child(work: impl FnOnce() -> bool) -> i32 {
    let mut status = 0;
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            libc::_exit(answer.map_or(2, |is_yes| i32::from(!is_yes)));
        }
        libc::waitpid(child, &mut status, 0);
    }
    if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 + libc::WTERMSIG(status) }
}
