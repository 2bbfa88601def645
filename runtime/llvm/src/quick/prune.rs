//! Removes what nothing needs: dead code of the front end's, and what patterns have left behind.

use super::lir::{Function, Inst, Lists, Operand};

pub(super) fn prune(function: &mut Function) {
    let is_needed = needed(function);
    let mut kept = Vec::with_capacity(function.insts.len());
    for block in 0..function.blocks.len() {
        let first = kept.len();
        let has_use =
            |inst: &Inst| function.vars_at(inst.outputs()).any(|(_, var)| is_needed[var.index()]);
        let insts = &function.insts[function.blocks[block].insts.clone()];
        kept.extend(insts.iter().filter(|inst| !inst.op.is_pure() || has_use(inst)));
        function.blocks[block].insts = first..kept.len();
    }
    function.insts = kept;
    for edge in &mut function.edges {
        let mut end = edge.copies.start;
        for index in edge.copies.clone() {
            if is_needed[function.copies[index].0.index()] {
                function.copies[end] = function.copies[index];
                end += 1;
            }
        }
        edge.copies.end = end;
    }
}

/// For each variable, whether an effect depends on it.
fn needed(function: &Function) -> Vec<bool> {
    let mut pending = Vec::with_capacity(function.ports.len());
    let mut dependencies = Vec::with_capacity(function.ports.len());
    for &inst in &function.insts {
        let inputs = function.vars_at(inst.inputs()).map(|(_, var)| var);
        match function.vars_at(inst.outputs()).next() {
            Some((_, output)) if inst.op.is_pure() => {
                dependencies.extend(inputs.map(|input| (output.0, input)));
            }
            _ => pending.extend(inputs),
        }
    }
    for &(phi, source) in &function.copies {
        if let Operand::Var(source) = source {
            dependencies.push((phi.0, source));
        }
    }
    let dependencies = Lists::group(function.vars.len(), &dependencies);
    let mut is_needed = vec![false; function.vars.len()];
    while let Some(var) = pending.pop() {
        if !std::mem::replace(&mut is_needed[var.index()], true) {
            pending.extend_from_slice(dependencies.get(var.0));
        }
    }
    is_needed
}
