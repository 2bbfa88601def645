//! Gathers the description of one site.

use std::fmt;

use inkwell::basic_block::BasicBlock;
use inkwell::types::BasicType;
use inkwell::values::{BasicValueEnum, FunctionValue};

use super::Emitter;
use crate::Holds;
use crate::conventions;
use crate::ir::{Block, Function, Type, Value};

/// How a site gets its arguments, and which registers it must preserve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// The platform's C convention.
    C,
    /// Arguments stay in whichever registers they are in, and all are preserved. Patchpoints only.
    AnyReg,
    /// C's arguments, with nearly all general registers preserved.
    PreserveMost,
    /// C's arguments, with vector registers preserved too.
    PreserveAll,
}

impl Convention {
    pub(super) fn for_llvm(self) -> u32 {
        match self {
            Self::C => conventions::C,
            Self::AnyReg => conventions::ANY_REG,
            Self::PreserveMost => conventions::PRESERVE_MOST,
            Self::PreserveAll => conventions::PRESERVE_ALL,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Form<'ctx> {
    Stackmap,
    Patchpoint,
    Collecting,
    /// With the signature and the callee.
    Call(Type<'ctx>, Value<'ctx>),
    LeafCall(Type<'ctx>, Value<'ctx>),
    /// With the condition under which it passes, unless it never does.
    Guard(Option<Value<'ctx>>),
    InvalidationPoint,
    Poll,
}

#[derive(Clone)]
pub(super) struct StateFrame<'ctx> {
    /// State that is not split into frames has none.
    pub(super) name: Option<u32>,
    pub(super) values: Vec<Value<'ctx>>,
}

/// A site that [`build`](Self::build) will add. That refuses a setting which its kind has no use for.
#[must_use = "nothing is added until `build` is called"]
#[derive(Clone)]
pub struct SiteBuilder<'m, 'ctx> {
    pub(super) emitter: Emitter<'m, 'ctx>,
    pub(super) form: Form<'ctx>,
    pub(super) id: Option<u64>,
    pub(super) arguments: Vec<Value<'ctx>>,
    pub(super) result: Option<Type<'ctx>>,
    pub(super) holds: Option<Holds>,
    pub(super) target: Option<Function<'ctx>>,
    pub(super) convention: Option<Convention>,
    pub(super) live: Option<Vec<Value<'ctx>>>,
    pub(super) state: Vec<StateFrame<'ctx>>,
    pub(super) landing_pad: Option<Block<'ctx>>,
}

impl fmt::Debug for SiteBuilder<'_, '_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SiteBuilder").field("id", &self.id).finish_non_exhaustive()
    }
}

fn handles<'ctx>(values: &[BasicValueEnum<'ctx>]) -> Vec<Value<'ctx>> {
    values.iter().copied().map(Value::of).collect()
}

impl<'m, 'ctx> SiteBuilder<'m, 'ctx> {
    pub(super) fn new(emitter: Emitter<'m, 'ctx>, form: Form<'ctx>) -> Self {
        Self {
            emitter,
            form,
            id: None,
            arguments: Vec::new(),
            result: None,
            holds: None,
            target: None,
            convention: None,
            live: None,
            state: Vec::new(),
            landing_pad: None,
        }
    }

    /// Gives a call or a poll an ID.
    pub fn id(self, id: u64) -> Self {
        Self { id: Some(id), ..self }
    }

    /// The values that a call or patchable site is given.
    pub fn arguments(self, values: &[BasicValueEnum<'ctx>]) -> Self {
        Self { arguments: handles(values), ..self }
    }

    /// The result type of a patchable site. Without this it is the target's, or `void`.
    pub fn returns(self, ty: impl BasicType<'ctx>) -> Self {
        Self { result: Some(Type::of(ty)), ..self }
    }

    /// What a patchable site has room for: [`Holds::call`] unless this says otherwise.
    pub fn holds(self, holds: Holds) -> Self {
        Self { holds: Some(holds), ..self }
    }

    /// The function that a patchable site calls until it is patched.
    pub fn target(self, function: FunctionValue<'ctx>) -> Self {
        Self { target: Some(Function::of(function)), ..self }
    }

    /// Without this, a site follows its callee. One that has none uses
    /// [`Convention::AnyReg`] if it is a patchpoint, and otherwise [`Convention::C`].
    pub fn convention(self, convention: Convention) -> Self {
        Self { convention: Some(convention), ..self }
    }

    /// Values that the VM can read at the site. They do not let it deoptimize.
    pub fn live(self, values: &[BasicValueEnum<'ctx>]) -> Self {
        Self { live: Some(handles(values)), ..self }
    }

    /// Deoptimization state, as one unnamed frame. A function with such state is never inlined.
    pub fn state(mut self, values: &[BasicValueEnum<'ctx>]) -> Self {
        self.state.push(StateFrame { name: None, values: handles(values) });
        self
    }

    /// Adds a frame of deoptimization state, outermost first. When LLVM inlines one function into
    /// a call that has frames, the callee's frames follow the call's.
    pub fn frame(mut self, name: u32, values: &[BasicValueEnum<'ctx>]) -> Self {
        self.state.push(StateFrame { name: Some(name), values: handles(values) });
        self
    }

    /// Makes the call an `invoke`. It ends the builder's block, and leaves the builder in a new one.
    pub fn unwinds_to(self, landing_pad: BasicBlock<'ctx>) -> Self {
        Self { landing_pad: Some(Block::of(landing_pad)), ..self }
    }
}
