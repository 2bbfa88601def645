//! Reduces call frame information to the few numbers that a stack walk needs.
//!
//! A record's stack size cannot find the caller: it leaves out pushed arguments, is unknown for
//! dynamic frames, and on AArch64 does not say where `x29` and `x30` are.

use std::ops::Range;

use gimli::{
    AArch64, BaseAddresses, CallFrameInstruction, CfaRule, EhFrame, EhFrameOffset, EndianSlice,
    FrameDescriptionEntry, NativeEndian, RegisterRule, UnwindContext, UnwindSection,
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
    /// The bytes of arguments that were pushed for the call, which a landing pad expects gone.
    pub(crate) pushed: u32,
}

/// A function's entry in `.eh_frame`.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) code: Range<usize>,
    pub(crate) entry: usize,
}

/// A relocated `.eh_frame` section, at the address it was relocated for.
pub(crate) struct Cfi<'a> {
    bytes: &'a [u8],
    section: EhFrame<Reader<'a>>,
    bases: BaseAddresses,
    may_skip_entries: bool,
}

pub(crate) const UNREAD_EXTENSIONS: &str =
    "return addresses signed with key B, and tagged stacks, are not supported";

fn malformed(error: gimli::Error) -> Error {
    if error == gimli::Error::UnknownAugmentation {
        return error!(BadCode, "its .eh_frame cannot be read: {UNREAD_EXTENSIONS}");
    }
    error!(BadCode, "its .eh_frame cannot be read: {error}")
}

impl<'a> Cfi<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let mut section = EhFrame::new(bytes, NativeEndian);
        if cfg!(target_arch = "aarch64") {
            section.set_vendor(Vendor::AArch64);
        }
        let bases = BaseAddresses::default().set_eh_frame(bytes.as_ptr().addr() as u64);
        Self { bytes, section, bases, may_skip_entries: false }
    }

    /// Whether [`Self::extents`] leaves out, rather than refuses, the entries that need an
    /// extension which we do not read. A linked file may have them for code that is not managed.
    pub(crate) fn skipping_extensions(self, may_skip_entries: bool) -> Self {
        Self { may_skip_entries, ..self }
    }

    /// Every function's entry, in order of address.
    pub(crate) fn extents(&self) -> Result<Vec<Extent>> {
        let mut extents = Vec::new();
        for entry in self.function_entries() {
            match self.section.fde_from_offset(
                &self.bases,
                EhFrameOffset(entry?),
                EhFrame::cie_from_offset,
            ) {
                Ok(fde) => {
                    let code = fde.initial_address() as usize..fde.end_address() as usize;
                    extents.push(Extent { code, entry: fde.offset() });
                }
                Err(gimli::Error::UnknownAugmentation) if self.may_skip_entries => {}
                Err(error) => return Err(malformed(error)),
            }
        }
        extents.sort_unstable_by_key(|extent| (extent.code.start, extent.code.end));
        Ok(extents)
    }

    /// The offsets of the entries that are not shared ones. gimli's own iterator stops for good at
    /// the first shared entry that it cannot read.
    fn function_entries(&self) -> impl Iterator<Item = Result<usize>> {
        let word_at = |offset: usize| {
            let word = self.bytes.get(offset..)?.first_chunk()?;
            Some(u32::from_ne_bytes(*word) as usize)
        };
        let mut next = Some(0);
        std::iter::from_fn(move || {
            loop {
                let entry = next.take().filter(|&entry| entry < self.bytes.len())?;
                let end = match word_at(entry) {
                    Some(0) => return None,
                    Some(len) if len >= 4 && entry + 4 + len <= self.bytes.len() => entry + 4 + len,
                    _ => {
                        return Some(Err(error!(
                            BadCode,
                            "an entry passes the end of its .eh_frame"
                        )));
                    }
                };
                next = Some(end);
                let is_shared = word_at(entry + 4) == Some(0);
                if !is_shared {
                    return Some(Ok(entry));
                }
            }
        })
    }

    fn fde(&self, entry: usize) -> Result<FrameDescriptionEntry<Reader<'a>>> {
        self.section
            .fde_from_offset(&self.bases, EhFrameOffset(entry), EhFrame::cie_from_offset)
            .map_err(malformed)
    }

    /// The address of a function's exception table.
    pub(crate) fn exception_table(&self, entry: usize) -> Result<Option<usize>> {
        Ok(self.fde(entry)?.lsda().map(|pointer| pointer.pointer() as usize))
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
    let pushed = row.saved_args_size().try_into().ok()?;
    is_whole.then(|| Rule { step, saved: saved.into(), pushed })
}

#[cfg(test)]
mod tests {
    use super::Cfi;

    /// A shared entry with this augmentation, and a function's entry that uses it.
    fn entries(augmentation: &[u8; 4], start: u64) -> Vec<u8> {
        let mut shared = [&[0, 0, 0, 0, 1][..], augmentation].concat();
        shared.truncate(5 + augmentation.iter().position(|&byte| byte == 0).unwrap() + 1);
        shared.extend([1, 1, 30, 1, 0]);
        shared.resize(20, 0);
        let function =
            [&28_u32.to_le_bytes()[..], &start.to_le_bytes(), &8_u64.to_le_bytes(), &[0; 8]];
        [&20_u32.to_le_bytes()[..], &shared, &28_u32.to_le_bytes(), &function.concat()].concat()
    }

    #[test]
    fn functions_that_use_key_b_do_not_hide_the_rest_of_a_linked_file() {
        let section = [entries(b"zRB\0", 0x100), entries(b"zR\0\0", 0x200)].concat();
        let extents = Cfi::new(&section).skipping_extensions(true).extents().unwrap();
        assert_eq!(Vec::from_iter(extents.iter().map(|extent| extent.code.start)), [0x200]);
        assert!(Cfi::new(&section).extents().unwrap_err().to_string().contains("key B"));
    }
}
