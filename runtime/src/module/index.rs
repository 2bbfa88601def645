//! From a return address to the frame's layout. Built per function, on first use.

use std::num::NonZeroUsize;

use stackmap_parser::sites::SiteKind;
use stackmap_parser::{Record, Table};

use super::layout::Layout;
use super::sites::{base_of, check_call, check_values};
use super::{Function, Module, SiteDescription};
use crate::arch;
use crate::error::{Error, Result, bail, error};
use crate::ids::{ReturnAddress, SiteIndex};
use crate::image::{Cfi, LandingPads, Rule, UNREAD_EXTENSIONS};

pub(super) struct IndexEntry {
    resume_offset: u32,
    /// The record's, in its table.
    position: u32,
    layout: u32,
}

/// All that is known about a place where a frame can be stopped.
///
/// The references are valid for as long as the module is, which a frame stopped there ensures.
#[derive(Clone, Copy)]
pub(crate) struct Safepoint {
    pub(crate) layout: &'static Layout,
    pub(crate) module: &'static Module,
    pub(crate) resume: ReturnAddress,
    pub(crate) site: Option<SiteIndex>,
    /// Where a throw goes, if the call catches.
    pub(crate) landing_pad: Option<NonZeroUsize>,
    recorded: Option<Recorded>,
}

/// Where to find a safepoint's record and description.
#[derive(Clone, Copy)]
struct Recorded {
    stack_maps: &'static Table<'static>,
    position: u32,
    description: u32,
}

impl Safepoint {
    #[inline]
    pub(crate) fn description(&self) -> Option<&SiteDescription> {
        Some(self.module.description(self.recorded?.description))
    }

    #[inline]
    pub(crate) fn record(&self) -> Option<Record<'static>> {
        let Recorded { stack_maps, position, .. } = self.recorded?;
        stack_maps.record_at(position as usize)
    }

    pub(crate) fn id(&self) -> Option<u64> {
        self.description()?.renamed_from.or_else(|| Some(self.record()?.id()))
    }
}

/// The function and address, for a message.
impl std::fmt::Display for Safepoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}", self.module.name_of(self.resume.in_call()), self.resume)
    }
}

/// A record at which a frame can be stopped.
struct Resumable<'a> {
    offset: usize,
    record: Record<'static>,
    description: &'a SiteDescription,
}

impl Module {
    /// Builds the whole index now.
    pub(crate) fn index_all(&self) -> Result<()> {
        self.all_functions().try_for_each(|function| self.index_of(function?).map(drop))
    }

    /// # Safety
    /// The result is not used once the module is gone.
    pub(crate) unsafe fn safepoint_at(&self, resume: ReturnAddress) -> Result<Safepoint> {
        let mut landing_pad = None;
        let (layout, recorded) = match self.entry_at(resume)? {
            Some((function, entry)) => {
                // SAFETY: the module keeps its functions, and the caller does not outlive it.
                let recorded = self.recorded(unsafe { &*std::ptr::from_ref(function) }, entry)?;
                if self.description(recorded.description).catches {
                    landing_pad = self.landing_pad(function, resume)?;
                }
                (entry.layout, Some(recorded))
            }
            None => {
                let call = resume.in_call();
                let rule = self.rules(call, [call].into_iter())?.remove(0);
                (self.layouts.lock().intern(Layout::unrecorded(rule)), None)
            }
        };
        let layout = std::ptr::from_ref(self.layouts.lock().get(layout));
        // SAFETY: the module keeps its layouts, and the caller promises not to outlive the module.
        let (layout, module) = unsafe { (&*layout, &*std::ptr::from_ref(self)) };
        let site = self.site_returning_to(resume);
        Ok(Safepoint { layout, module, resume, site, landing_pad, recorded })
    }

    fn landing_pad(
        &self,
        function: &Function,
        resume: ReturnAddress,
    ) -> Result<Option<NonZeroUsize>> {
        let start = function.code.start;
        let about = |error: Error| error.about(self.name_of(start));
        let pads = match function.landing_pads.get() {
            Some(pads) => pads,
            None => {
                let extent = self.extent_at(start).expect("its rules were read");
                let table = Cfi::new(self.image.eh_frame).exception_table(extent.entry);
                let pads = LandingPads::read(&self.image, table.map_err(about)?.unwrap_or(0));
                let pads = pads.map_err(about)?;
                function.landing_pads.get_or_init(|| pads.into())
            }
        };
        let offset = pads.of_call_at(resume.in_call() - start);
        let Some(offset) = offset.filter(|&offset| offset < function.code.len()) else {
            return Err(about(error!(BadCode, "its call at {resume} has lost its landing pad")));
        };
        Ok(NonZeroUsize::new(start + offset))
    }

    fn entry_at(&self, resume: ReturnAddress) -> Result<Option<(&Function, &IndexEntry)>> {
        let Some(function) = self.function_at(resume.in_call())? else { return Ok(None) };
        let index = self.index_of(function)?;
        let offset = resume.0 - function.code.start;
        let found = index.binary_search_by_key(&offset, |entry| entry.resume_offset as usize);
        Ok(found.ok().map(|at| (function, &index[at])))
    }

    fn recorded(&self, function: &'static Function, entry: &IndexEntry) -> Result<Recorded> {
        let (stack_maps, position) = (&function.stack_maps, entry.position);
        let record = stack_maps.record_at(position as usize).expect("it was read from there");
        Ok(Recorded { stack_maps, position, description: self.described(function, &record)? })
    }

    fn site_returning_to(&self, resume: ReturnAddress) -> Option<SiteIndex> {
        let before = self.sites.partition_point(|site| site.bytes.start <= resume.0);
        let nearest_first = self.sites[..before].iter().enumerate().rev();
        let (position, _) = nearest_first
            .take_while(|(_, site)| site.bytes.end >= resume.in_call())
            .find(|(_, site)| site.resume == Some(resume))?;
        Some(SiteIndex::new(position))
    }

    fn rules(&self, function: usize, addresses: impl Iterator<Item = usize>) -> Result<Vec<Rule>> {
        let name = self.name_of(function);
        let Some(extent) = self.extent_at(function) else {
            bail!(
                UnknownFrame,
                "{name} has no unwind table; compile it with the `uwtable` attribute ({UNREAD_EXTENSIONS})"
            );
        };
        Cfi::new(self.image.eh_frame)
            .rules(extent.entry, addresses)
            .map_err(|error| error.about(name))
    }

    fn index_of<'a>(&self, function: &'a Function) -> Result<&'a [IndexEntry]> {
        if let Some(index) = function.index.get() {
            return Ok(index);
        }
        let start = function.code.start;
        let points = self.resumable_records(function)?;
        let rules = self.rules(start, points.iter().map(|point| start + point.offset - 1))?;
        let mut layouts = self.layouts.lock();
        let mut index = Vec::with_capacity(points.len());
        for (Resumable { offset, record, description }, rule) in points.into_iter().zip(rules) {
            let position = u32::try_from(record.position())
                .map_err(|_| error!(BadCode, "a stack-map table is over 4 GiB"))?;
            let layout = layouts.intern(Layout::recorded(rule, &record, description));
            index.push(IndexEntry { resume_offset: offset as u32, position, layout });
        }
        Ok(function.index.get_or_init(|| index.into()))
    }

    /// Checked, and in order of address.
    fn resumable_records(&self, function: &Function) -> Result<Vec<Resumable<'_>>> {
        let start = function.code.start;
        let name = self.name_of(start);
        let mut points = Vec::new();
        for record in function.records.records() {
            let description = self.description(self.described(function, &record)?);
            let about = |error: Error| error.about(format_args!("site {} in {name}", record.id()));
            check_values(description, &record).map_err(about)?;
            if function.is_plain {
                let text = self.image.code_at(start..start + record.offset() as usize);
                let text = text.expect("`described` checked it");
                // SAFETY: the code is mapped, and a function without sites is never written to.
                check_call(unsafe { text.bytes() }).map_err(about)?;
            }
            let offset = description.resume_offset(record.offset() as usize);
            let Some(offset) = offset.filter(|&offset| offset > 0) else { continue };
            if description.kind == SiteKind::Statepoint && uses_an_unsaved_register(&record) {
                bail!(
                    BadSite,
                    "site {} in {name} keeps a value in a register that a stack walk cannot recover",
                    record.id()
                );
            }
            points.push(Resumable { offset, record, description });
        }
        points.sort_by_key(|point| point.offset);
        if let Some(pair) = points.windows(2).find(|pair| pair[0].offset == pair[1].offset) {
            bail!(
                BadSite,
                "sites {} and {} in {name} are both described as returning to one address",
                pair[0].record.id(),
                pair[1].record.id()
            );
        }
        Ok(points)
    }
}

/// Anywhere but in the newest frame, only callee-saved registers can be found.
fn uses_an_unsaved_register(record: &Record<'_>) -> bool {
    record.locations().filter_map(base_of).any(|register| arch::home_index(register).is_none())
}
