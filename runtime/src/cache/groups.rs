//! How the references that code holds are indexed for a collector.

/// Whether a reference that code holds keeps its object alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// It does, so the collector traces it.
    Strong,
    /// It does not. If the object dies, the case is removed or the code is invalidated.
    Weak,
}

/// Which references a collection has to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collection {
    /// Those that have not been found to be [old](Fate::Old) since they were added.
    Minor,
    /// All of them.
    Full,
}

/// What a collection has done with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fate {
    /// It is at this address, and the next minor collection may move or free it.
    Young(u64),
    /// It is at this address until a full collection.
    Old(u64),
    /// It is gone.
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Group {
    pub(crate) strength: Strength,
    pub(crate) is_young: bool,
}

impl Group {
    pub(crate) const ALL: [Self; 4] = [
        Self { strength: Strength::Strong, is_young: true },
        Self { strength: Strength::Strong, is_young: false },
        Self { strength: Strength::Weak, is_young: true },
        Self { strength: Strength::Weak, is_young: false },
    ];

    /// Its place in [`Self::ALL`].
    pub(crate) fn index(self) -> usize {
        2 * usize::from(self.strength == Strength::Weak) + usize::from(!self.is_young)
    }

    pub(crate) fn seen_by(collection: Collection, strength: Strength) -> &'static [Self] {
        let young = Self { strength, is_young: true }.index();
        let count = if collection == Collection::Minor { 1 } else { 2 };
        &Self::ALL[young..young + count]
    }

    /// The fate that changes nothing for a member.
    pub(crate) fn unchanged(self, reference: u64) -> Fate {
        if self.is_young { Fate::Young(reference) } else { Fate::Old(reference) }
    }
}

impl Fate {
    pub(crate) fn address(self) -> Option<u64> {
        match self {
            Self::Young(address) | Self::Old(address) => Some(address),
            Self::Dead => None,
        }
    }

    pub(crate) fn is_young(self) -> bool {
        matches!(self, Self::Young(_))
    }
}
