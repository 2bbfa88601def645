//! Makes programs that end, and whose types, shapes, callees and constants change as they run.
//!
//! Expressions have static types, so that errors come only where one is planted. Every callable
//! takes a depth and a number, and passes on a smaller depth.

use fastrand::Rng;

const ROUNDS: u32 = 40;
const CLASSES: usize = 10;
const FUNCTIONS: usize = 4;
const METHODS: usize = 2;
const LONG: &str = "\"a longer texta longer text\"";

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Number,
    Any,
    /// Has a number `a`, any `b`, an instance `next`, a callable `f`, and all the methods.
    Instance,
    Callable,
    /// Has at least two elements, all numbers.
    List,
}
use Type::*;

struct Generator {
    rng: Rng,
    variables: Vec<(String, Type)>,
    names: usize,
    is_in_method: bool,
    has_super: bool,
    may_call: bool,
    may_return: bool,
    is_extended: bool,
}

/// With these, `pause` yields if there is a fiber to yield from, and `drive` runs one to its end.
const EXTENDED_PRELUDE: &str = "var l = [1, 2]; var fibers = 0; var idle;
fun pause(x) { if (fibers > 0) return yield(x); return x; }
fun step(f, x) { fibers = fibers + 1; try { return resume(f, x); } finally { fibers = fibers - 1; } }
fun start(f, d) { fun body(x) { return f(d, x); } return fiber(body); }
fun drive(f, x) { while (!done(f)) x = step(f, tame(x + 1)); return x; }
";

pub fn generate(seed: u64, is_extended: bool) -> String {
    let globals = [("n", Number), ("v", Any), ("o", Instance), ("p", Instance), ("c", Callable)];
    let mut variables = Vec::from(globals.map(|(name, ty)| (name.into(), ty)));
    variables.push(("l".into(), List));
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        variables,
        names: 0,
        is_in_method: false,
        has_super: false,
        may_call: true,
        may_return: false,
        is_extended,
    };
    generator.program()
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
        if self.is_extended {
            text += EXTENDED_PRELUDE;
        }
        for index in 0..CLASSES {
            text += &self.class(index);
        }
        for index in 0..FUNCTIONS {
            text += &format!("fun f{index}{}\n", self.callable_body(2));
        }
        let mut body = self.block(2, 8);
        if self.is_extended {
            body += &self.block(2, 4);
            body = format!(
                "try {{ {body} }} catch (e) {{ print e; if (round > {ROUNDS} - 2) throw e; }}"
            );
        }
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
        let could_return = std::mem::replace(&mut self.may_return, true);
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
        (self.may_call, self.may_return) = (could_call, could_return);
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
        [Number, Number, Any, Instance, Callable, List]
            [self.rng.usize(..5 + self.is_extended as usize)]
    }

    fn late(&mut self) -> String {
        format!("round {} {}", self.pick(&["==", ">"]), self.rng.u32(ROUNDS / 4..ROUNDS))
    }

    fn extended_statement(&mut self, depth: u32) -> String {
        let sometimes = format!("{} < {}", self.expression(Number, 1), self.expression(Number, 1));
        match self.rng.u8(..if depth == 0 { 6 } else { 11 }) {
            0 => format!("if ({sometimes} and {}) throw {};", self.late(), self.expression(Any, 2)),
            1 if self.may_return => {
                format!("if ({sometimes}) return {};", self.expression(Number, 1))
            }
            1 | 2 => {
                let (name, list) = (self.name(), self.expression(List, 1));
                let value = self.expression(Number, 1);
                format!(
                    "{{ var {name} = {list}; if (length({name}) > 5) pop({name}); else push({name}, tame({value})); }}"
                )
            }
            3 if self.may_call => {
                format!("step(idle = start({}, d - 1), 1);", self.expression(Callable, 1))
            }
            3 | 4 => format!("if ({}) l[{}];", self.late(), self.pick(&["2", "0.5", "-1", "v"])),
            5 => "if (fibers == 0 and idle and !done(idle)) print step(idle, n);".into(),
            kind => {
                let mut text = format!("try {}", self.block(depth - 1, 3));
                if kind > 6 {
                    let name = self.name();
                    self.variables.push((name.clone(), Any));
                    text += &format!(" catch ({name}) {}", self.block(depth - 1, 1));
                    self.variables.pop();
                }
                if kind < 9 {
                    text += &format!(" finally {}", self.block(depth - 1, 1));
                }
                text
            }
        }
    }

    fn extended_expression(&mut self, ty: Type, depth: u32) -> String {
        match (ty, self.rng.u8(..5)) {
            (List, 0) => format!("list(3, tame({}))", self.expression(Number, depth)),
            (List, _) => {
                format!("[{}, {}]", self.expression(Number, depth), self.expression(Number, depth))
            }
            (Number, 0) => format!("length({})", self.expression(List, depth)),
            (Number, 1) => format!("floor({})", self.expression(Number, depth)),
            (Number, 2) => format!("pause({})", self.expression(Number, depth)),
            (Number, 3) if self.may_call => {
                format!("drive(start({}, d - 1), 1)", self.expression(Callable, depth))
            }
            (Any, 0) => format!("sqrt({})", self.expression(Number, depth)),
            _ => format!("[{}, nil][{}]", self.expression(ty, depth), self.pick(&["0", "k - k"])),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        if self.is_extended && self.rng.u8(..3) == 0 {
            return self.extended_statement(depth);
        }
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
        if ty == List {
            return self.variable(ty);
        } else if ty == Number && self.is_extended && self.rng.bool() {
            let index = self.pick(&["0", "1", "(round > 20 and 1 or 0)"]);
            return format!("{}[{index}]", self.expression(List, depth));
        }
        format!("{}.{}", self.expression(Instance, depth), ["a", "b", "next", "f"][ty as usize])
    }

    fn assignment(&mut self, ty: Type, depth: u32) -> String {
        let target = if self.rng.bool() { self.variable(ty) } else { self.field(ty, depth.min(1)) };
        let value = self.expression(ty, depth);
        let is_local = target.starts_with(['t', 'x']) && !target.contains(['.', '[']);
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
                self.pick(&["nil", "true", "false", "\"ab\"", "0", "(0 / 0)", "clock", LONG]).into()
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
            (List, 5..) => self.extended_expression(ty, depth),
            (_, 9..=10) if self.is_extended => self.extended_expression(ty, depth),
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
                let operand = format!(
                    "({} and \"{}\" or 1)",
                    self.late(),
                    self.pick(&["a", "a longer text"])
                );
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
