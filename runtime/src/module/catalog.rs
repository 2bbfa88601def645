//! Pairs each stack-map table with the descriptions of its IDs.

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::{self, SiteTable};
use stackmap_parser::{Endian, Table, compact};

use super::SiteDescription;
use crate::error::{Error, Result, bail, error};
use crate::image::{Image, mapped_bytes};

pub(crate) type Describe<'a> = dyn Fn(u64) -> Option<SiteDescription> + 'a;

#[derive(Default)]
pub(super) struct Catalog {
    pub(super) descriptions: Vec<SiteDescription>,
    pub(super) poll_words: Vec<usize>,
    pub(super) stack_limits: Vec<usize>,
    tables: Vec<Described>,
}

#[derive(Clone, Copy)]
pub(super) enum StackMaps {
    Llvm(Table<'static>),
    /// With its address.
    Compact(compact::Table<'static>, usize),
}

struct Described {
    table: StackMaps,
    /// Ascending. Two arrays, because a program may have an ID for every call.
    ids: Box<[u64]>,
    descriptions: Box<[u32]>,
    is_ours: bool,
    has_only_ordinary_calls: bool,
}

type Interned = FxHashMap<SiteDescription, u32>;

pub(super) fn malformed(error: stackmap_parser::Error) -> Error {
    error!(BadCode, "its stack maps or site table cannot be read: {error}")
}

impl Catalog {
    pub(super) fn new(image: &Image, describe: &Describe<'_>) -> Result<Self> {
        let (mut catalog, mut interned) = (Self::default(), Interned::default());
        let mut lengths = FxHashMap::default();
        for notes in &image.notes {
            for note in sites::notes(notes, Endian::NATIVE) {
                let (offset, sites) = note.map_err(malformed)?;
                let base = notes.as_ptr().addr() + offset;
                let Some(distance) = sites.stack_maps() else { continue };
                let address = base.wrapping_add_signed(distance as isize);
                let bytes = bytes_at(image, address, 1)?;
                let parsed = match sites.is_compact() {
                    true => compact::Table::parse(bytes)
                        .map(|it| (StackMaps::Compact(it, address), it.len())),
                    false => Table::parse(bytes, Endian::NATIVE)
                        .map(|it| (StackMaps::Llvm(it), it.len())),
                };
                let (table, len) = parsed.map_err(malformed)?;
                if lengths.insert(address, len).is_some() {
                    bail!(BadCode, "two site tables describe one stack-map table");
                }
                catalog.add_ours(image, table, sites, base, &mut interned)?;
            }
        }
        let mut rest = image.stack_maps;
        // A linker may pad between tables, and none starts with a zero.
        while let Some(start) = rest.iter().position(|&byte| byte != 0) {
            rest = &rest[start..];
            let len = match lengths.get(&rest.as_ptr().addr()) {
                Some(&len) => len.min(rest.len()),
                None => {
                    let table = Table::parse(rest, Endian::NATIVE).map_err(malformed)?;
                    let ids: FxHashSet<u64> = table.records().map(|record| record.id()).collect();
                    let mut ids = Vec::from_iter(ids);
                    ids.sort_unstable();
                    let described = ids.into_iter().filter_map(|id| {
                        Some((id, describe(id).or_else(|| SiteDescription::of_default_id(id))?))
                    });
                    catalog.add(StackMaps::Llvm(table), false, described.map(Ok), &mut interned)?;
                    table.len()
                }
            };
            rest = &rest[len..];
        }
        Ok(catalog)
    }

    fn add_ours(
        &mut self,
        image: &Image,
        table: StackMaps,
        sites: SiteTable<'_>,
        base: usize,
        interned: &mut Interned,
    ) -> Result<()> {
        let resolve = |distance: i64| base.wrapping_add_signed(distance as isize);
        // Our loader has redirected the pointer to a word that the runtime already knows.
        if let Some(word) = sites.poll_word().map(resolve).filter(|_| image.is_foreign()) {
            if !word.is_multiple_of(4) || image.room_at(word) < 4 {
                bail!(BadCode, "the site table's poll word is outside the module");
            }
            self.poll_words.push(word);
        }
        if let Some(words) = sites.stack_limit().map(resolve) {
            if !words.is_multiple_of(8)
                || image.room_at(words) < 16
                || image.code_at(words..words + 1).is_some()
            {
                bail!(BadCode, "the site table's stack limit is outside the module's data");
            }
            self.stack_limits.push(words);
        }
        let described = sites.entries().map(|entry| {
            let target = entry.target().map(|index| {
                let slot = sites.targets().map_or(0, resolve).wrapping_add(8 * index as usize);
                Ok(usize::from_ne_bytes(
                    *bytes_at(image, slot, 8)?.first_chunk().expect("it has 8 bytes"),
                ))
            });
            let mut description = SiteDescription::of_entry(&entry, target.transpose()?);
            if sites.is_compact() {
                description.renamed_from = Some(entry.id()).filter(|&id| id != u64::MAX);
            }
            Ok((entry.record_id(), description))
        });
        self.add(table, true, described, interned)
    }

    fn add(
        &mut self,
        table: StackMaps,
        is_ours: bool,
        described: impl Iterator<Item = Result<(u64, SiteDescription)>>,
        interned: &mut Interned,
    ) -> Result<()> {
        let mut ids = Vec::new();
        let mut descriptions = Vec::new();
        let mut has_only_ordinary_calls = true;
        for entry in described {
            let (id, description) = entry?;
            has_only_ordinary_calls &= description.is_ordinary_call();
            ids.push(id);
            let number = interned.entry(description).or_insert_with_key(|description| {
                self.descriptions.push(description.clone());
                self.descriptions.len() as u32 - 1
            });
            descriptions.push(*number);
        }
        self.tables.push(Described {
            table,
            ids: ids.into(),
            descriptions: descriptions.into(),
            is_ours,
            has_only_ordinary_calls,
        });
        Ok(())
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = StackMaps> {
        self.tables.iter().map(|described| described.table)
    }

    /// Whether a site table, rather than the VM, described it.
    pub(super) fn is_ours(&self, table: usize) -> bool {
        self.tables[table].is_ours
    }

    pub(super) fn has_only_ordinary_calls(&self, table: usize) -> bool {
        self.tables[table].has_only_ordinary_calls
    }

    pub(super) fn find(&self, table: usize, id: u64) -> Option<u32> {
        let described = &self.tables[table];
        Some(described.descriptions[described.ids.binary_search(&id).ok()?])
    }
}

/// All that can be read from `address` on, which must be at least `least` bytes.
fn bytes_at(image: &Image, address: usize, least: usize) -> Result<&'static [u8]> {
    let room = image.room_at(address);
    if room < least {
        bail!(BadCode, "the site table points at {address:#x}, which is outside the module");
    }
    // SAFETY: the image says that the range is readable, and the catalog does not outlive the image.
    // Only the table or pointer at its start, which nothing writes, is read.
    Ok(unsafe { mapped_bytes(address..address + room) })
}
