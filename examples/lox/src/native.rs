//! The names of the built-in functions.

#[derive(Clone, Copy, PartialEq)]
pub enum Native {
    Clock,
    Getc,
    Chr,
    Exit,
    PrintError,
    List,
    Length,
    Push,
    Pop,
    Fiber,
    Resume,
    Yield,
    Done,
    Floor,
    Sqrt,
    Timeout,
}

/// The name and arity of each, in the same order.
const ALL: [(Native, &str, u8); 16] = [
    (Native::Clock, "clock", 0),
    (Native::Getc, "getc", 0),
    (Native::Chr, "chr", 1),
    (Native::Exit, "exit", 1),
    (Native::PrintError, "print_error", 1),
    (Native::List, "list", 2),
    (Native::Length, "length", 1),
    (Native::Push, "push", 2),
    (Native::Pop, "pop", 1),
    (Native::Fiber, "fiber", 1),
    (Native::Resume, "resume", 2),
    (Native::Yield, "yield", 1),
    (Native::Done, "done", 1),
    (Native::Floor, "floor", 1),
    (Native::Sqrt, "sqrt", 1),
    (Native::Timeout, "timeout", 2),
];

impl Native {
    /// Plain Lox has those before `List`.
    pub fn available(is_extended: bool) -> impl Iterator<Item = (Self, &'static str)> {
        let count = if is_extended { ALL.len() } else { Self::List as usize };
        ALL[..count].iter().map(|&(native, name, _)| (native, name))
    }

    pub fn name(self) -> &'static str {
        ALL[self as usize].1
    }

    pub fn arity(self) -> u8 {
        ALL[self as usize].2
    }
}
