//! Linked Mach-O files, whose pointers are links of a chain and not addresses.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use object::read::macho::{DyldChainedFixups, Fixup, MachOFile64};
use object::{Endianness, Object, ObjectSegment};

use super::Unresolved;
use super::error::{Result, container};
use super::image::{Image, Place, RELOCATION_COST};

type Resolution = core::result::Result<Place, Unresolved>;

/// Visits each fixup in a known section with its field, its target and the symbol that it binds.
pub(super) fn for_each<'a>(
    image: &Image<'a>,
    mut visit: impl FnMut(Place, Resolution, Option<&'a [u8]>),
) -> Result<()> {
    let object::File::MachO64(file) = &image.file else { return Ok(()) };
    let Some(fixups) = find(file).map_err(container)? else { return Ok(()) };
    let imports = resolve_imports(image, &fixups, file.endian())?;
    let segments: Vec<_> = file.segments().collect();
    let text = segments.iter().find(|segment| segment.name() == Ok(Some("__TEXT")));
    let base = text.map_or(0, ObjectSegment::address);

    for chains in fixups.segments(file.endian()).map_err(container)? {
        let chains = chains.map_err(container)?;
        let Some(segment) = segments.get(chains.index() as usize) else { continue };
        image.budget.spend(chains.header().page_count.get(file.endian()).into())?;
        for fixup in chains.fixups(file.endian(), base, segment.data().map_err(container)?) {
            let (offset, fixup) = fixup.map_err(container)?;
            image.budget.spend(RELOCATION_COST)?;
            let Some(field) = image.place_at(segment.address().wrapping_add(offset)) else {
                continue;
            };
            match fixup {
                Fixup::Rebase(rebase) => {
                    let place = image.place_at(base.wrapping_add(rebase.target_offset));
                    visit(field, place.ok_or(Unresolved::NotInCode), None);
                }
                Fixup::Bind(bind) if bind.addend == 0 => match imports.get(bind.ordinal as usize) {
                    Some(&(name, place)) => visit(field, place, Some(name)),
                    None => visit(field, Err(Unresolved::UndefinedSymbol), None),
                },
                _ => visit(field, Err(Unresolved::UnknownRelocation), None),
            }
        }
    }
    Ok(())
}

fn find<'a>(file: &MachOFile64<'a>) -> object::Result<Option<DyldChainedFixups<'a, Endianness>>> {
    let mut commands = file.macho_load_commands()?;
    while let Some(command) = commands.next()? {
        if let Some(fixups) = command.dyld_chained_fixups()? {
            return fixups.chained_fixups(file.endian(), file.data()).map(Some);
        }
    }
    Ok(None)
}

/// A weak function is bound by name, although the file itself defines it.
fn resolve_imports<'a>(
    image: &Image<'a>,
    fixups: &DyldChainedFixups<'a, Endianness>,
    endian: Endianness,
) -> Result<Vec<(&'a [u8], Resolution)>> {
    let mut defined = BTreeMap::new();
    for symbol in image.file.symbols() {
        if let Some(place) = image.place_of(&symbol) {
            // External symbols come last, and so replace local ones of the same name.
            defined.insert(image.name_of(&symbol)?, place);
        }
    }
    let resolved = fixups.imports(endian).map_err(container)?.map(|import| {
        let import = import.map_err(container)?;
        image.budget.spend(import.name.len())?;
        let place = match defined.get(import.name) {
            Some(_) if import.addend != 0 => Err(Unresolved::UnknownRelocation),
            Some(&place) => Ok(place),
            None => Err(Unresolved::UndefinedSymbol),
        };
        Ok((import.name, place))
    });
    resolved.collect()
}
