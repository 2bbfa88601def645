//! The file in which `perf` looks up the names of JIT code.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::ops::Range;

use arc_swap::ArcSwap;

use crate::error::Result;
use crate::os;

pub(crate) struct PerfMap(ArcSwap<Opened>);

struct Opened {
    process: u32,
    file: File,
}

impl Opened {
    fn new() -> Result<Self> {
        let process = std::process::id();
        // `perf` looks nowhere else. Another JIT in the process may be appending too.
        let file = os::open_own_file(&format!("/tmp/perf-{process}.map"))?;
        Ok(Self { process, file })
    }
}

impl PerfMap {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self(ArcSwap::from_pointee(Opened::new()?)))
    }

    /// A profile that lacks a name is no reason to stop a program, so errors are dropped.
    pub(crate) fn add(&self, code: Range<usize>, name: impl Display) {
        let has_forked = self.0.load().process != std::process::id();
        if has_forked {
            let Ok(opened) = Opened::new() else { return };
            self.0.store(opened.into());
        }
        let name = name.to_string().replace(char::is_control, "\u{fffd}");
        let line = format!("{:x} {:x} {name}\n", code.start, code.len());
        let mut file = &self.0.load().file;
        // Other threads may be appending too.
        let has_room = |len: u64| os::may_grow_to(len + line.len() as u64 + (1 << 16));
        if file.metadata().is_ok_and(|found| has_room(found.len())) {
            let _ = file.write_all(line.as_bytes());
        }
    }
}
