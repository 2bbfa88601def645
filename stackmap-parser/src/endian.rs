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
            let number = $number::from_ne_bytes(field);
            if self.is_native() { number } else { number.swap_bytes() }
        }
    };
}

impl Endian {
    /// The byte order of the running program.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// The hint makes this a predicted branch. Without it every read swaps and then selects.
    #[inline(always)]
    pub(crate) fn is_native(self) -> bool {
        #[cold]
        fn foreign() {}
        if self != Self::NATIVE {
            foreign();
        }
        self == Self::NATIVE
    }

    reader!(u16);
    reader!(u32);
    reader!(u64);
}
