//! Who has to be told when something changes.

use std::collections::BTreeMap;

use stackmap_patcher::Outcome;

use super::{Case, SiteKey};

/// Something that a case can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    /// One of the VM's.
    Vm(u64),
    /// The case calls into this module.
    Module(u64),
    /// The case calls this address, which is in no module and so may be a lazy stub.
    Callee(usize),
    /// The case holds a heap reference.
    Heap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Table(u64),
    Site(SiteKey),
}

/// A case that is installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Held {
    pub(super) case: Case,
    callee: Option<Key>,
}

impl Held {
    /// `owner_of` gives a callee's module and whether it is live. `None` if it is not.
    #[inline]
    pub(crate) fn new(
        case: Case,
        owner_of: impl FnOnce(usize) -> Option<(u64, bool)>,
    ) -> Option<Self> {
        let callee = match case.code.outcome {
            // Its address may already be other code's.
            _ if case.callee.as_ref().is_some_and(|callee| !callee.is_live()) => return None,
            Outcome::Call(target) => Some(match owner_of(target) {
                Some((module, is_live)) => is_live.then_some(Key::Module(module))?,
                None => Key::Callee(target),
            }),
            _ => None,
        };
        Some(Self { case, callee })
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
        let heap = self.case.holds_references().then_some(Key::Heap);
        self.case.keys.iter().copied().map(Key::Vm).chain(self.callee).chain(heap)
    }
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
        for key in held.keys() {
            let count = self.0.get_mut(&(key, holder)).expect("it was added");
            *count -= 1;
            if *count == 0 {
                self.0.remove(&(key, holder));
            }
        }
    }

    pub(super) fn holders(&self, key: Key) -> Vec<Holder> {
        let from_first = self.0.range((key, Holder::Table(0))..).map(|(link, _)| *link);
        from_first.take_while(|link| link.0 == key).map(|link| link.1).collect()
    }
}
