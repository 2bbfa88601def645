//! Writes a function's exception table, in the format that GCC's personalities read.

use std::ops::Range;

use gimli::leb128::write::Leb128;
use gimli::{DW_EH_PE_omit, DW_EH_PE_uleb128};

use super::unwind::INDIRECT;
use super::{Anchor, Contents, Field, Object, Section};
use crate::quick::lir::SymbolId;

/// A call that has a landing pad. Offsets are from the function's start.
pub(in crate::quick) struct Catch {
    pub(in crate::quick) call: Range<u32>,
    pub(in crate::quick) pad: u32,
    /// The numbers of the types that it catches, and zero if it also cleans up.
    pub(in crate::quick) actions: Vec<u32>,
}

fn push_numbers<const N: usize>(bytes: &mut Vec<u8>, numbers: [u32; N]) {
    for number in numbers {
        bytes.extend(Leb128::unsigned(number.into()).bytes());
    }
}

/// Adds a chain of actions, and gives the number by which a call names it.
fn push_actions(bytes: &mut Vec<u8>, actions: &[u32]) -> u32 {
    let first = bytes.len() as u32 + 1;
    for (index, &action) in actions.iter().enumerate() {
        bytes.extend(Leb128::signed(action.into()).bytes());
        // The distance from here to the next, or zero.
        bytes.push(u8::from(index + 1 < actions.len()));
    }
    if actions.is_empty() { 0 } else { first }
}

impl Object {
    /// Gives its offset in [`Section::Exceptions`]. A type that is `None` matches every exception.
    pub(super) fn add_exception_table(
        &mut self,
        catches: &[Catch],
        types: &[Option<SymbolId>],
        code_length: u32,
    ) -> usize {
        let mut calls = Vec::new();
        let mut actions = Vec::new();
        let mut covered = 0;
        for Catch { call, pad, actions: chain } in catches {
            // C++ ends the program at a call that the table leaves out.
            if call.start > covered {
                push_numbers(&mut calls, [covered, call.start - covered, 0, 0]);
            }
            let action = push_actions(&mut actions, chain);
            push_numbers(&mut calls, [call.start, call.end - call.start, *pad, action]);
            covered = call.end;
        }
        push_numbers(&mut calls, [covered, code_length - covered, 0, 0]);

        let mut body = vec![DW_EH_PE_uleb128.0];
        push_numbers(&mut body, [calls.len() as u32]);
        body.extend(calls.into_iter().chain(actions));

        // Landing pads are counted from the function's start.
        let mut table = Contents { bytes: vec![DW_EH_PE_omit.0], ..Contents::default() };
        if types.is_empty() {
            table.bytes.push(DW_EH_PE_omit.0);
        } else {
            table.bytes.push(INDIRECT.0);
            push_numbers(&mut table.bytes, [(body.len() + 4 * types.len()) as u32]);
        }
        table.bytes.extend(body);
        // Types are counted backwards from the end.
        for ty in types.iter().rev() {
            match ty.map(|symbol| self.address_word(symbol)) {
                Some(word) => table.push_field(
                    self.target,
                    Field::Distance32,
                    Anchor::Section(Section::Addresses),
                    word,
                ),
                None => table.bytes.extend([0; 4]),
            }
        }
        self.append(Section::Exceptions, table, 4)
    }
}
