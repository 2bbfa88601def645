//! Compiles modules and loads their code.

use std::time::Duration;

use object::{Object, ObjectSymbol};
use stackmap_benches::cpu_time;
use stackmap_llvm::inkwell::AddressSpace;
use stackmap_llvm::inkwell::attributes::AttributeLoc;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::{Compiler, Error, Options, parse_ir};
use stackmap_runtime::{LoadOptions, Runtime, ValueType};

type Compile = fn(&Compiler, &Module<'_>) -> Result<Vec<u8>, Error>;

pub struct Tier {
    compiler: Compiler,
    compile: Compile,
}

impl Tier {
    pub fn new(options: Options, compile: Compile) -> Self {
        Self { compiler: Compiler::new(options).unwrap(), compile }
    }

    pub fn compile(&self, module: &Module<'_>) -> Vec<u8> {
        (self.compile)(&self.compiler, module).unwrap()
    }
}

/// Modules, and a runtime that can load them.
pub struct Workload {
    pub modules: Vec<(String, LoadOptions)>,
    pub runtime: Runtime,
    pub function_count: u64,
    pub instruction_count: u64,
}

pub fn parse<'ctx>(context: &'ctx Context, ir: &str) -> Module<'ctx> {
    parse_ir(context, ir.as_bytes(), "benchmark").unwrap()
}

extern "C" fn never_called() {}

impl Workload {
    pub fn new(texts: Vec<String>, tiers: &[&Tier]) -> Self {
        let runtime = Runtime::new().unwrap();
        let mut workload =
            Self { modules: Vec::new(), runtime, function_count: 0, instruction_count: 0 };
        let mut defined = Vec::new();
        for ir in texts {
            let context = Context::create();
            let module = parse(&context, &ir);
            let reference = context.ptr_type(AddressSpace::from(1)).into();
            for function in module.get_functions() {
                let blocks = function.get_basic_blocks();
                workload.function_count += u64::from(!blocks.is_empty());
                workload.instruction_count +=
                    blocks.iter().flat_map(|it| it.get_instructions()).count() as u64;
                let name = function.get_name().to_str().unwrap().to_owned();
                let is_runtimes = function
                    .get_string_attribute(AttributeLoc::Function, "stackmap-runtime")
                    .is_some();
                if is_runtimes && !defined.contains(&name) {
                    let ty =
                        |ty| if ty == reference { ValueType::Reference } else { ValueType::I64 };
                    let parameters =
                        Vec::from_iter(function.get_type().get_param_types().into_iter().map(ty));
                    workload.runtime.define(&name, &parameters, |_| 0_u64).unwrap();
                    defined.push(name);
                }
            }
            let mut options = LoadOptions::new().on_miss(|_| 0_u64).on_deopt(|_| 0_u64);
            for object in tiers.iter().map(|tier| tier.compile(&module)) {
                for import in
                    object::File::parse(&*object).unwrap().symbols().filter(|it| it.is_undefined())
                {
                    options = options
                        .symbol(import.name().unwrap(), never_called as extern "C" fn() as usize);
                }
            }
            workload.modules.push((ir, options));
        }
        workload
    }

    /// Each module is new and has a context of its own, as a VM's would. `batch` of them are made
    /// at a time, so with one the compiler always starts with cold caches.
    pub fn compile_and_load(&self, tier: &Tier, batch: usize) -> impl FnMut(u64) -> Duration {
        let once = move |sources: &[(String, LoadOptions)]| {
            let contexts = Vec::from_iter(sources.iter().map(|_| Context::create()));
            let modules = Vec::from_iter(
                sources.iter().zip(&contexts).map(|((ir, _), context)| parse(context, ir)),
            );
            let mut loaded = Vec::with_capacity(batch);
            cpu_time(|| {
                for (module, (_, options)) in modules.iter().zip(sources) {
                    // SAFETY: the object is the compiler's, and is never run.
                    loaded.push(
                        unsafe { self.runtime.load(&tier.compile(module), options) }.unwrap(),
                    );
                }
            })
        };
        move |iterations| (0..iterations).flat_map(|_| self.modules.chunks(batch)).map(once).sum()
    }
}
