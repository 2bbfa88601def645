//! How values are printed.

use std::io::{self, Write};

use rustc_hash::FxHashSet;

use crate::heap::{List, ShapeId};
use crate::names::Name;
use crate::shape::Shape;
use crate::value::Value;
use crate::vm::Vm;

impl Vm {
    /// A list that is inside itself shows there as `[...]`.
    pub fn write_value(&self, out: &mut impl Write, value: Value) -> io::Result<()> {
        let (mut open, mut is_open) = (Vec::new(), FxHashSet::default());
        let mut next = Some(value);
        loop {
            match next.map(|value| (value, List::of(value))) {
                Some((value, Some(list))) if is_open.insert(value.0) => {
                    out.write_all(b"[")?;
                    open.push((value, list.elements().iter().enumerate()));
                }
                Some((_, Some(_))) => out.write_all(b"[...]")?,
                Some((value, None)) => self.write_single(out, value)?,
                None => {
                    out.write_all(b"]")?;
                    open.pop().inspect(|(list, _)| _ = is_open.remove(&list.0));
                }
            }
            let Some((_, elements)) = open.last_mut() else { return Ok(()) };
            let element = elements.next();
            if element.is_some_and(|(index, _)| index > 0) {
                out.write_all(b", ")?;
            }
            next = element.map(|(_, element)| element.get());
        }
    }

    fn write_single(&self, out: &mut impl Write, value: Value) -> io::Result<()> {
        if let Some(number) = value.as_number() {
            return write_number(out, number);
        } else if let Some(text) = value.to_text() {
            return out.write_all(&text);
        }
        match self.shapes.of(value) {
            Shape::Native(_) => write!(out, "<native fn>"),
            Shape::Closure(function) | Shape::Bound(function) => {
                write!(out, "<fn {}>", function.name.map_or("script", Name::text))
            }
            Shape::Class(class) => write!(out, "{}", class.name),
            Shape::Instance(layout) => write!(out, "{} instance", layout.class.name),
            Shape::Opaque if value.with_shape(ShapeId::FIBER).is_some() => write!(out, "<fiber>"),
            Shape::Opaque if value == Value::NIL => write!(out, "nil"),
            Shape::Opaque => write!(out, "{}", value.is_truthy()),
        }
    }
}

/// As C's `%g`. The sign of a NaN depends on the processor and the optimiser, so it is left out.
fn write_number(out: &mut impl Write, number: f64) -> io::Result<()> {
    if number.is_nan() {
        return out.write_all(b"nan");
    }
    let mut text = [0_u8; 32];
    // SAFETY: the format takes one double, and the size is the buffer's.
    let length =
        unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), c"%g".as_ptr(), number) };
    out.write_all(&text[..length as usize])
}
