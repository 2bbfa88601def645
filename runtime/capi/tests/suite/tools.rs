//! Profilers and debuggers.

use crate::support::{Folder, compile, source};

fn build(flags: &str) -> Folder {
    let folder = Folder::new();
    folder.compile("unit");
    folder.run(&format!("cc $CFLAGS c/tools.c {flags}"));
    folder
}

/// The start, size and name in each line of a perf map.
fn entries(map: &str) -> Vec<(usize, usize, &str)> {
    let hex = |text| usize::from_str_radix(text, 16).unwrap();
    let lines = map.lines().map(|line| Vec::from_iter(line.splitn(3, ' ')));
    lines.map(|fields| (hex(fields[0]), hex(fields[1]), fields[2])).collect()
}

#[test]
fn perf_map_names_functions_and_stubs_and_no_name_forges_a_line() {
    let folder = build("$LIBS");
    folder
        .write("forged.o", compile(&source("ir/unit.ll").replace("@unit", r#"@"a\0A1 1 forged""#)));
    let output = folder.run("./a.out perf");

    let parent = folder.run("cat parent.map");
    let parent = entries(&parent);
    let find = |name: &str| {
        let found = parent.iter().find(|entry| entry.2.starts_with(name));
        *found.unwrap_or_else(|| panic!("no {name} in {parent:?}"))
    };
    assert!(output.contains(&format!("unit is at {:x}\n", find("unit").0)), "{output}");
    for name in ["unit", "get", "thunk to collect", "cache stub", "lazy stub"] {
        assert!((1..1000).contains(&find(name).1), "{name}");
    }
    assert!(parent.iter().all(|entry| !entry.2.contains("forged")));

    let child = folder.run("cat child.map");
    let names = Vec::from_iter(entries(&child).into_iter().map(|entry| entry.2));
    assert!(names.contains(&"a\u{fffd}1 1 forged") && !names.contains(&"forged"), "{names:?}");
}

#[test]
fn jitdump_has_the_loaded_functions() {
    build("$LIBS").run("./a.out jitdump");
}

/// The functions in the backtrace that gdb gives at a breakpoint.
fn backtrace(folder: &Folder, environment: &str, breakpoint: &str, option: &str) -> Vec<String> {
    let output = folder.run(&format!(
        "{environment} gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set breakpoint pending on' \
            -ex 'break {breakpoint}' -ex run -ex backtrace --args ./a.out {option}"
    ));
    let frames = output.lines().filter(|line| line.starts_with('#'));
    let name = |frame: &str| Some(frame.split_once(" (")?.0.rsplit(' ').next()?.to_owned());
    frames.filter_map(name).collect()
}

#[test]
fn gdb_names_the_managed_frames_above_a_miss_handler() {
    let folder = build("$LIBS");
    let frames = backtrace(&folder, "", "cache_first", "gdb");
    assert!(frames.windows(2).any(|pair| pair == ["get", "unit"]), "{frames:?}");
    assert_eq!([&frames[0], frames.last().unwrap()], ["cache_first", "main"]);

    let frames = backtrace(&folder, "", "cache_first", "off");
    assert!(frames[0] == "cache_first" && !frames.contains(&"unit".into()), "{frames:?}");
}

#[test]
fn gdb_stops_in_privately_mapped_code() {
    let frames = backtrace(&build("$LIBS"), "PRIVATE=1", "-qualified unit", "gdb");
    assert_eq!([&frames[0], frames.last().unwrap()], ["unit", "main"]);
}

#[test]
fn another_jit_in_the_same_executable_shares_gdbs_list() {
    build("-DWITH_ANOTHER_JIT libstackmap.a -lm -Wl,--strip-debug").run("./a.out share");
}
