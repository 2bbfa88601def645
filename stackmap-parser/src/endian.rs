//! Byte order, and reading numbers in it.

/// The byte order of a table, which is that of the target it was compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endian {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

macro_rules! reader {
    ($number:ident) => {
        /// Reads a field of a fixed-size structure. `at` is a constant, so no check is left.
        #[inline(always)]
        pub(crate) fn $number<const N: usize>(self, structure: &[u8; N], at: usize) -> $number {
            let mut field = [0; size_of::<$number>()];
            field.copy_from_slice(&structure[at..at + size_of::<$number>()]);
            match self {
                Self::Little => $number::from_le_bytes(field),
                Self::Big => $number::from_be_bytes(field),
            }
        }
    };
}

impl Endian {
    /// The byte order of the running program.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    reader!(u16);
    reader!(u32);
    reader!(u64);
}
