//! The way from IR to an object.

use std::cell::OnceCell;
use std::fmt;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;

use crate::check::Platform;
use crate::elf::{self, Outcome};
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::ir::{self, Machine, ProcessOptions};
use crate::options::{Level, Options};
use crate::passes::lower::Shadows;
use crate::pipeline::{Pipeline, draft_of};
use crate::table::{self, Table};
use crate::values::Features;
use crate::{Target, compact, conventions, nesting, parse_ir, quick};

/// The register allocator of level O0 cannot leave a site's values in memory, and fails when they
/// outnumber the registers. Modules with more than this at one site get the next level's.
const MAX_PRESSURE_AT_O0: usize = 8;

/// Checks modules and compiles them to position-independent ELF objects with a site table.
///
/// Setting one up costs more than compiling a small module, so keep it. It can move between
/// threads; give each compiling thread its own.
pub struct Compiler {
    options: Options,
    passes: String,
    cpu: String,
    features: String,
    platform: Platform,
    machine: Machine,
    machine_above_o0: OnceCell<Machine>,
    room: nesting::Room,
}

impl fmt::Debug for Compiler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Compiler").field("options", &self.options).finish_non_exhaustive()
    }
}

/// What an earlier attempt at a module has shown.
#[derive(Clone, Copy)]
struct Attempt {
    shadows: Shadows,
    has_records: bool,
}

fn from_llvm(message: String) -> Error {
    Error::new(ErrorKind::CodeGeneration, message)
}

/// The code generator's errors are nearly all about inline assembly, but do not say whose.
fn blame_assembly(module: &Module<'_>, message: String) -> Error {
    let has_assembly = |f: &ir::Function<'_>| f.calls().iter().any(|c| c.callee().is_inline_asm());
    let suspects = ir::Module::of(module).definitions().filter(has_assembly);
    let message = message.trim_end();
    let names: Vec<_> = suspects.map(|function| function.name()).collect();
    match &names[..] {
        [] => from_llvm(message.to_owned()),
        [name] => {
            from_llvm(format!("{message}; check its inline assembly")).in_function(name.clone())
        }
        names => {
            from_llvm(format!("{message}; check the inline assembly in `{}`", names.join("`, `")))
        }
    }
}

impl Compiler {
    /// A compiler for this machine, with [`Options::host`].
    pub fn host() -> Result<Self> {
        Self::new(Options::host())
    }

    /// Refuses a processor or a pipeline that LLVM does not know.
    pub fn new(options: Options) -> Result<Self> {
        let (cpu, features) = processor(&options)?;
        let machine = machine(options.target, &cpu, &features, options.level_for_codegen())?;
        let passes = options.passes()?;
        let platform = Platform { target: options.target, features: Features::parse(&features) };
        let compiler = Self {
            platform,
            options,
            passes,
            cpu,
            features,
            machine,
            machine_above_o0: OnceCell::new(),
            room: nesting::Room::default(),
        };
        if compiler.options.cpu.as_ref().is_some_and(|name| name != "native") {
            compiler.check_processor()?;
        }
        if compiler.options.has_own_pipeline() {
            compiler.check_pipeline()?;
        }
        Ok(compiler)
    }

    /// The architecture that it compiles for.
    pub fn target(&self) -> Target {
        self.options.target
    }

    /// Runs the checks that come before LLVM's passes.
    ///
    /// [`compile`](Self::compile) runs them too, and repeats them on the optimised code, where a
    /// few more hazards can show.
    pub fn check(&self, module: &Module<'_>) -> Result<()> {
        self.check_target(module)?;
        nesting::with_room(|| self.pipeline().accept(module).map(drop))
    }

    /// Compiles a module, which is left as it was.
    pub fn compile(&self, module: &Module<'_>) -> Result<Vec<u8>> {
        self.check_target(module)?;
        if self.options.quick {
            match self.compile_quickly(module) {
                // LLVM has the last word on a refusal too, since its optimiser may remove the cause.
                Err(error) if error.kind() != ErrorKind::CodeGeneration => {}
                outcome => return outcome,
            }
        }
        self.finish(nesting::with_room(|| self.compile_checked(module))?)
    }

    /// Compiles a module with the quick tier alone, whatever [`Options::quick`] says.
    ///
    /// What the tier does not cover is an error of kind [`ErrorKind::NeedsLlvm`], which names the
    /// instruction. The module is left as it was.
    pub fn compile_quickly(&self, module: &Module<'_>) -> Result<Vec<u8>> {
        self.check_target(module)?;
        let Pipeline { options, platform, machine, .. } = self.pipeline();
        let object = self
            .room
            .run(|| quick::compile(module, quick::Settings { options, platform, machine }))?;
        self.finish(object)
    }

    fn finish(&self, object: Vec<u8>) -> Result<Vec<u8>> {
        if self.options.compact { compact::convert(object) } else { Ok(object) }
    }

    fn compile_checked(&self, module: &Module<'_>) -> Result<Vec<u8>> {
        let held = ProcessOptions::hold(Some(self.options.roots_in_registers));
        // On AArch64, LLVM counts instructions that emit nothing towards a shadow.
        let shadows =
            if self.target() == Target::X86_64 { Shadows::Free } else { Shadows::Reserved };
        let mut attempt = Attempt { shadows, has_records: true };
        loop {
            let mut draft = self.pipeline().accept(module)?;
            let table = self.pipeline().transform(&mut draft, attempt.shadows, &held)?;
            attempt.has_records &= !table.entries.is_empty();
            table::attach(draft.module(), &table, attempt.has_records);
            let machine = self.machine_for(draft.module(), &table)?;
            let emitted = machine.emit(draft, &held);
            let mut object = emitted.map_err(|message| blame_assembly(module, message))?;
            // Each retry changes the attempt for good, so there are at most two.
            match elf::finish(&mut object, &table, self.target())? {
                Outcome::NoRecords if attempt.has_records => attempt.has_records = false,
                Outcome::UnsafeShadow if attempt.shadows == Shadows::Free => {
                    attempt.shadows = Shadows::Reserved;
                }
                _ => return Ok(object),
            }
        }
    }

    fn pipeline(&self) -> Pipeline<'_> {
        Pipeline {
            options: &self.options,
            platform: self.platform,
            machine: &self.machine,
            passes: &self.passes,
        }
    }

    fn check_target(&self, module: &Module<'_>) -> Result<()> {
        let target = self.target();
        if let Some(other) = Target::of(module)?.filter(|&other| other != target) {
            refuse!(InvalidOption, "the module is for {other}, not {target}; change one of them");
        }
        Ok(())
    }

    /// Whether the code generator of level O0 would fail on this module, or get it wrong.
    fn is_beyond_o0(&self, module: ir::Module<'_>, table: &Table) -> bool {
        let is_crowded =
            table.register_pressure > MAX_PRESSURE_AT_O0 || self.options.roots_in_registers;
        // On AArch64 it looks for a call's result where the first argument goes.
        let has_odd_convention = |function: ir::Function<'_>| {
            let called = function.calls().into_iter().map(|call| call.convention());
            called.chain([function.convention()]).any(conventions::moves_first_argument)
        };
        // It also takes a parameter that was extended to 32 bits for one that was extended to 64.
        let has_extended_parameter = |function: ir::Function<'_>| {
            let indexes = 0..function.parameters().count();
            indexes.map(|index| function.attributes().of_parameter(index)).any(|parameter| {
                parameter.has(ir::Key::Known("signext")) || parameter.has(ir::Key::Known("zeroext"))
            })
        };
        let is_misread =
            |function| has_odd_convention(function) || has_extended_parameter(function);
        is_crowded || self.target() == Target::Aarch64 && module.definitions().any(is_misread)
    }

    fn machine_for(&self, module: ir::Module<'_>, table: &Table) -> Result<&Machine> {
        if self.options.level_for_codegen() > Level::O0 || !self.is_beyond_o0(module, table) {
            return Ok(&self.machine);
        }
        if let Some(machine) = self.machine_above_o0.get() {
            return Ok(machine);
        }
        let machine = machine(self.target(), &self.cpu, &self.features, Level::O1)?;
        Ok(self.machine_above_o0.get_or_init(|| machine))
    }

    /// LLVM's C API cannot say whether it knows a processor. It treats an unknown one as having no
    /// features at all, which shows as a library call for a floating-point addition.
    fn check_processor(&self) -> Result<()> {
        let (ty, library_call) = match self.target() {
            Target::X86_64 => ("x86_fp80", b"__addxf3"),
            Target::Aarch64 => ("double", b"__adddf3"),
        };
        let probe = format!(
            "define void @probe(ptr %p) {{
               %x = load {ty}, ptr %p
               %y = fadd {ty} %x, %x
               store {ty} %y, ptr %p
               ret void
             }}"
        );
        let context = Context::create();
        let draft = draft_of(&parse_ir(&context, probe.as_bytes(), "probe")?)?;
        let held = ProcessOptions::hold(None);
        let object = self.machine.emit(draft, &held).map_err(from_llvm)?;
        if object.windows(library_call.len()).any(|bytes| bytes == library_call) {
            let cpu = &self.cpu;
            let target = self.target();
            refuse!(InvalidOption, "LLVM knows no `{cpu}` for {target}; see `llc -mcpu=help`");
        }
        Ok(())
    }

    fn check_pipeline(&self) -> Result<()> {
        let context = Context::create();
        let mut draft = draft_of(&context.create_module("probe"))?;
        self.machine.adopt(&mut draft);
        let held = ProcessOptions::hold(None);
        self.machine.run_passes(&mut draft, &self.passes, &held).map_err(|cause| {
            let message = format!("the pipeline is not valid: {cause}; see `opt -print-passes`");
            Error::new(ErrorKind::InvalidOption, message)
        })
    }
}

/// The processor's name and its features.
fn processor(options: &Options) -> Result<(String, String)> {
    let target = options.target;
    let forced = target.forced_features().to_owned();
    match options.cpu.as_deref() {
        None => Ok((target.baseline_cpu().to_owned(), forced)),
        Some("native") if target == Target::HOST => {
            let features =
                format!("{},{forced}", TargetMachine::get_host_cpu_features().to_string());
            let name = TargetMachine::get_host_cpu_name().to_string();
            Ok((name, features.trim_start_matches(',').to_owned()))
        }
        Some("native") => refuse!(InvalidOption, "this host is not {target}; name a processor"),
        Some(name) if name.is_empty() || name.contains('\0') => {
            refuse!(InvalidOption, "{name:?} is not a processor; see `llc -mcpu=help`")
        }
        Some(name) => Ok((name.to_owned(), forced)),
    }
}

fn machine(target: Target, cpu: &str, features: &str, level: Level) -> Result<Machine> {
    match Machine::new(target.triple(), cpu, features, level.for_llvm()) {
        Some(machine) => Ok(machine),
        None => {
            refuse!(InvalidOption, "this LLVM cannot compile for {target}; install a full build")
        }
    }
}
