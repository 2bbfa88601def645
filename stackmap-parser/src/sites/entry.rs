//! One entry of a site table.

use super::{Convention, Role, SiteKind, ValueType};
use crate::Endian;
use crate::error::{Cause, Result};

/// The part of an entry that comes before its lists.
pub(super) const FIXED_SIZE: usize = 37;
const HAS_DEOPT_STATE: u8 = 1;
const CATCHES: u8 = 2;
const DEFERS_INTERRUPTS: u8 = 4;

/// What the front end knew about all the sites with one record ID.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    fixed: &'a [u8; FIXED_SIZE],
    bytes: &'a [u8],
    endian: Endian,
    kind: SiteKind,
    role: Role,
    convention: Convention,
    arguments: &'a [u8],
    values: &'a [u8],
    allocas: &'a [[u8; 4]],
    name: &'a str,
}

fn decode<T>(from: fn(u8) -> Option<T>, field: &'static str, code: u8, at: usize) -> Result<T> {
    from(code).ok_or_else(|| Cause::BadField { field, value: code.into() }.at(at))
}

impl<'a> Entry<'a> {
    /// Validates the entry at the start of `rest`, and moves `rest` past it.
    pub(super) fn take(rest: &mut &'a [u8], endian: Endian, version: u16) -> Result<Self> {
        let cut = || Cause::Cut("a site table entry").at(0);
        let (fixed, mut lists) = rest.split_first_chunk::<FIXED_SIZE>().ok_or_else(cut)?;
        let mut list = |count_field, item_size: usize| {
            let size = usize::from(endian.u16(fixed, count_field)) * item_size;
            lists.split_off(..size).ok_or_else(cut)
        };
        let (arguments, values) = (list(29, 1)?, list(31, 1)?);
        let (allocas, name) = (list(33, size_of::<u32>())?.as_chunks().0, list(35, 1)?);

        let added_flags = if version >= 2 { CATCHES | DEFERS_INTERRUPTS } else { 0 };
        if fixed[27] & !(HAS_DEOPT_STATE | added_flags) != 0 {
            return Err(Cause::BadField { field: "set of flags", value: fixed[27].into() }.at(27));
        }
        if fixed[28] != 0 {
            decode(ValueType::from_code, "result type", fixed[28], 28)?;
        }
        for (index, &code) in arguments.iter().chain(values).enumerate() {
            decode(ValueType::from_code, "value type", code, FIXED_SIZE + index)?;
        }
        let name_offset = rest.len() - lists.len() - name.len();
        let entry = Self {
            fixed,
            bytes: &rest[..rest.len() - lists.len()],
            endian,
            kind: decode(SiteKind::from_code, "site kind", fixed[24], 24)?,
            role: decode(Role::from_code, "site role", fixed[25], 25)?,
            convention: decode(Convention::from_code, "site convention", fixed[26], 26)?,
            arguments,
            values,
            allocas,
            name: str::from_utf8(name)
                .map_err(|_| Cause::Malformed("a site's name is not UTF-8").at(name_offset))?,
        };
        *rest = lists;
        Ok(entry)
    }

    /// For the compiler, which shares the entries that have the same.
    #[doc(hidden)]
    pub fn bytes_after_ids(&self) -> &'a [u8] {
        &self.bytes[2 * size_of::<u64>()..]
    }

    /// The ID in the stack-map records.
    pub fn record_id(&self) -> u64 {
        self.endian.u64(self.fixed, 0)
    }

    /// The ID that the front end gave. It differs from the record ID only where the front end gave
    /// one ID to sites that need different entries.
    pub fn id(&self) -> u64 {
        self.endian.u64(self.fixed, 8)
    }

    /// The reserved bytes: a patchpoint's size, a statepoint's patch bytes or a stackmap's shadow.
    pub fn size(&self) -> u32 {
        self.endian.u32(self.fixed, 16)
    }

    /// The index of the site's target among the table's [targets](super::SiteTable::targets).
    pub fn target(&self) -> Option<u32> {
        self.endian.u32(self.fixed, 20).checked_sub(1)
    }

    /// The intrinsic that made the site.
    pub fn kind(&self) -> SiteKind {
        self.kind
    }

    /// What the runtime does with the site.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The site's calling convention.
    pub fn convention(&self) -> Convention {
        self.convention
    }

    /// Whether the live values are deoptimization state.
    pub fn has_deopt_state(&self) -> bool {
        self.fixed[27] & HAS_DEOPT_STATE != 0
    }

    /// Whether a thrown reference goes to the call's landing pad.
    pub fn catches(&self) -> bool {
        self.fixed[27] & CATCHES != 0
    }

    /// Whether it is a poll at which nothing may be thrown, so that interrupts wait for another.
    pub fn defers_interrupts(&self) -> bool {
        self.fixed[27] & DEFERS_INTERRUPTS != 0
    }

    /// The type of the result, if there is one.
    pub fn result(&self) -> Option<ValueType> {
        ValueType::from_code(self.fixed[28])
    }

    /// The types of the arguments.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = ValueType> + Clone + use<'a> {
        types(self.arguments)
    }

    /// The types of the live values. A statepoint's are its `deopt` bundle.
    pub fn values(&self) -> impl ExactSizeIterator<Item = ValueType> + Clone + use<'a> {
        types(self.values)
    }

    /// How many references each GC alloca holds, in record order.
    pub fn allocas(&self) -> impl ExactSizeIterator<Item = u32> + Clone + use<'a> {
        let endian = self.endian;
        self.allocas.iter().map(move |raw| endian.u32(raw, 0))
    }

    /// The function that a runtime call names. For a poll it may be
    /// [`UNGUARDED_LOOP`](super::UNGUARDED_LOOP), and otherwise it is empty.
    pub fn name(&self) -> &'a str {
        self.name
    }
}

fn types(validated_codes: &[u8]) -> impl ExactSizeIterator<Item = ValueType> + Clone {
    validated_codes.iter().map(|&code| ValueType::from_code(code).unwrap_or(ValueType::Opaque))
}
