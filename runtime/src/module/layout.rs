//! What a walk needs to know of a frame at one safepoint: how to leave it, and where its roots are.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::{Role, SiteKind};
use stackmap_parser::{Location, LocationKind, Record};

use super::SiteDescription;
use super::sites::base_of;
use crate::arch;
use crate::image::Rule;
use crate::value::reference_count;

/// Why a frame cannot be collected.
type Refusal = &'static str;

/// A place that holds a reference: `register + offset` in memory, or that far into the register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub(crate) in_register: bool,
    pub(crate) register: u16,
    pub(crate) offset: i32,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Roots {
    /// Each once.
    pub(crate) bases: Box<[Slot]>,
    /// Each derived pointer once, with its base.
    pub(crate) derived: Box<[(Slot, Slot)]>,
    /// GC allocas, with their numbers of references.
    pub(crate) arrays: Box<[(Slot, u32)]>,
}

/// Shared by all the safepoints of a module that have the same.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub(crate) rule: Rule,
    pub(crate) roots: Result<Roots, Refusal>,
    /// Whether a root or value needs more than the stack and frame pointers to be found.
    pub(crate) needs_registers: bool,
}

impl Layout {
    pub(super) fn recorded(rule: Rule, record: &Record<'_>, description: &SiteDescription) -> Self {
        let needs_registers = record.locations().any(|location| match location.kind {
            LocationKind::Register { .. } => true,
            _ => base_of(location).is_some_and(|base| base != arch::SP && base != arch::FP),
        });
        Self { rule, roots: roots_of(record, description), needs_registers }
    }

    pub(super) fn unrecorded(rule: Rule) -> Self {
        let refusal = "it made a call that has no stack-map record; give the function a `gc`, \
                       and do not call anything that may collect as a leaf";
        Self { rule, roots: Err(refusal), needs_registers: false }
    }
}

/// The distinct layouts of a module. Each stays at its address for as long as this lives.
#[derive(Default)]
pub(super) struct Layouts {
    all: Vec<Arc<Layout>>,
    numbers: FxHashMap<Arc<Layout>, u32>,
}

impl Layouts {
    pub(super) fn intern(&mut self, layout: Layout) -> u32 {
        if let Some(&number) = self.numbers.get(&layout) {
            return number;
        }
        let number = self.all.len() as u32;
        let layout = Arc::new(layout);
        self.all.push(layout.clone());
        self.numbers.insert(layout, number);
        number
    }

    pub(super) fn get(&self, number: u32) -> &Layout {
        &self.all[number as usize]
    }
}

fn slot_of(location: Location, lane: usize) -> Result<Option<Slot>, Refusal> {
    let lane = 8 * lane as i32;
    Ok(Some(match location.kind {
        LocationKind::Constant(_) => return Ok(None),
        _ if location.size < 8 => return Err("a reference is narrower than 64 bits"),
        LocationKind::Indirect { register, offset } if arch::is_general(register) => {
            Slot { in_register: false, register, offset: offset.wrapping_add(lane) }
        }
        LocationKind::Register { register, bit_offset: 0 }
            if lane == 0 || lane == 8 && arch::is_vector(register) =>
        {
            Slot { in_register: true, register, offset: lane }
        }
        _ => return Err("a reference is in a place that cannot be updated"),
    }))
}

/// The roots of a record, as they are listed: with repeats, and with chains of derived pointers.
#[derive(Default)]
struct Listed {
    bases: Vec<Slot>,
    base_of: FxHashMap<Slot, Slot>,
    arrays: Vec<(Slot, u32)>,
}

fn roots_of(record: &Record<'_>, description: &SiteDescription) -> Result<Roots, Refusal> {
    if description.role == Role::InvalidationPoint {
        Listed::in_state(record, description)?.simplify()
    } else if description.kind == SiteKind::Statepoint {
        Listed::in_statepoint(record, description)?.simplify()
    } else {
        Err("it is at a patchpoint, which records no roots; use a collecting site for anything \
             that may collect")
    }
}

impl Listed {
    /// The frame never runs again, so its state is all that is left of it.
    fn in_state(record: &Record<'_>, description: &SiteDescription) -> Result<Self, Refusal> {
        let mut listed = Self::default();
        for (location, &ty) in record.locations().zip(description.values.iter().flatten()) {
            for lane in 0..reference_count(ty) {
                listed.bases.extend(slot_of(location, lane)?);
            }
        }
        Ok(listed)
    }

    fn in_statepoint(record: &Record<'_>, description: &SiteDescription) -> Result<Self, Refusal> {
        let mut listed = Self::default();
        let statepoint = record.statepoint().map_err(|_| "its record is not a statepoint's")?;
        for pair in statepoint.pairs() {
            // What is derived from a constant does not point into the heap.
            let Some(base) = slot_of(pair.base, 0)? else { continue };
            listed.bases.push(base);
            if let Some(derived) = slot_of(pair.derived, 0)?.filter(|&slot| slot != base) {
                listed.base_of.insert(derived, base);
            }
        }
        if statepoint.allocas().len() != description.allocas.len() {
            return Err("the sizes of its GC allocas are not described");
        }
        for (location, &count) in statepoint.allocas().zip(&description.allocas) {
            if let LocationKind::Direct { register, offset } = location.kind {
                listed.arrays.push((Slot { in_register: false, register, offset }, count));
            }
        }
        Ok(listed)
    }

    fn simplify(self) -> Result<Roots, Refusal> {
        const LONGEST_CHAIN: usize = 8;
        let Self { mut bases, base_of, mut arrays } = self;
        // A derived pointer that is also deoptimization state is listed as its own base too.
        bases.retain(|slot| !base_of.contains_key(slot));
        let true_bases: FxHashSet<Slot> = bases.iter().copied().collect();
        let mut derived = Vec::new();
        for (&slot, base) in &base_of {
            let chain = std::iter::successors(Some(base), |base| base_of.get(base));
            let true_base = chain.take(LONGEST_CHAIN).find(|base| true_bases.contains(base));
            derived.push((slot, *true_base.ok_or("a derived pointer has no base")?));
        }
        derived.sort_unstable();
        bases.sort_unstable();
        bases.dedup();
        arrays.sort_unstable();
        arrays.dedup();
        Ok(Roots { bases: bases.into(), derived: derived.into(), arrays: arrays.into() })
    }
}
