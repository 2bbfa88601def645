//! Objects link with no extra flag and no text relocation, and keep their tables.

use std::path::Path;
use std::process::Command;

use stackmap_llvm::{Level, Options, Target};
use stackmap_parser::file::ObjectFile;

use crate::support::{TARGETS, compile, sites};

const LIBRARY: &str = r#"
    $shared = comdat any
    define linkonce_odr void @shared(ptr %p) noinline comdat MANAGED {
        call void @stackmap.poll() ID="1"
        call void @first_target() ID="2" BYTES="28"
        ret void
    }
    define weak void @first_target() { ret void }
    define void @NAME(ptr %p) {
        call PATCHPOINT(i64 3, i32 28, ptr @first_target, i32 0)
        call void @shared(ptr %p)
        ret void
    }
"#;

/// Finds the first of these programs that is installed.
fn installed(names: &[&'static str]) -> &'static str {
    let runs = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    names.iter().copied().find(runs).unwrap_or_else(|| panic!("install one of {names:?}"))
}

fn linkers(target: Target) -> [&'static str; 2] {
    let gnu = match target {
        _ if target == Target::HOST => "ld.bfd",
        Target::X86_64 => "x86_64-linux-gnu-ld.bfd",
        _ => "aarch64-linux-gnu-ld.bfd",
    };
    [installed(&[gnu]), installed(&["ld.lld-22", "ld.lld-21", "ld.lld-20", "ld.lld-19", "ld.lld"])]
}

fn link(linker: &str, mode: &[&str], folder: &Path) -> Vec<u8> {
    let output = Command::new(linker)
        .current_dir(folder)
        .args(["first.o", "second.o", "-o", "linked", "--gc-sections", "--fatal-warnings"])
        // This only turns a text relocation into an error.
        .args(["-z", "text"])
        .args(mode)
        .output()
        .unwrap();
    assert!(output.status.success(), "{linker}: {}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.join("linked")).unwrap()
}

#[test]
fn records_describe_their_own_code_in_a_pie_and_a_shared_library() {
    // For each object, whether it is compact and whether it is the quick tier's.
    let [usual, compact, quick, both] =
        [(false, false), (true, false), (false, true), (true, true)];
    let pairs =
        [[usual, usual], [compact, compact], [compact, usual], [quick, usual], [usual, both]];
    for (target, formats) in TARGETS.into_iter().flat_map(|it| pairs.map(|pair| (it, pair))) {
        let folder = tempfile::tempdir().unwrap();
        // The two copies of `shared` differ, so one's records would be wrong for the other.
        let objects = [("first", Level::O0), ("second", Level::O2)];
        for ((name, level), (is_compact, is_quick)) in objects.into_iter().zip(formats) {
            let options = Options::new(target).level(level).compact(is_compact).quick(is_quick);
            let object = compile(&LIBRARY.replace("NAME", name), options);
            std::fs::write(folder.path().join(format!("{name}.o")), object.0).unwrap();
        }
        for linker in linkers(target) {
            for mode in [&["-shared"][..], &["-pie", "-e", "first"]] {
                let linked = crate::support::Object::checked(link(linker, mode, folder.path()));
                assert_eq!(linked.ids().iter().filter(|&&id| id <= 3).count(), 6, "{linker}");
                let file = ObjectFile::parse(&linked.0).unwrap();
                assert!(!file.needs_text_relocations());
                let mut bodies: Vec<_> = sites(&file).iter().map(|s| s.code.as_ptr()).collect();
                bodies.sort();
                bodies.dedup();
                assert_eq!(bodies.len(), 4, "{linker} {mode:?}");
                for table in file.tables() {
                    let sites = table.site_table().unwrap();
                    assert!(sites.poll_word().is_some() && sites.targets().is_some());
                    assert!(table.functions().all(|(_, definition)| !definition.is_interposable()));
                }
            }
        }
    }
}
