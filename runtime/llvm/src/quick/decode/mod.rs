//! Reads a verified module, and has the builder make each function's `lir`.
//!
//! This is the only part of the tier that sees LLVM's IR. It declines whatever it does not know.

mod allocas;
mod arithmetic;
mod calls;
mod constants;
mod control;
mod exceptions;
mod function;
mod globals;
mod intrinsics;
mod memory;
mod parameters;
mod passing;
mod polls;
mod rules;
mod sites;
mod types;
mod variadic;

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::lir::{self, Operand, SymbolId};
use super::object::Object;
use super::{Settings, decline};
use crate::error::Result;
use crate::ir::{Block, Function, Layout, Linkage, Module, Type, Value};

/// The functions whose code goes in the object.
pub(super) fn definitions<'m>(module: Module<'m>) -> impl Iterator<Item = Function<'m>> {
    module.definitions().filter(|it| it.linkage() != Linkage::LLVMAvailableExternallyLinkage)
}

/// What all the functions of a module share.
pub(super) struct Unit<'m> {
    pub(super) object: Object,
    module: Module<'m>,
    settings: Settings<'m>,
    definition_count: usize,
    /// LLVM remembers structs by their addresses in it, so it cannot serve a second module.
    layout: OnceCell<Layout>,
    sizes: FxHashMap<Type<'m>, u64>,
    flattened: FxHashMap<Type<'m>, Rc<types::Flat>>,
    symbols: FxHashMap<Value<'m>, SymbolId>,
    folded: FxHashMap<Value<'m>, Option<constants::Sum>>,
    block_addresses: FxHashMap<Block<'m>, u64>,
    /// The sites' targets, each with its place in the array that the runtime reads.
    targets: FxHashMap<Operand, u32>,
}

impl<'m> Unit<'m> {
    pub(super) fn new(module: Module<'m>, settings: Settings<'m>) -> Result<Self> {
        if module.has_assembly() {
            decline!("`module asm`");
        }
        if !module.resolvers().is_empty() {
            decline!("an `ifunc`");
        }
        rules::check_names(module)?;
        Ok(Self {
            object: Object::new(settings.platform.target),
            module,
            settings,
            definition_count: module.definitions().count(),
            layout: OnceCell::new(),
            sizes: FxHashMap::default(),
            flattened: FxHashMap::default(),
            symbols: FxHashMap::default(),
            folded: FxHashMap::default(),
            block_addresses: FxHashMap::default(),
            targets: FxHashMap::default(),
        })
    }

    pub(super) fn decode(&mut self, function: Function<'m>) -> Result<lir::Function> {
        function::Decoder::new(self, function)?.run()
    }

    /// Adds the module's data. Every function must be in the object by now.
    pub(super) fn finish(mut self) -> Result<Object> {
        self.add_variables()?;
        self.add_aliases()?;
        self.add_targets()?;
        Ok(self.object)
    }
}
