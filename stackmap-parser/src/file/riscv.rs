//! RISC-V linkers shrink code, so an object gives each record's offset as a pair of relocations.

use alloc::borrow::Cow;

use object::{Architecture, Object, ObjectSymbol, RelocationFlags, RelocationTarget, elf};

use super::error::{Result, container};
use super::image::{Image, Section};

/// The section's bytes, with the record offsets that the code has before it is linked.
pub(super) fn fill_in_offsets<'a>(
    image: &Image<'a>,
    section: &Section<'a>,
) -> Result<Cow<'a, [u8]>> {
    let mut bytes = Cow::Borrowed(section.bytes);
    if image.is_linked() || image.file.architecture() != Architecture::Riscv64 {
        return Ok(bytes);
    }
    image.for_each_relocation(section, |offset, relocation| {
        let apply = match relocation.flags() {
            RelocationFlags::Elf { r_type: elf::R_RISCV_ADD32 } => u32::wrapping_add,
            RelocationFlags::Elf { r_type: elf::R_RISCV_SUB32 } => u32::wrapping_sub,
            _ => return Ok(()),
        };
        let RelocationTarget::Symbol(index) = relocation.target() else { return Ok(()) };
        let symbol = image.file.symbol_by_index(index).map_err(container)?;
        let term = symbol.address().wrapping_add_signed(relocation.addend()) as u32;
        let rest = usize::try_from(offset).ok().and_then(|start| bytes.to_mut().get_mut(start..));
        if let Some(field) = rest.and_then(<[u8]>::first_chunk_mut) {
            *field = apply(u32::from_le_bytes(*field), term).to_le_bytes();
        }
        Ok(())
    })?;
    Ok(bytes)
}
