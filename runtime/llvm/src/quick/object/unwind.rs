//! Writes `.eh_frame`, by which the runtime, debuggers and other languages' unwinders walk frames.

use std::ops::Range;

use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec,
    FrameDescriptionEntry, RelocateWriter, RelocationTarget,
};
use gimli::{
    DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe, Encoding, Format, LittleEndian,
};

use super::{Anchor, Catch, Contents, Field, Object, Relocation, Section};
use crate::Target;
use crate::error::{Result, refuse};
use crate::quick::lir::Personality;

pub(super) const DISTANCE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
/// The distance to a word that holds the address.
pub(super) const INDIRECT: DwEhPe = DwEhPe(DISTANCE.0 | DW_EH_PE_indirect.0);

/// How to leave one function, from any of its instructions. Offsets are from its start.
#[derive(Default)]
pub(in crate::quick) struct Unwinding {
    pub(in crate::quick) rules: Vec<(u32, CallFrameInstruction)>,
    pub(in crate::quick) catches: Vec<Catch>,
}

/// What holds at every function's first instruction.
fn common_entry(target: Target) -> CommonInformationEntry {
    let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 1 };
    let (return_address, stack_pointer, pushed) = match target {
        Target::X86_64 => (gimli::X86_64::RA, gimli::X86_64::RSP, 8),
        Target::Aarch64 => (gimli::AArch64::X30, gimli::AArch64::SP, 0),
    };
    let mut entry = CommonInformationEntry::new(
        encoding,
        target.instruction_alignment() as u8,
        -8,
        return_address,
    );
    entry.fde_address_encoding = DISTANCE;
    entry.add_instruction(CallFrameInstruction::Cfa(stack_pointer, pushed));
    if pushed > 0 {
        entry.add_instruction(CallFrameInstruction::Offset(return_address, -pushed));
    }
    entry
}

struct Writer {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<gimli::write::Relocation>,
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// gimli's symbols are numbers, and ours are those of sections.
fn address_in(section: Section, offset: i64) -> Address {
    Address::Symbol { symbol: section as usize, addend: offset }
}

impl Object {
    /// `code` is in the text section.
    pub(in crate::quick) fn add_unwinding(
        &mut self,
        code: Range<usize>,
        unwinding: Unwinding,
        personality: Option<&Personality>,
    ) {
        let mut common = common_entry(self.target);
        let length = code.len() as u32;
        let mut entry =
            FrameDescriptionEntry::new(address_in(Section::Text, code.start as i64), length);
        if !unwinding.catches.is_empty() {
            let types = personality.map_or(&[][..], |personality| &personality.types);
            let table = self.add_exception_table(&unwinding.catches, types, length);
            common.lsda_encoding = Some(DISTANCE);
            entry.lsda = Some(address_in(Section::Exceptions, table as i64));
            // With none, other languages' exceptions pass, as they should when references are thrown.
            if let Some(personality) = personality {
                let word = self.address_word(personality.function);
                common.personality = Some((INDIRECT, address_in(Section::Addresses, word)));
            }
        }
        for (offset, rule) in unwinding.rules {
            entry.add_instruction(offset, rule);
        }
        let common = self.unwind.add_cie(common);
        self.unwind.add_fde(common, entry);
    }

    pub(super) fn add_unwind_table(&mut self) -> Result<()> {
        if self.unwind.fde_count() == 0 {
            return Ok(());
        }
        let mut table =
            EhFrame(Writer { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
        if let Err(cause) = self.unwind.write_eh_frame(&mut table) {
            refuse!(
                CodeGeneration,
                "no unwind table can be written ({cause}); please report this with the IR"
            );
        }
        let Writer { bytes, relocations } = table.0;
        let kind = Field::Distance32.kind(self.target);
        let convert = |gimli::write::Relocation { offset, target, addend, .. }| {
            let RelocationTarget::Symbol(section) = target else {
                unreachable!("only DWARF's has others")
            };
            Relocation { offset, kind, anchor: Anchor::Section(Section::ALL[section]), addend }
        };
        let relocations = relocations.into_iter().map(convert).collect();
        self.append(Section::Unwind, Contents { bytes: bytes.into_vec(), relocations }, 8);
        Ok(())
    }
}
