//! One function's bytes as they are written, with its labels, relocations and unwind rules.

use dynasmrt::{AssemblyOffset, DynasmApi};
use gimli::write::CallFrameInstruction as Rule;
use object::elf::RelocationType;

use crate::error::Result;
use crate::quick::allocate::{Allocation, Label};
use crate::quick::decline;
use crate::quick::frame::{Frame, LINK_BYTES};
use crate::quick::lir::{Function, SymbolId};
use crate::quick::object::{Anchor, Contents, Relocation, Symbols};
use crate::quick::registers::{Reg, Registers};

/// How far AArch64's conditional branches reach.
const NEAR_BYTES: usize = 1 << 20;
/// No step is longer, apart from a site's padding and a jump table.
const MAX_STEP_BYTES: usize = 64;

/// A field of the last four bytes that is to hold the distance to a label.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// The last byte, from its end.
    Byte,
    /// All four, from their end.
    Word,
    /// All four, from the start of a jump table.
    Entry { table: u32 },
    /// A count of instructions from their start, in `bits` bits from bit `shift`.
    Instructions { shift: u32, bits: u32 },
}

struct Link {
    end: u32,
    label: Label,
    reach: Reach,
}

pub(super) struct Assembled {
    pub(super) contents: Contents,
    /// Of the code, without the constants after it.
    pub(super) length: usize,
    pub(super) rules: Vec<(u32, Rule)>,
}

pub(super) struct Assembler<'a> {
    pub(super) frame: &'a Frame,
    pub(super) registers: &'static Registers,
    /// The function may be too long for AArch64's conditional branches.
    pub(super) is_vast: bool,
    symbols: &'a Symbols,
    contents: Contents,
    labels: Vec<Option<u32>>,
    links: Vec<Link>,
    /// The numbers that go after the code, in order.
    constants: Vec<(u64, Label)>,
    rules: Vec<(u32, Rule)>,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(
        frame: &'a Frame,
        registers: &'static Registers,
        symbols: &'a Symbols,
        function: &Function,
        allocation: &Allocation,
    ) -> Self {
        let (label_count, step_count) = (allocation.label_count, allocation.steps.len());
        let padding =
            function.calls.iter().filter_map(|call| call.entry.as_ref()).map(|it| it.size as usize);
        let tables = function.tables.iter().map(|table| 4 * table.len());
        let most_bytes = MAX_STEP_BYTES * step_count + padding.chain(tables).sum::<usize>();
        let mut labels = Vec::with_capacity(label_count as usize + 8);
        labels.resize(label_count as usize, None);
        Self {
            frame,
            registers,
            is_vast: most_bytes >= NEAR_BYTES,
            symbols,
            contents: Contents {
                bytes: Vec::with_capacity(8 * step_count + 64),
                relocations: Vec::new(),
            },
            labels,
            constants: Vec::new(),
            links: Vec::with_capacity(2 * label_count as usize),
            rules: Vec::with_capacity(32),
        }
    }

    pub(super) fn position(&self) -> u32 {
        self.contents.bytes.len() as u32
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub(super) fn place(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.position());
    }

    /// A new label, for the next instruction.
    pub(super) fn here(&mut self) -> Label {
        let label = self.new_label();
        self.place(label);
        label
    }

    pub(super) fn position_of(&self, label: Label) -> Option<u32> {
        self.labels[label.0 as usize]
    }

    /// Makes the last instruction refer to a label.
    pub(super) fn link(&mut self, label: Label, reach: Reach) {
        self.links.push(Link { end: self.position(), label, reach });
    }

    /// Makes the last instruction refer to a word that holds this number.
    pub(super) fn link_constant(&mut self, number: u64) {
        const MAX_SEARCHED: usize = 16;
        let mut recent = self.constants.iter().rev().take(MAX_SEARCHED);
        let label =
            recent.find(|known| known.0 == number).map(|known| known.1).unwrap_or_else(|| {
                let label = self.new_label();
                self.constants.push((number, label));
                label
            });
        self.link(label, Reach::Word);
    }

    /// Has the linker fill in the last four bytes.
    pub(super) fn relocate(&mut self, kind: RelocationType, symbol: SymbolId, addend: i32) {
        let offset = self.contents.bytes.len() - 4;
        self.contents.relocations.push(Relocation {
            offset,
            kind,
            anchor: Anchor::Symbol(symbol),
            addend: addend.into(),
        });
    }

    pub(super) fn is_near(&self, symbol: SymbolId) -> bool {
        self.symbols[symbol].is_near
    }

    /// Sets bits in the byte that is this far from the end. The assembler has no way to give an
    /// instruction a condition that is a variable.
    pub(super) fn set_bits(&mut self, from_end: usize, bits: u8) {
        let index = self.contents.bytes.len() - from_end;
        self.contents.bytes[index] |= bits;
    }

    /// Adds a table of distances to labels, and gives it the label `start`.
    pub(super) fn jump_table(&mut self, start: Label, targets: impl Iterator<Item = Label>) {
        self.place(start);
        let table = self.position();
        for target in targets {
            self.push_u32(0);
            self.link(target, Reach::Entry { table });
        }
    }

    fn rule(&mut self, rule: Rule) {
        self.rules.push((self.position(), rule));
    }

    fn dwarf(&self, register: Reg) -> gimli::Register {
        gimli::Register(self.registers.dwarf(register))
    }

    /// From here on, the caller's stack pointer is this far above a register.
    pub(super) fn caller_is_at(&mut self, register: Reg, offset: i32) {
        self.rule(Rule::Cfa(self.dwarf(register), offset));
    }

    /// The caller's register is now at this offset from the frame pointer.
    pub(super) fn has_saved(&mut self, register: Reg, offset: i32) {
        self.rule(Rule::Offset(self.dwarf(register), offset - LINK_BYTES));
    }

    pub(super) fn has_restored(&mut self, register: Reg) {
        self.rule(Rule::Restore(self.dwarf(register)));
    }

    /// The return address is now signed if it was not, and the other way round.
    pub(super) fn has_toggled_signing(&mut self) {
        self.rule(Rule::NegateRaState);
    }

    /// The code after an epilogue still has the whole frame.
    pub(super) fn remember_rules(&mut self) {
        self.rule(Rule::RememberState);
    }

    pub(super) fn restore_rules(&mut self) {
        self.rule(Rule::RestoreState);
    }

    pub(super) fn finish(mut self) -> Result<Assembled> {
        let length = self.position();
        for (number, label) in std::mem::take(&mut self.constants) {
            self.align(8, 0xcc);
            self.place(label);
            self.push_u64(number);
        }
        for Link { end, label, reach } in self.links {
            let target = i64::from(self.labels[label.0 as usize].expect("every label has a place"));
            let distance = target - i64::from(end);
            let (value, shift, bits) = match reach {
                Reach::Byte => (distance, 24, 8),
                Reach::Word => (distance, 0, 32),
                Reach::Entry { table } => (target - i64::from(table), 0, 32),
                Reach::Instructions { shift, bits } => ((distance + 4) / 4, shift, bits),
            };
            if value >> (bits - 1) != value >> 63 {
                decline!("a function of {} bytes", self.contents.bytes.len());
            }
            let field = ((value as u64 & ((1 << bits) - 1)) << shift) as u32;
            let bytes = &mut self.contents.bytes[end as usize - 4..end as usize];
            bytes.iter_mut().zip(field.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
        }
        // A rule after the last instruction would say nothing.
        self.rules.pop_if(|rule| rule.0 == length);
        Ok(Assembled { contents: self.contents, length: length as usize, rules: self.rules })
    }
}

impl Extend<u8> for Assembler<'_> {
    fn extend<T: IntoIterator<Item = u8>>(&mut self, bytes: T) {
        self.contents.bytes.extend(bytes);
    }
}

impl<'b> Extend<&'b u8> for Assembler<'_> {
    fn extend<T: IntoIterator<Item = &'b u8>>(&mut self, bytes: T) {
        self.contents.bytes.extend(bytes);
    }
}

impl DynasmApi for Assembler<'_> {
    fn offset(&self) -> AssemblyOffset {
        AssemblyOffset(self.contents.bytes.len())
    }

    fn push(&mut self, byte: u8) {
        self.contents.bytes.push(byte);
    }

    fn align(&mut self, alignment: usize, with: u8) {
        let length = self.contents.bytes.len().next_multiple_of(alignment);
        self.contents.bytes.resize(length, with);
    }
}
