//! A module's functions that have records.
//!
//! One in a compact table is expanded to LLVM's format when it is first needed. That is at once if
//! it has sites, and otherwise it lies dormant until it has a frame in a walk.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use stackmap_parser::compact::MOST_EXPANDED_BYTES;
use stackmap_parser::{Endian, Table, compact};

use super::Module;
use super::catalog::{StackMaps, malformed};
use super::index::IndexEntry;
use crate::error::{Result, bail, error};
use crate::image::{Cfi, LandingPads};

pub(super) struct Function {
    pub(super) code: Range<usize>,
    /// Its table's index in the catalog.
    pub(super) table: usize,
    /// What its records' positions are in.
    pub(super) stack_maps: Table<'static>,
    pub(super) records: stackmap_parser::Function<'static>,
    /// It is known to have only ordinary calls.
    pub(super) is_plain: bool,
    pub(super) index: OnceLock<Box<[IndexEntry]>>,
    pub(super) landing_pads: OnceLock<Box<LandingPads>>,
    expansion: Option<Box<Expansion>>,
}

struct Expansion {
    _bytes: Vec<u8>,
    /// The position of each record, and its entry in the site table.
    entries: Vec<(usize, u32)>,
}

/// A group of a compact table.
struct Group {
    table: usize,
    stack_maps: compact::Table<'static>,
    /// What the functions' offsets are added to.
    base: usize,
    functions: Range<usize>,
    has_sites: bool,
}

struct Dormant {
    group: Group,
    woken: Box<[OnceLock<Box<Function>>]>,
}

/// Both are in order of address.
#[derive(Default)]
pub(super) struct Functions {
    pub(super) awake: Box<[Function]>,
    dormant: Box<[Dormant]>,
}

impl Function {
    /// What the catalog knows a record's description by.
    pub(super) fn key_of(&self, record: &stackmap_parser::Record<'_>) -> u64 {
        let Some(Expansion { entries, .. }) = self.expansion.as_deref() else { return record.id() };
        let found = entries.binary_search_by_key(&record.position(), |&(position, _)| position);
        entries[found.expect("the record is this function's")].1.into()
    }
}

impl Group {
    fn start_of(&self, function: usize) -> usize {
        let offset = self.stack_maps.offset_of(function).expect("the group was checked");
        self.base.wrapping_add(offset as usize)
    }

    fn first_start(&self) -> usize {
        self.start_of(self.functions.start)
    }

    fn last_start(&self) -> usize {
        self.start_of(self.functions.end - 1)
    }
}

impl Module {
    pub(super) fn find_functions(&self) -> Result<Functions> {
        let (mut awake, mut dormant) = (Vec::new(), Vec::new());
        for (table, stack_maps) in self.catalog.tables().enumerate() {
            match stack_maps {
                StackMaps::Llvm(stack_maps) => {
                    let is_plain = self.catalog.has_only_ordinary_calls(table);
                    for records in stack_maps.functions() {
                        let start = records.address() as usize;
                        awake.push(self.function(start, table, stack_maps, records, is_plain)?);
                    }
                }
                StackMaps::Compact(stack_maps, address) => {
                    for compact::Group { field, distance, functions, has_sites, .. } in
                        stack_maps.groups()
                    {
                        let base = (address + field).wrapping_add_signed(distance as isize);
                        let group = Group { table, stack_maps, base, functions, has_sites };
                        // Any group's first is checked now, in case the linker has misled the table.
                        let count = if has_sites { group.functions.len() } else { 1 };
                        for function in group.functions.clone().take(count) {
                            let follows = |it| group.start_of(it) < group.start_of(function);
                            if function > group.functions.start && !follows(function - 1) {
                                bail!(BadCode, "a compact table's functions are out of order");
                            }
                            awake.push(self.expand(&group, function)?);
                        }
                        if !has_sites {
                            let woken = group.functions.clone().map(|_| OnceLock::new()).collect();
                            dormant.push(Dormant { group, woken });
                        }
                    }
                }
            }
        }
        awake.sort_by_key(|function| function.code.start);
        dormant.sort_by_key(|it| it.group.first_start());
        let overlapping = awake.windows(2).find(|pair| pair[0].code.end > pair[1].code.start);
        let interleaved = dormant
            .windows(2)
            .find(|pair| pair[0].group.last_start() >= pair[1].group.first_start());
        let shared = overlapping.map(|pair| pair[1].code.start);
        if let Some(address) = shared.or(interleaved.map(|pair| pair[1].group.first_start())) {
            bail!(
                BadCode,
                "two stack maps describe {}: the linker dropped a COMDAT copy or folded identical code, \
                 so one of them is wrong; make the function internal, and link without --icf",
                self.name_of(address)
            );
        }
        Ok(Functions { awake: awake.into(), dormant: dormant.into() })
    }

    fn function(
        &self,
        start: usize,
        table: usize,
        stack_maps: Table<'static>,
        records: stackmap_parser::Function<'static>,
        is_plain: bool,
    ) -> Result<Function> {
        let (code, (index, landing_pads)) = (self.code_of_function(start)?, Default::default());
        Ok(Function {
            code,
            table,
            stack_maps,
            records,
            is_plain,
            index,
            landing_pads,
            expansion: None,
        })
    }

    fn expand(&self, group: &Group, number: usize) -> Result<Function> {
        let (mut bytes, mut entries) = (Vec::new(), Vec::new());
        let describe = |_, entry| entries.push(entry);
        group.stack_maps.expand(number..number + 1, &mut bytes, describe).map_err(malformed)?;
        if self.expanded_bytes.fetch_add(bytes.len(), Relaxed) + bytes.len() > MOST_EXPANDED_BYTES {
            bail!(BadCode, "its compact tables stand for over 1 GiB");
        }
        // SAFETY: the function keeps the vector, which is never changed, beside all that views it.
        let kept: &'static [u8] = unsafe { &*std::ptr::from_ref(bytes.as_slice()) };
        let stack_maps = Table::parse(kept, Endian::Little).map_err(malformed)?;
        let records = stack_maps.functions().next().expect("one was expanded");
        let start = group.start_of(number);
        let mut function =
            self.function(start, group.table, stack_maps, records, !group.has_sites)?;
        let entries = records.records().map(|record| record.position()).zip(entries).collect();
        function.expansion = Some(Box::new(Expansion { _bytes: bytes, entries }));
        for record in records.records().filter(|_| function.is_plain) {
            if !self.description(self.described(&function, &record)?).is_ordinary_call() {
                let name = self.name_of(start);
                return Err(error!(
                    BadCode,
                    "{name} has a site that its compact table does not list"
                ));
            }
        }
        Ok(function)
    }

    fn wake<'a>(&self, dormant: &'a Dormant, number: usize) -> Result<&'a Function> {
        let place = &dormant.woken[number - dormant.group.functions.start];
        if let Some(function) = place.get() {
            return Ok(function);
        }
        let function = self.expand(&dormant.group, number)?;
        Ok(place.get_or_init(|| function.into()))
    }

    /// The function that holds an address, if it has records.
    pub(super) fn function_at(&self, address: usize) -> Result<Option<&Function>> {
        let Functions { awake, dormant } = &self.functions;
        let holds = |function: &&Function| function.code.contains(&address);
        let before = awake.partition_point(|function| function.code.start <= address);
        if let Some(function) = awake[..before].last().filter(holds) {
            return Ok(Some(function));
        }
        let before = dormant.partition_point(|it| it.group.first_start() <= address);
        let nearest = dormant[..before].last().and_then(|dormant| {
            let Group { stack_maps, base, functions, .. } = &dormant.group;
            let offset = address.wrapping_sub(*base).try_into().ok()?;
            Some(self.wake(dormant, stack_maps.function_at(functions.clone(), offset)?))
        });
        Ok(nearest.transpose()?.filter(holds))
    }

    pub(super) fn all_functions(&self) -> impl Iterator<Item = Result<&Function>> {
        let others = self.functions.dormant.iter().flat_map(|dormant| {
            dormant.group.functions.clone().skip(1).map(|number| self.wake(dormant, number))
        });
        self.functions.awake.iter().map(Ok).chain(others)
    }

    /// The addresses of the function that a stack map says begins at `start`.
    fn code_of_function(&self, start: usize) -> Result<Range<usize>> {
        let name = self.name_of(start);
        if self.image.code_at(start..start.saturating_add(1)).is_none() {
            bail!(
                BadCode,
                "a stack map is for {name}, which is outside this module: another definition \
                 took the function's place; link with -Bsymbolic, or make it internal"
            );
        }
        let len = match self.extent_at(start).filter(|extent| extent.code.start == start) {
            Some(extent) => {
                let cfi = Cfi::new(self.image.eh_frame);
                cfi.refuse_scalable(extent.entry).map_err(|error| error.about(&name))?;
                Some(extent.code.len())
            }
            None => {
                let symbol = self.symbol_at(start).filter(|symbol| symbol.address == start);
                symbol.map(|symbol| symbol.size)
            }
        };
        match len.map(|len| start..start.saturating_add(len)) {
            Some(code) if self.image.code_at(code.clone()).is_some() => Ok(code),
            _ => bail!(
                BadCode,
                "the end of {name} is unknown; compile it with the `uwtable` attribute"
            ),
        }
    }
}
