//! Checks a Lox program against the comments in it, in the notation of Crafting Interpreters.
//!
//! | Comment | Means |
//! |---|---|
//! | `// expect: TEXT` | the next line of output |
//! | `// expect runtime error: MESSAGE` | this line fails, with exit code 70 |
//! | `// Error…`, `// [line N] Error…`, `// [c line N] Error…` | a compile error, with exit code 65 |

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

/// The `.lox` files at or below `path`, in order.
pub fn programs(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(Vec::from_iter(path.extension().filter(|&it| it == "lox").map(|_| path.into())));
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        found.extend(programs(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    output: Vec<String>,
    errors: Vec<String>,
    code: Option<i32>,
}

fn expected(source: &str) -> Outcome {
    let mut outcome = Outcome { code: Some(0), ..Outcome::default() };
    for (line, text) in (1..).zip(source.lines()) {
        let after = |marker| text.split_once(marker).map(|(_, rest)| rest);
        let placed = after("// [line ").or(after("// [c line ")).map(|it| format!("[line {it}"));
        if let Some(output) = after("// expect:") {
            outcome.output.push(output.strip_prefix(' ').unwrap_or(output).into());
        } else if let Some(message) = after("// expect runtime error: ") {
            (outcome.errors, outcome.code) =
                (vec![message.into(), format!("[line {line}]")], Some(70));
        } else if let Some(error) =
            placed.or(after("// Error").map(|it| format!("[line {line}] Error{it}")))
        {
            outcome.errors.push(error);
            outcome.code = Some(65);
        }
    }
    outcome
}

/// Runs `command` with the program as its last argument, and says what differs.
pub fn check(mut command: Command, program: &Path) -> Result<(), String> {
    let about = |problem: String| format!("{}: {problem}", program.display());
    let source = fs::read(program).map_err(|error| about(error.to_string()))?;
    let run = command
        .arg(program)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| about(error.to_string()))?;
    let lines = |bytes| Vec::from_iter(String::from_utf8_lossy(bytes).lines().map(String::from));
    let mut actual =
        Outcome { output: lines(&run.stdout), errors: lines(&run.stderr), code: run.status.code() };
    if actual.code == Some(70) && actual.errors.len() >= 2 {
        // Of the trace, only the innermost line number is stated.
        actual.errors.truncate(2);
        actual.errors[1] = actual.errors[1].split_inclusive(']').take(1).collect();
    }
    let expected = expected(&String::from_utf8_lossy(&source));
    match actual == expected {
        true => Ok(()),
        false => Err(about(format!("\n  expected {expected:?}\n  but got  {actual:?}"))),
    }
}
