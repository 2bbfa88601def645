//! The first tier. It notes types, shapes and branches for the others.

mod exceptions;
mod natives;
mod operations;

use std::cell::Cell;

use crate::bytecode::{
    CLOSURE, Capture, Event, FIRST_PARAMETER, Function, Instruction, Op, Operator, Register, THIS,
};
use crate::error::{Result, bail};
use crate::heap::{ShapeId, element};
use crate::value::Value;
use crate::vm::{LoopExit, Vm};

impl Vm {
    pub fn run(&self, script: &'static Function) -> Result<Value> {
        self.stack.get().with_frame(0, FIRST_PARAMETER.into(), || self.enter(script, 0, 0))
    }

    /// Runs the frame at `base` from `pc` until it returns.
    pub fn interpret(
        &self,
        function: &'static Function,
        base: usize,
        mut pc: usize,
    ) -> Result<Value> {
        self.stack.get().with_frame(base, function.registers, || {
            loop {
                let jit = match self.execute(function, base, &mut pc) {
                    Ok(Some(result)) => return Ok(result),
                    Ok(None) => self.jit.expect("only a compiler makes a loop hot"),
                    Err(error) => {
                        pc = self.catch(function, base, pc, error)?;
                        continue;
                    }
                };
                pc = match jit.enter_loop(self, function, base, pc) {
                    Ok(LoopExit::Returned(result)) => return Ok(result),
                    Ok(LoopExit::At(next)) => next,
                    // The loop's code has this handler too, so the error came before it began.
                    Err(error) if function.handler_of(pc).is_some() => {
                        self.catch(function, base, pc, error)?
                    }
                    Err(error) => return Err(error),
                };
            }
        })
    }

    /// Gives the function's result, or nothing when `pc` is the start of a hot loop.
    #[inline(always)]
    fn execute(
        &self,
        function: &'static Function,
        base: usize,
        pc: &mut usize,
    ) -> Result<Option<Value>> {
        let (code, frame) =
            (&function.code[..], &self.registers()[base..base + function.registers]);
        let get = |register: Register| frame[usize::from(register)].get();
        let set = |register: Register, value: Value| frame[usize::from(register)].set(value);
        loop {
            let at = &code[*pc];
            let give = |register: Register, value: Value| {
                at.note(if value.as_number().is_some() { Event::Number } else { Event::Other });
                set(register, value);
            };
            match at.op {
                Op::Constant { to, value } => set(to, value),
                Op::Move { to, from } => give(to, get(from)),
                Op::Binary { operator, to, left, right } => {
                    match (get(left).as_number(), get(right).as_number()) {
                        (Some(left), Some(right)) => {
                            at.note(Event::Number);
                            set(to, operator.apply(left, right));
                        }
                        _ => self.binary_of_others(at, operator, frame)?,
                    }
                }
                Op::Negate { to, from } => match get(from).as_number() {
                    Some(number) => set(to, (-number).into()),
                    None => bail!("Operand must be a number."),
                },
                Op::Not { to, from } => set(to, (!get(from).is_truthy()).into()),

                Op::GetGlobal { to, global } => give(to, global.get()?),
                Op::SetGlobal { global, from } => global.assign(get(from))?,
                Op::GetCapture { to, index } => set(to, get(CLOSURE).object().get(index.into())),
                Op::GetCell { to, cell } => give(to, get(cell).object().get(0)),
                Op::SetCell { cell, from } => {
                    let cell = get(cell).object();
                    self.heap.store(cell, &cell.slots()[0], get(from));
                }
                Op::NewCell { to, from } => {
                    self.poll()?;
                    set(to, self.heap.allocate_with(ShapeId::SLOTS, &[get(from)])?);
                }
                Op::Closure { to, function } => set(to, self.new_closure(function, frame)?),
                Op::FindClosure if get(CLOSURE) == Value::NIL => {
                    let this = get(THIS).object();
                    set(CLOSURE, self.closure_for(this, self.own_method(this.shape(), function)));
                }
                Op::Catch { .. } => at.note(Event::Caught),
                Op::FindClosure | Op::LoopStart { .. } => {}

                Op::Get { to, object, name } => {
                    self.poll()?;
                    give(to, self.get(at, get(object), name)?);
                }
                Op::Set { object, name, from } => _ = self.set(at, get(object), name, get(from))?,
                Op::GetElement { to, list, index } => {
                    give(to, element(get(list), get(index))?.get())
                }
                Op::SetElement { list, index, from } => {
                    self.heap.set_element(get(list), get(index), get(from))?;
                }
                Op::Print { .. }
                | Op::DefineGlobal { .. }
                | Op::Class { .. }
                | Op::List { .. }
                | Op::Throw { .. }
                | Op::KeepTrace { .. }
                | Op::Rethrow { .. }
                | Op::Method { .. }
                | Op::GetSuper { .. } => self.perform_in(at, frame)?,

                Op::Call { base: window, .. }
                | Op::Invoke { base: window, .. }
                | Op::InvokeSuper { base: window, .. } => {
                    set(window, self.call_from(at, base + usize::from(window))?);
                }
                Op::Return { from } => return Ok(Some(get(from))),

                Op::Jump { distance } => *pc += distance as usize - 1,
                Op::Branch { condition, when, distance } => {
                    let is_truthy = get(condition).is_truthy();
                    at.outcomes[usize::from(is_truthy)].update(|count| count.saturating_add(1));
                    if is_truthy == when {
                        *pc += distance as usize - 1;
                    }
                }
                Op::LoopEnd { length } => {
                    self.check_alarm()?;
                    *pc -= length as usize;
                    if self.jit.is_some() && function.tiers.loops.warm(length as usize) {
                        return Ok(None);
                    }
                }
            }
            *pc += 1;
        }
    }

    fn binary_of_others(
        &self,
        at: &Instruction,
        operator: Operator,
        frame: &[Cell<Value>],
    ) -> Result<()> {
        let Op::Binary { to, left, right, .. } = at.op else { unreachable!("it has an operator") };
        let [to, left, right] = [to, left, right].map(|register| &frame[usize::from(register)]);
        at.note(Event::Other);
        left.get().as_number().inspect(|_| at.note(Event::Number));
        match operator {
            Operator::Equal if left.get().is_built_string() || right.get().is_built_string() => {
                at.note(Event::BuiltString);
                to.set(self.with_room(|| self.heap.are_equal(left.get(), right.get()))?.into());
            }
            Operator::Equal => to.set((left.get() == right.get()).into()),
            Operator::Add => {
                to.set(self.with_room(|| self.heap.concatenate(left.get(), right.get()))?);
            }
            _ => bail!("Operands must be numbers."),
        }
        Ok(())
    }

    fn perform_in(&self, at: &Instruction, frame: &[Cell<Value>]) -> Result<()> {
        let register = |register: Register| &frame[usize::from(register)];
        self.poll_for(at)?;
        let [first, second, _] =
            at.op.operands().map(|it| it.map_or(Value::NIL, |it| register(it).get()));
        let result = self.perform(at, first, second)?;
        at.op.destination().inspect(|&to| register(to).set(result));
        Ok(())
    }

    fn new_closure(&self, function: &Function, frame: &[Cell<Value>]) -> Result<Value> {
        self.poll()?;
        let closure = self.heap.allocate(function.closure_shape, function.captures.len())?;
        for (slot, &capture) in closure.slots().iter().zip(&function.captures) {
            slot.set(match capture {
                Capture::Local(register) => frame[usize::from(register)].get(),
                Capture::Outer(index) => {
                    frame[usize::from(CLOSURE)].get().object().get(index.into())
                }
            });
        }
        Ok(closure.into())
    }
}
