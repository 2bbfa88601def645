//! One site's cache, and the program that follows from it.

use arrayvec::ArrayVec;
use stackmap_patcher::{self as patcher, Batch, PatchSite, Program};

use super::links::Held;
use super::tables::Tables;

/// The most cases that a site can be allowed before it is megamorphic.
pub(crate) const MOST_CASES: usize = 16;
pub(super) const MOST_TABLES: usize = 4;
/// A site may lose cases this often before it starts to wait.
const FREE_CHANGES: u8 = 3;
/// The wait doubles with each change, up to this power of two of misses.
const LONGEST_WAIT: u8 = 10;

/// What a site does now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheState {
    /// It has no cases, and does what it did when it was loaded.
    Empty,
    /// It has one case.
    Monomorphic,
    /// It has several cases, which it tries in turn.
    Polymorphic,
    /// It has seen more cases than the limit, and looks them up in a table.
    Megamorphic,
    /// It keeps losing its cases, so it ignores new ones for a while.
    BackingOff,
    /// It runs the VM's own bytes.
    Custom,
}

pub(crate) struct Cache {
    pub(crate) patch: PatchSite,
    /// What it does when it has no cases, if that is not to go the long way to its fallback.
    pub(super) original: Option<Box<patcher::Case>>,
    /// Any case without a guard is last.
    pub(super) cases: Vec<Held>,
    pub(super) tables: ArrayVec<u64, MOST_TABLES>,
    pub(super) bytes: Option<Box<[u8]>>,
    pub(super) changes: u8,
    pub(super) misses_to_wait: u16,
}

impl Cache {
    pub(crate) fn new(patch: PatchSite, original: Option<patcher::Case>) -> Self {
        let original = original.map(Box::new);
        Self {
            patch,
            original,
            cases: Vec::new(),
            tables: ArrayVec::new(),
            bytes: None,
            changes: 0,
            misses_to_wait: 0,
        }
    }

    #[inline]
    pub(crate) fn state(&self) -> CacheState {
        match self.cases.len() {
            _ if self.bytes.is_some() => CacheState::Custom,
            _ if !self.tables.is_empty() => CacheState::Megamorphic,
            _ if self.misses_to_wait > 0 => CacheState::BackingOff,
            0 => CacheState::Empty,
            1 => CacheState::Monomorphic,
            _ => CacheState::Polymorphic,
        }
    }

    pub(super) fn note_lost_case(&mut self) {
        self.changes = self.changes.saturating_add(1);
        if self.changes > FREE_CHANGES {
            self.misses_to_wait = 1 << LONGEST_WAIT.min(self.changes - FREE_CHANGES);
        }
    }

    /// Makes the code match the fields. On an error the code is unchanged.
    #[inline]
    pub(super) fn install(
        &mut self,
        tables: &Tables,
        batch: &mut Batch<'_>,
    ) -> Result<(), patcher::Error> {
        let mut cases: ArrayVec<_, { MOST_CASES + 1 }> =
            self.cases.iter().map(|held| &*held.case.code).collect();
        let probes: ArrayVec<_, MOST_TABLES> =
            self.tables.iter().map(|&id| tables.probe(id)).collect();
        if cases.is_empty() && probes.is_empty() {
            cases.extend(self.original.as_deref());
        }
        let program = self.bytes.as_deref().map_or(Program::Cases(&cases, &probes), Program::Bytes);
        // SAFETY: a cache lives only while its module is mapped, and is reached only through the
        // writer lock. Whoever added each case or the bytes vouched for them, and a table is
        // retired only after its last user has stopped probing it.
        unsafe { batch.install(&mut self.patch, program) }
    }

    /// Closes the gate, which needs no memory.
    pub(super) fn close(&mut self, batch: &mut Batch<'_>) {
        // SAFETY: as in `install`.
        if let Err(error) = unsafe { batch.install(&mut self.patch, Program::Cases(&[], &[])) } {
            crate::error::fatal(format_args!("cannot remove a stale case from a cache: {error}"));
        }
    }
}
