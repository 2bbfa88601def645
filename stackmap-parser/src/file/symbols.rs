//! A file's function symbols, by place.

use alloc::collections::BTreeMap;

use object::{Object, ObjectSymbol, SymbolKind};

use super::error::{Result, container};
use super::image::{Image, Place};

#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    pub(super) name: &'a [u8],
    /// Zero where the format does not record it.
    pub(super) size: u64,
    is_global: bool,
}

pub(super) fn read<'a>(image: &Image<'a>) -> Result<BTreeMap<Place, Symbol<'a>>> {
    let mut symbols = BTreeMap::new();
    // Of several names for one function, the first global one wins.
    let mut add = |place, new: Symbol<'a>| {
        let known = symbols.entry(place).or_insert(new);
        if new.is_global && !known.is_global {
            *known = new;
        }
    };
    for symbol in image.file.symbols().chain(image.file.dynamic_symbols()) {
        let Some(place) = image.place_of(&symbol) else { continue };
        let name = image.name_of(&symbol)?;
        if symbol.kind() == SymbolKind::Text && !name.is_empty() {
            add(place, Symbol { name, size: symbol.size(), is_global: symbol.is_global() });
        }
    }

    // A PE file seldom has a symbol table, but it names what it exports.
    if let object::File::Pe64(file) = &image.file
        && let Some(exports) = file.export_table().map_err(container)?
    {
        for (name_pointer, index) in exports.name_iter() {
            let name = exports.name_from_pointer(name_pointer).map_err(container)?;
            image.budget.spend(name.len())?;
            let distance = exports.address_by_index(index).map_err(container)?;
            let address = file.relative_address_base().wrapping_add(distance.into());
            if let Some(place) = image.place_at(address) {
                add(place, Symbol { name, size: 0, is_global: true });
            }
        }
    }
    Ok(symbols)
}
