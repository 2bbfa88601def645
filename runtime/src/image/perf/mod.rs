//! The files in which `perf` finds out about JIT code.
//!
//! A profile that lacks something is no reason to stop a program, so errors are dropped once the
//! files are open.

mod jitdump;
mod lines;

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::ops::Range;

use arc_swap::ArcSwap;

use super::{Image, mapped_bytes};
use crate::error::Result;
use crate::os;
use lines::Line;

pub(crate) struct Profiler(ArcSwap<Opened>);

struct Opened {
    process: u32,
    map: Option<File>,
    dump: Option<File>,
}

impl Opened {
    fn new(has_map: bool, has_dump: bool) -> Result<Self> {
        let process = std::process::id();
        // `perf` looks nowhere else. Another JIT in the process may be appending too.
        let map = has_map.then(|| os::open_own_file(&format!("/tmp/perf-{process}.map")));
        let dump = has_dump.then(|| jitdump::open(process));
        Ok(Self { process, map: map.transpose()?, dump: dump.transpose()? })
    }
}

fn append(mut file: &File, bytes: &[u8]) {
    // Other threads may be appending too.
    let has_room = |len: u64| os::may_grow_to(len + bytes.len() as u64 + (1 << 16));
    if file.metadata().is_ok_and(|found| has_room(found.len())) {
        let _ = file.write_all(bytes);
    }
}

impl Profiler {
    /// `None` if neither file is wanted.
    pub(crate) fn new(has_map: bool, has_dump: bool) -> Result<Option<Self>> {
        let opened = (has_map || has_dump).then(|| Opened::new(has_map, has_dump)).transpose()?;
        Ok(opened.map(|opened| Self(ArcSwap::from_pointee(opened))))
    }

    /// # Safety
    /// The code is mapped, and nothing writes it meanwhile.
    pub(crate) unsafe fn add(&self, code: Range<usize>, name: impl Display) {
        // SAFETY: the caller's promise.
        self.write(unsafe { mapped_bytes(code) }, name, &[]);
    }

    /// Adds the functions of the image that was loaded from `object`.
    ///
    /// # Safety
    /// Nothing writes its code meanwhile.
    pub(crate) unsafe fn add_object(&self, object: &[u8], image: &Image) {
        let wants_lines = self.0.load().dump.is_some();
        let lines = wants_lines.then(|| lines::read(object, &image.section_addresses));
        let lines = lines.flatten().unwrap_or_default();
        for symbol in image.symbols.iter().filter(|symbol| symbol.is_function) {
            let code = symbol.address..symbol.address.saturating_add(symbol.size);
            let [first, end] =
                [code.start, code.end].map(|at| lines.partition_point(|it| it.address < at));
            if image.code_at(code.clone()).is_some() {
                // SAFETY: it is the image's code, and the caller's promise.
                self.write(unsafe { mapped_bytes(code) }, &symbol.name, &lines[first..end]);
            }
        }
    }

    fn write(&self, code: &[u8], name: impl Display, lines: &[Line]) {
        let mut opened = self.0.load_full();
        let has_forked = opened.process != std::process::id();
        if has_forked {
            let Ok(own) = Opened::new(opened.map.is_some(), opened.dump.is_some()) else { return };
            opened = own.into();
            self.0.store(opened.clone());
        }
        let name = without_controls(&name.to_string());
        if let Some(map) = &opened.map {
            append(map, format!("{:x} {:x} {name}\n", code.as_ptr().addr(), code.len()).as_bytes());
        }
        if let Some(dump) = &opened.dump {
            append(dump, &jitdump::records(code, &name, lines));
        }
    }
}

/// So that a name cannot end a line or a field.
fn without_controls(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}
