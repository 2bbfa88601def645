//! Relocations, as a value to compute and a field to put it in.

use object::elf::{self, RelocationType};

/// What the relocation refers to, before its addend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Referent {
    Symbol,
    /// The symbol, or a veneer if that is too far away.
    Callee,
    /// The symbol's entry in the global offset table.
    GotEntry,
    /// For a thread-local variable: the function that finds it, and then its distance.
    Descriptor,
    Got,
}

/// What is subtracted from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Zero,
    Place,
    /// As `Place`, with both rounded down to 4 KiB.
    Page,
    Got,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Word64,
    Signed32,
    Unsigned32,
    /// In an instruction: `bits` bits of the value from bit `from`, put at bit `to`. If `whole`,
    /// the value must have no others.
    Bits {
        from: u32,
        bits: u32,
        to: u32,
        whole: bool,
    },
    /// An offset within a page, in units of `1 << scale`.
    PageOffset {
        scale: u32,
    },
    /// The split immediate of `adr` or `adrp`, in units of `1 << scale`.
    Address {
        scale: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Recipe(pub(super) Referent, pub(super) Origin, pub(super) Field);

pub(crate) const MACHINE: elf::Machine =
    if cfg!(target_arch = "x86_64") { elf::EM_X86_64 } else { elf::EM_AARCH64 };

pub(super) fn recipe(kind: RelocationType, is_thread_local: bool) -> Option<Recipe> {
    match (MACHINE == elf::EM_X86_64, is_thread_local) {
        (true, false) => x86_64(kind),
        (true, true) => x86_64_thread_local(kind),
        (false, false) => aarch64(kind),
        (false, true) => aarch64_thread_local(kind),
    }
}

/// Such a one is only a mark for a linker.
pub(super) fn changes_nothing(kind: RelocationType) -> bool {
    kind.0 == 0 || MACHINE == elf::EM_AARCH64 && kind == elf::R_AARCH64_TLSDESC_CALL
}

pub(super) fn name(kind: RelocationType) -> String {
    elf::machine_names(MACHINE)
        .r
        .name(kind)
        .map_or_else(|| format!("type {}", kind.0), String::from)
}

fn x86_64(kind: RelocationType) -> Option<Recipe> {
    use {Field::*, Referent::*};
    Some(match kind {
        elf::R_X86_64_64 => Recipe(Symbol, Origin::Zero, Word64),
        elf::R_X86_64_32 => Recipe(Symbol, Origin::Zero, Unsigned32),
        elf::R_X86_64_32S => Recipe(Symbol, Origin::Zero, Signed32),
        elf::R_X86_64_PC32 => Recipe(Symbol, Origin::Place, Signed32),
        elf::R_X86_64_PC64 => Recipe(Symbol, Origin::Place, Word64),
        elf::R_X86_64_PLT32 => Recipe(Callee, Origin::Place, Signed32),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            Recipe(GotEntry, Origin::Place, Signed32)
        }
        elf::R_X86_64_GOT64 => Recipe(GotEntry, Origin::Got, Word64),
        elf::R_X86_64_GOTOFF64 | elf::R_X86_64_PLTOFF64 => Recipe(Symbol, Origin::Got, Word64),
        elf::R_X86_64_GOTPC32 => Recipe(Got, Origin::Place, Signed32),
        elf::R_X86_64_GOTPC64 => Recipe(Got, Origin::Place, Word64),
        _ => return None,
    })
}

fn aarch64(kind: RelocationType) -> Option<Recipe> {
    use {Field::*, Referent::*};
    let branch = |bits, to| Bits { from: 2, bits, to, whole: true };
    let half = |index: u32| {
        Recipe(Symbol, Origin::Zero, Bits { from: 16 * index, bits: 16, to: 5, whole: false })
    };
    let in_page = |scale| Recipe(Symbol, Origin::Zero, PageOffset { scale });
    Some(match kind {
        elf::R_AARCH64_ABS64 => Recipe(Symbol, Origin::Zero, Word64),
        elf::R_AARCH64_ABS32 => Recipe(Symbol, Origin::Zero, Unsigned32),
        elf::R_AARCH64_PREL32 => Recipe(Symbol, Origin::Place, Signed32),
        elf::R_AARCH64_PREL64 => Recipe(Symbol, Origin::Place, Word64),
        elf::R_AARCH64_PLT32 => Recipe(Callee, Origin::Place, Signed32),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            Recipe(Callee, Origin::Place, branch(26, 0))
        }
        elf::R_AARCH64_CONDBR19 | elf::R_AARCH64_LD_PREL_LO19 => {
            Recipe(Symbol, Origin::Place, branch(19, 5))
        }
        elf::R_AARCH64_TSTBR14 => Recipe(Symbol, Origin::Place, branch(14, 5)),
        elf::R_AARCH64_ADR_PREL_LO21 => Recipe(Symbol, Origin::Place, Address { scale: 0 }),
        elf::R_AARCH64_ADR_PREL_PG_HI21 => Recipe(Symbol, Origin::Page, Address { scale: 12 }),
        elf::R_AARCH64_ADR_GOT_PAGE => Recipe(GotEntry, Origin::Page, Address { scale: 12 }),
        elf::R_AARCH64_LD64_GOT_LO12_NC => Recipe(GotEntry, Origin::Zero, PageOffset { scale: 3 }),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => in_page(0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => in_page(1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => in_page(2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => in_page(3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => in_page(4),
        elf::R_AARCH64_MOVW_UABS_G0_NC => half(0),
        elf::R_AARCH64_MOVW_UABS_G1_NC => half(1),
        elf::R_AARCH64_MOVW_UABS_G2_NC => half(2),
        elf::R_AARCH64_MOVW_UABS_G3 => half(3),
        _ => return None,
    })
}

fn x86_64_thread_local(kind: RelocationType) -> Option<Recipe> {
    use {Field::*, Referent::*};
    Some(match kind {
        elf::R_X86_64_TLSGD => Recipe(Descriptor, Origin::Place, Signed32),
        elf::R_X86_64_GOTTPOFF => Recipe(GotEntry, Origin::Place, Signed32),
        elf::R_X86_64_TPOFF32 => Recipe(Symbol, Origin::Zero, Signed32),
        _ => return None,
    })
}

fn aarch64_thread_local(kind: RelocationType) -> Option<Recipe> {
    use {Field::*, Referent::*};
    let page = |referent| Recipe(referent, Origin::Page, Address { scale: 12 });
    let in_page = |referent, scale| Recipe(referent, Origin::Zero, PageOffset { scale });
    Some(match kind {
        elf::R_AARCH64_TLSDESC_ADR_PAGE21 => page(Descriptor),
        elf::R_AARCH64_TLSDESC_LD64_LO12 => in_page(Descriptor, 3),
        elf::R_AARCH64_TLSDESC_ADD_LO12 => in_page(Descriptor, 0),
        elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => page(GotEntry),
        elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => in_page(GotEntry, 3),
        _ => return None,
    })
}

impl Field {
    pub(super) fn len(self) -> usize {
        if self == Self::Word64 { 8 } else { 4 }
    }

    /// Writes `value` to `bytes`, which are `len` long, unless it is out of range or misaligned.
    pub(super) fn fill(self, bytes: &mut [u8], value: i64) -> Option<()> {
        let scaled = |scale: u32, bits: u32| {
            let fits =
                value.trailing_zeros() >= scale && matches!(value >> (scale + bits - 1), 0 | -1);
            fits.then_some((value >> scale) as u32 & ((1 << bits) - 1))
        };
        let (mask, bits): (u32, u32) = match self {
            Self::Word64 => {
                bytes.copy_from_slice(&value.to_le_bytes());
                return Some(());
            }
            Self::Signed32 => (!0, i32::try_from(value).ok()? as u32),
            Self::Unsigned32 => (!0, u32::try_from(value).ok()?),
            Self::Bits { from, bits, to, whole } => {
                let mask = (1 << bits) - 1;
                let field = if whole { scaled(from, bits)? } else { (value >> from) as u32 & mask };
                (mask << to, field << to)
            }
            Self::PageOffset { scale } if value.trailing_zeros() < scale => return None,
            Self::PageOffset { scale } => (0xfff << 10, (value as u32 & 0xfff) >> scale << 10),
            Self::Address { scale } => {
                let field = scaled(scale, 21)?;
                (3 << 29 | 0x7_ffff << 5, (field & 3) << 29 | field >> 2 << 5)
            }
        };
        let word = bytes.first_chunk_mut()?;
        *word = (u32::from_le_bytes(*word) & !mask | bits).to_le_bytes();
        Some(())
    }
}
