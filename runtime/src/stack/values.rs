//! A frame's arguments and live values.

use stackmap_parser::sites::{SiteKind, ValueType};
use stackmap_parser::{Location, LocationKind, Record};

use super::{Chain, FrameRegisters};
use crate::arch::{self, Located};
use crate::module::Safepoint;
use crate::value::{Value, byte_size, is_vector, type_of_size};

/// The arguments or live values of a frame. Each is read when asked for, so a reference is always
/// at its current address.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    source: Source<'a>,
    len: usize,
    registers: FrameRegisters,
    /// Set if the values can outlive the start of a blocking region on that stack.
    lender: Option<&'a Chain>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Listed(&'a [Located]),
    Recorded { record: Record<'a>, first: usize, types: Option<&'a [ValueType]> },
}

impl<'a> Values<'a> {
    /// # Safety
    /// The values are in the frame that the registers are for, which stays stopped during `'a`.
    #[inline]
    pub(crate) unsafe fn listed(
        values: &'a [Located],
        registers: FrameRegisters,
        lender: Option<&'a Chain>,
    ) -> Self {
        Self { source: Source::Listed(values), len: values.len(), registers, lender }
    }

    /// # Safety
    /// The registers are for a frame that is `at` that safepoint, which stays stopped during `'a`.
    #[inline]
    pub(crate) unsafe fn recorded(
        at: &'a Safepoint,
        registers: FrameRegisters,
        lender: Option<&'a Chain>,
    ) -> Self {
        let readable = at.description().filter(|description| {
            description.kind == SiteKind::Statepoint || registers.is_newest()
        });
        let Some((description, record)) = readable.zip(at.record()) else {
            return Self { source: Source::Listed(&[]), len: 0, registers, lender };
        };
        let (first, types) = (description.first_value(), description.values.as_deref());
        let len = match (types, description.kind) {
            (Some(types), _) => types.len(),
            (None, SiteKind::Statepoint) => {
                record.statepoint().map_or(0, |statepoint| statepoint.deopt_values().len())
            }
            (None, _) => record.locations().len() - first,
        };
        Self { source: Source::Recorded { record, first, types }, len, registers, lender }
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The value at `index`, if there is one.
    ///
    /// # Panics
    /// Inside [`Mutator::blocking`](crate::Mutator::blocking), where a collector may be changing it.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        Some(self.read(self.locate(index)?))
    }

    /// The [bits](Value::bits) of the value at `index`.
    ///
    /// # Panics
    /// If there is no such value, and as [`get`](Self::get).
    #[inline]
    #[track_caller]
    pub fn bits(&self, index: usize) -> u64 {
        match self.locate(index) {
            Some(located) => self.read(located).bits(),
            None => panic!("there is no value {index}: {} can be read", self.len),
        }
    }

    /// All of them, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value> + use<'a> {
        let values = *self;
        (0..self.len).map(move |index| values.read(values.locate(index).expect("it is in range")))
    }

    /// Takes deoptimization state apart into the frames that were inlined, outermost first, each
    /// with the ID that the front end gave it. State that is not split is one frame with ID 0.
    pub fn frames(&self) -> impl Iterator<Item = (u32, Values<'a>)> + use<'a> {
        let (values, mut next) = (*self, Some(0));
        let is_start = move |index: usize| {
            values.locate(index).is_some_and(|value| value.ty == ValueType::FrameStart)
        };
        std::iter::from_fn(move || {
            let at = next?;
            let (id, start) = if is_start(at) { (values.bits(at) as u32, at + 1) } else { (0, at) };
            next = (start..values.len).find(|&index| is_start(index));
            let source = match values.source {
                Source::Listed(listed) => Source::Listed(&listed[start..]),
                Source::Recorded { record, first, types } => Source::Recorded {
                    record,
                    first: first + start,
                    types: types.map(|types| &types[start..]),
                },
            };
            Some((id, Values { source, len: next.unwrap_or(values.len) - start, ..values }))
        })
    }

    #[inline(always)]
    fn locate(&self, index: usize) -> Option<Located> {
        let is_lent = self.lender.is_some_and(Chain::is_lent);
        assert!(!is_lent, "a frame's values cannot be read in a blocking region");
        if index >= self.len {
            return None;
        }
        match &self.source {
            Source::Listed(values) => values.get(index).copied(),
            Source::Recorded { record, first, types } => {
                let location = record.location(first + index)?;
                Some(Located {
                    location,
                    ty: types.map_or_else(|| type_of_size(location.size), |types| types[index]),
                })
            }
        }
    }

    /// A `Value` is large, and copying one through memory would cost more than reading it. So no
    /// call that is left out of line takes or gives one.
    #[inline(always)]
    fn read(&self, Located { location, ty }: Located) -> Value {
        if is_vector(ty) {
            Value::Vector(self.read_vector(location, ty), ty)
        } else {
            Value::from_bits(self.read_scalar(location, ty), ty)
        }
    }

    #[inline(always)]
    fn read_scalar(&self, location: Location, ty: ValueType) -> u64 {
        // SAFETY: the frame is stopped, and `check_values` saw that the location can hold the type.
        unsafe {
            match location.kind {
                LocationKind::Constant(value) => value as u64,
                LocationKind::Direct { register, offset } => {
                    self.registers.address(register, offset).addr() as u64
                }
                LocationKind::Register { register, bit_offset } => {
                    self.registers.home(register).cast::<u64>().read_unaligned() >> bit_offset
                }
                LocationKind::Indirect { register, offset } => {
                    let address = self.registers.address(register, offset);
                    match byte_size(ty).min(location.size.into()) {
                        8.. => address.cast::<u64>().read_unaligned(),
                        4.. => address.cast::<u32>().read_unaligned().into(),
                        2.. => address.cast::<u16>().read_unaligned().into(),
                        _ => address.read().into(),
                    }
                }
            }
        }
    }

    #[cold]
    fn read_vector(&self, location: Location, ty: ValueType) -> [u8; 64] {
        let mut bytes = [0; 64];
        let out = &mut bytes[..byte_size(ty)];
        match location.kind {
            // SAFETY: the frame is stopped, and `check_values` saw that the location can hold the type.
            LocationKind::Register { register, .. } if arch::is_vector(register) => unsafe {
                self.registers.read_vector(register, out)
            },
            // SAFETY: as above.
            LocationKind::Indirect { register, offset } => unsafe {
                out.as_mut_ptr()
                    .copy_from_nonoverlapping(self.registers.address(register, offset), out.len());
            },
            _ => out[..8].copy_from_slice(&self.read_scalar(location, ty).to_ne_bytes()),
        }
        bytes
    }
}
