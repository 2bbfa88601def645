//! Reduces call frame information to the few numbers that a stack walk needs.
//!
//! A record's stack size cannot find the caller: it leaves out pushed arguments, is unknown for
//! dynamic frames, and on AArch64 does not say where `x29` and `x30` are.

use std::ops::Range;

use gimli::{
    AArch64, BaseAddresses, CallFrameInstruction, CfaRule, CieOrFde, EhFrame, EhFrameOffset,
    EndianSlice, FrameDescriptionEntry, NativeEndian, RegisterRule, UnwindContext, UnwindSection,
    UnwindTableRow, Vendor,
};

use crate::arch;
use crate::error::{Error, Result, bail, error};

type Reader<'a> = EndianSlice<'a, NativeEndian>;

/// How to get from a frame to its caller. Offsets are from the caller's stack pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    /// The caller's stack pointer is this much above the frame pointer or the stack pointer.
    pub(crate) caller_sp: i32,
    pub(crate) return_address: i16,
    /// Where the caller's frame pointer is saved, or zero if it is still in its register.
    pub(crate) caller_fp: i16,
    pub(crate) from_fp: bool,
    pub(crate) is_signed: bool,
}

impl Step {
    /// Whether the frame pointer points at the caller's, with the return address above it.
    pub(crate) fn is_chained(&self) -> bool {
        let has_record_on_top = self.caller_fp == -16 && self.return_address == -8;
        self.from_fp && !self.is_signed && self.caller_sp == 16 && has_record_on_top
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rule {
    pub(crate) step: Step,
    /// Each register that the frame has saved for its caller, and where.
    pub(crate) saved: Box<[(u16, i32)]>,
}

/// A function's entry in `.eh_frame`.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) code: Range<usize>,
    pub(crate) entry: usize,
}

/// A relocated `.eh_frame` section, at the address it was relocated for.
pub(crate) struct Cfi<'a> {
    section: EhFrame<Reader<'a>>,
    bases: BaseAddresses,
}

fn malformed(error: gimli::Error) -> Error {
    error!(BadCode, "its .eh_frame cannot be read: {error}")
}

impl<'a> Cfi<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let mut section = EhFrame::new(bytes, NativeEndian);
        if cfg!(target_arch = "aarch64") {
            section.set_vendor(Vendor::AArch64);
        }
        Self { section, bases: BaseAddresses::default().set_eh_frame(bytes.as_ptr().addr() as u64) }
    }

    /// Every function's entry, in order of address.
    pub(crate) fn extents(&self) -> Result<Vec<Extent>> {
        let mut extents = Vec::new();
        let mut entries = self.section.entries(&self.bases);
        while let Some(entry) = entries.next().map_err(malformed)? {
            if let CieOrFde::Fde(partial) = entry {
                let fde = partial.parse(EhFrame::cie_from_offset).map_err(malformed)?;
                let code = fde.initial_address() as usize..fde.end_address() as usize;
                extents.push(Extent { code, entry: fde.offset() });
            }
        }
        extents.sort_unstable_by_key(|extent| (extent.code.start, extent.code.end));
        Ok(extents)
    }

    fn fde(&self, entry: usize) -> Result<FrameDescriptionEntry<Reader<'a>>> {
        self.section
            .fde_from_offset(&self.bases, EhFrameOffset(entry), EhFrame::cie_from_offset)
            .map_err(malformed)
    }

    /// Refuses a frame whose size depends on the SVE vector length: its stack map is wrong.
    pub(crate) fn refuse_scalable(&self, entry: usize) -> Result<()> {
        if !cfg!(target_arch = "aarch64") {
            return Ok(());
        }
        let fde = self.fde(entry)?;
        let mut instructions = fde.instructions(&self.section, &self.bases);
        while let Some(instruction) = instructions.next().map_err(malformed)? {
            use CallFrameInstruction::{DefCfaExpression, Expression, Offset};
            if matches!(
                instruction,
                DefCfaExpression { .. } | Expression { .. } | Offset { register: AArch64::VG, .. }
            ) {
                bail!(
                    BadCode,
                    "its frame holds SVE vectors, which make LLVM's stack map wrong; compile it without SVE"
                );
            }
        }
        Ok(())
    }

    /// The rule in force at each of `addresses`, which ascend.
    pub(crate) fn rules(
        &self,
        entry: usize,
        addresses: impl Iterator<Item = usize>,
    ) -> Result<Vec<Rule>> {
        let (fde, mut context) = (self.fde(entry)?, UnwindContext::new());
        let mut rows = fde.rows(&self.section, &self.bases, &mut context).map_err(malformed)?;
        let mut addresses = addresses.peekable();
        let mut rules = Vec::new();
        while let Some(&address) = addresses.peek() {
            let Some(row) = rows.next_row().map_err(malformed)? else {
                bail!(BadCode, "its .eh_frame does not cover {address:#x}");
            };
            while let Some(address) = addresses.next_if(|&address| row.contains(address as u64)) {
                let unsupported = || {
                    error!(BadCode, "its frame at {address:#x} has a layout that is not supported")
                };
                rules.push(reduce(row).ok_or_else(unsupported)?);
            }
        }
        Ok(rules)
    }
}

fn reduce(row: &UnwindTableRow<usize>) -> Option<Rule> {
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    let from_fp = register.0 == arch::FP;
    let mut step = Step { caller_sp: offset.try_into().ok()?, from_fp, ..Step::default() };
    let mut saved = Vec::new();
    for (register, rule) in row.registers() {
        match (register.0, rule) {
            (arch::RETURN_ADDRESS, &RegisterRule::Offset(at)) => {
                step.return_address = at.try_into().ok()?
            }
            (number, &RegisterRule::Offset(at)) => {
                if number == arch::FP {
                    step.caller_fp = at.try_into().ok()?;
                }
                saved.push((number, at.try_into().ok()?));
            }
            (_, &RegisterRule::Constant(state)) if *register == AArch64::RA_SIGN_STATE => {
                step.is_signed = state & 1 != 0;
            }
            (_, RegisterRule::SameValue) => {}
            _ => return None,
        }
    }
    let is_whole =
        (from_fp || register.0 == arch::SP) && step.return_address < 0 && step.caller_sp > 0;
    is_whole.then(|| Rule { step, saved: saved.into() })
}
