//! From source straight to bytecode.
//!
//! The parser runs twice. The first pass finds the errors, and the few [`Facts`] that depend on
//! text further on. The second uses them, and its code is kept.

mod exceptions;
mod expression;
mod scanner;
mod scope;
mod statement;

use rustc_hash::FxHashSet;

use crate::bytecode::{Function, Instruction, Op, Register};
use crate::error::{Error, Result};
use crate::names::Name;
use crate::vm::Vm;
use scanner::{Kind, Scanner, Token};
use scope::{Draft, Role};

/// How deep statements and expressions may nest.
const DEEPEST_NESTING: usize = 2000;

/// Each is a set of tokens, by offset.
#[derive(Default)]
struct Facts {
    /// The declarations of locals that a closure captures.
    captured: FxHashSet<usize>,
    /// The declarations of locals that change after they are declared.
    assigned: FxHashSet<usize>,
    /// The operators whose right operand assigns to a local.
    hazards: FxHashSet<usize>,
    /// The `try` keywords that have a `finally`.
    finalized: FxHashSet<usize>,
}

struct Parser<'a> {
    vm: &'a Vm,
    scanner: Scanner<'a>,
    previous: Token<'a>,
    current: Token<'a>,
    /// The first pass's facts, during the second.
    known: Option<Facts>,
    found: Facts,
    assignments: usize,
    /// The functions that are open, innermost last.
    drafts: Vec<Draft>,
    /// For each class that is open, whether it has a superclass.
    classes: Vec<bool>,
    nesting: usize,
    errors: Vec<String>,
    /// After an error, others are not reported until the next statement.
    is_recovering: bool,
    has_given_up: bool,
}

/// Compiles a script. The error lists all that is wrong with it.
pub fn parse(vm: &Vm, source: &[u8]) -> Result<&'static Function> {
    let source = &scanner::normalize(source);
    let (_, facts) = pass(vm, source, None)?;
    let (script, _) = pass(vm, source, Some(facts))?;
    Ok(script.expect("the second pass makes functions"))
}

fn pass(
    vm: &Vm,
    source: &[u8],
    known: Option<Facts>,
) -> Result<(Option<&'static Function>, Facts)> {
    let start = Token { kind: Kind::End, text: b"", line: 1, offset: 0 };
    let mut parser = Parser {
        vm,
        scanner: Scanner::new(source, vm.options.extended),
        previous: start,
        current: start,
        known,
        found: Facts::default(),
        assignments: 0,
        drafts: Vec::new(),
        classes: Vec::new(),
        nesting: 0,
        errors: Vec::new(),
        is_recovering: false,
        has_given_up: false,
    };
    parser.open_function(Role::Script, None);
    parser.advance();
    while parser.current.kind != Kind::End {
        parser.declaration();
    }
    let script = parser.close_function();
    match parser.errors.is_empty() {
        true => Ok((script, parser.found)),
        false => Err(Error::new(parser.errors.join("\n"))),
    }
}

impl Parser<'_> {
    fn advance(&mut self) {
        self.previous = self.current;
        self.current = self.scanner.next_token();
        while let Kind::Invalid(message) = self.current.kind {
            self.error_at(self.current, message);
            self.current = self.scanner.next_token();
        }
    }

    fn accept(&mut self, symbol: &str) -> bool {
        let is_next = self.current.symbol() == symbol;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expect(&mut self, symbol: &str, context: &str) {
        if !self.accept(symbol) {
            self.error_at(self.current, &format!("Expect '{symbol}' {context}."));
        }
    }

    fn expect_name(&mut self, description: &str) -> Name {
        if self.current.kind == Kind::Identifier {
            self.advance();
        } else {
            self.error_at(self.current, &format!("Expect {description}."));
        }
        Name::new(self.previous.word())
    }

    fn error(&mut self, message: &str) {
        self.error_at(self.previous, message);
    }

    fn error_at(&mut self, token: Token<'_>, message: &str) {
        if std::mem::replace(&mut self.is_recovering, true) || self.has_given_up {
            return;
        }
        let place = match token.kind {
            Kind::End => " at end".to_owned(),
            Kind::Invalid(_) => String::new(),
            _ => format!(" at '{}'", String::from_utf8_lossy(token.text)),
        };
        self.errors.push(format!("[line {}] Error{place}: {message}", token.line));
    }

    /// Reports a limit, and skips the rest of the source.
    fn give_up(&mut self, message: &str) {
        self.is_recovering = false;
        self.error_at(self.current, message);
        self.has_given_up = true;
        while self.current.kind != Kind::End {
            self.advance();
        }
    }

    fn nested<T: Default>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        if self.nesting == DEEPEST_NESTING {
            self.give_up(&format!("Can't nest more than {DEEPEST_NESTING} levels deep."));
            return T::default();
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    fn draft(&mut self) -> &mut Draft {
        self.drafts.last_mut().expect("the script is open")
    }

    fn here(&mut self) -> usize {
        self.draft().code.len()
    }

    fn emit(&mut self, op: Op) -> usize {
        let instruction = Instruction::new(op, self.previous.line);
        self.draft().code.push(instruction);
        self.here() - 1
    }

    /// Emits an instruction whose result goes in a new temporary.
    fn emit_to_temporary(&mut self, op: impl FnOnce(Register) -> Op) -> Register {
        let to = self.temporary();
        self.emit(op(to));
        to
    }

    fn emit_move(&mut self, to: Register, from: Register) {
        let draft = self.draft();
        let is_temporary = from >= draft.first_temporary();
        let is_only_path = draft.last_label < draft.code.len();
        match draft.code.last_mut().and_then(|last| last.op.free_destination()) {
            _ if to == from => {}
            Some(last) if *last == from && is_temporary && is_only_path => *last = to,
            _ => _ = self.emit(Op::Move { to, from }),
        }
    }

    fn emit_branch(&mut self, condition: Register, when: bool) -> usize {
        self.emit(Op::Branch { condition, when, distance: 0 })
    }

    /// Aims an earlier jump at the next instruction.
    fn land(&mut self, jump: usize) {
        let (here, draft) = (self.here(), self.draft());
        draft.last_label = here;
        if let Op::Jump { distance } | Op::Branch { distance, .. } = &mut draft.code[jump].op {
            *distance = (here - jump) as u32;
        }
    }
}
