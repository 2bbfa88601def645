//! Turns programs into machine code. Both encoders are built and tested on every host.
//!
//! They are written here because nearly every operand is known only at run time, and an inline
//! cache lives on the shortest form of each instruction.

#[cfg_attr(not(target_arch = "aarch64"), allow(dead_code))]
pub(crate) mod aarch64;
mod chain;
pub(crate) mod lower;
mod machine;
mod registers;
#[cfg(test)]
mod tests;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(crate) mod x86_64;

use machine::Machine;
use smallvec::SmallVec;

use crate::front::Load;
use crate::{Case, Guard, Operands, Outcome, Probe};

#[cfg(target_arch = "aarch64")]
pub(crate) type Host = aarch64::AArch64;
#[cfg(target_arch = "x86_64")]
pub(crate) type Host = x86_64::X86_64;

/// Where a failed guard goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    /// To the place where [`Isa::land`] is next called.
    Next,
    Address(usize),
}

/// The instructions of one architecture.
pub(crate) trait Isa: Machine {
    /// The length of a direct jump or call, and so of a gate.
    const BRANCH: usize;
    /// How far a direct jump reaches.
    const REACH: usize;
    /// The indirect call that ends every site.
    const TAIL: &'static [u8];
    /// The fewest bytes that get past the tail without calling.
    const SKIP_TAIL: usize;
    /// The length of [`Isa::jump_through`].
    const JUMP_THROUGH: usize;
    /// Whether a conditional branch reaches as far as a jump.
    const GUARDS_REACH_STUBS: bool;
    /// Whether probes leave the return address alone, so that they can be in a [`routine`].
    const HAS_ROUTINES: bool = false;

    fn is_general(register: u16) -> bool;
    /// The bytes to skip so that a gate at `address` can be changed atomically.
    fn gate_padding(address: usize) -> usize;
    /// Fills those bytes.
    fn pad_gate(code: &mut Code, len: usize) {
        Self::nops(code, len);
    }
    /// A jump or call of exactly `BRANCH` bytes.
    fn branch(code: &mut Code, target: usize, call: bool);
    fn jump(code: &mut Code, target: usize);
    fn jump_through(code: &mut Code, slot: usize);
    /// Jumps anywhere, with `data` in a scratch register.
    fn thunk(code: &mut Code, target: usize, data: Option<usize>);
    fn nops(code: &mut Code, len: usize);
    /// The length of the NOP that `bytes` start with.
    fn nop_len(bytes: &[u8]) -> Option<usize>;
    /// The target and length of the call that LLVM puts in a patchpoint.
    fn patchpoint_call(bytes: &[u8]) -> Option<(usize, usize)>;

    /// Starts a body with an open gate, unless the first case's own first instruction can be it.
    fn open_gate(code: &mut Code, first: Option<&Case>, operands: &Operands);
    fn guard(code: &mut Code, guard: &Guard, operands: &Operands, failure: Target);
    /// Does what a case does once its guards hold. A call leaves its target ready for the tail.
    fn act(code: &mut Code, case: &Case, operands: &Operands);
    /// Does the guards and actions of all the cases together, if there is a better way than one
    /// after another. It opens a body's gate, and ends as `act` does.
    fn fan_in(_code: &mut Code, _cases: &[&Case], _exits: Exits<'_>, _failure: Target) -> bool {
        false
    }
    /// As `act` and then `leave`, for the last guard of a form and the words found in its table.
    /// Fails to `Next`.
    fn probe(code: &mut Code, probe: &Probe<'_>, operands: &Operands, leave: impl Fn(&mut Code));
    /// Opens a body's gate with a lookup in the front at this address, and ends as `act` does.
    fn probe_front(_code: &mut Code, _front: usize, _load: &Load, _exits: Exits<'_>) -> bool {
        false
    }
    fn land(code: &mut Code);
    /// Returns from a routine, telling its caller whether a probe matched.
    fn return_from_routine(_code: &mut Code, _matched: bool) {}
    /// Calls a routine from a site's gate, and goes to `failure` unless a probe matched.
    fn call_routine(_code: &mut Code, _routine: usize, _failure: usize) {}
    /// Runs on from the end of a body to the tail, or past it.
    fn run_out(code: &mut Code, tail: usize, call: bool);
}

/// Instructions on their way to a known address.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub(crate) bytes: Vec<u8>,
    start: usize,
    /// In a stub, nothing's length may depend on its address, which is chosen afterwards.
    movable: bool,
    /// The positions of branches that wait for `land`.
    unlanded: SmallVec<[usize; 8]>,
    /// A short branch fell short of its landing, so start again with long ones.
    long_branches: bool,
}

impl Code {
    pub(crate) fn restart(&mut self, start: usize) -> &mut Self {
        self.bytes.clear();
        self.unlanded.clear();
        self.start = start;
        self.movable = false;
        self.long_branches = false;
        self
    }

    fn here(&self) -> usize {
        self.start + self.bytes.len()
    }

    fn distance_to(&self, target: usize) -> i64 {
        target.wrapping_sub(self.here()) as i64
    }

    #[inline]
    pub(crate) fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn retry_with_long_branches(&mut self, emit: impl Fn(&mut Self)) {
        emit(self);
        if self.long_branches {
            self.bytes.clear();
            emit(self);
        }
    }
}

/// The parts of a site that its bodies and stubs refer to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exits<'a> {
    pub(crate) operands: &'a Operands,
    pub(crate) tail: usize,
    /// Where to go when nothing matches.
    pub(crate) otherwise: usize,
}

impl Exits<'_> {
    fn leave<I: Isa>(&self, code: &mut Code, case: &Case) {
        I::jump(code, if case.calls() { self.tail } else { self.tail + I::TAIL.len() });
    }

    fn probe<I: Isa>(&self, code: &mut Code, probe: &Probe<'_>, leave: impl Fn(&mut Code)) {
        let (_, leading) = probe.form.guards.split_last().expect("a form has a key");
        for guard in leading {
            I::guard(code, guard, self.operands, Target::Next);
        }
        I::probe(code, probe, self.operands, leave);
        I::land(code);
    }
}

/// Encodes cases from a site's gate on. They fit if they end at or before the tail.
pub(crate) fn body<I: Isa>(code: &mut Code, gate: usize, cases: &[&Case], exits: Exits<'_>) {
    let (last, others) = cases.split_last().expect("an empty site has a closed gate, not a body");
    code.restart(gate).retry_with_long_branches(|code| {
        if I::fan_in(code, cases, exits, Target::Address(exits.otherwise)) {
            return I::run_out(code, exits.tail, last.calls());
        }
        I::open_gate(code, Some(cases[0]), exits.operands);
        let borrowed = exits.borrowed_by::<I>(last);
        let can_fail_directly = I::GUARDS_REACH_STUBS && borrowed.is_empty() || !last.can_fail();
        if !can_fail_directly || chain::last_is_shared(cases) {
            exits.chain::<I>(code, cases);
            return I::jump(code, exits.otherwise);
        }
        exits.chain::<I>(code, others);
        let failure = Target::Address(exits.otherwise);
        last.guards.iter().for_each(|guard| I::guard(code, guard, exits.operands, failure));
        exits.finish::<I>(code, last, &borrowed, failure);
        I::run_out(code, exits.tail, last.calls());
    });
}

pub(crate) fn raw_body<I: Isa>(code: &mut Code, gate: usize, bytes: &[u8], exits: Exits<'_>) {
    I::open_gate(code.restart(gate), None, exits.operands);
    code.put(bytes);
    I::run_out(code, exits.tail, false);
}

/// Encodes cases and probes outside the site. The length does not depend on `start`.
pub(crate) fn stub<I: Isa>(
    code: &mut Code,
    start: usize,
    cases: &[&Case],
    probes: &[Probe<'_>],
    exits: Exits<'_>,
) {
    let (cases, defaults) = cases.split_at(before_probes(cases, probes));
    code.restart(start).movable = true;
    code.retry_with_long_branches(|code| {
        if I::fan_in(code, cases, exits, Target::Next) {
            exits.leave::<I>(code, cases[0]);
            I::land(code);
        } else {
            exits.chain::<I>(code, cases);
        }
        for probe in probes {
            exits.probe::<I>(code, probe, |code| exits.leave::<I>(code, probe.form));
        }
        exits.chain::<I>(code, defaults);
        I::jump(code, exits.otherwise);
    });
}

/// Encodes probes as a routine that refers to no site, so that many can call one copy. With a stub
/// each, megamorphic sites would spend most of their time missing the instruction cache.
pub(crate) fn routine<I: Isa>(code: &mut Code, probes: &[Probe<'_>], exits: Exits<'_>) {
    code.restart(0).movable = true;
    code.retry_with_long_branches(|code| {
        for probe in probes {
            exits.probe::<I>(code, probe, |code| I::return_from_routine(code, true));
        }
        I::return_from_routine(code, false);
    });
}

/// Encodes the body that calls such a routine, unless the probes cannot be in one.
pub(crate) fn routine_body<I: Isa>(
    code: &mut Code,
    gate: usize,
    routine: usize,
    probes: &[Probe<'_>],
    exits: Exits<'_>,
) -> bool {
    let Some(call) = probes.first().map(|probe| probe.form.calls()) else { return false };
    I::call_routine(code.restart(gate), routine, exits.otherwise);
    I::run_out(code, exits.tail, call);
    I::HAS_ROUTINES && probes.iter().all(|probe| probe.form.calls() == call)
}

/// Encodes the body that looks in a table's front, if the probes are just one that has a front.
pub(crate) fn front_body<I: Isa>(
    code: &mut Code,
    gate: usize,
    probes: &[Probe<'_>],
    exits: Exits<'_>,
) -> bool {
    let [Probe { form, table }] = probes else { return false };
    let Some((front, load)) = table.front.as_ref().zip(Load::of(form)) else { return false };
    let is_encoded = I::probe_front(code.restart(gate), front.address(), &load, exits);
    I::run_out(code, exits.tail, false);
    is_encoded
}

/// How many of the cases are tried before the probes. One without guards would hide them.
pub(crate) fn before_probes(cases: &[&Case], probes: &[Probe<'_>]) -> usize {
    cases.iter().take_while(|case| probes.is_empty() || case.can_fail()).count()
}

pub(crate) fn raw_stub<I: Isa>(code: &mut Code, start: usize, bytes: &[u8], exits: Exits<'_>) {
    code.restart(start).put(bytes);
    I::branch(code, exits.tail + I::TAIL.len(), false);
}

/// Encodes the way to a site's fallback: choose it as the target, and go to the tail.
pub(crate) fn fallback<I: Isa>(code: &mut Code, start: usize, target: usize, exits: Exits<'_>) {
    code.restart(start).movable = true;
    exits.chain::<I>(code, &[&Case { outcome: Outcome::Call(target), ..Case::default() }]);
}
