//! Cases that differ only in one key and in the field or callee that it selects.
//!
//! ```text
//!       lea r11, [object + 16];  cmp shape, A;  je  found
//!       lea r11, [object + 24];  cmp shape, B;  jne failure
//!       ...the site's spare bytes...
//!   found:
//!       mov result, [r11]
//! ```
//!
//! A hit takes at most one branch, where a chain takes one for every case that it passes. The
//! spare bytes come before `found`, so that the same branch gets past them.

use super::instructions::Place::Memory;
use super::instructions::*;
use super::{X86_64, choose_callee, compare, is_plain};
use crate::encode::{Code, Exits, Isa, Target};
use crate::{Case, Field, Guard, Outcome, Store};

/// With no more cases than this, a short branch gets past the others.
const MOST_CASES: usize = 6;

/// What a case puts in `r11`, and what is then done with it.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Load(Field),
    Store(Store),
    Call(usize),
}

impl Choice {
    fn of(case: &Case) -> Option<Self> {
        if case.steps.is_some() || case.counter.is_some() {
            return None;
        }
        match (case.store, case.outcome, case.transition) {
            (None, Outcome::Load(field @ Field { through: None, .. }), None) => {
                Some(Self::Load(field))
            }
            (Some(store), Outcome::Nothing, None) if store.field.through.is_none() => {
                Some(Self::Store(store))
            }
            (None, Outcome::Call(target), None) => Some(Self::Call(target)),
            _ => None,
        }
    }

    fn ends_like(self, other: Self) -> bool {
        match (self, other) {
            (Self::Load(_), Self::Load(_)) | (Self::Call(_), Self::Call(_)) => true,
            (Self::Store(one), Self::Store(other)) => one.value == other.value,
            _ => false,
        }
    }
}

/// Emits nothing unless the cases suit.
pub(super) fn emit(
    code: &mut Code,
    cases: &[&Case],
    exits: Exits<'_>,
    failure: Target,
) -> Option<()> {
    let operands = exits.operands;
    let first = cases.first().filter(|_| (2..=MOST_CASES).contains(&cases.len()))?;
    let (shared, ending) = (first.guards.split_last()?.1, Choice::of(first)?);
    let parts = |case: &Case| -> Option<(Guard, Choice)> {
        let (key, leading) = case.guards.split_last()?;
        let choice = Choice::of(case).filter(|choice| choice.ends_like(ending))?;
        // Any other comparison needs `r11` itself.
        (leading == shared && is_plain(key, operands.bytes_of(key.subject)))
            .then_some((*key, choice))
    };
    let parts: arrayvec::ArrayVec<_, MOST_CASES> =
        cases.iter().map(|case| parts(case)).collect::<Option<_>>()?;

    let is_body = !code.movable;
    if is_body && !shared.is_empty() {
        X86_64::open_gate(code, Some(first), operands);
    }
    for guard in shared {
        X86_64::guard(code, guard, operands, failure);
    }
    let mut branches = arrayvec::ArrayVec::<usize, MOST_CASES>::new();
    for (index, (key, choice)) in parts.iter().enumerate() {
        match *choice {
            Choice::Call(target) => choose_callee(code, target),
            Choice::Load(field) | Choice::Store(Store { field, .. }) => {
                let start = code.bytes.len();
                op(
                    code,
                    8,
                    LOAD_ADDRESS,
                    R11,
                    Memory(general(operands, field.argument), field.offset),
                );
                // As the gate, it has to be as long as a jump.
                while is_body && start == 0 && code.bytes.len() < X86_64::BRANCH {
                    code.bytes.insert(0, NULL_PREFIX);
                }
            }
        }
        compare(code, key, operands);
        if index + 1 == parts.len() {
            branch_if(code, NOT_EQUAL, failure);
        } else if is_body && matches!(ending, Choice::Call(_)) {
            branch_if(code, EQUAL, Target::Address(exits.tail));
        } else {
            branches.push(branch_ahead(code, EQUAL));
        }
    }
    let (start, found) = (code.bytes.len(), Memory(R11, 0));
    match ending {
        Choice::Load(_) => {
            transfer(code, operands.result.expect("`Case::check` saw a result"), found, false);
        }
        Choice::Store(store) => transfer(code, operands.argument(store.value), found, true),
        Choice::Call(_) => {}
    }
    let access: arrayvec::ArrayVec<u8, 15> = code.bytes.drain(start..).collect();
    if let Some(first) = branches.first().filter(|_| is_body) {
        let spare = exits.tail.saturating_sub(code.here() + access.len() + X86_64::SKIP_TAIL);
        if start + spare - first <= i8::MAX as usize {
            // The last case slides or jumps to `found`, as a call would to the tail.
            X86_64::run_out(code, code.here() + spare, true);
            X86_64::nops(code, start + spare - code.bytes.len());
        }
    }
    branches.into_iter().for_each(|branch| land_here(code, branch));
    code.put(&access);
    Some(())
}
