//! The file in which `perf` looks up the names of JIT code.

use std::fmt::Display;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use arc_swap::ArcSwap;

use crate::error::{Result, bail, error};

pub(crate) struct PerfMap(ArcSwap<(u32, File)>);

fn open() -> Result<(u32, File)> {
    let process = std::process::id();
    // `perf` looks nowhere else. Another JIT in the process may be appending too.
    let path = format!("/tmp/perf-{process}.map");
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(&path)
        .map_err(|error| error!(System, "cannot open {path}: {error}"))?;
    // SAFETY: it has no preconditions.
    let user = unsafe { libc::geteuid() };
    // Anyone can make that name first, and would learn where code is.
    if !file.metadata().is_ok_and(|found| found.is_file() && found.uid() == user) {
        bail!(System, "{path} is not a plain file of this user's; remove it");
    }
    Ok((process, file))
}

impl PerfMap {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self(ArcSwap::from_pointee(open()?)))
    }

    /// A profile that lacks a name is no reason to stop a program, so errors are dropped.
    pub(crate) fn add(&self, code: Range<usize>, name: impl Display) {
        if self.0.load().0 != std::process::id() {
            let Ok(childs) = open() else { return };
            self.0.store(childs.into());
        }
        let name = name.to_string().replace(char::is_control, "\u{fffd}");
        let _ = (&self.0.load().1)
            .write_all(format!("{:x} {:x} {name}\n", code.start, code.len()).as_bytes());
    }
}
