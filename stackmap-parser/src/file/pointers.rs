//! What the pointers in a file will point at once it is linked and loaded.

use alloc::collections::BTreeMap;

use object::{
    Architecture, Object, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationFlags,
    RelocationKind, RelocationTarget, SymbolKind, elf,
};

use super::Unresolved;
use super::chained_fixups;
use super::error::{Result, container};
use super::image::{Content, Image, Place, RELOCATION_COST};

#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) place: core::result::Result<Place, Unresolved>,
    /// The symbol that the relocation names, if it points at that symbol's first byte.
    pub(super) symbol: Option<&'a [u8]>,
}

impl Target<'_> {
    fn at(place: Option<Place>) -> Self {
        Self { place: place.ok_or(Unresolved::NotInCode), symbol: None }
    }
}

/// The relocated fields of the stack maps, the site notes and the function descriptors.
pub(super) struct Pointers<'a>(BTreeMap<Place, Target<'a>>);

impl<'a> Pointers<'a> {
    pub(super) fn read(image: &Image<'a>) -> Result<Self> {
        let mut pointers = Self(BTreeMap::new());
        if image.is_linked() {
            pointers.add_dynamic_relocations(image)?;
            chained_fixups::for_each(image, |field, place, symbol| {
                pointers.0.insert(field, Target { place, symbol });
            })?;
        } else {
            pointers.add_static_relocations(image)?;
        }
        Ok(pointers)
    }

    fn add_static_relocations(&mut self, image: &Image<'a>) -> Result<()> {
        for section in image.sections.values().filter(|section| section.content != Content::Code) {
            // These hold distances, and the other sections hold addresses.
            let expected = match section.content {
                Content::SiteNotes | Content::CompactStackMaps => (RelocationKind::Relative, 32),
                _ => (RelocationKind::Absolute, 64),
            };
            image.for_each_relocation(section, |offset, relocation| {
                let field = section.place(offset);
                let is_known = (relocation.kind(), relocation.size()) == expected;
                self.add(image, field, &relocation, is_known)
            })?;
        }
        Ok(())
    }

    fn add_dynamic_relocations(&mut self, image: &Image<'a>) -> Result<()> {
        for (address, relocation) in image.file.dynamic_relocations().into_iter().flatten() {
            image.budget.spend(RELOCATION_COST)?;
            if let Some(field) = image.place_at(address) {
                let is_known = is_base_relative(image.file.architecture(), &relocation)
                    || (relocation.kind(), relocation.size()) == (RelocationKind::Absolute, 64);
                self.add(image, field, &relocation, is_known)?;
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        image: &Image<'a>,
        field: Place,
        relocation: &Relocation,
        is_known: bool,
    ) -> Result<()> {
        let mut target = resolve(image, field, relocation)?;
        if !is_known || relocation.subtractor().is_some() {
            target.place = Err(Unresolved::UnknownRelocation);
        }
        self.0.insert(field, target);
        Ok(())
    }

    pub(super) fn is_relocated(&self, field: Place) -> bool {
        self.0.contains_key(&field)
    }

    /// For a field that holds a distance from itself.
    pub(super) fn follow_distance(
        &self,
        image: &Image<'a>,
        field: Place,
        distance: i64,
    ) -> Target<'a> {
        self.0.get(&field).copied().unwrap_or_else(|| {
            let start = image.section_at(field).map_or(0, |section| section.address);
            let address = start.wrapping_add(field.offset).wrapping_add_signed(distance);
            Target::at(image.place_at(address).filter(|_| image.is_linked()))
        })
    }

    /// Where the pointer at `field` leads.
    pub(super) fn follow(&self, image: &Image<'a>, field: Place) -> Target<'a> {
        self.0.get(&field).copied().unwrap_or_else(|| {
            // Fixed-address files, RELR, PE and Mach-O rebase opcodes keep the address in place.
            let address = image.stored_word(field).filter(|_| image.is_linked());
            Target::at(address.and_then(|address| image.place_at(address)))
        })
    }
}

fn resolve<'a>(image: &Image<'a>, field: Place, relocation: &Relocation) -> Result<Target<'a>> {
    let in_place = image.stored_word(field).filter(|_| relocation.has_implicit_addend());
    let addend = in_place.unwrap_or(0).wrapping_add_signed(relocation.addend());
    let index = match relocation.target() {
        RelocationTarget::Symbol(index) => index,
        RelocationTarget::Section(index) => return Ok(Target::at(image.place_in(index, addend))),
        _ => return Ok(Target::at(image.place_at(addend).filter(|_| image.is_linked()))),
    };
    let symbol = match image.file.dynamic_symbol_table().filter(|_| image.is_linked()) {
        Some(table) => table.symbol_by_index(index),
        None => image.file.symbol_by_index(index),
    }
    .map_err(container)?;

    let name = image.name_of(&symbol)?;
    let names_target = addend == 0 && !name.is_empty() && symbol.kind() != SymbolKind::Section;
    let place = match image.place_of(&symbol) {
        Some(place) => Ok(Place { offset: place.offset.wrapping_add(addend), ..place }),
        None if symbol.is_undefined() => Err(Unresolved::UndefinedSymbol),
        None => Err(Unresolved::NotInCode),
    };
    Ok(Target { place, symbol: names_target.then_some(name) })
}

/// Whether the loader adds the load address to the addend.
fn is_base_relative(architecture: Architecture, relocation: &Relocation) -> bool {
    let r_type = match architecture {
        Architecture::X86_64 => elf::R_X86_64_RELATIVE,
        Architecture::X86_64_X32 => elf::R_X86_64_RELATIVE64,
        Architecture::Aarch64 => elf::R_AARCH64_RELATIVE,
        Architecture::PowerPc64 => elf::R_PPC64_RELATIVE,
        Architecture::S390x => elf::R_390_RELATIVE,
        Architecture::Riscv64 => elf::R_RISCV_RELATIVE,
        _ => return false,
    };
    relocation.flags() == RelocationFlags::Elf { r_type }
}
