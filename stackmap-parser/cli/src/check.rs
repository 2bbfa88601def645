//! `stackmap check`: what will break at run time, and how to mend it.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};

use stackmap_parser::file::ObjectFile;
use stackmap_parser::sites::SiteKind;

use crate::model::{Function, NoAddress, Program, Site, Unit};
use crate::names::{Brief, Counted};

const MAKE_WRITABLE: &str = "compile with stackmap-llc, or run `llvm-objcopy --set-section-flags \
    .llvm_stackmaps=alloc,load,data,contents` on each object before linking";

pub struct Report {
    findings: Vec<String>,
    /// What may break, depending on how the file is used, and what could not be checked.
    notes: Vec<String>,
    record_count: usize,
}

impl Report {
    pub fn new(program: &Program<'_>) -> Self {
        let record_count = program.tables().map(|table| table.stored.records().len()).sum();
        let mut report = Self { findings: Vec::new(), notes: Vec::new(), record_count };
        for unit in &program.units {
            Checker { unit, findings: &mut report.findings }.check();
        }
        report.add_notes(program);
        report
    }

    fn add_notes(&mut self, program: &Program<'_>) {
        let mut files = program.units.iter().filter_map(|unit| unit.file);
        if files.any(|file| !file.is_linked() && file.needs_text_relocations()) {
            self.notes.push(format!(
                "the section is read-only, so a PIE or shared library would need text relocations; \
                 to link one, {MAKE_WRITABLE}"
            ));
        }
        let mut functions = program.units.iter().flat_map(Unit::functions);
        if let Some(function) =
            functions.find(|f| f.definition.is_some_and(|d| d.is_interposable()))
        {
            self.notes.push(format!(
                "the loader looks up {} by name, so the table would follow another file's function \
                 of that name; make such functions hidden or protected, or link with -Bsymbolic",
                function.label()
            ));
        }
        let unknown = program.tables().filter(|table| !table.has_site_table).count();
        if unknown > 0 {
            self.notes.push(format!(
                "site sizes are unknown in {} without a site table, so overlaps there were not checked",
                Counted(unknown, "table")
            ));
        }
    }

    pub fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.findings.iter().try_for_each(|finding| writeln!(out, "error: {finding}"))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))?;
        let findings = Counted(self.findings.len(), "problem");
        writeln!(out, "{findings} in {}", Counted(self.record_count, "record"))
    }
}

struct Checker<'a> {
    unit: &'a Unit<'a>,
    findings: &'a mut Vec<String>,
}

impl Checker<'_> {
    fn find(&mut self, problem: impl Display, cure: &str) {
        self.findings.push(match self.unit.member {
            Some(member) => format!("{}: {problem}; {cure}", Brief(member)),
            None => format!("{problem}; {cure}"),
        });
    }

    fn check(&mut self) {
        let has_text_relocations =
            |file: &ObjectFile<'_>| file.is_linked() && file.needs_text_relocations();
        if self.unit.file.is_some_and(has_text_relocations) {
            self.find(
                "the section is read-only and needs text relocations, which hardened systems refuse",
                MAKE_WRITABLE,
            );
        }
        self.addresses();
        for table in &self.unit.tables {
            for function in &table.functions {
                for site in &function.sites {
                    self.site(function, site, table.has_site_table);
                }
                self.overlaps(function);
            }
        }
    }

    fn addresses(&mut self) {
        let mut seen = HashMap::new();
        for function in self.unit.functions() {
            let address = match function.address {
                Ok(address) => address,
                Err(reason) => {
                    let cure = match reason {
                        NoAddress::InFile(_) => {
                            "define it in this file, and keep the linker from discarding it"
                        }
                        NoAddress::Unrelocated => "check the file that the section came from",
                    };
                    self.find(format_args!("{} has no address: {reason}", function.label()), cure);
                    continue;
                }
            };
            let file_offset = function.definition.and_then(|definition| definition.file_offset());
            if let Some(earlier) = seen.insert((address, file_offset), function) {
                self.find(
                    format_args!(
                        "two function entries, {} and {}, share the address {address:#x}, so one's \
                         records describe code that the linker dropped",
                        earlier.label(),
                        function.label()
                    ),
                    "give COMDAT and weak functions internal linkage, and link without --icf",
                );
            }
        }
    }

    fn site(&mut self, function: &Function<'_>, site: &Site<'_>, has_site_table: bool) {
        const REBUILD: &str = "compile the module again, so that both come from one run";
        let name = || format!("{} in {}", describe(site), function.label());
        if site.record.is_overflow() {
            let offset = site.record.offset();
            self.find(
                format_args!(
                    "the site at +{offset:#x} in {} has over 65535 values, so LLVM recorded none",
                    function.label()
                ),
                "record fewer, or keep them in one alloca",
            );
        } else if has_site_table && site.entry.is_none() {
            self.find(format_args!("{} is not in the site table", name()), REBUILD);
        } else if let (Some(SiteKind::Statepoint), Err(error)) =
            (site.kind(), site.record.statepoint())
        {
            self.find(format_args!("{} contradicts the site table {error}", name()), REBUILD);
        }

        // A statepoint ahead of `unreachable` is rightly at the very end.
        let Some(size) = function.code().map(|code| code.len() as i64) else { return };
        let reserved = site.reserved();
        if i64::from(site.record.offset()) > size || reserved.start < 0 {
            self.find(
                format_args!("{} is outside the function's {}", name(), bytes(size)),
                "the record is for another copy of the function: give it internal linkage",
            );
        } else if reserved.end > size {
            let excess = bytes(reserved.end - size);
            self.find(
                format_args!("the shadow of {} runs {excess} past the function's end", name()),
                "use a patchpoint, whose bytes are its own",
            );
        }
    }

    /// A statepoint without patch bytes counts too: its call must not return into a shadow.
    fn overlaps(&mut self, function: &Function<'_>) {
        let matters = |site: &&Site<'_>| {
            !site.reserved().is_empty() || site.kind() == Some(SiteKind::Statepoint)
        };
        let mut sites: Vec<_> = function.sites.iter().filter(matters).collect();
        // At one address, a return comes before any bytes, and a shadow takes the blame.
        sites.sort_by_key(|site| {
            let is_shadow = site.kind() == Some(SiteKind::Stackmap);
            (site.reserved().start, !site.reserved().is_empty(), !is_shadow)
        });
        let Some((&(mut furthest), rest)) = sites.split_first() else { return };
        for &site in rest {
            if site.reserved().start < furthest.reserved().end {
                self.find(
                    format_args!(
                        "in {}, the {} bytes of {} overlap {}",
                        function.label(),
                        furthest.reserved().end - furthest.reserved().start,
                        describe(furthest),
                        describe(site)
                    ),
                    "shorten the shadow, or use a patchpoint, whose bytes are its own",
                );
            }
            if site.reserved().end > furthest.reserved().end {
                furthest = site;
            }
        }
    }
}

fn bytes(count: i64) -> Counted {
    Counted(count as usize, "byte")
}

fn describe(site: &Site<'_>) -> String {
    format!("site {} at +{:#x}", site.id(), site.record.offset())
}
