//! `throw` and `try`.
//!
//! Entering a `try` does nothing: each instruction inside it names its handler. A `finally` is
//! compiled once. Every way out of its `try` jumps there, and leaves in locals what to do next.

use std::num::NonZeroU32;

use super::Parser;
use crate::bytecode::{Op, Register};
use crate::value::Value;

/// A `finally` that is still to come.
pub struct Finally {
    /// Nil, or what was thrown together with its trace.
    kept: Register,
    is_returning: Register,
    result: Register,
    /// The jumps of `return` statements.
    returns: Vec<usize>,
}

impl Parser<'_> {
    pub(super) fn throw_statement(&mut self) {
        let from = self.expression();
        self.expect(";", "after thrown value");
        self.emit(Op::Throw { from });
    }

    pub(super) fn emit_return(&mut self, from: Register) {
        let Some(mut finally) = self.draft().finallies.pop() else {
            self.emit(Op::Return { from });
            return;
        };
        self.emit_move(finally.result, from);
        self.emit(Op::Constant { to: finally.is_returning, value: Value::TRUE });
        finally.returns.push(self.emit(Op::Jump { distance: 0 }));
        self.draft().finallies.push(finally);
    }

    pub(super) fn try_statement(&mut self) {
        let keyword = self.previous.offset;
        // The first pass cannot tell, and its code is not kept.
        let has_finally = self.known.as_ref().is_none_or(|it| it.finalized.contains(&keyword));
        if has_finally {
            // A handler's register is the last that is live.
            let [is_returning, result, kept] = [(); 3].map(|()| {
                let to = self.add_hidden_local(None);
                self.emit(Op::Constant { to, value: Value::NIL });
                to
            });
            self.draft().finallies.push(Finally {
                kept,
                is_returning,
                result,
                returns: Vec::new(),
            });
        }
        // What is thrown on entry to a function is at its first instruction, and is not for its `try`.
        if self.here() == 0 {
            self.emit(Op::Jump { distance: 1 });
        }
        let start = self.here();
        self.clause("after 'try'");
        let has_catch = self.accept("catch");
        if has_catch {
            self.in_scope(|this| this.catch_clause(start));
        }
        let finally = has_finally.then(|| self.draft().finallies.pop()).flatten();
        if self.accept("finally") {
            self.found.finalized.insert(keyword);
            self.finally_clause(start, finally.expect("the first pass saw it"));
        } else if !has_catch {
            self.error_at(self.current, "Expect 'catch' or 'finally' after try block.");
        }
    }

    fn clause(&mut self, context: &str) {
        self.expect("{", context);
        self.in_scope(Self::block);
    }

    /// Starts the handler of the code from `start` on. Gives the jump by which that code passes it.
    fn begin_handler(&mut self, start: usize, thrown: Register) -> usize {
        let past = self.emit(Op::Jump { distance: 0 });
        let handler = self.emit(Op::Catch { thrown });
        for (pc, instruction) in (start..past).zip(&mut self.draft().code[start..]) {
            instruction.handler = instruction.handler.or(NonZeroU32::new((handler - pc) as u32));
        }
        past
    }

    fn catch_clause(&mut self, start: usize) {
        let thrown = self.add_hidden_local(None);
        let past = self.begin_handler(start, thrown);
        if self.accept("(") {
            let name = self.expect_name("variable name");
            let variable = self.declare(name);
            self.define(variable, thrown);
            self.expect(")", "after variable name");
        }
        self.clause("before catch body");
        self.land(past);
    }

    fn finally_clause(&mut self, start: usize, finally: Finally) {
        let Finally { kept, is_returning, result, returns } = finally;
        let past = self.begin_handler(start, kept);
        self.emit(Op::KeepTrace { to: kept, thrown: kept });
        returns.into_iter().chain([past]).for_each(|jump| self.land(jump));
        self.clause("after 'finally'");

        let nothing_thrown = self.emit_branch(kept, false);
        self.emit(Op::Rethrow { kept });
        self.land(nothing_thrown);
        let not_returning = self.emit_branch(is_returning, false);
        self.emit_return(result);
        self.land(not_returning);
    }
}
