//! The one-byte codes in an entry.

macro_rules! codes {
    ($(#[$attribute:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name {
            $($(#[$doc])* $variant = $code,)*
        }

        impl $name {
            /// The value that has this code in a site table.
            pub const fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    /// The intrinsic that made a site.
    SiteKind {
        /// Its shadow is ordinary code that starts at the record's address.
        Stackmap = 0,
        /// Its reserved bytes start at the record's address.
        Patchpoint = 1,
        /// Its call or patch bytes end at the record's address.
        Statepoint = 2,
    }
}

codes! {
    /// What the runtime does with a site.
    #[non_exhaustive]
    Role {
        /// The VM decides.
        Plain = 0,
        /// Reaching it deoptimizes the frame.
        Guard = 1,
        /// It deoptimizes the frame once the code has been invalidated.
        InvalidationPoint = 2,
        /// It stops the thread for a pause.
        Poll = 3,
        /// It calls the runtime function that the entry names.
        RuntimeCall = 4,
    }
}

codes! {
    /// Where a site's arguments are, and which registers it may change.
    #[non_exhaustive]
    Convention {
        /// The platform's C convention.
        C = 0,
        /// `anyregcc`: the record says where the result and the arguments are.
        AnyReg = 1,
        /// C arguments, with more registers preserved.
        Preserving = 2,
    }
}

codes! {
    /// The type of an argument, a result or a live value.
    #[non_exhaustive]
    ValueType {
        /// `i1`
        I1 = 1,
        /// `i8`
        I8 = 2,
        /// `i16`
        I16 = 3,
        /// `i32`
        I32 = 4,
        /// `i64`
        I64 = 5,
        /// `float`
        F32 = 6,
        /// `double`
        F64 = 7,
        /// A pointer that the collector ignores.
        Pointer = 8,
        /// `ptr addrspace(1)`
        Reference = 9,
        /// A constant whose low 32 bits name a frame. The values up to the next are that frame's.
        FrameStart = 10,
        /// An argument or result that cannot be located. Nor can the arguments after it.
        Opaque = 11,
        /// A vector of 8 bytes.
        Vector8 = 16,
        /// A vector of 16 bytes.
        Vector16 = 17,
        /// A vector of 32 bytes.
        Vector32 = 18,
        /// A vector of 64 bytes.
        Vector64 = 19,
        /// A vector of 2 references.
        References2 = 25,
        /// A vector of 4 references.
        References4 = 26,
        /// A vector of 8 references.
        References8 = 27,
    }
}
