//! A function and its run of records.

use core::{iter::FusedIterator, slice};

use crate::location::Decoder;
use crate::{Endian, Records};

/// `address: u64, stack size: u64, record count: u64`
pub(crate) type RawFunction = [u8; 24];

#[inline]
pub(crate) fn record_count(raw: &RawFunction, endian: Endian) -> u64 {
    endian.u64(raw, 16)
}

/// The size of a function's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackSize {
    /// This many bytes. On x86-64 they leave out the return address and pushed arguments.
    Fixed(u64),
    /// The frame is realigned or has an alloca of variable size.
    Dynamic,
}

/// A function that has at least one site.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    raw: &'a RawFunction,
    table: &'a [u8],
    decoder: Decoder<'a>,
    first_record: usize,
}

impl<'a> Function<'a> {
    /// The address field as it stands. It is the function's address only once relocations have been
    /// applied, as they have in a running program.
    #[inline]
    pub fn address(&self) -> u64 {
        self.decoder.endian.u64(self.raw, 0)
    }

    /// The size of the frame.
    #[inline]
    pub fn stack_size(&self) -> StackSize {
        match self.decoder.endian.u64(self.raw, 8) {
            u64::MAX => StackSize::Dynamic,
            bytes => StackSize::Fixed(bytes),
        }
    }

    /// The function's records, in the order of its code.
    #[inline]
    pub fn records(&self) -> Records<'a> {
        Records {
            table: self.table,
            decoder: self.decoder,
            position: self.first_record,
            // Validation showed that the counts add up to a `u32`.
            remaining: record_count(self.raw, self.decoder.endian) as usize,
        }
    }
}

/// An iterator over a table's functions. It hops over each record once.
#[derive(Clone, Debug)]
pub struct Functions<'a> {
    raw: slice::Iter<'a, RawFunction>,
    /// The previous function's records: the next function's start where they end.
    previous: Records<'a>,
}

impl<'a> Functions<'a> {
    #[inline]
    pub(crate) fn new(raw: &'a [RawFunction], records: Records<'a>) -> Self {
        Self { raw: raw.iter(), previous: Records { remaining: 0, ..records } }
    }
}

impl<'a> Iterator for Functions<'a> {
    type Item = Function<'a>;

    #[inline]
    fn next(&mut self) -> Option<Function<'a>> {
        let function = Function {
            raw: self.raw.next()?,
            table: self.previous.table,
            decoder: self.previous.decoder,
            first_record: self.previous.end(),
        };
        self.previous = function.records();
        Some(function)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.raw.size_hint()
    }
}

impl ExactSizeIterator for Functions<'_> {}
impl FusedIterator for Functions<'_> {}
