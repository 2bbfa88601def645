//! The object's symbols.

use std::ops::{Index, IndexMut};

use object::elf::{self, SymbolVisibility};
use rustc_hash::FxHashMap;

use super::Section;
use crate::error::Result;
use crate::quick::decline;
use crate::quick::lir::SymbolId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::quick) enum Binding {
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy)]
pub(in crate::quick) enum Definition {
    In { section: Section, offset: usize, size: usize },
    Common { size: usize, alignment: u32 },
}

pub(in crate::quick) struct Symbol {
    pub(in crate::quick) name: Vec<u8>,
    pub(in crate::quick) binding: Binding,
    pub(in crate::quick) visibility: SymbolVisibility,
    /// It is sure to be in the same library as the code, which so needs no table to reach it.
    pub(in crate::quick) is_near: bool,
    pub(in crate::quick) definition: Option<Definition>,
}

impl Symbol {
    pub(super) fn local(name: Vec<u8>) -> Self {
        Self {
            name,
            binding: Binding::Local,
            visibility: elf::STV_DEFAULT,
            is_near: true,
            definition: None,
        }
    }
}

#[derive(Default)]
pub(in crate::quick) struct Symbols {
    pub(super) all: Vec<Symbol>,
    by_name: FxHashMap<Vec<u8>, SymbolId>,
}

impl Symbols {
    pub(super) fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    /// A new one is taken to be another module's.
    pub(in crate::quick) fn named(&mut self, name: &[u8]) -> SymbolId {
        self.find(name).unwrap_or_else(|| {
            let id = self.private(name);
            self.by_name.insert(name.to_vec(), id);
            self[id].binding = Binding::Global;
            self[id].is_near = false;
            id
        })
    }

    /// A new one that its name does not find, so that a library call of that name passes it by.
    pub(in crate::quick) fn private(&mut self, name: &[u8]) -> SymbolId {
        self.all.push(Symbol::local(name.to_vec()));
        SymbolId(self.all.len() as u32 - 1)
    }

    pub(in crate::quick) fn define(&mut self, id: SymbolId, definition: Definition) -> Result<()> {
        if self[id].definition.replace(definition).is_some() {
            decline!("two definitions of `{}`", self[id].name.escape_ascii());
        }
        Ok(())
    }
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id.index()]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id.index()]
    }
}
