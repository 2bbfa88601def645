//! Integers of over 64 bits, as words from the lowest. C's bit-fields and LLVM's loop analysis
//! make them of programs that have none.

use smallvec::SmallVec;

use super::{Builder, Condition};
use crate::quick::lir::Binary::{self, *};
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Kind, Relation};

/// The pieces of a value that each fit a register.
pub(in crate::quick) type Parts = SmallVec<[Operand; 1]>;

/// An integer of any width. Its last word is zero-extended.
#[derive(Clone, Copy)]
pub(in crate::quick) struct Wide<'a> {
    pub(in crate::quick) words: &'a [Operand],
    pub(in crate::quick) bits: u32,
}

fn bits_in_last_word(bits: u32) -> u32 {
    (bits - 1) % 64 + 1
}

impl Builder {
    /// The words that hold the lowest `bits` bits.
    fn narrowed(&mut self, mut words: Parts, bits: u32) -> Parts {
        words.truncate(bits.div_ceil(64) as usize);
        let last = words.len() - 1;
        words[last] = self.truncate(words[last], bits_in_last_word(bits));
        words
    }

    /// At least `count` words, with the number extended through all of them.
    fn extended(&mut self, Wide { words, bits }: Wide<'_>, is_signed: bool, count: usize) -> Parts {
        let mut words = Parts::from_slice(words);
        let mut filler = Operand::ZERO;
        if is_signed {
            let last = words.len() - 1;
            words[last] = self.sign_extend(words[last], bits_in_last_word(bits));
            filler = self.word(ShiftRightSigned, words[last], Bits(63));
        }
        words.resize(count.max(words.len()), filler);
        words
    }

    pub(in crate::quick) fn resize(
        &mut self,
        value: Wide<'_>,
        is_signed: bool,
        bits: u32,
    ) -> Parts {
        let words = self.extended(value, is_signed, bits.div_ceil(64) as usize);
        self.narrowed(words, bits)
    }

    /// There is none for a division, or a shift by a variable.
    pub(in crate::quick) fn wide(
        &mut self,
        op: Binary,
        left: Wide<'_>,
        right: &[Operand],
    ) -> Option<Parts> {
        let words = match (op, right[0]) {
            (And | Or | Xor, _) => {
                left.words.iter().zip(right).map(|(&a, &b)| self.word(op, a, b)).collect()
            }
            (Add | Subtract, _) => self.with_carries(op, left.words, right),
            (Multiply, _) => self.product(left.words, right),
            (ShiftLeft | ShiftRight | ShiftRightSigned, Bits(count)) => {
                self.shift_words(op, left, count % u64::from(left.bits))
            }
            _ => return None,
        };
        Some(self.narrowed(words, left.bits))
    }

    fn with_carries(&mut self, op: Binary, left: &[Operand], right: &[Operand]) -> Parts {
        let mut carry = Operand::ZERO;
        let mut words = Parts::new();
        for (&left, &right) in left.iter().zip(right) {
            let mut word = left;
            for term in [right, std::mem::replace(&mut carry, Operand::ZERO)] {
                let before = word;
                word = self.word(op, before, term);
                let relation = if op == Add { Relation::Below } else { Relation::Above };
                let wraps = self.compare(relation, 64, word, before);
                let wraps = self.truth(wraps);
                carry = self.word(Or, carry, wraps);
            }
            words.push(word);
        }
        words
    }

    fn product(&mut self, left: &[Operand], right: &[Operand]) -> Parts {
        let mut sum = Parts::from_elem(Operand::ZERO, left.len());
        for (position, &factor) in right.iter().enumerate() {
            for (op, shift) in [(Multiply, position), (MultiplyHigh, position + 1)] {
                let mut row = Parts::from_elem(Operand::ZERO, shift);
                row.extend(
                    left[..left.len() - shift].iter().map(|&word| self.word(op, word, factor)),
                );
                sum = self.with_carries(Add, &sum, &row);
            }
        }
        sum
    }

    fn shift_words(&mut self, op: Binary, value: Wide<'_>, count: u64) -> Parts {
        let length = value.words.len();
        // A shift to the left is one to the right, of the number with zeros put below it.
        let mut words = self.extended(value, op == ShiftRightSigned, 2 * length + 1);
        let mut count = count;
        if op == ShiftLeft {
            words.rotate_right(length);
            count = 64 * length as u64 - count;
        }
        let pairs = words[count as usize / 64..].windows(2).take(length);
        let joined = |pair: &[Operand]| {
            if count.is_multiple_of(64) {
                return pair[0];
            }
            let low = self.word(ShiftRight, pair[0], Bits(count % 64));
            let high = self.word(ShiftLeft, pair[1], Bits(64 - count % 64));
            self.word(Or, low, high)
        };
        pairs.map(joined).collect()
    }

    pub(in crate::quick) fn compare_wide(
        &mut self,
        relation: Relation,
        left: Wide<'_>,
        right: &[Operand],
    ) -> Condition {
        let unsigned = match relation {
            Relation::Less => Relation::Below,
            Relation::Greater => Relation::Above,
            other => other,
        };
        // The highest word that differs decides.
        let mut holds = Bits((relation == Relation::Equal).into());
        for (index, (&a, &b)) in left.words.iter().zip(right).enumerate() {
            let is_last = index + 1 == right.len();
            let (relation, bits) =
                if is_last { (relation, bits_in_last_word(left.bits)) } else { (unsigned, 64) };
            let here = self.compare(relation, bits, a, b);
            let here = self.truth(here);
            let are_equal = self.compare(Relation::Equal, 64, a, b);
            holds = self.select(are_equal, Kind::Integer, holds, here);
        }
        self.is_true(holds)
    }
}
