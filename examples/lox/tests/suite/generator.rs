//! Makes programs that end, and whose types, shapes, callees and constants change as they run.
//!
//! Expressions have static types, so that errors come only where one is planted. Every callable
//! takes a depth and a number, and passes on a smaller depth.

use fastrand::Rng;

const ROUNDS: u32 = 40;
const CLASSES: usize = 10;
const FUNCTIONS: usize = 4;
const METHODS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Number,
    Any,
    /// Has a number `a`, any `b`, an instance `next`, a callable `f`, and all the methods.
    Instance,
    Callable,
}
use Type::*;

struct Generator {
    rng: Rng,
    variables: Vec<(String, Type)>,
    names: usize,
    is_in_method: bool,
    has_super: bool,
    may_call: bool,
}

pub fn generate(seed: u64) -> String {
    let globals = [("n", Number), ("v", Any), ("o", Instance), ("p", Instance), ("c", Callable)];
    let variables = globals.map(|(name, ty)| (name.into(), ty)).into();
    let rng = Rng::with_seed(seed);
    Generator { rng, variables, names: 0, is_in_method: false, has_super: false, may_call: true }
        .program()
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn program(&mut self) -> String {
        let mut text = String::from(
            "var round = 0; var k = 3;\n\
             fun tame(x) { if (x > -900 and x < 900) return x; return 7; }\n\
             fun same(d, x) { return x; }\n",
        );
        for index in 0..CLASSES {
            text += &self.class(index);
        }
        for index in 0..FUNCTIONS {
            text += &format!("fun f{index}{}\n", self.callable_body(2));
        }
        let body = self.block(2, 8);
        text += "var n = 1; var v; var o = C0(1); var p = C1(2); var c = f0; var d = 3;\n";
        let each_round =
            format!("{{ print \"round\"; {body} print n; print v; print o.a; print p.b; }}");
        let main = format!("for (; round < {ROUNDS}; round = round + 1) {each_round}\n");
        text + &if self.rng.bool() { main } else { format!("fun main() {{ {main} }}\nmain();\n") }
    }

    fn class(&mut self, index: usize) -> String {
        self.has_super = index > 0;
        let parent =
            if self.has_super { format!("< C{}", self.rng.usize(..index)) } else { "".into() };
        let mut text = format!("class C{index} {parent} {{\n");
        if index == 0 || self.rng.bool() {
            let mut fields = ["a = x", "b = nil", "next = this", "f = same", "spare = 1"];
            self.rng.shuffle(&mut fields);
            text += &format!("init(x) {{ this.{}; }}\n", fields.join("; this."));
        }
        self.is_in_method = true;
        for method in 0..METHODS {
            if index == 0 || self.rng.u8(..3) == 0 {
                text += &format!("m{method}{}\n", self.callable_body(1));
            }
        }
        (self.is_in_method, self.has_super) = (false, false);
        text + "}\n"
    }

    fn callable_body(&mut self, depth: u32) -> String {
        let (outer, could_call) = (self.variables.len(), self.may_call);
        self.may_call = self.rng.u8(..3) > 0;
        self.variables.push(("x".into(), Number));
        let stop = if self.may_call { "if (d < 1) return x;" } else { "" };
        let count = self.rng.usize(..4);
        let text = format!(
            "(d, x) {{ {stop}\n{}return {}; }}",
            self.statements(depth, count),
            self.expression(Number, 2)
        );
        self.variables.truncate(outer);
        self.may_call = could_call;
        text
    }

    fn statements(&mut self, depth: u32, count: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    fn block(&mut self, depth: u32, count: usize) -> String {
        let outer = self.variables.len();
        let text = format!("{{\n{}}}", self.statements(depth, count));
        self.variables.truncate(outer);
        text
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    fn any_type(&mut self) -> Type {
        [Number, Number, Any, Instance, Callable][self.rng.usize(..5)]
    }

    fn late(&mut self) -> String {
        format!("round {} {}", self.pick(&["==", ">"]), self.rng.u32(ROUNDS / 4..ROUNDS))
    }

    fn statement(&mut self, depth: u32) -> String {
        let ty = self.any_type();
        match self.rng.u8(..if depth == 0 { 9 } else { 14 }) {
            0 | 1 => {
                let (name, value) = (self.name(), self.expression(ty, 2));
                self.variables.push((name.clone(), ty));
                format!("var {name} = {value};")
            }
            2..=4 => format!("{};", self.assignment(ty, 2)),
            5 => format!("print {};", self.expression(ty, 2)),
            6 => format!(
                "{}.e{} = {};",
                self.expression(Instance, 1),
                self.rng.u8(..7),
                self.expression(Any, 1)
            ),
            7 => {
                let change = match self.rng.u8(..12) {
                    0..3 => "k = k + 1".into(),
                    3..6 => format!(
                        "f{} = {}",
                        self.rng.usize(..FUNCTIONS),
                        self.expression(Callable, 1)
                    ),
                    6..8 => format!("C{} = C0", self.rng.usize(..CLASSES)),
                    8..11 => format!("{}.m0 = same", self.expression(Instance, 1)),
                    _ => self
                        .pick(&[
                            "-o",
                            "o.none",
                            "o.m1()",
                            "n.a = 1",
                            "same.a = 1",
                            "none",
                            "n + nil",
                            "o()",
                        ])
                        .into(),
                };
                format!("if ({}) {change};", self.late())
            }
            8 => format!("n = tame(n + {});", self.expression(Number, 2)),
            9 | 10 => format!(
                "if ({}) {} else {}",
                self.expression(Any, 2),
                self.block(depth - 1, 2),
                self.block(depth - 1, 1)
            ),
            11 | 12 => {
                let (counter, sum) = (self.name(), self.name());
                self.variables.push((sum.clone(), Number));
                let (step, body) = (self.expression(Number, 1), self.block(depth - 1, 2));
                format!(
                    "var {sum} = 0; for (var {counter} = 0; {counter} < 3; {counter} = {counter} + 1) \
                     {{ {sum} = {sum} + {counter} * {step}; {body} }}"
                )
            }
            _ => {
                let name = self.name();
                self.variables.push((name.clone(), Callable));
                format!("fun {name}{}", self.callable_body(depth - 1))
            }
        }
    }

    fn variable(&mut self, ty: Type) -> String {
        let fitting = Vec::from_iter(self.variables.iter().filter(|it| it.1 == ty));
        let later = self.rng.usize(..fitting.len()).max(self.rng.usize(..fitting.len()));
        fitting[later].0.clone()
    }

    fn field(&mut self, ty: Type, depth: u32) -> String {
        format!("{}.{}", self.expression(Instance, depth), ["a", "b", "next", "f"][ty as usize])
    }

    fn assignment(&mut self, ty: Type, depth: u32) -> String {
        let target = if self.rng.bool() { self.variable(ty) } else { self.field(ty, depth.min(1)) };
        let value = self.expression(ty, depth);
        let is_local = target.starts_with(['t', 'x']) && !target.contains('.');
        if ty == Number && !is_local {
            format!("{target} = tame({value})")
        } else {
            format!("{target} = {value}")
        }
    }

    fn leaf(&mut self, ty: Type) -> String {
        match (ty, self.rng.u8(..3)) {
            (Number, 0) => self.pick(&["0", "1", "2", "0.5", "-3", "k", "k", "round"]).into(),
            (Any, 0) => {
                self.pick(&["nil", "true", "false", "\"ab\"", "0", "(0 / 0)", "clock"]).into()
            }
            (Instance, 0 | 1) if self.is_in_method => "this".into(),
            (Callable, 0) => format!("f{}", self.rng.usize(..FUNCTIONS)),
            _ => self.variable(ty),
        }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let (method, other) = (self.rng.usize(..METHODS), self.any_type());
        match (ty, self.rng.u8(..12)) {
            (_, 0) => self.leaf(ty),
            (_, 1 | 2) => self.field(ty, depth),
            (_, 3) => format!("({})", self.assignment(ty, depth)),
            (_, 4) => {
                let condition =
                    if self.rng.bool() { self.late() } else { self.expression(Any, depth) };
                format!(
                    "({condition} and {} or {})",
                    self.expression(ty, depth),
                    self.expression(ty, depth)
                )
            }
            (Number, 5..8) if self.may_call => {
                let callee = match self.rng.u8(..5) {
                    0 if self.has_super => format!("super.m{method}"),
                    0..3 => format!("{}.m{method}", self.expression(Instance, depth)),
                    _ => self.expression(Callable, depth),
                };
                format!("{callee}(d - 1, {})", self.expression(Number, depth))
            }
            (Number, 8) => format!("(-{})", self.expression(Number, depth)),
            (Number, _) => self.binary(Number, &["+", "+", "-", "*", "/"], depth),
            (Any, 5) => self.binary(Number, &["<", "<=", ">", ">=", "=="], depth),
            (Any, 6 | 7) => self.binary(Any, &["==", "!=", "and", "or"], depth),
            (Any, 8) => format!("(!{})", self.expression(Any, depth)),
            (Any, 9) => {
                let operand = format!("({} and \"{}\" or 1)", self.late(), self.pick(&["a", "b"]));
                if self.rng.bool() {
                    format!("({operand} + {operand})")
                } else {
                    "(\"a\" + \"b\")".into()
                }
            }
            (Any, _) => self.expression(other, depth),
            (Instance, 5..9) => {
                format!("C{}(tame({}))", self.rng.usize(..CLASSES), self.expression(Number, depth))
            }
            (Callable, 5) if self.has_super => format!("super.m{method}"),
            (Callable, 5..9) => format!("{}.m{method}", self.expression(Instance, depth)),
            _ => self.leaf(ty),
        }
    }

    fn binary(&mut self, ty: Type, operators: &[&str], depth: u32) -> String {
        format!(
            "({} {} {})",
            self.expression(ty, depth),
            self.pick(operators),
            self.expression(ty, depth)
        )
    }
}
