//! The built-in functions.

use std::io::{Read, Write};

use crate::error::{Error, Result, bail};
use crate::value::Value;
use crate::vm::Vm;

pub struct Native {
    pub name: &'static str,
    pub arity: u8,
    /// It is given its argument, if it takes one.
    pub run: fn(&Vm, Value) -> Result<Value>,
}

pub static NATIVES: [Native; 5] = [
    Native { name: "clock", arity: 0, run: |vm, _| Ok(vm.started.elapsed().as_secs_f64().into()) },
    Native { name: "getc", arity: 0, run: getc },
    Native { name: "chr", arity: 1, run: |vm, code| vm.heap.string([&[byte("chr", code)?], b""]) },
    Native { name: "exit", arity: 1, run: |_, code| Err(Error::exit(byte("exit", code)?)) },
    Native { name: "print_error", arity: 1, run: print_error },
];

fn byte(native: &str, value: Value) -> Result<u8> {
    match value.as_number() {
        Some(number) if f64::from(number as u8) == number => Ok(number as u8),
        _ => bail!("The argument of {native}() must be a whole number from 0 to 255."),
    }
}

fn getc(vm: &Vm, _: Value) -> Result<Value> {
    vm.flush()?;
    match std::io::stdin().lock().bytes().next() {
        Some(Ok(byte)) => Ok(f64::from(byte).into()),
        Some(Err(error)) => bail!("Could not read the input: {error}."),
        None => Ok((-1.0).into()),
    }
}

fn print_error(vm: &Vm, value: Value) -> Result<Value> {
    vm.flush()?;
    let mut line = Vec::new();
    let written = vm.write_line(&mut line, value).and_then(|()| std::io::stderr().write_all(&line));
    written.map(|()| Value::NIL).map_err(Error::from_output)
}
