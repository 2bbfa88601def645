//! Makes sure that no reference is kept in a part of the frame where the collector will not look.
//!
//! LLVM's optimiser takes such a local apart, and its path refuses what is left. This tier keeps
//! locals whole, so it declines them.

use rustc_hash::FxHashSet;

use super::decline;
use super::lir::{Area, Effect, Function, Op, Operand, Var};
use crate::error::Result;

/// The areas that a pointer may be into.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Reach {
    roots: bool,
    locals: bool,
}

impl Reach {
    fn or(self, other: Self) -> Self {
        Self { roots: self.roots || other.roots, locals: self.locals || other.locals }
    }

    fn is_frame(self) -> bool {
        self.roots || self.locals
    }
}

struct Reaches(Vec<Reach>);

impl Reaches {
    fn find(function: &Function) -> Self {
        let mut reaches = Self(vec![Reach::default(); function.vars.len()]);
        let mut pending: Vec<_> =
            function.pointer_flows().map(|(from, to)| (to, reaches.of(from))).collect();
        let onward = function.onward_flows();
        while let Some((var, reach)) = pending.pop() {
            let known = &mut reaches.0[var.index()];
            if known.or(reach) != *known {
                *known = known.or(reach);
                pending.extend(onward.get(var.0).iter().map(|&next| (next, reach)));
            }
        }
        reaches
    }

    fn of(&self, pointer: Operand) -> Reach {
        match pointer {
            Operand::Var(var) => self.0[var.index()],
            Operand::Frame(area, _) => {
                Reach { roots: area == Area::Roots, locals: area == Area::Locals }
            }
            _ => Reach::default(),
        }
    }
}

/// Gives the variables that are stored in allocas.
pub(super) fn check(function: &Function) -> Result<FxHashSet<Var>> {
    let mut stored = FxHashSet::default();
    let has_allocas =
        function.areas.roots > 0 || function.areas.locals > 0 || function.areas.is_dynamic;
    if !function.has_call_that(Effect::Collects) || !has_allocas {
        return Ok(stored);
    }
    if function.has_mixed_local {
        decline!("an `alloca` that holds references, but is not a fixed array of nothing else");
    }
    let reaches = Reaches::find(function);
    let mut hides_address = false;
    let mut has_unknown_address = false;
    for &inst in &function.insts {
        let (value, address) =
            match (inst.op, &function.ports[inst.inputs().start..inst.outputs().end]) {
                (Op::Load(_), [address, .., value]) | (Op::Store(_), [value, address, ..]) => {
                    (value.operand, address.operand)
                }
                (Op::CompareExchange(_), [address, _, value, _]) => {
                    (value.operand, address.operand)
                }
                _ => continue,
            };
        let reach = reaches.of(address);
        hides_address |= reach.is_frame() && reaches.of(value).locals;
        if reach.is_frame() && !matches!(inst.op, Op::Load(_)) {
            stored.extend(value.var());
        }
        if !function.is_reference(value) {
            continue;
        }
        if reach.locals {
            decline!("a reference in an `alloca` of another type");
        }
        has_unknown_address |=
            address.var().is_some() && !function.is_reference(address) && !reach.roots;
    }
    if hides_address && has_unknown_address {
        decline!("a reference that may go to an `alloca` by way of a pointer in another");
    }
    for ends in &function.block_copies {
        let [to, from] = ends.map(|end| reaches.of(end));
        if to.roots && from.locals || to.locals && from.roots {
            decline!("a copy between an `alloca` of references and one of another type");
        }
    }
    Ok(stored)
}
