//! Makes sure that no reference is kept in a part of the frame where the collector will not look.
//!
//! LLVM's optimiser takes such a local apart, and its path refuses what is left. This tier keeps
//! locals whole, so it declines them.

use rustc_hash::FxHashSet;

use super::decline;
use super::lir::{Area, Areas, Effect, Function, Op, Operand, Var};
use crate::error::Result;

/// The areas that a pointer may be into.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Reach {
    roots: bool,
    locals: bool,
    /// What the caller put on the stack. References are read from there, but never kept there.
    parameters: bool,
}

impl Reach {
    fn or(self, other: Self) -> Self {
        Self {
            roots: self.roots || other.roots,
            locals: self.locals || other.locals,
            parameters: self.parameters || other.parameters,
        }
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
        for inst in function.insts.iter().filter(|inst| inst.op == Op::Allocate) {
            let dynamic = Reach { locals: true, ..Reach::default() };
            pending.extend(function.vars_at(inst.outputs()).map(|(_, var)| (var, dynamic)));
        }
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
            Operand::Frame(area, _) => Reach {
                roots: area == Area::Roots,
                locals: area == Area::Locals,
                parameters: area == Area::Incoming,
            },
            _ => Reach::default(),
        }
    }
}

/// Gives the variables that are stored in allocas.
pub(super) fn check(function: &Function) -> Result<FxHashSet<Var>> {
    let mut stored = FxHashSet::default();
    let Areas { roots, locals, is_dynamic, has_copied_parameter, .. } = function.areas;
    let has_memory = roots > 0 || locals > 0 || is_dynamic || has_copied_parameter;
    if !function.has_call_that(Effect::Collects) || !has_memory {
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
        let is_store = !matches!(inst.op, Op::Load(_));
        if reach.is_frame() && is_store {
            stored.extend(value.var());
        }
        if !function.is_reference(value) {
            continue;
        }
        if reach.locals {
            decline!("a reference in an `alloca` of another type");
        }
        if reach.parameters && is_store {
            decline!("a reference in a `byval` parameter");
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
