//! Arithmetic, comparisons and intrinsics.

use super::{Type, Value, Writer};

const INTEGER_RELATIONS: [&str; 10] =
    ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_RELATIONS: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule",
    "une", "uno", "true",
];

impl Writer<'_> {
    /// Adds one step, and puts its result in the pool.
    pub fn operation(&mut self) {
        let ty = self.any_type();
        let result = match (self.rng.u8(..20), ty) {
            (0, _) => self.condition(),
            (1 | 2, _) => {
                let [yes, no] = [self.pick(ty), self.pick(ty)];
                let condition = self.condition();
                self.value(ty, format!("select {condition}, {yes}, {no}"))
            }
            (3 | 4, _) => {
                let source = self.pick_any();
                self.convert_number(&source, ty)
            }
            (5..8, _) => self.memory_operation(ty),
            (8, _) if !self.callees.is_empty() => self.call(),
            (8, _) => self.through_aggregate(ty),
            (_, Type::Float | Type::Double) => self.float_operation(ty),
            (9..13, Type::Integer(..=64)) => self.integer_intrinsic(ty),
            _ => self.integer_operation(ty),
        };
        if self.rng.u8(..3) > 0 {
            self.observe(&result);
        }
        self.pool.push(result);
    }

    pub fn condition(&mut self) -> Value {
        let ty = self.any_type();
        let [left, right] = [self.pick(ty), self.pick(ty)];
        let instruction = match (ty.is_float(), self.rng.u8(..8)) {
            (_, 0) => return self.pick(Type::BIT),
            (_, 1) => {
                let condition = self.condition();
                format!("xor {condition}, true")
            }
            (true, 2) => {
                // Either both kinds of NaN or neither.
                let classes = self.rng.u32(..256) << 2 | self.choose([0, 3]);
                format!("call i1 @llvm.is.fpclass.{}({left}, i32 {classes})", ty.suffix())
            }
            (true, _) => format!("fcmp {} {left}, {}", self.choose(FLOAT_RELATIONS), right.name),
            (false, 2) => {
                let common = self.value(ty, format!("and {left}, {}", right.name));
                format!("icmp {} {common}, 0", self.choose(["eq", "ne"]))
            }
            (false, _) => format!("icmp {} {left}, {}", self.choose(INTEGER_RELATIONS), right.name),
        };
        self.value(Type::BIT, instruction)
    }

    fn shift_count(&mut self, ty: Type) -> Value {
        if ty.bits() > 64 || self.rng.bool() {
            return Value { ty, name: self.rng.u32(..ty.bits()).to_string() };
        }
        let count = self.pick(ty);
        self.value(ty, format!("urem {count}, {}", ty.bits()))
    }

    /// Neither zero nor minus one, unless it has just one bit.
    fn divisor(&mut self, ty: Type) -> Value {
        let value = self.pick(ty);
        if !matches!(&*value.name, "0" | "-1") && !value.name.starts_with('%') {
            return value;
        }
        let next = self.value(ty, format!("add {value}, 1"));
        let is_unfit = self.value(Type::BIT, format!("icmp ule {next}, 1"));
        self.value(ty, format!("select {is_unfit}, {ty} 1, {value}"))
    }

    fn integer_operation(&mut self, ty: Type) -> Value {
        let left = self.pick(ty);
        let (op, right) = match (self.rng.u8(..10), ty.bits()) {
            (0..3, _) => (self.choose(["shl", "lshr", "ashr"]), self.shift_count(ty)),
            (3, 1) => (self.choose(["udiv", "urem"]), self.divisor(ty)),
            (3 | 4, 2..=64) => (self.choose(["udiv", "urem", "sdiv", "srem"]), self.divisor(ty)),
            _ => (self.choose(["add", "sub", "mul", "and", "or", "xor"]), self.pick(ty)),
        };
        self.value(ty, format!("{op} {left}, {}", right.name))
    }

    fn intrinsic(&mut self, name: &str, ty: Type, arguments: String) -> Value {
        self.value(ty, format!("call {ty} @llvm.{name}.{}({arguments})", ty.suffix()))
    }

    fn integer_intrinsic(&mut self, ty: Type) -> Value {
        let [a, b, c] = [self.pick(ty), self.pick(ty), self.pick(ty)];
        let sign = self.choose(['s', 'u']);
        let (name, arguments) = match self.rng.u8(..12) {
            0 => (self.choose(["ctlz", "cttz", "abs"]).into(), format!("{a}, i1 false")),
            1 if ty.bits().is_multiple_of(16) => ("bswap".into(), a.to_string()),
            1 | 2 => (self.choose(["ctpop", "bitreverse"]).into(), a.to_string()),
            3 => (self.choose(["fshl", "fshr"]).into(), format!("{a}, {b}, {c}")),
            4 => (self.choose(["fshl", "fshr"]).into(), format!("{a}, {a}, {c}")),
            5 => (format!("{sign}{}", self.choose(["min", "max"])), format!("{a}, {b}")),
            6 | 7 => (format!("{sign}{}.sat", self.choose(["add", "sub"])), format!("{a}, {b}")),
            8 => (format!("{sign}shl.sat"), format!("{a}, {}", self.shift_count(ty))),
            9 if ty.bits() > 1 => (format!("{sign}cmp.{ty}"), format!("{a}, {b}")),
            _ => {
                let op = self.choose(["add", "sub", "mul"]);
                let pair = format!("{{ {ty}, i1 }}");
                let both = self.value(
                    ty,
                    format!("call {pair} @llvm.{sign}{op}.with.overflow.{ty}({a}, {b})"),
                );
                let overflows =
                    self.value(Type::BIT, format!("extractvalue {pair} {}, 1", both.name));
                let result = self.value(ty, format!("extractvalue {pair} {}, 0", both.name));
                self.observe(&result);
                return self.value(ty, format!("select {overflows}, {c}, {result}"));
            }
        };
        self.intrinsic(&name, ty, arguments)
    }

    fn float_operation(&mut self, ty: Type) -> Value {
        let [a, b] = [self.pick(ty), self.pick(ty)];
        match self.rng.u8(..12) {
            0 => self.value(ty, format!("fneg {a}")),
            1 | 2 => {
                let name = self.choose([
                    "sqrt",
                    "fabs",
                    "floor",
                    "ceil",
                    "trunc",
                    "rint",
                    "round",
                    "roundeven",
                ]);
                self.intrinsic(name, ty, a.to_string())
            }
            3 => {
                let (name, b) =
                    (self.choose(["copysign", "minimum", "maximum"]), self.canonical(&b));
                self.intrinsic(name, ty, format!("{a}, {b}"))
            }
            4 => {
                let name = self.choose(["minnum", "maxnum"]);
                let extreme = self.intrinsic(name, ty, format!("{a}, {b}"));
                // Of two zeros, it may be either.
                self.value(ty, format!("fadd {extreme}, 0.0"))
            }
            5 => self.intrinsic("fma", ty, format!("{a}, {b}, {a}")),
            _ => {
                let op = self.choose(["fadd", "fsub", "fmul", "fdiv", "fadd", "fsub", "frem"]);
                self.value(ty, format!("{op} {a}, {}", b.name))
            }
        }
    }

    /// Chooses between two structs, and takes a field of the one.
    fn through_aggregate(&mut self, ty: Type) -> Value {
        let whole = format!("{{ i8, [2 x {{ {ty}, double }}] }}");
        let [first, second] = ["zeroinitializer", "poison"].map(|start| {
            let field = self.pick(ty);
            self.value(ty, format!("insertvalue {whole} {start}, {field}, 1, 1, 0")).name
        });
        let condition = self.condition();
        let chosen =
            self.value(ty, format!("select {condition}, {whole} {first}, {whole} {second}"));
        let field = self.value(ty, format!("extractvalue {whole} {}, 1, 1, 0", chosen.name));
        self.value(ty, format!("freeze {field}"))
    }
}
