//! Allocas, addresses, copies and atomics.

use super::{Type, Value, Writer};

/// The bytes that accesses may start in. Twice as many are cleared.
const WINDOW_BYTES: u32 = 128;

impl Writer<'_> {
    /// Makes `%memory` in one of the ways that shape a frame, and a few variables.
    pub fn add_allocas(&mut self) {
        self.window = self.choose([0, 0, 0, 256, 4096, 70_000]);
        let size = self.window + 2 * WINDOW_BYTES;
        let alignment = self.choose([8, 16, 64]);
        let mut count = format!("i32 {size}");
        if self.rng.u8(..4) == 0 {
            let spare = self.value(Type::WORD, format!("and {}, 8191", self.hash));
            count = self.value(Type::WORD, format!("add {spare}, {size}")).to_string();
        }
        self.line(format!("  %memory = alloca i8, {count}, align {alignment}"));
        let start = self.at(0);
        self.line(format!(
            "  call void @llvm.memset.p0.i64(ptr {start}, i8 7, i64 {}, i1 false)",
            2 * WINDOW_BYTES
        ));
        for ty in self.palette.clone() {
            let variable = self.value(ty, format!("alloca {ty}"));
            let first = self.pick(ty);
            self.line(format!("  store {first}, ptr {}", variable.name));
            self.variables.push(variable);
        }
    }

    fn at(&mut self, offset: u32) -> String {
        self.value(
            Type::WORD,
            format!("getelementptr i8, ptr %memory, i32 {}", self.window + offset),
        )
        .name
    }

    /// An address in the window, that is a multiple of `alignment`.
    fn address(&mut self, alignment: u32) -> String {
        let half = WINDOW_BYTES / 2;
        let offset = half + self.rng.u32(..half / 2) / alignment * alignment;
        let base = self.at(offset);
        if self.rng.bool() {
            return base;
        }
        // Indices are signed, so this one is from -4 to 3.
        let source = self.pick_any();
        let index = self.convert(&source, Type::Integer(3));
        let stride = if alignment == 1 { self.choose([1, 2, 3, 4, 8]) } else { alignment };
        self.value(Type::WORD, format!("getelementptr [{stride} x i8], ptr {base}, {index}")).name
    }

    pub fn memory_operation(&mut self, ty: Type) -> Value {
        let value = self.pick(ty);
        let value = self.canonical(&value);
        let fits_atomic = matches!(ty.bits(), 8 | 16 | 32 | 64);
        match self.rng.u8(..10) {
            // What an odd width leaves in its last byte is unspecified.
            0..3 if ty.bits().is_multiple_of(8) => {
                let to = self.address(1);
                self.line(format!("  store {value}, ptr {to}, align 1"));
            }
            3 if ty.bits().is_multiple_of(8) => self.transfer(),
            4 | 5 if fits_atomic => return self.atomic(value),
            _ => return self.exchange_variable(value),
        }
        let from = self.address(1);
        let loaded = self.value(ty, format!("load {ty}, ptr {from}, align 1"));
        self.canonical(&loaded)
    }

    fn exchange_variable(&mut self, value: Value) -> Value {
        let variable = self.variables.iter().find(|it| it.ty == value.ty).unwrap().name.clone();
        // One volatile access keeps the variable in memory.
        let volatile = if self.rng.u8(..12) == 0 { "volatile" } else { "" };
        let old = self.value(value.ty, format!("load {volatile} {}, ptr {variable}", value.ty));
        if self.rng.u8(..4) == 0 {
            // A store that is never read, which may be the last use of its value.
            let overwritten = self.pick(value.ty);
            self.line(format!("  store {overwritten}, ptr {variable}"));
            self.line(format!("  store {value}, ptr {variable}"));
        } else if self.rng.bool() {
            self.line(format!("  store {value}, ptr {variable}"));
        }
        old
    }

    fn transfer(&mut self) {
        let [to, from] = [self.address(1), self.address(1)];
        let length = self.rng.u32(..100);
        let byte = self.pick(Type::Integer(8));
        let call = match self.rng.bool() {
            true => format!("memmove.p0.p0.i32(ptr {to}, ptr {from}"),
            false => format!("memset.p0.i32(ptr {to}, {byte}"),
        };
        self.line(format!("  call void @llvm.{call}, i32 {length}, i1 false)"));
    }

    fn atomic(&mut self, value: Value) -> Value {
        let ty = value.ty;
        let address = self.address(8);
        let ordering = self.choose(["monotonic", "acquire", "seq_cst"]);
        let old = self.value(ty, format!("load atomic {ty}, ptr {address} {ordering}, align 8"));
        let old = self.canonical(&old);
        if ty.is_float() {
            self.line(format!("  store atomic {old}, ptr {address} seq_cst, align 8"));
            let op = self.choose(["fadd", "fsub", "xchg"]);
            self.value(ty, format!("atomicrmw {op} ptr {address}, {value} {ordering}"));
            let new = self.value(ty, format!("load {ty}, ptr {address}"));
            let new = self.canonical(&new);
            self.line(format!("  store atomic {new}, ptr {address} release, align 8"));
            return new;
        }
        if self.rng.bool() {
            let op = self.choose([
                "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin",
            ]);
            let found = self.value(ty, format!("atomicrmw {op} ptr {address}, {value} {ordering}"));
            self.observe(&found);
        } else {
            let expected = if self.rng.bool() { old } else { self.pick(ty) };
            let pair = self.value(
                ty,
                format!("cmpxchg ptr {address}, {expected}, {value} seq_cst {ordering}"),
            );
            for (index, field) in [ty, Type::BIT].into_iter().enumerate() {
                let field = self
                    .value(field, format!("extractvalue {{ {ty}, i1 }} {}, {index}", pair.name));
                self.observe(&field);
            }
        }
        self.value(ty, format!("load {ty}, ptr {address}"))
    }
}
