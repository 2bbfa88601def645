//! The built-in functions.

use std::io::{Read, Write};

use crate::error::{Error, Result, bail};
use crate::shape::Native;
use crate::value::Value;
use crate::vm::Vm;

pub fn call(vm: &Vm, native: Native, argument: Value) -> Result<Value> {
    match native {
        Native::Clock => Ok(vm.started.elapsed().as_secs_f64().into()),
        Native::Getc => getc(vm),
        Native::Chr => vm.heap.string([&[byte("chr", argument)?], b""]),
        Native::Exit => Err(Error::exit(byte("exit", argument)?)),
        Native::PrintError => print_error(vm, argument),
    }
}

fn byte(native: &str, value: Value) -> Result<u8> {
    match value.as_number() {
        Some(number) if f64::from(number as u8) == number => Ok(number as u8),
        _ => bail!("The argument of {native}() must be a whole number from 0 to 255."),
    }
}

fn getc(vm: &Vm) -> Result<Value> {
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
