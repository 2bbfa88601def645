//! The built-in functions.

use std::io::{Read, Write};

use crate::bytecode::FIRST_PARAMETER;
use crate::error::{Cause, Error, Result, bail};
use crate::heap::List;
use crate::native::Native;
use crate::value::Value;
use crate::vm::Vm;
use crate::vm::fibers;

impl Vm {
    /// Its arguments are in the window of registers at `base`.
    pub(super) fn call_native(&self, native: Native, base: usize) -> Result<Value> {
        let start = base + usize::from(FIRST_PARAMETER);
        let arguments = &self.registers()[start..][..native.arity().into()];
        let argument = |index: usize| arguments.get(index).map_or(Value::NIL, |it| it.get());
        self.poll()?;
        match native {
            Native::Resume => self.resume(&arguments[0], &arguments[1]),
            Native::Yield => self.yield_(argument(0)),
            Native::Timeout => {
                self.registers()[base].set(argument(1));
                self.timeout(argument(0), base)
            }
            _ => self.with_room(|| self.apply_native(native, argument(0), argument(1))),
        }
    }

    /// One that never collects. If it fails, it has done nothing.
    #[inline(always)]
    pub fn apply_native(&self, native: Native, first: Value, second: Value) -> Result<Value> {
        let wrong = |wanted: &str| {
            let which = if native.arity() > 1 { "first " } else { "" };
            Error::new(format_args!("The {which}argument of {}() must be {wanted}.", native.name()))
        };
        let number = || first.as_number().ok_or_else(|| wrong("a number"));
        let list = || List::of(first).ok_or_else(|| wrong("a list"));
        let whole = || first.as_number().filter(|it| *it >= 0.0 && it.floor() == *it);
        let byte = || {
            let byte = first.as_number().filter(|&it| f64::from(it as u8) == it).map(|it| it as u8);
            byte.ok_or_else(|| wrong("a whole number from 0 to 255"))
        };
        match native {
            Native::Clock => Ok(self.started.elapsed().as_secs_f64().into()),
            Native::Getc => getc(self),
            Native::Chr => Ok(self.heap.literals.byte(byte()?)),
            Native::Exit => Err(Cause::Exit(byte()?).into()),
            Native::PrintError => print_error(self, first),
            Native::List => {
                let length = whole().ok_or_else(|| wrong("a whole number, and not negative"))?;
                self.heap.list(length as usize, second)
            }
            Native::Length => {
                let length =
                    List::of(first).map(|it| it.elements().len()).or(first.string_length());
                length.map(Value::of_count).ok_or_else(|| wrong("a list or a string"))
            }
            Native::Push => self.heap.push(list()?, second).map(|()| Value::NIL),
            Native::Pop => list()?.pop(),
            Native::Fiber => self.new_fiber(first),
            Native::Done => fibers::is_done(first).map(Value::from),
            Native::Floor => Ok(number()?.floor().into()),
            Native::Sqrt => Ok(number()?.sqrt().into()),
            Native::Resume | Native::Yield | Native::Timeout => unreachable!("it may collect"),
        }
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
