//! Writes a generated program as IR.

use std::fmt::Write;

use super::carry;
use super::program::{Function, Op, Pad, Program, Protection, Type, WORD};

const DECLARATIONS: &str = r#"
declare REF @step_allocate(i64, REF) "stackmap-runtime"
declare i64 @reenter(i64, REF) "stackmap-runtime"
declare void @collect() "stackmap-runtime"
declare void @native_throw(REF) "stackmap-runtime"
declare i64 @yield(i64) "stackmap-runtime"
declare i64 @miss(REF) "stackmap-miss"
declare void @escape(ptr) "gc-leaf-function"
declare i64 @step_guard() "gc-leaf-function"
declare i32 @personality(...)
declare void @stackmap.invalidation_point()
declare i64 @llvm.experimental.deoptimize.i64(...)
declare double @llvm.experimental.deoptimize.f64(...)
declare REF @llvm.experimental.deoptimize.p1(...)
"#;

/// One module that holds all of these programs.
pub fn module<'a>(programs: impl IntoIterator<Item = &'a Program>) -> String {
    let mut ir = format!("{DECLARATIONS}{}", carry::DECLARATIONS);
    for program in programs {
        ir.extend((0..program.functions.len()).map(|index| Printer::function(program, index)));
    }
    ir
}

/// Names the place where the interpreter goes on: a function, and its next operation. If `is_call`,
/// the operation before that still owes its result.
fn frame_name(function: usize, next: usize, is_call: bool) -> u32 {
    (function << 16 | next << 1 | usize::from(is_call)) as u32
}

pub struct Printer<'a> {
    program: &'a Program,
    function: &'a Function,
    index: usize,
    entry: String,
    body: String,
    /// Functions that only this one calls.
    helpers: String,
    temporaries: usize,
    /// How many registers have values.
    defined: usize,
    next_op: usize,
}

impl<'a> Printer<'a> {
    fn function(program: &'a Program, index: usize) -> String {
        let function = &program.functions[index];
        let mut printer = Self {
            program,
            function,
            index,
            entry: String::new(),
            body: String::new(),
            helpers: String::new(),
            temporaries: 0,
            defined: function.parameters,
            next_op: 0,
        };
        function.ops.iter().for_each(|op| printer.op(op));
        // Most of these could not be inlined without it. Odd seeds check that they then are not.
        if function.attributes == "alwaysinline" && program.seed.is_multiple_of(2) {
            printer.invalidation_point();
        }
        let mut sum = "0".to_owned();
        for register in 0..printer.defined {
            let digest = printer.digest(register);
            sum = printer.mix(&sum, &digest);
        }
        let result = match function.result {
            Type::Reference => {
                // The last reference is changed in place, so that the result depends on everything.
                let last =
                    function.registers.iter().rposition(|&ty| ty == Type::Reference).unwrap();
                printer.line(format!("store i64 {sum}, REF %r{last}"));
                format!("%r{last}")
            }
            ty => printer.convert(&sum, ty),
        };
        let (ty, parameters) = (function.result.name(), printer.list(0..function.parameters));
        let kind =
            if program.has_control { "CATCHES" } else { "MANAGED personality ptr @personality" };
        format!(
            "define {ty} @{}({parameters}) {} {kind} {{\n{}{}{} ret {ty} {result}\n}}\n{}",
            program.symbol(index),
            function.attributes,
            printer.entry,
            function.prologue,
            printer.body,
            printer.helpers
        )
    }

    pub fn line(&mut self, line: String) {
        writeln!(self.body, " {line}").unwrap();
    }

    pub fn name(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    pub fn value(&mut self, instruction: String) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {instruction}"));
        name
    }

    pub fn alloca(&mut self, ty: &str) -> String {
        let name = format!("%{}", self.name());
        writeln!(self.entry, " {name} = alloca {ty}").unwrap();
        name
    }

    /// Defines a function whose name is written `@NAME`, and gives its real name.
    pub fn helper(&mut self, definition: &str) -> String {
        let name = format!("@{}.{}", self.program.symbol(self.index), self.name());
        writeln!(self.helpers, "define internal {}", definition.replace("@NAME", &name)).unwrap();
        name
    }

    fn define(&mut self, value: &str) {
        let ty = self.function.registers[self.defined].name();
        self.line(format!("%r{} = bitcast {ty} {value} to {ty}", self.defined));
        self.defined += 1;
    }

    fn list(&self, registers: impl IntoIterator<Item = usize>) -> String {
        let typed = |at: usize| format!("{} %r{at}", self.function.registers[at].name());
        Vec::from_iter(registers.into_iter().map(typed)).join(", ")
    }

    fn state(&self, is_call: bool) -> String {
        let name = frame_name(self.index, self.next_op, is_call);
        let header = 0xde0f << 48 | (self.defined as u64) << 32 | u64::from(name);
        format!(r#"[ "deopt"(i64 u{header:#x}, {}) ]"#, self.list(0..self.defined))
    }

    fn digest(&mut self, register: usize) -> String {
        let name = format!("%r{register}");
        match self.function.registers[register] {
            WORD => name,
            Type::Integer(bits) => self.value(format!("zext i{bits} {name} to i64")),
            Type::Float => self.value(format!("fptoui float {name} to i64")),
            Type::Double => self.value(format!("fptoui double {name} to i64")),
            Type::Vector => {
                self.value(format!("call i64 @llvm.vector.reduce.xor(<2 x i64> {name})"))
            }
            ty => self.value(format!("load i64, {} {name}", ty.name())),
        }
    }

    fn mix(&mut self, left: &str, right: &str) -> String {
        let rotated = self.value(format!("call i64 @llvm.fshl(i64 {left}, i64 {left}, i64 23)"));
        let scaled = self.value(format!("mul i64 {rotated}, 1000003"));
        self.value(format!("add i64 {scaled}, {right}"))
    }

    fn convert(&mut self, word: &str, ty: Type) -> String {
        match ty {
            WORD | Type::Reference => word.into(),
            Type::Integer(bits) => self.value(format!("trunc i64 {word} to i{bits}")),
            Type::Float | Type::Double => {
                let small = self.value(format!("urem i64 {word}, 1000003"));
                self.value(format!("uitofp i64 {small} to {}", ty.name()))
            }
            Type::Vector => {
                self.value(format!("insertelement <2 x i64> <i64 5, i64 0>, i64 {word}, i32 1"))
            }
            Type::Cell => {
                let cell = self.alloca("i64");
                self.line(format!("store i64 {word}, ptr {cell}"));
                cell
            }
        }
    }

    fn invoke(&mut self, call: &str, pad: Pad) -> String {
        let (label, ty) = (self.name(), self.function.registers[self.defined]);
        let result =
            self.value(format!("invoke {call} to label %{label}.ok unwind label %{label}.pad"));
        self.line(format!("{label}.pad:"));
        if pad == Pad::Foreign {
            self.line("landingpad { ptr, i32 } cleanup\n store volatile i64 0, REF %r1".into());
            self.line(format!("unreachable\n{label}.ok:"));
            return result;
        }
        let thrown = self.value("LAND".into());
        self.line("call void @collect()".into());
        let value = self.value(format!("load i64, REF {thrown}"));
        if let Pad::Cleanup(register) = pad {
            let digest = self.digest(register);
            let sum = self.value(format!("add i64 {value}, {digest}"));
            self.line(format!("store i64 {sum}, REF {thrown}\n resume REF {thrown}\n{label}.ok:"));
            return result;
        }
        let caught = if ty == Type::Reference { thrown } else { self.convert(&value, ty) };
        self.line(format!(
            "br label %{label}.end\n{label}.ok:\n br label %{label}.end\n{label}.end:"
        ));
        self.value(format!(
            "phi {} [ {result}, %{label}.ok ], [ {caught}, %{label}.pad ]",
            ty.name()
        ))
    }

    fn call(&mut self, call: String, protection: Protection, pad: Pad) {
        let state =
            if protection == Protection::DeoptOnReturn { self.state(true) } else { String::new() };
        let result = match pad {
            Pad::None => self.value(format!("call {call} {state}")),
            _ => self.invoke(&format!("{call} {state}"), pad),
        };
        self.define(&result);
        if protection == Protection::InvalidationPoint {
            self.invalidation_point();
        }
    }

    fn invalidation_point(&mut self) {
        self.line(format!("call void @stackmap.invalidation_point() ID(1) {}", self.state(false)));
    }

    fn op(&mut self, op: &Op) {
        self.next_op += 1;
        let collect = "call void @collect()".to_owned();
        let value = match *op {
            Op::Constant(value) => (value as i64).to_string(),
            Op::Assumed => "0".into(),
            Op::Mix(left, right, ty) => {
                let (left, right) = (self.digest(left), self.digest(right));
                let mixed = self.mix(&left, &right);
                self.convert(&mixed, ty)
            }
            Op::Link(object) => {
                let field = self.value(format!("getelementptr i8, REF %r{object}, i64 8"));
                self.value(format!("load REF, REF {field}"))
            }
            Op::Guard => {
                let (label, ty) = (self.name(), self.function.result.name());
                let suffix = match self.function.result {
                    WORD => "i64",
                    Type::Double => "f64",
                    _ => "p1",
                };
                let fails = self.value("call i64 @step_guard()".into());
                let fails = self.value(format!("trunc i64 {fails} to i1"));
                self.line(format!(
                    "br i1 {fails}, label %{label}.no, label %{label}.ok\n{label}.no:"
                ));
                let state = self.state(false);
                let result = self.value(format!(
                    "call {ty} (...) @llvm.experimental.deoptimize.{suffix}() ID(2) {state}"
                ));
                return self.line(format!("ret {ty} {result}\n{label}.ok:"));
            }
            Op::Allocate(word, link, protection) => {
                return self.call(
                    format!("REF @step_allocate({})", self.list([word, link])),
                    protection,
                    Pad::None,
                );
            }
            Op::Miss(object, protection) => {
                return self.call(
                    format!("i64 @miss(REF %r{object}) ID(3) BYTES(32)"),
                    protection,
                    Pad::None,
                );
            }
            Op::Reenter(word, object, protection) => {
                return self.call(
                    format!("i64 @reenter({})", self.list([word, object])),
                    protection,
                    Pad::None,
                );
            }
            Op::Call { callee, ref arguments, protection, pad } => {
                let (ty, arguments) =
                    (self.function.registers[self.defined].name(), self.list(arguments.clone()));
                let callee = self.program.symbol(callee);
                return self.call(format!("{ty} @{callee}({arguments})"), protection, pad);
            }
            Op::Yield(word, protection, pad) => {
                return self.call(format!("i64 @yield(i64 %r{word})"), protection, pad);
            }
            Op::Throw { word, object, is_native } => {
                let (label, rest) = (self.name(), self.value(format!("urem i64 %r{word}, 3")));
                let throws = self.value(format!("icmp eq i64 {rest}, 0"));
                let thrower = if is_native { "@native_throw" } else { "@stackmap.throw" };
                self.line(format!("br i1 {throws}, label %{label}.throw, label %{label}.ok"));
                return self.line(format!(
                    "{label}.throw:\n call void {thrower}(REF %r{object})\n unreachable\n{label}.ok:"
                ));
            }
            Op::Derived(first, second, word) => {
                let is_odd = self.value(format!("trunc i64 %r{word} to i1"));
                let [first, second] = [(first, 4096), (second, -512)].map(|(object, offset)| {
                    self.value(format!("getelementptr i8, REF %r{object}, i64 {offset}"))
                });
                let outside = self.value(format!("select i1 {is_odd}, REF {second}, REF {first}"));
                self.line(collect);
                let back = self.value(format!("select i1 {is_odd}, i64 512, i64 -4096"));
                let object = self.value(format!("getelementptr i8, REF {outside}, i64 {back}"));
                self.value(format!("load i64, REF {object}"))
            }
            Op::InVector(first, second, word) => {
                let half = self.value(format!(
                    "insertelement <2 x REF> zeroinitializer, REF %r{first}, i32 0"
                ));
                let both =
                    self.value(format!("insertelement <2 x REF> {half}, REF %r{second}, i32 1"));
                self.line(collect);
                let lane = self.value(format!("and i64 %r{word}, 1"));
                self.value(format!("extractelement <2 x REF> {both}, i64 {lane}"))
            }
            Op::InAlloca(first, second, word) => {
                let array = self.alloca("[2 x REF]");
                let lane = self.value(format!("and i64 %r{word}, 1"));
                let [last, chosen] = ["1", &lane]
                    .map(|at| self.value(format!("getelementptr REF, ptr {array}, i64 {at}")));
                self.line(format!("store REF %r{first}, ptr {array}\n store REF %r{second}, ptr {last}\n {collect}"));
                self.value(format!("load REF, ptr {chosen}"))
            }
            Op::Carry(carry, first, second, word) => {
                let [first, second, word] = [first, second, word].map(|at| format!("%r{at}"));
                self.carry(carry, &first, &second, &word)
            }
            Op::Scratch(word) => {
                let mark = self.value("call ptr @llvm.stacksave()".into());
                let size = self.value(format!("and i64 %r{word}, 1023"));
                let bytes = self.value(format!("alloca i8, i64 {size}"));
                return self.line(format!("call void @escape(ptr {bytes})\n {collect}\n call void @llvm.stackrestore(ptr {mark})"));
            }
        };
        self.define(&value);
    }
}
