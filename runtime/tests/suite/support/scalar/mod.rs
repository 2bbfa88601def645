//! Seeded programs of plain IR, with no undefined behaviour, for one code generator to be compared
//! with another.
//!
//! A program is a caller and its callees. Each is a random graph of blocks, which runs until its
//! fuel is gone and mixes what it computes into a hash.

mod calls;
mod graph;
mod memory;
mod operations;
mod types;

use fastrand::Rng;

use calls::Signature;
use types::Type;

/// The two halves of a program, for two modules. The caller is `i64 @pSEED(i64)`.
#[derive(Default)]
pub struct Text {
    pub callers: String,
    pub callees: String,
    pub callee_names: Vec<String>,
}

impl Text {
    pub fn add_program(&mut self, seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut callees: Vec<Signature> = Vec::new();
        for index in 0..rng.choice([1, 1, 1, 2]).unwrap() {
            let signature = Signature::random(&mut rng, format!("p{seed}f{index}"));
            self.callees += &Writer::function(&mut rng, &signature, &callees);
            self.callers += &signature.declaration();
            self.callee_names.push(signature.name.clone());
            callees.push(signature);
        }
        self.callers += &Writer::function(&mut rng, &Signature::of_caller(seed), &callees);
    }
}

#[derive(Clone)]
struct Value {
    ty: Type,
    name: String,
}

/// As an operand, with its type.
impl std::fmt::Display for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.ty, self.name)
    }
}

/// Writes one function.
struct Writer<'a> {
    rng: &'a mut Rng,
    callees: &'a [Signature],
    text: String,
    count: usize,
    /// The few types that it works in, so that operations find operands.
    palette: Vec<Type>,
    /// The values that the next instruction may use.
    pool: Vec<Value>,
    hash: Value,
    /// Allocas that are only loaded and stored, each with the type of its contents.
    variables: Vec<Value>,
    /// The offset in `%memory` of the bytes that are in use.
    window: u32,
}

impl Writer<'_> {
    fn line(&mut self, line: String) {
        self.text += &line;
        self.text.push('\n');
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("%v{}", self.count)
    }

    fn value(&mut self, ty: Type, instruction: String) -> Value {
        let name = self.name();
        self.line(format!("  {name} = {instruction}"));
        Value { ty, name }
    }

    fn choose<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.rng.usize(..N)]
    }

    fn any_type(&mut self) -> Type {
        self.palette[self.rng.usize(..self.palette.len())]
    }

    /// A value from the pool, and now and then a constant.
    fn pick(&mut self, ty: Type) -> Value {
        let suitable = Vec::from_iter(self.pool.iter().filter(|value| value.ty == ty));
        // Recent values make the patterns that selection looks for, and old ones make pressure.
        let recent = if self.rng.bool() { suitable.len().saturating_sub(2) } else { 0 };
        match self.rng.choice(&suitable[recent..]) {
            Some(&value) if self.rng.u8(..6) > 0 => value.clone(),
            _ => Value { ty, name: ty.constant(self.rng) },
        }
    }

    fn pick_any(&mut self) -> Value {
        self.pool[self.rng.usize(..self.pool.len())].clone()
    }

    /// Makes the result depend on every bit of a value.
    fn observe(&mut self, value: &Value) {
        let word = self.convert(value, Type::WORD);
        let stirred = self.value(Type::WORD, format!("mul {}, 1099511628211", self.hash));
        self.hash = self.value(Type::WORD, format!("xor {stirred}, {}", word.name));
        if let Type::Integer(bits @ 65..) = value.ty {
            let upper = self.value(value.ty, format!("lshr {value}, 64"));
            let upper = self.convert(&upper, Type::Integer(bits - 64));
            self.observe(&upper);
        }
    }
}
