//! Functions under construction, their registers, and what each name refers to.

use rustc_hash::FxHashMap;

use super::Parser;
use super::exceptions::Finally;
use crate::bytecode::{Capture, Function, Instruction, Op, Register, THIS};
use crate::global::Global;
use crate::names::Name;
use crate::shape::Shape;
use crate::value::Value;

/// The most locals and temporaries of one function, and the most that it may capture.
const MOST_REGISTERS: Register = 65_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Script,
    Function,
    Method,
    Initializer,
}

/// Its index is its register.
struct Local {
    name: Option<Name>,
    /// The local of the same name that it hides.
    hides: Option<Register>,
    depth: usize,
    declaration: usize,
    is_initialized: bool,
}

pub struct Draft {
    pub role: Role,
    name: Option<Name>,
    pub arity: usize,
    pub code: Vec<Instruction>,
    pub fields: Vec<Name>,
    captures: Vec<Capture>,
    locals: Vec<Local>,
    visible: FxHashMap<Name, Register>,
    pub depth: usize,
    /// The first free register.
    pub next: Register,
    registers: Register,
    /// The last instruction that a jump leads to.
    pub last_label: usize,
    /// Those that a `return` has to run, innermost last.
    pub finallies: Vec<Finally>,
}

impl Draft {
    pub fn first_temporary(&self) -> Register {
        self.locals.len() as Register
    }
}

#[derive(Clone, Copy)]
pub enum Variable {
    Global(&'static Global),
    Local { source: Capture, declaration: usize },
}

impl Parser<'_> {
    pub(super) fn open_function(&mut self, role: Role, name: Option<Name>) {
        let (code, fields, captures, locals, visible) = Default::default();
        let depth = usize::from(role != Role::Script);
        self.drafts.push(Draft {
            role,
            name,
            arity: 0,
            code,
            fields,
            captures,
            locals,
            visible,
            depth,
            next: 0,
            registers: 0,
            last_label: 0,
            finallies: Vec::new(),
        });
        self.add_hidden_local(None);
        self.add_hidden_local(matches!(role, Role::Method | Role::Initializer).then_some("this"));
    }

    pub(super) fn emit_default_return(&mut self) {
        let from = match self.draft().role {
            Role::Initializer => THIS,
            _ => self.emit_to_temporary(|to| Op::Constant { to, value: Value::NIL }),
        };
        self.emit_return(from);
    }

    /// Only the second pass makes a function.
    pub(super) fn close_function(&mut self) -> Option<&'static Function> {
        self.emit_default_return();
        let draft = self.drafts.pop().filter(|_| self.known.is_some())?;
        Some(self.register(draft))
    }

    fn register(&self, mut draft: Draft) -> &'static Function {
        if matches!(draft.role, Role::Method | Role::Initializer) && !draft.captures.is_empty() {
            draft.code.insert(0, Instruction::new(Op::FindClosure, draft.code[0].line));
        }
        let (shapes, mut functions) = (&self.vm.shapes, self.vm.functions.borrow_mut());
        let function = &*Box::leak(Box::new(Function {
            id: functions.len() as u32,
            name: draft.name,
            arity: draft.arity as u8,
            registers: draft.registers.into(),
            code: draft.code,
            captures: draft.captures,
            fields: draft.fields,
            closure_shape: shapes.add(Shape::Opaque),
            bound_shape: shapes.add(Shape::Opaque),
            tiers: Default::default(),
        }));
        shapes.set(function.closure_shape, Shape::Closure(function));
        shapes.set(function.bound_shape, Shape::Bound(function));
        functions.push(function);
        function
    }

    pub(super) fn temporary(&mut self) -> Register {
        if self.draft().next >= MOST_REGISTERS {
            self.give_up(&format!("Can't have more than {MOST_REGISTERS} local variables."));
            return MOST_REGISTERS;
        }
        let draft = self.draft();
        draft.next += 1;
        draft.registers = draft.registers.max(draft.next);
        draft.next - 1
    }

    pub(super) fn free_temporaries(&mut self) {
        self.draft().next = self.draft().first_temporary();
    }

    pub(super) fn in_scope(&mut self, parse: impl FnOnce(&mut Self)) {
        self.draft().depth += 1;
        parse(self);
        let draft = self.draft();
        draft.depth -= 1;
        while let Some(local) = draft.locals.pop_if(|local| local.depth > draft.depth) {
            match local.name.zip(local.hides) {
                Some((name, hidden)) => draft.visible.insert(name, hidden),
                None => local.name.and_then(|name| draft.visible.remove(&name)),
            };
        }
        self.free_temporaries();
    }

    fn add_local(
        &mut self,
        name: Option<Name>,
        declaration: usize,
        is_initialized: bool,
    ) -> Register {
        self.free_temporaries();
        let (register, draft) = (self.temporary(), self.draft());
        let hides = name.and_then(|name| draft.visible.insert(name, register));
        draft.locals.push(Local { name, hides, depth: draft.depth, declaration, is_initialized });
        register
    }

    /// A local that the source does not declare, and cannot assign.
    pub(super) fn add_hidden_local(&mut self, name: Option<&str>) -> Register {
        self.add_local(name.map(Name::new), usize::MAX, true)
    }

    /// Declares the name that has just been read. A local cannot be read until it is defined.
    pub(super) fn declare(&mut self, name: Name) -> Variable {
        let (declaration, draft) = (self.previous.offset, self.draft());
        if draft.depth == 0 {
            return Variable::Global(self.vm.global(name));
        }
        if draft
            .visible
            .get(&name)
            .is_some_and(|&it| draft.locals[usize::from(it)].depth == draft.depth)
        {
            self.error("Already a variable with this name in this scope.");
        }
        let source = Capture::Local(self.add_local(Some(name), declaration, false));
        Variable::Local { source, declaration }
    }

    pub(super) fn define(&mut self, variable: Variable, from: Register) {
        match variable {
            Variable::Global(global) => _ = self.emit(Op::DefineGlobal { global, from }),
            Variable::Local { source: Capture::Local(to), .. } => {
                self.draft().locals[usize::from(to)].is_initialized = true;
                match self.is_in_cell(variable) {
                    true => _ = self.emit(Op::NewCell { to, from }),
                    false => self.emit_move(to, from),
                }
            }
            Variable::Local { .. } => unreachable!("a declaration is local to its function"),
        }
    }

    pub(super) fn is_in_cell(&self, variable: Variable) -> bool {
        let (Variable::Local { declaration, .. }, Some(facts)) = (variable, &self.known) else {
            return false;
        };
        facts.captured.contains(&declaration) && facts.assigned.contains(&declaration)
    }

    pub(super) fn resolve(&mut self, name: Name) -> Variable {
        let mut drafts = self.drafts.iter().enumerate().rev();
        let found = drafts.find_map(|(level, draft)| Some((level, *draft.visible.get(&name)?)));
        let Some((level, register)) = found else { return Variable::Global(self.vm.global(name)) };
        let Local { declaration, is_initialized, .. } =
            self.drafts[level].locals[usize::from(register)];
        if !is_initialized {
            self.error("Can't read local variable in its own initializer.");
        }
        let mut source = Capture::Local(register);
        for inner in level + 1..self.drafts.len() {
            self.found.captured.insert(declaration);
            let captures = &mut self.drafts[inner].captures;
            let index = captures.iter().position(|&other| other == source).unwrap_or_else(|| {
                captures.push(source);
                captures.len() - 1
            });
            if index >= MOST_REGISTERS.into() {
                self.give_up(&format!("Can't capture more than {MOST_REGISTERS} variables."));
            }
            source = Capture::Outer(index as u16);
        }
        Variable::Local { source, declaration }
    }

    /// The register that holds a local, or its cell.
    fn fetch(&mut self, source: Capture) -> Register {
        match source {
            Capture::Local(register) => register,
            Capture::Outer(index) => self.emit_to_temporary(|to| Op::GetCapture { to, index }),
        }
    }

    pub(super) fn read(&mut self, variable: Variable) -> Register {
        let mark = self.draft().next;
        match variable {
            Variable::Global(global) => self.emit_to_temporary(|to| Op::GetGlobal { to, global }),
            Variable::Local { source, .. } if self.is_in_cell(variable) => {
                let cell = self.fetch(source);
                self.replace_temporaries(mark, |to| Op::GetCell { to, cell })
            }
            Variable::Local { source, .. } => self.fetch(source),
        }
    }

    /// Gives the register that holds the value afterwards.
    pub(super) fn assign(&mut self, variable: Variable, from: Register) -> Register {
        let mark = self.draft().next;
        match variable {
            Variable::Global(global) => _ = self.emit(Op::SetGlobal { global, from }),
            Variable::Local { source, declaration } => {
                self.found.assigned.insert(declaration);
                self.assignments += 1;
                let (to, is_in_cell) = (self.fetch(source), self.is_in_cell(variable));
                self.draft().next = mark;
                if !is_in_cell {
                    self.emit_move(to, from);
                    return to;
                }
                self.emit(Op::SetCell { cell: to, from });
            }
        }
        from
    }
}
