//! What the main program, and each fiber that has started, has for itself.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::Instant;

use crate::error::{Result, bail};
use crate::heap::{Collection, Space, WORD};
use crate::value::Value;

/// What is left for handlers and the collector when the interpreter refuses a call.
const NATIVE_MARGIN: usize = 256 << 10;

pub struct Stack {
    /// The frames of interpreted calls. Compiled frames keep nothing here.
    pub registers: &'static [Cell<Value>],
    /// The end of the newest frame.
    pub top: Cell<usize>,
    /// The registers from here on are nil.
    high_water: Cell<usize>,
    native_limit: Cell<usize>,
    /// One for each call of `timeout` that is under way, until it has thrown.
    pub deadlines: RefCell<Vec<Option<Instant>>>,
}

#[inline]
fn native_stack_pointer() -> usize {
    let local = 0_u8;
    (&raw const local).addr()
}

impl Stack {
    /// Makes several from one mapping, since a process may have only so many.
    pub fn reserve(count: usize, registers: usize) -> io::Result<Vec<&'static Self>> {
        let space = Space::reserve(count * registers * WORD)?.without_huge_pages();
        let one = |_| {
            let start = space.take(registers * WORD).cast();
            &*Box::leak(Box::new(Self {
                // SAFETY: a space is never unmapped, and zeros are nil.
                registers: unsafe { std::slice::from_raw_parts(start, registers) },
                top: Cell::new(0),
                high_water: Cell::new(0),
                native_limit: Cell::new(0),
                deadlines: RefCell::default(),
            }))
        };
        Ok((0..count).map(one).collect())
    }

    /// Call it at the start of a native stack of this size. Lox calls nest there.
    pub fn begin(&self, native_bytes: usize) {
        self.native_limit.set(native_stack_pointer() - native_bytes + NATIVE_MARGIN);
    }

    /// Compiled code has the library's check for this.
    #[inline]
    pub fn check_native(&self) -> Result<()> {
        if native_stack_pointer() < self.native_limit.get() {
            bail!("Stack overflow.");
        }
        Ok(())
    }

    /// Runs `work` with the registers up to `base + size` as roots.
    #[inline]
    pub fn with_frame<T>(
        &self,
        base: usize,
        size: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if base + size > self.registers.len() {
            bail!("Stack overflow.");
        }
        let outer = self.top.replace(base + size);
        self.high_water.update(|high_water| high_water.max(base + size));
        let result = work();
        self.top.set(outer);
        // A collection may have lowered it to the top of a smaller frame.
        self.high_water.update(|high_water| high_water.max(outer));
        result
    }

    pub fn update_roots(&self, collection: &Collection<'_>) {
        collection.update_roots(&self.registers[..self.top.get()]);
        self.clear_unused();
    }

    /// Frames start with whatever is in their registers, so nothing stale may stay there.
    pub fn clear_unused(&self) {
        let top = self.top.get();
        self.registers[top..self.high_water.replace(top)].iter().for_each(|it| it.set(Value::NIL));
    }
}
