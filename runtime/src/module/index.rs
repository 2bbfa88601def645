//! From a return address to the frame's layout. Built per function, on first use.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::{Role, SiteKind};
use stackmap_parser::{Location, LocationKind, Record};

use super::sites::{base_of, check_call, check_values};
use super::{Function, Module};
use crate::arch;
use crate::describe::SiteDescription;
use crate::error::{Error, Result, bail, error};
use crate::unwind::{Cfi, Rule};
use crate::value::reference_count;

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
    /// Or why the frame cannot be collected.
    pub(crate) roots: Result<Roots, &'static str>,
    /// Whether a root or value needs more than the stack and frame pointers to be found.
    pub(crate) needs_registers: bool,
}

#[derive(Default)]
pub(super) struct Layouts {
    all: Vec<Arc<Layout>>,
    numbers: FxHashMap<Arc<Layout>, u32>,
}

impl Layouts {
    fn intern(&mut self, layout: Layout) -> u32 {
        self.numbers.get(&layout).copied().unwrap_or_else(|| {
            let (layout, number) = (Arc::new(layout), self.all.len() as u32);
            self.all.push(layout.clone());
            self.numbers.insert(layout, number);
            number
        })
    }
}

pub(super) struct Safepoint {
    resume_offset: u32,
    position: u32,
    layout: u32,
}

/// All that is known about a place where a frame can be stopped.
///
/// The references are valid for as long as the module is, which a frame stopped there ensures.
#[derive(Clone, Copy)]
pub(crate) struct Stop {
    pub(crate) layout: &'static Layout,
    pub(crate) module: &'static Module,
    /// The function, the record's position and the description.
    record: Option<(u32, u32, u32)>,
    site: Option<u32>,
}

impl Stop {
    #[inline]
    pub(crate) fn description(&self) -> Option<&SiteDescription> {
        self.record.map(|(_, _, description)| self.module.description(description))
    }

    #[inline]
    pub(crate) fn record(&self) -> Option<Record<'static>> {
        let (function, position, _) = self.record?;
        self.module
            .catalog
            .table(self.module.functions[function as usize].table)
            .record_at(position as usize)
    }

    pub(crate) fn id(&self) -> Option<u64> {
        self.description()?.renamed_from.or_else(|| Some(self.record()?.id()))
    }

    pub(crate) fn site(&self) -> Option<usize> {
        self.site.map(|site| site as usize)
    }
}

impl Module {
    /// Builds the whole index now.
    pub(crate) fn index_all(&self) -> Result<()> {
        self.functions.iter().try_for_each(|function| self.index_of(function).map(drop))
    }

    /// # Safety
    /// The result is not used once the module is gone.
    pub(crate) unsafe fn stop_at(&self, resume: usize) -> Result<Stop> {
        // A call may be the last instruction of its function.
        let call = resume - 1;
        let number =
            self.functions.partition_point(|function| function.code.start <= call).wrapping_sub(1);
        let mut found = None;
        if let Some(function) =
            self.functions.get(number).filter(|function| function.code.contains(&call))
        {
            let index = self.index_of(function)?;
            let at = index.binary_search_by_key(&(resume - function.code.start), |point| {
                point.resume_offset as usize
            });
            if let Ok(at) = at {
                let Safepoint { position, layout, .. } = index[at];
                let record = self
                    .catalog
                    .table(function.table)
                    .record_at(position as usize)
                    .expect("it was read from there");
                found =
                    Some((layout, (number as u32, position, self.described(function, &record)?)));
            }
        }
        let layout = match found {
            Some((layout, _)) => layout,
            None => {
                let rule = self.rules(call, [call].into_iter())?.remove(0);
                let roots = Err(
                    "it made a call that has no stack-map record; give the function a `gc`, and do not call anything that may collect as a leaf",
                );
                self.layouts.lock().intern(Layout { rule, roots, needs_registers: false })
            }
        };
        let nearest = self.sites[..self.sites.partition_point(|site| site.bytes.start <= resume)]
            .iter()
            .enumerate()
            .rev();
        let site = nearest
            .take_while(|(_, site)| site.bytes.end >= call)
            .find(|(_, site)| site.resume == resume);
        let layout = Arc::as_ptr(&self.layouts.lock().all[layout as usize]);
        // SAFETY: the module keeps its layouts, and the caller promises not to outlive the module.
        let (layout, module) = unsafe { (&*layout, &*std::ptr::from_ref(self)) };
        Ok(Stop {
            layout,
            module,
            record: found.map(|(_, record)| record),
            site: site.map(|(number, _)| number as u32),
        })
    }

    fn rules(&self, function: usize, addresses: impl Iterator<Item = usize>) -> Result<Vec<Rule>> {
        let name = self.name_of(function);
        let Some(extent) = self.extent_at(function) else {
            bail!(
                UnknownFrame,
                "{name} has no unwind table; compile it with the `uwtable` attribute"
            );
        };
        Cfi::new(self.image.eh_frame)
            .rules(extent.entry, addresses)
            .map_err(|error| error.about(name))
    }

    fn index_of<'a>(&self, function: &'a Function) -> Result<&'a [Safepoint]> {
        if let Some(index) = function.index.get() {
            return Ok(index);
        }
        let (start, name) = (function.code.start, self.name_of(function.code.start));
        let is_plain = self.catalog.has_only_ordinary_calls(function.table);
        let mut points = Vec::new();
        for record in function.records.records() {
            let description = self.description(self.described(function, &record)?);
            let about = |error: Error| error.about(format_args!("site {} in {name}", record.id()));
            check_values(description, &record).map_err(about)?;
            if is_plain {
                let text = self.image.code_at(start..start + record.offset() as usize);
                let text = text.expect("`described` checked it");
                // SAFETY: the code is mapped, and a function without sites is never written to.
                check_call(unsafe { text.bytes() }).map_err(about)?;
            }
            let offset =
                description.resume_offset(record.offset() as usize).filter(|&offset| offset > 0);
            points.extend(offset.map(|offset| (offset, record, description)));
        }
        points.sort_by_key(|point| point.0);
        if let Some(pair) = points.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            bail!(
                BadSite,
                "sites {} and {} in {name} are both described as returning to one address",
                pair[0].1.id(),
                pair[1].1.id()
            );
        }
        let rules = self.rules(start, points.iter().map(|point| start + point.0 - 1))?;
        let mut layouts = self.layouts.lock();
        let index = points.iter().zip(rules).map(|((offset, record, description), rule)| {
            let needs_registers = record.locations().any(|location| match location.kind {
                LocationKind::Register { .. } => true,
                _ => base_of(location).is_some_and(|base| base != arch::SP && base != arch::FP),
            });
            // Anywhere but in the newest frame, only callee-saved registers can be found.
            let is_lost = |location| base_of(location).is_some_and(|base| arch::home_index(base).is_none());
            if description.kind == SiteKind::Statepoint && record.locations().any(is_lost) {
                bail!(BadSite, "site {} in {name} keeps a value in a register that a stack walk cannot recover", record.id());
            }
            Ok(Safepoint {
                resume_offset: *offset as u32,
                position: u32::try_from(record.position()).map_err(|_| error!(BadCode, "a stack-map table is over 4 GiB"))?,
                layout: layouts.intern(Layout { rule, roots: roots_of(record, description), needs_registers }),
            })
        });
        let mut built = Vec::with_capacity(points.len());
        for point in index {
            built.push(point?);
        }
        Ok(function.index.get_or_init(|| built.into()))
    }
}

fn slot_of(location: Location, lane: usize) -> Result<Option<Slot>, &'static str> {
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

fn roots_of(record: &Record<'_>, description: &SiteDescription) -> Result<Roots, &'static str> {
    let mut bases = Vec::new();
    let mut derived = FxHashMap::default();
    let mut arrays = Vec::new();
    if description.role == Role::InvalidationPoint {
        // The frame never runs again, so its state is all that is left of it.
        for (location, &ty) in record.locations().zip(description.values.iter().flatten()) {
            for lane in 0..reference_count(ty) {
                bases.extend(slot_of(location, lane)?);
            }
        }
    } else if description.kind == SiteKind::Statepoint {
        let statepoint = record.statepoint().map_err(|_| "its record is not a statepoint's")?;
        for pair in statepoint.pairs() {
            // What is derived from a constant does not point into the heap.
            let Some(base) = slot_of(pair.base, 0)? else { continue };
            bases.push(base);
            derived.extend(
                slot_of(pair.derived, 0)?.filter(|&slot| slot != base).map(|slot| (slot, base)),
            );
        }
        if statepoint.allocas().len() != description.allocas.len() {
            return Err("the sizes of its GC allocas are not described");
        }
        for (location, &count) in statepoint.allocas().zip(&description.allocas) {
            let LocationKind::Direct { register, offset } = location.kind else { continue };
            arrays.push((Slot { in_register: false, register, offset }, count));
        }
    } else {
        return Err(
            "it is at a patchpoint, which records no roots; use a collecting site for anything that may collect",
        );
    }

    // A derived pointer that is also deoptimization state is listed as its own base too.
    bases.retain(|slot| !derived.contains_key(slot));
    let known: FxHashSet<Slot> = bases.iter().copied().collect();
    let true_base = |slot: &Slot| {
        std::iter::successors(derived.get(slot), |base| derived.get(base))
            .take(8)
            .find(|base| known.contains(base))
    };
    let resolved = derived
        .keys()
        .map(|slot| Ok((*slot, *true_base(slot).ok_or("a derived pointer has no base")?)));
    let mut derived = resolved.collect::<Result<Vec<_>, &'static str>>()?;
    derived.sort_unstable();
    bases.sort_unstable();
    bases.dedup();
    arrays.sort_unstable();
    arrays.dedup();
    Ok(Roots { bases: bases.into(), derived: derived.into(), arrays: arrays.into() })
}
