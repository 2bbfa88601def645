//! What checking and loading add to the time that LLVM takes to compile a function.

use std::time::Duration;

use stackmap_benches::{Comparison, Target, cpu_time, repeat};
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::inkwell::passes::PassBuilderOptions;
use stackmap_llvm::inkwell::targets::{self, CodeModel, FileType, RelocMode, TargetMachine};
use stackmap_llvm::inkwell::{IntPredicate, OptimizationLevel};
use stackmap_llvm::{Compiler, Emitter, Holds, Options};
use stackmap_runtime::{Code, LoadOptions, Runtime};

/// What a dynamic language makes of a run of expressions: cached loads, guards and cached calls.
fn function<'ctx>(context: &'ctx Context, sites: u64) -> Module<'ctx> {
    let module = context.create_module("sites");
    let builder = context.create_builder();
    let emitter = Emitter::new(&module, stackmap_llvm::Target::HOST);
    let (i64, reference) = (context.i64_type(), emitter.reference_type());
    let function = module.add_function("run", i64.fn_type(&[reference.into()], false), None);
    builder.position_at_end(context.append_basic_block(function, "entry"));
    let (mut object, mut sum) = (function.get_params()[0], i64.const_zero());
    for id in 0..sites {
        let state = [object, sum.into()];
        if id % 4 < 2 {
            let load = emitter.patchpoint(id).arguments(&[object]).returns(i64);
            let field = load.holds(Holds::loads(1)).build(&builder).unwrap();
            let field = field.try_as_basic_value().unwrap_basic().into_int_value();
            sum = builder.build_int_add(sum, field, "").unwrap();
        } else if id % 4 == 2 {
            let holds = builder.build_int_compare(IntPredicate::SGE, sum, i64.const_zero(), "");
            emitter.guard(id, holds.unwrap()).state(&state).build(&builder).unwrap();
        } else {
            let call = emitter.collecting_site(id).arguments(&[object]).returns(reference);
            let result = call.holds(Holds::method_calls(1)).state(&state).build(&builder).unwrap();
            object = result.try_as_basic_value().unwrap_basic();
        }
    }
    builder.build_return(Some(&sum)).unwrap();
    module
}

/// A generated initialiser: `count` calls whose results are all stored at the end.
fn initialiser<'ctx>(context: &'ctx Context, count: u64) -> Module<'ctx> {
    let module = context.create_module("initialiser");
    let builder = context.create_builder();
    let emitter = Emitter::new(&module, stackmap_llvm::Target::HOST);
    let reference = emitter.reference_type();
    let allocate = emitter.runtime_function("allocate", reference.fn_type(&[], false)).unwrap();
    let function = module.add_function("run", reference.fn_type(&[], false), None);
    builder.position_at_end(context.append_basic_block(function, "entry"));
    let new_object = || emitter.call(allocate).build_value(&builder).unwrap();
    let objects: Vec<_> = (0..count).map(|_| new_object()).collect();
    let array = new_object().into_pointer_value();
    for (index, object) in (0..).zip(objects) {
        let index = context.i64_type().const_int(index, false);
        // SAFETY: one index suits any element type.
        let element = unsafe { builder.build_gep(reference, array, &[index], "") }.unwrap();
        builder.build_store(element, object).unwrap();
    }
    builder.build_return(Some(&array)).unwrap();
    module
}

/// Four times the references, each live across four times the calls.
fn growth(compiler: &Compiler, context: &Context) {
    let [small, medium, large] = [100, 400, 1600].map(|count| initialiser(context, count));
    let bytes = [&small, &medium, &large].map(|module| compiler.compile(module).unwrap().len());
    println!("objects for 100, 400 and 1600 references: {bytes:?} bytes");
    assert!(bytes.windows(2).all(|pair| pair[1] <= 6 * pair[0]));
    let compiling = |module| repeat(move || compiler.compile(module).unwrap());
    Comparison::new("Compile N references live across N calls", "function")
        .contender("100", 1, compiling(&small))
        .contender("400", 1, compiling(&medium))
        .contender("1600", 1, compiling(&large))
        .ratio("400", "100", Target::AtMost(6.0))
        .ratio("1600", "400", Target::AtMost(6.0))
        .rounds(10)
        .run();
}

/// LLVM's optimiser, statepoint pass and code generator, with nothing of ours around them.
fn llvm_alone(module: &Module<'_>) -> impl FnMut(u64) -> Duration {
    let triple = TargetMachine::get_default_triple();
    let (level, pic, model) = (OptimizationLevel::Default, RelocMode::PIC, CodeModel::Small);
    let target = targets::Target::from_triple(&triple).unwrap();
    let machine = target.create_target_machine(&triple, "", "", level, pic, model).unwrap();
    let compile = move |copy: &Module<'_>| {
        copy.set_triple(&triple);
        copy.set_data_layout(&machine.get_target_data().get_data_layout());
        let passes = "default<O2>,rewrite-statepoints-for-gc";
        copy.run_passes(passes, &machine, PassBuilderOptions::create()).unwrap();
        machine.write_to_memory_buffer(copy, FileType::Object).unwrap().get_size()
    };
    move |iterations| {
        (0..iterations).map(|_| module.clone()).map(|copy| cpu_time(|| compile(&copy))).sum()
    }
}

struct Toolkit {
    compiler: Compiler,
    runtime: Runtime,
    options: LoadOptions,
}

impl Toolkit {
    fn load(&self, object: &[u8]) -> Code {
        // SAFETY: the object is the compiler's, and is never run.
        unsafe { self.runtime.load(object, &self.options) }.unwrap()
    }

    fn check_and_load(&self, module: &Module<'_>, sites: u64) -> impl FnMut(u64) -> Duration {
        let object = self.compiler.compile(module).unwrap();
        assert_eq!(self.load(&object).sites().len() as u64, sites);
        repeat(move || (self.compiler.check(module).unwrap(), self.load(&object)))
    }
}

fn main() {
    let toolkit = Toolkit {
        compiler: Compiler::new(Options::new(stackmap_llvm::Target::HOST)).unwrap(),
        runtime: Runtime::new().unwrap(),
        options: LoadOptions::new().on_miss(|_| 0u64).on_deopt(|_| 0u64),
    };
    let context = Context::create();
    let [small, large] = [100, 1000].map(|sites| function(&context, sites));

    let everything = || toolkit.load(&toolkit.compiler.compile(&small).unwrap());
    Comparison::new("Compile 100 sites", "site")
        .contender("check and load", 100, toolkit.check_and_load(&small, 100))
        .contender("check, compile and load", 100, repeat(everything))
        .contender("LLVM alone", 100, llvm_alone(&small))
        .ratio("check and load", "LLVM alone", Target::AtMost(0.1))
        .ratio("check, compile and load", "LLVM alone", Target::None)
        .run();

    Comparison::new("Check and load ten times the sites", "site")
        .contender("1000", 1000, toolkit.check_and_load(&large, 1000))
        .contender("100", 100, toolkit.check_and_load(&small, 100))
        .ratio("1000", "100", Target::AtMost(1.5))
        .run();

    growth(&toolkit.compiler, &context);
}
