//! Expressions. Each gives the register that holds its value: a local's own, or a temporary.

use super::Parser;
use super::scanner::Kind;
use crate::bytecode::{Op, Operator, Register, THIS};
use crate::names::Name;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Assignment,
    Or,
    And,
    Equality,
    Comparison,
    Term,
    Factor,
    Unary,
    Call,
}

/// The precedence of an infix symbol, and that of its right operand.
fn precedences(symbol: &str) -> Option<(Precedence, Precedence)> {
    use Precedence::*;
    Some(match symbol {
        "or" => (Or, And),
        "and" => (And, Equality),
        "==" | "!=" => (Equality, Comparison),
        "<" | "<=" | ">" | ">=" => (Comparison, Term),
        "+" | "-" => (Term, Factor),
        "*" | "/" => (Factor, Unary),
        "(" | "." | "[" => (Call, Call),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Register {
        self.operand(Precedence::Assignment)
    }

    /// Frees the temporaries from `mark` on, and emits an instruction whose result goes there.
    pub(super) fn replace_temporaries(
        &mut self,
        mark: Register,
        op: impl FnOnce(Register) -> Op,
    ) -> Register {
        self.draft().next = mark;
        self.emit_to_temporary(op)
    }

    /// Makes `mark` the last temporary, and moves a value there.
    fn move_to_temporary(&mut self, mark: Register, from: Register) -> Register {
        self.draft().next = mark;
        let to = self.temporary();
        self.emit_move(to, from);
        to
    }

    fn operand(&mut self, lowest: Precedence) -> Register {
        self.nested(|this| {
            let (mark, can_assign) = (this.draft().next, lowest == Precedence::Assignment);
            this.advance();
            let Some(mut left) = this.prefix(mark, can_assign) else {
                this.error("Expect expression.");
                return mark;
            };
            while let Some((_, right)) =
                precedences(this.current.symbol()).filter(|it| it.0 >= lowest)
            {
                this.advance();
                left = this.infix(mark, left, right, can_assign);
            }
            if can_assign && this.accept("=") {
                this.error("Invalid assignment target.");
            }
            left
        })
    }

    fn constant(&mut self, value: Value) -> Register {
        self.emit_to_temporary(|to| Op::Constant { to, value })
    }

    fn prefix(&mut self, mark: Register, can_assign: bool) -> Option<Register> {
        let token = self.previous;
        Some(match (token.kind, token.symbol()) {
            (Kind::Number, _) => self.constant(token.word().parse::<f64>().ok()?.into()),
            (Kind::String, _) => self.string(&token.text[1..token.text.len() - 1]),
            (Kind::Identifier, _) => {
                let variable = self.resolve(Name::new(token.word()));
                if can_assign && self.accept("=") {
                    let value = self.expression();
                    self.assign(variable, value)
                } else {
                    self.read(variable)
                }
            }
            (_, "nil") => self.constant(Value::NIL),
            (_, "true") => self.constant(Value::TRUE),
            (_, "false") => self.constant(Value::FALSE),
            (_, "(") => {
                let value = self.expression();
                self.expect(")", "after expression");
                value
            }
            (_, "[") => self.list(),
            (_, "-") => {
                let from = self.operand(Precedence::Unary);
                self.replace_temporaries(mark, |to| Op::Negate { to, from })
            }
            (_, "!") => {
                let from = self.operand(Precedence::Unary);
                self.replace_temporaries(mark, |to| Op::Not { to, from })
            }
            (_, "this") => {
                if self.classes.is_empty() {
                    self.error("Can't use 'this' outside of a class.");
                }
                self.read_named("this")
            }
            (_, "super") => self.super_access(mark),
            _ => return None,
        })
    }

    fn list(&mut self) -> Register {
        let list = self.temporary();
        let (start, mut length) = (self.emit(Op::List { to: list, length: 0 }), 0);
        while self.current.symbol() != "]" {
            let from = self.expression();
            let index = self.constant(f64::from(length).into());
            self.emit(Op::SetElement { list, index, from });
            self.draft().next = list + 1;
            length += 1;
            if !self.accept(",") {
                break;
            }
        }
        self.expect("]", "after list elements");
        self.draft().code[start].op = Op::List { to: list, length };
        list
    }

    fn read_named(&mut self, name: &str) -> Register {
        let variable = self.resolve(Name::new(name));
        self.read(variable)
    }

    fn string(&mut self, text: &[u8]) -> Register {
        self.constant(self.vm.heap.literals.get(text))
    }

    fn super_access(&mut self, mark: Register) -> Register {
        match self.classes.last() {
            None => self.error("Can't use 'super' outside of a class."),
            Some(false) => self.error("Can't use 'super' in a class with no superclass."),
            Some(true) => {}
        }
        self.expect(".", "after 'super'");
        let name = self.expect_name("superclass method name");
        let superclass = self.read_named("super");
        let superclass = self.move_to_temporary(mark, superclass);
        let this = self.read_named("this");
        if self.accept("(") {
            self.move_to_temporary(mark + THIS, this);
            self.call(mark, |base, count| Op::InvokeSuper { base, count, name })
        } else {
            self.replace_temporaries(mark, |to| Op::GetSuper { to, superclass, this, name })
        }
    }

    fn infix(
        &mut self,
        mark: Register,
        left: Register,
        right: Precedence,
        can_assign: bool,
    ) -> Register {
        // `a <= b` is `!(a > b)`, even for a NaN.
        let (operator, is_negated) = match self.previous.symbol() {
            "(" => {
                self.move_to_temporary(mark, left);
                self.temporary();
                return self.call(mark, |base, count| Op::Call { base, count });
            }
            "." => return self.property(mark, left, can_assign),
            "[" => return self.element(mark, left, can_assign),
            symbol @ ("and" | "or") => {
                let result = self.move_to_temporary(mark, left);
                let skip = self.emit_branch(result, symbol == "or");
                self.draft().next = mark;
                let right = self.operand(right);
                self.move_to_temporary(mark, right);
                self.land(skip);
                return result;
            }
            "+" => (Operator::Add, false),
            "-" => (Operator::Subtract, false),
            "*" => (Operator::Multiply, false),
            "/" => (Operator::Divide, false),
            symbol @ ("<" | ">=") => (Operator::Less, symbol == ">="),
            symbol @ (">" | "<=") => (Operator::Greater, symbol == "<="),
            symbol => (Operator::Equal, symbol == "!="),
        };
        let (left, right) = self.second_operand(mark, left, right);
        let to = self.replace_temporaries(mark, |to| Op::Binary { operator, to, left, right });
        if is_negated {
            self.emit(Op::Not { to, from: to });
        }
        to
    }

    /// Copies the first operand out of its local if the second, as in `a + (a = 1)`, might change it.
    fn second_operand(
        &mut self,
        mark: Register,
        mut first: Register,
        lowest: Precedence,
    ) -> (Register, Register) {
        let (operator, assignments) = (self.previous.offset, self.assignments);
        if self.known.as_ref().is_some_and(|facts| facts.hazards.contains(&operator)) {
            first = self.move_to_temporary(mark, first);
        }
        let second = self.operand(lowest);
        if self.assignments != assignments {
            self.found.hazards.insert(operator);
        }
        (first, second)
    }

    fn element(&mut self, mark: Register, mut list: Register, can_assign: bool) -> Register {
        let (bracket, assignments) = (self.previous.offset, self.assignments);
        let is_hazard = self.known.as_ref().is_some_and(|facts| facts.hazards.contains(&bracket));
        if is_hazard {
            list = self.move_to_temporary(mark, list);
        }
        let index_mark = self.draft().next;
        let index = self.expression();
        self.expect("]", "after index");
        let result = if can_assign && self.accept("=") {
            let (index, from) = self.second_operand(index_mark, index, Precedence::Assignment);
            self.emit(Op::SetElement { list, index, from });
            from
        } else {
            self.replace_temporaries(mark, |to| Op::GetElement { to, list, index })
        };
        if self.assignments != assignments {
            self.found.hazards.insert(bracket);
        }
        result
    }

    fn property(&mut self, mark: Register, object: Register, can_assign: bool) -> Register {
        let name = self.expect_name("property name after '.'");
        if can_assign && self.accept("=") {
            if object == THIS {
                self.draft().fields.push(name);
            }
            let (object, from) = self.second_operand(mark, object, Precedence::Assignment);
            self.emit(Op::Set { object, name, from });
            from
        } else if self.accept("(") {
            self.move_to_temporary(mark + THIS, object);
            self.call(mark, |base, count| Op::Invoke { base, count, name })
        } else {
            self.replace_temporaries(mark, |to| Op::Get { to, object, name })
        }
    }

    fn call(&mut self, base: Register, op: impl FnOnce(Register, u8) -> Op) -> Register {
        let mut count = 0_u8;
        let mut has_more = self.current.symbol() != ")";
        while has_more {
            let mark = self.draft().next;
            let argument = self.expression();
            self.move_to_temporary(mark, argument);
            match count.checked_add(1) {
                Some(more) => count = more,
                None => self.error("Can't have more than 255 arguments."),
            }
            has_more = self.accept(",");
        }
        self.expect(")", "after arguments");
        self.replace_temporaries(base, |base| op(base, count))
    }
}
