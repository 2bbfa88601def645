//! Compiles IR, and reads the result back.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};
use object::{Object as _, ObjectSection, ObjectSymbol};
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::{Compiler, Error, Level, Options, Target, parse_ir};
use stackmap_parser::file::ObjectFile;
use stackmap_parser::sites::{Entry, Role, SiteKind, SiteTable};
use stackmap_parser::{LocationKind, Record};

pub const TARGETS: [Target; 2] = [Target::X86_64, Target::Aarch64];
pub const LEVELS: [Level; 4] = [Level::O0, Level::O1, Level::O2, Level::O3];
pub const DEFAULT_ID: u64 = 0xABCD_EF00;

const DECLARATIONS: &str = r#"
    declare void @llvm.experimental.stackmap(i64, i32, ...)
    declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
    declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
    declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
    declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
    declare i64 @llvm.experimental.deoptimize.i64(...)
    declare void @stackmap.poll()
    declare void @stackmap.invalidation_point()
    declare void @work()
    declare void @escape(ptr) "gc-leaf-function"
"#;

/// Spells out the tests' shorthand, and declares what they have in common.
pub fn expand(ir: &str) -> String {
    let patchpoint = "(i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint";
    let shorthand = [
        ("REF", "ptr addrspace(1)"),
        ("MANAGED", "gc \"statepoint-example\""),
        ("STACKMAP", "void (i64, i32, ...) @llvm.experimental.stackmap"),
        ("PATCHPOINT_I64", &format!("i64 {patchpoint}.i64")),
        ("PATCHPOINT", &format!("void {patchpoint}.void")),
        ("STATEPOINT", "token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0"),
        ("RELOCATE", "ptr addrspace(1) @llvm.experimental.gc.relocate.p1"),
        ("GUARD", "i64 (...) @llvm.experimental.deoptimize.i64()"),
        ("INVALIDATION_POINT", "void @stackmap.invalidation_point()"),
        ("ID=", "\"statepoint-id\"="),
        ("BYTES=", "\"statepoint-num-patch-bytes\"="),
    ];
    shorthand.iter().fold(ir.to_owned(), |ir, (short, long)| ir.replace(short, long)) + DECLARATIONS
}

pub fn parse<'ctx>(context: &'ctx Context, ir: &str) -> Module<'ctx> {
    parse_ir(context, expand(ir).as_bytes(), "test").unwrap_or_else(|error| panic!("{error}"))
}

pub fn try_compile(ir: &str, options: Options) -> Result<Object, Error> {
    let context = Context::create();
    let (compiler, module) = (Compiler::new(options.clone())?, parse(&context, ir));
    let outcome = compiler.compile(&module).map(Object::checked);
    let compile_by_llvm =
        || Compiler::new(options.clone().verify_roots(false).pipeline(""))?.compile(&module);
    let quick = compiler.compile_quickly(&module);
    let quick = quick.map(Object::checked).map_err(|error| error.to_string());
    assert_tiers_agree(ir, outcome.as_ref().ok(), quick, || compile_by_llvm().is_ok());
    outcome
}

/// Whatever the quick tier compiles can move up a tier, and keeps its sites' descriptions.
/// `is_accepted` asks LLVM's path without its checker, which is stricter, and without inlining.
fn assert_tiers_agree(
    ir: &str,
    by_llvm: Option<&Object>,
    quick: Result<Object, String>,
    is_accepted: impl Fn() -> bool,
) {
    let quick = match quick {
        Ok(object) => object,
        Err(message) => {
            let is_clear =
                !message.contains("please report") && (message.contains("; ") || !is_accepted());
            return assert!(is_clear, "{message}\n{ir:.2000}");
        }
    };
    let Some(by_llvm) = by_llvm else {
        return assert!(is_accepted(), "only the quick tier compiles:\n{ir:.2000}");
    };
    let describe = |entry: Entry<'_>| {
        let kind =
            (entry.role() != Role::InvalidationPoint).then(|| (entry.kind(), entry.convention()));
        let types = (entry.result(), Vec::from_iter(entry.arguments()), entry.target().is_some());
        format!(
            "{:?}",
            (
                entry.id(),
                entry.role(),
                kind,
                entry.size(),
                types,
                entry.has_deopt_state(),
                entry.name()
            )
        )
    };
    let known = Vec::from_iter(quick.table().entries().map(describe));
    // The tiers may differ on which sites are dead.
    let ids = quick.ids();
    let is_in_both = |entry: &Entry<'_>| entry.id() != DEFAULT_ID && ids.contains(&entry.id());
    for entry in by_llvm.table().entries().filter(is_in_both).map(describe) {
        assert!(known.contains(&entry), "{entry} is not in {known:#?}\n{ir:.2000}");
    }
}

pub fn compile(ir: &str, options: Options) -> Object {
    try_compile(ir, options).unwrap_or_else(|error| panic!("{error}"))
}

pub fn x86_64() -> Options {
    Options::new(Target::X86_64)
}

/// Both targets, with and without optimisation.
pub fn configurations() -> impl Iterator<Item = Options> {
    let at_levels = |target| [Level::O0, Level::O2].map(|level| Options::new(target).level(level));
    TARGETS.into_iter().flat_map(at_levels)
}

pub fn test_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// Runs `stackmap-llc` with 20 seconds of processor time and 2 GiB of address space.
pub fn llc(arguments: &[&str], input: &[u8]) -> Output {
    let mut child = Command::new("sh")
        .args(["-c", "ulimit -t 20 && ulimit -v 2097152 && exec \"$@\"", "sh"])
        .arg(env!("CARGO_BIN_EXE_stackmap-llc"))
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // The program may refuse its arguments without reading.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}

/// Gives the object or the message. Anything but a clean exit fails the test.
pub fn capped(ir: &str, target: Target, level: &str) -> Result<Object, String> {
    let run = |flags: &[&str]| {
        let target = target.to_string();
        let output =
            llc(&[&["-", "-o", "-", level, "--target", &target], flags].concat(), ir.as_bytes());
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        match output.status.code() {
            Some(0) => Ok(Object::checked(output.stdout)),
            Some(1) if output.stdout.is_empty() && message.starts_with("error: ") => Err(message),
            _ => panic!("{} for {target} at {level}: {message}\n{ir:.2000}", output.status),
        }
    };
    let mut outcome = run(&["--verify-roots"]);
    // That is sound as long as the callee, which these tests only declare, does not collect.
    if outcome
        .as_ref()
        .is_err_and(|message| message.contains("it is given a pointer into an object"))
    {
        outcome = run(&[]);
    }
    if level == "-O0" {
        let quick = run(&["--quick-only", "--verify-roots"]);
        assert_tiers_agree(ir, outcome.as_ref().ok(), quick, || run(&["--passes="]).is_ok());
    }
    outcome
}

pub struct Object(pub Vec<u8>);

pub struct Site<'a> {
    pub function: String,
    pub entry: Entry<'a>,
    pub record: Record<'a>,
    /// The whole function's.
    pub code: &'a [u8],
}

impl Site<'_> {
    /// The offsets of the bytes that it reserves.
    pub fn reserved(&self) -> std::ops::Range<usize> {
        let (address, size) = (self.record.offset() as usize, self.entry.size() as usize);
        match self.entry.kind() {
            SiteKind::Statepoint => address - size..address,
            _ => address..address + size,
        }
    }

    /// The number of stack slots and registers that hold its references.
    pub fn references(&self) -> usize {
        let pairs = self.record.statepoint().unwrap().pairs();
        pairs.filter(|pair| !matches!(pair.derived.kind, LocationKind::Constant(_))).count()
    }
}

pub fn decode(code: &[u8]) -> Vec<Instruction> {
    Decoder::new(64, code, DecoderOptions::NONE).into_iter().collect()
}

impl Object {
    /// Asserts what must hold of any object: each record has an entry, no two sites overlap, and
    /// what the runtime will overwrite is NOPs inside the function.
    pub fn checked(bytes: Vec<u8>) -> Self {
        let object = Self(bytes);
        let is_x86 = object.elf().architecture() == object::Architecture::X86_64;
        let file = object.file();
        let sites = sites(&file);
        for site in &sites {
            let reserved = &site.code[site.reserved()];
            let only_nops = if is_x86 {
                decode(reserved).iter().all(|each| each.mnemonic() == Mnemonic::Nop)
            } else {
                reserved.chunks(4).all(|word| word == 0xD503_201F_u32.to_le_bytes())
            };
            let may_have_code = match site.entry.kind() {
                SiteKind::Stackmap => true,
                SiteKind::Patchpoint => site.entry.target().is_none() && reserved.len() >= 13,
                SiteKind::Statepoint => false,
            };
            assert!(only_nops || may_have_code, "site {} is not NOPs", site.entry.id());
        }
        for pair in sites.windows(2).filter(|pair| std::ptr::eq(pair[0].code, pair[1].code)) {
            let (first, second) = (pair[0].reserved(), pair[1].reserved());
            let is_marker = second.is_empty() && pair[1].entry.kind() != SiteKind::Statepoint;
            assert!(is_marker || first.end <= second.start, "site {} overlaps", pair[0].entry.id());
        }
        drop(sites);
        drop(file);
        object
    }

    pub fn file(&self) -> ObjectFile<'_> {
        ObjectFile::parse(&self.0).unwrap()
    }

    pub fn elf(&self) -> object::File<'_> {
        object::File::parse(&self.0[..]).unwrap()
    }

    pub fn table(&self) -> SiteTable<'_> {
        let note = self.elf().section_by_name(".note.stackmap").unwrap().data().unwrap();
        let mut tables = stackmap_parser::sites::notes(note, stackmap_parser::Endian::Little);
        tables.next().unwrap().unwrap().1
    }

    /// The front end's ID for each record, in order of address.
    pub fn ids(&self) -> Vec<u64> {
        sites(&self.file()).iter().map(|site| site.entry.id()).collect()
    }

    /// Lends the only site that has this ID.
    pub fn site<T>(&self, id: u64, inspect: impl FnOnce(&Site<'_>) -> T) -> T {
        let file = self.file();
        let mut found = sites(&file);
        found.retain(|site| site.entry.id() == id);
        assert_eq!(found.len(), 1, "sites with ID {id}");
        inspect(&found[0])
    }

    pub fn undefined_symbols(&self) -> Vec<String> {
        let elf = self.elf();
        let undefined = elf.symbols().filter(|symbol| symbol.is_undefined());
        let mut names: Vec<_> = undefined.map(|symbol| symbol.name().unwrap().to_owned()).collect();
        names.sort();
        names
    }

    pub fn code(&self, function: &str) -> &[u8] {
        let elf = self.elf();
        let symbol = elf.symbol_by_name(function).unwrap();
        let section = elf.section_by_index(symbol.section_index().unwrap()).unwrap();
        section.data_range(symbol.address(), symbol.size()).unwrap().unwrap()
    }
}

pub fn sites<'a>(file: &'a ObjectFile<'_>) -> Vec<Site<'a>> {
    let mut sites = Vec::new();
    for table in file.tables() {
        let entries: Vec<_> = table.site_table().expect("a site table").entries().collect();
        for (function, definition) in table.functions() {
            let name = String::from_utf8_lossy(definition.name().unwrap_or_default());
            for record in function.records() {
                let index = entries.binary_search_by_key(&record.id(), Entry::record_id).unwrap();
                let code = definition.code().unwrap();
                sites.push(Site {
                    function: name.to_string(),
                    entry: entries[index],
                    record,
                    code,
                });
            }
        }
    }
    sites
}
