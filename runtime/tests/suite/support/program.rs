//! Seeded programs that cover LLVM's frame shapes, kinds of root and kinds of deoptimization.
//!
//! A function is a list of operations. Each may add one register, and every register stays live
//! until the end, so each site's state is all the registers before it.

use fastrand::Rng;

use super::Build;
use super::carry::Carry;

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

/// What a call's landing pad does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pad {
    None,
    /// It is for another language's exceptions, and is never reached.
    Foreign,
    /// Collects, and makes the call's result from what was thrown.
    Catch,
    /// Collects, adds this register's digest to the thrown object's value, and throws that on.
    Cleanup(usize),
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
        pad: Pad,
    },
    /// Calls the last function from a native frame.
    Reenter(usize, usize, Protection),
    /// These choose one of two references by a word, and hold it across a collection.
    Derived(usize, usize, usize),
    InVector(usize, usize, usize),
    InAlloca(usize, usize, usize),
    /// Gives the value of the link of one of two references, chosen as above.
    Carry(Carry, usize, usize, usize),
    /// Collects between `stacksave` and `stackrestore`.
    Scratch(usize),
    /// Throws the reference if the word is a multiple of three: by itself, or from a runtime function.
    Throw {
        word: usize,
        object: usize,
        is_native: bool,
    },
    /// Suspends the fiber with a word. It is resumed with the next number, or thrown into.
    Yield(usize, Protection, Pad),
}

pub struct Function {
    /// The parameters come first.
    pub registers: Vec<Type>,
    pub parameters: usize,
    pub ops: Vec<Op>,
    pub result: Type,
    pub prologue: String,
    pub attributes: &'static str,
    /// All of its calls have state, so that it can be inlined even into a `try`.
    is_wary: bool,
}

pub struct Program {
    pub seed: u64,
    /// It throws and yields, so it runs on a fiber.
    pub has_control: bool,
    pub functions: Vec<Function>,
}

/// How large a program is.
#[derive(Clone, Copy)]
pub struct Size {
    functions: usize,
    most_ops: usize,
    /// Of ten operations, how many are carries.
    carries: u8,
    has_control: bool,
    /// It has only what the quick tier covers.
    is_for_quick_tier: bool,
}

impl Size {
    pub const LARGE: Self = Self {
        functions: 5,
        most_ops: 24,
        carries: 1,
        has_control: false,
        is_for_quick_tier: false,
    };
    /// Quick to compile, so that many combinations of carries can be tried.
    pub const SMALL: Self = Self { functions: 2, most_ops: 5, carries: 6, ..Self::LARGE };
    /// Throws and yields. It has no carries, since some of those have foreign landing pads.
    pub const CONTROL: Self = Self { most_ops: 12, carries: 0, has_control: true, ..Self::LARGE };

    pub fn suited_to(self, build: Build) -> Self {
        Self { is_for_quick_tier: build.is_quick, ..self }
    }
}

impl Type {
    pub fn name(self) -> String {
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
    pub fn generate(seed: u64, size: Size) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut functions = Vec::new();
        for index in (0..size.functions).rev() {
            functions.insert(0, Function::generate(&mut rng, size, index, &functions));
        }
        Self { seed, has_control: size.has_control, functions }
    }

    /// Programs of different seeds can share a module.
    pub fn symbol(&self, function: usize) -> String {
        format!("p{}f{function}", self.seed)
    }

    pub fn carries(&self) -> impl Iterator<Item = Carry> {
        let ops = self.functions.iter().flat_map(|function| &function.ops);
        ops.filter_map(|op| if let Op::Carry(carry, ..) = op { Some(*carry) } else { None })
    }
}

impl Function {
    fn generate(rng: &mut Rng, size: Size, index: usize, later: &[Function]) -> Self {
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
        let is_wary = size.has_control && attributes == "alwaysinline" && rng.bool();
        let mut function =
            Self { registers, parameters, ops: Vec::new(), result, prologue, attributes, is_wary };
        function.push(Op::Mix(0, 1, Type::Double), Some(Type::Double));
        let count = rng.usize(size.most_ops.div_ceil(3)..size.most_ops);
        let calls = [rng.usize(..count), rng.usize(..2 * count)];
        for position in 0..count {
            let is_call = !later.is_empty() && calls.contains(&position);
            let callee =
                is_call.then(|| if position == calls[0] { 0 } else { rng.usize(..later.len()) });
            function.add(
                rng,
                size,
                callee.map(|at| (index + 1 + at, &later[at])),
                !later.is_empty(),
            );
        }
        function
    }

    fn push(&mut self, op: Op, result: Option<Type>) {
        self.ops.push(op);
        self.registers.extend(result);
    }

    fn add(
        &mut self,
        rng: &mut Rng,
        size: Size,
        callee: Option<(usize, &Function)>,
        may_reenter: bool,
    ) {
        let registers = self.registers.clone();
        let pick = |rng: &mut Rng, ty| {
            let suitable = Vec::from_iter((0..registers.len()).filter(|&at| registers[at] == ty));
            rng.choice(suitable).unwrap()
        };
        let (word, first, second) =
            (pick(rng, WORD), pick(rng, Type::Reference), pick(rng, Type::Reference));
        let protection =
            rng.choice([Protection::DeoptOnReturn, Protection::InvalidationPoint]).unwrap();
        let is_wary = self.is_wary;
        let protection = if is_wary { Protection::DeoptOnReturn } else { protection };
        let pad = |rng: &mut Rng| match (size.has_control, rng.u8(..3)) {
            _ if is_wary => Pad::None,
            (false, 0) => Pad::Foreign,
            (false, _) => Pad::None,
            (true, 0) => Pad::Catch,
            (true, 1) => Pad::Cleanup(rng.usize(..registers.len())),
            (true, _) => rng.choice([Pad::None, Pad::Catch]).unwrap(),
        };
        if let Some((callee, function)) = callee {
            let parameters = &function.registers[..function.parameters];
            let arguments = parameters.iter().map(|&ty| pick(rng, ty)).collect();
            let call = Op::Call { callee, arguments, protection, pad: pad(rng) };
            return self.push(call, Some(function.result));
        }
        if size.has_control && rng.u8(..4) == 0 {
            return match rng.bool() {
                true => self.push(Op::Yield(word, protection, pad(rng)), Some(WORD)),
                false => {
                    let is_native = rng.bool() && !is_wary;
                    self.push(Op::Throw { word, object: first, is_native }, None)
                }
            };
        }
        if rng.u8(..10) < size.carries {
            let mut carries = std::iter::repeat_with(|| Carry::generate(rng));
            let carry = carries.find(|it| !size.is_for_quick_tier || it.suits_quick_tier());
            return self.push(Op::Carry(carry.unwrap(), first, second, word), Some(WORD));
        }
        use Type::*;
        let types =
            [1, 8, 16, 32, 64].map(Integer).into_iter().chain([Float, Double, Vector, Cell]);
        let types = types.filter(|&ty| ty != Vector || !size.is_for_quick_tier);
        let ty = rng.choice(Vec::from_iter(types)).unwrap();
        let (op, result) = match rng.u8(..19) {
            0 => (Op::Constant(rng.u64(..) >> rng.u32(..64)), Some(WORD)),
            1 => (Op::Link(first), Some(Reference)),
            2 | 3 => (Op::Assumed, Some(WORD)),
            4 => (Op::Guard, None),
            5..8 => (Op::Allocate(word, first, protection), Some(Reference)),
            8 => (Op::Miss(first, protection), Some(WORD)),
            9 if may_reenter => (Op::Reenter(word, first, protection), Some(WORD)),
            10..=13 if is_wary => (Op::Guard, None),
            10 => (Op::Derived(first, second, word), Some(WORD)),
            11 if !size.is_for_quick_tier => (Op::InVector(first, second, word), Some(Reference)),
            12 => (Op::InAlloca(first, second, word), Some(Reference)),
            13 => (Op::Scratch(word), None),
            _ => (Op::Mix(rng.usize(..registers.len()), word, ty), Some(ty)),
        };
        self.push(op, result);
    }
}
