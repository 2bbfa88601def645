//! Compact tables in a file, which are shown as the tables that they stand for.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::error::Result;
use super::image::{Content, Image, Place, Section};
use super::pointers::{Pointers, Target};
use crate::compact::{MOST_EXPANDED_BYTES, SECTION_NAME, Table};
use crate::error::Cause;
use crate::sites::SiteTable;

const ALIGNMENT: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Expanded {
    pub(super) place: Place,
    pub(super) stored_size: usize,
    pub(super) stack_maps: Vec<u8>,
    pub(super) site_table: Vec<u8>,
}

pub(super) struct Found<'a, 'file> {
    section: &'file Section<'a>,
    start: usize,
    table: Table<'a>,
}

pub(super) fn find<'a, 'file>(image: &'file Image<'a>) -> Result<Vec<Found<'a, 'file>>> {
    let mut found = Vec::new();
    for section in image.sections.values().filter(|it| it.content == Content::CompactStackMaps) {
        let mut start = 0;
        while start < section.bytes.len() {
            let table = Table::parse(&section.bytes[start..]);
            let table = table.map_err(|error| section.error(SECTION_NAME, error.shifted(start)))?;
            found.push(Found { section, start, table });
            start = (start + table.len()).next_multiple_of(ALIGNMENT);
        }
    }
    Ok(found)
}

impl<'a> Found<'a, '_> {
    pub(super) fn place(&self) -> Place {
        self.section.place(self.start as u64)
    }

    /// Where each function is.
    pub(super) fn targets(&self, image: &Image<'a>, pointers: &Pointers<'a>) -> Vec<Target<'a>> {
        let mut targets = Vec::new();
        for group in self.table.groups() {
            let field = self.section.place((self.start + group.field) as u64);
            let base = pointers.follow_distance(image, field, group.distance.into()).place;
            targets.extend(group.functions.filter_map(|it| self.table.offset_of(it)).map(
                |offset| {
                    let add = |base: Place| Place {
                        offset: base.offset.wrapping_add(offset.into()),
                        ..base
                    };
                    Target { place: base.map(add), symbol: None }
                },
            ));
        }
        targets
    }

    /// `total` is the size of those that have been expanded so far.
    pub(super) fn expand(
        &self,
        sites: Option<SiteTable<'_>>,
        total: &mut usize,
    ) -> Result<Expanded> {
        let fault =
            |error: crate::Error| self.section.error(SECTION_NAME, error.shifted(self.start));
        let malformed = |text| fault(Cause::Malformed(text).at(0));
        let sites = sites.filter(SiteTable::is_compact);
        let sites = sites.ok_or_else(|| malformed("a compact table has no site table"))?;
        let (shared, mut entries) = (Vec::from_iter(sites.entries()), BTreeMap::new());
        let (mut stack_maps, mut is_described) = (Vec::new(), true);
        let describe = |id, index: u32| match shared.get(index as usize) {
            Some(&entry) => {
                let earlier = entries.insert(id, entry);
                is_described &= earlier.is_none_or(|it| it.record_id() == entry.record_id());
            }
            None => is_described = false,
        };
        self.table
            .expand(0..self.table.function_count(), &mut stack_maps, describe)
            .map_err(fault)?;
        *total += stack_maps.len();
        *total += entries.values().map(|entry| entry.bytes_after_ids().len()).sum::<usize>();
        if !is_described {
            return Err(malformed("a record has no entry in the site table, or an ID has two"));
        } else if *total > MOST_EXPANDED_BYTES {
            return Err(malformed("the tables expand to over 1 GiB"));
        }
        let (place, stored_size) = (self.place(), self.table.len());
        Ok(Expanded { place, stored_size, stack_maps, site_table: sites.expanded(&entries) })
    }
}
