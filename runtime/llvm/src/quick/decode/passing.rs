//! Reads how the attributes of a call or function say that a value is passed.

use std::sync::LazyLock;

use super::Unit;
use super::types::is_array;
use crate::error::Result;
use crate::ir::{Attributes, Key, Keys, Type};
use crate::passes::collector::SPECIAL_PASSING;
use crate::quick::abi::{self, Arguments, Home, Homes};
use crate::quick::decline;
use crate::quick::frame::STACK_ALIGNMENT;
use crate::quick::registers::{Reg, Registers};
use crate::values::holds_references;

static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    Keys::new(SPECIAL_PASSING.into_iter().chain(["signext", "alignstack"].map(Key::Known)))
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Plain,
    SignExtended,
    Nest,
    ResultAddress,
    /// The pointer stands for a copy of what it points at.
    Copied {
        bytes: u64,
        alignment: u32,
    },
}

impl Passing {
    /// Whether the runtime can find such an argument.
    pub(super) fn is_plain(self) -> bool {
        matches!(self, Self::Plain | Self::SignExtended)
    }
}

impl<'m> Unit<'m> {
    /// A call takes these attributes from its callee too.
    pub(super) fn passing(
        &mut self,
        sources: impl IntoIterator<Item = Attributes<'m>>,
    ) -> Result<Passing> {
        let find = |attributes: Attributes<'m>| {
            let mut keys = attributes.among(&KEYS).map(|(key, _)| key);
            Some((attributes, keys.next()?, keys.next()))
        };
        let Some((attributes, key, other)) = sources.into_iter().find_map(find) else {
            return Ok(Passing::Plain);
        };
        if let Some(other) = other {
            decline!("`{}` together with `{}`", key.name(), other.name());
        }
        Ok(match (key.name(), attributes.ty(key)) {
            ("signext", _) => Passing::SignExtended,
            ("nest", _) => Passing::Nest,
            ("sret", _) => Passing::ResultAddress,
            ("byval", Some(ty)) if !holds_references(ty) => {
                let alignment = match attributes.number(Key::Known("align")) {
                    Some(stated) => stated,
                    None => self.alignment_of(ty)?.into(),
                };
                if alignment > STACK_ALIGNMENT.into() {
                    decline!("`byval` with an alignment of {alignment}");
                }
                Passing::Copied { bytes: self.size_of(ty)?, alignment: alignment as u32 }
            }
            (name, _) => decline!("this use of the attribute `{name}`"),
        })
    }

    /// Where each piece of the next argument goes. A copy has one home, at its start.
    pub(super) fn homes(
        &mut self,
        arguments: &mut Arguments,
        ty: Type<'m>,
        passing: Passing,
    ) -> Result<Homes> {
        let home = match passing {
            Passing::Nest => Home::Register(Registers::of(self.object.target).nest),
            Passing::ResultAddress => arguments.result_address()?,
            Passing::Copied { bytes, alignment } => {
                Home::Stack(arguments.bytes(bytes.max(8), alignment)?)
            }
            Passing::Plain | Passing::SignExtended => {
                let flat = self.flatten(ty)?;
                if flat.has_wide_integer {
                    decline!("an argument of the type `{ty}`");
                }
                return arguments.parts(&flat.scalars, is_array(ty));
            }
        };
        Ok(Homes::from_elem(home, 1))
    }

    /// A register for each piece of a result, unless it goes in memory.
    pub(super) fn result_registers(
        &mut self,
        ty: Type<'m>,
    ) -> Result<Option<smallvec::SmallVec<[Reg; 2]>>> {
        let flat = self.flatten(ty)?;
        if flat.has_wide_integer {
            decline!("a result of the type `{ty}`");
        }
        abi::results(Registers::of(self.object.target), &flat.scalars, is_array(ty))
    }
}
