//! What a stack map leaves out about a site.

use stackmap_parser::sites::{Convention, Entry, Role, SiteKind, UNGUARDED_LOOP, ValueType};
use stackmap_patcher::host;

/// The kind, size and types of the sites with one ID, for code that has no site table.
///
/// Objects from `stackmap-llvm` describe themselves. For any other compiler's, return these from
/// [`LoadOptions::describe`](crate::LoadOptions::describe).
///
/// ```
/// use stackmap_runtime::{SiteDescription, ValueType};
///
/// // call anyregcc i64 @llvm.experimental.patchpoint.i64(i64 7, i32 32, ptr null, i32 1, ptr %o)
/// let get = SiteDescription::patchpoint(32).anyreg().arguments(&[ValueType::Pointer]).returns(ValueType::I64);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct SiteDescription {
    pub(crate) kind: SiteKind,
    pub(crate) role: Role,
    pub(crate) convention: Convention,
    pub(crate) size: u32,
    pub(crate) arguments: Box<[ValueType]>,
    pub(crate) result: Option<ValueType>,
    pub(crate) values: Option<Box<[ValueType]>>,
    pub(crate) has_deopt_state: bool,
    pub(crate) catches: bool,
    pub(crate) defers_interrupts: bool,
    pub(crate) is_in_unguarded_loop: bool,
    pub(crate) allocas: Box<[u32]>,
    pub(crate) target: Option<usize>,
    pub(crate) runtime_function: Box<str>,
    /// The front end's ID, where the records have another.
    pub(crate) renamed_from: Option<u64>,
    /// Nobody described it: it has one of LLVM's default IDs.
    pub(crate) is_assumed: bool,
}

impl SiteDescription {
    fn new(kind: SiteKind, size: u32) -> Self {
        Self {
            kind,
            role: Role::Plain,
            convention: Convention::C,
            size,
            arguments: Box::default(),
            result: None,
            values: None,
            has_deopt_state: false,
            catches: false,
            defers_interrupts: false,
            is_in_unguarded_loop: false,
            allocas: Box::default(),
            target: None,
            runtime_function: Box::default(),
            renamed_from: None,
            is_assumed: false,
        }
    }

    /// An `llvm.experimental.patchpoint` that reserves `bytes`. It may not collect.
    pub fn patchpoint(bytes: u32) -> Self {
        Self::new(SiteKind::Patchpoint, bytes)
    }

    /// A statepoint. With no patch bytes it is an ordinary call, and needs no argument types.
    pub fn statepoint(patch_bytes: u32) -> Self {
        Self::new(SiteKind::Statepoint, patch_bytes)
    }

    /// An `llvm.experimental.stackmap` that only records values.
    pub fn stackmap(shadow_bytes: u32) -> Self {
        Self::new(SiteKind::Stackmap, shadow_bytes)
    }

    /// An `llvm.experimental.stackmap` where invalidated code deoptimizes, with this state.
    pub fn invalidation_point(shadow_bytes: u32, state: &[ValueType]) -> Self {
        Self { role: Role::InvalidationPoint, ..Self::stackmap(shadow_bytes) }.deopt_state(state)
    }

    /// A call of `llvm.experimental.deoptimize` without patch bytes, with this state.
    pub fn guard(state: &[ValueType]) -> Self {
        Self { role: Role::Guard, ..Self::statepoint(0) }.deopt_state(state)
    }

    /// The patchpoint has the convention `anyregcc`, not C.
    pub fn anyreg(self) -> Self {
        Self { convention: Convention::AnyReg, ..self }
    }

    /// The types of the call's arguments.
    pub fn arguments(self, types: &[ValueType]) -> Self {
        Self { arguments: types.into(), ..self }
    }

    /// The type of the call's result.
    pub fn returns(self, ty: ValueType) -> Self {
        Self { result: Some(ty), ..self }
    }

    /// The types of the live values. Without them, each is read as an integer or vector of the
    /// size of its location.
    pub fn values(self, types: &[ValueType]) -> Self {
        Self { values: Some(types.into()), ..self }
    }

    /// As [`values`](Self::values), and they are the state with which the frame deoptimizes when
    /// the call returns to invalidated code. Give the call's result type too.
    pub fn deopt_state(self, types: &[ValueType]) -> Self {
        Self { has_deopt_state: true, ..self.values(types) }
    }

    /// How many references each of the statepoint's GC allocas holds.
    pub fn allocas(self, references: &[u32]) -> Self {
        Self { allocas: references.into(), ..self }
    }

    /// What the site calls in place of the miss handler. A patchpoint's constant target is found
    /// in its bytes, and needs no description.
    pub fn target(self, address: usize) -> Self {
        Self { target: Some(address), ..self }
    }

    /// What `rewrite-statepoints-for-gc` and `deopt` bundles give to calls with no ID of their own.
    pub(crate) fn of_default_id(id: u64) -> Option<Self> {
        matches!(id, 0xABCD_EF00 | 0xABCD_EF0F)
            .then(|| Self { is_assumed: true, ..Self::statepoint(0) })
    }

    pub(crate) fn of_entry(entry: &Entry<'_>, target: Option<usize>) -> Self {
        Self {
            role: entry.role(),
            convention: entry.convention(),
            arguments: entry.arguments().collect(),
            result: entry.result(),
            values: Some(entry.values().collect()),
            has_deopt_state: entry.has_deopt_state()
                || matches!(entry.role(), Role::Guard | Role::InvalidationPoint),
            catches: entry.catches(),
            defers_interrupts: entry.defers_interrupts(),
            is_in_unguarded_loop: entry.role() == Role::Poll && entry.name() == UNGUARDED_LOOP,
            allocas: entry.allocas().collect(),
            target,
            runtime_function: entry.name().into(),
            renamed_from: Some(entry.id()).filter(|&id| id != entry.record_id()),
            ..Self::new(entry.kind(), entry.size())
        }
    }

    /// Whether there is nothing to check, write or count, so that it needs no state of its own.
    pub(crate) fn is_ordinary_call(&self) -> bool {
        self.kind == SiteKind::Statepoint && self.role == Role::Plain && self.size == 0
    }

    /// Whether it reserves bytes for a cache.
    pub(crate) fn is_cache(&self) -> bool {
        self.role == Role::Plain && self.kind != SiteKind::Stackmap && !self.is_ordinary_call()
    }

    /// The index of the first live value among a record's locations.
    pub(crate) fn first_value(&self) -> usize {
        match (self.kind, self.convention) {
            (SiteKind::Statepoint, _) => 3,
            (_, Convention::AnyReg) => usize::from(self.result.is_some()) + self.arguments.len(),
            _ => 0,
        }
    }

    /// What a stack walk finds the record at `offset` by, if a frame can be stopped there.
    pub(crate) fn resume_offset(&self, offset: usize) -> Option<usize> {
        match (self.role, self.kind) {
            (Role::InvalidationPoint, _) => Some(invalidation_key(offset + host::BRANCH)),
            (_, SiteKind::Statepoint) => Some(offset),
            (_, SiteKind::Patchpoint) if self.size > 0 => Some(offset + self.size as usize),
            _ => None,
        }
    }
}

/// The call over an invalidation point may return to the same address as a real call in its
/// shadow. So such a frame goes by an address inside the call, where nothing returns to.
pub(crate) fn invalidation_key(return_address: usize) -> usize {
    return_address - host::BRANCH + 1
}
