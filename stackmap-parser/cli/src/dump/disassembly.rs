//! The code around a site.
//!
//! A listing starts one instruction ahead of the site, because a statepoint's record follows its
//! call. `>` marks the record's address and `*` the other reserved bytes.

use std::io::{self, Write};

use iced_x86::{DecoderOptions, Formatter, IntelFormatter};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64;

use crate::model::{Function, Site};
use crate::target::Target;

const MAX_LINES: usize = 32;
/// How many instructions follow the record's address when the site's size is zero or unknown.
const CONTEXT_LINES: usize = 3;
/// How far back to start decoding in search of the instruction ahead of the site.
const MAX_RUN_UP: usize = 1 << 14;

pub fn write(
    out: &mut impl Write,
    target: Target,
    function: &Function<'_>,
    site: &Site<'_>,
) -> io::Result<()> {
    let (Ok(address), Some(bytes)) = (function.address, function.code()) else {
        return writeln!(out, "    no code: the function's address is unresolved");
    };
    let code = Code { target, address, bytes };
    let record = site.record.offset() as usize;
    if record > bytes.len() {
        return writeln!(out, "    no code: the record is outside its function");
    }
    let reserved = site.reserved();
    let reserved = reserved.start.max(0) as usize..reserved.end as usize;

    let mut offset = code.instruction_before(reserved.start, site.previous_offset as usize);
    let mut context_left = if reserved.is_empty() { CONTEXT_LINES } else { 1 };
    for _ in 0..MAX_LINES {
        if offset >= bytes.len() || context_left == 0 {
            return Ok(());
        }
        let mark = match offset {
            _ if offset == record => '>',
            _ if reserved.contains(&offset) => '*',
            _ => ' ',
        };
        let instruction = code.instruction(offset);
        let hex: Vec<_> = instruction.iter().map(|byte| format!("{byte:02x}")).collect();
        let line = format!("{:<29}  {}", hex.join(" "), code.text(offset));
        writeln!(out, "    {mark} {:6x}  {}", code.address_of(offset), line.trim_end())?;
        context_left -= usize::from(offset >= reserved.end);
        offset += instruction.len();
    }
    writeln!(out, "      ...")
}

struct Code<'a> {
    target: Target,
    address: u64,
    bytes: &'a [u8],
}

impl Code<'_> {
    fn address_of(&self, offset: usize) -> u64 {
        self.address.wrapping_add(offset as u64)
    }

    /// Instructions vary in length, so this decodes forwards from one that is known to start.
    fn instruction_before(&self, offset: usize, known_start: usize) -> usize {
        if offset.checked_sub(known_start).is_none_or(|run_up| run_up > MAX_RUN_UP) {
            return offset;
        }
        let (mut previous, mut next) = (offset, known_start);
        while next < offset {
            (previous, next) = (next, next + self.instruction(next).len());
        }
        if next == offset { previous } else { offset }
    }

    /// At least one byte, for an offset within the code.
    fn instruction(&self, offset: usize) -> &[u8] {
        let rest = &self.bytes[offset..];
        let length = match self.target {
            Target::X86_64 => self.x86_64(offset).len(),
            Target::S390x => [2, 4, 4, 6][usize::from(rest[0] >> 6)],
            Target::RiscV64 if rest[0] & 3 != 3 => 2,
            _ => 4,
        };
        &rest[..length.clamp(1, rest.len())]
    }

    fn x86_64(&self, offset: usize) -> iced_x86::Instruction {
        let (rest, address) = (&self.bytes[offset..], self.address_of(offset));
        iced_x86::Decoder::with_ip(64, rest, address, DecoderOptions::NONE).decode()
    }

    /// Empty on the targets that have no decoder here.
    fn text(&self, offset: usize) -> String {
        let mut text = String::new();
        match self.target {
            Target::X86_64 => intel_formatter().format(&self.x86_64(offset), &mut text),
            // Instructions are little-endian even where data is not.
            Target::AArch64 | Target::AArch64Be => {
                let mut reader = U8Reader::new(&self.bytes[offset..]);
                let decoded = a64::InstDecoder::default().decode(&mut reader);
                text = decoded.map_or_else(|_| "(bad)".to_owned(), |found| found.to_string());
            }
            _ => {}
        }
        text
    }
}

fn intel_formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    formatter
}
