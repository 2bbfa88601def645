//! The settings of a runtime.

use stackmap_patcher::{Barrier, Mapping};

/// The settings of a [`Runtime`](crate::Runtime).
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) mapping: Mapping,
    pub(crate) barrier: Barrier,
    pub(crate) data_only: bool,
    pub(crate) polymorphic_limit: usize,
    pub(crate) code_limit: usize,
    pub(crate) perf_map: bool,
    pub(crate) jitdump: bool,
    pub(crate) gdb: bool,
    pub(crate) checked: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mapping: Mapping::Dual,
            barrier: Barrier::Membarrier,
            data_only: false,
            polymorphic_limit: 4,
            code_limit: usize::MAX,
            perf_map: false,
            jitdump: false,
            gdb: false,
            checked: false,
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How to map code: [`Mapping::Dual`] by default, unless the host refuses it.
    pub fn mapping(self, mapping: Mapping) -> Self {
        Self { mapping, ..self }
    }

    /// How to make patches visible: [`Barrier::Membarrier`] by default, unless the host refuses it.
    pub fn barrier(self, barrier: Barrier) -> Self {
        Self { barrier, ..self }
    }

    /// Never change an instruction that a running thread may reach. Every site then jumps through
    /// a word of data to a stub, so hits are slower.
    pub fn data_only_patching(self, data_only: bool) -> Self {
        Self { data_only, ..self }
    }

    /// How many cases a site holds before it is megamorphic: 4 by default, and at most 16.
    pub fn polymorphic_limit(self, polymorphic_limit: usize) -> Self {
        Self { polymorphic_limit, ..self }
    }

    /// The most bytes of loaded code, data and stubs at one time. There is no limit by default.
    pub fn code_limit(self, code_limit: usize) -> Self {
        Self { code_limit, ..self }
    }

    /// Name functions and stubs in `/tmp/perf-PID.map`, for `perf`. This selects
    /// [`Mapping::Private`], the only kind that `perf` looks up there.
    pub fn perf_map(self, perf_map: bool) -> Self {
        Self { perf_map, ..self }
    }

    /// Copy functions and stubs, with their line numbers, to `/tmp/jit-PID.dump`, for
    /// `perf inject --jit`. This too selects [`Mapping::Private`].
    pub fn jitdump(self, jitdump: bool) -> Self {
        Self { jitdump, ..self }
    }

    /// Show loaded objects to GDB. To set breakpoints in them, also use [`Mapping::Private`].
    pub fn gdb(self, gdb: bool) -> Self {
        Self { gdb, ..self }
    }

    /// For a VM's own tests: turn into errors the mistakes that otherwise give wrong results.
    /// Replies, cases and roots are compared with the site table, and a loop that could run on
    /// after its assumption has failed is refused. Everything is slower.
    pub fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }
}
