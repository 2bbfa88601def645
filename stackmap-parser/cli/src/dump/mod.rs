//! `stackmap dump`.

mod disassembly;
mod json;
mod llvm;
mod text;
mod words;

use std::io::{self, Write};

use anyhow::{Result, ensure};

use crate::arguments::{DumpOptions, Format};
use crate::model::{Function, Program};

/// Drops the functions and records that `--function` and `--id` leave out.
pub fn select(program: &mut Program<'_>, options: &DumpOptions) -> Result<()> {
    if !options.has_filter() {
        return Ok(());
    }
    let DumpOptions { functions: names, ids, .. } = options;
    let mut has_named_function = false;
    for table in program.units.iter_mut().flat_map(|unit| &mut unit.tables) {
        table.functions.retain_mut(|function| {
            let is_named = names.is_empty() || names.iter().any(|name| is_called(function, name));
            has_named_function |= is_named;
            function.sites.retain(|site| {
                ids.is_empty() || ids.contains(&site.id()) || ids.contains(&site.record.id())
            });
            is_named && !function.sites.is_empty()
        });
    }
    ensure!(
        has_named_function || names.is_empty(),
        "no function with stack maps is called `{}`; `stackmap stats` lists them",
        names.join("` or `")
    );
    ensure!(
        program.tables().any(|table| !table.functions.is_empty()),
        "no record matches --function and --id"
    );
    Ok(())
}

/// A C++ function also answers to its name without the parameters.
fn is_called(function: &Function<'_>, name: &str) -> bool {
    let rest = function.demangled.as_ref().and_then(|demangled| demangled.strip_prefix(name));
    function.symbol == Some(name.as_bytes())
        || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
}

pub fn write(out: &mut impl Write, program: &Program<'_>, options: &DumpOptions) -> io::Result<()> {
    match options.format {
        Format::Text => text::write(out, program, options),
        Format::Llvm => program.tables().try_for_each(|table| llvm::write(out, &table.stored)),
        Format::Json => json::write(out, program),
    }
}
