//! What a [`Compiler`](crate::Compiler) is set up to do.

use inkwell::OptimizationLevel;

use crate::Target;
use crate::error::{Result, refuse};

/// How hard LLVM works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Level {
    /// The quickest compilation.
    O0,
    /// Cheap optimisations.
    O1,
    /// The usual optimisations.
    O2,
    /// Those that may also grow the code.
    O3,
}

impl Level {
    pub(crate) fn for_llvm(self) -> OptimizationLevel {
        match self {
            Self::O0 => OptimizationLevel::None,
            Self::O1 => OptimizationLevel::Less,
            Self::O2 => OptimizationLevel::Default,
            Self::O3 => OptimizationLevel::Aggressive,
        }
    }
}

/// Settings for a [`Compiler`](crate::Compiler).
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) target: Target,
    pub(crate) cpu: Option<String>,
    level: Level,
    pipeline: Option<String>,
    codegen_level: Option<Level>,
    pub(crate) omit_frame_pointers: bool,
    pub(crate) polls: bool,
    pub(crate) stack_checks: bool,
    pub(crate) roots_in_registers: bool,
    pub(crate) verify_roots: bool,
    pub(crate) quick: bool,
    pub(crate) compact: bool,
}

impl Options {
    /// Compiles at [`Level::O2`] for any processor of this architecture.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            cpu: None,
            level: Level::O2,
            pipeline: None,
            codegen_level: None,
            omit_frame_pointers: false,
            polls: false,
            stack_checks: false,
            roots_in_registers: false,
            verify_roots: false,
            quick: false,
            compact: false,
        }
    }

    /// Compiles at [`Level::O2`] for the processor that this program runs on.
    pub fn host() -> Self {
        Self::new(Target::HOST).cpu("native")
    }

    /// Uses the features of a processor that LLVM knows, or of the host's for `native`.
    pub fn cpu(self, name: &str) -> Self {
        Self { cpu: Some(name.to_owned()), ..self }
    }

    /// Sets the level of the optimiser and the code generator.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Replaces the optimiser's passes with a list in the syntax of `opt -passes`.
    ///
    /// `mem2reg` still runs before it, and polls and statepoints are placed after it.
    pub fn pipeline(self, passes: &str) -> Self {
        Self { pipeline: Some(passes.to_owned()), ..self }
    }

    /// Gives the code generator a level of its own.
    pub fn codegen_level(self, level: Level) -> Self {
        Self { codegen_level: Some(level), ..self }
    }

    /// Frees the frame-pointer register. The runtime walks such frames too; many profilers do not.
    pub fn omit_frame_pointers(self, omit: bool) -> Self {
        Self { omit_frame_pointers: omit, ..self }
    }

    /// Adds a poll on entry and on each loop back edge, in functions that have the collector.
    ///
    /// These polls have no deoptimization state, so code that relies on an assumption needs an
    /// invalidation point at the head of the function and of each loop.
    pub fn polls(self, automatic: bool) -> Self {
        Self { polls: automatic, ..self }
    }

    /// Adds a check of the stack's depth on entry to each function that has the collector and makes
    /// calls. Runaway recursion then reaches the VM's handler, which may throw.
    pub fn stack_checks(self, stack_checks: bool) -> Self {
        Self { stack_checks, ..self }
    }

    /// Lets references stay in callee-saved registers across calls.
    ///
    /// LLVM has one such setting for the process, so compilers that disagree on it take turns.
    pub fn roots_in_registers(self, allow: bool) -> Self {
        Self { roots_in_registers: allow, ..self }
    }

    /// Checks the final IR, and refuses it if anything derived from a reference could go stale.
    ///
    /// This is stricter than the usual checks. It also refuses what is only wrong if a callee
    /// collects, or if an integer is an address and no payload.
    pub fn verify_roots(self, verify: bool) -> Self {
        Self { verify_roots: verify, ..self }
    }

    /// Compiles with the quick tier, and with LLVM only the modules that it does not cover.
    ///
    /// The tier takes a small part of LLVM's time, and makes slower code. To learn why a module goes
    /// to LLVM, or to choose for each module, use [`compile_quickly`](crate::Compiler::compile_quickly).
    pub fn quick(self, quick: bool) -> Self {
        Self { quick, ..self }
    }

    /// Writes a compact table in place of LLVM's stack maps. It is far smaller, and is not read
    /// until it is needed, but only this project's runtime and tools know it.
    pub fn compact(self, compact: bool) -> Self {
        Self { compact, ..self }
    }

    pub(crate) fn level_for_codegen(&self) -> Level {
        self.codegen_level.unwrap_or(self.level)
    }

    pub(crate) fn has_own_pipeline(&self) -> bool {
        self.pipeline.is_some()
    }

    /// The passes that run before sites are lowered.
    pub(crate) fn passes(&self) -> Result<String> {
        const PROMOTE: &str = "function(mem2reg)";
        Ok(match (self.pipeline.as_deref().map(str::trim), self.level) {
            (None, Level::O0) => format!("default<O0>,{PROMOTE}"),
            (None, level) => format!("{PROMOTE},default<{level:?}>"),
            (Some(""), _) => PROMOTE.to_owned(),
            (Some(passes), _) => format!("{PROMOTE},{}", defused(passes)?),
        })
    }
}

/// Some passes abort the process when they are named the obvious way.
fn defused(pipeline: &str) -> Result<String> {
    const PUNCTUATION: [char; 3] = [',', '(', ')'];
    if pipeline.contains('\0') {
        refuse!(InvalidOption, "the pipeline contains a NUL character; remove it");
    }
    let mut defused = String::new();
    let mut nesting = Vec::new();
    for piece in pipeline.split_inclusive(PUNCTUATION) {
        let pass = piece.trim_end_matches(PUNCTUATION);
        match pass.split('<').next().unwrap_or(pass) {
            "rewrite-statepoints-for-gc" | "place-safepoints" => refuse!(
                InvalidOption,
                "the pipeline names `{pass}`, whose job the compiler does afterwards; remove it"
            ),
            "licm" | "lnicm" if !nesting.contains(&"loop-mssa") => {
                refuse!(InvalidOption, "`{pass}` needs MemorySSA; write `loop-mssa({pass})`")
            }
            // As named in a pipeline, it insists on reaching a fixed point in one round.
            "instcombine" if !pass.contains("verify-fixpoint") => defused += &lenient(pass),
            _ => defused += pass,
        }
        defused += &piece[pass.len()..];
        if piece.ends_with('(') {
            nesting.push(pass);
        } else if piece.ends_with(')') {
            nesting.pop();
        }
    }
    Ok(defused)
}

/// Spells `instcombine`, with any parameters that it has, so that one round is enough.
fn lenient(instcombine: &str) -> String {
    match instcombine.strip_prefix("instcombine<") {
        None | Some(">") => "instcombine<no-verify-fixpoint>".to_owned(),
        Some(parameters) => format!("instcombine<no-verify-fixpoint;{parameters}"),
    }
}
