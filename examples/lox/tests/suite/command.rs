//! The command line, the REPL, the natives and error reports.

use crate::support::{MODES, Run, lox, run, run_with_input};

#[test]
fn a_missing_file_and_a_wrong_flag_have_their_exit_codes() {
    Run::of(lox("no-such-file.lox"), b"").fails(74, "Could not open file \"no-such-file.lox\"");
    Run::of(lox("--faster"), b"").fails(64, "--faster");
    Run::of(lox("--no-jit --eager"), b"").fails(64, "cannot be used with");
}

#[test]
fn the_repl_keeps_its_globals_and_survives_errors() {
    let typed = "var a = 1;\nprint a +;\nprint -nil;\r\nfun f() { return a; }\nprint f();\nvar a = 2;\nprint f();";
    for mode in MODES {
        let run = Run::of(lox(mode), typed.as_bytes());
        let errors = "[line 1] Error at ';': Expect expression.\nOperand must be a number.\n[line 1] in script\n";
        assert_eq!(run.prints("1\n2\n").errors, errors);
    }
}

#[test]
fn a_later_literal_equals_a_string_that_was_built() {
    let typed = "var built = \"a\" + \"b\";\nprint built == \"ab\";\nprint \"a\" + \"b\" == built;";
    for mode in MODES {
        Run::of(lox(mode), typed.as_bytes()).prints("true\ntrue\n");
    }
}

#[test]
fn getc_and_chr_copy_any_bytes() {
    let copy = "var text = \"\"; for (var c = getc(); c != -1; c = getc()) text = text + chr(c); print text;";
    for mode in MODES {
        run_with_input(mode, copy, "naïve\r\n☃".as_bytes()).prints("naïve\r\n☃\n");
    }
}

#[test]
fn exit_keeps_the_output_and_gives_its_code() {
    for mode in MODES {
        let run = run(mode, "fun f() { print 1; print_error(\"oops\"); exit(3); } f(); print 2;");
        assert_eq!((&*run.output, &*run.errors, run.code), ("1\n", "oops\n", Some(3)));
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let source = "print \"é\nü\" == \"é\" + chr(10) + \"ü\"; // ☃\nprint \"日本\";\nnil();\n";
    let clean = run("", source);
    assert_eq!(
        (&*clean.output, &*clean.errors),
        ("true\n日本\n", "Can only call functions and classes.\n[line 4] in script\n")
    );
    assert_eq!(run("", format!("\u{feff}{}", source.replace('\n', "\r\n"))), clean);
    assert_eq!(run("", source.replace('\n', "\r")), clean);
}

#[test]
fn bytes_that_are_not_lox_are_a_compile_error() {
    run("", "var é = 1;").fails(65, "[line 1] Error: Unexpected character.");
    run("", Vec::from_iter((0..=255).cycle().take(4096))).fails(65, "Unexpected character.");
}

#[test]
fn each_runtime_error_has_its_message_after_the_code_is_hot() {
    for (failing, message) in [
        ("-x", "Operand must be a number."),
        ("x < 1", "Operands must be numbers."),
        ("x + 1", "Operands must be two numbers or two strings."),
        ("x()", "Can only call functions and classes."),
        ("x.none", "Undefined property 'none'."),
        ("x.none()", "Undefined property 'none'."),
        ("A.m", "Only instances have properties."),
        ("A.m()", "Only instances have methods."),
        ("A.m = 1", "Only instances have fields."),
        ("x.m(1)", "Expected 0 arguments but got 1."),
        ("A(1, 2)", "Expected 0 arguments but got 2."),
        ("none = 1", "Undefined variable 'none'."),
        ("chr(256)", "The argument of chr() must be a whole number from 0 to 255."),
        ("class B < x {} 1", "Superclass must be a class."),
    ] {
        let source = format!(
            "class A {{ m() {{}} }}
             fun inner(x, fails) {{ if (fails) {{ {failing}; }} }}
             fun outer(i) {{ inner(A(), i == 99); }}
             for (var i = 0; i < 100; i = i + 1)
               outer(i);"
        );
        let trace =
            format!("{message}\n[line 2] in inner()\n[line 3] in outer()\n[line 5] in script\n");
        for mode in ["--no-jit", "--eager", "--warm-up 150"] {
            assert_eq!(run(mode, &source).fails(70, message).errors, trace, "{mode}");
        }
    }
}

#[test]
fn a_trace_interleaves_compiled_and_interpreted_frames() {
    let locals = String::from_iter((0..200).map(|index| format!("var v{index};")));
    let source = format!(
        "fun tooWideToCompile(n) {{ {locals} narrow(n - 1); }}
         fun narrow(n) {{ if (n == 0) nil(); tooWideToCompile(n); }}
         narrow(2);"
    );
    let pair = "[line 1] in tooWideToCompile()\n[line 2] in narrow()\n";
    let trace = format!(
        "Can only call functions and classes.\n[line 2] in narrow()\n{pair}{pair}[line 3] in script\n"
    );
    for mode in MODES {
        assert_eq!(run(mode, &source).errors, trace, "{mode}");
    }
}

#[test]
fn the_perf_map_names_compiled_functions() {
    let mut command = lox("--eager --perf-map");
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"fun hot() {} hot();").unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert!(map.contains(" lox.hot."), "{map}");
}

#[test]
fn gdb_names_compiled_frames() {
    let mut gdb = std::process::Command::new("gdb");
    gdb.args(["-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", "break snprintf"]);
    gdb.args([
        "-ex",
        "run",
        "-ex",
        "backtrace",
        "--args",
        env!("CARGO_BIN_EXE_lox"),
        "--eager",
        "--gdb",
    ]);
    let run = Run::of(gdb, b"fun inner() { print 1; } fun outer() { inner(); } outer();");
    let [inner, outer] = ["lox.inner", "lox.outer"].map(|name| run.output.find(name));
    assert!(inner.is_some() && inner < outer, "{}{}", run.output, run.errors);
}

#[test]
fn plain_lox_has_none_of_the_extensions() {
    run("", "var try = 1; var throw = 2; fun catch(finally) { return finally; } print catch(try + throw);")
        .prints("3\n");
    run("", "print [1];").fails(65, "Unexpected character.");
    run("", "floor(1);").fails(70, "Undefined variable 'floor'.");
    run("--extended", "try {} print 1;").fails(65, "Expect 'catch' or 'finally' after try block.");
}

#[test]
fn an_uncaught_throw_keeps_its_trace_through_cleanups_and_fibers() {
    let source = "fun fail(i) { if (i == 99) throw [i]; }
                  fun tidy(i) { try { fail(i); } finally {
                    try { nil(); } catch (e) {} } }
                  fun each(n) { for (var i = 0; i < n; i = i + 1) tidy(i); }
                  resume(fiber(each), 100);";
    let trace =
        "[99]\n[line 1] in fail()\n[line 2] in tidy()\n[line 4] in each()\n[line 5] in script\n";
    for mode in MODES {
        assert_eq!(
            run(&format!("--extended {mode}"), source).fails(70, "[99]").errors,
            trace,
            "{mode}"
        );
    }
    let run = run("--extended", "try { exit(3); } catch (e) { print 1; } finally { print 2; }");
    assert_eq!((&*run.output, run.code), ("", Some(3)));
}
