//! Compiles IR with the host's LLVM tools, so that the tests link no LLVM and run under emulation.
//!
//! In the IR, `REF` is a reference, `MANAGED` gives a function the collector, and `ID(n)` and
//! `BYTES(n)` are a call's statepoint attributes. `CATCHES` is `MANAGED` for a function with landing
//! pads, and `LAND` starts one.
//!
//! With `STACKMAP_TIER=quick`, the whole suite uses the quick tier in place of LLVM's code generator.
//! With `STACKMAP_TABLE=compact`, it uses compact tables.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;

const PRELUDE: &str = r#"
declare void @llvm.experimental.stackmap(i64, i32, ...)
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
"#;

const EXCEPTIONS: [(&str, &str); 2] = [
    ("CATCHES", "declare i32 @stackmap.personality(...)\n"),
    ("@stackmap.throw", "declare void @stackmap.throw(REF)\n"),
];

const SHORTHANDS: [(&str, &str); 7] = [
    ("CATCHES", "MANAGED personality ptr @stackmap.personality"),
    ("LAND", "landingpad REF cleanup"),
    ("REF", "ptr addrspace(1)"),
    ("MANAGED", r#"uwtable gc "statepoint-example""#),
    ("PATCHPOINT_VOID", "void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void"),
    ("PATCHPOINT", "i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64"),
    ("STACKMAP", "void (i64, i32, ...) @llvm.experimental.stackmap"),
];

/// What the quick tier may leave to LLVM. If it declines anything else, the test fails.
const LEFT_TO_LLVM: [&str; 12] = [
    "the thread-local",
    "a hand-written statepoint",
    "the type `bfloat`",
    "vectors",
    "inline assembly",
    "the type `half`",
    "calling convention",
    "the attribute `sspreq`",
    "an element-wise atomic copy",
    "a \"gc-transition\" bundle",
    "an interior pointer that may go to another function",
    "an `alloca` that holds references, but is not a fixed array",
];

/// A version of LLVM, an optimisation level and a tier.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub llvm: u32,
    pub level: u32,
    pub is_quick: bool,
}

fn toolkit_path(llvm: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../target/tools/stackmap-llc-{llvm}"))
}

impl Build {
    /// Each version that `./dev test` has prepared, newest first, at O2 and O0.
    pub fn all() -> Vec<Self> {
        let is_quick = match std::env::var("STACKMAP_TIER").as_deref() {
            Ok("quick") => true,
            Ok(other) => panic!("STACKMAP_TIER is {other:?}; make it `quick`, or unset it"),
            Err(_) => false,
        };
        let versions = (19..=22).rev().filter(|&llvm| toolkit_path(llvm).exists());
        let mut all: Vec<_> =
            versions.flat_map(|llvm| [2, 0].map(|level| Self { llvm, level, is_quick })).collect();
        // Neither the version nor the level changes the quick tier's code.
        if is_quick {
            all.truncate(1);
        }
        assert!(!all.is_empty(), "run `./dev test` once: it builds the compilers in target/tools");
        all
    }

    pub fn usual() -> Self {
        Self::all()[0]
    }

    /// Compiles with `stackmap-llc`, which adds a site table.
    pub fn toolkit(self, ir: &str) -> Vec<u8> {
        self.toolkit_with(ir, &[])
    }

    pub fn toolkit_with(self, ir: &str, flags: &[&str]) -> Vec<u8> {
        if !self.is_quick {
            return self.try_toolkit(ir, flags).unwrap_or_else(|failure| panic!("{failure}"));
        }
        self.try_quickly(ir, flags).unwrap_or_else(|failure| {
            assert!(is_left_to_llvm(&failure), "{failure}");
            Self { is_quick: false, ..self }.toolkit_with(ir, flags)
        })
    }

    /// Compiles with the quick tier alone, and has its checker go over the allocation.
    pub fn quick_only(self, ir: &str, flags: &[&str]) -> Vec<u8> {
        self.try_quickly(ir, flags).unwrap_or_else(|failure| panic!("{failure}"))
    }

    fn try_quickly(self, ir: &str, flags: &[&str]) -> Result<Vec<u8>, String> {
        let mut flags = flags.to_vec();
        flags.retain(|&flag| flag != "--verify-roots");
        flags.extend(["--quick-only", "--verify-roots"]);
        self.try_toolkit(ir, &flags)
    }

    fn try_toolkit(self, ir: &str, flags: &[&str]) -> Result<Vec<u8>, String> {
        let mut llc = Command::new(toolkit_path(self.llvm));
        llc.arg(format!("-O{}", self.level)).args(["--target", std::env::consts::ARCH]);
        llc.args(is_compact().then_some("--compact").filter(|flag| !flags.contains(flag)));
        try_run(llc.args(flags), expand(ir).as_bytes())
    }

    /// Compiles with LLVM's own `opt` and `llc`.
    pub fn stock(self, ir: &str) -> Vec<u8> {
        self.stock_with(ir, &[])
    }

    pub fn stock_with(self, ir: &str, flags: &[&str]) -> Vec<u8> {
        let mut input = expand(ir).into_bytes();
        if ir.contains("MANAGED") {
            let mut opt = Command::new(format!("opt-{}", self.llvm));
            input = run(opt.arg("-passes=function(mem2reg),rewrite-statepoints-for-gc"), &input);
        }
        let mut llc = Command::new(format!("llc-{}", self.llvm));
        llc.arg(format!("-O{}", self.level));
        llc.args(["-filetype=obj", "-enable-patchpoint-liveness=false"]);
        let triple = format!("{}-linux-gnu", std::env::consts::ARCH);
        for (option, default) in [("-mtriple", &*triple), ("-relocation-model", "pic")] {
            if !flags.iter().any(|flag| flag.starts_with(option)) {
                llc.arg(format!("{option}={default}"));
            }
        }
        run(llc.args(flags), &input)
    }
}

fn is_compact() -> bool {
    match std::env::var("STACKMAP_TABLE").as_deref() {
        Ok("compact") => true,
        Ok(other) => panic!("STACKMAP_TABLE is {other:?}; make it `compact`, or unset it"),
        Err(_) => false,
    }
}

fn expand(ir: &str) -> String {
    let mut ir = format!("{ir}{PRELUDE}");
    for (name, declaration) in EXCEPTIONS {
        if ir.contains(name) {
            ir += declaration;
        }
    }
    for (short, long) in SHORTHANDS {
        ir = ir.replace(short, long);
    }
    for (short, attribute) in [("ID(", "statepoint-id"), ("BYTES(", "statepoint-num-patch-bytes")] {
        let mut pieces = ir.split(short);
        let first = pieces.next().unwrap().to_owned();
        ir = pieces.fold(first, |done, rest| {
            done + &format!("\"{attribute}\"=\"{}", rest.replacen(')', "\"", 1))
        });
    }
    ir
}

fn run(command: &mut Command, input: &[u8]) -> Vec<u8> {
    try_run(command, input).unwrap_or_else(|failure| panic!("{failure}"))
}

/// A machine without LLVM reads what an earlier run left in `$STACKMAP_OBJECTS`.
fn try_run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let Some(folder) = std::env::var_os("STACKMAP_OBJECTS") else { return run_now(command, input) };
    let key =
        BuildHasherDefault::<DefaultHasher>::default().hash_one((format!("{command:?}"), input));
    let [success, failure] =
        ["", ".failed"].map(|end| Path::new(&folder).join(format!("{key}{end}")));
    if let Ok(output) = std::fs::read(&success) {
        return Ok(output);
    }
    if let Ok(message) = std::fs::read_to_string(&failure) {
        return Err(message);
    }
    let outcome = run_now(command, input);
    let file = tempfile::NamedTempFile::new_in(folder).unwrap();
    std::fs::write(&file, outcome.as_deref().unwrap_or_else(|message| message.as_bytes())).unwrap();
    file.persist(if outcome.is_ok() { success } else { failure }).unwrap();
    outcome
}

fn run_now(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let output = command.arg(file.path()).args(["-o", "-"]).output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}; run `./dev test`"));
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = String::from_utf8_lossy(&output.stderr);
    let kept = if is_left_to_llvm(&message) { None } else { Some(file.keep().unwrap().1) };
    Err(format!("{command:?} failed on {kept:?}: {message}"))
}

fn is_left_to_llvm(message: &str) -> bool {
    let cause = message.split_once("does not cover").map(|(_, cause)| cause);
    cause.is_some_and(|cause| LEFT_TO_LLVM.iter().any(|reason| cause.contains(reason)))
}
