//! Operators, on unboxed numbers wherever feedback allows.

use super::ir::Operand;
use super::state::Kind;
use super::{Flow, Translator};
use crate::bytecode::{Event, Operator};
use crate::heap::ShapeId;
use crate::jit::leaves::{ARE_EQUAL, CONCATENATE};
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
            Operator::Equal if !expects_numbers => {
                self.equal(left, right, saw_others && !saw_numbers)
            }
            // Adding anything else to a number is an error.
            Operator::Add if !expects_numbers && !kinds.contains(&Kind::Number) => {
                if !may_be_numbers || saw_others && !saw_numbers {
                    return Ok(self.allocating_leaf(CONCATENATE, [left, right]));
                }
                self.either(self.ir.is_number(left), [1, 1], |this, is_number| match is_number {
                    true => {
                        this.state.learn(left, Kind::Number);
                        this.numeric(operator, left, right)
                    }
                    false => Ok(this.allocating_leaf(CONCATENATE, [left, right])),
                })
            }
            _ => self.numeric(operator, left, right),
        }
    }

    /// `expects_no_number` is about the left operand.
    fn equal(
        &mut self,
        left: Operand<'c>,
        right: Operand<'c>,
        expects_no_number: bool,
    ) -> Flow<Operand<'c>> {
        let kinds = [left, right].map(|operand| self.state.kind(operand));
        let is_unique = |kind: &Kind| {
            *kind == Kind::Immediate || kind.shape().is_some_and(|it| it != ShapeId::STRING)
        };
        let mut unknown = Vec::from_iter(
            [left, right].into_iter().filter(|&it| self.state.kind(it) == Kind::Unknown),
        );
        let has_object = kinds.iter().any(|kind| kind.is_object());
        if kinds.iter().any(is_unique) || has_object && unknown.is_empty() {
            return Ok(self.is_same(left, right));
        } else if kinds.contains(&Kind::Number) {
            return Ok(self.compare_bits_or_numbers(left, right));
        }
        let compare = |this: &Self| match has_object {
            true => this.is_same(left, right),
            false => this.compare_bits_or_numbers(left, right),
        };
        let expects_no_built = self.guesses.types && !self.at().has_seen(Event::BuiltString);
        let guesses_plain = expects_no_built && expects_no_number && kinds[0] == Kind::Unknown;
        if guesses_plain {
            self.guard(self.ir.is_plain(unknown.remove(0)));
        }
        let each = unknown.into_iter().map(|operand| self.ir.is_built_string(operand));
        let Some(has_built) = each.reduce(|one, other| self.ir.or(one, other)) else {
            return Ok(self.is_same(left, right));
        };
        if expects_no_built {
            self.guard(self.ir.not(has_built));
            return Ok(if guesses_plain { self.is_same(left, right) } else { compare(self) });
        }
        self.either(has_built, [1, 1], |this, has_built| {
            if !has_built {
                return Ok(compare(this));
            }
            let are_equal = this.allocating_leaf(ARE_EQUAL, [left, right]);
            Ok(Operand::Truth(this.ir.is_truthy(are_equal)))
        })
    }

    fn compare_bits_or_numbers(&self, left: Operand<'c>, right: Operand<'c>) -> Operand<'c> {
        let ir = &self.ir;
        let as_numbers = ir.is_truthy(ir.apply(Operator::Equal, ir.number(left), ir.number(right)));
        Operand::Truth(ir.select(ir.is_number(left), as_numbers, ir.is_same(left, right)))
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
        let is_power_of_two =
            |it: f64| it.is_normal() && it.recip().is_normal() && it.to_bits() << 12 == 0;
        Ok(match (constant(left), constant(right)) {
            (Some(left), Some(right)) => Operand::Constant(operator.apply(left, right)),
            (_, Some(divisor)) if operator == Operator::Divide && is_power_of_two(divisor) => {
                return self.numeric(
                    Operator::Multiply,
                    left,
                    Operand::Constant(divisor.recip().into()),
                );
            }
            _ => self.ir.apply(operator, self.ir.number(left), self.ir.number(right)),
        })
    }

    fn is_same(&self, left: Operand<'c>, right: Operand<'c>) -> Operand<'c> {
        match (left, right) {
            (Operand::Constant(_), Operand::Constant(_))
            | (Operand::Virtual(_), _)
            | (_, Operand::Virtual(_)) => Operand::Constant((left == right).into()),
            _ => Operand::Truth(self.ir.is_same(left, right)),
        }
    }
}
