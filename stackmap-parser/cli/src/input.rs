//! Reading the file, and saying what is wrong with one that has no stack maps to show.

use std::fs::File;
use std::io::{self, Read};

use anyhow::{Result, anyhow, bail, ensure};
use stackmap_parser::Section;
use stackmap_parser::file::{self, ErrorKind, Format, Member, ObjectFile};

use crate::arguments::Source;
use crate::names::Brief;
use crate::target::Target;

const MAX_SIZE: u64 = 1 << 30;
const TOO_LARGE: &str = "the input is over the limit of 1 GiB; strip its debug information first";

pub fn read(source: &Source) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.is_standard_input() {
        io::stdin().take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(&source.file)?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "this is a directory; name a file in it");
        ensure!(metadata.len() <= MAX_SIZE, TOO_LARGE);
        bytes.reserve_exact(metadata.len() as usize);
        file.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() as u64 <= MAX_SIZE, TOO_LARGE);
    ensure!(!bytes.is_empty(), "the file is empty");
    Ok(bytes)
}

/// Validated input that has at least one table.
pub struct Input<'a> {
    pub target: Target,
    pub contents: Contents<'a>,
}

pub enum Contents<'a> {
    Raw { section: Section<'a>, size: usize },
    Objects(Vec<Object<'a>>),
}

pub struct Object<'a> {
    /// Its name in an archive.
    pub member: Option<&'a [u8]>,
    pub file: ObjectFile<'a>,
}

impl<'a> Input<'a> {
    pub fn parse(bytes: &'a [u8], source: &Source) -> Result<Self> {
        if let Some(target) = source.arch.filter(|_| source.raw) {
            let section = Section::parse(bytes, target.endian())?;
            return Ok(Self { target, contents: Contents::Raw { section, size: bytes.len() } });
        }
        let mut objects = objects_with_stack_maps(bytes)?;
        let first = Target::of(&objects[0].file);
        let target = source.arch.unwrap_or(first);
        let mut targets = objects.iter().map(|object| Target::of(&object.file));
        if let (None, Some(other)) = (source.arch, targets.find(|&other| other != first)) {
            bail!("it has stack maps for both {first} and {other}; pick one with --arch");
        }
        objects.retain(|object| Target::of(&object.file) == target);
        ensure!(!objects.is_empty(), "its stack maps are for {first}, not {target}");
        Ok(Self { target, contents: Contents::Objects(objects) })
    }
}

fn objects_with_stack_maps(bytes: &[u8]) -> Result<Vec<Object<'_>>> {
    let mut objects = Vec::new();
    let mut why_none = anyhow!(NO_SITES);
    for member in file::members(bytes)? {
        match ObjectFile::parse(member.bytes()) {
            Ok(file) if file.stack_map_size() > 0 => {
                objects.push(Object { member: member.name(), file });
            }
            Ok(file) if file.is_linked() => why_none = lost_section(file.format()),
            Ok(_) => {}
            // Archives also hold metadata, import stubs and bitcode for link-time optimisation.
            Err(error) if member.name().is_some() && error.kind() == ErrorKind::NotAnObject => {}
            Err(error) if error.kind() == ErrorKind::LlvmIr => why_none = explain(error, member),
            Err(error) => return Err(explain(error, member)),
        }
    }
    if objects.is_empty() { Err(why_none) } else { Ok(objects) }
}

const NO_SITES: &str =
    "no stack-map section; LLVM writes one only for code with a stackmap, patchpoint or statepoint";

/// A linker drops the section without a trace, so this cannot tell a lost one from none.
fn lost_section(format: Format) -> anyhow::Error {
    let (cause, cure) = match format {
        Format::MachO => ("-dead_strip", "link without it"),
        Format::Coff => ("/OPT:REF", "link with /OPT:NOREF"),
        _ => (
            "--gc-sections",
            "compile with stackmap-llc, put KEEP(*(.llvm_stackmaps)) in a linker script, or link with --no-gc-sections",
        ),
    };
    anyhow!("no stack-map section; if the objects had one, {cause} dropped it: {cure}")
}

fn explain(error: file::Error, member: Member<'_>) -> anyhow::Error {
    let looks_like_a_section = matches!(member.bytes(), [1..=3, 0, 0, 0, ..]);
    match member.name() {
        Some(name) => anyhow!("member {}: {error}", Brief(name)),
        None if looks_like_a_section => {
            anyhow!("{error}; for a bare section, add --raw and --arch")
        }
        None => error.into(),
    }
}
