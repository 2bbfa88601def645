//! Builds sites through inkwell.

mod build;
mod casts;
mod exceptions;
mod site;

pub use site::{Convention, SiteBuilder};

use inkwell::AddressSpace;
use inkwell::module::Module;
use inkwell::types::{FunctionType, PointerType};
use inkwell::values::{FunctionValue, GlobalValue, IntValue, PointerValue};

use crate::error::{Result, refuse};
use crate::ir::{self, Function, Type, Value};
use crate::values::REFERENCE_SPACE;
use crate::{Target, contract};
use site::Form;

/// Adds sites to one module. Each method starts a [`SiteBuilder`].
///
/// A site's ID is the front end's to choose, and the runtime hands it back. Several sites may
/// share one.
#[derive(Clone, Copy, Debug)]
pub struct Emitter<'m, 'ctx> {
    module: &'m Module<'ctx>,
    target: Target,
}

impl<'m, 'ctx> Emitter<'m, 'ctx> {
    /// Sizes sites for `target`.
    pub fn new(module: &'m Module<'ctx>, target: Target) -> Self {
        Self { module, target }
    }

    /// The type of a reference: a pointer that the collector finds and may move.
    pub fn reference_type(&self) -> PointerType<'ctx> {
        self.module.get_context().ptr_type(AddressSpace::from(REFERENCE_SPACE as u16))
    }

    /// Gives a function the collector: each of its calls, except to a leaf, records the live
    /// references. Every function that holds a reference across a call needs this.
    pub fn manage(&self, function: FunctionValue<'ctx>) {
        Function::of(function).set_collector(contract::COLLECTOR);
    }

    /// Adds an exported variable for `count` heap constants, which start as null. Code loads them,
    /// and the VM stores them with the runtime's `Code::set_reference`.
    pub fn heap_constants(&self, name: &str, count: u32) -> GlobalValue<'ctx> {
        let references = self.reference_type().array_type(count);
        let variable = self.module.add_global(references, None, name);
        variable.set_initializer(&references.const_zero());
        variable.set_externally_initialized(true);
        variable
    }

    /// Declares a function of the VM that may collect or deoptimize. Calls to it go through the
    /// runtime, which finds it by this name.
    pub fn runtime_function(
        &self,
        name: &str,
        signature: FunctionType<'ctx>,
    ) -> Result<FunctionValue<'ctx>> {
        self.declare(name, signature, contract::RUNTIME)
    }

    /// Declares a function that never collects, deoptimizes or calls back into compiled code.
    pub fn leaf_function(
        &self,
        name: &str,
        signature: FunctionType<'ctx>,
    ) -> Result<FunctionValue<'ctx>> {
        self.declare(name, signature, contract::LEAF)
    }

    fn declare(
        &self,
        name: &str,
        signature: FunctionType<'ctx>,
        mark: ir::Key,
    ) -> Result<FunctionValue<'ctx>> {
        let module = ir::Module::of(self.module);
        if name.is_empty() || name.contains('\0') || name.starts_with("llvm.") {
            refuse!(InvalidSite, "{name:?} cannot name a function of the VM; choose another name");
        }
        if !module.shares_context_with(Type::of(signature)) {
            refuse!(InvalidSite, "the type of `{name}` is from another context; use the module's");
        }
        let existing = self.module.get_function(name);
        let differs = |function: FunctionValue<'ctx>| {
            function.get_type() != signature || !Function::of(function).attributes().has(mark)
        };
        if existing.is_some_and(differs)
            || module.variable(name).is_some()
            || module.has_alias(name)
        {
            refuse!(InvalidSite, "the module has a different `{name}`; choose another name");
        }
        let function = existing.unwrap_or_else(|| self.module.add_function(name, signature, None));
        Function::of(function).attributes().add(mark);
        Ok(function)
    }

    fn site(&self, form: Form<'ctx>) -> SiteBuilder<'m, 'ctx> {
        SiteBuilder::new(*self, form)
    }

    /// Records where its [`live`](SiteBuilder::live) values are. It runs no code, and has a shadow
    /// only if it [`holds`](SiteBuilder::holds) something.
    pub fn stackmap(&self, id: u64) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Stackmap).id(id)
    }

    /// A patchable site that never collects, and so spills the least. Until it is patched it calls
    /// its [`target`](SiteBuilder::target), or the miss handler if it has none.
    pub fn patchpoint(&self, id: u64) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Patchpoint).id(id)
    }

    /// A patchable site that may collect and deoptimize. Until it is patched it calls its
    /// [`target`](SiteBuilder::target), or the miss handler if it has none.
    pub fn collecting_site(&self, id: u64) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Collecting).id(id)
    }

    /// A call that may collect, to a compiled function or a
    /// [`runtime_function`](Self::runtime_function). With state it may deoptimize too.
    pub fn call(&self, callee: FunctionValue<'ctx>) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Call(Type::of(callee.get_type()), Value::of(callee)))
    }

    /// Like [`call`](Self::call), through a pointer.
    pub fn indirect_call(
        &self,
        signature: FunctionType<'ctx>,
        callee: PointerValue<'ctx>,
    ) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Call(Type::of(signature), Value::of(callee)))
    }

    /// A call that never collects, so references stay in registers across it.
    pub fn leaf_call(&self, callee: FunctionValue<'ctx>) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::LeafCall(Type::of(callee.get_type()), Value::of(callee)))
    }

    /// Deoptimizes unless `condition` holds. It ends the builder's block, and leaves the builder in
    /// a new one where the condition is known.
    pub fn guard(&self, id: u64, condition: IntValue<'ctx>) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Guard(Some(Value::of(condition)))).id(id)
    }

    /// A guard that always fails. It ends the builder's block.
    pub fn deoptimize(&self, id: u64) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Guard(None)).id(id)
    }

    /// Deoptimizes once the code has been invalidated, and does nothing until then.
    pub fn invalidation_point(&self, id: u64) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::InvalidationPoint).id(id)
    }

    /// Stops here if another thread is waiting to collect.
    pub fn poll(&self) -> SiteBuilder<'m, 'ctx> {
        self.site(Form::Poll)
    }
}
