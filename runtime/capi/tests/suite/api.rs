//! Runs the programs in `tests/c`, with the sanitizers looking for leaks and bad accesses.

use stackmap_llvm::{Options, Target};

use crate::header::prototypes;
use crate::support::{Folder, compile_with, source};

fn run_in(folder: &Folder, program: &str) {
    folder.compile("vm");
    folder.run(&format!(
        "cc $CFLAGS -I. -fsanitize=address,undefined -fno-sanitize-recover=all c/{program}.c $LIBS
         ./a.out"
    ));
}

fn run(program: &str) {
    run_in(&Folder::new(), program);
}

#[test]
fn sections_are_parsed() {
    let folder = Folder::new();
    folder.run(
        "llc-$LLVM -filetype=obj ir/records.ll -o records.o
         objcopy -O binary --only-section=.llvm_stackmaps records.o records.section",
    );
    run_in(&folder, "parse");
}

#[test]
fn code_is_loaded_called_and_unloaded() {
    let folder = Folder::new();
    folder.run("llc-$LLVM -filetype=obj -relocation-model=pic ir/records.ll -o records.o");
    run_in(&folder, "load");
}

#[test]
fn caches_hit_after_a_miss() {
    run("caches");
}

#[test]
fn each_operation_of_a_case_does_what_it_says() {
    run("steps");
}

#[test]
fn roots_of_every_thread_move() {
    run("roots");
}

#[test]
fn a_collector_pauses_shakes_hands_and_updates_references() {
    run("collector");
}

#[test]
fn native_functions_take_their_own_arguments_collect_and_block() {
    let folder = Folder::new();
    folder.compile("native");
    run_in(&folder, "native");
    folder.run("cc $CFLAGS -DLINKED c/native.c native.o $LIBS && ./a.out");
}

#[test]
fn what_was_given_a_bare_address_keeps_that_code_or_is_cleared_with_it() {
    let folder = Folder::new();
    folder.compile("caller");
    run_in(&folder, "addresses");
}

#[test]
fn messages_name_what_c_has_and_leave_the_vms_text_alone() {
    let folder = Folder::new();
    folder.compile("caller");
    run_in(&folder, "messages");
}

#[test]
fn frames_deoptimize() {
    run("deopt");
}

#[test]
fn lazy_stubs_compile_once() {
    run("lazy");
}

#[test]
fn exceptions_fibers_and_interrupts_work_in_loaded_and_in_linked_code() {
    let folder = Folder::new();
    let options = Options::new(Target::HOST).polls(true).stack_checks(true);
    folder.write("control.o", compile_with(&source("ir/control.ll"), options));
    // AddressSanitizer would have to be told of each switch of stacks.
    folder.run(
        "cc $CFLAGS -fsanitize=undefined -fno-sanitize-recover=all c/control.c $LIBS && ./a.out
         cc $CFLAGS -DLINKED c/control.c control.o $LIBS && ./a.out
         cc $CFLAGS -DLINKED -no-pie c/control.c control.o libstackmap.a -lm && ./a.out
         cc -shared -s -Wl,-z,text,-z,defs control.o -o libcontrol.so
         cc $CFLAGS -DLINKED c/control.c -L. -lcontrol $LIBS && ./a.out",
    );
}

#[test]
fn structs_of_older_and_newer_callers_are_understood() {
    run("sizes");
}

/// The name of a parameter that may not be null, and something valid to pass for any parameter.
fn argument(parameter: &str) -> (Option<&str>, String) {
    if let Some((_, callback)) = parameter.split_once("(*") {
        return (callback.split(')').next(), "(void *)abort".into());
    }
    let (ty, name) = parameter.split_at(parameter.rfind([' ', '*']).unwrap() + 1);
    match name {
        "data" | "release" => (None, "NULL".into()),
        "handler" | "compile" | "visit" | "body" | "update" => (Some(name), "(void *)abort".into()),
        _ if ty == "stackmap_term " => (None, "(stackmap_term){0}".into()),
        "steps" if ty == "stackmap_steps *" => (Some(name), "valid.steps".into()),
        _ if !ty.ends_with('*') => (None, "1".into()),
        _ if ty == format!("const stackmap_{name} *") && name != "options" => {
            (Some(name), format!("valid.{name}"))
        }
        "stub" if ty.starts_with("const") => (Some(name), "valid.stub".into()),
        _ => (Some(name), "anything()".into()),
    }
}

#[test]
fn each_null_argument_is_an_error_that_names_it() {
    let mut calls = Vec::new();
    for function in prototypes().iter().filter(|function| function.parameters != ["void"]) {
        if function.name.ends_with("_free") {
            calls.push(format!("{}(NULL);", function.name));
            continue;
        }
        let (names, valid): (Vec<_>, Vec<_>) =
            function.parameters.iter().map(|parameter| argument(parameter)).unzip();
        for (index, name) in names.iter().enumerate() {
            let Some(name) = name else { continue };
            let mut arguments = valid.clone();
            arguments[index] = "NULL".into();
            let call = format!("{}({})", function.name, arguments.join(", "));
            calls.push(format!("FAILS(BAD_ARGUMENT, \"`{name}` is null\", {call});"));
        }
    }
    assert!(calls.len() > 100, "the header was misread");
    let folder = Folder::new();
    folder.write("null_calls.h", calls.join("\n"));
    run_in(&folder, "nulls");
}

#[test]
fn thread_locals_are_shared_and_references_are_released() {
    let folder = Folder::new();
    folder.compile("handover");
    run_in(&folder, "handover");
}

#[test]
fn events_are_reported() {
    run("events");
}
