//! Turns a site's description into IR. Everything is checked before anything is added.

use inkwell::values::{BasicValueEnum, CallSiteValue};

use super::site::{Form, SiteBuilder, StateFrame};
use crate::Holds;
use crate::check::site::{check_count, check_size};
use crate::contract::{self, frames};
use crate::conventions;
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::ir::{Block, Builder, Call, CallPlan, Function, Module, Shape, Type, Value};
use crate::values::table_type;

/// What one form of site can be given.
struct Kind {
    name: &'static str,
    settings: &'static [&'static str],
    takes_state: bool,
}

impl Kind {
    fn of(form: Form<'_>) -> Self {
        const PATCHABLE: &[&str] =
            &["id", "arguments", "returns", "holds", "target", "convention", "live", "unwinds_to"];
        let stateless = |name, settings| Self { name, settings, takes_state: false };
        let stateful = |name, settings| Self { name, settings, takes_state: true };
        match form {
            Form::Stackmap => stateless("a stackmap", &["id", "holds", "live"]),
            Form::Patchpoint => stateless("a patchpoint", PATCHABLE),
            Form::LeafCall(..) => {
                stateless("a leaf call", &["arguments", "convention", "unwinds_to"])
            }
            Form::Collecting => stateful("a collecting site", PATCHABLE),
            Form::Call(..) => {
                stateful("a call", &["id", "arguments", "convention", "live", "unwinds_to"])
            }
            Form::Guard(_) => stateful("a guard", &["id"]),
            Form::InvalidationPoint => stateful("an invalidation point", &["id"]),
            Form::Poll => stateful("a poll", &["id", "live", "unwinds_to"]),
        }
    }
}

impl<'ctx> SiteBuilder<'_, 'ctx> {
    /// Adds the site at the builder's position, and gives its call, whose value is the result.
    ///
    /// On an error nothing is added. What depends on the rest of the function is checked when the
    /// module is compiled.
    pub fn build(self, builder: &inkwell::builder::Builder<'ctx>) -> Result<CallSiteValue<'ctx>> {
        let block = builder.get_insert_block();
        let function = block.and_then(|block| block.get_parent()).map(Function::of);
        let (Some(block), Some(function), Some(builder)) = (block, function, Builder::of(builder))
        else {
            let message = "the builder is not in a function; position it first";
            return Err(Error::new(ErrorKind::InvalidSite, message).at_site(self.id));
        };
        let module = Module::of_context(self.emitter.module);
        let blame = |error: Error| error.at_site(self.id).in_function(function.name());
        self.check_settings().map_err(blame)?;
        self.check_place(module, function, Block::of(block)).map_err(blame)?;
        self.check_values(module).map_err(blame)?;
        Ok(self.add(module, function, &builder).to_inkwell())
    }

    /// As [`build`](Self::build), for a site that has a result, and gives that.
    pub fn build_value(
        self,
        builder: &inkwell::builder::Builder<'ctx>,
    ) -> Result<BasicValueEnum<'ctx>> {
        let result = match self.form {
            Form::Call(signature, _) | Form::LeafCall(signature, _) => Some(signature),
            _ => self.target.map(|target| target.content_type()),
        };
        let result = self.result.or(result.map(|signature| signature.parts()[0]));
        if result.is_none_or(|ty| ty.shape() == Shape::Void) {
            let message = "it has no result; give its type with `returns`, or use `build`";
            return Err(Error::new(ErrorKind::InvalidSite, message).at_site(self.id));
        }
        Ok(self.build(builder)?.try_as_basic_value().unwrap_basic())
    }

    fn check_settings(&self) -> Result<()> {
        let Kind { name: kind, settings: allowed, takes_state } = Kind::of(self.form);
        let settings = [
            ("id", self.id.is_some()),
            ("arguments", !self.arguments.is_empty()),
            ("returns", self.result.is_some()),
            ("holds", self.holds.is_some()),
            ("target", self.target.is_some()),
            ("convention", self.convention.is_some()),
            ("live", self.live.is_some()),
            ("unwinds_to", self.landing_pad.is_some()),
        ];
        for (name, is_set) in settings {
            if is_set && !allowed.contains(&name) {
                refuse!(InvalidSite, "{kind} has no use for `{name}`; leave it out");
            }
        }
        if !self.state.is_empty() && !takes_state {
            refuse!(InvalidSite, "{kind} cannot deoptimize; leave the state out");
        }
        let list_count = self.state.len() + usize::from(self.live.is_some());
        let are_all_frames =
            self.live.is_none() && self.state.iter().all(|frame| frame.name.is_some());
        if list_count > 1 && !are_all_frames {
            refuse!(
                InvalidSite,
                "its values are given in two ways; use `live`, `state` or `frame`"
            );
        }
        if !matches!(self.form, Form::Patchpoint) && self.llvm_convention() == conventions::ANY_REG
        {
            refuse!(InvalidSite, "only a patchpoint takes arguments in any register; use C's");
        }
        let callee = self.callee().map(Function::convention);
        if callee.is_some_and(|convention| convention != self.llvm_convention()) {
            refuse!(InvalidSite, "its convention is not its callee's; leave `convention` out");
        }
        check_size(self.size().into(), self.emitter.target)
    }

    fn check_place(
        &self,
        module: Module<'ctx>,
        function: Function<'ctx>,
        block: Block<'ctx>,
    ) -> Result<()> {
        if !module.owns(*function) || self.callee().is_some_and(|callee| !module.owns(*callee)) {
            refuse!(
                InvalidSite,
                "the builder or callee is in another module; use that one's emitter"
            );
        }
        let ends_block = matches!(self.form, Form::Guard(_)) || self.landing_pad.is_some();
        if ends_block && block.terminator().is_some() {
            refuse!(
                InvalidSite,
                "it ends a block, and this one has ended; build it in an open block"
            );
        }
        Ok(())
    }

    fn check_values(&self, module: Module<'ctx>) -> Result<()> {
        let recorded =
            || self.live.iter().chain(self.state.iter().map(|frame| &frame.values)).flatten();
        let operand = match self.form {
            Form::Call(_, callee) | Form::LeafCall(_, callee) => Some(callee),
            Form::Guard(condition) => condition,
            _ => None,
        };
        let values = self.arguments.iter().chain(recorded()).chain(&operand);
        let mut types = values.map(|value| value.ty()).chain(self.result);
        if !types.all(|ty| module.shares_context_with(ty)) {
            refuse!(InvalidSite, "a value or type is from another context; use the module's");
        }
        check_count(self.arguments.len(), "arguments")?;
        check_count(recorded().count(), "live values")?;
        if let Some(ty) = recorded().map(|value| value.ty()).find(|&ty| table_type(ty).is_none()) {
            refuse!(UnsupportedType, "LLVM cannot record `{ty}`; pass its parts one by one");
        }
        if let [StateFrame { name: None, values }] = &self.state[..]
            && frames::has_header(values)
        {
            refuse!(InvalidSite, "its first value looks like a frame header; use `frame`");
        }
        let (signature, callee) = match (self.form, self.target) {
            (Form::Guard(Some(condition)), _) if condition.ty().shape() != Shape::Integer(1) => {
                refuse!(
                    InvalidSite,
                    "its condition is `{}`; compare it to get an i1",
                    condition.ty()
                )
            }
            (Form::Call(signature, callee) | Form::LeafCall(signature, callee), _) => {
                (signature, callee)
            }
            (_, Some(target)) => (target.content_type(), target.value()),
            _ => return Ok(()),
        };
        let result_differs = self.result.is_some_and(|result| result != signature.parts()[0]);
        let plan = CallPlan::new(signature, callee, self.arguments.clone());
        if result_differs || !plan.is_well_typed() || !module.shares_context_with(signature) {
            refuse!(
                InvalidSite,
                "its callee has the type `{signature}`; pass and return those types"
            );
        }
        Ok(())
    }

    fn callee(&self) -> Option<Function<'ctx>> {
        match self.form {
            Form::Call(_, callee) | Form::LeafCall(_, callee) => callee.as_function(),
            _ => self.target,
        }
    }

    fn llvm_convention(&self) -> u32 {
        match (self.convention, self.callee(), self.form) {
            (Some(chosen), ..) => chosen.for_llvm(),
            (None, Some(callee), _) => callee.convention(),
            (None, None, Form::Patchpoint) => conventions::ANY_REG,
            (None, None, _) => conventions::C,
        }
    }

    fn size(&self) -> u32 {
        let default = matches!(self.form, Form::Patchpoint | Form::Collecting).then(Holds::call);
        self.holds.or(default).map_or(0, |holds| holds.size(self.emitter.target))
    }

    fn result_type(&self, module: Module<'ctx>) -> Type<'ctx> {
        self.result.or(self.target.map(Function::result_type)).unwrap_or(module.void())
    }

    /// The contents of the site's `deopt` bundle, if it has one.
    fn bundle(&self, module: Module<'ctx>) -> Option<Vec<Value<'ctx>>> {
        let always_has_state = matches!(self.form, Form::Guard(_) | Form::InvalidationPoint);
        if self.state.is_empty() && !always_has_state {
            return self.live.clone();
        }
        let mut state = Vec::new();
        for StateFrame { name, values } in &self.state {
            if let Some(name) = *name {
                state.push(module.i64(frames::header(name, values.len() as u16)));
            }
            state.extend(values);
        }
        Some(state)
    }

    fn plan(&self, module: Module<'ctx>, function: Function<'ctx>) -> CallPlan<'ctx> {
        let arguments = self.arguments.clone();
        let mut plan = match self.form {
            Form::Stackmap | Form::Patchpoint => return self.plan_intrinsic(module),
            Form::Collecting => {
                let target = self.target.unwrap_or_else(|| self.miss_handler(module));
                CallPlan::to(target, arguments)
            }
            Form::Call(signature, callee) | Form::LeafCall(signature, callee) => {
                CallPlan::new(signature, callee, arguments)
            }
            Form::Guard(_) => {
                let result = &[function.result_type()];
                CallPlan::to(module.intrinsic("llvm.experimental.deoptimize", result), arguments)
            }
            Form::InvalidationPoint => marker(module, contract::INVALIDATION_POINT),
            Form::Poll => marker(module, contract::POLL),
        };
        plan.bundles.extend(self.bundle(module).map(|values| (contract::DEOPT.to_owned(), values)));
        plan
    }

    fn plan_intrinsic(&self, module: Module<'ctx>) -> CallPlan<'ctx> {
        let mut operands = vec![module.i64(self.id.unwrap_or_default()), module.i32(self.size())];
        let result = self.result_type(module);
        let intrinsic = match self.form {
            Form::Stackmap => module.intrinsic("llvm.experimental.stackmap", &[]),
            _ if result == module.void() => {
                module.intrinsic("llvm.experimental.patchpoint.void", &[])
            }
            _ => module.intrinsic("llvm.experimental.patchpoint", &[result]),
        };
        if matches!(self.form, Form::Patchpoint) {
            operands.push(self.target.map_or(module.pointer().zero(), |target| target.value()));
            operands.push(module.i32(self.arguments.len() as u32));
        }
        operands.extend(self.arguments.iter().chain(self.live.iter().flatten()));
        CallPlan::to(intrinsic, operands)
    }

    /// One declaration for each signature and convention, so that the module is valid by itself.
    fn miss_handler(&self, module: Module<'ctx>) -> Function<'ctx> {
        let parameters: Vec<_> = self.arguments.iter().map(|argument| argument.ty()).collect();
        let signature = self.result_type(module).function(&parameters);
        let name = format!("stackmap.miss cc{} {signature}", self.llvm_convention());
        let existing = module.function(&name).filter(|miss| miss.content_type() == signature);
        existing.unwrap_or_else(|| {
            let miss = module.add_function(&name, signature);
            miss.attributes().add(contract::MISS);
            miss.set_convention(self.llvm_convention());
            miss
        })
    }

    fn add(
        &self,
        module: Module<'ctx>,
        function: Function<'ctx>,
        builder: &Builder<'ctx>,
    ) -> Call<'ctx> {
        let mut plan = self.plan(module, function);
        plan.convention = self.llvm_convention();
        let mut onward = None;
        if let Form::Guard(Some(condition)) = self.form {
            let fails = function.append_block(c"deopt");
            let holds = function.append_block(c"guarded");
            builder.branch(condition, holds, fails);
            builder.move_to_end(fails);
            onward = Some(holds);
        }
        if let Some(landing_pad) = self.landing_pad {
            let returned = function.append_block(c"returned");
            plan.destinations = Some((returned, landing_pad));
            onward = Some(returned);
        }
        let call = builder.call(&plan);
        if matches!(self.form, Form::Guard(_)) {
            builder.return_result(call);
        }
        if let Some(block) = onward {
            builder.move_to_end(block);
        }
        self.set_attributes(call, function);
        call
    }

    fn set_attributes(&self, call: Call<'ctx>, function: Function<'ctx>) {
        let attributes = call.attributes();
        match self.form {
            Form::Stackmap => return,
            Form::Patchpoint | Form::LeafCall(..) => return attributes.add(contract::LEAF),
            Form::Collecting => attributes.set_number(contract::PATCH_BYTES, self.size().into()),
            _ => {}
        }
        if let Some(id) = self.id {
            attributes.set_number(contract::ID, id);
        }
        if self.live.is_some() {
            attributes.add(contract::LIVE_VALUES);
        }
        if function.collector().is_none() {
            function.set_collector(contract::COLLECTOR);
        }
    }
}

fn marker<'ctx>(module: Module<'ctx>, name: &str) -> CallPlan<'ctx> {
    CallPlan::new(module.void().function(&[]), module.marker(name).value(), Vec::new())
}
