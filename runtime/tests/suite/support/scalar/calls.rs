//! Signatures, and both sides of a call.

use fastrand::Rng;

use super::{Type, Value, Writer};

/// A parameter or a result.
#[derive(Clone)]
struct Passed {
    fields: Vec<Type>,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// With this attribute.
    Scalar(&'static str),
    Struct,
    Array,
    /// A struct, by way of a pointer with this attribute.
    InMemory(&'static str),
}

impl Passed {
    fn word() -> Self {
        Self { fields: vec![Type::WORD], form: Form::Scalar("") }
    }

    fn random(rng: &mut Rng, in_memory: &'static str) -> Self {
        let ty = Type::random(rng);
        let fields = |rng: &mut Rng| (0..rng.usize(1..6)).map(|_| Type::random(rng)).collect();
        let (fields, form) = match rng.u8(..12) {
            0 => (fields(rng), Form::Struct),
            1 => (fields(rng), Form::InMemory(in_memory)),
            2 => (vec![ty; rng.usize(1..5)], Form::Array),
            3..6 if ty.bits() < 32 => {
                (vec![ty], Form::Scalar(rng.choice(["signext", "zeroext"]).unwrap()))
            }
            _ => (vec![ty], Form::Scalar("")),
        };
        Self { fields, form }
    }

    fn ty(&self) -> String {
        let fields = Vec::from_iter(self.fields.iter().map(Type::to_string));
        match self.form {
            Form::Scalar(_) => fields[0].clone(),
            Form::Array => format!("[{} x {}]", fields.len(), fields[0]),
            Form::Struct | Form::InMemory(_) => format!("{{ {} }}", fields.join(", ")),
        }
    }

    fn as_parameter(&self, name: &str) -> String {
        match self.form {
            Form::Scalar(attribute) => format!("{} {attribute} {name}", self.ty()),
            Form::InMemory(attribute) => format!("ptr {attribute}({}) {name}", self.ty()),
            _ => format!("{} {name}", self.ty()),
        }
    }

    fn as_result(&self) -> String {
        match self.form {
            Form::Scalar(attribute) => format!("{attribute} {}", self.ty()),
            Form::InMemory(_) => "void".into(),
            _ => self.ty(),
        }
    }

    fn is_in_memory(&self) -> bool {
        matches!(self.form, Form::InMemory(_))
    }
}

pub struct Signature {
    pub name: String,
    parameters: Vec<Passed>,
    result: Passed,
}

impl Signature {
    pub fn of_caller(seed: u64) -> Self {
        Self { name: format!("p{seed}"), parameters: vec![Passed::word()], result: Passed::word() }
    }

    pub fn random(rng: &mut Rng, name: String) -> Self {
        let count = rng.choice([0, 1, 2, 5, 12, 20]).unwrap();
        let mut parameters = vec![Passed::word()];
        parameters.extend((0..count).map(|_| Passed::random(rng, "byval")));
        let mut result = Passed::random(rng, "sret");
        // x86-64 returns a third float on the stack of the x87.
        while !result.is_in_memory() && result.fields.iter().filter(|ty| ty.is_float()).count() > 2
        {
            result = Passed::random(rng, "sret");
        }
        Self { name, parameters, result }
    }

    /// `names` has one for each parameter.
    fn spelt(&self, callee: &str, result_address: &str, names: &[String]) -> String {
        let hidden = self.result.is_in_memory().then(|| self.result.as_parameter(result_address));
        let parameters = self.parameters.iter().zip(names).map(|(it, name)| it.as_parameter(name));
        let parameters = Vec::from_iter(hidden.into_iter().chain(parameters));
        format!("{} {callee}({})", self.result.as_result(), parameters.join(", "))
    }

    fn parameter_names(&self) -> Vec<String> {
        (0..self.parameters.len()).map(|index| format!("%a{index}")).collect()
    }

    pub fn head(&self) -> String {
        self.spelt(&format!("@{}", self.name), "%result", &self.parameter_names())
    }

    pub fn declaration(&self) -> String {
        format!("declare {}\n", self.head())
    }
}

impl Writer<'_> {
    /// Puts the fields in the pool, and makes the result depend on them.
    fn unpack(&mut self, passed: &Passed, name: &str) {
        let mut whole = name.to_owned();
        if passed.is_in_memory() {
            whole = self.value(Type::WORD, format!("load {}, ptr {name}", passed.ty())).name;
        }
        for (index, &ty) in passed.fields.iter().enumerate() {
            let field = match passed.form {
                Form::Scalar(_) => Value { ty, name: whole.clone() },
                _ => self.value(ty, format!("extractvalue {} {whole}, {index}", passed.ty())),
            };
            self.observe(&field);
            self.pool.push(field);
        }
    }

    fn pack(&mut self, passed: &Passed, mut field: impl FnMut(&mut Self, Type) -> Value) -> String {
        let mut whole = "poison".to_owned();
        for (index, &ty) in passed.fields.iter().enumerate() {
            let field = field(self, ty);
            whole = match passed.form {
                Form::Scalar(_) => field.name,
                _ => {
                    self.value(ty, format!("insertvalue {} {whole}, {field}, {index}", passed.ty()))
                        .name
                }
            };
        }
        whole
    }

    pub fn take_parameters(&mut self, signature: &Signature) {
        for (parameter, name) in signature.parameters.iter().zip(signature.parameter_names()) {
            self.unpack(parameter, &name);
        }
    }

    pub fn give_result(&mut self, Signature { result, .. }: &Signature) {
        let whole = self.pack(result, |writer, ty| {
            let hash = writer.hash.clone();
            let upper = writer.value(Type::WORD, format!("lshr {hash}, 29"));
            writer.hash = writer.value(Type::WORD, format!("xor {hash}, {}", upper.name));
            writer.convert(&writer.hash.clone(), ty)
        });
        match result.is_in_memory() {
            true => self.line(format!("  store {} {whole}, ptr %result\n  ret void", result.ty())),
            false => self.line(format!("  ret {} {whole}", result.ty())),
        }
    }

    pub fn call(&mut self) -> Value {
        let callee = &self.callees[self.rng.usize(..self.callees.len())];
        let stack = self.value(Type::WORD, "call ptr @llvm.stacksave.p0()".into());
        let mut arguments = Vec::new();
        for parameter in &callee.parameters {
            let mut argument = self.pack(parameter, |writer, ty| {
                if writer.palette.contains(&ty) {
                    return writer.pick(ty);
                }
                let source = writer.pick_any();
                writer.convert(&source, ty)
            });
            if parameter.is_in_memory() {
                let copy = self.value(Type::WORD, format!("alloca {}", parameter.ty())).name;
                self.line(format!("  store {} {argument}, ptr {copy}", parameter.ty()));
                argument = copy;
            }
            arguments.push(argument);
        }
        let mut target = format!("@{}", callee.name);
        if self.rng.u8(..3) == 0 {
            let condition = self.condition();
            target = self
                .value(Type::WORD, format!("select {condition}, ptr {target}, ptr {target}"))
                .name;
        }
        let result = self.name();
        let call = callee.spelt(&target, &result, &arguments);
        match callee.result.is_in_memory() {
            true => self.line(format!("  {result} = alloca {}\n  call {call}", callee.result.ty())),
            false => self.line(format!("  {result} = call {call}")),
        }
        self.unpack(&callee.result, &result);
        self.line(format!("  call void @llvm.stackrestore.p0(ptr {})", stack.name));
        self.pool.pop().unwrap()
    }
}
