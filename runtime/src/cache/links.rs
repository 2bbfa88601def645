//! Who has to be told when something changes.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;
use stackmap_patcher::{MOST_OPS, Op, Outcome};

use super::{Case, Fate, Group, Strength};
use crate::ids::{ModuleId, SiteKey, TableId};
use crate::module::Registry;

/// Four of the VM's, a callee, a leaf function for each operation, and each group.
pub(super) const MOST_KEYS: usize = 4 + 1 + MOST_OPS + Group::ALL.len();

/// Something that a case can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    /// One of the VM's.
    Vm(u64),
    /// The case calls into this module.
    Module(ModuleId),
    /// The case calls this address, which is in no module and so may be a lazy stub.
    Callee(usize),
    /// The case holds a heap reference of this group.
    Heap(Group),
}

/// What it means for a case to be removed by the key.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vm(key) => write!(f, "the clearing of key {key}"),
            Self::Module(module) => write!(f, "the retirement of module {module}"),
            Self::Callee(address) => write!(f, "the dropping of the stub at {address:#x}"),
            Self::Heap(_) => f.write_str("the death of a reference"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    /// The case with this key in a table.
    Entry(TableId, u64),
    Site(SiteKey),
}

/// A case that is installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Held {
    pub(super) case: Case,
    callee: Option<Key>,
    /// The modules that have its leaf functions.
    leaves: Box<[ModuleId]>,
    /// The bits of the references that a minor collection need not see.
    old: u16,
}

impl Held {
    /// `None` if the case calls code that has been retired.
    #[inline]
    pub(crate) fn new(case: Case, registry: &Registry) -> Option<Self> {
        // Asked first, since a dead function's address may already be other code's.
        if case.callee.as_ref().is_some_and(|callee| !callee.is_live()) {
            return None;
        }
        let leaves = match &case.code.steps {
            Some(steps) => modules_of_leaves(&steps.ops, registry)?,
            None => Box::default(),
        };
        let Some(target) = case.code.callee() else {
            return Some(Self { case, callee: None, leaves, old: 0 });
        };
        let callee = match registry.owner_of(target) {
            Some(owner) if owner.is_live => Key::Module(owner.id),
            Some(_) => return None,
            None => Key::Callee(target),
        };
        Some(Self { case, callee: Some(callee), leaves, old: 0 })
    }

    #[inline]
    pub(super) fn is_guarded(&self) -> bool {
        self.case.code.can_fail()
    }

    #[inline]
    pub(super) fn has_guards_of(&self, other: &Self) -> bool {
        self.case.code.has_guards_of(&other.case.code)
    }

    #[inline]
    pub(super) fn counter(&self) -> Option<usize> {
        self.case.code.counter
    }

    #[inline]
    pub(super) fn set_counter(&mut self, counter: Option<usize>) {
        self.case.code.counter = counter;
    }

    /// Whether it does the same, whatever the ages of its references.
    #[inline]
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.case == other.case && self.callee == other.callee && self.leaves == other.leaves
    }

    /// The bits of its references that are in the group.
    #[inline]
    fn members_of(&self, group: Group) -> u16 {
        let of_strength =
            if group.strength == Strength::Weak { self.case.weak } else { !self.case.weak };
        let of_age = if group.is_young { !self.old } else { self.old };
        self.case.references & of_strength & of_age
    }

    pub(super) fn references_in(&mut self, group: Group) -> impl Iterator<Item = u64> {
        self.case.references_among(self.members_of(group)).map(|(_, reference)| *reference)
    }

    /// Applies the changes to its references in those groups. Returns whether all are alive.
    pub(super) fn update(&mut self, groups: &[Group], changes: &FxHashMap<u64, Fate>) -> bool {
        let chosen = groups.iter().fold(0, |bits, &group| bits | self.members_of(group));
        for (bit, reference) in self.case.references_among(chosen) {
            let Some(&fate) = changes.get(reference) else { continue };
            let Some(address) = fate.address() else { return false };
            *reference = address;
            self.old = if fate.is_young() { self.old & !bit } else { self.old | bit };
        }
        true
    }

    /// Keeps the dependency on the callee, but calls `thunk`, which knows where to go on to.
    pub(crate) fn call_by_way_of(&mut self, thunk: usize) {
        self.case.code.outcome = Outcome::Call(thunk);
    }

    pub(crate) fn has_vm_keys(&self) -> bool {
        !self.case.keys.is_empty()
    }

    #[inline]
    pub(super) fn keys(&self) -> impl Iterator<Item = Key> {
        let groups = if self.case.references == 0 { &[][..] } else { &Group::ALL };
        let heap = groups
            .iter()
            .filter(|&&group| self.members_of(group) != 0)
            .map(|&group| Key::Heap(group));
        let code = self.callee.into_iter().chain(self.leaves.iter().copied().map(Key::Module));
        self.case.keys.iter().copied().map(Key::Vm).chain(code).chain(heap)
    }
}

/// `None` if one of them has been retired.
fn modules_of_leaves(ops: &[Op], registry: &Registry) -> Option<Box<[ModuleId]>> {
    let owners = ops.iter().filter_map(|op| match op {
        Op::CallLeafIf(_, leaf, _) => registry.owner_of(*leaf),
        _ => None,
    });
    owners.map(|owner| owner.is_live.then_some(owner.id)).collect()
}

/// How many of each holder's cases depend on each key.
#[derive(Default)]
pub(super) struct Links(BTreeMap<(Key, Holder), usize>);

impl Links {
    #[inline]
    pub(super) fn add(&mut self, holder: Holder, held: &Held) {
        held.keys().for_each(|key| *self.0.entry((key, holder)).or_default() += 1);
    }

    #[inline]
    pub(super) fn remove(&mut self, holder: Holder, held: &Held) {
        held.keys().for_each(|key| self.remove_key(holder, key));
    }

    fn remove_key(&mut self, holder: Holder, key: Key) {
        let count = self.0.get_mut(&(key, holder)).expect("it was added");
        *count -= 1;
        if *count == 0 {
            self.0.remove(&(key, holder));
        }
    }

    /// Changes the links of a case that had the keys `before`.
    pub(super) fn replace(&mut self, holder: Holder, before: &[Key], after: Option<&Held>) {
        if after.is_some_and(|held| held.keys().eq(before.iter().copied())) {
            return;
        }
        before.iter().for_each(|&key| self.remove_key(holder, key));
        after.into_iter().for_each(|held| self.add(holder, held));
    }

    pub(super) fn holders(&self, key: Key) -> Vec<Holder> {
        let from_first = self.0.range((key, Holder::Entry(TableId::BEFORE_ALL, 0))..);
        let links = from_first.map(|(link, _)| *link).take_while(|&(other, _)| other == key);
        links.map(|(_, holder)| holder).collect()
    }
}
