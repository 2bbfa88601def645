//! The object that is being made: its sections and symbols, and the tables that describe its code.

mod exception_table;
mod file;
mod stack_maps;
mod symbols;
mod unwind;

pub(super) use exception_table::Catch;
pub(super) use stack_maps::Recorded;
pub(super) use symbols::{Binding, Definition, Symbol, Symbols};
pub(super) use unwind::Unwinding;

use object::elf::{self, RelocationType};
use stackmap_parser::sites::POLL_WORD;

use super::lir::SymbolId;
use crate::Target;
use crate::contract::{STACK_MAPS, private};
use crate::error::Result;
use crate::table::{Note, Numbering};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Text,
    Constants,
    /// Constants that hold addresses.
    Addresses,
    Variables,
    Zeros,
    StackMaps,
    Note,
    Unwind,
    Exceptions,
}

impl Section {
    const ALL: [Self; 9] = {
        use Section::*;
        [Text, Constants, Addresses, Variables, Zeros, StackMaps, Note, Unwind, Exceptions]
    };
}

/// What a relocation's addend is added to.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Symbol(SymbolId),
    /// This module's own, whichever definition of a symbol the linker chooses.
    Section(Section),
}

/// The relocations that data can have, on either architecture.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Address,
    /// From the field itself.
    Distance32,
    Distance64,
}

impl Field {
    pub(super) fn kind(self, target: Target) -> RelocationType {
        match (target, self) {
            (Target::X86_64, Self::Address) => elf::R_X86_64_64,
            (Target::X86_64, Self::Distance32) => elf::R_X86_64_PC32,
            (Target::X86_64, Self::Distance64) => elf::R_X86_64_PC64,
            (Target::Aarch64, Self::Address) => elf::R_AARCH64_ABS64,
            (Target::Aarch64, Self::Distance32) => elf::R_AARCH64_PREL32,
            (Target::Aarch64, Self::Distance64) => elf::R_AARCH64_PREL64,
        }
    }
}

pub(super) struct Relocation {
    pub(super) offset: usize,
    pub(super) kind: RelocationType,
    pub(super) anchor: Anchor,
    pub(super) addend: i64,
}

/// A section, or a piece that is to go in one.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    pub(super) relocations: Vec<Relocation>,
}

impl Contents {
    /// Adds a field for the linker to fill in.
    pub(super) fn push_field(&mut self, target: Target, field: Field, anchor: Anchor, addend: i64) {
        let offset = self.bytes.len();
        self.relocations.push(Relocation { offset, kind: field.kind(target), anchor, addend });
        self.bytes.resize(offset + if matches!(field, Field::Distance32) { 4 } else { 8 }, 0);
    }
}

pub(super) struct Object {
    pub(super) target: Target,
    pub(super) symbols: Symbols,
    pub(super) stack_maps: stack_maps::StackMaps,
    unwind: gimli::write::FrameTable,
    sections: [Contents; Section::ALL.len()],
    alignments: [u32; Section::ALL.len()],
    zero_bytes: usize,
}

impl Object {
    pub(super) fn new(target: Target) -> Self {
        Self {
            target,
            symbols: Symbols::default(),
            stack_maps: Default::default(),
            unwind: Default::default(),
            sections: Default::default(),
            alignments: Default::default(),
            zero_bytes: 0,
        }
    }

    /// Gives the offset at which the piece now is.
    pub(super) fn append(&mut self, section: Section, piece: Contents, alignment: u32) -> usize {
        self.alignments[section as usize] = self.alignments[section as usize].max(alignment);
        let contents = &mut self.sections[section as usize];
        if contents.bytes.is_empty() {
            *contents = piece;
            return 0;
        }
        let start = contents.bytes.len().next_multiple_of(alignment as usize);
        contents.bytes.resize(start, 0);
        contents.bytes.extend(piece.bytes);
        let moved = |it: Relocation| Relocation { offset: start + it.offset, ..it };
        contents.relocations.extend(piece.relocations.into_iter().map(moved));
        start
    }

    /// Adds a piece, and makes a symbol stand for it.
    pub(super) fn define(
        &mut self,
        symbol: SymbolId,
        section: Section,
        piece: Contents,
        alignment: u32,
    ) -> Result<()> {
        let size = piece.bytes.len();
        let offset = self.append(section, piece, alignment);
        self.symbols.define(symbol, Definition::In { section, offset, size })
    }

    pub(super) fn define_zeros(
        &mut self,
        symbol: SymbolId,
        size: usize,
        alignment: u32,
    ) -> Result<()> {
        let section = Section::Zeros;
        self.alignments[section as usize] = self.alignments[section as usize].max(alignment);
        let offset = self.zero_bytes.next_multiple_of(alignment as usize);
        self.zero_bytes = offset + size;
        self.symbols.define(symbol, Definition::In { section, offset, size })
    }

    /// Adds a word that holds a symbol's address, and gives its offset in [`Section::Addresses`].
    fn address_word(&mut self, symbol: SymbolId) -> i64 {
        let mut word = Contents::default();
        word.push_field(self.target, Field::Address, Anchor::Symbol(symbol), 0);
        self.append(Section::Addresses, word, 8) as i64
    }

    /// Weak, so that linked modules share one; hidden, so that a poll is one pc-relative load.
    pub(super) fn poll_word(&mut self) -> Result<SymbolId> {
        let word = self.symbols.named(POLL_WORD.as_bytes());
        if self.symbols[word].definition.is_none() {
            let name = POLL_WORD.into();
            let visibility = elf::STV_HIDDEN;
            self.symbols[word] =
                Symbol { binding: Binding::Weak, visibility, ..Symbol::local(name) };
            self.define_zeros(word, 4, 4)?;
        }
        Ok(word)
    }

    /// The two words by which stack checks find their limit. Until the runtime fills them in, every
    /// check asks it.
    pub(super) fn stack_limit(&mut self) -> Result<SymbolId> {
        if let Some(words) = self.symbols.find(private::STACK_LIMIT.as_bytes()) {
            return Ok(words);
        }
        let bytes = [[0; 8], [0xff; 8]].concat();
        self.define_own(
            private::STACK_LIMIT,
            Section::Variables,
            Contents { bytes, ..Contents::default() },
        )
    }

    /// Adds one of the compiler's own arrays.
    pub(super) fn define_own(
        &mut self,
        name: &str,
        section: Section,
        piece: Contents,
    ) -> Result<SymbolId> {
        let symbol = self.symbols.named(name.as_bytes());
        self.symbols[symbol] = Symbol::local(name.into());
        self.define(symbol, section, piece, 8)?;
        Ok(symbol)
    }

    fn add_site_tables(&mut self) -> Result<()> {
        let mut stack_maps = std::mem::take(&mut self.stack_maps);
        let entries = std::mem::take(&mut stack_maps.entries);
        let numbering = Numbering::of(entries.iter());
        if !entries.is_empty() {
            let table = stack_maps.finish(&numbering.record_ids, self.target);
            self.define_own(STACK_MAPS, Section::StackMaps, table)?;
        }
        if self.symbols.find(POLL_WORD.as_bytes()).is_some() {
            self.poll_word()?;
        }
        let Note { head, distance_count, entries } = Note::of(&numbering.entries);
        let mut note = Contents { bytes: head, ..Contents::default() };
        for name in
            &[STACK_MAPS, private::TARGETS, POLL_WORD, private::STACK_LIMIT][..distance_count]
        {
            match self
                .symbols
                .find(name.as_bytes())
                .filter(|&it| self.symbols[it].definition.is_some())
            {
                Some(symbol) => {
                    note.push_field(self.target, Field::Distance32, Anchor::Symbol(symbol), 0)
                }
                None => note.bytes.extend([0; 4]),
            }
        }
        note.bytes.extend(entries);
        self.append(Section::Note, note, Note::ALIGNMENT as u32);
        Ok(())
    }

    pub(super) fn write(mut self) -> Result<Vec<u8>> {
        self.add_site_tables()?;
        self.add_unwind_table()?;
        Ok(self.write_file())
    }
}
