//! Seeded programs that cover LLVM's frame shapes, kinds of root and kinds of deoptimization.
//!
//! A function is a list of operations. Each may add one register, and every register stays live
//! until the end, so each site's state is all the registers before it.

use std::fmt::Write;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Integer(u32),
    Float,
    Double,
    Vector,
    Reference,
    /// An alloca that holds an integer.
    Cell,
}
pub const WORD: Type = Type::Integer(64);

/// How a call that may invalidate the code is made safe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protection {
    DeoptOnReturn,
    InvalidationPoint,
}

#[derive(Clone, Debug)]
pub enum Op {
    Constant(u64),
    /// Both registers' digests, mixed and converted to the type.
    Mix(usize, usize, Type),
    Link(usize),
    /// Reads a global that compiled code takes to be zero.
    Assumed,
    Guard,
    Allocate(usize, usize, Protection),
    /// A collecting site whose handler reads the object's value.
    Miss(usize, Protection),
    Call {
        callee: usize,
        arguments: Vec<usize>,
        protection: Protection,
        is_invoke: bool,
    },
    /// Calls the last function from a native frame.
    Reenter(usize, usize, Protection),
    /// These choose one of two references by a word, and hold it across a collection.
    Derived(usize, usize, usize),
    InVector(usize, usize, usize),
    InAlloca(usize, usize, usize),
    /// Collects between `stacksave` and `stackrestore`.
    Scratch(usize),
}

pub struct Function {
    /// The parameters come first.
    pub registers: Vec<Type>,
    pub parameters: usize,
    pub ops: Vec<Op>,
    pub result: Type,
    prologue: String,
    attributes: &'static str,
}

pub struct Program(pub Vec<Function>);

const FUNCTIONS: usize = 5;
const DECLARATIONS: &str = r#"
declare REF @step_allocate(i64, REF) "stackmap-runtime"
declare i64 @reenter(i64, REF) "stackmap-runtime"
declare void @collect() "stackmap-runtime"
declare i64 @miss(REF) "stackmap-miss"
declare void @escape(ptr) "gc-leaf-function"
declare i64 @step_guard() "gc-leaf-function"
declare i32 @personality(...)
declare void @stackmap.invalidation_point()
declare i64 @llvm.experimental.deoptimize.i64(...)
declare double @llvm.experimental.deoptimize.f64(...)
declare REF @llvm.experimental.deoptimize.p1(...)
"#;

impl Type {
    fn name(self) -> String {
        match self {
            Self::Integer(bits) => format!("i{bits}"),
            Self::Float => "float".into(),
            Self::Double => "double".into(),
            Self::Vector => "<2 x i64>".into(),
            Self::Reference => "REF".into(),
            Self::Cell => "ptr".into(),
        }
    }
}

impl Program {
    /// Function 0 and the last one take a word and a reference, and return a word.
    pub fn generate(seed: u64) -> Self {
        let (mut rng, mut functions) = (Rng::with_seed(seed), Vec::new());
        for index in (0..FUNCTIONS).rev() {
            functions.insert(0, Function::generate(&mut rng, index, &functions));
        }
        Self(functions)
    }

    pub fn ir(&self) -> String {
        let bodies = (0..FUNCTIONS).map(|index| Printer::function(self, index));
        DECLARATIONS.to_owned() + &bodies.collect::<String>()
    }
}

impl Function {
    fn generate(rng: &mut Rng, index: usize, later: &[Function]) -> Self {
        let is_entry = index == 0 || later.is_empty();
        let mut registers = vec![WORD, Type::Reference];
        let passed = [WORD, WORD, Type::Reference, Type::Double];
        let extra = if is_entry { 0 } else { rng.choice([0, 2, 14]).unwrap() };
        registers.extend((0..extra).map(|_| rng.choice(passed).unwrap()));
        let result = if is_entry { WORD } else { rng.choice(passed).unwrap() };
        let allocas = [
            "%aligned = alloca i64, align 64\n call void @escape(ptr %aligned)\n",
            "%size = and i64 %r0, 255\n %sized = alloca i8, i64 %size\n call void @escape(ptr %sized)\n",
            "%large = alloca [5000 x i64]\n call void @escape(ptr %large)\n",
        ];
        let prologue = allocas.into_iter().filter(|_| rng.u8(..5) < 2).collect();
        let attributes = ["alwaysinline", "noinline", r#"noinline "sign-return-address"="all""#];
        let (parameters, attributes) = (registers.len(), rng.choice(attributes).unwrap());
        let mut function =
            Self { registers, parameters, ops: Vec::new(), result, prologue, attributes };
        function.push(Op::Mix(0, 1, Type::Double), Some(Type::Double));
        let count = rng.usize(8..24);
        let calls = [rng.usize(..count), rng.usize(..2 * count)];
        for position in 0..count {
            let is_call = !later.is_empty() && calls.contains(&position);
            let callee =
                is_call.then(|| if position == calls[0] { 0 } else { rng.usize(..later.len()) });
            function.add(rng, callee.map(|at| (index + 1 + at, &later[at])), !later.is_empty());
        }
        function
    }

    fn push(&mut self, op: Op, result: Option<Type>) {
        self.ops.push(op);
        self.registers.extend(result);
    }

    fn add(&mut self, rng: &mut Rng, callee: Option<(usize, &Function)>, may_reenter: bool) {
        let registers = self.registers.clone();
        let pick = |rng: &mut Rng, ty| {
            let suitable = Vec::from_iter((0..registers.len()).filter(|&at| registers[at] == ty));
            rng.choice(suitable).unwrap()
        };
        let (word, first, second) =
            (pick(rng, WORD), pick(rng, Type::Reference), pick(rng, Type::Reference));
        let protection =
            rng.choice([Protection::DeoptOnReturn, Protection::InvalidationPoint]).unwrap();
        if let Some((callee, function)) = callee {
            let parameters = &function.registers[..function.parameters];
            let arguments = parameters.iter().map(|&ty| pick(rng, ty)).collect();
            let call = Op::Call { callee, arguments, protection, is_invoke: rng.u8(..3) == 0 };
            return self.push(call, Some(function.result));
        }
        use Type::*;
        let types =
            [1, 8, 16, 32, 64].map(Integer).into_iter().chain([Float, Double, Vector, Cell]);
        let ty = rng.choice(Vec::from_iter(types)).unwrap();
        let (op, result) = match rng.u8(..19) {
            0 => (Op::Constant(rng.u64(..) >> rng.u32(..64)), Some(WORD)),
            1 => (Op::Link(first), Some(Reference)),
            2 | 3 => (Op::Assumed, Some(WORD)),
            4 => (Op::Guard, None),
            5..8 => (Op::Allocate(word, first, protection), Some(Reference)),
            8 => (Op::Miss(first, protection), Some(WORD)),
            9 if may_reenter => (Op::Reenter(word, first, protection), Some(WORD)),
            10 => (Op::Derived(first, second, word), Some(WORD)),
            11 => (Op::InVector(first, second, word), Some(Reference)),
            12 => (Op::InAlloca(first, second, word), Some(Reference)),
            13 => (Op::Scratch(word), None),
            _ => (Op::Mix(rng.usize(..registers.len()), word, ty), Some(ty)),
        };
        self.push(op, result);
    }
}

/// Names the place where the interpreter goes on: a function, and its next operation. If `is_call`,
/// the operation before that still owes its result.
pub fn frame_name(function: usize, next: usize, is_call: bool) -> u32 {
    (function << 16 | next << 1 | usize::from(is_call)) as u32
}

struct Printer<'a> {
    function: &'a Function,
    index: usize,
    entry: String,
    body: String,
    temporaries: usize,
    /// How many registers have values.
    defined: usize,
    next_op: usize,
}

impl<'a> Printer<'a> {
    fn function(program: &'a Program, index: usize) -> String {
        let function = &program.0[index];
        let (entry, body, defined) = (String::new(), String::new(), function.parameters);
        let mut printer =
            Self { function, index, entry, body, temporaries: 0, defined, next_op: 0 };
        function.ops.iter().for_each(|op| printer.op(op));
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
        format!(
            "define {ty} @f{index}({parameters}) {} MANAGED personality ptr @personality {{\n{}{}{} ret {ty} {result}\n}}\n",
            function.attributes, printer.entry, function.prologue, printer.body
        )
    }

    fn line(&mut self, line: String) {
        writeln!(self.body, " {line}").unwrap();
    }

    fn name(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    fn value(&mut self, instruction: String) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn alloca(&mut self, ty: &str) -> String {
        let name = format!("%{}", self.name());
        writeln!(self.entry, " {name} = alloca {ty}").unwrap();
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

    fn call(&mut self, call: String, protection: Protection, is_invoke: bool) {
        let state =
            if protection == Protection::DeoptOnReturn { self.state(true) } else { String::new() };
        let result = if is_invoke {
            let label = self.name();
            let result = self.value(format!(
                "invoke {call} {state} to label %{label}.ok unwind label %{label}.pad"
            ));
            self.line(format!("{label}.pad:\n landingpad token cleanup\n store volatile i64 0, REF %r1\n unreachable\n{label}.ok:"));
            result
        } else {
            self.value(format!("call {call} {state}"))
        };
        self.define(&result);
        if protection == Protection::InvalidationPoint {
            self.line(format!(
                "call void @stackmap.invalidation_point() ID(1) {}",
                self.state(false)
            ));
        }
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
                    false,
                );
            }
            Op::Miss(object, protection) => {
                return self.call(
                    format!("i64 @miss(REF %r{object}) ID(3) BYTES(32)"),
                    protection,
                    false,
                );
            }
            Op::Reenter(word, object, protection) => {
                return self.call(
                    format!("i64 @reenter({})", self.list([word, object])),
                    protection,
                    false,
                );
            }
            Op::Call { callee, ref arguments, protection, is_invoke } => {
                let (ty, arguments) =
                    (self.function.registers[self.defined].name(), self.list(arguments.clone()));
                return self.call(format!("{ty} @f{callee}({arguments})"), protection, is_invoke);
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
