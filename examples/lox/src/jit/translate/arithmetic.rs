//! Operators, on unboxed numbers wherever feedback allows.

use super::ir::Operand;
use super::state::Kind;
use super::{Flow, Translator};
use crate::bytecode::{Event, Operator};
use crate::heap::ShapeId;
use crate::jit::leaves::CONCATENATE;
use crate::value::Value;

impl<'c> Translator<'_, 'c> {
    pub(super) fn known_truth(&self, value: Operand<'c>) -> Option<bool> {
        match (value, self.state.kind(value)) {
            (Operand::Constant(value), _) => Some(value.is_truthy()),
            (_, Kind::Unknown | Kind::Immediate) => None,
            _ => Some(true),
        }
    }

    pub(super) fn not(&self, value: Operand<'c>) -> Operand<'c> {
        match self.known_truth(value) {
            Some(truth) => Operand::Constant((!truth).into()),
            None => Operand::Truth(self.ir.not(self.ir.is_truthy(value))),
        }
    }

    pub(super) fn negate(&mut self, value: Operand<'c>) -> Flow<Operand<'c>> {
        self.guard_number(value)?;
        Ok(Operand::Number(self.ir.negate(self.ir.number(value))))
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: Operand<'c>,
        right: Operand<'c>,
    ) -> Flow<Operand<'c>> {
        let kinds = [left, right].map(|operand| self.state.kind(operand));
        let may_be_numbers = kinds.iter().all(|kind| matches!(kind, Kind::Number | Kind::Unknown));
        let [saw_numbers, saw_others] =
            [Event::Number, Event::Other].map(|it| self.guesses.types && self.at().has_seen(it));
        let expects_numbers =
            may_be_numbers && saw_numbers && !saw_others || kinds == [Kind::Number; 2];
        match operator {
            Operator::Equal if !may_be_numbers => Ok(self.is_same(left, right)),
            Operator::Equal if saw_others && !saw_numbers && kinds[0] != Kind::Number => {
                self.guard(self.ir.not(self.ir.is_number(left)));
                Ok(self.is_same(left, right))
            }
            Operator::Equal if !expects_numbers => {
                let as_numbers = self.ir.is_truthy(self.ir.apply(
                    operator,
                    self.ir.number(left),
                    self.ir.number(right),
                ));
                Ok(Operand::Truth(self.ir.select(
                    self.ir.is_number(left),
                    as_numbers,
                    self.ir.is_same(left, right),
                )))
            }
            // Adding anything else to a number is an error.
            Operator::Add if !expects_numbers && !kinds.contains(&Kind::Number) => {
                if !may_be_numbers || saw_others && !saw_numbers {
                    return Ok(self.concatenate(left, right));
                }
                self.either(self.ir.is_number(left), [1, 1], |this, is_number| match is_number {
                    true => {
                        this.state.learn(left, Kind::Number);
                        this.numeric(operator, left, right)
                    }
                    false => Ok(this.concatenate(left, right)),
                })
            }
            _ => self.numeric(operator, left, right),
        }
    }

    fn numeric(
        &mut self,
        operator: Operator,
        left: Operand<'c>,
        right: Operand<'c>,
    ) -> Flow<Operand<'c>> {
        self.guard_number(left)?;
        self.guard_number(right)?;
        let constant =
            |operand| if let Operand::Constant(it) = operand { Value::as_number(it) } else { None };
        Ok(match constant(left).zip(constant(right)) {
            Some((left, right)) => Operand::Constant(operator.apply(left, right)),
            None => self.ir.apply(operator, self.ir.number(left), self.ir.number(right)),
        })
    }

    fn concatenate(&mut self, left: Operand<'c>, right: Operand<'c>) -> Operand<'c> {
        self.poll();
        // A string may be of any size, so the next allocation has to poll again.
        self.state.has_polled = false;
        let string = self.leaf(CONCATENATE, self.ir.reference, [left, right]);
        let string = self.guard_present(Operand::Tagged(string));
        self.state.learn(string, Kind::Fixed(ShapeId::STRING));
        string
    }

    fn is_same(&self, left: Operand<'c>, right: Operand<'c>) -> Operand<'c> {
        match (left, right) {
            (Operand::Constant(left), Operand::Constant(right)) => {
                Operand::Constant((left == right).into())
            }
            _ => Operand::Truth(self.ir.is_same(left, right)),
        }
    }
}
