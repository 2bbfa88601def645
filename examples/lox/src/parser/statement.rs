//! Declarations and statements.

use super::Parser;
use super::scanner::Kind;
use super::scope::{Role, Variable};
use crate::bytecode::{Capture, Declaration, Function, Instruction, Op, Register};
use crate::names::Name;
use crate::value::Value;

impl Parser<'_> {
    pub(super) fn declaration(&mut self) {
        if self.accept("class") {
            self.class_declaration();
        } else if self.accept("fun") {
            self.function_declaration();
        } else if self.accept("var") {
            self.variable_declaration();
        } else {
            self.statement();
        }
        self.free_temporaries();
        if std::mem::take(&mut self.is_recovering) {
            const STARTS: [&str; 10] =
                ["class", "fun", "var", "for", "if", "while", "print", "return", "throw", "try"];
            while self.current.kind != Kind::End
                && self.previous.symbol() != ";"
                && !STARTS.contains(&self.current.symbol())
            {
                self.advance();
            }
        }
    }

    fn nil(&mut self) -> Register {
        self.emit_to_temporary(|to| Op::Constant { to, value: Value::NIL })
    }

    fn variable_declaration(&mut self) {
        let name = self.expect_name("variable name");
        let variable = self.declare(name);
        let value = if self.accept("=") { self.expression() } else { self.nil() };
        self.expect(";", "after variable declaration");
        self.define(variable, value);
    }

    fn function_declaration(&mut self) {
        let name = self.expect_name("function name");
        let variable = self.declare(name);
        let Variable::Local { source: Capture::Local(register), declaration } = variable else {
            let closure = self.closure(name);
            return self.define(variable, closure);
        };
        let nil = self.nil();
        self.define(variable, nil);
        let closure = self.closure(name);
        // A function that captures itself does so before it has its value.
        if self.found.captured.contains(&declaration) || self.is_in_cell(variable) {
            self.assign(variable, closure);
        } else {
            self.emit_move(register, closure);
        }
    }

    fn closure(&mut self, name: Name) -> Register {
        match self.function(Role::Function, name) {
            Some(function) => self.emit_to_temporary(|to| Op::Closure { to, function }),
            None => self.nil(),
        }
    }

    fn function(&mut self, role: Role, name: Name) -> Option<&'static Function> {
        self.open_function(role, Some(name));
        self.expect("(", "after function name");
        let mut has_more = self.current.symbol() != ")";
        while has_more {
            self.draft().arity += 1;
            if self.draft().arity > u8::MAX.into() {
                self.error_at(self.current, "Can't have more than 255 parameters.");
            }
            let name = self.expect_name("parameter name");
            let parameter = self.declare(name);
            let register = self.draft().first_temporary() - 1;
            self.define(parameter, register);
            has_more = self.accept(",");
        }
        self.expect(")", "after parameters");
        self.expect("{", "before function body");
        self.nested(Self::block);
        self.close_function()
    }

    fn class_declaration(&mut self) {
        let name = self.expect_name("class name");
        let (variable, declaration) = (self.declare(name), Declaration::new(name));
        self.in_scope(|this| {
            let class = this.add_hidden_local(None);
            let superclass = this.accept("<").then(|| this.superclass(name));
            this.emit(Op::Class { to: class, superclass, declaration });
            this.define(variable, class);
            this.classes.push(superclass.is_some());
            this.expect("{", "before class body");
            while this.current.symbol() != "}" && this.current.kind != Kind::End {
                this.method(class, declaration);
            }
            this.expect("}", "after class body");
            this.classes.pop();
        });
    }

    fn superclass(&mut self, class_name: Name) -> Register {
        let name = self.expect_name("superclass name");
        if name == class_name {
            self.error("A class can't inherit from itself.");
        }
        let variable = self.resolve(name);
        let value = self.read(variable);
        let superclass = self.add_hidden_local(Some("super"));
        self.emit_move(superclass, value);
        superclass
    }

    fn method(&mut self, class: Register, declaration: &Declaration) {
        let name = self.expect_name("method name");
        let role = if name.text() == "init" { Role::Initializer } else { Role::Method };
        let Some(function) = self.function(role, name) else { return };
        declaration.methods.borrow_mut().push(function);
        if !function.captures.is_empty() {
            let closure = self.emit_to_temporary(|to| Op::Closure { to, function });
            self.emit(Op::Method { class, closure });
            self.free_temporaries();
        }
    }

    pub(super) fn block(&mut self) {
        while self.current.symbol() != "}" && self.current.kind != Kind::End {
            self.declaration();
        }
        self.expect("}", "after block");
    }

    fn statement(&mut self) {
        self.free_temporaries();
        self.nested(|this| {
            if this.accept("print") {
                let from = this.expression();
                this.expect(";", "after value");
                this.emit(Op::Print { from });
            } else if this.accept("if") {
                this.if_statement();
            } else if this.accept("while") {
                this.while_statement();
            } else if this.accept("for") {
                this.in_scope(Self::for_statement);
            } else if this.accept("return") {
                this.return_statement();
            } else if this.accept("throw") {
                this.throw_statement();
            } else if this.accept("try") {
                this.in_scope(Self::try_statement);
            } else if this.accept("{") {
                this.in_scope(Self::block);
            } else {
                this.expression_statement();
            }
        });
    }

    fn expression_statement(&mut self) {
        self.expression();
        self.expect(";", "after expression");
    }

    /// Gives the branch that is taken when the condition fails.
    fn condition(&mut self, end: &str, context: &str) -> usize {
        let condition = self.expression();
        self.expect(end, context);
        self.free_temporaries();
        self.emit_branch(condition, false)
    }

    /// A chain of `else if` does not count as nesting.
    fn if_statement(&mut self) {
        let mut exits = Vec::new();
        loop {
            self.free_temporaries();
            self.expect("(", "after 'if'");
            let otherwise = self.condition(")", "after condition");
            self.statement();
            if !self.accept("else") {
                exits.push(otherwise);
                break;
            }
            exits.push(self.emit(Op::Jump { distance: 0 }));
            self.land(otherwise);
            if !self.accept("if") {
                self.statement();
                break;
            }
        }
        exits.into_iter().for_each(|exit| self.land(exit));
    }

    fn while_statement(&mut self) {
        let start = self.emit(Op::LoopStart { length: 0 });
        self.expect("(", "after 'while'");
        let exit = self.condition(")", "after condition");
        self.loop_body(start, Some(exit), Vec::new());
    }

    fn for_statement(&mut self) {
        self.expect("(", "after 'for'");
        if self.accept("var") {
            self.variable_declaration();
        } else if !self.accept(";") {
            self.expression_statement();
        }
        self.free_temporaries();
        let start = self.emit(Op::LoopStart { length: 0 });
        let exit = (!self.accept(";")).then(|| self.condition(";", "after loop condition"));
        let body = self.here();
        if !self.accept(")") {
            self.expression();
            self.expect(")", "after for clauses");
        }
        // Jumps are relative, so the increment can move to after the body.
        let increment = self.draft().code.split_off(body);
        self.loop_body(start, exit, increment);
    }

    fn loop_body(&mut self, start: usize, exit: Option<usize>, increment: Vec<Instruction>) {
        self.statement();
        self.draft().code.extend(increment);
        let length = (self.here() - start) as u32;
        self.emit(Op::LoopEnd { length });
        self.draft().code[start].op = Op::LoopStart { length };
        exit.inspect(|&exit| self.land(exit));
    }

    fn return_statement(&mut self) {
        if self.draft().role == Role::Script {
            self.error("Can't return from top-level code.");
        }
        if self.accept(";") {
            return self.emit_default_return();
        }
        if self.draft().role == Role::Initializer {
            self.error("Can't return a value from an initializer.");
        }
        let from = self.expression();
        self.expect(";", "after return value");
        self.emit_return(from);
    }
}
