//! Which registers still matter at each instruction. They are a frame's deoptimization state.

use crate::bytecode::{CLOSURE, Capture, Function, Op};
use crate::tiers::Registers;

fn analyse(function: &Function) -> Vec<Registers> {
    let mut live = vec![Registers::default(); function.code.len() + 1];
    loop {
        let mut has_changed = false;
        for (pc, op) in function.code.iter().map(|it| it.op).enumerate().rev() {
            let after = match op {
                Op::Return { .. } => Registers::default(),
                Op::Jump { distance } => live[pc + distance as usize],
                Op::Branch { distance, .. } => live[pc + 1].union(live[pc + distance as usize]),
                Op::LoopEnd { length } => live[pc - length as usize],
                _ => live[pc + 1],
            };
            let mut before = after.without(op.destination());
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
    pub fn live_before(&self, pc: usize) -> Registers {
        self.tiers.liveness.get_or_init(|| analyse(self))[pc]
    }

    /// What has to survive the call at `pc`.
    pub fn live_across(&self, pc: usize) -> Registers {
        self.live_before(pc + 1).without(self.code[pc].op.destination())
    }
}
