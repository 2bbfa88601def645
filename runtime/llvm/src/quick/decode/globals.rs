//! Symbols, variables and their first contents.

use object::elf;

use super::Unit;
use super::constants::Sum;
use super::types::as_scalar;
use crate::contract::private;
use crate::error::Result;
use crate::ir::{Global, Linkage, Shape, Value, Visibility};
use crate::quick::decline;
use crate::quick::lir::{Operand, SymbolId};
use crate::quick::object::{Anchor, Binding, Contents, Definition, Field, Relocation, Section};

/// The most bytes in a variable that is not all zeros, and in its alignment.
const MAX_BYTES: u64 = 1 << 28;
const MAX_ZEROS: u64 = 1 << 31;
pub(super) const MAX_ALIGNMENT: u32 = 1 << 16;

fn is_all_zeros(constant: Value<'_>) -> bool {
    constant.is_null() || constant.is_undefined()
}

impl<'m> Unit<'m> {
    /// Of a function, variable or alias.
    pub(super) fn symbol(&mut self, value: Value<'m>) -> Result<SymbolId> {
        use Linkage::*;
        if let Some(&known) = self.symbols.get(&value) {
            return Ok(known);
        }
        let Some(source) = value.as_symbol() else { decline!("`{value}` in place of a symbol") };
        let global = value.as_global();
        if global.is_some_and(Global::is_thread_local) {
            decline!("the thread-local `{}`", value.name());
        }
        let mut name = source.name();
        if name.is_empty() {
            name = format!("__unnamed_{}", self.symbols.len()).into();
        }
        if name.contains(&0) {
            decline!("a name with a NUL in it");
        }
        let linkage = source.linkage();
        let is_defined = linkage != LLVMAvailableExternallyLinkage
            && !global.is_some_and(Global::is_declaration);
        let id = match linkage {
            LLVMPrivateLinkage => self.object.symbols.private(&name),
            _ => self.object.symbols.named(&name),
        };
        self.symbols.insert(value, id);
        let symbol = &mut self.object.symbols[id];
        if !is_defined && (symbol.definition.is_some() || symbol.is_near) {
            return Ok(id);
        }
        symbol.binding = match linkage {
            LLVMInternalLinkage | LLVMPrivateLinkage => Binding::Local,
            // Groups are left out, so that each copy of a function keeps its own records.
            LLVMExternalLinkage if global.is_some_and(|it| it.group().is_some()) => Binding::Weak,
            LLVMExternalLinkage | LLVMAvailableExternallyLinkage | LLVMCommonLinkage => {
                Binding::Global
            }
            _ => Binding::Weak,
        };
        symbol.visibility = match source.visibility() {
            Visibility::LLVMDefaultVisibility => elf::STV_DEFAULT,
            Visibility::LLVMHiddenVisibility => elf::STV_HIDDEN,
            Visibility::LLVMProtectedVisibility => elf::STV_PROTECTED,
        };
        symbol.is_near = is_defined
            && (symbol.binding == Binding::Local || symbol.visibility != elf::STV_DEFAULT);
        Ok(id)
    }

    pub(super) fn add_variables(&mut self) -> Result<()> {
        for variable in self.module.variables() {
            let is_only_advice = variable.linkage() == Linkage::LLVMAvailableExternallyLinkage
                || variable.section() == "llvm.metadata";
            if let Some(contents) = variable.contents().filter(|_| !is_only_advice) {
                let named = |error: crate::Error| {
                    error.followed_by(&format!(", in `@{}`", variable.name()))
                };
                self.add_variable(variable, contents).map_err(named)?;
            }
        }
        Ok(())
    }

    fn add_variable(&mut self, variable: Global<'m>, constant: Value<'m>) -> Result<()> {
        if variable.linkage() == Linkage::LLVMAppendingLinkage || !variable.section().is_empty() {
            decline!("constructors, or a section of the module's choosing");
        }
        let symbol = self.symbol(variable.value())?;
        // Two variables never have one address.
        let size = self.size_of(constant.ty())?.max(1);
        let alignment = match variable.alignment() {
            // The ABI lets other code assume this of an array.
            0 if size >= 16 => self.alignment_of(constant.ty())?.max(16),
            stated => self.alignment_of(constant.ty())?.max(stated),
        };
        let is_blank = is_all_zeros(constant) && !variable.is_read_only();
        if size > if is_blank { MAX_ZEROS } else { MAX_BYTES } || alignment > MAX_ALIGNMENT {
            decline!("a variable of {size} bytes, aligned to {alignment}");
        }
        let size = size as usize;
        if variable.linkage() == Linkage::LLVMCommonLinkage {
            return self.object.symbols.define(symbol, Definition::Common { size, alignment });
        }
        if is_blank {
            return self.object.define_zeros(symbol, size, alignment);
        }
        let mut contents = Contents { bytes: vec![0; size], relocations: Vec::new() };
        self.write(constant, symbol, 0, &mut contents)?;
        let section = match (variable.is_read_only(), contents.relocations.is_empty()) {
            (true, true) => Section::Constants,
            (true, false) => Section::Addresses,
            (false, _) => Section::Variables,
        };
        self.object.define(symbol, section, contents, alignment)
    }

    /// Puts a constant at `offset` in the contents of the variable `owner`.
    fn write(
        &mut self,
        constant: Value<'m>,
        owner: SymbolId,
        offset: usize,
        contents: &mut Contents,
    ) -> Result<()> {
        let ty = constant.ty();
        if is_all_zeros(constant) {
            return Ok(());
        }
        let mut put = |bytes: &[u8]| contents.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        if let Some(bytes) = constant.as_bytes() {
            put(bytes);
            return Ok(());
        }
        if let (Some(words), Shape::Integer(bits)) = (Self::wide_constant(constant), ty.shape()) {
            let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
            put(&bytes[..bits.div_ceil(8) as usize]);
            return Ok(());
        }
        if let Some(scalar) = as_scalar(ty) {
            let Some(sum) = self.fold(constant)? else { decline!("the constant `{constant}`") };
            if let Some(number) = sum.as_number() {
                put(&number.to_le_bytes()[..scalar.bits.div_ceil(8) as usize]);
                return Ok(());
            }
            let (symbol, field, addend) = match (sum, scalar.bits) {
                (Sum { plus: Some(symbol), minus: None, .. }, 64) => (symbol, Field::Address, 0),
                (Sum { plus: Some(symbol), minus, .. }, 32) if minus == Some(owner) => {
                    (symbol, Field::Distance32, offset)
                }
                (Sum { plus: Some(symbol), minus, .. }, 64) if minus == Some(owner) => {
                    (symbol, Field::Distance64, offset)
                }
                _ => decline!("the constant `{constant}`"),
            };
            let addend = sum.offset.wrapping_add(addend as u64) as i64;
            let kind = field.kind(self.object.target);
            contents.relocations.push(Relocation {
                offset,
                kind,
                anchor: Anchor::Symbol(symbol),
                addend,
            });
            return Ok(());
        }
        if !matches!(ty.shape(), Shape::Struct | Shape::Array(..)) {
            decline!("a constant of the type `{ty}`");
        }
        for (index, _) in (0..).zip(ty.members()) {
            let Some(member) = constant.constant_member(index) else {
                decline!("the constant `{constant}`")
            };
            let start = offset.saturating_add(self.member(ty, index)?.1 as usize);
            // The size of a vast type wraps around.
            if start.saturating_add(self.size_of(member.ty())? as usize) > contents.bytes.len() {
                decline!("so large a type");
            }
            self.write(member, owner, start, contents)?;
        }
        Ok(())
    }

    pub(super) fn add_aliases(&mut self) -> Result<()> {
        for alias in self.module.aliases() {
            let target = match alias.aliasee() {
                Some(aliasee) => self.constant(aliasee)?,
                None => None,
            };
            let definition = match target {
                Some(Operand::Symbol(symbol, 0)) => self.object.symbols[symbol].definition,
                _ => None,
            };
            let Some(definition @ Definition::In { .. }) = definition else {
                decline!(
                    "the alias `@{}`, which is not of a whole function or variable",
                    alias.name()
                );
            };
            let symbol = self.symbol(alias)?;
            self.object.symbols.define(symbol, definition)?;
        }
        Ok(())
    }

    /// The place of a site's target in the array that the runtime reads.
    pub(super) fn target_number(&mut self, target: Operand) -> u32 {
        let next = self.targets.len() as u32;
        *self.targets.entry(target).or_insert(next)
    }

    pub(super) fn add_targets(&mut self) -> Result<()> {
        if self.targets.is_empty() {
            return Ok(());
        }
        let mut targets: Vec<_> = self.targets.drain().collect();
        targets.sort_unstable_by_key(|&(_, number)| number);
        let mut array = Contents::default();
        for (target, _) in targets {
            match target {
                Operand::Symbol(symbol, offset) => {
                    array.push_field(
                        self.object.target,
                        Field::Address,
                        Anchor::Symbol(symbol),
                        offset.into(),
                    );
                }
                Operand::Bits(address) => array.bytes.extend(address.to_le_bytes()),
                _ => unreachable!("a target is a constant"),
            }
        }
        self.object.define_own(private::TARGETS, Section::Addresses, array).map(drop)
    }
}
