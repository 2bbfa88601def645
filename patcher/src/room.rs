//! How many bytes a site must reserve for some cases to be inline.

use crate::encode::aarch64::AArch64;
use crate::encode::x86_64::X86_64;
use crate::encode::{self, Code, Exits, Host, Isa};
use crate::{Case, Operands};

const STRIDE: usize = 16;

/// The cases have been [checked](Case::check) against the operands, and there is at least one.
fn room<I: Isa>(cases: &[&Case], operands: &Operands) -> usize {
    // Far from every address that a case calls, and from the way out.
    let gate = 1 << 62;
    let code = &mut Code::default();
    let mut fits = |body: usize| {
        let exits = Exits { operands, tail: gate + body, otherwise: gate + (1 << 20) };
        encode::body::<I>(code, gate, cases, exits);
        code.bytes.len() <= body
    };
    let step = if I::BRANCH == 4 { 4 } else { 1 };
    let roughly = (I::BRANCH..).step_by(STRIDE).find(|&body| fits(body)).expect("code has an end");
    let after_last_misfit = roughly.saturating_sub(STRIDE).max(I::BRANCH);
    let body = (after_last_misfit..).step_by(step).find(|&body| fits(body)).unwrap_or(roughly);
    I::gate_padding(4) + body + I::TAIL.len()
}

/// Whether a checked case needs more than this machine's scratch registers.
pub fn needs_registers(case: &Case, operands: &Operands) -> bool {
    let operands = Operands { spare: None, free: 0, ..operands.clone() };
    let borrowed =
        case.steps.as_ref().map(|steps| encode::lower::borrowed::<Host>(steps, &operands));
    borrowed.is_some_and(|borrowed| !borrowed.is_ok_and(|it| it.is_empty()))
}

/// At any address, on this machine.
pub fn on_host(cases: &[&Case], operands: &Operands) -> usize {
    room::<Host>(cases, operands)
}

/// At any address, on x86-64.
pub fn on_x86_64(cases: &[&Case], operands: &Operands) -> usize {
    room::<X86_64>(cases, operands)
}

/// At any address, on AArch64.
pub fn on_aarch64(cases: &[&Case], operands: &Operands) -> usize {
    room::<AArch64>(cases, operands)
}
