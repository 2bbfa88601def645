//! Registers, and the trampolines into and out of managed code.
//!
//! Every way out is the same: a thunk puts a [`Hook`] in a scratch register and jumps to a
//! trampoline, which saves [`Registers`], runs the hook, and resumes from whatever they then hold.
//!
//! Invariants: registers go by their DWARF numbers, and both architectures offer the same items, so
//! that no other folder needs a `cfg`.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod host;

pub(crate) use host::*;

use std::mem::MaybeUninit;

use stackmap_parser::sites::ValueType;
use stackmap_parser::{Location, LocationKind};

/// Saves the registers, runs the [`Hook`] that the scratch register points at, and restores them.
///
/// # Safety
/// Only a thunk may jump to one, from a call that managed code made.
pub(crate) type Trampoline = unsafe extern "C" fn();

/// What a trampoline runs. It may be the first field of something larger.
#[repr(C)]
pub(crate) struct Hook {
    pub(crate) run: unsafe extern "C" fn(*const Hook, *mut Registers),
}

/// An argument or result, and where it is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Located {
    pub(crate) location: Location,
    pub(crate) ty: ValueType,
}

/// Where the first few arguments are among the saved [`Registers`], so that they are quick to read.
#[derive(Clone, Copy)]
pub(crate) struct Words([u8; 8]);

impl Words {
    pub(crate) const NONE: Self = Self([0; 8]);

    pub(crate) fn of(arguments: &[Located]) -> Self {
        let mut words = Self::NONE;
        for (word, argument) in words.0.iter_mut().zip(arguments) {
            let is_word =
                matches!(argument.ty, ValueType::I64 | ValueType::Pointer | ValueType::Reference);
            if let LocationKind::Register { register, .. } = argument.location.kind
                && is_word
                && is_general(register)
            {
                *word = 1 + Registers::offset_of_general(register) as u8;
            }
        }
        words
    }

    /// `None` unless the argument is a whole general register.
    #[inline]
    pub(crate) fn offset(&self, index: usize) -> Option<usize> {
        usize::from(*self.0.get(index)?).checked_sub(1)
    }
}

/// The arguments and results of [`enter`], and the place that it returns to.
#[repr(C)]
pub(crate) struct EntryBlock {
    /// The first is also the result.
    pub(crate) integers: [MaybeUninit<u64>; 8],
    /// The first is also the result.
    pub(crate) vectors: [MaybeUninit<[u8; 16]>; 8],
    pub(crate) stack_arguments: MaybeUninit<usize>,
    /// A multiple of 16.
    pub(crate) stack_bytes: MaybeUninit<usize>,
    /// The stack pointer at the call. A stack walk ends when it gets here.
    pub(crate) sp: MaybeUninit<usize>,
    pub(crate) fp: MaybeUninit<usize>,
    pub(crate) return_address: MaybeUninit<usize>,
}

impl EntryBlock {
    /// Making it costs nothing. [`enter`] needs the two fields of stack arguments, and every way in
    /// fills in the last three before it calls.
    pub(crate) const EMPTY: Self = Self {
        integers: [MaybeUninit::uninit(); 8],
        vectors: [MaybeUninit::uninit(); 8],
        stack_arguments: MaybeUninit::uninit(),
        stack_bytes: MaybeUninit::uninit(),
        sp: MaybeUninit::uninit(),
        fp: MaybeUninit::uninit(),
        return_address: MaybeUninit::uninit(),
    };
}

/// [`enter`], or one like it.
pub(crate) type WayIn = unsafe extern "C-unwind" fn(*mut EntryBlock, usize);

/// Where the C convention puts arguments, seen from the caller at the call. The list stops at the
/// first one whose place depends on more than its type.
pub(crate) fn argument_locations(
    types: impl IntoIterator<Item = ValueType>,
) -> impl Iterator<Item = Location> {
    let mut integers = INTEGER_ARGUMENTS.iter().copied();
    let mut vectors = FIRST_VECTOR..FIRST_VECTOR + 8;
    let mut stack = 0_u32;
    types.into_iter().map_while(move |ty| {
        use ValueType::*;
        let (register, size) = match ty {
            I1 | I8 | I16 | I32 | I64 | Pointer | Reference => (integers.next(), 8),
            F32 | F64 => (vectors.next(), 8),
            Vector8 => (vectors.next(), NARROW_VECTOR_SLOT),
            Vector16 | References2 => (vectors.next(), 16),
            _ => return None,
        };
        let kind = match register {
            Some(register) => LocationKind::Register { register, bit_offset: 0 },
            None => {
                let offset = stack.next_multiple_of(size.into());
                stack = offset + u32::from(size);
                LocationKind::Indirect { register: SP, offset: offset as i32 }
            }
        };
        Some(Location { size, kind })
    })
}

/// Where the C convention puts a result.
pub(crate) fn result_location(ty: ValueType) -> Option<Location> {
    let mut location = argument_locations([ty]).next()?;
    if location.kind == (LocationKind::Register { register: INTEGER_ARGUMENTS[0], bit_offset: 0 }) {
        location.kind = LocationKind::Register { register: INTEGER_RESULT, bit_offset: 0 };
    }
    Some(location)
}

pub(crate) fn is_vector(register: u16) -> bool {
    vector_index(register).is_some()
}

pub(crate) fn is_general(register: u16) -> bool {
    usize::from(register) < GENERAL_COUNT
}
