//! Where a value is.

use core::{fmt, iter::FusedIterator, slice};

use crate::Endian;
use crate::error::Cause;

/// `kind: u8, _: u8, size: u16, register: u16, _: u16, operand: i32`
pub(crate) type RawLocation = [u8; 12];
/// `register: u16, _: u8, size: u8`
pub(crate) type RawLiveOut = [u8; 4];

pub(crate) const REGISTER: u8 = 1;
pub(crate) const DIRECT: u8 = 2;
pub(crate) const INDIRECT: u8 = 3;
pub(crate) const SMALL_CONSTANT: u8 = 4;
pub(crate) const POOLED_CONSTANT: u8 = 5;

/// Where one value is at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The size in bytes of the register or slot, which can exceed that of the value's type.
    pub size: u16,
    /// How to find the value.
    pub kind: LocationKind,
}

/// How to find a value. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LocationKind {
    /// The value is in a register.
    Register {
        /// The whole register.
        register: u16,
        /// Where in it the value starts: 8 for x86's `ah`.
        bit_offset: u32,
    },
    /// The value is `register + offset`: the address of an alloca.
    Direct {
        /// The base register.
        register: u16,
        /// The distance in bytes from it.
        offset: i32,
    },
    /// The value is in memory at `register + offset`.
    Indirect {
        /// The base register.
        register: u16,
        /// The distance in bytes from it.
        offset: i32,
    },
    /// The value is known. LLVM extends narrow constants in varying ways, so truncate this to the
    /// value's type.
    Constant(i64),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            LocationKind::Register { register, bit_offset: 0 } => write!(f, "R#{register}"),
            LocationKind::Register { register, bit_offset } => {
                write!(f, "R#{register} >> {bit_offset}")
            }
            LocationKind::Direct { register, offset } => write!(f, "R#{register}{offset:+}"),
            LocationKind::Indirect { register, offset } => write!(f, "[R#{register}{offset:+}]"),
            LocationKind::Constant(value) => write!(f, "{value}"),
        }?;
        write!(f, " (size {})", self.size)
    }
}

/// A register that is live after a patchpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LiveOut {
    /// Its DWARF number.
    pub register: u16,
    /// How many of its bytes are live.
    pub size: u8,
}

/// Whether the `count` locations at the start of `bytes` are all of a kind that needs no further
/// check. `false` also stands for "cannot tell".
///
/// A loop over the locations would mispredict its exit once a record. This reads a fixed window
/// and masks off all but their kind bytes, which compiles to a few vector instructions.
#[inline]
pub(crate) fn are_all_plain(bytes: &[u8], count: usize) -> bool {
    const WORDS_EACH: usize = size_of::<RawLocation>() / 4;
    const WINDOW: usize = 16 * WORDS_EACH;
    /// The bits of a first word that are clear for the four plain kinds, once counted from zero.
    const NOT_PLAIN: u32 = !(SMALL_CONSTANT - REGISTER) as u32;
    static MASKS: [u32; 2 * WINDOW] = {
        let mut masks = [0; 2 * WINDOW];
        let mut first_word = 0;
        while first_word < WINDOW {
            masks[first_word] = NOT_PLAIN;
            first_word += WORDS_EACH;
        }
        masks
    };
    let unused = WINDOW.checked_sub(count * WORDS_EACH);
    let mask = unused.and_then(|unused| MASKS[unused..].first_chunk::<WINDOW>());
    let window = bytes.first_chunk::<{ 4 * WINDOW }>();
    let (Some(window), Some(mask)) = (window, mask) else { return false };
    let words = window.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    words.zip(mask).fold(0, |all, (word, mask)| all | word.wrapping_sub(REGISTER.into()) & mask)
        == 0
}

/// What it takes to decode a table's locations: its byte order and its constant pool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decoder<'a> {
    pub(crate) endian: Endian,
    pub(crate) pool: &'a [[u8; 8]],
}

impl Decoder<'_> {
    /// Has no branch on the kind, which a processor cannot predict.
    #[inline]
    pub(crate) fn is_valid(self, raw: &RawLocation) -> bool {
        let is_in_pool = (self.endian.u32(raw, 8) as usize) < self.pool.len();
        raw[0].wrapping_sub(REGISTER) <= SMALL_CONSTANT - REGISTER + u8::from(is_in_pool)
    }

    /// Why a location is not valid.
    pub(crate) fn fault(self, raw: &RawLocation) -> Cause {
        match self.pool_index(raw) {
            Some(index) => Cause::PoolIndex { index, pool_size: self.pool.len() },
            None => Cause::BadField { field: "location kind", value: raw[0].into() },
        }
    }

    #[inline]
    pub(crate) fn pool_index(self, raw: &RawLocation) -> Option<u32> {
        (raw[0] == POOLED_CONSTANT).then(|| self.endian.u32(raw, 8))
    }

    /// Gives some location for any bytes, because `Table::record_at` can be pointed at any.
    #[inline]
    pub(crate) fn location(self, raw: &RawLocation) -> Location {
        // The byte order is tested once, and not at each field.
        let native = Endian::NATIVE;
        let (mut size, mut register) = (native.u16(raw, 2), native.u16(raw, 4));
        let mut operand = native.u32(raw, 8);
        if !self.endian.is_native() {
            (size, register) = (size.swap_bytes(), register.swap_bytes());
            operand = operand.swap_bytes();
        }
        let offset = operand.cast_signed();
        // Ranges and not a `match`, whose jump table is slow to recover from a misprediction.
        let kind = if raw[0] <= INDIRECT {
            if raw[0] > DIRECT {
                LocationKind::Indirect { register, offset }
            } else if raw[0] == REGISTER {
                LocationKind::Register { register, bit_offset: operand }
            } else {
                LocationKind::Direct { register, offset }
            }
        } else if raw[0] == SMALL_CONSTANT {
            LocationKind::Constant(offset.into())
        } else {
            let pooled = self.pool.get(operand as usize);
            LocationKind::Constant(pooled.map_or(0, |constant| self.constant(constant)))
        };
        Location { size, kind }
    }

    #[inline]
    pub(crate) fn constant(self, raw: &[u8; 8]) -> i64 {
        self.endian.u64(raw, 0).cast_signed()
    }

    #[inline]
    pub(crate) fn live_out(self, raw: &RawLiveOut) -> LiveOut {
        LiveOut { register: self.endian.u16(raw, 0), size: raw[3] }
    }
}

/// An iterator over some of a record's locations.
#[derive(Clone, Debug)]
pub struct Locations<'a> {
    raw: slice::Iter<'a, RawLocation>,
    decoder: Decoder<'a>,
}

impl<'a> Locations<'a> {
    #[inline]
    pub(crate) fn new(raw: &'a [RawLocation], decoder: Decoder<'a>) -> Self {
        Self { raw: raw.iter(), decoder }
    }
}

impl Iterator for Locations<'_> {
    type Item = Location;

    #[inline]
    fn next(&mut self) -> Option<Location> {
        self.raw.next().map(|raw| self.decoder.location(raw))
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Location> {
        self.raw.nth(n).map(|raw| self.decoder.location(raw))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.raw.size_hint()
    }
}

impl DoubleEndedIterator for Locations<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Location> {
        self.raw.next_back().map(|raw| self.decoder.location(raw))
    }
}

impl ExactSizeIterator for Locations<'_> {}
impl FusedIterator for Locations<'_> {}
