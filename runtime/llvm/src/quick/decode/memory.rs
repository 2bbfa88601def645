//! Loads, stores, copies and atomic operations.
//!
//! An ordered access is a plain one between fences, which is at least as strong as LLVM's.

use smallvec::smallvec;

use super::function::Decoder;
use super::types::{as_scalar, scalar};
use crate::error::Result;
use crate::ir::{Instruction, Ordering, Type, Update};
use crate::quick::build::{Builder, Parts, Scalar};
use crate::quick::decline;
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Binary, Kind, Op, Relation};

/// Longer copies and fills call the C library.
pub(super) const MAX_INLINE_BYTES: u64 = 64;

/// What a `memcpy` and the like does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    Copy,
    Move,
    Fill,
}

fn is_ordered(ordering: Ordering) -> bool {
    use Ordering::*;
    !matches!(
        ordering,
        LLVMAtomicOrderingNotAtomic | LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic
    )
}

/// The type of an atomic access, if one instruction can make it.
fn atomic_scalar(instruction: Instruction<'_>, ty: Type<'_>) -> Result<Scalar> {
    let scalar = scalar(ty)?;
    if instruction.access_alignment() < scalar.bits / 8 {
        decline!("an atomic access that is not aligned");
    }
    Ok(scalar)
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn load(&mut self, load: Instruction<'m>) -> Result<Parts> {
        let address = load.operand(0);
        if let Some(&variable) = self.promoted.get(&address) {
            let kind = self.build.function.kind(variable);
            return Ok(smallvec![self.build.compute(Op::Copy, kind, [Operand::Var(variable)])]);
        }
        let address = self.operand(address)?;
        let ordering = load.ordering();
        if ordering == Ordering::LLVMAtomicOrderingNotAtomic {
            return self.load_parts(load.ty(), address, !load.is_plain_access());
        }
        let scalar = atomic_scalar(load, load.ty())?;
        // LLVM's code may have made the last store, with no fence after it.
        if ordering == Ordering::LLVMAtomicOrderingSequentiallyConsistent {
            self.build.perform(Op::Fence { is_full: false }, []);
        }
        let value = self.build.load(scalar, address, 0, true);
        if is_ordered(ordering) {
            self.build.perform(Op::Fence { is_full: false }, []);
        }
        Ok(smallvec![value])
    }

    pub(super) fn load_parts(
        &mut self,
        ty: Type<'m>,
        address: Operand,
        is_volatile: bool,
    ) -> Result<Parts> {
        if let Some(scalar) = as_scalar(ty) {
            return Ok(smallvec![self.build.load(scalar, address, 0, is_volatile)]);
        }
        let flat = self.unit.flatten(ty)?;
        Ok(flat
            .iter()
            .map(|(scalar, offset)| self.build.load(scalar, address, offset, is_volatile))
            .collect())
    }

    pub(super) fn store(&mut self, store: Instruction<'m>) -> Result<Parts> {
        let [value, address] = [store.operand(0), store.operand(1)];
        let parts = self.parts(value)?;
        if let Some(&variable) = self.promoted.get(&address) {
            self.build.assign(variable, parts[0]);
            return Ok(Parts::new());
        }
        let address = self.operand(address)?;
        let ordering = store.ordering();
        if ordering != Ordering::LLVMAtomicOrderingNotAtomic {
            atomic_scalar(store, value.ty())?;
        }
        if is_ordered(ordering) {
            self.build.perform(Op::Fence { is_full: false }, []);
        }
        self.store_parts(value.ty(), &parts, address)?;
        if ordering == Ordering::LLVMAtomicOrderingSequentiallyConsistent {
            self.build.perform(Op::Fence { is_full: true }, []);
        }
        Ok(Parts::new())
    }

    pub(super) fn store_parts(
        &mut self,
        ty: Type<'m>,
        parts: &[Operand],
        address: Operand,
    ) -> Result<()> {
        if let Some(scalar) = as_scalar(ty) {
            self.build.store(scalar.bits, parts[0], address, 0);
            return Ok(());
        }
        for ((scalar, offset), &part) in self.unit.flatten(ty)?.iter().zip(parts) {
            self.build.store(scalar.bits, part, address, offset);
        }
        Ok(())
    }

    pub(super) fn fence(&mut self, fence: Instruction<'m>) -> Parts {
        let is_full = fence.ordering() == Ordering::LLVMAtomicOrderingSequentiallyConsistent;
        self.build.perform(Op::Fence { is_full }, []);
        Parts::new()
    }

    pub(super) fn compare_exchange(&mut self, exchange: Instruction<'m>) -> Result<Parts> {
        let scalar = atomic_scalar(exchange, exchange.operand(1).ty())?;
        let address = self.operand(exchange.operand(0))?;
        let [expected, new] =
            [self.operand(exchange.operand(1))?, self.operand(exchange.operand(2))?];
        let found = self.build.compare_exchange(scalar, [address, expected, new]);
        let is_stored = self.build.compare(Relation::Equal, scalar.bits, found, expected);
        Ok(smallvec![found, self.build.truth(is_stored)])
    }

    pub(super) fn update(&mut self, instruction: Instruction<'m>) -> Result<Operand> {
        let scalar = atomic_scalar(instruction, instruction.operand(1).ty())?;
        let [address, value] =
            [self.operand(instruction.operand(0))?, self.operand(instruction.operand(1))?];
        let update = instruction.update();
        // The exchange compares bits, so a float goes through it as an integer.
        let in_memory = if scalar.is_float() { Scalar::integer(scalar.bits) } else { scalar };
        let old = self.build.update_atomically(in_memory, address, |build, old| {
            if !scalar.is_float() {
                return updated(build, update, scalar, old, value);
            }
            let old = build.cast(old, Kind::Float);
            let new = updated(build, update, scalar, old, value)?;
            Ok(build.bits_of(scalar.width(), new))
        })?;
        Ok(if scalar.is_float() { self.build.cast(old, Kind::Float) } else { old })
    }

    /// For a fill, `from` is the byte.
    pub(super) fn transfer(
        &mut self,
        transfer: Transfer,
        [to, from, length]: [Operand; 3],
    ) -> Result<()> {
        if transfer != Transfer::Fill {
            self.build.function.block_copies.push([to, from]);
        }
        let name = match (transfer, from, length) {
            (Transfer::Fill, Bits(byte), Bits(length @ ..=MAX_INLINE_BYTES)) => {
                self.build.fill_bytes(to, byte as u8, length as u32);
                return Ok(());
            }
            (Transfer::Fill, ..) => "memset",
            (_, _, Bits(length @ ..=MAX_INLINE_BYTES)) => {
                self.build.copy_bytes(to, from, length as u32);
                return Ok(());
            }
            (Transfer::Copy, ..) => "memcpy",
            (Transfer::Move, ..) => "memmove",
        };
        self.call_library(name, &[to, from, length].map(|it| (it, Kind::Integer)), None).map(drop)
    }
}

/// What an `atomicrmw` stores.
fn updated(
    build: &mut Builder,
    update: Update,
    scalar: Scalar,
    old: Operand,
    value: Operand,
) -> Result<Operand> {
    use Update::*;
    let (bits, width) = (scalar.bits, scalar.width());
    Ok(match update {
        LLVMAtomicRMWBinOpXchg => value,
        LLVMAtomicRMWBinOpAdd => build.integer(Binary::Add, bits, old, value),
        LLVMAtomicRMWBinOpSub => build.integer(Binary::Subtract, bits, old, value),
        LLVMAtomicRMWBinOpAnd => build.integer(Binary::And, bits, old, value),
        LLVMAtomicRMWBinOpOr => build.integer(Binary::Or, bits, old, value),
        LLVMAtomicRMWBinOpXor => build.integer(Binary::Xor, bits, old, value),
        LLVMAtomicRMWBinOpNand => {
            let both = build.integer(Binary::And, bits, old, value);
            build.integer(Binary::Xor, bits, both, Bits(crate::quick::build::mask(bits)))
        }
        LLVMAtomicRMWBinOpMax => build.extreme(Relation::Greater, bits, old, value),
        LLVMAtomicRMWBinOpMin => build.extreme(Relation::Less, bits, old, value),
        LLVMAtomicRMWBinOpUMax => build.extreme(Relation::Above, bits, old, value),
        LLVMAtomicRMWBinOpUMin => build.extreme(Relation::Below, bits, old, value),
        LLVMAtomicRMWBinOpFAdd => build.binary(Binary::FloatAdd, width, old, value),
        LLVMAtomicRMWBinOpFSub => build.binary(Binary::FloatSubtract, width, old, value),
        LLVMAtomicRMWBinOpFMax => build.extreme_float(true, false, width, [old, value]),
        LLVMAtomicRMWBinOpFMin => build.extreme_float(false, false, width, [old, value]),
        _ => decline!("this kind of atomic update"),
    })
}
