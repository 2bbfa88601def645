//! Goes through one function's blocks, and keeps track of what stands for each value.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::Unit;
use super::rules::Survey;
use super::types::as_scalar;
use crate::check::Facts;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Block, Call, Function, Instruction, Key, Opcode, Value};
use crate::quick::build::{Builder, Parts};
use crate::quick::decline;
use crate::quick::lir::{self, BlockId, Edge, Operand, Pad, Var};
use crate::quick::registers::Registers;

/// How deep a constant expression may be, if it takes instructions to compute.
const MAX_EXPRESSION_DEPTH: u32 = 8;
const FUNCTION_ALIGNMENT: u32 = 16;

pub(super) struct Decoder<'u, 'm> {
    pub(super) unit: &'u mut Unit<'m>,
    pub(super) source: Function<'m>,
    pub(super) build: Builder,
    pub(super) registers: &'static Registers,
    pub(super) has_collector: bool,
    /// Those that are still to be decoded.
    pub(super) calls: FxHashMap<Call<'m>, Facts<'m>>,
    values: FxHashMap<Value<'m>, Parts>,
    expression_depth: u32,
    /// The allocas that are only loaded and stored, and so are variables.
    pub(super) promoted: FxHashMap<Value<'m>, Var>,
    pub(super) blocks: FxHashMap<Block<'m>, BlockId>,
    /// Blocks that an edge leads to. Each is decoded after one of its predecessors, and so after
    /// every block whose values it can use.
    pub(super) pending: VecDeque<Block<'m>>,
    /// For blocks with many predecessors, which of a phi's operands comes from each.
    pub(super) phi_positions: FxHashMap<(Block<'m>, Block<'m>), usize>,
    /// Of the `invoke` that is being decoded.
    pub(super) pad: Option<Pad>,
    /// The blocks that get a poll before their terminator.
    pub(super) latches: FxHashSet<Block<'m>>,
    pub(super) unguarded: Option<FxHashSet<Block<'m>>>,
    /// Where the caller wants the result, if that is in memory.
    pub(super) result_address: Option<Operand>,
    pub(super) variadic: Option<super::variadic::Saved>,
}

/// Names the instruction in an error that says what the tier does not cover.
pub(super) fn blame(error: Error, instruction: Instruction<'_>) -> Error {
    const MAX_CHARACTERS: usize = 200;
    if error.kind() != ErrorKind::NeedsLlvm {
        return error;
    }
    let text = instruction.to_string();
    let line: String = text.chars().take_while(|&it| it != '\n').take(MAX_CHARACTERS).collect();
    error.followed_by(&format!(", in `{line}`"))
}

impl<'u, 'm> Decoder<'u, 'm> {
    pub(super) fn new(unit: &'u mut Unit<'m>, source: Function<'m>) -> Result<Self> {
        let Survey { size, has_collector, calls } = Survey::of(source, unit.settings.platform)?;
        let mut build = Builder::with_capacity(size + size / 4 + 8, calls.len());
        build.function.symbol = unit.symbol(source.value())?;
        let signing = source.attributes().text(Key::Text("sign-return-address"));
        build.function.signs_return_address = signing.is_some_and(|scope| scope != "none");
        build.function.alignment = source.alignment().max(FUNCTION_ALIGNMENT);
        build.function.may_return_to_module =
            unit.definition_count > 1 || !source.users().is_empty();
        Ok(Self {
            registers: Registers::of(unit.object.target),
            unit,
            source,
            build,
            has_collector,
            calls,
            values: FxHashMap::with_capacity_and_hasher(size + size / 4, Default::default()),
            expression_depth: 0,
            promoted: FxHashMap::default(),
            blocks: FxHashMap::with_capacity_and_hasher(size / 4, Default::default()),
            pending: VecDeque::new(),
            phi_positions: FxHashMap::default(),
            pad: None,
            latches: FxHashSet::default(),
            unguarded: None,
            result_address: None,
            variadic: None,
        })
    }

    pub(super) fn run(mut self) -> Result<lir::Function> {
        let start = self.build.new_block();
        self.build.start(start);
        self.receive_parameters()?;
        self.add_checks_on_entry()?;
        let entry = self.block_for(self.source.entry())?;
        self.build.jump(Edge::to(entry));
        while let Some(block) = self.pending.pop_front() {
            self.build.start(self.blocks[&block]);
            for instruction in block.instructions() {
                let flow =
                    self.instruction(instruction).map_err(|error| blame(error, instruction))?;
                if flow == Flow::Ends {
                    break;
                }
            }
        }
        Ok(self.build.function)
    }

    fn instruction(&mut self, instruction: Instruction<'m>) -> Result<Flow> {
        use Opcode::*;
        let operation = instruction.operation();
        let result = match operation.opcode() {
            // The edges into the block assign these.
            LLVMPHI | LLVMLandingPad => return Ok(Flow::GoesOn),
            LLVMCall | LLVMInvoke => return self.call(instruction.as_call().expect("it is one")),
            LLVMRet | LLVMBr | LLVMSwitch | LLVMIndirectBr | LLVMUnreachable | LLVMResume => {
                self.terminator(instruction)?;
                return Ok(Flow::Ends);
            }
            LLVMAlloca => self.alloca(instruction)?,
            LLVMLoad => self.load(instruction)?,
            LLVMStore => self.store(instruction)?,
            LLVMFence => self.fence(instruction),
            LLVMAtomicCmpXchg => self.compare_exchange(instruction)?,
            LLVMAtomicRMW => smallvec![self.update(instruction)?],
            LLVMICmp => smallvec![self.compare_integers(instruction)?],
            LLVMFCmp => smallvec![self.compare_floats(instruction)?],
            LLVMExtractValue | LLVMInsertValue => self.extract_or_insert(instruction)?,
            LLVMVAArg => smallvec![self.next_variadic_argument(instruction)?],
            _ => self.compute(operation)?,
        };
        self.define(instruction.value(), result);
        Ok(Flow::GoesOn)
    }

    pub(super) fn define(&mut self, value: Value<'m>, parts: Parts) {
        if !parts.is_empty() {
            self.values.insert(value, parts);
        }
    }

    /// A value of one piece.
    pub(super) fn operand(&mut self, value: Value<'m>) -> Result<Operand> {
        if let Some(&[operand]) = self.values.get(&value).map(Parts::as_slice) {
            return Ok(operand);
        }
        if let Some(number) = value.as_integer() {
            return Ok(Operand::Bits(number));
        }
        match self.parts(value)?[..] {
            [operand] => Ok(operand),
            _ => decline!("this use of the type `{}`", value.ty()),
        }
    }

    pub(super) fn parts(&mut self, value: Value<'m>) -> Result<Parts> {
        if let Some(parts) = self.values.get(&value) {
            return Ok(Parts::from_slice(parts));
        }
        if let Some(operand) = self.unit.constant(value)? {
            self.values.insert(value, smallvec![operand]);
            return Ok(smallvec![operand]);
        }
        let count = self.unit.flatten(value.ty())?.scalars.len();
        if count == 0 || value.is_null() || value.is_undefined() {
            return Ok(smallvec![Operand::ZERO; count]);
        }
        if let Some(words) = Unit::wide_constant(value) {
            return Ok(words.into_iter().map(Operand::Bits).collect());
        }
        if let Some(expression) =
            value.as_expression().filter(|_| self.expression_depth < MAX_EXPRESSION_DEPTH)
        {
            // The instructions that compute it serve only this use.
            self.expression_depth += 1;
            let parts = self.compute(expression);
            self.expression_depth -= 1;
            return parts;
        }
        let mut parts = Parts::new();
        for member in (0..).map_while(|index| value.constant_member(index)) {
            parts.extend(self.parts(member)?);
        }
        if parts.len() != count || as_scalar(value.ty()).is_some() {
            decline!("the constant `{value}`");
        }
        Ok(parts)
    }

    fn extract_or_insert(&mut self, instruction: Instruction<'m>) -> Result<Parts> {
        let whole = instruction.operand(0);
        let mut parts = self.parts(whole)?;
        let member = self.unit.parts_at(whole.ty(), &instruction.path())?;
        if instruction.opcode() == Opcode::LLVMExtractValue {
            return Ok(Parts::from_slice(&parts[member]));
        }
        parts[member].copy_from_slice(&self.parts(instruction.operand(1))?);
        Ok(parts)
    }
}

/// Whether the rest of a block is still to be decoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    GoesOn,
    Ends,
}
