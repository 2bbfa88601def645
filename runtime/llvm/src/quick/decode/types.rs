//! Takes types apart into pieces that each fit a register.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::Unit;
use crate::error::Result;
use crate::ir::{Layout, Shape, Type};
use crate::quick::build::Scalar;
use crate::quick::decline;
use crate::quick::lir::Kind;
use crate::values::REFERENCE_SPACE;

/// The most pieces in one value.
const MAX_PARTS: usize = 1024;
const MAX_INTEGER_BITS: u32 = 1024;
/// From here on, x86-64's address spaces are segments and narrow pointers.
const FIRST_ODD_SPACE: u32 = 256;

/// A type's pieces, and where each is in memory.
#[derive(Default)]
pub(super) struct Flat {
    pub(super) scalars: SmallVec<[Scalar; 2]>,
    pub(super) offsets: SmallVec<[u32; 2]>,
    /// It has an integer of several pieces, which conventions pass in ways of their own.
    pub(super) has_wide_integer: bool,
}

impl Flat {
    pub(super) fn iter(&self) -> impl Iterator<Item = (Scalar, u32)> {
        self.scalars.iter().copied().zip(self.offsets.iter().copied())
    }

    fn push(&mut self, scalar: Scalar, offset: u32) {
        self.scalars.push(scalar);
        self.offsets.push(offset);
    }
}

pub(super) fn as_scalar(ty: Type<'_>) -> Option<Scalar> {
    let (kind, bits) = match ty.shape() {
        Shape::Integer(bits @ ..=64) => (Kind::Integer, bits),
        Shape::Float => (Kind::Float, 32),
        Shape::Double => (Kind::Float, 64),
        Shape::Pointer(REFERENCE_SPACE) => (Kind::Reference, 64),
        Shape::Pointer(..FIRST_ODD_SPACE) => (Kind::Integer, 64),
        _ => return None,
    };
    Some(Scalar { kind, bits })
}

pub(super) fn scalar(ty: Type<'_>) -> Result<Scalar> {
    match as_scalar(ty) {
        Some(scalar) => Ok(scalar),
        None if ty.lanes().is_some() => decline!("vectors"),
        None => decline!("this use of the type `{ty}`"),
    }
}

/// The bits of an integer that does not fit a register.
pub(super) fn wide_bits(ty: Type<'_>) -> Option<u32> {
    match ty.shape() {
        Shape::Integer(bits @ 65..=MAX_INTEGER_BITS) => Some(bits),
        _ => None,
    }
}

pub(super) fn is_array(ty: Type<'_>) -> bool {
    matches!(ty.shape(), Shape::Array(..))
}

impl<'m> Unit<'m> {
    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::of_machine(self.settings.machine))
    }

    /// The bytes from one element of an array to the next.
    pub(super) fn size_of(&mut self, ty: Type<'m>) -> Result<u64> {
        if let Some(scalar) = as_scalar(ty) {
            return Ok(scalar.bits.div_ceil(8).next_power_of_two().into());
        }
        if let Some(&size) = self.sizes.get(&ty) {
            return Ok(size);
        }
        let size = match ty.shape() {
            // LLVM remembers nothing of arrays, and takes long over deep ones.
            Shape::Array(element, length) => self.size_of(element)?.checked_mul(length),
            // It ends the process if it is asked for the size of such a thing.
            Shape::ScalableVector | Shape::Other => None,
            _ => {
                if ty.shape() == Shape::Struct {
                    ty.members().try_for_each(|field| self.size_of(field).map(drop))?;
                }
                self.layout().size_of(ty)
            }
        };
        let Some(size) = size else { decline!("the type `{ty}`") };
        self.sizes.insert(ty, size);
        Ok(size)
    }

    pub(super) fn alignment_of(&mut self, ty: Type<'m>) -> Result<u32> {
        self.size_of(ty)?;
        Ok(self.layout().alignment_of(ty).unwrap_or(1))
    }

    /// The type and offset of a field or element.
    pub(super) fn member(&mut self, ty: Type<'m>, index: u32) -> Result<(Type<'m>, u64)> {
        self.size_of(ty)?;
        let Some(member) = ty.member(index) else { decline!("member {index} of the type `{ty}`") };
        let offset = match ty.shape() {
            Shape::Struct => {
                self.layout().offset_of(ty, index).expect("it has a size and that field")
            }
            _ => self.size_of(member)? * u64::from(index),
        };
        Ok((member, offset))
    }

    pub(super) fn flatten(&mut self, ty: Type<'m>) -> Result<Rc<Flat>> {
        if let Some(flat) = self.flattened.get(&ty) {
            return Ok(flat.clone());
        }
        let mut flat = Flat::default();
        match (ty.shape(), wide_bits(ty)) {
            (Shape::Void, _) => {}
            (Shape::Struct | Shape::Array(..), _) => self.flatten_members(ty, &mut flat)?,
            (_, Some(bits)) => {
                flat.has_wide_integer = true;
                for start in (0..bits).step_by(64) {
                    flat.push(Scalar::integer((bits - start).min(64)), start / 8);
                }
            }
            _ => flat.push(scalar(ty)?, 0),
        }
        Ok(self.flattened.entry(ty).or_insert(Rc::new(flat)).clone())
    }

    fn flatten_members(&mut self, ty: Type<'m>, flat: &mut Flat) -> Result<()> {
        for (index, member) in (0..).zip(ty.members()) {
            let inner = self.flatten(member)?;
            if inner.scalars.is_empty() && is_array(ty) {
                break;
            }
            if flat.scalars.len() + inner.scalars.len() > MAX_PARTS {
                decline!("a value of over {MAX_PARTS} fields");
            }
            let start = self.member(ty, index)?.1 as u32;
            inner.iter().for_each(|(scalar, offset)| flat.push(scalar, start + offset));
            flat.has_wide_integer |= inner.has_wide_integer;
        }
        Ok(())
    }

    /// Which of a value's pieces make up the member that these indices lead to.
    pub(super) fn parts_at(&mut self, mut ty: Type<'m>, path: &[u32]) -> Result<Range<usize>> {
        let mut start = 0;
        for &index in path {
            let member = self.member(ty, index)?.0;
            if is_array(ty) {
                start += index as usize * self.flatten(member)?.scalars.len();
            } else {
                for earlier in ty.members().take(index as usize) {
                    start += self.flatten(earlier)?.scalars.len();
                }
            }
            ty = member;
        }
        Ok(start..start + self.flatten(ty)?.scalars.len())
    }
}
