//! Pairing each site table with the stack-map table that it points at.

use alloc::collections::BTreeMap;

use super::error::Result;
use super::image::{Content, Image, Place};
use super::pointers::Pointers;
use crate::error::Cause;
use crate::sites::table::STACK_MAPS_FIELD;
use crate::sites::{self, SiteTable};

/// The file's site tables, by the place of their stack-map table.
pub(super) fn read<'a>(
    image: &Image<'a>,
    pointers: &Pointers<'a>,
    is_table: impl Fn(Place) -> bool,
) -> Result<BTreeMap<Place, SiteTable<'a>>> {
    let mut site_tables = BTreeMap::new();
    for section in image.sections.values().filter(|found| found.content == Content::SiteNotes) {
        let in_section = |error| section.error(sites::SECTION_NAME, error);
        for note in sites::notes(section.bytes, image.endian) {
            let (start, site_table) = note.map_err(in_section)?;
            let field = section.place((start + STACK_MAPS_FIELD) as u64);
            let place = if pointers.is_relocated(field) {
                pointers.follow(image, field).place.ok()
            } else if let Some(distance) = site_table.stack_maps() {
                let descriptor = section.address.wrapping_add(start as u64);
                image.place_at(descriptor.wrapping_add_signed(distance))
            } else {
                continue;
            };
            let Some(place) = place.filter(|&place| is_table(place)) else {
                let fault = Cause::Malformed(
                    "a site table points at stack maps that are gone; do not remove or move that section after linking",
                );
                return Err(in_section(fault.at(start + STACK_MAPS_FIELD)));
            };
            site_tables.insert(place, site_table);
        }
    }
    Ok(site_tables)
}
