//! Which registers still matter at each instruction. They are a frame's deoptimization state.

use crate::bytecode::{CLOSURE, Capture, Function, Op};
use crate::tiers::Registers;

/// What has to survive a throw at `pc`.
fn live_at_handler(function: &Function, live: &[Registers], pc: usize) -> Registers {
    let handler = function.handler_of(pc);
    handler.map_or_else(Registers::default, |(handler, thrown)| live[handler].without(Some(thrown)))
}

fn analyse(function: &Function) -> Vec<Registers> {
    let mut live = vec![Registers::default(); function.code.len() + 1];
    loop {
        let mut has_changed = false;
        for (pc, op) in function.code.iter().map(|it| it.op).enumerate().rev() {
            let after = match op {
                Op::Return { .. } | Op::Throw { .. } | Op::Rethrow { .. } => Registers::default(),
                Op::Jump { distance } => live[pc + distance as usize],
                Op::Branch { distance, .. } => live[pc + 1].union(live[pc + distance as usize]),
                Op::LoopEnd { length } => live[pc - length as usize],
                _ => live[pc + 1],
            };
            let mut before =
                after.without(op.destination()).union(live_at_handler(function, &live, pc));
            before = before.with(op.operands().into_iter().flatten()).with(op.arguments());
            if let Op::Closure { function, .. } = op {
                before = before.with(function.captures.iter().map(|&capture| match capture {
                    Capture::Local(register) => register,
                    Capture::Outer(_) => CLOSURE,
                }));
            }
            has_changed |= std::mem::replace(&mut live[pc], before) != before;
        }
        if !has_changed {
            return live;
        }
    }
}

impl Function {
    fn liveness(&self) -> &[Registers] {
        self.tiers.liveness.get_or_init(|| analyse(self))
    }

    pub fn live_before(&self, pc: usize) -> Registers {
        self.liveness()[pc]
    }

    /// What has to survive the call at `pc`, whether it returns or throws.
    pub fn live_across(&self, pc: usize) -> Registers {
        let (op, if_thrown) = (self.code[pc].op, live_at_handler(self, self.liveness(), pc));
        match op {
            Op::Throw { .. } | Op::Rethrow { .. } => if_thrown,
            _ => self.live_before(pc + 1).without(op.destination()).union(if_thrown),
        }
    }
}
