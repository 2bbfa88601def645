//! The file for `perf inject --jit` has each function's code and lines.

use stackmap_runtime::{LoadOptions, Options};

use crate::support::{Build, Vm};

const IR: &str = r#"define i64 @with_lines(i64 %x, ptr %p) !dbg !3 {
  store volatile i64 %x, ptr %p, !dbg !5
  %y = load volatile i64, ptr %p, !dbg !6
  ret i64 %y, !dbg !6
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "main\0A.js", directory: "/scripts")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "with_lines", file: !1, line: 10, type: !4, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 11, scope: !3)
!6 = !DILocation(line: 12, scope: !3)"#;

fn number(bytes: &mut &[u8], size: usize) -> u64 {
    bytes.split_off(..size).unwrap().iter().rfold(0, |all, &byte| all << 8 | u64::from(byte))
}

fn text<'a>(bytes: &mut &'a [u8]) -> &'a str {
    let length = bytes.iter().position(|&byte| byte == 0).unwrap();
    str::from_utf8(&bytes.split_off(..=length).unwrap()[..length]).unwrap()
}

#[test]
fn a_dump_has_the_code_and_lines_of_loaded_functions() {
    let vm = Vm::with(Options::new().jitdump(true));
    let build = Build { is_quick: false, ..Build::usual() };
    let code = vm.load(&build.toolkit(IR), &LoadOptions::new());
    let address = code.symbol("with_lines").unwrap() as u64;
    let path = format!("/tmp/jit-{}.dump", std::process::id());
    let file = std::fs::read(&path).unwrap();
    assert!(std::fs::read_to_string("/proc/self/maps").unwrap().contains(&path));
    std::fs::remove_file(path).unwrap();

    let mut rest = &file[..];
    assert_eq!([4, 4, 4].map(|size| number(&mut rest, size)), [0x4a69_5444, 1, 40]);
    let (mut rest, mut records) = (&file[40..], Vec::new());
    while !rest.is_empty() {
        let [kind, size, _time] = [4, 4, 8].map(|size| number(&mut rest, size));
        records.push((kind, rest.split_off(..size as usize - 16).unwrap()));
    }
    let [(0, thunks), (2, mut lines), (0, mut load)] = records[..] else { panic!("{records:?}") };
    assert_eq!(text(&mut &thunks[40..]), "stackmap runtime thunks");

    let [_, _, start, _, size, _] = [4, 4, 8, 8, 8, 8].map(|size| number(&mut load, size));
    assert_eq!((start, text(&mut load)), (address, "with_lines"));
    assert_eq!(load, unsafe { std::slice::from_raw_parts(address as *const u8, size as usize) });

    assert_eq!(number(&mut lines, 8), address);
    let mut numbers = Vec::new();
    for _ in 0..number(&mut lines, 8) {
        let [at, line, _] = [8, 4, 4].map(|size| number(&mut lines, size));
        assert!((address..=address + size).contains(&at));
        assert_eq!(text(&mut lines), "/scripts/main\u{fffd}.js");
        numbers.push(line);
    }
    numbers.dedup();
    assert!(numbers.ends_with(&[11, 12]), "{numbers:?}");
}
