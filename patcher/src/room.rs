//! How many bytes a site must reserve for some cases to be inline.

use crate::encode::aarch64::AArch64;
use crate::encode::x86_64::X86_64;
use crate::encode::{self, Code, Exits, Host, Isa};
use crate::{Case, Operands};

/// The cases have been [checked](Case::check) against the operands, and there is at least one.
fn room<I: Isa>(cases: &[&Case], operands: &Operands) -> usize {
    // Far from every address that a case calls, and from the way out.
    let gate = 1 << 62;
    let code = &mut Code::default();
    let fits = |&body: &usize| {
        let exits = Exits { operands, tail: gate + body, otherwise: gate + (1 << 20) };
        encode::body::<I>(code, gate, cases, exits);
        code.bytes.len() <= body
    };
    let step = if I::BRANCH == 4 { 4 } else { 1 };
    let body = (I::BRANCH..).step_by(step).find(fits).expect("code has an end");
    I::gate_padding(4) + body + I::TAIL.len()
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
