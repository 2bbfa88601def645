//! From a table's address field to the function's name and code.

use alloc::collections::{BTreeMap, BTreeSet};
use core::fmt;
use core::ops::Bound;

use super::error::Result;
use super::image::{Content, Image, Place};
use super::pointers::{Pointers, Target};
use super::symbols::{self, Symbol};

/// Why a function has no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unresolved {
    /// Its symbol is defined in another file.
    UndefinedSymbol,
    /// Its address field has a relocation that does not give a 64-bit address.
    UnknownRelocation,
    /// Its address field points at no code, as when a linker has discarded the function.
    NotInCode,
}

impl fmt::Display for Unresolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UndefinedSymbol => "its symbol is defined in another file",
            Self::UnknownRelocation => "its relocation does not give a 64-bit address",
            Self::NotInCode => "its address field points at no code",
        })
    }
}

impl core::error::Error for Unresolved {}

/// What a file says about one function of a table.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a> {
    name: Option<&'a [u8]>,
    body: core::result::Result<Body<'a>, Unresolved>,
    is_interposable: bool,
}

#[derive(Clone, Copy, Debug)]
struct Body<'a> {
    address: u64,
    file_offset: u64,
    section: &'a [u8],
    code: &'a [u8],
}

impl<'a> Definition<'a> {
    /// The symbol as the file spells it. Private and stripped functions have none.
    pub fn name(&self) -> Option<&'a [u8]> {
        self.name
    }

    /// The address of the first instruction, as `nm` counts: in a position-independent file it
    /// leaves out the load address, and in an ELF or COFF object it is an offset in the
    /// [section](Self::section).
    ///
    /// # Errors
    ///
    /// If the file does not determine it.
    pub fn address(&self) -> core::result::Result<u64, Unresolved> {
        self.body.map(|body| body.address)
    }

    /// Where the first instruction is in the file. Unlike an address, it is unique in an object.
    pub fn file_offset(&self) -> Option<u64> {
        self.body.ok().map(|body| body.file_offset)
    }

    /// The name of the section that holds the code.
    pub fn section(&self) -> Option<&'a [u8]> {
        self.body.ok().map(|body| body.section)
    }

    /// The machine code, without relocations applied. Where no symbol gives its size, it runs on to
    /// the next known function or the end of the section.
    pub fn code(&self) -> Option<&'a [u8]> {
        self.body.ok().map(|body| body.code)
    }

    /// Whether the dynamic loader looks the function up by name, and so may point the table at
    /// another file's function.
    pub fn is_interposable(&self) -> bool {
        self.is_interposable
    }
}

pub(super) struct Resolver<'a, 'file> {
    image: &'file Image<'a>,
    pointers: &'file Pointers<'a>,
    symbols: BTreeMap<Place, Symbol<'a>>,
    /// Where functions are known to start. In a stripped file only the tables say.
    starts: BTreeSet<Place>,
}

impl<'a, 'file> Resolver<'a, 'file> {
    pub(super) fn new(
        image: &'file Image<'a>,
        pointers: &'file Pointers<'a>,
        targets: impl Iterator<Item = Target<'a>>,
    ) -> Result<Self> {
        let symbols = symbols::read(image)?;
        let targets = targets.filter_map(|target| target.place.ok());
        let starts = targets.chain(symbols.keys().copied()).collect();
        Ok(Self { image, pointers, symbols, starts })
    }

    pub(super) fn definition(&self, target: Target<'a>) -> Result<Definition<'a>> {
        let symbol = target.place.ok().and_then(|place| self.symbols.get(&place));
        let name = target.symbol.or(symbol.map(|symbol| symbol.name));
        let body =
            target.place.and_then(|place| self.through_descriptor(place)).and_then(|place| {
                self.body(place, symbol.map_or(0, |symbol| symbol.size))
                    .ok_or(Unresolved::NotInCode)
            });
        // Whoever lists the functions reads these names once for each.
        let section_name = body.map_or(0, |body| body.section.len());
        self.image.budget.spend(name.map_or(0, <[u8]>::len) + section_name)?;
        let is_interposable = self.image.is_linked() && target.symbol.is_some();
        Ok(Definition { name, body, is_interposable })
    }

    fn through_descriptor(&self, place: Place) -> core::result::Result<Place, Unresolved> {
        match self.image.section_at(place).map(|section| section.content) {
            Some(Content::Descriptors) => self.pointers.follow(self.image, place).place,
            _ => Ok(place),
        }
    }

    fn body(&self, place: Place, symbol_size: u64) -> Option<Body<'a>> {
        let section =
            self.image.section_at(place).filter(|found| found.content == Content::Code)?;
        let rest = section.bytes.get(usize::try_from(place.offset).ok()?..)?;
        let size = if symbol_size != 0 { symbol_size } else { self.distance_to_next(place) };
        Some(Body {
            address: section.address.wrapping_add(place.offset),
            file_offset: section.file_offset + place.offset,
            section: section.name,
            code: &rest[..size.min(rest.len() as u64) as usize],
        })
    }

    fn distance_to_next(&self, place: Place) -> u64 {
        match self.starts.range((Bound::Excluded(place), Bound::Unbounded)).next() {
            Some(next) if next.section == place.section => next.offset - place.offset,
            _ => u64::MAX,
        }
    }
}
