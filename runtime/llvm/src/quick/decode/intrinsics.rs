//! LLVM's intrinsics, other than those that make sites.

use smallvec::{SmallVec, smallvec};

use super::function::Decoder;
use super::memory::{MAX_INLINE_BYTES, Transfer};
use super::types::scalar;
use crate::Target;
use crate::error::Result;
use crate::ir::Call;
use crate::quick::build::{Arithmetic, Parts, Scalar, mask};
use crate::quick::decline;
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Binary, Kind, Op, Pointer, Relation, Rounding, Unary};

/// They only tell the optimiser something.
const HINTS: [&str; 14] = [
    "assume",
    "dbg.assign",
    "dbg.declare",
    "dbg.label",
    "dbg.value",
    "donothing",
    "experimental.noalias.scope.decl",
    "fake.use",
    "invariant.end",
    "lifetime.end",
    "lifetime.start",
    "prefetch",
    "sideeffect",
    "var.annotation",
];

/// They give their first argument.
const IDENTITIES: [&str; 7] = [
    "annotation",
    "expect",
    "expect.with.probability",
    "launder.invariant.group",
    "ptr.annotation",
    "ssa.copy",
    "strip.invariant.group",
];

/// The C library has a function of the same name.
const MATHEMATICS: [&str; 30] = [
    "acos",
    "asin",
    "atan",
    "atan2",
    "ceil",
    "cos",
    "cosh",
    "exp",
    "exp10",
    "exp2",
    "floor",
    "fma",
    "ldexp",
    "llrint",
    "llround",
    "log",
    "log10",
    "log2",
    "lrint",
    "lround",
    "nearbyint",
    "pow",
    "rint",
    "round",
    "roundeven",
    "sin",
    "sinh",
    "tan",
    "tanh",
    "trunc",
];

/// An intrinsic's name, without its prefix and the types that it is for.
fn stem(name: &str) -> &str {
    let name = name.strip_prefix("llvm.").unwrap_or(name);
    let starts_type = |&(dot, _): &(usize, &str)| {
        matches!(name.as_bytes()[dot + 1..], [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..])
    };
    name.match_indices('.').find(starts_type).map_or(name, |(dot, _)| &name[..dot])
}

/// For names such as `sadd` and `ushl`.
fn arithmetic(name: &str, bits: u32) -> Option<Arithmetic> {
    let op = match name.get(1..)? {
        "add" => Binary::Add,
        "sub" => Binary::Subtract,
        "mul" => Binary::Multiply,
        "shl" => Binary::ShiftLeft,
        _ => return None,
    };
    Some(Arithmetic { op, is_signed: name.starts_with('s'), bits })
}

fn rounding(name: &str) -> Option<Rounding> {
    Some(match name {
        "floor" => Rounding::Down,
        "ceil" => Rounding::Up,
        "trunc" => Rounding::TowardZero,
        "roundeven" => Rounding::NearestEven,
        "rint" | "nearbyint" => Rounding::Current,
        _ => return None,
    })
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn intrinsic(&mut self, call: Call<'m>) -> Result<Parts> {
        let full_name = call.callee().name();
        let name = stem(&full_name);
        // The verifier has checked the types of only those that LLVM knows.
        if call.called_function().is_none_or(|callee| callee.intrinsic_id() == 0) {
            decline!("`{full_name}`");
        }
        if HINTS.contains(&name) {
            return Ok(Parts::new());
        }
        if IDENTITIES.contains(&name) {
            return self.parts(call.operand(0));
        }
        if name == "eh.typeid.for" {
            return Ok(smallvec![Bits(self.type_number(call.operand(0))?.into())]);
        }
        let mut inputs = SmallVec::<[_; 4]>::new();
        for index in 0..call.argument_count() {
            scalar(call.operand(index).ty())?;
            inputs.push(self.operand(call.operand(index))?);
        }
        let found = if call.ty().is_void() {
            self.effect(name, &inputs)?.then(Parts::new)
        } else if let Some(stem) = name.strip_suffix(".with.overflow") {
            arithmetic(stem, scalar(call.operand(0).ty())?.bits).map(|arithmetic| {
                let (result, overflows) = self.build.checked(arithmetic, inputs[0], inputs[1]);
                smallvec![result, self.build.truth(overflows)]
            })
        } else {
            self.scalar_intrinsic(name, call, &inputs)?.map(|result| smallvec![result])
        };
        match found {
            Some(parts) => Ok(parts),
            None => decline!("`{full_name}`"),
        }
    }

    /// Says whether it knows the intrinsic.
    fn effect(&mut self, name: &str, inputs: &[Operand]) -> Result<bool> {
        match (name, inputs) {
            // These promise not to call the C library.
            ("memcpy.inline" | "memset.inline", &[_, _, length, _])
                if !matches!(length, Bits(..=MAX_INLINE_BYTES)) =>
            {
                return Ok(false);
            }
            ("memset.inline", &[_, Operand::Var(_), ..]) => return Ok(false),
            ("memcpy" | "memcpy.inline", &[to, from, length, _]) => {
                self.transfer(Transfer::Copy, [to, from, length])?
            }
            ("memmove", &[to, from, length, _]) => {
                self.transfer(Transfer::Move, [to, from, length])?
            }
            ("memset" | "memset.inline", &[to, byte, length, _]) => {
                self.transfer(Transfer::Fill, [to, byte, length])?
            }
            ("va_start", &[list]) => self.start_variadic_list(list)?,
            ("va_copy", &[to, from]) => self.copy_variadic_list(to, from),
            ("va_end", _) => {}
            ("stackrestore", &[address]) => {
                let address = self.build.held(address, Kind::Integer);
                self.build.perform(Op::SetStackPointer, [address]);
            }
            ("debugtrap", _) => self.build.perform(Op::Breakpoint, []),
            ("trap" | "ubsantrap", _) => {
                self.build.trap();
                let unreachable = self.build.new_block();
                self.build.start(unreachable);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn scalar_intrinsic(
        &mut self,
        name: &str,
        call: Call<'m>,
        inputs: &[Operand],
    ) -> Result<Option<Operand>> {
        let result = scalar(call.ty())?;
        let first = if inputs.is_empty() { result } else { scalar(call.operand(0).ty())? };
        if first.is_float() {
            return self.of_floats(name, call, inputs);
        }
        Ok(self
            .of_integers(name, first.bits, result.bits, inputs)
            .or_else(|| self.of_addresses(name, result, inputs)))
    }

    fn of_integers(
        &mut self,
        name: &str,
        bits: u32,
        result_bits: u32,
        inputs: &[Operand],
    ) -> Option<Operand> {
        let build = &mut self.build;
        Some(match (name, inputs) {
            ("abs", &[value, _]) => build.absolute(bits, value),
            ("smax", &[a, b]) => build.extreme(Relation::Greater, bits, a, b),
            ("smin", &[a, b]) => build.extreme(Relation::Less, bits, a, b),
            ("umax", &[a, b]) => build.extreme(Relation::Above, bits, a, b),
            ("umin", &[a, b]) => build.extreme(Relation::Below, bits, a, b),
            ("scmp" | "ucmp", &[a, b]) => {
                let relation = if name == "scmp" { Relation::Less } else { Relation::Below };
                let [is_more, is_less] = [(b, a), (a, b)].map(|(low, high)| {
                    let holds = build.compare(relation, bits, low, high);
                    build.truth(holds)
                });
                build.integer(Binary::Subtract, result_bits, is_more, is_less)
            }
            ("ctlz", &[value, _]) => build.leading_zeros(bits, value),
            ("cttz", &[value, _]) => build.trailing_zeros(bits, value),
            ("ctpop", &[value]) => build.count_ones(value),
            ("bswap", &[value]) => build.swap_bytes(bits, value),
            ("bitreverse", &[value]) => build.reverse_bits(bits, value),
            ("fshl", &[high, low, count]) => {
                build.funnel_shift(Binary::ShiftLeft, bits, [high, low, count])
            }
            ("fshr", &[high, low, count]) => {
                build.funnel_shift(Binary::ShiftRight, bits, [high, low, count])
            }
            (_, &[a, b]) => build.saturating(arithmetic(name.strip_suffix(".sat")?, bits)?, a, b),
            _ => return None,
        })
    }

    fn of_addresses(&mut self, name: &str, result: Scalar, inputs: &[Operand]) -> Option<Operand> {
        let build = &mut self.build;
        Some(match (name, inputs) {
            ("stacksave", []) => build.compute(Op::Read(Pointer::Stack), Kind::Integer, []),
            ("thread.pointer", []) => build.compute(Op::Read(Pointer::Thread), Kind::Integer, []),
            ("frameaddress", [Bits(0)]) => {
                build.compute(Op::Read(Pointer::Frame), Kind::Integer, [])
            }
            ("returnaddress", [Bits(0)]) if !build.function.signs_return_address => {
                let frame = build.compute(Op::Read(Pointer::Frame), Kind::Integer, []);
                build.load(Scalar::WORD, frame, 8, true)
            }
            // As for LLVM, a masked reference is an object's own address.
            ("ptrmask", &[pointer, kept]) if result.kind == Kind::Reference => {
                let bits = build.cast(pointer, Kind::Integer);
                let masked = build.word(Binary::And, bits, kept);
                build.cast(masked, Kind::Reference)
            }
            // A plain pointer may be into an object, which the result then has to follow too.
            ("ptrmask", &[pointer, kept]) => {
                let bits = build.cast(pointer, Kind::Integer);
                let masked = build.word(Binary::And, bits, kept);
                let change = build.word(Binary::Subtract, masked, bits);
                build.offset(Kind::Integer, pointer, change)
            }
            ("load.relative", &[table, offset]) => {
                let entry = build.offset(Kind::Integer, table, offset);
                let distance = build.load(Scalar::integer(32), entry, 0, false);
                let distance = build.sign_extend(distance, 32);
                build.offset(Kind::Integer, table, distance)
            }
            ("is.constant" | "invariant.start", _) => Operand::ZERO,
            // Nothing is known, so it is the least or the greatest size.
            ("objectsize", &[_, wants_least, _, _]) => {
                Bits(if wants_least == Operand::ZERO { mask(result.bits) } else { 0 })
            }
            _ => return None,
        })
    }

    fn can_round(&self) -> bool {
        let platform = self.unit.settings.platform;
        platform.target == Target::Aarch64 || platform.features.sse4_1
    }

    fn of_floats(
        &mut self,
        name: &str,
        call: Call<'m>,
        inputs: &[Operand],
    ) -> Result<Option<Operand>> {
        let width = scalar(call.operand(0).ty())?.width();
        let result_bits = scalar(call.ty())?.bits;
        if let Some(rounding) = rounding(name).filter(|_| self.can_round()) {
            return Ok(Some(self.build.unary(Unary::Round(rounding), width, inputs[0])));
        }
        let build = &mut self.build;
        Ok(Some(match (name, inputs) {
            ("sqrt", &[value]) => build.unary(Unary::SquareRoot, width, value),
            ("fabs", &[value]) => build.absolute_float(width, value),
            ("copysign", &[to, from]) => build.copy_sign(width, to, from),
            ("maxnum" | "maximumnum", &[a, b]) => build.extreme_float(true, false, width, [a, b]),
            ("minnum" | "minimumnum", &[a, b]) => build.extreme_float(false, false, width, [a, b]),
            ("maximum", &[a, b]) => build.extreme_float(true, true, width, [a, b]),
            ("minimum", &[a, b]) => build.extreme_float(false, true, width, [a, b]),
            ("fmuladd", &[a, b, c]) => {
                let product = build.binary(Binary::FloatMultiply, width, a, b);
                build.binary(Binary::FloatAdd, width, product, c)
            }
            ("is.fpclass", &[value, Bits(classes)]) => build.is_in_class(width, value, classes),
            ("fptosi.sat", &[value]) => {
                build.float_to_integer_saturating(true, result_bits, width, value)
            }
            ("fptoui.sat", &[value]) => {
                build.float_to_integer_saturating(false, result_bits, width, value)
            }
            ("is.constant", _) => Operand::ZERO,
            ("ldexp", _) if scalar(call.operand(1).ty())?.bits != 32 => return Ok(None),
            _ if MATHEMATICS.contains(&name) => {
                self.mathematics(name, call.ty(), &call.arguments())?
            }
            _ => return Ok(None),
        }))
    }
}
